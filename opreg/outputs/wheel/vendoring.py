"""The Python files that calling an operator needs, which a wheel carries so that it does not depend on opreg."""

from __future__ import annotations

import ast
import importlib.util
from collections.abc import Iterator, Sequence
from pathlib import Path

# What templates/package.py.j2 imports.
_RUNTIME = ("opreg.runtime.shipped", "opreg.runtime.redirect")


def copied_packages(rules: Sequence[str]) -> set[str]:
    """The top-level packages that files are copied from. `rules` are the modules of shape rules."""
    return {name.partition(".")[0] for name in (*_RUNTIME, *rules)}


def vendor(rules: Sequence[str]) -> dict[str, bytes]:
    """The runtime, the modules of shape rules, and all that they import from those packages: by path, unchanged.

    A package that is only on the way to a module becomes empty, since a plugin's would bring the whole build.
    """
    pending = [*_RUNTIME, *rules]
    packages = copied_packages(rules)
    files: dict[str, bytes] = {}
    while pending:
        name = pending.pop()
        source = _source(name) if name.partition(".")[0] in packages else None
        if source is None:
            continue
        is_package = source.name == "__init__.py"
        path = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        if path not in files:
            files[path] = source.read_bytes()
            pending += _imports(files[path], name if is_package else name.rpartition(".")[0])
    return {str(folder / "__init__.py"): b"" for path in files for folder in Path(path).parents} | files


def _source(name: str) -> Path | None:
    """None if the name is not a Python file's, as after `from module import function`."""
    try:
        spec = importlib.util.find_spec(name)
    except ModuleNotFoundError:
        return None
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _imports(source: bytes, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)
