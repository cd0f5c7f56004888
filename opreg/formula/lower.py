"""Turns a nest of the index IR into typed elementwise operations and reductions on windows of rows.

Slices and `concat` are gone from the result: a load reads a window of a tensor's rows, and an output is
stored in one or more windows. The operands of an operation have one type, but for the condition of `where`.
They may differ in level, and then broadcast. A backend can compute SCALAR nodes once, on the host.

    const                     a float, int, bool or str in `value`
    name                      an attr or a dimension, converted to the node's type
    extent                    an Extent, converted to the node's type
    load                      a Window, converted to the node's type; the tensor's `default` if it is absent.
                              Its level is ROW if its width is 1
    from_int                  from an integer, to a float or to the other width
    to_int                    from a float, as a store to the DType in `value` would round and saturate it
    narrow                    a float, rounded to the float DType in `value`
    sum amax amin prod        ROW, from an ELEMENT operand whose width, an Extent, is in `value`. It may be 0
    cumsum                    ELEMENT, along a row of the width in `value`
    crossing                  ROW, from such a row and a limit: see `opreg.formula.index.sorts`
    across                    ELEMENT: the reduction named in `value`, of each column over the nest's axis ACROSS

Any other node is an elementwise function of `opreg.formula.functions`. `where` on a SCALAR condition can be a
branch. `opreg.formula.expand` leaves only the functions that a backend has.

`lower` serves a backend on rows, which never sees prod, cumsum, crossing, across, or a Window with a view.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple
from weakref import WeakKeyDictionary

from opreg.errors import Problem, UserError
from opreg.formula.extents import ONE, ZERO, Extent
from opreg.formula.fold import Builder
from opreg.formula.functions import COMBINE, FUNCTIONS, REDUCTIONS
from opreg.formula.graph import BITS, Level, Node, Type, ordered
from opreg.formula.index.ir import Access, Contract, Nest, Schedule, View, window_of
from opreg.formula.index.rows import MAX_NODES
from opreg.formula.index.scheduler import schedule_formula
from opreg.formula.index.verify import verify
from opreg.formula.layout import Layout
from opreg.formula.parse import Formula
from opreg.formula.record import Kind, Spread
from opreg.formula.types import integer_range
from opreg.hardware import DType

MAX_PIECES = 32
_MAX_EXTENT_TEXT = 400

_JUMPS = {"cast", "argmax", "argmin", "order"} | {
    name for name, each in FUNCTIONS.items() if each.error in (Spread.STEP, Spread.COMPARED)
}
# The largest value of each float type that has no infinity. What Cast gives beyond it depends on a mode of the core.
_LARGEST = {"e4m3": 448.0}


class Window(NamedTuple):
    """The same columns of every row of a tensor. Only a formula with axes has windows with a `view`."""

    tensor: str
    start: Extent
    width: Extent

    @property
    def view(self) -> View | None:
        return None

    @property
    def adds(self) -> bool:
        """Whether a store adds to what is there."""
        return False


class _ViewFields(NamedTuple):
    tensor: str
    start: Extent
    width: Extent
    view: View
    adds: bool


class _ViewWindow(_ViewFields, Window):  # type: ignore[misc]
    """A window of a view. Its further fields cannot be Window's own, as backends on rows unpack that as three."""

    __slots__ = ()


class Store(NamedTuple):
    """Writes a float or an int, converted to the tensor's type. A value below ELEMENT level fills the window.

    A float still has to be rounded and saturated. An int is already within the type's range.
    """

    window: Window
    value: Node
    origin: str = ""  # the assignment to its tensor


@dataclass(frozen=True)
class Program:
    """What one kernel computes. `names` holds what the formula calls some of its nodes."""

    layout: Layout
    dtypes: Mapping[str, DType]
    stores: tuple[Store, ...]
    names: Mapping[Node, str]

    @property
    def nodes(self) -> list[Node]:
        """Every node, operands first."""
        return ordered(store.value for store in self.stores)


@dataclass(frozen=True)
class Lowered:
    """One variant's schedule, and the program of each of its nests, by the kernel's position."""

    schedule: Schedule
    programs: Mapping[int, Program]


# Several hooks ask for the same variant's programs. They live as long as their formula.
_LOWERED: WeakKeyDictionary[Formula, dict[tuple[tuple[str, DType], ...], Lowered]] = WeakKeyDictionary()
# A formula that is too large for one variant is refused, so the others need not grow to the limit as well.
_TOO_LARGE: WeakKeyDictionary[Formula, Problem] = WeakKeyDictionary()


def lower_kernels(formula: Formula, dtypes: Mapping[str, DType]) -> Lowered:
    """The kernels for these types, made once. Raises UserError for wrong types, or past a limit."""
    known = _LOWERED.setdefault(formula, {})
    key = tuple(dtypes.items())
    if key not in known:
        if formula in _TOO_LARGE:
            raise UserError.of([_TOO_LARGE[formula]])
        schedule = schedule_formula(formula, dtypes)
        verify(schedule)
        everything = {**dtypes, **{buffer.name: buffer.dtype for buffer in schedule.workspace}}
        programs = {
            position: _Lowering(formula, schedule, nest, everything).run()
            for position, kernel in enumerate(schedule.kernels)
            if isinstance(nest := kernel.epilogue if isinstance(kernel, Contract) else kernel, Nest)
        }
        known[key] = Lowered(schedule, programs)
    return known[key]


def lower(formula: Formula, dtypes: Mapping[str, DType]) -> Program:
    """The one program of a formula on rows. Raises UserError for any other formula, and as `lower_kernels` does."""
    formula.require_rows()
    return lower_kernels(formula, dtypes).programs[0]


def identity(reduction: str, type_: Type) -> float:
    """What a reduction gives for an empty row."""
    if reduction in ("sum", "prod"):
        return int(reduction == "prod")
    if type_ == "float":
        return -math.inf if reduction == "amax" else math.inf
    half = 1 << BITS[type_] - 1
    return -half if reduction == "amax" else half - 1


class _Piece(NamedTuple):
    start: Extent
    width: Extent
    node: Node


class _Lowering:
    def __init__(self, formula: Formula, schedule: Schedule, nest: Nest, dtypes: Mapping[str, DType]) -> None:
        self.formula, self.schedule, self.nest = formula, schedule, nest
        self.dtypes = {**dtypes, **{load.buffer.name: load.buffer.dtype for load in nest.loads}}
        self.copies: dict[tuple[Extent, Extent], dict[Node, Node]] = {}
        self.widths: dict[Node, Extent] = {}
        # One rounding more or less is harmless, unless it decides which side of a jump a value lands on.
        jumps = any(node.op in _JUMPS for node in formula.tensors.nodes)
        quantised = any(dtypes[name].kind != "float" for name in formula.tensors.outputs)
        self.build = Builder(exact_division=jumps or quantised)

    def run(self) -> Program:
        values: dict[Node, list[_Piece]] = {}
        for node in self.nest.nodes:
            self.build.graph.origin = node.origin
            self.widths[node] = self.width(node)
            pieces = self.pieces(node, [values[arg] for arg in node.args])
            if self.widths[node] == ONE and [piece.width for piece in pieces] != [ONE]:
                # One column is one value, which broadcasts: that of whichever piece turns out to hold it.
                pieces = [_Piece(ZERO, ONE, self.reduced("sum", node.type, pieces))]
            values[node] = pieces
            if name := self.schedule.names.get(node):
                for piece in pieces:
                    self.build.names.setdefault(piece.node, name)
            self.check_size(node, pieces)
        stores = []
        for write in self.nest.writes:
            self.build.graph.origin = write.origin
            whole = self.window(write.access, adds=write.adds)
            for start, width, node in self.spread(write.value, values[write.value], write.width):
                value = self.stored(node, write.value.type, write.access.buffer.dtype)
                stores.append(
                    Store(whole._replace(start=whole.start + start, width=width), value, write.origin)
                )
        return Program(self.formula.layout, self.dtypes, tuple(stores), self.build.names)

    def window(self, access: Access, *, adds: bool = False) -> Window:
        view, start, width = window_of(access)
        if self.formula.by_rows:
            return Window(access.buffer.name, start, width)
        return _ViewWindow(access.buffer.name, start, width, view, adds)

    def width(self, node: Node) -> Extent:
        match node.op:
            case "load":
                return self.window(node.value).width
            case "concat":
                return sum(node.value, ZERO)
            case "slice" | "across" | "cumsum":
                width: Extent = node.value if node.op == "cumsum" else node.value[1]
                return width
        widths = [self.widths[arg] for arg in node.args if self.widths[arg] != ONE]
        return widths[0] if widths and node.op not in (*REDUCTIONS, "crossing") else ONE

    def spread(self, node: Node, pieces: list[_Piece], width: Extent) -> list[_Piece]:
        """A value's pieces, where it must fill `width` columns."""
        return [_Piece(ZERO, width, pieces[0].node)] if self.widths[node] == ONE else pieces

    def check_size(self, node: Node, pieces: Sequence[_Piece]) -> None:
        longest = max(len(f"{piece.start}{piece.width}") for piece in pieces)
        if len(pieces) > MAX_PIECES or longest > _MAX_EXTENT_TEXT or len(self.build.graph) > MAX_NODES:
            limits = f"the limits are {MAX_PIECES} pieces and {MAX_NODES:,} operations; split the operator"
            place = self.schedule.places[node]
            _TOO_LARGE[self.formula] = Problem("slices and concat cut a row too finely", place, limits)
            raise UserError.of([_TOO_LARGE[self.formula]])

    def stored(self, node: Node, type_: Type, dtype: DType) -> Node:
        if dtype.kind == "bool":
            return self.build.convert(self.build.convert(node, "bool"), "float")
        if node.type == "bool" or type_ == "float":
            return self.finite(self.build.convert(node, "float"), dtype)
        # A store widens by itself, so no call need work on int64.
        if node.op == "from_int" and node.args[0].type == "int32":
            node = node.args[0]
        return self.saturated(node, dtype)

    def finite(self, node: Node, dtype: DType) -> Node:
        """A float within the range of a float type that has no infinity."""
        if dtype.name not in _LARGEST or (node.op == "load" and self.dtypes[node.value.tensor] == dtype):
            return node
        largest = _LARGEST[dtype.name]
        return self.build.apply(
            "clamp", node, *(self.build.const(end, "float") for end in (-largest, largest))
        )

    def saturated(self, node: Node, dtype: DType) -> Node:
        low, high = integer_range(dtype)
        half = 2 ** (BITS[node.type] - 1)
        own = integer_range(self.dtypes[node.value.tensor]) if node.op == "load" else (-half, half - 1)
        if low > own[0]:
            node = self.build.apply("max", node, self.build.const(low, node.type))
        if high < own[1]:
            node = self.build.apply("min", node, self.build.const(high, node.type))
        return node

    def pieces(self, node: Node, args: list[list[_Piece]]) -> list[_Piece]:
        width = self.widths[node]
        if not args:
            return [_Piece(ZERO, width, self.leaf(node))]
        if node.op == "slice":
            return self.cut(args[0], *node.value)
        if node.op == "concat":
            joined, start = [], ZERO
            for arg, pieces, length in zip(node.args, args, node.value, strict=True):
                joined += [
                    each._replace(start=start + each.start) for each in self.spread(arg, pieces, length)
                ]
                start += length
            return [piece for piece in joined if piece.width != ZERO] or joined[:1]
        if node.op == "crossing":
            row, limit = (self.build.convert(pieces[0].node, "float") for pieces in args)
            found = self.build.graph.node(node.op, row, limit, value=node.value, level=Level.ROW)
            return [_Piece(ZERO, width, found)]
        if node.op in (*REDUCTIONS, "across", "cumsum"):
            return [_Piece(ZERO, width, self.along(node, args[0]))]
        rows: list[tuple[Extent, Extent, list[Node]]] = [(ZERO, width, [])]
        for arg, own in zip(node.args, args, strict=True):
            pieces = self.spread(arg, own, width)
            if [row[:2] for row in rows] == [(part.start, part.width) for part in pieces]:
                rows = [(*row[:2], [*row[2], part.node]) for row, part in zip(rows, pieces, strict=True)]
                continue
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
        return [_Piece(start, length, self.operation(node, done)) for start, length, done in rows]

    def along(self, node: Node, pieces: list[_Piece]) -> Node:
        """A reduction or a scan."""
        build, type_ = self.build, node.type
        op, length = (
            (node.value[0], self.nest.across or ONE) if node.op == "across" else (node.op, node.value)
        )
        total = "sum" if op == "mean" else op
        if node.op in REDUCTIONS:
            result = self.reduced(total, type_, self.spread(node.args[0], pieces, length))
        else:
            value = total if node.op == "across" else length
            operand = build.convert(pieces[0].node, type_)
            result = build.graph.node(node.op, operand, value=value, type_=type_, level=Level.ELEMENT)
        return build.apply("div", result, build.extent(length, "float")) if op == "mean" else result

    def leaf(self, node: Node) -> Node:
        if node.op == "load":
            return self.load(self.window(node.value), node.type)
        if node.op == "const":
            return self.build.const(node.value, "str" if isinstance(node.value, str) else node.type)
        declared = self.formula.signature.attrs.get(node.value)
        type_: Type = "str" if declared == "str" else "bool" if declared == "bool" else node.type
        return self.build.graph.node("name", value=node.value, type_=type_)

    def load(self, window: Window, type_: Type) -> Node:
        level = Level.ROW if window.width == ONE else Level.ELEMENT
        return self.build.graph.node("load", value=window, type_=type_, level=level)

    def operation(self, node: Node, args: Sequence[Node]) -> Node:
        build, op, type_ = self.build, node.op, node.type
        types = [arg.type for arg in node.args]
        if op != "cast" and FUNCTIONS[op].kind is Kind.LOGIC:
            types = ["bool"] * len(args)
        elif op != "cast" and FUNCTIONS[op].kind is Kind.CHOICE:
            types[0] = "bool"
        operands = [
            arg if arg.type == "str" else build.convert(arg, each)
            for arg, each in zip(args, types, strict=True)
        ]
        if op != "cast":
            return build.apply(op, *operands)
        (operand,) = operands
        if node.value.kind == "float":
            return build.narrow(self.finite(operand, node.value), node.value)
        if node.value.kind == "bool":
            return build.convert(args[0], "bool")
        if operand.is_integer:
            return build.convert(self.saturated(operand, node.value), type_)
        if type_ != "float":
            own: Type = "int32" if integer_range(node.value)[1] < 2**31 else type_
            return build.convert(build.conversion("to_int", operand, own, node.value), type_)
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
            if part.level == Level.ELEMENT or op == "prod":
                part = build.graph.node(op, part, value=width, type_=type_, level=Level.ROW)
            else:
                part = build.apply("mul", part, build.extent(width, type_)) if op == "sum" else part
                filled = build.apply("gt", build.extent(width, "float"), build.const(0, "float"))
                part = build.apply("where", filled, part, build.const(identity(op, type_), type_))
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
        build = self.build
        origin = build.graph.origin
        copies = self.copies.setdefault((offset, width), {})
        for node in ordered([root], stop=lambda each: each in copies or each.level < Level.ELEMENT):
            if node in copies:
                continue
            build.graph.origin = node.origin
            if node.level < Level.ELEMENT:
                copies[node] = node
            elif node.op == "load":
                copies[node] = self.load(
                    node.value._replace(start=node.value.start + offset, width=width), node.type
                )
            else:
                copies[node] = build.rebuild(node, [copies[arg] for arg in node.args])
            if node in build.names:
                build.names.setdefault(copies[node], build.names[node])
        build.graph.origin = origin
        return copies[root]
