"""Where a CANN release would run a hand-written kernel otherwise than it was planned."""

from __future__ import annotations

from collections.abc import Iterator

from opreg.backend import release_of
from opreg.errors import Problem

from .spec import Kernel

_STATEMENTS = {
    (0, 1): ("__vector__", "AIV_ONLY"),
    (1, 0): ("__cube__", "AIC_ONLY"),
    (1, 1): ("__mix__(1, 1)", "MIX_AIC_1_1"),
}


def lost_core_type(kernel: Kernel) -> Iterator[Problem]:
    """A warning if bisheng will not know the core type of a directly launched kernel, and so make it a mixed one."""
    soc, kernels = kernel.context.soc, kernel.kernels
    defined = [each for each in kernels.functions if each.name.text == kernel.function and each.body]
    if not defined or kernel.shape not in _STATEMENTS or not soc.architecture.split_cores:
        return
    release = release_of(kernel.context.toolchain)
    if any(map(kernels.task, defined)) or (release and not release.launch_stub):
        return
    if soc.architecture.deduces_cores and not kernels.several and kernel.shape != (1, 1):
        return
    qualifier, task = _STATEMENTS[kernel.shape]
    if release and not release.qualifiers:
        cause = f"CANN {release.name} has no {qualifier}"
        remedy = f"start its body with KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{task});"
    elif any(each.shape for each in kernels.functions if each.name.text == kernel.function):
        return
    else:
        where = "in a source with several kernels" if kernels.several else f"on {soc.name}"
        cause = f"it states no core type, and bisheng deduces none {where}"
        remedy = f"declare it `__global__ {qualifier}`"
    message = (
        f"on a device {kernel.entry.name} would run as __mix__(1, 2), on other cores than planned: {cause}"
    )
    yield Problem(message, defined[0].name.location, remedy, warning=True)
