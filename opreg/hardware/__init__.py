"""SoCs, dtypes and capacities, as data."""

from opreg.hardware.dtypes import DTYPES, DType, find_dtype
from opreg.hardware.socs import DEFAULT_SOCS, SOCS, Soc, find_soc

__all__ = ["DEFAULT_SOCS", "DTYPES", "SOCS", "DType", "Soc", "find_dtype", "find_soc"]
