"""`kernel:` for TileLang: a function under `tilelang.jit` in operators/NAME/, and the arguments that it gets."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opreg.backend import check_expression
from opreg.document import Document, KeyPath
from opreg.errors import Location, Problem, UserError, raise_errors, suggest
from opreg.expressions import Expression
from opreg.hardware import find_dtype, suggest_dtype
from opreg.model import Operator, Variant

from .keys import KernelKeys, options_of


def dtype_names(variant: Variant) -> dict[str, str]:
    """The arguments that give a type: `dtype` for the first tensor's, and `x_dtype` for that of x."""
    return {
        "dtype": variant.dtype.name,
        **{f"{name}_dtype": each.name for name, each in variant.dtypes.items()},
    }


def describe(operator: Operator, variant: Variant, root: Path) -> dict[str, Any]:
    """The `script`, its `entry`, and for each of its `args` an expression. Raises UserError."""
    document = operator.document
    kernels = options_of(operator, variant).kernels

    def giver(key: str) -> KernelKeys:
        """The profile's `kernel` if it has the key, or else the file's."""
        return kernels[-1] if getattr(kernels[-1], key) is not None else kernels[0]

    def path(key: str) -> KeyPath:
        return (*giver(key).path, key)

    source = giver("source").source
    if source is None:
        raise UserError(
            "the kernel has no source", document.locate(*path("source")), "add `source: kernel.py`"
        )
    script = f"{operator.folder}/{source}"
    functions = _functions(root, script, document.locate(*path("source")))
    entry = giver("entry").entry or (next(iter(functions)) if len(functions) == 1 else "")
    if isinstance(entry, Mapping):
        entry = _entries(document, path("entry"), entry).get(variant.dtype.name, "")
    if entry not in functions:
        message = (
            f'{script} has no function "{entry}" under tilelang.jit'
            if entry
            else f"the kernel needs an entry for {variant.dtype.name}"
        )
        raise UserError(message, document.locate(*path("entry")), suggest(entry, functions))
    signature = functions[entry].args
    names = [each.arg for each in (*signature.args, *signature.kwonlyargs)]
    given: dict[str, Any] = {}
    problems = []
    for kernel in kernels:
        listed = kernel.args or {}
        if not isinstance(listed, Mapping) and len(listed) > len(names):
            raise UserError(
                f"{entry} takes {len(names)} arguments, not {len(listed)}",
                document.locate(*kernel.path, "args"),
            )
        for key, text in listed.items() if isinstance(listed, Mapping) else enumerate(listed):
            name, place = names[key] if isinstance(key, int) else key, (*kernel.path, "args", key)
            if name not in names:
                problems.append(
                    document.problem(place, f'{entry} has no parameter "{name}"', suggest(name, names))
                )
            elif text not in dtype_names(variant):
                problems += check_expression(operator, Expression.parse(text, document.locate(*place)), place)
            given[name] = text
    known = {
        name.lower(): name
        for name in (*operator.dimensions, *(a.name for a in operator.attrs), *dtype_names(variant))
    }
    given = {**{name: known[name.lower()] for name in names if name.lower() in known}, **given}
    required = signature.args[: len(signature.args) - len(signature.defaults)]
    required += [
        each for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if not default
    ]
    problems += [
        document.problem(
            path("args"), f'{entry} needs "{each.arg}"', f"give it, as in `args: {{{each.arg}: 128}}`"
        )
        for each in required
        if each.arg not in given
    ]
    raise_errors(problems)
    return {"script": script, "entry": entry, "args": given}


def _entries(document: Document, path: KeyPath, given: Mapping[str, str]) -> dict[str, str]:
    """The functions by the canonical name of their dtype. Raises UserError."""
    entries: dict[str, str] = {}
    for spelling, function in given.items():
        dtype, place = find_dtype(spelling), document.locate(*path, spelling, key=True)
        if dtype is None:
            raise UserError(f'unknown dtype "{spelling}"', place, suggest_dtype(spelling))
        if dtype.name in entries:
            raise UserError(f"{dtype.name} has two entries", place, "remove one")
        entries[dtype.name] = function
    return entries


def _functions(root: Path, script: str, place: Location) -> dict[str, ast.FunctionDef]:
    try:
        tree = ast.parse((root / script).read_bytes(), script)
    except OSError as error:
        nearby = [each.name for each in (root / script).parent.glob("*.py")]
        raise UserError(
            f"cannot read {script}: {error.strerror}", place, suggest(Path(script).name, nearby)
        ) from None
    except (SyntaxError, ValueError) as error:
        location = Location(script, getattr(error, "lineno", 1) or 1, getattr(error, "offset", 1) or 1)
        raise UserError(
            getattr(error, "msg", str(error)), location, "a TileLang kernel is a Python file"
        ) from None
    return {
        node.name: node
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
        and any(
            ast.unparse(getattr(each, "func", each)).rpartition(".")[2] == "jit"
            for each in node.decorator_list
        )
    }


def unused_keys(operator: Operator, variant: Variant) -> Iterator[Problem]:
    """The keys of generated kernels, where a hand-written one would silently ignore them."""
    for path in options_of(operator, variant).generator_keys:
        message = f'"{path[-1]}" does not apply to a hand-written kernel'
        yield Problem(message, operator.document.locate(*path, key=True), "pass sizes in its `args`")
