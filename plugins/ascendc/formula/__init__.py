"""Ascend C from a formula."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from opreg.backend import formula_defaults, formula_of
from opreg.document import Document
from opreg.errors import Problem, UnsupportedError, UserError
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Flags, Harness, Unit

from ..launch_stub import cores_may_meet
from ..schedule import block_problems, hint_problems, idle_keys, schedule_of
from .context import template_context
from .launches import launches, launches_context
from .report import variant_facts

INCLUDE = Path(__file__).with_name("include")
TEMPLATES = Path(__file__).with_name("templates")
_KINDS_INCLUDE = Path(__file__).parents[1] / "kinds" / "include"


def defaults(document: Document) -> Defaults:
    return formula_defaults(document)


def validate(operator: Operator, context: Context) -> Iterator[Problem]:
    """The tiles that do not fit this SoC, and the keys of a schedule that its kernels cannot follow."""
    made = []
    for variant in operator.variants:
        try:
            if variant.allows(context.soc):
                made.append(launches(operator, variant, context.soc, teams=cores_may_meet(context)))
        except UserError as error:
            yield from error.problems
        except UnsupportedError:
            continue
    yield from hint_problems(operator, [tensor.name for tensor in operator.tensors])
    if made and not any(each.tiles_rows for each in made):
        yield from idle_keys(operator, ["tile_rows"], "vector kernels that reduce, broadcast or index")
    if any(each.multiplies for each in made):
        from ..matmul.contract import BOUNDS

        for profile in operator.profiles:
            yield from block_problems(operator, profile, BOUNDS)
    elif made:
        yield from idle_keys(operator, ["block", "split_k"], "a formula with `@`")


def units(operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    """One unit, with the variant's kernels and the host code that tiles and launches them."""
    made = launches(operator, variant, context.soc, teams=cores_may_meet(context))
    includes = (INCLUDE, _KINDS_INCLUDE) if made.sorts else (INCLUDE,)
    flags = Flags(includes=tuple(each.as_posix() for each in includes))
    if formula_of(operator).by_rows:
        template, values = "formula.asc.j2", template_context(made.designs[0])
    else:
        template, values = "tensors.asc.j2", launches_context(made)
    schedule = schedule_of(variant.profile)
    values["schedule"] = schedule
    facts = variant_facts(made) | {"cores": schedule.cores_of(context.soc.vector_cores)}
    unit = Unit(f"{variant.name}.asc", TEMPLATES / template, values, "device", flags, facts)
    if made.multiplies:
        from ..matmul.contract import with_products

        return with_products(unit, made.lowered, variant, context)
    return [unit]


def checks(operator: Operator, context: Context) -> Harness:
    return Harness()
