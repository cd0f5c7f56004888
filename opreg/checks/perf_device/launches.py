"""The launches that are timed, and timing them with ACL events."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from ctypes import byref, c_float, c_int32, c_size_t, c_void_p
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opreg.runtime.launcher import AclLauncher, Call
    from opreg.values.arrays import Array

WARM_UP = 5
REPEATS = 20


def flush_bytes(launcher: AclLauncher) -> int:
    """Twice the L2 cache, since its replacement policy is not documented."""
    return 2 * (launcher.manifest.soc.l2_bytes or 192 * 2**20)


@contextlib.contextmanager
def cold_launches(
    launcher: AclLauncher, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]
) -> Iterator[tuple[Callable[[], None], Callable[[], None]]]:
    """Warm the variant up, then give two functions: one queues a write that evicts L2, and one a launch."""
    size = c_size_t(flush_bytes(launcher))
    with launcher.staged(call, inputs, outputs) as launch:
        for _ in range(WARM_UP):
            launch()
        launcher.synchronize()
        scratch = c_void_p(launcher.acl.allocate(size.value))

        def flush() -> None:
            launcher.acl.call("aclrtMemsetAsync", scratch, size, c_int32(0), size, launcher.stream)

        try:
            yield flush, launch
            launcher.synchronize()
        finally:
            launcher.acl.library.aclrtFree(scratch)  # unchecked, so that it cannot hide a kernel's fault


def time_with_events(
    launcher: AclLauncher, call: Call, inputs: Mapping[str, Array | None], outputs: Mapping[str, Array]
) -> list[float]:
    """Microseconds between two events around each launch."""
    acl, samples = launcher.acl, []
    start, end, milliseconds = c_void_p(), c_void_p(), c_float()
    with cold_launches(launcher, call, inputs, outputs) as (flush, launch), contextlib.ExitStack() as events:
        for event in (start, end):
            acl.call("aclrtCreateEvent", byref(event))
            events.callback(acl.library.aclrtDestroyEvent, event)
        for _ in range(REPEATS):
            # The flush also keeps the stream busy while the host queues the launch.
            flush()
            acl.call("aclrtRecordEvent", start, launcher.stream)
            launch()
            acl.call("aclrtRecordEvent", end, launcher.stream)
            launcher.synchronize()
            acl.call("aclrtEventElapsedTime", byref(milliseconds), start, end)
            samples.append(milliseconds.value * 1000)
    return samples
