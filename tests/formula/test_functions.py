"""Every function's record, against PyTorch in float64. A new record is tested here without an edit."""

import itertools

import numpy as np
import pytest
from formula.formulas import block, dtypes_of, read

from opreg.formula import formula_of
from opreg.formula.expand import expand
from opreg.formula.functions import FUNCTIONS, OPERATIONS, SHORTHANDS
from opreg.formula.lower import lower
from opreg.formula.record import Kind
from opreg.formula.reference import evaluate
from opreg.formula.rounding import derivatives
from opreg.formula.rules import follow

# Every pair of these is tried, so each tie and each kink is among them.
POINTS = [-3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 2.5]
ON_FLOATS = [name for name, function in FUNCTIONS.items() if function.kind is not Kind.INTEGER]


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def by_torch(torch, record, tensors):
    names = {f"operand{index}": tensor for index, tensor in enumerate(tensors)}
    return eval(record.torch.format(*names), {"torch": torch, **names})


def operands_of(function, points=POINTS):
    if function.combines:
        return [np.array(list(itertools.product(points, repeat=3)))]
    return [
        np.array(each)
        for each in zip(*itertools.product(points, repeat=len(function.parameters)), strict=True)
    ]


@pytest.mark.parametrize("name", ON_FLOATS)
def test_value_and_derivative_are_those_of_torch(torch, name):
    function = FUNCTIONS[name]
    operands = operands_of(function)
    tensors = [torch.tensor(each, requires_grad=True) for each in operands]
    result = by_torch(torch, function, [tensors[0] != 0, *tensors[1:]] if name == "where" else tensors)
    with np.errstate(all="ignore"):
        value = function.numpy(np, *operands)
        slopes = derivatives(function, value, operands)
    np.testing.assert_allclose(value, result.detach().numpy(), 1e-12)
    if result.requires_grad:
        result.backward(torch.ones_like(result))
    for slope, tensor in zip(slopes, tensors, strict=True):
        expected = np.zeros(tensor.shape) if tensor.grad is None else tensor.grad.numpy()
        np.testing.assert_allclose(np.broadcast_to(slope, expected.shape), expected, 1e-11, 1e-15)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name not in ON_FLOATS])
def test_an_operator_on_integers_is_that_of_torch(torch, name):
    function = FUNCTIONS[name]
    operands = [
        each.astype(np.int32) for each in operands_of(function, [-77, -2, -1, 0, 1, 3, 31, 32, 2**31 - 1])
    ]
    with np.errstate(all="ignore"):
        value = function.numpy(np, *operands)
    np.testing.assert_array_equal(value, by_torch(torch, function, map(torch.tensor, operands)).numpy())


@pytest.mark.parametrize("name", [name for name, function in FUNCTIONS.items() if function.fold])
def test_folding_gives_the_value(name):
    function = FUNCTIONS[name]
    operands = operands_of(function, [1, 2, 7] if function.kind is Kind.INTEGER else [0.5, 1.0, 2.5])
    folded = [function.fold(*numbers) for numbers in zip(*(each.tolist() for each in operands), strict=True)]
    if function.kind is Kind.LOGIC:
        folded = [bool(each) for each in folded]
    np.testing.assert_allclose(folded, function.numpy(np, *operands), 1e-14)


@pytest.mark.parametrize("name", SHORTHANDS)
def test_a_function_of_rows_is_that_of_torch(torch, tmp_path, name):
    rows = [
        [0, 0, 0],
        [1, 0, -2],
        [900, 901, 899],
        [-np.inf, 1, 2],
        [-np.inf] * 3,
        [np.inf, 1, 2],
        [np.nan, 1, 0],
    ]
    x = np.array(rows, float)
    operator = read(tmp_path, f"formula: y = {name}(x)")
    (value,) = evaluate(operator, dtypes_of(operator), [x], {})
    expected = by_torch(torch, SHORTHANDS[name], [torch.tensor(x)]).numpy()
    assert value.shape == expected.shape
    np.testing.assert_allclose(value, expected, 1e-12)


@pytest.mark.parametrize("name", [name for name, operation in OPERATIONS.items() if operation.expansion])
def test_an_expansions_constants_survive_seven_digits(name):
    numbers = []

    def collect(_, *operands):
        numbers.extend(each for each in operands if isinstance(each, float))

    record = OPERATIONS[name]
    for rule in (record.expansion, *record.short_expansions.values(), *record.rounded_expansions.values()):
        follow(rule, dict.fromkeys(record.parameters), collect)
    assert [np.float32(f"{each:.7g}") for each in numbers] == [np.float32(each) for each in numbers]


def test_what_a_backend_lacks_is_expanded_or_an_error(tmp_path):
    operator = read(tmp_path, block("y = sigmoid(x)"))
    program = lower(formula_of(operator), dtypes_of(operator))
    expanded = expand(program, lambda node: node.op in ("mul", "add", "div", "exp"))
    assert [node.op for node in expanded.nodes if node.args] == ["mul", "exp", "add", "div"]
    with pytest.raises(NotImplementedError, match="the backend has no exp for float"):
        expand(program, lambda node: node.op in ("mul", "add", "div"))
