"""What Developer mode leaves to the compiler: where buffers live, and the flags between cube and vector.

The compiler does not follow program order. It pairs the n-th access to a workspace on the cube side with
the n-th on the vector side, and puts a flag at the deepest loops where both have run equally often. A survey
of the first and the last block finds those statements here.
"""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .buffers import CUBE_MEMORIES, GM, L0A, L0B, L0C, L1, UB, Buffer
from .cores import CUBE, SURVEY, Core, current
from .faults import KernelError, Site, here


@dataclass
class Loop:
    extent: int
    waited: set[object] = field(default_factory=set)
    at_exit: dict[object, Callable[[], None]] = field(default_factory=dict)


def tracked(indices: Iterable[Any]) -> Iterable[Any]:
    """Every `for` of a kernel goes through this."""
    core = Core.running
    return (
        _track(core, list(indices)) if core and (core.side == SURVEY or core.launch.links.ends) else indices
    )


def _track(core: Core, indices: list[Any]) -> Iterator[Any]:
    loop = Loop(len(indices))
    core.loops.append(loop)
    try:
        yield from indices
    finally:
        core.loops.pop()
    for action in loop.at_exit.values():
        action()


class _Access(NamedTuple):
    key: object
    site: Site
    source: Buffer
    target: Buffer | None  # None for the operand of a matrix product
    trips: tuple[int, ...]  # how often it has run, after each enclosing loop


class _End(NamedTuple):
    flag: str
    depth: int  # of the loop that the flag stands outside


def _identity(buffer: Buffer) -> object:
    return id(buffer.site.code), buffer.site.offset


def _statement(core: Core, buffer: Buffer) -> object:
    site = here()
    return id(site.code), site.offset, core.macros, buffer.name


class Links:
    def __init__(self) -> None:
        self.ends: dict[object, _End] = {}
        self.pulled: set[object] = set()  # L1 buffers that vector cores fill
        self._places: dict[object, str] = {}
        self._accesses: dict[object, _Access] = {}
        self._cargo: defaultdict[object, list[Any]] = defaultdict(list)

    def memory(self, buffer: Buffer) -> str:
        return self._places.get(_identity(buffer), buffer.memory) if buffer.movable else buffer.memory

    def place(self, buffer: Buffer, memory: str) -> None:
        self._places[_identity(buffer)] = memory

    def note(self, core: Core, source: Buffer, target: Buffer | None = None) -> None:
        key = _statement(core, source)
        if key not in self._accesses:
            trips = itertools.accumulate((loop.extent for loop in core.loops), operator.mul, initial=1)
            self._accesses[key] = _Access(key, here(), source, target, tuple(trips))

    def pair(self, *, automatic: bool) -> None:
        accesses = list(self._accesses.values())
        for access in accesses:
            if access.target and self.memory(access.target) in (L0A, L0B):
                self.place(access.source, L1)
        workspaces: defaultdict[str, tuple[list[_Access], list[_Access]]] = defaultdict(lambda: ([], []))
        for access in accesses:
            if not access.target:
                continue
            route = self.memory(access.source), self.memory(access.target)
            if route == (UB, L1):
                self._pair_hidden(access, access.target, accesses)
            elif automatic and GM in route:
                name = (access.source if route[0] == GM else access.target).name
                if "workspace" in name:
                    workspaces[name][not set(route) & set(CUBE_MEMORIES)].append(access)
        for name, (cube, vector) in workspaces.items():
            if cube and len(cube) != len(vector):
                raise KernelError(
                    f"unpaired flag: {name} has {len(cube)} cube and {len(vector)} vector statements",
                    "automatic synchronisation pairs them one to one",
                    cube[0].site,
                )
            for first, second in zip(cube, vector, strict=False):
                if (first.source.memory == GM) == (second.source.memory == GM):
                    remedy = (
                        f"automatic synchronisation pairs this with {second.site}: one must write, one read"
                    )
                    raise KernelError(f"unpaired flag: both sides use {name} alike", remedy, first.site)
                self._connect(name, first, second)

    def _pair_hidden(self, copy: _Access, target: Buffer, accesses: list[_Access]) -> None:
        """A copy from UB to L1 goes through a workspace, which the cube core reads before its first use."""
        if use := next((each for each in accesses if _identity(each.source) == _identity(target)), None):
            self.pulled.add(_identity(target))
            self._connect(target.name, copy, use)

    def _connect(self, name: str, first: _Access, second: _Access) -> None:
        depths = max((i, j) for i, a in enumerate(first.trips) for j, b in enumerate(second.trips) if a == b)
        flag = self.ends[second.key].flag if second.key in self.ends else f"{name} ({len(self.ends) // 2})"
        self.ends[first.key], self.ends[second.key] = _End(flag, depths[0]), _End(flag, depths[1])

    def after_write(self, core: Core, source: Buffer, pipe: str, delivery: Any = None) -> None:
        """Set the flag of the running copy, if it has one. `delivery` is for the reader to call."""
        end = self.ends.get(_statement(core, source))
        if not end:
            return
        site, parcel = here(), (core.number, end.flag)
        if delivery:
            self._cargo[parcel].append(delivery)

        def signal() -> None:
            core.launch.send(core, end.flag, pipe, site, tuple(self._cargo.pop(parcel, ())))

        if end.depth < len(core.loops):
            core.loops[end.depth].at_exit[end.flag] = signal
        else:
            signal()

    def before_read(self, core: Core, source: Buffer) -> None:
        end = self.ends.get(_statement(core, source))
        if not end:
            return
        if end.depth < len(core.loops):
            if end.flag in core.loops[end.depth].waited:
                return
            core.loops[end.depth].waited.add(end.flag)
        remedy = "both sides must reach their accesses equally often, and in an order that lets each go on"
        for deliver in core.launch.collect(core, end.flag, f"a write to {source.name}", remedy).cargo:
            deliver(source)

    def before_use(self, core: Core, buffer: Buffer, *, write: bool) -> None:
        """Finish the copies between UB and the cube's memories that are bound for this buffer."""
        arrivals, buffer.arrivals = buffer.arrivals, []
        for arrive in arrivals:
            arrive()
        if not write and core.side == CUBE and _identity(buffer) in self.pulled:
            self.before_read(core, buffer)


def settle(buffer: Buffer, *, fragment: bool) -> Buffer:
    """Place the result of `alloc_shared` or `alloc_fragment`."""
    buffer.memory, buffer.movable = L0C if fragment else UB, True
    if current().side != SURVEY:
        buffer.memory = current().launch.links.memory(buffer)
    return buffer
