"""The operations of the tensor graph that pick, order or scan elements, in NumPy, and how errors pass through them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opreg.formula.graph import Node
from opreg.formula.rounding import UNIT, Evaluated, finite, reach

Array = NDArray[Any]

OPERATIONS = frozenset({"take", "update", "cumsum", "sorted", "order", "argmax", "argmin"})


def as_rows(x: Array, axes: Sequence[int]) -> Array:
    """A matrix, each of whose rows holds what a reduction along these axes brings together."""
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    return moved.reshape(math.prod(moved.shape[: -len(axes)]), math.prod(moved.shape[-len(axes) :]))


def take(x: Array, indices: Sequence[Array]) -> Array:
    """`x[indices]`, and 0 where an index is out of range."""
    indices = np.broadcast_arrays(*indices)
    inside = np.logical_and.reduce(
        [(each >= 0) & (each < n) for each, n in zip(indices, x.shape, strict=False)]
    )
    result = np.zeros((*inside.shape, *x.shape[len(indices) :]), x.dtype)
    result[inside] = x[tuple(each[inside] for each in indices)]
    return result


def update(x: Array, places: Array, new: Array, *, adds: bool) -> Array:
    """`places` counts the elements of x from 1, and is 0 for a store that is dropped."""
    flat = np.concatenate([np.zeros(1, x.dtype), x.reshape(-1)])
    if adds:
        np.add.at(flat, places.reshape(-1), new.reshape(-1))
    else:
        flat[places.reshape(-1)] = new.reshape(-1)
    return flat[1:].reshape(x.shape)


def order(x: Array, *, descending: bool) -> Array:
    """The indices of a stable sort of the last axis, in which NaN is the greatest value."""
    if not descending:
        return np.argsort(x, -1, kind="stable")
    return np.asarray(x.shape[-1] - 1 - np.argsort(x[..., ::-1], -1, kind="stable")[..., ::-1])


def error_scale(node: Node, done: Evaluated) -> Array:
    """The scale of the value of one of OPERATIONS. An index that is in doubt may be any of its rivals."""
    if done.value.dtype.kind != "f" and not any(scale.any() for scale in done.scales):
        return np.zeros(1)
    x, scale = done.args[0].astype(np.float64), done.scales[0]
    if node.op == "take":
        picked = take(scale, done.args[1:])
        doubt = np.logical_or.reduce(np.broadcast_arrays(*(each > 0 for each in done.scales[1:])))
        doubt = doubt.reshape(doubt.shape + (1,) * (picked.ndim - doubt.ndim))
        return np.where(doubt, 2 * finite(abs(x)).max(initial=0) / UNIT, picked)
    if node.op == "update":
        return _updated(done, adds=node.value)
    if node.op == "cumsum":
        # A long row's running total is rounded once more for each tile.
        length = max(x.shape[-1], 1)
        return finite(np.cumsum(scale + abs(x) * max(1, math.log2(length) / 2, math.sqrt(length) / 16), -1))
    low, high = x - reach(scale), x + reach(scale)
    if node.op in ("sorted", "order"):
        low, high = (np.sort(each, -1)[..., :: -1 if node.value[1] else 1] for each in (low, high))
        kept = done.value.shape[-1]
        if node.op == "sorted":
            return finite((high - low) / reach(np.array(2.0)))[..., :kept]
        margins = (high - low)[..., 1:] + (high - low)[..., :-1]
        meets = (margins > 0) & (abs(np.diff(low, axis=-1)) <= margins)
        edge = np.zeros((*x.shape[:-1], 1), bool)
        doubt = np.concatenate([edge, meets], -1) | np.concatenate([meets, edge], -1)
        return np.where(doubt[..., :kept], x.shape[-1] / UNIT, 0.0)
    (axis,) = node.value
    rivals = (
        high >= low.max(axis, keepdims=True) if node.op == "argmax" else low <= high.min(axis, keepdims=True)
    )
    doubt = (rivals.sum(axis, keepdims=True) > 1) & (rivals & (scale > 0)).any(axis, keepdims=True)
    return np.where(doubt, x.shape[axis] / UNIT, 0.0)


def _updated(done: Evaluated, *, adds: bool) -> Array:
    (x, places, new), (of_x, of_places, of_new) = done.args, done.scales
    if of_places.any():
        sizes = finite(abs(x.astype(np.float64))).max(initial=0) + finite(abs(new.astype(np.float64))).sum()
        return np.full(x.shape, 2 * sizes / UNIT)
    scale = update(of_x, places, of_new, adds=adds)
    if adds and x.dtype.kind == "f":
        # The addends of one place arrive in any order.
        counts = update(np.zeros(x.shape), places, np.ones(new.shape), adds=True)
        scale = scale + update(abs(x), places, abs(new), adds=True) * np.sqrt(counts)
    # The tensor's own type may round the result to either side.
    exact = update(x, places, new, adds=adds)
    nowhere = np.zeros_like(places)
    low, high = (
        done.redo([exact + sign * reach(scale), nowhere, new]).astype(np.float64) for sign in (-1, 1)
    )
    return finite(np.maximum(scale, abs(high - low) / reach(np.array(1.0))))
