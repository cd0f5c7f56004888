"""Running error analysis: how far honest float32 arithmetic may stray from a formula's exact value.

A scale `s` stands for an absolute error of `s * UNIT`. Each operation passes on its operands' scales,
weighted by its derivatives, and adds its own rounding.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opreg.formula.functions import FUNCTIONS
from opreg.formula.record import Function, Spread
from opreg.formula.rules import follow

Array = NDArray[Any]

UNIT = 2.0**-24
_LEAST_NORMAL = 2.0**-126
_LARGEST = float(np.finfo(np.float32).max)
# An operand this many error bounds from a jump may honestly land on either side of it.
_REACH = 4


class Evaluated(NamedTuple):
    """An operation whose `value` is `redo(args)`, with the scales of those operands."""

    value: Array
    args: Sequence[Array]
    scales: Sequence[Array]
    redo: Callable[[list[Array]], Array]


def error_scale(op: str, done: Evaluated) -> Array:
    """The scale of the value of a leaf, a cast or a function."""
    value = done.value
    function = FUNCTIONS[op] if done.args and op != "cast" else None
    is_exact = value.dtype.kind != "f" or (function and function.kind.gives_condition)
    if is_exact and not any(scale.any() for scale in done.scales):
        return np.zeros(1)
    if not done.args:
        return finite(abs(value - value.astype(np.float32)) / UNIT)
    if function and function.error is Spread.WHOLE:
        return finite(_whole(done))
    done = done._replace(args=[arg.astype(np.float64, copy=False) for arg in done.args])
    if function is None:
        return finite(_step(done))
    if isinstance(function.error, Spread):
        return finite(_SPREADS[function.error](done))
    slopes = derivatives(function, value, done.args)
    passed = sum(finite(abs(slope) * scale) for slope, scale in zip(slopes, done.scales, strict=True))
    # Exponentials may flush a subnormal result to 0.
    names = {**_names(function, value, done.args), "FLUSHED": _LEAST_NORMAL / UNIT}
    return finite(passed + _by_numpy(function.error, names) + _LEAST_NORMAL)


def derivatives(function: Function, value: Array, args: Sequence[Array]) -> list[Any]:
    """The partial derivatives of a function, where `args` give it that value."""
    return [_by_numpy(rule, _names(function, value, args)) for rule in function.derivative]


def _names(function: Function, value: Array, args: Sequence[Array]) -> dict[str, Any]:
    operands = dict(zip(function.parameters, args, strict=True))
    return {**operands, "y": value.astype(np.float64, copy=False), "n": args[0].shape[-1]}


def _by_numpy(rule: str, names: Mapping[str, Any]) -> Any:
    return follow(rule, names, lambda op, *args: np.asarray(FUNCTIONS[op].numpy(np, *args), np.float64))


def reach(scale: Array) -> Array:
    return scale * (_REACH * UNIT)


def strayed(value: Array, scale: Array, sign: int) -> Array:
    """A value as float32 may hold it: infinite beyond its range, and of this `sign` where that is in doubt.

    Underflow gives 0, but changes no sign.
    """
    if value.dtype.kind != "f":
        return value
    doubt = _may_be_zero(value, scale) & (sign == 0 or reach(scale) > _LEAST_NORMAL / UNIT)
    return np.where(doubt, sign * reach(scale), np.where(abs(value) > _LARGEST, value * np.inf, value))


def _root(done: Evaluated) -> Any:
    # The slope is unbounded at 0, where an error e gives sqrt(e).
    return np.fmin(done.scales[0] / (2 * done.value), np.sqrt(done.scales[0] / UNIT)) + done.value


def _summed(done: Evaluated) -> Any:
    (row,) = done.args
    own = abs(row) * max(1, math.log2(max(row.shape[-1], 1)) / 2)
    return (done.scales[0] + own).sum(-1, keepdims=True)


def _multiplied(done: Evaluated) -> Any:
    (row,), (scale,) = done.args, done.scales
    # The order of the factors is the kernel's, so a part of the product may have left float32's range.
    sizes = abs(row)
    extremes = [np.where(keep, sizes, 1).prod(-1, keepdims=True) for keep in (sizes < 1, sizes > 1)]
    may_leave = (extremes[0] < _LEAST_NORMAL) | (extremes[1] > 1 / _LEAST_NORMAL)
    (slopes,) = derivatives(FUNCTIONS["prod"], done.value, done.args)
    own = abs(done.value) * np.where(may_leave, 1 / UNIT, row.shape[-1])
    return finite(abs(slopes) * scale).sum(-1, keepdims=True) + own + _LEAST_NORMAL


def _selected(done: Evaluated) -> Any:
    pairs = zip(done.args, done.scales, strict=True)
    return sum(np.where(abs(arg - done.value) <= reach(scale), scale, 0) for arg, scale in pairs)


def _chosen(done: Evaluated) -> Any:
    (condition, a, b), (of_condition, of_a, of_b) = done.args, done.scales
    either = finite(abs(a - b) / UNIT) + np.maximum(of_a, of_b)
    return np.where(_may_be_zero(condition, of_condition), either, np.where(condition != 0, of_a, of_b))


def _step(done: Evaluated) -> Any:
    low, high = (
        done.redo([done.args[0] + sign * reach(done.scales[0])]).astype(np.float64) for sign in (-1, 1)
    )
    return abs(high - low) / UNIT


def _whole(done: Evaluated) -> Any:
    doubts = [
        np.rint(scale * UNIT).astype(arg.dtype) for arg, scale in zip(done.args, done.scales, strict=True)
    ]
    moved = (
        done.redo([arg + sign * doubt for arg, sign, doubt in zip(done.args, signs, doubts, strict=True)])
        for signs in itertools.product((-1, 0, 1), repeat=len(doubts))
    )
    return reduce(np.maximum, (abs(each.astype(np.float64) - done.value) for each in moved)) / UNIT


def _may_be_zero(value: Array, scale: Array) -> Any:
    return (scale > 0) & (abs(value) <= reach(scale))


_SPREADS: dict[Spread, Callable[[Evaluated], Any]] = {
    Spread.NONE: lambda _: np.zeros(1),
    Spread.KEPT: lambda done: done.scales[0],
    Spread.ROOT: _root,
    Spread.SELECTED: _selected,
    Spread.CHOSEN: _chosen,
    Spread.STEP: _step,
    Spread.COMPARED: lambda done: (
        _may_be_zero(done.args[0] - done.args[1], done.scales[0] + done.scales[1]) / UNIT
    ),
    Spread.TRUTH: lambda done: sum(each / UNIT for each in map(_may_be_zero, done.args, done.scales)),
    Spread.SUMMED: _summed,
    Spread.AVERAGED: lambda done: _summed(done) / max(done.args[0].shape[-1], 1),
    Spread.MULTIPLIED: _multiplied,
    Spread.EXTREME: lambda done: _selected(done).max(-1, keepdims=True, initial=0),
}


def finite(scale: Any) -> Array:
    return np.where(np.isfinite(scale), scale, 0.0)
