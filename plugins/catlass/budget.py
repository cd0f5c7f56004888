"""The sums of components.yaml as budgets, and the nearest tiles that fit them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from opreg.backend import Budget, nearest_fit

from .assembly import Assembly, with_tiles

# What a message calls the values that are no stages, no tile's side and no size in bytes.
_LABELS = {
    "rows": "rows",
    "columns": "columns",
    "rows_and_columns": "rows + columns",
    "half_m": "half of M",
    "half_l1": "half of L1, for A",
}


def tile_budget(assembly: Assembly) -> Budget:
    """What the tiles take of L1 and L0, and of any other memory that holds a part of them."""
    return _budget(assembly, assembly.policy.capacities)


def epilogue_budget(assembly: Assembly) -> Budget:
    """What the epilogue, if there is one, takes of UB."""
    return _budget(assembly, [assembly.epilogue.capacity] if assembly.epilogue else [])


def _budget(assembly: Assembly, rules: Iterable[Mapping[str, Any]]) -> Budget:
    budget, values, dtypes = Budget(assembly.soc.memories), assembly.values, assembly.dtypes
    for rule in rules:
        for term in rule["sum"]:
            budget.add(rule["memory"], *(dtypes.get(name) or (values[name], _label(name)) for name in term))
    return budget


def _label(name: str) -> str:
    if name.endswith("stages"):
        return "stage"
    if name.startswith(("l1_", "l0_")):
        return name[-1].upper()
    return _LABELS.get(name, "byte")


def tiles_fit(assembly: Assembly) -> bool:
    breaks_rule = any(rule["key"] in ("l1_tile", "l0_tile") for rule in assembly.broken_conditions)
    return tile_budget(assembly).fits and assembly.longest_k != 0 and not breaks_rule


def steps(assembly: Assembly) -> tuple[int, int, int]:
    """The steps of M, N and K that are legal, and whole fractals too."""
    m, n, k = assembly.multiples
    return math.lcm(m, 16), math.lcm(n, 16), math.lcm(k, 32 // assembly.variant.dtype.size)


def nearest_tiles(assembly: Assembly) -> Assembly | None:
    """The assembly with legal tiles near those asked for."""

    def resized(sizes: tuple[int, ...]) -> Assembly:
        m, n, l0_k, l1_k = sizes
        return with_tiles(assembly, m, n, max(l1_k, l0_k), l0_k)

    m, n, k = steps(assembly)
    l1, l0 = assembly.l1, assembly.l0
    near = nearest_fit(
        (l1.m, l1.n, min(l0.k, l1.k), l1.k), (m, n, k, k), lambda sizes: tiles_fit(resized(sizes))
    )
    return resized(near) if near else None


def nearest_epilogue_tile(assembly: Assembly) -> list[int] | None:
    """The epilogue's tile with the most rows that fit, in steps of 8."""
    wanted, columns = assembly.profile.epilogue_tile
    for rows in range(wanted, 0, -8):
        smaller = replace(assembly, profile=replace(assembly.profile, epilogue_tile=(rows, columns)))
        if epilogue_budget(smaller).fits:
            return [rows, columns]
    return None
