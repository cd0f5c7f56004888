"""A variant whose formula has axes: its kernels in order, and the workspace that joins them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from opreg.backend import (
    LEADING,
    ONE,
    Buffer,
    Contract,
    Extent,
    Lowered,
    Nest,
    Role,
    Sort,
    cpp_expression,
    cpp_name,
    formula_of,
    lower_kernels,
)
from opreg.errors import UnsupportedError
from opreg.hardware import Soc
from opreg.model import Operator, Variant

from .casts import storage_type
from .context import template_context
from .designs import Design, design_program, require_types
from .names import comment_lines
from .scalars import LEADING_COUNT


@dataclass(frozen=True)
class Launches:
    """`designs` has that of each nest, by its position among the kernels."""

    operator: Operator
    soc: Soc
    lowered: Lowered
    designs: dict[int, Design]

    @property
    def sorts(self) -> bool:
        return any(isinstance(kernel, Sort) for kernel in self.lowered.schedule.kernels)

    @property
    def multiplies(self) -> bool:
        return any(isinstance(kernel, Contract) for kernel in self.lowered.schedule.kernels)

    @property
    def tiles_rows(self) -> bool:
        """Whether a kernel other than an epilogue has tiles of rows."""
        kernels = self.lowered.schedule.kernels
        nests = [design for position, design in self.designs.items() if isinstance(kernels[position], Nest)]
        return any(name != "Flat" for design in nests for name in design.kernels)


def launches(operator: Operator, variant: Variant, soc: Soc, *, teams: bool) -> Launches:
    """With `teams`, cores may share a reduction.

    Raises UnsupportedError for what the SoC lacks, and UserError for a tile that does not fit it.
    """
    lowered = lower_kernels(formula_of(operator), variant.dtypes)
    require_types(variant.dtypes.values(), soc)
    designs = {}
    for position, kernel in enumerate(lowered.schedule.kernels):
        if isinstance(kernel, Nest):
            nest = None if formula_of(operator).by_rows else kernel
            designs[position] = design_program(
                operator, variant, soc, lowered.programs[position], nest, teams=teams
            )
        elif isinstance(kernel, Contract) and kernel.epilogue:
            from ..matmul.contract import beside_the_parts

            program = lowered.programs[position]
            designs[position] = design_program(
                operator, variant, beside_the_parts(soc), program, kernel.epilogue
            )
        elif isinstance(kernel, Sort) and not soc.architecture.sort32:
            raise UnsupportedError(f"{soc.name} has no Sort32, with which formulas sort")
    return Launches(operator, soc, lowered, designs)


def launches_context(made: Launches) -> dict[str, Any]:
    """The context of tensors.asc.j2."""
    schedule, operator = made.lowered.schedule, made.operator
    steps: list[dict[str, Any]] = []
    for position, kernel in enumerate(schedule.kernels):
        step: dict[str, Any] = {"number": position + 1, "family": kernel.family}
        if isinstance(kernel, Nest):
            step["nest"] = template_context(made.designs[position])
            step["writes"] = ", ".join(each.name for each in kernel.targets)
        elif isinstance(kernel, Contract):
            from ..matmul.contract import contract_context

            step["product"] = contract_context(kernel, position, made.soc, _data, _count)
            step["writes"] = ", ".join(each.name for each in kernel.targets)
            step |= {"nest": template_context(made.designs[position])} if kernel.epilogue else {}
        elif isinstance(kernel, Sort):
            *rows, length = kernel.source.shape
            step |= {
                "ctype": storage_type(kernel.source.dtype),
                "index": kernel.order.dtype.cpp,
                "buffers": ", ".join(map(_data, (kernel.source, kernel.values, kernel.order))),
                "sizes": [_count(each) for each in (rows, [length], kernel.values.shape[-1:])],
                "descending": kernel.descending,
                "writes": f"{kernel.values.name}, {kernel.order.name}",
            }
        else:
            indices = kernel.indices
            step |= {"indices": indices, "data": _data(indices), "count": _count(indices.shape)}
            step["limit"] = _count([kernel.limit])
        steps.append(step)
    return {
        "formula": comment_lines(operator.formula),
        "steps": steps,
        "headers": sorted({each for step in steps if "nest" in step for each in step["nest"]["headers"]}),
        "sorts": made.sorts,
        "multiplies": made.multiplies,
        "workspace": [(buffer, _count(buffer.shape)) for buffer in schedule.workspace],
        "batched": [
            (tensor.name, len(tensor.shape.dims))
            for tensor in operator.inputs
            if tensor.shape and tensor.shape.batch
        ],
    }


def _data(buffer: Buffer) -> str:
    name = cpp_name(buffer.name)
    return f"buffers.{name}" if buffer.role is Role.WORKSPACE else f"args.{name}.Data()"


def _count(dims: Sequence[Extent]) -> str:
    """The product of some extents, in the host's C++."""
    return cpp_expression(reduce(Extent.times, dims, ONE).expression, {str(LEADING): LEADING_COUNT})
