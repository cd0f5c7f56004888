"""The Python modules that a reference or a `data` function loads, on which a verdict therefore depends."""

from __future__ import annotations

import os
import site
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from opreg.execute.record import SOUGHT

# A check is signed with opreg's own code, and with the versions of Python and of these packages.
_OWN = ("opreg", "opreg_plugins")
_VERSIONED = ("numpy", "ml_dtypes", "torch")


class _Witness:
    """Sees every file that the process runs as Python, and every name that it tries to import.

    `sys.modules` alone misses a file that is run by its path, and an import that is undone or that fails.
    """

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._new: list[str] = []
        sys.addaudithook(self._hear)
        sys.meta_path.insert(0, self)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self._note(getattr(arguments[0], "co_filename", None))
        elif event == "import":  # it has a file only for an extension module
            self._note(arguments[1])
        elif event == "open" and str(arguments[0]).endswith((".py", ".pyc")):
            is_read = arguments[2] & os.O_ACCMODE == os.O_RDONLY
            if is_read and "__pycache__" not in str(arguments[0]):
                self._note(arguments[0])

    def _note(self, file: object) -> None:
        if isinstance(file, str | Path):
            path = os.path.abspath(file)  # noqa: PTH100
            if self._is_new(path) and (holder := _holder(path)):
                self._new.append(holder)

    def _is_new(self, path: str) -> bool:
        if path in self._seen:
            return False
        self._seen.add(path)
        return not _is_signed(path)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Notes where a new file would answer this import, and leaves the finding to the other finders."""
        package = name.partition(".")[0]
        if package in (*_OWN, *_VERSIONED) or package in sys.stdlib_module_names:
            return
        for folder in sys.path if path is None else path:
            stem = Path(str(folder), name.rpartition(".")[2]).absolute()
            for place in (f"{stem}.py", f"{stem}/__init__.py"):
                if not os.path.exists(place):  # noqa: PTH110
                    self._new.append(SOUGHT + place)

    def take(self) -> list[str]:
        """Modules that were loaded before the watch began count too."""
        for module in list(sys.modules.values()):
            self._note(getattr(module, "__dict__", {}).get("__file__"))
        new, self._new = self._new, []
        return new


@cache
def watch_modules() -> _Witness:
    """Start to note modules. It slows the process a little, so call it only before a user's code runs."""
    return _Witness()


def take_modules() -> list[str]:
    """The files loaded since the last call, and after `SOUGHT` the places where none was found."""
    return watch_modules().take() if watch_modules.cache_info().currsize else []


def _holder(file: str) -> str | None:
    """The file, or the archive that holds it. Code that was compiled from a string has neither."""
    path = Path(file)
    return next((str(each) for each in (path, *path.parents) if os.path.isfile(each)), None)  # noqa: PTH113


def _is_signed(file: str) -> bool:
    packages, installed, standard = _folders()
    return file.startswith(packages) or (file.startswith(standard) and not file.startswith(installed))


@cache
def _folders() -> tuple[tuple[str, ...], tuple[str, ...], str]:
    """Those of the packages that a check is signed with, of all installed ones, and of Python's library."""
    sites = [
        *site.getsitepackages(),
        *(p for p in sys.path if p.endswith(("site-packages", "dist-packages"))),
    ]
    packages = [f"{folder}/{name}/" for folder in sites for name in _VERSIONED]
    packages += [f"{folder}/" for name in _OWN for folder in getattr(sys.modules.get(name), "__path__", ())]
    return tuple(packages), tuple(f"{folder}/" for folder in sites), f"{sysconfig.get_path('stdlib')}/"
