"""The UB buffers of a vector kernel, and the tiles that fit."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opreg.hardware import DTYPES

TILE, LINE, ROW, MASK = "t", "u", "r", "mask"

LANES = 64  # a value per row takes a whole repeat of the vector unit, the least that it can compare
_SELECT_BYTES = 8192  # of UB, that Select keeps for itself on A2
_PURPOSES = {TILE: "a tile", LINE: "one row of a tile", ROW: "a value per row", MASK: "a bit per element"}


class Local(NamedTuple):
    name: str
    kind: str
    dtype: str

    def __str__(self) -> str:
        return self.name

    def size(self, rows: int, cols: int) -> int:
        elements = {TILE: rows * cols, LINE: cols, ROW: LANES, MASK: rows * cols // 8}[self.kind]
        return -(-DTYPES[self.dtype].nbytes(elements) // 32) * 32


@dataclass
class Buffers:
    """`scratch` counts the float32 tiles that the compiler adds for its own routines."""

    all: list[Local] = field(default_factory=list)
    scratch: float = 0
    _free: list[Local] = field(default_factory=list)

    def new(self, kind: str, dtype: str, name: str = "") -> Local:
        made = Local(name or f"{kind}{sum(each.kind == kind for each in self.all)}", kind, dtype)
        self.all += [made] * (made not in self.all)
        return made

    def take(self, kind: str, dtype: str) -> Local:
        for index in reversed(range(len(self._free))):
            if self._free[index][1:] == (kind, dtype):
                return self._free.pop(index)
        return self.new(kind, dtype)

    def release(self, buffer: Local) -> None:
        self._free += [buffer] * (buffer not in self._free)

    def reserve(self, tiles: float) -> None:
        self.scratch = max(self.scratch, tiles)

    @property
    def mask(self) -> Local:
        return self.new(MASK, "uint8", "mask")

    def table(self, rows: int, cols: int) -> list[dict[str, Any]]:
        """For a tile of one vector core: a row for each group of like buffers."""
        groups: dict[tuple[str, str], list[Local]] = {}
        for each in self.all:
            groups.setdefault(each[1:], []).append(each)
        entries = [
            (
                ", ".join(map(str, group)),
                f"{_PURPOSES[kind]}, in {dtype}",
                len(group),
                group[0].size(rows, cols),
            )
            for (kind, dtype), group in groups.items()
        ]
        own = int(self.scratch * 4 * rows * cols) + _SELECT_BYTES * (Counter(e.kind for e in self.all)[MASK])
        entries += [("scratch", "added by TileLang and Ascend C", 1, own)] * bool(own)
        return [
            dict(zip(("name", "purpose", "count", "bytes"), each, strict=True), memory="UB")
            for each in entries
        ]

    def bytes(self, rows: int, cols: int) -> int:
        return sum(entry["count"] * entry["bytes"] for entry in self.table(rows, cols))
