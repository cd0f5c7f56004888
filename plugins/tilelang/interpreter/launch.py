"""One launch: a cube core and two vector cores for each block, each running the kernel's body."""

from __future__ import annotations

import functools
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..dialect import capacities
from .buffers import BLOCK, UB, Buffer
from .cores import CUBE, SURVEY, VECTOR, Core
from .faults import KernelError, Site
from .links import Links
from .machine import Options
from .ordering import Clock, Event, join
from .scheduler import Scheduler


class Grid(NamedTuple):
    """What `T.Kernel` returns. With `threads`, the compiler splits each tile, so one core stands for both."""

    blocks: int
    threads: int | None


class Message(NamedTuple):
    clock: Clock
    site: Site
    cargo: tuple[Any, ...] = ()


class Launch:
    def __init__(self, grid: Grid, body: Callable[[Any], None], options: Options, *, cube: bool) -> None:
        self.grid, self.options, self._body = grid, options, body
        self.vectors = 1 if grid.threads else 2
        self.has_cube = cube
        self.events: list[Event] = []
        self.links = Links()
        self.mail: defaultdict[tuple[int, object], deque[Message]] = defaultdict(deque)
        self._gathering: dict[object, dict[int, deque[Message]]] = {}
        self._capacities = capacities(options.machine.soc, planned=options.memory_planning)
        self.scheduler = Scheduler(self._tasks())

    def run(self) -> None:
        self.options.machine.counts = {}
        try:
            self.scheduler.run()
        finally:
            Core.running = None
        unsent = [(key, queue) for key, senders in self._gathering.items() for queue in senders.values()]
        for key, queue in [*self.mail.items(), *unsent]:
            if queue and isinstance(key, tuple) and isinstance(flag := key[-1], int):
                remedy = "every T.set_cross_flag needs its T.wait_cross_flag, or the next kernel finds it set"
                self.options.machine.doubt(
                    f"unpaired flag: nothing waits for cross flag {flag}", remedy, queue[0].site
                )

    def members(self, side: str, block: int | None = None) -> list[int]:
        """The numbers of the cores of one side, in a block or in all."""
        units = range(1, 1 + self.vectors) if side == VECTOR else range(self.has_cube)
        return [
            3 * each + u for each in (range(self.grid.blocks) if block is None else [block]) for u in units
        ]

    def post(
        self, sender: int, senders: Sequence[int], to: Sequence[int], flag: object, message: Message
    ) -> None:
        """Set a flag. It reaches the receivers once all the senders have set it."""
        queues = self._gathering.setdefault((senders[0], senders[-1], *to[:1], flag), {})
        queues.setdefault(sender, deque()).append(message)
        if len(queues) == len(senders) and all(queues.values()):
            parts = [queue.popleft() for queue in queues.values()]
            clock: Clock = {}
            for part in parts:
                join(clock, part.clock)
            whole = Message(clock, message.site, tuple(item for part in parts for item in part.cargo))
            for receiver in to:
                self.mail[receiver, flag].append(whole)

    def send(self, core: Core, flag: object, pipe: str, site: Site, cargo: tuple[Any, ...] = ()) -> None:
        """Set a flag from a cube core to its vector cores, or from both of them to it."""
        message = Message(core.pipes.signal(pipe), site, cargo)
        other = self.members(VECTOR if core.side == CUBE else CUBE, core.block)
        self.post(core.number, self.members(core.side, core.block), other, flag, message)

    def collect(self, core: Core, flag: object, what: str, remedy: str) -> Message:
        queue = self.mail[core.number, flag]
        if not queue:
            core.wait(lambda: queue, what, remedy)
        message = queue.popleft()
        core.pipes.receive(message.clock)
        return message

    def capacity(self, memory: str) -> int:
        return self._capacities[memory] * (2 if memory == UB and self.grid.threads == 2 else 1)

    def check_fit(self, buffers: Sequence[Buffer], need: int) -> None:
        last = max(reversed(buffers), key=lambda each: each.nbytes)
        if need > self.capacity(last.memory):
            terms = " + ".join(f"{each.nbytes:,} ({each.name})" for each in buffers)
            start = f"from address {last.address:,}, " if last.address else ""
            holds = f"{self.options.machine.soc.name} has {self.capacity(last.memory):,}"
            remedy = f"{start}{terms} = {need:,} bytes; {holds}\nuse smaller blocks"
            raise KernelError(f"buffer overflow: {last.name} does not fit {last.memory}", remedy, last.site)

    def _tasks(self) -> Iterator[Callable[[], None]]:
        if self.has_cube:
            yield self._survey
        for block in range(self.grid.blocks):
            if self.has_cube:
                yield functools.partial(self._run, block, CUBE, 0)
            for vid in range(self.vectors):
                yield functools.partial(self._run, block, VECTOR, vid)

    def _survey(self) -> None:
        for block in dict.fromkeys((0, self.grid.blocks - 1)):
            self._run(block, SURVEY, 0)
        self.links.pair(automatic=self.options.auto_combine and self.options.auto_cross_sync)

    def _run(self, block: int, side: str, vid: int) -> None:
        core = Core.running = Core(self, block, side, vid)
        self._body(block if self.grid.threads else (block, vid))
        for (source, target, number), queue in core.flags.items():
            if queue:
                raise KernelError(
                    f'unpaired flag: nothing waits for ("{source}", "{target}", {number})',
                    "add its T.wait_flag: a flag left set hangs or corrupts the next kernel",
                    queue[0][1],
                )
        self._check_capacity([each for each in core.buffers.values() if each.address is None])
        if core.counts:
            self.options.machine.counts[core.number] = core.counts

    def _check_capacity(self, buffers: list[Buffer]) -> None:
        """With memory planning, buffers that are never live together may share their bytes."""
        for memory in dict.fromkeys(each.memory for each in buffers):
            own = [each for each in buffers if each.memory == memory]
            if _padded(own) <= self.capacity(memory):
                continue
            if not self.options.memory_planning:
                self.check_fit(own, _padded(own))
            ends = [
                (tick, end, at)
                for at, b in enumerate(own)
                for life in b.lives
                for end, tick in enumerate(life)
            ]
            live: list[Buffer] = []
            for _, end, at in sorted(ends):
                if end:
                    live.remove(own[at])
                else:
                    live.append(own[at])
                    self.check_fit(live, _padded(live))


def _padded(buffers: Sequence[Buffer]) -> int:
    return sum(-(-each.nbytes // BLOCK) * BLOCK for each in buffers)
