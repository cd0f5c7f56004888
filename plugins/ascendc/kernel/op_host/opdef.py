"""An operator's OpDef class, read from its source."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from opreg.backend import CppCode
from opreg.errors import Location
from opreg.hardware import Soc
from opreg.hardware.cann_names import SOC_FAMILIES

from .constants import Constants, statement_end
from .inlining import inline_helpers

# An OpDef's attr types: the C++ that a context takes, and the registry's types that fit, the natural one first.
ATTR_TYPES = {
    "Int": ("int64_t", ("int", "bool")),
    "Float": ("float", ("float", "int")),
    "Bool": ("bool", ("bool",)),
    "String": ("ge::AscendString", ("str",)),
    "ListInt": ("std::vector<int64_t>", ("ints",)),
    "ListFloat": ("std::vector<float>", ("floats", "ints")),
    "ListBool": ("std::vector<bool>", ("ints",)),
}
_KINDS = ("Input", "Output", "Attr")


@dataclass(frozen=True)
class Member:
    """An Input, Output or Attr, with the arguments of each call that is chained to it."""

    name: str
    calls: Mapping[str, str]
    location: Location | None = None

    @property
    def optional(self) -> bool:
        return "OPTIONAL" in self.calls.get("ParamType", self.calls.get("AttrType", ""))

    @property
    def is_list(self) -> bool:
        return "DYNAMIC" in self.calls.get("ParamType", "")

    @property
    def dtypes(self) -> list[str]:
        return self._listed("DataType", "DT_")

    @property
    def formats(self) -> list[str]:
        return self._listed("Format", "FORMAT_")

    @property
    def attr_kind(self) -> str | None:
        """Its key in ATTR_TYPES, if it has one."""
        return next((each for each in self.calls if each in ATTR_TYPES), None)

    def _listed(self, call: str, prefix: str) -> list[str]:
        listed = CppCode.of(self.calls.get(call, self.calls.get(f"{call}List", "")))
        return [text for text in listed.texts if text.startswith(prefix)]


@dataclass(frozen=True)
class Config:
    """What one AddConfig gives a family of SoCs: tensors that replace the OpDef's, and its ExtendCfgInfo."""

    members: Mapping[tuple[str, str], Member] = field(default_factory=dict)  # by kind and name
    extended: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Definition:
    """The members by kind, in CANN's order. With `per_soc`, a SoC's own configuration changes some.

    `configs` go by AddConfig's names. There are none if one of those names cannot be read.
    """

    type: str
    members: Mapping[str, Sequence[Member]]
    per_soc: bool = False
    configs: Mapping[str, Config] = field(default_factory=dict)
    unread: tuple[Location, ...] = ()  # members whose names are no constants

    def config_for(self, soc: Soc) -> Config | None:
        known = (name for name in self.configs if name in SOC_FAMILIES)
        return next((self.configs[name] for name in known if soc.matches(SOC_FAMILIES[name])), None)


def find_definition(code: CppCode, op_type: str, constants: Constants) -> Definition | None:
    body = inline_helpers(_class_body(code, op_type), code)
    members: dict[str, dict[str, Member]] = {kind: {} for kind in _KINDS}
    of_socs: dict[str, dict[str, Member]] = {kind: {} for kind in _KINDS}
    unread = []
    for index in body.find(_KINDS, "("):
        member = _member(body, index, constants)
        if member is None:
            unread.append(body.tokens[index].location)
        elif body.at(index - 1) == "." and body.at(index - 2) != "this":
            of_socs[body.at(index)].setdefault(member.name, member)
        else:
            # Naming a member again adds to it.
            first = members[body.at(index)].get(member.name, member)
            members[body.at(index)][member.name] = replace(first, calls={**first.calls, **member.calls})
    per_soc = any(of_socs.values())
    if not per_soc and not any(members.values()):
        return None
    # OpDef::MergeParam, in metadef's op_def.cc, appends the tensors that only a configuration has.
    listed = {kind: list((found or of_socs[kind]).values()) for kind, found in members.items()}
    return Definition(op_type, listed, per_soc, _configs(body, constants), tuple(unread))


def _class_body(code: CppCode, op_type: str) -> CppCode:
    """That of the OpDef with this name, or with this alias. It is empty if there is none."""
    names = [op_type, *(code.at(index + 3) for index in code.find("using", op_type, "="))]
    for index in code.find(("class", "struct"), names):
        end = index
        while code.at(end) not in ("{", ";", ""):
            end += 1
        if code.at(end) == "{" and code.at(end - 1) == "OpDef":
            return code[end : code.items(end)[1]].choices()[0]
    return CppCode()


def _text(code: CppCode, constants: Constants) -> str | None:
    """The content of a string literal, or of a constant that holds one."""
    spelt = str(constants.expand(code))
    return spelt.strip('"') if spelt.startswith('"') else None


def _member(body: CppCode, index: int, constants: Constants) -> Member | None:
    call = body.call(index)
    name = _text(call.arguments[0], constants) if len(call.arguments) == 1 else None
    if name is None:
        return None
    calls, end = {}, call.end
    while body.at(end) == "." and body.at(end + 2) == "(":
        chained = body.call(end + 1)
        calls[chained.name] = ", ".join(str(constants.expand(each)) for each in chained.arguments)
        end = chained.end
    return Member(name, calls, body.tokens[index].location)


def _configs(body: CppCode, constants: Constants) -> dict[str, Config]:
    configs = {}
    for call in body.calls("AddConfig"):
        name = _text(call.arguments[0], constants) if call.arguments else None
        if name is None:
            return {}
        statements = (_setting_up(body, call.start, each) for each in call.arguments[1:])
        code = CppCode.join(statement for each in statements for statement in each)
        found = ((code.at(index), _member(code, index, constants)) for index in code.find(_KINDS, "("))
        pairs = [[_text(each, constants) or "" for each in c.arguments] for c in code.calls("ExtendCfgInfo")]
        configs[name] = Config(
            {(kind, member.name): member for kind, member in found if member},
            {pair[0]: pair[1] for pair in pairs if len(pair) == 2},
        )
    return configs


def _setting_up(body: CppCode, before: int, config: CppCode) -> Iterator[CppCode]:
    """The code that makes an argument of AddConfig: the function that returns it, and the calls on its variable."""
    variable = config.at(0) if len(config) == 1 else None
    uses = body.find(variable, ("=", ".")) if variable else []
    statements = [body[index : statement_end(body, index)] for index in uses if index < before]
    for code in (config, *(each for each in statements if each.at(1) == "=")):
        for call in body.calls(*(text for text in code.words if text.isidentifier())):
            brace = call.end + 1 if body.at(call.end) == "const" else call.end
            if body.at(brace) == "{" and body.at(call.start - 1) == "OpAICoreConfig":
                yield body[brace : body.items(brace)[1]]
    yield from statements
