"""A build that has work to do: plans the stale operators, declares their nodes, and reports at the end."""

from __future__ import annotations

import atexit
import contextlib
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import SCons.Script

from opreg import results
from opreg.building.display import Display
from opreg.building.goals import DEPTH
from opreg.building.jobs import Jobs
from opreg.building.notes import announce
from opreg.building.stamps import Stamps, WatchedEnviron
from opreg.building.watched import Watcher
from opreg.errors import Problem, UserError, raise_errors
from opreg.execute.capacity import default_jobs
from opreg.execute.engine import Engine
from opreg.execute.executor import SIGNED_VARIABLES, Executor
from opreg.execute.inventory import COMMON, Inventory
from opreg.files import RESULTS, STATE, write_atomically
from opreg.hardware import DEFAULT_SOCS
from opreg.outputs import products
from opreg.plan import CHECKS, Plan
from opreg.planning.project import Planned, Project
from opreg.planning.selection import unmatched
from opreg.scons.nodes import Graph
from opreg.settings import Settings


class Session:
    def __init__(
        self, env: Any, settings: Settings, goals: Sequence[str], stamps: Stamps, *, dry: bool
    ) -> None:
        self._env = env
        self._settings = settings
        self._goals = goals
        self._stamps = stamps
        self._dry = dry
        self._checks = CHECKS[: max((DEPTH.get(goal, 0) for goal in goals), default=0)]
        self._environ = WatchedEnviron(settings.environ)
        self._project = Project(settings._replace(environ=self._environ))
        self._inventory = Inventory(settings.root)
        self._graph = Graph(env)
        self._display = Display(silent=bool(SCons.Script.GetOption("silent")))
        self._planned: list[tuple[Planned, Mapping[str, Any]]] = []
        self._support: list[str] = []

    def declare(self, names: Sequence[str], fresh: Mapping[str, Mapping[str, Any]]) -> None:
        """Declare the nodes of the operators in `names`. Those in `fresh` need none."""
        project = self._project
        planned = list(project.plan_each(names, self._checks))
        self._planned = [(each, self._notes(each)) for each in planned]
        notes = [*(each for _, each in self._planned), *fresh.values()]
        announce(notes)
        for problem in project.plugins.broken.values():
            print(problem._replace(warning=True), file=sys.stderr)
        errors = [problem for each in planned for problem in each.errors]
        if not errors:
            raise_errors(
                unmatched(self._settings, [n["offers"] for n in notes], sum(bool(n["soc"]) for n in notes))
            )
        elif self._goals and not SCons.Script.GetOption("keep_going"):
            raise UserError.of(errors)
        executor = self._executor()
        self._engine = Engine(self._settings, project.roots, executor)
        self._jobs = Jobs(self._graph, self._engine, self._display, self._settings, dry=self._dry)
        if SCons.Script.GetOption("num_jobs") == 1:  # -j on the command line beats this
            SCons.Script.SetOption("num_jobs", (executor and executor.jobs) or default_jobs())
        self._declare_nodes([each.plan for each in planned if each.plan], errors)
        project.plugins.hook.opreg_add_targets(env=self._env, settings=self._project.settings)
        if not self._dry:
            shutil.rmtree(self._settings.root / STATE / "partial", ignore_errors=True)
            atexit.register(self._finish)

    def _executor(self) -> Executor | None:
        offered: Executor | None = self._project.plugins.hook.opreg_executor(settings=self._project.settings)
        if offered or not self._settings.executor or self._dry:
            return offered
        from opreg.execute.cluster import DaskExecutor

        return DaskExecutor(self._project, Project)

    def _notes(self, planned: Planned) -> dict[str, Any]:
        """What a later build must print and know about this operator without planning it."""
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
            "plugin_targets": bool(project.plugins.hook.opreg_add_targets.get_hookimpls()),
        }

    def _declare_nodes(self, plans: Sequence[Plan], errors: Sequence[Problem]) -> None:
        jobs = self._jobs
        # An operator that is another's baseline too is planned twice, and its own plan has the last word.
        everything = [*(plan.baseline for plan in plans if plan.baseline), *plans]
        shared = next((plan.support for plan in everything if plan.support), ())
        for plan in everything:
            self._write(plan)
        self._support = [path for step in shared for path in step.outputs]
        self._own(COMMON, [*self._support, *RESULTS * bool(self._checks)])
        support = jobs.add_steps(shared)
        built = list(support)
        checks: dict[str, list[Any]] = {kind: [] for kind in CHECKS}
        for plan in plans:
            own = jobs.add_steps(plan.steps)
            baseline = jobs.add_steps([*plan.baseline.support, *plan.baseline.steps]) if plan.baseline else []
            built += own
            for kind, nodes in jobs.add_checks(plan, own + support * bool(plan.support), baseline).items():
                checks[kind] += nodes
        refusal = [self._graph.add([f"{STATE}/errors"], partial(self._refuse, errors), [])] if errors else []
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

    def _finish(self) -> None:
        """Runs at exit, so that a failed or interrupted build reports too."""
        self._display.close()
        self._project.renderer.save()
        for warning in self._engine.close():
            print(Problem(warning, warning=True), file=sys.stderr)
        with contextlib.suppress(OSError):
            self._inventory.retire(self._support)
        watcher = Watcher(self._project, self._engine)
        for planned, notes in self._planned:
            steps = [*planned.plan.support, *planned.plan.steps] if planned.plan else []
            if not planned.errors and self._jobs.succeeded(steps) and (files := watcher.files(planned)):
                self._stamps.save(planned.name, *files, self._environ.read | set(SIGNED_VARIABLES), notes)
        if self._checks:
            self._report()
        elif self._goals and any(self._jobs.counts.values()) and not SCons.Script.GetBuildFailures():
            print("opreg: {ran} step(s) ran, and {cached} came from the cache".format(**self._jobs.counts))

    def _report(self) -> None:
        rows: list[results.Row] = []
        for planned, _ in self._planned:
            if plan := planned.plan:
                rows += self._jobs.rows(plan, [*plan.support, *plan.steps])
                skips = [(name, kind, why) for name, why in plan.skipped.items() for kind in self._checks]
                rows += [results.unrun_row(plan, name, kind, "skipped", why) for name, kind, why in skips]
            elif planned.errors:
                rows.append(results.broken_row(planned.name, str(UserError.of(planned.errors))))
        print("", *results.summary(rows), sep="\n", flush=True)
        try:
            results.write_results(self._settings.root, rows)
        except OSError as error:
            print(f"opreg: cannot write {error.filename or RESULTS[0]}: {error.strerror}", file=sys.stderr)
            os._exit(2)  # at exit, nothing else can change the status
        self._project.plugins.hook.opreg_report(results=rows, settings=self._project.settings)
