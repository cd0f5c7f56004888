"""The processes of one rank count. Every wait has a limit, and one rank's failure ends them all."""

from __future__ import annotations

import contextlib
import hmac
import os
import pickle
import secrets
import selectors
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from opreg.backend import LaunchError, Manifest, UnavailableError

from .commands import RANK_VARIABLES
from .wire import HELLO, HOST, Job, read, receive, send

START_SECONDS = 120.0

_HELLO_SECONDS = 2.0
_GRACE_SECONDS = 3.0
_POLL_SECONDS = 0.1
_LOG_TAIL = 1500

Commands = Callable[[str], Sequence[Sequence[str]]]


class Group:
    """`commands` gives, for the path of the job's file, one command per rank or one for them all."""

    def __init__(
        self,
        manifest: Manifest,
        ranks: int,
        commands: Commands,
        environment: Mapping[str, str],
        waiting: Callable[[], None],
    ) -> None:
        self.ranks = ranks
        prefix = time.strftime("logs-%Y%m%d-%H%M%S-")
        self._logs = Path(tempfile.mkdtemp(prefix=prefix, dir=manifest.root.absolute() / manifest.folder))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._peers: dict[int, socket.socket] = {}
        self._shown = [0] * ranks
        job_file = self._logs / "job"
        with self._ending_on_error(), socket.create_server((HOST, 0), backlog=ranks) as server:
            job = Job(
                server.getsockname()[1],
                secrets.token_bytes(32),
                replace(manifest, root=manifest.root.absolute()),
            )
            job_file.write_bytes(pickle.dumps(job))
            try:
                self._start(commands(str(job_file)), environment)
                self._accept(server, job.secret, waiting)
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
        with self._ending_on_error(), selectors.DefaultSelector() as selector:
            for rank, own in enumerate(arguments):
                with self._talking(rank, deadline, seconds) as peer:
                    send(peer, (request, own))
                selector.register(peer, selectors.EVENT_READ, rank)
            while len(answers) < self.ranks:
                ready = selector.select(max(0, deadline - time.monotonic()))
                if not ready:
                    # Ranks that have begun may only be waiting for one that has not.
                    silent = set(self._peers) - begun or set(self._peers) - set(answers)
                    raise self._failure(f"{_named(silent)} stalled: no answer within {seconds:g} s", silent)
                for key, _ in ready:
                    with self._talking(key.data, deadline, seconds) as peer:
                        status, body = receive(peer)
                    if status == "unavailable":
                        raise UnavailableError(body)
                    if status == "failed":
                        raise self._failure(f"rank {key.data}: {body}", [key.data])
                    begun.add(key.data)
                    if status == "done":
                        answers[key.data] = body
                        selector.unregister(peer)
        self._show_logs()
        return [answers[rank] for rank in range(self.ranks)]

    def close(self, seconds: float = _GRACE_SECONDS) -> None:
        """Let the ranks leave in order, and give their processes that long to end."""
        if self.alive:
            self.ask("leave", [()] * self.ranks, START_SECONDS)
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

    def _accept(self, server: socket.socket, secret: bytes, waiting: Callable[[], None]) -> None:
        server.settimeout(_POLL_SECONDS)
        deadline = time.monotonic() + START_SECONDS
        while absent := set(range(self.ranks)) - set(self._peers):
            waiting()
            ended = [index for index, process in enumerate(self._processes) if process.poll() is not None]
            if ended and len(self._processes) == self.ranks:
                raise self._death(ended[0])
            if ended or time.monotonic() > deadline:
                cause = "the launcher has ended" if ended else f"{START_SECONDS:g} s have passed"
                message = f"{_named(absent)} did not connect, and {cause}; all must start on this machine"
                raise self._failure(message, absent)
            with contextlib.suppress(TimeoutError):
                self._greet(server.accept()[0], secret)

    def _greet(self, peer: socket.socket, secret: bytes) -> None:
        peer.settimeout(_HELLO_SECONDS)
        try:
            given, rank = HELLO.unpack(read(peer, HELLO.size))
        except (EOFError, OSError):
            given, rank = b"", 0
        if not hmac.compare_digest(given, secret):
            peer.close()
        elif rank in self._peers or not 0 <= rank < self.ranks:
            peer.close()
            raise self._failure(f"the launcher started a rank {rank} too many for {self.ranks} ranks", [])
        else:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._peers[rank] = peer

    @contextlib.contextmanager
    def _talking(self, rank: int, deadline: float, seconds: float) -> Iterator[socket.socket]:
        self._peers[rank].settimeout(max(_POLL_SECONDS, deadline - time.monotonic()))
        try:
            yield self._peers[rank]
        except TimeoutError:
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


def _named(ranks: Iterable[int]) -> str:
    numbers = sorted(ranks)
    return f"rank{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
