"""Gives temporaries their places in UB, and sums what a kernel's buffers take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from opreg.formula.graph import Level
from opreg.formula.tile.ir import CHOOSE, MASK, Register, Step, Target
from opreg.hardware import DType

BLOCK_BYTES = 32


class Size(NamedTuple):
    """`fixed` bytes, `bits` for each element of a tile, and `column_bits` for each of its columns."""

    fixed: int = 0
    bits: int = 0
    column_bits: int = 0

    @staticmethod
    def total(sizes: Iterable[Size]) -> Size:
        return Size(*map(sum, zip(Size(), *sizes, strict=True)))

    @staticmethod
    def largest(sizes: Iterable[Size]) -> Size:
        return Size(*map(max, zip(Size(), *sizes, strict=True)))

    def plus(self, other: Size) -> Size:
        return Size.total([self, other])

    def bytes(self, length: int, columns: int = 0) -> int:
        return self.fixed + (self.bits * length + self.column_bits * columns) // 8


class Room(NamedTuple):
    """What a register needs of a slot. `dtype` is None where a slot may be viewed as any type."""

    kind: str  # "tmp", "mask" or "scratch"
    level: Level
    bits: int
    thin: bool = False
    dtype: DType | None = None

    def size(self, most_rows: int) -> Size:
        if self.level == Level.ROW:
            return Size(max(BLOCK_BYTES, most_rows * self.bits // 8))
        return Size(column_bits=self.bits) if self.thin else Size(bits=self.bits)


class Slot(NamedTuple):
    """A place in UB, which temporaries use in turn."""

    name: str
    room: Room


def room_for(register: Register, target: Target) -> Room:
    if register.scratch:
        return Room("scratch", register.level, register.scratch)
    if register.dtype == MASK:
        return Room("mask", register.level, 1)
    if target.views:
        return Room("tmp", register.level, max(32, register.dtype.bits), register.thin)
    return Room("tmp", register.level, register.dtype.bits, register.thin, register.dtype)


def allocate(stages: Sequence[Sequence[Step]], target: Target) -> dict[Register, Slot]:
    """Each temporary takes the slot of one that is dead, if it can: best of all, one of its own operands.

    A stage is a run of steps that may be repeated before the next one starts.
    """
    slots: dict[Register, Slot] = {}
    free: list[Slot] = []
    made: Counter[str] = Counter()
    deaths = _deaths(stages)
    for step in (step for stage in stages for step in stage):
        dying = deaths.get(step, [])
        if step.instruction.overlaps:
            free += [slots[each] for each in reversed(dying) if each in slots]
            dying = [each for each in dying if each not in slots]
        for register in _temporaries(step):
            if register in slots:
                continue
            room = room_for(register, target)
            if fitting := [slot for slot in free if slot.room == room]:
                slots[register] = fitting[-1]
                free.remove(fitting[-1])
            else:
                stem = _stem(room)
                made[stem] += 1
                slots[register] = Slot(f"{stem}{made[stem]}", room)
        free += [slots[each] for each in dying]
    return slots


def live_steps(steps: Sequence[Step], slots: Mapping[Register, Slot]) -> list[Step]:
    """Without the copies whose two ends share a slot, and the choices that nothing reads."""
    calls = [step for step in steps if step.instruction != CHOOSE]
    read = {held for step in calls for each in step.registers for held in each.held()}
    return [step for step in steps if step.result in read and not stays_in_place(step, slots)]


def stays_in_place(step: Step, slots: Mapping[Register, Slot]) -> bool:
    return step.op == "copy" and step.result in slots and slots[step.result] == slots.get(step.sources[0])


def _stem(room: Room) -> str:
    if room.level == Level.ROW:
        return f"row{room.kind.title()}"
    return "line" if room.thin else room.kind


def _deaths(stages: Sequence[Sequence[Step]]) -> dict[Step, list[Register]]:
    """The temporaries that die at each step. One that two stages use never does, as stages run in loops."""
    last: dict[Register, Step] = {}
    users: dict[Register, set[int]] = {}
    for number, stage in enumerate(stages):
        for step in stage:
            for register in _temporaries(step):
                last[register] = step
                users.setdefault(register, set()).add(number)
    deaths: dict[Step, list[Register]] = {}
    for register, step in last.items():
        if len(users[register]) == 1:
            deaths.setdefault(step, []).append(register)
    return deaths


def _temporaries(step: Step) -> list[Register]:
    return [held for register in step.registers for held in register.held() if held.is_temporary]
