"""Finds a project's registry files by name. Only a pattern that asks for derived operators alone opens any."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from opreg.errors import Location, Problem, UserError, raise_errors, suggest

SUFFIXES = (".yaml", ".yml", ".YAML", ".YML")
# With `backward: auto`, the file of NAME also stands for an operator NAME_backward.
AUTO, DERIVED = "auto", "_backward"

_NAME = r"[A-Za-z][A-Za-z0-9_]{0,99}"


def is_glob(pattern: str) -> bool:
    return any(each in pattern for each in "*?[")


def candidates(name: str) -> list[str]:
    """The paths that an operator's file could have."""
    return [f"registry/{name}{suffix}" for suffix in SUFFIXES]


def sources(name: str) -> list[str]:
    """The paths that could hold the operator, or the one that it is derived from."""
    return [path for each in dict.fromkeys((name, name.removesuffix(DERIVED))) for path in candidates(each)]


def has_file(root: Path, name: str) -> bool:
    return "/" not in name and bool(_existing(root, name))


def forward_of(root: Path, name: str) -> str | None:
    """The operator whose file must derive this one, if it has no file of its own."""
    forward = name.removesuffix(DERIVED)
    return forward if forward != name and not has_file(root, name) and has_file(root, forward) else None


def all_names(root: Path) -> list[str]:
    """The name of every operator that has a file. Hidden files, such as editors' locks, are passed over."""
    try:
        files = os.listdir(root / "registry")  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        remedy = "run this in a project's folder; `opreg init` starts one"
        raise UserError(f"there is no registry/ folder in {root}", remedy=remedy) from None
    return sorted(
        {file.rpartition(".")[0] for file in files if file.endswith(SUFFIXES) and file[0] not in ".~"}
    )


def select_names(root: Path, patterns: Sequence[str]) -> list[str]:
    """The names that `op=` selects. Raises UserError for a pattern that matches nothing."""
    if not patterns:
        if names := all_names(root):
            return names
        raise UserError(
            "registry/ holds no operator", remedy="add registry/NAME.yaml, or run `opreg new NAME`"
        )
    selected: list[str] = []
    problems = []
    for pattern in patterns:
        if has_file(root, pattern) or forward_of(root, pattern):
            selected.append(pattern)
            continue
        known = all_names(root)
        matches = [name for name in known if fnmatchcase(name, pattern)]
        matches += [
            name + DERIVED
            for name in known
            if fnmatchcase(name + DERIVED, pattern)
            and not fnmatchcase(name, pattern)
            and _derives(root, name)
        ]
        selected += matches
        if not matches:
            problems.append(Problem(f"op={pattern} matches no operator", remedy=suggest(pattern, known)))
    raise_errors(problems)
    return list(dict.fromkeys(selected))


def find_file(root: Path, name: str) -> str:
    """The one file of an operator. Raises UserError."""
    files = _existing(root, name)
    if not files:
        raise UserError(f'there is no operator "{name}"', remedy=suggest(name, all_names(root)))
    if len(files) > 1:
        remedy = f"it is also defined at {Location(files[0])}; keep one of the two"
        raise UserError(f'the operator "{name}" is defined twice', Location(files[1]), remedy)
    if not re.fullmatch(_NAME, name):
        remedy = "rename the file: use ASCII letters, digits and underscores, and start with a letter"
        raise UserError(
            f'"{name}" cannot name an operator, as C++ could not take it', Location(files[0]), remedy
        )
    return files[0]


def _derives(root: Path, name: str) -> bool:
    from opreg.files.strict_yaml import read_document

    with contextlib.suppress(UserError):
        return read_document(root, find_file(root, name))[0].data.get("backward") == AUTO
    return False


def _existing(root: Path, name: str) -> list[str]:
    files = [file for file in candidates(name) if os.path.lexists(root / file)]
    # On a file system that ignores case, x.yaml and x.YAML are one file.
    return list({file.lower(): file for file in reversed(files)}.values())[::-1]
