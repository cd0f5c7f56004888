"""The data of a YAML file, with the place that each value came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .errors import Location, Problem

KeyPath = tuple[str | int, ...]


class Place(NamedTuple):
    """Where a key, its value and, for a string, its first character stand."""

    key: Location
    value: Location
    text: Location


@dataclass(frozen=True)
class Document:
    """Plain data. A path that the file does not spell out is located at what implies it, else at its parent."""

    file: str
    data: Mapping[str, Any]
    places: Mapping[KeyPath, Place] = field(default_factory=dict, repr=False, compare=False)
    implied: Mapping[KeyPath, Location] = field(default_factory=dict, repr=False, compare=False)
    # Each unquoted number as it was typed, until the schema has said which of them are text.
    spellings: Mapping[KeyPath, str] = field(default_factory=dict, repr=False, compare=False)

    def has(self, *path: str | int) -> bool:
        """Whether the user wrote this, as opposed to a default supplying it."""
        return path in self.places

    def locate(self, *path: str | int, key: bool = False) -> Location:
        """The place of a value, or of its key."""
        if path in self.places:
            return self.places[path].key if key else self.places[path].value
        if path in self.implied:
            return self.implied[path]
        return self.locate(*path[:-1], key=True) if path else Location(self.file)

    def locate_text(self, *path: str | int, line: int = 1, offset: int = 0) -> Location:
        """The place of a character in a string: its line counts from 1 and its offset from 0, as in `ast`."""
        if path not in self.places:
            return self.locate(*path)
        start = self.places[path].text
        return Location(self.file, start.line + line - 1, start.column + offset)

    def problem(self, path: KeyPath, message: str, remedy: str = "", *, warning: bool = False) -> Problem:
        """A problem with the value at `path`."""
        return Problem(message, self.locate(*path), remedy, warning)
