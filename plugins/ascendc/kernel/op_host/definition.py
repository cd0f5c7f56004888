"""An operator's OpDef class, read from its source, and matched with the tensors and attrs of its registry file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opreg.backend import CppCode, cpp_name
from opreg.errors import suggest
from opreg.hardware import DType
from opreg.model import Attr, Tensor

from ..spec import Kernel
from .constants import Constants

_CANN_DTYPES = {
    "float32": "FLOAT",
    "bfloat16": "BF16",
    "e4m3": "FLOAT8_E4M3FN",
    "e5m2": "FLOAT8_E5M2",
    "e8m0": "FLOAT8_E8M0",
}
# An OpDef's attr types: the C++ that a context takes, and the registry's types that fit, the natural one first.
_ATTR_TYPES = {
    "Int": ("int64_t", ("int", "bool")),
    "Float": ("float", ("float", "int")),
    "Bool": ("bool", ("bool",)),
    "String": ("ge::AscendString", ("str",)),
    "ListInt": ("std::vector<int64_t>", ("ints",)),
    "ListFloat": ("std::vector<float>", ("floats", "ints")),
    "ListBool": ("std::vector<bool>", ("ints",)),
}


def cann_dtype(dtype: DType) -> str:
    return f"DT_{_CANN_DTYPES.get(dtype.name, dtype.name.upper())}"


@dataclass(frozen=True)
class Member:
    """An Input, Output or Attr, with the arguments of each call that is chained to it."""

    name: str
    calls: Mapping[str, str]

    @property
    def optional(self) -> bool:
        return "OPTIONAL" in self.calls.get("ParamType", self.calls.get("AttrType", ""))

    @property
    def dtypes(self) -> list[str]:
        listed = CppCode.of(self.calls.get("DataType", self.calls.get("DataTypeList", "")))
        return [text for text in listed.texts if text.startswith("DT_")]


@dataclass(frozen=True)
class Definition:
    """The members by kind, in CANN's order. With `per_soc`, a SoC's own configuration changes some."""

    type: str
    members: Mapping[str, Sequence[Member]]
    per_soc: bool = False


@dataclass(frozen=True)
class Slot:
    """A tensor as CANN knows it, and the registry's name for it: None for an optional one that is left out."""

    member: Member
    tensor: str | None


def find_definition(code: CppCode, op_type: str, constants: Constants) -> Definition | None:
    body = _class_body(code, op_type)
    members: dict[str, dict[str, Member]] = {"Input": {}, "Output": {}, "Attr": {}}
    named = per_soc = False
    for call in body.calls(*members):
        given = [str(constants.expand(each)) for each in call.arguments]
        if len(given) != 1 or not given[0].startswith('"'):
            continue
        named = True
        if body.at(call.start - 1) == ".":
            per_soc = True
            continue
        name, calls, end = given[0].strip('"'), {}, call.end
        while body.at(end) == "." and body.at(end + 2) == "(":
            chained = body.call(end + 1)
            calls[chained.name] = ", ".join(str(constants.expand(each)) for each in chained.arguments)
            end = chained.end
        members[call.name].setdefault(name, Member(name, calls))
    listed = {kind: list(found.values()) for kind, found in members.items()}
    return Definition(op_type, listed, per_soc) if named else None


def _class_body(code: CppCode, op_type: str) -> CppCode:
    """That of the OpDef with this name. It is empty if there is none."""
    for index in code.find(("class", "struct"), op_type):
        end = index
        while code.at(end) not in ("{", ";", ""):
            end += 1
        if code.at(end) == "{" and code.at(end - 1) == "OpDef":
            return code[end : code.items(end)[1]].choices()[0]
    return CppCode()


def implied_definition(kernel: Kernel, op_type: str) -> Definition:
    """For sources that hold no OpDef: the registry file's own order."""
    operator = kernel.operator
    natural = {types[0]: name for name, (_, types) in reversed(_ATTR_TYPES.items())}
    members = {
        "Input": [Member(tensor.name, {"ParamType": "OPTIONAL"}) for tensor in operator.inputs],
        "Output": [Member(tensor.name, {}) for tensor in operator.outputs],
        "Attr": [Member(attr.name, {natural[attr.type]: ""}) for attr in operator.attrs],
    }
    return Definition(op_type, members)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _pair(members: Sequence[Member], declared: Sequence[Tensor | Attr]) -> dict[str, str]:
    """The registry's name for each member: the same name, or else, if the counts agree, the same place."""
    names = {_plain(each.name): each.name for each in declared}
    pairs = {each.name: names[_plain(each.name)] for each in members if _plain(each.name) in names}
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
    for member in members:
        if "DYNAMIC" in member.calls.get("ParamType", ""):
            message = f'"{member.name}" of {definition.type} is a list of tensors'
            raise kernel.error(
                kernel.path("tiling"), message, "a registry file can only state single tensors"
            )
        if not member.optional and member.name not in pairs:
            raise kernel.error((key,), f'{definition.type} needs the {kind.lower()} "{member.name}"', listed)
        if not member.optional and pairs[member.name] in optional:
            path = (key, pairs[member.name], "optional")
            raise kernel.error(path, f'"{member.name}" is not optional in {definition.type}', listed)
    return [Slot(member, pairs.get(member.name)) for member in members]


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


def bind_attrs(kernel: Kernel, definition: Definition) -> list[str]:
    """The C++ value of each attr, in CANN's order. One that the registry leaves out takes its default."""
    attrs = {attr.name: attr for attr in kernel.operator.attrs}
    members = definition.members["Attr"]
    pairs = _pair(members, kernel.operator.attrs)
    missing = [member.name for member in members if member.name not in pairs]
    for name in attrs:
        if missing and name not in pairs.values():
            raise kernel.error(
                ("attrs", name), f'{definition.type} has no attr "{name}"', suggest(name, missing)
            )
    return [_attr_value(kernel, definition, each, attrs.get(pairs.get(each.name, ""))) for each in members]


def _attr_value(kernel: Kernel, definition: Definition, member: Member, attr: Attr | None) -> str:
    kind = next((each for each in member.calls if each in _ATTR_TYPES), None)
    if kind is None:
        message = f'the attr "{member.name}" of {definition.type} has a type that opreg cannot pass'
        raise kernel.error(kernel.path("tiling"), message, f"it can pass {', '.join(_ATTR_TYPES)}")
    cpp, types = _ATTR_TYPES[kind]
    if attr is None:
        if not member.calls[kind] and not member.optional:
            remedy = f"add `{member.name}: {{type: {types[0]}}}` to attrs"
            raise kernel.error(("attrs",), f'{definition.type} needs the attr "{member.name}"', remedy)
        default = member.calls[kind]
        return cpp + (default if default.startswith("{") else f"({default})")
    if attr.type not in types:
        message = (
            f'"{attr.name}" is of type {attr.type}, but {definition.type} takes {kind} for "{member.name}"'
        )
        raise kernel.error(("attrs", attr.name), message, f"write `{attr.name}: {{type: {types[0]}}}`")
    value = f"args.{cpp_name(attr.name)}"
    if kind.startswith("List"):
        return f"{cpp}({value}.begin(), {value}.end())"
    return f"{cpp}({value}.value)" if kind == "String" else f"static_cast<{cpp}>({value})"
