"""Remembers which files have met their schema, apart from their free text.

Importing jsonschema takes a sixth of a rebuild, and most edits change only a formula. The schema asks of such a
key only that it is text. So a file that differs from a valid one in that text alone is valid too.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from opreg.files.kept import keep, kept

_MOST = 20_000
_ANNOTATIONS = {"description", "examples"}


class Outliner:
    """Makes the outlines of files, for one schema."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._schema = hashlib.sha256(repr(schema).encode()).digest()
        self._free = {
            key
            for key, rule in schema["properties"].items()
            if isinstance(rule, Mapping)
            and rule.keys() - _ANNOTATIONS == {"type"}
            and rule["type"] == "string"
        }

    def outline(self, data: Mapping[str, Any]) -> bytes:
        """A digest of the schema and of the data, which leaves out the free text."""
        rest = {
            key: "" if key in self._free and isinstance(each, str) else each for key, each in data.items()
        }
        return hashlib.sha256(self._schema + ascii(rest).encode()).digest()[:16]


class ValidOutlines:
    """Those of earlier builds too, if there is a `file`. Planning writes nothing, so new ones wait for `save`."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._known: dict[bytes, None] = dict.fromkeys((kept(file) if file else None) or ())
        self._saved = len(self._known)

    def __contains__(self, outline: bytes) -> bool:
        return outline in self._known

    def add(self, outline: bytes) -> None:
        self._known[outline] = None

    def save(self) -> None:
        if self._file and len(self._known) > self._saved:
            keep(self._file, list(self._known)[-_MOST:])
