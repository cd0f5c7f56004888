"""Tells what kind of file it is from its content, and reads it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from opreg.authoring.importing import atk, problem_sizes, ttk
from opreg.authoring.importing.calls import Call
from opreg.authoring.importing.definition import Definition, listed, snake_case
from opreg.authoring.importing.json_file import entry_locations, json_entries
from opreg.authoring.importing.msopgen import read_msopgen
from opreg.checks.case import case_keys
from opreg.checks.case_table import LIMITS, parse_cases
from opreg.errors import Location, UserError, raise_errors
from opreg.files.table import NoHeaderError, Table
from opreg.files.text import read_text
from opreg.model import Operator

_Lookup = Callable[[str], Operator | None]
_KINDS = (
    "opreg imports an operator's folder, msopgen's operator JSON, ATK's case JSON, "
    "ops-test-kit's case CSV (with input_shapes), and case CSV with columns m, k and n"
)


def read_definitions(path: Path, name: str | None, existing: _Lookup) -> list[Definition]:
    """`name` replaces the file's own. `existing` gives the project's operator of a name. Raises UserError."""
    file = str(path)
    if not path.is_file():
        raise UserError(f"{file} is not a file" if path.exists() else f"{file} does not exist", remedy=_KINDS)
    text = read_text(Path(), file, LIMITS.size, LIMITS.remedy).content
    if not text.strip():
        raise UserError("the file is empty", Location(file), _KINDS)
    if path.suffix.lower() == ".json" or text.lstrip().startswith(("[", "{")):
        return _from_json(text, path, name, existing)
    return _from_table(text, path, name, existing)


def read_case_list(definition: Definition, path: Path, name: str, lists: Sequence[int] = ()) -> list[Call]:
    """The calls of one operator in ATK's or ops-test-kit's list. `definition` gets the notes. Raises UserError.

    `lists` are the places of its inputs that are tensor lists.
    """
    file, wanted = str(path), name.replace("_", "")
    text = read_text(Path(), file, LIMITS.size, LIMITS.remedy).content
    if path.suffix == ".json" and atk.is_atk(entries := json_entries(text, file)):
        groups = atk.operator_entries(zip(entries, entry_locations(text, file), strict=False), name)
        own = [entry for key, some in groups.items() if key.replace("_", "") == wanted for entry in some]
        return atk.atk_calls(definition, own, lists) if own else []
    if path.suffix == ".csv" and ttk.is_ttk(rows := _table(text, file, ttk.COLUMNS).rows):
        named = ttk.operator_rows(rows, name)
        kept = [row for key, some in named.items() if key.replace("_", "") == wanted for row in some]
        return ttk.ttk_calls(definition, kept, bool(lists)) if kept else []
    raise _unknown_kind(file)


def _from_json(text: str, path: Path, name: str | None, existing: _Lookup) -> list[Definition]:
    file = str(path)
    entries = json_entries(text, file)
    if atk.is_atk(entries):
        located = zip(entries, entry_locations(text, file), strict=False)
        groups = atk.operator_entries(located, snake_case(path.stem))
        _require_one(name, list(groups), file)
        return [atk.read_atk(name or own, some, existing(name or own)) for own, some in groups.items()]
    definitions = read_msopgen(entries, text, file)
    _require_one(name, [each.name for each in definitions], file)
    for definition in definitions:
        definition.name = name or definition.name
    return definitions


def _from_table(text: str, path: Path, name: str | None, existing: _Lookup) -> list[Definition]:
    file = str(path)
    table = _table(text, file, (*ttk.COLUMNS, *problem_sizes.COLUMNS))
    if ttk.is_ttk(table.rows):
        groups = ttk.operator_rows(table.rows, snake_case(path.stem))
        _require_one(name, list(groups), file)
        definitions = [ttk.read_ttk(name or own, some, existing(name or own)) for own, some in groups.items()]
    elif problem_sizes.has_sizes(table.rows):
        name = name or problem_sizes.name_from(path)
        table = _table(text, file, (*problem_sizes.COLUMNS, *_case_columns(existing(name), text, file)))
        definitions = [problem_sizes.read_sizes(name, table.rows)]
    else:
        raise _unknown_kind(file)
    for definition in definitions:
        definition.leave_out(table.totals, "it sums up the rows above it")
        if table.unused:
            noun = "columns" if len(table.unused) > 1 else "column"
            definition.note(f"the {noun} {listed(table.unused, 40)}")
    return definitions


def _case_columns(operator: Operator | None, text: str, file: str) -> list[str]:
    """An operator that is yet to be made may take any column of plain words and numbers."""
    if operator:
        return [*case_keys(operator), *operator.case_columns]
    titles = [
        title.lower() for title in _table(text, file, problem_sizes.COLUMNS).unused if title.isidentifier()
    ]
    rows = _table(text, file, (*problem_sizes.COLUMNS, *titles)).rows
    return [key for key in titles if all(re.fullmatch(r"[\w.]*", row.cells.get(key, "")) for row in rows)]


def _table(text: str, file: str, columns: tuple[str, ...]) -> Table:
    try:
        table = parse_cases(text, file, columns)
    except NoHeaderError:
        raise _unknown_kind(file) from None
    raise_errors(table.errors)
    return table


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
