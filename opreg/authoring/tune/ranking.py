"""Orders measured tilings, per shape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from opreg.authoring.tune.trials import Tiling
from opreg.results import Row

# Counts know no latency, so without a charge per instruction the smallest tile would tie with the largest.
WORK_PER_INSTRUCTION = 16

BY_TIME = "time on the device, in microseconds"
BY_COUNTS = "the host model's counts of work on the busiest core, which are not a time"


class Entry(NamedTuple):
    cost: float
    tiling: Tiling


def basis(rows: Sequence[Row]) -> str:
    return BY_TIME if any("microseconds" in row.get("metrics", {}) for row in rows) else BY_COUNTS


def cost(metrics: Mapping[str, Any]) -> float:
    if "microseconds" in metrics:
        return float(metrics["microseconds"])
    counts = metrics["counts"]
    busy = [work for work in counts.get("cores", ()) if work] or [metrics["global_bytes"]]
    return float(max(busy) + WORK_PER_INSTRUCTION * counts.get("instructions", 0) / len(busy))


def rank(measured: Sequence[tuple[Tiling, Sequence[Row]]]) -> dict[str, list[Entry]]:
    """By case, the best first. A tiling's cost is its sum over the dtypes, and any failure rules it out."""
    costs: dict[str, list[tuple[Tiling, list[float]]]] = {}
    for tiling, rows in measured:
        if any(row["status"] == "failed" for row in rows):
            continue
        passed = [row for row in rows if row["status"] == "passed"]
        for case in dict.fromkeys(row["case"] for row in passed):
            own = [cost(row["metrics"]) for row in passed if row["case"] == case]
            costs.setdefault(case, []).append((tiling, own))
    ranking = {}
    for case, entries in costs.items():
        dtypes = max(len(own) for _, own in entries)
        # The sort is stable and the file's own profiles come first, so a tie changes nothing.
        ranking[case] = sorted(
            (Entry(sum(own), t) for t, own in entries if len(own) == dtypes), key=lambda e: e.cost
        )
    return ranking
