"""A CSV file of cases, read by its header, as editors and spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opreg.errors import Location, Problem, UserError, suggest
from opreg.files.text import decode_table

MAX_BYTES = 4 * 2**20
MAX_ROWS = 20_000
_TITLE_ROWS = 20
# A spreadsheet's error values, such as #REF! and #N/A, start as a comment does.
_COMMENT = re.compile(r"```|#(?![A-Z/0]+[!?]$|N/A$)")
_DELIMITERS = ",;\t，"
_ALIASES = {
    "rank_num": "ranks",
    "rank_size": "ranks",
    "world_size": "ranks",
    "case": "name",
    "case_name": "name",
}


class Row(NamedTuple):
    """The cells that hold something, by their column's key. The columns' order makes no difference."""

    cells: dict[str, str]
    location: Location


class Table(NamedTuple):
    """`unused` are the titles of the columns that no key names. Each is a warning among the `problems`."""

    rows: list[Row]
    problems: list[Problem]
    unused: list[str]


class NoHeaderError(UserError):
    """The file has rows, and none of them names a key."""


def read_table(root: Path, file: str, keys: Sequence[str]) -> Table:
    """The rows under the header that names most of `keys`. Raises UserError if there is no such table."""
    text = _decode(root, file)
    tables = [list(_records(text, delimiter, file)) for delimiter in _DELIMITERS]
    headers = [
        (len({_key(cell, keys) for cell in cells} - {None}), -index, -choice)
        for choice, table in enumerate(tables)
        for index, (_, cells) in enumerate(table[:_TITLE_ROWS])
    ]
    matched, index, choice = max(headers, default=(0, 0, 0))
    if not matched:
        remedy = f"start with a row that names the columns, from: {', '.join(keys)}"
        if headers:
            raise NoHeaderError("there is no header", Location(file), remedy)
        raise UserError("the file is empty", Location(file), remedy)
    (line, titles), *body = tables[-choice][-index:]
    columns = [_key(title, keys) for title in titles]
    problems = list(_header_problems(titles, columns, keys, Location(file, line)))
    if not body:
        problems.append(Problem("there is no case under the header", Location(file, line), "add a row"))
    rows = []
    for line, cells in body:
        if any(cells[len(titles) :]):
            remedy = 'quote a cell that holds the separator, as "[4, 8]", or write 4x8'
            message = f"the row has {len(cells)} cells, and the header {len(titles)}"
            problems.append(Problem(message, Location(file, line), remedy))
        elif cells != titles:
            given = dict(zip(columns, cells, strict=False))
            rows.append(Row({key: given[key] for key in keys if given.get(key)}, Location(file, line)))
    return Table(
        rows, problems, [title[:60] for title, key in zip(titles, columns, strict=True) if title and not key]
    )


def _decode(root: Path, file: str) -> str:
    try:
        with (root / file).open("rb") as stream:
            raw = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"it cannot be read: {error.strerror}", Location(file), "mend the file") from None
    if len(raw) > MAX_BYTES:
        raise UserError(f"it is larger than {MAX_BYTES >> 20} MiB", Location(file), "keep fewer cases")
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UserError("this is a workbook, not CSV", Location(file), 'save it as "CSV UTF-8"')
    return decode_table(raw)


def _records(text: str, delimiter: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something and is no comment, with the line that it starts on."""
    stream = io.StringIO(text.replace("\u200b", "").replace("\u2212", "-"), newline=None)
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    line, count = 1, 0
    try:
        for record in reader:
            cells = [unicodedata.normalize("NFKC", cell).strip() for cell in record]
            if any(cells) and not _COMMENT.match(cells[0]):
                count += 1
                yield line, cells
            if count > MAX_ROWS:
                raise UserError(
                    f"it has more than {MAX_ROWS:,} rows", Location(file, line), "keep fewer cases"
                )
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"this is not CSV: {error}", Location(file, line), "look for an open quote") from None


def _key(title: str, keys: Sequence[str]) -> str | None:
    if title in keys:
        return title
    folded = re.sub(r"[\s-]+", "_", title.casefold())
    by_folded = {key.casefold(): key for key in keys}
    return by_folded.get(folded) or by_folded.get(_ALIASES.get(folded, folded.removesuffix("_shape")))


def _header_problems(
    titles: Sequence[str], columns: Sequence[str | None], keys: Sequence[str], location: Location
) -> Iterator[Problem]:
    for index, (title, key) in enumerate(zip(titles, columns, strict=True)):
        if key and key in columns[:index]:
            yield Problem(f'two columns give "{key}"', location, "remove one")
        elif title and not key:
            yield Problem(
                f'the column "{title[:60]}" is not used', location, suggest(title, keys), warning=True
            )
