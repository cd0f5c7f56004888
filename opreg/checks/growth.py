"""The sizes along one dimension at which every core runs one, two and three tiles, found by watching the kernel.

A *place* is a line of the kernel that touches a tensor in global memory. The extent doubles until no place
has anything new to show: no further core comes there, no access grows, and each core has come three times as often
as at first. Bisection then finds the extents at which a second core starts, and a second round of each loop.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import NamedTuple, Protocol

from opreg.runtime.launcher import Loops

ROUNDS = 3
# A kernel may loop on a few cores before it takes more. Past either figure, it is taken to want no more.
_PATIENT_ELEMENTS, _PATIENT_ACCESSES = 2**18, 2**12
# Boundaries are mostly round numbers, which the first steps of a bisection meet exactly.
_LUCKY_STEPS = 5


class Place(NamedTuple):
    """How many cores came to a place, the fewest and the most times that one of them did, and the largest access."""

    cores: int
    fewest: int
    most: int
    largest: int


Places = Mapping[Hashable, Place]


def places_of(loops: Loops) -> Places:
    places = {}
    for key, (visits, largest) in loops.items():
        if counts := [count for count in visits if count]:
            places[key] = Place(len(counts), min(counts), max(counts), largest)
    return places


class Fault(Exception):  # noqa: N818
    """The kernel faulted at an extent, having come to `places`."""

    def __init__(self, extent: int, places: Places, message: str) -> None:
        super().__init__(message)
        self.extent, self.places = extent, places


class Dimension(Protocol):
    """A case in which one extent varies."""

    def nearest(self, extent: int) -> int | None:
        """A legal extent near the given one, if there is any."""

    def elements(self, extent: int) -> int:
        """The size of the case."""

    def affordable(self, extent: int) -> bool:
        """Whether the case is small enough to grow to."""

    def watch(self, extent: int) -> Places:
        """Run the kernel at a legal extent. Raises Fault."""


class Growth:
    """The search along one dimension. `many_cores` is the number from which the chip counts as in use."""

    def __init__(self, dimension: Dimension, many_cores: int) -> None:
        self.dimension, self.many_cores = dimension, many_cores
        self.extents: list[int] = []  # those that deserve a case
        self.second_round: int | None = None  # the least extent at which every loop has gone round again
        self.limit: int | None = None  # the largest legal extent, if the search came to it
        self.stopped_at: int | None = None  # where a larger case was needed, and was not affordable
        self.overflow: Fault | None = None  # of a dimension that the kernel holds whole
        self._rungs: dict[int, Places] = {}
        self._first: dict[Hashable, Place] = {}

    def run(self, start: int) -> None:
        """`start` is a legal extent."""
        try:
            self._climb(self._lowest(start))
            self._choose()
        except Fault as fault:
            self.extents.append(fault.extent)

    def _lowest(self, extent: int) -> int:
        while extent > 1 and (lower := self.dimension.nearest(extent // 2)) and lower < extent:
            extent = lower
        return extent

    def _climb(self, extent: int) -> None:
        before: Places = {}
        while True:
            try:
                places = self.dimension.watch(extent)
            except Fault as fault:
                # A buffer that is too small stops the kernel early. Any other fault fails its case.
                if self._looping() or len(fault.places) >= len(before):
                    raise
                self.overflow = fault
                return
            settled = places == before or (bool(before) and self._settled(before, places))
            self._rungs[extent] = before = places
            self._first = {**places, **self._first}
            if settled and not self._may_spread(extent, places):
                return
            higher = self._higher(extent)
            if higher == extent:
                self.limit = extent
                return
            if not self.dimension.affordable(higher):
                self.stopped_at = None if settled else extent
                return
            extent = higher

    def _higher(self, extent: int) -> int:
        """Twice the extent, or else the largest legal one below that."""
        low, high = extent, 2 * extent
        if (doubled := self.dimension.nearest(high)) and doubled > extent:
            return doubled
        while high - low > 1:
            middle = (low + high) // 2
            if (legal := self.dimension.nearest(middle)) and legal > low:
                low = legal
            else:
                high = middle
        return low

    def _settled(self, before: Places, now: Places) -> bool:
        for key, place in now.items():
            if key not in before or place.cores > before[key].cores or place.largest > before[key].largest:
                return False
            if place != before[key] and place.fewest < ROUNDS * self._first[key].most:
                return False
        return True

    def _may_spread(self, extent: int, places: Places) -> bool:
        return (
            _cores(places) < self.many_cores
            and self.dimension.elements(extent) < _PATIENT_ELEMENTS
            and all(place.most < _PATIENT_ACCESSES for place in places.values())
        )

    def _looping(self) -> list[Hashable]:
        return [key for key in self._first if any(self._repeats(key, each) for each in self._rungs.values())]

    def _repeats(self, key: Hashable, places: Places) -> bool:
        return key in places and places[key].most > self._first[key].most

    def _choose(self) -> None:
        top = max(self._rungs)
        alone = _cores(self._rungs[min(self._rungs)])
        if _cores(self._rungs[top]) > alone:
            self.extents += self._boundary(lambda places: _cores(places) > alone)
        looping = self._looping()
        waves = {self._boundary(partial(self._repeats, key)) for key in looping}
        tail = 0
        for wave, second in sorted(waves):
            tile = wave // max(1, _cores(self.dimension.watch(wave)))
            tail = tile // 3 | 1 if tile > 1 else 0
            rounds = [count * wave - tail for count in range(2, ROUNDS + 1)]
            self.extents += [wave, second, *(each for each in rounds if self.dimension.affordable(each))]
            self.second_round = second
        if not looping:
            self.extents.append(top - 1)
        elif not self._fills_every_core(self.extents[-1], looping):
            self.extents.append(top - tail)
        if self.limit:
            self.extents.append(self.limit)

    def _fills_every_core(self, extent: int, looping: list[Hashable]) -> bool:
        if (legal := self.dimension.nearest(extent)) is None:
            return False
        places, top = self.dimension.watch(legal), self._rungs[max(self._rungs)]
        return all(
            key in places
            and places[key].cores >= top[key].cores
            and places[key].fewest >= ROUNDS * self._first[key].most
            for key in looping
            if key in top
        )

    def _boundary(self, beyond: Callable[[Places], bool]) -> tuple[int, int]:
        """The last extent before something happens, and the first at which it does."""
        high = min(extent for extent, places in self._rungs.items() if beyond(places))
        low = max(extent for extent in self._rungs if extent < high)
        steps, lucky = 0, True
        while True:
            middle = self.dimension.nearest(low + 1 if lucky else (low + high) // 2)
            if middle is None or not low < middle < high:
                if not lucky:
                    return low, high
                lucky = False
            elif beyond(self.dimension.watch(middle)):
                if lucky:
                    return low, middle
                high = middle
            else:
                low, lucky = middle, not lucky and steps < _LUCKY_STEPS
                steps += lucky


def _cores(places: Places) -> int:
    return max((place.cores for place in places.values()), default=0)
