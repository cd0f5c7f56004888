"""A package whose operators, from registry/, are built into `my_stack._ops` when it is installed."""

from typing import Any

from ._ops import scale


def triple(x: Any) -> Any:
    """Three times a NumPy array or a torch tensor."""
    return scale(x, factor=3)
