"""`kind: matmul`, alone and with a formula as its epilogue."""

import re

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from plugins.tilelang.operators import Interpreted, plan, registry_text

from opreg.errors import UserError

CASES = "kind: matmul\ncases: [{m: 1, n: 1, k: 1}, {m: 131, n: 300, k: 77}]\n"


@pytest.mark.parametrize(
    "keys",
    [
        "transpose_a: true\ndtypes: [float32]\nmode: expert",
        "transpose_b: true\ndtypes: [int8]",
        "bias: true\ndtypes: [int8, bfloat16]",
        "inputs: {d: {shape: [m, n]}}\nformula: c = relu(product) + d\nblock: [32, 64, 16]",
        """
inputs: {scale: {shape: [m, 1], dtype: float32}, shift: {shape: [n], dtype: float32, optional: true, default: 1}}
outputs: {c: {dtype: float16}, sign: {dtype: int8}}
attrs: {alpha: 0.5}
formula: |
  c = product * scale * alpha + shift
  sign = where(product < 0, -1, 1)
dtypes: [int8]
mode: expert""",
    ],
)
def test_products(tmp_path, keys):
    assert Interpreted(tmp_path, CASES + keys).failures() == []


def test_the_counts_are_of_the_chips_cores_however_many_blocks_there_are(tmp_path):
    built = Interpreted(tmp_path, "kind: matmul\ndtypes: [float16]\nblock: [16, 64, 32]")
    built(a=np.ones((160, 32), np.float16), b=np.ones((32, 256), np.float16))
    work = built.launcher.counts()["cores"]
    assert len(work) == 20 and len(set(work)) == 1


def test_the_fused_check_can_fail(tmp_path):
    built = Interpreted(tmp_path, CASES + "formula: c = product * 1.002")
    built.edit("1.002", "1.0")
    assert built.failures()


def test_a_fused_kernel_has_all_four_passes_and_its_indices(tmp_path):
    built = Interpreted(tmp_path, registry_text("gemm_silu_tl"), profile=("developer",))
    text = built.scripts[0].read_text()
    assert "@tilelang.jit(out_idx=[3], workspace_idx=[4], pass_configs=PASS_CONFIGS)" in text
    assert text.count("tilelang.PassConfigKey.TL_ASCEND_") == 4
    assert "T.Scope" not in text
    a, b = np.ones((3, 2), "f2"), np.ones((5, 2), "f2")
    np.testing.assert_allclose(built(a=a, b=b, bias=np.zeros(5, "f4"))["c"], np.full((3, 5), 1.762), 1e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            "block: [256, 256, 64]",
            r"2:8: block .* does not fit L0C.*262,144 bytes; L0C holds 131,072\n  \[.*\] fits",
        ),
        ("block: [128, 256, 256]", "does not fit L0B"),
        ("block: [128, 128, 2048]", "does not fit L1"),
        ("block: [8, 128, 64]", "block_M is 8\n  a fractal has 16: use 16"),
        ("block: [16, 32, 16]\ndtypes: [int8]", "block_K is 16\n  a fractal has 32"),
        ("block: [128, 128]", "block has 2 numbers"),
        ("dtypes: {a: float16, b: float32}", "the cube cannot multiply float16 by float32"),
        ("dtypes: {a: int8, c: float16}", "a product of int8 cannot be stored as float16"),
        ("formula: c = product / sum(product)", "an epilogue cannot use sum"),
        (
            "formula: c = product + d\ninputs: {d: {shape: [m, n], broadcast: true}}",
            "an epilogue cannot take d in this form",
        ),
        ("formula: y = product", 'never assigns the output "c"'),
        ("formula: c = relu(c)", "the epilogue does not read `product`"),
        ("formula: c = relu(a @ b)", "the epilogue does not read `product`"),
    ],
)
def test_refusals(tmp_path, keys, message):
    with pytest.raises(UserError, match=f"(?s){message}"):
        plan(tmp_path, f"kind: matmul\n{keys}")


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([1, 16, 40, 128, 256, 1000, 4096]), min_size=3, max_size=3),
    st.sampled_from(["float16", "float32", "int8"]),
    st.sampled_from(
        ["", "transpose_a: true", "transpose_b: true", "bias: true", "formula: c = relu(product)"]
    ),
)
def test_the_block_that_a_refusal_offers_is_accepted(tmp_path_factory, block, dtype, more):
    root, keys = tmp_path_factory.mktemp("block"), f"kind: matmul\ndtypes: [{dtype}]\n{more}\nblock: "
    try:
        plan(root, f"{keys}{block}")
    except UserError as error:
        (offered,) = set(re.findall(r"(\[.*\]) fits", str(error)))
        (facts,) = plan(root, keys + offered).facts.values()
        assert str(facts["tile"]) == offered
