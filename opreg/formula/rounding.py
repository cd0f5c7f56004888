"""Running error analysis: how far honest float32 arithmetic may stray from a formula's exact value.

A scale `s` stands for an absolute error of `s * UNIT`. Each operation passes on its operands' scales,
weighted by its derivatives, and adds its own rounding.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opreg.formula.graph import COMPARISONS, LOGIC

Array = NDArray[Any]

UNIT = 2.0**-24
_LEAST_NORMAL = 2.0**-126
# An operand this many error bounds from a jump may honestly land on either side of it.
_REACH = 4

# The partial derivatives, from the result and the operands.
_SLOPES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "sub": lambda y, a, b: (1, 1),
    "mul": lambda y, a, b: (b, a),
    "div": lambda y, a, b: (1 / b, y / b),
    "pow": lambda y, a, b: (b * y / a, y * np.log(abs(a))),
    "exp": lambda y, x: (y,),
    "ln": lambda y, x: (1 / x,),
    "rsqrt": lambda y, x: (y / (2 * x),),
    "tanh": lambda y, x: (1 - y * y,),
    "sigmoid": lambda y, x: (y * (1 - y),),
    "erf": lambda y, x: (np.exp(-x * x) * (2 / math.sqrt(math.pi)),),
    "sin": lambda y, x: (np.cos(x),),
    "cos": lambda y, x: (np.sin(x),),
}

# The error of an operation that takes several roundings. Exponentials may flush a subnormal result to 0.
_OWN: dict[str, Callable[..., Any]] = {
    "pow": lambda y, a, b: abs(y) * (2 + _finite(abs(b) * (1 + abs(np.log(abs(a)))))) + _LEAST_NORMAL / UNIT,
    "exp": lambda y, x: y + _LEAST_NORMAL / UNIT,
    "sigmoid": lambda y, x: 3 * y + _LEAST_NORMAL / UNIT,
    "rsqrt": lambda y, x: 2 * abs(y),
    "tanh": lambda y, x: 3 * abs(y),
    "erf": lambda y, x: 3 * abs(y),
    "sin": lambda y, x: abs(y) + np.minimum(abs(x), 1),
    "cos": lambda y, x: abs(y) + 1,
}


def error_scale(
    op: str,
    value: Array,
    args: Sequence[Array],
    scales: Sequence[Array],
    redo: Callable[[list[Array]], Array],
) -> Array:
    """The scale of `value`, which is `redo(args)`, from the scales of those operands."""
    if not any(scale.any() for scale in scales) and (value.dtype.kind != "f" or op in COMPARISONS | LOGIC):
        return np.zeros(1)
    if not args:
        return _finite(abs(value - value.astype(np.float32)) / UNIT)
    return _finite(_propagate(op, value, [arg.astype(np.float64, copy=False) for arg in args], scales, redo))


def _propagate(
    op: str,
    value: Array,
    args: Sequence[Array],
    scales: Sequence[Array],
    redo: Callable[[list[Array]], Array],
) -> Any:
    reach = [scale * (_REACH * UNIT) for scale in scales]
    if op in _SLOPES:
        slopes = _SLOPES[op](value, *args)
        passed = sum(_finite(abs(slope) * scale) for slope, scale in zip(slopes, scales, strict=True))
        return passed + (_OWN[op](value, *args) if op in _OWN else abs(value)) + _LEAST_NORMAL
    match op:
        case "sqrt":
            # The slope is unbounded at 0, where an error e gives sqrt(e).
            return np.fmin(scales[0] / (2 * value), np.sqrt(scales[0] / UNIT)) + value
        case "sum" | "mean":
            length = max(args[0].shape[-1], 1)
            own = abs(args[0]) * max(1, math.log2(length) / 2)
            return (scales[0] + own).sum(-1, keepdims=True) / (length if op == "mean" else 1)
        case "amax" | "amin":
            return np.where(abs(args[0] - value) <= reach[0], scales[0], 0).max(-1, keepdims=True, initial=0)
        case "max" | "min" | "relu":
            near = [abs(arg - value) <= each for arg, each in zip(args, reach, strict=True)]
            return sum(np.where(close, scale, 0) for close, scale in zip(near, scales, strict=True))
        case "where":
            either = _finite(abs(args[1] - args[2]) / UNIT) + np.maximum(scales[1], scales[2])
            doubtful = (reach[0] > 0) & (abs(args[0]) <= reach[0])
            return np.where(doubtful, either, np.where(args[0] != 0, scales[1], scales[2]))
        case "round" | "floor" | "ceil" | "cast":
            low, high = (redo([args[0] + sign * reach[0]]).astype(np.float64) for sign in (-1, 1))
            return abs(high - low) / UNIT
        case "neg" | "abs":
            return scales[0]
    if op in COMPARISONS:
        margin = reach[0] + reach[1]
        return ((margin > 0) & (abs(args[0] - args[1]) <= margin)) / UNIT
    return sum(((each > 0) & (abs(arg) <= each)) / UNIT for arg, each in zip(args, reach, strict=True))


def _finite(scale: Any) -> Array:
    return np.where(np.isfinite(scale), scale, 0.0)
