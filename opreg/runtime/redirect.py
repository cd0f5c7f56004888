"""Lets the copy of a plugin's shape rule in a wheel find the wheel's other copies.

Such a module says `from opreg.errors import UserError`, and must get the class that the wheel's runtime catches,
whether opreg is installed or not. So it runs with an `__import__` of its own. No other module sees a difference, and
`sys.modules` gains no name outside the wheel's.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Collection, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any


def redirect_imports(home: str, packages: Collection[str]) -> None:
    """In the modules that are loaded below the package `home` from now on, each of `packages` means its copy there."""
    sys.meta_path.insert(0, _Finder(home, packages))


class _Finder:
    def __init__(self, home: str, packages: Collection[str]) -> None:
        self._home, self._packages = home, packages

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{self._home}."):
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, {**vars(builtins), "__import__": self._import})
        return spec

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,  # noqa: A002 - the parameters are those of __import__
        locals: Mapping[str, Any] | None = None,  # noqa: A002
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        package = name.partition(".")[0]
        if level or package not in self._packages:
            return __import__(name, globals, locals, fromlist, level)
        # As `from .opreg.errors import UserError` would, in `home`.
        return __import__(name, {"__package__": self._home}, None, fromlist, 1)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, own_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = own_builtins

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)
