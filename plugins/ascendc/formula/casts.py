"""The element types that kernels compute with."""

from __future__ import annotations

from opreg.backend import stored_as
from opreg.errors import UnsupportedError
from opreg.hardware import ARCHITECTURES, DType, Soc


def storage_type(dtype: DType) -> str:
    """The C++ type in which a tensor is copied and cast."""
    return stored_as(dtype).cpp


def require_support(dtype: DType, soc: Soc) -> None:
    """Raises UnsupportedError if the vector unit cannot convert this type."""
    if dtype.name == "bfloat16" and not soc.bfloat16:
        raise UnsupportedError(f"{soc.name} has no bfloat16")
    if dtype.name in ("e8m0", "uint64"):
        raise UnsupportedError(f"Ascend C cannot cast {dtype.name}, so a formula cannot compute with it")
    if dtype.name not in soc.architecture.dtypes:
        others = " or ".join(each.name for each in ARCHITECTURES.values() if dtype.name in each.dtypes)
        raise UnsupportedError(f"{soc.name} has no {dtype.name}: it needs an {others}")
