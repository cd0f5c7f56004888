"""A build that has work to do: plans the stale operators, declares their nodes, and reports at the end."""

from __future__ import annotations

import contextlib
import shutil
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from opreg import results
from opreg.building import verdicts
from opreg.building.display import Display
from opreg.building.goals import DEPTH
from opreg.building.jobs import Graph, Jobs
from opreg.building.notes import Notes, announce
from opreg.building.stamps import Stamps, WatchedEnviron
from opreg.building.watched import Watcher
from opreg.errors import Problem, UserError, raise_errors
from opreg.execute.capacity import default_jobs
from opreg.execute.engine import Engine
from opreg.execute.executor import SIGNED_VARIABLES, Executor
from opreg.execute.inventory import COMMON, Inventory
from opreg.files import COVERAGE, write_atomically
from opreg.hardware import DEFAULT_SOCS
from opreg.outputs import products
from opreg.plan import CHECKS, Plan, trace_path
from opreg.planning.project import Planned, Project
from opreg.planning.selection import unmatched
from opreg.settings import Settings

if TYPE_CHECKING:
    from opreg.building.coverage import Coverage


class Switches(NamedTuple):
    """The scheduler's own options that bear on a build."""

    dry: bool
    silent: bool
    keep_going: bool


def _without_parsed(planned: Planned) -> Planned:
    """Only design documents need a backend's parsed form later, and it is a quarter of a plan's memory."""
    if planned.plan is None:
        return planned
    operator = replace(planned.plan.operator, parsed=None)
    return replace(planned, plan=replace(planned.plan, operator=operator))


class Session:
    """One build, from its plans to its report. The scheduler calls `declare`, runs the nodes, and calls `finish`."""

    def __init__(
        self, graph: Graph, settings: Settings, goals: Sequence[str], stamps: Stamps, switches: Switches
    ) -> None:
        self._settings = settings
        self._goals = goals
        self._stamps = stamps
        self._dry = switches.dry
        self._keep_going = switches.keep_going
        self._checks = CHECKS[: max((DEPTH.get(goal, 0) for goal in goals), default=0)]
        if settings.case and "precision" in self._checks:
            self._checks = self._checks[1:]  # smoke's own case must not stand in the way of the one asked for
        self._environ = WatchedEnviron(settings.environ)
        self._project = Project(settings._replace(environ=self._environ))
        self._inventory = Inventory(settings)
        self._graph = graph
        self._display = Display(silent=switches.silent)
        self._planned: list[tuple[Planned, Notes]] = []
        self._support: list[str] = []
        self._warnings: list[str] = []  # that belong to no operator

    def declare(self, names: Sequence[str], fresh: Mapping[str, Notes]) -> int:
        """Declare the nodes of the operators in `names`. Those in `fresh` need none.

        Returns how many jobs should run at once, unless the user says.
        """
        project = self._project
        planning = project.plan_with_backward(names, self._checks, fresh)
        planned = list(planning if "design" in self._goals else map(_without_parsed, planning))
        self._planned = [(each, self._notes(each)) for each in planned]
        notes = [*(each for _, each in self._planned), *fresh.values()]
        announce(notes)
        for problem in project.plugins.broken.values():
            self._warn(problem)
        errors = [problem for each in planned for problem in each.errors]
        if not errors:
            raise_errors(
                unmatched(self._settings, [n["offers"] for n in notes], sum(bool(n["soc"]) for n in notes))
            )
        elif self._goals and not self._keep_going:
            raise UserError.of(errors)
        executor = self._executor()
        self._engine = Engine(self._settings, project.roots, executor)
        self._jobs = Jobs(self._graph, self._engine, self._display, self._settings, dry=self._dry)
        self._declare_nodes([each.plan for each in planned if each.plan], errors)
        if self._settings.coverage and not self._dry:
            self._own(COMMON, [f"{self._settings.build_dir}/{COVERAGE}"])
            self._coverage().reset()
        if not self._dry:
            shutil.rmtree(self._settings.root / self._settings.state_dir / "partial", ignore_errors=True)
        return (executor and executor.jobs) or default_jobs()

    def add_plugin_targets(self, env: Any) -> None:
        self._project.plugins.hook.opreg_add_targets(env=env, settings=self._project.settings)

    def _warn(self, problem: Problem) -> None:
        self._warnings.append(str(problem._replace(warning=True)))
        print(self._warnings[-1], file=sys.stderr)

    def _executor(self) -> Executor | None:
        offered: Executor | None = self._project.plugins.hook.opreg_executor(settings=self._project.settings)
        if offered or not self._settings.executor or self._dry:
            return offered
        from opreg.execute.cluster import DaskExecutor

        return DaskExecutor(self._project, Project)

    def _notes(self, planned: Planned) -> Notes:
        project, plan = self._project, planned.plan
        toolchain = project.toolchain
        skips = [f"opreg: skipping {name}: {reason}" for name, reason in plan.skipped.items()] if plan else []
        return {
            "banner": f"opreg: target {toolchain.target} ({toolchain.reason}), SoC {{soc}} ({project.soc_choice[1]})",
            "soc": plan.soc.name if plan else "",
            "default_soc": (project.soc_choice[0] or DEFAULT_SOCS[0]).name,
            "offers": {key: list(values) for key, values in planned.offers.items()},
            "remarks": [*map(str, plan.warnings if plan else ()), *skips],
            "skips": bool(skips),
            "backward": planned.backward,
            "plugin_targets": bool(project.plugins.hook.opreg_add_targets.get_hookimpls()),
        }

    def _declare_nodes(self, plans: Sequence[Plan], errors: Sequence[Problem]) -> None:
        jobs = self._jobs
        # An operator that is another's baseline too is planned twice, and its own plan has the last word.
        everything = [*(plan.baseline for plan in plans if plan.baseline), *plans]
        shared = next((plan.support for plan in everything if plan.support), ())
        twins = [plan.twin for plan in plans if plan.twin]
        for plan in (*everything, *twins):
            self._write(plan)
        model = next((twin.support for twin in twins if twin.support), ())
        self._support = [path for step in (*shared, *model) for path in step.outputs]
        self._own(COMMON, [*self._support, *(self._settings.result_files if self._checks else ())])
        support = jobs.add_steps(shared)
        built = list(support)
        checks: dict[str, list[Any]] = {kind: [] for kind in CHECKS}
        for plan in plans:
            own = jobs.add_steps(plan.steps)
            baseline = jobs.add_steps([*plan.baseline.support, *plan.baseline.steps]) if plan.baseline else []
            twin = jobs.add_steps([*plan.twin.support, *plan.twin.steps], twin=True) if plan.twin else []
            built += own
            needed = [*own, *support] if plan.support else own
            for kind, nodes in jobs.add_checks(plan, needed, {"precision": twin, "perf": baseline}).items():
                checks[kind] += nodes
        refusal = (
            [self._graph.add([f"{self._settings.state_dir}/errors"], partial(self._refuse, errors), [])]
            if errors
            else []
        )
        built = [*refusal, *jobs.longest_first(built)]
        self._graph.alias("build", built)
        for alias, depth in DEPTH.items():
            self._graph.alias(alias, [*built, *(node for kind in CHECKS[:depth] for node in checks[kind])])
        for alias in set(self._goals) & products.WRITERS.keys():
            nodes = []
            for product in products.WRITERS[alias](self._project, plans):
                self._own(product.operator or COMMON, [product.path])
                job = partial(self._write_product, product)
                nodes.append(self._graph.add([product.path], job, checks["perf"], f"write {product.path}"))
            self._graph.alias(alias, [*refusal, *nodes])

    def _own(self, owner: str, paths: Sequence[str], replacing: str | None = None) -> None:
        if not self._dry:
            self._inventory.add(owner, paths, replacing)

    def _write(self, plan: Plan) -> None:
        """Generated files are written outside the graph, and only if they have changed."""
        made = [
            *plan.files,
            *(p for step in plan.steps for p in step.outputs),
            *(c.result for c in plan.checks),
            *(
                trace_path(self._project.settings.build_dir, c.variant)
                for c in plan.checks
                if c.kind == "perf"
            ),
        ]
        whole = plan.manifest.rpartition("/")[0] == plan.folder
        self._own(plan.operator.name, made, plan.folder if whole else None)
        for path, text in plan.files.items():
            file = self._settings.root / path
            if not self._dry:
                write_atomically(file, text.encode())
            elif not file.is_file() or file.read_bytes() != text.encode():
                self._jobs.changing.add(path)

    def _write_product(self, product: products.Product) -> bool:
        write_atomically(self._settings.root / product.path, product.text().encode())
        sys.stdout.write(f"opreg: wrote {product.path}\n")  # in one piece, as jobs share the stream
        return True

    def _refuse(self, errors: Sequence[Problem]) -> bool:
        self._display.complain(str(UserError.of(errors)))
        return False

    def finish(self, *, failed: bool) -> bool:
        """Keep what was built, and report, also after a failure. False if that fails the build."""
        self._display.close()
        self._project.save()
        for warning in self._engine.close():
            self._warn(Problem(warning))
        with contextlib.suppress(OSError):
            self._inventory.retire(self._support)
        watcher = Watcher(self._project, self._engine)
        for planned, notes in self._planned:
            steps = [*planned.plan.support, *planned.plan.steps] if planned.plan else []
            if not planned.errors and self._jobs.succeeded(steps) and (files := watcher.files(planned)):
                self._stamps.save(planned.name, *files, self._environ.read | set(SIGNED_VARIABLES), notes)
        if self._checks:
            return self._conclude(failed=failed)
        if self._goals and any(self._jobs.counts.values()) and not failed:
            print("opreg: {ran} step(s) ran, and {cached} came from the cache".format(**self._jobs.counts))
        return self._accepts(len(self._warnings) + sum(len(notes["remarks"]) for _, notes in self._planned))

    def _conclude(self, *, failed: bool) -> bool:
        rows = [row for planned, _ in self._planned for row in self._rows(planned)]
        if self._settings.strict and self._warnings:
            rows.append(results.broken_row("opreg", verdicts.refusal(self._warnings)))
        measured = not self._settings.coverage or self._add_coverage(rows)
        failures = sum(row["status"] == "failed" for row in rows)
        return self._report(rows) and measured and (failed or self._accepts(failures))

    def _coverage(self) -> Coverage:
        from opreg.building.coverage import Coverage

        return Coverage(self._project, self._engine, [each.plan for each, _ in self._planned if each.plan])

    def _add_coverage(self, rows: Sequence[results.Row]) -> bool:
        try:
            figures = self._coverage().collect()
        except UserError as error:
            print(error, file=sys.stderr)
            return False
        for operator, own in results.grouped(rows, "operator").items():
            if figures.get(operator):
                own[0]["coverage"] = figures[operator]
        empty = "" if any(figures.values()) else ", which is empty: no hand-written C++ was measured"
        print(f"opreg: wrote {self._settings.build_dir}/{COVERAGE}{empty}")
        return True

    def _accepts(self, doubts: int) -> bool:
        if self._settings.strict and doubts:
            print("opreg: strict=1 makes the warnings and skips above a failure", file=sys.stderr, flush=True)
            return False
        return True

    def _rows(self, planned: Planned) -> list[results.Row]:
        plan = planned.plan
        if plan is None:
            return (
                [results.broken_row(planned.name, str(UserError.of(planned.errors)))]
                if planned.errors
                else []
            )
        rows, unreached = self._jobs.rows(plan)
        if plan.operator.waivers and not unreached and self._project.toolchain.target == "host":
            verdicts.warn_of_unused_waivers(plan, self._settings, rows)
        skips = [(name, kind, why) for name, why in plan.skipped.items() for kind in self._checks]
        rows += [results.unrun_row(plan, name, kind, "skipped", why) for name, kind, why in skips]
        if self._settings.strict:
            skipped = Counter(row["message"].partition("\n")[0] for row in rows if row["status"] == "skipped")
            for reason, count in skipped.items():
                print(f"opreg: {count} check(s) of {planned.name} skipped: {reason}", file=sys.stderr)
            rows = [verdicts.strictly(row) for row in rows]
            if plan.warnings:
                rows.append(results.broken_row(planned.name, verdicts.refusal(list(map(str, plan.warnings)))))
        order = {variant.name: index for index, variant in enumerate(plan.variants)}
        return sorted([*rows, *unreached], key=lambda row: order.get(row["variant"], len(order)))

    def _report(self, rows: list[results.Row]) -> bool:
        """False if the results could not be written."""
        print("", *results.summary(rows, self._settings.build_dir), sep="\n", flush=True)
        try:
            results.write_results(self._settings.root, rows, self._settings.build_dir)
        except OSError as error:
            print(
                f"opreg: cannot write {error.filename or self._settings.result_files[0]}: {error.strerror}",
                file=sys.stderr,
            )
            return False
        self._project.plugins.hook.opreg_report(results=rows, settings=self._project.settings)
        return True
