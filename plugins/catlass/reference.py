"""The definition of `kind: quant_matmul`, in float64."""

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
