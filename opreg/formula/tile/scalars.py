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
