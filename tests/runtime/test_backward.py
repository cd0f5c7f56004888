"""The key `backward`, from a registry file to torch's autograd."""

import json
import subprocess
import sys
import time
import zipfile

import pytest

import opreg
from opreg.errors import UserError
from opreg.planning.project import Project
from opreg.settings import Settings

torch = pytest.importorskip("torch")

# A backend whose files are ascendc's, and which takes a gradient's formula from the key `derivative`.
TOY = """
    from dataclasses import replace

    import opreg_plugins.ascendc as ascendc
    from opreg.backend import formula_defaults
    from opreg.errors import UserError
    from opreg.hookspecs import hookimpl

    opreg_units = ascendc.opreg_units
    opreg_validate = ascendc.opreg_validate


    @hookimpl
    def opreg_schema():
        return {"operator": {"derivative": {"type": "string"}}}


    @hookimpl
    def opreg_defaults(document):
        return replace(formula_defaults(document), backward=derive if "derivative" in document.data else None)


    def derive(operator):
        if operator.document.data["derivative"] == "none":
            raise UserError("it has no derivative", operator.document.locate("formula"), "remove `backward`")
        return {"formula": operator.document.data["derivative"]}
"""
CUBE = """\
backend: toy
formula: y = x * x * x
backward: auto
derivative: grad_x = 3 * grad_y * x * x
dtypes: [float32]
cases: [{shapes: {x: [5]}}]
"""
# It has an optional input that broadcasts, an input updated in place, and two results.
STEP = """\
backend: ascendc
inputs: {x: {}, gain: {broadcast: true, optional: true, default: 1}}
outputs: {x: {}, y: {}}
attrs: {shift: 1.0}
backward: step_gradient
formula: |
  y = x * gain * shift
  x = x * x
dtypes: [float32]
"""
STEP_GRADIENT = """\
backend: ascendc
inputs: {grad_x: {}, grad_y: {}, x: {}, gain: {broadcast: true, optional: true, default: 1}}
outputs: {grad_x: {}, grad_gain: {}}
attrs: {shift: 1.0}
formula: |
  grad_gain = grad_y * x * shift
  grad_x = grad_y * gain * shift + 2 * grad_x * x
dtypes: [float32]
"""
FILES = {
    "backends/toy.py": TOY,
    "registry/cube.yaml": CUBE,
    "registry/step.yaml": STEP,
    "registry/step_gradient.yaml": STEP_GRADIENT,
}


@pytest.fixture(scope="module")
def shared(make_project):
    return make_project(FILES)


@pytest.fixture(scope="module")
def step(shared):
    return opreg.load("step", project=shared.root, target="host", namespace="gradients")


def plans(project, files, **settings):
    for path, text in (FILES | files).items():
        project.write(path, text)
    return Project(Settings(project.root, project.environ, target="host", **settings)).plans(backward=True)


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        ((), ["cube", "cube_backward", "step", "step_gradient"]),
        (("step",), ["step", "step_gradient"]),
        (("cube_backward",), ["cube_backward"]),
        (("*_backward",), ["cube_backward"]),
        (("cube_backward", "cu*"), ["cube_backward", "cube"]),
    ],
)
def test_an_operator_brings_its_gradient_along(project, patterns, names):
    assert [plan.operator.name for plan in plans(project, {}, op=patterns)] == names


def test_a_derived_operator_has_the_signature_and_follows_a_filter_on_the_first_input(project):
    text = """
        backend: toy
        inputs: {x: {shape: [..., n], domain: [1, 2]}, count: {shape: [n], dtype: int32}}
        outputs: {y: {shape: [..., n], dtype: float32}}
        attrs: {gain: 2.0}
        formula: y = x * count * gain
        derivative: grad_x = grad_y * count * gain + 0 * x
        backward: auto
        dtypes: [float16, float32]
        require: [n < 99]
        cases: [{n: 3}]
    """
    _, plan = plans(project, {"registry/loss.yaml": text}, op=("loss",), dtype=("float16",))
    derived = plan.operator
    assert [variant.name for variant in plan.variants] == ["loss_backward_float32_float16"]
    types = {name: dtype.name for name, dtype in plan.variants[0].dtypes.items()}
    assert list(types.items()) == [
        ("grad_y", "float32"),
        ("x", "float16"),
        ("count", "int32"),
        ("grad_x", "float16"),
    ]
    assert [(attr.name, attr.default) for attr in derived.attrs] == [("gain", 2.0)]
    assert (str(derived.outputs[0].shape), derived.cases) == ("[..., n]", ({"n": 3},))
    assert "n < 99" in [each.text for each in derived.require]
    assert derived.inputs[1].domain


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("cube", "derivative", "description", "cube.yaml:3:11: no gradient can be derived for cube"),
        ("cube", "grad_x = 3 * grad_y * x * x", "none", "cube.yaml:2:10: it has no derivative"),
        ("cube", "3 * grad_y", "\n  cbrt9(x) * grad_y", "cube.yaml:3:11: in cube_backward: "),
        ("cube", "float32", "int32", "cube.yaml:3:11: cube has no float input"),
        ("cube", "x * x * x", "x * grad_x", 'cube.yaml:3:11: the gradient of x needs the name "grad_x"'),
        ("cube", "auto", "cube_backward", 'cube.yaml:3:11: there is no operator "cube_backward"'),
        ("cube", "auto", "../cube", 'cube.yaml:3:11: there is no operator "../cube"'),
        ("cube", "auto", "Auto", 'did you mean "auto"?'),
        ("cube", "auto", "cube", "the inputs of cube are x, but cube's gradient has grad_y, x"),
        (
            "cube_backward",
            "",
            "",
            "cube.yaml:3:11: `auto` derives cube_backward, which has a file of its own",
        ),
        ("step_gradient", "grad_x: {}, grad_y: {}", "grad_y: {}, grad_x: {}", "step_gradient.yaml:2:1"),
        (
            "step_gradient",
            "grad_gain",
            "other",
            "step.yaml:5:11: the outputs of step_gradient are grad_x, other",
        ),
        ("step_gradient", "1.0", "{type: int}", "are shift (int), but step's gradient has shift (float)"),
        ("step_gradient", ", optional: true, default: 1", "", "gain is optional, but step_gradient needs it"),
        (
            "step_gradient",
            "float32",
            "float16",
            "step_gradient does not take grad_x: float32, grad_y: float32",
        ),
    ],
)
def test_a_mistake_is_located_in_the_users_file(project, file, old, new, expected):
    path = f"registry/{file}.yaml"
    with pytest.raises(UserError) as caught:
        plans(project, {path: FILES.get(path, STEP_GRADIENT).replace(old, new)})
    assert expected in str(caught.value)


def test_types_without_a_gradient_are_a_warning_while_others_have_one(project):
    plan, _ = plans(
        project, {"registry/step.yaml": STEP.replace("float32", "float32, float16")}, op=("step",)
    )
    assert ["does not take grad_x: float16" in each.message for each in plan.warnings] == [True]


def test_only_auto_derives_an_operator(project):
    with pytest.raises(UserError, match=r"`backward: auto` in registry/step\.yaml would derive it"):
        plans(project, {}, op=("step_backward",))


def test_a_derived_operator_is_listed_and_explained(shared):
    assert [line.split()[0] for line in shared.opreg("list", "cube").stdout.splitlines()[1:]] == [
        "cube",
        "cube_backward",
    ]
    assert json.loads(shared.opreg("explain", "cube_backward", "--json").stdout)["variants"]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("used", [(0,), (1,), (0, 1)])
@pytest.mark.parametrize("with_gain", [False, True])
def test_autograd_agrees_with_torch(step, compiled, used, with_gain):
    def in_torch(x, gain=None, shift=1.0):
        y = x * shift if gain is None else x.clone() * gain * shift
        return x.copy_(x.clone().square()), y

    def loss(function, x, gain):
        state = x.clone()
        # The tensor updated in place is a view, and is read again through its base.
        _, y = function(state[1:], gain if with_gain else None, shift=0.5)
        return sum((state, y)[each].sin().sum() for each in used)

    torch.compiler.reset()
    ours = torch.compile(loss, fullgraph=True, backend="aot_eager") if compiled else loss
    x, gain = torch.randn(3, 4, requires_grad=True), torch.randn(4, requires_grad=True)
    found, wanted = (
        torch.autograd.grad(each, (x, gain), materialize_grads=True)
        for each in (ours(step, x, gain), loss(in_torch, x, gain))
    )
    torch.testing.assert_close(found, wanted)


def test_opcheck_passes_with_gradients(step):
    x, gain = torch.randn(3, 4), torch.randn(4, requires_grad=True)
    torch.library.opcheck(torch.ops.gradients.step, (x, gain))


def test_the_callers_gradient_is_left_alone(step):
    x, incoming = torch.full([2], 3.0, requires_grad=True), torch.ones(2)
    step(x.clone())[0].backward(incoming)
    assert (x.grad.tolist(), incoming.tolist()) == ([6, 6], [1, 1])


def test_a_second_derivative_raises(step):
    x = torch.ones(2, requires_grad=True)
    (gradient,) = torch.autograd.grad(step(x.clone())[0].sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="step_gradient has no gradient"):
        gradient.sum().backward()


@pytest.mark.slow
def test_a_derived_operator_is_checked_shipped_rebuilt_and_removed(project, tmp_path_factory):
    project.write("backends/toy.py", TOY)
    project.write("registry/cube.yaml", CUBE)
    project.scons("wheel", "op=cube", "wheel_name=cubes")
    assert {(row["operator"], row["status"]) for row in project.results() if row["check"] == "smoke"} == {
        ("cube", "passed"),
        ("cube_backward", "passed"),
    }
    site = tmp_path_factory.mktemp("site")
    zipfile.ZipFile(next(project.root.glob("build/dist/*.whl"))).extractall(site)
    code = "import cubes, torch; x = torch.tensor([2.], requires_grad=True); cubes.cube(x).backward(); print(x.grad)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=site, text=True) == "tensor([12.])\n"

    project.scons("build")
    (library,) = project.root.glob("build/*/*/cube_backward/libcube_backward.so")
    library.unlink()
    project.scons("build")
    assert library.exists()
    project.write("registry/cube.yaml", CUBE.replace("3 *", "5 *"))
    cube = opreg.load("cube", project=project.root, namespace="gradients")
    x = torch.tensor([2.0], requires_grad=True)
    cube(x).backward()
    assert x.grad.tolist() == cube.backward(torch.ones(1), x).tolist() == [20]

    project.write("registry/cube.yaml", CUBE.replace("backward: auto", ""))
    time.sleep(0.05)  # a file that has only just changed leaves no stamp
    project.scons("build")
    project.scons("build")
    assert not library.exists()
