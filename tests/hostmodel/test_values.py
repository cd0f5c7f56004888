"""The host model's arithmetic, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, strategies as st

NONE, RINT, FLOOR, CEIL, ROUND, TRUNC, ODD = range(7)
RANDOM = np.random.default_rng(0)
HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
EDGES = [
    0,
    -0.0,
    1,
    np.inf,
    -np.inf,
    np.nan,
    1e-45,
    65504,
    65519.99,
    65520,
    88.72,
    88.73,
    -103.9,
    0.5,
    1.5,
    -2.5,
]
FLOATS = RANDOM.integers(0, 1 << 32, 1 << 16, dtype=np.uint32).view(np.float32)
FLOATS[::2] = RANDOM.uniform(-104, 104, 1 << 15)
FLOATS[1::8] = RANDOM.uniform(0.5, 2, 1 << 13)
FLOATS[: len(EDGES)] = EDGES
DATA = RANDOM.integers(-999, 999, 2048).astype(np.float32)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(scope="module")
def values(kernels):
    return kernels("values.asc")


def mapped(values, name, x, dtype, mode=NONE):
    return values.run(name, x, np.zeros(x.shape, dtype), x.size << 8 | mode)


def with_parameters(values, name, *parameters):
    x = DATA.tobytes() + np.array(parameters, np.int64).tobytes()
    return values.run(name, np.frombuffer(x, np.uint8), np.zeros(2048, np.float32))


@pytest.mark.parametrize(("name", "function"), [("Exp", np.exp), ("Ln", np.log)])
@pytest.mark.parametrize(("suffix", "x"), [("float", FLOATS), ("half", HALVES)])
def test_exp_and_ln_are_within_one_ulp(values, name, function, suffix, x):
    exact = function(x.astype(np.float64))
    rounded, result = exact.astype(x.dtype), mapped(values, f"{name}_{suffix}", x, x.dtype)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(result[~finite], rounded[~finite])
    assert np.all(np.abs(result - exact)[finite] <= np.spacing(np.abs(rounded[finite])))


@pytest.mark.parametrize(
    ("name", "x", "function"),
    [
        ("Relu_float", FLOATS, lambda x: np.maximum(x, 0)),
        ("LeakyRelu_float", FLOATS, lambda x: np.where(x > 0, x, x * np.float32(0.5))),
        ("Mins_float", FLOATS, lambda x: np.minimum(x, 1)),
        ("Muls_int32_t", FLOATS.view(np.int32), lambda x: x * np.int32(77777)),
        ("ShiftRight_int32_t", FLOATS.view(np.int32), lambda x: x >> 3),
        ("ShiftRight_uint32_t", FLOATS.view(np.uint32), lambda x: x >> 3),
        ("float_to_half", FLOATS, lambda x: x.astype(np.float16)),
        ("scalar_float_to_half", FLOATS, lambda x: x.astype(np.float16)),
        ("half_to_float", HALVES, lambda x: x.astype(np.float32)),
        ("scalar_half_to_float", HALVES, lambda x: x.astype(np.float32)),
        ("int64_t_to_float", FLOATS.view(np.int64), lambda x: x.astype(np.float32)),
    ],
)
def test_exact_operations(values, name, x, function):
    expected = function(x)
    mode = RINT if name.startswith("int64") else NONE
    np.testing.assert_array_equal(mapped(values, name, x, expected.dtype, mode), expected)


def test_bfloat16_rounds_to_even(values):
    result = mapped(values, "float_to_bfloat16_t", FLOATS, np.uint16, RINT).view(ml_dtypes.bfloat16)
    np.testing.assert_array_equal(result.astype(np.float32), FLOATS.astype(result.dtype).astype(np.float32))


@pytest.mark.parametrize("mode", [FLOOR, CEIL, TRUNC, ODD])
def test_directed_rounding_to_half(values, mode):
    near = FLOATS.astype(np.float16)
    below = np.where(near > FLOATS, np.nextafter(near, np.float16(-np.inf)), near)
    above = np.where(near < FLOATS, np.nextafter(near, np.float16(np.inf)), near)
    lower = {FLOOR: True, CEIL: False, TRUNC: FLOATS > 0, ODD: below.view(np.uint16) % 2 == 1}[mode]
    expected = np.where(lower, below, above)
    np.testing.assert_array_equal(mapped(values, "float_to_half", FLOATS, np.float16, mode), expected)


@pytest.mark.parametrize("mode", [RINT, FLOOR, CEIL, ROUND, TRUNC])
@pytest.mark.parametrize(
    ("name", "x", "dtype"), [("float_to_int32_t", FLOATS, np.int32), ("half_to_int8_t", HALVES, np.int8)]
)
def test_a_cast_to_integers_rounds_and_saturates(values, name, x, dtype, mode):
    functions = {RINT: np.rint, FLOOR: np.floor, CEIL: np.ceil, TRUNC: np.trunc}
    rounded = functions.get(mode, lambda v: np.trunc(v + np.copysign(0.5, v)))(x.astype(np.float64))
    expected = np.clip(np.nan_to_num(rounded), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    np.testing.assert_array_equal(mapped(values, name, x, dtype, mode), expected)


@given(
    mask=st.integers(1, (1 << 64) - 1) | st.integers(1, 64).map(lambda count: (1 << count) - 1),
    repeats=st.integers(0, 5),
    blocks=st.tuples(st.integers(1, 2), st.integers(0, 3), st.integers(0, 1)),
    steps=st.tuples(*[st.sampled_from([0, 1, 8, 8, 9, 16])] * 3),
)
def test_masks_repeats_and_strides(values, mask, repeats, blocks, steps):
    expected = np.zeros(2048, np.float32)
    lanes = np.array([lane for lane in range(64) if mask >> lane & 1])
    for repeat in range(repeats):
        dst, a, b = (
            (repeat * r + lanes // 8 * k) * 8 + lanes % 8 for k, r in zip(blocks, steps, strict=True)
        )
        expected[dst] = DATA[a] - DATA[1024 + b]
    signed = mask - (mask >> 63 << 64)
    np.testing.assert_array_equal(
        with_parameters(values, "strided_sub", signed, repeats, *blocks, *steps), expected
    )


def test_counter_mode_keeps_the_strides(values):
    expected = np.zeros(2048, np.float32)
    expected[:150] = np.abs(DATA.reshape(-1, 128)[:, :64].ravel()[:150])
    np.testing.assert_array_equal(with_parameters(values, "counter_mode", 150), expected)


@pytest.mark.parametrize("width", [1, 37, 64])
def test_reductions_and_fills(values, width):
    result = with_parameters(values, "rows_reduced", width)
    rows = DATA[:1024].reshape(16, 64)[:, :width]
    np.testing.assert_array_equal(result[:16], rows.sum(1))
    np.testing.assert_array_equal(result[16:48:2], rows.max(1))
    np.testing.assert_array_equal(result[17:48:2].view(np.uint32), rows.argmax(1))
    np.testing.assert_array_equal(result[64:192], DATA[:1024].reshape(-1, 8).min(1))
    assert (result[256], result.view(np.uint32)[257]) == (DATA[:2000].min(), DATA[:2000].argmin())
    assert result[264] == DATA[:2000].sum()
    np.testing.assert_array_equal(result[512:640], DATA[:16].repeat(8))
    np.testing.assert_array_equal(result[1024:1125], [*range(5, 105), 0])


@pytest.mark.parametrize(
    ("mode", "function"),
    list(enumerate([np.less, np.greater, np.equal, np.less_equal, np.greater_equal, np.not_equal])),
)
def test_compare_and_select(values, mode, function):
    expected = np.where(function(DATA[:1000], DATA[1024:2024]), DATA[:1000], -1)
    np.testing.assert_array_equal(with_parameters(values, "select_larger", mode)[:1001], [*expected, 0])


def test_padded_rows(values):
    expected = np.zeros((3, 24), np.float32)
    expected[:, :16] = -7
    expected[:, 1:6] = DATA[1:22].reshape(3, 7)[:, :5]
    np.testing.assert_array_equal(with_parameters(values, "padded_rows")[:72], expected.ravel())


def test_padding_does_not_taint_its_neighbours(values):
    x = np.arange(1, 6, dtype=np.float32)
    np.testing.assert_array_equal(values.run("padding_stays_apart", x, x), [0, 0, 3, 4, 5])


def test_a_sliced_copy(values):
    expected = DATA[:160].reshape(4, 40)[1::2, [*range(3, 11), *range(17, 25)]]
    np.testing.assert_array_equal(with_parameters(values, "sliced")[:33], [*expected.ravel(), 0])


def test_cores_take_turns(values):
    assert values.run("in_turns", DATA, np.zeros(1, np.int32)) == [0 * 16 + 1 * 8 + 2 * 4 + 3 * 2 + 4]


def test_the_rest_of_a_lone_results_block_may_leave_only_unchanged(values):
    x = np.arange(8, dtype=np.float32)
    assert values.run("lone_sum", x, x, 1)[0] == 29
    assert "[unwritten]" in values.attempt("lone_sum", x, x, 2)[0]
