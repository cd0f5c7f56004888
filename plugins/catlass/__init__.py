"""The CATLASS backend. Its modules are imported when a hook needs them, since every build imports this one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from opreg.backend import matmul_harness
from opreg.document import Document
from opreg.errors import Problem
from opreg.hookspecs import Context, hookimpl
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Exportable, Harness, Unit
from opreg.settings import Setting

_HERE = Path(__file__).parent


@hookimpl
def opreg_settings() -> Iterable[Setting]:
    return [Setting("catlass", "the folder of a CATLASS checkout", path=True)]


@hookimpl
def opreg_schema() -> Mapping[str, Mapping[str, Any]]:
    from .keys import schema

    return schema()


@hookimpl
def opreg_defaults(document: Document) -> Defaults:
    from .keys import defaults

    return defaults(document)


@hookimpl
def opreg_validate(operator: Operator, context: Context) -> Iterable[Problem]:
    from .rules import validate

    return validate(operator, context)


@hookimpl
def opreg_units(operator: Operator, variant: Variant, context: Context) -> Iterable[Unit]:
    from .units import units

    return units(operator, variant, context)


@hookimpl
def opreg_export(operator: Operator, variant: Variant, context: Context) -> Exportable:
    from .units import exportable

    return exportable(operator, variant, context)


@hookimpl
def opreg_checks(operator: Operator, context: Context) -> Harness:
    from .records import catalogue

    kind, harness = catalogue().kinds[str(operator.kind)], matmul_harness(operator)
    if kind.reference:
        harness = replace(harness, reference=f"{__name__}.reference:{kind.reference}")
    if kind.axes:
        harness = replace(harness, cases=f"{__name__}.cases:batched")
    return harness


@hookimpl
def opreg_design(operator: Operator) -> Iterable[Unit]:
    from .records import catalogue

    values = {"definition": catalogue().kinds[str(operator.kind)].definition}
    return [
        Unit(f"{operator.name}.md", _HERE / "templates/design.md.j2", values),
        Unit(f"{operator.name}.README.md", _HERE / "templates/readme.md.j2", values),
    ]


@hookimpl
def opreg_tilings(operator: Operator, context: Context) -> Iterable[Mapping[str, Any]]:
    from .tilings import tilings

    return tilings(operator, context.soc)


@hookimpl
def opreg_starters() -> Mapping[str, Path]:
    return {folder.name: folder for folder in sorted(_HERE.glob("starters/*/"))}
