"""The tilings that `opreg tune` tries. It drops those that the rules refuse."""

from __future__ import annotations

import itertools
from typing import Any

from opreg.model import Operator

from .families import family_name

_DERIVED = (
    "base",
    "depth_a1",
    "depth_b1",
    "step_m",
    "step_n",
    "step_ka",
    "step_kb",
    "db_l0a",
    "db_l0b",
    "db_l0c",
    "soc",
)


def tilings(operator: Operator) -> list[dict[str, Any]]:
    """For a formula, tile lengths and an L2 hint. For Matmuls, base sizes, and the steps and depths that follow."""
    found = []
    for profile in operator.profiles:
        keys = dict(profile.options)
        if "matmuls" in keys:
            plain = {
                name: {k: v for k, v in each.items() if k not in _DERIVED}
                for name, each in keys["matmuls"].items()
            }
            sides = sorted(
                itertools.product((256, 128, 64, 32), repeat=2), key=lambda mn: 1 / mn[0] + 1 / mn[1]
            )
            bases = [[m, n, k] for m, n in sides for k in (128, 64, 32)]
            changed = [{name: {**plain[name], "base": base}} for base in bases for name in plain]
            found += [{**keys, "matmuls": plain | each} for each in ({}, *changed)]
        elif family_name(operator.document) == "formula":
            keys.pop("tile_length", None)
            streamed = [each.name for each in operator.inputs if not each.shape or each.shape.batch]
            hinted = [{**keys, "bypass_l2": streamed}] if streamed and "bypass_l2" not in keys else []
            found += [keys, *hinted, *({**keys, "tile_length": 1 << power} for power in range(15, 7, -1))]
    return found
