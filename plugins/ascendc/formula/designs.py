"""Everything about one variant that its unit and its facts are made from."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from opreg.backend import ONE, Node, Program, formula_of, lower
from opreg.errors import UnsupportedError, UserError
from opreg.hardware import Soc
from opreg.model import Operator, Variant

from .buffers import LINE_BYTES, Placement, place
from .casts import require_support
from .kernels import Kernel, Transfer, build_kernels, is_shared
from .listing import Listing, list_stage
from .scalars import Scalars

# While a long row stays in UB, its sweeps still get tiles of this length.
_LEAST_SWEEP_TILE = 512


@dataclass(frozen=True)
class Tiled:
    """A kernel with the length of its tiles."""

    placement: Placement
    tile_length: int

    @property
    def kernel(self) -> Kernel:
        return self.placement.kernel

    @cached_property
    def listings(self) -> list[Listing]:
        return [list_stage(self.placement, stage) for stage in self.kernel.stages]

    @property
    def capacity(self) -> int:
        return self.placement.capacity(self.tile_length)

    @property
    def line_length(self) -> int:
        """So many elements fill whole cache lines in every tensor."""
        return _line_length(self.kernel)


@dataclass(frozen=True)
class Design:
    operator: Operator
    soc: Soc
    program: Program
    scalars: Scalars
    kernels: dict[str, Tiled]

    def worth_keeping(self) -> list[Transfer]:
        """What LongRows would rather keep in UB than load again: rows that it reads twice, then weights."""
        kernel = self.kernels["LongRows"].kernel
        reads = Counter(load for stage in kernel.stages for load in stage.loads)
        shared = [load for load in reads if is_shared(self.program, load.window.tensor)]
        loads = [load for load, times in reads.items() if times > 1 and load not in shared] + shared
        return [load for load in loads if load.window.width != ONE]

    def keeping_bytes(self) -> int:
        """The UB that LongRows can spare for them."""
        tiled = self.kernels["LongRows"]
        least = min(tiled.capacity, _LEAST_SWEEP_TILE)
        return self.soc.ub_bytes - tiled.placement.total.bytes(least)


def design(operator: Operator, variant: Variant, soc: Soc, *, in_rows: bool = False) -> Design:
    """Raises UnsupportedError for what the SoC lacks, and UserError for a tile that does not fit it."""
    program = lower(formula_of(operator), variant.dtypes)
    for dtype in [*variant.dtypes.values(), *(node.value for node in program.nodes if _is_cast(node))]:
        require_support(dtype, soc)
    if not soc.architecture.data_copy_pad:
        raise UnsupportedError(
            f"{soc.name} has no DataCopyPad, with which formulas copy lengths that are not whole blocks"
        )
    scalars = Scalars(program)
    placements = [place(kernel, soc) for kernel in build_kernels(operator, program, scalars, in_rows=in_rows)]
    kernels = {
        each.kernel.name: Tiled(each, _tile_length(operator, variant, each, soc)) for each in placements
    }
    return Design(operator, soc, program, scalars, kernels)


def _is_cast(node: Node) -> bool:
    return node.op in ("narrow", "to_int")


def _line_length(kernel: Kernel) -> int:
    return LINE_BYTES // min(each.dtype.size for each in kernel.transfers)


def _tile_length(operator: Operator, variant: Variant, placement: Placement, soc: Soc) -> int:
    largest = placement.largest_tile(soc.ub_bytes)
    wanted: int | None = variant.profile.options.get("tile_length")
    if not largest:
        table = _table(placement, placement.granule, soc)
        message = f"the formula keeps too many values alive to fit UB on {soc.name}, in {variant.dtype.name}"
        raise UserError(message, operator.document.locate("formula"), f"{table}\nsplit the operator")
    if wanted is None:
        # Tiles of whole cache lines keep every copy of the flat kernel on those lines.
        line = max(_line_length(placement.kernel), placement.granule)
        return (largest // line * line if placement.kernel.name == "Flat" else 0) or largest
    where = operator.document.locate("profiles", variant.profile.name, "tile_length")
    if wanted % placement.alignment:
        below = wanted // placement.alignment * placement.alignment
        nearest = " or ".join(f"{each:,}" for each in (below, below + placement.alignment) if each)
        message = f"tile_length {wanted:,} does not fill whole 32-byte blocks in {variant.dtype.name}"
        raise UserError(message, where, f"use a multiple of {placement.alignment}, such as {nearest}")
    if wanted > placement.largest_accepted(soc.ub_bytes) and placement.kernel.name != "LongRows":
        message = f'profile "{variant.profile.name}" does not fit UB on {soc.name}, in {variant.dtype.name}'
        table = _table(placement, placement.capacity(wanted), soc)
        raise UserError(message, where, f"{table}\nthe largest tile_length that fits is {largest:,}")
    return min(wanted, largest)


def _table(placement: Placement, length: int, soc: Soc) -> str:
    rows = [
        (name, purpose, copies, size.bytes(length, length)) for name, purpose, copies, size in placement.table
    ]
    lines = [
        f"{name:<10} {copies} x {size:>7,} = {copies * size:>7,} bytes  {purpose}"
        for name, purpose, copies, size in rows
    ]
    if len(lines) > 20:
        lines[20:] = [f"and {len(lines) - 20} more"]
    total = (
        f"tiles of {length:,} need {placement.total.bytes(length, length):,} bytes; UB holds {soc.ub_bytes:,}"
    )
    return "\n".join([*lines, total])
