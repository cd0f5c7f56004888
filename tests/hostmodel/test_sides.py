"""`__aicore__` and `__gm__`, as clang checks them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from opreg.errors import UserError
from opreg.hostmodel import MODEL_INCLUDE
from opreg.hostmodel.sides import Breach
from opreg.settings import Settings
from opreg.toolchain.standalone import run_driver

pytestmark = pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")

MARKED = Path(__file__).parent / "kernels/sides.asc"
FORGETFUL = """#include "kernel_operator.h"
struct Worker { void Run() {} };
__global__ __vector__ void Kernel()
{
    Worker().Run();
}
"""


def build(folder, text, environ=os.environ):
    (folder / "unit.asc").write_text(text)
    words = ["--npu-arch=dav-2201", "-O0", "-c", str(folder / "unit.asc"), "-o", str(folder / "unit.o")]
    return run_driver(words, Settings(folder, environ), check_sides=True)


def test_each_breach_is_found_at_its_line_and_nothing_else(tmp_path):
    text = MARKED.read_text()
    marks = {
        n: line.partition(";  // ")[2] for n, line in enumerate(text.splitlines(), 1) if ";  // " in line
    }
    with pytest.raises(UserError) as caught:
        build(tmp_path, text)
    found = {int(n): cause for n, cause in re.findall(r"unit\.asc:(\d+):\d+: (.*)", str(caught.value))}
    assert sorted(found) == sorted(marks)
    assert all(marks[line] in cause for line, cause in found.items())
    assert not (tmp_path / "unit.o").exists()


def test_a_source_that_is_included_by_its_absolute_path_is_judged_too(tmp_path):
    (tmp_path / "kernel.h").write_text("#pragma once\n" + FORGETFUL)
    with pytest.raises(UserError, match=r"kernel\.h:6:14: \[unsupported\] device code calls"):
        build(tmp_path, f'#include "{tmp_path}/kernel.h"\n')


def test_the_operator_librarys_kernel_helpers_are_device_code(tmp_path):
    header = MODEL_INCLUDE / "op_common/op_kernel/math_util.h"
    call = "Ops::Base::CeilAlign(Ops::Base::FloorAlign(9, 2), 3)"
    text = FORGETFUL.replace("Worker().Run()", call).replace("struct", f'#include "{header}"\nstruct')
    assert build(tmp_path, text) == 0


def test_a_waiver_makes_a_warning_of_a_breach(tmp_path, capsys):
    assert build(tmp_path, FORGETFUL, os.environ | {"OPREG_WAIVE": "race, unsupported@unit.asc:5"}) == 0
    assert re.match(r"warning: .*unit\.asc:5:14: \[unsupported\] device code calls", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("waiver", "covers"),
    [
        *((each, True) for each in ("unsupported", "unsupported@b/k.asc", "unsupported@a/b/k.asc:41")),
        *((each, False) for each in ("race", "unsupported@.asc", "unsupported@k.asc:4", "unsupported@41")),
    ],
)
def test_a_waiver_names_the_end_of_a_place(waiver, covers):
    assert bool(Breach("a/b/k.asc", 41, "").waiver_in([waiver])) == covers


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        ("#ifdef __CCE__\n#endif\n", "tests __CCE__"),
        ('#ifdef __clang__\n#include "absent.h"\n#endif\n', "clang cannot parse the unit: 'absent.h'"),
    ],
)
def test_what_clang_cannot_judge_is_said_to_be_unchecked(tmp_path, capsys, start, reason):
    assert build(tmp_path, start + FORGETFUL, os.environ | {"CXX": "g++"}) == 0
    assert reason in capsys.readouterr().err


def test_a_check_reads_the_kernel_again_though_its_object_is_the_same(project, tmp_path):
    project.opreg("new", "mine", "kernel")
    kernel, entry = project.root / "operators/mine/kernel.asc", project.root / "registry/mine.yaml"
    marked = kernel.read_text() + "struct Idle { __aicore__ void Run() {} };\n"
    marked += "__aicore__ void Use() { Idle().Run(); }\n"
    kernel.write_text(marked)
    words = ("smoke", "target=host", "dtype=float32", "strict=1")
    assert "note:" not in project.scons(*words).output

    kernel.write_text(marked.replace("{ __aicore__ void Run", "{            void Run"))
    project.scons(*words, fails=True)
    [row] = project.results()
    assert re.match(
        r"\S*operators/mine/kernel\.asc:\d+:32: \[unsupported\] device code calls", row["message"]
    )
    assert row["evidence"] == "none"

    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("g++", "as", "ld", "objcopy"):
        (tools / name).symlink_to(shutil.which(name))
    run = project.scons(*words, env={"PATH": str(tools), "CXX": ""})
    assert "note: `__aicore__` and `__gm__` were checked from tokens only, since clang is not" in run.output

    entry.write_text(
        entry.read_text() + "waive: [{rule: unsupported, at: kernel.asc, why: bisheng takes it}]\n"
    )
    project.scons(*words[:-1])
    [row] = project.results()
    assert (row["status"], row["waived"], len(row["warnings"])) == ("passed", ["unsupported@kernel.asc"], 1)
