"""A score's formula as vector calls. The formula backend chooses, places and prints them, as for a flat kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opreg.backend import cpp_name, lower
from opreg.errors import UserError
from opreg.hardware import Soc
from opreg.model import GRADIENT, Operator, Variant

from ..formula.buffers import Placement, place
from ..formula.casts import require_support
from ..formula.kernels import build_kernels
from ..formula.listing import Listing, list_stage
from ..formula.names import comment_lines
from ..formula.scalars import Scalars
from .facts import Buffer, reserved, vector_buffers
from .score import INDICES, Score
from .signatures import signature_of
from .tiles import LEAST_SLAB, Tiles


class Steps(NamedTuple):
    """What the unit prints as one class. `gradients` gives the C++ type of each further output, by its input."""

    score: Score
    placement: Placement
    listing: Listing
    gradients: dict[str, str]
    lines: list[str]  # of the formula, as it was written

    @property
    def scalars(self) -> Scalars:
        return self.placement.kernel.scalars

    @property
    def headers(self) -> list[str]:
        """Those of opreg/formula/ that it needs."""
        needed = {step.instruction.needs for step in self.placement.kernel.steps}
        if self.scalars.statements:
            needed.add("host_scalars.h")
        return sorted(needed - {""})

    @property
    def calls(self) -> list[str]:
        return [call for step in self.placement.kernel.steps for call in step.instruction.calls]

    @property
    def serial(self) -> bool:
        return any(step.instruction.serial for step in self.placement.kernel.steps)

    @property
    def indices(self) -> dict[str, str]:
        return INDICES

    def buffers(self, tiles: Tiles) -> list[Buffer]:
        """Its UB. The result takes the scores' own place."""
        placement, length = self.placement, tiles.slab * tiles.keys
        sizes = {
            "operands": (
                "a tile of each thing that the formula reads",
                reserved(placement.inputs.bytes(length)),
            ),
            "work": ("the formula's temporaries", placement.work.bytes(length)),
            "slopes": ("the formula's derivatives", 4 * length * len(self.score.slopes)),
        }
        sizes |= {
            each.name: (each.purpose, each.size.fixed) for each in placement.table if each.name == "reserved"
        }
        return [Buffer(name, purpose, 1, size) for name, (purpose, size) in sizes.items() if size]


def steps_of(score: Score, operator: Operator, variant: Variant, soc: Soc) -> Steps:
    """Raises UserError, and UnsupportedError for a type that the SoC lacks."""
    dtypes = score.dtypes(variant.dtypes)
    program = lower(score.formula, dtypes)
    for dtype in [
        *dtypes.values(),
        *(node.value for node in program.nodes if node.op in ("narrow", "to_int")),
    ]:
        require_support(dtype, soc)
    scalars = Scalars(program)
    (kernel,) = build_kernels(score.as_operator(operator), program, scalars, in_rows=False)
    placement = place(kernel, soc)
    for step in kernel.steps:
        step.origin = score.as_written(step.origin)
    listing = list_stage(placement, kernel.stages[0])
    for name, read in score.reads.items():
        if field := scalars.fields.get(name):  # it says whether an optional input was given
            scalars.fields[name] = field._replace(value=f"args.{cpp_name(read.tensor)}.Present()")
    own = signature_of(operator).outputs
    further = [tensor.name for tensor in operator.outputs if tensor.name not in own and score.slopes]
    gradients = {name.removeprefix(GRADIENT): variant.dtypes[name].cpp for name in further}
    return Steps(score, placement, listing, gradients, comment_lines(operator.formula))


def fitted(tiles: Tiles, steps: Sequence[Steps], operator: Operator, variant: Variant, soc: Soc) -> Tiles:
    """With the longest slabs that leave the formula its room in UB. Raises UserError."""
    for slab in (tiles.slab, LEAST_SLAB):
        trial = tiles._replace(slab=slab)
        kernels = [
            [*vector_buffers(bool(each.score.slopes), trial, variant.dtype), *each.buffers(trial)]
            for each in steps
        ]
        fullest = max(kernels, key=_total)
        if _total(fullest) <= soc.ub_bytes:
            return trial
    table = [f"{each.copies} x {each.bytes:>7,} bytes  {each.purpose}" for each in fullest]
    table += [
        f"that is {_total(fullest):,} bytes; UB holds {soc.ub_bytes:,}",
        "work some of it out beforehand, as one input",
    ]
    message = f"the formula keeps too many values alive to fit UB on {soc.name}, in {variant.name}"
    raise UserError(message, operator.document.locate("formula"), "\n".join(table))


def _total(buffers: Sequence[Buffer]) -> int:
    return sum(each.copies * each.bytes for each in buffers)
