"""The interfaces that only some units parse: their values and rules."""

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-3, 3, 4096).astype(np.float32)
HALVES = RANDOM.uniform(-3, 3, 8192).astype(np.float16)
BYTES = RANDOM.integers(-128, 128, 4096).astype(np.int8)
NOTHING = np.zeros(4096, np.float32)


@pytest.fixture(scope="module")
def library(kernels):
    return kernels("library.asc")


def run(library, name, x=X, option=0):
    return library.run(f"{name}_", x, NOTHING, option)


def close(found, expected, tolerance=2e-5):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def rows(values, part=0, columns=29):
    return values[256 * part :][:256].reshape(8, 32)[:, :columns].astype(np.float64)


def standardized(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 0.5)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def with_mask(mask, values=X):
    x = values.copy()
    x.view(np.uint8)[4096 : 4096 + mask.size] = mask.ravel().view(np.uint8)
    return x


def test_deep_norm_gives_the_variance(library):
    y, x = run(library, "Deep"), 0.25 * rows(X) + rows(X, 1)
    close(rows(y), standardized(x, 1) * X[768:797] + X[512:541])
    close([y[256:264], y[512:520]], [x.mean(1), x.var(1)])


def test_batch_norm_has_its_weights_along_the_batch(library):
    y, x = run(library, "Batch"), rows(X, columns=32)
    close(rows(y, columns=32), standardized(x, 0) * X[256:264, None] + X[512:520, None])
    close([y[256:288], y[512:544]], [x.mean(0), x.var(0)])


def test_group_norm_skips_the_padding_of_each_channel(library):
    given = X.copy()
    given[15:256:16] = 0
    y, x = run(library, "Group", given), X[:256].reshape(4, 4, 16)[..., :15]
    expected = standardized(x, (1, 2)).reshape(2, 8, 15) * X[256:264, None] + X[512:520, None]
    close(y[:256].reshape(2, 8, 16)[..., :15], expected)
    close([y[256:260], y[512:516]], [x.mean((1, 2)), x.var((1, 2))])


def test_normalize_takes_the_moments(library):
    y, rstd = run(library, "Given"), 1 / np.sqrt(abs(X[512:520]) + 0.5)
    close(rows(y), (rows(X) - X[256:264, None]) * rstd[:, None] * X[768:797] + X[1024:1053])
    close(y[256:264], rstd)


def test_layer_norm_gradients_match_differences(library):
    x, dy, gamma = rows(X, columns=32), rows(X, 1, 32), X[1024:1056]
    given = X.copy()
    given[512:520], given[768:776] = x.var(1), x.mean(1)
    y = run(library, "Gradients", given)

    def loss(moved):
        return (standardized(moved, 1) * gamma * dy).sum(1)

    slopes = [(loss(x + step) - loss(x - step)) / 2e-5 for step in np.eye(32) * 1e-5]
    close(rows(y, columns=32), np.transpose(slopes))
    close([y[512:544], y[768:800]], [(dy * standardized(x, 1)).sum(0), dy.sum(0)])


@pytest.mark.parametrize("option", [0, 1, 2])
def test_welford_gives_the_moments_of_all_parts(library, option):
    y = run(library, "Welford", option=option)
    close(y[:16], np.pad([[X[:117].mean()], [X[:117].var(ddof=option == 2)]], ((0, 0), (0, 7))).ravel())


def test_softmax_gradients(library):
    y, sums = run(library, "Grad"), (rows(X) * rows(X, 1)).sum(1, keepdims=True)
    close(rows(y), (rows(X) - sums) * rows(X, 1))
    close(y[256:320], sums.repeat(8))


def test_softmax_of_the_format_nz(library):
    def unfolded(values):
        return rows(values[:256].reshape(2, 8, 16).transpose(1, 0, 2).ravel())

    close(unfolded(run(library, "Fractal")), softmax(unfolded(X)))


def test_softmax_flash_rescales_the_earlier_part(library):
    y = run(library, "Flash")
    whole = np.hstack([rows(y) * y[512:576:8, None], rows(y, 1)])
    close(whole, softmax(np.hstack([rows(X), rows(X, 1)])))


def test_softmax_flash_v2_gives_its_own_maxima_in_the_least_space(library):
    y = run(library, "OwnMax")
    close([y[256:264], y[768:776]], [rows(X).max(1), np.full(8, 9)])


def test_softmax_flash_v3_follows_its_reference(library):
    def shifted(x):
        parts = x[:, :512].reshape(8, 8, 64).sum(2) + x[:, 512:].reshape(8, 8, 8).sum(2)
        return x - 15 * (x.mean(1, keepdims=True) - parts / 72).repeat(72, 1) + 15 * x.mean(1, keepdims=True)

    first, second = (HALVES[at : at + 4608].reshape(8, 576).astype(np.float64) for at in (0, 3456))
    mean = (first + second).mean(1, keepdims=True) / 2
    both = np.hstack([shifted(first), shifted(second)]) - 15 * mean
    powers = np.exp(both - both.max(1, keepdims=True))
    y = run(library, "Shifted", HALVES)
    close(y.view(np.float16)[:4608].reshape(8, 576), powers[:, 576:], 1e-3)
    close(y[3072:3264:8].reshape(3, 8), [mean[:, 0], powers.sum(1), both.max(1)])


@pytest.mark.parametrize(("bits", "found"), [(0x3F800000, True), (0x40000000, False)])
def test_adjust_fills_the_rows_with_a_maximum(library, bits, found):
    y, expected = run(library, "Adjust", option=bits), X[:256].reshape(8, 32).copy()
    expected[3] = 7 if found else expected[3]
    assert y[:257].tolist() == [*expected.ravel(), found]


def test_pad_and_unpad(library):
    both = np.pad(X[:104].reshape(8, 13), ((0, 0), (1, 2)), constant_values=7)
    right = HALVES[:256].reshape(8, 32).copy()
    right[:, 29:31] = 7
    assert run(library, "PadBoth")[:128].tobytes() == both.tobytes()
    assert run(library, "PadRight", HALVES)[:128].tobytes() == right.tobytes()
    assert run(library, "UnPad")[:105].tolist() == [*X[:128].reshape(8, 16)[:, :13].ravel(), 0]


def padded(x, axis=-1):
    widths = np.zeros((x.ndim, 2), int)
    widths[axis, 1] = -x.shape[axis] % 16
    return np.pad(x, widths)


def nz(x):
    return padded(x).reshape(*x.shape[:-1], -1, 16).swapaxes(-2, -3)


def moved(library, name, given, expected, option=0):
    x = np.zeros_like(HALVES)
    x[: given.size] = given.ravel()
    y = run(library, name, x, option).view(np.float16)
    return y[: expected.size].tobytes() == expected.tobytes() and not y[expected.size :].any()


HEADS = HALVES[:4608].reshape(2, 3, 32, 24)
MERGED = HEADS.swapaxes(1, 2).reshape(2, 32, 72)
MATRIX = HALVES[:1536].reshape(32, 48)
TRANSPOSES = {
    1: (nz(HEADS), padded(HEADS.swapaxes(1, 2))),
    2: (nz(HEADS), nz(HEADS.swapaxes(1, 2))),
    3: (nz(MERGED), nz(HEADS)),
    4: (nz(MERGED), padded(HEADS)),
    5: (nz(HEADS), padded(MERGED)),
    6: (nz(HEADS), nz(MERGED)),
    7: (MATRIX, MATRIX.T),
}


@pytest.mark.parametrize("scenario", TRANSPOSES)
def test_transpose(library, scenario):
    assert moved(library, "Heads", *TRANSPOSES[scenario], scenario)


def test_trans_data(library):
    images, filters = HALVES[:1140].reshape(2, 19, 2, 15), HALVES[:855].reshape(3, 19, 1, 15)
    blocks = padded(images, 1).reshape(2, 2, 16, 2, 15).transpose(0, 3, 1, 4, 2)
    fractals = padded(padded(filters, 1), 0).reshape(16, 2, 16, 1, 15).transpose(3, 1, 4, 0, 2)
    assert moved(library, "ToBlocks", padded(images), blocks)
    assert moved(library, "ToFractals", padded(filters), fractals)
    assert moved(library, "FromFractals", fractals, padded(filters))


@pytest.mark.parametrize("width", [64, 96, 8, 32])
def test_drop_out_by_bytes_and_bits_with_and_without_padding(library, width):
    kept = BYTES[:256].reshape(4, 64) > 0
    mask = np.full((4, width), 255, np.uint8)
    used = kept if width >= 64 else np.packbits(kept, 1, bitorder="little")
    mask[:, : used.shape[1]] = used
    close(run(library, "Drop", with_mask(mask), width)[:256], X[:256] * kept.ravel() / 0.8)


@pytest.mark.parametrize("scalar_first", [0, 1])
def test_select_takes_the_first_where_the_mask_is_zero(library, scalar_first):
    mask = BYTES[:128].reshape(4, 32) % 3
    expected = np.where((mask[:, :24].ravel() == 0) != scalar_first, X[:96], 7)
    assert run(library, "Choose", with_mask(mask), scalar_first)[:96].tolist() == expected.tolist()


def test_anti_quant_rounds_each_step_to_half(library):
    weights, offsets, scales = BYTES[:512], HALVES[:64], HALVES[256:320]
    nibbles = np.stack([weights << 4 >> 4, weights >> 4], 1).astype(np.float16)
    expected = [
        (weights.reshape(2, 8, 32) + offsets.reshape(2, 1, 32)) * scales.reshape(2, 1, 32),
        weights.reshape(16, 32) * scales[:16, None],
        (nibbles + 2) / 2,
    ]
    for option, values in enumerate(expected):
        y = run(library, "Expand", with_mask(weights, HALVES), option)
        assert y.view(np.float16)[: values.size].tolist() == values.ravel().tolist()


def test_xor_sum_saturates(library):
    words = np.resize(BYTES, 8192).astype(np.int16) + 1000 * (np.arange(8192) < 256).astype(np.int16)
    words[256:] &= 127
    found = [run(library, "XorSum", words, count).view(np.int16)[0] for count in (9, 256)]
    assert found == [(words[:9] ^ words[256:265]).sum(), 32767]


def test_cast_dequant_fills_half_of_each_block(library):
    words = np.resize(BYTES, 8192).astype(np.int16)
    blocks, lanes = words[:256].reshape(16, 16), np.arange(16)
    expected = np.hstack([np.rint(blocks / 4 - 3), np.clip(blocks * lanes - lanes, -128, 127)])
    assert run(library, "Requantize", words).view(np.int8)[:512].tolist() == expected.ravel().tolist()


@pytest.mark.parametrize("by_block", [0, 1])
def test_bilinear_interpolation(library, by_block):
    weights = HALVES[512:544] if by_block else HALVES[512:516].repeat(8)
    products = (HALVES[:512].reshape(32, 16)[::-1] * weights[:, None]).reshape(2, 2, 128)
    y = run(library, "Bilinear", HALVES, by_block).view(np.float16)
    assert y[:256].tolist() == (products[:, 0] + products[:, 1]).ravel().tolist()


def test_saturation_flags(library):
    x = X.copy()
    x[:3], x[8] = [1e6, -np.inf, np.nan], 65536 + 5
    off, on = (run(library, "Saturate", x, option) for option in (0, 1))
    np.testing.assert_equal(off.view(np.float16)[:3], [np.inf, -np.inf, np.nan])
    assert on.view(np.float16)[:3].tolist() == [65504, -65504, 0]
    assert [(y.view(np.int16)[16], y[16]) for y in (off, on)] == [(5, 1), (32767, 0)]


def test_set_overflow_is_the_other_way_round(library):
    x = np.full_like(X, 1e6)
    assert [run(library, "Overflow", x, mode).view(np.float16)[0] for mode in (0, 1)] == [65504, np.inf]


def test_min_and_max_need_no_header_and_yield_to_a_kernels_own(library):
    assert run(library, "Least", option=5)[:4].tolist() == [3, 5, -1, 3]


def test_a_dump_finds_the_memory_of_an_address(library, capfd):
    run(library, "Dump")
    assert f"position=UB, dump_size=2\n[{X[0]:g}, {X[1]:g}]" in capfd.readouterr().out


def test_own_pool_and_spm_buffer(library):
    assert library.run("Spill", X, NOTHING)[:128].tolist() == [*X[:64], *(X[:64] + 1)]


def test_destroy_waits_for_every_pipe(library):
    assert library.run("Reopen", X, NOTHING)[:8].tolist() == X[:8].tolist()


def test_group_barrier_orders_each_round(library):
    assert library.run("Relay", NOTHING, NOTHING)[:144].tolist() == np.arange(6).repeat(8).tolist() * 3


def test_a_capture_takes_in_a_stream_that_it_waits_for(library):
    assert library.run("Joined", X, NOTHING)[:2].tolist() == [2, 0]
    assert library.run("Joined", X, NOTHING, 1)[:2].tolist() == [0, 107025]


@pytest.mark.parametrize(
    ("name", "option", "text"),
    [
        ("Mistake_", 0, "DeepNorm: needs 448 bytes of temporary space"),
        ("Mistake_", 1, "[unwritten]"),
        ("Mistake_", 2, "[unwritten]"),
        ("Mistake_", 3, "isBasicBlock needs a multiple of 8 rows"),
        ("Mistake_", 4, "Normalize: dst overlaps src"),
        ("Mistake_", 5, "headCountLength 21 + tailCountLength 10 is not abLength, 32"),
        ("Mistake_", 6, "at least 512, and these are 8 of 256"),
        ("Mistake_", 7, "leftPad 1 + the width 13 + rightPad 1 must be 16"),
        ("Mistake_", 8, "is not the [N, D, C1, H, W, 16] of NCDHW [2, 19, 2, 3, 5]"),
        ("Mistake_", 9, "keepProb is 0"),
        ("Mistake_", 10, "[unwritten]"),
        ("Mistake_", 11, "call SetDeqScale(vdeq, vdeqInfo) first"),
        ("Requantize_", 1, "signMode says otherwise"),
        ("Heads_", 9, "transposeType"),
        ("Dump_", 1, "takes an address in L1, and this one is in UB"),
        ("Spill", 1, "bytes 288 to 544 lie outside the pool"),
        ("Spill", 2, "reaches bytes 288 to 544 of an SPM buffer of 512"),
        ("Reopen", 1, "[hazard]"),
        ("Relay", 1, "[deadlock]"),
        ("Relay", 2, "Arrive: waits for the GroupBarrier's waiters to pass its last round"),
    ],
)
def test_a_mistake_is_a_fault_at_its_line(library, name, option, text):
    fault, _ = library.attempt(name, NOTHING, NOTHING, option)
    assert text in fault
    assert "library.asc:" in fault or "bench.h:" in fault
