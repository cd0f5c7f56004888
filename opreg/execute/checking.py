"""Runs one check in a child process, or takes its verdict from the last run on this machine."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path

from opreg.execute.engine import Engine
from opreg.execute.executor import Finished, run_command
from opreg.plan import Check, Plan, Step
from opreg.results import Row, unrun_row


class _CheckExecutor:
    """A check gets all of the caller's variables, since a reference or a driver may need any of them."""

    jobs = None

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    def run(self, step: Step, root: Path) -> Finished:
        finished = run_command(step.argv, root, {**self._environ, **step.environment})
        # The runner lists the modules that it imported beside its output, which is still under its staging name.
        listed = root / f"{step.outputs[0]}.d"
        if step.depfile and listed.exists():
            listed.replace(root / step.depfile)
        return finished

    def close(self) -> None:
        """It holds nothing."""


def check_step(check: Check) -> Step:
    """A verdict holds only on the machine that reached it."""
    return Step(
        f"{check.kind} {check.variant}",
        check.argv,
        check.inputs,
        (check.result,),
        depfile=f"{check.result}.d",
        environment=check.environment,
        identity=f"{check.identity} {os.uname().nodename}",
    )


def stands(engine: Engine, check: Check) -> bool:
    """Whether the last verdict still holds. Only a pass ever does, and perf always runs again."""
    return check.kind != "perf" and engine.is_current(check_step(check))


def read_rows(root: Path, check: Check) -> list[Row]:
    try:
        return list(json.loads((root / check.result).read_bytes()))
    except (OSError, ValueError):
        return []


def run_check(
    engine: Engine, plan: Plan, check: Check, root: Path, environ: Mapping[str, str]
) -> tuple[list[Row], str]:
    """Its rows of results, and what the cases that did not fail have printed. Verdicts never go to the cache."""
    step = check_step(check)
    engine.discard(step)
    outcome, record = engine.run(step, _CheckExecutor(environ))
    rows = read_rows(root, check)
    statuses = {row["status"] for row in rows}
    if not rows or (outcome.state == "failed" and "failed" not in statuses):
        message = f"the check ended without a verdict ({outcome.reason or 'no case'})\n{outcome.log}".strip()
        return [*rows, unrun_row(plan, check.variant, check.kind, "failed", message)], ""
    if record and statuses == {"passed"}:
        engine.remember(step, record)
    return rows, outcome.log
