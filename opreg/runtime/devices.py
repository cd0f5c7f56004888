"""Share a machine's devices between checks: one process on a device at a time."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

# Not TMPDIR, which differs between users and between CI jobs that share the devices.
LOCK_FOLDER = Path("/tmp/opreg-devices")
_POLL_SECONDS = 0.1


def physical_devices(count: int, environ: Mapping[str, str]) -> list[int]:
    """The machine's number for each device that ACL shows, which numbers the visible ones from 0."""
    words = [word.strip() for word in environ.get("ASCEND_RT_VISIBLE_DEVICES", "").split(",")]
    listed = [int(word) for word in words[:count] if word.isdecimal()]
    return listed if len(listed) == count else list(range(count))


@contextlib.contextmanager
def claim_devices(
    physical: list[int],
    wanted: int = 1,
    waiting: Callable[[], None] = lambda: None,
    folder: Path = LOCK_FOLDER,
) -> Iterator[list[int]]:
    """Wait for that many free devices, and give their ACL numbers. The locks end with the process.

    It takes all or none, so that two multi-rank runs cannot each hold what the other waits for.
    """
    if wanted > len(physical):
        raise ValueError(f"{wanted} devices are wanted, and {len(physical)} are visible")
    with contextlib.suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o1777)
    while True:
        with contextlib.ExitStack() as held:
            claimed = []
            for logical, number in enumerate(physical):
                with contextlib.suppress(Timeout):
                    held.enter_context(FileLock(folder / f"{number}.lock", timeout=0, mode=0o666))
                    claimed.append(logical)
                if len(claimed) == wanted:
                    yield claimed
                    return
        waiting()
        time.sleep(_POLL_SECONDS)
