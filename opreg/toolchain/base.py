"""What every toolchain shares."""

from __future__ import annotations

from opreg.tools import Toolchain as Toolchain


def is_library_file(library: str) -> bool:
    """Whether an item of `Flags.libraries` is a file's path, as opposed to a name for -l."""
    return "/" in library or library.endswith((".a", ".so", ".o"))
