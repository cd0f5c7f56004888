"""Hoists the values that are the same for every element out of the tiles' loop."""

from __future__ import annotations

from collections.abc import Iterable

from opreg.formula.tile.ir import Register, Scalar, Step


def hoist_scalars(steps: Iterable[Step]) -> list[Scalar]:
    """The scalars that these steps read, in order. A backend computes them first, on the host if it can."""
    found: dict[Scalar, None] = {}
    for step in steps:
        tests = [condition.test for condition in step.guard]
        for each in (*tests, step.result.test, *step.operands):
            if each is not None and not isinstance(each, Register):
                found[each] = None
    return list(found)


def block_scalars(steps: Iterable[Step]) -> list[Scalar]:
    """Those that instructions read from UB. A kernel fills a block with each, before its first tile."""
    operands = (
        each for step in steps for each in zip(step.operands, step.instruction.operands, strict=False)
    )
    return list(
        dict.fromkeys(each for each, letter in operands if letter == "b" and not isinstance(each, Register))
    )
