"""Checks that steps are well formed. A failure is a mistake of a pass or a backend, never of a formula."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from opreg.formula.functions import OPERATIONS, REDUCTIONS
from opreg.formula.graph import Level, Node
from opreg.formula.tile.ir import MASK, Guard, Register, Step
from opreg.formula.tile.text import tile_text


def verify(steps: Sequence[Step]) -> None:
    """Raises ValueError, with the first step that is wrong."""
    writes: dict[Register, list[Guard]] = {}
    for number, step in enumerate(steps):
        if step.instruction.operands:
            read = [
                each for each in step.operands[: len(step.instruction.operands)] if isinstance(each, Register)
            ]
            unwritten = [
                each for each in read if not (each.home or _covers(writes.get(each, []), step.guard))
            ]
            faults = ["it reads a register that may be unwritten"] if unwritten else list(_misfits(step))
            if faults:
                raise ValueError(f"step {number}, `{tile_text(steps)[number]}`: {faults[0]}")
        # A helper may write any of its registers.
        for register in [step.result] if step.instruction.operands else step.registers:
            writes.setdefault(register, []).append(step.guard)


def _covers(writes: Sequence[Guard], guard: Guard) -> bool:
    """Whether, wherever `guard` holds, one of `writes` does."""
    if any(each.opposite in guard for each in guard):
        return True
    possible = [write for write in writes if not any(each.opposite in guard for each in write)]
    unknown = [[each for each in write if each not in guard] for write in possible]
    if not unknown or not all(unknown):
        return bool(unknown)
    split = unknown[0][0]
    return _covers(possible, (*guard, split)) and _covers(possible, (*guard, split.opposite))


def _misfits(step: Step) -> Iterator[str]:
    letters = step.instruction.operands
    level = Level.ELEMENT if step.op in REDUCTIONS else step.result.level
    if len(step.operands) < len(letters):
        yield "it lacks an operand"
    for operand, letter in zip(step.operands, letters, strict=False):
        if isinstance(operand, Register):
            if operand.level != {"t": level, "l": level, "r": Level.ROW}.get(letter):
                yield "a register is not of the level that the instruction takes"
            if operand.repeats and letter != "l" and not step.result.repeats:
                yield "it reads rows that were not repeated"
        elif letter not in "sb" or (isinstance(operand, Node) and operand.level != Level.SCALAR):
            yield "a scalar stands where the instruction takes a register"
    dtypes = {each.dtype for each in step.registers if not each.scratch} - {MASK}
    if len(dtypes) > 1 and (step.op in OPERATIONS or step.op in ("copy", "spread")):
        yield "its registers differ in type"
