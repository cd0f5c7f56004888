import pytest
from formula.formulas import block, read

from opreg.formula.advice import formula_warnings

SLICED = "inputs: {x: {shape: [..., n]}}\nattrs: {k: {type: int, default: 2}}\n"


def warnings(folder, text):
    return "\n".join(dict.fromkeys(map(str, formula_warnings(read(folder, text)))))


def test_a_bound_that_may_be_minus_zero(tmp_path):
    assert warnings(tmp_path, SLICED + "formula: y = x[..., -k:]") == (
        "registry/op.yaml:3:14: warning: where k is 0 this slice is empty, but NumPy gives the whole row\n"
        "  write the bound as n - k, or add `require: [k >= 1]`"
    )
    assert "NumPy gives an empty row" in warnings(tmp_path, SLICED + "formula: y = x[..., :-k]")


@pytest.mark.parametrize(
    "text",
    [
        SLICED + "formula: y = x[..., n - k:]",
        SLICED + "require: [k >= 1]\nformula: y = x[..., -k:]",
        SLICED + "formula: y = x[..., -k - 1:]",
        "inputs: {x: {shape: [..., 2*d]}}\nformula: y = x[..., -d:]",
    ],
)
def test_bounds_that_agree_with_numpy(tmp_path, text):
    assert not warnings(tmp_path, text)


def test_integers_that_pass_through_a_float(tmp_path):
    assert warnings(tmp_path, "formula: y = floor(a / b)\ndtypes: [int32]").startswith(
        "registry/op.yaml:1:14: warning: y is computed in float32, which rounds a above 2^24\n  // and %"
    )


@pytest.mark.parametrize(
    ("formula", "more"),
    [
        ("y = a // b", "dtypes: [int32]"),
        ("y = floor(cast(a, float32) / 3)", "dtypes: [int32]"),
        ("y = floor(a / 3)", "dtypes: [int16]"),
        ("y = floor(a / 3)", "dtypes: [int32]\ninputs: {a: {domain: [0, 1000]}}"),
        ("y = a * 0.5", "dtypes: {a: int32, y: int8}"),
        ("y = where(a > 0.5, 1.5, 2)", "dtypes: [int32]"),
    ],
)
def test_integers_that_lose_nothing_unasked(tmp_path, formula, more):
    assert not warnings(tmp_path, f"{more}\n{block(formula)}")
