"""On an Ascend 950, a flat kernel keeps its values in registers."""

import ml_dtypes
import numpy as np
import pytest
from formula.formulas import block
from plugins.ascendc.formula.running import Built, plan

SOC = "Ascend950PR_9599"
LONG = "sqrt(abs(x) + 1) * exp(x) - x"


def facts(root, text, soc=SOC):
    (found,) = plan(root, "op", text, soc=soc).facts.values()
    return found


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_chain_gives_the_bits_of_the_calls_on_tensors(tmp_path):
    """An input that broadcasts takes the kernel on rows, which has no chain."""
    text = """
dtypes: {x: float16, b: bfloat16, w: float32}
inputs: {x: {}, b: {}, w: {broadcast: true}}
outputs: {g: {}, p: {dtype: bfloat16}, q: {dtype: float32}, r: {dtype: float32}}
attrs: {alpha: 0.3, flip: false}
"""
    formula = """
g = gelu(x)
t = b * w + alpha * x
p = where((t > x) & ~(b == 0) | (w <= alpha), ln(abs(t)), 3 / t)
q = where(flip, max(t, w) * t, min(relu(b), alpha) + exp(w) / sqrt(b))
r = floor(t) - round(w) * ceil(b)
"""
    built = Built(tmp_path, "op", text + block(formula.strip()), soc=SOC)
    (found,) = built.manifest.facts.values()
    assert {"Chain1", "Chain2"} <= set(found["call_sequence"]["parts"])
    every = np.arange(2**16, dtype=np.uint16)[:-3]
    rng = np.random.default_rng(0)
    x, b = np.array([every] * 2).view(np.float16), np.array([rng.permutation(every) for _ in "12"])
    w = rng.normal(0, 40, every.size).astype(np.float32)
    for flip in (False, True):
        given = {"x": x, "b": b.view(ml_dtypes.bfloat16), "flip": flip}
        chained, plain = built(w=np.array([w, w]), **given), built(w=w, **given)
        for name, values in chained.items():
            # NaNs may differ in their payloads.
            bits = [
                np.where(each != each, np.nan, each.astype("f8")).view("u8") for each in (values, plain[name])
            ]
            np.testing.assert_array_equal(*bits, name)


def test_a_chain_needs_no_temporaries(tmp_path):
    found = facts(tmp_path, f"dtypes: float16\nformula: y = {LONG}")
    assert [each["name"] for each in found["buffers"]] == ["inQueue", "outQueue"]
    assert " ".join(found["calls"]) == "LoadAlign Cast Abs Adds Sqrt Exp Mul Sub Cast StoreAlign"


@pytest.mark.parametrize(
    ("text", "soc"),
    [
        (f"dtypes: float16\nformula: y = {LONG}", "Ascend910B3"),
        ("dtypes: float16\nformula: y = x * 3", SOC),
        (f"dtypes: int8\nformula: y = {LONG}", SOC),
        (f"dtypes: float16\nformula: y = sin({LONG})", SOC),
        (f"dtypes: float16\nformula: y = {' + '.join(f'{n} / x' for n in range(1, 34))}", SOC),
    ],
    ids=["no registers", "short", "integers", "a library call", "too many constants"],
)
def test_other_kernels_stay_on_tensors(tmp_path, text, soc):
    assert "LoadAlign" not in facts(tmp_path, text, soc)["calls"]
