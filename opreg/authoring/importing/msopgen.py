"""msopgen's operator definitions: a JSON list of `op`, `input_desc`, `output_desc` and `attr`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from opreg.authoring.importing.definition import Definition, listed, snake_case
from opreg.authoring.importing.json_file import locate_string
from opreg.errors import Location, UserError
from opreg.values.attrs import split_items, whole_number

_ATTR_TYPES = {
    **dict.fromkeys(("int", "int32", "int64"), "int"),
    **dict.fromkeys(("float", "float32", "double"), "float"),
    **dict.fromkeys(("str", "string"), "str"),
    "bool": "bool",
    "listint": "ints",
    "listfloat": "floats",
}
_FORM = (
    'an operator is {"op": "AddCustom", "input_desc": [...], "output_desc": [...]}\n'
    'a case is {"aclnn_name": "Add", "inputs": [...]}'
)


def read_msopgen(entries: list[Any], text: str, file: str) -> list[Definition]:
    """Raises UserError."""

    if not entries or not all(isinstance(each, dict) and isinstance(each.get("op"), str) for each in entries):
        raise UserError("this is not msopgen's operator JSON, nor an ATK case list", Location(file), _FORM)
    return [_Reader(entry, text, file).read() for entry in entries]


class _Reader:
    def __init__(self, entry: Mapping[str, Any], text: str, file: str) -> None:
        self._entry, self._text, self._file = entry, text, file
        self._definition = Definition(snake_case(entry["op"]))
        self._types: dict[str, list[str]] = {}

    def read(self) -> Definition:
        definition = self._definition
        self._note_unknown(
            self._entry, ("op", "language", "input_desc", "output_desc", "attr"), "the operator"
        )
        names: dict[str, str] = {}
        for key, role, side in (
            ("input_desc", "input", definition.inputs),
            ("output_desc", "output", definition.outputs),
        ):
            for item in self._items(key):
                # An output with an input's name is that tensor, updated in place.
                name = names.get(item["name"]) or definition.rename(item["name"], role, names.values())
                if name in side:
                    raise self._error(item["name"], f'two {role}s are named "{item["name"]}"', "rename one")
                names[item["name"]] = name
                side[name] = self._tensor(item, name, role)
            if not side:
                raise self._error(key, f"{self._entry['op']} has no {role}", f"opreg needs one in {key}")
        count = max(map(len, self._types.values()))
        for name, types in self._types.items():
            if len(types) not in (1, count):
                remedy = "the lists pair by position, so give each tensor as many, or just one"
                raise self._error(name, f"{name} has {len(types)} types, and another tensor {count}", remedy)
        definition.set_dtypes(
            [{n: types[i % len(types)] for n, types in self._types.items()} for i in range(count)]
        )
        for item in self._items("attr"):
            self._attr(item, [*names.values(), *definition.attrs])
        definition.note("the file gives no shapes, so all tensors share one; add `shape` to any that differs")
        return definition

    def _items(self, key: str) -> list[Mapping[str, Any]]:
        items = self._entry.get(key) or []
        if not isinstance(items, list) or not all(
            isinstance(item, dict) and isinstance(item.get("name"), str) for item in items
        ):
            raise self._error(
                key, f"{key} is not a list of named items", 'write [{"name": "x", "type": ...}]'
            )
        return items

    def _tensor(self, item: Mapping[str, Any], name: str, role: str) -> dict[str, Any]:
        note = self._definition.note
        self._note_unknown(item, ("name", "param_type", "format", "type"), name)
        if not (types := _words(item.get("type"))):
            raise self._error(item["name"], f"{name} has no type", 'add "type": ["float16"]')
        if self._types.setdefault(name, types) != types:
            note(f"{name} is updated in place, so it keeps its types as an input")
        if formats := sorted({each.upper() for each in _words(item.get("format"))} - {"ND"}):
            note(f"the format of {name} ({listed(formats)}): every tensor is contiguous ND")
        presence = str(item.get("param_type") or "required").strip().lower()
        if presence == "optional" and role == "input":
            return {"optional": True}
        if presence != "required":
            note(f"the {role} {name} is {presence}, and becomes one required tensor")
        return {}

    def _attr(self, item: Mapping[str, Any], taken: list[str]) -> None:
        definition, spelt = self._definition, str(item.get("type"))
        kind = _ATTR_TYPES.get(re.sub(r"[\s_]", "", spelt.lower()))
        if not kind:
            definition.note(f"the attr {item['name']} is left out, as opreg has no attr of type {spelt}")
            return
        name = definition.rename(item["name"], "attr", taken)
        self._note_unknown(item, ("name", "param_type", "type", "default_value"), name)
        definition.attrs[name] = {"type": kind}
        raw = item.get("default_value")
        if raw is None or (raw == "" and kind != "str"):
            definition.note(f"the attr {name} has no default: give it one, or `values`, for the checks")
            return
        try:
            definition.attrs[name]["default"] = _default(kind, raw)
        except (ValueError, TypeError, OverflowError):
            definition.note(
                f"the default of {name}, {json.dumps(raw)[:60]}, is no {kind}, so the attr is required"
            )

    def _note_unknown(self, item: Mapping[str, Any], known: tuple[str, ...], whose: str) -> None:
        if unknown := [key for key in item if key not in known]:
            self._definition.note(f"these keys of {whose}: {listed(unknown)}")

    def _error(self, word: str, message: str, remedy: str) -> UserError:
        return UserError(message, locate_string(self._text, self._file, word, self._entry["op"]), remedy)


def _words(value: Any) -> list[str]:
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return [word for item in items if (word := str(item).strip())]


def _default(kind: str, raw: Any) -> Any:
    """Defaults are often text, as C++ would spell them: "1e-12", "false", "{1, 1}"."""
    if kind in ("ints", "floats"):
        items = split_items(raw.strip().strip("{}") if isinstance(raw, str) else raw)
        return [_default(kind[:-1], item) for item in items]
    if kind == "bool":
        return bool(["false", "true", "0", "1"].index(str(raw).strip().lower()) % 2)
    if kind == "int":
        return whole_number(raw)
    if kind == "float":
        if math.isnan(value := float(re.sub(r"(?<=[\d.])f$", "", str(raw).strip()))):
            raise ValueError(raw)
        return value
    if not isinstance(raw, str):
        raise TypeError(raw)
    return raw
