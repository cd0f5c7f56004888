"""Compares a time with a saved run: a copy of build/results.json that the project keeps."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opreg.errors import Location, UserError

SAVED_RUN = "perf-saved.json"
SLOWER = 1.05

# Times are comparable only if all of these agree.
_SAME = ("workload", "device", "method")


def compare(root: Path, metrics: Mapping[str, Any]) -> dict[str, Any]:
    """What to add to the metrics: nothing if the project saved no such run. Raises UserError."""
    for saved in _saved(root):
        if all(saved.get(key) == metrics[key] for key in _SAME):
            ratio = metrics["microseconds"] / saved["microseconds"]
            # Noise is no regression: the middle halves of the two runs must not overlap.
            apart = metrics["lower_quartile"] > saved["upper_quartile"]
            return {
                "saved": {key: saved.get(key) for key in ("microseconds", "toolkit", "commit")},
                "ratio_to_saved": round(ratio, 4),
                "regression": ratio > SLOWER and apart,
            }
    return {}


def _saved(root: Path) -> Iterator[Mapping[str, Any]]:
    remedy = f"save a run again: scons perf && cp build/results.json {SAVED_RUN}"
    try:
        record = json.loads((root / SAVED_RUN).read_bytes())
    except FileNotFoundError:
        return
    except json.JSONDecodeError as error:
        location = Location(SAVED_RUN, error.lineno, error.colno)
        raise UserError(f"this is not JSON: {error.msg}", location, remedy) from None
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"it cannot be read: {error}", Location(SAVED_RUN), remedy) from None
    if not isinstance(record, dict) or not isinstance(record.get("results"), list):
        raise UserError("this is not a copy of results.json", Location(SAVED_RUN), remedy)
    for row in record["results"]:
        metrics = row.get("metrics") if isinstance(row, dict) else None
        if isinstance(metrics, dict) and "workload" in metrics:
            times = [metrics.get(key) for key in ("microseconds", "upper_quartile")]
            if not all(isinstance(time, int | float) and time > 0 for time in times):
                raise UserError(f"{metrics['workload']} has no positive time", Location(SAVED_RUN), remedy)
            yield metrics
