"""C++ as a list of declarations at namespace scope, which can be chosen one by one and printed again."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from opreg.errors import Location, UserError
from opreg.files.cpp.code import CppCode
from opreg.files.cpp.lexer import CONTINUES, OPENS, Include, Part, Source, Token

Edit = tuple[int, int, str]  # a span of text, and what replaces it

_TYPES = ("struct", "class", "union", "enum")
_ATTRIBUTES = ("__attribute__", "__mix__", "__schedmode__", "alignas", "decltype")
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Frame(NamedTuple):
    """A namespace, an `extern "C"` block or one branch of an `#if`."""

    opening: str
    closing: str
    scope: tuple[str, ...] = ()


def namespace(*scope: str) -> Frame:
    name = "::".join(scope)
    return Frame(
        f"namespace {name} {{" if name else "namespace {", f"}}  // namespace {name}".rstrip(), scope
    )


@dataclass(frozen=True, eq=False)
class Declaration:
    """A declaration or a directive. `text` has the comments that belong to it."""

    text: str
    frames: tuple[Frame, ...]
    file: str
    directive: str | None = None
    include: Include | None = None
    spaced: bool = True  # a blank line comes before it

    @cached_property
    def code(self) -> CppCode:
        """Its tokens, whose spans lie in `text`."""
        return CppCode(all_tokens(Source(self.text, self.file)))

    @property
    def scope(self) -> tuple[str, ...]:
        return tuple(name for frame in self.frames for name in frame.scope)

    @cached_property
    def head(self) -> CppCode:
        """A function's tokens up to its parameters. It is empty for anything else."""
        return self.code[: 0 if self.directive else _parameters_at(self.code) or 0]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Those whose use needs it. An operator, a `using namespace` or a macro's call has none."""
        code = self.code
        if self.directive:
            return (code.at(0),) if self.directive == "define" else ()
        if self.head:
            return _function_names(self.head)
        start = _after_template(code)
        if code.at(start) == "using" and code.at(start + 1) == "namespace":
            return ()
        is_type = code.at(start) in _TYPES
        body = next((at for at in _outermost(code, start) if code.at(at) == "{"), start)
        names = _declarators(code, body if is_type else start)
        if is_type:
            own = (
                code.at(at) for at in _outermost(code, start) if code.at(at) not in (*_TYPES, *_ATTRIBUTES)
            )
            names[:0] = itertools.islice(filter(str.isidentifier, own), 1)
        if "enum" in code.texts[start : start + 2] and "{" in code:
            names += [each.at(0) for each in code.items(code.find("{")[0])[0]]
        return tuple(names)


def all_tokens(source: Source) -> list[Token]:
    """Those of its code, and those that follow the name of each directive."""
    return [token for part in source.parts for token in source.tokens(part)]


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The spans must not overlap."""
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def span(code: CppCode, start: int, end: int) -> tuple[int, int]:
    """From the token at `start` to the one before `end`."""
    return code.tokens[start].span[0], code.tokens[end - 1].span[1]


def _after_template(code: CppCode) -> int:
    start = 0
    while code.at(start) == "template" and code.at(start + 1) == "<":
        start = code.items(start + 1)[1]
    return start


def _outermost(code: CppCode, start: int) -> Iterator[int]:
    """The tokens that no bracket encloses, with the opening brackets."""
    depth = 0
    for index in range(start, len(code)):
        if depth == 0:
            yield index
        depth += _DEPTH.get(code.at(index), 0)


def _parameters_at(code: CppCode) -> int | None:
    start = _after_template(code)
    if code.at(start) in (*_TYPES, "typedef", "using", "namespace"):
        return None
    for index in _outermost(code, start):
        if code.at(index) in ("=", "{") and code.at(index - 1) != "operator":
            return None
        if code.at(index) == "(" and code.at(index - 1) not in _ATTRIBUTES:
            return index
    return None


def _function_names(head: CppCode) -> tuple[str, ...]:
    """A member that is defined outside its class goes with that class."""
    names = []
    index = len(head) - 1
    while True:
        if head.at(index) == ">":
            index = head.opening(index) - 1
        index -= head.at(index - 1) == "~"
        names.append(head.at(index + (head.at(index) == "~")))
        if head.at(index - 1) != "::":
            break
        index -= 2
    return () if "operator" in head or index == 0 == len(names) - 1 else tuple(names)


def _declarators(code: CppCode, start: int) -> list[str]:
    names, initialised = [], False
    for index in _outermost(code, start):
        text = code.at(index)
        if text.isidentifier() and not initialised and code.at(index + 1) in ("=", ";", ",", "[", "{"):
            names.append(text)
        if text == "=":
            initialised = True
        elif text == "," and code.at(index + 2) == "=":
            initialised = False
    return names


class _Reader:
    def __init__(self, source: Source) -> None:
        self.found: list[Declaration] = []
        self._source = source
        self._frames: list[Frame] = []
        self._tokens: list[Token] = []
        self._depth = 0
        self._done = 0  # where the last thing that was read ends

    def read(self) -> list[Declaration]:
        source = self._source
        directives = source.parts[1::2]
        guards = (*directives[:2], directives[-1]) if source.guard else ()
        for part in source.parts:
            if part.directive is None:
                tokens = source.tokens(part)
                for token, after in zip(tokens, [*(each.text for each in tokens[1:]), ""], strict=False):
                    self._token(token, after)
            elif part in guards:
                self._done = source.offset(part.end)
            elif not self._tokens:
                self._directive(part)
        if self._tokens or self._frames:
            raise self._unreadable(self._tokens[0].location if self._tokens else Location(source.name))
        return self.found

    def _unreadable(self, place: Location) -> UserError:
        remedy = "each branch of an #if must close the brackets that it opens"
        return UserError("cannot tell where this declaration ends", place, remedy)

    def _directive(self, part: Part) -> None:
        source = self._source
        start, end = source.text.rfind("#", 0, source.offset(part.start)), source.offset(part.end)
        line = source.text[start:end].rstrip()
        if part.directive in OPENS:
            self._frames.append(Frame(line, "#endif"))
        elif part.directive in (*CONTINUES, "endif"):
            if not self._frames or self._frames[-1].closing != "#endif":
                raise self._unreadable(Location(source.name, source.text.count("\n", 0, start) + 1))
            branch = self._frames.pop()
            if part.directive != "endif":
                self._frames.append(Frame(f"{branch.opening}\n{line}", "#endif"))
        else:
            frames, include = tuple(self._frames), source.includes.get(part)
            self.found.append(Declaration(line, frames, source.name, part.directive, include, spaced=False))
        self._done = end

    def _token(self, token: Token, after: str) -> None:
        texts = [each.text for each in self._tokens[:2]]
        opens_namespace = "namespace" in texts[:1] or texts == ["inline", "namespace"]
        if not self._tokens and token.text in ("}", ";"):
            if token.text == "}" and (not self._frames or self._frames.pop().closing == "#endif"):
                raise self._unreadable(token.location)
            self._done = self._line_end(token)
        elif token.text == "{" and (
            opens_namespace or (texts == ["extern", '"C"'] and len(self._tokens) == 2)
        ):
            names = [each.text for each in self._tokens[1:] if each.text != "::"]
            plain = texts[0] == "namespace"
            self._frames.append(namespace(*names) if plain else Frame(f"{CppCode(self._tokens)} {{", "}"))
            self._tokens, self._done = [], self._line_end(token)
        else:
            self._tokens.append(token)
            self._depth += _DEPTH.get(token.text, 0)
            if self._depth == 0 and (token.text == ";" or self._ends_body(token, after)):
                self._finish()

    def _ends_body(self, token: Token, after: str) -> bool:
        closes = token.text == "}" and after not in (";", ",", "{")
        return closes and _parameters_at(CppCode(self._tokens)) is not None

    def _line_end(self, token: Token) -> int:
        """After the token, and after a comment that ends its line."""
        text, end = self._source.text, token.span[1]
        rest = text[end:].partition("\n")[0]
        return end + len(rest) if rest.lstrip().startswith("//") else end

    def _finish(self) -> None:
        text, start, end = self._source.text, self._tokens[0].span[0], self._line_end(self._tokens[-1])
        _, blank, comment = text[self._done : start].rpartition("\n\n")
        # A blank line may also lie inside a comment.
        lead = comment.lstrip() if comment.count("*/") <= comment.count("/*") else ""
        frames = tuple(self._frames)
        self.found.append(Declaration(lead + text[start:end], frames, self._source.name, spaced=bool(blank)))
        self._tokens, self._done = [], end


def read_declarations(text: str, file: str) -> list[Declaration]:
    """Those of one file, without its include guard. Raises UserError if its brackets do not pair."""
    return _Reader(Source(text, file)).read()


def print_declarations(declarations: Sequence[Declaration]) -> str:
    """Neighbours share the frames that they have in common."""
    blocks: list[str] = []
    opened: tuple[Frame, ...] = ()
    before: Declaration | None = None
    for each in (*declarations, None):
        frames = each.frames if each else ()
        shared = next((at for at, (a, b) in enumerate(zip(opened, frames, strict=False)) if a != b), None)
        shared = min(len(opened), len(frames)) if shared is None else shared
        blocks += [frame.closing for frame in reversed(opened[shared:])]
        blocks += [frame.opening for frame in frames[shared:]]
        if each and before and frames == opened and not each.spaced and _are_alike(before, each):
            blocks[-1] += f"\n{each.text}"
        elif each:
            blocks.append(each.text)
        opened, before = frames, each
    return "\n\n".join(blocks)


def _are_alike(first: Declaration, second: Declaration) -> bool:
    one_line = "\n" not in first.text and "\n" not in second.text
    return one_line and first.directive == second.directive
