"""The proof that a step ran: written only after success, and checked against the files each time."""

from __future__ import annotations

import json
from typing import NamedTuple

from opreg.files import STATE

# In a depfile, it marks a place where the step looked for a file and found none.
SOUGHT = "sought:"


class Record(NamedTuple):
    """`key` and `headers` are digests from Signatures. Paths are portable."""

    key: str
    read: list[str]
    headers: str
    outputs: list[str]  # a digest for each of the step's outputs
    seconds: float

    def dumps(self) -> bytes:
        return json.dumps(self._asdict()).encode()

    @classmethod
    def loads(cls, raw: bytes) -> Record | None:
        """None if it is damaged."""
        try:
            record = cls(**json.loads(raw))
        except (ValueError, TypeError):
            return None
        sound = isinstance(record.read, list) and all(isinstance(path, str) for path in record.read)
        return record if sound and isinstance(record.seconds, float) else None


def record_path(build_dir: str, output: str) -> str:
    """Where the record of the step with this first output is kept."""
    return f"{build_dir}/{STATE}/records/{output.removeprefix(f'{build_dir}/')}.json"
