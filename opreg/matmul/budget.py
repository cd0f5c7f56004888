"""What a tiling takes of a core's memories, and the nearest sizes that fit. Each backend brings its own sums."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

from opreg.hardware import DType

# A type stands for the size of its element. A number comes with what it is, as in (128, "K") or (2, "stage").
Factor = DType | tuple[int, str]
Sizes = tuple[int, ...]

_COUNTED = ("bit", "byte", "buffer", "stage")
_LONGEST_SIDE = 4096  # no memory holds a tile that is longer in M or N


class Budget:
    """The use of each memory, as a sum of products. `capacities` are bytes by name, such as `Soc.memories`.

    >>> budget = Budget({"L0B": 65_536})
    >>> budget.add("L0B", (128, "K"), (512, "N"), (2, "byte"))
    131072
    >>> budget.overflows()
    {'L0B': '128 (K) x 512 (N) x 2 bytes = 131,072 bytes; L0B holds 65,536'}
    """

    def __init__(self, capacities: Mapping[str, int]) -> None:
        self.capacities = capacities
        self.used: dict[str, int] = {}  # bytes, in the order in which the memories were first named
        self._terms: dict[str, list[Sequence[Factor]]] = {}

    def add(self, memory: str, *factors: Factor) -> int:
        """Take the product of the factors from a memory, and return it in bytes. At most one is a type."""
        size = math.prod(factor[0] for factor in factors if not isinstance(factor, DType))
        if dtype := next((factor for factor in factors if isinstance(factor, DType)), None):
            size = dtype.nbytes(size)
        self.used[memory] = self.used.get(memory, 0) + size
        if size:
            self._terms.setdefault(memory, []).append(factors)
        return size

    @property
    def fits(self) -> bool:
        return all(size <= self.capacities[memory] for memory, size in self.used.items())

    def overflows(self) -> dict[str, str]:
        """Each memory that is too small, with the sum that shows it."""
        return {
            memory: self._sum(memory) for memory, size in self.used.items() if size > self.capacities[memory]
        }

    def _sum(self, memory: str) -> str:
        terms, total = self._terms[memory], self.used[memory]
        text = " + ".join(" x ".join(map(_spell, term)) for term in terms)
        text += f" = {total:,} bytes"
        match terms:
            case [[*_, (int(stages), "stage")]] if stages > 1:
                text += f" ({total // stages:,} per stage)"
        return f"{text}; {memory} holds {self.capacities[memory]:,}"


def _spell(factor: Factor) -> str:
    if isinstance(factor, DType):
        return _spell((factor.bits, "bit") if factor.bits % 8 else (factor.size, "byte"))
    number, label = factor
    if label in _COUNTED:
        return f"{number:,} {label}" if number == 1 else f"{number:,} {label}s"
    return f"{number:,} ({label})" if label else f"{number:,}"


def nearest_fit(wanted: Sequence[int], steps: Sequence[int], fits: Callable[[Sizes], bool]) -> Sizes | None:
    """Sizes that `fits` accepts, in multiples of `steps`, that differ little in ratio from those wanted.

    The first two are M and N, of which a few dozen values each are tried. The rest are lengths of K, each in turn
    as long as it can be: if one fits, a shorter one must too. No size exceeds the multiple nearest to the wanted
    one. None if nothing that was tried fits.
    """

    def distance(sizes: Sizes) -> float:
        # Rounded, so that equal ratios tie and the smaller M wins.
        return round(sum(abs(math.log(size / goal)) for size, goal in zip(sizes, wanted, strict=False)), 9)

    best: tuple[float, Sizes] | None = None
    for sides in sorted(itertools.product(*map(_sides, wanted[:2], steps[:2])), key=distance):
        if best and distance(sides) > best[0]:
            break
        sizes = (*sides, *steps[2:])
        if fits(sizes):
            for axis in range(2, len(sizes)):
                sizes = _lengthen(sizes, axis, wanted[axis], fits)
            found = (distance(sizes), sizes)
            best = min(best, found) if best else found
    return best[1] if best else None


def _sides(wanted: int, step: int) -> list[int]:
    """Four sizes in each octave, from the wanted one down to one step."""
    most = max(1, round(min(wanted, _LONGEST_SIDE) / step))
    counts = {
        (most * eighths // 8) >> octave for eighths in (8, 7, 6, 5) for octave in range(most.bit_length())
    }
    return [count * step for count in sorted(counts - {0})]


def _lengthen(sizes: Sizes, axis: int, wanted: int, fits: Callable[[Sizes], bool]) -> Sizes:
    """`sizes` fit, with one step on this axis."""
    step = sizes[axis]

    def with_steps(count: int) -> Sizes:
        return (*sizes[:axis], count * step, *sizes[axis + 1 :])

    longer = range(2, round(wanted / step) + 1)
    return with_steps(1 + bisect.bisect(longer, False, key=lambda count: not fits(with_steps(count))))
