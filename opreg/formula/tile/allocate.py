"""Gives temporaries their places in UB, and sums what a kernel's buffers take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from opreg.formula.graph import Level
from opreg.formula.tile.ir import CHOOSE, FLOAT, MASK, Register, Step, Target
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

    kind: str  # "tmp", "line", "mask" or "scratch"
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
    if register.repeats:
        return Room("line", register.level, max(32, register.dtype.bits), register.thin)
    if target.views:
        return Room("tmp", register.level, max(32, register.dtype.bits), register.thin)
    return Room("tmp", register.level, register.dtype.bits, register.thin, register.dtype)


def allocate(
    stages: Sequence[Sequence[Step]],
    target: Target,
    inputs: Collection[str] = (),
    outputs: Collection[str] = (),
) -> dict[Register, Slot]:
    """Each temporary takes the slot of one that is dead, if it can: best of all, one of its own operands.

    A stage is a run of steps that may be repeated before the next one starts. Within theirs, the homes in `inputs`
    also serve as slots after their last use, and those in `outputs` before their first.
    """
    steps = [step for stage in stages for step in stage]
    lives = _lives(stages)
    deaths: dict[int, list[Register]] = {}
    for register, life in lives.items():
        if life.stage is not None:
            deaths.setdefault(life.last, []).append(register)
    # For each home that is lent, its stage and the last step that it can serve.
    lent: dict[Slot, tuple[int | None, int]] = {}
    slots: dict[Register, Slot] = {}
    free: list[Slot] = []
    for register, life in lives.items():
        if register.dtype == FLOAT and not register.repeats and register.home in (*inputs, *outputs):
            slot = Slot(str(register.home), room_for(register, target))
            if register.home in inputs:
                slots[register], lent[slot] = slot, (life.stage, len(steps))
            else:
                free.append(slot)
                lent[slot] = (
                    life.stage,
                    life.first if steps[life.first].instruction.overlaps else life.first - 1,
                )

    def fits(slot: Slot, register: Register) -> bool:
        if slot in lent:
            stage, last = lent[slot]
            if (
                register.dtype != FLOAT
                or stage is None
                or lives[register].stage != stage
                or lives[register].last > last
            ):
                return False
        return slot.room == room_for(register, target)

    made: Counter[str] = Counter()
    for number, step in enumerate(steps):
        dying = sorted(deaths.get(number, []), key=lambda each: each not in step.sources[:1])
        if step.instruction.overlaps:
            free += [slots[each] for each in reversed(dying) if each in slots]
            dying = [each for each in dying if each not in slots]
        for register in _held(step):
            if register in slots or register.home:
                continue
            if fitting := [slot for slot in free if fits(slot, register)]:
                slots[register] = fitting[-1]
                free.remove(fitting[-1])
            else:
                room = room_for(register, target)
                stem = _stem(room)
                made[stem] += 1
                slots[register] = Slot(f"{stem}{made[stem]}", room)
        free += [slots[each] for each in dying if each in slots]
    return slots


def live_steps(steps: Sequence[Step], slots: Mapping[Register, Slot]) -> list[Step]:
    """Without the copies whose two ends share a slot, and the choices that nothing reads."""
    calls = [step for step in steps if step.instruction != CHOOSE]
    read = {held for step in calls for each in step.registers for held in each.held()}
    return [step for step in steps if step.result in read and not stays_in_place(step, slots)]


def stays_in_place(step: Step, slots: Mapping[Register, Slot]) -> bool:
    if step.op != "copy" or step.sources[0].choices:
        return False
    result, source = (each.home or slots[each].name for each in step.registers)
    return result == source


def _stem(room: Room) -> str:
    if room.level == Level.ROW:
        return f"row{room.kind.title()}"
    return "line" if room.thin else room.kind


class _Life(NamedTuple):
    """A register's first and last step. One that two stages use has no `stage`, and never dies, as they are loops."""

    first: int
    last: int
    stage: int | None


def _lives(stages: Sequence[Sequence[Step]]) -> dict[Register, _Life]:
    """Of the registers that have the same home, the first stands for all."""
    lives: dict[Register, _Life] = {}
    homes: dict[str, Register] = {}
    start = 0
    for stage, steps in enumerate(stages):
        for index, step in enumerate(steps):
            number = start + index
            # Only one of an `if` and its `else` runs, so their result may lie where the operands of either do.
            last = number - 1 if index and _is_else(step, steps[index - 1]) else number
            for held in _held(step):
                register = homes.setdefault(held.home, held) if held.home else held
                life = lives.get(register, _Life(number, number, stage))
                end = number if held is step.result or life.first == number else last
                lives[register] = _Life(life.first, end, stage if life.stage == stage else None)
        start += len(steps)
    return lives


def _is_else(step: Step, before: Step) -> bool:
    opposed = any(each.opposite in before.guard for each in step.guard)
    return opposed and step.result is before.result and step.op == "copy" and before.instruction.overlaps


def _held(step: Step) -> list[Register]:
    return [held for register in step.registers for held in register.held() if not held.choices]
