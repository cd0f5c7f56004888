"""Architectures, SoCs, dtypes and capacities, as data."""

from .architectures import ARCHITECTURES, Architecture, archs_with
from .cube import CUBE_TYPES, sums_type
from .dtypes import DTYPES, DType, find_dtype, suggest_dtype
from .launches import MAX_BLOCKS
from .socs import DEFAULT_SOCS, SOCS, Soc, find_soc

__all__ = [
    "ARCHITECTURES",
    "CUBE_TYPES",
    "DEFAULT_SOCS",
    "DTYPES",
    "MAX_BLOCKS",
    "SOCS",
    "Architecture",
    "DType",
    "Soc",
    "archs_with",
    "find_dtype",
    "find_soc",
    "suggest_dtype",
    "sums_type",
]
