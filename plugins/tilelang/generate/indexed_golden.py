"""The script's own reference for a formula with axes: its kernel of the index IR in PyTorch, in float64."""

from __future__ import annotations

from collections.abc import Sequence

from opreg.backend import ACROSS, COLUMN, ONE, Buffer, Contract, Extent, Index, Nest, Node, Program, Window

from .golden import TYPES, Speller, stored, with_shapes
from .indexing import IndexedInterface, axis_name, lookups_of, spell_index
from .text import identifier, literal


def product_golden(kernel: Contract, program: Program | None, interface: IndexedInterface) -> list[str]:
    speller = _IndexedSpeller(
        program or Program(interface.formula.layout, {}, (), {}), interface, kernel.result
    )
    row, batch = len(kernel.batch), list(enumerate(kernel.batch))
    lines = []
    for name, side, matrix in (
        ("v0", kernel.a, [(row, kernel.m), (ACROSS, kernel.k)]),
        ("v1", kernel.b, [(ACROSS, kernel.k), (COLUMN, kernel.n)]),
    ):
        loops = [*batch, *matrix]
        shape = ", ".join(speller.extent(extent) for _, extent in loops)
        strides = ", ".join(speller.extent(side.access.address.step(number)) for number, _ in loops)
        lines.append(f"{name} = {speller.elements(side.access.buffer, 'float')}")
        lines.append(f"{name} = torch.as_strided({name}, ({shape}), ({strides}))")
    lines.append(f"{speller.product} = v0 @ v1")
    if program:
        return speller.body(lines, (*kernel.batch, kernel.m))
    dtype, shape = kernel.result.dtype.name, f"{identifier(kernel.result.name)}_shape"
    return with_shapes(interface, [*lines, f"return [{speller.product}.to(torch.{dtype}).reshape({shape})]"])


def nest_golden(nest: Nest, program: Program, interface: IndexedInterface) -> list[str]:
    return _IndexedSpeller(program, interface).body([], nest.rows)


class _IndexedSpeller(Speller):
    """A value has an axis for each loop over the rows, and one for the columns."""

    product = "matrix"

    def __init__(self, program: Program, interface: IndexedInterface, sums: Buffer | None = None) -> None:
        super().__init__(program, interface)
        self.indexed, self.sums = interface, sums

    def body(self, first: list[str], rows: Sequence[Extent]) -> list[str]:
        program, operator = self.program, self.interface.operator
        lines = list(first)
        if set(rows) - {ONE}:
            names = ", ".join("_" if dim == ONE else axis_name(at) for at, dim in enumerate(rows))
            lines.append(f"[{names}] = counters({', '.join(map(self.extent, rows))})")
        self.compute(lines)
        results = {tensor.name: f"v{len(lines) + at}" for at, tensor in enumerate(operator.outputs)}
        for name, result in results.items():
            empty = f"torch.empty({identifier(name)}_shape, dtype=torch.{program.dtypes[name].name})"
            lines.append(
                f"{result} = {f'{identifier(name)}.clone()' if name in operator.in_place else empty}"
            )
        for window, value, _ in program.stores:
            text = stored(self.tensor(value), value, program.dtypes[window.tensor])
            lines.append(f"put({', '.join([results[window.tensor], text, *self.places(window)])})")
        return with_shapes(self.interface, [*lines, f"return [{', '.join(results.values())}]"])

    def extent(self, extent: Extent) -> str:
        return self.interface.spell(extent.expression)

    def elements(self, buffer: Buffer, type_: str) -> str:
        """An input in this type, with all the axes that the formula sees."""
        tensor, text = self.indexed.tensors[buffer.name], identifier(buffer.name)
        if buffer.broadcasts or tensor.optional:
            dims = [self.interface.spell(dim) for dim in tensor.shape.dims] if tensor.shape else []
            lead = [f"*{self.interface.lead}"] if not tensor.shape or tensor.shape.batch else []
            shape = f"[{', '.join([*lead, *dims])}]"
            text = f"given({text}, {shape}, {literal(tensor.default)})" if tensor.optional else text
            text += f".expand({shape})" if buffer.broadcasts else ""
        return f"{text}.to({TYPES[type_]}).flatten()"

    def places(self, window: Window) -> list[str]:
        """The flat positions of a window's elements, and then the conditions under which a row has any."""
        assert window.view
        address = window.view.address.plus(Index(window.start))
        lookups, inside = {}, []
        for lookup in lookups_of(address):
            text = spell_index(lookup.access.address, self.extent, {})
            if not lookup.is_counted:
                text = f"{self.elements(lookup.access.buffer, 'int64')}[{text}]"
            lookups[lookup] = f"({text})" if lookup.is_counted else text
            inside.append(f"({text}, {self.extent(lookup.limit)})")
        columns = f"torch.arange({self.extent(window.width)})"
        rows = spell_index(address, self.extent, lookups)
        return [columns if rows == "0" else f"{rows} + {columns}", *inside]

    def load(self, node: Node) -> str:
        buffer = node.value.view.buffer
        if buffer == self.sums:
            return f"{self.product}.to({TYPES[node.type]})"
        return f"take({', '.join([self.elements(buffer, node.type), *self.places(node.value)])})"
