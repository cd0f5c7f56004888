"""Shapes and group lists for `kind: grouped_matmul`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from opreg.checks.subject import Subject
from opreg.matmul import cases as plain
from opreg.values.arrays import Array

_GROUPS = (3, 1, 8, 2, 21, 5)
_MOST_WEIGHTS = 2**20  # elements of b in a case that has more than one group


def cases(subject: Subject, purpose: str) -> Iterator[dict[str, Any]]:
    """Those of a plain product, with their rows in groups. The standard ones also have lists that are wrong."""
    for spec, groups in zip(plain.cases(subject, purpose), itertools.cycle(_GROUPS)):
        most = groups if purpose == "perf" else _MOST_WEIGHTS // (spec["n"] * spec["k"])
        yield {**spec, "groups": max(1, min(groups, most))}
    if purpose == "standard":
        (spec,) = plain.cases(subject, "smoke")
        rows = spec["m"]
        yield {**spec, "groups": 0}
        for name, ends in (("falling_list", [-rows, rows]), ("list_out_of_range", [-(2**62), 2**62])):
            yield {**spec, "groups": 12, "name": name, "with": {"domain": {"group_list": ends}}}


def make_data(rng: np.random.Generator, group_list: Array, m: int) -> dict[str, Array]:
    """Puts a drawn list in order, with some groups empty. One that was drawn outside a stays as wrong as it is."""
    if not np.all((group_list >= 0) & (group_list <= m)):
        return {}
    ends = np.maximum.accumulate(np.where(rng.random(len(group_list)) < 0.2, 0, np.sort(group_list)))
    ends[-1:] = m if rng.random() < 0.6 else np.maximum(ends[-1:], (3 * m + 3) // 4)
    return {"group_list": ends}
