"""Gives each stale step and each check a node, and keeps what came of them."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from opreg.building.display import Display
from opreg.execute.checking import read_rows, run_check, stands
from opreg.execute.engine import Engine
from opreg.plan import Check, Plan, Step
from opreg.results import Row, tally, unrun_row
from opreg.settings import Settings

MAX_FAILURES_SHOWN = 3  # of one check; results.json has them all


class Graph(Protocol):
    """The scheduler's side of a build. Its nodes mean nothing to the caller."""

    def add(
        self, outputs: Sequence[str], job: Callable[[], bool], after: Sequence[Any], shown: str = ""
    ) -> Any:
        """A node that runs `job` after the others. `shown` is what a dry run prints for it."""

    def alias(self, name: str, nodes: Sequence[Any]) -> None:
        """Make the nodes part of a goal."""


class Jobs:
    def __init__(
        self, graph: Graph, engine: Engine, display: Display, settings: Settings, *, dry: bool
    ) -> None:
        self._graph = graph
        self._engine = engine
        self._display = display
        self._settings = settings
        self._dry = dry
        self.changing: set[str] = set()  # generated files that a dry run leaves unwritten
        self._nodes: dict[str, Any] = {}  # by output
        self._seen: set[str] = set()
        self._costs: dict[Any, float] = {}
        self._pending: set[str] = set()
        self._failures: dict[str, str] = {}
        self._rows: dict[str, list[Row]] = {}
        self.counts = {"ran": 0, "cached": 0}

    def add_steps(self, steps: Sequence[Step], *, twin: bool = False) -> list[Any]:
        """Producers come before the steps that read their outputs. Returns the nodes of the stale steps."""
        run = self._run_twins_step if twin else self._run_step
        for step in steps:
            if step.outputs[0] in self._seen:
                continue
            self._seen.add(step.outputs[0])
            after = self._producers(step.inputs)
            record = self._engine.recorded(step)
            touched = self.changing and self.changing.intersection(
                [*step.inputs, *(record.read if record else ())]
            )
            if after or touched or not self._engine.is_current(step):
                node = self._add(step.outputs, partial(run, step), after, step.argv)
                self._costs[node] = record.seconds if record else step.cost
        return self._producers(step.outputs[0] for step in steps)

    def add_checks(
        self, plan: Plan, built: Sequence[Any], further: Mapping[str, Sequence[Any]]
    ) -> dict[str, list[Any]]:
        """A check follows its variant's last, and the `further` nodes of its kind. Returns the nodes by kind."""
        nodes: dict[str, list[Any]] = {}
        previous: dict[str, Any] = {}
        for check in plan.checks:
            after = [
                *built,
                *further.get(check.kind, ()),
                *filter(None, [previous.get(check.variant)]),
            ]
            if not after and not self.changing and self._stands(check):
                self._rows[check.result] = read_rows(self._settings.root, check)
                continue
            node = self._add([check.result], partial(self._run_check, plan, check), after, check.argv)
            nodes.setdefault(check.kind, []).append(node)
            previous[check.variant] = node
        return nodes

    def longest_first(self, nodes: Iterable[Any]) -> list[Any]:
        """SCons starts an alias's sources in order."""
        return sorted(dict.fromkeys(nodes), key=lambda node: -self._costs[node])

    def succeeded(self, steps: Iterable[Step]) -> bool:
        return not any(step.outputs[0] in self._pending for step in steps)

    def rows(self, plan: Plan) -> tuple[list[Row], list[Row]]:
        """A row for every check of the plan: those with a verdict, and those that the build never reached.

        A failed step fails the first check of each variant that it serves.
        """
        failed = [step for step in (*plan.support, *plan.steps) if step.outputs[0] in self._failures]
        owned = {path for check in plan.checks for path in check.inputs}
        cause = f"{failed[0].title} failed" if failed else "the build stopped or an earlier check failed"
        judged: list[Row] = []
        unreached: list[Row] = []
        blamed: set[str] = set()
        for check in plan.checks:
            # A step that no check reads, such as the link, serves every variant.
            own = [s for s in failed if owned.isdisjoint(s.outputs) or set(s.outputs) & set(check.inputs)]
            if rows := self._rows.get(check.result):
                judged += rows
            elif own and check.variant not in blamed:
                blamed.add(check.variant)
                message = self._failures[own[0].outputs[0]]
                judged.append(unrun_row(plan, check.variant, check.kind, "failed", message))
            else:
                unreached.append(
                    unrun_row(plan, check.variant, check.kind, "skipped", f"not run, as {cause}")
                )
        return judged, unreached

    def _stands(self, check: Check) -> bool:
        """Only a case that runs adds to the coverage."""
        return not self._settings.coverage and stands(self._engine, check)

    def _producers(self, paths: Iterable[str]) -> list[Any]:
        return list(dict.fromkeys(self._nodes[path] for path in paths if path in self._nodes))

    def _add(self, outputs: Sequence[str], job: Any, after: Sequence[Any], argv: Sequence[str]) -> Any:
        node = self._graph.add(outputs, job, after, shlex.join(argv) if self._dry else "")
        self._nodes |= dict.fromkeys(outputs, node)
        self._pending.add(outputs[0])
        self._display.total += 1
        return node

    def _run_step(self, step: Step) -> bool:
        self._display.start(step.title)
        outcome = self._engine.update(step)
        notes = {"current": None, "cached": " (from the cache)", "ran": "", "failed": " FAILED"}
        self._display.finish(step.title, notes[outcome.state])
        if outcome.state == "failed":
            failure = f"{step.title} failed ({outcome.reason})\n{outcome.log}".rstrip()
            self._failures[step.outputs[0]] = failure
            self._display.complain(f"opreg: {failure}\n  the command: {shlex.join(step.argv)}")
            return False
        if outcome.log.strip():
            self._display.complain(f"{step.title}:\n{outcome.log}")
        self.counts[outcome.state] = self.counts.get(outcome.state, 0) + 1
        self._pending.discard(step.outputs[0])
        return True

    def _run_twins_step(self, step: Step) -> bool:
        """The host model may lack what a device has. The step then leaves no output, and the check says so."""
        title = f"{step.title} (to grow the cases)"
        self._display.start(title)
        if self._pending.isdisjoint(step.inputs) and self._engine.update(step).state != "failed":
            self._pending.discard(step.outputs[0])
            self._display.finish(title, "")
        else:
            self._engine.discard(step)
            self._display.finish(title, ": failed, and not needed")
        return True

    def _run_check(self, plan: Plan, check: Check) -> bool:
        title = f"{check.kind} {check.variant}"
        root = self._settings.root
        self._display.start(title)
        standing = self._stands(check)
        try:
            rows, printed = (
                (read_rows(root, check), "")
                if standing
                else run_check(self._engine, plan, check, root, self._settings.environ)
            )
        except OSError as error:
            cause = f"{error.strerror}: {error.filename}"
            rows, printed = [unrun_row(plan, check.variant, check.kind, "failed", cause)], ""
        self._rows[check.result] = rows
        self._display.finish(title, None if standing else f": {tally(rows)}")
        if printed.strip():
            self._display.complain(f"opreg: {title} printed\n{textwrap.indent(printed, '  ')}")
        failed = [row for row in rows if row["status"] == "failed"]
        for row in failed[:MAX_FAILURES_SHOWN]:
            self._display.complain(
                f"opreg: {title} failed in case {row['case']}\n{textwrap.indent(row.get('message', ''), '  ')}"
            )
        if len(failed) > MAX_FAILURES_SHOWN:
            self._display.complain(
                f"opreg: {len(failed) - MAX_FAILURES_SHOWN} more case(s) of {title} failed"
            )
        return not failed
