"""Lays a kernel's queues, and the slots that the core gives its registers, out in UB."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opreg.backend import Level, Register, Room, Size, Slot, allocate, room_for, verify
from opreg.hardware import Soc

from .calls import TARGET
from .kernels import Kernel, Transfer

BLOCK_BYTES = 32
LINE_BYTES = 512
# The length of a ROW register: the most rows in a tile, rounded up to what Compare takes.
ROW_CAPACITY = {"Flat": 0, "Rows": 256, "LongRows": 64}
# A mask has a bit for each element, and must fill whole blocks.
_MASK_GRANULE = 8 * BLOCK_BYTES
_PURPOSES = {"tmp": "temporary", "mask": "mask", "scratch": "scratch of a library call"}


class Buffer(NamedTuple):
    """A line of the UB table."""

    name: str
    purpose: str
    copies: int
    size: Size


@dataclass(frozen=True)
class Placement:
    """`offsets` places slots and shared inputs in the work buffer, by name.

    A tile's length is a multiple of `alignment`. Buffers are laid out for it rounded up to `granule`.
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

    @property
    def total(self) -> Size:
        return Size.total(buffer.size for buffer in self.table for _ in range(buffer.copies))

    def capacity(self, length: int) -> int:
        return -(-length // self.granule) * self.granule

    def largest_tile(self, ub_bytes: int) -> int:
        total = self.total
        return max(0, (ub_bytes - total.fixed) * 8 // max(total.bits, 1) // self.granule * self.granule)

    def size_of(self, register: Register) -> Size:
        return _size(self.kernel, room_for(register, TARGET))

    def queue_offsets(self, transfers: Sequence[Transfer]) -> list[Size]:
        """Where each of a stage's loads, or stores, starts in its queue's buffer."""
        return [_queue_size(self.kernel, transfers[:index]) for index in range(len(transfers))]


def place(kernel: Kernel, soc: Soc) -> Placement:
    """Runs the passes that follow the choice of calls."""
    verify(kernel.steps)
    kernel.scalars.hoist(kernel.steps)
    slots = allocate([stage.steps for stage in kernel.stages], TARGET)
    work = [(slot, _PURPOSES[slot.room.kind]) for slot in sorted(set(slots.values()), key=_slot_order)]
    work += [
        (Slot(str(each.home), room_for(each, TARGET)), "input shared by all rows") for each in kernel.shared
    ]
    table, offsets, used = [], {}, Size()
    inputs = Size.largest(_queue_size(kernel, stage.loads) for stage in kernel.stages)
    outputs = Size.largest(_queue_size(kernel, stage.stores) for stage in kernel.stages)
    for name, purpose, size in (("inQueue", "loads of", inputs), ("outQueue", "stores of", outputs)):
        transfers = kernel.loads.values() if name == "inQueue" else kernel.stores
        if tensors := ", ".join(dict.fromkeys(each.window.tensor for each in transfers)):
            table.append(Buffer(name, f"{purpose} {tensors}", 2, size))
    for (name, room), purpose in work:
        size = _size(kernel, room)
        table.append(Buffer(name, f"{purpose} for each row" if room.level == Level.ROW else purpose, 1, size))
        offsets[name], used = used, used.plus(size)
    calls = {call for step in kernel.steps for call in step.instruction.calls}
    if "Brcb" in calls:
        blocks = Size(ROW_CAPACITY[kernel.name] * BLOCK_BYTES)
        table.append(Buffer("blocks", "a block for each row, from Brcb", 1, blocks))
    reserved = soc.architecture.select_ub_bytes
    if reserved and calls & {"Select", "Power"}:
        table.append(Buffer("reserved", "kept by Select", 1, Size(reserved)))
    alignment = BLOCK_BYTES // min(4, *(each.dtype.size for each in kernel.transfers))
    granule = _MASK_GRANULE if any(slot.room.kind != "tmp" for slot in slots.values()) else alignment
    return Placement(kernel, slots, offsets, inputs, outputs, used, table, alignment, granule)


def _slot_order(slot: Slot) -> tuple[int, int, int, str]:
    return -slot.room.level, -slot.room.bits, len(slot.name), slot.name


def _size(kernel: Kernel, room: Room) -> Size:
    return room.size(ROW_CAPACITY[kernel.name])


def _queue_size(kernel: Kernel, transfers: Iterable[Transfer]) -> Size:
    return Size.total(_size(kernel, Room("tmp", each.level, each.dtype.bits)) for each in transfers)
