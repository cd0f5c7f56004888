"""The definitions of the quantised kinds, in float64."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from opreg.backend import Expected, matmul_operands
from opreg.hardware import DType
from opreg.model import Operator


def dequantised(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Mapping[str, Any], attrs: Mapping[str, Any]
) -> Expected:
    """The integer sums are exact, so only the scaling rounds, in proportion to the result."""
    a, b = matmul_operands(operator, inputs)
    with np.errstate(invalid="ignore"):
        d = a @ b * inputs["scale"] * inputs["per_token_scale"][:, None]
    return Expected({"d": d}, lambda: {"d": np.abs(d)})


def with_dequantised_weights(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Mapping[str, Any], attrs: Mapping[str, Any]
) -> Expected:
    """The weights are float16 by definition: the two attrs, the sum and the product each round to it."""
    a, b = matmul_operands(operator, inputs)
    with np.errstate(invalid="ignore", over="ignore"):
        weights = (b.astype(np.float16) + np.float16(attrs["zero_point"])) * np.float16(attrs["scale"])
        c, terms = a @ weights, np.abs(a) @ np.abs(weights)
    return Expected({"c": c}, lambda: {"c": terms})
