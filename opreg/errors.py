"""Mistakes that a user can mend: what is wrong, where, and the way out."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import NamedTuple


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Problem(NamedTuple):
    """One mistake. `remedy` shows the sum that failed and the way out, on as many lines as it needs."""

    message: str
    location: Location | None = None
    remedy: str = ""
    warning: bool = False

    @property
    def text(self) -> str:
        """Its lines, for a reader who knows that they come from opreg."""
        place = f"{self.location}: " if self.location else ""
        label = "warning: " if self.warning else ""
        return "\n".join(
            [f"{place}{label}{self.message}", *(f"  {line}" for line in self.remedy.splitlines())]
        )

    def __str__(self) -> str:
        return self.text if self.location else f"opreg: {self.text}"


class UserError(Exception):
    """Bad input, or a gap in the machine's set-up. It is printed without a traceback."""

    def __init__(self, message: str, location: Location | None = None, remedy: str = "") -> None:
        super().__init__(message)
        self.problems: tuple[Problem, ...] = (Problem(message, location, remedy),)

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> UserError:
        """Report several problems together: each once, in the order of their places."""
        error = cls("")
        error.problems = tuple(sorted(dict.fromkeys(problems), key=lambda p: p.location or Location("")))
        return error

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class UnsupportedError(Exception):
    """This SoC or toolkit cannot build a variant: a stated skip, or an error if it was asked for by name."""


def error_text(error: BaseException) -> str:
    """What an error says, without opreg's name before it, to be quoted in another message."""
    if isinstance(error, UserError):
        return "\n".join(problem.text for problem in error.problems)
    return str(error)


def raise_errors(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Raise all the problems together if one is an error. Otherwise return the warnings."""
    found = tuple(dict.fromkeys(problems))
    if not all(problem.warning for problem in found):
        raise UserError.of(found)
    return found


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one may be a misspelling of."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in known}
    near = difflib.get_close_matches(name[:100].casefold(), by_folded, n=1)
    return by_folded[near[0]] if near else None


def suggest(name: str, known: Iterable[str], *, always_list: bool = False) -> str:
    """The remedy for an unknown name: the nearest known one, else some of the choices."""
    choices = sorted({choice.casefold(): choice for choice in known}.values())
    if not choices:
        return "there is none to choose from"
    listing = f"choose from: {', '.join(choices[:30])}{', ...' if len(choices) > 30 else ''}"
    near = nearest(name, choices)
    if near is None:
        return listing
    question = f'did you mean "{near}"?'
    return f"{question} {listing}" if always_list else question


def escape_unprintable() -> None:
    """Let stdout escape what its encoding lacks, such as a case's Chinese name, as stderr does."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
