"""The kinds in NumPy, and their test data. Only the checks' processes import this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from opreg.backend import Array, Expected
from opreg.model import Operator

from .shapes import Attrs, Side, pooling_sides
from .signatures import checks_indices

Arrays = Mapping[str, Array]

_SPECIALS = (np.nan, np.inf, -np.inf, 0.0, -0.0)


def evaluate(operator: Operator, inputs: Arrays, attrs: Attrs) -> Any:
    """The outputs of any of the kinds, by name."""
    # A scalar counts as one axis of one element, which PyTorch's topk keeps even if k is 0.
    if "k" in attrs and not inputs["input"].ndim:
        attrs = {**attrs, "k": 1}
    return _DEFINITIONS[str(operator.kind)]({name: np.atleast_1d(x) for name, x in inputs.items()}, attrs)


def make_data(operator: Operator, rng: np.random.Generator, inputs: Arrays, attrs: Attrs) -> Arrays:
    """Indices that reach both ends of their range, and pass them where that is no error. Rows to sort hold ties."""
    source = np.atleast_1d(inputs["input"])
    if "index" in inputs:
        if operator.inputs[1].domain or not inputs["index"].size:
            return {}
        length = source.shape[attrs["dim"]]
        index = rng.integers(0, length, inputs["index"].size)
        if not checks_indices(operator):
            strays = rng.choice([-1, length, 2**32, -(2**63)], index.size)
            index = np.where(rng.random(index.size) < 0.2, strays, index)
        index[rng.integers(0, index.size, 2)] = 0, length - 1
        return {"index": index.reshape(inputs["index"].shape)}
    if operator.kind not in ("sort", "topk"):
        return {}
    axis = attrs["dim"]
    tied = np.where(rng.random(source.shape) < 0.25, rng.permuted(source, axis=axis), source)
    if np.isnan(source).any():
        # The common data has one special value a row, and so never puts two in order.
        tied = np.where(rng.random(source.shape) < 0.1, rng.choice(_SPECIALS, source.shape), tied)
    return {"input": tied.reshape(inputs["input"].shape)}


def _addressed(index: Array, dim: int) -> tuple[Array, ...]:
    """The coordinates that each element of index stands for."""
    coordinates: list[Array] = list(np.indices(index.shape, sparse=True))
    coordinates[dim] = index
    return tuple(coordinates)


def _in_range(index: Array, source: Array, dim: int) -> Array:
    """NumPy would count a negative index from the end. One that this changes is out of range, and is skipped."""
    return np.asarray(np.clip(index, 0, source.shape[dim] - 1))


def _gather(inputs: Arrays, attrs: Attrs) -> Arrays:
    source, index, dim = inputs["input"], inputs["index"], attrs["dim"]
    if not index.size:
        return {"out": np.zeros(index.shape, source.dtype)}
    clipped = _in_range(index, source, dim)
    out = source[_addressed(clipped, dim)]
    out[clipped != index] = 0
    return {"out": out}


def _index_select(inputs: Arrays, attrs: Attrs) -> Arrays:
    source, dim = inputs["input"], attrs["dim"]
    clipped = _in_range(inputs["index"], source, dim)
    out = np.take(source, clipped, dim)
    np.moveaxis(out, dim, 0)[clipped != inputs["index"]] = 0
    return {"out": out}


def _scatter_add(inputs: Arrays, attrs: Attrs) -> Expected:
    source, index, dim = inputs["input"], inputs["index"], attrs["dim"]

    def scattered(start: Array, addends: Array) -> Arrays:
        out = start.copy()
        if index.size:
            clipped = _in_range(index, source, dim)
            targets, kept = np.ravel_multi_index(_addressed(clipped, dim), out.shape), clipped == index
            np.add.at(out.reshape(-1), targets[kept], addends[tuple(map(slice, index.shape))][kept])
        return {"out": out}

    return Expected(scattered(source, inputs["src"]), lambda: scattered(abs(source), abs(inputs["src"])))


def _sort(inputs: Arrays, attrs: Attrs) -> Arrays:
    source, dim = inputs["input"], attrs["dim"]
    if attrs.get("descending", attrs.get("largest")):
        # Reversing twice puts NaN first, and keeps ties in their order.
        order = source.shape[dim] - 1 - np.flip(np.argsort(np.flip(source, dim), dim, kind="stable"), dim)
    else:
        order = np.argsort(source, dim, kind="stable")
    if "k" in attrs:
        order = np.take(order, np.arange(attrs["k"]), dim)
    return {"values": np.take_along_axis(source, order, dim), "indices": order}


def _windows(values: Array, side: Side, axis: int, fill: float) -> Array:
    """The array with an output for each position on `axis`, and that output's taps on a new last axis."""
    span = (side.kernel - 1) * side.dilation + 1
    widths = [(0, 0)] * values.ndim
    widths[axis] = (side.padding, max(0, (side.output - 1) * side.stride + span - side.input - side.padding))
    windows = sliding_window_view(np.pad(values, widths, constant_values=fill), span, axis)
    taps = windows[..., :: side.dilation].swapaxes(axis - 1, 0)
    return taps[:: side.stride][: side.output].swapaxes(axis - 1, 0)


def _pooled(values: Array, attrs: Attrs, fold: np.ufunc, fill: float) -> Array:
    for axis, side in zip((-2, -1), pooling_sides(values.shape, attrs), strict=True):
        values = fold.reduce(_windows(values, side, axis, fill), -1)
    return values


def _max_pool2d(inputs: Arrays, attrs: Attrs) -> Arrays:
    return {"out": _pooled(inputs["input"], attrs, np.maximum, -np.inf)}


def _avg_pool2d(inputs: Arrays, attrs: Attrs) -> Expected:
    source = inputs["input"]
    counts = []
    for side in pooling_sides(source.shape, attrs):
        margin = side.padding * attrs["count_include_pad"]
        starts = np.arange(side.output) * side.stride - side.padding
        counts.append(np.minimum(starts + side.kernel, side.input + margin) - np.maximum(starts, -margin))
    divisors = attrs["divisor_override"] or np.outer(*counts)
    return Expected(
        {"out": _pooled(source, attrs, np.add, 0) / divisors},
        lambda: {"out": _pooled(abs(source), attrs, np.add, 0) / abs(divisors)},
    )


_DEFINITIONS: dict[str, Callable[[Arrays, Attrs], Any]] = {
    "gather": _gather,
    "index_select": _index_select,
    "scatter_add": _scatter_add,
    "sort": _sort,
    "topk": _sort,
    "avg_pool2d": _avg_pool2d,
    "max_pool2d": _max_pool2d,
}
