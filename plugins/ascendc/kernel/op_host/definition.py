"""Matches an operator's OpDef with the tensors and attrs of its registry file."""

from __future__ import annotations

import keyword
from collections.abc import Container, Sequence
from dataclasses import dataclass

from opreg.backend import RESERVED_NAMES, CppCode, cpp_name
from opreg.errors import suggest
from opreg.hardware.cann_names import cann_dtype, cann_format
from opreg.model import Attr, Tensor

from ..spec import Kernel
from .constants import Constants
from .opdef import ATTR_TYPES, Definition, Member


@dataclass(frozen=True)
class Slot:
    """A tensor as CANN knows it, and the registry's name for it: None for an optional one that is left out."""

    member: Member
    tensor: str | None


def implied_definition(kernel: Kernel, op_type: str) -> Definition:
    """For sources that hold no OpDef: the registry file's own order."""
    operator = kernel.operator
    natural = {types[0]: name for name, (_, types) in reversed(ATTR_TYPES.items())}
    members = {
        "Input": [_implied_member(tensor, "OPTIONAL") for tensor in operator.inputs],
        "Output": [_implied_member(tensor, "REQUIRED") for tensor in operator.outputs],
        "Attr": [Member(attr.name, {natural[attr.type]: ""}) for attr in operator.attrs],
    }
    return Definition(op_type, members)


def _implied_member(tensor: Tensor, single: str) -> Member:
    return Member(tensor.name, {"ParamType": "DYNAMIC" if tensor.is_list else single})


def plain_name(name: str) -> str:
    return name.replace("_", "").lower()


def _pair(members: Sequence[Member], declared: Sequence[Tensor | Attr]) -> dict[str, str]:
    """The registry's name for each member: the same name, or else, if the counts agree, the same place.

    A name may end in its role, as dtype_attr does, since the registry reserves some words.
    """
    names = {plain_name(each.name): each.name for each in declared}
    own = {plain_name(each.name) for each in members}
    for role in ("input", "output", "attr"):
        names = {name.removesuffix(role): given for name, given in names.items() if name not in own} | names
    pairs = {each.name: names[plain_name(each.name)] for each in members if plain_name(each.name) in names}
    if len(members) != len(declared):
        return pairs
    # A name that stands at another place shows that the order cannot be trusted.
    by_place = {member.name: each.name for member, each in zip(members, declared, strict=True)}
    return by_place if pairs.items() <= by_place.items() else pairs


def bind_tensors(kernel: Kernel, definition: Definition, kind: str) -> list[Slot]:
    """The slots of one kind, Input or Output. Raises UserError where the two descriptions disagree."""
    key = f"{kind.lower()}s"
    declared: Sequence[Tensor] = getattr(kernel.operator, key)
    members = definition.members[kind]
    if len(declared) > len(members):
        # A kernel may update an input that its OpDef does not repeat as an output, or write only part of an output.
        named = _pair(members, declared).values()
        declared = [t for t in declared if t.name in named or t.name not in kernel.operator.in_place]
    pairs = _pair(members, declared)
    listed = (
        f"{definition.type} has the {key} {', '.join(m.name + ' (optional)' * m.optional for m in members)}"
    )
    for tensor in declared:
        if tensor.name not in pairs.values():
            raise kernel.error(
                (key, tensor.name), f'{definition.type} has no {kind.lower()} "{tensor.name}"', listed
            )
    optional = {tensor.name for tensor in declared if tensor.optional}
    lists = {tensor.name for tensor in declared if tensor.is_list}
    for member in members:
        name = pairs.get(member.name)
        if name and member.is_list and name not in lists:
            message = f'"{member.name}" of {definition.type} is a list of tensors'
            raise kernel.error((key, name), message, "add `list: true`, in place of any `shape`")
        if name in lists and not member.is_list:
            message = f'"{member.name}" of {definition.type} is a single tensor'
            raise kernel.error((key, name, "list"), message, "remove `list`")
        if member.is_list and kind == "Input":
            continue  # CANN has no other way to say that a list may be absent
        if not member.optional and member.name not in pairs:
            raise kernel.error((key,), f'{definition.type} needs the {kind.lower()} "{member.name}"', listed)
        if not member.optional and pairs[member.name] in optional:
            path = (key, pairs[member.name], "optional")
            raise kernel.error(path, f'"{member.name}" is not optional in {definition.type}', listed)
    return [Slot(member, pairs.get(member.name)) for member in members]


def check_formats(kernel: Kernel, definition: Definition, slots: Sequence[Slot]) -> None:
    """A format that the file states must be among the OpDef's. ND has always stood for the row-major ones too."""
    for tensor in kernel.operator.tensors if not definition.per_soc else ():
        known = next((slot.member.formats for slot in slots if slot.tensor == tensor.name), None)
        if known and tensor.format != "nd" and cann_format(tensor.format) not in known:
            path = ("inputs" if tensor in kernel.operator.inputs else "outputs", tensor.name, "format")
            message = f"{definition.type} does not take {tensor.name} in the format {tensor.format}"
            raise kernel.error(path, message, f"its formats are {', '.join(dict.fromkeys(known))}")


def check_dtypes(kernel: Kernel, definition: Definition, slots: Sequence[Slot]) -> None:
    """The lists of DataType calls are the columns of a table, and a variant must be one of its rows."""
    given = {s.tensor: cann_dtype(kernel.variant.dtypes[s.tensor]) for s in slots if s.tensor}
    typed = [(slot, given[slot.tensor]) for slot in slots if slot.tensor and slot.member.dtypes]
    columns = [(slot, dtype) for slot, dtype in typed if "DataType" in slot.member.calls]
    rows = list(zip(*(slot.member.dtypes for slot, _ in columns), strict=False))
    in_table = not columns or tuple(dtype for _, dtype in columns) in rows
    if definition.per_soc or (in_table and all(dtype in slot.member.dtypes for slot, dtype in typed)):
        return
    wanted = ", ".join(f"{slot.tensor} {dtype}" for slot, dtype in typed)
    known = "\n".join(f"{slot.tensor}: {', '.join(slot.member.dtypes)}" for slot, _ in typed)
    raise kernel.error(
        ("dtypes",), f"{definition.type} is not defined for {wanted}", f"its types are\n{known}"
    )


def read_as_double(code: CppCode, constants: Constants) -> set[int | None]:
    """The places of the attrs that this code reads as doubles, as it may where its own op_api passes one."""
    reads = code.find("GetAttrPointer", "<", "double", ">", "(")
    return {constants.integer(place) for at in reads for place in code.items(at + 4)[0]}


def bind_attrs(kernel: Kernel, definition: Definition, doubles: Container[int | None]) -> list[str]:
    """The C++ value of each attr, in CANN's order. One that the registry leaves out takes its default."""
    attrs = {attr.name: attr for attr in kernel.operator.attrs}
    members = definition.members["Attr"]
    pairs = _pair(members, kernel.operator.attrs)
    missing = [member.name for member in members if member.name not in pairs]
    for name in attrs:
        if missing and name not in pairs.values():
            remedy = suggest(name, map(_attr_name, missing))
            raise kernel.error(("attrs", name), f'{definition.type} has no attr "{name}"', remedy)
    return [
        _attr_value(kernel, definition, each, attrs.get(pairs.get(each.name, "")), as_double=place in doubles)
        for place, each in enumerate(members)
    ]


def _attr_name(name: str) -> str:
    """What a registry file may call this attr of an OpDef."""
    return f"{name}_attr" if name in RESERVED_NAMES or keyword.iskeyword(name) else name


def _attr_value(
    kernel: Kernel, definition: Definition, member: Member, attr: Attr | None, *, as_double: bool
) -> str:
    kind = member.attr_kind
    if kind is None:
        message = f'the attr "{member.name}" of {definition.type} has a type that opreg cannot pass'
        raise kernel.error(kernel.path("tiling"), message, f"it can pass {', '.join(ATTR_TYPES)}")
    cpp, types = ATTR_TYPES[kind]
    as_double = as_double and kind == "Float"
    if attr is None:
        if not member.calls[kind] and not member.optional:
            remedy = f"add `{_attr_name(member.name)}: {{type: {types[0]}}}` to attrs"
            raise kernel.error(("attrs",), f'{definition.type} needs the attr "{member.name}"', remedy)
        default = member.calls[kind]
        if as_double:
            return f"opreg::DoubleAttr({default or 0})"
        return cpp + (default if default.startswith("{") else f"({default})")
    if attr.type not in types:
        message = (
            f'"{attr.name}" is of type {attr.type}, but {definition.type} takes {kind} for "{member.name}"'
        )
        raise kernel.error(("attrs", attr.name), message, f"write `{attr.name}: {{type: {types[0]}}}`")
    value = f"args.{cpp_name(attr.name)}"
    if as_double:
        return f"opreg::DoubleAttr({value})"
    if kind.startswith("List"):
        return f"{cpp}({value}.begin(), {value}.end())"
    return f"{cpp}({value}.value)" if kind == "String" else f"static_cast<{cpp}>({value})"
