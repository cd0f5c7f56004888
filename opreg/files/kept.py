"""Plain values that one build keeps for the next. Each is only a short cut, so losing one is never an error."""

from __future__ import annotations

import contextlib
import marshal
import zlib
from pathlib import Path
from typing import Any

from opreg.files import write_atomically


def keep(path: Path, value: Any) -> None:
    raw = marshal.dumps(value)
    with contextlib.suppress(OSError):
        write_atomically(path, _checksum(raw) + raw)


def kept(path: str | Path) -> Any:
    """The value, or None if the file is missing or damaged."""
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123  (a Path for each of 10,000 stamps is slow)
            raw = stream.read()
        return marshal.loads(raw[4:]) if raw[:4] == _checksum(raw[4:]) else None
    except (OSError, EOFError, ValueError):
        return None


def checksum_of(path: Path) -> bytes:
    """Of a file that another program reads, to be kept beside it. Raises OSError."""
    return _checksum(path.read_bytes())


def _checksum(raw: bytes) -> bytes:
    return zlib.crc32(raw).to_bytes(4, "little")
