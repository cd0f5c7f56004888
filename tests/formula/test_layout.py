from dataclasses import replace

import pytest
from formula.formulas import block, read

from opreg.errors import UserError
from opreg.formula import formula_of
from opreg.hardware import DEFAULT_SOCS
from opreg.values.shapes import bind


def operator_of(folder, inputs, formula, more=""):
    return read(folder, f"inputs: {{{inputs}}}\n{more}\n{block(formula)}")


@pytest.mark.parametrize(
    ("inputs", "formula", "shapes"),
    [
        ("x: {}, b: {broadcast: true}", "y = x + b", "None None None"),
        ("x: {}, b: {broadcast: true}", "y = x / sum(x + b)", "None None None"),
        ("x: {}", "y = sum(x)", "[..., cols] [..., 1]"),
        ("cols: {}", "y = cols / sum(cols)", "[..., cols1] [..., cols1]"),
        ("x: {}, w: {shape: [n]}", "y = x * w", "[..., n] [n] [..., n]"),
        ("x: {shape: [m, n]}, z: {}", "y = x * z", "[m, n] [m, n] [m, n]"),
        ("a: {shape: [m, 1]}, b: {shape: [n]}", "y = a * b", "[m, 1] [n] [m, n]"),
        ("x: {shape: [..., n]}, s: {shape: [...]}", "y = x * s", "[..., n] [...] [..., n]"),
        (
            "x: {}, w: {shape: [n, n, 1]}, z: {shape: [n, n]}",
            "y = x + z * w",
            "[n, n] [n, n, 1] [n, n] [n, n, n]",
        ),
        ("x: {shape: [n]}, s: {shape: []}", "y = x * s", "[n] [] [n]"),
        ("x: {shape: [..., 2*d]}", "y = x[..., :d] * x[..., -d:]", "[..., 2*d] [..., d]"),
        ("x: {shape: [..., n]}", "y = x[..., 1:] - x[..., :-1]", "[..., n] [..., n - 1]"),
        ("a: {shape: [m, p]}, b: {shape: [q]}", "y = concat(a, b, sum(a))", "[m, p] [q] [m, p + q + 1]"),
    ],
)
def test_inferred_shapes(tmp_path, inputs, formula, shapes):
    operator = operator_of(tmp_path, inputs, formula)
    assert " ".join(str(tensor.shape) for tensor in operator.tensors) == shapes
    # The process that checks parses the formula with the shapes that were inferred.
    planned, checked = (formula_of(each).layout for each in (operator, replace(operator, parsed=None)))
    assert planned is not checked
    assert (checked.shapes, checked.columns) == (planned.shapes, planned.columns)
    assert checked.dropped == planned.dropped


@pytest.mark.parametrize(
    ("inputs", "formula", "more", "expected"),
    [
        ("a: {shape: [m]}, b: {shape: [n]}", "y = a + b", "", "4:7: a last axis of m meets one of n"),
        ("x: {shape: [..., 2*d]}", "y = x[..., :d] * x", "", "a last axis of d meets one of 2*d"),
        ("x: {shape: [..., 8]}", "y = x[..., 4:9]", "", "4:7: the slice 4:9 lies outside a last axis of 8"),
        ("x: {shape: [..., 2*d]}", "y = x[..., :3*d]", "", "the slice 0:3*d lies outside a last axis of 2*d"),
        (
            "x: {shape: [..., h, d]}, c: {shape: [..., d]}",
            "y = x * c",
            "",
            "c's shape [..., d] does not line up",
        ),
        ("x: {}", "y = x + concat(x, x)", "", "a last axis of cols meets one of 2*cols"),
        ("x: {}", "y = concat(x, x)", "outputs: {y: {shape: [..., n]}}", "the formula gives it [..., 2*n]"),
        ("x: {shape: [...]}", "y = x / sum(x)", "", 'the formula needs the last axis of "x"'),
        (
            "x: {shape: [m, n]}",
            "y = x",
            "outputs: {y: {shape: [m]}}",
            "y has shape [m], but the formula gives it",
        ),
        (
            "x: {shape: [m, n]}, w: {shape: [n]}",
            "w = w + x",
            "",
            "a tensor updated in place cannot broadcast",
        ),
    ],
)
def test_shapes_that_cannot_agree(tmp_path, inputs, formula, more, expected):
    with pytest.raises(UserError) as caught:
        operator_of(tmp_path, inputs, formula, more)
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("formula", "columns", "k", "expected"),
    [
        ("y = x[..., :k]", 8, 9, "requires k <= n\n  here k = 9, n = 8"),
        ("y = x[..., :k]", 8, -1, "requires k >= 0"),
        ("y = x[..., 4:6]", 5, 0, "requires 6 <= n"),
        ("y = x[..., :n // 2] * x[..., n // 2:]", 7, 0, "here n = 7"),
    ],
)
def test_a_slice_that_fits_only_some_calls_is_required_to(tmp_path, formula, columns, k, expected):
    operator = operator_of(tmp_path, "x: {shape: [..., n]}", formula, "attrs: {k: {type: int, default: 2}}")
    assert bind(operator, {"x": (3, 8)}, {}, DEFAULT_SOCS[0]).shapes["y"][0] == 3
    with pytest.raises(UserError) as caught:
        bind(operator, {"x": (3, columns)}, {"k": k}, DEFAULT_SOCS[0])
    assert expected in str(caught.value)
