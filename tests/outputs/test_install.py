"""`scons install`, and the CMake example."""

import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/cmake-project"
SAME = "backend: ascendc\nformula: y = x\ndtypes: float32\n"
OWN_TARGET = """
    import opreg

    opreg.build(own_settings={own})
    Alias("install", Command("mine.txt", [], f"echo at {{ARGUMENTS.get('prefix')}} > $TARGET"))
"""


@pytest.mark.slow
def test_the_cmake_example_runs_from_a_moved_prefix(project, tmp_path_factory):
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    project.scons("install", "prefix=staged", "target=host", "soc=Ascend910B3,Ascend910B4")
    prefix = shutil.move(project.root / "staged", tmp_path_factory.mktemp("a folder"))
    shutil.rmtree(project.root / "build")

    def run(*argv):
        return subprocess.run(argv, cwd=project.root, capture_output=True, text=True)

    configure = (
        "cmake",
        "-B",
        "out",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror",
    )
    assert "must be one of: Ascend910B3, Ascend910B4" in run(*configure, "-Dmy_ops_SOC=Ascend310P3").stderr
    for argv in ((*configure, "-Dmy_ops_SOC=Ascend910B4"), ("cmake", "--build", "out")):
        done = run(*argv)
        assert done.returncode == 0, done.stdout + done.stderr
    assert run("out/demo").stdout == "3 6 9 12\n"
    assert "Ascend910B4/libscale.so" in run("ldd", "out/demo").stdout


@pytest.mark.parametrize(
    ("own", "words", "text"), [(["prefix"], ["prefix=mine"], "at mine"), ([], [], "at None")]
)
def test_an_sconstruct_keeps_its_own_install_target(project, own, words, text):
    project.write("SConstruct", OWN_TARGET.format(own=own))
    project.write("registry/same.yaml", SAME)
    project.scons("install", "target=host", *words)
    assert (project.root / "mine.txt").read_text().strip() == text
    assert not (project.root / "mine").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "scons install prefix=DIR"),
        (["prefix=SConstruct"], "it is a file"),
        (["prefix=out"], "unknown key"),
    ],
)
def test_a_mistake_is_named_and_installs_nothing(project, words, message):
    project.write("registry/same.yaml", SAME + ("no_such_key: 1" if words else ""))
    assert message in project.scons("install", "target=host", *words, fails=True).stderr
    assert not (project.root / "out").exists()
