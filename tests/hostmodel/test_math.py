"""The host model's high-level library: its values, its rules, and the sizes that it tells host code."""

import math

import numpy as np
import pytest

X = np.random.default_rng(0).uniform(-3, 3, 256).astype(np.float32)
X[:4] = [0.5, 1.5, -2.5, 0.999]
NOTHING = np.zeros(256, np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def rows(x):
    return x.reshape(8, 32)[:, :29]


def layer_norm(x):
    centred = rows(x) - rows(x).mean(-1, keepdims=True)
    return centred / np.sqrt(rows(x).var(-1, keepdims=True) + 0.5) * x[32:61] + x[64:93]


def padded_layer_norm(x):
    """CANN's sums take in the padding, and are divided by the length without it."""
    centred = x.reshape(8, 32) - x.reshape(8, 32).sum(-1, keepdims=True) / 29
    return rows(centred / np.sqrt((centred**2).sum(-1, keepdims=True) / 29 + 0.5)) * x[32:61] + x[64:93]


def half(x):
    return x.astype(np.float16).astype(np.float64)


FLAT = {
    **{
        f"{name}_": getattr(np, name.lower())
        for name in ["Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh", "Ceil", "Floor", "Round"]
    },
    **{f"{name}_": getattr(np, name.lower()) for name in ["Trunc", "Log2", "Log10", "Sign", "Exp"]},
    **{f"A{name}_": getattr(np, f"arc{name}") for name in ["cos", "cosh", "sin", "sinh", "tan", "tanh"]},
    "Frac_": lambda x: np.modf(x)[0],
    "Erf_": np.vectorize(math.erf),
    "Erfc_": np.vectorize(math.erfc),
    "Lgamma_": np.vectorize(math.lgamma),
    "Digamma_": lambda x: np.log(x + 9999.5) - (1 / (x[:, None] + np.arange(10000))).sum(-1),
    "Sigmoid_": sigmoid,
    "Silu_": lambda x: x * sigmoid(x),
    "Gelu_": gelu,
    "FasterGelu_": lambda x: x * sigmoid(1.702 * x),
    "ClampMin_": lambda x: np.maximum(x, 0.25),
    "Power_": lambda x: x**3,
    "PowerOf_": lambda x: 2**x,
    "Fmod_": lambda x: np.fmod(x[:128], x[128:]),
    "SwiGLU_": lambda x: x[:128] * x[128:] * sigmoid(1.5 * x[128:]),
    "GeGLU_": lambda x: x[:128] * gelu(x[128:]),
    "InHalf": lambda x: half(np.tanh(half(x))),
    "SumRows": lambda x: rows(x).sum(-1),
    "MaxColumns": lambda x: rows(x).max(0),
    "MeanRows": lambda x: rows(x).mean(-1),
    "Scan": lambda x: x.astype(np.float32).reshape(8, 32).cumsum(-1).ravel(),
    "Repeat": lambda x: x[:8].repeat(32),
    "Count": lambda _: 1 + np.arange(256) / 2,
    "Flash": lambda x: softmax(np.hstack(x.reshape(2, 4, 32)))[:, :32].ravel(),
    "Quant": lambda x: np.clip(np.rint(half(half(x) * 64 + 1)), -128, 127),
    "Dequant": lambda x: np.arange(256) * np.tile(x[:32], 8),
}
BY_ROW = {
    "Soft": lambda x: softmax(rows(x)),
    "Rms": lambda x: rows(x) / np.sqrt((rows(x) ** 2).mean(-1, keepdims=True) + 0.5) * x[32:61],
    "Layer": padded_layer_norm,
    "LayerOfPara": layer_norm,
}


@pytest.fixture(scope="module")
def library(kernels):
    return kernels("math.asc")


# These round at each of the device's steps, and so have this absolute error beside a relative one of 6e-7.
STEPPED = {
    **dict.fromkeys(
        ["Tanh_", "Sinh_", "Cosh_", "Atanh_", "Asinh_", "Acosh_", "Erf_", "Log2_", "Log10_"], 3e-7
    ),
    **dict.fromkeys(
        ["Sigmoid_", "Silu_", "Gelu_", "FasterGelu_", "SwiGLU_", "GeGLU_", "Erfc_", "Fmod_"], 3e-7
    ),
    **dict.fromkeys(["Sin_", "Cos_", "Tan_", "Exp_", "Power_", "PowerOf_", "Flash", "Soft", "Rms"], 3e-7),
    **dict.fromkeys(["Layer", "LayerOfPara"], 1e-6),  # beta cancels a term of up to 6
    # The series are short.
    "Asin_": 7e-5,
    "Acos_": 7e-5,
    "Atan_": 1e-5,
}


def outcome(library, name):
    """The result, and the exact one."""
    with np.errstate(invalid="ignore"):
        expected = (FLAT | BY_ROW)[name](X.astype(np.float64))
    result = library.run(name, X, NOTHING)
    return rows(result) if name in BY_ROW else result[: len(expected)], expected


@pytest.mark.parametrize("name", STEPPED)
def test_a_devices_method_is_near_its_function(library, name):
    result, expected = outcome(library, name)
    np.testing.assert_allclose(result, expected, rtol=6e-7, atol=STEPPED[name])
    assert not np.array_equal(result, expected.astype(np.float32), equal_nan=True)


@pytest.mark.parametrize("name", ["Soft", "Rms"])
def test_a_call_on_rows_has_the_bits_of_its_instructions(library, name):
    assert np.array_equal(*(rows(library.run(each, X, NOTHING)) for each in (name, f"{name}ByHand")))


# As CANN's own source gives them on the model's basic instructions.
@pytest.mark.parametrize(
    ("name", "count"), [("Sin_", 27), ("Cos_", 34), ("Power_", 46), ("Rms", 23), ("Layer", 63)]
)
def test_a_devices_method_counts_its_instructions(library, name, count):
    library.run(name, X, NOTHING)
    assert library.counts()["instructions"] == count + 3  # the copies, and the Duplicate


def test_power_keeps_the_rules_of_c_and_loses_digits_with_its_exponent(library):
    values = np.float32([0, -0.0, 1, -1, 2, -3, 0.5, -0.5, np.inf, -np.inf, np.nan])
    x, y = (np.resize(each, 128) for each in np.meshgrid(values, values))
    x[-1], y[-1] = 7, 44
    with np.errstate(all="ignore"):
        exact = np.power(x.astype(np.float64), y)
    result = library.run("PowerOfTwoTensors", np.hstack([x, y]), NOTHING)[:128]
    np.testing.assert_allclose(result[:-1], exact[:-1], rtol=6e-7)
    assert 5e-7 < abs(result[-1] / exact[-1] - 1) < 2e-5


def test_an_interface_may_be_a_function_pointer(library):
    expected = library.run("Tanh_", X, NOTHING) - X
    assert library.run("ThroughPointers", X, NOTHING).tobytes() == expected.tobytes()


def test_tanh_has_the_bits_and_the_counts_of_its_instructions(library):
    x = X * np.float32(10.0) ** np.resize(np.arange(-8, 3, dtype=np.float32), 256)
    by_hand, counts = library.run("TanhByHand", x, NOTHING), library.counts()
    assert library.run("Tanh_", x, NOTHING).tobytes() == by_hand.tobytes()
    assert library.counts()["pipes"] == counts["pipes"]
    for tmp_bytes, parts in ((1024, 1), (512, 2), (384, 3)):
        library.run("TanhInParts", x, NOTHING, tmp_bytes)
        assert library.counts()["instructions"] == counts["instructions"] + 7 * (parts - 1)


@pytest.mark.parametrize("name", ["Tanh_", "Sinh_", "Atanh_", "Asinh_"])
def test_what_a_device_loses_near_zero_is_lost(library, name):
    assert not library.run(name, np.full(256, 1e-9, np.float32), NOTHING).any()


def test_gelu_works_in_half_unless_it_is_asked_for_more(library):
    exact = gelu(half(X))
    plain, precise = (
        np.abs(library.run("GeluInHalf", X, NOTHING, option) / exact - 1).max() for option in (0, 1)
    )
    assert precise < 2.0**-11 < 2.0**-9 < plain


@pytest.mark.parametrize("name", [name for name in FLAT if name not in STEPPED])
def test_values(library, name):
    result, expected = outcome(library, name)
    np.testing.assert_allclose(
        result, expected, rtol=2e-7, atol=2e-6 * (name in ("SumRows", "MeanRows")) + 2e-8
    )


def test_integers_keep_their_bits(library):
    words = X.view(np.int32)
    assert (library.run("Xor_", X, NOTHING).view(np.int32)[:128] == words[:128] ^ words[128:]).all()


@pytest.mark.parametrize("name", ["Sin_", "Cos_", "Tan_", "Asinh_"])
def test_there_is_no_result_beyond_the_documented_range(library, name):
    result = library.run(name, np.resize(np.float32([65504, 65505]), 256), NOTHING)
    assert np.isnan(result[:2]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ShortTmp", "Erf: needs 768 bytes of temporary space, but sharedTmpBuffer holds 736"),
        ("FullUb", "Erf: needs 768 bytes of temporary space, but without sharedTmpBuffer"),
        ("TmpOverlaps", "sharedTmpBuffer overlaps the first source"),
        ("TmpIsSpoilt", "[unwritten]"),
        ("SourceIsSpoilt", "[unwritten]"),
        ("UnwrittenLane", "[unwritten]"),
        ("InPlace", "Silu: dst overlaps the first source"),
        ("PastTheEnd", "[bounds] Tanh"),
        ("WrongType", "Tanh: does not take bfloat16_t on Ascend910B3"),
        ("OnlyOn950", "Hypot: exists only on Ascend950 parts"),
        ("Unaligned", "CumSum: inner is 29 elements"),
    ],
)
def test_a_broken_rule_is_a_fault_and_its_twin_passes(library, name, words):
    assert library.attempt(name, X, NOTHING, 0)[0] is None
    fault = library.attempt(name, X, NOTHING, 1)[0]
    assert words in fault
    assert "math.asc:" in fault


def test_host_code_gets_the_sizes_that_cann_gives(kernels):
    sizes = kernels("sizes.cpp", "-xasc").run("sizes", NOTHING, np.zeros(24, np.uint32)).reshape(-1, 2)
    assert sizes.tolist() == [
        [8 * 2048, 8 * 256],
        [2 * 4096, 2 * 256],
        [4 * 4096, 4 * 256],
        [5 * 4096 + 256, 6 * 256],
        [12288, 12288],
        [2048, 2048],
        [8 * 800, 800],
        [3, 2],
        [192 * 1024 - 256, 40],
        [288, 3],
        [6208, 832],
        [4608, 1024],
    ]
