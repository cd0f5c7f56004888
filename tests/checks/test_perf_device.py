"""`scons perf` against a mock toolkit, ACL and msprof."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from opreg.checks.perf_device.saved import compare
from opreg.errors import UserError
from opreg.planning import abi
from opreg.toolchain.fixture.layout import write_layout
from opreg.toolchain.toolkit import FIXTURE_MARK, host_machine
from opreg.toolchain.version import Version

FILES = {
    "registry/negate.yaml": """
        backend: ascendc
        inputs: {x: {shape: [n]}}
        outputs: {y: {shape: [n]}}
        dtypes: [float32]
        kernel: {source: kernel.asc, entry: negate, args: [x, y], blocks: 1}
        reference: numpy.negative
        cases: [{n: 5000}]
    """,
    "operators/negate/kernel.asc": "__global__ __vector__ void negate(GM_ADDR x, GM_ADDR y) {}\n",
    "site/sitecustomize.py": """
        import os

        if "ASCEND_AICPU_PATH" in os.environ:
            import opreg.runtime.acl

            opreg.runtime.acl._driver_present = lambda: True
    """,
    # Like the real one, it works only with the toolkit's folders and the caller's on the paths.
    "cann-9.0.0/tools/ccec_compiler/bin/bisheng": """
        #!/bin/sh
        case $LD_LIBRARY_PATH in "$ASCEND_HOME_PATH"/lib64:*/from/caller*) ;; *) exit 1;; esac
        while [ "$1" != -o ]; do shift; done
        exec from-caller "$2"
    """,
    "bin/from-caller": '#!/bin/sh\nexec ln -s "$ASCEND_HOME_PATH/lib64/libascendcl.so" "$1"\n',
}
MSPROF = """
    #!/bin/sh
    folder=${1#--output=}/PROF_1/mindstudio_profiler_output
    mkdir -p $folder
    export MOCK_PROFILE=$folder/op_summary_1.csv
    echo 'Op Name,Task Duration(us),aic_scalar_time(us),aiv_mte2_ratio' > $MOCK_PROFILE
    exec ${2#--application=}
"""


@pytest.fixture(scope="module")
def perf(make_project):
    project = make_project()
    root = write_layout(project.root, Version.parse("9.0.0"), host_machine())
    (root / FIXTURE_MARK).unlink()
    for name, text in FILES.items():
        project.write(name, text).chmod(0o755)
    source, library = Path(__file__).with_name("mock_npu.cpp"), root / "lib64/libascendcl.so"
    subprocess.run(["g++", "-shared", "-fPIC", f"-I{abi.ABI_INCLUDE}", source, "-o", library], check=True)
    project.environ |= {"PYTHONPATH": str(project.root / "site"), "LD_LIBRARY_PATH": "/from/caller"}
    project.environ["PATH"] += f":{project.root}/bin"

    def perf(microseconds, msprof, saved=None):
        if saved:
            shutil.copy(saved, project.root / "perf-saved.json")
        project.write("clock", str(microseconds))
        project.write("cann-9.0.0/tools/profiler/bin/msprof", msprof).chmod(0o755)
        run = project.scons("perf", f"cann={root}", "soc=Ascend910B3")
        (row,) = [row for row in project.results() if row["check"] == "perf"]
        assert (row["status"], row["evidence"]) == ("passed", "npu")
        shutil.copy(project.root / "build/results.json", project.root / "perf-saved.json")
        return row["metrics"], run.output

    return perf


def test_events_stand_in_for_a_failing_msprof_and_every_launch_is_cold(perf):
    metrics, output = perf(20, "#!/bin/sh\necho no permission; exit 3\n")
    assert [metrics[key] for key in ("method", "minimum", "maximum", "repeats")] == ["events", 20, 20, 20]
    assert metrics["gigabytes_per_second"] == pytest.approx(2 * 5000 * 4 / 20e-6 / 1e9)
    assert (metrics["device"], metrics["toolkit"]) == ("Ascend910B3", "9.0.0")
    assert "msprof failed (exit status 3: no permission)" in output


def test_msprof_gives_the_pipes_and_a_slower_run_is_flagged(perf):
    metrics, output = perf(10, MSPROF)
    assert [metrics[key] for key in ("method", "minimum", "aic_scalar_time")] == ["msprof", 10, 1.5]
    assert "busiest pipe aiv_mte2 at 75%" in output and "saved" not in metrics
    metrics, output = perf(12, MSPROF)
    assert metrics["regression"] and "REGRESSION: 1.20x the saved time" in output


def times(lower, median, upper):
    figures = {"lower_quartile": lower, "microseconds": median, "upper_quartile": upper}
    return {"workload": "w", "device": "d", "method": "events", **figures}


def test_a_run_that_the_release_saved_is_compared_with(perf, request):
    stored = request.config.rootpath / "tests/released/stored/perf-saved.json"
    metrics, _ = perf(18, MSPROF, saved=stored)
    assert (metrics["saved"]["microseconds"], metrics["ratio_to_saved"], metrics["regression"]) == (
        12,
        1.5,
        True,
    )


def test_noise_and_other_devices_are_no_regression(tmp_path):
    (tmp_path / "perf-saved.json").write_text(json.dumps({"results": [{}, {"metrics": times(99, 100, 101)}]}))
    runs = [times(103, 104, 105), times(100, 110, 120), times(109, 110, 111)]
    assert [compare(tmp_path, run)["regression"] for run in runs] == [False, False, True]
    assert compare(tmp_path, runs[2] | {"device": "other"}) == {}


@pytest.mark.parametrize("text", ["", "[1]", "\xff", json.dumps({"results": [{"metrics": times(0, 0, 0)}]})])
def test_a_damaged_saved_run_is_named(tmp_path, text):
    (tmp_path / "perf-saved.json").write_bytes(text.encode("latin-1"))
    with pytest.raises(UserError, match=r"^perf-saved\.json:1:1: .*\n  save a run again"):
        compare(tmp_path, times(1, 1, 1))
