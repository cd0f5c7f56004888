"""ops-test-kit's case lists: CSV whose cells are Python tuples, with one item for each tensor."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from opreg.authoring.importing.calls import Call, add_calls, read_calls, read_shapes
from opreg.authoring.importing.definition import Definition, listed, snake_case
from opreg.authoring.importing.literals import flatten, literal
from opreg.authoring.importing.shapes import Extents, broadcast
from opreg.errors import Location, UserError
from opreg.files.table import Row
from opreg.model import Operator

# Columns that older lists name otherwise.
_FORMER = {"input_shapes": "stc_inputs", "output_shapes": "stc_outputs", "input_dtypes": "stc_input_dtypes"}
_READ = (
    *("testcase_name", "op_name", "is_enabled", "attributes", "input_data_ranges", "output_dtypes"),
    *("api_name", "tensor_view_shapes", "tensor_dtypes", "tensor_formats", "output_tensor_indexes"),
    *("input_formats", "output_formats", *_FORMER, *_FORMER.values()),
)
_UNREAD = (
    *("network_name", "input_ori_shapes", "output_ori_shapes", "input_ori_formats", "output_ori_formats"),
    *("precision_tolerances", "absolute_precision", "output_inplace_indexes", "output_shape_unknown_indexes"),
    *(
        "remark",
        "soc_series",
        "priority",
        "dump_file_prefix",
        "manual_input_binaries",
        "manual_golden_binaries",
    ),
)
COLUMNS = (*_READ, *_UNREAD)
_FORM = "a row needs input_shapes, input_dtypes, output_shapes and output_dtypes, such as ((8, 4),)"


def is_ttk(rows: Sequence[Row]) -> bool:
    return any(row.cells.keys() & {"input_shapes", "stc_inputs", "tensor_view_shapes"} for row in rows)


def operator_rows(rows: Sequence[Row], default: str) -> dict[str, list[Row]]:
    """The rows of each operator in the list."""
    groups: dict[str, list[Row]] = {}
    given = [row.cells.get("op_name") or row.cells.get("api_name", "").removeprefix("aclnn") for row in rows]
    name = next(filter(None, map(snake_case, given)), default)
    for row, own in zip(rows, given, strict=True):
        # A merged cell is saved in its first row alone.
        name = snake_case(own) or name
        renamed = {column: row.cells[former] for column, former in _FORMER.items() if former in row.cells}
        groups.setdefault(name, []).append(row._replace(cells=renamed | row.cells))
    return groups


def read_ttk(name: str, rows: Sequence[Row], existing: Operator | None) -> Definition:
    """Cases for the existing operator, or else an operator for the cases. Raises UserError."""
    definition = Definition(name)
    has_lists = existing is not None and any(tensor.is_list for tensor in existing.inputs)
    add_calls(definition, ttk_calls(definition, rows, has_lists), existing)
    _note_columns(definition, rows)
    return definition


def ttk_calls(definition: Definition, rows: Sequence[Row], has_lists: bool) -> list[Call]:
    if has_lists:
        message = f"{definition.name} has a tensor list, and these cases are read as single tensors"
        raise UserError(
            message, rows[0].location, "write them under `cases`, as `shapes: {x: [[4, 8], [5]]}`"
        )
    return read_calls(definition, [(row, row.location) for row in rows], _call, _FORM)


def _call(row: Row, location: Location) -> Call:
    """Raises ValueError with the reason."""
    if row.cells.get("is_enabled", "").lower() in ("false", "0"):
        raise ValueError("it is not enabled")
    if "tensor_view_shapes" in row.cells:
        # A list for an aclnn interface has all the tensors in one column.
        tensors = _tensors(row, _shapes(row, "tensor_view_shapes"), "tensor_dtypes")
        indexes = flatten(literal(row, "output_tensor_indexes", [-1]))
        written = [i for i in range(len(tensors)) if i in indexes or i - len(tensors) in indexes]
        inputs = [each for i, each in enumerate(tensors) if i not in written]
        outputs = [tensors[i] for i in written]
    else:
        shapes = _shapes(row, "input_shapes")
        inputs = _tensors(row, shapes, "input_dtypes")
        elementwise = row.cells.get("output_shapes", "").upper() == "ELEWISE"
        outputs = _tensors(
            row, [broadcast(shapes)] if elementwise else _shapes(row, "output_shapes"), "output_dtypes"
        )
    if not inputs or not outputs or any(shape is None for shape, _ in outputs):
        raise ValueError("it has no input, or no shape for an output")
    attrs = literal(row, "attributes", {}) or {}
    if not isinstance(attrs, dict):
        raise ValueError("attributes is not a dict")
    return Call(
        row.cells.get("testcase_name", ""),
        location,
        [shape for shape, _ in inputs],
        [shape for shape, _ in outputs],
        [dtype for _, dtype in inputs + outputs],
        {str(key): value for key, value in attrs.items()},
        _ranges(row, len(inputs)),
    )


def _ranges(row: Row, count: int) -> list[list[Any]]:
    try:
        ends = flatten(literal(row, "input_data_ranges", []))
    except ValueError:
        ends = []
    if len(ends) == 2 * count:
        return [ends[index : index + 2] for index in range(0, len(ends), 2)]
    return [[]] if "input_data_ranges" in row.cells else []


def _tensors(row: Row, shapes: list[Extents | None], column: str) -> list[tuple[Extents | None, str]]:
    """One type serves all the tensors."""
    types = flatten(literal(row, column))
    types *= len(shapes) if len(types) == 1 else 1
    if len(types) < len(shapes):
        raise ValueError(f"{column} has {len(types)} types for {len(shapes)} tensors")
    return [(shape, str(dtype or types[0])) for shape, dtype in zip(shapes, types, strict=False)]


def _shapes(row: Row, column: str) -> list[Extents | None]:
    return read_shapes(literal(row, column), column)


def _note_columns(definition: Definition, rows: Sequence[Row]) -> None:
    formats = {
        word.upper()
        for row in rows
        for column in ("input_formats", "output_formats", "tensor_formats")
        for word in re.findall(r"\w+", row.cells.get(column, ""))
    }
    if others := sorted(formats - {"ND", "NONE"}):
        definition.note(f"the formats {listed(others)}: every tensor is contiguous ND")
    filled = [
        name for name in _UNREAD if any(row.cells.get(name, "()") not in ("()", "UNKNOWN") for row in rows)
    ]
    if filled:
        definition.note(f"the columns {', '.join(filled)}")
