"""Brings one step up to date.

SCons schedules the steps, but does not judge them: it saves its signatures only at exit and never verifies an
output, so a failed or killed step can come to look current. Here each step has a record of its own.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from opreg.execute.cache import Cache
from opreg.execute.executor import SIGNED_VARIABLES, Executor, LocalExecutor, explain_status
from opreg.execute.record import SOUGHT, Record, record_path
from opreg.execute.signatures import Roots, Signatures
from opreg.files import HEADERS, write_atomically
from opreg.files.depfile import parse_depfile
from opreg.plan import Step
from opreg.settings import Settings


class Outcome(NamedTuple):
    """What became of a step. `log` is what its command printed, and `reason` why it failed."""

    state: Literal["current", "cached", "ran", "failed"]
    log: str = ""
    reason: str = ""


class Engine:
    """Thread-safe, provided that no two threads bring the same step up to date."""

    def __init__(
        self, settings: Settings, roots: Mapping[str, str], compiler: Executor | None = None
    ) -> None:
        self._root, self._build_dir = settings.root, settings.build_dir
        variables = {name: settings.environ[name] for name in SIGNED_VARIABLES if name in settings.environ}
        portable = Roots({**roots, "project": str(self._root)})
        self.signatures = Signatures(self._root, portable, variables, settings.build_dir)
        self._partial = self._root / settings.state_dir / "partial" / os.urandom(6).hex()
        self._local = LocalExecutor(settings.environ)
        self._compiler = compiler or LocalExecutor(settings.environ, settings.compile_launcher)
        limit = settings.cache_size << 20
        self._cache = Cache(self._root / settings.cache, limit) if settings.cache else None
        self._user_cache = Cache(settings.user_cache / "steps", limit)

    def recorded(self, step: Step) -> Record | None:
        try:
            return Record.loads((self._root / record_path(self._build_dir, step.outputs[0])).read_bytes())
        except OSError:
            return None

    def files_read(self, record: Record) -> list[str]:
        return [self.signatures.roots.local(path) for path in record.read]

    def is_current(self, step: Step) -> bool:
        record = self.recorded(step)
        return (
            record is not None
            and record.key == self.signatures.key(step)
            and record.outputs == [self.signatures.digest(path) for path in step.outputs]
            and self._holds(step, record)
        )

    def _holds(self, step: Step, record: Record) -> bool:
        return record.headers == self.signatures.headers(step, self.files_read(record))

    def update(self, step: Step) -> Outcome:
        """After a failure, none of the step's outputs exists."""
        if self.is_current(step):
            return Outcome("current")
        try:
            self.discard(step)
            key = self.signatures.key(step)
            with self._user_cache.claim(key) if step.shared else contextlib.nullcontext():
                return self._fetch_or_run(step, key)
        except OSError as error:
            return Outcome("failed", reason=f"{error.strerror}: {error.filename or step.outputs[0]}")

    def _fetch_or_run(self, step: Step, key: str) -> Outcome:
        outputs = [self._root / path for path in step.outputs]
        missed = []
        for cache in filter(None, (self._cache, self._user_cache if step.shared else None)):
            if record := cache.fetch(key, lambda each: self._holds(step, each), outputs):
                outcome = Outcome("cached")
                break
            missed.append(cache)
        else:
            outcome, record = self.run(step, self._compiler if step.depfile else self._local)
        if outcome.state == "failed":
            self.discard(step)
        elif record:
            self.remember(step, record)
            for cache in missed:
                cache.store(record, outputs)
        return outcome

    def discard(self, step: Step) -> None:
        for path in (
            record_path(self._build_dir, step.outputs[0]),
            *step.outputs,
            *filter(None, [step.depfile]),
        ):
            (self._root / path).unlink(missing_ok=True)
        self.signatures.forget(step.outputs)

    def remember(self, step: Step, record: Record) -> None:
        write_atomically(self._root / record_path(self._build_dir, step.outputs[0]), record.dumps())

    def run(self, step: Step, executor: Executor) -> tuple[Outcome, Record | None]:
        """Run the command. There is no record if it failed, or if something it read changed meanwhile."""
        key = self.signatures.key(step)
        started = time.monotonic()
        staging = self._staging()
        began = staging.stat().st_ctime_ns
        written = [path for path in (*step.outputs, step.depfile) if path]
        folder = staging.relative_to(self._root)
        staged = {p: f"{folder}/{i}/{Path(p).name}" if p in step.argv else p for i, p in enumerate(written)}
        for path in (*written, *staged.values()):
            (self._root / path).parent.mkdir(parents=True, exist_ok=True)
            (self._root / path).unlink(missing_ok=True)
        moved = replace(
            step,
            argv=tuple(staged.get(word, word) for word in step.argv),
            outputs=tuple(staged[path] for path in step.outputs),
            depfile=step.depfile and staged[step.depfile],
        )
        finished = executor.run(moved, self._root)
        missing = [path for path in step.outputs if not (self._root / staged[path]).is_file()]
        for path in step.outputs:
            if path not in missing:
                shutil.move(self._root / staged[path], self._root / path)
        listed = self._read(moved)
        read = [path.removeprefix(SOUGHT) for path in listed]
        self.signatures.forget(step.outputs)
        if finished.status or missing:
            reason = explain_status(finished) if finished.status else f"it did not write {missing[0]}"
            return Outcome("failed", finished.log, reason), None
        if key != self.signatures.key(step) or any(self._changed_since(path, began) for path in listed):
            return Outcome("ran", finished.log), None
        record = Record(
            key,
            [self.signatures.roots.portable(path) for path in read],
            self.signatures.headers(step, read),
            [self.signatures.digest(path) for path in step.outputs],
            round(time.monotonic() - started, 2),
        )
        return Outcome("ran", finished.log), record

    def _staging(self) -> Path:
        """This thread's own folder, so that the orphan of a killed build cannot write over a later one's output.

        It is touched, so that its time is the file system's idea of now.
        """
        folder = self._partial / str(threading.get_ident())
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        return folder

    def _read(self, step: Step) -> list[str]:
        """The files that it read. If the command does not say, every header that it could have."""
        if not step.depfile:
            return []
        depfile = self._root / step.depfile
        if not depfile.exists():
            listings = [self.signatures.listing(folder) for folder in step.search]
            return [
                p
                for each in listings
                for name, paths in each.items()
                if name.endswith(HEADERS)
                for p in paths
            ]
        paths = parse_depfile(os.fsdecode(depfile.read_bytes()))
        depfile.unlink()
        return list(dict.fromkeys(map(self.signatures.roots.shortened, paths)))

    def _changed_since(self, path: str, began: int) -> bool:
        if path.startswith(SOUGHT):
            return os.path.exists(path.removeprefix(SOUGHT))  # noqa: PTH110
        try:
            return (self._root / path).stat().st_ctime_ns > began
        except OSError:
            return True

    def close(self) -> list[str]:
        """Returns warnings."""
        self._compiler.close()
        self._local.close()
        shutil.rmtree(self._partial, ignore_errors=True)
        caches = [cache for cache in (self._cache, self._user_cache) if cache]
        for cache in caches:
            cache.trim()
        return [cache.trouble for cache in caches if cache.trouble]
