"""The definition of a matrix product with an epilogue. Only the checks import it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from opreg.backend import ROUNDING, Expected, evaluate, magnitudes, matmul_operands
from opreg.hardware import DType
from opreg.model import Operator

from .generate.epilogue import PRODUCT, epilogue_dtypes, epilogue_inputs


def fused(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Mapping[str, Any], attrs: Mapping[str, Any]
) -> Expected:
    """The epilogue of the exact product. Its slack is what the sum's rounding can do to it, plus its own."""
    inner = replace(operator, inputs=epilogue_inputs(operator.inputs))
    types = epilogue_dtypes(dtypes)
    a, b = matmul_operands(operator, inputs)
    exact = types[PRODUCT].kind != "float"
    product = (a @ b).astype(np.int32) if exact else a @ b

    def given(value: Any) -> list[Any]:
        return [value if tensor.name == PRODUCT else inputs[tensor.name] for tensor in inner.inputs]

    values = evaluate(inner, types, given(product), attrs)

    def sizes() -> tuple[Any, ...]:
        # The formula's bounds are in units of 2**-24, and the checks allow four of each.
        own = [each * 2.0**-22 for each in magnitudes(inner, types, given(product), attrs)]
        if not exact:
            reach = ROUNDING * (np.abs(a) @ np.abs(b))
            ends = [evaluate(inner, types, given(product + sign * reach), attrs) for sign in (-1, 1)]
            own = [
                e + np.nan_to_num(np.fmax(abs(low - v), abs(high - v)))
                for e, v, low, high in zip(own, values, *ends, strict=True)
            ]
        return tuple(each / ROUNDING for each in own)

    return Expected(values, sizes)
