"""The apace backend. Its modules are imported when a hook needs them, since every build imports this one."""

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

_HERE = Path(__file__).parent


@hookimpl
def opreg_settings() -> Iterable[Setting]:
    return [Setting("apace", "the folder of apace, or of ops-transformer", path=True)]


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
def opreg_steps(
    operator: Operator, variants: Sequence[Variant], library: str, context: Context
) -> Iterable[Step]:
    from .linking import steps

    return steps(library, context)


@hookimpl
def opreg_checks(operator: Operator, context: Context) -> Harness:
    from .keys import keys_of

    tilings = map(keys_of(operator).tiling_for, operator.profiles)
    return Harness(
        launcher=f"{__name__}.launcher:FusionLauncher",
        reference=f"{__name__}.reference:golden",
        cases=f"{__name__}.cases:cases",
        options={
            "launcher": list(context.settings.launcher),
            "timeout": context.settings.timeout,
            "only_starts_ranks": True,
            "fp4": keys_of(operator).fp4,
            "local_matmul": [tiling.get("local_matmul", 0) for tiling in tilings],
        },
    )


@hookimpl
def opreg_design(operator: Operator) -> Iterable[Unit]:
    from .keys import keys_of

    keys = keys_of(operator)
    shown = {"kind": keys.kind, "scales": keys.scales, "fp4": keys.fp4}
    return [Unit(f"{operator.name}.md", _HERE / "templates/design.md.j2", shown)]


@hookimpl
def opreg_starters() -> Mapping[str, Path]:
    from .kinds import KINDS

    return {name: _HERE / "starters" / name for name in KINDS}
