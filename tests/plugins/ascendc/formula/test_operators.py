"""The shipped formula operators. `scons test` holds their kernels to their formulas; this goes further."""

import json
import subprocess

import ml_dtypes
import numpy as np
import pytest
from plugins.ascendc.formula.running import REGISTRY, Built, settings_for

from opreg.formula.reference import evaluate
from opreg.hardware import DTYPES
from opreg.planning.plugins import Plugins
from opreg.planning.project import Project
from opreg.registry.reader import Registry
from opreg.values.arrays import store

ROWS, COLUMNS = (2, 3, 14), (14,)


def rms_norm(torch, x, weight):
    return torch.nn.functional.rms_norm(x, x.shape[-1:], weight, 1e-6)


def quantised(torch, x):
    return torch.clamp(torch.round(x), -128, 127)


def dynamic_quant(torch, x, smooth):
    scale = (x * smooth).abs().amax(-1) / 127
    return quantised(torch, x * smooth / scale[..., None]), scale


def rotary_embedding(torch, x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat((-second, first), -1) * sin


# The shapes of the inputs, and the same operator in PyTorch.
PYTORCH = {
    "acosh": ([ROWS], lambda torch, x: torch.acosh(x)),
    "add": ([(2, 1, 14), (3, 1)], lambda torch, x, other: x + other),
    "mul": ([(2, 1, 14), (3, 1)], lambda torch, x, other: x * other),
    "relu": ([ROWS], lambda torch, x: torch.relu(x)),
    "sigmoid": ([ROWS], lambda torch, x: torch.sigmoid(x)),
    "silu": ([ROWS], lambda torch, x: torch.nn.functional.silu(x)),
    "gelu": ([ROWS], lambda torch, x: torch.nn.functional.gelu(x)),
    "softmax": ([ROWS], lambda torch, x: torch.softmax(x, -1)),
    "log_softmax": ([ROWS], lambda torch, x: torch.log_softmax(x, -1)),
    "rms_norm": ([ROWS, COLUMNS], rms_norm),
    "layer_norm": (
        [ROWS, COLUMNS, COLUMNS],
        lambda torch, x, weight, bias: torch.nn.functional.layer_norm(x, x.shape[-1:], weight, bias),
    ),
    "add_rms_norm": (
        [ROWS, ROWS, COLUMNS],
        lambda torch, x, r, weight: (rms_norm(torch, x + r, weight), x + r),
    ),
    "swiglu": ([ROWS], lambda torch, x: torch.nn.functional.silu(x.chunk(2, -1)[0]) * x.chunk(2, -1)[1]),
    "rotary_embedding": ([ROWS, (2, 1, 14), (2, 1, 14)], rotary_embedding),
    "dynamic_quant": ([ROWS, COLUMNS], dynamic_quant),
    "add_rms_norm_quant": (
        [ROWS, ROWS, COLUMNS, COLUMNS, COLUMNS],
        lambda torch, x, r, w, scale, offset: (
            quantised(torch, rms_norm(torch, x + r, w) / scale + offset),
            x + r,
        ),
    ),
}


@pytest.fixture(scope="module")
def registry():
    return Registry(REGISTRY.parent, Plugins(REGISTRY.parent))


@pytest.mark.parametrize("name", PYTORCH)
def test_the_formula_is_what_pytorch_computes(registry, name):
    torch = pytest.importorskip("torch")
    assert len((REGISTRY / f"{name}.yaml").read_text().splitlines()) <= 25
    operator, _ = registry.read(name)
    shapes, function = PYTORCH[name]
    inputs = [np.random.default_rng(seed).uniform(-5, 5, shape) for seed, shape in enumerate(shapes)]
    expected = function(torch, *map(torch.from_numpy, inputs))
    dtypes = operator.variants[0].dtypes
    results = evaluate(operator, dtypes, inputs, {})
    for tensor, actual, wanted in zip(
        operator.outputs, results, expected if isinstance(expected, tuple) else [expected], strict=True
    ):
        stored = actual if dtypes[tensor.name].kind == "float" else store(actual, dtypes[tensor.name])
        np.testing.assert_allclose(stored, wanted.numpy(), rtol=1e-9, atol=1e-12)


@pytest.fixture(scope="module")
def acosh(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("acosh"), "acosh")


def ulps(actual, exact):
    """The error of each value, in steps of its type. NaN and infinity must be where the exact ones are."""
    finite = np.isfinite(exact)
    np.testing.assert_array_equal(actual[~finite].astype(float), exact[~finite])
    info = ml_dtypes.finfo(actual.dtype)
    steps = 2.0 ** (np.frexp(np.maximum(exact[finite], float(info.tiny)))[1] - 1 - info.nmant)
    return np.abs(actual[finite].astype(float) - exact[finite]) / steps


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_acosh_is_within_1_ulp_for_every_16_bit_value(acosh, dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    assert ulps(acosh(x=x)["y"], np.arccosh(x.astype(float))).max() <= 1


@pytest.mark.filterwarnings("ignore:invalid value")
def test_acosh_is_within_8_ulp_across_float32(acosh):
    one = int(np.float32(1).view(np.uint32))
    near = [np.arange(-4096, 4096) + int(np.float32(x).view(np.uint32)) for x in (1, 1e8, np.inf)]
    x = np.concatenate([*near, np.arange(0, 2**32, 9973), [one]]).astype(np.uint32).view(np.float32)
    y = acosh(x=x)["y"]
    assert ulps(y, np.arccosh(x.astype(float))).max() <= 8
    assert y[-1] == 0


@pytest.mark.parametrize(
    ("dtype", "x", "y"),
    [
        ("float32", [1e20, 1e30, -1e4, np.inf], [46.745, 69.771, np.nan, np.inf]),
        ("bfloat16", [1e20, 1e30, -1e4], [46.75, 70, np.nan]),
        ("float16", [65504, -1e4], [11.781, np.nan]),
    ],
)
def test_acosh_where_a_square_would_overflow(acosh, dtype, x, y):
    np.testing.assert_allclose(acosh(x=store(np.array(x), DTYPES[dtype]))["y"].astype(float), y, rtol=1e-4)


@pytest.fixture(scope="module")
def layer_norm(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("layer_norm"), "layer_norm", dtype=("float32",))


@pytest.mark.parametrize(
    ("rows", "columns", "reads"),
    [(500, 1, 1), (500, 7, 1), (3, 4097, 1), (2, 40_000, 1), (2, 200_000, 1), (1, 2_000_000, 3)],
)
def test_a_row_is_read_once_if_it_fits_ub(layer_norm, rows, columns, reads):
    x = np.random.default_rng(0).normal(1000, 1, (rows, columns)).astype(np.float32)
    layer_norm.assert_agrees_with_numpy(x=x, weight=x[0] - 1000)
    assert layer_norm.launcher.counts()["tensors"]["x"]["read"] == reads * x.nbytes


def test_the_short_acosh_fails_beyond_its_domain_and_says_why(project):
    project.write(
        "registry/short.yaml",
        """
        backend: ascendc
        inputs:
          x: {domain: [1, .inf]}
        formula: y = ln(x + sqrt(x*x - 1))
        reference: numpy.arccosh
        dtypes: [float32]
        """,
    )
    assert "overflow" in project.scons("precision", "target=host", fails=True).output


def test_truncating_fails_the_check_of_dynamic_quant(project):
    rounding = "y = smoothed / scale"
    shipped = (REGISTRY / "dynamic_quant.yaml").read_text()
    truncating = shipped.replace(rounding, "q = smoothed / scale\n  y = where(q < 0, ceil(q), floor(q))")
    project.write("registry/truncating.yaml", f"{truncating}reference: reference.py:quantise\n")
    project.write(
        "operators/truncating/reference.py",
        """
        def quantise(x, smooth):
            smoothed = x if smooth is None else x * smooth
            scale = abs(smoothed).max(-1) / 127
            return smoothed / scale[..., None], scale
        """,
    )
    project.scons("dtype=float16", "target=host", fails=True)
    (row,) = project.results()
    assert row["status"] == "failed"
    assert "may differ, by 1 at most" in row["message"]


def test_the_generated_dynamic_quant_fails_precision_with_a_truncating_cast(project):
    settings = settings_for(project.root, "dynamic_quant", dtype=("float16",), case="rows:8,cols:512")
    project.scons("precision", "dtype=float16", "case=rows:8,cols:512", "target=host")
    (plan,) = Project(settings).plans(["precision"])
    (step,) = (step for step in plan.steps if step.title == "compile dynamic_quant_float16")
    unit = project.root / step.inputs[0]
    assert "CAST_RINT" in unit.read_text()
    unit.write_text(unit.read_text().replace("CAST_RINT", "CAST_TRUNC"))
    # By hand, as a build would generate the unit again.
    for argv in (step.argv, plan.steps[-1].argv):
        subprocess.run(argv, cwd=project.root, check=True)
    (check,) = (check for check in plan.checks if check.kind == "precision")
    assert subprocess.run(check.argv, cwd=project.root, check=False).returncode == 1
    (row,) = json.loads((project.root / check.result).read_text())
    assert "may differ, by 1 at most" in row["message"]
    assert "the kernel truncates" in row["message"]


@pytest.mark.parametrize("columns", [3, 768, 1000, 30_001])
def test_layer_norm_of_rows_far_from_zero(layer_norm, columns):
    constant = np.float32([[2000.3], [-1e10], [0.1]]).repeat(columns, 1)
    assert not layer_norm(x=constant, eps=1e-6)["y"].any()
    x = np.random.default_rng(0).normal(2000.3, 1e-3, (3, columns)).astype(np.float32)
    centred = x - x.astype(float).mean(-1, keepdims=True)
    exact = centred / np.sqrt(centred.var(-1, keepdims=True) + 1e-6)
    np.testing.assert_allclose(layer_norm(x=x, eps=1e-6)["y"], exact, 1e-5, 1e-5)
