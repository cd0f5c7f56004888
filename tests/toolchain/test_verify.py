"""`opreg verify` and `opreg doctor`, on the layout fixture."""

import json
import os
import shutil

import pytest

from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.toolchain.discover import candidates
from opreg.toolchain.toolkit import host_machine

pytestmark = pytest.mark.skipif(
    bool(candidates(os.environ)), reason="a toolkit on this machine would be used instead"
)

OPERATOR = """
    backend: ascendc
    inputs: {{x: {{shape: [8]}}}}
    outputs: {{y: {{shape: [8]}}}}
    dtypes: [{{x: float32, soc: {soc}}}]
    kernel: {{source: kernel.asc, entry: copy, args: [x, y], blocks: {blocks}}}
    reference: numpy.positive
"""
KERNEL = """
    #include "kernel_operator.h"
    using namespace AscendC;

    __global__ __vector__ void copy(GM_ADDR x, GM_ADDR y)
    {
        if (GetBlockIdx() != 0) {
            return;
        }
        TPipe pipe;
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
        pipe.InitBuffer(queue, 1, 32);
        GlobalTensor<float> in, out;
        in.SetGlobalBuffer((__gm__ float*)x);
        out.SetGlobalBuffer((__gm__ float*)y);
        DataCopy(queue.AllocTensor<float>(), in, 8);
    }
"""


def operator(name, soc="Ascend", blocks=1):
    text = OPERATOR.format(soc=soc, blocks=blocks)
    return {f"registry/{name}.yaml": text, f"operators/{name}/kernel.asc": KERNEL}


@pytest.fixture(scope="module")
def project(make_project):
    files = {"registry/add_one.yaml": "backend: ascendc\nformula: y = x + 1\ndtypes: [float32]\n"}
    project = make_project(files | operator("unwritten") | operator("newest", "Ascend950"))
    project.environ.pop("REQUIRE_CANN", None)
    return project


def test_one_operator_per_backend_passes_and_everything_says_fixture(project):
    run = project.opreg("verify", "8.2", "smoke")
    assert run.stdout.startswith("CANN 8.2: not installed, so using its LAYOUT FIXTURE")
    keys = ("operator", "status", "evidence", "toolkit", "fixture")
    assert [[row[key] for key in keys] for row in project.results()] == [
        ["add_one", "passed", "host", "8.2.RC1", True]
    ]
    assert (
        json.loads((project.root / "build/verify/8.2/results.json").read_text())["results"]
        == project.results()
    )
    assert "compile" not in project.opreg("verify", "8.2", "smoke").stdout


def test_a_wrong_kernel_or_flag_fails(project):
    project.opreg("verify", "9.0", "smoke", "op=newest", fails=True)
    assert [(row["status"], row["soc"]) for row in project.results()] == [("failed", "Ascend950PR_9599")]
    run = project.opreg("verify", "8.5", "build", "op=add_one", "cxxflags=--enable-simt", fails=True)
    assert "unknown argument: '--enable-simt'" in run.output


@pytest.mark.parametrize(
    ("words", "env", "message"),
    [
        (["8.5"], {"REQUIRE_CANN": "1"}, "CANN 8.5 is not installed, and REQUIRE_CANN forbids the fixture"),
        (["8.5", "op=newest"], {}, "newest is not built: its `soc` key leaves out Ascend910B3"),
        (["7.0"], {}, "there are fixtures for 8.2, 8.3"),
    ],
)
def test_refusals(project, words, env, message):
    assert message in project.opreg("verify", *words, env=env, fails=True).stderr


def test_an_installed_release_is_used_and_without_a_device_its_checks_are_skipped(make_project, machine):
    root = machine.install("8.5.1")
    (root / "tools/ccec_compiler/bin/bisheng").write_text(
        '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done; : > "$2"\n'
    )
    project = make_project(operator("copy"))
    run = project.opreg("verify", "8.5", "smoke", env={"ASCEND_HOME_PATH": str(root), "REQUIRE_CANN": "1"})
    assert run.stdout.startswith(f"CANN 8.5.1: installed in {root}")
    (row,) = project.results()
    assert row["status"] == "skipped" and row["message"].startswith("no device") and "fixture" not in row


def test_more_blocks_than_the_part_has_cores_are_refused(make_project, machine):
    root = machine.install("9.0.0")
    project = make_project(operator("wide", blocks=48))
    settings = Settings(project.root, machine.environ, cann=str(root))
    assert Project(settings._replace(soc="Ascend910B1")).plans()[0].variants
    with pytest.raises(UserError, match=r"48.*\n?.*40"):
        Project(settings._replace(soc="Ascend910B3")).plans()


def test_doctor_names_each_gap_and_its_remedy(project, machine):
    root, other = machine.install("9.1.0", "home/Ascend"), machine.install("8.1.RC1", "home/Ascend")
    (root / "lib64/libprofapi.so").unlink()
    shutil.rmtree(root / "include/acl")
    env = {"HOME": str(machine.folder / "home"), "LD_LIBRARY_PATH": f"{other}/lib64", "TOKEN": "secret"}
    output = project.opreg("doctor", "--no-probes", env=env, fails=True).stdout
    for line in (
        f"note  toolkit: CANN 8.1.RC1 in {other} is older than opreg supports",
        "fault acl/acl.h: in none of",
        "fault libraries: profapi: not in",
        "note  blaze: missing",
        "note  tensor_api/tensor.h: missing",
        "link it last, after -Wl,--no-as-needed",
        f"note  LD_LIBRARY_PATH: names another toolkit: {other}",
        "fault SoC: there is no NPU to take the SoC from",
        "3 faults to mend",
    ):
        assert line in output
    report = (project.root / "build/doctor.md").read_text()
    assert "in ~/Ascend/cann-9.1.0" in report and env["HOME"] not in report and "secret" not in report
    assert "ready to build" in project.opreg("doctor").stdout


def test_doctor_reports_what_the_compiler_answers(project, machine):
    root = machine.install("8.5.0")
    (root / f"{host_machine()}-linux/ccec_compiler/bin/bisheng").write_text(
        '#!/bin/sh\ncase "$*" in --version) echo mock 1.0; exit;;\n'
        '*" -dc "*|*other.o*.so*) echo error: no; exit 1;; esac\n'
        'while [ "$1" != -o ]; do shift; done; : > "$2"\n'
    )
    output = project.opreg("doctor", f"cann={root}", "soc=Ascend910B3").stdout
    for line in (
        "bisheng --version: mock 1.0",
        "note  -MD lists headers that only the device pass reads: no",
        "takes -xasc: yes",
        "takes -dc: no: error: no",
        "link into one library: no: error: no",
    ):
        assert line in output
    assert "-DPROBE_TEMPLATE" in (project.root / "build/doctor.md").read_text()
    (root / "tools/ccec_compiler/bin/bisheng").write_text("#!/bin/sh\necho error: broken; exit 1\n")
    output = project.opreg("doctor", f"cann={root}", "soc=Ascend910B3", fails=True).stdout
    assert "fault opreg's own compile and link lines: error: broken" in output
