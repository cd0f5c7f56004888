"""The perf check of a case that has passed: exact counts and an estimate on the host, times on a device."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from opreg.checks.case import Case, resolve
from opreg.checks.estimate import Estimate, describe, estimating, with_floor
from opreg.checks.subject import Subject
from opreg.checks.trial import Trial, close_quietly, make_call
from opreg.errors import UserError, error_text
from opreg.results import Finding
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import AclLauncher, Launcher, open_launcher
from opreg.runtime.manifest import Manifest

_SHARED = 8  # an input this many times smaller than the largest tensor counts as a shared weight


class Perf:
    def __init__(self, trial: Trial, launcher: Launcher, estimate: Estimate) -> None:
        self.trial, self.launcher, self.estimate = trial, launcher, estimate

    def measure(self) -> Finding:
        """The `metrics`, `estimate` and `summary` of the row, and its `status` if the baseline's results are wrong."""
        metrics = _figures(self.trial, self.launcher)
        summary, compared = metrics.pop("summary"), ""
        name = self.trial.subject.operator.baseline
        own = self.trial.subject
        if name and (own.manifest.baseline or name != own.variant.profile.name):
            try:
                with contextlib.ExitStack() as opened:
                    trial, launcher = self._baseline(name, opened)
                    with estimating(launcher, trial.case.ranks) as rival:
                        row = trial.run(launcher)
                    if row["status"] == "failed":
                        message = f"the baseline {name} is wrong:\n{row['message']}"
                        return {"status": "failed", "message": message}
                    other = _figures(trial, launcher)
            except (UnavailableError, UserError) as error:
                compared += f"; no baseline: {error_text(error).splitlines()[0]}"
            except LaunchError as error:
                raise LaunchError(f"the baseline {name} is wrong:\n{error}") from None
            else:
                del other["summary"]
                metrics["baseline"] = {"name": name, "checked": row["status"] == "passed", **other}
                compared += _compare(metrics, other, name)
                if "microseconds" in self.estimate and (time := rival.get("microseconds")):
                    ratio = round(self.estimate["microseconds"] / time, 4)
                    self.estimate["baseline"] = {"name": name, "microseconds": time, "ratio": ratio}
                if row["status"] != "passed":
                    why = "its reference is all NaN" if trial.reference.exists else "it has no reference"
                    compared += f"; the results of {name} are unchecked, as {why}"
        finding = with_estimate({"metrics": metrics, "summary": summary}, self.estimate)
        finding["summary"] += compared
        return finding

    def _baseline(self, name: str, opened: contextlib.ExitStack) -> tuple[Trial, Launcher]:
        """The same case on the baseline, which is judged against its own reference."""
        subject, case = self.trial.subject, self.trial.case
        manifest, launcher = subject.manifest, self.launcher
        if manifest.baseline:
            manifest = Manifest.load(manifest.baseline, manifest.root)
            launcher = open_launcher(manifest)
            opened.callback(close_quietly, launcher)
            if isinstance(launcher, AclLauncher) and isinstance(self.launcher, AclLauncher):
                launcher.use_stream_of(self.launcher)
            spelt = {**case.binding.shapes, **case.binding.members}
            given = [spelt[tensor.name] for tensor in subject.operator.inputs]
            inputs = manifest.operator.inputs
            shapes: dict[str, Any] = {tensor.name: None for tensor in inputs if tensor.optional}
            shapes |= {tensor.name: shape for tensor, shape in zip(inputs, given, strict=False)}
            attrs = {
                attr.name: case.attrs[attr.name]
                for attr in manifest.operator.attrs
                if attr.name in case.attrs
            }
            ranks = {"ranks": case.ranks} if case.ranks > 1 else {}
            other = resolve(manifest.operator, manifest.soc, {"shapes": shapes, **attrs, **ranks})
            case = replace(other, name=case.name)
        reason = f"{name} was not built for these dtypes"
        for variant in sorted(manifest.variants, key=lambda each: each.order):
            chosen = case.reaches(variant) if subject.manifest.baseline else variant.profile.name == name
            if chosen and _same_types(subject, Subject(manifest, variant)):
                if (refusal := launcher.refusal(make_call(case, variant))) is None:
                    return Trial(Subject(manifest, variant, subject.seed), case), launcher
                reason = refusal
        raise UnavailableError(reason)


def with_estimate(row: Finding, estimate: Estimate) -> Finding:
    """The row with its estimate, if there is one, in figures and in words."""
    if "microseconds" in estimate:
        estimate = row["estimate"] = with_floor(estimate, row["metrics"]["least_global_bytes"])
    if estimate:
        row["summary"] += f"\n  {describe(estimate)}"
    return row


def _same_types(one: Subject, other: Subject) -> bool:
    """Inputs are paired in their order, and so are outputs. Either operator may have more of each."""
    pairs = [
        *zip(one.operator.inputs, other.operator.inputs, strict=False),
        *zip(one.operator.outputs, other.operator.outputs, strict=False),
    ]
    return all(one.variant.dtypes[a.name] == other.variant.dtypes[b.name] for a, b in pairs)


def _figures(trial: Trial, launcher: Launcher) -> dict[str, Any]:
    """Those of the run that the launcher has just made."""
    if (counts := launcher.counts()) is not None:
        return counted(counts, trial.subject, trial.case)
    call = make_call(trial.case, trial.subject.variant, checked=False)
    if launcher.evidence() != "npu" or not isinstance(launcher, AclLauncher):
        return dict(launcher.measure(call, trial.inputs, trial.fresh_outputs()))
    from opreg.checks.perf_device import measure

    return dict(measure(launcher, call, trial.inputs, trial.fresh_outputs()))


def counted(counts: Mapping[str, Any], subject: Subject, case: Case) -> dict[str, Any]:
    """The least possible traffic reads each input once, and writes each output once."""
    operator, dtypes = subject.operator, subject.variant.dtypes
    shapes = {name: shape for name, shape in case.binding.shapes.items() if shape is not None}
    sizes = {name: case.ranks * dtypes[name].nbytes(math.prod(shape)) for name, shape in shapes.items()}
    least = sum(sizes.get(tensor.name, 0) for tensor in (*operator.inputs, *operator.outputs))
    moved = sum(size for route, size in counts.get("bytes", {}).items() if "GM" in route)
    figures: dict[str, Any] = {"global_bytes": moved, "least_global_bytes": least}
    words = [f"{moved:,} global bytes"]
    if least:
        figures["ratio_to_least"] = round(moved / least, 4)
        words.append(f"{moved / least:.3f} x the least possible")
        # Each core must read for itself what all rows share.
        reads = {name: each["read"] for name, each in counts.get("tensors", {}).items()}
        shared = [
            t.name for t in operator.inputs if 0 < sizes.get(t.name, 0) * _SHARED <= max(sizes.values())
        ]
        if not operator.cube and (again := sum(max(0, reads.get(name, 0) - sizes[name]) for name in shared)):
            figures["ratio_to_least_shared_aside"] = round((moved - again) / least, 4)
            words[-1] += f" ({(moved - again) / least:.3f} with {', '.join(shared)} read once)"
    if busy := [work for work in counts.get("cores", ()) if work]:
        cores = _chip_cores(counts, len(busy), subject)
        figures["balance"] = round(sum(busy) / cores / max(busy), 4)
        words.append(f"{len(busy)} of {cores} cores, balance {figures['balance']:.0%}")
    if counts.get("scalar_accesses"):
        words.append(f"{counts['scalar_accesses']:,} scalar accesses")
    return {**figures, "counts": counts, "summary": ", ".join(words)}


def _chip_cores(counts: Mapping[str, Any], busy: int, subject: Subject) -> int:
    """How many cores could have shared the work: all of the chip's, of the types that the kernel uses."""
    soc, pipes = subject.soc, counts.get("pipes", {})
    if pipes.get("M") and pipes.get("V"):
        cores = soc.cube_cores + soc.vector_cores
    else:
        cores = soc.cube_cores if pipes.get("M") else subject.operator.cores(soc)
    return max(cores, busy)


def _compare(metrics: dict[str, Any], other: Mapping[str, Any], name: str) -> str:
    """Add the ratios to the baseline to `metrics`, and return the words for them."""
    labels = {"microseconds": "time", "aic_scalar_time": "aic_scalar_time", "global_bytes": "global bytes"}
    ratios = {key: round(metrics[key] / other[key], 4) for key in labels if key in metrics and other.get(key)}
    metrics["ratio_to_baseline"] = ratios
    return "".join(f"; {ratio:.3f} x the {labels[key]} of {name}" for key, ratio in ratios.items())
