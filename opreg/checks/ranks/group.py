"""The processes of one rank count. Every wait has a limit, and one rank's failure ends them all."""

from __future__ import annotations

import contextlib
import os
import pickle
import secrets
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge, wait
from pathlib import Path
from typing import Any

from opreg.checks.ranks.commands import RANK_VARIABLES
from opreg.checks.ranks.messages import Job, Status
from opreg.runtime.errors import LaunchError, UnavailableError
from opreg.runtime.manifest import Manifest

_HELLO_SECONDS = 2.0
_GRACE_SECONDS = 3.0
_POLL_SECONDS = 0.1
_LOG_TAIL = 1500

Commands = Callable[[str], Sequence[Sequence[str]]]


class Group:
    """Ranks that are running and connected.

    `commands` gives, for the path of the job's file, one command per rank or one for them all. The ranks have
    `start_seconds` to connect, and as long to leave.
    """

    def __init__(
        self,
        manifest: Manifest,
        ranks: int,
        commands: Commands,
        environment: Mapping[str, str],
        waiting: Callable[[], None],
        start_seconds: float,
    ) -> None:
        self.ranks = ranks
        self._start_seconds = start_seconds
        prefix = time.strftime("logs-%Y%m%d-%H%M%S-")
        self._logs = Path(tempfile.mkdtemp(prefix=prefix, dir=manifest.root.absolute() / manifest.folder))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._peers: dict[int, Connection] = {}
        self._shown = [0] * ranks
        job_file = self._logs / "job"
        # The name is abstract: it needs no file, and so no short path and no removal.
        address = f"\0opreg-ranks-{secrets.token_hex(8)}"
        job = Job(address, secrets.token_bytes(32), replace(manifest, root=manifest.root.absolute()))
        # A Listener would do the same, but can limit neither the wait for a rank nor its handshake.
        with self._ending_on_error(), socket.create_server(address, family=socket.AF_UNIX) as server:
            job_file.write_bytes(pickle.dumps(job))
            try:
                self._start(commands(str(job_file)), environment)
                self._accept(server, job.authkey, waiting)
            finally:
                job_file.unlink()

    @property
    def alive(self) -> bool:
        return bool(self._peers)

    def ask(self, request: str, arguments: Iterable[tuple[Any, ...]], seconds: float) -> list[Any]:
        """Each rank's answer. Raises LaunchError, naming the rank, or UnavailableError. The group has then ended."""
        deadline = time.monotonic() + seconds
        answers: dict[int, Any] = {}
        begun: set[int] = set()
        with self._ending_on_error():
            for rank, own in enumerate(arguments):
                with self._talking(rank, deadline, seconds) as peer:
                    peer.send((request, own))
            while pending := sorted(self._peers.keys() - answers.keys()):
                ready = wait([self._peers[rank] for rank in pending], max(0, deadline - time.monotonic()))
                if not ready:
                    # Ranks that have begun may only be waiting for one that has not.
                    silent = self._peers.keys() - begun or pending
                    raise self._failure(f"{_named(silent)} stalled: no answer within {seconds:g} s", silent)
                for rank in (rank for rank in pending if self._peers[rank] in ready):
                    with self._talking(rank, deadline, seconds) as peer:
                        status, body = peer.recv()
                    if status is Status.UNAVAILABLE:
                        raise UnavailableError(body)
                    if status is Status.FAILED:
                        raise self._failure(f"rank {rank}: {body}", [rank])
                    begun.add(rank)
                    if status is Status.DONE:
                        answers[rank] = body
        self._show_logs()
        return [answers[rank] for rank in range(self.ranks)]

    def close(self, seconds: float = _GRACE_SECONDS) -> None:
        """Let the ranks leave in order, and give their processes that long to end."""
        if self.alive:
            self.ask("leave", [()] * self.ranks, self._start_seconds)
            self._wait(seconds)
            self._end()
            shutil.rmtree(self._logs, ignore_errors=True)

    def _start(self, commands: Sequence[Sequence[str]], environment: Mapping[str, str]) -> None:
        inherited = {key: value for key, value in os.environ.items() if key not in RANK_VARIABLES}
        variables = {**inherited, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", **environment}
        with (self._logs / "launcher.log").open("ab") as log:
            for argv in commands:
                try:
                    started = subprocess.Popen(
                        argv, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                    )
                except OSError as error:
                    raise LaunchError(
                        f"{shlex.quote(argv[0])} cannot start the ranks: {error.strerror}"
                    ) from None
                self._processes.append(started)

    def _accept(self, server: socket.socket, authkey: bytes, waiting: Callable[[], None]) -> None:
        server.settimeout(_POLL_SECONDS)
        deadline = time.monotonic() + self._start_seconds
        while absent := set(range(self.ranks)) - set(self._peers):
            waiting()
            ended = [index for index, process in enumerate(self._processes) if process.poll() is not None]
            if ended and len(self._processes) == self.ranks:
                raise self._death(ended[0])
            if ended or time.monotonic() > deadline:
                cause = "the launcher has ended" if ended else f"{self._start_seconds:g} s have passed"
                message = f"{_named(absent)} did not connect, and {cause}; all must start on this machine"
                raise self._failure(message, absent)
            with contextlib.suppress(TimeoutError):
                self._greet(Connection(server.accept()[0].detach()), authkey)

    def _greet(self, peer: Connection, authkey: bytes) -> None:
        _limit_waits(peer, _HELLO_SECONDS)
        try:
            # Nothing is unpickled before the key has matched.
            deliver_challenge(peer, authkey)
            answer_challenge(peer, authkey)
            rank = peer.recv()
        except (AuthenticationError, EOFError, OSError):
            peer.close()
            return
        if rank in self._peers or not 0 <= rank < self.ranks:
            peer.close()
            raise self._failure(f"the launcher started a rank {rank} too many for {self.ranks} ranks", [])
        self._peers[rank] = peer

    @contextlib.contextmanager
    def _talking(self, rank: int, deadline: float, seconds: float) -> Iterator[Connection]:
        _limit_waits(self._peers[rank], max(_POLL_SECONDS, deadline - time.monotonic()))
        try:
            yield self._peers[rank]
        except BlockingIOError:
            raise self._failure(f"rank {rank} stalled: no answer within {seconds:g} s", [rank]) from None
        except (EOFError, OSError):
            raise self._death(rank) from None

    def _death(self, rank: int) -> LaunchError:
        how = ""
        if len(self._processes) == self.ranks:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = self._processes[rank].wait(_GRACE_SECONDS)
                how = f": it exited with status {status}" if status >= 0 else f": {signal.strsignal(-status)}"
        return self._failure(f"rank {rank} died{how}", [rank])

    def _failure(self, message: str, ranks: Iterable[int]) -> LaunchError:
        lines = [message]
        for name in (*(f"rank{rank}.log" for rank in sorted(ranks)[:2]), "launcher.log"):
            with contextlib.suppress(OSError):
                if tail := (self._logs / name).read_bytes()[-_LOG_TAIL:].decode(errors="replace").strip():
                    lines += [f"{name} ends with:", *(f"  {line}" for line in tail.splitlines())]
        return LaunchError("\n".join([*lines, f"all ranks were ended, and their logs are in {self._logs}"]))

    def _show_logs(self) -> None:
        """Pass on what the kernels have printed."""
        for rank in range(self.ranks):
            with (self._logs / f"rank{rank}.log").open("rb") as log:
                log.seek(self._shown[rank])
                for line in log.read().decode(errors="replace").splitlines():
                    print(f"rank {rank}: {line}")
                self._shown[rank] = log.tell()

    @contextlib.contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._end()
            if not isinstance(error, LaunchError):
                shutil.rmtree(self._logs, ignore_errors=True)
            raise

    def _end(self) -> None:
        """A rank ends when its socket closes. A launcher passes SIGTERM on to those that have none yet."""
        while self._peers:
            self._peers.popitem()[1].close()
        for process in self._processes:
            process.terminate()
            process.send_signal(signal.SIGCONT)
        self._wait(_GRACE_SECONDS)
        for process in self._processes:
            process.kill()
            process.wait()

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self._processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))


def _limit_waits(peer: Connection, seconds: float) -> None:
    """Make it raise BlockingIOError if the other side stops in the middle of a message, which `wait` cannot see."""
    with socket.fromfd(peer.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as same:
        same.setblocking(True)
        # A stalled send waits twice: the first write ends short, and only the second fails.
        for option, limit in ((socket.SO_RCVTIMEO, seconds), (socket.SO_SNDTIMEO, seconds / 2)):
            same.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", *divmod(int(limit * 1e6), 10**6)))


def _named(ranks: Iterable[int]) -> str:
    numbers = sorted(ranks)
    return f"rank{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
