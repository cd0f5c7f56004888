"""One record for each function and operator. The parser, typing, folder, reference, error analysis, expansion pass
and the manual's table all read it.

A constant in an expansion must be the same float32 when cut to seven digits, as TileLang's fork prints no more.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

from opreg.formula.record import Function, Kind, Shorthand, Spread, Step

_X = ("x",)
_AB = ("a", "b")


def _by_element(np: Any, function: Callable[[float], float], x: Any) -> Any:
    """For what `math` has and NumPy lacks."""
    x = np.asarray(x)
    return np.fromiter(map(function, x.ravel().tolist()), float, x.size).reshape(x.shape)


def _sigmoid(np: Any, x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _of_float(name: str, derivative: str, error: Spread | str = "abs(y)", **fields: Any) -> Function:
    """A function of one float. Unless `fields` say otherwise, NumPy and PyTorch have it under the same name."""
    usual: dict[str, Any] = {
        "numpy": lambda np, x: getattr(np, name)(x),
        "torch": f"torch.{name}({{0}})",
        "spellings": (name,),
    }
    return Function(name, _X, Kind.FLOAT, derivative=(derivative,), error=error, **(usual | fields))


def _arithmetic(name: str, token: type[ast.AST], derivative: tuple[str, str], **fields: Any) -> Function:
    plain = getattr(operator, name)
    torch = f"torch.{name}({{0}}, {{1}})"
    return Function(
        name,
        _AB,
        Kind.NUMBER,
        lambda _, a, b: plain(a, b),
        torch,
        derivative,
        "abs(y)",
        (),
        token,
        plain,
        **fields,
    )


def _comparison(name: str, token: type[ast.AST], **fields: Any) -> Function:
    record = _arithmetic(name, token, ("0", "0"), **fields)
    return record._replace(kind=Kind.COMPARISON, error=Spread.COMPARED)


def _of_integers(name: str, token: type[ast.AST], numpy: str, torch: str, **fields: Any) -> Function:
    parameters = _X if token is ast.Invert else _AB
    return Function(
        name,
        parameters,
        Kind.INTEGER,
        lambda np, *operands: getattr(np, numpy)(*operands),
        torch,
        derivative=("0",) * len(parameters),
        error=Spread.WHOLE,
        operator=token,
        **fields,
    )


def _logic(name: str, token: type[ast.AST], fold: Callable[..., Any], expansion: str) -> Function:
    parameters = _X if token is ast.Not else _AB
    return Function(
        name,
        parameters,
        Kind.LOGIC,
        lambda np, *operands: getattr(np, f"logical_{name}")(*operands),
        f"torch.logical_{name}({', '.join(f'{{{index}}}' for index in range(len(parameters)))})",
        derivative=("0",) * len(parameters),
        error=Spread.TRUTH,
        operator=token,
        fold=fold,
        expansion=expansion,
        commutes=parameters == _AB,
    )


def _rounding(name: str, numpy: str, whole: Callable[[float], int], note: str = "") -> Function:
    record = _of_float(
        name,
        "0",
        Spread.STEP,
        numpy=lambda np, x: getattr(np, numpy)(x) if x.dtype.kind == "f" else x,
        fold=lambda x: math.copysign(whole(x), x) if isinstance(x, float) else x,
        note=note,
    )
    return record._replace(kind=Kind.NUMBER)


def _reduction(
    name: str, combines: str, numpy: Callable[..., Any], derivative: str, error: Spread
) -> Function:
    torch = f"torch.{name}({{0}}, dim=-1, keepdim=True)"
    kind = Kind.FLOAT if error is Spread.AVERAGED else Kind.NUMBER
    return Function(name, _X, kind, numpy, torch, (derivative,), error, (name,), combines=combines)


def _ends(np: Any, x: Any) -> tuple[float, float]:
    return (-np.inf, np.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)


_ARITHMETIC = (
    _arithmetic("add", ast.Add, ("1", "1"), commutes=True),
    _arithmetic("sub", ast.Sub, ("1", "-1"), expansion="b * -1 + a", integer_expansion="b * -1 + a"),
    _arithmetic("mul", ast.Mult, ("b", "a"), commutes=True),
    Function(
        "div",
        _AB,
        Kind.FLOAT,
        numpy=lambda np, a, b: np.divide(a, b),
        torch="torch.div({0}, {1})",
        derivative=("1 / b", "-y / b"),
        error="abs(y)",
        operator=ast.Div,
        fold=operator.truediv,
    ),
    Function(
        "pow",
        ("x", "exponent"),
        Kind.POWER,
        numpy=lambda np, x, exponent: np.power(x, exponent),
        torch="torch.pow({0}, {1})",
        derivative=(
            "where(exponent == 0, 0, exponent * x ** (exponent - 1))",
            "where(x == 0 and exponent >= 0, 0, y * ln(x))",
        ),
        error="abs(y) * (2 + where(x == 0 or isinf(x), 0, abs(exponent) * (1 + abs(ln(abs(x)))))) + FLUSHED",
        spellings=("pow",),
        operator=ast.Pow,
        fold=lambda x, exponent: math.pow(x, exponent) if isinstance(x, float) else pow(x, exponent, 2**64),
    ),
    Function(
        "neg",
        _X,
        Kind.NUMBER,
        numpy=lambda np, x: np.negative(x),
        torch="torch.neg({0})",
        derivative=("-1",),
        error=Spread.KEPT,
        operator=ast.USub,
        fold=operator.neg,
        expansion="x * -1",
        integer_expansion="x * -1",
    ),
)

_INTEGERS = (
    _of_integers(
        "floordiv",
        ast.FloorDiv,
        "floor_divide",
        "torch.where(torch.eq({1}, 0), 0, torch.floor_divide({0}, torch.where(torch.eq({1}, 0), 1, {1})))",
        fold=operator.floordiv,
        integer_expansion="""
            traps = b == 0 or b == -1
            where(traps, a * b, quotient(a, where(traps, 1, b)))
        """,
        on_floats="of floats, write floor(a / b)",
        note="rounds down; 0 if `b` is 0",
    ),
    _of_integers(
        "mod",
        ast.Mod,
        "remainder",
        "torch.remainder({0}, torch.where(torch.eq({1}, 0), 1, {1}))",
        fold=operator.mod,
        integer_expansion="where(b == 0, 0, a - a // b * b)",
        on_floats="of floats, write a - b * floor(a / b)",
        note="has the sign of `b`; 0 if `b` is 0",
    ),
    _of_integers(
        "lshift",
        ast.LShift,
        "left_shift",
        "torch.bitwise_left_shift({0}, {1})",
        # A product, as ShiftLeft keeps the sign bit of a signed type.
        integer_expansion="""
            places = b & (BITS - 1)
            a * where(places == b, shift_up(1, places), 0)
        """,
        on_floats="of floats, write a * exp2(b)",
        note="0 if `b` is negative, or the width or more",
    ),
    _of_integers(
        "rshift",
        ast.RShift,
        "right_shift",
        "torch.bitwise_right_shift({0}, {1})",
        integer_expansion="shift_down(a, where(b & (BITS - 1) == b, b, BITS - 1))",
        on_floats="of floats, write floor(a / exp2(b))",
        note="keeps the sign; 0 or -1 if `b` is negative, or the width or more",
    ),
    _of_integers(
        "bitand",
        ast.BitAnd,
        "bitwise_and",
        "torch.bitwise_and({0}, {1})",
        fold=operator.and_,
        commutes=True,
        on_conditions="and",
        on_floats='join conditions with "and", or put each in parentheses',
        note="`and`, of conditions",
    ),
    _of_integers(
        "bitor",
        ast.BitOr,
        "bitwise_or",
        "torch.bitwise_or({0}, {1})",
        fold=operator.or_,
        integer_expansion="a + b - (a & b)",
        commutes=True,
        on_conditions="or",
        on_floats='join conditions with "or", or put each in parentheses',
        note="`or`, of conditions",
    ),
    _of_integers(
        "bitxor",
        ast.BitXor,
        "bitwise_xor",
        "torch.bitwise_xor({0}, {1})",
        fold=operator.xor,
        integer_expansion="a + b + (a & b) * -2",
        commutes=True,
        on_conditions="ne",
        on_floats='a power is written "**"',
        note="`!=`, of conditions",
    ),
    _of_integers(
        "invert",
        ast.Invert,
        "invert",
        "torch.bitwise_not({0})",
        fold=operator.invert,
        integer_expansion="x * -1 + -1",
        on_conditions="not",
        on_floats='negate a condition with "not"',
        note="`not`, of a condition",
    ),
)

# Atlas A2 compares integers for equality alone.
_CONDITIONS = (
    _comparison("lt", ast.Lt, integer_expansion="not a >= b"),
    _comparison("le", ast.LtE, integer_expansion="min(a, b) == a"),
    _comparison("gt", ast.Gt, integer_expansion="not a <= b"),
    _comparison("ge", ast.GtE, integer_expansion="max(a, b) == a"),
    _comparison("eq", ast.Eq, integer_expansion="cast(a - b, float32) == 0", commutes=True),
    _comparison("ne", ast.NotEq, expansion="not a == b", integer_expansion="not a == b", commutes=True),
    _logic("and", ast.And, lambda a, b: a and b, "where(a, where(b, 1.0, 0.0), 0.0) > 0.5"),
    _logic("or", ast.Or, lambda a, b: a or b, "where(a, 1.0, where(b, 1.0, 0.0)) > 0.5"),
    _logic("not", ast.Not, operator.not_, "where(x, 0.0, 1.0) > 0.5"),
    _of_float("isnan", "0", Spread.NONE, fold=math.isnan, expansion="x != x")._replace(kind=Kind.TEST),
    _of_float("isinf", "0", Spread.NONE, fold=math.isinf, expansion="abs(x) == inf")._replace(kind=Kind.TEST),
    Function(
        "where",
        ("condition", "a", "b"),
        Kind.CHOICE,
        numpy=lambda np, condition, a, b: np.where(condition, a, b),
        torch="torch.where({0}, {1}, {2})",
        derivative=("0", "condition != 0", "condition == 0"),
        error=Spread.CHOSEN,
        spellings=("where",),
        integer_expansion="cast(where(condition, 1.0, 0.0), INTEGER) * (a - b) + b",
    ),
)

_PIECEWISE = (
    _of_float("abs", "sign(x)", Spread.KEPT, fold=abs, integer_expansion="max(x, x * -1)")._replace(
        kind=Kind.NUMBER
    ),
    _of_float(
        "sign",
        "0",
        Spread.STEP,
        torch="torch.where(torch.isnan({0}), {0}, torch.sign({0}))",
        expansion="where(x > 0, 1, where(x < 0, -1, abs(x)))",
        integer_expansion="clamp(x, -1, 1)",
        note="passes NaN on",
    )._replace(kind=Kind.NUMBER),
    _of_float(
        "relu",
        "x > 0",
        Spread.SELECTED,
        numpy=lambda np, x: np.maximum(x, 0),
        fold=lambda x: max(x, 0),
        expansion="max(x, 0)",
        integer_expansion="max(x, 0)",
        note="passes NaN on",
    )._replace(kind=Kind.NUMBER),
    Function(
        "max",
        _AB,
        Kind.NUMBER,
        numpy=lambda np, a, b: np.maximum(a, b),
        torch="torch.maximum({0}, {1})",
        derivative=("where(a == b, 0.5, not a < b)", "where(a == b, 0.5, not b < a)"),
        error=Spread.SELECTED,
        spellings=("max", "maximum"),
        fold=lambda a, b: b if b != b else max(a, b),
        commutes=True,
        note="passes NaN on",
    ),
    Function(
        "min",
        _AB,
        Kind.NUMBER,
        numpy=lambda np, a, b: np.minimum(a, b),
        torch="torch.minimum({0}, {1})",
        derivative=("where(a == b, 0.5, not a > b)", "where(a == b, 0.5, not b > a)"),
        error=Spread.SELECTED,
        spellings=("min", "minimum"),
        fold=lambda a, b: b if b != b else min(a, b),
        commutes=True,
        note="passes NaN on",
    ),
    Function(
        "clamp",
        ("x", "low", "high"),
        Kind.NUMBER,
        numpy=lambda np, x, low, high: np.minimum(np.maximum(x, low), high),
        torch="torch.clamp({0}, {1}, {2})",
        derivative=("x >= low and x <= high", "x < low and low < high", "x > high or high < low"),
        error=Spread.SELECTED,
        spellings=("clamp", "clip"),
        expansion="min(max(x, low), high)",
        integer_expansion="min(max(x, low), high)",
        note="passes NaN on",
    ),
    _rounding("round", "rint", round, note="to the even neighbour of a tie"),
    _rounding("floor", "floor", math.floor),
    _rounding("ceil", "ceil", math.ceil),
)

_EXPONENTIAL = (
    _of_float("sqrt", "0.5 / y", Spread.ROOT, fold=math.sqrt),
    _of_float(
        "rsqrt",
        "-0.5 * y / x",
        "2 * abs(y)",
        numpy=lambda np, x: 1 / np.sqrt(x),
        fold=lambda x: 1 / math.sqrt(x),
        # Rsqrt and Reciprocal are good to about three digits only.
        expansion="1 / sqrt(x)",
    ),
    _of_float("exp", "y", "y + FLUSHED", fold=math.exp),
    _of_float(
        "exp2",
        "y * ln(2)",
        "3 * y + FLUSHED",
        fold=lambda x: 2.0**x,
        expansion="""
            LN_2 = 0.6931472
            whole = clamp(round(x), -125, 127)
            exp((x - whole) * LN_2) * power_of_two(whole)
        """,
        note="exact for whole `x` from -125 to 127",
    ),
    _of_float(
        "expm1",
        "exp(x)",
        "3 * abs(y)",
        fold=math.expm1,
        expansion="""
            EXPM1_SERIES = 1, 0.5, 0.1666667, 0.04166667, 0.008333333, 0.001388889, 0.0001984127, 2.480159e-5
            where(abs(x) < 0.5, polynomial(x, EXPM1_SERIES) * x, exp(x) - 1)
        """,
    ),
    _of_float(
        "ln",
        "1 / x",
        numpy=lambda np, x: np.log(x),
        torch="torch.log({0})",
        spellings=("ln", "log"),
        fold=math.log,
    ),
    _of_float(
        "log2",
        "1 / (x * ln(2))",
        "3 * abs(y)",
        fold=math.log2,
        expansion="""
            LOG2_E = 1.442695
            whole = clamp(round(ln(x) * LOG2_E), -125, 125)
            ln(x * power_of_two(-whole)) * LOG2_E + whole
        """,
        note="exact for powers of two",
    ),
    _of_float(
        "log1p",
        "1 / (1 + x)",
        "4 * abs(y)",
        fold=math.log1p,
        # The quotient undoes the rounding of 1 + x.
        expansion="""
            near = x + 1
            where(near == 1, x, ln(near) * where(x < 1e8, x / (near - 1), 1))
        """,
    ),
)

# 1 + erf cancels below 0. The normal distribution's tail is exp(-a * a / 2) times a slow function, whose rational
# minimax fit is within 6e-8. `size` has no bound for a negative x, so that -inf gives NaN.
_GELU = """
            GELU_END = 15
            GELU_ABOVE = -49.3266, -43.04598, -17.93377, -3.960445, -0.3989477
            GELU_BELOW = 98.6532, 164.8059, 118.0365, 45.9374, 9.928067, 1
            size = abs(min(x, GELU_END))
            a = min(size, GELU_END)
            slow = polynomial(a, GELU_ABOVE) / polynomial(a, GELU_BELOW)
            {}
            relu(x) + slow * size * exp(high * high * -0.5)
"""

_ACTIVATIONS = (
    _of_float(
        "sigmoid",
        "y * (1 - y)",
        "3 * y + FLUSHED",
        numpy=_sigmoid,
        fold=lambda x: 1 / (1 + math.exp(-x)),
        expansion="1 / (exp(-x) + 1)",
    ),
    _of_float(
        "tanh",
        "1 - y * y",
        "3 * abs(y)",
        fold=math.tanh,
        # The library's Tanh subtracts 1 from an exponential, which loses every digit near 0. Below 0.75, five terms
        # of Lambert's continued fraction are within 2**-27.
        expansion="""
            TANH_ABOVE = 945, 105, 1
            TANH_BELOW = 945, 420, 15
            TANH_SPLIT = 0.5625
            square = x * x
            near = polynomial(square, TANH_ABOVE) / polynomial(square, TANH_BELOW) * x
            where(square < TANH_SPLIT, near, -2 / (exp(x * 2) + 1) + 1)
        """,
    ),
    _of_float(
        "erf",
        "exp(-x * x) * (2 / sqrt(pi))",
        "3 * abs(y)",
        numpy=lambda np, x: _by_element(np, math.erf, x),
        fold=math.erf,
        # Least-squares fits at Chebyshev nodes, each within 5e-8: of erf(x) / x - 1 in x * x, and of
        # ln(1 - erf(1 + t)) for t from 0 to 3.
        expansion="""
            ERF_NEAR = 0.1283792, -0.3761263, 0.112836, -0.02685433, 0.005189312, -0.0008018855, 7.882497e-05
            ERF_FAR = (-1.849606, -2.638967, -0.8431064, -0.04157149, 0.01007246,
                       -0.002050621, 0.0003188289, -3.267813e-05, 1.614062e-06)
            square = x * x
            below = exp(polynomial(min(abs(x) - 1, 3), ERF_FAR)) - 1
            where(square < 1, polynomial(square, ERF_NEAR) * x + x, where(x < 0, below, -below))
        """,
    ),
    _of_float(
        "softplus",
        "sigmoid(x)",
        "6 * y + FLUSHED",
        numpy=lambda np, x: np.logaddexp(x, 0),
        torch="torch.nn.functional.softplus({0}, threshold=50)",
        expansion="relu(x) + log1p(exp(-abs(x)))",
        note="`ln(1 + exp(x))`",
    ),
    _of_float(
        "silu",
        "sigmoid(x) * (1 + x * sigmoid(-x))",
        "6 * abs(y) + FLUSHED",
        numpy=lambda np, x: x * _sigmoid(np, x),
        torch="torch.nn.functional.silu({0})",
        # In two factors, as exp(x) underflows before x * exp(x) does.
        expansion="""
            root = exp(min(x, 0) * 0.5)
            x * root * root / (exp(-abs(x)) + 1)
        """,
        note="`x * sigmoid(x)`",
    ),
    _of_float(
        "gelu",
        "where(abs(x) < 1e-18, 0.5, y / x) + x * exp(-0.5 * x * x) / sqrt(2 * pi)",
        "10 * abs(y) + FLUSHED",
        numpy=lambda np, x: 0.5 * x * _by_element(np, math.erfc, -x * math.sqrt(0.5)),
        torch="torch.nn.functional.gelu({0})",
        # The square of `high` is exact, which the exponential needs. That of a 16-bit float is so already.
        expansion=_GELU.format(
            """
            high = cast(a, float16)
            slow = slow * exp((high - a) * (high + a) * 0.5)
            """
        ),
        short_expansions=dict.fromkeys(("float16", "bfloat16"), _GELU.format("high = a")),
        # A minimax fit to the logarithm of the tail, within 0.005 ULP of the result. It falls without end.
        rounded_expansions={
            "float16": """
            GELU_END = 15
            GELU_LOG_TAIL = (-0.6931449, -0.7979586, -0.317899, -0.03722979,
                             0.005778381, -0.0006038492, 3.574821e-05, -8.165991e-07)
            tail = exp(polynomial(abs(x), GELU_LOG_TAIL)) * min(x, GELU_END)
            max(tail, x - tail)
            """
        },
        note="`x * (1 + erf(x / sqrt(2))) / 2`",
    ),
    _of_float(
        "gelu_tanh",
        """
            scale = sqrt(8 / pi)
            z = scale * (x + 0.044715 * x * x * x)
            sigmoid(z) * (1 + x * sigmoid(-z) * scale * (1 + 3 * 0.044715 * x * x))
        """,
        "(6 + abs(x)) * abs(y) + FLUSHED",
        numpy=lambda np, x: x * _sigmoid(np, math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
        torch='torch.nn.functional.gelu({0}, approximate="tanh")',
        # It is x * sigmoid(z), for a cubic z. Rounding z would cost as many ULP as z is large. So z is an exact
        # cubic of the nearest quarter, in units of 2**-16, and a small rest.
        expansion="""
            GELU_TANH_END = 14
            GELU_TANH_LINEAR = 1.595769
            GELU_TANH_CUBIC = 0.07135482
            GELU_TANH_UNITS = 26145, 73
            GELU_TANH_REST = 1.240362e-6, 1.027403e-6
            a = min(abs(x), GELU_TANH_END)
            quarters = round(a * 4)
            high = quarters * 0.25
            square = quarters * quarters
            root = exp(polynomial(square, GELU_TANH_UNITS) * quarters * -0.00390625 * 0.001953125)
            slope = ((a + high) * a + high * high) * GELU_TANH_CUBIC + GELU_TANH_LINEAR
            most = exp((high - a) * slope - polynomial(square, GELU_TANH_REST) * quarters) * root
            tail = most * min(x, GELU_TANH_END) * root / (most * root + 1)
            max(tail, x - tail)
        """,
        note="the tanh approximation of `gelu`",
    ),
)

_PERIODIC = (
    _of_float(
        "sin",
        "cos(x)",
        "abs(y) + min(abs(x), 1) + 8 * (abs(x) > 65504)",
        fold=math.sin,
        expansion="near_sin(near_angle(x))",
        # Every finite float16 is a near angle. The sum turns infinity into NaN.
        short_expansions={"float16": "near_sin(x * 0 + x)"},
    ),
    _of_float(
        "cos",
        "-sin(x)",
        "abs(y) + 1 + 8 * (abs(x) > 65504)",
        fold=math.cos,
        expansion="near_cos(near_angle(x))",
        short_expansions={"float16": "near_cos(x * 0 + x)"},
    ),
)

_REDUCTIONS = (
    _reduction("sum", "add", lambda _, x: x.sum(-1, keepdims=True), "1", Spread.SUMMED),
    _reduction("mean", "add", lambda _, x: x.sum(-1, keepdims=True) / x.shape[-1], "1 / n", Spread.AVERAGED),
    _reduction(
        "prod",
        "mul",
        lambda _, x: x.prod(-1, keepdims=True),
        "where(x == 0, where(sum(x == 0) == 1, prod(where(x == 0, 1, x)), 0), y / x)",
        Spread.MULTIPLIED,
    ),
    _reduction(
        "amax",
        "max",
        lambda np, x: x.max(-1, keepdims=True, initial=_ends(np, x)[0]),
        "(x == y) / sum(x == y)",
        Spread.EXTREME,
    ),
    _reduction(
        "amin",
        "min",
        lambda np, x: x.min(-1, keepdims=True, initial=_ends(np, x)[1]),
        "(x == y) / sum(x == y)",
        Spread.EXTREME,
    ),
)

_SHORTHANDS = (
    Shorthand(
        "softmax",
        """
            grown = exp(x - amax(x))
            grown / sum(grown)
        """,
        "torch.softmax({0}, -1)",
        keeps_width=True,
    ),
    Shorthand(
        "log_softmax",
        """
            shifted = x - amax(x)
            shifted - ln(sum(exp(shifted)))
        """,
        "torch.log_softmax({0}, -1)",
        keeps_width=True,
    ),
    Shorthand(
        "logsumexp",
        """
            shift = where(isinf(amax(x)), 0, amax(x))
            ln(sum(exp(x - shift))) + shift
        """,
        "torch.logsumexp({0}, -1, keepdim=True)",
    ),
    Shorthand(
        "var",
        # The mean of `centred` is the rounding error of the first mean.
        """
            centred = x - mean(x)
            relu(mean(centred * centred) - mean(centred) * mean(centred))
        """,
        "torch.var({0}, -1, correction=0, keepdim=True)",
        note="divides by the length, as NumPy does, and not by one less",
    ),
    # Compared with a float, so that the vector unit reduces the row: it reduces no integers.
    Shorthand("any", "amax(x != 0) > 0.5", "torch.any({0}, -1, keepdim=True)"),
    Shorthand("all", "amin(x != 0) > 0.5", "torch.all({0}, -1, keepdim=True)"),
)

_STEPS = (
    # The divisor is neither 0 nor -1, and a shift is less than the width.
    # Their expansions hold for 32 bits.
    Step(
        "quotient",
        _AB,
        Kind.INTEGER,
        operator.floordiv,
        # A rounded quotient of floats leaves a rest of at most 2**9 more than half the divisor, and a second one
        # leaves less than the divisor. Of that, only the sign counts.
        integer_expansion="""
            divisor = cast(b, float32)
            first = cast(cast(a, float32) / divisor, INTEGER)
            rest = a - first * b
            second = cast(cast(rest, float32) / divisor, INTEGER)
            first + second + cast(floor(cast(rest - second * b, float32) / divisor), INTEGER)
        """,
    ),
    # int32 holds -2**31, but not 2**31.
    Step(
        "shift_up",
        _AB,
        Kind.INTEGER,
        operator.lshift,
        integer_expansion="cast(-power_of_two(cast(b, float32)), INTEGER) * -a",
    ),
    Step(
        "shift_down",
        _AB,
        Kind.INTEGER,
        operator.rshift,
        integer_expansion="""
            for places in 1, 2, 4, 8, 16:
                a = where(b & places == 0, a, shift_down(a, places))
            a
        """,
    ),
    # For a whole x. The exponential is near enough for eight bits to round to the power itself.
    Step(
        "power_of_two",
        _X,
        Kind.FLOAT,
        lambda x: 2.0**x,
        """
            LN_2 = 0.6931472
            cast(exp(x * LN_2), bfloat16)
        """,
    ),
    # Ascend C documents Sin and Cos only within NEAR_ANGLE.
    Step("near_sin", _X, Kind.FLOAT, math.sin),
    Step("near_cos", _X, Kind.FLOAT, math.cos),
    # x, or the same angle within that range. x is cut into five digits of 29 bits, from 2**100 down. What a unit of
    # each digit turns, less whole turns, is TURN_n / 2**32 turns and TURN_REST_n radians. Products of int32 wrap
    # around, which drops whole turns exactly.
    Step(
        "near_angle",
        _X,
        Kind.FLOAT,
        expansion="""
            NEAR_ANGLE = 65504
            FIRST_DIGIT = 7.888609e-31
            NEXT_DIGIT = 5.368709e8
            RADIANS_PER_UNIT = 1.462918e-9
            TURN = -724338941, -2064975297, 1142237692, -870616462, 10430
            TURN_REST = 6.259711e-10, -5.108311e-10, 2.248268e-10, 1.866442e-10, 5.534957e-10
            left = x * FIRST_DIGIT
            units = cast(round(left), int32) * TURN[0]
            rest = round(left) * TURN_REST[0]
            for digit in 1, 2, 3, 4:
                left = (left - round(left)) * NEXT_DIGIT
                units = units + cast(round(left), int32) * TURN[digit]
                rest = rest + round(left) * TURN_REST[digit]
            where(abs(x) > NEAR_ANGLE, cast(units, float32) * RADIANS_PER_UNIT + rest, x)
        """,
    ),
)

# By the manual's headings.
GROUPS = {
    "Arithmetic": _ARITHMETIC,
    "Integers": _INTEGERS,
    "Conditions": _CONDITIONS,
    "Piecewise": _PIECEWISE,
    "Roots, powers and logarithms": _EXPONENTIAL,
    "Activations": _ACTIVATIONS,
    "Angles": _PERIODIC,
    "Reductions": _REDUCTIONS,
}

FUNCTIONS = {function.name: function for group in GROUPS.values() for function in group}
SHORTHANDS = {shorthand.name: shorthand for shorthand in _SHORTHANDS}
OPERATIONS: dict[str, Function | Step] = {**FUNCTIONS, **{step.name: step for step in _STEPS}}

SPELLINGS = {spelling: function.name for function in FUNCTIONS.values() for spelling in function.spellings}
OPERATORS = {function.operator: function.name for function in FUNCTIONS.values() if function.operator}
COMBINE = {function.name: function.combines for function in _REDUCTIONS}
REDUCTIONS = frozenset(COMBINE)
