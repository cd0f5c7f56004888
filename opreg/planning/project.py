"""A project under one set of settings: its plugins, its toolchain, and the plans of its operators."""

from __future__ import annotations

import hashlib
import importlib.metadata
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from opreg.checks.declared import validate_cases
from opreg.errors import Problem, UserError, raise_errors, suggest
from opreg.execute.executor import Finished
from opreg.files import walk_files
from opreg.hardware import DEFAULT_SOCS, Soc
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import Plan
from opreg.planning.planner import Planner, operator_flags
from opreg.planning.plugins import Plugins
from opreg.planning.render import Renderer
from opreg.planning.selection import (
    Offers,
    matches,
    operator_offers,
    select_variants,
    unmatched,
    variant_offers,
)
from opreg.registry.index import all_names, candidates, forward_of, is_glob, select_names
from opreg.registry.outlines import ValidOutlines
from opreg.registry.reader import Registry
from opreg.settings import Settings
from opreg.toolchain.base import Toolchain
from opreg.toolchain.select import select_toolchain

PACKAGE = Path(__file__).parents[1]


class RunBuild(Protocol):
    """Runs aliases under other settings, in a build of their own. A front end gives it to what needs one."""

    def __call__(self, settings: Settings, *words: str, capture: bool = True) -> Finished: ...


@dataclass(frozen=True)
class Planned:
    """What came of one operator. It has no plan if it has errors, or if the filters leave it out."""

    name: str
    offers: Offers
    plan: Plan | None = None
    errors: tuple[Problem, ...] = ()
    backward: str | None = None


class Project:
    """Everything is found on first use, so asking about one operator reads one file."""

    def __init__(self, settings: Settings) -> None:
        self._given = settings
        self.root = settings.root
        self.plugins = Plugins(self.root)
        self.renderer = Renderer(settings.user_cache / "templates")
        self._valid = ValidOutlines(self.root / settings.state_dir / "outlines")
        self.registry = Registry(self.root, self.plugins, self._valid)

    def save(self) -> None:
        """Keep what makes the next planning quicker."""
        self.renderer.save()
        self._valid.save()

    @cached_property
    def settings(self) -> Settings:
        """As hooks receive them: with every plugin's, given or not."""
        return self._given._replace(added={**dict.fromkeys(self.plugins.settings, ""), **self._given.added})

    @property
    def given_paths(self) -> dict[str, str]:
        """The plugins' settings that name a file or a folder, where one is given."""
        names = [name for name, setting in self.plugins.settings.items() if setting.path]
        return {name: path for name in names if (path := self.settings.added[name])}

    @cached_property
    def toolchain(self) -> Toolchain:
        offered: Toolchain | None = self.plugins.hook.opreg_toolchain(settings=self.settings)
        return offered or select_toolchain(self.settings)

    @cached_property
    def soc_choice(self) -> tuple[Soc | None, str]:
        return self.toolchain.choose_soc()

    @cached_property
    def code_files(self) -> list[str]:
        """The files of opreg and of the plugins."""
        sources = [PACKAGE, *(backend.source for backend in self.plugins.working.values())]
        return [file for each in sources for file in (walk_files(self.root, str(each)) or [str(each)])]

    @cached_property
    def roots(self) -> dict[str, str]:
        """The absolute paths in commands, by names that are the same on every machine."""
        plugins = {f"plugin-{name}": str(backend.source) for name, backend in self.plugins.working.items()}
        libraries = {
            key: path.rstrip("/") for key, path in self.given_paths.items() if Path(path).is_absolute()
        }
        return {
            "python": sys.executable,
            "opreg": str(PACKAGE),
            **plugins,
            **libraries,
            **self.toolchain.roots,
        }

    @cached_property
    def code_identity(self) -> str:
        """Of the Python code that runs checks, and of the path on which it finds a reference's modules."""
        digest = hashlib.sha256(ascii((sys.version, self.settings.environ.get("PYTHONPATH", ""))).encode())
        for file in self.code_files:
            digest.update(Path(file).read_bytes() if file.endswith(".py") else b"")
        for library in ("numpy", "ml_dtypes", "torch"):
            digest.update(
                str([each.version for each in importlib.metadata.distributions(name=library)]).encode()
            )
        return digest.hexdigest()

    def soc_for(self, operator: Operator) -> Soc:
        """The chosen SoC, else the first default one that some variant can run on."""
        possible = [
            soc
            for soc in DEFAULT_SOCS
            if soc.arch in (operator.archs or [soc.arch])
            and any(each.allows(soc) for each in operator.variants)
        ]
        return self.soc_choice[0] or (*possible, *DEFAULT_SOCS)[0]

    def context(self, operator: Operator, soc: Soc) -> Context:
        return _context(self.settings, self.toolchain, operator, soc)

    def plan_each(self, names: Sequence[str], checks: Collection[str] = ()) -> Iterator[Planned]:
        """Plan the operators one by one. A broken file does not stop the others."""
        _ = self.soc_choice  # a fault here belongs to no single file
        for name in names:
            try:
                yield self._filter_and_plan(name, checks)
            except UserError as error:
                yield Planned(name, {}, errors=error.problems)

    def plan_with_backward(
        self, names: Sequence[str], checks: Collection[str] = (), done: Collection[str] = ()
    ) -> Iterator[Planned]:
        """As `plan_each`. After an operator comes the one that gives its gradient, unless that is named or `done`."""
        seen = {*names, *done}
        for planned in self.plan_each(names, checks):
            yield planned
            while planned.backward and planned.backward not in seen:
                seen.add(planned.backward)
                (planned,) = self.plan_each([planned.backward], checks)
                yield planned

    def plans(self, checks: Collection[str] = (), *, backward: bool = False) -> list[Plan]:
        """The plans of all that the filters select, and perhaps of their gradients. Raises UserError."""
        plans, errors = self.valid_plans(checks, backward=backward)
        raise_errors(errors)
        return plans

    def valid_plans(
        self, checks: Collection[str] = (), *, backward: bool = True
    ) -> tuple[list[Plan], list[Problem]]:
        """The plans of the selected files that are valid, and the mistakes of the others and of the filters."""
        plan_all = self.plan_with_backward if backward else self.plan_each
        planned = list(plan_all(select_names(self.root, self.settings.op), checks))
        plans = [each.plan for each in planned if each.plan]
        errors = [problem for each in planned for problem in each.errors]
        return plans, errors or unmatched(self.settings, [each.offers for each in planned], len(plans))

    def _filter_and_plan(self, name: str, checks: Collection[str]) -> Planned:
        if self.settings.backend:
            backend = self.registry.backend_of(name)
            if backend in self.plugins.names and not matches("backend", self.settings.backend, [backend]):
                return Planned(name, {"backend": [backend]})
        operator, warnings = self.registry.read(name)
        selected = select_variants(operator, self.settings)
        planned = Planned(name, operator_offers(operator), backward=operator.backward)
        if not selected:
            return planned
        try:
            plan = self._plan(operator, selected, checks, self.soc_for(operator))
            self._refuse_named_skips(plan, selected)
        except UserError as error:
            raise UserError.of([*self._located(error.problems, operator), *warnings]) from None
        warnings = (*warnings, *self._located(plan.warnings, operator))
        return replace(planned, plan=replace(plan, warnings=warnings))

    def _located(self, problems: Sequence[Problem], operator: Operator) -> Sequence[Problem]:
        if not problems or not forward_of(self.root, operator.name):
            return problems
        from opreg.registry.backward import blamed_on_key

        return blamed_on_key(problems, operator.name, operator.document)

    def _plan(
        self, operator: Operator, selected: Sequence[Variant], checks: Collection[str], soc: Soc
    ) -> Plan:
        context = self.context(operator, soc)
        backend = self.plugins.backend(operator.backend)
        problems = [*validate_cases(operator, self.root, soc), *self._check_baseline(operator)]
        try:
            if soc.arch in (operator.archs or [soc.arch]):
                problems += backend.validate(operator, context)
            operator_flags(operator, context)
        except UserError as error:
            problems += error.problems
        warnings = raise_errors(problems)
        extra, baseline = self._baseline(operator, selected, soc) if "perf" in checks else ([], None)
        planner = Planner(operator, backend, context, self.renderer, self.code_identity if checks else "")
        plan = planner.plan(selected, checks, extra, baseline)
        if self.toolchain.target == "npu" and "precision" in checks and not self.settings.case:
            from opreg.planning.twin import with_twin

            plan = with_twin(plan, self.root, partial(self._plan_for_host, operator, soc))
        return replace(plan, warnings=(*warnings, *plan.warnings))

    def _plan_for_host(self, operator: Operator, soc: Soc, selected: Sequence[Variant]) -> Plan:
        settings = self.settings._replace(target="host", sanitize=False, debug=False)
        context = _context(settings, select_toolchain(settings), operator, soc)
        planner = Planner(operator, self.plugins.backend(operator.backend), context, self.renderer, "")
        return planner.plan(selected, (), (), None)

    def _check_baseline(self, operator: Operator) -> list[Problem]:
        name = operator.baseline
        profiles = [profile.name for profile in operator.profiles]
        if name == operator.name and name not in profiles:
            return [operator.document.problem(("baseline",), "it is its own baseline", "name another")]
        if name is None or name in profiles or any((self.root / file).is_file() for file in candidates(name)):
            return []
        if forward_of(self.root, name):
            return []
        remedy = suggest(name, [*profiles, *all_names(self.root)])
        return [
            operator.document.problem(("baseline",), f'"{name}" is neither a profile nor an operator', remedy)
        ]

    def _baseline(
        self, operator: Operator, selected: Sequence[Variant], soc: Soc
    ) -> tuple[list[Variant], Plan | None]:
        name = operator.baseline
        if name is None or name in [profile.name for profile in operator.profiles]:
            dtypes = [variant.dtypes for variant in selected]
            return [
                v
                for v in operator.variants
                if v.profile.name == name and v.dtypes in dtypes and v not in selected
            ], None
        other, _ = self.registry.read(name)
        return [], self._plan(other, other.variants, (), soc)

    def _refuse_named_skips(self, plan: Plan, selected: Sequence[Variant]) -> None:
        """A skip is an error when nothing is left of what the user named."""
        operator = plan.operator
        if not plan.skipped or operator.name not in self.settings.op:
            return
        named = [
            (key, word)
            for key in ("dtype", "profile")
            for word in getattr(self.settings, key)
            if not is_glob(word)
        ]
        groups = [
            [v for v in selected if matches(k, [word], variant_offers(operator, v)[k])] for k, word in named
        ]
        for group in (selected, *groups):
            if group and all(variant.name in plan.skipped for variant in group):
                message = (
                    f"{group[0].name} cannot be built for {plan.soc.name}: {plan.skipped[group[0].name]}"
                )
                raise UserError(
                    message, operator.document.locate("dtypes"), "choose another with soc= or dtype="
                )


def _context(settings: Settings, toolchain: Toolchain, operator: Operator, soc: Soc) -> Context:
    folder = f"{settings.build_dir}/{toolchain.folder}/{soc.name}/{operator.name}"
    return Context(settings.root, folder, settings, soc, toolchain)


def one_operator(settings: Settings, name: str) -> Settings:
    """The settings that select exactly this operator. Raises UserError for a pattern."""
    if is_glob(name):
        raise UserError(f'"{name}" is a pattern', remedy="name one operator")
    return settings._replace(op=(name,))
