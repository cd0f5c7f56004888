"""The geometry of an estimate's figures: the pipes' timeline, and a roofline."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from opreg.plan import trace_path
from opreg.results import Row

Event = Mapping[str, Any]

_WIDTH, _LANE = 560, 14
_DRAWN_CORES = ("cube core 0", "vector core 0")
_ROOF_WIDTH, _ROOF_HEIGHT = 280, 100
_LOWEST, _HIGHEST = -3, 2  # powers of ten


def read_traces(root: Path, build_dir: str, rows: Iterable[Row]) -> dict[str, list[Event]]:
    """The events of each variant that has an estimate. One whose file is gone or damaged gets no timeline."""
    traces = {}
    for variant in {row["variant"] for row in rows if "estimate" in row}:
        try:
            traces[variant] = list(
                json.loads((root / trace_path(build_dir, variant)).read_bytes())["traceEvents"]
            )
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return traces


def timeline(events: Sequence[Event], case: str, microseconds: float) -> dict[str, Any] | None:
    """A lane for each pipe of the first cube core and the first vector core."""
    cores = {
        each["pid"]: each["args"]["core"].split()[0]
        for each in events
        if each["name"] == "process_name"
        and each["args"]["case"] == case
        and each["args"]["core"] in _DRAWN_CORES
    }
    own = [each for each in events if each["pid"] in cores]
    lanes: list[dict[str, Any]] = []
    for track in (each for each in own if each["name"] == "thread_name"):
        slices = [e for e in own if e["ph"] == "X" and (e["pid"], e["tid"]) == (track["pid"], track["tid"])]
        y = len(lanes) * _LANE
        name = f"{cores[track['pid']]} {track['args']['name']}"
        lanes.append({"name": name, "y": y, "boxes": _boxes(slices, _WIDTH / microseconds, y)})
    if not lanes:
        return None
    marks = [(_WIDTH * quarter // 4, f"{microseconds * quarter / 4:,.1f}") for quarter in range(5)]
    return {"lanes": lanes, "height": len(lanes) * _LANE, "marks": marks}


def _boxes(slices: Sequence[Event], scale: float, y: int) -> list[tuple[dict[str, float], str]]:
    """Slices that together are under a pixel wide become one box, which is paler the less of it was busy."""
    groups: list[list[Event]] = []
    for each in slices:
        if groups and (each["ts"] + each["dur"] - groups[-1][0]["ts"]) * scale < 1.5:
            groups[-1].append(each)
        else:
            groups.append([each])
    boxes = []
    for group in groups:
        first, last = group[0], group[-1]
        length = last["ts"] + last["dur"] - first["ts"]
        busy = sum(each["dur"] * each["args"].get("busy", 1) for each in group)
        width = max(length * scale, 0.3)
        box = {
            "x": round(first["ts"] * scale, 2),
            "y": y + 2,
            "width": round(width, 2),
            "height": _LANE - 4,
            "opacity": round(max(busy / length if length else 1, 0.15), 2),
        }
        line = first["args"].get("line")
        boxes.append((box, f"{first['name']} at {line}" if line else first["name"]))
    return boxes


def roofline(estimate: Mapping[str, Any], least_bytes: int) -> dict[str, Any] | None:
    """Both axes are logarithmic, and in units of the peak, so that one roof serves every type and either unit."""
    cube, vector = estimate["cube_microseconds"], estimate["vector_microseconds"]
    arithmetic = max(cube, vector)
    if not arithmetic or not least_bytes:
        return None
    intensity = arithmetic / (least_bytes / estimate["hbm_gigabytes_per_second"] / 1e3)

    def place(across: float, up: float) -> tuple[float, float]:
        x = (min(max(math.log10(across), _LOWEST), _HIGHEST) - _LOWEST) / (_HIGHEST - _LOWEST)
        y = min(max(math.log10(up), _LOWEST), 0) / _LOWEST
        return round(x * _ROOF_WIDTH, 1), round(y * _ROOF_HEIGHT, 1)

    corners = [(10**_LOWEST, 10**_LOWEST), (1, 1), (10**_HIGHEST, 1)]
    return {
        "unit": "cube" if cube >= vector else "vector",
        "share": arithmetic / estimate["microseconds"],
        "roof": " ".join("{},{}".format(*place(*corner)) for corner in corners),
        "cold": place(intensity, arithmetic / estimate["microseconds"]),
        "warm": place(intensity, arithmetic / estimate["warm_microseconds"]),
        "levels": [(place(1, 10**power)[1], f"{100 * 10**power:g}%") for power in range(_LOWEST, 1)],
        "marks": [(place(10**power, 1)[0], f"{10**power:g}") for power in range(_LOWEST, _HIGHEST + 1)],
    }
