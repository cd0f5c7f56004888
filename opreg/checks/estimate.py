"""The host model's estimate of a call's time on a device: the figures, their words and the trace."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from opreg.errors import UserError
from opreg.files import write_atomically
from opreg.hardware.costs import costs_text
from opreg.results import Row
from opreg.runtime.launcher import AclLauncher, Launcher

Estimate = dict[str, Any]

_LOSSES = {
    "bank_conflicts": "bank conflicts in {call}",
    "short_copies": "short or unaligned rows in {call}",
    "scalar_accesses": "scalar accesses, as {call}",
    "idle_cores": "idle cores in {call}",
    "no_overlap": "pipes that wait for each other, as without a second buffer, before {call}",
    "same_addresses": "cores that read the same addresses in step, in {call}",
    "write_backs": "results that streamed data pushes out of L2, for want of an L2 hint on {call}",
}
_DOUBTS = {
    "rough": "too low, as the model does not know the instructions inside {call}",
    "polls": "without the waits of {call}",
    "reads_number": "with a made-up value for {call}",
    "reads_integer": "with a made-up value for {call}",
}
_CORES_OF_A_CASE = 10_000  # above every process number in the model's trace


def can_estimate(launcher: Launcher, ranks: int) -> bool:
    return isinstance(launcher, AclLauncher) and launcher.acl.modelled and ranks == 1


@contextlib.contextmanager
def estimating(launcher: Launcher, ranks: int) -> Iterator[Estimate]:
    """Gives a dict that then holds the estimate for what ran in the block. It stays empty off the host model."""
    found: Estimate = {}
    if not isinstance(launcher, AclLauncher) or not can_estimate(launcher, ranks):
        yield found
        return
    if mistake := launcher.acl.start_estimate(costs_text(launcher.manifest.soc)):
        raise UserError(mistake)
    try:
        yield found
    finally:
        found |= launcher.acl.take_estimate()


def with_floor(estimate: Estimate, least_bytes: int) -> Estimate:
    """The model's own floor goes by what the kernel touched. A check knows what the operator needs."""
    memory = least_bytes / estimate["hbm_gigabytes_per_second"] / 1e3
    return estimate | {"floor_microseconds": round(max(memory, estimate["cube_microseconds"]), 4)}


def describe(estimate: Mapping[str, Any]) -> str:
    """The estimate in words, a line for each subject."""
    if "failure" in estimate:
        return f"no estimate: {estimate['failure']}"
    cold, warm, floor = (_time(estimate[f"{key}microseconds"]) for key in ("", "warm_", "floor_"))
    source = ", from a dry run" if estimate["dry_run"] else ""
    rate = "" if estimate["limit"] == "pipe" else f", at the rate of {estimate['limit']}"
    bound = f"bound by pipe {estimate['bound']}{rate}"
    if 2 * estimate["launch_microseconds"] > estimate["microseconds"]:
        bound = f"mostly the launch, and then {bound}"
    lines = [
        f"estimate{source}: {cold} ({_accuracy(estimate)}), {warm} with a warm L2, floor {floor}; {bound}"
    ]
    for loss in estimate["losses"][:1]:
        cause = _LOSSES[loss["cause"]].format(**loss)
        lines.append(f"largest loss: {_time(loss['microseconds'])} to {cause} at {loss['line']}")
    for doubt in {each["cause"]: each for each in reversed(estimate["doubts"])}.values():
        lines.append(f"the estimate is {_DOUBTS[doubt['cause']].format(**doubt)} at {doubt['line']}")
    if other := estimate.get("baseline"):
        lines.append(f"{other['ratio']:.3f} x the estimate of {other['name']}")
    return "\n  ".join(lines)


def _time(microseconds: float) -> str:
    return f"{microseconds:,.0f} us" if microseconds >= 100 else f"{microseconds:.1f} us"


def _accuracy(estimate: Mapping[str, Any]) -> str:
    kind = "launches this short" if estimate["class"] == "short" else f"{estimate['class']} kernels"
    if estimate["error"] is None:
        return f"no published time judges it for {kind}"
    return f"median error {estimate['error']:.0%} on published {kind}"


def take_trace(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Take the events out of each row's estimate. Every case starts at 0, on cores of its own."""
    events = []
    for index, row in enumerate(rows):
        for event in row.get("estimate", {}).pop("traceEvents", ()):
            event["pid"] += index * _CORES_OF_A_CASE
            if event["name"] == "process_name":
                core = event["args"]["name"]
                event["args"] = {"name": f"{core}, case {row['case']}", "core": core, "case": row["case"]}
            events.append(event)
    return events


def write_trace(path: Path, events: Sequence[Mapping[str, Any]]) -> None:
    if not events:
        path.unlink(missing_ok=True)
        return
    about = {"source": "an estimate by opreg's host model, and no measurement"}
    trace = {"traceEvents": events, "displayTimeUnit": "ns", "otherData": about}
    write_atomically(path, json.dumps(trace, separators=(",", ":")).encode())
