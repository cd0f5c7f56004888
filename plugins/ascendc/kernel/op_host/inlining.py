"""An OpDef may leave its statements to functions and lambdas. They are read as if they stood at each call."""

from __future__ import annotations

from typing import NamedTuple

from opreg.backend import CppCode

_CONTROL = ("if", "switch", "for", "while", "return")
_MAX_DEPTH = 8
_MAX_LENGTH = 100_000


class _Helper(NamedTuple):
    parameters: list[str]
    body: CppCode


def inline_helpers(body: CppCode, unit: CppCode) -> CppCode:
    """A class's body, with each call that is a statement replaced, if its function has no condition or loop."""
    inlined = []
    for _ in range(_MAX_DEPTH):
        calls = [body.call(at + 1) for at in body.find((";", "{", "}")) if body.at(at + 2) == "("]
        helpers = [(call, _helper(unit, call.name)) for call in calls if body.at(call.end) == ";"]
        for call, helper in reversed(helpers):
            if helper and len(helper.parameters) == len(call.arguments) and len(body) < _MAX_LENGTH:
                given = dict(zip(helper.parameters, call.arguments, strict=True))
                tokens = _substituted(helper.body, given).tokens
                body = CppCode([*body.tokens[: call.start], *tokens, *body.tokens[call.end :]])
                inlined.append(call.name)
    for name in dict.fromkeys(inlined):
        for _, brace in _definitions(body, name)[:1]:
            body = CppCode([*body.tokens[:brace], *body.tokens[body.items(brace)[1] :]])
    return body


def _definitions(code: CppCode, name: str) -> list[tuple[list[CppCode], int]]:
    """The parameters and the opening brace of each lambda, or function without a result, of this name."""
    starts = [at + 2 for at in code.find("void", name, "(")]
    starts += [code.items(at + 2)[1] for at in code.find(name, "=", "[")]
    heads = [code.items(start) for start in starts if code.at(start) == "("]
    return [(parameters, end) for parameters, end in heads if code.at(end) == "{"]


def _helper(unit: CppCode, name: str) -> _Helper | None:
    found = _definitions(unit, name)
    if len(found) != 1:
        return None
    parameters, brace = found[0]
    body = unit[brace : unit.items(brace)[1]].choices()[0]
    return None if body.has_any(_CONTROL) else _Helper([each.texts[-1] for each in parameters], body)


def _substituted(body: CppCode, arguments: dict[str, CppCode]) -> CppCode:
    tokens = body.tokens[:0]
    for index, token in enumerate(body.tokens):
        is_parameter = token.text in arguments and body.at(index - 1) not in (".", "->", "::")
        tokens += arguments[token.text].tokens if is_parameter else [token]
    return CppCode(tokens)
