"""The tilings that `opreg tune` tries: each differs from a profile in one choice. It drops those that are refused."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from opreg.hardware import Soc
from opreg.model import Operator

from .families import family_name

Keys = dict[str, Any]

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
_TILE_LENGTHS = [1 << power for power in range(15, 7, -1)]
_TILE_ROWS = (1, 4, 16, 64)
_PARTS = (1, 2, 4, 8, 16)
_SIDES = (256, 128, 64, 32)
_SUM_BYTES = 4


def tilings(operator: Operator, soc: Soc) -> list[Keys]:
    """The choices take turns, so that a small budget tries some of each."""
    found: list[Keys] = []
    for profile in operator.profiles:
        turns = itertools.zip_longest(*_choices(operator, dict(profile.options), soc))
        found += [keys for turn in turns for keys in turn if keys is not None]
    return found


def _choices(operator: Operator, keys: Keys, soc: Soc) -> Iterator[list[Keys]]:
    """For each choice, the profile with its other values."""
    family = family_name(operator.document)
    if "matmuls" in keys:
        yield _bases(keys, soc)
    if family not in ("formula", "matmul"):
        return
    multiplies = family == "matmul" or _has_product(operator)
    if family == "formula":
        yield _with_each(keys, "tile_length", _nearest_first(_TILE_LENGTHS, keys.get("tile_length")))
    # The other choices suit only some sizes, and without listed cases a winner would take every call.
    if any(case != "standard" for case in operator.cases):
        chip = soc.cube_cores if multiplies else soc.vector_cores
        counts = [chip // 2, chip // 4, chip // 8, chip * 3 // 4, 2, 1, chip]
        yield _with_each(keys, "cores", _nearest_first(filter(None, counts), keys.get("cores")))
        if multiplies:
            yield _with_each(keys, "split_k", _nearest_first(_PARTS, keys.get("split_k")))
            yield _with_each(keys, "block", _blocks(soc))
        if family == "formula":
            yield _with_each(keys, "tile_rows", _nearest_first(_TILE_ROWS, keys.get("tile_rows")))
    yield _with_each(keys, "bypass_l2", _streams(operator, multiplies))


def _has_product(operator: Operator) -> bool:
    from opreg.backend import Contract, formula_of, lower_kernels

    lowered = lower_kernels(formula_of(operator), operator.variants[0].dtypes)
    return any(isinstance(kernel, Contract) for kernel in lowered.schedule.kernels)


def _with_each(keys: Keys, key: str, values: Iterable[Any]) -> list[Keys]:
    """The default comes first, where the profile has another value."""
    default = [{name: value for name, value in keys.items() if name != key}] if key in keys else []
    return [*default, *({**keys, key: value} for value in values if value != keys.get(key))]


def _nearest_first(values: Iterable[int], current: int | None) -> list[int]:
    return sorted(values, key=lambda value: abs(math.log(value / current))) if current else list(values)


def _blocks(soc: Soc) -> list[list[int]]:
    """Those whose sums fit L0C, by what they read for each product, which is 1/m + 1/n."""
    fitting = [[m, n] for m in _SIDES for n in _SIDES if m * n * _SUM_BYTES <= soc.l0c_bytes]
    return sorted(fitting, key=lambda block: 1 / block[0] + 1 / block[1])


def _bases(keys: Keys, soc: Soc) -> list[Keys]:
    """Base sizes of each Matmul, with the steps and depths that follow from them."""
    own: Mapping[str, Keys] = keys["matmuls"]
    plain = {name: {k: v for k, v in each.items() if k not in _DERIVED} for name, each in own.items()}
    # A base of twice the bounds is never legal, and would use up this choice's turn.
    changed = [
        {**own, name: {**each, "base": [m, n, k]}}
        for m, n in _blocks(soc)
        for k in (128, 64, 32)
        for name, each in plain.items()
        if all(
            side < 2 * max(bound, _SIDES[-1])
            for side, bound in zip((m, n), each["single_core"][:2], strict=True)
        )
    ]
    return [{**keys, "matmuls": each} for each in (plain, *changed) if each != own]


def _streams(operator: Operator, multiplies: bool) -> list[list[str]]:
    """Sets of inputs that may be read only once. Of a product's two sides that can be either."""
    if multiplies:
        return [[each.name] for each in operator.inputs]
    streamed = [each.name for each in operator.inputs if not each.shape or each.shape.batch]
    matrices = [each.name for each in operator.inputs if each.shape and len(each.shape.dims) > 1]
    names = streamed or matrices
    return [names] if names else []
