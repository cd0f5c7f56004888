"""`kind: aclnn`, on the host and against a mock of CANN's headers."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from opreg import hostmodel
from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings
from opreg.toolchain.fixture.layout import write_layout
from opreg.toolchain.toolkit import host_machine
from opreg.toolchain.version import Version

WRAPPER = """
backend: ascendc
kind: aclnn
inputs: {x: {shape: [m, n]}, bias: {shape: [n], optional: true}}
outputs: {y: {shape: [m, n]}}
attrs: {alpha: 1.0, weights: {type: floats, default: [1.0]}, mode: {type: str, default: none}}
dtypes: [bfloat16]
aclnn:
  name: aclnnEverything
  args: [x, bias, [x, x], alpha, 2 * alpha, [-1, n], weights, true, mode, {dtype: y}, y]
reference: numpy.abs
"""


@pytest.fixture
def plan(project, tmp_path):
    toolkit = write_layout(tmp_path / "cann", Version.parse("9.0.0"), host_machine())
    shutil.copytree(Path(__file__).with_name("toolkit") / "include", toolkit / "include", dirs_exist_ok=True)

    def make(old="", new=""):
        project.write("registry/wrapper.yaml", WRAPPER.replace(old, new))
        settings = Settings(project.root, os.environ, target="npu", cann=str(toolkit), soc="Ascend910B3")
        return Project(settings).plans()[0]

    return make


def test_on_the_host_it_compiles_and_its_checks_are_skipped(project):
    project.write("registry/wrapper.yaml", WRAPPER)
    project.scons("test", "target=host", "cxxflags=-O0")
    assert list(project.root.glob("build/**/libwrapper.so"))
    assert {(row["status"], "not part of the host model" in str(row)) for row in project.results()} == {
        ("skipped", True)
    }


def test_each_argument_takes_the_type_in_the_header_and_is_released(plan, project):
    planned = plan()
    assert {"-lopapi", "-lnnopbase"} <= set(planned.steps[-1].argv)
    sources = [project.write(path, text) for path, text in planned.files.items()]
    own = [word for word in planned.steps[0].argv if word.startswith("-I") and "cann" not in word]
    includes = [*own, f"-I{Path(__file__).with_name('toolkit')}/include", f"-I{hostmodel.MODEL_INCLUDE}"]
    units = [str(path) for path in sources if path.suffix == ".cpp"]
    subprocess.run(["g++", "-std=c++17", *includes, *units, "-o", "mock"], cwd=project.root, check=True)
    tensor = "2,3,/3,1,27"
    assert subprocess.check_output([project.root / "mock"], text=True).splitlines() == [
        f"{tensor} 1 {tensor};{tensor}; 1.500000, 3 -1,3, 0.500000, 1 tanh 27 {tensor}",
        "run 1 48",
        "status 0, alive 0",
    ]


def test_a_toolkit_without_libopapi_links_the_library_of_each_project(plan, tmp_path):
    [whole] = (tmp_path / "cann").glob("*/lib64/libopapi.so")
    for name in ("math", "nn"):
        whole.with_name(f"libopapi_{name}.so").touch()
    assert [word for word in plan().steps[-1].argv if word.startswith("-lopapi")] == ["-lopapi"]
    whole.unlink()
    assert [word for word in plan().steps[-1].argv if word.startswith("-lopapi")] == [
        "-lopapi_nn",
        "-lopapi_math",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "aclnnEverything",
            "aclnnEverythin",
            '8:9: CANN has no aclnnEverythin\n  did you mean "aclnnEverything"?',
        ),
        ("aclnnEverything", "rms_norm", 'did you mean "aclnnRmsNorm"?'),
        ("  name: aclnnEverything\n", "", "the operator names no CANN function"),
        ("x, bias, ", "x, ", "aclnnEverything takes 11 arguments, but is given 10"),
        ("}, y]", "}, x]", 'the output "y" is not passed'),
        ("2 * alpha", "2 * alhpa", '9:34: unknown name "alhpa"'),
        ("{dtype: y}", "{dtype: z}", 'unknown tensor "z"'),
    ],
)
def test_a_mistake_is_located(plan, old, new, message):
    with pytest.raises(UserError) as caught:
        plan(old, new)
    assert message in str(caught.value)
