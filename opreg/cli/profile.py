"""`opreg profile`."""

from __future__ import annotations

import argparse
import statistics
import sys

from opreg.errors import UserError
from opreg.results import align
from opreg.settings import Settings


def run(options: argparse.Namespace, settings: Settings) -> int:
    from opreg.checks.perf_device.profiles import Task, load_profile, mean_pipes

    profile = load_profile(options.path)
    for warning in profile.warnings:
        print(warning, file=sys.stderr)
    kernels: dict[tuple[str, int | None], list[Task]] = {}
    for task in profile.tasks:
        kernels.setdefault((task.name, task.device), []).append(task)
    if not kernels:
        raise UserError(f"{options.path} records no launch", remedy="profile a program that runs a kernel")
    for (name, device), tasks in kernels.items():
        times = [task.microseconds for task in tasks]
        where = "" if device is None else f" on device {device}"
        extent = f"{min(times):,.3f} to {max(times):,.3f}"
        print(f"{name}{where}: {len(tasks)} launch(es), median {statistics.median(times):,.3f} us, {extent}")
        pipes = mean_pipes(task.pipes for task in tasks)
        if table := [["", figure, f"{value:,.3f}"] for figure, value in pipes.items() if value]:
            print("\n".join(align(table)))
    return 0
