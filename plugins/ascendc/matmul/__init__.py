"""Static Matmul configurations: the `matmuls` key, for the kinds of product and for hand-written kernels."""

from __future__ import annotations

from collections.abc import Iterator

from opreg.backend import matmul_harness
from opreg.errors import Problem, UserError
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Harness

from .config import Matmul, matmuls
from .dispatch import dispatch_problems
from .entries import keys_of, read_matmuls
from .header import with_matmuls
from .kind import defaults, schedule_problems, structure_problems, units
from .rules import Breach, breaches, type_breach

__all__ = [
    "checks",
    "defaults",
    "read_matmuls",
    "units",
    "validate",
    "validate_matmuls",
    "with_matmuls",
]


def validate(operator: Operator, context: Context) -> list[Problem]:
    problems = list(structure_problems(operator)) or validate_matmuls(operator, context)
    problems += schedule_problems(operator, context.soc)
    if operator.formula is not None:
        from .epilogue import epilogue_problems

        problems += epilogue_problems(operator, context.soc)
    return problems


def validate_matmuls(operator: Operator, context: Context) -> list[Problem]:
    """The mistakes in every profile's `matmuls`, on this SoC."""
    if not context.soc.architecture.cube_types or not keys_of(operator).entries:
        return []
    problems: list[Problem] = []
    settled = True
    for variant in operator.variants:
        try:
            for matmul in matmuls(operator, variant, context.soc) if variant.allows(context.soc) else ():
                problems += _problems(operator, variant, matmul)
        except UserError as error:
            problems += error.problems
            settled = False
    return list(dict.fromkeys([*problems, *(dispatch_problems(operator, context) if settled else ())]))


def _problems(operator: Operator, variant: Variant, matmul: Matmul) -> Iterator[Problem]:
    found = breaches(matmul)
    if wrong := type_breach(matmul, scaled=not operator.kind):
        found = iter([Breach(matmul.entry.places.get("types", ("dtypes",)), *wrong)])
    for path, message, remedy in found:
        yield operator.document.problem(
            path, f'"{matmul.name}" of profile "{variant.profile.name}" {message}', remedy
        )


def checks(operator: Operator, context: Context) -> Harness:
    return matmul_harness(operator)
