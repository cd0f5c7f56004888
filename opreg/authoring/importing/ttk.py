"""ops-test-kit's case lists: CSV whose cells are Python tuples, with one item for each tensor."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from opreg.authoring.importing.definition import Case, Definition, dtype_name, listed, snake_case, stand_in
from opreg.authoring.importing.literals import flatten, literal
from opreg.authoring.importing.shapes import Extents, broadcast, infer_shapes
from opreg.checks.table import Row
from opreg.errors import Location, UserError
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

_MAX_RANK = 16


class _Call(NamedTuple):
    row: Row
    inputs: list[Extents | None]
    outputs: list[Extents | None]
    dtypes: list[str]  # of the inputs, then of the outputs
    attrs: Mapping[str, Any]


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
    calls = _calls(definition, rows)
    count = len(existing.inputs) if existing else len(calls[0].inputs)
    if existing and len(calls[0].inputs) > count:
        message = f"the cases have {len(calls[0].inputs)} inputs, and {name} has {count}"
        raise UserError(message, calls[0].row.location, "import them for another operator, with op=NAME")
    inputs = [tensor.name for tensor in existing.inputs] if existing else _numbered("x", count)
    outputs = _numbered("y", len(calls[0].outputs))
    sizes: dict[str, tuple[str, int]] = {}
    if existing:
        given = dict.fromkeys(key for call in calls for key in call.attrs)
        attrs = {attr.name: attr.name for attr in existing.attrs}
        if unknown := [key for key in given if key not in attrs]:
            definition.note(f"attributes that {name} does not have: {listed(unknown)}")
        definition.note("each case's data range: the operator's `domain` applies")
    else:
        calls, sizes = _declare(definition, inputs, outputs, calls)
        attrs = _declare_attrs(definition, calls)
    for call in calls:
        # An operator that exists settles its own outputs' types.
        types = [dtype_name(text) or text for text in call.dtypes[: len(call.inputs)]]
        leading = types if existing else map(stand_in, call.dtypes)
        cells = {"name": call.row.cells.get("testcase_name", ""), "dtype": "_".join(leading)}
        cells |= {tensor: _cell(shape) for tensor, shape in zip(inputs, call.inputs, strict=False)}
        cells |= {
            attrs[key]: _cell(value)
            for key, value in call.attrs.items()
            if key in attrs and value is not None
        }
        for attr, (tensor, axis) in sizes.items():
            cells[attr] = str((call.outputs[outputs.index(tensor)] or ())[axis])
        definition.cases.append(Case(cells, call.row.location))
    _note_columns(definition, rows)
    return definition


def _calls(definition: Definition, rows: Sequence[Row]) -> list[_Call]:
    """The rows that describe a call, with the commonest numbers of tensors. The others are noted."""
    calls: list[_Call] = []
    left: dict[str, list[Location]] = {}
    for row in rows:
        try:
            if row.cells.get("is_enabled", "").lower() in ("false", "0"):
                raise ValueError("it is not enabled")
            calls.append(_call(row))
        except ValueError as error:
            left.setdefault(str(error), []).append(row.location)
    if not calls:
        reason, places = next(iter(left.items()))
        remedy = "a row needs input_shapes, input_dtypes, output_shapes and output_dtypes, such as ((8, 4),)"
        raise UserError(f"no row can be imported; here, {reason}", places[0], remedy)
    counts = Counter((len(call.inputs), len(call.outputs)) for call in calls).most_common(1)[0][0]
    for reason, places in left.items():
        definition.leave_out(places, reason)
    kept = [(len(call.inputs), len(call.outputs)) == counts for call in calls]
    return _select(definition, calls, kept, "it has another number of tensors than most")


def _select(definition: Definition, calls: list[_Call], kept: list[bool], reason: str) -> list[_Call]:
    pairs = list(zip(calls, kept, strict=True))
    definition.leave_out([call.row.location for call, keep in pairs if not keep], reason)
    return [call for call, keep in pairs if keep]


def _call(row: Row) -> _Call:
    """Raises ValueError with the reason."""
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
    return _Call(
        row,
        [shape for shape, _ in inputs],
        [shape for shape, _ in outputs],
        [dtype for _, dtype in inputs + outputs],
        {str(key): value for key, value in attrs.items()},
    )


def _tensors(row: Row, shapes: list[Extents | None], column: str) -> list[tuple[Extents | None, str]]:
    """One type serves all the tensors."""
    types = flatten(literal(row, column))
    types *= len(shapes) if len(types) == 1 else 1
    if len(types) < len(shapes):
        raise ValueError(f"{column} has {len(types)} types for {len(shapes)} tensors")
    return [(shape, str(dtype or types[0])) for shape, dtype in zip(shapes, types, strict=False)]


def _shapes(row: Row, column: str) -> list[Extents | None]:
    return _extents(literal(row, column), column)


def _extents(value: Any, column: str) -> list[Extents | None]:
    """A list of tensors, as concat takes, gives each of them."""
    if value is None:
        return [None]
    if isinstance(value, list) and all(type(each) is int for each in value):
        if len(value) > _MAX_RANK or any(not 0 <= each < 2**63 for each in value):
            raise ValueError(f"{column} has an unknown extent, or over {_MAX_RANK} axes")
        return [tuple(value)]
    if isinstance(value, list):
        return [shape for each in value for shape in _extents(each, column)]
    if type(value) is int:  # (8) is how a one-axis shape is often mistyped
        return _extents([value], column)
    raise ValueError(f"{column} is not a tuple of shapes")


def _declare(
    definition: Definition, inputs: list[str], outputs: list[str], calls: list[_Call]
) -> tuple[list[_Call], dict[str, tuple[str, int]]]:
    """Returns the calls that the declaration admits, and the attrs that size outputs."""
    tensors = [*inputs, *outputs]
    definition.set_dtypes([dict(zip(tensors, call.dtypes, strict=True)) for call in calls])
    kept = [definition.has_dtypes(dict(zip(tensors, call.dtypes, strict=True))) for call in calls]
    typed = _select(definition, calls, kept, "opreg lacks its dtype")
    by_name = [dict(zip(tensors, call.inputs + call.outputs, strict=True)) for call in typed]
    shapes = infer_shapes(inputs, outputs, by_name)
    calls = _select(
        definition, typed, list(map(shapes.admits, by_name)), "its tensors have other ranks than most"
    )
    domains = _domains(calls)
    for index, name in enumerate(inputs):
        definition.inputs[name] = shapes.keys[name]
        if any(call.inputs[index] is None for call in calls):
            definition.inputs[name]["optional"] = True
        if index in domains:
            definition.inputs[name]["domain"] = domains[index]
    definition.outputs = {name: shapes.keys[name] for name in outputs}
    definition.attrs = {name: {"type": "int", "default": 1} for name in shapes.sizes}
    definition.note(
        "the list has no names for the tensors, and no rule for their shapes: check those inferred"
    )
    if shapes.sizes:
        definition.note(
            f"no input explains {listed(list(shapes.sizes))}, so each is an attr that the cases give"
        )
    if any("input_data_ranges" in call.row.cells for call in calls):
        definition.note(
            "each case's own data range: an input's `domain` spans the finite ranges of all cases"
        )
    return calls, shapes.sizes


def _domains(calls: Sequence[_Call]) -> dict[int, list[float]]:
    ends: dict[int, list[float]] = {}
    for call in calls:
        try:
            flat = flatten(literal(call.row, "input_data_ranges", []))
        except ValueError:
            continue
        for index, value in enumerate(flat if len(flat) == 2 * len(call.inputs) else ()):
            if type(value) in (int, float) and abs(value) < 1e39:
                ends.setdefault(index // 2, []).append(value)
    return {index: [min(values), max(values)] for index, values in ends.items()}


def _declare_attrs(definition: Definition, calls: Sequence[_Call]) -> dict[str, str]:
    """Returns the registry's name for each attribute that it can hold."""
    names = {}
    tensors = {**definition.inputs, **definition.outputs}
    taken = [*tensors, *(dim for keys in tensors.values() for dim in keys.get("shape", ()))]
    for key in dict.fromkeys(key for call in calls for key in call.attrs):
        values = [call.attrs[key] for call in calls if call.attrs.get(key) is not None]
        if not (kind := _attr_type(values)):
            definition.note(f"the attribute {key}, as no attr type of opreg holds all its values")
            continue
        names[key] = definition.rename(key, "attr", [*taken, *definition.attrs])
        first = flatten(values[0]) if kind in ("ints", "floats") else values[0]
        definition.attrs[names[key]] = {"type": kind, "default": first}
        if len(values) < len(calls):
            definition.note(f"the default of {key} is not known, so cases without it get {_cell(first)}")
    return names


def _attr_type(values: Sequence[Any]) -> str | None:
    items = [each for value in values for each in (value if isinstance(value, list) else [value])]
    types = set(map(type, items))
    is_list = any(isinstance(value, list) for value in values)
    if not values or any(type(each) is int and not -(2**63) <= each < 2**63 for each in items):
        return None
    if types in ({bool}, {str}):
        return None if is_list else types.pop().__name__
    if types <= {int, float}:
        return ("float" if float in types else "int") + "s" * is_list
    return None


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


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{index + 1}" for index in range(count)]


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(str, value))}]"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
