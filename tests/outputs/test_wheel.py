import ast
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pluggy
import pytest

import opreg
from opreg.errors import UserError
from opreg.outputs.wheel import build_wheel
from opreg.outputs.wheel.vendoring import vendor
from opreg.scons.child import run_scons
from opreg.settings import Settings

TRIPLE = "backend: ascendc\nformula: y = 3 * x\ndtypes: float32\ncases: [{n: 100}]\n"
WORDS = ("wheel", "target=host", "wheel_name=My-Ops", "wheel_version=1.2")
USE = """
import importlib.util, json, numpy, my_ops
assert not importlib.util.find_spec("opreg")
print(json.dumps([my_ops.triple(numpy.float32([1, 2])).tolist(), my_ops.triple.evidence, my_ops.MANIFEST]))
"""


def run_alone(site, script, packages, **environment):
    """What the script prints, as JSON, in a Python that has only the wheels in `site` and these packages."""
    for package in packages:
        folder = Path(package.__file__).parent
        for part in (folder, *folder.parent.glob(f"{folder.name}.libs")):
            (site / part.name).symlink_to(part)
    argv = [sys.executable, "-S", "-c", script]
    done = subprocess.run(argv, cwd=site, env={"PATH": "", **environment}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def test_a_wheel_runs_with_nothing_but_numpy_and_a_failure_withdraws_it(project, tmp_path_factory):
    project.write("registry/triple.yaml", TRIPLE)
    project.scons(*WORDS, "soc=Ascend910B3,Ascend910B4")
    [wheel] = (project.root / "build/dist").glob("my_ops-1.2-py3-none-linux_*.whl")
    assert {row["soc"] for row in project.results()} == {"Ascend910B3", "Ascend910B4"}
    site = tmp_path_factory.mktemp("site")
    zipfile.ZipFile(wheel).extractall(site)

    project.write("registry/triple.yaml", TRIPLE + "reference: numpy.negative\n")
    assert "no wheel, since triple_float32 failed" in project.scons(*WORDS, "-k", fails=True).output
    assert not wheel.exists()

    shutil.rmtree(project.root)
    result, evidence, manifest = run_alone(site, USE, [np, ml_dtypes], OPREG_SOC="Ascend910B4")
    assert (result, evidence) == ([3, 6], "host")
    assert "python" not in manifest["operators"]["triple"]["Ascend910B4"]["compiler"]
    variant = manifest["operators"]["triple"]["Ascend910B4"]["variants"]["triple_float32"]
    assert (variant["evidence"], variant["cases"]) == (["host"], {"passed": 2})
    opened = (
        "import ctypes; print(int(bool(ctypes.CDLL('my_ops/lib/Ascend910B3/libtriple.so').opreg_triple)))"
    )
    assert run_alone(site, opened, []) == 1  # as a C caller would, with no LD_LIBRARY_PATH
    stub = ast.parse((site / "my_ops/__init__.pyi").read_text())
    [call] = [node for node in ast.walk(stub) if isinstance(node, ast.FunctionDef)]
    assert [each.arg for each in (*call.args.args, *call.args.kwonlyargs)] == ["x", "out", "dtype"]
    subprocess.run(["g++", "-xc", "-fsyntax-only", "triple.h"], cwd=site / "my_ops/include", check=True)


def test_the_runtime_is_copied_as_it_is_and_never_imports_opreg_by_name():
    files = {path: content for path, content in vendor([]).items() if content}
    assert {"opreg/runtime/torch_ops.py", "opreg/model.py"} <= files.keys()
    for path, content in files.items():
        assert content == (Path(opreg.__file__).parents[1] / path).read_bytes()
        nodes = list(ast.walk(ast.parse(content)))
        names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
        packages = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
        assert packages <= {"numpy", "ml_dtypes", "torch", "torch_npu", "filelock"}, (
            f"wheels carry {path}, so it must import opreg's modules by relative names"
        )


SIDE_BY_SIDE = """
import io, pickle, torch, one, my_stack._ops as two

class Model(torch.nn.Module):
    def forward(self, x):
        return one.scale(x), two.scale(x), torch.ops.one.scale(x), torch.ops.stack.scale(x), torch.ops.opreg.scale(x)

x, saved = torch.ones(1), io.BytesIO()
torch.export.save(torch.export.export(Model(), (x,)), saved)
compiled = torch.compile(Model(), fullgraph=True, backend="eager")
for model in (Model(), compiled, torch.export.load(io.BytesIO(saved.getvalue())).module()):
    assert [each.item() for each in model(x)] == [2, 3, 2, 3, 2]
assert pickle.loads(pickle.dumps(two.scale)) is two.scale
assert (one.scale.binding, two.scale.binding, two.scale.evidence) == ("native", "native", "host")
"""


@pytest.mark.slow
def test_two_wheels_with_one_operator_name_each_keep_their_own(project):
    pytest.importorskip("torch")
    site = project.write("site/my_stack/__init__.py", "").parents[1]
    for factor, words in ((2, ["wheel_name=one"]), (3, ["wheel_name=my_stack._ops", "namespace=stack"])):
        project.write("registry/scale.yaml", TRIPLE.replace("3 *", f"{factor} *"))
        project.scons("wheel", "target=host", *words)
    for name in ("one", "my_stack_ops"):
        [wheel] = project.root.glob(f"build/dist/{name}-0.1.0-*.whl")
        assert "my_stack/__init__.py" not in zipfile.ZipFile(wheel).namelist()
        zipfile.ZipFile(wheel).extractall(site)
    subprocess.run([sys.executable, "-c", SIDE_BY_SIDE], cwd=site, check=True)


@pytest.mark.parametrize(
    "keys",
    [
        {"wheel_name": "json"},
        {"wheel_name": "torch.mine"},
        {"wheel_name": "a.if"},
        {"wheel_name": "../x"},
        {"wheel_version": "one"},
    ],
)
def test_a_bad_name_or_version_is_refused(tmp_path, keys):
    with pytest.raises(UserError, match=f"{next(iter(keys))} cannot be"):
        build_wheel(Settings(tmp_path, {}, **keys), run_scons, [])


# A project's plugin, whose rule reaches opreg and a module of its own by each form of absolute import.
PLUGIN = """
    from pathlib import Path

    import opreg.errors
    from opreg.hookspecs import hookimpl
    from opreg.model import Defaults, Operator
    from opreg.plan import Unit

    @hookimpl
    def opreg_defaults():
        return Defaults({"inputs": {"x": {}}, "outputs": {"y": {}}}, shape_rule=f"{__name__}:rule")

    @hookimpl
    def opreg_units(variant):
        return [Unit(f"{variant.name}.asc", Path(__file__).with_name("idle.j2"), language="device")]

    def rule(operator, shapes, attrs):
        from backends._limits import LONGEST
        from opreg.backend import bind

        assert isinstance(operator, Operator) and bind.__module__.startswith(Operator.__module__[:-5])
        if shapes["x"][0] > LONGEST:
            raise opreg.errors.UserError(f"x is longer than {LONGEST}")
        return {"y": (LONGEST,)}
"""
IDLE = """
    {% import "variant.j2" as abi with context %}
    #include "kernel_operator.h"
    {{ abi.include_args() }}
    __global__ __vector__ void idle(GM_ADDR y) {}
    static int32_t Launch(const {{ abi.args_type() }}& args)
    {
        idle<<<1, nullptr, args.context.Stream()>>>(args.y.Data());
        return OPREG_OK;
    }
    {{ abi.register("Launch") }}
"""
USE_RULES = """
import importlib.util, json, sys, numpy
installed = importlib.util.find_spec("opreg")
if installed:
    import opreg.errors
before = {name: module for name, module in sys.modules.items() if name.startswith(("opreg", "backends"))}
import first, second

def outcome(function, *arrays, **attrs):
    try:
        return function(*arrays, **attrs).tolist()
    except ValueError as error:
        return str(error).splitlines()[0]

x, index = numpy.float32([5, 6, 7, 8]), numpy.int64([3, 0])
found = [outcome(wheel.idle, x.astype("int32")) for wheel in (first, second)]
found += [outcome(first.gather, input=x, index=index, dim=dim) for dim in (0, 1)]
assert before == {name: module for name, module in sys.modules.items() if name.startswith(("opreg", "backends"))}
print(json.dumps([bool(installed), *found]))
"""


@pytest.fixture(scope="module")
def two_wheels(make_project):
    """Both have the same plugin, but with another limit. The first has one of the kinds too."""
    project = make_project(
        {
            "backends/own.py": PLUGIN,
            "backends/idle.j2": IDLE,
            "registry/idle.yaml": "backend: own\ndtypes: int32\ncases: [{shapes: {x: [0]}}]\n",
            "registry/gather.yaml": "backend: ascendc\nkind: gather\ndtypes: float32\n"
            "cases: [{shapes: {input: [4], index: [2]}, dim: 0}]\n",
        }
    )
    for name, longest, operators in (("first", 0, "idle,gather"), ("second", 5, "idle")):
        project.write("backends/_limits.py", f"LONGEST = {longest}  # of {name}\n")
        project.scons("wheel", "target=host", f"wheel_name={name}", f"op={operators}")
    return list(project.root.glob("build/dist/*.whl"))


@pytest.mark.parametrize("installed", [False, True])
def test_the_shape_rules_of_two_wheels_use_their_own_copies(two_wheels, tmp_path, installed):
    for wheel in two_wheels:
        zipfile.ZipFile(wheel).extractall(tmp_path)
    packages = [np, ml_dtypes, pluggy, opreg] if installed else [np, ml_dtypes, pluggy]
    assert run_alone(tmp_path, USE_RULES, packages) == [
        installed,
        "x is longer than 0",
        [0] * 5,
        [8, 5],
        "dim is 1, but must be from -1 to 0",
    ]
