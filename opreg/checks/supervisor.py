"""Run cases in a child process, so that one that crashes or hangs fails alone and leaves nothing running."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import signal
import sys
import tempfile
import textwrap
import time
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any, NoReturn

from opreg.results import Finding, Row

_PR_SET_PDEATHSIG = 1
# Starting a runtime is no part of a case, and takes seconds on a device.
_LEAST_SETUP_SECONDS = 120.0
_MAX_HANGS = 2
_OUTPUT_TAIL = 4000
_MAX_OUTPUT = 2**24  # a kernel that prints in an endless loop must not fill the disk
_SIGNALS: dict[int, str] = {
    signal.SIGSEGV: "an access to memory that is not its own",
    signal.SIGBUS: "an access to memory that is not its own",
    signal.SIGFPE: "probably an integer division by zero",
    signal.SIGABRT: "it called abort, or an assertion failed",
    signal.SIGILL: "a trap, or a function that ends without its return",
    signal.SIGKILL: "probably for lack of memory",
}


class Channel:
    """How the child reports. `done` counts the cases that earlier children have dealt with."""

    def __init__(self, connection: Connection, done: int) -> None:
        self._connection = connection
        self.done = done

    def alive(self) -> None:
        """Restart the clock, while waiting for something other than a kernel."""
        self._connection.send(("alive", None))

    def announce(self, rows: list[Row]) -> None:
        """Say how each case's row starts. The clock of the first that is not done starts now."""
        self._send("cases", rows)

    def finish(self, finding: Finding) -> None:
        """Complete the current case's row, and start the next one's clock."""
        self._send("row", finding)

    def _send(self, kind: str, body: object) -> None:
        """The next case may print before the parent reads, so say where the output ends that is not that case's."""
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        self._connection.send((kind, (body, os.fstat(1).st_size)))


def supervise(work: Callable[[Channel], None], fallback: Row, timeout: float) -> list[Row]:
    """The rows of all cases. `work` may return early, and is then started again in a new process.

    `fallback` starts the row of a failure that comes before any case is announced.
    """
    rows: list[Row] = []
    cases: list[Row] = []
    hangs = 0
    while len(rows) < len(cases or [fallback]):
        if hangs == _MAX_HANGS:
            reason = f"not run, since {hangs} cases of this variant have hung"
            return rows + [case | {"status": "skipped", "message": reason} for case in cases[len(rows) :]]
        with _child(work, len(rows)) as child:
            before, running, started = len(rows), False, time.monotonic()
            while message := child.receive(timeout if running else max(timeout, _LEAST_SETUP_SECONDS)):
                kind, body = message
                if kind == "cases":
                    (cases, printed), running = body, True
                    # Choosing cases runs the host code of each, and what that prints belongs to none.
                    if output := child.new_output(printed):
                        print(output, flush=True)
                elif kind == "row":
                    finding, printed = body
                    rows.append(_timed(cases[len(rows)] | finding, started, child.new_output(printed)))
                    running = len(rows) < len(cases)
                started = time.monotonic()
            cause = child.end()
            if len(rows) < len(cases or [fallback]) and (cause or len(rows) == before):
                failure = cause or "the process exited without a result"
                row = (cases or [fallback])[len(rows)] | {"status": "failed", "message": failure}
                rows.append(_timed(row, started, child.new_output()))
                hangs += child.hung
    return rows


def _timed(row: Row, started: float, output: str) -> Row:
    row = row | {"seconds": round(time.monotonic() - started, 4)}
    if output and row["status"] == "failed":
        row["message"] += "\nit printed:\n" + "\n".join(f"  {line}" for line in output.splitlines())
    elif output:
        print(
            f"in case {row['case']}:\n{textwrap.indent(output, '  ')}" if row["case"] else output, flush=True
        )
    return row


class _Child:
    def __init__(self, pid: int, connection: Connection, output: IO[bytes]) -> None:
        self.pid, self.connection, self.output = pid, connection, output
        self.hung = False
        self._finished = False
        self._read = 0
        self._waited = 0.0
        self._status: int | None = None

    def receive(self, timeout: float) -> tuple[str, Any] | None:
        """The next message, or None once the child has ended or the time is up."""
        deadline = time.monotonic() + timeout
        # A process that the child started may keep the pipe open, so its end is not always seen there.
        while not self.connection.poll(min(0.5, timeout)):
            if os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                if self.connection.poll():
                    break
                return None
            if os.fstat(self.output.fileno()).st_size > _MAX_OUTPUT:
                self._read = self.output.truncate(0)
            if time.monotonic() > deadline:
                self.hung, self._waited = True, timeout
                return None
        try:
            message: tuple[str, Any] = self.connection.recv()
        except (EOFError, OSError):
            return None
        self._finished = message[0] == "end"
        return None if self._finished else message

    def end(self) -> str | None:
        """Kill all that it started, and say how it ended if that was not in order."""
        if self._status is None:
            for kill in (os.killpg, os.kill):
                with contextlib.suppress(ProcessLookupError):
                    kill(self.pid, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        if self._finished:
            return None
        if self.hung:
            cause = "the kernel or its host code hangs, or needs a longer timeout="
            return f"no result within {self._waited:g} s: {cause}"
        if self._status >= 0:
            return f"the process exited with status {self._status} in the middle of the case"
        number = -self._status
        name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
        return f"the process was ended by {name}: {_SIGNALS.get(number) or signal.strsignal(number)}"

    def new_output(self, end: int | None = None) -> str:
        size = os.fstat(self.output.fileno()).st_size if end is None else end
        start, self._read = min(size, max(self._read, size - _OUTPUT_TAIL)), size
        return os.pread(self.output.fileno(), size - start, start).decode(errors="replace").rstrip()


@contextlib.contextmanager
def _child(work: Callable[[Channel], None], done: int) -> Iterator[_Child]:
    reader, writer = Pipe(duplex=False)
    with reader, tempfile.TemporaryFile(buffering=0) as output:
        sys.stdout.flush()
        fcntl.fcntl(output, fcntl.F_SETFL, os.O_APPEND)
        with writer:
            if (pid := os.fork()) == 0:
                _serve(work, writer, done, output)
        child = _Child(pid, reader, output)
        try:
            yield child
        finally:
            child.end()


def _serve(work: Callable[[Channel], None], connection: Connection, done: int, output: IO[bytes]) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        for descriptor in (1, 2):
            os.dup2(output.fileno(), descriptor)
        work(Channel(connection, done))
        connection.send(("end", None))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
