"""A kernel's statements, with the barriers that Expert mode needs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .text import INDENT, comment

# A condition, and whether it must hold or fail.
_Test = tuple[str, bool]


class _Line(NamedTuple):
    depth: int
    text: str
    pipe: str  # that runs it; empty for a loop, a condition or a binding
    origin: str = ""  # the formula's assignment that it is a part of


class Statements:
    def __init__(self) -> None:
        self.guards: tuple[_Test, ...] = ()  # the conditions that the next statement stands under
        self.origin = ""  # the assignment that it is a part of
        self._open: tuple[_Test, ...] = ()  # those of the last one
        self._lines: list[_Line] = []
        self._depth = 0

    def add(self, text: str, pipe: str = "") -> None:
        shared = 0
        while shared < min(len(self.guards), len(self._open)) and self.guards[shared] == self._open[shared]:
            shared += 1
        for depth, (test, holds) in enumerate(self.guards[shared:], shared):
            is_else = depth == shared and self._open[depth : depth + 1] == ((test, not holds),)
            if is_else and not self._in_else(depth):
                header = "else:"
            else:
                header = f"if {test}:" if holds else f"if T.Not({test}):"
            self._lines.append(_Line(self._depth + depth, header, ""))
        self._open = self.guards
        self._lines.append(_Line(self._depth + len(self.guards), text, pipe, self.origin))

    def _in_else(self, depth: int) -> bool:
        return (
            next(line for line in reversed(self._lines) if line.depth == self._depth + depth).text == "else:"
        )

    @contextlib.contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.origin = ""
        self.add(header)
        outer = self._depth, self.guards
        self._depth, self.guards, self._open = self._depth + len(self.guards) + 1, (), ()
        yield
        self._depth, self.guards = outer
        self._open = self.guards

    def guard(self, conditions: Sequence[_Test] = ()) -> None:
        self.guards = tuple(conditions)

    def render(self, *, barriers: bool) -> list[str]:
        rendered = []
        origin = ""
        for line, following in zip(self._lines, [*self._lines[1:], _Line(-1, "", "")], strict=False):
            texts = line.text.splitlines()
            if line.origin and line.origin != origin:
                origin = line.origin
                texts = [*comment(origin), *texts]
            if barriers and line.pipe:
                if (following.depth, following.pipe) != (line.depth, line.pipe):
                    texts.append("T.barrier_all()")
                elif line.pipe == "v":
                    texts.append('T.pipe_barrier("v")')
            rendered += [INDENT * line.depth + text for text in texts]
        return rendered
