"""The context of a variant's template."""

from __future__ import annotations

from typing import Any, NamedTuple

from opreg.backend import ONE, overwritten_early

from .casts import storage_type
from .designs import Design
from .kernels import Transfer, is_shared, reduces
from .names import comment_text


class Pointer(NamedTuple):
    """A kernel's argument. A tensor updated in place is two, as it may be read from a copy."""

    name: str
    tensor: str
    ctype: str
    size: int
    copied: bool


def template_context(design: Design) -> dict[str, Any]:
    program, scalars = design.program, design.scalars
    main = next(iter(design.kernels.values())).kernel
    copied = overwritten_early(program) if "Rows" in design.kernels else frozenset()

    def pointers(transfers: list[Transfer], suffix: str) -> list[Pointer]:
        dtypes = {each.window.tensor: each.dtype for each in transfers}
        return [
            Pointer(name + suffix, name, storage_type(dtype), dtype.size, suffix == "Src" and name in copied)
            for name in program.dtypes
            if (dtype := dtypes.get(name))
        ]

    return {
        "formula": [
            text for line in (design.operator.formula or "").splitlines() if (text := comment_text(line))
        ],
        "kernels": design.kernels,
        "stages": {name: tiled.listings for name, tiled in design.kernels.items()},
        "sources": pointers(list(main.loads.values()), "Src"),
        "targets": pointers(main.stores, "Dst"),
        "scalars": scalars,
        "layout": program.layout,
        "reduces": reduces(program),
        "shared": {name for name in program.dtypes if is_shared(program, name)},
        "kept": design.worth_keeping() if "LongRows" in design.kernels else [],
        "keeping_bytes": design.keeping_bytes() if "LongRows" in design.kernels else 0,
        "serial": any(
            step.instruction.serial for each in design.kernels.values() for step in each.kernel.steps
        ),
        "headers": sorted(
            {step.instruction.needs for each in design.kernels.values() for step in each.kernel.steps} - {""}
        ),
        "one": ONE,
    }
