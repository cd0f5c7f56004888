"""How many steps this machine can run at once."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path

BYTES_PER_JOB = 2 << 30  # a compiler's peak on a template-heavy unit


def default_jobs(cores: int | None = None, system: Path = Path("/")) -> int:
    """The least of the usable cores, the cgroup's CPU quota, and what its memory limit allows."""
    limits = [cores or len(os.sched_getaffinity(0)), memory_limit(system) // BYTES_PER_JOB]
    for group in _cgroups(system):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us") + _numbers(
            group / "cpu.cfs_period_us"
        )
        if len(quota) == 2 and quota[1]:
            limits.append(math.ceil(quota[0] / quota[1]))
    return max(1, min(limits))


def memory_limit(system: Path = Path("/")) -> int:
    """The bytes of the machine's memory, or of the cgroup's limit."""
    files = [group / name for group in _cgroups(system) for name in ("memory.max", "memory.limit_in_bytes")]
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(limit for file in files for limit in _numbers(file))])


def _cgroups(system: Path) -> Iterator[Path]:
    """This process's groups and their ancestors, in versions 1 and 2: any of them can set the limit."""
    mount = system / "sys/fs/cgroup"
    yield mount
    for line in _text(system / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        yield from (mount / controllers / each for each in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    """No limit is written as "max" or -1, which give no number."""
    return [int(word) for word in _text(file).split() if word.isdecimal()]


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
