"""The Ascend C backend. It routes each hook to the family of the operator: see families.py."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from opreg.document import Document
from opreg.errors import Problem
from opreg.hardware import Soc
from opreg.hookspecs import Context, hookimpl
from opreg.model import Defaults, Existing, Operator, Variant
from opreg.plan import Exportable, Harness, Unit
from opreg.settings import Settings

from .families import family_name, family_of, unread_keys
from .schema import SCHEMA
from .tilings import tilings


@hookimpl
def opreg_schema() -> Mapping[str, Mapping[str, Any]]:
    return SCHEMA


@hookimpl
def opreg_starters() -> Mapping[str, Path]:
    folders = sorted(
        Path(__file__).parent.glob("starters/*/"), key=lambda each: (each.name != "formula", each)
    )
    return {folder.name: folder for folder in folders}


@hookimpl
def opreg_import(folder: Path, settings: Settings, soc: Soc | None) -> Iterable[Existing]:
    from .kernel.adopt import existing_operators

    return existing_operators(folder, settings, soc)


@hookimpl
def opreg_defaults(document: Document) -> Defaults | None:
    return family_of(document).defaults(document)


@hookimpl
def opreg_validate(operator: Operator, context: Context) -> Iterable[Problem]:
    return list(unread_keys(operator.document)) or family_of(operator.document).validate(operator, context)


@hookimpl
def opreg_units(operator: Operator, variant: Variant, context: Context) -> Iterable[Unit]:
    units = list(family_of(operator.document).units(operator, variant, context))
    # A hand-written kernel's family reads from its source whether the two kinds of core meet.
    mixed = any({"cube", "vector"} <= set(unit.flags.cores) for unit in units)
    if mixed and context.toolchain.release and family_name(operator.document) != "kernel":
        from .launch_stub import require_launch_stub

        require_launch_stub(context)
    return units


@hookimpl
def opreg_export(operator: Operator, variant: Variant, context: Context) -> Exportable:
    from .export import exportable

    return exportable(operator, variant, context)


@hookimpl
def opreg_checks(operator: Operator, context: Context) -> Harness | None:
    return family_of(operator.document).checks(operator, context)


@hookimpl
def opreg_tilings(operator: Operator, context: Context) -> Iterable[Mapping[str, Any]]:
    return tilings(operator, context.soc)
