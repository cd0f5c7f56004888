"""Rewrites a formula in what `T.tile` has. The core expands the functions that it lacks. What remains is that
it has no conditions as values, and little integer work.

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

from opreg.backend import (
    ONE,
    REDUCTIONS,
    Level,
    Node,
    Program,
    Store,
    Window,
    cast_route,
    expand,
    integer_range,
    ordered,
)
from opreg.hardware import DTYPES

from .interface import Interface
from .text import literal

FLOAT = "float32"

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SYMBOLS |= {"eq": "==", "ne": "!="}
# No instruction does these for 32 bits or more, so tiles too go through them element by element.
INTEGER_FORMS = {
    "quotient": "T.floordiv({}, {})",
    "shift_up": "{} << {}",
    "shift_down": "{} >> {}",
    "bitand": "{} & {}",
    "bitor": "{} | {}",
}
SCALAR_FORMS = {"neg": "-{}", "and": "T.And({}, {})", "or": "T.Or({}, {})", "not": "T.Not({})"}
SCALAR_FORMS |= {"where": "T.Select({}, {}, {})", **INTEGER_FORMS}
SCALAR_FORMS |= {op: f"{{}} {symbol} {{}}" for op, symbol in _SYMBOLS.items()}
# An integer scalar that may wrap around states its width.
_WRAPPING = ("add", "sub", "mul", "neg", "shift_up")
_MODES = {"round": "CAST_RINT", "floor": "CAST_FLOOR", "ceil": "CAST_CEIL"}
_COMPARE_MODES = {"lt": "LT", "le": "LE", "gt": "GT", "ge": "GE", "eq": "EQ", "ne": "EQ"}
# The instructions of T.tile, where they are named otherwise than the operation.
_RENAMED = {"near_sin": "sin", "near_cos": "cos"}
_FOR_INTEGERS = {"add", "sub", "mul", "max", "min", "eq", "ne", "where", *INTEGER_FORMS}
_FOR_OTHERS = {"add", "sub", "mul", "div", "pow", "max", "min", "abs", "exp", "ln", "sqrt", *_RENAMED}
_FOR_OTHERS |= {"and", "or", "not", "where", *_MODES, *_COMPARE_MODES}


def _has_instruction(node: Node) -> bool:
    if node.level == Level.SCALAR and all(map(_suits_scalar_unit, ordered([node]))):
        return True
    return node.op in (_FOR_INTEGERS if node.args[-1].is_integer else _FOR_OTHERS)


def _suits_scalar_unit(node: Node) -> bool:
    """The fork's C++ has no name for NaN, and its compiler refuses what could not be folded, such as 1 / 0."""
    if not node.args:
        return node.op != "const" or node.type != "float" or not math.isnan(node.value)
    return node.op in (*SCALAR_FORMS, "from_int") and any(arg.op != "const" for arg in node.args)


@dataclass(frozen=True, eq=False, repr=False)
class Value(Node):
    """A node with the type of its buffer. A `thin` one has a single row."""

    args: tuple[Value, ...] = ()
    dtype: str = FLOAT
    thin: bool = False


class Rewriter:
    """`bindings` are the scalars that the kernel computes first."""

    def __init__(self, program: Program, interface: Interface) -> None:
        program = expand(program, _has_instruction)
        self.interface = interface
        self._origin = ""
        self.flat = program.layout.flat
        self.bindings: list[tuple[str, str]] = []
        self._values: dict[tuple[object, ...], Value] = {}
        self._done: dict[Node, Value] = {}
        self._tests: dict[Value, tuple[str, Value, Value, bool]] = {}  # the comparison behind a 0 or 1
        for node in program.nodes:
            self._origin = node.origin
            self._done[node] = self._rewrite(node, *(self._done[arg] for arg in node.args))
        self.program = replace(program, stores=tuple(map(self._store, program.stores)))

    def _make(self, op: str, *args: Value, value: Any = None, dtype: str = "", **more: Any) -> Value:
        fields = {
            "level": max((arg.level for arg in args), default=Level.SCALAR),
            "origin": self._origin,
            **more,
        }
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

    def _cast(self, operand: Value, dtype: str, *, whole: bool = False) -> Value:
        for step in cast_route(DTYPES[operand.dtype], DTYPES[dtype], whole=whole):
            mode = "CAST_RINT" if step.rounds else "CAST_NONE"
            lifted = self._lift(operand, Level.ROW)
            operand = self._make(
                "cast", lifted, value=None if step.serial else mode, dtype=step.dtype.name, thin=operand.thin
            )
        return operand

    def _rewrite(self, node: Node, *args: Value) -> Value:
        dtype = FLOAT if node.type == "float" else node.type
        if not args:
            return self._leaf(node, dtype)
        if args[0].dtype == "str":
            return self._bound(f"{self.interface.condition(node)} != 0", "bool")
        if all(arg.op == "scalar" for arg in args) and _suits_scalar_unit(node):
            text = SCALAR_FORMS.get(node.op, "{}").format(*(arg.value for arg in args))
            if node.op == "from_int" or (node.is_integer and node.op in _WRAPPING):
                text = f'T.cast({text}, "{dtype}")'
            return self._bound(text, dtype)
        if node.op in REDUCTIONS:
            return self._make(node.op, self._lift(args[0], Level.ELEMENT), value=node.value, level=Level.ROW)
        return self._elementwise(node, dtype, *args)

    def _elementwise(self, node: Node, dtype: str, *args: Value) -> Value:
        match node.op:
            case "to_int" | "narrow":
                return self._convert(args[0], node.value.name, dtype)
            case "from_int":
                return self._cast(args[0], dtype)
            case "where":
                return self._where(*args)
            case "and" | "or":
                return self._apply("mul" if node.op == "and" else "max", *args)
            case "not":
                mode, a, b, inverted = self._test_of(args[0])
                return self._truth(mode, a, b, not inverted)
        if node.op in _COMPARE_MODES:
            return self._compare(node.op, *args)
        if node.op in _MODES:
            return self._apply("cast", args[0], value=_MODES[node.op])
        if node.op in INTEGER_FORMS:
            return self._apply(node.op, *args, scalar=(0, 1))
        return self._apply(_RENAMED.get(node.op, node.op), *args)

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
            loaded = self._where(self._bound(f"{view.cols} == 1", "bool"), self._cast(column, dtype), loaded)
        if view.default is None:
            return loaded
        return self._where(self._bound(f"{view.rows} > 0", "bool"), loaded, self._number(view.default, dtype))

    def _store(self, store: Store) -> Store:
        view, value = self.interface.writes[store.window.tensor], self._done[store.value]
        self._origin = store.origin
        if value.dtype == FLOAT and view.dtype.kind in ("int", "uint"):
            value = self._convert(value, view.storage, view.storage)
        is_column = not view.cols and not self.flat
        return store._replace(
            value=self._cast(
                self._lift(value, Level.ROW if is_column else Level.ELEMENT),
                view.storage,
                whole=view.dtype.kind == "bool",
            )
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
            return self._cast(whole, dtype, whole=True)
        whole = self._cast(number, "int32" if through == "int32" else "int64")
        if through == "uint32":
            whole = self._apply("min", self._apply("max", whole, low), high)
        return self._cast(whole, dtype)

    def _compare(self, op: str, a: Value, b: Value) -> Value:
        if a.dtype != FLOAT:
            # The difference of two integers is 0 or not, whatever its size.
            a, b = self._cast(self._apply("sub", a, b), FLOAT), self._number(0)
        return self._truth(_COMPARE_MODES[op], a, b, op == "ne")

    def _truth(self, mode: str, a: Value, b: Value, inverted: bool) -> Value:
        """A comparison, or its opposite, as 0 or 1."""
        truth = self._pick(mode, a, b, float(not inverted), float(inverted))
        self._tests[truth] = mode, a, b, inverted
        return truth

    def _test_of(self, condition: Value) -> tuple[str, Value, Value, bool]:
        return self._tests.get(condition) or ("EQ", condition, self._number(0), True)

    def _where(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        if condition.op == "scalar":
            level = max(Level.ROW, chosen.level, otherwise.level)
            sides = [each if each.op == "scalar" else self._lift(each, level) for each in (chosen, otherwise)]
            return self._make("branch", condition, *sides, level=level)
        if chosen.dtype != FLOAT:
            step = self._apply(
                "mul", self._cast(condition, chosen.dtype), self._apply("sub", chosen, otherwise)
            )
            return self._apply("add", step, otherwise)
        mode, a, b, inverted = self._test_of(condition)
        return self._pick(mode, a, b, *((otherwise, chosen) if inverted else (chosen, otherwise)))
