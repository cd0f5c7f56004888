"""A CSV file of cases: which titles give a case's keys, and what is said about the rest."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from opreg.errors import Location, Problem, UserError, suggest
from opreg.files.numerals import read_number, readings
from opreg.files.table import Limits, NoHeaderError, Row, Table, column_marks, parse_table, title_words
from opreg.files.text import read_text

LIMITS = Limits(4 * 2**20, 20_000, "keep fewer cases")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '’]\d{3})+([.,]\d*)?")
_ALIASES = {
    "rank_num": "ranks",
    "rank_size": "ranks",
    "world_size": "ranks",
    "case": "name",
    "case_name": "name",
}


def read_cases(
    root: Path, file: str, keys: Sequence[str], numbers: Mapping[str, str]
) -> tuple[list[Row], list[Problem]]:
    """The rows, with their mistakes and a warning for all that is left out.

    `numbers` gives "int" or "float" for each key that takes one number. Raises UserError if there is no table.
    """
    try:
        table = parse_cases(read_text(root, file, LIMITS.size, LIMITS.remedy).content, file, keys)
    except NoHeaderError:
        remedy = f"start with a row that names the columns, from: {', '.join(keys)}"
        raise UserError("there is no header", Location(file), remedy) from None
    problems = list(table.errors)
    for title in table.unused:
        problems.append(
            Problem(f'the column "{title}" is not used', table.header, suggest(title, keys), warning=True)
        )
    for location in table.totals:
        remedy = "delete it, or rename it if it is a case"
        problems.append(
            Problem("this row sums up those above it, and is skipped", location, remedy, warning=True)
        )
    for key, mark in column_marks(table.rows, list(numbers)).items():
        for row in table.rows:
            if _GROUPED.fullmatch(row.cells.get(key, "")):
                row.cells[key] = _ungrouped(row.cells[key], numbers[key], mark)
    return table.rows, problems


def _ungrouped(text: str, kind: str, mark: str | None) -> str:
    """A number that may group its thousands, in plain digits. One that stays in doubt is left, to be refused."""
    values = readings(text)
    if len(values) > 1:
        if "." in text and (kind == "float" or mark != ","):
            return text
        if mark and (value := read_number(text, mark)) is not None:
            values = {value}
        elif kind == "int":
            values = {each for each in values if each.is_integer()}
    if len(values) != 1:
        return text
    [number] = values
    return str(number).removesuffix(".0") if abs(number) < 2**53 else text


def parse_cases(text: str, file: str, keys: Sequence[str]) -> Table:
    """Each row's cells are in the order of `keys`, whatever that of the columns. Raises UserError."""
    table = parse_table(text, file, _key_finder(keys), LIMITS)
    if not table.rows and not table.errors:
        table.errors.append(Problem("there is no case under the header", table.header, "add a row"))
    rows = [
        row._replace(cells={key: row.cells[key] for key in keys if key in row.cells}) for row in table.rows
    ]
    return table._replace(rows=rows)


def _key_finder(keys: Sequence[str]) -> Callable[[str], str | None]:
    """Gives the key that a title names: as it is spelt, else in another case or with other spacing."""
    by_folded = {key.casefold(): key for key in keys}

    def key_of(title: str) -> str | None:
        if title in keys:
            return title
        spellings = [re.sub(r"[\s-]+", "_", title.casefold())]
        if title.isalnum():
            spellings.append("_".join(title_words(title)))
        for folded in spellings:
            if key := by_folded.get(folded) or by_folded.get(
                _ALIASES.get(folded, folded.removesuffix("_shape"))
            ):
                return key
        return None

    return key_of
