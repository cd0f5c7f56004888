"""Lays a kernel's queues, and the slots that the core gives its registers, out in UB."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opreg.backend import (
    BANK_PERIOD,
    ONE,
    REDUCTIONS,
    Given,
    Level,
    Node,
    Register,
    Room,
    Size,
    Slot,
    Step,
    allocate,
    bank_offsets,
    block_scalars,
    computed_in,
    improve,
    room_for,
    verify,
)
from opreg.hardware import Soc

from .calls import TARGET
from .kernels import Kernel, Transfer
from .names import unused

BLOCK_BYTES = 32
LINE_BYTES = 512
# The length of a ROW register: the most rows in a tile, rounded up to what Compare takes.
ROW_CAPACITY = {"Flat": 0, "Rows": 256, "LongRows": 64, "Across": 256}
# A mask has a bit for each element, and must fill whole blocks.
_MASK_GRANULE = 8 * BLOCK_BYTES
_STAGING_BYTES = 20 * 1024  # STAGED_BYTES, and an offset for each of STAGED_LANES, in gathered.h
_PICKING_BYTES = 48 * 1024 + 64  # PICKED_BYTES, and four words for each of PICKED_LANES, in picked.h
_EXCHANGE_BYTES = 16 * 1024
# Below this length of tile, padding between buffers costs more than their conflicts do.
_LEAST_SPACED_TILE = 2048
_PURPOSES = {
    "tmp": "temporary",
    "line": "input whose rows may be alike",
    "mask": "mask",
    "scratch": "scratch of a library call",
}


class Buffer(NamedTuple):
    """A line of the UB table."""

    name: str
    purpose: str
    copies: int
    size: Size


class Block(NamedTuple):
    """A scalar that calls read from UB."""

    name: str
    ctype: str
    value: str

    @property
    def fill(self) -> str:
        return f"AscendC::Duplicate({self.name}, {self.value}, formula::BLOCK_LENGTH);"


@dataclass(frozen=True)
class Placement:
    """`offsets` places slots and shared inputs in the work buffer, by name.

    A tile's length is a multiple of `alignment`. Buffers are laid out for it rounded up to `granule`. `phases` says
    where a buffer starts among UB's banks. `for_speed` is the part of the total that only makes the kernel faster.
    """

    kernel: Kernel
    slots: dict[Register, Slot]
    offsets: dict[str, Size]
    inputs: Size
    outputs: Size
    work: Size
    table: list[Buffer]
    alignment: int
    granule: int
    blocks: dict[Node | Given, Block]
    phases: Mapping[str, int]
    for_speed: Size

    @property
    def total(self) -> Size:
        return Size.total(buffer.size for buffer in self.table for _ in range(buffer.copies))

    def capacity(self, length: int) -> int:
        return -(-length // self.granule) * self.granule

    def largest_tile(self, ub_bytes: int) -> int:
        return _largest_tile(self.total, ub_bytes, self.granule)

    def longest_row(self, ub_bytes: int) -> int:
        """The largest tile if the stores have one buffer, not two."""
        return _largest_tile(_without(self.total, self.outputs), ub_bytes, self.granule)

    def largest_streamed(self, ub_bytes: int) -> int:
        """The largest tile if the loads have three buffers, not two."""
        return _largest_tile(self.total.plus(self.inputs), ub_bytes, self.granule)

    def largest_accepted(self, ub_bytes: int) -> int:
        """Of a profile's tile_length. One that fails to fit only by what is spent on speed is shortened."""
        needed = _without(self.total, self.for_speed)
        return _largest_tile(needed, ub_bytes, _granule(self.kernel, self.slots.values()))

    def size_of(self, register: Register) -> Size:
        return _size(self.kernel, room_for(register, TARGET))

    def queue_offsets(self, transfers: Sequence[Transfer]) -> list[Size]:
        """Where each of a stage's loads, or stores, starts in its queue's buffer."""
        return list(_queue(self.kernel, transfers, self.phases)[0].values())


def place(kernel: Kernel, soc: Soc) -> Placement:
    """Runs the passes that follow the choice of calls."""
    stages = [stage.steps for stage in kernel.stages]
    inputs, outputs = ([each.name for each in side] for side in (kernel.loads.values(), kernel.stores))
    # A kernel that reduces needs whole rows in a tile, so only there does a shorter buffer mean fewer tiles.
    short_of_ub = kernel.name == "Rows" and any(map(_reduces_rows, kernel.steps))
    improve(stages, TARGET, outputs, short_of_ub=short_of_ub)
    verify(kernel.steps)
    kernel.scalars.hoist(kernel.steps)
    # In other kernels, an input may be a row that stays in UB.
    lends = kernel.name in ("Flat", "Rows")
    slots = allocate(stages, TARGET, inputs, outputs) if lends else allocate(stages, TARGET)
    scalars = block_scalars(kernel.steps)
    spaced = _lay_out(kernel, soc, slots, bank_offsets(kernel.steps, slots), scalars)
    return (
        spaced
        if spaced.largest_tile(soc.ub_bytes) >= _LEAST_SPACED_TILE
        else _lay_out(kernel, soc, slots, {}, scalars)
    )


def without_temporaries(placement: Placement, soc: Soc) -> Placement:
    """For a kernel that keeps them in registers."""
    return _lay_out(placement.kernel, soc, {}, {}, ())


def _reduces_rows(step: Step) -> bool:
    return step.op in REDUCTIONS and Given("columns", ONE) not in step.operands


def _lay_out(
    kernel: Kernel,
    soc: Soc,
    slots: dict[Register, Slot],
    phases: Mapping[str, int],
    in_blocks: Iterable[Node | Given],
) -> Placement:
    queued = {each.name for each in kernel.transfers}
    purposes = {slot: _PURPOSES[slot.room.kind] for slot in slots.values() if slot.name not in queued}
    purposes |= {
        Slot(str(each.home), room_for(each, TARGET)): "input shared by all rows" for each in kernel.shared
    }
    work = [
        Buffer(
            name, f"{purpose} for each row" if room.level == Level.ROW else purpose, 1, _size(kernel, room)
        )
        for (name, room), purpose in sorted(purposes.items(), key=lambda item: _slot_order(item[0]))
    ]
    blocks: dict[Node | Given, Block] = {}
    for scalar in in_blocks:
        name = unused(f"{kernel.scalars.stem(scalar)}Block", {each.name for each in blocks.values()})
        blocks[scalar] = Block(name, _ctype(scalar), kernel.scalars.spell(scalar))
    sizes = {each.name: each.size for each in work} | {
        each.name: Size(BLOCK_BYTES) for each in blocks.values()
    }
    offsets, used = _in_turn(sizes, phases)
    inputs = Size.largest(_queue(kernel, stage.loads, phases)[1] for stage in kernel.stages)
    outputs = Size.largest(_queue(kernel, stage.stores, phases)[1] for stage in kernel.stages)
    table = []
    for name, purpose, size in (("inQueue", "loads of", inputs), ("outQueue", "stores of", outputs)):
        transfers = kernel.loads.values() if name == "inQueue" else kernel.stores
        if tensors := ", ".join(dict.fromkeys(each.window.tensor for each in transfers)):
            table.append(Buffer(name, f"{purpose} {tensors}", 2, size))
    table += work
    if between := used.fixed - sum(each.size.fixed for each in work):
        table.append(Buffer("small", "constants, and gaps that keep banks apart", 1, Size(between)))
    table += _hidden(kernel, soc)
    granule = _granule(kernel, slots.values())
    if phases:
        # Every tile is then a whole number of periods.
        granule = max(granule, BANK_PERIOD // min(4, *(each.dtype.size for each in kernel.transfers)))
    lines = [_size(kernel, slot.room) for slot in set(slots.values()) if slot.room.kind == "line"]
    for_speed = Size.total(
        [
            *lines,
            Size(_picking(kernel)),
            Size(between + (2 * (inputs.fixed + outputs.fixed) if phases else 0)),
        ]
    )
    return Placement(
        kernel,
        slots,
        offsets,
        inputs,
        outputs,
        used,
        table,
        _alignment(kernel),
        granule,
        blocks,
        phases,
        for_speed,
    )


def _hidden(kernel: Kernel, soc: Soc) -> Iterator[Buffer]:
    """What helpers and Ascend C take beside their operands."""
    calls = {call for step in kernel.steps for call in step.instruction.calls}
    if "Brcb" in calls:
        yield Buffer(
            "blocks", "a block for each row, from Brcb", 1, Size(ROW_CAPACITY[kernel.name] * BLOCK_BYTES)
        )
    if any(each.window.view and each.window.view.is_gathered for each in kernel.loads.values()):
        yield Buffer("staging", "rows that Gather puts in order", 1, Size(_picking(kernel) or _STAGING_BYTES))
    if kernel.exchanges:
        size = _EXCHANGE_BYTES if kernel.name == "Across" else soc.vector_cores * BLOCK_BYTES
        yield Buffer("exchange", "the totals of the cores that share a reduction", 1, Size(size))
    if soc.architecture.select_ub_bytes and calls & {"Select", "Power"}:
        yield Buffer("reserved", "kept by Select", 1, Size(soc.architecture.select_ub_bytes))


def _picking(kernel: Kernel) -> int:
    """The bytes through which it picks elements by index."""
    picks = any(each.window.view and each.window.view.picks for each in kernel.loads.values())
    return _PICKING_BYTES if picks else 0


def _ctype(scalar: Node | Given) -> str:
    return computed_in(scalar.type if isinstance(scalar, Node) else "int32").cpp


def _alignment(kernel: Kernel) -> int:
    return BLOCK_BYTES // min(4, *(each.dtype.size for each in kernel.transfers))


def _granule(kernel: Kernel, slots: Iterable[Slot]) -> int:
    return (
        _MASK_GRANULE if any(slot.room.kind in ("mask", "scratch") for slot in slots) else _alignment(kernel)
    )


def _without(whole: Size, part: Size) -> Size:
    return Size(*(a - b for a, b in zip(whole, part, strict=True)))


def _largest_tile(total: Size, ub_bytes: int, granule: int) -> int:
    """If the tile is one row."""
    return max(0, (ub_bytes - total.fixed) * 8 // max(total.bits + total.column_bits, 1) // granule * granule)


def _slot_order(slot: Slot) -> tuple[int, bool, bool, int, int, str]:
    """Tiles come first, as their sizes keep what follows at its place among the banks."""
    room = slot.room
    return -room.level, room.kind == "mask", room.thin, -room.bits, len(slot.name), slot.name


def _size(kernel: Kernel, room: Room) -> Size:
    return room.size(ROW_CAPACITY[kernel.name])


def _in_turn(sizes: Mapping[str, Size], phases: Mapping[str, int]) -> tuple[dict[str, Size], Size]:
    """Where each of these buffers starts, and where the last one ends."""
    offsets, used = {}, Size()
    for name, size in sizes.items():
        offsets[name] = used.plus(Size((phases.get(name, used.fixed) - used.fixed) % BANK_PERIOD))
        used = offsets[name].plus(size)
    return offsets, used


def _queue(
    kernel: Kernel, transfers: Iterable[Transfer], phases: Mapping[str, int]
) -> tuple[dict[str, Size], Size]:
    sizes = {each.name: _size(kernel, Room("tmp", each.level, each.dtype.bits)) for each in transfers}
    offsets, used = _in_turn(sizes, phases)
    # A queue's second buffer must start in the same bank as its first.
    return offsets, used.plus(Size(-used.fixed % BANK_PERIOD if phases else 0))
