"""target=npu against a mock toolkit with two devices."""

import subprocess
from pathlib import Path

import pytest

from opreg.planning import abi
from opreg.toolchain.fixture.layout import write_layout
from opreg.toolchain.toolkit import COMMON_HEADERS, FIXTURE_MARK, host_machine
from opreg.toolchain.version import Version

FILES = {
    "registry/op.yaml": """
        backend: apace
        kind: all_gather_matmul
        ranks: [2, 4]
        reference: reference.py:ones
        cases: [{m: 4, k: 128, n: 4}]
    """,
    "operators/op/reference.py": """
        import numpy

        def ones(a, b, *scales, **attrs):
            return numpy.ones((len(a), len(a) * a.shape[1], b.shape[1]))
    """,
    "site/sitecustomize.py": """
        import os
        import pathlib

        if "ASCEND_AICPU_PATH" in os.environ:
            import opreg.runtime.acl
            import opreg.runtime.devices as devices

            opreg.runtime.acl._driver_present = lambda: True
            devices.claim_devices.__wrapped__.__defaults__ = (1, None, pathlib.Path("locks"))
    """,
    f"cann-9.2.0/{COMMON_HEADERS[0]}/apace/core/aiv_comm/collective_comm_api.h": "",
    "cann-9.2.0/tools/ccec_compiler/bin/bisheng": """
        #!/bin/sh
        while [ "$1" != -o ]; do shift; done
        exec ln -s "$ASCEND_HOME_PATH/lib64/libascendcl.so" "$2"
    """,
}
MSPROF = """
    #!/bin/sh
    folder=${1#--output=}/PROF_1/mindstudio_profiler_output
    mkdir -p $folder
    export MOCK_PROFILE=$folder/op_summary_1.csv
    echo 'Device_id,Op Name,Task Duration(us),cube_utilization(%)' > $MOCK_PROFILE
    ${2#--application=}
"""


@pytest.fixture(scope="module")
def scons(make_project):
    project = make_project()
    root = write_layout(project.root, Version.parse("9.2.0"), host_machine())
    (root / FIXTURE_MARK).unlink()
    for name, text in FILES.items():
        project.write(name, text).chmod(0o755)
    compiler, folder = ["c++", "-shared", "-fPIC"], root / "lib64"
    subprocess.run([*compiler, "-xc++", "/dev/null", "-o", folder / "libhccl_fwk.so"], check=True)
    linked = [f"-L{folder}", "-Wl,--no-as-needed", "-lhccl_fwk", "-o", folder / "libascendcl.so"]
    subprocess.run(
        [*compiler, f"-I{abi.ABI_INCLUDE}", Path(__file__).with_name("mock_ranks.cpp"), *linked], check=True
    )
    project.environ["PYTHONPATH"] = str(project.root / "site")

    def scons(check, *words, msprof=MSPROF):
        project.write("cann-9.2.0/tools/profiler/bin/msprof", msprof).chmod(0o755)
        project.scons(check, f"cann={root}", "soc=Ascend950PR_9599", *words)
        return [row for row in project.results() if row["check"] == check]

    return scons


def test_each_rank_takes_a_device_and_too_few_is_a_skip(scons):
    two, four, *_ = scons("precision")
    assert (two["status"], two["evidence"]) == ("passed", "npu")
    assert (four["status"], four["evidence"]) == ("skipped", "none")
    assert four["message"] == "4 ranks need an NPU each, and this machine shows 2"


def test_profiler_rows_are_reduced_as_upstream_does(scons):
    (row,) = scons("perf", "ranks=2")
    figures = [row["metrics"][key] for key in ("method", "by_device", "microseconds", "cube_utilization")]
    assert figures == ["msprof", [10, 20], 15, 80.5]


def test_events_stand_in_for_a_failing_profiler(scons):
    (row,) = scons("perf", "ranks=2", msprof="#!/bin/sh\nexit 3\n")
    assert [row["metrics"][key] for key in ("method", "microseconds")] == ["events", 15]
    assert "msprof failed (rank" in row["summary"]
