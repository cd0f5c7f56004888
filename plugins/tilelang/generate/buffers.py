"""Names the slots that the core gives a vector kernel's registers, and lists what they take of UB."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from opreg.backend import Level, Room, Slot
from opreg.hardware import Soc

LANES = 64  # a value per row takes a whole repeat of the vector unit, the least that it can compare
_PURPOSES = {"t": "a tile", "u": "one row of a tile", "r": "a value per row", "m": "a bit per element"}


def _letter(room: Room) -> str:
    if room.kind == "mask":
        return "m"
    if room.level == Level.ROW:
        return "r"
    return "u" if room.thin else "t"


def storage(room: Room) -> str:
    return room.dtype.name if room.dtype else "uint8"


class Buffers:
    """`names` has the slots that the script allocates. The compiler adds the scratch of its own routines."""

    def __init__(self, slots: Iterable[Slot], soc: Soc) -> None:
        self.names: dict[Slot, str] = {}
        self._scratch: list[Room] = []
        self._reserved = 0
        for slot in dict.fromkeys(slots):
            if slot.room.kind == "scratch":
                self._scratch.append(slot.room)
                continue
            letter = _letter(slot.room)
            self.names[slot] = f"{letter}{sum(_letter(each.room) == letter for each in self.names)}"
            if slot.room.kind == "mask":
                self._reserved = soc.architecture.select_ub_bytes

    def table(self, rows: int, cols: int) -> list[dict[str, Any]]:
        """For a tile of one vector core: a row for each group of like buffers."""

        def size(room: Room) -> int:
            return -(-room.size(LANES).bytes(rows * cols, cols) // 32) * 32

        groups: dict[Room, list[str]] = {}
        for slot, name in self.names.items():
            groups.setdefault(slot.room, []).append(name)
        entries = [
            (", ".join(names), f"{_PURPOSES[_letter(room)]}, in {storage(room)}", len(names), size(room))
            for room, names in groups.items()
        ]
        if added := max(map(size, self._scratch), default=0) + self._reserved:
            entries.append(("scratch", "added by TileLang and Ascend C", 1, added))
        return [
            dict(zip(("name", "purpose", "count", "bytes"), each, strict=True), memory="UB")
            for each in entries
        ]

    def bytes(self, rows: int, cols: int) -> int:
        return sum(entry["count"] * entry["bytes"] for entry in self.table(rows, cols))
