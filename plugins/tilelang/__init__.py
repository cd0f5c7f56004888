"""The TileLang backend. Its modules are imported when a hook needs them, since every build imports this one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from opreg.document import Document
from opreg.errors import Problem
from opreg.hookspecs import Context, hookimpl
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Harness, Step, Unit
from opreg.settings import Setting


@hookimpl
def opreg_settings() -> Iterable[Setting]:
    return [Setting("tilelang", "the folder of a TileLang for Ascend, or its Python", path=True)]


@hookimpl
def opreg_schema() -> Mapping[str, Mapping[str, Any]]:
    from .schema import SCHEMA

    return SCHEMA


@hookimpl
def opreg_starters() -> Mapping[str, Path]:
    return {folder.name: folder for folder in sorted(Path(__file__).parent.glob("starters/*/"))}


@hookimpl
def opreg_defaults(document: Document) -> Defaults:
    from .planning import defaults

    return defaults(document)


@hookimpl
def opreg_validate(operator: Operator, context: Context) -> Iterable[Problem]:
    from .planning import validate

    return validate(operator, context)


@hookimpl
def opreg_units(operator: Operator, variant: Variant, context: Context) -> Iterable[Unit]:
    from .planning import units

    return units(operator, variant, context)


@hookimpl
def opreg_steps(operator: Operator, variants: Sequence[Variant], context: Context) -> Iterable[Step]:
    from .planning import steps

    return steps(operator, variants, context)


@hookimpl
def opreg_checks(operator: Operator, context: Context) -> Harness:
    from .planning import checks

    return checks(operator, context)


@hookimpl
def opreg_tilings(operator: Operator, context: Context) -> Iterable[Mapping[str, Any]]:
    from .planning import tilings

    return tilings(operator, context)
