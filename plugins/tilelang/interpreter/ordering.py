"""Which accesses have finished before which: vector clocks over the pipes of every core.

A core issues its instructions in order, but each pipe works through its own queue. Only a flag or a barrier
orders two pipes. The scalar unit does the issuing, so its own accesses are over before anything later starts.
"""

from __future__ import annotations

from typing import NamedTuple

from .buffers import Place, overlap
from .faults import KernelError, Site, here

PIPES = ("s", "v", "m", "mte1", "mte2", "mte3", "fix")

Clock = dict[tuple[int, str], int]  # the last finished tick, by core and pipe


class Event(NamedTuple):
    core: int
    pipe: str
    tick: int
    site: Site


def join(clock: Clock, other: Clock) -> None:
    for lane, tick in other.items():
        if clock.get(lane, 0) < tick:
            clock[lane] = tick


class Pipes:
    """The pipes of one core. With `automatic`, the compiler orders them all, so only other cores can race."""

    def __init__(self, core: int, *, automatic: bool) -> None:
        self.core, self.automatic = core, automatic
        self.tick = 1
        self._drained = 0
        self._common: Clock = {}
        self._known: dict[str, Clock] = {}
        self._open: dict[int, dict[tuple[int, int, str, bool], tuple[Event, Place]]] = {}

    def follows(self, event: Event, pipe: str) -> bool:
        """Whether the event is over when this pipe starts its next instruction."""
        if event.core == self.core and (
            self.automatic or event.tick <= self._drained or event.pipe in (pipe, "s")
        ):
            return True
        lane = event.core, event.pipe
        return event.tick <= max(self._common.get(lane, 0), self._known.get(pipe, {}).get(lane, 0))

    def signal(self, pipe: str) -> Clock:
        """All that is over once this pipe is idle."""
        done = self.tick if self.automatic or pipe == "all" else self._drained
        clock = {(self.core, each): self.tick if each in (pipe, "s") else done for each in PIPES}
        join(clock, self._common)
        join(clock, self._known.get(pipe, {}))
        return clock

    def receive(self, clock: Clock, pipe: str = "s") -> None:
        join(self._common if pipe == "s" or self.automatic else self._known.setdefault(pipe, {}), clock)

    def order(self, first: str, then: str) -> None:
        """A flag that a library routine sets and waits for by itself."""
        if not self.automatic:
            self.receive(self.signal(first), then)

    def drain(self) -> None:
        for clock in self._known.values():
            join(self._common, clock)
        self._known.clear()
        self._open.clear()
        self._drained = self.tick

    def access(self, place: Place, pipe: str, *, write: bool) -> None:
        """Check an access to on-chip memory against those that may still be running."""
        buffer = place.buffer
        base, size = buffer.address or 0, buffer.type.itemsize
        low, high = base + place.start * size, base + place.end * size
        running = self._open.setdefault(id(buffer.aliases), {})
        for (start, end, other_pipe, wrote), (event, other) in running.items():
            conflict = other_pipe != pipe and (write or wrote) and start < high and low < end
            if conflict and not self.follows(event, pipe) and overlap(place, other):
                raise missing_barrier(buffer.name, event, pipe, write=write, wrote=wrote)
        running[low, high, pipe, write] = Event(self.core, pipe, self.tick, here()), place


def missing_barrier(name: str, event: Event, pipe: str, *, write: bool, wrote: bool) -> KernelError:
    return KernelError(
        f"missing barrier: {pipe.upper()} {'writes' if write else 'reads'} {name} while {event.pipe.upper()} "
        f"may still be {'writing' if wrote else 'reading'} it, from {event.site}",
        f'put T.barrier_all() between them, or set and wait for a flag from "{event.pipe}" to "{pipe}"',
    )
