"""Load a shared library into a process that was not started for it, and may hold an older build."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Protocol

from ..model import Operator

_MISSING = re.compile(r"([^\s/:]+): cannot open shared object file")


class Loadable(Protocol):
    """What loading needs of a `Manifest`, which itself loads a library to infer shapes."""

    @property
    def operator(self) -> Operator: ...
    @property
    def target(self) -> str: ...
    @property
    def library(self) -> str | None: ...
    @property
    def environment(self) -> Mapping[str, str]: ...
    @property
    def root(self) -> Path: ...
    @property
    def opened(self) -> dict[str, str]: ...


def load_library(name: str, manifest: Loadable) -> ctypes.CDLL:
    """Raises OSError. Variables of the manifest's environment that the process lacks are set first.

    A manifest keeps the library that it was first given, whatever a later build does to the file.
    """
    for key, value in manifest.environment.items():
        if key != "LD_LIBRARY_PATH":
            os.environ.setdefault(key, value)
    process = ctypes.CDLL(None)
    # The loader prefers an ACL in the global scope, such as torch_npu's CANN or another copy of the model, to
    # the one that a library was linked with. Its launches would then go where its caller does not look.
    foreign = hasattr(process, "aclInit" if manifest.target == "host" else "opregHostEvidence")
    mode = os.RTLD_DEEPBIND if foreign else os.RTLD_LOCAL
    folders = manifest.environment.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    spelling = manifest.opened.get(name) or _fresh_spelling(name)
    library = _load(spelling, [manifest.root / each for each in folders if each], mode, set())
    manifest.opened[name] = spelling
    return library


@cache
def _builds_seen(name: str) -> list[int]:
    return []


def _fresh_spelling(name: str) -> str:
    """The loader answers a path that it knows without a look at the file, so a rebuild needs a new spelling."""
    path = Path(name)
    if not path.is_absolute():
        return name
    seen, inode = _builds_seen(name), path.stat().st_ino
    if inode not in seen:
        seen.append(inode)
    return f"{path.parent}/{'./' * seen.index(inode)}{path.name}"


def _load(name: str, folders: list[Path], mode: int, tried: set[str]) -> ctypes.CDLL:
    """The loader reads LD_LIBRARY_PATH only at start-up, so what it misses is loaded first, by its path."""
    while True:
        try:
            return ctypes.CDLL(name, mode)
        except OSError as error:
            match = _MISSING.match(str(error))
            missing = match[1] if match and match[1] not in tried else ""
            path = next((folder / missing for folder in folders if (folder / missing).is_file()), None)
            if path is None:
                raise
            tried.add(missing)
            _load(str(path.absolute()), folders, mode, tried)
