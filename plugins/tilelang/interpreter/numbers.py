"""Element types, and the conversions that the vector unit makes between them."""

from __future__ import annotations

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from opreg.errors import suggest
from opreg.hardware import DTYPES, find_dtype

from .faults import KernelError

Array = NDArray[Any]

_TVM_SPELLINGS = {"e4m3_float8": "e4m3", "e5m2_float8": "e5m2"}
_TO_WHOLE: dict[str, Any] = {
    "CAST_NONE": np.rint,
    "CAST_RINT": np.rint,
    "CAST_FLOOR": np.floor,
    "CAST_CEIL": np.ceil,
    "CAST_TRUNC": np.trunc,
    "CAST_ROUND": lambda x: np.trunc(x + np.copysign(0.5, x)),
}


@cache
def numpy_type(spelling: Any) -> np.dtype[Any]:
    """The type that TileLang calls so."""
    name = str(spelling)
    found = find_dtype(_TVM_SPELLINGS.get(name, name))
    if not found:
        raise KernelError(f'the interpreter has no type "{name}"', suggest(name, DTYPES))
    return np.dtype(getattr(ml_dtypes, found.numpy, found.numpy))


def is_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iub"


def convert(values: Array, target: np.dtype[Any], mode: str = "CAST_RINT") -> Array:
    """Round as the mode says. A conversion to an integer saturates, and NaN gives 0."""
    if mode not in _TO_WHOLE:
        raise KernelError(f'the interpreter has no rounding mode "{mode}"', suggest(mode, _TO_WHOLE))
    if is_integer(target):
        limits = np.iinfo(target)
        if is_integer(values.dtype):
            own = np.iinfo(values.dtype)
            return np.asarray(values.clip(max(limits.min, own.min), min(limits.max, own.max)), target)
        whole = np.nan_to_num(_TO_WHOLE[mode](values.astype(np.float64)))
        high = whole >= limits.max
        return np.asarray(
            np.where(high, target.type(limits.max), whole.clip(limits.min, None).astype(target))
        )
    if values.dtype == target:
        # Cast from float to float rounds to a whole number.
        return values if mode == "CAST_NONE" else np.asarray(_TO_WHOLE[mode](values.astype("f8")), target)
    nearest = values.astype(target)
    return nearest if mode in ("CAST_NONE", "CAST_RINT") else _redirect(values, nearest, mode)


def _redirect(values: Array, nearest: Array, mode: str) -> Array:
    exact, near = values.astype(np.float64), nearest.astype(np.float64)
    other = np.nextafter(nearest, np.where(exact > near, np.inf, -np.inf).astype(nearest.dtype))
    far = other.astype(np.float64)
    wrong = {
        "CAST_FLOOR": near > exact,
        "CAST_CEIL": near < exact,
        "CAST_TRUNC": abs(near) > abs(exact),
        "CAST_ROUND": (abs(far - exact) == abs(near - exact)) & (abs(far) > abs(near)),
    }
    return np.where(wrong[mode], other, nearest)
