"""One core of a running kernel. Every access to memory passes through it."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .buffers import BLOCK, GM, POISON, UNWRITTEN, VAR, Buffer, Origin, Place, Span, Taint, merge
from .faults import KernelError, Site, here
from .numbers import Array
from .ordering import Clock, Event, Hazard, Pipes

if TYPE_CHECKING:
    from .launch import Launch
    from .links import Loop

CUBE, VECTOR = "C", "V"
SURVEY = ""  # the side of a pass that runs no statement, and only notes what the compiler would see


def current() -> Core:
    if not Core.running:
        raise KernelError("this belongs inside `with T.Kernel(...)`")
    return Core.running


class Core:
    running: ClassVar[Core | None] = None

    def __init__(self, launch: Launch, block: int, side: str, vid: int = 0) -> None:
        self.launch, self.block, self.side, self.vid = launch, block, side, vid
        self.number = 3 * block + (1 + vid if side == VECTOR else 0)
        self.pipes = Pipes(self.number, automatic=launch.options.auto_sync)
        self.scope = ""
        self.last_side = side
        self.parallel = 0  # how many T.Parallel axes are open
        self.loops: list[Loop] = []
        self.macros: tuple[int, ...] = ()
        self.loose: Taint | None = None  # of the elements read by the expression being evaluated
        self.buffers: dict[object, Buffer] = {}
        self.flags: defaultdict[tuple[str, str, int], deque[tuple[Clock, Site]]] = defaultdict(deque)
        self.counts: Counter[str] = Counter()
        self._arenas: dict[str, tuple[Array, Array, list[Buffer]]] = {}

    def runs(self, side: str) -> bool:
        """Whether a statement for that side is this core's. Every core walks the whole body."""
        if self.scope and side != self.scope:
            wanted = "the cube core" if side == CUBE else "a vector core"
            raise KernelError(f'this runs on {wanted}, but stands in T.Scope("{self.scope}")')
        self.last_side = side
        if not self.parallel:
            self.pipes.begin_statement()
        return side == self.side

    def scalar_side(self) -> str:
        """The side of a scalar store to global memory. Outside a scope, the compiler gives it to the cube."""
        return self.scope or (CUBE if self.launch.options.auto_combine else self.side or CUBE)

    def wait(self, ready: Callable[[], object], what: str, remedy: str) -> None:
        site = here()
        message = f"unpaired flag: {describe(self.number)} waits forever for {what}"
        self.launch.scheduler.wait(ready, lambda: KernelError(message, remedy, site))
        Core.running = self

    def doubt(self, message: str, remedy: str = "", site: Site | None = None) -> None:
        self.launch.options.machine.doubt(message, remedy, site or here())

    def aligned(self, span: Span) -> None:
        if (offset := span.start * span.buffer.type.itemsize) % BLOCK:
            message = f"this starts {offset} bytes into {span.buffer.name}"
            self.doubt(message, f"an address in UB must be a multiple of {BLOCK} bytes")

    def unwritten(self, origin: Origin, use: str) -> KernelError:
        remedy = f"on {describe(self.number)}, {use} at {here()}\nfill it, or copy into it, first"
        return KernelError(f"read of unwritten memory in {origin.buffer}", remedy, origin.site)

    def read(self, place: Place, pipe: str) -> tuple[Array, Taint | None]:
        buffer = self._touch(place, pipe, write=False)
        if buffer.memory == GM and self.side:
            if buffer.accesses:
                self._share(place, pipe, None)
            elif self.side == VECTOR or pipe != "s":  # the cube core also loads for statements that it skips
                buffer.first_reads.append((place, self._event(pipe)))
        return place.take(buffer.data), buffer.taint(place) if buffer.dirty else None

    def write(
        self, place: Place, pipe: str, values: Any, taint: Taint | None = None, *, atomic: bool = False
    ) -> None:
        buffer = self._touch(place, pipe, write=True)
        if self.loose:
            taint, self.loose = merge(taint, self.loose._replace(mask=_fit(self.loose.mask, values))), None
        if buffer.memory == GM:
            self._share(place, pipe, values, atomic=atomic)
            if taint and not buffer.workspace:
                self._store_undefined(buffer, taint)
                taint = None
        place.put(buffer.data, place.take(buffer.data) + values if atomic else values)
        buffer.mark(place, taint)
        self.counts["writes"] += 1
        if pipe == "v":
            self.counts["v"] += place.count

    def _store_undefined(self, buffer: Buffer, taint: Taint) -> None:
        if taint.mask.all():
            raise self.unwritten(taint.origin, f"the result is stored to {buffer.name}")
        if taint.mask.any():
            problem = self.unwritten(taint.origin, f"part of the result is stored to {buffer.name}").problems[
                0
            ]
            self.doubt(problem.message, problem.remedy, taint.origin.site)

    def _touch(self, place: Place, pipe: str, *, write: bool) -> Buffer:
        buffer = place.buffer
        if buffer.memory != GM:
            if buffer.data is None:
                self._place(buffer)
            if buffer.arrivals or self.launch.links.pulled:
                self.launch.links.before_use(self, buffer, write=write)
            tick, lives = self.pipes.tick, buffer.lives
            if not lives or (write and place.count == buffer.size and lives[-1][1] < tick):
                lives.append([tick, tick])
            lives[-1][1] = tick
            if not self.pipes.automatic and buffer.memory != VAR:
                for hazard in self.pipes.access(place, pipe, write=write):
                    self._report(hazard)
        elif self.side:
            machine, site = self.launch.options.machine, here()
            key = (site.code.co_firstlineno, site.offset, buffer.name, write)
            # Blocks beyond the chip's cores take turns on them.
            machine.visits[key][self.number % (3 * machine.soc.cube_cores)] += 1
            machine.largest[key] = max(machine.largest[key], place.count)
        return buffer

    def _place(self, buffer: Buffer) -> None:
        if base := buffer.base:
            if base.data is None:
                self._place(base)
            buffer.size = min(buffer.size, base.nbytes // buffer.type.itemsize)
            buffer.nbytes = buffer.size * buffer.type.itemsize
            buffer.attach(base.data.view(np.uint8), base.shadow.view(np.uint8))
            buffer.address, buffer.aliases = base.address, base.aliases
            base.aliases.append(buffer)
            return
        if buffer.memory != VAR:
            self.launch.check_fit([buffer], buffer.nbytes + (buffer.address or 0))
            self.buffers[id(buffer.site.code), buffer.site.offset] = buffer
        if buffer.address is None:
            buffer.attach()
            return
        if buffer.memory not in self._arenas:
            size = self.launch.capacity(buffer.memory)
            self._arenas[buffer.memory] = np.full(size, POISON, "u1"), np.full(size, UNWRITTEN, "u1"), []
        raw, shadow, buffer.aliases = self._arenas[buffer.memory]
        buffer.aliases.append(buffer)
        buffer.attach(raw[buffer.address :], shadow[buffer.address :])

    def _report(self, hazard: Hazard) -> None:
        if not hazard.may_work:
            raise KernelError(hazard.message, hazard.remedy)
        if hazard.earlier.pipe == "s":  # the fork's own examples leave this one to bisheng
            self.launch.options.machine.warn(hazard.message, hazard.remedy, here())
        else:
            self.doubt(hazard.message, hazard.remedy)

    def _event(self, pipe: str) -> Event:
        return Event(self.number, pipe, self.pipes.tick, here())

    def _share(self, place: Place, pipe: str, values: Any, *, atomic: bool = False) -> None:
        """Check an access to global memory against earlier ones. `values` is None for a read."""
        buffer, events = place.buffer, self.launch.events
        for early in buffer.first_reads:
            self._remember("read", *early)
        buffer.first_reads.clear()
        kind = "read"
        if values is not None:
            kind = "add" if atomic else "write"
        for other, marks in buffer.accesses.items():
            if other == kind != "write":
                continue
            earlier = place.take(marks)
            for newest in _distinct(earlier):
                number = newest
                while number:
                    event = events[number - 1]
                    in_order = event.core == self.number and (
                        event.pipe == "s" or event.tick >= self.pipes.statement
                    )
                    if not in_order and not self.pipes.follows(event, pipe):
                        self._race(place, pipe, values, event, earlier == newest, wrote=other != "read")
                    number = event.earlier
        if kind == "write":  # whatever follows it follows all that it did
            for marks in buffer.accesses.values():
                place.put(marks, 0)
        self._remember(kind, place, self._event(pipe))

    def _remember(self, kind: str, place: Place, event: Event) -> None:
        """Reads need no order among themselves, nor do atomic adds, so each keeps a link to the one before."""
        buffer, events = place.buffer, self.launch.events
        if kind not in buffer.accesses:
            buffer.accesses[kind] = np.zeros(buffer.size, np.int32)
        earlier = place.take(buffer.accesses[kind])
        numbers, first = _distinct(earlier), len(events) + 1
        events += [event._replace(earlier=number) for number in numbers]
        place.put(buffer.accesses[kind], first + np.searchsorted(numbers, earlier) if numbers[1:] else first)

    def _race(
        self, place: Place, pipe: str, values: Any, event: Event, shared: Array, *, wrote: bool
    ) -> None:
        name, write = place.buffer.name, values is not None
        if event.core == self.number:
            self._report(Hazard(name, event, pipe, write, wrote))
            return
        mine, other = describe(self.number), describe(event.core)
        if not (write and wrote):
            raise KernelError(
                f"race on {name}: {mine} {'writes' if write else 'reads'} what {other} may still be "
                f"{'writing' if wrote else 'reading'}, from {event.site}",
                f'follow that with T.set_cross_flag("{event.pipe.upper()}", n), and wait for flag n here',
            )
        message = f"two cores write the same elements of {name}"
        remedy = f"{mine} here, and {other} at {event.site}\nsplit the work by both cid and vid"
        old = place.take(place.buffer.data)
        if np.broadcast_to(values, old.shape)[shared].astype(old.dtype).tobytes() != old[shared].tobytes():
            raise KernelError(message, remedy)
        self.doubt(f"{message}, with the same values", remedy)


def _distinct(marks: Array) -> list[int]:
    """In rising order. Mostly there is one, and that needs no sort."""
    newest = int(marks.max(initial=0))
    return [newest] if not newest or marks.min() == newest else np.unique(marks).tolist()


def _fit(mask: Any, values: Any) -> Any:
    return mask if np.ndim(mask) <= np.ndim(values) else mask.any()


def describe(core: int) -> str:
    block, unit = divmod(core, 3)
    return f"vector core {unit - 1} of block {block}" if unit else f"the cube core of block {block}"
