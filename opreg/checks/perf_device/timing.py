"""One figure: how it is taken, what follows from it, and what it was taken on."""

from __future__ import annotations

import json
import statistics
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opreg.checks.perf_device import saved
from opreg.checks.perf_device.launches import WARM_UP, flush_bytes, time_with_events
from opreg.checks.perf_device.msprof import ProfilerError, profiler, time_with_msprof
from opreg.runtime.errors import LaunchError, UnavailableError

if TYPE_CHECKING:
    from opreg.runtime.launcher import AclLauncher, Call
    from opreg.values.arrays import Array


def measure(
    launcher: AclLauncher, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]
) -> dict[str, Any]:
    """The metrics of one case, with the median in "microseconds" and one line in "summary".

    Raises UnavailableError unless an NPU runs the kernel.
    """
    if (evidence := launcher.evidence()) != "npu":
        raise UnavailableError(f"{evidence} runs on the CPU, so a time here would not be an NPU's")
    manifest = launcher.manifest
    samples: list[float] = []
    method: dict[str, Any] = {"method": "events"}
    if msprof := profiler(manifest):
        try:
            samples, pipes = time_with_msprof(msprof, launcher, call, inputs, outputs)
            method = {"method": "msprof", **{name: round(value, 4) for name, value in pipes.items()}}
        except ProfilerError as error:
            method["note"] = f"msprof failed ({error})"
    samples = samples or time_with_events(launcher, call, inputs, outputs)
    lower, median, upper = statistics.quantiles(samples, method="inclusive")
    if median <= 0:
        raise LaunchError(f"the device gave {median} microseconds for a launch")
    # Each tensor counts once as it is read and once as it is written: the least that a kernel can move.
    moved = sum(array.nbytes for array in (*inputs.values(), *outputs.values()) if array is not None)
    arguments = json.dumps({**call.binding.shapes, **call.attrs}, sort_keys=True, default=str)
    metrics = {
        "workload": f"{call.variant.name} {arguments}",
        "microseconds": round(median, 3),
        "minimum": round(min(samples), 3),
        "lower_quartile": round(lower, 3),
        "upper_quartile": round(upper, 3),
        "maximum": round(max(samples), 3),
        "spread": round((upper - lower) / median, 4),
        "gigabytes_per_second": moved / median / 1e3,
        **({"teraflops": flops / median / 1e6} if (flops := _flops(launcher, call, outputs)) else {}),
        **method,
        "warm_up": WARM_UP,
        "repeats": len(samples),
        "flushed_bytes": flush_bytes(launcher),
        "device": manifest.soc.name,
        "toolkit": manifest.release,
        "commit": _commit(manifest.root),
    }
    metrics |= saved.compare(manifest.root, metrics)
    return metrics | {"summary": _summary(metrics)}


def _flops(launcher: AclLauncher, call: Call, outputs: Mapping[str, Array]) -> int:
    """A multiply and an add for each step along k, for each element of a matrix product."""
    operator = launcher.manifest.operator
    depth = call.binding.values.get("k", 0) if operator.cube and operator.kind else 0
    return int(2 * depth * outputs[operator.outputs[0].name].size)


def _commit(root: Path) -> str | None:
    """The project's commit, with "-dirty" after it if a tracked file has changed."""
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*", "--abbrev=12"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None


def _summary(metrics: Mapping[str, Any]) -> str:
    parts = [f"{metrics['microseconds']:,.1f} us by {metrics['method']}, spread {metrics['spread']:.1%}"]
    parts.append(f"{metrics['gigabytes_per_second']:,.1f} GB/s")
    if "teraflops" in metrics:
        parts.append(f"{metrics['teraflops']:,.2f} TFLOPS")
    if ratios := {name: value for name, value in metrics.items() if name.endswith("_ratio") and value}:
        busiest = max(ratios, key=ratios.__getitem__)
        parts.append(f"busiest pipe {busiest.removesuffix('_ratio')} at {ratios[busiest]:.0%}")
    if "saved" in metrics:
        verdict = "REGRESSION: " if metrics["regression"] else ""
        parts.append(f"{verdict}{metrics['ratio_to_saved']:.2f}x the saved time")
    if "note" in metrics:
        parts.append(metrics["note"])
    return ", ".join(parts)
