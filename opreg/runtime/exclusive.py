"""What holds while Python is inside an operator's library."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import threading
from collections.abc import Iterator

from .calling import python_errors

# Launchers keep a stream, and the host model keeps one set of cores.
ONE_AT_A_TIME = threading.RLock()
# A fork waits for another thread's call, whose locks nobody in the child would release.
os.register_at_fork(
    before=ONE_AT_A_TIME.acquire,
    after_in_parent=ONE_AT_A_TIME.release,
    after_in_child=ONE_AT_A_TIME.release,
)


@contextlib.contextmanager
def exclusive_call() -> Iterator[None]:
    """No other thread is in such a call, and a refusal becomes the exception that Python's callers expect."""
    with ONE_AT_A_TIME, python_errors(), _loud_crashes():
        yield


@contextlib.contextmanager
def _loud_crashes() -> Iterator[None]:
    """If an operator's host code takes the process down, print the Python line that called it."""
    ours = not faulthandler.is_enabled()
    if ours:
        faulthandler.enable(2)
    try:
        yield
    finally:
        if ours:
            faulthandler.disable()
