"""What an assembly takes of each memory, and the nearest tiles that fit."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .assembly import Assembly, with_tiles

_LABELS = {"rows_and_columns": "{} (rows + columns)", "half_l1": "{:,} (half of L1, for A)"}
_LARGEST = 4096  # no memory holds a tile that is longer in M or N


class Use(NamedTuple):
    """A memory's use, as a sum of products of named values."""

    memory: str
    terms: Sequence[Sequence[str]]
    values: Mapping[str, int]
    capacity: int

    @property
    def bytes(self) -> int:
        return sum(math.prod(self.values[name] for name in term) for term in self.terms)

    @property
    def fits(self) -> bool:
        return self.bytes <= self.capacity

    def __str__(self) -> str:
        terms = [term for term in self.terms if all(self.values[name] for name in term)]
        text = " + ".join(" x ".join(_label(name, self.values[name]) for name in term) for term in terms)
        stages = self.values[terms[0][-1]] if len(terms) == 1 else 1
        each = f" ({self.bytes // stages:,} per stage)" * (stages > 1)
        return f"{text} = {self.bytes:,} bytes{each}; {self.memory} holds {self.capacity:,}"


def _label(name: str, value: int) -> str:
    if name in _LABELS:
        return _LABELS[name].format(value)
    if name.endswith("_stages"):
        return f"{value} stage{'s' * (value > 1)}"
    if name.startswith(("l1_", "l0_")):
        return f"{value} ({name[-1].upper()})"
    return f"{value} ({name})" if name in ("rows", "columns") else f"{value} byte{'s' * (value > 1)}"


def uses(assembly: Assembly) -> list[Use]:
    rules = [*assembly.policy.capacities, *([assembly.epilogue.capacity] if assembly.epilogue else [])]
    values = assembly.values
    return [
        Use(r["memory"], r["sum"], values, getattr(assembly.soc, f"{r['memory'].lower()}_bytes"))
        for r in rules
    ]


def tiles_fit(assembly: Assembly) -> bool:
    return all(use.fits for use in uses(assembly) if use.memory != "UB") and assembly.longest_k != 0


def steps(assembly: Assembly) -> tuple[int, int, int]:
    """The steps of M, N and K that are legal, and whole fractals too."""
    m, n, k = assembly.multiples
    return math.lcm(m, 16), math.lcm(n, 16), math.lcm(k, 32 // assembly.variant.dtype.size)


def nearest_fit(assembly: Assembly) -> Assembly | None:
    """The legal tiles whose sizes differ least, in ratio, from those asked for."""
    step_m, step_n, step_k = steps(assembly)
    wanted = (*assembly.l1, assembly.l0.k)

    def below(size: int, step: int) -> list[int]:
        top = max(1, round(min(size, _LARGEST) / step))
        return sorted(
            {
                step * max(1, top * eighths // 8 >> halvings)
                for eighths in (8, 7, 6, 5)
                for halvings in range(9)
            }
        )

    def longest(most: int, m: int, n: int, l0_k: int | None) -> int:
        """The longest K of L1 beside `l0_k`, or of L0 if that is None."""
        sizes = range(step_k, max(1, round(most / step_k)) * step_k + 1, step_k)
        count = bisect.bisect(
            sizes, False, key=lambda k: not tiles_fit(with_tiles(assembly, m, n, k, l0_k or k))
        )
        return count * step_k

    found = []
    for m, n in itertools.product(below(assembly.l1.m, step_m), below(assembly.l1.n, step_n)):
        if tiles_fit(with_tiles(assembly, m, n, step_k, step_k)):
            l0_k = longest(min(assembly.l0.k, assembly.l1.k), m, n, None)
            l1_k = longest(assembly.l1.k, m, n, l0_k)
            found.append((m, n, l1_k, l0_k))
    best = min(
        found,
        key=lambda sizes: sum(abs(math.log(a / b)) for a, b in zip(sizes, wanted, strict=True)),
        default=None,
    )
    return with_tiles(assembly, *best) if best else None
