"""`backward: auto` for formulas: the derived formula's meaning against torch's autograd, its text and its errors."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from formula.formulas import block, read

from opreg.errors import UserError
from opreg.formula import formula_of
from opreg.formula.functions import FUNCTIONS, SHORTHANDS
from opreg.formula.lower import lower_kernels
from opreg.formula.record import Kind
from opreg.formula.reference import evaluate
from opreg.planning.plugins import Plugins
from opreg.planning.project import Project
from opreg.registry.reader import Registry
from opreg.settings import Settings

torch = pytest.importorskip("torch")
F = torch.nn.functional

REPOSITORY = Path(__file__).parents[2]
SHIPPED = Registry(REPOSITORY, Plugins(REPOSITORY))
AUTO = "backward: auto\ndtypes: [float32]\n"


@pytest.fixture(scope="module")
def derive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gradients")
    registry = Registry(folder, Plugins(folder))

    def derived(formula, keys=""):
        read(folder, AUTO + keys + "\n" + block(formula))
        return registry.read("op_backward")[0]

    return derived


def quarters(*shape, seed=0):
    """With ties, and with zeros."""
    return (
        torch.randint(-6, 7, shape, generator=torch.Generator().manual_seed(seed + sum(shape))).double() / 4
    )


def assert_agrees(operator, function, inputs, attrs=None, *, only_finite=False):
    """`inputs` are tensors, or None for one that is absent. The gradient of one that broadcasts is summed."""
    inputs = [
        each.clone().requires_grad_(each.is_floating_point()) if each is not None else None for each in inputs
    ]
    outputs = function(*inputs)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    seeds = [quarters(*each.shape, seed=number + 9) + 0.125 for number, each in enumerate(outputs)]
    floats = [each for each in inputs if each is None or each.requires_grad]
    wanted = torch.autograd.grad(
        outputs, [each for each in floats if each is not None], seeds, materialize_grads=True
    )
    dtypes = operator.variants[-1].dtypes
    lower_kernels(formula_of(operator), dtypes)
    arrays = [None if each is None else each.detach().numpy() for each in (*seeds, *inputs)]
    found = evaluate(operator, dtypes, arrays, attrs or {})
    given = [
        torch.from_numpy(g).sum_to_size(x.shape) for g, x in zip(found, floats, strict=True) if x is not None
    ]
    for actual, exact in zip(given, wanted, strict=True):
        kept = exact.isfinite() if only_finite else ...
        torch.testing.assert_close(actual[kept], exact[kept], rtol=1e-9, atol=1e-10, equal_nan=True)


DIFFERENTIABLE = [each for each in FUNCTIONS.values() if each.kind in (Kind.FLOAT, Kind.NUMBER, Kind.POWER)]


@pytest.mark.parametrize("function", DIFFERENTIABLE, ids=lambda each: each.name)
def test_each_function_at_its_ties_and_kinks(derive, function):
    names = "abc"[: len(function.parameters)]
    signs = {"add": "a + b", "sub": "a - b", "mul": "a * b", "div": "a / b", "neg": "-a"}
    text = signs.get(function.name) or f"{function.spellings[0]}({', '.join(names)})"
    points = torch.tensor(list(itertools.product([-2, -0.5, 0, 0.5, 1, 2], repeat=3))).double()
    inputs = [points] if function.combines else list(points.T[: len(names)])
    in_torch = eval(f"lambda {', '.join(names)}: {function.torch.format(*names)}")
    assert_agrees(derive(f"y = {text}"), in_torch, inputs, only_finite=True)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp", "var"])
def test_a_closed_form_takes_no_detour_through_amax(derive, name):
    operator = derive(f"y = {name}(x)")
    assert "amax" not in operator.formula
    assert formula_of(operator).by_rows
    assert_agrees(operator, eval(f"lambda x: {SHORTHANDS[name].torch.format('x')}"), [quarters(3, 9)])


def rotated(x):
    return torch.cat([-x[..., 3:], x[..., :3]], -1)


def qkv_norm(qkv, q_weight, k_weight):
    q, k, v = qkv.reshape(3, 12, 5).split([8, 2, 2], 1)
    return F.rms_norm(q, [5], q_weight, 1e-6), F.rms_norm(k, [5], k_weight, 1e-6), v


IDS = torch.tensor([[1, 4, 1], [0, 1, 3]])
IN_TORCH = {
    "rms_norm": (lambda x, w: F.rms_norm(x, [6], w, 1e-6), [(2, 3, 6), (6,)]),
    "add_rms_norm": (lambda x, r, w: (F.rms_norm(x + r, [6], w, 1e-6), x + r), [(3, 6), (3, 6), (6,)]),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, [6], w, b), [(2, 3, 6), None, (6,)]),
    "group_norm": (lambda x, w, b: F.group_norm(x, 4, w, b), [(2, 8, 3), (8,), (8,)]),
    "qkv_norm": (qkv_norm, [(3, 60), (5,), (5,)]),
    **{name: (getattr(F, name), [(3, 20)]) for name in ("gelu", "relu", "sigmoid", "silu")},
    "swiglu": (lambda x: F.silu(x[..., :3]) * x[..., 3:], [(2, 3, 6)]),
    "softmax": (lambda x: x.softmax(-1), [(3, 6)]),
    "log_softmax": (lambda x: x.log_softmax(-1), [(3, 6)]),
    "rotary_embedding": (lambda x, c, s: x * c + rotated(x) * s, [(2, 3, 4, 6), (3, 1, 6), (3, 1, 6)]),
    "embedding": (lambda table, ids: F.embedding(ids, table), [(5, 4), IDS]),
    "cross_entropy": (lambda x, target: F.cross_entropy(x, target, reduction="none"), [(3, 5), IDS[0]]),
}


@pytest.mark.parametrize("name", IN_TORCH)
def test_shipped_operators(name):
    function, shapes = IN_TORCH[name]
    inputs = [quarters(*each, seed=n) if isinstance(each, tuple) else each for n, each in enumerate(shapes)]
    assert_agrees(SHIPPED.read(f"{name}_backward")[0], function, inputs)


def test_explain_shows_the_formula_that_the_manual_has(project):
    project.write("registry/rms_norm.yaml", (REPOSITORY / "registry/rms_norm.yaml").read_text())
    shown = project.opreg("explain", "rms_norm_backward", "dtype=float32").stdout.split("\n\n")[1]
    lines = [line.strip() for line in shown.splitlines()[1:]]
    assert "\n".join(lines) in (REPOSITORY / "docs/gradients.md").read_text()
    assert lines == [
        "scale = rsqrt(mean(x * x) + eps)",
        "grad_unit = grad_y * weight",
        "unit = x * scale",
        "grad_x = scale * (grad_unit - unit * mean(grad_unit * unit))",
        "grad_weight = sum(grad_y * unit, axis=...)",
    ]


@pytest.mark.parametrize("name", ["cross_entropy", "softmax", "swiglu"])
def test_one_kernel_and_no_workspace(name):
    operator = SHIPPED.read(f"{name}_backward")[0]
    schedule = lower_kernels(formula_of(operator), operator.variants[0].dtypes).schedule
    assert (len(schedule.kernels), len(schedule.workspace)) == (1, 0)


def test_a_shifted_load_is_undone_by_a_load(derive):
    operator = derive("y = x[:, arange(n + 1) - 2]", shapes(x="[m, n]"))
    assert operator.formula == "grad_x = grad_y[:, arange(n) + 2]\n"
    assert_agrees(operator, lambda x: F.pad(x, (2, -1)), [quarters(2, 5)])


def shapes(**inputs):
    return "inputs: {" + ", ".join(f"{name}: {{shape: {shape}}}" for name, shape in inputs.items()) + "}"


def in_place(x, gain):
    return x * x * gain, x.mT + gain


def stored(cache, slot, key):
    return cache.index_copy(0, slot[:2], key[:2] * 2)


def shifted(x):
    return x[..., :-2] * x[..., 1:-1] * x[..., 2:]


FREE = "inputs: {x: {broadcast: true}, z: {broadcast: true}}"
SLOT = torch.tensor([3, 0, -1])
FORMS = {
    "any shapes": ("y = x * z", FREE, torch.mul, [(3, 1, 4), (2, 1)]),
    "any shapes, with a mean": (
        "y = x * mean(z)",
        FREE,
        lambda x, z: x * z.mean(-1, True),
        [(3, 4), (2, 1, 4)],
    ),
    "a column": (
        "y = x * s",
        shapes(x="[..., n]", s="[...]"),
        lambda x, s: x * s[..., None],
        [(2, 3, 4), (2, 3)],
    ),
    "a column, as declared": (
        "y = x * s\nz = cumsum(s[:]) * s",
        shapes(x="[m, n]", s="[m]"),
        lambda x, s: (x * s[:, None], s.cumsum(0) * s),
        [(3, 4), (3,)],
    ),
    "what is a column only in the gradient": (
        "y = a[:, None] * b * sum(a)",
        shapes(a="[m]", b="[n]"),
        lambda a, b: a[:, None] * b * a.sum(),
        [(3,), (4,)],
    ),
    "a square": (
        "y = sum(x * x)",
        shapes(x="[n, n]") + "\noutputs: {y: {shape: [n]}}",
        lambda x: (x * x).sum(1),
        [(3, 3)],
    ),
    "a single number": ("y = x * s", shapes(x="[n]", s="[]"), torch.mul, [(3,), ()]),
    "the mean of everything": ("y = mean(x, axis=None)", shapes(x="[..., n]"), torch.mean, [(2, 3, 4)]),
    "merged leading axes": (
        "y = sum(exp(reshape(x, [-1])), axis=0)",
        shapes(x="[..., n]"),
        lambda x: x.exp().sum(),
        [(2, 3, 4)],
    ),
    "unrelated rows": (
        "y = sum(x, axis=0)\nz = w * 2",
        shapes(x="[m, n]", w="[j, k]"),
        lambda x, w: (x.sum(0), w * 2),
        [(3, 4), (2, 5)],
    ),
    "in place": (
        "y = x.T + gain\nx = x * x * gain",
        shapes(x="[n, n]", gain="[n]") + "\noutputs: {x: {}, y: {}}",
        in_place,
        [(3, 3), (3,)],
    ),
    "a store": (
        "cache[slot] = key * 2",
        "inputs: {cache: {shape: [n, d]}, slot: {shape: [k], dtype: int64, unique: true}, key: {shape: [k, d]}}",
        stored,
        [(5, 2), SLOT, (3, 2)],
    ),
    "scatter_add": (
        "y = scatter_add(x * x, i, v * v, axis=0)",
        "inputs: {x: {shape: [m, n]}, i: {shape: [k, n], dtype: int64}, v: {shape: [k, n]}}",
        lambda x, i, v: (x * x).scatter_add(0, i, v * v),
        [(5, 3), IDS, (2, 3)],
    ),
    "slices that overlap": (
        "y = x[..., :-2] * x[..., 1:-1] * x[..., 2:]",
        shapes(x="[..., n]"),
        shifted,
        [(2, 7)],
    ),
    "casts": ("y = cast(x, float16) * cast(x, int32)", "", lambda x: x * x.detach().round(), [(9,)]),
    "a side that is not chosen": (
        "y = where(x > 0, sqrt(x), x)",
        "",
        lambda x: torch.where(x > 0, torch.where(x > 0, x, 1).sqrt(), x),
        [(20,)],
    ),
    "names that are taken": (
        "grad_t = x * 2\nt = exp(grad_t)\nscale = t * t\ny = scale * t",
        "",
        lambda x: (6 * x).exp(),
        [(4,)],
    ),
    "a linear layer": ("y = x @ w.T", shapes(x="[..., s, k]", w="[n, k]"), F.linear, [(2, 3, 2, 4), (5, 4)]),
    "batches that broadcast": (
        "y = a @ b",
        shapes(a="[p, 1, m, k]", b="[h, k, n]"),
        torch.matmul,
        [(2, 1, 3, 4), (5, 4, 2)],
    ),
    "vectors": (
        "y = u @ m @ v",
        shapes(u="[j]", m="[j, k]", v="[k]"),
        lambda u, m, v: u @ m @ v,
        [(3,), (3, 4), (4,)],
    ),
    "a product over the leading axes": (
        "y = reshape(a, [-1, m]).T @ reshape(b, [-1, n])",
        shapes(a="[..., m]", b="[..., n]"),
        lambda a, b: a.flatten(0, 1).T @ b.flatten(0, 1),
        [(2, 3, 4), (2, 3, 5)],
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(derive, name):
    formula, keys, function, given = FORMS[name]
    inputs = [quarters(*each, seed=n) if isinstance(each, tuple) else each for n, each in enumerate(given)]
    assert_agrees(derive(formula, keys), function, inputs)


def test_a_target_out_of_range_gives_nothing():
    operator, logits = SHIPPED.read("cross_entropy_backward")[0], np.zeros((3, 4))
    (found,) = evaluate(
        operator, operator.variants[-1].dtypes, [np.ones(3), logits, np.array([-1, 2**32 + 1, 1])], {}
    )
    assert found.tolist() == [[0.25] * 4, [0.25] * 4, [0.25, -0.75, 0.25, 0.25]]


def plans(project, text, **files):
    for name, each in {"op": text, **files}.items():
        project.write(f"registry/{name}.yaml", each)
    return Project(Settings(project.root, project.environ, op=("op",), target="host")).plans(backward=True)


@pytest.mark.parametrize(
    ("formula", "column"),
    [("y = 2 * (x > 0)", 19), ("y = 1 + cast(x, int8)", 18), ("y = 0.5 * argmax(x)", 20)],
)
def test_no_gradient_is_an_error_whose_remedies_work(project, formula, column):
    text = f"backend: ascendc\nformula: {formula}\n{AUTO}"
    with pytest.raises(
        UserError, match=rf"op\.yaml:2:{column}: the float inputs of op have no gradient"
    ) as caught:
        plans(project, text)
    assert "`backward: op_gradient`" in str(caught.value)
    assert len(plans(project, text.replace("backward: auto\n", ""))) == 1
    own = "backend: ascendc\ninputs: {grad_y: {}, x: {}}\nformula: grad_x = grad_y\ndtypes: [float32]\n"
    assert len(plans(project, text.replace("auto", "op_gradient"), op_gradient=own)) == 2


def test_tilelang_takes_a_gradient_on_rows_and_refuses_any_other(project):
    text = f"backend: tilelang\n{AUTO}inputs: {{x: {{shape: [..., 2*d]}}, w: {{shape: [..., d]}}}}\n"
    text += "formula: y = softmax(x[..., :d] * w)\n"
    assert len(plans(project, text)) == 2
    shared = text.replace("[..., d]", "[d]")
    with pytest.raises(UserError, match=r"(?s)op\.yaml:2:11: in op_backward: .*`backend: ascendc`"):
        plans(project, shared)
    assert len(plans(project, shared.replace("tilelang", "ascendc"))) == 2
