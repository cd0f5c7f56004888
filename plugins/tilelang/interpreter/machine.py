"""The chip that is modelled, and the choices that a kernel is compiled with."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from opreg.errors import Problem
from opreg.hardware import Soc

from .faults import KernelError, Site


@dataclass
class Machine:
    """With `strict`, what merely happens to work on a device is a fault; otherwise it is a warning."""

    soc: Soc
    strict: bool = True
    counts: dict[int, Counter[str]] = field(default_factory=dict)  # of the last launch, by core
    # By place in the kernel, since the launcher cleared them: each core's accesses to global memory, and the largest.
    visits: defaultdict[Hashable, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    largest: Counter[Hashable] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)  # with `strict`, for the checks to take
    _warned: set[tuple[int, int, str]] = field(default_factory=set)

    def doubt(self, message: str, remedy: str, site: Site) -> None:
        if self.strict:
            raise KernelError(message, remedy, site)
        self.warn(message, remedy, site)

    def warn(self, message: str, remedy: str, site: Site) -> None:
        """Of what is never a fault, once for each place."""
        if (key := (site.code.co_firstlineno, site.offset, message[:12])) not in self._warned:
            self._warned.add(key)
            if self.strict:
                self.warnings.append(Problem(message, site.location, remedy).text)
            else:
                print(Problem(message, site.location, remedy, warning=True), file=sys.stderr)


@dataclass(frozen=True)
class Options:
    machine: Machine
    auto_sync: bool
    auto_combine: bool
    auto_cross_sync: bool
    memory_planning: bool
    pto: bool  # the other code generator, which keeps a tile's own row pitch
