"""SoCs, dtypes and capacities, as data."""

from .dtypes import DTYPES, DType, find_dtype, suggest_dtype
from .launches import MAX_BLOCKS, system_workspace
from .socs import DEFAULT_SOCS, SOCS, Soc, find_soc

__all__ = [
    "DEFAULT_SOCS",
    "DTYPES",
    "MAX_BLOCKS",
    "SOCS",
    "DType",
    "Soc",
    "find_dtype",
    "find_soc",
    "suggest_dtype",
    "system_workspace",
]
