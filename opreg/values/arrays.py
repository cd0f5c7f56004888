"""The registry's element types, as NumPy holds them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..hardware import DType

Array = NDArray[Any]


def is_native(dtype: DType) -> bool:
    """Whether NumPy, and so a .npy file, can name the type without ml_dtypes."""
    return dtype.kind != "float" or dtype.name in ("float16", "float32")


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    if is_native(dtype):
        return np.dtype(dtype.numpy)
    import ml_dtypes

    scalar: type[np.generic] = getattr(ml_dtypes, dtype.numpy)
    return np.dtype(scalar)


def float_info(dtype: DType) -> Any:
    """NumPy's `finfo`, for any of the floating types."""
    if is_native(dtype):
        return np.finfo(dtype.numpy)
    import ml_dtypes

    return ml_dtypes.finfo(numpy_dtype(dtype))


def has_infinity(dtype: DType) -> bool:
    return dtype.kind == "float" and dtype.name not in ("e4m3", "e8m0")


def bits(array: Array) -> Array:
    """The same memory as unsigned integers, to compare without the rules of NaN."""
    return array.view(f"u{array.itemsize}")


def widen(array: Array) -> Array:
    """A copy for a reference: floats as float64, integers as they are."""
    with np.errstate(invalid="ignore"):
        return array.copy() if array.dtype.kind in "iub" else array.astype(np.float64)


def store(values: Any, dtype: DType) -> Array:
    """Values as a kernel stores them: rounded half to even; an integer saturates, and takes 0 for NaN."""
    array = np.asarray(values)
    target = numpy_dtype(dtype)
    with np.errstate(all="ignore"):
        if array.dtype != target and dtype.kind == "float" and not has_infinity(dtype):
            largest = float(float_info(dtype).max)
            array = np.clip(array.astype(np.float64), -largest, largest)
        elif array.dtype != target and dtype.kind in ("int", "uint"):
            array = _saturate(array, target)
        return np.asarray(array, dtype=target, order="C")


def _saturate(array: Array, target: np.dtype[Any]) -> Array:
    limits = np.iinfo(target)
    if array.dtype.kind == "b":
        return array
    if array.dtype.kind in "iu":
        own = np.iinfo(array.dtype)
        return np.asarray(np.clip(array, max(limits.min, own.min), min(limits.max, own.max)))
    rounded = np.nan_to_num(np.rint(array.astype(np.float64)), nan=0.0)
    # float64 cannot hold the largest 64-bit integer, so the top is set after the conversion.
    above = rounded >= float(limits.max)
    inside = np.where(above, 0.0, np.maximum(rounded, float(limits.min))).astype(target)
    return np.where(above, target.type(limits.max), inside)
