import numpy as np
import pytest
from formula.formulas import UNIT, block, dtypes_of, read

from opreg.formula.forms import RECIPES
from opreg.formula.reference import evaluate, magnitudes
from opreg.hardware import DTYPES
from opreg.values.arrays import store

RANDOM = np.random.default_rng(7)


def call(function, folder, text, *inputs, attrs=None, **dtypes):
    operator = read(folder, text)
    return function(operator, dtypes_of(operator, **dtypes), inputs, attrs or {})[0]


def test_a_store_to_an_integer_rounds_half_to_even_and_saturates():
    values = np.array([0.5, 1.5, 2.5, -0.5, -1.5, 127.5, -1e30, np.inf, np.nan])
    assert store(values, DTYPES["int8"]).tolist() == [0, 2, 2, 0, -2, 127, -128, 127, 0]
    assert store(values, DTYPES["int64"]).tolist()[-3:] == [-(2**63), 2**63 - 1, 0]
    assert store(np.array([-300, 300], np.int32), DTYPES["uint8"]).tolist() == [0, 255]


def test_integers_are_exact_unless_they_meet_a_float(tmp_path):
    x = np.array([2**31 - 2, 2**24 + 1], np.int32)
    result = call(evaluate, tmp_path, "formula: y = x + 1", x, x="int32", y="int32")
    assert (result.dtype, result.tolist()) == (np.int32, [2**31 - 1, 2**24 + 2])
    assert call(evaluate, tmp_path, "formula: y = x + x", x, x="int32", y="int32")[0] == -4
    assert call(evaluate, tmp_path, "formula: y = (x + x) * 0.5", x, x="int32")[0] == 2**31 - 2


def test_cast_rounds_where_it_stands(tmp_path):
    x = np.array([1 + 2.0**-12, 70000.0])
    assert call(evaluate, tmp_path, "formula: y = cast(x, fp16) * 2", x).tolist() == [2, np.inf]


def test_an_absent_input_is_its_default_and_an_output_may_drop_the_reduced_axis(tmp_path):
    text = """
        inputs: {x: {shape: [..., n]}, w: {shape: [n], optional: true, default: 3}}
        outputs: {y: {shape: [...]}}
        formula: y = sum(x * w) + sum(w)
    """
    assert call(evaluate, tmp_path, text, np.ones((2, 4)), None).tolist() == [24, 24]
    assert call(evaluate, tmp_path, text, np.ones((2, 0)), None).tolist() == [0, 0]


def singles(*shape):
    return RANDOM.uniform(-5, 5, shape).astype(np.float32)


def excess(folder, formula, actual, *inputs):
    """The worst error, as a multiple of the bound."""
    wide = [each.astype(float) for each in inputs]
    exact, scale = (call(function, folder, block(formula), *wide) for function in (evaluate, magnitudes))
    return np.max(np.abs(actual - exact) / (UNIT * scale + 1e-300))


def test_the_bound_admits_cancellation_but_not_a_half_precision_product(tmp_path):
    x, y = singles(5000), singles(5000)
    z = -(x * y)
    assert excess(tmp_path, "r = x * y + z", x * y + z, x, y, z) <= 1
    assert excess(tmp_path, "r = x * y + z", (x * y).astype(np.float16) + z, x, y, z) > 1000


def test_the_bound_admits_a_long_sum_but_not_a_lost_element(tmp_path):
    x = singles(4, 200_000)
    x[:, -1] = 4
    assert excess(tmp_path, "y = sum(x)", x.sum(-1, keepdims=True), x) <= 1
    assert excess(tmp_path, "y = sum(x)", x[:, :-1].sum(-1, keepdims=True), x) > 4


@pytest.mark.parametrize(
    ("formula", "single"),
    [
        ("y = floor(x * 0.7 * 10)", lambda x: np.floor(x * np.float32(0.7) * 10)),
        (
            "y = where(x * 0.7 * 10 >= x * 7, 1, 5)",
            lambda x: np.where(x * np.float32(0.7) * 10 >= x * 7, 1, 5),
        ),
    ],
)
def test_the_bound_admits_either_side_of_a_jump_that_rounding_decides(tmp_path, formula, single):
    x = np.arange(1, 200, dtype=np.float32)
    assert 0 < excess(tmp_path, formula, single(x), x) <= 1


def test_exact_operations_have_no_allowance(tmp_path):
    scale = call(magnitudes, tmp_path, "formula: y = where(x > 1, floor(x), -abs(x))", np.array([1.0, 2.0]))
    assert not scale.any()


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if "@" not in recipe])
def test_a_suggested_recipe_computes_the_missing_function(tmp_path, name):
    x = np.array([0.3, 4.0])
    expected = getattr(np, name)(x)
    np.testing.assert_allclose(call(evaluate, tmp_path, f"formula: y = {RECIPES[name]}", x), expected, 1e-12)


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if "@" in recipe])
def test_a_suggested_product_computes_the_missing_function(tmp_path, name):
    x, other, bias = np.arange(6.0).reshape(2, 3), np.arange(12.0).reshape(3, 4), np.arange(4.0)
    inputs = (
        "inputs: {x: {shape: [m, k]}, other: {shape: [k, n]}, weight: {shape: [n, k]}, bias: {shape: [n]}}"
    )
    result = call(evaluate, tmp_path, f"{inputs}\nformula: y = {RECIPES[name]}", x, other, other.T, bias)
    np.testing.assert_array_equal(result, x @ other + (bias if name == "linear" else 0))
