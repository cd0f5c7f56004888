"""Splits C++ into directives and tokens, as the first three phases of translation do.

One thing differs from the standard: `>>` is two tokens, since it closes two templates more often than it shifts.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from opreg.errors import Location

_SPLICE = re.compile(r"\\[ \t]*\r?\n")
_LONE_RETURN = re.compile(r"\r(?!\n)")
_COMMENT = r"//[^\n]*|/\*[^*]*(?:\*+[^*/][^*]*)*(?:\*+/|\**\Z)"
_RAW_STRING = r'R"(?P<delimiter>[^\s()\\]{0,16})\([\s\S]*?(?:\)(?P=delimiter)"|\Z)'
# A quote that is never closed takes the rest of its line, as in GCC and clang.
_QUOTED = r""""(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?"""
_NUMBER = r"\.?[0-9](?:[eEpP][-+]|'\w|[\w.])*"
_WHOLE = rf"(?:u8|[uUL])?(?:{_RAW_STRING}|{_QUOTED})|{_NUMBER}|[\w$]+"
_PUNCTUATOR = r"\.\.\.|<<=?|->|::|##|&&|\|\||\+\+|--|[-+*/%^&|<>=!]=|\S"
_TOKEN = re.compile(rf"((?:\s+|{_COMMENT})*)({_WHOLE}|{_PUNCTUATOR}|\Z)")
# Finding directives needs no tokens. A line that has no quote and no slash can hide nothing, and is taken at once.
_BLANK = r"(?:[^\S\n]|/\*[^*]*(?:\*+[^*/][^*]*)*\*+/)*"
_LINE = re.compile(
    rf"(?:{_BLANK}(?P<hash>#){_BLANK}(?P<name>\w*))?"
    rf"""(?:[^\n"'/]*(?=\n|//)|)(?:{_COMMENT}|{_WHOLE}|[^\n\w"'/.]+|[^\n])*\n?"""
)

OPENS = ("if", "ifdef", "ifndef")
CONTINUES = ("elif", "elifdef", "elifndef", "else")


class Token(NamedTuple):
    """A name, a number, a literal or a punctuator."""

    text: str
    spaced: bool  # white space or a comment comes before it
    source: Source
    at: int  # in the source's text, once its lines are joined
    macros: frozenset[str] = frozenset()  # those whose expansion made it

    @property
    def span(self) -> tuple[int, int]:
        """Where it starts and ends in the source's text."""
        return self.source.offset(self.at), self.source.offset(self.at + len(self.text) - 1) + 1

    @property
    def location(self) -> Location:
        text, start = self.source.text, self.source.offset(self.at)
        return Location(self.source.name, text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start))


class Part(NamedTuple):
    """What follows a directive's name on its line, or all the code between two directives."""

    directive: str | None
    start: int
    end: int


class Include(NamedTuple):
    """The header that an `#include` names, and where the name stands in the text, with its quotes or brackets."""

    name: str
    quoted: bool
    span: tuple[int, int]


class Source:
    """The text of one file. A part is split into tokens only when they are asked for."""

    def __init__(self, text: str, name: str = "") -> None:
        self.text = text
        self.name = name
        lines = _LONE_RETURN.sub("\n", text)
        self._joined = _SPLICE.sub("", lines)
        self._splices: list[int] = []  # where each was, in the joined text
        self._removed = [0]  # the characters that the first N took
        for splice in _SPLICE.finditer(lines):
            self._splices.append(splice.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(splice[0]))
        self._tokens: dict[Part, list[Token]] = {}

    def offset(self, at: int) -> int:
        """The place in `text` of a place in the joined lines."""
        return at + self._removed[bisect_right(self._splices, at)]

    def mentions(self, words: tuple[str, ...]) -> bool:
        """A quick test, which a comment passes too: if it fails, no token is one of these."""
        return any(word in self._joined for word in words)

    @cached_property
    def parts(self) -> list[Part]:
        """Its directives, with the code before, between and after them. Code may be empty."""
        parts, start = [], 0
        for line in _LINE.finditer(self._joined):
            if line["hash"]:
                parts += [Part(None, start, line.start()), Part(line["name"], line.end("name"), line.end())]
                start = line.end()
        return [*parts, Part(None, start, len(self._joined))]

    def tokens(self, part: Part | None = None) -> list[Token]:
        """Those of a part, or of a text that holds no directive."""
        part = part or Part(None, 0, len(self._joined))
        if part not in self._tokens:
            tokens: list[Token] = []
            at = part.start
            for space, text, _ in _TOKEN.findall(self._joined, part.start, part.end):
                at += len(space)
                if text:
                    tokens.append(Token(text, bool(space) or not tokens, self, at))
                    at += len(text)
            self._tokens[part] = tokens
        return self._tokens[part]

    @cached_property
    def guard(self) -> Part | None:
        """The `#ifndef NAME` that `#define NAME` follows, if it encloses the whole file."""
        directives = self.parts[1::2]
        if [part.directive for part in directives[:2]] != ["ifndef", "define"]:
            return None
        tested, defined = ([token.text for token in self.tokens(part)] for part in directives[:2])
        depth = 0
        for part in directives[:-1]:
            depth += nesting(part)
            if depth == 0 or (depth == 1 and part.directive in CONTINUES):
                return None
        if tested != defined[:1] or self.tokens(self.parts[0]) or self.tokens(self.parts[-1]):
            return None
        return directives[0]

    @cached_property
    def unconditional(self) -> list[Part]:
        """The parts that no `#if` encloses, apart from the guard."""
        parts, depth = [], -1 if self.guard else 0
        for part in self.parts:
            depth += nesting(part)
            if depth <= 0 and not nesting(part):
                parts.append(part)
        return parts

    @cached_property
    def includes(self) -> dict[Part, Include]:
        """Every header that it names, whatever the conditions around it. One that a macro names is left out."""
        named = {part: header_of(self.tokens(part)) for part in self.parts if part.directive == "include"}
        return {part: include for part, include in named.items() if include}


def nesting(part: Part) -> int:
    """By how much a part changes the number of open conditionals."""
    if part.directive in OPENS:
        return 1
    return -1 if part.directive == "endif" else 0


def header_of(tokens: list[Token]) -> Include | None:
    """The header that the tokens after `#include` name, if they are a name."""
    texts = [token.text for token in tokens]
    if texts and len(texts[0]) > 2 and texts[0][0] == texts[0][-1] == '"':
        return Include(texts[0][1:-1], quoted=True, span=tokens[0].span)
    if texts[:1] == ["<"] and ">" in texts[2:]:
        close = texts.index(">", 2)
        return Include(spell(tokens[1:close]), quoted=False, span=(tokens[0].span[0], tokens[close].span[1]))
    return None


def spell(tokens: list[Token]) -> str:
    """The tokens on one line, with one space where the source has any."""
    return "".join(f" {token.text}" if token.spaced else token.text for token in tokens).lstrip()
