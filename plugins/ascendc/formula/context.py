"""The context of a variant's template."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from opreg.backend import ONE, Role, cpp_name, overwritten_early

from .casts import storage_type
from .designs import MANY_TILES, Design
from .kernels import is_shared, reduces
from .names import comment_lines


class Pointer(NamedTuple):
    """A kernel's argument. A tensor updated in place is two, as it may be read from a copy."""

    name: str
    tensor: str
    ctype: str
    size: int
    copied: bool
    data: str  # the host's expression for its memory


def template_context(design: Design) -> dict[str, Any]:
    program, scalars = design.program, design.scalars
    main = next(iter(design.kernels.values())).kernel
    copied = overwritten_early(program) if "Rows" in design.kernels else frozenset()

    addressing = design.addressing
    nest = addressing.nest if addressing else None
    workspace = (
        {each.name for each in (*nest.sources, *nest.targets) if each.role is Role.WORKSPACE} if nest else ()
    )
    read = (
        {each.name for each in nest.sources} if nest else {each.window.tensor for each in main.loads.values()}
    )

    def pointers(tensors: Collection[str], suffix: str) -> list[Pointer]:
        return [
            Pointer(
                name + suffix,
                name,
                storage_type(dtype),
                dtype.size,
                suffix == "Src" and name in copied,
                f"buffers.{cpp_name(name)}" if name in workspace else f"args.{cpp_name(name)}.Data()",
            )
            for name, dtype in program.dtypes.items()
            if name in tensors
        ]

    headers = {step.instruction.needs for each in design.kernels.values() for step in each.kernel.steps} - {
        ""
    }
    if any(each.chains for each in design.kernels.values()):
        headers.add("chains.h")
    if "LongRows" in design.kernels or "Across" in design.kernels:
        headers.add("teams.h")
    if addressing:
        headers |= {"reduce.h", "gathered.h" if addressing.gathers else "indexed.h"}
        if addressing.picks:
            headers.add("picked.h")
    return {
        "formula": comment_lines(design.operator.formula),
        "kernels": design.kernels,
        "stages": {name: tiled.listings for name, tiled in design.kernels.items()},
        "sources": pointers(read, "Src"),
        "targets": pointers({each.window.tensor for each in main.stores}, "Dst"),
        "scalars": scalars,
        "layout": program.layout,
        "reduces": reduces(program),
        "shared": {each.number for each in main.loads.values() if is_shared(program, each.window)},
        "kept": design.worth_keeping() if "LongRows" in design.kernels else [],
        "longest_row": design.longest_row if "LongRows" in design.kernels else 0,
        "streamed_length": design.streamed_length,
        "many_tiles": MANY_TILES,
        "keeping_bytes": design.keeping_bytes() if "LongRows" in design.kernels else 0,
        "serial": any(
            step.instruction.serial for each in design.kernels.values() for step in each.kernel.steps
        ),
        "headers": sorted(headers),
        "addressing": addressing,
        "one": ONE,
    }
