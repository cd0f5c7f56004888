"""ATK's case lists, as in ops-math's tests/st: a JSON list of calls, each with its arguments under `inputs`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from opreg.authoring.importing.calls import Call, add_calls, read_calls, read_shapes
from opreg.authoring.importing.definition import Definition, listed, snake_case
from opreg.authoring.importing.literals import flatten
from opreg.authoring.importing.shapes import Extents, broadcast
from opreg.errors import Location
from opreg.files.numerals import read_number
from opreg.model import Operator
from opreg.values.attrs import split_items, whole_number

_Located = tuple[Any, Location]
_FORM = 'a case needs "inputs": [{"type": "tensor", "dtype": "fp32", "shape": [8, 4]}]'
_TENSORS = ("tensor", "tensors", "tensor_tuple")
_NUMBERS = (bool, int, float)


def is_atk(entries: Sequence[Any]) -> bool:
    return any(isinstance(each, dict) and "inputs" in each and "op" not in each for each in entries)


def operator_entries(entries: Iterable[_Located], default: str) -> dict[str, list[_Located]]:
    """The cases of each operator in the list, which `aclnn_name` names, or else a torch function's `name`."""
    groups: dict[str, list[_Located]] = {}
    name = default
    for entry, location in entries:
        if isinstance(entry, dict):
            given = str(entry.get("aclnn_name") or entry.get("name") or "")
            name = snake_case(given.rstrip(". ").rpartition(".")[2].removeprefix("aclnn")) or name
        groups.setdefault(name, []).append((entry, location))
    return groups


def read_atk(name: str, entries: Sequence[_Located], existing: Operator | None) -> Definition:
    """Cases for the existing operator, or else an operator for the cases. Raises UserError."""
    definition = Definition(name)
    lists = [index for index, tensor in enumerate(existing.inputs) if tensor.is_list] if existing else []
    add_calls(definition, atk_calls(definition, entries, lists), existing)
    if not existing:
        definition.note(
            "the list gives no outputs: y is a guess, with the first input's dtype and the inputs' broadcast shape"
        )
    definition.note("each case's `standard` of precision: the operator's `tolerance` applies")
    return definition


def atk_calls(definition: Definition, entries: Sequence[_Located], lists: Sequence[int] = ()) -> list[Call]:
    """A list of tensors gives one input for each, but at the places of the operator's own `lists`."""
    taken: set[str] = set()
    for index, (entry, location) in enumerate(entries):
        own = str(entry.get("id", index) if isinstance(entry, dict) else index)[:30]
        definition.ids[location] = f"{own}_{index}" if own in taken else own
        taken.add(own)
    return read_calls(definition, entries, partial(_call, definition, lists), _FORM)


def _call(definition: Definition, lists: Sequence[int], entry: Any, location: Location) -> Call:
    """Raises ValueError with the reason."""
    if not isinstance(entry, dict) or not isinstance(entry.get("inputs"), list):
        raise ValueError("it has no list of inputs")
    if entry.get("expected_error_msg"):
        raise ValueError("it expects an error")
    tensors: list[Mapping[str, Any]] = []
    members: dict[int, list[Extents]] = {}
    attrs: dict[str, Any] = {}
    for position, argument in enumerate(entry["inputs"], 1):
        # An argument that is a list, of tensors or of numbers, has an object for each item.
        items = flatten(argument)
        if not all(isinstance(item, dict) for item in items):
            raise ValueError("an input is not an object")
        if not items or items[0].get("dtype") == "non_param":  # tells ATK something, and not the operator
            continue
        if items[0].get("type") in _TENSORS:
            if len(tensors) in lists and (own := _members(items)):
                members[len(tensors)] = own
            tensors += items[:1] if len(tensors) in lists else items
            continue
        key = str(items[0].get("name") or f"arg{position}")
        values = [_value(definition, key, item) for item in items]
        if None not in values:
            attrs[key] = values if isinstance(argument, list) else values[0]
    shapes = list(map(_shape, tensors))
    present = [shape for shape in shapes if shape is not None]
    if not present:
        raise ValueError("it has no tensor")
    if not all(isinstance(tensor.get("dtype"), str) for tensor in tensors):
        raise ValueError("a tensor has no dtype")
    if formats := sorted({str(tensor.get("format") or "ND").upper() for tensor in tensors} - {"ND"}):
        definition.note(f"the formats {listed(formats)}: every tensor is contiguous ND")
    dtypes = [tensor["dtype"] for tensor in tensors]
    output = broadcast(present)
    return Call(
        name=str(entry.get("case_name") or f"case{definition.ids[location]}"),
        location=location,
        inputs=shapes,
        outputs=[present[0] if output is None else output],
        dtypes=[*dtypes, dtypes[0]],
        attrs=attrs,
        ranges=list(map(_ends, tensors)),
        input_names=[str(tensor.get("name") or "") for tensor in tensors],
        optional=[index for index, tensor in enumerate(tensors) if tensor.get("required") is False],
        members=members,
    )


def _members(items: Sequence[Mapping[str, Any]]) -> list[Extents]:
    if any(item.get("dtype") != items[0].get("dtype") for item in items):
        raise ValueError("the members of a list differ in dtype")
    return [shape for shape in map(_shape, items) if shape is not None]


def _ends(tensor: Mapping[str, Any]) -> list[Any]:
    """The ends of a tensor's range. Those that are no finite number, and a distribution, give no domain."""
    ends = flatten(tensor.get("range_values"))
    return [read_number(each, ".") if isinstance(each, str) else each for each in ends]


def _shape(tensor: Mapping[str, Any]) -> Extents | None:
    """None for an absent tensor."""
    if tensor.get("shape") is None:
        return None
    try:
        extents = [whole_number(each) for each in split_items(tensor["shape"])]
    except ValueError:
        raise ValueError("a shape is not a list of whole numbers") from None
    return read_shapes(extents, "a shape")[0]


def _value(definition: Definition, key: str, item: Mapping[str, Any]) -> Any:
    """`range_values` holds a value, or the ends of a range to draw one from, or a distribution."""
    *others, value = flatten(item.get("range_values")) or [None]
    if isinstance(value, dict):
        definition.note(f"the distribution that {key} is drawn from: those cases get its default")
        return None
    if others:
        definition.note(f"the range that {key} is drawn from: a case gets its last value")
    if value in (None, "null", "default"):
        return None
    dtype = str(item.get("dtype"))
    with contextlib.suppress(ValueError, OverflowError):
        if dtype in ("bool", "attr_bool") and isinstance(value, _NUMBERS):
            return bool(value)
        if dtype.startswith(("fp", "bf", "float", "double")) or value in ("inf", "-inf", "nan"):
            return float(value)
        if dtype.startswith(("int", "uint")):
            return whole_number(value)
    return value
