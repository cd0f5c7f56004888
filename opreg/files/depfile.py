"""The list of headers that a compiler writes for `-MD`."""

from __future__ import annotations

import re
from collections.abc import Iterable

_WORD = re.compile(r"(?:\\[ #]|\S)+")


def parse_depfile(text: str) -> list[str]:
    """The prerequisites of every rule, in Make's syntax."""
    paths: list[str] = []
    for rule in text.replace("\\\r\n", " ").replace("\\\n", " ").splitlines():
        _, *prerequisites = re.split(r":(?:\s|$)", rule, maxsplit=1)
        words = _WORD.findall("".join(prerequisites))
        paths += [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]
    return list(dict.fromkeys(paths))


def format_depfile(target: str, paths: Iterable[str]) -> str:
    """The rule that `parse_depfile` reads back."""
    escaped = [re.sub(r"[ #]", r"\\\g<0>", path).replace("$", "$$") for path in (target, *paths)]
    return f"{escaped[0]}: {' '.join(escaped[1:])}\n"
