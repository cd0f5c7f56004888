"""One schema for editors. It covers every backend, and allows the short forms that normalising expands."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from opreg.hardware import DTYPES
from opreg.registry.normalise import declared_types
from opreg.registry.schema import compose

_MAPS = ("properties", "patternProperties", "$defs")
_SCHEMAS = ("items", "additionalProperties", "anyOf", "oneOf")


def published_schema(backends: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`backends` holds the schema of each. A file meets the branch that its `backend` names."""
    core = compose({})
    common = {key: _lenient(rule) for key, rule in core["properties"].items() if key != "profiles"}
    common["backend"] |= {"enum": sorted(backends)}
    branches = []
    for name, schema in sorted(backends.items()):
        keys = compose(schema)["properties"]
        own = {
            key: _lenient(rule)
            for key, rule in keys.items()
            if rule != core["properties"].get(key) or key == "profiles"
        }
        branches.append(
            {
                "if": {"properties": {"backend": {"const": name}}, "required": ["backend"]},
                "then": {"properties": dict.fromkeys(common, True) | own, "additionalProperties": False},
            }
        )
    header = {key: core[key] for key in ("$schema", "title", "type", "required")}
    return {**header, "properties": common, "allOf": branches}


def _lenient(rule: Any) -> Any:
    if isinstance(rule, list):
        return [_lenient(each) for each in rule]
    if not isinstance(rule, dict):
        return rule
    rule = dict(rule)
    rule |= {key: {name: _lenient(each) for name, each in rule[key].items()} for key in _MAPS if key in rule}
    rule |= {key: _lenient(rule[key]) for key in _SCHEMAS if key in rule}
    types = declared_types(rule)
    form = rule.pop("format", None)
    others: list[Any] = []
    if form == "dtype":
        rule["examples"] = list(DTYPES)
    if form == "names":
        others = [{"type": ["string", "array"], "items": {"type": "string"}}]
    elif "array" in types and rule.get("minItems", 1) <= 1:
        others = [rule.get("items", {})]
    elif types == ["object"]:
        rule["type"] = ["object", "null"]
    if not others:
        return rule
    return {
        **({"description": rule["description"]} if "description" in rule else {}),
        "anyOf": [rule, *others],
    }
