"""File operations that stay right when a process is killed or a disk fills."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

# In the build folder.
STATE = ".opreg"  # what opreg remembers between builds
RESULTS = ("results.json", "junit.xml")
COVERAGE = "coverage.xml"

HEADERS = (".h", ".hh", ".hpp", ".inc")


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one. A file that already has the content is not touched."""
    with contextlib.suppress(OSError):
        if path.read_bytes() == content:
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident():x}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def walk(root: Path, folder: str) -> Iterator[tuple[str, list[str]]]:
    """Each folder at or below `folder`, with its files. Paths start with `folder`.

    Hidden folders, caches and build folders are left out."""
    top = os.path.join(root, folder)  # noqa: PTH118
    project = _identity(root)
    seen = set()
    for current, folders, files in os.walk(top, followlinks=True):
        identity = _identity(current)
        if identity in seen or (current != top and STATE in folders):  # reached again, or a build folder
            folders.clear()
            continue
        seen.add(identity)
        skipped = ("__pycache__", "build") if identity == project else ("__pycache__",)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in skipped)
        yield folder + current[len(top) :], sorted(name for name in files if name[0] != ".")


def _identity(folder: str | Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = os.stat(folder)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None


def walk_files(root: Path, folder: str) -> list[str]:
    """The path of each file at or below `folder`. The paths start with `folder`."""
    return [f"{current}/{name}" for current, names in walk(root, folder) for name in names]


def remove_files(root: Path, paths: Iterable[str]) -> None:
    """Remove files, then the folders that this leaves empty."""
    folders: set[Path] = set()
    for path in paths:
        with contextlib.suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
            (root / path).unlink()
        folders.update(Path(path).parents[:-1])
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()
