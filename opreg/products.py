"""The files that the aliases `compile_commands` and `design` write from plans."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence

from opreg.plan import Plan
from opreg.project import Project

# The operator that a file belongs to, if any; its path; its text.
Product = tuple[str | None, str, str]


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
    return [(None, "build/compile_commands.json", json.dumps(entries, indent=1) + "\n")]


WRITERS: dict[str, Callable[[Project, Sequence[Plan]], Iterable[Product]]] = {
    "compile_commands": compile_commands
}
