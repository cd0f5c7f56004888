"""Turns the calls of another tool's case list into cases, and into an operator if there is none yet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from opreg.authoring.importing.definition import Case, Definition, dtype_name, listed, snake_case, stand_in
from opreg.authoring.importing.literals import flatten
from opreg.authoring.importing.shapes import Extents, infer_shapes
from opreg.errors import Location, UserError
from opreg.model import Operator

_MAX_RANK = 16
_Entry = TypeVar("_Entry")


class Call(NamedTuple):
    """One call of an operator, as a case list gives it. A shape of None is an absent input."""

    name: str
    location: Location
    inputs: list[Extents | None]
    outputs: list[Extents | None]
    dtypes: list[str]  # of the inputs, then of the outputs
    attrs: Mapping[str, Any]
    ranges: Sequence[Sequence[Any]]  # the ends of each input's data, if the list gives them
    input_names: Sequence[str] = ()
    optional: Sequence[int] = ()  # the inputs that the list says may be absent
    members: Mapping[
        int, Sequence[Extents]
    ] = {}  # of the inputs that are lists; `inputs` has the first of each

    def cells(self, names: Sequence[str]) -> dict[str, str]:
        """Its inputs under these names, as a CSV file of cases spells them."""
        shapes = [self.members.get(index, shape) for index, shape in enumerate(self.inputs)]
        return dict(zip(names, map(case_cell, shapes), strict=False))


def read_calls(
    definition: Definition,
    entries: Iterable[tuple[_Entry, Location]],
    read: Callable[[_Entry, Location], Call],
    form: str,
) -> list[Call]:
    """The entries that describe a call, with the commonest numbers of tensors. The others are noted.

    `read` raises ValueError with the reason. If no entry is left, `form` is the remedy of a UserError.
    """
    calls: list[Call] = []
    left: dict[str, list[Location]] = {}
    for entry, location in entries:
        try:
            calls.append(read(entry, location))
        except ValueError as error:
            left.setdefault(str(error), []).append(location)
    if not calls:
        reason, places = next(iter(left.items()))
        raise UserError(f"no row can be imported; here, {reason}", places[0], form)
    counts = Counter((len(call.inputs), len(call.outputs)) for call in calls).most_common(1)[0][0]
    for reason, places in left.items():
        definition.leave_out(places, reason)
    kept = [(len(call.inputs), len(call.outputs)) == counts for call in calls]
    return _select(definition, calls, kept, "it has another number of tensors than most")


def add_calls(definition: Definition, calls: list[Call], existing: Operator | None) -> None:
    """Cases for the existing operator, or else an operator for the cases. Raises UserError."""
    count = len(existing.inputs) if existing else len(calls[0].inputs)
    if existing and len(calls[0].inputs) > count:
        message = f"the cases have {len(calls[0].inputs)} inputs, and {definition.name} has {count}"
        raise UserError(message, calls[0].location, "import them for another operator, with op=NAME")
    inputs = [tensor.name for tensor in existing.inputs] if existing else _input_names(definition, calls[0])
    outputs = _numbered("y", len(calls[0].outputs))
    sizes: dict[str, tuple[str, int]] = {}
    if existing:
        given = dict.fromkeys(key for call in calls for key in call.attrs)
        own = {attr.name for attr in existing.attrs}
        attrs = {key: snake_case(key) for key in given if snake_case(key) in own} | {key: key for key in own}
        if unknown := [key for key in given if key not in attrs]:
            definition.note(f"attributes that {definition.name} does not have: {listed(unknown)}")
        definition.note("each case's data range: the operator's `domain` applies")
    else:
        calls, sizes = _declare(definition, inputs, outputs, calls)
        attrs = _declare_attrs(definition, calls)
    for call in calls:
        # An operator that exists settles its own outputs' types.
        types = [dtype_name(text) or text for text in call.dtypes[: len(call.inputs)]]
        leading = types if existing else map(stand_in, call.dtypes)
        cells = {"name": call.name, "dtype": "_".join(leading)}
        cells |= call.cells(inputs)
        cells |= {
            attrs[key]: case_cell(value)
            for key, value in call.attrs.items()
            if key in attrs and value is not None
        }
        for attr, (tensor, axis) in sizes.items():
            cells[attr] = str((call.outputs[outputs.index(tensor)] or ())[axis])
        definition.cases.append(Case(cells, call.location))


def read_shapes(value: Any, column: str) -> list[Extents | None]:
    """A list of tensors, as concat takes, gives each of them."""
    if value is None:
        return [None]
    if isinstance(value, list) and all(type(each) is int for each in value):
        if len(value) > _MAX_RANK or any(not 0 <= each < 2**63 for each in value):
            raise ValueError(f"{column} has an unknown extent, or over {_MAX_RANK} axes")
        return [tuple(value)]
    if isinstance(value, list):
        return [shape for each in value for shape in read_shapes(each, column)]
    if type(value) is int:  # (8) is how a one-axis shape is often mistyped
        return read_shapes([value], column)
    raise ValueError(f"{column} is not a tuple of shapes")


def _select(definition: Definition, calls: list[Call], kept: list[bool], reason: str) -> list[Call]:
    pairs = list(zip(calls, kept, strict=True))
    definition.leave_out([call.location for call, keep in pairs if not keep], reason)
    return [call for call, keep in pairs if keep]


def _input_names(definition: Definition, call: Call) -> list[str]:
    names: list[str] = []
    outputs = _numbered("y", len(call.outputs))
    for index, default in enumerate(_numbered("x", len(call.inputs))):
        given = call.input_names[index] if call.input_names else ""
        names.append(definition.rename(given or default, "input", [*names, *outputs]))
    return names


def _declare(
    definition: Definition, inputs: list[str], outputs: list[str], calls: list[Call]
) -> tuple[list[Call], dict[str, tuple[str, int]]]:
    """Returns the calls that the declaration admits, and the attrs that size outputs."""
    tensors = [*inputs, *outputs]
    dtypes = [dict(zip(tensors, call.dtypes, strict=True)) for call in calls]
    definition.set_dtypes(dtypes)
    kept = [definition.has_dtypes(each) for each in dtypes]
    typed = _select(definition, calls, kept, "opreg lacks its dtype")
    by_name = [dict(zip(tensors, call.inputs + call.outputs, strict=True)) for call in typed]
    shapes = infer_shapes(inputs, outputs, by_name)
    calls = _select(
        definition, typed, list(map(shapes.admits, by_name)), "its tensors have other ranks than most"
    )
    spans = domains(calls)
    for index, name in enumerate(inputs):
        definition.inputs[name] = shapes.keys[name]
        if any(call.inputs[index] is None or index in call.optional for call in calls):
            definition.inputs[name]["optional"] = True
        if index in spans:
            definition.inputs[name]["domain"] = spans[index]
    definition.outputs = {name: shapes.keys[name] for name in outputs}
    definition.attrs = {name: {"type": "int", "default": 1} for name in shapes.sizes}
    if any(calls[0].input_names):
        definition.note("the list has no rule for the tensors' shapes: check those inferred")
    else:
        definition.note(
            "the list has no names for the tensors, and no rule for their shapes: check those inferred"
        )
    if shapes.sizes:
        definition.note(
            f"no input explains {listed(list(shapes.sizes))}, so each is an attr that the cases give"
        )
    if any(call.ranges for call in calls):
        definition.note(
            "each case's own data range: an input's `domain` spans the finite ranges of all cases"
        )
    return calls, shapes.sizes


def domains(calls: Sequence[Call]) -> dict[int, list[float]]:
    """The span of the finite data ranges of each input, by its index."""
    ends: dict[int, list[float]] = {}
    for call in calls:
        for index, values in enumerate(call.ranges):
            for value in values:
                if type(value) in (int, float) and abs(value) < 1e39:
                    ends.setdefault(index, []).append(value)
    return {index: [min(values), max(values)] for index, values in ends.items()}


def _declare_attrs(definition: Definition, calls: Sequence[Call]) -> dict[str, str]:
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
            definition.note(f"the default of {key} is not known, so cases without it get {case_cell(first)}")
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
        kind = "float" if float in types else "int"
        return f"{kind}s" if is_list else kind
    return None


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{index + 1}" for index in range(count)]


def case_cell(value: Any) -> str:
    """A shape or an attr's value, as a CSV file of cases spells it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(case_cell(each) if isinstance(each, tuple) else str(each) for each in value)}]"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
