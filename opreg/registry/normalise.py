"""Brings the forms that people type to the one form that the schema states."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from opreg.document import Document, KeyPath, Place
from opreg.files.strict_yaml import resolve_scalar
from opreg.hardware import find_dtype

_TRUTH = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
_TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}


def json_type(value: Any) -> str:
    return _TYPE_NAMES.get(type(value), "null")


def declared_types(schema: Mapping[str, Any]) -> list[str]:
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def normalise(document: Document, schema: Mapping[str, Any]) -> Document:
    """One item becomes a list, a dtype takes its canonical name, a quoted number becomes a number, and so on."""
    places: dict[KeyPath, Place] = {}

    def visit(value: Any, rule: Any, old: KeyPath, new: KeyPath) -> Any:
        if old in document.places:
            places[new] = document.places[old]
        rule = _branch(rule, value) if isinstance(rule, Mapping) else {}
        types = declared_types(rule)
        if rule.get("format") == "names" and (names := _names(value)):
            sources = [(*old, i) if isinstance(value, list) else old for i in range(len(names))]
            return {n: visit({}, {}, source, (*new, n)) for n, source in zip(names, sources, strict=True)}
        if types == ["integer", "array"] and not isinstance(value, list):
            return _scalar(value, rule, types)  # a quoted extent is a number, and no list of one
        if "array" in types and value is not None and json_type(value) not in types:
            return [visit(value, rule.get("items"), old, (*new, 0))]
        if isinstance(value, list):
            return [visit(each, rule.get("items"), (*old, i), (*new, i)) for i, each in enumerate(value)]
        if isinstance(value, dict):
            known = rule.get("properties", {})
            result: dict[str, Any] = {}
            for key, each in value.items():
                dtype = None if key in known else find_dtype(key)
                name = (
                    dtype.name
                    if dtype and dtype.name in known and dtype.name not in (*value, *result)
                    else key
                )
                child = known.get(name, rule.get("additionalProperties"))
                result[name] = visit(each, child, (*old, key), (*new, name))
            return result
        # `1.10` and `010` are numbers to YAML. Where they stand for text, it is the text that was typed.
        if types == ["string"] or rule.get("format") == "verbatim":
            value = document.spellings.get(old, value)
        return _scalar(value, rule, types)

    return Document(document.file, visit(document.data, schema, (), ()), places)


def _branch(rule: Mapping[str, Any], value: Any) -> Mapping[str, Any]:
    branches = rule.get("anyOf") or rule.get("oneOf") or ()
    return next((each for each in branches if json_type(value) in declared_types(each)), rule)


def _names(value: Any) -> list[str]:
    names = value if isinstance(value, list) else [value]
    plain = all(isinstance(name, str) for name in names)
    return names if plain and len(set(names)) == len(names) else []


def _scalar(value: Any, rule: Mapping[str, Any], types: list[str]) -> Any:
    if value is None:
        return {} if types == ["object"] else None
    if isinstance(value, str):
        if rule.get("format") == "dtype" and (dtype := find_dtype(value)):
            return dtype.name
        if choices := rule.get("enum"):
            return next((each for each in choices if str(each).lower() == value.lower()), value)
        if types and "string" not in types:
            if "boolean" in types and value.lower() in _TRUTH:
                return _TRUTH[value.lower()]
            number = resolve_scalar(value.strip().replace("_", ""))
            value = number if type(number) in (int, float) else value
    if type(value) is float and "integer" in types and "number" not in types and value.is_integer():
        return int(value)
    return str(value) if types == ["string"] and type(value) is int else value
