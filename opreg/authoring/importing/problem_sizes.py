"""Case lists of matrix products, with columns m, k and n and a rank count, as multi-rank libraries keep them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from opreg.authoring.importing.definition import Case, Definition, snake_case
from opreg.errors import Problem, UserError
from opreg.files.table import Row
from opreg.values.attrs import whole_number

COLUMNS = ("m", "k", "n", "ranks")

# Folders that stand between an operator's name and its list.
_TRANSPORTS = ("ubmem", "urma", "udma", "ccu")


def has_sizes(rows: Sequence[Row]) -> bool:
    return any(set("mkn") <= row.cells.keys() for row in rows)


def name_from(path: Path) -> str:
    """Such a list does not name its operator, and its file is usually NAME/cases.csv."""
    words = [
        path.stem,
        *(folder.name for folder in path.absolute().parents if folder.name not in _TRANSPORTS),
    ]
    name = snake_case(words[1] if snake_case(words[0]) == "cases" else words[0])
    return name if name[:1].isalpha() else f"matmul_{name}".rstrip("_")


def read_sizes(name: str, rows: Sequence[Row]) -> Definition:
    """Raises UserError for each size that is no whole number."""
    definition = Definition(name)
    problems = []
    for row in rows:
        cells = dict(row.cells)
        for column in (each for each in COLUMNS if each in cells or each != "ranks"):
            text = cells.get(column, "")
            if (size := _size(text)) < 1:
                remedy = "write a whole number, 1 or more, with no point in it"
                problems.append(Problem(f'{column} cannot be "{text[:40]}"', row.location, remedy))
            cells[column] = str(size)
        definition.cases.append(Case(cells, row.location))
    if problems:
        raise UserError.of(problems[:50])
    return definition


def _size(text: str) -> int:
    """0 if it is no size. A spreadsheet may group the thousands, and 2.000 could be two or two thousand."""
    if re.fullmatch(r"\d{1,3}(\.\d{3})+", text):
        return 0
    grouped = re.fullmatch(r"\d{1,3}([, ']\d{3})+", text)
    try:
        return whole_number(re.sub(r"\D", "", text) if grouped else text)
    except ValueError:
        return 0
