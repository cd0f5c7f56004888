"""Tells what kind of file it is from its content, and reads it."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from opreg.authoring.importing import problem_sizes, ttk
from opreg.authoring.importing.definition import Definition, listed, snake_case
from opreg.authoring.importing.msopgen import read_msopgen
from opreg.checks.case import case_keys
from opreg.checks.table import MAX_BYTES, NoHeaderError, Row, read_table
from opreg.errors import Location, UserError, raise_errors
from opreg.files.text import read_text
from opreg.model import Operator

_KINDS = (
    "opreg imports msopgen's operator JSON, ops-test-kit's case CSV (with input_shapes), "
    "and case CSV with columns m, k and n"
)


def read_definitions(
    path: Path, name: str | None, existing: Callable[[str], Operator | None]
) -> list[Definition]:
    """`name` replaces the file's own. `existing` gives the project's operator of a name. Raises UserError."""
    file = str(path)
    if not path.is_file():
        raise UserError(f"{file} is not a file" if path.exists() else f"{file} does not exist", remedy=_KINDS)
    with path.open("rb") as stream:
        head = stream.read(4096)
    # In any encoding, only a byte order mark, NULs and white space can come before JSON's first bracket.
    if path.suffix.lower() == ".json" or head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"[", b"{"):
        definitions = read_msopgen(read_text(Path(), file, MAX_BYTES), file)
        _require_one(name, [each.name for each in definitions], file)
        for definition in definitions:
            definition.name = name or definition.name
        return definitions
    rows, unused = _table(file, (*ttk.COLUMNS, *problem_sizes.COLUMNS))
    if ttk.is_ttk(rows):
        groups = ttk.operator_rows(rows, snake_case(path.stem))
        _require_one(name, list(groups), file)
        definitions = [ttk.read_ttk(name or own, some, existing(name or own)) for own, some in groups.items()]
    elif problem_sizes.has_sizes(rows):
        name = name or problem_sizes.name_from(path)
        operator = existing(name)
        rows, unused = _table(file, (*problem_sizes.COLUMNS, *_case_columns(operator, file)))
        definitions = [problem_sizes.read_sizes(name, rows)]
    else:
        raise _unknown_kind(file)
    for definition in definitions if unused else ():
        definition.note(f"the column{'s' * (len(unused) > 1)} {listed(unused, 40)}")
    return definitions


def _case_columns(operator: Operator | None, file: str) -> list[str]:
    """An operator that is yet to be made may take any column of plain words and numbers."""
    if operator:
        return [*case_keys(operator), *operator.case_columns]
    titles = [title.lower() for title in _table(file, problem_sizes.COLUMNS)[1] if title.isidentifier()]
    rows, _ = _table(file, (*problem_sizes.COLUMNS, *titles))
    return [key for key in titles if all(re.fullmatch(r"[\w.]*", row.cells.get(key, "")) for row in rows)]


def _table(file: str, columns: tuple[str, ...]) -> tuple[list[Row], list[str]]:
    """The rows, and the titles of the other columns."""
    try:
        table = read_table(Path(), file, columns)
    except NoHeaderError:
        raise _unknown_kind(file) from None
    raise_errors(table.problems)
    return table.rows, table.unused


def _unknown_kind(file: str) -> UserError:
    return UserError("this is no kind of file that opreg imports", Location(file), _KINDS)


def _require_one(name: str | None, found: list[str], file: str) -> None:
    if name and len(found) > 1:
        remedy = f"leave op= out, to import them as {listed(found)}"
        raise UserError(
            f"op= gives one name, and the file has {len(found)} operators", Location(file), remedy
        )
    if len(set(found)) < len(found):
        twice = next(each for each in found if found.count(each) > 1)
        raise UserError(f"two operators in the file would be named {twice}", Location(file), "rename one")
