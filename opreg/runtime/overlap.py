"""The rule that nothing else in a call shares memory with a tensor that the call writes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from types import SimpleNamespace

import numpy as np

from ..model import Operator
from ..values.arrays import Array

_MAX_WORK = 100_000  # NumPy's exact answer can take exponential time


def footprint(address: int, shape: Sequence[int], strides: Sequence[int], size: int) -> Array:
    """An array that stands for memory on any device, and must never be read. `strides` count elements."""
    if 0 in shape:
        return np.empty(0)
    interface = {
        "version": 3,
        "data": (address, True),
        "shape": tuple(shape),
        "strides": tuple(stride * size for stride in strides),
        "typestr": f"|V{size}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def overlaps(first: Array, second: Array) -> bool:
    """Whether an element lies in both. Two interleaved views of one buffer do not overlap."""
    try:
        return bool(np.shares_memory(first, second, max_work=_MAX_WORK))  # type: ignore[arg-type]
    except RuntimeError:
        return True


def refuse_overlap(operator: Operator, arrays: Mapping[str, Array], out: Collection[str]) -> None:
    """Raises ValueError. `out` names the arrays that were given for results, which may lie on a mere input."""
    labels = {name: f"the out of {name}" if name in out else name for name in arrays}
    for name, array in arrays.items():
        if name not in operator.in_place and name not in out:
            continue
        role = f"{labels[name]} is written" if name in out else f"{name} is updated in place"
        axes = zip(array.shape, array.strides, strict=True)
        if array.size and any(extent > 1 and not stride for extent, stride in axes):
            raise ValueError(f"{role}, but several of its elements share one address; pass a copy of it")
        for other in out if name in out else arrays:
            if other != name and overlaps(array, arrays[other]):
                raise ValueError(f"{role}, but {labels[other]} overlaps it; pass a copy of one of them")
