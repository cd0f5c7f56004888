"""Tells the rows in which a spreadsheet sums up a table from the table's own rows."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from opreg.files.numerals import MARKS, read_number, readings

_TOTAL = re.compile(
    r"(grand |sub[ -]?)?totals?\b.{0,30}|(合计|总计|小计|共计|汇总|总和|gesamt|summe)\W*", re.I
)
# These also name operators, cases and reductions, so they need more proof.
_SUM = re.compile(r"(sum|求和)\W*", re.I)
_AVERAGE = re.compile(r"(average|平均值?)\W*", re.I)


class _Sums:
    """Each column's sum under each decimal mark, and how many numbers it has."""

    def __init__(self) -> None:
        self.sums: defaultdict[tuple[int, str], float] = defaultdict(float)
        self.counts: Counter[tuple[int, str]] = Counter()
        self.rows = 0

    def add(self, cells: Sequence[str]) -> None:
        self.rows += 1
        for column, cell in enumerate(cells):
            for mark in MARKS:
                if (value := read_number(cell, mark)) is not None:
                    self.sums[column, mark] += value
                    self.counts[column, mark] += 1

    def gives(self, column: int, cell: str, *, average: bool) -> bool:
        for mark in MARKS:
            expected = self.sums[column, mark]
            if average:
                expected /= self.counts[column, mark] or 1
            value = read_number(cell, mark)
            if value is not None and math.isclose(value, expected, rel_tol=1e-3):
                return True
        return False


class Totals:
    """Is shown a table's rows in order. A label is not enough to make a total: a case may be named so."""

    def __init__(self) -> None:
        self._waiting: list[Sequence[str]] = []  # most tables have no label, and are never summed
        self._whole, self._section = _Sums(), _Sums()

    def is_total(self, cells: Sequence[str]) -> bool:
        if self._sums_up(cells):
            self._section = _Sums()
            return True
        self._waiting.append(cells)
        return False

    def _sums_up(self, cells: Sequence[str]) -> bool:
        place = next(column for column, cell in enumerate(cells) if cell)
        label = cells[place]
        is_total, is_average = _TOTAL.fullmatch(label), bool(_AVERAGE.fullmatch(label))
        if not (is_total or is_average or _SUM.fullmatch(label)):
            return False
        figures = [(column, cell) for column, cell in enumerate(cells) if column > place and cell.strip("-")]
        if not all(readings(cell) for _, cell in figures):
            return False
        for row in self._waiting:
            self._whole.add(row)
            self._section.add(row)
        self._waiting.clear()
        if self._whole.rows and any(self._whole.counts[place, mark] == self._whole.rows for mark in MARKS):
            return True  # the label stands in a column of numbers
        for above in (self._whole, self._section):
            agree = [above.gives(column, cell, average=is_average) for column, cell in figures]
            if is_total and above.rows and (any(agree) or not figures):
                return True
            if above.rows > 1 and figures and all(agree):
                return True
        return False
