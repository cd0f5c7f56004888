"""The fast path: an operator whose files all have the status they had after its last build needs no plan.

A stamp only ever skips work that the records would skip too. Any doubt, such as a file that changed just before
the build, leaves no stamp. This module is imported by every build, so it imports little.
"""

from __future__ import annotations

import contextlib
import operator
import os
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from opreg.building.notes import Notes
from opreg.files.kept import keep, kept
from opreg.settings import Settings

_TICK = 20_000_000  # nanoseconds; a file's time can lag the clock by a scheduler tick
_COARSE_TICK = 2_000_000_000  # for file systems that keep whole seconds

Status = tuple[int, int, int, int] | None
_status = operator.attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")


class WatchedEnviron(Mapping[str, str]):
    """The caller's variables. It notes the ones that are read, since only those can change a plan."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> str:
        self.read.add(name)
        return self._environ[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._environ)

    def __len__(self) -> int:
        return len(self._environ)


class Stamps:
    """Paths are absolute, or from the project's root."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = os.open(settings.root, os.O_PATH)
        self._folder = f"{settings.state_dir}/stamps"
        self._began = time.time_ns()
        neutral = settings._replace(
            op=(), case="", seed=0, timeout=600, strict=False, namespace="", prefix=""
        )
        self._key = (
            sys.version,
            sys.executable,
            __file__,
            str(settings.root),
            neutral.arguments(),
            settings.coverage,
        )
        self._verdicts: dict[str, Any] = {}
        self._saved: dict[frozenset[str], tuple[str, int] | None] = {}

    def fresh(self, name: str) -> Notes | None:
        """The notes that were saved with the operator's stamp, if it holds."""
        try:
            (shared, serial), paths, statuses, notes = self._load(f"{self._folder}/{name}")
            if shared not in self._verdicts:
                self._verdicts[shared] = self._serial_if_unchanged(shared)
            if self._verdicts[shared] == serial and self._unchanged(paths, statuses):
                return cast(Notes, notes)
        except (ValueError, TypeError):  # there is none, or it is another release's
            pass
        return None

    def _unchanged(self, paths: Iterable[str], statuses: Iterable[Status]) -> bool:
        """Most of a build with nothing to do is spent here, so an absent file raises no exception."""
        root = self._root
        try:
            for path, known in zip(paths, statuses, strict=True):
                if known is None:
                    if os.access(path, os.F_OK, dir_fd=root):
                        return False
                elif known != _status(os.stat(path, dir_fd=root)):
                    return False
        except OSError:
            return False
        return True

    def _statuses(self, paths: Iterable[str]) -> list[Status]:
        statuses: list[Status] = []
        for path in paths:
            try:
                statuses.append(_status(os.stat(path, dir_fd=self._root)))
            except OSError:
                statuses.append(None)
        return statuses

    def _load(self, path: str) -> Any:
        return kept(f"{self._settings.root}/{path}")

    def _store(self, path: str, content: Any) -> None:
        keep(self._settings.root / path, content)

    def _serial_if_unchanged(self, shared: str) -> int | None:
        serial, key, variables, paths, statuses = self._load(shared)
        same = key == self._key and variables == self._variables(variables)
        return int(serial) if same and self._unchanged(paths, statuses) else None

    def _variables(self, names: Iterable[str]) -> dict[str, int | None]:
        """Checksums, as a value could be a secret."""
        values = {name: self._settings.environ.get(name) for name in names}
        return {
            name: value if value is None else zlib.crc32(os.fsencode(value)) for name, value in values.items()
        }

    def save(
        self,
        name: str,
        own: Iterable[str],
        shared: frozenset[str],
        variables: Iterable[str],
        notes: Notes,
    ) -> None:
        """Call once the operator is built. Operators with the same `shared` files check them only once."""
        if shared not in self._saved:
            self._saved[shared] = self._save_shared(sorted(shared), variables)
        paths = sorted(own)
        statuses = self._settled(paths)
        if self._saved[shared] and statuses is not None:
            self._store(f"{self._folder}/{name}", (self._saved[shared], paths, statuses, dict(notes)))

    def _save_shared(self, paths: list[str], variables: Iterable[str]) -> tuple[str, int] | None:
        statuses = self._settled(paths)
        if statuses is None:
            return None
        file = f"{self._folder}/.{zlib.crc32(repr((self._key, paths)).encode(errors='replace')):08x}"
        # Other operators' stamps refer to it, and must outlive this build if it is unchanged.
        with contextlib.suppress(ValueError, TypeError):
            serial, key, known, *watched = self._load(file)
            same = key == self._key and watched == [paths, statuses]
            if same and known == self._variables({*known, *variables}):
                return file, serial
        self._store(file, (self._began, self._key, self._variables(variables), paths, statuses))
        return file, self._began

    def _settled(self, paths: list[str]) -> list[Status] | None:
        """Their statuses, unless one outside the build folder may have changed after this build looked at it."""
        statuses, built = self._statuses(paths), f"{self._settings.build_dir}/"
        for path, status in zip(paths, statuses, strict=True):
            if status and not path.startswith(built):
                tick = _TICK if status[0] % 10**9 else _COARSE_TICK
                if status[0] > self._began - tick:
                    return None
        return statuses
