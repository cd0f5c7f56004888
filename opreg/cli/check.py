"""`opreg check`."""

from __future__ import annotations

import argparse
import sys

from opreg.errors import UserError, raise_errors
from opreg.planning.project import Project
from opreg.runtime.signature import signature_warnings
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    project = Project(settings._replace(op=tuple(options.names) or settings.op))
    plans, errors = project.valid_plans()
    doubts = len(project.plugins.broken)
    for problem in project.plugins.broken.values():
        print(problem._replace(warning=True), file=sys.stderr)
    for plan in plans:
        warnings = (*plan.warnings, *signature_warnings(plan.operator))
        doubts += len(warnings) + len(plan.skipped)
        for warning in warnings:
            print(warning, file=sys.stderr)
        print(f"{plan.operator.name}: valid, with {len(plan.variants)} variant(s) for {plan.soc.name}")
        for name, reason in plan.skipped.items():
            print(f"  {name} is skipped: {reason}")
    raise_errors(errors)
    if settings.strict and doubts:
        raise UserError(
            f"strict=1 allows no warning and no skip, and there are {doubts}", remedy="they are above"
        )
    return 0
