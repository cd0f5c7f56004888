"""The script of a formula with axes that is one nest on rows. A row of the kernel may lie anywhere in a tensor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce

from opreg.backend import (
    COLUMN,
    LAST_AXIS,
    LEADING,
    ONE,
    ZERO,
    Axis,
    Buffer,
    Extent,
    Formula,
    Index,
    Indirect,
    Lowered,
    Nest,
    Role,
    Window,
)
from opreg.hardware import Soc
from opreg.model import Operator, Variant

from .formula import RowScript
from .indexed_golden import nest_golden
from .indexing import IndexedInterface, axis_name, lookups_of, spell_index
from .interface import Quantity, RowMap, View
from .script import open_sizes, sized_cases
from .text import identifier, needed


class NestScript(RowScript):
    def __init__(
        self, operator: Operator, variant: Variant, soc: Soc, formula: Formula, lowered: Lowered
    ) -> None:
        """Raises UserError."""
        (nest,) = lowered.schedule.kernels
        assert isinstance(nest, Nest)
        self.nest, self.indexed = nest, IndexedInterface(operator, formula, soc)
        interface, program = self.indexed, lowered.programs[0]
        rows = _product(nest.rows).expression
        interface.sizes["rows"] = Quantity(
            "rows", "int32", interface.spell(rows), interface.cpp(rows), "rows"
        )
        reads = [node.value for node in program.nodes if node.op == "load"]
        writes = [store.window for store in program.stores]
        for window in reads:
            if any(_may_clash(window, each) for each in writes):
                raise interface.refusal(f"read {window.tensor} elsewhere than it writes it")
            self._add(window, written=False)
        columns = {window.tensor: self._add(window, written=True) for window in writes}
        if not any(view.rows == "rows" for view in interface.views):
            # The fork passes a symbol to the kernel only if it stands in a tensor's shape.
            interface.scalars["rows"] = interface.sizes.pop("rows")
        layout = replace(program.layout, flat=False, columns=columns)
        super().__init__(operator, variant, soc, interface, replace(program, layout=layout))

    def _add(self, window: Window, *, written: bool) -> Extent:
        """Give the kernel a window's tensor, as rows of the length that this returns."""
        interface, walk = self.indexed, window.view
        assert walk
        buffer, name = walk.buffer, window.tensor
        if buffer.role is Role.COUNTER or window.adds:
            raise interface.refusal("add in a store" if window.adds else "count with arange")
        along = [atom for atom, _ in walk.address.terms if isinstance(atom, Axis) and atom.number == COLUMN]
        # A window that takes a part of the last axis has a COLUMN of extent 0.
        cols = (
            (buffer.shape or (ONE,))[-1]
            if along and along[0].extent == ZERO
            else along[0].extent
            if along
            else ONE
        )
        row = _over(walk.address, cols) if walk.is_contiguous else None
        rows = _product(buffer.shape).exactly_over(cols)
        if row is None or rows is None:
            raise interface.refusal(f"move {name} other than by whole runs of its last axis")
        view = View(name, identifier(name), buffer.dtype, "", None if cols == ONE else interface.length(cols))
        view.rows = self._rows(buffer, rows)
        view.single = row == Index() and rows == ONE and not written
        interface.add(view, written=written)
        if view.single or (view.rows == "rows" and self._is_own_row(row)):
            return cols
        if written and not view.cols:
            raise interface.refusal(f"store single elements of {name} in another order")
        interface.row_maps[walk] = self._row_map(buffer, row)
        return cols

    def _rows(self, buffer: Buffer, rows: Extent) -> str:
        interface = self.indexed
        is_plain = not (buffer.broadcasts or interface.tensors[buffer.name].optional)
        return "rows" if is_plain and rows == _product(self.nest.rows) else interface.own_length(buffer, rows)

    def _is_own_row(self, row: Index) -> bool:
        dims = self.nest.rows
        strides = {Axis(at, dim): _product(dims[at + 1 :]) for at, dim in enumerate(dims) if dim != ONE}
        return row.offset == ZERO and dict(row.terms) == strides

    def _row_map(self, buffer: Buffer, row: Index) -> RowMap:
        interface = self.indexed
        bindings, inside = list(self._coordinates()), []
        names: dict[Indirect, str] = {}
        for lookup in lookups_of(row):
            name = names[lookup] = f"p{len(names)}"
            bindings.append((name, self._looked_up(lookup)))
            limit = interface.extent(lookup.limit)
            # The fork's parser compares only integers of one type.
            limit = limit if lookup.is_counted else f'T.cast({limit}, "int64")'
            inside += [f"{name} >= 0", f"{name} < {limit}"]
        first = ""
        if buffer.broadcasts:
            if self.nest.rows[:1] != (LEADING,) or not row.is_affine:
                raise interface.refusal(f"broadcast {buffer.name} here")
            first = interface.own_leading(buffer, axis_name(0))
        narrowed = {lookup: f'T.cast({name}, "int32")' for lookup, name in names.items()}
        text = spell_index(row, interface.extent, narrowed, first)
        return RowMap(tuple(needed(bindings, [text])), text, tuple(inside))

    def _coordinates(self) -> Iterator[tuple[str, str]]:
        """Each axis of the rows, at the kernel's row `row + i`."""
        dims, extent = self.nest.rows, self.indexed.extent
        for at, dim in enumerate(dims):
            inner = _product(dims[at + 1 :])
            steps = [f"// {extent(inner)}"] * (inner != ONE) + [f"% {extent(dim)}"] * (at > 0)
            yield axis_name(at), " ".join(["(row + i)", *steps]) if steps else "row + i"

    def _looked_up(self, lookup: Indirect) -> str:
        interface, (buffer, address) = self.indexed, (lookup.access.buffer, lookup.access.address)
        if lookups_of(address):
            raise interface.refusal("look up an index with another")
        position = spell_index(address, interface.extent, {})
        if lookup.is_counted:
            return position
        if buffer.broadcasts or interface.tensors[buffer.name].optional:
            raise interface.refusal(f"index with {buffer.name}, which may be absent or broadcast")
        count = self._rows(buffer, _product(buffer.shape))
        view = interface.add(View(buffer.name, identifier(buffer.name), buffer.dtype, count, None))
        return f'T.cast({view.at(position, "")}, "int64")'

    @property
    def cases(self) -> list[tuple[str, dict[str, int]]]:
        """Only one size of the rows is large, and one of the columns, as the others multiply them."""
        keys = open_sizes(self.operator)

        def among(extents: Iterable[Extent]) -> list[str]:
            unnamed = {str(LEADING): "rows", str(LAST_AXIS): "lanes"}
            names = {unnamed.get(n) or identifier(n) for each in extents for n in each.expression.names}
            return [key for key in keys if key in names]

        inner = among(node.value.width for node in self.program.nodes if node.op == "load")[-1:]
        outer = [key for key in among(self.nest.rows) if key not in inner][:1]
        return sized_cases(keys, outer, inner, *self.blocks[0])

    def golden(self) -> list[str]:
        return nest_golden(self.nest, self.program, self.indexed)


def _product(extents: tuple[Extent, ...]) -> Extent:
    return reduce(Extent.times, extents, ONE)


def _may_clash(read: Window, write: Window) -> bool:
    """Whether a store could reach what has yet to be loaded."""
    return read.tensor == write.tensor and (read != write or write.width == ONE)


def _over(address: Index, cols: Extent) -> Index | None:
    """The row at an address, if that is the start of one."""
    terms = []
    for atom, stride in address.terms:
        if not (isinstance(atom, Axis) and atom.number == COLUMN):
            if (quotient := stride.exactly_over(cols)) is None:
                return None
            terms.append((atom, quotient))
    offset = address.offset.exactly_over(cols)
    return None if offset is None else Index(offset, tuple(terms))
