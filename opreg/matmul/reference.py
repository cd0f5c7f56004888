"""The definition of `kind: matmul`, in float64."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opreg.checks.references import Expected
from opreg.hardware import DType
from opreg.model import Operator


def matmul_operands(
    operator: Operator, inputs: Mapping[str, Any]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """a as [m, k] and b as [k, n], however they are stored. Sums of int8 products are exact in float64."""
    last = {tensor.name: tensor.shape.dims[-1].text for tensor in operator.inputs if tensor.shape}
    a, b = (np.asarray(inputs[name], np.float64) for name in "ab")
    return a if last["a"] == "k" else a.swapaxes(-1, -2), b.swapaxes(-1, -2) if last["b"] == "k" else b


def product(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Mapping[str, Any], attrs: Mapping[str, Any]
) -> Expected:
    """The result, and the size of its terms: the rounding error of a sum follows that, not the sum."""
    a, b = matmul_operands(operator, inputs)
    bias = np.asarray(0 if inputs.get("bias") is None else inputs["bias"], np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        c = a @ b + bias

    def magnitudes() -> dict[str, Any]:
        with np.errstate(invalid="ignore", over="ignore"):
            return {"c": np.abs(a) @ np.abs(b) + np.abs(bias)}

    return Expected({"c": c if dtypes["c"].kind == "float" else c.astype(np.int64)}, magnitudes)
