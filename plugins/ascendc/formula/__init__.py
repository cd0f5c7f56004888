"""Ascend C from a formula."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from opreg.backend import formula_defaults
from opreg.document import Document
from opreg.errors import Problem, UnsupportedError, UserError, suggest
from opreg.hookspecs import Context
from opreg.model import Defaults, Operator, Variant
from opreg.plan import Flags, Harness, Unit

from .context import template_context
from .designs import design
from .report import facts

INCLUDE = Path(__file__).with_name("include")
TEMPLATES = Path(__file__).with_name("templates")
_TEMPLATE = TEMPLATES / "formula.asc.j2"


def defaults(document: Document) -> Defaults:
    return formula_defaults(document)


def validate(operator: Operator, context: Context) -> Iterator[Problem]:
    """The tiles that do not fit this SoC, and the hints for tensors that do not exist."""
    for variant in operator.variants:
        try:
            if variant.allows(context.soc):
                design(operator, variant, context.soc)
        except UserError as error:
            yield from error.problems
        except UnsupportedError:
            continue
    tensors = [tensor.name for tensor in operator.tensors]
    for profile in operator.profiles:
        for index, name in enumerate(profile.options.get("bypass_l2", ())):
            if name not in tensors:
                path = ("profiles", profile.name, "bypass_l2", index)
                yield operator.document.problem(path, f'there is no tensor "{name}"', suggest(name, tensors))


def units(operator: Operator, variant: Variant, context: Context) -> list[Unit]:
    """One unit, with the variant's kernels and the host code that tiles and launches them."""
    made = design(operator, variant, context.soc)
    flags = Flags(includes=(INCLUDE.as_posix(),))
    return [Unit(f"{variant.name}.asc", _TEMPLATE, template_context(made), "device", flags, facts(made))]


def checks(operator: Operator, context: Context) -> Harness:
    return Harness()
