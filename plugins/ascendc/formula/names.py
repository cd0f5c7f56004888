"""A formula's own names and text, as generated C++ can hold them."""

from __future__ import annotations

import re
from collections.abc import Container
from itertools import count

from opreg.backend import cpp_name


def plain_name(name: str) -> str:
    """The name as a C++ identifier, or nothing if it is not made of ASCII letters, digits and underscores."""
    return cpp_name(name) if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) else ""


def unused(stem: str, taken: Container[str]) -> str:
    """The stem, with the least number after it that makes it new."""
    numbered = (f"{stem}{number}" for number in count(2))
    return next(name for name in numbered if name not in taken) if stem in taken else stem


def comment_text(line: str) -> str:
    """A line of a formula, such that it cannot end a `//` comment or draw the next line into it."""
    printable = "".join(c if c.isprintable() else " " for c in line.partition("#")[0])
    return re.sub(r"(\\|\?\?/|\s)+$", "", printable)


def comment_lines(formula: str | None) -> list[str]:
    """The lines of a formula that say something, each as `comment_text` gives it."""
    return [text for line in (formula or "").splitlines() if (text := comment_text(line))]
