"""Numbers as spreadsheets write them: with a decimal point or comma, and perhaps with grouped thousands."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable


def _form(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|\d*"
    return re.compile(rf"[-+]?(?=[{mark}]?\d)(?:{whole})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?")


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}
MARKS = tuple(_FORMS)


def read_number(text: str, mark: str) -> float | None:
    """The finite number that `text` is, where `mark` stands before the decimals."""
    if not _FORMS[mark].fullmatch(text):
        return None
    value = float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
    return value if math.isfinite(value) else None


def readings(text: str) -> set[float]:
    """Each number that `text` may be: 1,250 is two."""
    return {value for mark in MARKS if (value := read_number(text, mark)) is not None}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that can be read in one way only, such as 0,5."""
    for cell in cells:
        marks = [mark for mark in MARKS if _FORMS[mark].fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None
