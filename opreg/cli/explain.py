"""`opreg explain`."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from opreg.errors import UserError
from opreg.formula import formula_of
from opreg.formula.index.text import schedule_text
from opreg.formula.lower import lower_kernels
from opreg.formula.tensors import tensor_text
from opreg.plan import Plan
from opreg.planning.project import Project, one_operator
from opreg.registry.index import forward_of
from opreg.results import align
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    project = Project(one_operator(settings, options.name))
    (plan,) = project.plans()
    for warning in plan.warnings:
        print(warning, file=sys.stderr)
    if options.ir:
        stages = _stages(plan)
        lines = (line for title, text in stages.items() for line in (f"== {title} ==", *text, ""))
        print(json.dumps(stages, indent=1) if options.json else "\n".join(lines).rstrip())
        return 0
    data = _describe(project, plan)
    print(json.dumps(data, indent=1) if options.json else "\n".join(_lines(data, plan, project)))
    return 0


def _describe(project: Project, plan: Plan) -> dict[str, Any]:
    variants = [
        {
            **{key: value for key, value in plan.facts[variant.name].items() if key != "tile_ir"},
            "name": variant.name,
            "dtypes": {tensor: dtype.name for tensor, dtype in variant.dtypes.items()},
            "profile": variant.profile.name,
            "when": variant.profile.when and variant.profile.when.text,
        }
        for variant in plan.variants
    ]
    return {
        "operator": plan.operator.name,
        "backend": plan.operator.backend,
        "target": project.toolchain.target,
        "reason": project.toolchain.reason,
        "soc": plan.soc.name,
        "variants": [{"name": each["name"], **each} for each in variants],
        "skipped": dict(plan.skipped),
        "steps": [
            {"title": step.title, "argv": step.argv, "inputs": step.inputs, "outputs": step.outputs}
            for step in plan.steps
        ],
    }


def _stages(plan: Plan) -> dict[str, list[str]]:
    """What each stage of the formula compiler makes of the operator, by a title."""
    operator = plan.operator
    if operator.formula is None or operator.kind:
        message = f"{operator.name} is not made from a formula alone, so it has no IR"
        raise UserError(message, operator.document.locate(), "leave out --ir")
    formula = formula_of(operator)
    stages = {"formula": operator.formula.strip().splitlines(), "tensor graph": tensor_text(formula.tensors)}
    for variant in plan.variants:
        stages[f"{variant.name}: index IR"] = schedule_text(lower_kernels(formula, variant.dtypes).schedule)
        for stage, steps in plan.facts[variant.name].get("tile_ir", {}).items():
            stages[f"{variant.name}: tile IR of {stage}"] = list(steps)
    return stages


def _lines(data: Mapping[str, Any], plan: Plan, project: Project) -> Iterator[str]:
    yield "{operator} ({backend}): target {target} ({reason}), SoC {soc}".format(**data)
    if plan.operator.formula and forward_of(project.root, plan.operator.name):
        yield "\nformula, derived by `backward: auto`"
        yield from (f"  {line}" for line in plan.operator.formula.splitlines())
    for variant in data["variants"]:
        yield f"\n{variant['name']}"
        for key, value in variant.items():
            if key not in ("name", "call_sequence"):
                yield from (f"  {line}" for line in _fact(key.replace("_", " "), value))
    for name, reason in plan.skipped.items():
        yield f"\n{name}\n  skipped: {reason}"
    for step in plan.steps:
        yield f"\n{step.title}\n  {shlex.join(step.argv)}"


def _fact(label: str, value: Any) -> list[str]:
    if value in (None, "", [], (), {}):
        return []
    if isinstance(value, Mapping):
        if any(isinstance(each, Mapping | list | tuple) for each in value.values()):
            return [f"{label}:", *(f"  {line}" for key, each in value.items() for line in _fact(key, each))]
        return [f"{label}: {', '.join(f'{key}={each}' for key, each in value.items())}"]
    if not isinstance(value, list | tuple):
        return [f"{label}: {value}"]
    if not isinstance(value[0], Mapping):
        return [f"{label}: {', '.join(map(str, value))}"]
    columns = list(value[0])
    table = align([columns, *([str(row.get(column, "")) for column in columns] for row in value)])
    return [f"{label}:", *(f"  {line}" for line in table)]
