"""Gets a kernel out of a TileLang script, and matches its parameters with an operator's tensors."""

from __future__ import annotations

import ast
import builtins
import importlib
import importlib.util
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any


class _Deferred(ModuleType):
    """A module that is imported when it is first used. A script needs torch only for its own tests."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(self.__name__), name)


def _import(name: str, *context: Any, **keywords: Any) -> Any:
    package = name.partition(".")[0]
    if package in ("torch", "torch_npu") and package not in sys.modules:
        members = context[2] if len(context) > 2 else None
        deferred = _Deferred(name if members else package)
        # For `import torch.nn.functional as F`, and for `from torch import nn`.
        owner = deferred
        for part in [] if members else name.split(".")[1:]:
            vars(owner)[part] = owner = _Deferred(f"{owner.__name__}.{part}")
        vars(deferred).update({each: _Deferred(f"{name}.{each}") for each in members or ()})
        return deferred
    return builtins.__import__(name, *context, **keywords)


def _is_definition(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return all(
            isinstance(each, ast.Constant | ast.Tuple | ast.List | ast.Load)
            for each in ast.walk(statement.value)
        )
    return isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)


def _is_host_setting(statement: ast.stmt) -> bool:
    """Such as `torch.set_default_device("npu")`."""
    return isinstance(statement, ast.Expr) and ast.unparse(statement).startswith(("torch.", "torch_npu."))


def load(path: Path, entry: str, source: bytes | None = None) -> dict[str, Any]:
    """The script's names. After `entry` only definitions run, so a test at its end does not."""
    source = path.read_bytes() if source is None else source
    tree = ast.parse(source, str(path))
    last = max(
        (i for i, each in enumerate(tree.body) if getattr(each, "name", None) == entry),
        default=len(tree.body),
    )
    tree.body = [
        each
        for i, each in enumerate(tree.body)
        if (i <= last and not _is_host_setting(each)) or _is_definition(each)
    ]
    names = {
        "__name__": path.stem,
        "__file__": str(path),
        "__source__": importlib.util.decode_source(source),
        "__builtins__": {**vars(builtins), "__import__": _import},
    }
    saved = sys.argv, sys.path
    sys.argv, sys.path = [str(path)], [str(path.parent), *sys.path]
    try:
        exec(compile(tree, str(path), "exec", dont_inherit=True), names)
    finally:
        sys.argv, sys.path = saved
    return names


def match(
    parameters: Sequence[str], results: Sequence[str], inputs: Sequence[str], outputs: Sequence[str]
) -> dict[str, str]:
    """The operator's tensor for each of a kernel's tensor parameters, workspaces aside.

    They match by name if all do, in any letter case. Otherwise the `results`, which `out_idx` lists, take the
    last outputs, and the others take the remaining tensors in order. Raises ValueError.
    """
    tensors = list(dict.fromkeys([*inputs, *outputs]))
    if len(parameters) != len(tensors) or len(results) > len(tensors) - len(inputs):
        raise ValueError(
            f"the kernel has the tensors {', '.join(parameters)}, of which out_idx lists {len(results)}, "
            f"but the operator has {', '.join(tensors)}"
        )
    by_name: Mapping[str, str] = {name.lower(): name for name in tensors}
    if sorted(map(str.lower, parameters)) == sorted(by_name):
        return {name: by_name[name.lower()] for name in parameters}
    return dict(zip([*(name for name in parameters if name not in results), *results], tensors, strict=True))
