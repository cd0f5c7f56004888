"""Make a rank's communicator, through the library of an operator with `ranks`. Each function raises LaunchError."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from .errors import LaunchError
from .library import Library

ROOT_INFO_BYTES = 4108


def new_root_info(library: Library, detail: Callable[[], str] = str) -> bytes:
    """What rank 0 makes, and every rank needs in order to join."""
    root = ctypes.create_string_buffer(ROOT_INFO_BYTES)
    call_hccl(library, "HcclGetRootInfo", root, detail=detail)
    return root.raw


def join_ranks(library: Library, root: bytes, ranks: int, rank: int, detail: Callable[[], str] = str) -> int:
    """The ranks must wait for each other after this, before any of them launches."""
    communicator = ctypes.c_void_p()
    call_hccl(library, "opregJoinRanks", root, ranks, rank, ctypes.byref(communicator), detail=detail)
    return communicator.value or 0


def call_hccl(library: Library, name: str, *arguments: Any, detail: Callable[[], str] = str) -> None:
    """`detail` gives the runtime's own words for a failure."""
    if code := library.function(name)(*arguments):
        raise LaunchError(f"{name} returned {code}\n{detail()}".strip())
