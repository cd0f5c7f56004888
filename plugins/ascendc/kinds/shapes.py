"""The shapes of a call's outputs, and the calls that are refused. The units repeat these rules in C++.

torch.compile runs them on symbols, and makes a graph for each outcome of a comparison. So extents are compared only in
order to refuse a call.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from opreg.errors import UserError
from opreg.model import Operator

from .limits import MAX_POOLED, MAX_SORTED

Extents = tuple[int, ...]
Shapes = Mapping[str, Extents]
Attrs = Mapping[str, Any]


class Side(NamedTuple):
    """A pooling along the height or the width."""

    input: int
    output: int
    kernel: int
    stride: int
    padding: int
    dilation: int


def output_shapes(operator: Operator, shapes: Shapes, attrs: Attrs) -> Shapes:
    """The `shape_rule` of every kind. Raises UserError."""
    return _RULES[str(operator.kind)](shapes, attrs)


def _axes(shape: Extents) -> Extents:
    """As in PyTorch, a scalar counts as one axis of one element."""
    return shape or (1,)


def _axis(shape: Extents, dim: int) -> int:
    rank = len(_axes(shape))
    if not -rank <= dim < rank:
        raise UserError(
            f"dim is {dim}, but must be from {-rank} to {rank - 1}", remedy=f"input has shape {list(shape)}"
        )
    return dim % rank


def _replaced(shape: Extents, axis: int, extent: int) -> Extents:
    return (*shape[:axis], extent, *shape[axis + 1 :]) if shape else ()


def _check_covers(shapes: Shapes, name: str, free: int | None = None) -> None:
    index, other = _axes(shapes["index"]), _axes(shapes[name])
    found = f"index has shape {list(shapes['index'])}, and {name} {list(shapes[name])}"
    if len(index) != len(other):
        raise UserError(f"index has {len(index)} axes, but {name} has {len(other)}", remedy=found)
    for axis in range(len(index)):
        if axis != free and index[axis] > other[axis]:
            raise UserError(f"index is longer than {name} on axis {axis}", remedy=found)


def _check_indexable(shapes: Shapes, axis: int) -> None:
    if math.prod(shapes["index"]) and not _axes(shapes["input"])[axis]:
        raise UserError(
            f"every index is out of range for axis {axis} of size 0", remedy="give an empty index"
        )


def _gather(shapes: Shapes, attrs: Attrs) -> Shapes:
    axis = _axis(shapes["input"], attrs["dim"])
    if math.prod(shapes["index"]):
        _check_covers(shapes, "input", axis)
    _check_indexable(shapes, axis)
    return {"out": shapes["index"]}


def _index_select(shapes: Shapes, attrs: Attrs) -> Shapes:
    axis, index = _axis(shapes["input"], attrs["dim"]), shapes["index"]
    if len(index) > 1:
        raise UserError(f"index has {len(index)} axes, but may have one at most", remedy="flatten it")
    if not shapes["input"] and math.prod(index) != 1:
        raise UserError("index must hold one element when input is a scalar")
    _check_indexable(shapes, axis)
    return {"out": _replaced(shapes["input"], axis, math.prod(index))}


def _scatter_add(shapes: Shapes, attrs: Attrs) -> Shapes:
    axis, index = _axis(shapes["input"], attrs["dim"]), _axes(shapes["index"])
    if math.prod(index):
        _check_covers(shapes, "input", axis)
        _check_covers(shapes, "src")
        _check_indexable(shapes, axis)
        slabs = [each[axis] * math.prod(index[axis + 1 :]) for each in (_axes(shapes["input"]), index)]
        if any(slab > MAX_SORTED for slab in slabs):
            message = f"the axes from {axis} on have {max(slabs):,} elements, but the most is {MAX_SORTED:,}"
            raise UserError(message, remedy="split the call")
    return {"out": shapes["input"]}


def _sort(shapes: Shapes, attrs: Attrs) -> Shapes:
    shape = shapes["input"]
    axis = _axis(shape, attrs["dim"])
    length = _axes(shape)[axis]
    if length > MAX_SORTED:
        raise UserError(f"axis {axis} has {length:,} elements, but the most is {MAX_SORTED:,}")
    k = attrs.get("k", length)
    if not 0 <= k <= length:
        raise UserError(f"k is {k}, but must be from 0 to {length}", remedy=f"input has shape {list(shape)}")
    return dict.fromkeys(("values", "indices"), _replaced(shape, axis, k))


def _pair(name: str, values: Any, least: int) -> tuple[int, int]:
    if len(values) not in (1, 2) or not all(least <= value <= MAX_POOLED for value in values):
        message = f"{name} must be one or two integers from {least} to {MAX_POOLED:,}"
        raise UserError(message, remedy=f"it is {list(values)[:8]}")
    return values[0], values[-1]


def pooling_sides(shape: Extents, attrs: Attrs) -> list[Side]:
    """The height and the width of a pooling. Raises UserError."""
    if len(shape) not in (3, 4) or not shape[-3]:
        message = "input must be [C, H, W] or [N, C, H, W], with at least one channel"
        raise UserError(message, remedy=f"it has shape {list(shape)}")
    kernels = _pair("kernel_size", attrs["kernel_size"], 1)
    strides = _pair("stride", attrs["stride"] or kernels, 1)
    paddings = _pair("padding", attrs["padding"], 0)
    dilations = _pair("dilation", attrs.get("dilation", [1]), 1)
    sides = []
    for name, size, kernel, stride, padding, dilation in zip(
        ("height", "width"), shape[-2:], kernels, strides, paddings, dilations, strict=True
    ):
        if not 1 <= size <= MAX_POOLED:
            raise UserError(f"the input's {name} is {size:,}, but must be from 1 to {MAX_POOLED:,}")
        if padding > kernel // 2:
            raise UserError(f"padding is {padding}, but may be half of kernel_size at most: {kernel // 2}")
        span = (kernel - 1) * dilation + 1
        beyond = 2 * padding - span
        if attrs["ceil_mode"]:
            # The last window must start before the trailing padding.
            beyond = min(beyond + stride - 1, padding - 1)
        output = (size + beyond) // stride + 1
        if output < 1:
            message = f"a window spans {span}, but the padded {name} is {size + 2 * padding}"
            raise UserError(message, remedy="use a smaller kernel_size, or more padding")
        sides.append(Side(size, output, kernel, stride, padding, dilation))
    return sides


def _pool(shapes: Shapes, attrs: Attrs) -> Shapes:
    return {"out": (*shapes["input"][:-2], *(side.output for side in pooling_sides(shapes["input"], attrs)))}


_RULES = {
    "gather": _gather,
    "index_select": _index_select,
    "scatter_add": _scatter_add,
    "sort": _sort,
    "topk": _sort,
    "avg_pool2d": _pool,
    "max_pool2d": _pool,
}
