"""Finds a real TileLang. The fork and mainline share their name, so they are told apart by their files."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opreg.errors import UserError
from opreg.hookspecs import Context

FORK, MAINLINE = "fork", "mainline"

_MARKERS = {FORK: "language/ascend_tile.py", MAINLINE: "ascend/language/kernel.py"}


class Install(NamedTuple):
    """A `tilelang` package, and a Python that has what it needs."""

    dialect: str
    package: Path
    python: str

    def beside(self, name: str) -> Path:
        """A folder that a wheel keeps inside the package, and a checkout beside it."""
        return next(
            (base / name for base in (self.package, self.package.parent) if (base / name).exists()),
            self.package / name,
        )

    @property
    def identity(self) -> str:
        """The same wherever the same build is installed."""
        digest = hashlib.sha256((self.package / _MARKERS[self.dialect]).read_bytes())
        for folder in ("lib", "build"):
            for library in sorted(self.beside(folder).glob("libtilelang*.so")):
                with library.open("rb") as file:
                    digest.update(f"{library.stat().st_size}".encode() + file.read(65536))
        return f"tilelang {self.dialect} {digest.hexdigest()[:16]}"


def _at(context: Context, folder: Path, python: str) -> Iterator[Install]:
    for dialect, marker in _MARKERS.items():
        if context.exists(str(folder / "tilelang" / marker)):
            yield Install(dialect, folder / "tilelang", python)


def _named(context: Context) -> list[Install]:
    settings = context.settings
    path = settings.root / settings.added["tilelang"]
    prefix = path.parent.parent if path.is_file() else path
    python = str(
        path
        if path.is_file()
        else prefix / "bin/python"
        if (prefix / "bin/python").exists()
        else sys.executable
    )
    folders = [prefix, prefix.parent, *sorted(prefix.glob("lib*/python3*/*-packages"))]
    # A checkout is on the path of the Python that `set_env.sh` prepared.
    folders += (
        [Path(settings.environ["TL_ROOT"])] if path.is_file() and settings.environ.get("TL_ROOT") else []
    )
    if found := [install for folder in folders for install in _at(context, folder, python)]:
        return found
    remedy = "name the Python of an environment that has it, or the folder that holds the package"
    raise UserError(f"tilelang={settings.added['tilelang']} has no TileLang for Ascend", remedy=remedy)


def find(context: Context, dialect: str) -> Install | None:
    """By `tilelang=`, then by TL_ROOT, then on opreg's own path. Raises UserError if `tilelang=` has none."""
    settings = context.settings
    folders = [settings.environ.get("TL_ROOT", ""), *sys.path]
    others = [
        install for folder in folders if folder for install in _at(context, Path(folder), sys.executable)
    ]
    named = _named(context) if settings.added["tilelang"] else []
    return next((install for install in (*named, *others) if install.dialect == dialect), None)
