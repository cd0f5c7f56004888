"""A CSV file, read by its header, as programs, editors and spreadsheets save it."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from opreg.errors import Location, Problem, UserError
from opreg.files.numerals import decimal_mark
from opreg.files.totals import Totals

_TITLE_ROWS = 20
_LINES_PER_ROW = 10  # leaves room for comments, and for cells of several lines
_DELIMITERS = ",;\t，"
_FILLED = re.compile(rf"[^\s{_DELIMITERS}].*")
# A spreadsheet's error values, such as #REF! and #N/A, start as a comment does.
_COMMENT = re.compile(r"```|#(?![A-Z/0]+[!?]$|N/A$)")


class Limits(NamedTuple):
    """The largest table that is read, and the remedy for a larger one."""

    size: int  # bytes
    rows: int
    remedy: str


class Row(NamedTuple):
    """The cells that hold something, by their column's key. `is_short` if it ends before the header does."""

    cells: dict[str, str]
    location: Location
    is_short: bool = False


class Table(NamedTuple):
    """The rows under a header."""

    header: Location
    titles: dict[str, str]  # as written, by key
    unused: list[str]  # the titles that give no key
    rows: list[Row]
    totals: list[Location]  # rows that sum up others, which are not among `rows`
    errors: list[Problem]


class NoHeaderError(UserError):
    """The file has rows, and none of them gives a key."""


def parse_table(text: str, file: str, key_of: Callable[[str], str | None], limits: Limits) -> Table:
    """The table under the row whose titles give most keys. Raises UserError if there is none."""
    lines = _lines(text, file, limits)
    delimiter, start = _find_header(lines, file, key_of, limits)
    records = islice(_records(lines, delimiter, file, limits), start, None)
    header, titles = next(records)
    columns = [(key_of(title), title) for title in titles]
    unused = [title[:60] for key, title in columns if title and not key]
    table = Table(header, {}, unused, [], [], [])
    places = {}
    for index, (key, title) in enumerate(columns):
        if key in places:
            table.errors.append(Problem(f'two columns give "{key}"', header, "remove one"))
        if key:
            places[key], table.titles[key] = index, title
    width = max(index for index, title in enumerate(titles) if title) + 1
    totals = Totals()
    for location, cells in records:
        if any(cells[len(titles) :]):
            remedy = 'quote a cell that holds the separator, as "[4, 8]", or write 4x8'
            message = f"the row has {len(cells)} cells, and the header {len(titles)}"
            table.errors.append(Problem(message, location, remedy))
        elif cells[:width] == titles[:width]:
            continue  # two files were joined
        elif totals.is_total(cells):
            table.totals.append(location)
        else:
            given = {
                key: cells[index] for key, index in places.items() if index < len(cells) and cells[index]
            }
            table.rows.append(Row(given, location, len(cells) < width))
    return table


def column_marks(rows: Sequence[Row], keys: Sequence[str]) -> dict[str, str | None]:
    """The decimal mark of these columns of numbers: each one's own, else that on which the others agree."""
    marks = {key: decimal_mark(row.cells.get(key, "") for row in rows) for key in keys}
    shown = set(marks.values()) - {None}
    common = shown.pop() if len(shown) == 1 else None
    return {key: mark or common for key, mark in marks.items()}


def title_words(title: str) -> list[str]:
    """A title's words in lower case: "Task Duration(us)", "task_duration_us" and "TaskDurationUs" agree."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", title).casefold())


def _lines(text: str, file: str, limits: Limits) -> list[tuple[int, str]]:
    """The lines that hold more than separators, with their numbers. A run of the others takes one search."""
    text = text.replace("\u200b", "").replace("\ufeff", "").replace("\u2212", "-")
    lines: list[tuple[int, str]] = []
    number, end = 1, 0
    for found in _FILLED.finditer(text):
        number += text.count("\n", end, found.start())
        end = found.end()
        lines.append((number, text[text.rfind("\n", 0, found.start()) + 1 : end + 1]))
        if len(lines) > _LINES_PER_ROW * limits.rows:
            raise _too_many(limits, Location(file, number))
    return lines


def _find_header(
    lines: Sequence[tuple[int, str]], file: str, key_of: Callable[[str], str | None], limits: Limits
) -> tuple[str, int]:
    """The delimiter, and the number of rows above the header."""
    most, best, is_empty = 0, None, True
    for delimiter in _DELIMITERS:
        for index, (_, cells) in enumerate(islice(_records(lines, delimiter, file, limits), _TITLE_ROWS)):
            is_empty = False
            count = len({key_of(cell) for cell in set(cells)} - {None})
            if count > most or (best and count == most and index < best[1]):
                most, best = count, (delimiter, index)
    if is_empty:
        raise UserError("the file is empty", Location(file), "start with a row that names the columns")
    if best is None:
        raise NoHeaderError("there is no header", Location(file))
    return best


def _records(
    lines: Sequence[tuple[int, str]], delimiter: str, file: str, limits: Limits
) -> Iterator[tuple[Location, list[str]]]:
    """Each row that holds something and is no comment, with the line that it starts on."""
    reader = csv.reader((line for _, line in lines), delimiter=delimiter, skipinitialspace=True)
    start, count = 0, 0
    try:
        for record in reader:
            cells = [unicodedata.normalize("NFKC", cell).strip() for cell in record]
            if any(cells) and not _COMMENT.match(cells[0]):
                count += 1
                if count > limits.rows:
                    raise _too_many(limits, Location(file, lines[start][0]))
                yield Location(file, lines[start][0]), cells
            start = reader.line_num
    except csv.Error as error:
        location = Location(file, lines[start][0])
        raise UserError(f"this is not CSV: {error}", location, "look for an open quote") from None


def _too_many(limits: Limits, location: Location) -> UserError:
    return UserError(f"it has more than {limits.rows:,} rows", location, limits.remedy)
