"""Which accesses have finished before which: vector clocks over the pipes of every core.

A core issues its instructions in order, but each pipe works through its own queue. Only a flag or a barrier
orders two instructions, even of one pipe. The scalar unit does the issuing, so its loads are over before anything
later starts. These are the host model's rules under `--cce-auto-sync=off`; tests/test_synchronisation.py holds both.
"""

from __future__ import annotations

from typing import NamedTuple

from .buffers import Place, overlap
from .faults import Site, here

PIPES = ("s", "v", "m", "mte1", "mte2", "mte3", "fix")

Clock = dict[tuple[int, str], int]  # the last finished tick, by core and pipe


class Event(NamedTuple):
    core: int
    pipe: str
    tick: int
    site: Site
    earlier: int = 0  # in global memory: the number of the like access before it, to the same elements


def join(clock: Clock, other: Clock) -> None:
    for lane, tick in other.items():
        if clock.get(lane, 0) < tick:
            clock[lane] = tick


class Hazard(NamedTuple):
    """Two accesses of one core, which nothing keeps in order."""

    buffer: str
    earlier: Event
    pipe: str
    write: bool
    wrote: bool

    @property
    def may_work(self) -> bool:
        """Whether bisheng's own synchronisation, or a pipe's habit of finishing in order, can hide it."""
        return self.earlier.pipe in (self.pipe, "s")

    @property
    def message(self) -> str:
        return (
            f"missing barrier: {self.pipe.upper()} {'writes' if self.write else 'reads'} {self.buffer} "
            f"while {self.earlier.pipe.upper()} may still be {'writing' if self.wrote else 'reading'} it, "
            f"from {self.earlier.site}"
        )

    @property
    def remedy(self) -> str:
        if self.earlier.pipe == self.pipe:
            return f'put T.pipe_barrier("{self.pipe}") between them'
        flag = f'a flag from "{self.earlier.pipe}" to "{self.pipe}"'
        return f"put T.barrier_all() between them, or set and wait for {flag}"


class Pipes:
    """The pipes of one core. With `automatic`, the compiler orders them all, so only other cores can race."""

    def __init__(self, core: int, *, automatic: bool) -> None:
        self.core, self.automatic = core, automatic
        self.tick = 1
        self.statement = 1  # the tick at which the running statement began
        self._drained = 0
        self._common: Clock = {}
        self._known: dict[str, Clock] = {}
        self._open: dict[int, dict[tuple[int, int, str, bool], tuple[Event, Place]]] = {}

    def begin_statement(self) -> None:
        self.tick += 1
        self.statement = self.tick

    def follows(self, event: Event, pipe: str) -> bool:
        """Whether the event is over when this pipe starts its next instruction."""
        if event.core == self.core and (self.automatic or event.tick <= self._drained):
            return True
        lane = event.core, event.pipe
        return event.tick <= max(self._common.get(lane, 0), self._known.get(pipe, {}).get(lane, 0))

    def signal(self, pipe: str, *, local: bool = False) -> Clock:
        """All that is over once this pipe is idle. Another core also sees what the scalar unit has stored."""
        done = self.tick if self.automatic or pipe == "all" else self._drained
        idle = (pipe,) if local else (pipe, "s")
        clock = {(self.core, each): self.tick if each in idle else done for each in PIPES}
        join(clock, self._common)
        join(clock, self._known.get(pipe, {}))
        self.tick += 1  # what the same statement does next is not over
        return clock

    def receive(self, clock: Clock, pipe: str = "s") -> None:
        join(self._common if pipe == "s" or self.automatic else self._known.setdefault(pipe, {}), clock)

    def order(self, first: str, then: str) -> None:
        """A flag that is set and waited for at once, or with one pipe twice, its barrier."""
        if not self.automatic:
            self.receive(self.signal(first, local=True), then)

    def drain(self) -> None:
        for clock in self._known.values():
            join(self._common, clock)
        self._known.clear()
        self._open.clear()
        self._drained = self.tick
        self.tick += 1

    def access(self, place: Place, pipe: str, *, write: bool) -> list[Hazard]:
        """Note an access to on-chip memory, and give its conflicts with those that may be running, worst first."""
        buffer, hazards = place.buffer, []
        base, size = buffer.address or 0, buffer.type.itemsize
        low, high = base + place.start * size, base + place.end * size
        running = self._open.setdefault(id(buffer.aliases), {})
        for (start, end, _, wrote), (event, other) in running.items():
            conflict = (write or wrote) and start < high and low < end
            if conflict and not self._in_order(event, pipe, wrote=wrote) and overlap(place, other):
                hazards.append(Hazard(buffer.name, event, pipe, write, wrote))
        running[low, high, pipe, write] = Event(self.core, pipe, self.tick, here()), place
        return sorted(hazards, key=lambda each: each.may_work)

    def _in_order(self, event: Event, pipe: str, *, wrote: bool) -> bool:
        """A statement orders its own steps, and the cube adds to an accumulator in order."""
        if event.pipe == pipe and (pipe in ("s", "m") or event.tick >= self.statement):
            return True
        return (event.pipe == "s" and not wrote) or self.follows(event, pipe)
