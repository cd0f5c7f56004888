"""The Ascend C backend. Each family of operators is a subpackage, and this module routes the hooks to it.

A family has `SCHEMA`, in the form of `opreg_schema`, and `KINDS`, the values of `kind` that it generates.
Its functions `defaults`, `validate`, `units`, `steps` and `checks` take the arguments of the hooks of those
names, in order. Only `units` is required.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from opreg.document import Document
from opreg.errors import Problem, UserError, suggest
from opreg.hookspecs import Context, hookimpl
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Harness, Step, Unit

# The keys that only some families read: those families, and what the key needs.
_READERS = {
    "tile_length": (("formula",), "a kernel that is generated from a `formula`"),
    "matmuls": (("matmul", "kernel"), "`kind: matmul` or a hand-written `kernel`"),
    "aclnn": (("aclnn",), "`kind: aclnn`"),
    "kernel": (("kernel",), "an operator without `kind`, since a kind brings its own kernel"),
}


@cache
def _families() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    return {name: importlib.import_module(f"{__name__}.{name}") for name in names}


def _family(document: Document) -> ModuleType:
    data = document.data
    kinds = {kind: family for family in _families().values() for kind in getattr(family, "KINDS", ())}
    if "kind" in data:
        if data["kind"] not in kinds:
            raise UserError(
                f'unknown kind "{data["kind"]}"', document.locate("kind"), suggest(data["kind"], kinds)
            )
        return kinds[data["kind"]]
    if "kernel" in data or any("kernel" in profile for profile in data.get("profiles", {}).values()):
        return _families()["kernel"]
    if "formula" in data:
        return _families()["formula"]
    remedy = "add one of them, such as `formula: y = x + 1`"
    raise UserError("the operator has no formula, kernel or kind", document.locate(), remedy)


def _unread_keys(document: Document) -> Iterator[Problem]:
    """The keys of other families, which this one would silently ignore."""
    family = _family(document).__name__.rpartition(".")[2]
    profiles = [(("profiles", name), keys) for name, keys in document.data.get("profiles", {}).items()]
    for path, keys in [((), document.data), *profiles]:
        for key, (readers, needs) in _READERS.items():
            if key in keys and family not in readers:
                place = document.locate(*path, key, key=True)
                yield Problem(f'"{key}" has no meaning here', place, f"remove it: it is for {needs}")


def _ask(document: Document, function: str, *arguments: object) -> Any:
    answer = getattr(_family(document), function, None)
    return answer(*arguments) if callable(answer) else None


@hookimpl
def opreg_schema() -> Mapping[str, Mapping[str, Any]]:
    schemas = [getattr(family, "SCHEMA", {}) for family in _families().values()]
    return {
        level: {key: rule for schema in schemas for key, rule in schema.get(level, {}).items()}
        for level in ("operator", "profile")
    }


@hookimpl
def opreg_starters() -> Mapping[str, Path]:
    folders = sorted(
        Path(__file__).parent.glob("starters/*/"), key=lambda each: (each.name != "formula", each)
    )
    return {folder.name: folder for folder in folders}


@hookimpl
def opreg_defaults(document: Document) -> Defaults | None:
    return cast("Defaults | None", _ask(document, "defaults", document))


@hookimpl
def opreg_validate(operator: Operator, context: Context) -> Iterable[Problem]:
    return (
        list(_unread_keys(operator.document)) or _ask(operator.document, "validate", operator, context) or ()
    )


@hookimpl
def opreg_units(operator: Operator, variant: Variant, context: Context) -> Iterable[Unit]:
    return _ask(operator.document, "units", operator, variant, context) or ()


@hookimpl
def opreg_steps(
    operator: Operator, variants: Sequence[Variant], library: str | None, context: Context
) -> Iterable[Step]:
    return _ask(operator.document, "steps", operator, variants, library, context) or ()


@hookimpl
def opreg_checks(operator: Operator, context: Context) -> Harness | None:
    return cast("Harness | None", _ask(operator.document, "checks", operator, context))


@hookimpl
def opreg_tilings(operator: Operator) -> Iterable[Mapping[str, Any]]:
    from .tilings import tilings

    return tilings(operator)
