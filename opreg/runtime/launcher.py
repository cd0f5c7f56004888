"""Run one call on NumPy arrays. A backend's `Harness.launcher` replaces the way through ACL."""

from __future__ import annotations

import contextlib
import os
import pkgutil
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import UserError
from ..model import NZ, Variant
from ..values.arrays import Array, bits
from ..values.shapes import Binding
from ..values.storage import from_nz, split_members, to_nz
from .acl import Acl
from .errors import LaunchError, UnavailableError
from .library import DeviceTensor, Library
from .manifest import Manifest

# A device reports no write past the end of a tensor, so a checked call puts these bytes there.
_GUARD = np.full(512, 0xC3, np.uint8)

# For each place where a kernel touches global memory: how often each core came there, and the largest access.
Loops = Mapping[Hashable, tuple[Sequence[int], int]]


@dataclass(frozen=True)
class Call:
    """A legal call of one variant, without its data.

    `binding.shapes` are those of one rank. The arrays of an operator with `ranks` have a leading rank axis.
    With `checked`, a launcher also looks for harm beside the outputs, if it can.
    """

    variant: Variant
    binding: Binding
    attrs: Mapping[str, Any]
    ranks: int = 1
    options: Mapping[str, Any] = field(default_factory=dict)
    checked: bool = False


class Launcher:
    """Runs a built operator. A subclass is made once per process, with the manifest as its argument.

    Any method may raise UnavailableError, for a stated skip, or LaunchError, for a failure. While it waits for
    something other than a kernel, it calls `waiting` now and then, so that the time does not count as a hang.
    """

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.waiting: Callable[[], None] = lambda: None

    def evidence(self) -> str:
        """What really ran the last call."""
        raise NotImplementedError

    def refusal(self, call: Call) -> str | None:
        """Why the variant cannot take the call, its profile's `when` aside. It must be quick."""
        return None

    def run(self, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]) -> None:
        """Run the variant, and leave its results in `outputs`.

        All arrays are C-contiguous and of the variant's types. The kernel must start from what `outputs`
        hold, which is a marker, or a copy of the input for a tensor updated in place.
        """
        raise NotImplementedError

    def counts(self) -> Mapping[str, Any] | None:
        """The work of the last call, in the form of the host model's counts, if it was counted."""
        return None

    def loops(self) -> Loops | None:
        """How often the last call went round its loops, if that was counted. The standard cases grow by it."""
        return None

    def take_warnings(self) -> Sequence[str]:
        """What its calls have warned of since this was last asked. The case's row gets them."""
        return ()

    def take_used_waivers(self) -> Sequence[str]:
        """Those of `Operator.waivers` that its calls have needed since this was last asked."""
        return ()

    def measure(
        self, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]
    ) -> Mapping[str, Any]:
        """Time the call that it has just run on a device. The metrics hold "microseconds" and a "summary"."""
        raise UnavailableError(f"a run with evidence {self.evidence()} gives neither counts nor times")

    def close(self) -> None:
        """Give back what it holds."""


class AclLauncher(Launcher):
    """Calls the operator's library through ACL, on a device and on the host model alike.

    With `waiting`, it takes a device for itself, and calls that function while all are busy. Otherwise it uses
    `device`. It is one rank of several once it has been given their `communicator`.
    """

    def __init__(
        self, manifest: Manifest, waiting: Callable[[], None] | None = None, device: int = 0
    ) -> None:
        super().__init__(manifest)
        self.acl = Acl(manifest)
        self.acl.start()
        self.device = device
        self.communicator: int | None = None
        self._names: dict[int, str] = {}  # of the last call's tensors, by address
        with contextlib.ExitStack() as stack:
            count = self.acl.device_count() if manifest.target == "npu" else 1
            if self.acl.evidence() == "npu" and waiting:
                from .devices import claim_devices, physical_devices

                [self.device] = stack.enter_context(
                    claim_devices(physical_devices(count, os.environ), 1, waiting)
                )
            self.acl.call("aclrtSetDevice", self.device)
            if waiting:
                stack.callback(self.acl.call, "aclrtResetDevice", self.device)
            if self.acl.evidence() == "npu":
                require_soc(manifest, self.acl.soc_name())
            self.stream = self.acl.create_stream()
            stack.callback(self.acl.call, "aclrtDestroyStream", self.stream)
            self.library = Library(manifest)
            self._held = stack.pop_all()

    def evidence(self) -> str:
        return self.acl.evidence()

    def refusal(self, call: Call) -> str | None:
        return library_refusal(self.library, call)

    def run(self, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]) -> None:
        with self.staged(call, inputs, outputs) as launch:
            if self.acl.modelled:
                self.acl.reset_counts()
            launch()

    def counts(self) -> Mapping[str, Any] | None:
        if not self.acl.modelled:
            return None
        counts = self.acl.counts()
        tensors: dict[str, dict[str, int]] = {}
        for each in counts.pop("allocations"):
            totals = tensors.setdefault(
                self._names.get(each["address"], "(workspace)"), {"read": 0, "written": 0}
            )
            for key in totals:
                totals[key] += each[key]
        return counts | {"tensors": tensors}

    def loops(self) -> Loops | None:
        if not self.acl.modelled:
            return None
        loops: dict[Hashable, tuple[Sequence[int], int]] = {}
        for each in self.acl.loops()["places"]:
            tensor = self._names.get(each["address"], "(workspace)")
            loops[each["site"], tensor] = (each["visits"], each["largest"])
        return loops

    def tiling_key(self, call: Call) -> int | None:
        """The key that a tiling function chooses for the call. Only the host model sees it."""
        if not self.acl.modelled:
            return None
        self.acl.reset_counts()
        key: int | None = None if self.refusal(call) else self.acl.loops()["tiling_key"]
        return key

    def take_warnings(self) -> Sequence[str]:
        return [*self.library.take_warnings(), *self.acl.take_warnings()]

    def take_used_waivers(self) -> Sequence[str]:
        return self.acl.take_used_waivers()

    def close(self) -> None:
        self.library.write_counters()
        self._held.close()

    def use_stream_of(self, other: AclLauncher) -> None:
        """Run where another launcher does, on the device that it holds."""
        self.device, self.stream = other.device, other.stream

    def synchronize(self) -> None:
        self.acl.call("aclrtSynchronizeStream", self.stream)

    @contextlib.contextmanager
    def staged(
        self, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]
    ) -> Iterator[Callable[[], None]]:
        """Put a call's arrays on the device, and give a function that queues one launch on `stream`.

        Leaving the block waits for the stream, fetches the outputs and frees the memory.
        """
        if call.ranks > 1 and not self.communicator:
            raise UnavailableError(
                f"the {self.manifest.operator.backend} backend runs one rank, not {call.ranks}"
            )
        acl = self.acl
        in_nz = {tensor.name for tensor in self.manifest.operator.tensors if tensor.format == NZ}
        # Each member of a list has memory of its own, so that a kernel cannot stray from one into the next.
        pieces: dict[str, tuple[str, Array]] = {}
        for name, array in {**inputs, **outputs}.items():
            if array is not None and name in call.binding.members:
                members = split_members(array, call.binding.members[name])
                stored = enumerate(map(to_nz, members) if name in in_nz else members)
                pieces |= {_member_label(name, index): (name, member) for index, member in stored}
            elif array is not None:
                pieces[name] = (name, to_nz(array) if name in in_nz else array)
        guard = _GUARD if call.checked and not acl.modelled else _GUARD[:0]
        memory: list[int] = []
        workspaces: dict[tuple[int, int], int] = {}

        def allocate(size: int) -> int:
            memory.append(acl.allocate(size))
            return memory[-1]

        def launch() -> None:
            # Launches on one stream run in turn, so repeats can share their workspaces.
            asked: list[int] = []

            def workspace(size: int) -> int:
                asked.append(size)
                key = (len(asked), size)
                workspaces[key] = workspaces.get(key) or allocate(size)
                return workspaces[key]

            self.library.launch(
                tensors,
                call.attrs,
                call.variant.name,
                self.stream.value,
                workspace,
                call.ranks,
                self.communicator,
            )

        # ACL keeps the current device per thread.
        acl.call("aclrtSetDevice", self.device)
        acl.waive(self.manifest.operator.waivers)
        try:
            addresses = {label: allocate(array.nbytes + guard.size) for label, (_, array) in pieces.items()}
            for label, (_, array) in pieces.items():
                acl.upload(addresses[label], array)
                acl.upload(addresses[label] + array.nbytes, guard)
            self._names = {addresses[label]: name for label, (name, _) in pieces.items()}
            tensors = device_tensors(call, addresses)
            yield launch
            self.synchronize()
            for label, (name, array) in pieces.items():
                address = addresses[label]
                if name in outputs:
                    acl.download(array, address)
                    if name in in_nz:
                        outputs[name][...] = from_nz(array, outputs[name].shape)
                elif call.checked:
                    self._expect(array, address, f"changed its input {label}, first at element")
                self._expect(guard, address + array.nbytes, f"wrote past the end of {label}, at byte")
        except BaseException:
            # The first error is the cause. After it, a device refuses these calls too.
            with contextlib.suppress(LaunchError):
                self.synchronize()
            with contextlib.suppress(LaunchError):
                self._free(memory)
            raise
        finally:
            acl.waive(None)
        self._free(memory)

    def _free(self, memory: list[int]) -> None:
        for address in memory:
            self.acl.call("aclrtFree", address)

    def _expect(self, array: Array, address: int, harm: str) -> None:
        found = np.empty_like(array)
        self.acl.download(found, address)
        changed = np.flatnonzero(bits(found) != bits(array))
        if changed.size:
            raise LaunchError(f"the kernel {harm} {changed[0]:,}")


def require_soc(manifest: Manifest, found: str) -> None:
    """A launch on more cores than the part has would hang it."""
    if found and found.lower() != manifest.soc.name.lower():
        built = f"{manifest.operator.name} was built for {manifest.soc.name}"
        raise UnavailableError(f"{built}, and the device is {found}: build it with soc={found}")


def open_launcher(manifest: Manifest, waiting: Callable[[], None] | None = None) -> Launcher:
    """The operator's launcher. Raises UnavailableError if it cannot run on this machine."""
    if manifest.harness.skip:
        raise UnavailableError(manifest.harness.skip)
    if manifest.harness.launcher:
        launcher: Launcher = pkgutil.resolve_name(manifest.harness.launcher)(manifest)
        if waiting:
            launcher.waiting = waiting
        return launcher
    return AclLauncher(manifest, waiting)


def library_refusal(library: Library, call: Call) -> str | None:
    try:
        library.choose(device_tensors(call, {}), call.attrs, call.variant.name, call.ranks)
    except UserError as error:
        return error.problems[0].message
    return None


def device_tensors(call: Call, addresses: Mapping[str, int]) -> dict[str, DeviceTensor]:
    tensors = {}
    for name, dtype in call.variant.dtypes.items():
        members = [
            DeviceTensor(dtype.name, shape, addresses.get(_member_label(name, index), 0))
            for index, shape in enumerate(call.binding.members.get(name, ()))
        ]
        tensors[name] = DeviceTensor(dtype.name, call.binding.shapes[name], addresses.get(name, 0), members)
    return tensors


def _member_label(name: str, index: int) -> str:
    return f"{name}[{index}]"
