"""The rules that join `matmuls` to the choice of a profile."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opreg.backend import (
    MAX_DIMENSION,
    ProfileGate,
    ShapeProbes,
    check_expression,
    choose_gate,
    competing_variants,
    declared_cases,
    has_dtype,
    resolve,
)
from opreg.errors import Problem, UserError, raise_errors
from opreg.expressions import Expression
from opreg.hookspecs import Context
from opreg.model import Operator, Variant

from .config import Matmul, matmuls

_MAX_CASE_PROBLEMS = 20


def limits(operator: Operator, configurations: Sequence[Matmul]) -> tuple[Expression, ...]:
    """What a variant needs beyond `when`. The generated kernel splits m and n, but not k."""
    if not operator.kind:
        return ()
    return tuple(Expression.parse(f"k <= {matmul.single_core.k}") for matmul in configurations)


def dispatch_problems(operator: Operator, context: Context) -> Iterator[Problem]:
    seen = set()
    groups = []
    for group in competing_variants(operator, context.soc):
        configurations = [matmuls(operator, variant, context.soc) for variant in group]
        gates = [ProfileGate(v, limits(operator, own)) for v, own in zip(group, configurations, strict=True)]
        groups.append(gates)
        if (
            profiles := tuple(variant.profile.name for variant in group)
        ) not in seen:  # types change no bound
            seen.add(profiles)
            yield from _unreachable(operator, context, gates)
            for index, own in enumerate(configurations):
                for matmul in own:
                    yield from _unbounded(operator, context, gates[: index + 1], matmul)
    if operator.kind:
        yield from _uncovered_cases(operator, context, groups)


def _unreachable(operator: Operator, context: Context, gates: Sequence[ProfileGate]) -> Iterator[Problem]:
    for index, gate in enumerate(gates):
        name = gate.variant.profile.name
        if name == operator.baseline:
            continue
        probes = ShapeProbes(
            operator, context.soc, [c for each in gates[: index + 1] for c in each.conditions]
        )
        taken = [values for values in probes if gate.takes(values)]
        winners = [choose_gate(gates, values) for values in taken]
        if gate in winners:
            continue
        needs = " and ".join(map(str, gate.conditions)) or "nothing"
        if names := dict.fromkeys(f'"{each.variant.profile.name}"' for each in winners if each):
            remedy = (
                f"it needs {needs}, and every such call goes to {' or '.join(names)} first\n"
                f"move it up, narrow the `when` above it, or write `baseline: {name}` if it is only for perf"
            )
        else:
            remedy = f"no call meets {' and '.join(map(str, (*gate.conditions, *operator.require)))}"
        verdict = "can never be chosen" if probes.exact else "was chosen for none of the shapes tried"
        location = operator.document.locate("profiles", name, key=True)
        yield Problem(f'profile "{name}" {verdict}', location, remedy, warning=not probes.exact)


def _unbounded(
    operator: Operator, context: Context, gates: Sequence[ProfileGate], matmul: Matmul
) -> Iterator[Problem]:
    """Look for a call that the last gate's profile is given, and that takes the Matmul past a bound."""
    *before, gate = gates
    when = ProfileGate(gate.variant)  # without the variant's own limits
    try:
        sizes = _single_shape(operator, matmul)
    except UserError as error:
        yield from error.problems
        return
    for axis, size in sizes.items():
        bound = getattr(matmul.single_core, axis)
        within = Expression.parse(f"({size}) <= {bound}")
        probes = ShapeProbes(
            operator,
            context.soc,
            [*(c for each in before for c in each.conditions), *when.conditions, within],
        )
        over = [v for v in probes if when.takes(v) and not choose_gate(before, v) and not within.evaluate(v)]
        if operator.kind:  # its launch enforces the bound, so only a `when` that promises more is a mistake
            over = [values for values in over if not when.takes({**values, "k": MAX_DIMENSION})]
        if over:
            yield _past_bound(operator, gate.variant, matmul, axis, size, over, probes)


def _past_bound(
    operator: Operator,
    variant: Variant,
    matmul: Matmul,
    axis: str,
    size: Expression,
    over: Sequence[Mapping[str, Any]],
    probes: ShapeProbes,
) -> Problem:
    bound, most = getattr(matmul.single_core, axis), max(size.evaluate(values) for values in over)
    higher = f"raise the bound to {most}, or " if most < MAX_DIMENSION // 2 else ""
    remedy = (
        f"the profile takes {probes.describe(over[0])}, where {axis.upper()} is {size.evaluate(over[0])}"
        f" > {bound}\n"
        f"{higher}make its `when` require {size} <= {bound}"
    )
    message = f'"{matmul.name}" of profile "{variant.profile.name}" can be given a shape above its bounds'
    return operator.document.problem(matmul.place("single_core"), message, remedy)


def _single_shape(operator: Operator, matmul: Matmul) -> dict[str, Expression]:
    if operator.kind:
        return {"k": Expression.parse("k")}
    sizes = {}
    for index, source in enumerate(matmul.entry.single_shape):
        path = (*matmul.place("single_shape"), index)
        size = sizes["mnk"[index]] = Expression.parse(source, operator.document.locate(*path))
        # As a comparison, so that text and lists are refused too.
        raise_errors(check_expression(operator, Expression.parse(f"({size}) > 0"), path))
    return sizes


def _uncovered_cases(
    operator: Operator, context: Context, groups: Sequence[Sequence[ProfileGate]]
) -> Iterator[Problem]:
    """Cases that a `when` admits and every bound refuses. The core reports those that no `when` admits."""
    found = 0
    for spec, location, _ in declared_cases(operator, context.root)[0]:
        try:
            case = resolve(operator, context.soc, spec)
        except UserError:
            continue
        gates = [gate for group in groups for gate in group if has_dtype(spec, gate.variant)]
        if any(case.reaches(gate.variant) for gate in gates) and not choose_gate(gates, case.binding.values):
            needs = {
                f"{gate.variant.profile.name}: {' and '.join(map(str, gate.conditions))}": 0 for gate in gates
            }
            remedy = "\n".join([*needs, "the K of `single_core` bounds k: raise it, or add a profile"])
            yield Problem(f'no profile takes the case "{case.name}"', location, remedy)
            if (found := found + 1) == _MAX_CASE_PROBLEMS:
                return
