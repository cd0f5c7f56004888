"""Finds the programs that a compiler command may run, without running it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_HEAD_BYTES = 1 << 16
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_COMPILER = re.compile(r"([\w.]+-)*(g\+\+|c\+\+|gcc|clang|clang\+\+)(-[\d.]+)?")


def programs_behind(
    named: Sequence[str], usual: Sequence[str], folders: Sequence[str], root: Path
) -> tuple[list[Path], list[str]]:
    """The named programs and all that wrappers among them may run, and the names to look for on PATH.

    A wrapper is a script, or a launcher such as ccache. Which compiler it picks cannot be known, so every
    one in the `folders` of PATH counts, also those that the wrapper itself hides.
    """
    programs = list(dict.fromkeys(map(Path, named)))
    seen = {program.resolve() for program in programs}
    names: list[str] = []
    for program in programs:
        head = read_head(program)
        if not head.startswith(b"#!") and program.resolve().name not in _LAUNCHERS:
            continue
        words = list(_words(os.fsdecode(head).partition("\n")[2])) if head.startswith(b"#!") else []
        wanted = [program.name, *usual, *filter(_COMPILER.fullmatch, words)]
        names += wanted
        places = [Path(folder, name) for name in wanted for folder in folders]
        for word in (word for word in words if "/" in word):
            # What follows a variable, as in $(dirname $0)/g++, is tried from the script's folder.
            places += [root / word, program.resolve().parent / word.lstrip("/")]
        for place in places:
            if os.access(place, os.X_OK) and place.is_file() and place.resolve() not in seen:
                seen.add(place.resolve())
                programs.append(place)
    return programs, list(dict.fromkeys(names))


def read_head(program: Path) -> bytes:
    """Enough to tell two builds apart. A program that may be run but not read gives nothing."""
    try:
        with program.open("rb") as stream:
            return stream.read(_HEAD_BYTES)
    except OSError:
        return b""


def _words(script: str) -> Iterator[str]:
    script = script.replace("\0", " ")
    yield from re.findall(r"""[^\s"'`;|&<>(){}=$,\[\]]+""", script)
    yield from (quoted for _, quoted in re.findall(r"""(["'])(.*?)\1""", script))
    yield from re.findall(r"\$\w+(/[\w./+-]+)", script)
    yield from re.findall(r":-([\w./+-]+)", script)
