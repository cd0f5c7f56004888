"""Rewrites a formula in what `T.tile` has. It lacks tanh, erf, conditions as values, and most integer work.

Beside the instructions of `T.tile`, and the reductions, the result has:

    scalar            the Python in `value`, which the scalar unit evaluates
    load              a Window, in the type that it is stored in
    fill              a scalar in every element
    spread, repeat    a value per row along the columns; one row down all the rows
    cast              to the node's dtype, in the mode in `value`; without a mode, element by element
    pick              compare the first two operands as `value` says, then select the third or the fourth
    branch            a scalar condition and two values, of which only one is computed
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from opreg.backend import COMPARISONS, ONE, REDUCTIONS, Level, Node, Program, Store, Window, integer_range
from opreg.hardware import DTYPES

from .interface import Interface
from .text import literal

FLOAT = "float32"

# Least-squares fits at Chebyshev nodes, lowest power first, each within 5e-8. The fork prints seven digits.
_TANH_END = 0.625
_TANH = (-0.3333333, 0.1333278, -0.0538525, 0.02100364, -0.006104942)  # (tanh(x) / x - 1) / x**2, in x**2
_ERF = (
    0.1283792,
    -0.3761263,
    0.112836,
    -0.02685433,
    0.005189312,
    -0.0008018855,
    7.882497e-05,
)  # erf(x) / x - 1
_LOG_ERFC = (  # ln(1 - erf(1 + t)), for t from 0 to 3
    *(-1.849606, -2.638967, -0.8431064, -0.04157149, 0.01007246),
    *(-0.002050621, 0.0003188289, -3.267813e-05, 1.614062e-06),
)

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SYMBOLS |= {"eq": "==", "ne": "!="}
SCALAR_FORMS = {"neg": "-{}", "and": "T.And({}, {})", "or": "T.Or({}, {})", "not": "T.Not({})"}
SCALAR_FORMS |= {"where": "T.Select({}, {}, {})", "to_float": 'T.cast({}, "float32")'}
SCALAR_FORMS |= {op: f"{{}} {symbol} {{}}" for op, symbol in _SYMBOLS.items()}
_MODES = {"round": "CAST_RINT", "floor": "CAST_FLOOR", "ceil": "CAST_CEIL"}

# The next type on the way from one to another, where Cast has no direct conversion.
_VIA = {
    **{(small, wide): "float16" for small in ("int8", "uint8") for wide in (FLOAT, "int32", "int64")},
    **{(wide, small): FLOAT for small in ("int8", "uint8") for wide in ("int32", "int64")},
    **{(FLOAT, small): "float16" for small in ("int8", "uint8")},
    **{(short, whole): FLOAT for short in ("int16", "float16") for whole in ("int32", "int64")},
    **{(unsigned, FLOAT): "int64" for unsigned in ("uint16", "uint32")},
    ("int64", "int16"): "int32",
}
_EXACT = {
    ("float16", FLOAT),
    ("bfloat16", FLOAT),
    ("int16", FLOAT),
    ("int8", "float16"),
    ("uint8", "float16"),
}
_EXACT |= {("int32", "int64"), ("int64", "int32"), ("int32", "int16")}


@dataclass(frozen=True, eq=False, repr=False)
class Value(Node):
    """A node with the type of its buffer. A `thin` one has a single row."""

    args: tuple[Value, ...] = ()
    dtype: str = FLOAT
    thin: bool = False


class Rewriter:
    """`bindings` are the scalars that the kernel computes first."""

    def __init__(self, program: Program, interface: Interface) -> None:
        self.interface = interface
        self.integer = f"int{program.bits}"
        self.flat = program.layout.flat
        self.bindings: list[tuple[str, str]] = []
        self._values: dict[tuple[object, ...], Value] = {}
        self._done: dict[Node, Value] = {}
        self._tests: dict[Value, tuple[str, Value, Value, bool]] = {}  # the comparison behind a 0 or 1
        for node in program.nodes:
            self._done[node] = self._rewrite(node, *(self._done[arg] for arg in node.args))
        self.program = replace(program, stores=tuple(map(self._store, program.stores)))

    def _make(self, op: str, *args: Value, value: Any = None, dtype: str = "", **more: Any) -> Value:
        fields = {"level": max((arg.level for arg in args), default=Level.SCALAR), **more}
        made = Value(op, args, value, dtype=dtype or args[-1].dtype, **fields)
        return self._values.setdefault((op, args, repr(value), made.dtype, made.level, made.thin), made)

    def _scalar(self, text: str, dtype: str) -> Value:
        return self._make("scalar", value=text, dtype=dtype)

    def _bound(self, text: str, dtype: str) -> Value:
        name = next((name for name, known in self.bindings if known == text), f"s{len(self.bindings)}")
        self.bindings += [(name, text)] * ((name, text) not in self.bindings)
        return self._scalar(name, dtype)

    def _number(self, number: Any, dtype: str = FLOAT) -> Value:
        if dtype == FLOAT and math.isnan(number):  # the fork's C++ has no name for it
            return self._apply("mul", self._lift(self._number(math.inf), Level.ROW), 0.0)
        if dtype == FLOAT:
            number = math.copysign(math.inf, number) if abs(number) > 3.4028235e38 else float(number)
            return self._scalar(literal(number, 'T.infinity("float32")'), dtype)
        return self._scalar(f"T.int64({number})" if dtype == "int64" else str(int(number)), dtype)

    def _lift(self, operand: Value, level: Level) -> Value:
        """The operand in a buffer of that level."""
        if operand.dtype == "bool":
            operand = self._bound(f"T.Select({operand.value}, 1.0, 0.0)", FLOAT)
        if operand.level >= level:
            return operand
        return self._make("fill" if operand.op == "scalar" else "spread", operand, level=level)

    def _apply(
        self, op: str, *operands: Value | float, value: Any = None, scalar: tuple[int, ...] = ()
    ) -> Value:
        """An instruction. Its operands are made tiles, but for scalars where it takes one."""
        dtype = next(each.dtype for each in reversed(operands) if isinstance(each, Value))
        args = [each if isinstance(each, Value) else self._number(each, dtype) for each in operands]
        if op in ("add", "mul", "max", "min"):
            args, scalar = sorted(args, key=lambda arg: arg.op == "scalar"), (1,)
        level = max(Level.ROW, *(arg.level for arg in args))
        keep = [i in scalar and arg.op == "scalar" and arg.dtype != "bool" for i, arg in enumerate(args)]
        return self._make(
            op, *(a if k else self._lift(a, level) for a, k in zip(args, keep, strict=True)), value=value
        )

    def _pick(
        self, mode: str, a: Value, b: Value | float, chosen: Value | float, otherwise: Value | float
    ) -> Value:
        return self._apply("pick", a, b, chosen, otherwise, value=mode, scalar=(1, 3))

    def _cast(self, operand: Value, dtype: str) -> Value:
        pair = operand.dtype, dtype
        if operand.dtype == dtype:
            return operand
        if pair in _VIA:
            return self._cast(self._cast(operand, _VIA[pair]), dtype)
        mode = None if {"uint16", "uint32"} & set(pair) else "CAST_NONE" if pair in _EXACT else "CAST_RINT"
        return self._make("cast", self._lift(operand, Level.ROW), value=mode, dtype=dtype, thin=operand.thin)

    def _rewrite(self, node: Node, *args: Value) -> Value:
        dtype = {"int": self.integer, "float": FLOAT}.get(node.type, node.type)
        if not args:
            return self._leaf(node, dtype)
        if args[0].dtype == "str":
            return self._bound(f"{self.interface.condition(node)} != 0", "bool")
        folded_out = all(arg.op == "const" for arg in node.args)  # such as 1 / 0
        if node.op in SCALAR_FORMS and all(arg.op == "scalar" for arg in args) and not folded_out:
            return self._bound(SCALAR_FORMS[node.op].format(*(arg.value for arg in args)), dtype)
        if node.op in REDUCTIONS:
            return self._make(node.op, self._lift(args[0], Level.ELEMENT), value=node.value, level=Level.ROW)
        if node.op in COMPARISONS:
            return self._compare(node.op, *args)
        if node.op in _MODES:
            return self._apply("cast", args[0], value=_MODES[node.op])
        if node.op in ("to_int", "narrow"):
            return self._convert(args[0], node.value.name, dtype)
        method = getattr(self, f"_op_{node.op}", None)
        return method(*args) if method else self._apply(node.op, *args)

    def _leaf(self, node: Node, dtype: str) -> Value:
        if node.op == "load":
            return self._load(node.value, dtype, node.level)
        if dtype == "str":
            return self._make(node.op, value=node.value, dtype=dtype)
        if node.op == "const":
            return (
                self._scalar(str(node.value), dtype) if dtype == "bool" else self._number(node.value, dtype)
            )
        name, is_float = (
            self.interface.named(node.value)
            if node.op == "name"
            else (self.interface.extent(node.value), False)
        )
        if is_float or dtype == "int32":
            return self._scalar(name, dtype)
        return self._bound(f"{name} != 0" if dtype == "bool" else f'T.cast({name}, "{dtype}")', dtype)

    def _load(self, window: Window, dtype: str, level: Level) -> Value:
        view = self.interface.reads[window.tensor]
        thin = view.single and level == Level.ELEMENT
        loaded = self._cast(
            self._make("load", value=window, dtype=view.storage, level=level, thin=thin), dtype
        )
        loaded = self._make("repeat", loaded) if thin else loaded
        if view.narrow:
            column = self._make("load", value=window._replace(width=ONE), dtype=view.storage, level=Level.ROW)
            loaded = self._op_where(
                self._bound(f"{view.cols} == 1", "bool"), self._cast(column, dtype), loaded
            )
        if view.default is None:
            return loaded
        return self._op_where(
            self._bound(f"{view.rows} > 0", "bool"), loaded, self._number(view.default, dtype)
        )

    def _store(self, store: Store) -> Store:
        view, value = self.interface.writes[store.window.tensor], self._done[store.value]
        if value.dtype == FLOAT and view.dtype.kind in ("int", "uint"):
            value = self._convert(value, view.storage, view.storage)
        is_column = not view.cols and not self.flat
        return Store(
            store.window,
            self._cast(self._lift(value, Level.ROW if is_column else Level.ELEMENT), view.storage),
        )

    def _convert(self, operand: Value, through: str, dtype: str) -> Value:
        """What a store to the type `through` keeps of a float, as `dtype`."""
        if DTYPES[through].kind == "float":
            return self._cast(self._cast(operand, through), dtype)
        number = self._pick("EQ", operand, operand, operand, 0.0)
        low, high = integer_range(DTYPES[through])
        if high < 2**16:
            whole = self._apply(
                "cast", self._apply("min", self._apply("max", number, low), high), value="CAST_RINT"
            )
            return self._cast(self._cast(whole, "int32") if dtype == "uint16" else whole, dtype)
        whole = self._cast(number, "int32" if through == "int32" else "int64")
        if through == "uint32":
            whole = self._apply("min", self._apply("max", whole, low), high)
        return self._cast(whole, dtype)

    def _compare(self, op: str, a: Value, b: Value) -> Value:
        test = ("EQ" if op == "ne" else op.upper(), a, b, op == "ne")
        if a.dtype != FLOAT:
            # Integers compare only for equality, so test a difference that is 0 or not, whatever its size.
            a, b = (b, a) if op in ("gt", "le") else (a, b)
            gap = self._apply(
                "sub", a if op in ("eq", "ne") else self._apply("max", a, b), b if op in ("eq", "ne") else a
            )
            test = ("EQ", self._cast(gap, FLOAT), self._number(0), op in ("ne", "lt", "gt"))
        truth = self._pick(test[0], test[1], test[2], float(not test[3]), float(test[3]))
        self._tests[truth] = test
        return truth

    def _op_where(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        if condition.op == "scalar":
            level = max(Level.ROW, chosen.level, otherwise.level)
            sides = [each if each.op == "scalar" else self._lift(each, level) for each in (chosen, otherwise)]
            return self._make("branch", condition, *sides, level=level)
        if chosen.dtype != FLOAT:
            step = self._apply(
                "mul", self._cast(condition, chosen.dtype), self._apply("sub", chosen, otherwise)
            )
            return self._apply("add", step, otherwise)
        mode, a, b, inverted = self._tests.get(condition) or ("EQ", condition, self._number(0), True)
        return self._pick(mode, a, b, *((otherwise, chosen) if inverted else (chosen, otherwise)))

    def _op_and(self, a: Value, b: Value) -> Value:
        return self._apply("mul", a, b)

    def _op_or(self, a: Value, b: Value) -> Value:
        return self._apply("max", a, b)

    def _op_not(self, a: Value) -> Value:
        return self._apply("add", self._op_neg(a), 1)

    def _op_to_float(self, a: Value) -> Value:
        return self._cast(a, FLOAT)

    def _op_neg(self, a: Value) -> Value:
        return self._apply("mul", a, -1)

    def _op_abs(self, a: Value) -> Value:
        return self._apply("abs", a) if a.dtype == FLOAT else self._apply("max", a, self._op_neg(a))

    def _op_relu(self, a: Value) -> Value:
        return self._apply("max", a, 0)

    def _op_rsqrt(self, a: Value) -> Value:
        """The instruction of that name is good to about three digits."""
        return self._apply("div", 1, self._apply("sqrt", a))

    def _op_sigmoid(self, a: Value) -> Value:
        return self._apply("div", 1, self._apply("add", self._apply("exp", self._op_neg(a)), 1))

    def _polynomial(self, x: Value, coefficients: tuple[float, ...]) -> Value:
        total = self._apply("mul", x, coefficients[-1])
        for coefficient in coefficients[-2:0:-1]:
            total = self._apply("mul", self._apply("add", total, coefficient), x)
        return self._apply("add", total, coefficients[0])

    def _op_tanh(self, x: Value) -> Value:
        square = self._apply("mul", x, x)
        correction = self._apply("mul", self._apply("mul", self._polynomial(square, _TANH), square), x)
        grown = self._apply("add", self._apply("exp", self._apply("mul", x, 2)), 1)
        far = self._apply("add", self._apply("div", -2, grown), 1)
        return self._pick("LT", square, _TANH_END**2, self._apply("add", correction, x), far)

    def _op_erf(self, x: Value) -> Value:
        square = self._apply("mul", x, x)
        near = self._apply("add", self._apply("mul", self._polynomial(square, _ERF), x), x)
        beyond = self._apply("min", self._apply("add", self._apply("abs", x), -1), 3)
        below = self._apply("add", self._apply("exp", self._polynomial(beyond, _LOG_ERFC)), -1)
        return self._pick("LT", square, 1.0, near, self._pick("LT", x, 0.0, below, self._op_neg(below)))
