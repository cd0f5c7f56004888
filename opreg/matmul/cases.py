"""Shapes for a matrix product: whole tiles, tails, extreme aspect ratios and the edges of every profile."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from opreg.checks.subject import Subject
from opreg.expressions import Expression
from opreg.matmul.profiles import ProfileGate, ShapeProbes, complete, holds, numbers

AXES = ("m", "n", "k")

_MAX_PRODUCTS = 2**26  # so that a case takes a small part of a second on the host model
_LONGEST = 16_384
_MAX_MISSES = 1000

Sizes = tuple[int, ...]


def cases(subject: Subject, purpose: str) -> Iterable[dict[str, Any]]:
    """The maps of one purpose. Generated ones are the same for all variants; the others suit this one."""
    if purpose == "generated":
        return map(_spec, _generated(subject))
    shapes = _Shapes(subject)
    m, n, k = shapes.tile
    if purpose == "smoke":
        return [_spec(shapes.nearest((m + 3, n + 5, k + 7)))]
    if purpose == "perf":
        return [_spec(shapes.nearest((1024, 1024, 1024), budget=2**30))]
    cores = subject.operator.cores(subject.soc)
    wanted: list[Sizes] = [
        (1, 1, 1),
        (m, n, k),
        (m - 1, n - 1, k - 1),
        (m + 1, n + 1, k + 1),
        (2 * m + 17, 2 * n + 3, 3 * k + 9),
        (1, n + 19, 2 * k + 1),
        (m + 21, 1, 2 * k + 1),
        (m + 9, n + 9, 1),
        (17, 33, 9 * k + 5),
        (m * (cores + 1) + 1, 7, 19),  # more tiles than cores
        (5, n * (cores + 1) + 1, 21),
        *map(tuple, subject.facts.get("shapes", ())),
    ]
    for axis, edges in enumerate(shapes.edges):
        wanted += [tuple(edge if i == axis else 35 + 2 * i for i in range(3)) for edge in edges[:12]]
    specs = [_spec(sizes) for sizes in dict.fromkeys(map(shapes.nearest, wanted))]
    fill = "special" if subject.variant.dtype.kind == "float" else "ends"
    return [*specs, {**_spec(shapes.nearest((45, 39, 2))), "name": fill, "with": {"fill": fill}}]


matmul_cases = cases  # its name in opreg.backend


def _generated(subject: Subject) -> Iterator[Sizes]:
    """Distinct shapes, for each profile in turn, until no new one turns up."""
    variants = {variant.profile.name: variant for variant in reversed(subject.manifest.variants)}
    random = subject.random()
    streams = [_Shapes(replace(subject, variant=variant)).drawn(random) for variant in variants.values()]
    seen: set[Sizes] = set()
    misses = 0
    for sizes in map(next, itertools.cycle(streams)):
        misses = misses + 1 if sizes in seen else 0
        if misses > _MAX_MISSES:
            return
        if not misses:
            seen.add(sizes)
            yield sizes


def _spec(sizes: Sizes) -> dict[str, Any]:
    return dict(zip(AXES, sizes, strict=True))


class _Shapes:
    """The shapes that one variant takes."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        operator = subject.operator
        own = ProfileGate(
            subject.variant, tuple(map(Expression.parse, subject.facts.get("limits", ())))
        ).conditions
        self._conditions = (*own, *operator.require)
        every = [*own, *(profile.when for profile in operator.profiles if profile.when)]
        self.tile: Sizes = tuple(subject.facts.get("tile", (128, 256, 64)))
        self.edges = [
            sorted(
                {
                    x + d
                    for each in every
                    if axis in each.names
                    for x in numbers(each)
                    for d in (0, 1)
                    if x > 0
                }
            )
            for axis in AXES
        ]
        legal = [values for values in ShapeProbes(operator, subject.soc, own) if holds(own, values)]
        self._smallest = min(
            (tuple(values[axis] for axis in AXES) for values in legal), key=math.prod, default=(1, 1, 1)
        )

    def nearest(self, wanted: Sequence[int], budget: int = _MAX_PRODUCTS) -> Sizes:
        """From the smallest legal shape, move each axis towards the wanted size while legal and cheap."""
        sizes = self._smallest
        budget = max(budget, 4 * math.prod(sizes))
        for axis in (2, 0, 1):
            size = max(1, wanted[axis])
            rounded = [-(-size // unit) * unit for unit in self.edges[axis] if unit < 2 * size + 64]
            below = [edge for each in self.edges[axis] for edge in (each - 1, each) if 0 < edge < size]
            halves = [size >> shift | 1 for shift in range(1, size.bit_length())]
            for option in sorted([size, *rounded, *below, *halves], key=lambda each: abs(each - size)):
                trial = (*sizes[:axis], option, *sizes[axis + 1 :])
                if self._affords(trial, budget) and self._takes(trial):
                    sizes = trial
                    break
        return sizes

    def drawn(self, random: Random) -> Iterator[Sizes]:
        """An endless stream."""

        def draw(axis: int, kind: str) -> int:
            tile = self.tile[axis]
            if kind == "edge" and self.edges[axis]:
                edge = random.choice(self.edges[axis])
                return random.choice(
                    [edge, random.randint(edge // 2 + 1, edge), random.randint(edge, 2 * edge)]
                )
            if kind == "tiles":
                return tile * random.randint(1, 4) + random.choice([-1, 0, 0, 1, 16])
            low, high = {"thin": (1, 17), "long": (1024, _LONGEST)}.get(kind, (8, 5 * tile))
            return round(math.exp(random.uniform(math.log(low), math.log(max(high, 16)))))

        styles: list[tuple[str, ...]] = [
            ("any",) * 3,
            ("any",) * 3,
            ("tiles",) * 3,
            ("any", "any", "edge"),
            ("edge",) * 3,
        ]
        styles += itertools.permutations(("thin", "any", "long"))
        for style in itertools.cycle(styles):
            yield self.nearest([draw(axis, kind) for axis, kind in enumerate(style)])

    def _affords(self, sizes: Sizes, budget: int) -> bool:
        m, n, k = sizes
        return m * n * k <= budget and max(m * n, m * k, k * n) <= budget // 16

    def _takes(self, sizes: Sizes) -> bool:
        return holds(self._conditions, complete(self._subject.operator, self._subject.soc, _spec(sizes)))
