"""A profile's cores, rows, blocks, parts of K and L2 hints reach the launch, and change no result."""

import numpy as np
import pytest
from plugins.ascendc.formula.running import Built, plan

from opreg.checks.estimate import estimating
from opreg.errors import UserError

ROWS = "inputs: {x: {shape: [rows, cols]}}\ndtypes: float32\n"
PRODUCT = "inputs: {a: {shape: [m, k]}, b: {shape: [k, n]}}\nformula: c = a @ b\ndtypes: float16\n"
MATMUL = "matmuls: {mm: {single_core: [128, 256, 4096], %s}}"


def profile(keys):
    return f"profiles: {{p: {{{keys}}}}}\n"


def whole(dtype, *shape):
    return np.random.default_rng(shape).integers(-2, 3, shape).astype(dtype)


def calls(built, name, **inputs):
    """The outputs, and how often each core that works makes a call of that name."""
    with estimating(built.launcher, 1) as estimate:
        outputs = built(**inputs)
    assert not built.launcher.take_warnings()
    cores = [each["pid"] for each in estimate["traceEvents"] if each["name"] == name and each["ph"] == "X"]
    return outputs, np.unique(cores, return_counts=True)[1].tolist()


def test_cores_and_rows_of_a_formula(tmp_path):
    text = f"{ROWS}formula: |\n  y = x - amax(x)\n  total = sum(abs(x), axis=0)\n"
    built = Built(tmp_path, "op", text + profile("cores: 3, tile_rows: 4"), cxxflags=("-O0",))
    x = whole("f4", 24, 8)
    outputs, subtractions = calls(built, "Sub", x=x)
    np.testing.assert_array_equal(outputs["y"], x - x.max(1, keepdims=True))
    np.testing.assert_array_equal(outputs["total"], abs(x).sum(0))
    assert subtractions == calls(built, "Abs", x=x)[1] == [2, 2, 2]
    long = whole("f4", 1, 100_000)
    np.testing.assert_array_equal(built(x=long)["y"], long - 2)
    assert len(built.launcher.counts()["cores"]) == 3


@pytest.mark.parametrize(
    "text",
    [
        PRODUCT + profile("block: [32, 64], cores: 5, split_k: 3, bypass_l2: [b]"),
        "kind: matmul\n" + profile(MATMUL % "" + ", block: [32, 64], cores: 5, split_k: 3, bypass_l2: [b]"),
    ],
    ids=["formula", "kind"],
)
def test_block_cores_parts_and_hint_of_a_product(tmp_path, text):
    built = Built(tmp_path, "op", text, cxxflags=("-O0",))
    a, b = whole("f2", 64, 384), whole("f2", 384, 128)
    np.testing.assert_array_equal(built(a=a, b=b)["c"], a.astype("f8") @ b)
    counts = built.launcher.counts()
    assert len(counts["cores"]) == 3 * 5
    # Two blocks each way read a side twice.
    assert [counts["tensors"][name]["read"] for name in "ab"] == [2 * a.nbytes, 2 * b.nbytes]
    assert counts["bytes"]["L0C->GM"] == 3 * 64 * 128 * 4
    (source,) = [each for path, each in plan(tmp_path, "op", text).files.items() if path.endswith(".asc")]
    assert "StreamB();" in source and "StreamA" not in source


def test_one_part_of_k_needs_no_vector_cores(tmp_path):
    files = plan(tmp_path, "op", "kind: matmul\n" + profile(MATMUL % "" + ", split_k: 1")).files
    assert not any("__mix__" in each for each in files.values())


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("formula: y = x + 1\n", "tile_rows: 2", '3:16: "tile_rows" has no meaning here'),
        ("formula: y = x + 1\n", "split_k: 2", '3:16: "split_k" has no meaning here'),
        ("formula: y = x + 1\n", "block: [16, 16]", '3:16: "block" has no meaning here'),
        ("kind: sort\n", "cores: 2", '3:16: "cores" has no meaning here'),
        (PRODUCT, "block: [24, 16]", "5:24: a block's M cannot be 24\n  use a multiple of 16, up to 128"),
        (PRODUCT, "block: [16, 512]", "5:28: a block's N cannot be 512"),
        ("kind: matmul\n", f"block: [256, 16], {MATMUL % ''}", "3:24: a block's M cannot be 256"),
        ("kind: matmul\n", f"bypass_l2: [c], {MATMUL % ''}", "3:28: c cannot be kept out of L2 here"),
        ("kind: matmul\n", f"split_k: 2, {MATMUL % 'mode: ibshare'}", "3:25: mode ibshare takes no split_k"),
    ],
)
def test_a_key_that_the_kernels_cannot_follow_is_refused(tmp_path, text, keys, message):
    with pytest.raises(UserError) as caught:
        plan(tmp_path, "op", text + profile(keys) + "dtypes: float16\n" * ("dtypes" not in text))
    assert f"registry/op.yaml:{message}" in str(caught.value)
