"""Finds a user's C++ files and reads them as text, without preprocessing them."""

from __future__ import annotations

import codecs
import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

MAX_BYTES = 16 * 1024 * 1024

_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S
)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.M)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def resolve(folder: str, name: str) -> str:
    """The path, from the project's root or absolute, of a file that is named from `folder`."""
    return posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))


def unreadable(path: Path) -> str | None:
    """Why a compiler could not take this file, if it could not."""
    try:
        if not path.is_file():
            return "is a folder" if path.is_dir() else "does not exist"
        if path.stat().st_size > MAX_BYTES:
            return f"is larger than {MAX_BYTES // 2**20} MiB"
        with path.open("rb") as file:
            if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                return "is saved as UTF-16, which compilers do not read"
    except (OSError, ValueError) as error:
        return f"cannot be read ({getattr(error, 'strerror', error)})"
    return None


def read_code(root: Path, files: Iterable[str], includes: Sequence[str]) -> dict[str, str]:
    """These files and the headers of the user's that they include, each after its headers, by path.

    Comments are gone, and lines that end in a backslash are joined.
    """
    seen: set[Path] = set()
    code: dict[str, str] = {}

    def visit(path: str) -> None:
        real = (root / path).resolve()
        if real in seen or unreadable(real):
            return
        seen.add(real)
        text = _without_comments(real.read_text(encoding="utf-8-sig", errors="replace"))
        for name in _INCLUDE.findall(text):
            candidates = (resolve(folder, name) for folder in (posixpath.dirname(path), *includes))
            if header := next((each for each in candidates if not unreadable(root / each)), None):
                visit(header)
        code[path] = text

    for file in files:
        visit(file)
    return code


def _without_comments(text: str) -> str:
    joined = re.sub(r"\\[ \t]*\n", "", text)
    return _COMMENT_OR_LITERAL.sub(lambda match: " " if match[0][0] == "/" else match[0], joined)


def split_list(code: str, start: int) -> tuple[list[str], int]:
    """The comma-separated items of the bracket that opens at `start`, and the position after it closes."""
    items: list[str] = []
    expected = [_CLOSERS[code[start]]]
    first = start + 1
    for mark in re.compile(r"<<|<=|>=|->|[][(){}<>,]").finditer(code, first):
        if mark[0] in _CLOSERS:
            expected.append(_CLOSERS[mark[0]])
            continue
        # A "<" that is still open when its bracket closes was a comparison.
        while mark[0] in ")]}" and len(expected) > 1 and expected[-1] == ">":
            expected.pop()
        if mark[0] == expected[-1]:
            expected.pop()
        if not expected or (mark[0] == "," and len(expected) == 1):
            items.append(" ".join(code[first : mark.start()].split()))
            first = mark.end()
        if not expected:
            break
    return [item for item in items if item], first
