"""Tiling data: the kernel's side of the structs that op_host defines with macros, and which one a key uses."""

from __future__ import annotations

import re
from dataclasses import dataclass

from opreg.backend import CppCode

from ..spec import Kernel
from .constants import Constants

# The macros that declare a field, and how many arguments each takes.
_FIELDS = {"TILING_DATA_FIELD_DEF": 2, "TILING_DATA_FIELD_DEF_ARR": 3, "TILING_DATA_FIELD_DEF_STRUCT": 2}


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

    def is_decided_for(self, key: int) -> bool:
        """Whether each condition can be worked out without a compiler."""
        return all(_holds(condition, key) is not None for condition, _ in self.by_key)

    def struct_for(self, key: int) -> str | None:
        return next((name for condition, name in self.by_key if _holds(condition, key)), self.default)


def _holds(condition: str, key: int) -> int | None:
    return CppCode.of(re.sub(r"\bTILING_KEY_VAR\b", str(key), condition)).integer()


def find_structs(kernel: Kernel, host_code: CppCode, op_type: str) -> TilingStructs:
    code = kernel.code
    classes = {str(key): str(name) for key, name in _pairs(host_code, "REGISTER_TILING_DATA_CLASS")}
    numbered = ((key.removeprefix(f"{op_type}_"), name) for key, name in classes.items())
    bodies = _bodies(host_code)
    by_key = [
        (f"TILING_KEY_VAR == {key}", name)
        for key, name in numbered
        if key.isdigit() and not _reads_default(code, bodies, classes.get(op_type), name)
    ]
    for condition, struct in _pairs(code, "REGISTER_TILING_FOR_TILINGKEY"):
        expanded = Constants(code).expand(code.expand(" ".join(text.strip('"') for text in condition.texts)))
        by_key.append((str(expanded), str(struct)))
    registered = (code[call.start + 2 : call.end - 1] for call in code.calls("REGISTER_TILING_DEFAULT"))
    defaults = {str(name) for each in registered for name in each.choices()}
    # Where an #if chooses among several, the macro that survives it declares this alias.
    default = "RegisteredTilingData" if len(defaults) > 1 else next(iter(defaults), classes.get(op_type))
    if default is None and not by_key and code.find("GET_TILING_DATA", "("):
        raise kernel.error(
            kernel.path("tiling"),
            "the kernel calls GET_TILING_DATA, but nothing says which struct that is",
            f"list the source that reaches REGISTER_TILING_DATA_CLASS({op_type}, ...), and its folder in `includes`",
        )
    used = {default, *(name for _, name in by_key), *code.words}
    declared: dict[str, list[Field]] = {}
    # A struct follows those that it holds, so going backwards meets each user first.
    for name, body in reversed(bodies.items()):
        if name in used and not code.find(("struct", "class", ")"), name, "{"):
            # Another source may have a constant of the same name, with another value.
            start = host_code.find("BEGIN_TILING_DATA_DEF", "(", name)[-1]
            declared[name] = _fields(kernel, name, body, Constants(host_code[:start], latest=True))
            used |= {field.type for field in declared[name]}
    return TilingStructs(dict(reversed(declared.items())), by_key, default)


def _reads_default(code: CppCode, bodies: dict[str, CppCode], default: str | None, keyed: str) -> bool:
    """Whether the kernel is written for a GET_TILING_DATA that gives the operator's own class under every key.

    CANN's does: see generate_dynamic_tiling_struct_file, in asc-devkit's get_op_tiling.py.
    """
    if default is None:
        return False

    def fields(name: str) -> set[str]:
        calls = bodies.get(name, CppCode()).calls(*_FIELDS)
        return {str(argument) for call in calls for argument in call.arguments[-1:]}

    def needs(name: str, other: str) -> bool:
        accesses = code.find((".", "->"), fields(name) - fields(other))
        return name in code or any(code.at(index - 1) != "this" for index in accesses)

    is_asked_for = bool(code.find("GET_TILING_DATA_WITH_STRUCT", "(", keyed))
    return is_asked_for or (needs(default, keyed) and not needs(keyed, default))


def _pairs(code: CppCode, macro: str) -> list[list[CppCode]]:
    """The two arguments of each use of a macro."""
    calls = [call for call in code.calls(macro) if len(call.arguments) == 2]
    return [[each.choices()[0] for each in call.arguments] for call in calls]


def _bodies(code: CppCode) -> dict[str, CppCode]:
    """What stands between BEGIN_TILING_DATA_DEF and its end, by the struct's name."""
    bodies = {}
    ends = code.find("END_TILING_DATA_DEF")
    for call in code.calls("BEGIN_TILING_DATA_DEF"):
        end = next((index for index in ends if index >= call.end), None)
        if call.arguments and end is not None:
            bodies[str(call.arguments[0])] = code[call.end : end]
    return bodies


def _fields(kernel: Kernel, name: str, body: CppCode, constants: Constants) -> list[Field]:
    fields, at = [], 0
    while at < len(body):
        if body.at(at) == ";":
            at += 1
            continue
        call = body.call(at) if body.at(at + 1) == "(" else None
        if call is None or len(call.arguments) != _FIELDS.get(call.name):
            place = body.tokens[at].location
            raise kernel.error(
                kernel.path("tiling"),
                f'cannot read "{body.at(at)}" in the tiling data {name}, at {place}',
                "only TILING_DATA_FIELD_DEF, and its _ARR and _STRUCT forms, may stand in such a definition",
            )
        kind, *sizes, field = (each.choices()[0] for each in call.arguments)
        count = str(constants.integer(sizes[0]) or constants.expand(sizes[0])) if sizes else ""
        nested = call.name == "TILING_DATA_FIELD_DEF_STRUCT"
        fields.append(Field(str(kind).removeprefix("optiling::"), str(field), count, nested))
        at = call.end
    return fields
