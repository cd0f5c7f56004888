"""Each kind's definition, in float64. Every array has a leading rank axis."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import ml_dtypes
import numpy as np

from opreg.backend import ROUNDING, Array, Expected
from opreg.model import Operator

_GROUP = 32
# What rounding a partial sum to bfloat16 may add, in the units of `Expected.magnitudes`.
_BFLOAT16 = 2.0**-8 / ROUNDING


def golden(
    operator: Operator, inputs: Mapping[str, Any], attrs: Mapping[str, Any], options: Mapping[str, Any]
) -> Expected:
    operands = {name: _unpacked(inputs[name]) if options["fp4"] else inputs[name] for name in "ab"}
    a, b = (_dequantised(values, inputs.get(f"scale_{name}")) for name, values in operands.items())
    bias = inputs["bias"][:, None] if "bias" in inputs else np.zeros(())
    kind = str(operator.kind)
    if kind == "matmul_all_to_all" and "bias" in inputs:
        # Each rank adds its own before the columns travel.
        bias = _exchange_columns(np.broadcast_to(bias, (*a.shape[:2], b.shape[1])))
    with np.errstate(invalid="ignore", over="ignore"):
        c = _PRODUCTS[kind](a, b) + bias

    def magnitudes() -> dict[str, Array]:
        terms = _PRODUCTS[kind](np.abs(a), np.abs(b)) + np.abs(bias)
        if kind == "matmul_reduce_scatter":
            return {"c": terms + _BFLOAT16 * (_scatter(np.abs(a @ _turned(b))) + np.abs(bias))}
        if kind == "all_to_all_matmul" and _stores_own_product(attrs, options):
            ranks = range(len(a))
            own = (
                np.stack([np.split(a[r], len(a))[r] @ np.split(b[r], len(a), axis=1)[r].T for r in ranks])
                + bias
            )
            return {"c": terms + _BFLOAT16 * (np.abs(own) + np.abs(c - own))}
        return {"c": terms}

    return Expected({"c": c}, magnitudes)


def _stores_own_product(attrs: Mapping[str, Any], options: Mapping[str, Any]) -> bool:
    """Whether the call asks for `local_matmul: 1`, or leaves the choice to profiles of which one does."""
    return 1 in ([attrs["local_matmul"]] if attrs["local_matmul"] else options["local_matmul"])


def _unpacked(pairs: Array) -> Array:
    """Two e2m1 values from each byte, that of its low half first."""
    codes = np.stack([pairs & 0xF, pairs >> 4], axis=-1).reshape(*pairs.shape[:-1], -1)
    return np.asarray(codes.astype(np.uint8).view(ml_dtypes.float4_e2m1fn), np.float64)


def _dequantised(values: Array, scales: Array | None) -> Array:
    return values if scales is None else values * np.repeat(scales, _GROUP, axis=-1)[..., : values.shape[-1]]


def _turned(b: Array) -> Array:
    return b.swapaxes(-1, -2)


def _all_to_all(a: Array, b: Array) -> Array:
    blocks = [np.split(each, len(a)) for each in a]
    joined = [np.concatenate([own[rank] for own in blocks], axis=1) for rank in range(len(a))]
    return np.asarray(np.stack(joined) @ _turned(b))


def _scatter(products: Array) -> Array:
    return np.stack(np.split(products.sum(axis=0), len(products)))


def _exchange_columns(products: Array) -> Array:
    return np.stack(np.split(np.concatenate(products), len(products), axis=1))


_PRODUCTS: Mapping[str, Callable[[Array, Array], Array]] = {
    "all_to_all_matmul": _all_to_all,
    "all_gather_matmul": lambda a, b: np.concatenate(a) @ _turned(b),
    "matmul_reduce_scatter": lambda a, b: _scatter(a @ _turned(b)),
    "matmul_all_to_all": lambda a, b: _exchange_columns(a @ _turned(b)),
}
