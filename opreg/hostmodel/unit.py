"""Stages a device source: finds the headers that it includes, and copies those that need rewriting."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opreg.hostmodel import MODEL_INCLUDE, DriverError
from opreg.hostmodel.rewrite import CUBE, MIXED, VECTOR, Rewritten, Shape, rewrite

_INCLUDE = r'(?m)^([ \t]*#[ \t]*include[ \t]*)(["<])([^">\n]+)[">]'
# Blank lines and comments, then an include.
_OPENING = r'(?:\s|//[^\n\\]*\n|/\*(?:[^*]|\*(?!/))*\*/)*#[ \t]*include[ \t]*(["<])([^">\n]+)[">]'


class _File(NamedTuple):
    name: str  # as the compiler would spell it
    rewritten: Rewritten
    changed: bool
    includes: dict[tuple[str, str], str]  # real paths, by the directive's bracket and name


class Staged(NamedTuple):
    source: str
    originals: dict[str, str]  # by the path of the copy
    shapes: frozenset[Shape]
    default: Shape  # of a kernel that does not state its own
    opening: tuple[str, ...]  # the model's headers that the source includes before it does anything else


def stage(source: str, quoted: Sequence[str], searched: Sequence[str], folder: Path, cores: str) -> Staged:
    """`cores` is vec, cube or mix where the command line gives the core type."""
    files = _scan(source, quoted, searched)
    # A file that includes a copy must be copied too, to name it.
    copied = {path for path, file in files.items() if file.changed} | {next(iter(files))}
    while more := {p for p, file in files.items() if not copied.isdisjoint(file.includes.values())} - copied:
        copied |= more
    copies = {
        path: folder / str(i) / Path(files[path].name).name for i, path in enumerate(files) if path in copied
    }
    for path, copy in copies.items():
        copy.parent.mkdir()
        copy.write_bytes(_text_of_copy(files[path], files, copies).encode("utf-8", "surrogateescape"))

    found = [file.rewritten for file in files.values()]
    stated = {shape for each in found for shape in each.shapes | each.task_shapes}
    default = _default_shape(found, cores)
    if not stated or any(each.has_plain_kernel for each in found):
        stated.add(default)
    elif len(stated) == 1:
        (default,) = stated
    originals = {str(copy): files[path].name for path, copy in copies.items()}
    return Staged(
        next(iter(originals)), originals, frozenset(stated), default, _opening(next(iter(files.values())))
    )


def _opening(source: _File) -> tuple[str, ...]:
    headers = []
    at = 0
    while match := re.compile(_OPENING).match(source.rewritten.text, at):
        if (match[1], match[2]) in source.includes or not (MODEL_INCLUDE / match[2]).is_file():
            break
        headers.append(match[2])
        at = match.end()
    return tuple(headers)


def _default_shape(found: Sequence[Rewritten], cores: str) -> Shape:
    """bisheng deduces it from the instructions that a kernel uses."""
    tasks = {shape for each in found for shape in each.task_shapes}
    if len(tasks) == 1:
        return tasks.pop()
    if cores:
        return {"cube": CUBE, "vec": VECTOR, "mix": MIXED}[cores]
    return MIXED if any(each.uses_cube for each in found) else VECTOR


def _scan(source: str, quoted: Sequence[str], searched: Sequence[str]) -> dict[str, _File]:
    """Every file that the source could include, whatever the preprocessor decides; the source comes first."""
    files: dict[str, _File] = {}
    pending = [source]
    while pending:
        name = pending.pop()
        path = os.path.realpath(name)
        if path in files:
            continue
        text = _read(name)
        includes = {}
        beside = str(Path(name).parent)
        for _, bracket, header in re.findall(_INCLUDE, text):
            folders = [beside, *quoted, *searched] if bracket == '"' else searched
            # Most are misses, and pathlib is slow.
            if folder := next((f for f in folders if os.path.isfile(os.path.join(f, header))), None):  # noqa: PTH113, PTH118
                place = Path(folder, header)
                includes[bracket, header] = os.path.realpath(place)
                pending.append(str(place))
        rewritten = rewrite(text, name)
        files[path] = _File(name, rewritten, rewritten.text != text, includes)
    return files


def _read(name: str) -> str:
    try:
        data = Path(name).read_bytes()
    except OSError as error:
        raise DriverError(f"{name}: {error.strerror}") from None
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise DriverError(f"{name}:1:1: the file is UTF-16, which no compiler reads\n  save it as UTF-8")
    return data.decode("utf-8-sig", "surrogateescape")


def _text_of_copy(file: _File, files: dict[str, _File], copies: dict[str, Path]) -> str:
    def redirect(match: re.Match[str]) -> str:
        path = file.includes.get((match[2], match[3]))
        if path in copies:
            return f'{match[1]}"{copies[path]}"'
        if path and match[2] == '"' and Path(file.name).parent.joinpath(match[3]).is_file():
            return f'{match[1]}"{Path(files[path].name).absolute()}"'
        return match[0]

    quoted = file.name.replace("\\", "\\\\").replace('"', '\\"')
    return f'#line 1 "{quoted}"\n{re.sub(_INCLUDE, redirect, file.rewritten.text)}'
