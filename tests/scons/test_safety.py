"""Crashes, rivals and hostile text leave no wrong output."""

import os
import shlex
import signal
import subprocess
import sys
import time

import pytest
from toys import TOY, compiler, products, ran, toy_files

from opreg.testing import ScratchProject


def start(project, *words):
    return subprocess.Popen(
        [sys.executable, "-m", "SCons", "-Q", *words],
        cwd=project.root,
        env=project.environ,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def wait_for(file):
    deadline = time.monotonic() + 300
    while not file.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


# It stays inside the compile of two_int32 for as long as tools/hold exists.
HOLD = 'case "$*" in *two_int32.cpp*) touch tools/held; while [ -e tools/hold ]; do sleep 0.05; done;; esac'


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_keeps_its_finished_work(project, number):
    project = ScratchProject(project.root, {**toy_files("one", "two"), "tools/hold": ""})
    setting = compiler(project, after=HOLD)
    build = start(project, "build", "-j1", setting)
    wait_for(project.root / "tools/held")
    os.killpg(build.pid, number)
    assert "Traceback" not in build.communicate()[0]
    assert build.returncode != 0
    assert not list(project.root.glob("build/host*/*/two/obj/two_int32.o"))
    (project.root / "tools/hold").unlink()
    again = ran(project.scons("build", setting))
    assert "compile two_int32" in again
    assert "compile one_float32" not in again


def test_a_second_build_waits_and_then_succeeds(project):
    project = ScratchProject(project.root, {**toy_files("two"), "tools/hold": ""})
    setting = compiler(project, after=HOLD)
    first = start(project, "build", setting)
    wait_for(project.root / "tools/held")
    second = start(project, "build", setting)
    assert "waiting for another build" in second.stdout.readline()
    (project.root / "tools/hold").unlink()
    assert "compile two_int32" in first.communicate()[0]
    assert "compile" not in second.communicate()[0].partition("SoC")[2]
    assert (first.returncode, second.returncode) == (0, 0)


def test_a_step_that_writes_its_output_and_fails_stays_failed(built):
    setting = compiler(
        built, after='case "$*" in *one_int32.cpp*) echo "No space left on device"; exit 1;; esac'
    )
    for _ in range(2):
        run = built.scons("-k", "op=one", setting, fails=True)
        assert "compile one_int32 failed (exit status 1)\nNo space left on device" in run.stderr
    assert not list(built.root.glob("build/host*/*/one/obj/one_int32.o"))
    statuses = {row["variant"]: row["status"] for row in built.results()}
    assert statuses == {"one_float32": "skipped", "one_int32": "failed"}


def test_a_write_that_fails_is_reported_and_the_next_build_recovers(built):
    before = products(built)
    built.write("registry/one.yaml", TOY + "factor: 2")
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))\n"
    built.write("SConstruct", f"{limit}import opreg\nopreg.build()")
    assert "File too large" in built.scons("build", fails=True).stderr
    built.write("SConstruct", "import opreg\nopreg.build()")
    built.write("registry/one.yaml", TOY)
    built.scons("build")
    assert products(built) == before


def test_a_header_edited_during_its_compile_is_compiled_again(built):
    edit = """case "$*" in *one_int32.cpp*)
rm tools/armed 2>/dev/null && echo "int late;" > operators/one/only_int32.h;; esac; true"""
    words = ("build", "op=one", "dtype=int32", compiler(built, after=edit))
    built.write("tools/armed", "")
    built.scons(*words)
    assert "compile one_int32" in ran(built.scons(*words))


def test_users_text_reaches_the_compiler_as_it_is(tmp_path):
    text = 'a$b ${1+1} `touch ran` $(touch ran) <A,2> "x y"; #'
    project = ScratchProject(tmp_path / "a $dir #1 中文", toy_files("one"))
    project.write("operators/one/only_int32.h", "extern const char* const text = TEXT;\n")
    project.scons("build", "dtype=int32", "cxxflags=" + shlex.quote(f'-DTEXT=R"~({text})~"'))
    (unit,) = project.root.glob("build/host*/*/one/obj/one_int32.o")
    assert text.encode() in unit.read_bytes()
    assert not (project.root / "ran").exists()


def test_a_step_sees_the_callers_path_but_not_every_variable(built):
    built.write("bin/helper", "#!/bin/sh\n").chmod(0o755)
    setting = compiler(built, before='helper || exit; [ -z "$SECRET" ] || exit')
    env = {"PATH": f"{built.root}/bin:{os.environ['PATH']}", "SECRET": "1"}
    assert "compile one_int32" in ran(built.scons("build", "op=one", "dtype=int32", setting, env=env))


def test_clean_removes_only_what_opreg_made(built):
    (folder,) = built.root.glob("build/host*/*/one")
    mine = {built.write("build/notes.txt", "mine"), built.write(folder / "mine.o", "mine")}
    built.scons("-c", "op=two")
    assert not list(built.root.glob("build/host*/*/two"))
    assert (folder / "libone.so").exists()
    built.scons("-c")
    assert {file for file in (built.root / "build").rglob("*") if file.is_file()} == mine


def test_an_older_model_goes_once_no_library_needs_it(built):
    def models():
        return {file.name for file in built.root.glob("build/host/model/*.so")}

    (old,) = models()
    built.write("build/host/model/libmine.so", "mine")
    renamed = "from opreg.toolchain import host\nhost.library_name = lambda: 'libopreg_host-new.so'\n"
    built.write("SConstruct", f"{renamed}import opreg\nopreg.build()")
    built.scons("op=one")
    assert models() == {old, "libopreg_host-new.so", "libmine.so"}
    built.scons()
    assert models() == {"libopreg_host-new.so", "libmine.so"}
    assert not list(built.root.glob(f"build/.opreg/**/{old}*"))


@pytest.mark.slow
def test_a_project_may_lie_in_a_folder_of_any_name(tmp_path):
    project = ScratchProject(tmp_path / """a "b' $c#d\\e,f=g:h>%""")
    project.opreg("new", "mine", "kernel", "backend=ascendc")
    project.write("registry/made.yaml", "backend: ascendc\nformula: y = x + 1")
    project.scons("dtype=float32")
    assert [row["status"] for row in project.results()] == ["passed"] * 2
    assert ran(project.scons("dtype=float32")) == []
