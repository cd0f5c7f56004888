"""Known slips fail under the default tolerance, and honest rounding passes."""

import math

import numpy as np
import pytest
from checks.bench import failures, run, statuses, write

from opreg.checks.tolerance import judge, marker
from opreg.checks.tolerance_rules import choose_rule
from opreg.hardware import DTYPES
from opreg.values.arrays import store

F16, F32, INT8 = DTYPES["float16"], DTYPES["float32"], DTYPES["int8"]
ACOSH = """
inputs: {x: {domain: [%s, %s]}}
formula: y = ln(x + sqrt(x*x - 1))
reference: numpy.arccosh
dtypes: [%s]
"""
TANH = "formula: y = tanh(x)\ndtypes: [bfloat16]\n"
QUANT = """
inputs: {x: {shape: [..., cols]}}
outputs:
  y: {shape: [..., cols], dtype: int8, tolerance: {atol: 1, mismatch: 1.0e-3}}
  scale: {shape: [...], dtype: float32}
formula: |
  scale = amax(abs(x)) / 127
  y = x / scale
dtypes: [float16]
"""


def short_acosh(x):
    return np.log(x + np.sqrt(x * x - 1))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_the_short_acosh_passes_where_it_holds(dtype):
    assert statuses(run(ACOSH % (1.1, 65504, dtype), short_acosh)) == {"passed"}


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_an_overflow_inside_the_domain_is_found_and_named(dtype):
    message = failures(run(ACOSH % (1, ".inf", dtype), short_acosh))["range"]
    assert "got inf" in message
    assert "an intermediate overflows" in message


def test_cancellation_just_above_one_fails_though_both_standards_pass_it():
    text = ACOSH % (1, 5, "float32")
    assert "cancellation" in failures(run(text, short_acosh, case="ends"))["ends"]
    assert statuses(run(text, lambda x: np.arccosh(x))) == {"passed"}
    for standard in ("mere_mare", "mixed"):
        rows = run(f"{text}tolerance: {{standard: {standard}}}", short_acosh, case="ends")
        assert statuses(rows) == {"passed"}


def test_computing_in_half_fails():
    rows = run(ACOSH % (1.1, 65504, "float16"), lambda x: short_acosh(x.astype(np.float16)))
    assert "overflows" in failures(rows)["range"]


def test_an_infinity_does_not_pass_for_nan():
    rows = run(ACOSH % (-10000, 5, "float32"), short_acosh, case="range")
    assert "got -inf, expected nan" in failures(rows)["range"]


def test_an_unwritten_tail_is_named_by_its_index():
    def kernel(x, out):
        out["y"][:4096] = np.tanh(x[:4096])

    [row] = run(TANH, kernel, case="n:4099", seed=7)
    assert "3 of 4,099" in row["message"]
    assert "first at index [4096]: got nothing (never written)" in row["message"]
    assert "with x = " in row["message"]
    assert row["message"].endswith("scons precision op=op dtype=bfloat16 case=n:4099 seed=7 target=host")


def test_a_zeroed_tail_passes_the_mixed_standard_only():
    def kernel(x):
        return np.where(np.arange(x.size) < 4096, np.tanh(x), 0)

    for rule, status in (
        ("{}", "failed"),
        ("{standard: mere_mare}", "failed"),
        ("{standard: mixed}", "passed"),
    ):
        assert statuses(run(f"{TANH}tolerance: {rule}", kernel, case="n:4099")) == {status}


def test_zeros_do_not_pass_for_small_values():
    [row] = run("formula: y = 0*x + 1/4096\ndtypes: [float16]", lambda x: 0 * x, check="smoke")
    assert "all zero: yes" in row["message"]
    assert "the output is all zero" in row["message"]


def test_an_all_nan_output_fails():
    assert statuses(run(TANH, lambda x: x * np.nan, check="smoke")) == {"failed"}


def test_an_all_nan_reference_proves_nothing():
    rows = run("inputs: {x: {domain: [-5, -1]}}\nformula: y = ln(x)", lambda x: np.log(x))
    assert {row["case"] for row in rows if row["status"] == "passed"} == {"n:0", "shape:2x0x3"}
    assert "proves nothing" in failures(rows)["n:4099"]


def test_a_tiny_case_is_drawn_again_until_it_proves_something():
    for seed in range(6):
        assert statuses(run("formula: y = ln(x)", lambda x: np.log(x), case="n:1", seed=seed)) == {"passed"}


@pytest.mark.parametrize("known", ["formula: w = x*y + z", "inputs: {x: , y: , z: }\noutputs: {w: }"])
def test_honest_cancellation_passes(known, tmp_path):
    write(tmp_path, "ref.py", "def f(x, y, z):\n    return x * y + z\n")
    text = f"{known}\nreference: ref.py:f\ndtypes: [float32]\ncases: [standard, {{n: 200000}}]"
    assert statuses(run(text, lambda x, y, z: x * y + z, root=tmp_path)) == {"passed"}
    assert statuses(run(text, lambda x, y, z: x * y * 1.00002 + z, case="n:4099", root=tmp_path)) == {
        "failed"
    }


@pytest.mark.parametrize("known", ["formula: y = sum(x)", "reference: ref.py:f"])
def test_a_long_sum_passes_unless_it_is_held_in_half(known, tmp_path):
    write(tmp_path, "ref.py", "def f(x):\n    return x.sum(-1)\n")
    text = f"inputs: {{x: {{shape: [r, c]}}}}\noutputs: {{y: {{shape: [r]}}}}\n{known}\ndtypes: [float32]"
    for kind, status in ((np.float32, "passed"), (np.float16, "failed")):
        rows = run(text, lambda x, t=kind: x.cumsum(-1, t)[:, -1], case="r:8,c:20000", root=tmp_path)
        assert statuses(rows) == {status}


def test_gelu_may_cancel_in_its_tail(tmp_path):
    erf = np.vectorize(math.erf, otypes=[float])
    write(
        tmp_path, "ref.py", "import math, numpy\nf = numpy.vectorize(lambda x: x * math.erfc(-x / 2**.5) / 2)"
    )
    text = "formula: y = 0.5 * x * (1 + erf(x * 0.7071067811865476))\nreference: ref.py:f\ndtypes: [float32]"
    for case in ("n:4099", "ends"):
        rows = run(text, lambda x: 0.5 * x * (1 + np.float32(erf(x * 0.5**0.5))), case=case, root=tmp_path)
        assert statuses(rows) == {"passed"}


def test_cancellation_against_a_constant_is_honest():
    text = "formula: y = exp(x) - 1\nreference: numpy.expm1\ndtypes: [float32]"
    assert statuses(run(text, lambda x: np.exp(x) - 1, case="range")) == {"passed"}


def test_a_quantiser_that_truncates_fails():
    def quantise(x, whole):
        scale = np.abs(x).max(-1, keepdims=True) / 127
        return whole(x / scale), scale[..., 0]

    assert statuses(run(QUANT, lambda x: quantise(x, np.rint))) == {"passed"}
    [row] = run(QUANT, lambda x: quantise(x, np.trunc), check="smoke")
    assert "the kernel truncates" in row["message"]
    assert row["metrics"]["y"]["max_error"] == 1


@pytest.mark.parametrize(("wrong", "by", "passed"), [(2, 1, True), (3, 1, False), (1, 2, False)])
def test_the_mismatch_share_is_rounded_up(wrong, by, passed):
    actual = np.where(np.arange(1001) < wrong, by, 0).astype(np.int8)
    assert judge(actual, np.zeros(1001), INT8, {"atol": 1, "mismatch": 1e-3}).passed == passed


def test_integers_compare_exactly_over_the_whole_type():
    exact = np.array([2**63 - 1, -(2**63)])
    assert judge(exact.copy(), exact, DTYPES["int64"], {}).passed
    verdict = judge(np.array([2**63 - 2, 2**63 - 1]), exact, DTYPES["int64"], {"atol": 1})
    assert verdict.errors.tolist() == [1, 2.0**64]
    assert verdict.bad.all()


@pytest.mark.parametrize(("ulp", "bad"), [(0, [False, True, True]), (1, [False, False, True])])
def test_ulp_counts_steps_from_the_rounded_value(ulp, bad):
    actual = np.float16(1) + np.arange(3, dtype=np.float16) * np.float16(2**-10)
    assert judge(actual, np.full(3, 1 + 2**-12), F16, {"ulp": ulp}).bad.tolist() == bad


def test_infinity_must_sit_where_the_rounded_reference_has_it():
    pairs = [(np.inf, 1e6, True), (65504, 1e6, False), (np.inf, 6e4, False), (-np.inf, np.inf, False)]
    pairs += [(np.nan, np.nan, True), (0, np.nan, False), (np.nan, 0, False), (65504, np.inf, False)]
    actual, exact, right = map(np.array, zip(*pairs, strict=True))
    for rule in ({}, {"ulp": 4}, {"rtol": 0.5, "atol": 1}):
        assert (~judge(actual.astype(np.float16), exact, F16, rule).bad).tolist() == right.tolist()


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)
def test_no_result_can_be_mistaken_for_the_marker(dtype):
    exact = np.array([np.nan, np.inf, 0, 1, -91, 165, 90, 42405, -23131])
    before = marker(exact, dtype)
    assert judge(before.copy(), exact, dtype, {"atol": 1e9}, before=before).unwritten.all()
    assert not judge(store(exact, dtype), exact, dtype, {}, before=before).unwritten.any()


def test_a_tolerance_is_chosen_by_output_and_dtype():
    per_dtype = {"float16": {"ulp": 2}, "rtol": 0.1}
    assert choose_rule([None, per_dtype], F16, F16) == {"ulp": 2}
    assert choose_rule([None, per_dtype], F32, F16) == {"rtol": 0.1}
    assert choose_rule([{"ulp": 0}, per_dtype], F16, F16) == {"ulp": 0}
    assert choose_rule([{"atol": 1, "mismatch": 0.1}], F32, F16) == {}
