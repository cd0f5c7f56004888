"""Orders measured tilings, per shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opreg.authoring.tune.trials import Tiling
from opreg.results import Row

# Counts know no latency, so without a charge per instruction the smallest tile would tie with the largest.
WORK_PER_INSTRUCTION = 16

BY_TIME = "time on the device, in microseconds"
BY_ESTIMATE = "the host model's estimate, in microseconds, which is no measurement"
BY_COUNTS = "the host model's counts of work on the busiest core, which are not a time"


class Entry(NamedTuple):
    cost: float
    tiling: Tiling


def basis(rows: Sequence[Row]) -> str:
    """Counts serve only where a backend's own launcher gives nothing better."""
    if any("microseconds" in row.get("metrics", {}) for row in rows):
        return BY_TIME
    return BY_ESTIMATE if all("estimate" in row for row in rows if row["status"] == "passed") else BY_COUNTS


def cost(row: Row, by: str) -> float:
    metrics = row["metrics"]
    if by != BY_COUNTS:
        return float((metrics if by == BY_TIME else row["estimate"])["microseconds"])
    counts = metrics["counts"]
    busy = [work for work in counts.get("cores", ()) if work] or [metrics["global_bytes"]]
    return float(max(busy) + WORK_PER_INSTRUCTION * counts.get("instructions", 0) / len(busy))


def rank(measured: Sequence[tuple[Tiling, Sequence[Row]]]) -> dict[str, list[Entry]]:
    """By case, the best first. A tiling's cost is its sum over the dtypes, and any failure rules it out."""
    costs: dict[str, list[tuple[Tiling, list[float]]]] = {}
    by = basis([row for _, rows in measured for row in rows])
    for tiling, rows in measured:
        if any(row["status"] == "failed" for row in rows):
            continue
        passed = [row for row in rows if row["status"] == "passed"]
        for case in dict.fromkeys(row["case"] for row in passed):
            own = [cost(row, by) for row in passed if row["case"] == case]
            costs.setdefault(case, []).append((tiling, own))
    ranking = {}
    for case, entries in costs.items():
        dtypes = max(len(own) for _, own in entries)
        # The sort is stable and the file's own profiles come first, so a tie changes nothing.
        ranking[case] = sorted(
            (Entry(sum(own), t) for t, own in entries if len(own) == dtypes), key=lambda e: e.cost
        )
    return ranking
