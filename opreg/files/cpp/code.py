"""A run of C++ tokens, and the searches that opreg makes in one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from opreg.files.cpp.integers import evaluate
from opreg.files.cpp.lexer import CONTINUES, OPENS, Part, Source, Token, spell

# Where only a compiler can choose, the code holds every alternative, between tokens with these texts.
IF, ELSE, ENDIF = FORKS = ("#if", "#else", "#endif")

_FORK_OF = {**dict.fromkeys(OPENS, IF), **dict.fromkeys(CONTINUES, ELSE), "endif": ENDIF}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_MAX_CHOICES = 64


class Call(NamedTuple):
    """`name(arguments)`, from the index of its name to the one after its closing bracket."""

    name: str
    arguments: list[CppCode]
    start: int
    end: int


class CppCode:
    """Tokens of C++, without comments or directives. `str` spells them, and a slice is code again."""

    def __init__(self, tokens: Iterable[Token] = ()) -> None:
        self.tokens = list(tokens)
        self.texts = [token.text for token in self.tokens]

    @staticmethod
    def of(text: str, file: str = "") -> CppCode:
        """All that a file says, unpreprocessed: every branch of its code, then the body of each macro."""
        return CppCode.join(as_written(Source(text, file)))

    @staticmethod
    def join(pieces: Iterable[CppCode]) -> CppCode:
        """One after another, with a `;` between them."""
        tokens: list[Token] = []
        for piece in pieces:
            if tokens and piece:
                tokens.append(tokens[-1]._replace(text=";"))
            tokens += piece.tokens
        return CppCode(tokens)

    def __str__(self) -> str:
        return spell(self.tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, span: slice) -> CppCode:
        return CppCode(self.tokens[span])

    def __contains__(self, text: str) -> bool:
        return text in self.words

    @cached_property
    def words(self) -> Collection[str]:
        """The text of each token, once, in the order of first use."""
        return dict.fromkeys(self.texts)

    def _indices(self, text: str) -> Iterator[int]:
        index = -1
        for _ in range(self.texts.count(text) if text in self else 0):
            index = self.texts.index(text, index + 1)
            yield index

    def at(self, index: int) -> str:
        """The text of a token. Before the first and after the last, it is empty."""
        return self.texts[index] if 0 <= index < len(self.texts) else ""

    def has_any(self, texts: Iterable[str]) -> bool:
        """Whether one of these is a token."""
        return any(text in self for text in texts)

    def find(self, first: str | Collection[str], *rest: str | Collection[str]) -> list[int]:
        """The indices at which these tokens follow one another. A collection stands for any one of its texts."""
        wanted = [(each,) if isinstance(each, str) else each for each in (first, *rest)]
        starts = sorted(index for text in wanted[0] for index in self._indices(text))
        return [at for at in starts if all(self.at(at + i) in texts for i, texts in enumerate(wanted))]

    def calls(self, *names: str) -> list[Call]:
        """Each use of one of these names with round brackets after it."""
        return [self.call(index) for index in self.find(names, "(")]

    def call(self, index: int) -> Call:
        """The call, or the template, whose name is at `index`."""
        arguments, end = self.items(index + 1)
        return Call(self.at(index), arguments, index, end)

    def items(self, start: int) -> tuple[list[CppCode], int]:
        """The comma-separated items of the bracket that opens at `start`, and the index after it closes."""
        *commas, close = self._separators(start)
        spans = zip([start, *commas], [*commas, close], strict=True)
        return [self[before + 1 : after] for before, after in spans if after > before + 1], close + 1

    def _separators(self, start: int) -> list[int]:
        """The bracket's own commas, then its end. A `<` that is still open when its bracket closes compared."""
        opened: list[tuple[str, list[int]]] = []
        for index in range(start, len(self.texts)):
            text = self.texts[index]
            while text in (")", "]", "}", ";") and len(opened) > 1 and opened[-1][0] == ">":
                _, commas = opened.pop()
                opened[-1][1].extend(commas)
            if text in _CLOSERS:
                opened.append((_CLOSERS[text], []))
            elif text == ",":
                opened[-1][1].append(index)
            elif text == opened[-1][0]:
                _, commas = opened.pop()
                if not opened:
                    return [*commas, index]
        return [len(self.texts)]

    def opening(self, close: int) -> int:
        """The index of the `(` or `<` that matches this bracket. Within round brackets, `<` and `>` compare."""
        angles = rounds = 0
        for index in range(close, -1, -1):
            rounds += {")": 1, "(": -1}.get(self.texts[index], 0)
            if rounds == 0:
                angles += {">": 1, "<": -1}.get(self.texts[index], 0)
                if angles == 0:
                    return index
        return close

    @property
    def is_undecided(self) -> bool:
        """Whether it holds alternatives, among which only a compiler can choose."""
        return self.has_any(FORKS)

    def choices(self) -> list[CppCode]:
        """What it could come to, with one alternative for each choice; the first takes every first alternative."""
        if not self.is_undecided:
            return [self]
        current: list[list[Token]] = [[]]
        opened: list[tuple[list[list[Token]], list[list[Token]]]] = []  # before the #if; after each branch
        for token in self.tokens:
            if token.text == IF:
                opened.append((current, []))
            elif token.text not in FORKS:
                current = [[*each, token] for each in current]
            elif opened and token.text == ELSE:
                opened[-1][1].extend(current)
                current = opened[-1][0]
            elif opened:
                current = [*opened.pop()[1], *current][:_MAX_CHOICES]
        return [CppCode(each) for each in current]

    def integer(self) -> int | None:
        """Its value, if it is a constant expression over whole numbers."""
        return evaluate(self.texts)


def as_written(source: Source) -> Iterator[CppCode]:
    """The file's code with every branch, then the body of each of its macros."""
    yield code_of(source, source.parts)
    for part in source.parts:
        if part.directive == "define":
            body = CppCode(source.tokens(part)[1:])
            takes_arguments = body.at(0) == "(" and not body.tokens[0].spaced
            yield body[body.items(0)[1] :] if takes_arguments else body


def code_of(source: Source, parts: Iterable[Part]) -> CppCode:
    """The code among these parts, with a fork for each conditional directive."""
    tokens: list[Token] = []
    for part in parts:
        if part.directive is None:
            tokens += source.tokens(part)
        elif part.directive in _FORK_OF:
            tokens.append(fork(_FORK_OF[part.directive], source, part.start))
    return CppCode(tokens)


def fork(text: str, source: Source, at: int) -> Token:
    return Token(text, spaced=True, source=source, at=at)
