"""The definition of `kind: matmul` and `kind: grouped_matmul`, in float64."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opreg.checks.references import ROUNDING, Expected, Unsettled
from opreg.hardware import DType
from opreg.model import Operator


def matmul_operands(
    operator: Operator, inputs: Mapping[str, Any]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """a as [m, k] and b as [k, n], however they are stored. Sums of int8 products are exact in float64."""
    last = {tensor.name: tensor.shape.dims[-1].text for tensor in operator.inputs if tensor.shape}
    a, b = (np.asarray(inputs[name], np.float64) for name in "ab")
    return a if last["a"] == "k" else a.swapaxes(-1, -2), b.swapaxes(-1, -2) if last["b"] == "k" else b


def group_ends(operator: Operator, inputs: Mapping[str, Any]) -> NDArray[np.int64] | None:
    """Each group's last row plus one, if it has groups. An entry that falls gives an empty group."""
    if operator.kind != "grouped_matmul" or "group_list" not in inputs:
        return None
    return np.maximum.accumulate(np.clip(np.asarray(inputs["group_list"], np.int64), 0, len(inputs["a"])))


def _multiply(a: Any, b: Any, bias: Any, ends: NDArray[np.int64] | None) -> Any:
    with np.errstate(invalid="ignore", over="ignore"):
        if ends is None:
            return a @ b + bias
        c = np.zeros((len(a), b.shape[-1]))
        for group, (start, end) in enumerate(itertools.pairwise([0, *ends])):
            c[start:end] = a[start:end] @ b[group] + (bias[group] if np.ndim(bias) else bias)
        return c


def product(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Mapping[str, Any], attrs: Mapping[str, Any]
) -> Expected:
    """The result, and the size of its terms: the rounding error of a sum follows that, not the sum."""
    a, b = matmul_operands(operator, inputs)
    bias = np.asarray(0 if inputs.get("bias") is None else inputs["bias"], np.float64)
    ends = group_ends(operator, inputs)
    c = _multiply(a, b, bias, ends)
    return Expected(
        {"c": c if dtypes["c"].kind == "float" else c.astype(np.int64)},
        lambda: {"c": _multiply(np.abs(a), np.abs(b), np.abs(bias), ends)},
    )


def fused(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Mapping[str, Any], attrs: Mapping[str, Any]
) -> Expected:
    """The epilogue of the exact product. Its slack is what the sum's rounding can do to it, plus its own."""
    from opreg.formula.reference import SIGNS, evaluate, evaluate_strayed, magnitudes
    from opreg.matmul.epilogue import PRODUCT, epilogue_dtypes, epilogue_inputs, is_per_group

    inner = replace(operator, inputs=epilogue_inputs(operator.inputs, operator.kind))
    types = epilogue_dtypes(dtypes)
    a, b = matmul_operands(operator, inputs)
    ends = group_ends(operator, inputs)
    exact = types[PRODUCT].kind != "float"
    sums = _multiply(a, b, 0, ends).astype(np.int32 if exact else np.float64)

    def apply(function: Callable[..., Any], value: Any) -> Any:
        """To each group apart, since each has its own row of some inputs. Other rows stay 0."""
        if ends is None:
            given = {**inputs, PRODUCT: value}
            return function(inner, types, [given[tensor.name] for tensor in inner.inputs], attrs)
        results = [np.zeros(sums.shape, bool) for _ in operator.outputs]
        for group, (start, end) in enumerate(itertools.pairwise([0, *ends])):
            given = {PRODUCT: value[start:end]}
            for tensor in operator.inputs:
                own = inputs[tensor.name]
                if own is not None and is_per_group(tensor, operator.kind):
                    own = own[group]
                elif (
                    own is not None and tensor.shape and [dim.text for dim in tensor.shape.dims[:-1]] == ["m"]
                ):
                    own = own[start:end]
                given[tensor.name] = own
            parts = function(inner, types, [given[tensor.name] for tensor in inner.inputs], attrs)
            for index, part in enumerate(parts):
                results[index] = results[index].astype(np.result_type(results[index], part), copy=False)
                results[index][start:end] = part
        return tuple(results)

    values = apply(evaluate, sums)

    def sizes() -> tuple[Any, ...]:
        # The formula's bounds are in units of 2**-24, and the checks allow four of each.
        own = [each * 2.0**-22 for each in apply(magnitudes, sums)]
        if not exact:
            reach = ROUNDING * _multiply(np.abs(a), np.abs(b), 0, ends)
            moved = [apply(evaluate, sums + sign * reach) for sign in (-1, 1)]
            own = [
                e + np.nan_to_num(np.fmax(abs(low * 1.0 - v), abs(high * 1.0 - v)))
                for e, v, low, high in zip(own, values, *moved, strict=True)
            ]
        return tuple(each / ROUNDING for each in own)

    return Unsettled(values, sizes, lambda: [apply(partial(evaluate_strayed, sign), sums) for sign in SIGNS])
