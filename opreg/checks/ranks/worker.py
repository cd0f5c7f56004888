"""One rank: `python -m opreg.checks.ranks.worker JOB [RANK]`. It ends with its launcher."""

from __future__ import annotations

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

from opreg.checks.ranks.commands import RANK_VARIABLES
from opreg.checks.ranks.messages import Inputs, Job, Status
from opreg.errors import UserError, error_text
from opreg.runtime.communicator import call_hccl, join_ranks, new_root_info
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.launcher import AclLauncher, Call
from opreg.runtime.manifest import Manifest
from opreg.values.arrays import Array


class Rank:
    """Each public method is a request. `start` comes first, and makes the process's first call to ACL."""

    def __init__(self, manifest: Manifest, number: int) -> None:
        self._manifest, self._number = manifest, number

    def start(self, device: int) -> bytes:
        """Rank 0 answers with the root info."""
        self._launcher = AclLauncher(self._manifest, device=device)
        if self._number != 0:
            return b""
        return new_root_info(self._launcher.library, self._launcher.acl.recent_error)

    def join(self, root: bytes, ranks: int) -> str:
        """Answers with the evidence."""
        launcher = self._launcher
        launcher.communicator = join_ranks(
            launcher.library, root, ranks, self._number, launcher.acl.recent_error
        )
        return launcher.evidence()

    def run(
        self, call: Call, inputs: Inputs, outputs: Mapping[str, Array]
    ) -> tuple[Mapping[str, Array], Any, Sequence[str], Sequence[str]]:
        launcher = self._launcher
        launcher.run(call, inputs, outputs)
        return outputs, launcher.counts(), launcher.take_warnings(), launcher.take_used_waivers()

    def time(self, call: Call, inputs: Inputs, outputs: Mapping[str, Array]) -> list[float]:
        from opreg.checks.perf_device.launches import time_with_events

        return time_with_events(self._launcher, call, inputs, outputs)

    def leave(self) -> None:
        launcher = self._launcher
        communicator = ctypes.c_void_p(launcher.communicator)
        call_hccl(launcher.library, "HcclCommDestroy", communicator, detail=launcher.acl.recent_error)
        launcher.close()
        # A profiler writes its last records when the device is reset and ACL ends.
        launcher.acl.call("aclrtResetDevice", launcher.device)
        launcher.acl.call("aclFinalize")


def main(job_file: str, given: str = "") -> None:
    number = given or next(filter(None, map(os.environ.get, RANK_VARIABLES)), "")
    if not number.isdecimal():
        sys.exit(f"this rank cannot tell its number: the launcher sets none of {', '.join(RANK_VARIABLES)}")
    with Path(job_file).with_name(f"rank{number}.log").open("ab") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    # Ctrl-C is the launcher's to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    job: Job = pickle.loads(Path(job_file).read_bytes())
    launcher = Client(job.address, "AF_UNIX", job.authkey)
    launcher.send(int(number))
    requests: queue.SimpleQueue[tuple[str, tuple[Any, ...]]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(launcher, requests), daemon=True).start()
    rank, name = Rank(job.manifest, int(number)), ""
    while name != "leave":
        name, arguments = requests.get()
        launcher.send((Status.BEGUN, None))
        try:
            answer = Status.DONE, getattr(rank, name)(*arguments)
        except UnavailableError as error:
            answer = Status.UNAVAILABLE, str(error)
        except (LaunchError, UserError) as error:
            answer = Status.FAILED, error_text(error)
        ctypes.CDLL(None).fflush(None)
        launcher.send(answer)


def _listen(launcher: Connection, requests: queue.SimpleQueue[tuple[str, tuple[Any, ...]]]) -> None:
    """However the launcher ends, its socket closes, and this ends the rank even in the middle of a kernel."""
    try:
        while True:
            requests.put(request := launcher.recv())
            if request[0] == "leave":
                return
    except (EOFError, OSError):
        os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
