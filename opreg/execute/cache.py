"""A folder of finished steps, shared between checkouts, users and machines.

An entry is KEY[:2]/KEY/HEADERS.zip, and holds a record and the outputs. It appears whole or not at all, and
it is verified whenever it is used. A cache that cannot be read or written only makes the build slower.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import stat
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from opreg.execute.record import Record
from opreg.files import write_atomically

_ENTRIES = "/".join(["[0-9a-f]" * 2, "[0-9a-f]" * 64, "[0-9a-f]" * 64 + ".zip"])
_PROGRAMS = "programs.json"  # the outputs that can be run; no checksum covers a member's own mode


class Cache:
    def __init__(self, folder: Path, limit: int) -> None:
        self._folder = folder
        self._limit = limit
        self._grown = False
        self.trouble: str | None = None

    @contextlib.contextmanager
    def claim(self, key: str) -> Iterator[None]:
        """Wait while another build on this machine makes the entry, instead of making it twice."""
        import filelock

        with contextlib.ExitStack() as held:
            with contextlib.suppress(OSError, NotImplementedError):
                (self._folder / "locks").mkdir(parents=True, exist_ok=True)
                held.enter_context(filelock.FileLock(self._folder / "locks" / key[:3]))
            yield

    def fetch(self, key: str, holds: Callable[[Record], bool], outputs: Sequence[Path]) -> Record | None:
        """Restore the outputs from an entry whose record `holds` in this checkout."""
        for entry in sorted((self._folder / key[:2] / key).glob("*.zip")):
            try:
                with zipfile.ZipFile(entry) as archive:
                    record = Record.loads(archive.read("record.json"))
                    if record is None or record.key != key or not holds(record):
                        continue
                    contents = [archive.read(str(index)) for index in range(len(outputs))]
                    programs = json.loads(archive.read(_PROGRAMS))
            except Exception:  # a damaged archive raises many types; the step runs, and replaces it
                continue
            if [hashlib.sha256(content).hexdigest() for content in contents] != record.outputs:
                continue
            for index, (output, content) in enumerate(zip(outputs, contents, strict=True)):
                write_atomically(output, content)
                if index in programs:
                    mode = output.stat().st_mode
                    output.chmod(mode | (mode & 0o444) >> 2)
            with contextlib.suppress(OSError):
                os.utime(entry)
            return record
        return None

    def store(self, record: Record, outputs: Sequence[Path]) -> None:
        entry = self._folder / record.key[:2] / record.key / f"{record.headers}.zip"
        try:
            content = io.BytesIO()
            with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
                archive.writestr("record.json", record.dumps())
                programs = [index for index, each in enumerate(outputs) if each.stat().st_mode & stat.S_IXUSR]
                archive.writestr(_PROGRAMS, json.dumps(programs))
                for index, output in enumerate(outputs):
                    archive.write(output, str(index))
            write_atomically(entry, content.getvalue())
            self._grown = True
        except OSError as error:
            self.trouble = f"cannot write to the cache {self._folder}: {error.strerror}"
            return
        # Whoever may use the cache's folder may use its entries, whatever the writer's umask.
        mode = stat.S_IMODE(self._folder.stat().st_mode)
        for path, bits in ((entry.parent.parent, mode), (entry.parent, mode), (entry, mode & 0o666)):
            with contextlib.suppress(OSError):
                path.chmod(bits)

    def trim(self) -> None:
        """Remove the entries that were used longest ago, down to the limit."""
        entries = []
        for entry in self._folder.glob(_ENTRIES) if self._grown else ():
            with contextlib.suppress(OSError):
                status = entry.stat()
                entries.append((status.st_mtime_ns, status.st_size, entry))
        excess = sum(size for _, size, _ in entries) - self._limit
        for _, size, entry in sorted(entries):
            if excess <= 0:
                break
            with contextlib.suppress(OSError):
                entry.unlink()
                excess -= size
                entry.parent.rmdir()
