"""Macros: what each name may be defined as, and their expansion by the standard's rules."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from opreg.errors import UserError
from opreg.files.cpp.code import ELSE, ENDIF, IF, CppCode, fork
from opreg.files.cpp.lexer import Source, Token, spell

MAX_TOKENS = 2_000_000  # that the macros of one reading may make
_MAX_DEPTH = 100  # of calls within arguments


class Macro(NamedTuple):
    """A `#define`. Where `variadic`, the last parameter takes the remaining arguments."""

    parameters: tuple[str, ...] | None
    variadic: bool
    body: tuple[Token, ...]

    @staticmethod
    def parse(tokens: list[Token]) -> Macro:
        """From the tokens that follow the macro's name."""
        code = CppCode(tokens)
        if code.at(0) != "(" or tokens[0].spaced:
            return Macro(None, variadic=False, body=tuple(tokens))
        items, end = code.items(0)
        names = tuple("__VA_ARGS__" if item.at(0) == "..." else item.at(0) for item in items)
        return Macro(names, bool(items) and "..." in items[-1], tuple(tokens[end:]))


class Absent(enum.Enum):
    """Why a name has no definition to read."""

    UNDEFINED = enum.auto()
    UNSEEN = enum.auto()  # the compiler, or a header that was not read, defines it


Meanings = tuple[Macro | Absent, ...]


class Macros:
    """What each name may mean at one point of a source. After an `#if` that was left open, it may be several things.

    `foreign` tells the names that something unseen may define. Those in `kept` are never expanded.
    """

    def __init__(self, foreign: Callable[[str], bool], kept: Collection[str]) -> None:
        self.table: dict[str, Meanings] = {}
        self._foreign = foreign
        self._kept = kept
        self._made = 0

    def meanings(self, name: str, table: dict[str, Meanings] | None = None) -> Meanings:
        unsaid = (Absent.UNSEEN, Absent.UNDEFINED) if self._foreign(name) else (Absent.UNDEFINED,)
        return (self.table if table is None else table).get(name, unsaid)

    def is_defined(self, name: str) -> bool | None:
        """None if only a compiler can tell."""
        meanings = self.meanings(name)
        if Absent.UNDEFINED not in meanings:
            return True
        return False if len(meanings) == 1 else None

    def admit(self, other: dict[str, Meanings]) -> None:
        """Let each name also mean what it does in a table that held earlier."""
        for name in {name for name, _ in self.table.items() ^ other.items()}:
            self.table[name] = tuple(dict.fromkeys([*self.meanings(name, other), *self.meanings(name)]))

    def expand(self, tokens: Iterable[Token], *, condition: bool = False, depth: int = 0) -> list[Token]:
        """In a `condition`, `defined` is answered, and a macro that may not exist is left as it is."""
        done: list[Token] = []
        rest = list(tokens)[::-1]
        while rest:
            token = rest.pop()
            if condition and token.text == "defined":
                done.append(self._defined(token, rest))
                continue
            replacement = (
                self._replace(token, rest, depth) if self._expands(token, condition=condition) else None
            )
            if replacement is None:
                done.append(token)
            else:
                rest += reversed(replacement)
        return done

    def _expands(self, token: Token, *, condition: bool) -> bool:
        if token.text not in self.table or token.text in token.macros or token.text in self._kept:
            return False
        return not condition or len(self.table[token.text]) == 1

    def _defined(self, token: Token, rest: list[Token]) -> Token:
        count = 3 if rest and rest[-1].text == "(" else 1
        if len(rest) < count:
            return token
        operand = [rest.pop() for _ in range(count)]
        answer = self.is_defined(operand[count // 2].text)
        return token if answer is None else token._replace(text=str(int(answer)))

    def _replace(self, name: Token, rest: list[Token], depth: int) -> list[Token] | None:
        """What a use becomes, or None if this is none. Its arguments are taken from `rest`."""
        meanings = self.table[name.text]
        macros = [each for each in meanings if isinstance(each, Macro)]
        call = _take_call(rest) if any(each.parameters is not None for each in macros) else []
        macros = [each for each in macros if call or each.parameters is None]
        if not macros:
            return None
        inside = (name.macros & call[-1].macros if call else name.macros) | {name.text}
        alternatives: dict[str, list[Token]] = {}
        for macro in macros:
            body = self._substitute(macro, call, depth)
            tokens = [each._replace(macros=each.macros | inside) for each in body]
            if tokens:
                tokens[0] = tokens[0]._replace(spaced=name.spaced)
            if macro.parameters is None:
                tokens += call
            alternatives.setdefault(spell(tokens), tokens)
        if Absent.UNSEEN in meanings:
            alternatives[name.text] = [name._replace(macros=inside), *call]
        self._made += sum(len(each) + 1 for each in alternatives.values())
        if self._made > MAX_TOKENS or depth > _MAX_DEPTH:
            remedy = (
                f"opreg reads {MAX_TOKENS:,} tokens from macros, and calls {_MAX_DEPTH} deep; use a function"
            )
            raise UserError(f"the macro {name.text} expands too far", name.location, remedy)
        first, *others = alternatives.values()
        if not others:
            return first
        opens, parts, closes = (fork(text, name.source, name.at) for text in (IF, ELSE, ENDIF))
        return [opens, *first, *(token for each in others for token in (parts, *each)), closes]

    def _substitute(self, macro: Macro, call: list[Token], depth: int) -> list[Token]:
        arguments = _arguments(macro, call)
        expanded: dict[str, list[Token]] = {}
        body = CppCode(_with_options(macro, arguments))
        done: list[Token] = []
        left: list[Token] = []  # what the previous token of the body came to
        for index, token in enumerate(body.tokens):
            stringified = macro.parameters is not None and body.at(index - 1) == "#"
            if token.text == "##" or (token.text == "#" and body.at(index + 1) in arguments):
                continue
            if token.text not in arguments:
                piece = [token]
            elif stringified:
                piece = [_stringify(arguments[token.text], body.tokens[index - 1])]
            elif "##" in (body.at(index - 1), body.at(index + 1)):
                piece = arguments[token.text]
            else:
                if token.text not in expanded:
                    expanded[token.text] = self.expand(arguments[token.text], depth=depth + 1)
                piece = expanded[token.text]
            if piece and not stringified:
                piece = [piece[0]._replace(spaced=token.spaced), *piece[1:]]
            if body.at(index - 1) == "##":
                left = _paste(left, piece, after_comma=macro.variadic and body.at(index - 2) == ",")
            else:
                done += left
                left = piece
        return done + left


def _take_call(rest: list[Token]) -> list[Token]:
    """The round brackets that come next, with all that they hold. There are none unless they close."""
    depth = 0
    for index in range(len(rest) - 1, -1, -1):
        depth += {"(": 1, ")": -1}.get(rest[index].text, 0)
        if depth <= 0:
            if index == len(rest) - 1:
                break
            call = rest[index:][::-1]
            del rest[index:]
            return call
    return []


def _arguments(macro: Macro, call: list[Token]) -> dict[str, list[Token]]:
    """By the names of the parameters. Only round brackets hide a comma from the preprocessor."""
    names = macro.parameters or ()
    values: list[list[Token]] = [[]]
    depth = 0
    for token in call[1:-1]:
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        if token.text == "," and depth == 0 and not (macro.variadic and len(values) == len(names)):
            values.append([])
        else:
            values[-1].append(token)
    return {name: values[index] if index < len(values) else [] for index, name in enumerate(names)}


def _with_options(macro: Macro, arguments: dict[str, list[Token]]) -> list[Token]:
    """The body, in which each `__VA_OPT__(...)` is kept or dropped."""
    done: list[Token] = []
    rest = list(reversed(macro.body))
    while rest:
        token = rest.pop()
        if token.text != "__VA_OPT__":
            done.append(token)
            continue
        option = _take_call(rest)[1:-1]
        if arguments.get("__VA_ARGS__"):
            done += option
    return done


def _stringify(argument: list[Token], place: Token) -> Token:
    escaped = spell(argument).replace("\\", "\\\\").replace('"', '\\"')
    return place._replace(text=f'"{escaped}"')


def _paste(left: list[Token], right: list[Token], *, after_comma: bool) -> list[Token]:
    if after_comma:  # GNU's `, ## __VA_ARGS__` drops the comma before nothing
        return left + right if right else left[:-1]
    if not left or not right:
        return left + right
    joined = Source(left[-1].text + right[0].text).tokens()
    return [
        *left[:-1],
        *(left[-1]._replace(text=each.text, macros=frozenset()) for each in joined),
        *right[1:],
    ]
