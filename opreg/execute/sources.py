"""Gathers the project's files that a compile step could read, for a worker with no shared file system."""

from __future__ import annotations

import posixpath
from pathlib import Path

from opreg.files import HEADERS, walk_files
from opreg.files.cpp.lexer import Source
from opreg.plan import Step


def gather_sources(step: Step, root: Path) -> dict[str, bytes]:
    """The inputs, and whatever they name in an `#include`. A macro can name any header, so those go too."""
    folders = [folder for folder in step.search if not folder.startswith("/")]
    waiting = [path for path in step.inputs if not path.startswith("/")]
    waiting += [path for folder in folders for path in walk_files(root, folder) if path.endswith(HEADERS)]
    files: dict[str, bytes] = {}
    while waiting:
        path = posixpath.normpath(waiting.pop())
        if path in files or path.startswith("/") or not (root / path).is_file():
            continue
        files[path] = (root / path).read_bytes()
        if b"\0" in files[path]:  # an object or a library
            continue
        source = Source(files[path].decode("utf-8-sig", "surrogateescape"))
        names = [include.name for include in source.includes.values()]
        waiting += [
            posixpath.join(base, name) for name in names for base in (posixpath.dirname(path), *folders)
        ]
    return files
