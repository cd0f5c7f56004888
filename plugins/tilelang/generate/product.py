"""The script of a formula with `@`: one Contract kernel of the index IR, with its epilogue."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from opreg.backend import (
    ACROSS,
    COLUMN,
    LEADING,
    ONE,
    ZERO,
    Access,
    Axis,
    Buffer,
    Contract,
    Extent,
    Formula,
    Lowered,
    Role,
)
from opreg.errors import raise_errors
from opreg.hardware import CUBE_TYPES, Soc
from opreg.model import Operator, Variant

from .formula import type_problems
from .indexed_golden import product_golden
from .indexing import IndexedInterface, axis_name
from .interface import Fixed, View
from .matmul import CubeScript, Product
from .script import open_sizes
from .text import identifier


def conditions(formula: Formula) -> Iterator[str]:
    """What a call must meet. The cube's sums start with the first step along K, so there must be one."""
    for node in formula.tensors.nodes:
        inner = formula.tensors.shapes[node.args[0]][-1] if node.op == "matmul" else ONE
        if str(LEADING) in inner.expression.names:
            shapes = formula.layout.shapes
            yield from [f"numel({name}) >= 1" for name, axes in shapes.items() if axes and axes.batch][:1]
        elif inner.terms:
            yield f"{inner} >= 1"


class ProductScript(CubeScript):
    def __init__(
        self, operator: Operator, variant: Variant, soc: Soc, formula: Formula, lowered: Lowered
    ) -> None:
        """Raises UserError."""
        (kernel,) = lowered.schedule.kernels
        assert isinstance(kernel, Contract)
        self.kernel, self.indexed = kernel, IndexedInterface(operator, formula, soc)
        interface, row = self.indexed, len(kernel.batch)
        if kernel.a.access.buffer.dtype.name not in CUBE_TYPES:
            raise interface.refusal(f"multiply {kernel.a.access.buffer.dtype.name}")
        if kernel.epilogue and kernel.n == ONE:
            raise interface.refusal("give an epilogue to a product of one column")
        m, n, k = map(interface.length, (kernel.m, kernel.n, kernel.k))
        batch = tuple(Fixed(interface.length(each), axis_name(at)) for at, each in enumerate(kernel.batch))
        interface.rows = m
        a, b = (
            interface.add(self._view(side.access, *(axes[::-1] if side.transposed else axes), "1"))
            for side, axes in ((kernel.a, (row, ACROSS)), (kernel.b, (ACROSS, COLUMN)))
        )
        result = kernel.result
        name = "workspace" if kernel.epilogue else identifier(result.name)
        c = View(result.name, name, result.dtype, m, n, outer=batch)
        program = lowered.programs.get(0)
        if program:
            raise_errors(type_problems(operator, program))
            self._add_epilogue()
            layout = replace(program.layout, columns=dict.fromkeys(interface.writes, kernel.n))
            program = replace(program, layout=layout)
        else:
            interface.add(c, written=True)
        product = Product(a, b, c, (kernel.a.transposed, kernel.b.transposed), (m, n, k))
        super().__init__(operator, variant, soc, interface, product, program)

    def _add_epilogue(self) -> None:
        nest, row = self.kernel.epilogue, len(self.kernel.batch)
        assert nest
        for access in nest.loads:
            if access.buffer != self.kernel.result:
                self.indexed.add(self._view(access, row, COLUMN, None))
        for write in nest.writes:
            self.indexed.add(self._view(write.access, row, COLUMN, None), written=True)

    def _view(self, access: Access, down: int, across: int, no_columns: str | None) -> View:
        """A tensor with one axis for each loop that walks it. Its tiles lie along the loops `down` and `across`."""
        interface, buffer = self.indexed, access.buffer
        axes = _dense_axes(access)
        if axes is None:
            what = "count with arange" if buffer.role is Role.COUNTER else f"slice or index {buffer.name}"
            raise interface.refusal(f"{what} in a product")
        numbers = [axis.number for axis in axes]
        if across in numbers[:-1]:
            raise interface.refusal(f"read {buffer.name} with its axes in this order")
        if buffer.broadcasts and Axis(0, LEADING) not in [axis for axis in axes if axis.number != down]:
            raise interface.refusal(f"broadcast {buffer.name} along the rows of a product")
        cols = interface.length(axes.pop().extent) if across in numbers else no_columns
        split = numbers.index(down) if down in numbers else len(axes)
        outer, inner = (
            tuple(self._fixed(buffer, axis) for axis in part) for part in (axes[:split], axes[split + 1 :])
        )
        rows = interface.own_length(
            buffer._replace(broadcasts=False), axes[split].extent if axes[split:] else ONE
        )
        view = View(
            buffer.name, identifier(buffer.name), buffer.dtype, rows, cols or ("1" if inner else None)
        )
        view.outer, view.inner = outer, inner
        view.single = down not in numbers and self.kernel.m != ONE and not no_columns
        return view

    def _fixed(self, buffer: Buffer, axis: Axis) -> Fixed:
        interface, name = self.indexed, axis_name(axis.number)
        if buffer.broadcasts and axis.extent == LEADING:
            return Fixed(interface.own_length(buffer, LEADING), interface.own_leading(buffer, name))
        return Fixed(interface.length(axis.extent), name)

    def case(self, sizes: tuple[int, ...]) -> dict[str, int]:
        extents = (self.kernel.m, self.kernel.n, self.kernel.k)
        wanted = dict(zip(map(_case_key, extents), sizes, strict=True))
        return {key: wanted.get(key, 2) for key in open_sizes(self.operator)}

    def golden(self) -> list[str]:
        return product_golden(self.kernel, self.program, self.indexed)


def _case_key(extent: Extent) -> str:
    return "rows" if extent == LEADING else identifier(str(extent)) if str(extent).isidentifier() else ""


def _dense_axes(access: Access) -> list[Axis] | None:
    """The loops of an access, outermost first, if they walk every element of its tensor once."""
    address = access.address
    if access.buffer.role is Role.COUNTER or not address.is_affine or address.offset != ZERO:
        return None
    by_stride = {stride: atom for atom, stride in address.terms if isinstance(atom, Axis)}
    axes: list[Axis] = []
    walked = whole = ONE
    while walked in by_stride:
        axes.insert(0, by_stride.pop(walked))
        walked = walked.times(axes[0].extent)
    for extent in access.buffer.shape:
        whole = whole.times(extent)
    return axes if len(axes) == len(address.terms) and walked == whole else None
