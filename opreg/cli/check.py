"""`opreg check`."""

from __future__ import annotations

import argparse
import sys

from opreg.errors import raise_errors
from opreg.planning.project import Project
from opreg.runtime.signature import signature_warnings
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    project = Project(settings._replace(op=tuple(options.names) or settings.op))
    plans, errors = project.valid_plans()
    for problem in project.plugins.broken.values():
        print(problem._replace(warning=True), file=sys.stderr)
    for plan in plans:
        for warning in (*plan.warnings, *signature_warnings(plan.operator)):
            print(warning, file=sys.stderr)
        print(f"{plan.operator.name}: valid, with {len(plan.variants)} variant(s) for {plan.soc.name}")
        for name, reason in plan.skipped.items():
            print(f"  {name} is skipped: {reason}")
    raise_errors(errors)
    return 0
