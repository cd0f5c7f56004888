"""The formula language's functions on each backend, against Python's `math` and its integers."""

import itertools
import math
import operator

import numpy as np
import pytest
from formula.formulas import UNIT, block

from opreg.formula.functions import FUNCTIONS
from opreg.formula.record import Kind
from opreg.formula.reference import evaluate, magnitudes
from plugins.ascendc.formula.running import Built
from plugins.tilelang.operators import Interpreted, registry_text

BACKENDS = {"ascendc": Built, "tilelang": lambda root, name, text: Interpreted(root, text, name)}


def logistic(x):
    return math.exp(x) / (1 + math.exp(x)) if x < 0 else 1 / (1 + math.exp(-x))


# For each function of one float: its exact value, and the most ULP by which float32 may miss that.
ACCURACY = {
    "sqrt": (math.sqrt, 0.5),
    "rsqrt": (lambda x: x**-0.5, 2),
    "exp": (math.exp, 3),
    "exp2": (lambda x: 2**x, 4),
    "expm1": (math.expm1, 6),
    "ln": (math.log, 4),
    "log2": (math.log2, 5),
    "log1p": (math.log1p, 5),
    "sigmoid": (logistic, 4),
    "tanh": (math.tanh, 4),
    "erf": (math.erf, 4),
    "softplus": (lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))), 6),
    "silu": (lambda x: x * logistic(x), 8),
    "gelu": (lambda x: x * math.erfc(-x / math.sqrt(2)) / 2, 12),
    "gelu_tanh": (lambda x: x * logistic(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)), 16),
    "sin": (math.sin, 8),
    "cos": (math.cos, 8),
}
# Ascend C calls CANN's own Erf. Its method, which the host model follows, gives 4.8.
OF_CANN = {"erf": 5}
EXACT = ["sign", "isnan", "isinf"]
SIZES = np.concatenate(
    [np.linspace(0, 16, 6001), np.linspace(16, 130, 1141), np.geomspace(1e-37, 3.4e38, 3000)]
)
X = np.float32([*SIZES, *-SIZES, *np.geomspace(1e-7, 1, 200) - 1, *2.0 ** np.arange(-126, 128), 70000])
SPECIAL = np.float32([np.inf, -np.inf, np.nan, 0, -0.0, -1])


@pytest.fixture(scope="module", params=BACKENDS)
def floats(request, tmp_path_factory):
    lines = [f"{name}_of = {name}(x)" for name in [*ACCURACY, *EXACT]]
    text = "dtypes: [float32]\n" + block("\n".join(lines))
    built = BACKENDS[request.param](tmp_path_factory.mktemp("floats"), "floats", text)
    return built, built(x=X)


def exact_values(function):
    def exact(x):
        try:
            return float(function(x))
        except (ArithmeticError, ValueError, TypeError):
            return math.nan

    return np.array([exact(x) for x in X.tolist()])


def test_every_function_of_one_float_has_its_accuracy_stated():
    unary = [each for each in FUNCTIONS.values() if each.parameters == ("x",) and not each.combines]
    assert {each.name for each in unary if each.kind is Kind.FLOAT} == set(ACCURACY)


@pytest.mark.parametrize("name", ACCURACY)
def test_accuracy_over_the_whole_range(floats, name):
    function, most = ACCURACY[name]
    if floats[0].operator.backend == "ascendc":
        most = OF_CANN.get(name, most)
    exact = exact_values(function)
    # Near its zeros a sine is judged as if it were 1/2. Vector units may flush subnormals, and sigmoid then does.
    size = np.maximum(abs(exact), 0.5 if name in ("sin", "cos") else 2.0**-126)
    judged = (size < 3.4e38) & ((abs(exact) >= 2.0**-126) | (name != "sigmoid"))
    ulps = (abs(floats[1][f"{name}_of"] - exact) / 2.0 ** (np.frexp(size)[1] - 24))[judged]
    assert judged.sum() > len(X) / 3
    print(f"{name}: {ulps.max():.1f} ULP")  # for docs/evidence.md, with pytest -s
    assert ulps.max() <= most, f"at {X[judged][ulps.argmax()]}"


def test_kernels_stay_within_the_records_errors_and_agree_on_special_values(floats):
    built, _ = floats
    x = np.concatenate([X, SPECIAL])
    outputs = built(x=x)
    arguments = built.operator, built.call.variant.dtypes, [x.astype(float)], {}
    for name, exact, bound in zip(outputs, evaluate(*arguments), magnitudes(*arguments), strict=True):
        with np.errstate(all="ignore"):
            rounded = exact.astype(np.float32)
            right = (outputs[name] == rounded) | (np.isnan(outputs[name]) & np.isnan(exact))
            right |= abs(outputs[name] - exact) <= 4 * UNIT * bound + 2.0**-149
        assert right.all(), f"{name} at {x[~right][:5]}: {outputs[name][~right][:5]}, not {exact[~right][:5]}"


def test_powers_of_two_are_exact(floats):
    built, _ = floats
    exponents = np.arange(-125, 128, dtype=np.float32)
    np.testing.assert_array_equal(built(x=exponents)["exp2_of"], np.ldexp(1.0, exponents.astype(int)))
    np.testing.assert_array_equal(
        built(x=np.ldexp(np.float32(1), exponents.astype(int)))["log2_of"], exponents
    )


def shift(function):
    return lambda a, b: function(a, b if 0 <= b < 64 else 64)


OPERATORS = {
    "//": lambda a, b: a // b if b else 0,
    "%": lambda a, b: a % b if b else 0,
    "<<": shift(operator.lshift),
    ">>": shift(operator.rshift),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_operators_on_integers_are_pythons(tmp_path, backend, dtype):
    check_operators(lambda text: BACKENDS[backend](tmp_path, f"operators_{dtype}", text), dtype)


def check_operators(build, dtype):
    """Each is tried with a tensor, an attr and constants on its right, and with attrs on both sides."""
    pairs = [("a", "b"), ("a", "k"), ("a", "8"), ("a", "-3"), ("k", "b"), ("k", "j")]
    forms = list(itertools.product(OPERATORS, pairs))
    lines = [f"y{n} = {left} {symbol} {right}" for n, (symbol, (left, right)) in enumerate(forms)]
    lines = [f"{line.replace('= ', '= (')}) + 0 * a" if line.endswith("j") else line for line in lines]
    attrs = "attrs: {k: {type: int, default: 1}, j: {type: int, default: 1}}\n"
    built = build(
        f"dtypes: [{dtype}]\n{attrs}" + block("\n".join([*lines, "inverse = ~a", "signs = sign(a)"]))
    )
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    numbers = [low, low + 1, -7, -1, 0, 1, 3, 31, 32, 63, 2000000001, high]
    a, b = (np.array(each, dtype) for each in zip(*itertools.product(numbers, repeat=2), strict=True))
    for k, j in [(-7, 2), (5, -1), (0, 0), (63, 31), (-1, 63)]:
        outputs = built(a=a, b=b, k=k, j=j)
        values = {
            "a": a.tolist(),
            "b": b.tolist(),
            **{n: [v] * len(a) for n, v in {"k": k, "j": j, "8": 8, "-3": -3}.items()},
        }
        for n, (symbol, (left, right)) in enumerate(forms):
            exact = map(OPERATORS[symbol], values[left], values[right])
            assert outputs[f"y{n}"].tolist() == [(each - low) % (-2 * low) + low for each in exact], (
                lines[n],
                k,
                j,
            )
        assert outputs["inverse"].tolist() == [~each for each in values["a"]]
        assert outputs["signs"].tolist() == [(each > 0) - (each < 0) for each in values["a"]]


MIXED = """
inputs: {a: {dtype: int32, shape: [..., n]}, x: {dtype: float32}, on: {dtype: bool}}
outputs:
  p: {dtype: int64}
  q: {dtype: int32}
  r: {dtype: bool}
  resized: {dtype: int64}
  mask: {dtype: bool}
  halves: {dtype: float32}
  rows: {dtype: float32}
  spread: {dtype: float32}
  total: {dtype: float32}
  truths: {dtype: int32}
attrs: {alpha: 0.3}
formula: |
  p = a * a
  q = a + a
  r = a + 1 > a
  resized = cast(a + a, int32) + cast(cast(a * 2**20 * 2**20, int64) >> 41, int32)
  mask = (~on & (x > 0)) | (on ^ (a % 2 == 0))
  halves = (a % 7 + amax(a) // 2**30) * 0.5 + gelu(alpha) * exp2(alpha) * sin(alpha * 1e6)
  rows = softmax(x) + log_softmax(x)
  spread = var(x + 2000.3)
  total = logsumexp(x)
  truths = 2 * any(on) + all(on)
"""


@pytest.mark.parametrize("backend", BACKENDS)
def test_widths_conditions_and_functions_of_rows(tmp_path, backend):
    a = np.array([[2**31 - 1, -5, 6]] * 3, np.int32)
    x = np.float32([[0, 0, 0], [1, -2, 4], [500, 501, 499]])
    on = np.array([[0, 0, 0], [1, 0, 1], [1, 1, 1]], bool)
    got = BACKENDS[backend](tmp_path, "mixed", MIXED)(a=a, x=x, on=on, alpha=0.25)
    assert [got[name][0, 0] for name in "pqr"] == [(2**31 - 1) ** 2, -2, False]
    assert got["resized"][0].tolist() == [-2 - 1, -10 - 3, 12 + 3]
    np.testing.assert_array_equal(got["mask"], (~on & (x > 0)) | (on ^ (a % 2 == 0)))
    scalar = ACCURACY["gelu"][0](0.25) * 2**0.25 * math.sin(250_000)
    np.testing.assert_allclose(got["halves"], (a % 7 + 1) * 0.5 + scalar, 1e-6)
    total = np.logaddexp.reduce(x.astype(float), -1, keepdims=True)
    np.testing.assert_allclose(got["total"], total, 1e-6)
    np.testing.assert_allclose(got["rows"], np.exp(x - total) + x - total, 1e-6, 1e-6)
    np.testing.assert_allclose(
        got["spread"], (x + np.float32(2000.3)).astype(float).var(-1, keepdims=True), 1e-6
    )
    assert got["truths"].ravel().tolist() == [0, 2, 3]


def test_layer_norm_of_a_constant_row_is_0_in_tilelang(tmp_path):
    text = registry_text("layer_norm_tl").replace("[float16, bfloat16]", "[float32]")
    assert not Interpreted(tmp_path, text)(x=np.full((2, 768), 2000.3, np.float32), eps=1e-6)["y"].any()
