"""What holds for every launch of a kernel."""

from __future__ import annotations

from .socs import MIB, Soc

# The launch interface takes a block count of 16 bits.
MAX_BLOCKS = 65535


def system_workspace(soc: Soc) -> int:
    """The bytes that Ascend C keeps at the start of a workspace: RESERVED_WORKSPACE of kernel_utils_constants.h."""
    return (2 if soc.arch == 2002 else 16) * MIB
