"""The files that the aliases `compile_commands` and `design` write from plans."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from opreg.plan import Plan
from opreg.planning.project import Project


class Product(NamedTuple):
    operator: str | None  # that it belongs to
    path: str
    text: Callable[[], str]  # called after the checks that were asked for


def compile_commands(project: Project, plans: Sequence[Plan]) -> Iterable[Product]:
    """Clang's JSON compilation database, for editors."""
    entries = [
        {
            "directory": str(project.root),
            "file": step.inputs[0],
            "arguments": step.argv,
            "output": step.outputs[0],
        }
        for plan in plans
        for step in plan.steps
        if step.depfile
    ]
    path = f"{project.settings.build_dir}/compile_commands.json"
    return [Product(None, path, lambda: json.dumps(entries, indent=1) + "\n")]


def designs(project: Project, plans: Sequence[Plan]) -> Iterable[Product]:
    from opreg.outputs import design

    return [
        Product(
            plan.operator.name,
            f"{project.settings.build_dir}/design/{unit.name}",
            partial(design.render_document, project, plan, unit),
        )
        for plan in plans
        for unit in design.documents(project, plan)
    ]


WRITERS = {"compile_commands": compile_commands, "design": designs}
