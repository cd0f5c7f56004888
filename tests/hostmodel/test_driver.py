"""`opreg compile`, and the rewriting of launches."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from opreg.cli import main
from opreg.errors import UserError
from opreg.execute.signatures import Roots
from opreg.files.cpp.lexer import Source
from opreg.hardware import DEFAULT_SOCS, find_soc
from opreg.hostmodel import FOLDER, DriverError
from opreg.hostmodel.driver import is_clang
from opreg.hostmodel.rewrite import edited, rewrite
from opreg.plan import Flags
from opreg.settings import Settings
from opreg.toolchain.host import HostToolchain

ARCH = "--npu-arch=dav-2201"
KERNEL = """\
#include "kernel_operator.h"
#include "my header.h"
inline int g_shared = 1; int* Shared() { return &g_shared; }  // 核函数
__global__ __vector__ void Hello(GM_ADDR y, int index)
{
    AscendC::GlobalTensor<half> out;
    out.SetGlobalBuffer((__gm__ half*)y);
    AscendC::printf("core %d of %d: %.1f\\n", (int)AscendC::GetBlockIdx(), (int)block_num, half(VALUE));
    if (block_idx == 1) out.SetValue(index, VALUE);
}
void Launch(void* y, int index, void* stream) { Hello<<<2, nullptr, stream>>>(y, index); }
"""
MAIN = """\
#include <stdio.h>
#include "acl/acl.h"
void Launch(void* y, int index, void* stream);
int main(int argc, char**)
{
    void *y, *stream;
    aclrtMalloc(&y, 4, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtCreateStream(&stream);
    Launch(y, argc, stream);
    aclrtSynchronizeStream(stream);
    puts(aclrtGetSocName());
}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "kernel.asc").write_bytes(KERNEL.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "my header.h").write_text("#define VALUE 1.5f\n")
    (tmp_path / "main.cpp").write_text(MAIN)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_program_from_an_object_and_a_host_source(folder):
    assert (
        main(["compile", "-c", "kernel.asc", ARCH, "soc=Ascend910B1", "-O3", "-MD", "-MF", "kernel.d"]) == 0
    )
    assert main(["compile", "kernel.o", "main.cpp", "-o", "hello", "-lascendcl", "-ltiling_api", "-lm"]) == 0
    depfile = Path("kernel.d").read_text()
    assert depfile.startswith("kernel.o: kernel.asc")
    assert r"my\ header.h" in depfile

    good = subprocess.run(["./hello"], capture_output=True, text=True, check=True)
    assert good.stdout == "core 0 of 2: 1.5\ncore 1 of 2: 1.5\nAscend910B1\n"
    # The program ignores the status, and still fails.
    bad = subprocess.run(["./hello", "past"], capture_output=True, text=True, check=False)
    assert bad.returncode == 1
    assert bad.stderr.startswith("kernel.asc:9: vector core 1: [bounds] SetValue: writes bytes 4 to 6")

    def waiving(rules):
        return subprocess.run(
            ["./hello", "past"], capture_output=True, text=True, env={**os.environ, "OPREG_WAIVE": rules}
        )

    waived = waiving("bounds,race")
    assert waived.returncode == 0
    assert waived.stderr.startswith("warning: kernel.asc:9: vector core 1: [bounds] SetValue")
    assert waived.stderr.endswith("(waived)\nwarning: OPREG_WAIVE names race, and nothing used that waiver\n")
    assert (waiving("bound").returncode, waiving("bound").stdout) == (2, "")


def test_a_missing_interface_is_named_with_its_line(folder, capfd):
    Path("kernel.asc").write_text(KERNEL.replace("out.SetValue(", "AscendC::Conv3D("))
    assert main(["compile", "-c", "kernel.asc", ARCH]) == 1
    errors = capfd.readouterr().err
    assert "kernel.asc:9:" in errors
    assert "Conv3D" in errors
    assert not Path("kernel.o").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["kernel.asc"], "no architecture is named"),
        (["kernel.asc", "--npu-arch=dav-2002"], "not dav-2002"),
        (["kernel.asc", "--npu-arch=2201"], 'unknown architecture "2201"'),
        (["absent.asc", ARCH], "absent.asc: no such file"),
        ([ARCH], "no input files"),
        (["kernel.asc", ARCH, "-o"], "-o needs a value"),
        (["kernel.asc", ARCH, "-o", "kernel.asc"], "would overwrite the source"),
        (["kernel.asc", ARCH, "soc=Ascend950PR_9599"], "is dav-3510"),
        (["kernel.asc", ARCH, "cxx=no-such-compiler"], "not a program"),
    ],
)
def test_a_bad_command_line(folder, capsys, words, message):
    assert main(["compile", *words]) == 2
    assert message in capsys.readouterr().err


def compile_step(root, **settings):
    toolchain = HostToolchain(Settings(root, os.environ, **settings), "")
    return toolchain.compile("kernel.asc", "kernel.o", DEFAULT_SOCS[0], Flags(), device=True)


def test_an_object_is_isolated_and_the_same_in_any_folder(folder):
    other = folder / "other place"
    other.mkdir()
    for name in ("kernel.asc", "my header.h"):
        (other / name).write_bytes((folder / name).read_bytes())
    for root in (folder, other):
        subprocess.run(compile_step(root, debug=True).argv, cwd=root, check=True)
    assert (folder / "kernel.o").read_bytes() == (other / "kernel.o").read_bytes()
    assert subprocess.check_output(["nm", "--defined-only", "--extern-only", "--quiet", "kernel.o"]) == b""


def test_the_models_steps_do_not_depend_on_where_opreg_is_installed(folder):
    roots = Roots({"opreg": str(FOLDER.parent)})
    for step in HostToolchain(Settings(folder, os.environ, cxx="g++"), "").support():
        assert str(FOLDER.parents[1]) not in roots.portable(" ".join(step.argv))


def test_a_unit_costs_one_call_even_of_a_trivial_compiler(folder):
    fake = folder / "fake"
    fake.write_text('#!/bin/sh\necho >> calls\nwhile [ "$1" != -o ]; do shift; done\n: > "$2"\n')
    fake.chmod(0o755)
    for _ in range(3):
        subprocess.run(compile_step(folder, cxx=str(fake)).argv, check=True)
    # One more shows, once, that it cannot precompile headers.
    assert (Path("calls").read_text(), Path("kernel.o").read_bytes()) == ("\n" * 4, b"")


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")
@pytest.mark.parametrize(
    ("cxx", "member", "error"),
    [(None, "Kind::A", ""), ("g++", "Kind::A", "changes meaning"), (None, "Kind::B", "is not a member of")],
)
def test_clang_gets_a_unit_that_an_unnamed_gcc_refuses(folder, monkeypatch, cxx, member, error):
    monkeypatch.delenv("CXX", raising=False)
    text = f"enum class Kind {{ A }}; struct S {{ decltype({member}) first; int Kind; }};"
    (folder / "kernel.asc").write_text(text)
    done = subprocess.run(compile_step(folder, cxx=cxx).argv, capture_output=True, text=True)
    assert (done.returncode == 0, done.stderr == "", Path("kernel.o").exists()) == (not error,) * 3
    assert error in done.stderr


def test_a_unit_that_needs_clang_refuses_another_compiler(folder):
    toolchain = HostToolchain(Settings(folder, os.environ, cxx="true"), "")
    with pytest.raises(UserError, match="only with clang"):
        toolchain.compile("kernel.asc", "kernel.o", find_soc("Ascend910B3"), Flags(clang=True), device=True)


def rewritten(text):
    return edited(text, rewrite(Source(text, "a.asc")))


@given(
    before=st.sampled_from(
        ["", "if (a < b) ", "else ", "case 1: ", "x = y > 2; ", "#define RUN(T) \\\n  ", "return "]
    ),
    callee=st.sampled_from(
        ["k", "::k", "a::b<c>::k", "k<half, (N > 8)>", "k_##T", "k<A<B<1>>>", "k\n<1>", "NAME(T)"]
    ),
    gap=st.sampled_from(["", " ", "\n", " /* <<< */ "]),
    config=st.sampled_from(["1", "n >> 1, nullptr, s", "Get<int>(a, b), 0,\n s"]),
)
def test_a_launch_is_rewritten_in_place(before, callee, gap, config):
    if before.startswith("#define"):  # a macro goes on only after a backslash
        callee, gap, config = (each.replace("\n", "\\\n") for each in (callee, gap, config))
    text = f"{before}{callee}{gap}<<<{config}>>>{gap}(x, f(y));"
    head, _, rest = rewritten(text).partition("opregArgs) { OPREG_LAUNCHED ")
    assert head.startswith(f"{before} ::opreg::host::Launch(")
    assert rest == f"{callee}{gap}(opregArgs...); }}, {config}){gap}(x, f(y));"


@pytest.mark.parametrize(
    "text",
    [
        's = "k<<<1>>>()";',
        "// k<<<1>>>()",
        'R"x(\nk<<<1>>>())x";',
        "friend S& operator<<<T>(S&, T);",
        "n = 1'000; c = '\"';",
    ],
)
def test_what_only_looks_like_a_launch_is_left(text):
    assert rewritten(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("inline[aicore] void F();", "inline __aicore__  void F();"),
        ("#define BOTH inline [host, aicore]", "#define BOTH inline  __host_aicore__ "),
        ("#define __aicore__ [aicore]", "#define OPREG_UNUSED_AICORE [aicore]"),
        ("x = counts[aicore] + 1; y = counts[aicore] and z;", None),
        ("auto f = [host, aicore](int i) { return i; };", None),
    ],
)
def test_a_side_may_be_spelt_as_bishengs_attribute(text, expected):
    assert rewritten(text) == (expected or text)


def test_an_incomplete_launch_is_located():
    with pytest.raises(DriverError, match=r"a\.asc:2:4: this launch is incomplete"):
        rewritten("\n  k<<<1, 0, s>>(x);")


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [("c++", "clang-17", True), ("clang++", "ccache", True), ("g++", "ccache", False)],
)
def test_clang_is_known_by_either_end_of_a_link(tmp_path, name, target, expected):
    (tmp_path / target).touch(0o755)
    (tmp_path / name).symlink_to(target)
    assert is_clang([str(tmp_path / name)]) == expected
