"""Composes the JSON Schema of a registry file, and turns its errors into located problems."""

from __future__ import annotations

import copy
import json
import math
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml

from opreg.document import Document, KeyPath
from opreg.errors import Problem, suggest
from opreg.hardware import DTYPES, suggest_dtype
from opreg.registry.normalise import declared_types, json_type, normalise
from opreg.registry.outlines import Outliner, ValidOutlines

MAX_PROBLEMS = 100
NAME_RULE = "use at most 64 ASCII letters, digits and underscores, and start with a letter"

_NOUNS = {
    "object": "a map of keys and values",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "empty",
}
_BOUNDS = {
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be above {}",
    "multipleOf": "be a multiple of {}",
    "minItems": "have at least {} item(s)",
    "maxItems": "have at most {} item(s)",
    "minProperties": "have at least {} key(s)",
    "minLength": "have at least {} character(s)",
    "maxLength": "have at most {} characters",
    "pattern": "match {}",
}


@cache
def _core() -> str:
    """As JSON, so that each copy is its own, and so is each use of an anchor."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return json.dumps(yaml.load(Path(__file__).with_name("schema.yaml").read_bytes(), loader))


def compose(backend: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The core's schema with the keys that one backend's `opreg_schema` gives."""
    schema: dict[str, Any] = json.loads(_core())
    del schema["$defs"]
    keys = schema["properties"]
    for holder in (
        keys,
        *(keys[side]["additionalProperties"]["properties"] for side in ("inputs", "outputs")),
    ):
        plain = copy.deepcopy(holder["tolerance"])
        holder["tolerance"]["properties"] |= {
            n: plain | {"description": f"The tolerance in {n}."} for n in DTYPES
        }
    keys |= backend.get("operator", {})
    keys["profiles"]["additionalProperties"]["properties"] |= backend.get("profile", {})
    return schema


class Validator:
    """Checks documents against one backend's schema. Making one is slow, and using it is not."""

    def __init__(self, backend: Mapping[str, Mapping[str, Any]], valid: ValidOutlines) -> None:
        self._schema = compose(backend)
        self._outliner = Outliner(self._schema)
        self._valid = valid

    @cached_property
    def _validator(self) -> Any:
        import jsonschema

        formats = jsonschema.FormatChecker(())
        formats.checks("dtype")(lambda value: not isinstance(value, str) or value in DTYPES)
        return jsonschema.Draft202012Validator(self._schema, format_checker=formats)

    def check(self, document: Document) -> tuple[Document, list[Problem]]:
        """Return the normalised document without its faulty parts, so that later rules can still be applied."""
        document = normalise(document, self._schema)
        outline = self._outliner.outline(document.data)
        if outline in self._valid:
            return document, []
        problems: list[Problem] = []
        while faults := self._faults(document):
            problems = problems or [problem for _, problem in faults]
            data = _without(document.data, {path for path, _ in faults}, ())
            if data == document.data or len(faults) >= MAX_PROBLEMS:
                return Document(document.file, {}), problems
            document = Document(document.file, data, document.places)
        if not problems:
            self._valid.add(outline)
        return document, problems

    def _faults(self, document: Document) -> list[tuple[KeyPath, Problem]]:
        from jsonschema.exceptions import best_match

        faults = list(_not_numbers(document, document.data, ()))
        for error in self._validator.iter_errors(document.data):
            faults += _describe(best_match([error]) or error, document)
            if len(faults) >= MAX_PROBLEMS:
                break
        return faults[:MAX_PROBLEMS]


def _without(value: Any, paths: set[KeyPath], path: KeyPath) -> Any:
    if isinstance(value, dict):
        return {k: _without(v, paths, (*path, k)) for k, v in value.items() if (*path, k) not in paths}
    if isinstance(value, list):
        return [_without(v, paths, (*path, i)) for i, v in enumerate(value) if (*path, i) not in paths]
    return value


def _not_numbers(document: Document, value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Problem]]:
    """NaN passes every bound of a schema, and would make a tolerance accept anything."""
    if isinstance(value, float) and math.isnan(value) and path[0] not in ("attrs", "cases"):
        yield path, document.problem(path, f"{_label(path)} cannot be NaN", "write a number")
    elif isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _not_numbers(document, each, (*path, key))


def _label(path: KeyPath) -> str:
    name = next((part for part in reversed(path) if isinstance(part, str)), "the file")
    if not path:
        return name
    return f'an item of "{name}"' if isinstance(path[-1], int) else f'"{name}"'


def _describe(error: Any, document: Document) -> Iterator[tuple[KeyPath, Problem]]:
    path: KeyPath = tuple(error.absolute_path)
    value, rule = error.instance, error.schema
    if error.validator == "additionalProperties":
        for key in value.keys() - rule.get("properties", {}).keys():
            remedy = "put a space after the colon" if ":" in key else suggest(key, rule.get("properties", ()))
            yield (*path, key), Problem(f'unknown key "{key}"', document.locate(*path, key, key=True), remedy)
    elif "propertyNames" in error.absolute_schema_path:
        location = document.locate(*path, value, key=True)
        yield (*path, value), Problem(f'"{value[:80]}" cannot be a name', location, NAME_RULE)
    elif error.validator == "required":
        for key in set(error.validator_value) - value.keys():
            remedy = f"add it. {rule.get('properties', {}).get(key, {}).get('description', '')}".strip()
            yield (
                path,
                Problem(f'{_label(path)} needs the key "{key}"', document.locate(*path, key=True), remedy),
            )
    else:
        yield path, document.problem(path, *_reason(error, _label(path)))


def _reason(error: Any, label: str) -> tuple[str, str]:
    value, rule = error.instance, error.schema
    shown = (
        repr(value)[:60] if json_type(value) not in ("object", "array", "null") else _NOUNS[json_type(value)]
    )
    meaning = rule.get("description", "")
    if error.validator == "format":
        remedy = "write a list in brackets: [float16, float32]" if "," in value else suggest_dtype(value)
        return f'unknown dtype "{value}"', remedy
    if error.validator == "enum":
        return f"{label} cannot be {shown}", suggest(str(value), map(str, error.validator_value))
    if error.validator == "type":
        wanted = " or ".join(_NOUNS[name] for name in declared_types(rule))
        return f"{label} must be {wanted}, but is {shown}", _example(rule) or meaning or f"write {wanted}"
    if error.validator == "not" and not error.validator_value:
        return f"{label} is reserved for a later release", "remove it"
    if error.validator in _BOUNDS:
        bound = _BOUNDS[error.validator].format(error.validator_value)
        return f"{label} must {bound}", meaning or f"it is {shown}"
    return f"{label} is not valid: {error.message[:200]}", meaning


def _example(rule: Mapping[str, Any]) -> str:
    texts = [
        yaml.safe_dump(each, default_flow_style=True, sort_keys=False, width=math.inf).strip()
        for each in rule.get("examples", ())
    ]
    return f"write it like {' or '.join(texts)}" if texts else ""
