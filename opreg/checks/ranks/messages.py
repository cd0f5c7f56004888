"""What passes between the launcher and its ranks."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from opreg.runtime.manifest import Manifest
from opreg.values.arrays import Array

Inputs = Mapping[str, Array | None]


class Job(NamedTuple):
    """What a rank starts from. It lies in a folder that only its user can read."""

    address: str  # of the launcher's Unix socket
    authkey: bytes
    manifest: Manifest


class Status(Enum):
    """A rank answers a request twice: with BEGUN at once, and later with one of the others."""

    BEGUN = auto()
    DONE = auto()
    FAILED = auto()
    UNAVAILABLE = auto()
