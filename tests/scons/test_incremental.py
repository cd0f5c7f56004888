"""Whatever can change an output or a verdict causes work, and nothing else does."""

import os
import random
import re
import shutil

import pytest
from toys import TOY, compiler, products, ran, toy_files

ALL_OF_ONE = ["compile one_float32", "compile one_int32", "link one"]


def test_a_second_build_does_nothing_and_still_reports(built):
    assert ran(built.scons()) == []
    assert [row["status"] for row in built.results()] == ["passed"] * 4


def test_a_comment_causes_no_work(built):
    built.write("registry/one.yaml", f"# a comment\n\n{TOY}")
    assert ran(built.scons()) == []


def test_a_new_dtype_compiles_and_checks_one_unit(built):
    built.write("registry/one.yaml", TOY.replace("[", "[int16, "))
    assert ran(built.scons()) == ["compile one_int16", "link one", "smoke one_int16"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("registry/one.yaml", TOY + "tolerance: {float32: {ulp: 1}}"),
        ("operators/one/reference.py", "def expected(x):\n    return x + x\n"),
    ],
)
def test_a_new_tolerance_or_reference_reruns_only_checks(built, path, text):
    built.write(path, text)
    assert ran(built.scons()) == ["smoke one_float32", "smoke one_int32"]


def test_a_module_that_the_reference_imports_is_part_of_the_verdict(built):
    built.write("common/factors.py", "FACTOR = 2\n")
    built.write(
        "operators/one/reference.py", "from common.factors import FACTOR\nexpected = lambda x: FACTOR * x\n"
    )
    built.scons("op=one", "dtype=float32")
    built.write("common/factors.py", "FACTOR = 30\n")
    built.scons("op=one", "dtype=float32", fails=True)


def test_a_module_on_the_python_path_is_part_of_the_verdict(built, tmp_path):
    for folder, factor in (("right", 2), ("wrong", 3)):
        built.write(f"../{folder}/factors.py", f"FACTOR = {factor}\n")
    built.write("operators/one/reference.py", "import factors\nexpected = lambda x: factors.FACTOR * x\n")

    def smoke(*folders, fails=False):
        path = ":".join(str(tmp_path / folder) for folder in folders)
        return ran(built.scons("op=one", "dtype=float32", env={"PYTHONPATH": path}, fails=fails))

    assert smoke("early", "right")[-1] == "smoke one_float32"
    assert smoke("early", "right") == []
    smoke("wrong", fails=True)
    smoke("early", "right")
    shadow = built.write("../early/factors.py", "FACTOR = 3\n")
    smoke("early", "right", fails=True)
    shadow.unlink()
    smoke("early", "right")
    (tmp_path / "right/factors.py").unlink()
    smoke("early", "right", fails=True)


def test_a_header_named_by_a_macro_reruns_exactly_its_variant(built):
    built.write("operators/one/only_int32.h", "#undef SCALE\n#define SCALE 3\n")
    assert ran(built.scons("-k", fails=True)) == ["compile one_int32", "link one", "smoke one_int32"]
    assert [row["variant"] for row in built.results() if row["status"] == "failed"] == ["one_int32"]


def test_an_edit_that_keeps_size_and_time_is_seen(built):
    built.scons("build")
    header = built.root / "operators/one/nested/value.h"
    before = header.stat()
    header.write_text("#define SCALE 3\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ran(built.scons("build")) == ALL_OF_ONE


def test_a_new_header_that_shadows_another_is_seen(built):
    built.scons("build")
    built.write("operators/one/first/scale.h", "#define SCALE 3\n")
    assert ran(built.scons("build")) == ALL_OF_ONE


def test_a_changed_compiler_rebuilds(built):
    setting = compiler(built)
    built.scons("build", "op=one", "dtype=int32", setting)
    compiler(built, before='set -- -DOTHER "$@"')
    assert "compile one_int32" in ran(built.scons("build", "op=one", "dtype=int32", setting))


def test_a_failed_check_never_becomes_current(built):
    built.write("registry/one.yaml", TOY + "factor: 2")
    for _ in range(2):
        assert "smoke one_int32" in ran(built.scons("op=one", "dtype=int32", fails=True))


def test_a_filtered_build_leaves_the_full_library_alone(built):
    before = products(built)
    assert ran(built.scons("build", "op=one", "dtype=int32")) == ["link one"]
    assert products(built) == before
    assert ran(built.scons("build")) == []


def test_a_build_with_nothing_to_do_imports_little(built):
    heavy = {"yaml", "charset_normalizer", "jinja2", "jsonschema", "numpy", "opreg.model"}
    report = f"import sys\nprint(sorted({heavy} & set(sys.modules)))"
    built.write("SConstruct", f"import opreg\nopreg.build()\n{report}")
    assert "numpy" not in built.scons("build").stdout
    run = built.scons("build")
    assert "[]" in run.stdout
    assert run.stdout.startswith("opreg: target host")
    assert "dtype=int8 matches nothing" in built.scons("build", "dtype=int8", fails=True).stderr


def _edits(project, rng):
    def damage():
        files = sorted(file for file in (project.root / "build").rglob("*") if file.is_file())
        for file in rng.sample(
            [each for each in files if "/Ascend" in str(each) or "stamps" in str(each)], 3
        ):
            file.unlink() if rng.random() < 0.5 else file.write_bytes(file.read_bytes()[:20])

    def kill():
        project.write("tools/armed", "")
        project.write("operators/one/only_int32.h", f"int edited = {rng.getrandbits(30)};\n")
        project.scons("build", "cxx=tools/cxx", fails=True)
        project.write("operators/one/only_int32.h", "// nothing yet\n")

    dtypes = rng.choice(["[float32, int32]", "[int32]", "[int16, int32]"])
    shadow = project.root / "operators/one/first/scale.h"
    return [
        lambda: project.write(
            "registry/one.yaml", f"backend: toy\ndtypes: {dtypes}\nfactor: {rng.randint(1, 2)}"
        ),
        lambda: project.write("operators/one/nested/value.h", f"#define SCALE {rng.randint(2, 3)}\n"),
        lambda: shadow.unlink() if shadow.exists() else project.write(shadow, "#define SCALE 5\n"),
        lambda: project.write("opreg.yaml", f"cache: {rng.choice(['cache', ''])}"),
        lambda: project.write("registry/two.yaml", TOY) if rng.random() < 0.5 else _drop(project, "two"),
        lambda: project.scons("build", "op=one", "dtype=int32", "cxx=tools/cxx", "cxxflags=-O0"),
        damage,
        kill,
    ]


def _drop(project, name):
    (project.root / f"registry/{name}.yaml").unlink(missing_ok=True)


# Once armed, it kills the build after a unit is compiled, before the step is recorded.
KILLER = 'case "$*" in *one_int32.cpp*) rm tools/armed 2>/dev/null && kill -9 "$(cat tools/pid)";; esac; true'


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_any_history_gives_what_a_clean_build_gives(make_project, seed):
    rng = random.Random(seed)
    project = make_project(toy_files("one", "two"))
    project.write(
        "SConstruct", "import os, opreg\nopen('tools/pid', 'w').write(str(os.getpid()))\nopreg.build()"
    )
    compiler(project, after=KILLER)
    project.scons("build", "cxx=tools/cxx")
    order = rng.sample(range(8), 8) + rng.sample(range(8), 2)
    for first, second in zip(order[::2], order[1::2], strict=True):
        _edits(project, rng)[first]()
        _edits(project, rng)[second]()
        project.scons("build", "cxx=tools/cxx")
        clean = make_project()
        shutil.copytree(
            project.root, clean.root, ignore=shutil.ignore_patterns("build", "cache"), dirs_exist_ok=True
        )
        clean.scons("build", "cxx=tools/cxx")
        assert products(project) == products(clean)


@pytest.mark.parametrize("flags", ["lib/libmine.a", "-Llib -lmine", "-L lib -lmine"])
def test_a_changed_archive_links_again(built, flags):
    words = ("build", "op=one", "dtype=int32", f"linkflags={flags}")
    built.write("lib/libmine.a", "!<arch>\n")
    built.scons(*words)
    built.write("lib/libmine.a", "!<thin>\n")
    assert ran(built.scons(*words)) == ["link one"]


def test_the_second_build_of_an_ascend_c_operator_plans_nothing(project):
    project.write(
        "SConstruct",
        "import sys, opreg\nopreg.build()\nprint('planned:', 'opreg.planning.planner' in sys.modules)",
    )
    project.write("registry/square.yaml", "backend: ascendc\nformula: y = x * x\ndtypes: float32")
    assert "planned: True" in project.scons("build", "target=host").stdout
    assert "planned: False" in project.scons("build", "target=host").stdout


def test_an_operator_that_calls_no_acl_function_runs(built):
    """The model's memory is the host's, and the linker leaves out a library that nothing calls."""
    template = built.root / "backends/toy.cpp.j2"
    text = re.sub(r"aclrtMemcpy\((\S+), bytes, (.*), \w+\)", r"memcpy(\1, \2)", template.read_text())
    template.write_text(f"#include <string.h>\n{text}")
    assert ran(built.scons("op=one", "dtype=float32"))[-1] == "smoke one_float32"
