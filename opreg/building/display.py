"""Shows a build's progress: a live display on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import sys
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Display:
    """Thread-safe."""

    def __init__(self, *, silent: bool) -> None:
        self.total = 0
        self._silent = silent
        self._done = 0
        self._running: list[str] = []
        self._lock = threading.Lock()
        self._live = not silent and sys.stdout.isatty()
        self._bar: tuple[Progress, TaskID] | None = None

    def start(self, title: str) -> None:
        with self._lock:
            self._running.append(title)
            self._refresh()

    def finish(self, title: str, note: str | None = "") -> None:
        """`note` follows the title on its line. None leaves the line out."""
        with self._lock:
            self._running.remove(title)
            self._done += 1
            self._refresh()
            if note is not None and not self._live and not self._silent:
                print(f"[{self._done}/{self.total}] {title}{note}", flush=True)

    def complain(self, text: str) -> None:
        with self._lock:
            if self._bar and sys.stderr.isatty():
                self._bar[0].console.out(text.rstrip(), highlight=False)
            else:
                print(text.rstrip(), file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar:
            self._bar[0].stop()

    def _refresh(self) -> None:
        if not self._live:
            return
        if self._bar is None:
            from rich import progress

            columns = (
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False),
            )
            bar = progress.Progress(*columns, transient=True, redirect_stderr=sys.stderr.isatty())
            self._bar = bar, bar.add_task("", total=self.total)
            bar.start()
        self._bar[0].update(self._bar[1], completed=self._done, description=", ".join(self._running[:2]))
