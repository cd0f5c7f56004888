"""What CANN's operator projects call types and chips."""

from __future__ import annotations

from .dtypes import DType
from .socs import Soc

_DTYPES = {
    "float32": "FLOAT",
    "bfloat16": "BF16",
    "e4m3": "FLOAT8_E4M3FN",
    "e5m2": "FLOAT8_E5M2",
    "e8m0": "FLOAT8_E8M0",
}
# The names that AddConfig takes, with the start of their chips' names.
SOC_FAMILIES = {
    "ascend910b": "Ascend910B",
    "ascend910_93": "Ascend910_93",
    "ascend950": "Ascend950",
    "ascend910_95": "Ascend950",
    "ascend310p": "Ascend310P",
}


def cann_dtype(dtype: DType) -> str:
    return f"DT_{_DTYPES.get(dtype.name, dtype.name.upper())}"


def compute_unit(soc: Soc) -> str:
    """The chip's name for AddConfig and ASCEND_COMPUTE_UNIT."""
    return next(name for name, start in SOC_FAMILIES.items() if soc.matches(start))


def cann_format(name: str) -> str:
    """The enumerator for a registry file's `format`."""
    return "FORMAT_FRACTAL_NZ" if name == "nz" else f"FORMAT_{name.upper()}"
