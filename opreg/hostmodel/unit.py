"""Stages a device source: finds the headers that it includes, and copies those that need rewriting."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opreg.files.cpp.code import CppCode, as_written, code_of
from opreg.files.cpp.kernels import KERNEL_WORDS
from opreg.files.cpp.lexer import Part, Source
from opreg.hostmodel import MODEL_INCLUDE, DriverError
from opreg.hostmodel.arguments import CoreRules
from opreg.hostmodel.rewrite import Edit, edited, rewrite
from opreg.hostmodel.shapes import Shapes, judge
from opreg.hostmodel.subset import Finding, check_subset

_INTERFACES = "kernel_operator.h"


class _File(NamedTuple):
    source: Source  # named as the compiler would spell it
    edits: list[Edit]
    includes: dict[Part, str]  # the real path that each directive finds


class Staged(NamedTuple):
    """A unit that a C++ compiler can take."""

    source: str
    originals: dict[str, str]  # by the path of the copy
    paths: frozenset[str]  # the real ones of all the user's files
    shapes: Shapes  # if every branch is taken, and every macro is used
    settled: bool  # no condition and no macro bears on them
    opening: tuple[str, ...]  # the model's headers that the source includes before it does anything else
    sources: tuple[Source, ...]
    findings: list[Finding]  # where it leaves the device's subset of C++
    without: tuple[str, ...] = ()  # the macros that leave out the parts of the model that it does not use


def stage(
    source: str, quoted: Sequence[str], searched: Sequence[str], folder: Path, rules: CoreRules
) -> Staged:
    files = _scan(source, quoted, searched, rules)
    _include_interfaces(files)
    # A file that includes a copy must be copied too, to name it.
    copied = {path for path, file in files.items() if file.edits} | {next(iter(files))}
    # An `#include` has no escapes, so only a copy can stand in for a file whose whole path it cannot spell.
    copied |= {
        path for path, file in files.items() if {'"', "\n"} & set(str(Path(file.source.name).absolute()))
    }
    copied = _with_includers(files, copied)
    copies = {
        path: folder / str(i) / Path(files[path].source.name).name
        for i, path in enumerate(files)
        if path in copied
    }
    for path, copy in copies.items():
        copy.parent.mkdir()
        copy.write_bytes(_text_of_copy(files[path], files, copies).encode("utf-8", "surrogateescape"))

    telling = [file.source for file in files.values() if file.source.mentions(KERNEL_WORDS)]
    shapes = judge((code for each in telling for code in as_written(each)), rules)
    certain = {path: files[path].source for path in _certain_paths(files)}
    settled = shapes == judge(_certain_code(certain.values()), rules)
    # Where the count of kernels matters, a unit may have made a plain function of one.
    if rules.deduces != "always" and any(each.mentions(("push_macro",)) for each in telling):
        settled = False
    originals = {str(copy): files[path].source.name for path, copy in copies.items()}
    opening = _opening(next(iter(files.values())))
    others = [file.source for path, file in files.items() if path not in certain]
    return Staged(
        next(iter(originals)),
        originals,
        frozenset(files),
        shapes,
        settled,
        opening,
        tuple(file.source for file in files.values()),
        check_subset(list(certain.values()), others),
    )


def _with_includers(files: dict[str, _File], paths: set[str]) -> set[str]:
    """These files, and all that include one of them, however indirectly."""
    while more := {p for p, file in files.items() if not paths.isdisjoint(file.includes.values())} - paths:
        paths = paths | more
    return paths


def _include_interfaces(files: dict[str, _File]) -> None:
    """Put kernel_operator.h before a header, such as CATLASS's, that includes it only under bisheng's __CCE__.

    The model cannot define that macro, since the same headers then use attributes that only bisheng parses.
    """
    guarded = {
        path
        for path, file in files.items()
        if file.source.mentions(("__CCE__",))
        and any(each.name == _INTERFACES for each in file.source.includes.values())
    }
    source, edits, includes = next(iter(files.values()))
    needing = _with_includers(files, guarded)
    if part := next((each for each in source.unconditional if includes.get(each) in needing), None):
        start = source.text.rfind("\n", 0, source.includes[part].span[0]) + 1
        line = source.text.count("\n", 0, start) + 1
        edits.append((start, start, f'#include "{_INTERFACES}"\n#line {line}\n'))


def _opening(file: _File) -> tuple[str, ...]:
    headers = []
    source = file.source
    for part in source.parts:
        if part.directive is None and not source.tokens(part):
            continue
        include = source.includes.get(part)
        if not include or part in file.includes or not (MODEL_INCLUDE / include.name).is_file():
            break
        headers.append(include.name)
    return tuple(headers)


def _certain_paths(files: dict[str, _File]) -> list[str]:
    """The source, and what it includes outside every condition."""
    reached = [next(iter(files))]
    for path in reached:
        source, _, includes = files[path]
        headers = dict.fromkeys(includes[part] for part in source.unconditional if part in includes)
        reached.extend([header for header in headers if header not in reached])
    return reached


def _certain_code(sources: Iterable[Source]) -> Iterator[CppCode]:
    """What the unit says about kernels outside every condition and macro."""
    for source in sources:
        if source.mentions(KERNEL_WORDS):
            yield code_of(source, source.unconditional)


def _scan(source: str, quoted: Sequence[str], searched: Sequence[str], rules: CoreRules) -> dict[str, _File]:
    return {
        path: _File(read, rewrite(read, qualifiers=rules.qualifiers, stub=rules.stub), includes)
        for path, read, includes in _walk(source, quoted, searched)
    }


def sources_of(source: str, quoted: Sequence[str], searched: Sequence[str]) -> list[Source]:
    return [read for _, read, _ in _walk(source, quoted, searched)]


def _walk(
    source: str, quoted: Sequence[str], searched: Sequence[str]
) -> Iterator[tuple[str, Source, dict[Part, str]]]:
    """Every file that the source could include, whatever the preprocessor decides; the source comes first.

    Each comes after its real path, and before those of the files that it includes.
    """
    seen = set()
    pending = [source]
    while pending:
        name = pending.pop()
        path = os.path.realpath(name)
        if path in seen:
            continue
        seen.add(path)
        read = Source(_read(name), name)
        includes = {}
        beside = str(Path(name).parent)
        for part, (header, in_quotes, _) in read.includes.items():
            folders = [beside, *quoted, *searched] if in_quotes else searched
            # Most are misses, and pathlib is slow.
            if folder := next((f for f in folders if os.path.isfile(os.path.join(f, header))), None):  # noqa: PTH113, PTH118
                place = Path(folder, header)
                includes[part] = os.path.realpath(place)
                pending.append(str(place))
        yield path, read, includes


def _read(name: str) -> str:
    try:
        data = Path(name).read_bytes()
    except OSError as error:
        raise DriverError(f"{name}: {error.strerror}") from None
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise DriverError(f"{name}:1:1: the file is UTF-16, which no compiler reads\n  save it as UTF-8")
    return data.decode("utf-8-sig", "surrogateescape")


def _text_of_copy(file: _File, files: dict[str, _File], copies: dict[str, Path]) -> str:
    source, edits = file.source, list(file.edits)
    for part, path in file.includes.items():
        include = source.includes[part]
        if path in copies:
            edits.append((*include.span, f'"{copies[path]}"'))
        elif include.quoted and Path(source.name).parent.joinpath(include.name).is_file():
            edits.append((*include.span, f'"{Path(files[path].source.name).absolute()}"'))
    quoted = source.name.replace("\\", "\\\\").replace('"', '\\"')
    return f'#line 1 "{quoted}"\n{edited(source.text, edits)}'
