"""One check of one variant: a row for each of its cases."""

from __future__ import annotations

import contextlib
import shlex
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from opreg.checks.case import Case, Spec
from opreg.checks.case_selection import Refused, Selection
from opreg.checks.declared import is_watched
from opreg.checks.doubts import excuse_exploring, explores, untried_attrs
from opreg.checks.dry_run import dry_run, dry_run_reason
from opreg.checks.estimate import estimating, take_trace, write_trace
from opreg.checks.modules import take_modules
from opreg.checks.perf import Perf
from opreg.checks.probing import Prober
from opreg.checks.subject import Subject
from opreg.checks.supervisor import Channel, supervise
from opreg.checks.trial import Trial, close_quietly, make_call
from opreg.errors import UserError, error_text
from opreg.results import Finding, Row
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import Launcher, open_launcher
from opreg.runtime.manifest import Manifest

NO_EVIDENCE = "none"
_MEMORIES = ("UB", "L1", "L0A", "L0B", "L0C")


@dataclass(frozen=True)
class Runner:
    """`repeat` holds the settings that the command to repeat a case needs beside its filters.

    `sides` are the hand-written units for clang to check. A device counts no loops, so its cases grow on `twin`, the
    same operator built for the host model. If that is text, it says why there is none.
    """

    subject: Subject
    check: str
    timeout: float = 600
    case: str = ""
    ranks: Sequence[int] = ()
    repeat: str = ""
    modules: set[str] = field(default_factory=set)  # filled by `run`: the user's files that it read
    sides: Sequence[Sequence[str]] = ()
    twin: Manifest | str = ""

    def run(self, trace: Path | None = None) -> list[Row]:
        """`trace` is the file for the timeline of perf's estimates."""
        fallback = self._row(self.case or "all", NO_EVIDENCE)
        rows = self._run_cases(fallback)
        for row in rows:
            self.modules.update(row.pop("modules", ()))
            if row["status"] == "failed":
                row["message"] += f"\nrepeat it with: {self._command(row['case'])}"
        events = take_trace(rows)
        if trace:
            write_trace(trace, events)
        excuse_exploring(self.subject.operator, rows)
        if (self.check == "smoke" or self.case) and (buffers := self.subject.facts.get("buffers")):
            soc = self.subject.soc
            capacities = {name: getattr(soc, f"{name.lower()}_bytes") for name in _MEMORIES}
            rows[0] |= {"buffers": buffers, "capacities": capacities}
        return rows

    def _run_cases(self, fallback: Row) -> list[Row]:
        read = self._check_sides(fallback)
        if read["status"] == "failed":
            return [read]
        probed = self._grow(fallback) if self.check == "precision" else fallback
        grown = probed.get("metrics", {}).get("cases", ())
        rows = supervise(partial(self._work, grown), fallback, self.timeout)
        if probed["status"] == "failed" and all(row["case"] != probed["case"] for row in rows):
            rows.append(probed)
        rows[0] = _with_remarks(_with_remarks(rows[0], read), probed)
        return rows

    def _check_sides(self, fallback: Row) -> Row:
        if not self.sides:
            return fallback
        from opreg.checks.sides import check_units

        return cast(Row, {**fallback, **check_units(self.subject.operator, self.sides)})

    def _grow(self, fallback: Row) -> Row:
        """A row whose metrics hold the grown cases."""
        manifest, twin = self.subject.manifest, self.twin
        if self.case or not is_watched(manifest, self.subject.variant):
            return fallback
        if manifest.target == "host":
            return supervise(self._probe, fallback, self.timeout)[0]
        if not twin:
            return fallback
        if isinstance(twin, str):
            cause = twin
        elif twin.library and not (twin.root / twin.library).exists():
            cause = "the kernel does not build for the host model; `scons build target=host` shows why"
        else:
            probed = replace(self, subject=replace(self.subject, manifest=twin))._grow(fallback)
            if probed["status"] != "failed":
                return probed
            cause = f"the host model fails in case {probed['case']}: {probed['message']}"
        return fallback | {"unchecked": [f"the cases were not grown from the kernel's loops, as {cause}"]}

    def _row(self, case: str, evidence: str) -> Row:
        subject = self.subject
        row = Row(
            operator=subject.operator.name,
            variant=subject.variant.name,
            check=self.check,
            case=case,
            status="skipped",
            evidence=evidence,
            soc=subject.soc.name,
            seconds=0.0,
        )
        if subject.manifest.release:
            row["toolkit"] = subject.manifest.release
        if "OPREG_CANN_FIXTURE" in subject.manifest.environment:
            row["fixture"] = True
        return row

    def _selection(
        self, launcher: Launcher, grown: Sequence[Spec] = (), *, checked: bool = True
    ) -> Selection:
        return Selection(
            self.subject, lambda c, v: launcher.refusal(make_call(c, v, checked)), self.ranks, grown
        )

    def _probe(self, channel: Channel) -> None:
        """Report one row, whose metrics hold the grown cases. A run that crashes or hangs fails it instead."""
        finding: Finding = {}
        # The cases themselves will meet such an error again, and report it.
        with contextlib.suppress(UserError, LaunchError, UnavailableError), contextlib.ExitStack() as stack:
            launcher = open_launcher(self.subject.manifest, channel.alive)
            stack.callback(close_quietly, launcher)
            prober = Prober(
                self.subject,
                launcher,
                lambda case: channel.announce([self._row(case.name, launcher.evidence())]),
            )
            finding = {"metrics": {"cases": prober.specs}, "warnings": prober.warnings}
            if seeds := self._selection(launcher).seeds():
                prober.grow(seeds)
        channel.announce([self._row("all", NO_EVIDENCE)])
        channel.finish(finding)

    def _starts(self, cases: Sequence[Case | Refused], evidence: str) -> list[Row]:
        """How each case's row starts."""
        rows = [self._row(case.name, evidence) for case in cases]
        for row, case in zip(rows, cases, strict=True):
            if isinstance(case, Case) and explores(case):
                row["explores"] = case.extras["fill"]
        if self.check == "precision" and not self.case:
            legal = [case for case in cases if isinstance(case, Case)]
            if warnings := list(untried_attrs(self.subject, legal)):
                rows[0]["warnings"] = warnings
        return rows

    def _work(self, grown: Sequence[Spec], channel: Channel) -> None:
        with contextlib.ExitStack() as stack:
            try:
                launcher = open_launcher(self.subject.manifest, channel.alive)
                stack.callback(close_quietly, launcher)
                cases = self._selection(launcher, grown).cases(self.check, self.case)
                self._require_a_case(launcher, cases)
                starts = self._starts(cases, launcher.evidence())
                channel.announce(starts)
            except Exception as error:
                if channel.done:
                    raise
                channel.announce([self._row(self.case or "all", NO_EVIDENCE)])
                channel.finish(_describe(error))
                return
            for case, start in list(zip(cases, starts, strict=True))[channel.done :]:
                fault = False
                try:
                    row = self._run_case(launcher, case)
                except Exception as error:
                    row, fault = _describe(error), isinstance(error, LaunchError)
                if fault:
                    row["evidence"] = launcher.evidence()
                if warnings := [
                    *start.get("warnings", ()),
                    *row.get("warnings", ()),
                    *launcher.take_warnings(),
                ]:
                    row["warnings"] = warnings
                if waived := launcher.take_used_waivers():
                    row["waived"] = list(waived)
                if modules := take_modules():
                    row["modules"] = modules
                channel.finish(row)
                if fault:  # it can leave the runtime unusable, so the next case gets a new process
                    return

    def _require_a_case(self, launcher: Launcher, cases: Sequence[Case | Refused]) -> None:
        """Raises UserError if the variant's own file or code, and no filter, leaves it nothing to run."""
        reasons = [case.reason for case in cases if isinstance(case, Refused)]
        if self.case or self.ranks or len(reasons) < len(cases):
            return
        # What a launcher refuses only to check, such as a case too large for the host, is no fault of the variant.
        unchecked = self._selection(launcher, checked=False).cases(self.check)
        if all(isinstance(case, Refused) for case in unchecked):
            remedy = "add a case that it takes to `cases`, or remove the variant"
            raise UserError("\n".join(dict.fromkeys(reasons)), remedy=remedy)

    def _run_case(self, launcher: Launcher, case: Case | Refused) -> Finding:
        if isinstance(case, Refused):
            raise UnavailableError(case.reason)
        if self.check != "perf":
            return Trial(self.subject, case).run(launcher) | {"evidence": launcher.evidence()}
        if reason := dry_run_reason(self.subject, case, launcher):
            return dry_run(self.subject, case, launcher, reason)
        trial = Trial(self.subject, case)
        with estimating(launcher, case.ranks) as estimate:
            row = trial.run(launcher) | {"evidence": launcher.evidence()}
        if row["status"] == "passed":
            row |= Perf(trial, launcher, estimate).measure()
        return row

    def _command(self, case: str) -> str:
        operator, variant = self.subject.operator, self.subject.variant
        own = [dtype.name for dtype in variant.dtypes.values()]
        others = [[dtype.name for dtype in each.dtypes.values()] for each in operator.variants]
        count = next(n for n in range(1, len(own) + 1) if all(o == own or o[:n] != own[:n] for o in others))
        words = ["scons", self.check, f"op={operator.name}", f"dtype={'_'.join(own[:count])}"]
        if len(operator.profiles) > 1:
            words.append(f"profile={variant.profile.name}")
        if case != "all":
            words.append(f"case={case}")
        words.append(f"seed={self.subject.seed}")
        return f"{shlex.join(words)} {self.repeat}".strip()


def _with_remarks(row: Row, other: Mapping[str, Any]) -> Row:
    joined: dict[str, Any] = dict(row)
    for key in ("warnings", "unchecked", "waived", "modules"):
        if other.get(key):
            joined[key] = [*joined.get(key, ()), *other[key]]
    return cast(Row, joined)


def _describe(error: Exception) -> Finding:
    if isinstance(error, UnavailableError):
        return {"status": "skipped", "message": str(error), "evidence": NO_EVIDENCE}
    if isinstance(error, UserError | LaunchError):
        return {"status": "failed", "message": error_text(error)}
    if isinstance(error, MemoryError):
        return {"status": "failed", "message": f"the check ran out of memory: {error}"}
    return {"status": "failed", "message": "".join(traceback.format_exception(error)).rstrip()}
