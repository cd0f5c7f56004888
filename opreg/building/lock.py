"""One build at a time in a folder."""

from __future__ import annotations

import fcntl
import os
import sys

from opreg.errors import UserError
from opreg.settings import Settings


def lock_project(settings: Settings) -> None:
    """Wait for the lock, and hold it until this process ends, however it ends.

    This is flock itself, because importing filelock would take longer than the rest of a no-op build.
    """
    root = settings.root
    path = root / settings.state_dir / "lock"
    while True:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            remedy = f"opreg must be able to write in the project's {settings.build_dir}/ folder"
            raise UserError(f"cannot write {error.filename}: {error.strerror}", remedy=remedy) from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"opreg: waiting for another build in {root}", file=sys.stderr, flush=True)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError:  # some network file systems have no locks
            return
        # `scons -c` removes the file while others wait for it.
        if os.fstat(descriptor).st_nlink:
            return
        os.close(descriptor)
