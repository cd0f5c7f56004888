"""Turns a formula into typed elementwise operations and reductions, for one choice of dtypes.

Slices and `concat` are gone from the result: a load reads a window of a tensor's rows, and an output is
stored in one or more windows. The operands of an operation have one type, but for the condition of `where`.
They may differ in level, and then broadcast. A backend can compute SCALAR nodes once, on the host.

    const                     a float, int, bool or str in `value`
    name                      an attr or a dimension, converted to the node's type
    extent                    an Extent, converted to the node's type
    load                      a Window, converted to the node's type; the tensor's `default` if it is absent.
                              Its level is ROW if its width is 1
    add sub mul neg abs relu max min                 float or int; max, min and relu pass NaN on
    div pow exp ln sqrt rsqrt tanh sigmoid erf sin cos round floor ceil      float; round is half to even
    lt le gt ge eq ne         bool, from two numbers or two strs
    and or not                bool, from bools
    where                     a bool, then two numbers. A SCALAR condition can be a branch
    to_float                  from an int
    to_int                    from a float, as a store to the DType in `value` would round and saturate it
    narrow                    a float, rounded to the float DType in `value`
    sum amax amin             ROW, from an ELEMENT operand whose width, an Extent, is in `value`. It may be 0
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

from opreg.errors import UserError
from opreg.formula.extents import ONE, ZERO, Extent
from opreg.formula.fold import Builder
from opreg.formula.graph import COMPARISONS, LOGIC, REDUCTIONS, Level, Node, Type, ordered
from opreg.formula.layout import Layout
from opreg.formula.parse import Formula
from opreg.formula.types import Use, assign_types, integer_range
from opreg.hardware import DType

MAX_PIECES = 32
MAX_NODES = 20_000
_MAX_EXTENT_TEXT = 400

COMBINE = {"sum": "add", "amax": "max", "amin": "min"}
_JUMPS = frozenset({"round", "floor", "ceil", "cast", *COMPARISONS})


class Window(NamedTuple):
    """The same columns of every row of a tensor."""

    tensor: str
    start: Extent
    width: Extent


class Store(NamedTuple):
    """Writes a float or an int, converted to the tensor's type. A value below ELEMENT level fills the window.

    A float still has to be rounded and saturated. An int is already within the type's range.
    """

    window: Window
    value: Node


@dataclass(frozen=True)
class Program:
    """What one variant computes. Its integers have `bits` bits."""

    layout: Layout
    dtypes: Mapping[str, DType]
    bits: int
    stores: tuple[Store, ...]

    @property
    def nodes(self) -> list[Node]:
        """Every node, operands first."""
        return ordered(store.value for store in self.stores)


# Several hooks ask for the same variant's program. Each lives as long as its formula.
_PROGRAMS: WeakKeyDictionary[Formula, dict[tuple[tuple[str, DType], ...], Program]] = WeakKeyDictionary()


def lower(formula: Formula, dtypes: Mapping[str, DType]) -> Program:
    """The program for these types, made once. Raises UserError if slices of `concat` multiply beyond the limits."""
    programs = _PROGRAMS.setdefault(formula, {})
    key = tuple(dtypes.items())
    if key not in programs:
        programs[key] = _Lowering(formula, dtypes).run()
    return programs[key]


def identity(reduction: str, type_: Type, bits: int) -> float:
    """What a reduction gives for an empty row."""
    if reduction == "sum":
        return 0
    if type_ == "float":
        return -math.inf if reduction == "amax" else math.inf
    return -(1 << bits - 1) if reduction == "amax" else (1 << bits - 1) - 1


class _Piece(NamedTuple):
    start: Extent
    width: Extent
    node: Node


class _Lowering:
    def __init__(self, formula: Formula, dtypes: Mapping[str, DType]) -> None:
        self.formula = formula
        self.layout = formula.layout
        self.dtypes = dtypes
        self.typing = assign_types(formula, dtypes)
        # One rounding more or less is harmless, unless it decides which side of a jump a value lands on.
        jumps = any(node.op in _JUMPS for node, _ in self.typing.operands)
        quantised = any(dtypes[name].kind != "float" for name in self.typing.outputs)
        self.build = Builder(self.typing.bits, exact_division=jumps or quantised)

    def run(self) -> Program:
        values: dict[Use, list[_Piece]] = {}
        for (node, integer), operands in self.typing.operands.items():
            pieces = self.pieces(node, _number(integer), [values[each] for each in operands], operands)
            if self.layout.widths[node] == ONE and [piece.width for piece in pieces] != [ONE]:
                # One column is one value, which broadcasts: that of whichever piece turns out to hold it.
                pieces = [_Piece(ZERO, ONE, self.reduced("sum", _number(integer), pieces))]
            values[node, integer] = pieces
            self.check_size(node, pieces)
        stores = []
        for name, use in self.typing.outputs.items():
            pieces = values[use]
            if self.layout.widths[use[0]] == ONE:
                pieces = [pieces[0]._replace(width=self.layout.columns[name])]
            for start, width, node in pieces:
                stores.append(Store(Window(name, start, width), self.stored(node, use[1], self.dtypes[name])))
        return Program(self.layout, self.dtypes, self.typing.bits, tuple(stores))

    def check_size(self, node: Node, pieces: Sequence[_Piece]) -> None:
        longest = max(len(f"{piece.start}{piece.width}") for piece in pieces)
        if len(pieces) > MAX_PIECES or longest > _MAX_EXTENT_TEXT or len(self.build.graph) > MAX_NODES:
            limits = f"the limits are {MAX_PIECES} pieces and {MAX_NODES:,} operations; split the operator"
            raise UserError(
                "slices and concat cut a row too finely", self.formula.syntax.places[node], limits
            )

    def stored(self, node: Node, integer: bool, dtype: DType) -> Node:
        if dtype.kind == "bool":
            return self.build.convert(self.build.convert(node, "bool"), "float")
        if node.type == "bool" or not integer:
            return self.build.convert(node, "float")
        return self.saturated(node, dtype)

    def saturated(self, node: Node, dtype: DType) -> Node:
        low, high = integer_range(dtype)
        half = 2 ** (self.typing.bits - 1)
        own = integer_range(self.dtypes[node.value.tensor]) if node.op == "load" else (-half, half - 1)
        if low > own[0]:
            node = self.build.apply("max", node, self.build.const(low, "int"))
        if high < own[1]:
            node = self.build.apply("min", node, self.build.const(high, "int"))
        return node

    def pieces(self, node: Node, type_: Type, args: list[list[_Piece]], uses: Sequence[Use]) -> list[_Piece]:
        width = self.layout.widths[node]
        if not args:
            return [_Piece(ZERO, width, self.leaf(node, type_))]
        if node.op == "slice":
            return self.cut(args[0], self.layout.starts[node], width)
        if node.op == "concat":
            joined, start = [], ZERO
            for arg, pieces in zip(node.args, args, strict=True):
                joined += [piece._replace(start=start + piece.start) for piece in pieces]
                start += self.layout.widths[arg]
            return [piece for piece in joined if piece.width != ZERO] or joined[:1]
        if node.op in REDUCTIONS:
            total = self.reduced("sum" if node.op == "mean" else node.op, type_, args[0])
            if node.op == "mean":
                total = self.build.apply(
                    "div", total, self.build.extent(self.layout.widths[node.args[0]], "float")
                )
            return [_Piece(ZERO, ONE, total)]
        rows: list[tuple[Extent, Extent, list[Node]]] = [(ZERO, width, [])]
        for arg, pieces in zip(node.args, args, strict=True):
            if self.layout.widths[arg] == ONE:
                pieces = [_Piece(ZERO, width, pieces[0].node)]
            rows = [
                (
                    start + part.start,
                    part.width,
                    [*(self.moved(n, part.start, part.width) for n in done), part.node],
                )
                for start, length, done in rows
                for part in (pieces if len(rows) == 1 else self.cut(pieces, start, length))
            ]
            self.check_size(node, [_Piece(start, length, node) for start, length, _ in rows])
        return [
            _Piece(start, length, self.operation(node, type_, done, uses)) for start, length, done in rows
        ]

    def leaf(self, node: Node, type_: Type) -> Node:
        if node.op == "input":
            return self.load(Window(node.value, ZERO, self.layout.columns[node.value]), type_)
        if node.op == "const":
            return self.build.const(node.value, "str" if isinstance(node.value, str) else type_)
        declared = self.formula.signature.attrs.get(node.value)
        type_ = "str" if declared == "str" else "bool" if declared == "bool" else type_
        return self.build.graph.node("name", value=node.value, type_=type_)

    def load(self, window: Window, type_: Type) -> Node:
        level = Level.ROW if window.width == ONE else Level.ELEMENT
        return self.build.graph.node("load", value=window, type_=type_, level=level)

    def operation(self, node: Node, type_: Type, args: Sequence[Node], uses: Sequence[Use]) -> Node:
        build = self.build
        conditions = len(args) if node.op in LOGIC else int(node.op == "where")
        operands = [
            arg if arg.type == "str" else build.convert(arg, "bool" if i < conditions else _number(integer))
            for i, (arg, (_, integer)) in enumerate(zip(args, uses, strict=True))
        ]
        if node.op != "cast":
            return build.apply(node.op, *operands)
        (operand,) = operands
        if node.value.kind == "float":
            return operand if node.value.size >= 4 else build.apply("narrow", operand, value=node.value)
        if node.value.kind == "bool":
            return build.convert(args[0], "bool")
        if operand.type == "int":
            return build.convert(self.saturated(operand, node.value), type_)
        if type_ == "int":
            return build.apply("to_int", operand, value=node.value)
        low, high = (build.const(end, "float") for end in integer_range(node.value))
        number = build.apply("where", build.apply("eq", operand, operand), operand, build.const(0, "float"))
        # Adding 0 turns -0.0 into the 0 that an integer has.
        whole = build.apply("add", build.apply("round", number), build.const(0, "float"))
        return build.apply("min", build.apply("max", whole, low), high)

    def reduced(self, op: str, type_: Type, pieces: Sequence[_Piece]) -> Node:
        build = self.build
        parts = []
        for _, width, value in pieces:
            part = build.convert(value, type_)
            if part.level == Level.ELEMENT:
                part = build.graph.node(op, part, value=width, type_=type_, level=Level.ROW)
            else:
                part = build.apply("mul", part, build.extent(width, type_)) if op == "sum" else part
                filled = build.apply("gt", build.extent(width, "float"), build.const(0, "float"))
                part = build.apply("where", filled, part, build.const(identity(op, type_, build.bits), type_))
            parts.append(part)
        return reduce(lambda a, b: build.apply(COMBINE[op], a, b), parts)

    def cut(self, pieces: Sequence[_Piece], start: Extent, width: Extent) -> list[_Piece]:
        """The pieces within a window, placed from its start. Some may turn out empty only when called."""
        if len(pieces) == 1:
            return [_Piece(ZERO, width, self.moved(pieces[0].node, start, width))]
        parts = []
        for index, piece in enumerate(pieces):
            end = piece.start + piece.width
            low = start if index == 0 else start.max(piece.start)
            high = start + width if index == len(pieces) - 1 else (start + width).min(end)
            if not high.never_above(low):
                length = (high - low).max(ZERO)
                parts.append(_Piece(low - start, length, self.moved(piece.node, low - piece.start, length)))
        return parts or [_Piece(ZERO, width, self.moved(pieces[0].node, ZERO, ZERO))]

    def moved(self, root: Node, offset: Extent, width: Extent) -> Node:
        """The same elementwise expression, on `width` columns from `offset`."""
        copies: dict[Node, Node] = {}
        for node in ordered([root], stop=lambda each: each.level < Level.ELEMENT):
            if node.level < Level.ELEMENT:
                copies[node] = node
            elif node.op == "load":
                copies[node] = self.load(
                    Window(node.value.tensor, node.value.start + offset, width), node.type
                )
            else:
                copies[node] = self.build.apply(
                    node.op, *(copies[arg] for arg in node.args), value=node.value
                )
        return copies[root]


def _number(integer: bool) -> Type:
    return "int" if integer else "float"
