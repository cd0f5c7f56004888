"""Aliases, filters and SCons's own options."""

import json
import os
import pty
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from toys import TOY, compiler, products, ran

from opreg.planning.project import PACKAGE
from opreg.scons.child import build_operator
from opreg.settings import Settings


def test_a_run_of_checks_writes_its_results(built):
    run = built.scons("precision", "op=one", "dtype=fp32")
    assert run.stdout.startswith("opreg: target host (")
    assert "SoC Ascend910B3" in run.stdout.splitlines()[0]
    assert "one_float32  1 passed  1 passed   host" in run.stdout
    assert json.loads((built.root / "build/results.json").read_text())["format"] == 1
    assert [(row["variant"], row["check"]) for row in built.results()] == [
        ("one_float32", "smoke"),
        ("one_float32", "precision"),
    ]
    assert ElementTree.parse(built.root / "build/junit.xml").getroot().get("tests") == "2"


def test_a_name_that_the_terminal_cannot_show_is_escaped(project):
    project.write(
        "registry/op.yaml", "backend: ascendc\nformula: y = x\ndtypes: int32\ncases: [{name: 短, n: 3}]"
    )
    latin = {"PYTHONIOENCODING": "latin-1"}
    assert "op_int32, \\u77ed: " in project.scons("perf", env=latin).stdout
    assert {row["case"] for row in project.results()} == {"短"}
    assert "case \\u77ed" in project.opreg("tune", "op", "--budget", "0", env=latin).stdout


def test_perf_always_runs_again(built):
    built.scons("perf", "op=one", "dtype=int32")
    assert ran(built.scons("perf", "op=one", "dtype=int32")) == ["perf one_int32"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["op=oen"], 'op=oen matches no operator\n  did you mean "one"?'),
        (["dtype=int32,flaot32"], 'dtype=flaot32 matches nothing\n  did you mean "float32"?'),
        (["backend=catlas"], "backend=catlas matches nothing"),
        (["profile=wide"], "profile=wide matches nothing"),
        (["sco=Ascend910B3"], 'unknown setting "sco"\n  did you mean "soc"?'),
        (["one"], 'unknown alias "one"\n  an operator is chosen by op=one'),
        (["precison"], 'unknown alias "precison"\n  did you mean "precision"?'),
    ],
)
def test_a_request_for_nothing_is_an_error(built, words, message):
    assert message in built.scons(*words, fails=True).stderr


def test_a_broken_file_blocks_only_itself(built):
    built.write("registry/two.yaml", TOY + "colour: red")
    built.scons("op=one")
    assert 'registry/two.yaml:3:1: unknown key "colour"' in built.scons(fails=True).stderr
    built.scons("-k", fails=True)
    assert {(row["operator"], row["status"]) for row in built.results()} == {
        ("one", "passed"),
        ("two", "failed"),
    }


def test_a_compiler_error_names_the_variant_and_the_rest_go_on(built):
    built.write("operators/one/only_int32.h", "#error <not today> \x01\n")
    run = built.scons("-k", fails=True)
    assert "compile one_int32 failed" in run.stderr
    assert "operators/one/only_int32.h:1:2: error: #error <not today>" in run.stderr
    suites = ElementTree.parse(built.root / "build/junit.xml").getroot()
    assert {suite.get("name"): suite.get("failures") for suite in suites} == {"one": "1", "two": "0"}
    assert "<not today>" in suites.find(".//failure").text
    built.scons("-k", "test", "op=one", fails=True)
    [blamed] = [row for row in built.results() if row["status"] == "failed"]
    assert blamed["variant"] == "one_int32"
    assert {row["message"] for row in built.results() if row != blamed} == {
        "not run, as compile one_int32 failed"
    }


def test_a_variant_for_another_soc_is_a_stated_skip_unless_it_is_named(built):
    built.write("registry/one.yaml", "backend: toy\ndtypes: [float32, {x: int32, soc: Ascend950}]")
    built.scons("op=one")
    assert [(row["variant"], row["status"]) for row in built.results()] == [
        ("one_float32", "passed"),
        ("one_int32", "skipped"),
    ]
    assert (
        "one_int32 cannot be built for Ascend910B3" in built.scons("op=one", "dtype=int32", fails=True).stderr
    )


def test_a_stamp_does_not_hide_a_named_skip(built):
    built.write("registry/one.yaml", "backend: toy\ndtypes: {x: int32, soc: Ascend950}")
    built.scons("build", "soc=Ascend910B3")
    assert "cannot be built" in built.scons("build", "soc=Ascend910B3", "op=one", fails=True).stderr


def test_an_operator_that_needs_a_950_gets_one(built):
    built.write("registry/one.yaml", "backend: toy\ndtypes: {x: int32, soc: Ascend950}")
    assert json.loads(built.opreg("explain", "one", "--json").stdout)["soc"].startswith("Ascend950")


def test_a_dry_run_shows_commands_and_changes_nothing(built):
    before = products(built)
    built.scons("-q", "build")
    built.write("registry/one.yaml", TOY + "factor: 2")
    output = built.scons("-n", "build").stdout
    assert "one_int32.cpp" in output
    assert "two_int32" not in output
    built.scons("-q", "build", fails=True)
    assert products(built) == before


def test_the_users_own_targets_and_settings_work_beside_ours(built):
    built.write(
        "SConstruct",
        """
        import opreg
        opreg.build(own_settings=["word"])
        action = "(cat build/host*/*/one/one_int32.cpp; echo %s) > $TARGET" % ARGUMENTS["word"]
        note = Command("note.txt", [], action)
        Depends(note, Alias("build"))
        """,
    )
    built.write("registry/one.yaml", TOY + "factor: 7")
    assert "link one" in ran(built.scons("note.txt", "word=hello"))
    assert "SCALE * 7" in (built.root / "note.txt").read_text()
    assert (built.root / "note.txt").read_text().endswith("hello\n")


def test_units_compile_in_parallel(built):
    # Each of the two waits until the other has started.
    meet = """case "$*" in *one_float32.cpp*) a=f b=i;; *one_int32.cpp*) a=i b=f;; *) a=x b=x;; esac
touch tools/$a; for i in $(seq 1200); do [ -e tools/$b ] && break; sleep 0.05; done; [ -e tools/$b ] || exit"""
    assert "link one" in ran(built.scons("build", "op=one", "-j2", compiler(built, before=meet)))


def test_a_launcher_prefixes_compile_steps(built):
    built.write("tools/launch", '#!/bin/sh\necho "$1 $LAUNCH_QUEUE" >> tools/log; shift; exec "$@"\n').chmod(
        0o755
    )
    built.write("registry/one.yaml", TOY + "factor: 2")
    built.scons("build", "launcher=tools/launch --one", env={"LAUNCH_QUEUE": "short"})
    assert (built.root / "tools/log").read_text() == "--one short\n" * 2


def test_compile_commands(built):
    built.scons("compile_commands", "op=one")
    entries = json.loads((built.root / "build/compile_commands.json").read_text())
    assert [entry["file"].rpartition("/")[2] for entry in entries] == [
        "one_float32.cpp",
        "one_int32.cpp",
        "one.cpp",
    ]
    assert all(
        (built.root / entry["file"]).exists() and entry["file"] in entry["arguments"] for entry in entries
    )


def test_a_terminal_gets_a_live_display(built):
    built.write("registry/one.yaml", TOY + "factor: 2")
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-m", "SCons", "-Q", "build"]
    with subprocess.Popen(
        argv, cwd=built.root, env={**built.environ, "TERM": "xterm"}, stdout=theirs
    ) as build:
        os.close(theirs)
        shown = b""
        while not shown.endswith(b"cache\r\n"):
            shown += os.read(ours, 4096)
    os.close(ours)
    assert build.returncode == 0
    assert b"\x1b[" in shown
    assert b"[1/3]" not in shown


def test_a_broken_plugin_is_named_and_stops_no_other(built):
    built.write("backends/faulty.py", "raise RuntimeError('no licence')")
    assert 'the plugin "faulty" is broken: RuntimeError: no licence' in built.scons().stderr
    built.write("registry/two.yaml", "backend: faulty")
    assert '"faulty" is broken' in built.opreg("check", "two", fails=True).stderr


def test_a_plugin_can_add_targets_and_see_results(built):
    built.write(
        "backends/extras.py",
        """
        from opreg.hookspecs import hookimpl

        @hookimpl
        def opreg_add_targets(env):
            env.Command("hello.txt", [], "echo hello > $TARGET")

        @hookimpl
        def opreg_report(results):
            print("rows:", len(results))
        """,
    )
    assert "rows: 4" in built.scons().stdout
    built.scons("hello.txt")
    assert (built.root / "hello.txt").read_text() == "hello\n"


def test_a_build_for_the_opreg_command_writes_only_in_the_project(built):
    (built.root / "SConstruct").unlink()
    built.write("registry/one.yaml", TOY + "factor: 2")
    build_operator(Settings(built.root, built.environ), "one")
    assert (built.root / "build/.opreg/sconsign.dblite").exists()
    assert not (PACKAGE / "scons/build").exists()


def test_a_run_that_is_refused_leaves_no_old_results(built):
    built.write("registry/two.yaml", TOY + "colour: red")
    built.scons(fails=True)
    assert not list(built.root.glob("build/[rj]*.*"))


def test_a_backend_for_one_rank_does_not_pretend_to_run_two(built):
    built.write("registry/one.yaml", TOY + "ranks: [2]")
    assert "one.yaml:3:8: the toy backend runs this operator on one rank" in built.scons(fails=True).stderr
    built.write("registry/one.yaml", TOY + "ranks: [1, 2]")
    assert "one.yaml:3:8: warning: the toy backend" in built.opreg("check").stderr
    built.scons("precision", "op=one", "dtype=int32")
    skips = {row["message"] for row in built.results() if row["status"] == "skipped"}
    assert skips == {"the toy backend runs one rank, not 2"}
