"""Keeps the two sources of an instruction in different banks of UB.

A group of banks serves one read a cycle, and the groups repeat every 512 bytes. So two tiles are read at full speed
only if they start 256 bytes apart, modulo 512.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from opreg.formula.graph import Level
from opreg.formula.tile.allocate import Slot
from opreg.formula.tile.ir import MASK, Register, Step

BANK_PERIOD = 512


def bank_offsets(steps: Iterable[Step], slots: Mapping[Register, Slot]) -> dict[str, int]:
    """For the homes and slots that are read beside another, where each should start within the period."""
    pairs: Counter[tuple[str, ...]] = Counter()
    for step in steps:
        tiles = [
            each for each in step.operands[: len(step.instruction.operands)] if isinstance(each, Register)
        ]
        tiles = [
            each for each in tiles if each.level == Level.ELEMENT and each.dtype != MASK and not each.choices
        ]
        places = tuple(sorted({each.home or slots[each].name for each in tiles[-2:]}))
        if len(places) == 2 and not step.instruction.serial:
            pairs[places] += 1
    # Pairs join in order of their use. `groups` holds the places whose offsets already depend on each other.
    offsets: dict[str, int] = {}
    groups: dict[str, list[str]] = {}
    for (first, second), _ in pairs.most_common():
        for place in (first, second):
            offsets.setdefault(place, 0)
            groups.setdefault(place, [place])
        if groups[first] is not groups[second]:
            shift = BANK_PERIOD // 2 if offsets[first] == offsets[second] else 0
            for place in groups[second]:
                offsets[place] = (offsets[place] + shift) % BANK_PERIOD
                groups[first].append(place)
                groups[place] = groups[first]
    return offsets
