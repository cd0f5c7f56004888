"""The ranks' times on devices, reduced as apace's scripts/parse_prof.py does."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from opreg.checks.perf_device.msprof import profiled_command
from opreg.checks.perf_device.profiles import Task, read_profile
from opreg.checks.ranks.commands import commands
from opreg.errors import UserError
from opreg.runtime.errors import LaunchError
from opreg.runtime.manifest import Manifest

_WARM_UP = 3
_OUTLIER = 1.2


def profiled(msprof: Path, ranks: int, job: str, folder: Path) -> list[list[str]]:
    """Each rank under a profiler of its own."""
    return [
        profiled_command(msprof, argv, folder / str(rank))
        for rank, argv in enumerate(commands((), ranks, job))
    ]


def from_profiles(folder: Path, kernel: str) -> dict[str, Any]:
    """Raises LaunchError if the profiles hold too few launches of the kernel."""
    try:
        tasks = [task for task in read_profile(folder) if kernel in task.name]
    except UserError as error:
        raise LaunchError(error.problems[0].message) from None
    by_device: dict[int | None, list[Task]] = {}
    for task in tasks:
        by_device.setdefault(task.device, []).append(task)
    timed = [each[_WARM_UP:] for each in by_device.values()]
    if not timed or not all(timed):
        raise LaunchError(f"it recorded {len(tasks)} launches of {kernel}")
    metrics = _reduced([task.microseconds for task in each] for each in timed) | {"method": "msprof"}
    if uses := [t.pipes["cube_utilization"] for each in timed for t in each if "cube_utilization" in t.pipes]:
        metrics["cube_utilization"] = statistics.median(uses)
    return metrics


def from_events(samples: Iterable[Sequence[float]]) -> dict[str, Any]:
    """Each rank's launches come after a warm-up."""
    return _reduced(samples) | {"method": "events"}


def described(metrics: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    words = [
        f"{metrics['microseconds']:,.1f} us by {metrics['method']}, over {len(metrics['by_device'])} devices"
    ]
    words += [metrics["note"]] if "note" in metrics else []
    return metrics | {"device": manifest.soc.name, "toolkit": manifest.release, "summary": ", ".join(words)}


def _reduced(samples: Iterable[Sequence[float]]) -> dict[str, Any]:
    """A launch that waited for a late rank is an outlier, and says nothing about the kernel."""
    means = [statistics.fmean(each for each in own if each <= _OUTLIER * min(own)) for own in samples]
    return {
        "microseconds": round(statistics.fmean(means), 3),
        "by_device": [round(each, 3) for each in means],
    }
