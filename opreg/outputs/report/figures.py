"""The geometry of the report's figures."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

_WIDTH, _HEIGHT = 280, 100
_LOWEST_POWER = -1
_MAP_WIDTH, _MAP_HEIGHT = 384, 96


def error_plot(output: str, data: Mapping[str, Any]) -> dict[str, Any]:
    """Bars on a logarithmic scale, one for each share of the inputs. An error of None is a wrong NaN or inf."""
    points = data["points"]
    worst = max((ulps for _, ulps in points if ulps is not None), default=0)
    top = max(1, math.ceil(math.log10(max(worst, 1))))

    def level(power: float) -> float:
        return round(_HEIGHT * (top - power) / (top - _LOWEST_POWER), 1)

    width = _WIDTH / len(points)
    bars = []
    for index, (x, ulps) in enumerate(points):
        y = 0 if ulps is None else min(_HEIGHT - 1, level(math.log10(max(ulps, 10.0**_LOWEST_POWER))))
        label = f"near {x:g}: " + ("a wrong NaN or infinity" if ulps is None else f"{ulps:g} ULP")
        box = {
            "x": round(index * width, 1),
            "y": y,
            "width": round(width - 0.8, 1),
            "height": round(_HEIGHT - y, 1),
        }
        bars.append({"box": box, "label": label, "wrong": ulps is None})
    marks = {0: "start", len(points) // 2: "middle", len(points) - 1: "end"}
    return {
        "output": output,
        "input": data["input"],
        "worst": worst,
        "wrong": any(bar["wrong"] for bar in bars),
        "bars": bars,
        "levels": [(level(power), f"{10.0**power:g}") for power in range(0, top + 1, math.ceil(top / 4))],
        "marks": [(round((i + 0.5) * width), anchor, f"{points[i][0]:.3g}") for i, anchor in marks.items()],
    }


def failure_map(grid: Sequence[Sequence[float]]) -> list[dict[str, float]]:
    """A rectangle for each cell that holds a bad element, darker the more it holds."""
    width, height = _MAP_WIDTH / len(grid[0]), _MAP_HEIGHT / len(grid)
    return [
        {
            "x": column * width,
            "y": row * height,
            "width": width,
            "height": height,
            "opacity": 0.4 + 0.6 * share,
        }
        for row, shares in enumerate(grid)
        for column, share in enumerate(shares)
        if share
    ]


def budgets(buffers: Sequence[Mapping[str, Any]], capacities: Mapping[str, int]) -> list[dict[str, Any]]:
    """For each memory that the buffers use: their bytes, and their share of it in percent."""

    def size(buffer: Mapping[str, Any]) -> int:
        return int(buffer.get("count", 1) * buffer["bytes"])

    found = []
    for memory, capacity in capacities.items():
        own = [
            each for each in buffers if str(each.get("memory", "UB")).upper() == memory and each.get("bytes")
        ]
        if own and capacity:
            parts = [
                (each.get("name", ""), size(each), round(100 * size(each) / capacity, 2)) for each in own
            ]
            found.append(
                {"memory": memory, "capacity": capacity, "used": sum(p[1] for p in parts), "parts": parts}
            )
    return found
