"""Everything about one variant that its unit and its facts are made from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from opreg.backend import ONE, Level, Nest, Node, Program, Role, Step, formula_of, lower
from opreg.errors import UnsupportedError, UserError
from opreg.hardware import DType, Soc
from opreg.hardware.costs import costs_of
from opreg.model import Operator, Variant

from .addressing import Addressing
from .buffers import LINE_BYTES, Placement, place, without_temporaries
from .casts import require_support
from .chains import Chain, find_chains
from .kernels import Kernel, Transfer, build_kernels, is_shared
from .listing import Listing, list_chains, list_stage
from .scalars import Scalars

# While a long row stays in UB, its sweeps still get tiles of this length.
_LEAST_SWEEP_TILE = 512
# About a microsecond of one core, which takes a cycle for a call on 64 elements, or to copy 64 bytes.
_CORE_WORK = 2048 * 64
# While all cores load, a byte from HBM takes about as long as this many calls on an element.
_CALLS_PER_BYTE = 2
# From so many tiles for each core, a third buffer for loads gains more than shorter tiles cost.
MANY_TILES = 8


@dataclass(frozen=True)
class Tiled:
    """A kernel with the length of its tiles. If it has `chains`, they do its steps."""

    placement: Placement
    tile_length: int
    chains: Sequence[Chain] = ()

    @property
    def kernel(self) -> Kernel:
        return self.placement.kernel

    @cached_property
    def listings(self) -> list[Listing]:
        if self.chains:
            return [list_chains(self.placement, self.chains)]
        return [list_stage(self.placement, stage) for stage in self.kernel.stages]

    @property
    def capacity(self) -> int:
        return self.placement.capacity(self.tile_length)

    @property
    def line_length(self) -> int:
        """So many elements fill whole cache lines in every tensor."""
        return _line_length(self.kernel)

    def core_length(self, soc: Soc) -> int:
        """So many elements repay the start of one more core. It is 1 where the calls do not tell their time."""
        if not costs_of(soc).launch_per_core or self._calls is None:
            return 1
        return _CORE_WORK // (self._calls + sum(each.dtype.size for each in self.kernel.transfers))

    @property
    def waits_for_loads(self) -> bool:
        """Whether a tile's loads take at least as long as its calls. A row that repeats is loaded too seldom."""
        kernel = self.kernel
        if kernel.shared or any(each.repeats for step in kernel.steps for each in step.registers):
            return False
        loaded = sum(each.dtype.size for each in kernel.loads.values() if each.level == Level.ELEMENT)
        return self._calls is not None and self._calls <= _CALLS_PER_BYTE * loaded and loaded > 0

    @cached_property
    def _calls(self) -> int | None:
        """Those on each element, or None where their number does not tell the kernel's time."""
        steps = self.kernel.steps
        if any(each.window.view for each in self.kernel.transfers) or any(map(_is_slow, steps)):
            return None
        return sum(any(each.level == Level.ELEMENT for each in step.registers) for step in steps)


@dataclass(frozen=True)
class Design:
    operator: Operator
    soc: Soc
    program: Program
    scalars: Scalars
    kernels: dict[str, Tiled]
    addressing: Addressing | None = None  # where its windows have views

    @property
    def longest_row(self) -> int:
        """That Rows can reduce. Just above its tile, waiting for each store costs less than the sweeps of LongRows."""
        rows, ub_bytes = self.kernels["Rows"], self.soc.ub_bytes
        if "LongRows" not in self.kernels or rows.tile_length < rows.placement.largest_tile(ub_bytes):
            return rows.tile_length
        return rows.placement.longest_row(ub_bytes)

    @property
    def streamed_length(self) -> int:
        """The longest tile of Rows that has three buffers for loads, or 0 if a third would gain nothing."""
        if list(self.kernels) != ["Rows"] or self.addressing or not self.kernels["Rows"].waits_for_loads:
            return 0
        rows, ub_bytes = self.kernels["Rows"], self.soc.ub_bytes
        length = rows.placement.largest_streamed(ub_bytes)
        is_chosen = rows.tile_length < rows.placement.largest_tile(ub_bytes)
        return 0 if is_chosen and rows.tile_length > length else length

    def worth_keeping(self) -> list[Transfer]:
        """What LongRows would rather keep in UB than load again: rows that it reads twice, then weights."""
        kernel = self.kernels["LongRows"].kernel
        reads = Counter(load for stage in kernel.stages for load in stage.loads)
        shared = [load for load in reads if is_shared(self.program, load.window)]
        loads = [load for load, times in reads.items() if times > 1 and load not in shared] + shared
        return [load for load in loads if load.window.width != ONE and _is_one_run(load)]

    def keeping_bytes(self) -> int:
        """The UB that LongRows can spare for them."""
        tiled = self.kernels["LongRows"]
        least = min(tiled.capacity, _LEAST_SWEEP_TILE)
        return self.soc.ub_bytes - tiled.placement.total.bytes(least)


def design(operator: Operator, variant: Variant, soc: Soc, *, in_rows: bool = False) -> Design:
    """Raises UnsupportedError for what the SoC lacks, and UserError for a tile that does not fit it."""
    program = lower(formula_of(operator), variant.dtypes)
    require_types(variant.dtypes.values(), soc)
    return design_program(operator, variant, soc, program, in_rows=in_rows)


def require_types(dtypes: Iterable[DType], soc: Soc) -> None:
    """Raises UnsupportedError unless the SoC can copy these types, and compute with them."""
    for dtype in dtypes:
        require_support(dtype, soc)
    if not soc.architecture.data_copy_pad:
        raise UnsupportedError(
            f"{soc.name} has no DataCopyPad, with which formulas copy lengths that are not whole blocks"
        )


def design_program(
    operator: Operator,
    variant: Variant,
    soc: Soc,
    program: Program,
    nest: Nest | None = None,
    *,
    in_rows: bool = False,
    teams: bool = False,
) -> Design:
    """Of one program. `nest` is given where its windows have views. With `teams`, cores may share a reduction."""
    require_types((node.value for node in program.nodes if _is_cast(node)), soc)
    scalars = Scalars(program)
    placements = [
        place(kernel, soc)
        for kernel in build_kernels(operator, program, scalars, in_rows=in_rows, nest=nest, teams=teams)
    ]
    kernels = {}
    for each in placements:
        may_chain = soc.architecture.register_api and each.kernel.name == "Flat" and not nest
        chains = find_chains(each.kernel) if may_chain else []
        placement = without_temporaries(each, soc) if chains else each
        kernels[each.kernel.name] = Tiled(placement, _tile_length(operator, variant, placement, soc), chains)
    return Design(
        operator, soc, program, scalars, kernels, Addressing(nest, placements[0].kernel) if nest else None
    )


def _is_one_run(load: Transfer) -> bool:
    view = load.window.view
    return not view or (view.is_contiguous and not view.coordinates and view.buffer.role is not Role.COUNTER)


def _is_slow(step: Step) -> bool:
    """A loop on the scalar unit, a scan, or a library call, which is many instructions."""
    instruction = step.instruction
    return bool(instruction.scratch) or not {"GetValue", "Gather"}.isdisjoint(instruction.calls)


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
