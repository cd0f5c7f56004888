import numpy as np
import pytest
from formula.formulas import block, dtypes_of, read

from opreg.errors import UserError
from opreg.formula.reference import evaluate, magnitudes


def value(folder, formula, function=evaluate, output="int32", **inputs):
    operator = read(folder, block(formula))
    dtypes = dtypes_of(operator, y=output, **{name: array.dtype.name for name, array in inputs.items()})
    return function(operator, dtypes, [inputs[tensor.name] for tensor in operator.inputs], {})[0].tolist()


@pytest.mark.parametrize(
    ("formula", "output", "expected"),
    [
        ("a + a", "int32", -2),
        ("a + a", "int64", 2**32 - 2),
        ("a + a > 0", "int64", 0),
        ("a + a > wide", "int32", 1),
        ("where(a + a > 0, 5, 7) + wide", "int64", 7),
        ("cast(a + a, int32) + wide", "int64", -2),
        ("cast(a * a, int64) * 1.0", "float32", float((2**31 - 1) ** 2)),
        ("a // (2**31 // 2)", "int32", 1),
        ("(a + a) & 0xFFFFFFFF", "uint32", 2**32 - 2),
        ("(a + a) // 2 * 0.5", "float32", -0.5),
        ("~(a > 0)", "int32", 0),
        ("~cast(a > 0, int32)", "int32", -2),
    ],
)
def test_each_expression_has_its_own_width(tmp_path, formula, output, expected):
    inputs = {"a": np.array([2**31 - 1], np.int32), "wide": np.zeros(1, np.int64)}
    inputs = {name: array for name, array in inputs.items() if name == "a" or name in formula}
    assert value(tmp_path, f"y = {formula}", output=output, **inputs) == [expected]


@pytest.mark.parametrize(
    ("formula", "remedy", "mended", "expected"),
    [
        ("a // b", "floor(a / b)", "floor(a / b)", -4),
        ("a // b", "cast(a, int32)", "cast(a, int32) // cast(b, int32)", -4),
        ("a % b", "a - b * floor(a / b)", "a - b * floor(a / b)", 1),
        ("a << b", "a * exp2(b)", "a * exp2(b)", -28),
        ("a >> b", "floor(a / exp2(b))", "floor(a / exp2(b))", -2),
        ("a ^ b", '"**"', "a ** b", 49),
        ("a < 0 & b > 0", "parentheses", "(a < 0) & (b > 0)", 1),
        ("a > 0 | b > 0", '"or"', "a > 0 or b > 0", 1),
        ("~a + b", '"not"', "(not a) + b", 2),
    ],
)
def test_an_operator_on_integers_refuses_floats_with_a_remedy_that_works(
    tmp_path, formula, remedy, mended, expected
):
    inputs = {"a": np.float32([-7]), "b": np.float32([2])}
    with pytest.raises(UserError, match=r"op.yaml:2:\d+: this operator takes integers") as caught:
        value(tmp_path, f"y = {formula}", **inputs)
    assert remedy in str(caught.value)
    assert value(tmp_path, f"y = {mended}", **inputs) == [expected]


def test_an_integer_in_doubt_allows_what_its_neighbour_gives(tmp_path):
    x = np.float32([25, 30])  # 25 * 0.1 is a tie
    assert value(tmp_path, "y = cast(x * 0.1, int32) << 4", magnitudes, x=x) == [16 * 2**24, 0]
