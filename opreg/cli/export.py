"""`opreg export`."""

from __future__ import annotations

import argparse
import sys

from opreg.errors import UnsupportedError
from opreg.outputs.export import export, refusal, write_project
from opreg.planning.project import Project, one_operator
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    # The project is the same for every target, and a toolkit here need not be able to build it.
    project = Project(one_operator(settings, options.name)._replace(target="host"))
    (plan,) = project.plans()
    for warning in plan.warnings:
        print(warning, file=sys.stderr)
    try:
        made = export(project, plan, options.layout)
    except UnsupportedError as reason:
        raise refusal(plan.operator, reason) from None
    written = write_project(options.folder, made.files)
    for path in written:
        print(f"wrote {options.folder / path}")
    for name, why in plan.skipped.items():
        print(f"left out {name}: {why}")
    state = "is" if written else "is already"
    print(f"{made.type} for {plan.soc.name} {state} in {options.folder}; its README.md says how to build it")
    if plan.operator.backward:
        print(f"its gradient is an operator of its own: `opreg export {plan.operator.backward} FOLDER`")
    return 0
