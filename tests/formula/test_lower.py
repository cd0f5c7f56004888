import random

import numpy as np
import pytest
from formula.formulas import NUMPY, Generator, block, by_numpy, dtypes_of, read

from opreg.errors import UserError
from opreg.formula import formula_of
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Level
from opreg.formula.lower import identity, lower
from opreg.formula.reference import evaluate
from opreg.formula.schedule import overwritten_early, sweeps
from opreg.values.arrays import store

OPERATIONS = {
    **NUMPY,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "neg": np.negative,
    "eq": np.equal,
    "ne": np.not_equal,
    "from_int": lambda x: x,
}


def lowered(folder, text, **dtypes):
    operator = read(folder, text)
    return lower(formula_of(operator), dtypes_of(operator, **dtypes))


def vector_ops(folder, formula, more="", **dtypes):
    program = lowered(folder, f"{more}\n{block(formula)}", **dtypes)
    return " ".join(node.op for node in program.nodes if node.level > Level.SCALAR and node.op != "load")


def interpret(program, values, outputs):
    """Runs a program just as the docstring of opreg.formula.lower says."""

    def size(extent):
        return extent.expression.evaluate(values)

    def columns(window):
        return slice(size(window.start), size(window.start) + size(window.width))

    known = {}
    for node in program.nodes:
        args = [known[arg] for arg in node.args]
        if node.op == "load":
            result = values[node.value.tensor][..., columns(node.value)]
        elif not args:
            result = {"name": values.get, "extent": size}.get(node.op, lambda value: value)(node.value)
        elif node.op in REDUCTIONS:
            assert args[0].shape[-1] == size(node.value)
            start = identity(node.op, node.type)
            result = getattr(np, node.op)(args[0], -1, keepdims=True, initial=start)
        else:
            result = store(args[0], node.value) if node.value else OPERATIONS[node.op](*args)
        known[node] = np.asarray(result).astype(node.type)
    for window, value, _ in program.stores:
        outputs[window.tensor][..., columns(window)] = known[value]


@pytest.mark.parametrize("integer", [False, True], ids=["float", "integer"])
def test_random_formulas_mean_the_same_to_python_the_reference_and_the_program(tmp_path, integer):
    head = """
inputs: {a: {shape: [..., 2*d]}, b: {shape: [..., 2*d]}, w: {shape: [2*d]}, r: {shape: [..., 1]}}
attrs: {alpha: 0.7, k: {type: int, default: 3}, flag: true}
"""
    for seed in range(60):
        draw, rng = random.Random(seed), np.random.default_rng(seed)
        generator = Generator(draw, {"a": (2, 0), "b": (2, 0), "w": (2, 0), "r": (0, 1)}, integer=integer)
        text = f"y = {generator.expression(draw.choice([(2, 0), (1, 0), (0, 1)]), 3 if integer else 5)}"
        operator = read(tmp_path, head + block(text))
        dtypes = dtypes_of(operator, **dict.fromkeys("abwry", "int32" if integer else "float32"))
        d = draw.choice([3, 4, 9])
        shapes = {"a": (2, 2 * d), "b": (2, 2 * d), "w": (2 * d,), "r": (2, 1)}
        inputs = {n: rng.uniform(-5, 5, s).astype(np.int32 if integer else float) for n, s in shapes.items()}
        attrs = {"alpha": 0.7, "k": 3, "flag": seed % 2 == 0}
        values = {**inputs, **attrs, "d": d}

        (reference,) = evaluate(operator, dtypes, list(inputs.values()), attrs)
        expected = np.broadcast_to(by_numpy(text, values)["y"], reference.shape)
        np.testing.assert_allclose(reference, expected, 1e-12, err_msg=text)
        outputs = {"y": np.full(reference.shape, np.nan)}
        interpret(lower(formula_of(operator), dtypes), values, outputs)
        np.testing.assert_allclose(outputs["y"], expected, 1e-9, 1e-9, err_msg=text)


@pytest.mark.parametrize(("m", "n", "k"), [(2, 5, 3), (5, 2, 3), (3, 3, 0), (0, 4, 3), (4, 0, 1)])
def test_pieces_whose_order_is_known_only_in_the_call(tmp_path, m, n, k):
    formula = "y = concat(a, b) * concat(b, a) + sum(concat(a, b)[..., :k]) - concat(a, b)[..., k:k + 1]"
    head = "inputs: {a: {shape: [m]}, b: {shape: [n]}}\nattrs: {k: {type: int}}\n"
    values = {"a": np.arange(m) + 1.0, "b": np.arange(n) * 10.0, "m": m, "n": n, "k": k}
    outputs = {"y": np.full(m + n, np.nan)}
    interpret(lowered(tmp_path, head + block(formula)), values, outputs)
    np.testing.assert_array_equal(outputs["y"], by_numpy(formula, values)["y"])


@pytest.mark.parametrize(
    ("formula", "ops"),
    [
        ("y = x * (2 * sqrt(4) - 1)", "mul"),
        ("y = (a * b + 1) / (b * a + 1)", "mul add div"),
        ("y = --(x * 1 - 0) / 1", ""),
        ("y = where(1 < 2, exp(x), ln(x))", "exp"),
        ("y = x ** 5", "mul mul mul"),
        ("y = x ** -0.5", "rsqrt"),
        ("y = x / 3", "mul"),
        ("y = floor(x / 3)", "div floor"),
        ("y = floor(x / 4)", "mul floor"),
        ("y = x * exp(-alpha * 2)", "mul"),
    ],
)
def test_folding_and_sharing(tmp_path, formula, ops):
    assert vector_ops(tmp_path, formula, "attrs: {alpha: 1.5}") == ops


def test_folding_keeps_what_nan_and_infinity_would_tell_apart(tmp_path):
    assert vector_ops(tmp_path, "y = x * 0 + (x - x)") == "mul sub add"


@pytest.mark.parametrize(
    ("constant", "bits"),
    [("2**31 - 1", 32), ("-2**31", 32), ("2147483648", 64), ("2**31", 64), ("3**39", 64)],
)
def test_a_constant_beyond_32_bits_widens_the_integers(tmp_path, constant, bits):
    program = lowered(tmp_path, f"formula: y = x < {constant}", x="int32", y="bool")
    assert {node.type for node in program.nodes if node.is_integer} == {f"int{bits}"}
    assert eval(constant) in [node.value for node in program.nodes if node.is_integer]


def test_a_long_chain_needs_no_recursion(tmp_path):
    formula = "t = x\n" + "t = exp(t)\n" * 480 + "y = t[..., 1:]"
    assert vector_ops(tmp_path, formula, "inputs: {x: {shape: [n]}}").count("exp") == 480


def test_a_row_that_doubles_again_and_again_is_refused(tmp_path):
    with pytest.raises(UserError, match="slices and concat cut a row too finely"):
        lowered(tmp_path, block("t = x\n" + "t = concat(t, t)\n" * 30 + "y = t"))


def test_reductions_that_wait_for_nothing_share_a_sweep(tmp_path):
    program = lowered(tmp_path, block("y = x / sum(exp(x - amax(x))) + amin(x)"))
    assert [sorted(node.op for node in sweep.reductions) for sweep in sweeps(program)] == [
        ["amax", "amin"],
        ["sum"],
        [],
    ]


@pytest.mark.parametrize(
    ("formula", "copied"),
    [
        ("x = x / sum(x)", set()),
        ("x = concat(-x[..., d:], x[..., :d])", set()),
        ("x = concat(x[..., 1:], x[..., :1])", {"x"}),
        ("x = x - x[..., :1]", {"x"}),
    ],
)
def test_in_place_tensors_that_a_part_of_a_row_would_spoil(tmp_path, formula, copied):
    assert overwritten_early(lowered(tmp_path, "inputs: {x: {shape: [m, 2*d]}}\n" + block(formula))) == copied


def test_a_sweep_cannot_spoil_what_a_later_one_reads(tmp_path):
    text = "inputs: {x: {shape: [m, 2*d]}}\noutputs: {x: {}, y: {}}\n" + block("y = x[..., :d]\nx = x + 1")
    assert overwritten_early(lowered(tmp_path, text)) == {"x"}
