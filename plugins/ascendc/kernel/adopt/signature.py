"""An OpDef's tensors, dtypes and attrs, as the keys of a registry file."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from opreg.backend import CppCode
from opreg.errors import UserError
from opreg.hardware import DTYPES
from opreg.hardware.cann_names import cann_dtype, cann_format

from ..op_host.constants import Constants
from ..op_host.opdef import ATTR_TYPES, Config, Definition, Member

_DTYPES = {cann_dtype(dtype): name for name, dtype in DTYPES.items()}
_FORMATS = {cann_format(name): name for name in ("nd", "nz", "ncl", "nchw", "nhwc", "ncdhw", "ndhwc")}
_MAX_COMBINATIONS = 100_000
_ZEROS: dict[str, Any] = {"int": 0, "float": 0.0, "bool": False, "str": "", "ints": [], "floats": []}


class Signature(NamedTuple):
    """The keys under CANN's names. `dtypes` has every tensor in each entry. `notes` say what was left out."""

    inputs: dict[str, dict[str, Any]]
    outputs: dict[str, dict[str, Any]]
    attrs: dict[str, dict[str, Any]]
    dtypes: list[dict[str, str]]
    notes: list[str]


def read_signature(definition: Definition, config: Config) -> Signature:
    """Raises UserError for what a registry file cannot state."""
    signature = Signature({}, {}, {}, [], [])
    tensors: dict[str, Member] = {}
    for kind, side in (("Input", signature.inputs), ("Output", signature.outputs)):
        for member in definition.members[kind]:
            if "OutputShapeDependOnCompute" in member.calls:
                message = f'the kernel of {definition.type} decides the shape of "{member.name}"'
                raise UserError(message, member.location, "opreg needs each shape before the launch")
            side[member.name] = {"list": True} if member.is_list else {}
            tensors.setdefault(member.name, config.members.get((kind, member.name), member))
            if member.optional and kind == "Output":
                signature.notes.append(f"the output {member.name} is optional, and becomes required")
    if not tensors:
        message = f"the OpDef of {definition.type} has no tensor"
        raise UserError(message, remedy='opreg needs this->Input("NAME") or this->Output("NAME")')
    if not signature.outputs:
        first = next(iter(signature.inputs))
        signature.outputs[first] = {}
        signature.notes.append(
            f"the OpDef has no output, so {first} is updated in place; add any other such input to `outputs`"
        )
    for member in definition.members["Input"]:
        if member.optional and member.name not in signature.outputs:
            signature.inputs[member.name]["optional"] = True
    formats, positions = _choose_formats(tensors, signature.notes)
    for name, each in formats.items():
        (signature.inputs if name in signature.inputs else signature.outputs)[name]["format"] = each
    signature.dtypes.extend(_known_rows(definition, _rows(tensors, positions), signature.notes))
    for member in definition.members["Attr"]:
        _add_attr(signature, definition, member)
    return signature


def _rows(tensors: Mapping[str, Member], positions: Sequence[int] | None) -> list[dict[str, str]]:
    """DataType lists pair by position. Each DataTypeList multiplies them, and Follow repeats another tensor."""
    follows = {
        name: each.calls["Follow"].split('"')[1:2] for name, each in tensors.items() if "Follow" in each.calls
    }
    leaders = {name: names[0] for name, names in follows.items() if names and not tensors[name].dtypes}
    for name, member in tensors.items():
        if not tensors.get(leaders.get(name, name), member).dtypes:
            remedy = "opreg reads a list such as DataType({ge::DT_FLOAT}), or a constant that holds one"
            raise UserError(f'the types of "{name}" cannot be read', member.location, remedy)
    typed = {name: member for name, member in tensors.items() if name not in leaders}
    paired = [member for member in typed.values() if "DataType" in member.calls]
    free = {name: member.dtypes for name, member in typed.items() if member not in paired}
    columns = {member.name: member.dtypes for member in paired}
    count = max(map(len, columns.values()), default=1)
    for name, column in columns.items():
        if len(column) != count:
            message = f'"{name}" has {len(column)} types, and another tensor {count}'
            raise UserError(message, tensors[name].location, "the lists pair by position: give each as many")
    if count * math.prod(map(len, free.values())) > _MAX_COMBINATIONS:
        remedy = "write the registry file, and list in `dtypes` those that are needed"
        raise UserError(f"the OpDef has over {_MAX_COMBINATIONS:,} combinations of types", remedy=remedy)
    rows = []
    for index in positions or range(count):
        for chosen in itertools.product(*free.values()):
            row = {name: column[index] for name, column in columns.items()} | dict(
                zip(free, chosen, strict=True)
            )
            rows.append({name: row[leaders.get(name, name)] for name in tensors})
    return rows


def _choose_formats(
    tensors: Mapping[str, Member], notes: list[str]
) -> tuple[dict[str, str], list[int] | None]:
    """A tensor has one format. Returns those that are not ND, and the positions in the lists that have them.

    Of the combinations whose types opreg has, the choice is ND throughout, or else the first that opreg can state.
    """
    columns = {
        name: each.formats
        for name, each in tensors.items()
        if "DataType" in each.calls and len(each.formats) == len(each.dtypes)
    }
    rows = list(zip(*columns.values(), strict=False))
    types = zip(*(tensors[name].dtypes for name in columns), strict=False)
    known = [
        row
        for row, own in zip(rows, types, strict=True)
        if _FORMATS.keys() >= set(row) and _DTYPES.keys() >= set(own)
    ]
    chosen = next((row for row in known if set(row) == {"FORMAT_ND"}), next(iter(known), ()))
    others = {each for row in rows for index, each in enumerate(row) if not chosen or each != chosen[index]}
    if left := sorted(each.removeprefix("FORMAT_") for each in others - (set() if chosen else {"FORMAT_ND"})):
        reason = "a tensor has one `format`" if chosen else "every tensor is contiguous ND"
        notes.append(f"the formats {', '.join(left)}: {reason}")
    formats = {
        name: _FORMATS[each] for name, each in zip(columns, chosen, strict=False) if each != "FORMAT_ND"
    }
    return formats, [index for index, row in enumerate(rows) if row == chosen] or None


def _known_rows(definition: Definition, rows: list[dict[str, str]], notes: list[str]) -> list[dict[str, str]]:
    lacking = ", ".join(dict.fromkeys(each for row in rows for each in row.values() if each not in _DTYPES))
    known = {tuple(row.items()): row for row in rows if all(each in _DTYPES for each in row.values())}
    if not known:
        message = f"each combination of {definition.type}'s types has one that opreg lacks: {lacking}"
        raise UserError(message, remedy=f"opreg has {', '.join(_DTYPES)}")
    if lacking:
        notes.append(f"the combinations with {lacking}, which opreg lacks")
    return [{name: _DTYPES[each] for name, each in row.items()} for row in known.values()]


def _add_attr(signature: Signature, definition: Definition, member: Member) -> None:
    kind = member.attr_kind
    if kind is None:
        message = f'the attr "{member.name}" of {definition.type} has a type that opreg cannot pass'
        raise UserError(message, member.location, f"it can pass {', '.join(ATTR_TYPES)}")
    own, spelt = ATTR_TYPES[kind][1][0], member.calls[kind]
    keys: dict[str, Any] = {"type": own}
    if spelt:
        try:
            keys["default"] = _value(own, CppCode.of(spelt))
        except (ValueError, SyntaxError):
            signature.notes.append(
                f"the attr {member.name} always has its default, {spelt}; to vary it, declare it under `attrs`"
            )
            return
    elif member.optional:
        keys["default"] = _ZEROS[own]
    signature.attrs[member.name] = keys


def _value(kind: str, code: CppCode) -> Any:
    """A default as C++ spells it. Raises ValueError or SyntaxError if only a compiler could tell."""
    if kind in ("ints", "floats"):
        braces = code.find("{")
        if not braces:
            raise ValueError(str(code))
        return [_value(kind[:-1], item) for item in code.items(braces[0])[0]]
    if kind in ("int", "bool"):
        number = Constants(CppCode()).integer(code)
        if number is None:
            raise ValueError(str(code))
        return bool(number) if kind == "bool" else number
    words = [
        text for text in code.texts if text not in ("(", ")", "static_cast", "<", ">", "float", "double")
    ]
    if kind == "float":
        return float("".join(words).rstrip("fF"))
    if not all(word.startswith('"') for word in words):
        raise ValueError(str(code))
    return "".join(map(ast.literal_eval, words))
