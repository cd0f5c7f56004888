"""Searches an operator's tilings within a budget, and adds the winners to its file.

A backend offers tilings that differ from a profile. The search asks it again from the best one so far, so gains that
come from different keys add up, and it ends where no single change gains more.
"""

from __future__ import annotations

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from opreg.authoring.tune.ranking import Entry, rank
from opreg.authoring.tune.trials import Tiling, Trials
from opreg.authoring.tune.writing import add_profiles
from opreg.checks.case import resolve, spec_from_text, spec_name
from opreg.checks.declared import declared_cases
from opreg.errors import UserError
from opreg.files import write_atomically
from opreg.model import Operator
from opreg.planning.project import Project, RunBuild
from opreg.results import Row
from opreg.values.attrs import split_items, whole_number

# Tilings that are built together. It does not follow the machine, so every machine takes the same path.
_BATCH = 5


class Allowance(NamedTuple):
    """How many new tilings a run may measure, and after how many seconds it starts no more."""

    tilings: float = math.inf
    seconds: float = math.inf


class Search:
    def __init__(self, project: Project, run_build: RunBuild) -> None:
        self._project = project
        (plan,) = project.plans()
        self.operator, self.soc = plan.operator, plan.soc
        self._shapes = self._choose_shapes()
        self._offered = self._ask_backend(self.operator)
        if not self._offered:
            remedy = "to compare tilings of your own, write each as a profile and run `scons perf`"
            raise UserError(f"the backend offers no tilings for {self.operator.name}", remedy=remedy)
        self._own = self._distinct(Tiling(each.profile.options, each.profile.name) for each in plan.variants)
        self._near: dict[str, list[Tiling]] = {}  # by tiling
        self._trials = Trials(project, plan, list(map(self._as_key, self._shapes.values())), run_build)

    def _choose_shapes(self) -> dict[str, Mapping[str, Any]]:
        """The one of `case=`, else the file's cases. With none, perf brings a large one."""
        declared = {
            spec_name(each.spec): each.spec
            for each in declared_cases(self.operator, self._project.root)[0]
            if not each.skip
        }
        wanted = self._project.settings.case
        if not wanted or wanted in declared:
            return {name: spec for name, spec in declared.items() if wanted in ("", name)}
        spec = spec_from_text(self.operator, wanted, declared)
        resolve(self.operator, self.soc, spec)
        return {spec_name(spec): spec}

    def _as_key(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        """A case as a registry file must write it. `case=` and a CSV file give its shapes as text."""
        shapes = {
            name: None if shape is None else list(map(whole_number, split_items(shape)))
            for name, shape in spec.get("shapes", {}).items()
        }
        return {**spec, "name": spec_name(spec), "shapes": shapes} if shapes else dict(spec)

    def run(self, budget: Allowance, report: Callable[[str], None]) -> list[tuple[Tiling, list[Row]]]:
        """Every measurement so far, those of earlier runs included. The file's own profiles cost no budget."""
        started, left = time.monotonic(), budget.tilings
        done = len(self._measured())
        if done:
            report(f"resuming: {done} tiling(s) are already measured")
        while time.monotonic() - started < budget.seconds and (batch := self._next_batch(left)):
            self._trials.measure(batch)
            left -= sum(not tiling.profile for tiling in batch)
            for tiling in batch:
                failures = [row for row in self._trials.rows(tiling) or () if row["status"] == "failed"]
                verdict = (
                    f"failed: {failures[0].get('message', '').partition(chr(10))[0]}"
                    if failures
                    else "passed"
                )
                done += 1
                report(f"[{done}] {tiling}: {verdict}")
        measured = self._measured()
        if not measured and self._trials.objection:
            raise UserError("no tiling can take these cases", remedy=self._trials.objection)
        if any(self._waiting()):
            report("the budget is spent; the same command goes on from here")
        return measured

    def _next_batch(self, left: float) -> list[Tiling]:
        own = list(filter(self._is_waiting, self._own))
        others = (each for each in self._waiting() if not each.profile)
        # The first batch has no leader to start from, so it takes only one guess beside the file's profiles.
        room = min(left, 1 if own else _BATCH)
        return [*own, *itertools.islice(others, int(room))]

    def _waiting(self) -> Iterator[Tiling]:
        """What is left to try: the neighbours of each case's best tiling, in turn, and then the first offers."""
        leaders = [entries[0].tiling for entries in rank(self._measured()).values()]
        turns = itertools.zip_longest(*map(self._neighbours, leaders))
        near = [each for turn in turns for each in turn if each is not None]
        return filter(self._is_waiting, self._distinct([*self._own, *near, *self._offered]))

    def _is_waiting(self, tiling: Tiling) -> bool:
        return self._trials.rows(tiling) is None and self._trials.operator(tiling) is not None

    def _neighbours(self, tiling: Tiling) -> list[Tiling]:
        """What the backend offers for an operator that has only this profile."""
        if tiling.key not in self._near:
            operator = self._trials.operator(tiling)
            self._near[tiling.key] = self._ask_backend(operator) if operator else []
        return self._near[tiling.key]

    def _ask_backend(self, operator: Operator) -> list[Tiling]:
        backend = self._project.plugins.backend(operator.backend)
        return list(map(Tiling, backend.tilings(operator, self._project.context(operator, self.soc))))

    @staticmethod
    def _distinct(tilings: Iterable[Tiling]) -> list[Tiling]:
        first: dict[str, Tiling] = {}
        for tiling in tilings:
            first.setdefault(tiling.key, tiling)
        return list(first.values())

    def _measured(self) -> list[tuple[Tiling, list[Row]]]:
        """Each was a first offer or the neighbour of another, which is how those of earlier runs are found."""
        found, seen = [], set()
        queue = deque([*self._own, *self._offered])
        while queue:
            tiling = queue.popleft()
            if tiling.key not in seen and (rows := self._trials.rows(tiling)) is not None:
                found.append((tiling, list(filter(self._counts, rows))))
                queue += self._neighbours(tiling)
            seen.add(tiling.key)
        return found

    def _counts(self, row: Row) -> bool:
        """The standard cases check every tiling, but perf's large one ranks them only for want of others."""
        return row["status"] == "failed" or not self._shapes or row["case"] in self._shapes

    def current(self, case: str, entries: list[Entry]) -> Entry | None:
        """The entry of the profile that the file picks for the case."""
        values = self._values(case)
        for profile in self.operator.profiles:
            entry = next((each for each in entries if each.tiling.options == profile.options), None)
            if entry and not (values and profile.when and not profile.when.evaluate(values)):
                return entry
        return None

    def write(self, winners: Mapping[str, Tiling]) -> list[str]:
        """Add a profile for each tiling that won a case, and return their names. Raises UserError."""
        taken = {profile.name for profile in self.operator.profiles}
        names = (name for index in itertools.count(1) if (name := f"tuned_{index}") not in taken)
        # A winner on perf's own shape stands for all shapes, unless the file tells shapes apart.
        narrow = bool(self._shapes) or any(profile.when for profile in self.operator.profiles)
        profiles = {}
        for text, tiling in {str(each): each for each in winners.values()}.items():
            cases = [
                case for case, each in winners.items() if str(each) == text and narrow and self._values(case)
            ]
            when = " or ".join(dict.fromkeys(map(self._condition, cases)))
            profiles[next(names)] = str(Tiling({**({"when": when} if when else {}), **tiling.options}))
        root, file = self._project.root, self.operator.document.file
        before = (root / file).read_bytes()
        # Writing `profiles` ends the implied one, which the other shapes still need.
        implied = (
            self.operator.profiles if self._shapes and not self.operator.document.has("profiles") else ()
        )
        add_profiles(root, file, profiles | {each.name: str(Tiling(each.options)) for each in implied})
        try:
            Project(self._project.settings).plans()
        except UserError as error:
            write_atomically((root / file).resolve(), before)
            lines = "\n".join(f"{name}: {keys}" for name, keys in profiles.items())
            raise UserError(
                f"{file} is unchanged, as these profiles would break it", remedy=f"{lines}\n{error}"
            ) from None
        return list(profiles)

    def _values(self, case: str) -> Mapping[str, Any]:
        """Those of perf's own case are read from its name. Empty if that spells no sizes, as "fixed"."""
        try:
            spec = self._shapes[case] if case in self._shapes else spec_from_text(self.operator, case, ())
        except UserError:
            return {}
        return resolve(self.operator, self.soc, spec).binding.values

    def _condition(self, case: str) -> str:
        values = self._values(case)
        first = self.operator.inputs[0]
        names = [
            *self.operator.dimensions,
            *[f"numel({first.name})"] * (not first.shape or first.shape.batch),
        ]
        return " and ".join(f"{name} == {values[name]}" for name in names)
