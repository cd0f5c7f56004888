"""`a @ b` in NumPy, and how errors pass through it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opreg.formula.rounding import UNIT, finite, reach
from opreg.hardware import DType
from opreg.values.arrays import store

Array = NDArray[Any]

# The rounding of the sums, for each unit of |a| @ |b|. It gives the tolerance that `kind: matmul` has.
_SUMMED = 4


def multiply(sides: Sequence[Array], dtype: DType) -> Array:
    """Sums of int8 products are exact in float64. They saturate, as the cube's do."""
    a, b = (_rounded(side, dtype) for side in sides)
    return np.asarray(a @ b if dtype.kind == "float" else np.clip(a @ b, -(2**31), 2**31 - 1))


def error_scale(sides: Sequence[Array], scales: Sequence[Array], dtype: DType) -> Array:
    a, b = (finite(abs(_rounded(side, dtype))) for side in sides)
    of_a, of_b = (_doubt(side, scale, dtype) for side, scale in zip(sides, scales, strict=True))
    total = (of_a + a * _SUMMED if dtype.kind == "float" else of_a) @ b
    return finite(total + a @ of_b if of_b.any() else total)


def _is_narrow(dtype: DType) -> bool:
    return dtype.kind == "float" and dtype.bits < 32


def _rounded(side: Array, dtype: DType) -> Array:
    """The rounding to float32 is in every scale already, so the exact value stands for it."""
    return np.asarray(store(side, dtype) if _is_narrow(dtype) else side).astype(np.float64, copy=False)


def _doubt(side: Array, scale: Array, dtype: DType) -> Array:
    """A computed value near a tie may honestly be rounded to either neighbour."""
    if not _is_narrow(dtype) or not scale.any():
        return scale
    low, high = (_rounded(side + sign * reach(scale), dtype) for sign in (-1, 1))
    return finite((high - low) / UNIT)
