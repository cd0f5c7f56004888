"""Writes the values of a tensor graph at an index, as the nodes of one nest.

An index passes down through views and elementwise functions to the loads. Where a value cannot be computed at the
index that is asked of it, the formula is cut: the nest loads the value from its home, which an earlier kernel fills.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

from opreg.errors import Location, UserError
from opreg.formula.extents import LEADING, ONE, ZERO, Dims, Extent
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Graph, Node
from opreg.formula.index.homes import Homes
from opreg.formula.index.ir import (
    ACROSS,
    COLUMN,
    Access,
    Axis,
    Buffer,
    Digit,
    Index,
    Indices,
    Indirect,
    Role,
    View,
    atoms,
    axes_of,
    inner_address,
    reshaped,
)
from opreg.formula.shapes import MAX_COUNTED
from opreg.formula.types import Use
from opreg.hardware import DTYPES

MAX_NODES = 20_000
# A kernel keeps a tile's worth of each on its stack.
MAX_LOOKUPS = 8


class Request(NamedTuple):
    """A value at an index. `inside` says that it is a part of a reduction across rows."""

    use: Use
    indices: Indices
    inside: bool = False


Steps = Generator[Request, Node, Node]


class Rows:
    """The nodes of all nests of one variant, so that nests that are joined share them."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.names: dict[Node, str] = {}
        self.places: dict[Node, Location] = {}
        self.awkward: set[Node] = set()  # the nodes with a load that only a copy for each element can do


def is_copyable(view: View) -> bool:
    """Whether a kernel can load a row of this view with a few copies."""
    if not all(inner_address(atom).is_affine for atom, _ in view.coordinates):
        return False
    if view.buffer.role is Role.COUNTER:
        return not view.coordinates
    if view.is_contiguous:
        return True
    # The rest is rearranged in UB by Gather, which takes elements of two or four bytes.
    if view.buffer.dtype.size not in (2, 4):
        return False
    match view.along_columns:
        case []:
            return True
        case [(Digit(place=0) as digit, _)]:
            return view.step == ZERO and digit.position.step(COLUMN) == ONE
        case [(Indirect() as shifted, stride)] if shifted.is_counted and len(view.coordinates) == 1:
            return view.step == ZERO and stride == ONE and _column_width(shifted.access.address) is not None
    return view.picks is not None


class RowWriter:
    """For a nest that has the row axes `rows`, and `width` columns. `target` is what `places` stands for.

    `claims` collects what the nest does along a row, as some of that cannot share a kernel.
    """

    def __init__(self, homes: Homes, nodes: Rows, rows: Dims, width: Extent, target: Buffer) -> None:
        self.homes, self.nodes, self.rows, self.width, self.target = homes, nodes, rows, width, target
        self.tensors, self.typing = homes.tensors, homes.typing
        self.claims: set[str] = set()
        self.across: Extent | None = None
        self.lookups: set[Indirect] = set()
        self.done: dict[Request, Node] = {}

    def write(self, use: Use, indices: Indices) -> Node:
        """Formulas nest deeper than Python's calls may, so each value is a generator that asks for its operands."""
        first = Request(use, indices)
        stack = [(first, self.value(first))]
        answer: Any = None
        while stack:
            request, steps = stack[-1]
            try:
                asked = steps.send(answer)
            except StopIteration as finished:
                answer = self.done[request] = finished.value
                self.note(request.use[0], answer)
                stack.pop()
                continue
            answer = self.done.get(asked)
            if answer is None:
                stack.append((asked, self.value(asked)))
        return self.done[first]

    def note(self, source: Node, node: Node) -> None:
        if source in self.tensors.names:
            self.nodes.names.setdefault(node, self.tensors.names[source])
        if len(self.done) > MAX_NODES:
            remedy = f"the limit is {MAX_NODES:,} operations; split the operator"
            raise UserError(
                "the formula reads its values at too many places", self.tensors.places[source], remedy
            )

    def make(self, use: Use, op: str, *args: Node, value: Any = None) -> Node:
        source, type_ = use
        nodes = self.nodes
        nodes.graph.origin = source.origin
        node = nodes.graph.node(op, *args, value=value, type_=type_)
        nodes.places.setdefault(node, self.tensors.places[source])
        if not nodes.awkward.isdisjoint(args):
            nodes.awkward.add(node)
        return node

    def load(self, use: Use, buffer: Buffer, indices: Indices, guards: Indices = ()) -> Node:
        access = Access(buffer, indices, guards)
        node = self.make(use, "load", value=access)
        if not is_copyable(View(buffer, access.address)):
            self.nodes.awkward.add(node)
        return node

    def cut(self, request: Request) -> Node:
        return self.load(request.use, self.homes.home(request.use), request.indices)

    def claim(self, what: str, *rivals: str) -> bool:
        if self.claims.intersection(rivals):
            return False
        self.claims.add(what)
        return True

    def operand(self, request: Request, number: int, indices: Sequence[Index]) -> Request:
        """An operand at these indices, along whose last axes it broadcasts."""
        use = self.typing.operands[request.use][number]
        shape = self.tensors.shapes[use[0]]
        own = indices[len(indices) - len(shape) :]
        return Request(
            use,
            tuple(Index() if dim == ONE else index for index, dim in zip(own, shape, strict=True)),
            request.inside,
        )

    def value(self, request: Request) -> Steps:
        use, indices, _ = request
        node = use[0]
        if node.op in ("update", "sorted", "order", "matmul") or (
            node.op != "input" and self.homes.is_ready(use)
        ):
            return self.cut(request)
        match node.op:
            case "const" | "name":
                return self.make(use, node.op, value=node.value)
            case "input":
                return self.input(request)
            case "places":
                return self.load(use, self.target, indices)
            case "arange":
                counter = Buffer(self.homes.counter, (node.value,), DTYPES["int32"], Role.COUNTER)
                loaded = self.load(use, counter, indices)
                return self.cut(request) if loaded in self.nodes.awkward else loaded
            case "reshape" | "permute" | "slice" | "broadcast":
                moved = yield self.operand(request, 0, self.moved(node, indices))
                return self.cut(request) if moved in self.nodes.awkward and node.op != "broadcast" else moved
            case "take":
                return (yield from self.take(request))
            case "concat":
                return (yield from self.concat(request))
            case "cumsum":
                return (yield from self.scan(request))
            case op if op in REDUCTIONS or op == "crossing":
                return (yield from self.reduce(request))
        args = []
        for number in range(len(node.args)):
            args.append((yield self.operand(request, number, indices)))
        return self.make(use, self.typing.ops[node], *args, value=node.value)

    def input(self, request: Request) -> Node:
        use, indices, _ = request
        buffer = self.homes.input(use[0].value)
        # Only the host knows which leading axes broadcast, and it makes them the outermost loops.
        is_outermost = indices[:1] == (Index.along(0, LEADING),) and 0 not in axes_of(indices[1:])
        if buffer.broadcasts and not is_outermost and not self.homes.by_rows:
            return self.cut(request)
        loaded = self.load(use, buffer, indices)
        return self.cut(request) if loaded in self.nodes.awkward and buffer.dtype.size == 1 else loaded

    def moved(self, node: Node, indices: Indices) -> Indices:
        """The indices of a view's operand."""
        match node.op:
            case "reshape":
                return reshaped(indices, self.tensors.shapes[node], self.tensors.shapes[node.args[0]])
            case "permute":
                return tuple(indices[node.value.index(axis)] for axis in range(len(indices)))
            case "slice":
                pairs = zip(indices, node.value, strict=True)
                return tuple(index.times(Extent(each.step)).plus(Index(each.start)) for index, each in pairs)
        return indices

    def take(self, request: Request) -> Steps:
        use, indices, inside = request
        source, *others = self.typing.operands[use]
        shape = self.tensors.shapes[source[0]]
        picked = indices[: len(indices) - len(shape) + len(others)]
        found = []
        for number, limit in enumerate(shape[: len(others)], 1):
            asked = self.operand(request, number, picked)
            found.append(self.position(asked, (yield asked), limit))
        lookups = {atom for atom in atoms(found) if isinstance(atom, Indirect)}
        if len(self.lookups | lookups) > MAX_LOOKUPS:
            return self.cut(request)
        self.lookups |= lookups
        # Views drop an axis of extent 1, so an index into one goes round them.
        guards = tuple(
            index for index, limit in zip(found, shape, strict=False) if limit == ONE and index.terms
        )
        found = [Index() if limit == ONE else index for index, limit in zip(found, shape, strict=False)]
        whole = Request(source, (*found, *indices[len(picked) :]), inside)
        if not lookups:
            loaded = yield whole
        else:
            # An index out of range must give 0, so only memory can be indexed, and not what is computed from it.
            loaded = (yield whole) if self.homes.is_stored(source) else self.cut(whole)
            kept = {atom for atom, _ in loaded.value._replace(guards=guards).address.terms}
            if not lookups <= kept and ZERO not in shape:
                loaded = self.cut(whole)
            loaded = self.load(use, loaded.value.buffer, loaded.value.indices, guards)
        return self.cut(request) if loaded in self.nodes.awkward else loaded

    def position(self, request: Request, value: Node, limit: Extent) -> Index:
        """An index tensor's value, as an Index."""
        if (counted := _counted(value, limit)) is not None:
            return counted
        if (shifted := _shifted(value)) and not self.homes.checks_indices:
            return Index.of(Indirect(shifted, limit))
        if not self.homes.is_index(request.use) or value.op != "load" or not value.value.address.is_affine:
            value = self.cut(request)
        return Index.of(Indirect(value.value, limit))

    def concat(self, request: Request) -> Steps:
        use, indices, _ = request
        axis = use[0].value
        index, others = indices[axis], (*indices[:axis], *indices[axis + 1 :])
        width = _column_width(index)
        is_a_row = width and axis == len(indices) - 1 and COLUMN not in axes_of(others)
        if not width or not is_a_row or not self.claim("concat", "cumsum", "across"):
            return self.cut(request)
        widths = tuple(self.tensors.shapes[arg][-1] for arg in use[0].args)
        parts = []
        for number, each in enumerate(widths):
            parts.append((yield self.operand(request, number, [*others, Index.along(COLUMN, each)])))
        joined = self.make(use, "concat", *parts, value=widths)
        if (index.offset, width) == (ZERO, sum(widths, ZERO)):
            return joined
        if use[0] in self.tensors.names:
            self.nodes.names.setdefault(joined, self.tensors.names[use[0]])
        return self.make(use, "slice", joined, value=(index.offset, width))

    def scan(self, request: Request) -> Steps:
        use, indices, _ = request
        length = self.tensors.shapes[use[0]][-1]
        if length == ONE:
            return (yield self.operand(request, 0, indices))
        is_a_row = indices[-1] == Index.along(COLUMN, length) and COLUMN not in axes_of(indices[:-1])
        if not is_a_row or not self.claim("cumsum", "concat", "across"):
            return self.cut(request)
        return self.make(use, "cumsum", (yield self.operand(request, 0, indices)), value=length)

    def reduce(self, request: Request) -> Steps:
        use, indices, inside = request
        node = use[0]
        (axis,), shape = node.value, self.tensors.shapes[node.args[0]]
        length = shape[axis]
        if length == ONE:
            return (yield self.operand(request, 0, indices))

        def along(number: int) -> Request:
            return self.operand(
                request, 0, [*indices[:axis], Index.along(number, length), *indices[axis + 1 :]]
            )

        # At any other index, a reduction would be done again for each row or column that shares it.
        rows = {number for number, dim in enumerate(self.rows) if dim != ONE}
        own = axes_of(indices) if all(index.is_affine for index in indices) else None
        is_last = all(dim == ONE for dim in shape[axis + 1 :])
        if node.op == "crossing":
            # As a scan, it needs its row in one piece.
            if own != rows or not self.claim("cumsum", "concat", "across"):
                return self.cut(request)
            row = yield along(COLUMN)
            return self.make(use, node.op, row, (yield self.operand(request, 1, indices)), value=length)
        if is_last and (own == rows or self.homes.by_rows) and self.claim("reduce", "across"):
            return self.make(use, node.op, (yield along(COLUMN)), value=length)
        is_across = not is_last and own == {*rows, COLUMN} and not inside and self.across in (None, length)
        if is_across and self.claim("across", "reduce", "concat", "cumsum"):
            self.across = length
            operand = yield along(ACROSS)._replace(inside=True)
            return self.make(use, "across", operand, value=(node.op, self.width))
        return self.cut(request)


def _column_width(index: Index) -> Extent | None:
    """The number of columns, if an index takes neighbouring ones, and the same in every row."""
    match index.terms:
        case []:
            return ONE
        case [(Axis(number=number, extent=extent), factor)] if number == COLUMN and factor == ONE:
            return extent
    return None


def _shifted(value: Node) -> Access | None:
    """An arange, give or take numbers, dimensions and attrs, as an access whose address is its value."""
    shift = ZERO
    while value.op in ("add", "sub"):
        sign = 1 if value.op == "add" else -1
        value, other = value.args[::-1] if sign > 0 and value.args[0].op in ("const", "name") else value.args
        if other.op not in ("const", "name"):
            return None
        shift += (Extent(int(other.value)) if other.op == "const" else Extent.term(other.value)) * sign
    if value.op != "load" or value.value.buffer.role is not Role.COUNTER:
        return None
    # An axis of extent 1 would lose its index.
    counter = value.value.buffer._replace(shape=(Extent(MAX_COUNTED),))
    return Access(counter, (value.value.address.plus(Index(shift)),))


def _counted(value: Node, limit: Extent) -> Index | None:
    """An arange, or its quotient or remainder by a constant, as an Index. It must be known to stay below `limit`."""
    counter, divisor = value, 1
    if value.op in ("floordiv", "mod") and value.args[1].op == "const" and value.args[1].value > 1:
        counter, divisor = value.args[0], value.args[1].value
    if counter.op != "load" or counter.value.buffer.role is not Role.COUNTER:
        return None
    (index,), (count,) = counter.value.indices, counter.value.buffer.shape
    if divisor == 1:
        return index if count.never_above(limit) else None
    quotients = Extent.term(f"ceil_div({count}, {divisor})")
    if value.op == "mod":
        fits = Extent(divisor).never_above(limit)
    else:
        fits = limit == quotients or count.never_above(limit * divisor)
    dims = (quotients, Extent(divisor))
    return Index.of(Digit(((index, quotients * divisor),), dims, int(value.op == "mod"))) if fits else None
