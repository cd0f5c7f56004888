"""Runs a call with a process per rank. It keeps the processes for the next call with that rank count."""

from __future__ import annotations

import contextlib
import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from opreg.checks.perf_device.msprof import profiler
from opreg.checks.ranks import timing
from opreg.checks.ranks.commands import commands
from opreg.checks.ranks.group import Commands, Group
from opreg.checks.ranks.messages import Inputs
from opreg.runtime.acl import Acl
from opreg.runtime.devices import claim_devices, physical_devices
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import Call, Launcher, library_refusal
from opreg.runtime.library import Library
from opreg.runtime.manifest import Manifest
from opreg.values.arrays import Array, bits

# The most that ranks may take to start, join or leave, and msprof to write its tables.
_START_SECONDS = 120.0


class RankLauncher(Launcher):
    """The launcher of an operator with `ranks`: a process and a device for each rank, joined by HCCL.

    Name it, or a subclass, in a `Harness` whose options "launcher" and "timeout" hold those two settings. The
    operator's library links HCCL, and exports this function, which makes a rank's communicator and returns 0:

        extern "C" int32_t opregJoinRanks(const HcclRootInfo* root, uint32_t ranks, uint32_t rank, HcclComm* made);

    A variant's fact "entry" names the kernel that msprof times. A subclass may add limits to `refusal`, where
    `modelled` tells whether the host model runs the kernels.

    With the option "only_starts_ranks", the operator goes into wheels, where a torch process group takes this
    class's place. Operators that agree in the fact "window_bytes" then share a communicator.
    """

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self._acl = Acl(manifest)
        self.modelled = self._acl.modelled
        self._library = Library(manifest)
        self._group: Group | None = None
        self._held = contextlib.ExitStack()
        self._evidence = "none"
        self._counts: list[Any] = []
        self._warnings: list[str] = []
        self._waived: set[str] = set()
        # A stall must show before the case's own time is up, as only this side can name the rank.
        self._seconds = 0.75 * manifest.harness.options["timeout"]
        self._start_seconds = min(self._seconds, _START_SECONDS)
        weakref.finalize(self, _close_quietly, self._held)

    def evidence(self) -> str:
        return self._evidence

    def refusal(self, call: Call) -> str | None:
        return library_refusal(self._library, call)

    def run(self, call: Call, inputs: Inputs, outputs: Mapping[str, Array]) -> None:
        group = self._group
        if not (group and group.alive and group.ranks == call.ranks):
            starter = self.manifest.harness.options["launcher"]
            group = self._open(call.ranks, lambda job: commands(starter, call.ranks, job))
        answers = group.ask("run", _by_rank(call, inputs, outputs), self._seconds)
        for rank, (own, *_) in enumerate(answers):
            for name, array in outputs.items():
                bits(array)[rank] = own[name]
        self._counts = [counts for _, counts, *_ in answers if counts]
        self._warnings += [text for *_, warnings, _ in answers for text in warnings]
        self._waived.update(waiver for *_, waived in answers for waiver in waived)

    def counts(self) -> Mapping[str, Any] | None:
        """The sum over all ranks."""
        return _sum(self._counts) if self._counts else None

    def take_warnings(self) -> Sequence[str]:
        taken, self._warnings = self._warnings, []
        return list(dict.fromkeys(taken))

    def take_used_waivers(self) -> Sequence[str]:
        taken, self._waived = self._waived, set()
        return sorted(taken)

    def measure(self, call: Call, inputs: Inputs, outputs: Mapping[str, Array]) -> Mapping[str, Any]:
        if not self._group or self._evidence != "npu":
            return super().measure(call, inputs, outputs)
        samples = self._group.ask("time", _by_rank(call, inputs, outputs), self._seconds)
        metrics = timing.from_events(samples)
        if msprof := profiler(self.manifest):
            with tempfile.TemporaryDirectory(prefix="opreg-msprof-") as name:
                folder = Path(name)
                try:
                    group = self._open(
                        call.ranks, lambda job: timing.profiled(msprof, call.ranks, job, folder)
                    )
                    group.ask("time", _by_rank(call, inputs, outputs), self._seconds)
                    # msprof turns its records into tables after the rank has ended.
                    group.close(_START_SECONDS)
                    metrics = timing.from_profiles(folder, self.manifest.facts[call.variant.name]["entry"])
                except LaunchError as error:
                    metrics["note"] = f"msprof failed ({str(error).splitlines()[0]})"
        return timing.described(metrics, self.manifest)

    def close(self) -> None:
        self._group = None
        self._held.close()

    def _open(self, ranks: int, starting: Commands) -> Group:
        self.close()
        devices = self._claim(ranks)
        environment = dict(self.manifest.environment)
        if self.modelled:
            # The stand-in's barrier gives up first, since it knows which rank it waits for.
            environment["HCCL_EXEC_TIMEOUT"] = f"{self._seconds * 2 / 3:g}"
        group = Group(self.manifest, ranks, starting, environment, self.waiting, self._start_seconds)
        self._held.callback(group.close)
        root, *_ = group.ask("start", [(device,) for device in devices], self._start_seconds)
        self.waiting()
        # No rank launches before all have answered, and so before all channels are open.
        self._evidence, *_ = group.ask("join", [(root, ranks)] * ranks, self._start_seconds)
        self.waiting()
        self._group = group
        return group

    def _claim(self, ranks: int) -> Sequence[int]:
        if self.modelled:
            return range(ranks)
        self._acl.start()
        if (count := self._acl.device_count()) < ranks:
            raise UnavailableError(f"{ranks} ranks need an NPU each, and this machine shows {count}")
        return self._held.enter_context(
            claim_devices(physical_devices(count, os.environ), ranks, self.waiting)
        )


def _close_quietly(held: contextlib.ExitStack) -> None:
    with contextlib.suppress(LaunchError):
        held.close()


def _by_rank(call: Call, inputs: Inputs, outputs: Mapping[str, Array]) -> Iterator[tuple[Any, ...]]:
    """A rank is given its own arrays, and no other's. As plain bits, they spare it the slow import of ml_dtypes."""
    for rank in range(call.ranks):
        own = {name: None if array is None else bits(array)[rank] for name, array in inputs.items()}
        yield call, own, {name: bits(array)[rank] for name, array in outputs.items()}


def _sum(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], Mapping):
        keys = dict.fromkeys(key for part in parts for key in part)
        return {key: _sum([part[key] for part in parts if key in part]) for key in keys}
    if isinstance(parts[0], list):
        return [sum(each) for each in zip_longest(*parts, fillvalue=0)]
    return sum(parts)
