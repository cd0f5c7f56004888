"""Cuts a formula into kernels.

Each output is written by a nest over its own elements. What that nest cannot compute, it loads from the value's home,
and the kernels that fill the home come before it. Every value can be computed over its own shape, so every formula has
a schedule. Nests over the same rows are then joined, unless one waits for the other.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from opreg.errors import UserError
from opreg.formula.extents import ONE, ZERO, Dims, Extent, product
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Node, ordered
from opreg.formula.index.contract import ELEMENTWISE, Products, with_epilogues
from opreg.formula.index.homes import Homes
from opreg.formula.index.ir import (
    COLUMN,
    Access,
    Buffer,
    Index,
    IndexCheck,
    Kernel,
    Nest,
    Role,
    Schedule,
    Sort,
    View,
    Write,
    reshaped,
    window_of,
)
from opreg.formula.index.rows import MAX_LOOKUPS, Rows, RowWriter, is_copyable
from opreg.formula.index.sorts import without_sorts
from opreg.formula.parse import Formula
from opreg.formula.tensors import VIEWS, simplified, updated_input
from opreg.formula.types import Use, assign_types
from opreg.hardware import DTYPES, DType

MAX_KERNELS = 48
_MAX_RESHAPED_SPACES = 3

# What a choice of loops costs. To cut at a view only puts its copies off to another kernel. A lookup that is cut also
# copies single elements there, and may need its source cut.
_CUT_COST = 4
_CUT_VIEW_COST = 5
_ELEMENT_BY_ELEMENT_COST = 6
_CUT_LOOKUP_COST = _ELEMENT_BY_ELEMENT_COST + _CUT_COST


class Target(NamedTuple):
    """Where a value goes: the part of a buffer that starts at `corner`, if one is given, or the places of a view."""

    buffer: Buffer
    corner: Dims | None = None
    view: Use | None = None
    adds: bool = False


class Space(NamedTuple):
    """The loops of a nest. They visit as many elements as its value has."""

    rows: Dims
    width: Extent


def schedule_formula(formula: Formula, dtypes: Mapping[str, DType]) -> Schedule:
    """The kernels of one variant. Raises UserError for wrong types, and for what no order of kernels can do."""
    tensors = without_sorts(simplified(formula.tensors))
    typing = assign_types(formula, dtypes, tensors)
    copied: list[str] = []
    while True:
        schedule = _Scheduler(formula, Homes(formula, tensors, typing, dtypes, copied)).run()
        late = _read_too_late(schedule.kernels)
        if not late:
            return schedule
        copied += late


class _Scheduler:
    def __init__(self, formula: Formula, homes: Homes) -> None:
        self.formula, self.homes = formula, homes
        self.tensors, self.typing = homes.tensors, homes.typing
        self.nodes = Rows()
        self.kernels: list[Kernel] = []
        self.products = Products(homes, self.ensure, lambda use, buffer: self.fill(use, Target(buffer)))
        self.depth = 0

    def run(self) -> Schedule:
        homes = self.homes
        for name, copy in homes.copies.items():
            self.copy(homes.given(name), copy, self.tensors.outputs[name])
        names = list(self.tensors.outputs)
        if not homes.by_rows:
            names.sort(key=lambda name: name in homes.in_place)
        for name in names:
            self.ensure(homes.output(name))
        return Schedule(tuple(with_epilogues(self.kernels)), self.nodes.names, self.nodes.places)

    def ensure(self, buffer: Buffer) -> None:
        """Add the kernels that fill a buffer, unless they are there."""
        if buffer in self.homes.contents and buffer not in self.homes.filled:
            self.fill(self.homes.contents[buffer], Target(buffer))
            self.homes.filled.add(buffer)

    def fill(self, use: Use, target: Target) -> None:
        node = use[0]
        self.depth += 1
        if max(self.depth, len(self.kernels)) >= MAX_KERNELS:
            message = f"the formula needs more than {MAX_KERNELS} kernels"
            raise UserError(message, self.tensors.places[node], "split the operator")
        is_whole = target == Target(target.buffer)
        if node.op in ("sorted", "order") and is_whole and self.homes.home(use) == target.buffer:
            self.sort(use)
        elif node.op == "matmul" and is_whole and self.homes.home(use) == target.buffer:
            self.kernels.append(self.products.kernel(use, target.buffer))
        elif node.op == "update" and is_whole and self.may_update(use, target.buffer):
            self.update(use, target.buffer)
        elif node.op == "concat" and not target.view and node.value != len(self.tensors.shapes[node]) - 1:
            self.join(use, target)
        else:
            self.products.cut_reductions(use)
            self.add(self.best_nest(use, self.tensors.shapes[node], target), node)
        self.depth -= 1

    def sort(self, use: Use) -> None:
        homes, node = self.homes, use[0]
        (operand,) = self.typing.operands[use]
        if homes.is_sortable(operand[0]):
            self.ensure(source := homes.input(operand[0].value))
        else:
            source = self.products.prologue(operand, DTYPES["float32"])
        shape = self.tensors.shapes[node]
        values, order = (
            homes.home((self.tensors.make(op, shape, *node.args, value=node.value), "float"))
            for op in ("sorted", "order")
        )
        self.kernels.append(Sort(source, values, order, node.value[1]))
        homes.filled |= {values, order}

    def may_update(self, use: Use, buffer: Buffer) -> bool:
        """Whether an update can be done in this buffer, with no rounding that the formula lacks."""
        return buffer.dtype == self.homes.dtype(use) or not (use[0].value or updated_input(use[0]))

    def update(self, use: Use, buffer: Buffer) -> None:
        node = use[0]
        base, view, new = self.typing.operands[use]
        if node.value and new[1] == "int64":
            remedy = "make the tensor int32 or a float, and convert afterwards"
            raise UserError("the chip cannot add int64 into memory", self.tensors.places[node], remedy)
        # A sum is rounded once, at its end.
        exact = DTYPES["float32" if new[1] == "float" else new[1]]
        work = buffer
        if node.value and buffer.dtype != exact:
            work = self.homes.scratch(f"{buffer.name}_sums", buffer.shape, exact)
        if not (base[0].op == "input" and base[0].value == work.name):
            self.fill(base, Target(work))
        self.add(
            self.best_nest(new, self.tensors.shapes[view[0]], Target(work, None, view, node.value)), node
        )
        if work != buffer:
            self.copy(work, buffer, node)

    def join(self, use: Use, target: Target) -> None:
        """A concat of rows: each part is written to its own place."""
        axis, shape = use[0].value, self.tensors.shapes[use[0]]
        corner = list(target.corner or [ZERO] * len(shape))
        for part in self.typing.operands[use]:
            length = self.tensors.shapes[part[0]][axis]
            own = (*shape[:axis], length, *shape[axis + 1 :])
            self.add(self.best_nest(part, own, Target(target.buffer, tuple(corner))), use[0])
            corner[axis] += length

    def copy(self, source: Buffer, target: Buffer, node: Node) -> None:
        whole = (Index.along(COLUMN, product(source.shape)),)
        indices = reshaped(whole, (product(source.shape),), source.shape)
        is_whole = source.dtype.kind != "float" and target.dtype.kind != "float"
        is_wide = any(each.bits > 32 or each.name == "uint32" for each in (source.dtype, target.dtype))
        self.nodes.graph.origin = node.origin
        load = self.nodes.graph.node(
            "load",
            value=Access(source, indices),
            type_="float" if not is_whole else "int64" if is_wide else "int32",
        )
        self.nodes.places.setdefault(load, self.tensors.places[node])
        write = Write(Access(target, indices), product(source.shape), load, False, node.origin)
        self.add(Nest((), (write,)), node)

    def spaces(self, use: Use, shape: Dims, target: Target) -> Iterator[Space]:
        """The loops to try, the likely best first. The last has no columns, and can do any access."""
        if self.homes.by_rows:
            layout, name = self.formula.layout, target.buffer.name
            rows = shape if name in layout.dropped else shape[:-1]
            yield Space(tuple(dim for dim in rows if dim != ONE), layout.columns[name])
            return
        yield from map(Space._make, self.products.spaces(use, shape))
        dims = tuple(dim for dim in shape if dim != ONE)
        for first in range(len(dims)):
            yield Space(dims[:first], product(dims[first:]))
        seen: dict[Dims, None] = {}
        for node in ordered([use[0]], stop=lambda node: node.op not in ELEMENTWISE):
            if node.op == "reshape" and tuple(dim for dim in self.tensors.shapes[node] if dim != ONE) == dims:
                seen[tuple(dim for dim in self.tensors.shapes[node.args[0]] if dim != ONE)] = None
        for other in [each for each in seen if each and each != dims][:_MAX_RESHAPED_SPACES]:
            yield Space(other[:-1], other[-1])
            yield Space(other, ONE)
        yield Space(dims, ONE)

    def best_nest(self, use: Use, shape: Dims, target: Target) -> Nest:
        best: tuple[tuple[int, int], Nest] | None = None
        for space in self.spaces(use, shape, target):
            nest = self.nest(use, shape, target, space)
            if nest and self.homes.by_rows:
                return nest
            if nest and (best is None or self.cost(nest) < best[0]):
                best = self.cost(nest), nest
            if best and best[0] == (0, 0):
                break
        assert best, "a value can be computed over its own shape"
        return best[1]

    def nest(self, use: Use, shape: Dims, target: Target, space: Space) -> Nest | None:
        """None if these loops cannot write the value to that place."""
        loops = (*map(Index.along, range(len(space.rows)), space.rows), Index.along(COLUMN, space.width))
        indices = reshaped(loops, (*space.rows, space.width), shape)
        writer = RowWriter(self.homes, self.nodes, *space, target.buffer)
        if target.view:
            place = writer.write(target.view, indices)
            access = place.value
        else:
            corner = target.corner or [ZERO] * len(shape)
            access = Access(target.buffer, tuple(map(Index.plus, indices, map(Index, corner))))
        view = View(access.buffer, access.address)
        if access.buffer != target.buffer or not view.is_contiguous or not is_copyable(view):
            return None
        own = self.tensors.shapes[use[0]]
        value = writer.write(
            use, tuple(Index() if dim == ONE else index for index, dim in zip(indices, own, strict=True))
        )
        origin = self.formula.syntax.assignments.get(target.buffer.name, use[0].origin)
        nest = Nest(space.rows, (Write(access, space.width, value, target.adds, origin),), writer.across)
        if value in self.nodes.awkward or target.buffer in nest.sources:
            return None
        return nest if any(node.op == "across" for node in nest.nodes) else Nest(nest.rows, nest.writes)

    def cost(self, nest: Nest) -> tuple[int, int]:
        """The kernels that it adds or slows down, and then the accesses that are not plain copies."""
        homes = self.homes
        cuts = [
            homes.contents[each][0]
            for each in nest.sources
            if each in homes.contents and each not in homes.filled
        ]
        cost = sum(_CUT_VIEW_COST if node.op in VIEWS else _CUT_COST for node in cuts)
        cost += sum(_CUT_LOOKUP_COST for node in cuts if node.op == "take")
        if (
            nest.rows
            and nest.writes[0].width == ONE
            and not any(node.op in (*REDUCTIONS, "crossing") for node in nest.nodes)
        ):
            cost += _ELEMENT_BY_ELEMENT_COST
        views = [View(each.buffer, each.address) for each in (*nest.loads, nest.writes[0].access)]
        digits = sum(len(view.coordinates) for view in views) - len(nest.lookups)
        return cost, max(digits, 0) + sum(not view.is_contiguous for view in views)

    def add(self, nest: Nest, node: Node) -> None:
        for buffer in nest.sources:
            self.ensure(buffer)
        for lookup in nest.lookups if self.homes.checks_indices else ():
            check = IndexCheck(lookup.access.buffer, lookup.limit)
            if check not in self.kernels:
                # An input's indices are checked before anything is written.
                self.kernels.insert(0 if check.indices.role is Role.INPUT else len(self.kernels), check)
        if not self.homes.by_rows and (name := _reads_other_rows(nest)):
            raise UserError(
                f'"{name}" is updated in place, but this reads elements of it that another core may have written',
                self.tensors.places[node],
                f"give the result another name, as in `new_{name} = ...`, and make that the output",
            )
        for position in range(len(self.kernels) - 1, -1, -1):
            other = self.kernels[position]
            if isinstance(other, Nest) and (joined := self.joined(other, nest)):
                self.kernels[position] = joined
                return
            if _waits_for(nest, other):
                break
        self.kernels.append(nest)

    def joined(self, first: Nest, second: Nest) -> Nest | None:
        both = Nest(first.rows, first.writes + second.writes, first.across)
        if self.homes.by_rows:
            return both
        if (first.rows, first.across) != (second.rows, second.across):
            return None
        if set(first.targets) & {*second.sources, *second.targets} or _reads_other_rows(both):
            return None
        ops = {node.op for node in both.nodes}
        widths = {write.width for write in both.writes}
        if (
            ("concat" in ops and ops & {"cumsum", "crossing"})
            or (both.across and len(widths) > 1)
            or len(both.lookups) > MAX_LOOKUPS
        ):
            return None
        return both


def _waits_for(later: Kernel, earlier: Kernel) -> bool:
    if isinstance(earlier, IndexCheck) or set(earlier.targets) & {*later.sources, *later.targets}:
        return True
    return not {each.name for each in later.targets}.isdisjoint(each.name for each in earlier.sources)


def _reads_other_rows(nest: Nest) -> str | None:
    """A tensor that a nest updates in place, and reads anywhere but in the row that it writes."""
    for write in nest.writes:
        name, view = write.access.buffer.name, window_of(write.access)[0]
        for load in nest.loads:
            if load.buffer.name == name and (write.adds or window_of(load)[0].address != view.address):
                return name
    return None


def _read_too_late(kernels: Sequence[Kernel]) -> list[str]:
    """The inputs that a kernel reads after one has overwritten them. The scalar unit may read an index that late."""
    written: set[str] = set()
    late: dict[str, None] = {}
    for kernel in kernels:
        late |= {
            each.name: None for each in kernel.sources if each.role is Role.INPUT and each.name in written
        }
        written |= {each.name for each in kernel.targets}
        buffers = [each.access.buffer for each in kernel.lookups] if isinstance(kernel, Nest) else []
        late |= {each.name: None for each in buffers if each.role is Role.INPUT and each.name in written}
    return list(late)
