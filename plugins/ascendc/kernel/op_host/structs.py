"""Tiling data: the kernel's side of the structs that op_host defines with macros, and which one a key uses."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..sources import split_list
from ..spec import Kernel
from .constants import Constants

_STRUCT = re.compile(r"\bBEGIN_TILING_DATA_DEF\s*\(\s*(\w+)\s*\)(.*?)\bEND_TILING_DATA_DEF\b", re.S)
_FIELD = re.compile(r"[\s;]*TILING_DATA_FIELD_DEF(_ARR|_STRUCT|)\s*\(")
_HOST_CLASS = re.compile(r"\bREGISTER_TILING_DATA_CLASS\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")
_DEFAULT = re.compile(r"\bREGISTER_TILING_DEFAULT\s*\(([^()]+)\)")
_FOR_KEY = re.compile(r'\bREGISTER_TILING_FOR_TILINGKEY\s*\(\s*"([^"]+)"\s*,([^()]+)\)')


@dataclass(frozen=True)
class Field:
    type: str
    name: str
    count: str = ""  # of an array
    nested: bool = False


@dataclass(frozen=True)
class TilingStructs:
    """`declared` are those that the kernel's unit must declare. GET_TILING_DATA gives the first of `by_key`
    whose condition on TILING_KEY_VAR holds, else `default`."""

    declared: dict[str, list[Field]]
    by_key: list[tuple[str, str]]
    default: str | None


def find_structs(kernel: Kernel, host_code: str, op_type: str, constants: Constants) -> TilingStructs:
    classes = dict(_HOST_CLASS.findall(host_code))
    numbered = ((re.fullmatch(rf"{op_type}_(\d+)", key), name) for key, name in classes.items())
    by_key = [(f"TILING_KEY_VAR == {key[1]}", name) for key, name in numbered if key]
    own = Constants(kernel.code)
    by_key += [(own.expand(condition), name.strip()) for condition, name in _FOR_KEY.findall(kernel.code)]
    defaults = {name.strip() for name in _DEFAULT.findall(kernel.code)}
    # Where an #if chooses among several, the macro that survives it declares this alias.
    default = "RegisteredTilingData" if len(defaults) > 1 else next(iter(defaults), classes.get(op_type))
    if default is None and not by_key and re.search(r"\bGET_TILING_DATA\s*\(", kernel.code):
        raise kernel.error(
            kernel.path("tiling"),
            "the kernel calls GET_TILING_DATA, but nothing says which struct that is",
            f"list the source that reaches REGISTER_TILING_DATA_CLASS({op_type}, ...), and its folder in `includes`",
        )
    bodies = dict(_STRUCT.findall(host_code))
    used = {default, *(name for _, name in by_key), *re.findall(r"\w+", kernel.code)}
    declared: dict[str, list[Field]] = {}
    # A struct follows those that it holds, so going backwards meets each user first.
    for name, body in reversed(bodies.items()):
        if name in used and not re.search(
            rf"\b(?:struct|class)\s+(?:alignas\S*\s+)?{name}\s*\{{", kernel.code
        ):
            declared[name] = _fields(kernel, name, body, constants)
            used |= {field.type for field in declared[name]}
    return TilingStructs(dict(reversed(declared.items())), by_key, default)


def _fields(kernel: Kernel, name: str, body: str, constants: Constants) -> list[Field]:
    fields, end = [], 0
    while match := _FIELD.match(body, end):
        items, after = split_list(body, match.end() - 1)
        if len(items) != 2 + (match[1] == "_ARR"):
            break
        count = str(constants.integer(items[1]) or constants.expand(items[1])) if len(items) == 3 else ""
        fields.append(Field(items[0].removeprefix("optiling::"), items[-1], count, match[1] == "_STRUCT"))
        end = after
    if rest := body[end:].strip("; \t\n"):
        raise kernel.error(
            kernel.path("tiling"),
            f'cannot read "{rest.splitlines()[0][:60]}" in the tiling data {name}',
            "only TILING_DATA_FIELD_DEF, and its _ARR and _STRUCT forms, may stand in such a definition",
        )
    return fields
