"""A private copy of the Python code that calling an operator needs, so that a wheel does not depend on opreg."""

from __future__ import annotations

import ast
import importlib.util
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

ENTRY = "opreg.runtime.shipped"


def vendor(modules: Iterable[str], prefix: str) -> dict[str, bytes]:
    """The modules and all that they import from their own packages, by path, made to import from `prefix`.

    A package that is only on the way to a module becomes empty, since a plugin's would bring the whole build.
    """
    pending = [ENTRY, *modules]
    packages = {name.partition(".")[0] for name in pending}
    own_import = re.compile(rf"^(\s*from )((?:{'|'.join(map(re.escape, packages))})\b)", re.MULTILINE)
    files: dict[str, bytes] = {}
    while pending:
        name = pending.pop()
        source = _source(name) if name.partition(".")[0] in packages else None
        if source is None:
            continue
        is_package = source.name == "__init__.py"
        path = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        if path not in files:
            text = source.read_text(encoding="utf-8")
            files[path] = own_import.sub(rf"\1{prefix}.\2", text).encode()
            pending += _imports(text, name if is_package else name.rpartition(".")[0])
    return {str(folder / "__init__.py"): b"" for path in files for folder in Path(path).parents} | files


def _source(name: str) -> Path | None:
    """None if the name is not a module's, as after `from module import function`."""
    try:
        spec = importlib.util.find_spec(name)
    except ModuleNotFoundError:
        return None
    return Path(spec.origin) if spec and spec.origin else None


def _imports(text: str, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)
