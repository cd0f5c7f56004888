"""What the passes that make kernels cheaper must leave as it was, on the host model."""

import math

import ml_dtypes
import numpy as np
import pytest
from formula.formulas import block
from plugins.ascendc.formula.running import Built, plan

from opreg.checks.estimate import estimating

EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)
ROUND_ONCE = {
    "x + z": np.add,
    "x - z": np.subtract,
    "x * z": np.multiply,
    "max(x, z)": np.maximum,
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_float16_calls_give_what_float32_does(tmp_path):
    """Each output has inputs of its own, as a value that two calls read is widened."""
    lines = [
        f"y{n} = {text}".replace("x ", f"x{n} ").replace("x,", f"x{n},") for n, text in enumerate(ROUND_ONCE)
    ]
    lines = [line.replace("z", f"z{n}") for n, line in enumerate(lines)]
    built = Built(tmp_path, "halves", "dtypes: float16\n" + block("\n".join(lines)))
    assert built.manifest.facts["halves_float16"]["calls"] == ["Add", "Sub", "Mul", "Max"]
    x, z = EVERY_HALF, np.random.default_rng(0).permutation(EVERY_HALF)
    outputs = built(**{f"{name}{n}": value for n in range(4) for name, value in (("x", x), ("z", z))})
    for actual, function in zip(outputs.values(), ROUND_ONCE.values(), strict=True):
        np.testing.assert_array_equal(actual, function(np.float32(x), np.float32(z)).astype(np.float16))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_short_expansions_round_every_16_bit_value_as_the_long_ones_may(tmp_path):
    text = "dtypes: {x: float16, h: float16, b: bfloat16}\n"
    text += "outputs: {g: {}, s: {}, c: {}, wide: {dtype: float32}, of_b: {dtype: bfloat16}}\n"
    formula = "g = gelu(x)\ns = sin(x)\nc = cos(x)\nwide = gelu(h)\nof_b = gelu(b)"
    built = Built(tmp_path, "short", text + block(formula))
    b = EVERY_HALF.view(ml_dtypes.bfloat16)
    outputs = built(x=EVERY_HALF, h=EVERY_HALF, b=b)
    gelu = np.vectorize(lambda x: x * math.erfc(-x / math.sqrt(2)) / 2)
    for name, source, function in (("g", EVERY_HALF, gelu), ("of_b", b, gelu)):
        exact, info = function(source.astype(float)), ml_dtypes.finfo(source.dtype)
        actual, finite = outputs[name].astype(float), np.isfinite(exact)
        np.testing.assert_array_equal(actual[~finite], exact[~finite])
        steps = 2.0 ** (np.frexp(np.maximum(abs(exact), float(info.tiny)))[1] - 1 - info.nmant)
        assert (abs(actual - exact) / steps)[finite].max() <= 0.51
    np.testing.assert_allclose(outputs["wide"], gelu(EVERY_HALF.astype(float)), 12 * 2**-23, 2**-126)
    for name, function in (("s", np.sin), ("c", np.cos)):
        np.testing.assert_allclose(
            outputs[name].astype(float), function(EVERY_HALF.astype(float)), 2**-11, 1e-6
        )


@pytest.mark.parametrize(
    ("formula", "is_short"),
    [
        ("y = gelu(x * 3)", True),
        ("y = cast(gelu(x), float16) - x", True),
        ("y = gelu(x) - x", False),
        ("y = gelu(x)\nwide = gelu(x)", False),
    ],
)
def test_gelu_gives_up_only_digits_that_no_use_sees(tmp_path, formula, is_short):
    outputs = "outputs: {y: {}, wide: {dtype: float32}}\n" if "wide" in formula else ""
    files = plan(tmp_path, "op", f"dtypes: float16\n{outputs}{block(formula)}").files
    assert any("GELU_LOG_TAIL" in each for each in files.values()) == is_short


def test_int32_divides_and_shifts_exactly_on_the_vector_unit(tmp_path):
    built = Built(tmp_path, "whole", "dtypes: int32\n" + block("q = a // b\nup = a << n\ndown = a >> n"))
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-(2**31), 2**31, 60_000) >> rng.integers(0, 32, 60_000) for _ in range(2))
    b[b == 0] = 3
    # Beside a multiple of the divisor, a quotient of floats is most easily wrong.
    a[::2] = (a // b * b + rng.integers(-1, 2, len(a)))[::2].clip(-(2**31), 2**31 - 1)
    n = rng.integers(0, 32, len(a))
    outputs = built(a=np.int32(a), b=np.int32(b), n=np.int32(n))
    for actual, exact in zip(outputs.values(), (a // b, a << n, a >> n), strict=True):
        np.testing.assert_array_equal(actual, exact.astype(np.int32))
    assert built.launcher.counts()["scalar_accesses"] == 0


@pytest.fixture(scope="module")
def layer_norm(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("layer_norm"), "layer_norm", dtype=("float16",))


@pytest.mark.parametrize(
    ("rows", "columns"), [(9000, 5), (700, 64), (700, 65), (400, 520), (130, 2040), (90, 2048), (90, 4100)]
)
def test_strides_of_0_at_every_shape_of_tile(layer_norm, rows, columns):
    x, weight, bias = np.random.default_rng(0).normal(1, 2, (3, rows, columns)).astype(np.float16)
    layer_norm.assert_agrees_with_numpy(x=x, weight=weight[0], bias=bias[0])


def test_an_absent_input_costs_no_call(layer_norm):
    x = np.random.default_rng(0).normal(1, 2, (80, 4096)).astype(np.float16)
    counts = []
    for given in ({"weight": x[0], "bias": x[1]}, {"bias": x[1]}, {}):
        layer_norm.assert_agrees_with_numpy(x=x, **given)
        counts.append(layer_norm.launcher.counts()["instructions"])
    # On each of 40 cores: its load, its cast, and a call for each of two rows.
    assert np.diff(counts).tolist() == [-4 * 40, -4 * 40]


def test_layer_norm_takes_two_rows_of_4096_at_a_time(layer_norm):
    layer_norm(x=np.ones((80, 4096), np.float16))
    two = layer_norm.launcher.counts()["instructions"]
    layer_norm(x=np.ones((1, 4096), np.float16))
    assert two < 1.2 * 40 * layer_norm.launcher.counts()["instructions"]


@pytest.mark.parametrize(
    ("rows", "columns", "cores"), [(32, 128, 1), (32, 4096, 16), (80, 4096, 40), (4000, 8, 40)]
)
def test_a_core_starts_only_for_work_that_repays_it(layer_norm, rows, columns, cores):
    layer_norm.assert_agrees_with_numpy(x=np.random.default_rng(0).normal(1, 2, (rows, columns)).astype("f2"))
    assert len(layer_norm.launcher.counts()["cores"]) == cores


def test_a_relu_of_rows_values_joins_their_difference(layer_norm):
    calls = layer_norm.manifest.facts["layer_norm_float16"]["calls"]
    assert "SubRelu" in calls and "Relu" not in calls


def test_a_row_just_above_the_tile_is_still_taken_whole(layer_norm):
    facts = layer_norm.manifest.facts["layer_norm_float16"]
    tile, longest = facts["row_lengths"][2:4]
    assert facts["tile_length"] == tile < 8192 <= longest
    counts = []
    for columns in (tile, longest, longest + 1):
        x = np.random.default_rng(0).normal(1, 2, (90, columns)).astype(np.float16)
        layer_norm.assert_agrees_with_numpy(x=x, weight=x[0], bias=x[1])
        counts.append(layer_norm.launcher.counts()["instructions"])
    assert counts[1] < 1.2 * counts[0] < counts[2]


HALVES = "inputs:\n  x: {shape: [..., 2*d]}\ndtypes: float16\n"
GATED = "y = x[..., :d] * sigmoid(x[..., :d]) * x[..., d:]"


def test_a_third_buffer_for_loads_shortens_only_a_long_call(tmp_path):
    """The profile's tiles hold as many of these rows as the longest do, and leave no room for it."""
    free = Built(tmp_path, "free", HALVES + block(GATED))
    fixed = Built(tmp_path, "fixed", HALVES + "profiles: {two: {tile_length: 8192}}\n" + block(GATED))
    ratios = []
    for rows in (512, 4099):
        x = np.random.default_rng(0).normal(0, 2, (rows, 4096)).astype(np.float16)
        results, times = [], []
        for built in (free, fixed):
            with estimating(built.launcher, 1) as estimate:
                results.append(built(x=x)["y"])
            times.append(estimate["microseconds"])
        np.testing.assert_array_equal(*results)
        ratios.append(times[0] / times[1])
    assert ratios[0] == pytest.approx(1) and ratios[1] < 0.99


@pytest.mark.parametrize(
    ("formula", "streams"),
    [
        (GATED, True),
        ("y = gelu(x[..., :d]) * x[..., d:]", False),
        ("y = x[..., :d] * sum(x[..., d:])", False),
        ("y = x + 1", False),
    ],
)
def test_only_rows_that_wait_for_their_loads_get_a_third_buffer(tmp_path, formula, streams):
    made = plan(tmp_path, "op", HALVES + block(formula))
    assert ("many_tiles" in made.facts["op_float16"]) == streams
    assert any("loadBuffers" in each for each in made.files.values()) == streams


STORED_AS_LOADED = """
inputs:
  x: {shape: [..., heads, n]}
  c: {shape: [..., 1, n]}
  w: {shape: [..., heads, n], optional: true, default: 1}
outputs:
  wide_c: {shape: [..., heads, n], dtype: float32}
  wide_w: {shape: [..., heads, n], dtype: float32}
  y: {shape: [..., heads, n]}
dtypes: float16
formula: |
  wide_c = c
  wide_w = w
  y = x * c * w
"""


def test_an_input_that_is_also_stored_is_repeated_and_given_its_default(tmp_path):
    x = np.random.default_rng(0).normal(0, 1, (50, 6, 24)).astype(np.float16)
    outputs = Built(tmp_path, "stored", STORED_AS_LOADED)(x=x, c=x[:, :1].copy())
    np.testing.assert_array_equal(outputs["wide_c"], np.broadcast_to(x[:, :1], x.shape))
    np.testing.assert_array_equal(outputs["wide_w"], np.ones(x.shape))
