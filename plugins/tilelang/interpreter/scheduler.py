"""Runs cores one at a time, in a fixed order. A core gets a thread of its own only if it has to wait."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .faults import KernelError

MAX_WAITING = 3 * 64  # more cores than any chip has


class _Abandoned(BaseException):
    """Unwinds a waiting core after another has failed."""


class _Waiter(NamedTuple):
    ready: Callable[[], object]
    deadlock: Callable[[], KernelError]
    turn: threading.Lock


class Scheduler:
    def __init__(self, tasks: Iterator[Callable[[], None]]) -> None:
        self._tasks = tasks
        self._waiting: list[_Waiter] = []
        self._threads: list[threading.Thread] = []
        self._error: BaseException | None = None

    def run(self) -> None:
        self._work(next(self._tasks, None))
        for thread in self._threads:  # grows until the last core has started
            thread.join()
        if self._error:
            raise self._error

    def wait(self, ready: Callable[[], object], deadlock: Callable[[], KernelError]) -> None:
        """Let other cores run until `ready` holds. If none can, the launch fails with a `deadlock`."""
        if ready():
            return
        turn = threading.Lock()
        turn.acquire()
        self._waiting.append(_Waiter(ready, deadlock, turn))
        if task := self._pass_on():
            self._threads.append(threading.Thread(target=self._work, args=(task,), daemon=True))
            self._threads[-1].start()
        turn.acquire()
        if self._error:
            raise _Abandoned

    def _work(self, task: Callable[[], None] | None) -> None:
        try:
            with np.errstate(all="ignore"):
                while task:
                    task()
                    task = self._pass_on()
        except _Abandoned:
            pass
        except BaseException as error:
            self._error = self._error or error
            while self._waiting:
                self._waiting.pop().turn.release()

    def _pass_on(self) -> Callable[[], None] | None:
        """Wake a core that can go on; failing that, return one that has not started."""
        for index, waiter in enumerate(self._waiting):
            if waiter.ready():
                self._waiting.pop(index).turn.release()
                return None
        task = next(self._tasks, None) if len(self._waiting) < MAX_WAITING else None
        if not task and self._waiting:
            raise self._waiting[0].deadlock()
        return task
