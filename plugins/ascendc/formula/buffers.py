"""Gives a kernel's registers and transfers their places in UB, and sums what they take."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opreg.backend import Level
from opreg.hardware import Soc

from .kernels import Kernel, Transfer
from .registers import Register, Step

BLOCK_BYTES = 32
LINE_BYTES = 512
# The length of a ROW register: the most rows in a tile, rounded up to what Compare takes.
ROW_CAPACITY = {"Flat": 0, "Rows": 256, "LongRows": 64}
# A mask has a bit for each element, and must fill whole blocks.
_MASK_GRANULE = 8 * BLOCK_BYTES


class Size(NamedTuple):
    """`fixed` bytes, and `bits` for each element of a tile."""

    fixed: int = 0
    bits: int = 0

    def plus(self, other: Size) -> Size:
        return Size(self.fixed + other.fixed, self.bits + other.bits)

    def bytes(self, length: int) -> int:
        return self.fixed + self.bits * length // 8


class Buffer(NamedTuple):
    """A line of the UB table."""

    name: str
    purpose: str
    copies: int
    size: Size


class Slot(NamedTuple):
    """A place in the work buffer, which temporaries use in turn."""

    name: str
    level: Level
    bits: int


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
        return _sum(buffer.size for buffer in self.table for _ in range(buffer.copies))

    def capacity(self, length: int) -> int:
        return -(-length // self.granule) * self.granule

    def largest_tile(self, ub_bytes: int) -> int:
        total = self.total
        return max(0, (ub_bytes - total.fixed) * 8 // max(total.bits, 1) // self.granule * self.granule)

    def size_of(self, level: Level, bits: int) -> Size:
        return _size(self.kernel, level, bits)

    def queue_offsets(self, transfers: Sequence[Transfer]) -> list[Size]:
        """Where each of a stage's loads, or stores, starts in its queue's buffer."""
        return [_queue_size(self.kernel, transfers[:index]) for index in range(len(transfers))]


def place(kernel: Kernel, soc: Soc) -> Placement:
    slots = _assign_slots(kernel)
    work: list[tuple[str, str, Slot | Register]] = [
        (slot.name, "temporary", slot) for slot in sorted(set(slots.values()), key=_slot_order)
    ]
    work += [(str(each.home), "input shared by all rows", each) for each in kernel.shared]
    table, offsets, used = [], {}, Size()
    inputs = _largest(_queue_size(kernel, stage.loads) for stage in kernel.stages)
    outputs = _largest(_queue_size(kernel, stage.stores) for stage in kernel.stages)
    for name, purpose, size in (("inQueue", "loads of", inputs), ("outQueue", "stores of", outputs)):
        transfers = kernel.loads.values() if name == "inQueue" else kernel.stores
        if tensors := ", ".join(dict.fromkeys(each.window.tensor for each in transfers)):
            table.append(Buffer(name, f"{purpose} {tensors}", 2, size))
    for name, purpose, holder in work:
        size = _size(kernel, holder.level, holder.bits)
        purpose = "mask" if holder.bits == 1 else "scratch of a library call" if holder.bits > 64 else purpose
        table.append(Buffer(name, purpose + " for each row" * (holder.level == Level.ROW), 1, size))
        offsets[name], used = used, used.plus(size)
    if any("blocks_" in step.args for step in kernel.steps):
        table.append(Buffer("blocks", "a block for each row, from Brcb", 1, _size(kernel, Level.ROW, 256)))
    reserved = soc.architecture.select_ub_bytes
    if reserved and any({"Select", "Power"} & set(step.calls) for step in kernel.steps):
        table.append(Buffer("reserved", "kept by Select", 1, Size(reserved)))
    alignment = BLOCK_BYTES // min(4, *(each.dtype.size for each in kernel.transfers))
    granule = _MASK_GRANULE if any(slot.bits not in (32, 64) for slot in slots.values()) else alignment
    return Placement(kernel, slots, offsets, inputs, outputs, used, table, alignment, granule)


def _slot_order(slot: Slot) -> tuple[int, int, int, str]:
    return -slot.level, -slot.bits, len(slot.name), slot.name


def _size(kernel: Kernel, level: Level, bits: int) -> Size:
    if level == Level.ELEMENT:
        return Size(0, bits)
    return Size(max(BLOCK_BYTES, ROW_CAPACITY[kernel.name] * bits // 8))


def _sum(sizes: Iterable[Size]) -> Size:
    return Size(*map(sum, zip(Size(), *sizes, strict=True)))


def _largest(sizes: Iterable[Size]) -> Size:
    return Size(*map(max, zip(Size(), *sizes, strict=True)))


def _queue_size(kernel: Kernel, transfers: Iterable[Transfer]) -> Size:
    return _sum(_size(kernel, each.level, each.dtype.bits) for each in transfers)


def _lifetimes(kernel: Kernel) -> dict[int, list[Register]]:
    """The temporaries that die at each step. One that two stages use never does, as stages run in loops."""
    last: dict[Register, int] = {}
    stages: dict[Register, set[int]] = {}
    steps = [(number, step) for number, stage in enumerate(kernel.stages) for step in stage.steps]
    for index, (number, step) in enumerate(steps):
        for register in _temporaries(step):
            last[register] = index
            stages.setdefault(register, set()).add(number)
    deaths: dict[int, list[Register]] = {}
    for register, index in last.items():
        if len(stages[register]) == 1:
            deaths.setdefault(index, []).append(register)
    return deaths


def _temporaries(step: Step) -> list[Register]:
    return [held for register in step.registers for held in register.held() if held.is_temporary]


def _assign_slots(kernel: Kernel) -> dict[Register, Slot]:
    """Each temporary takes the slot of one that is dead, if it can: best of all, one of its own operands."""
    slots: dict[Register, Slot] = {}
    free: list[Slot] = []
    made: dict[str, int] = {}
    deaths = _lifetimes(kernel)
    for index, step in enumerate(kernel.steps):
        dying = deaths.get(index, [])
        if step.overlaps:
            free += [slots[each] for each in reversed(dying) if each in slots]
            dying = [each for each in dying if each not in slots]
        for register in _temporaries(step):
            if register in slots:
                continue
            fitting = [slot for slot in free if (slot.level, slot.bits) == (register.level, register.bits)]
            if fitting:
                slots[register] = fitting[-1]
                free.remove(fitting[-1])
            else:
                stem = "mask" if register.bits == 1 else "scratch" if register.bits > 64 else "tmp"
                stem = stem if register.level == Level.ELEMENT else f"row{stem.title()}"
                made[stem] = made.get(stem, 0) + 1
                slots[register] = Slot(f"{stem}{made[stem]}", register.level, register.bits)
        free += [slots[each] for each in dying]
    return slots
