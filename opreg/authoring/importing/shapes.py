"""Declares an operator's shapes from the calls that a case list makes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

Extents = tuple[int, ...]
Call = Mapping[str, Extents | None]  # by tensor; None is an absent input


class Shapes(NamedTuple):
    """Each tensor's keys, and the attrs that size the output axes which no input explains: (tensor, axis)."""

    keys: dict[str, dict[str, Any]]
    sizes: dict[str, tuple[str, int]]
    ranks: tuple[int | None, ...] | None = None

    def admits(self, call: Call) -> bool:
        return self.ranks in (None, _ranks(call))


def infer_shapes(inputs: Sequence[str], outputs: Sequence[str], calls: Sequence[Call]) -> Shapes:
    """Element-wise shapes if every call has them. Otherwise those for the calls with the commonest ranks."""
    if all(_is_elementwise(inputs, outputs, call) for call in calls):
        keys: dict[str, dict[str, Any]] = {name: {} for name in outputs}
        for name in inputs:
            differs = any(call[name] not in (None, call[outputs[0]]) for call in calls)
            keys[name] = {"broadcast": True} if differs else {}
        return Shapes(keys, {})
    commonest = Counter(map(_ranks, calls)).most_common(1)[0][0]
    return _named(inputs, outputs, [call for call in calls if _ranks(call) == commonest])


def broadcast(shapes: Iterable[Extents | None]) -> Extents | None:
    """By NumPy's rules, leaving absent tensors out. None if the shapes do not go together."""
    backwards = [shape[::-1] for shape in shapes if shape is not None]
    axes = [set(extents) - {1} or {1} for extents in zip_longest(*backwards, fillvalue=1)]
    return tuple(map(min, reversed(axes))) if all(len(extents) == 1 for extents in axes) else None


def _is_elementwise(inputs: Sequence[str], outputs: Sequence[str], call: Call) -> bool:
    return {call[name] for name in outputs} == {broadcast(call[name] for name in inputs)}


def _ranks(call: Call) -> tuple[int | None, ...]:
    return tuple(None if shape is None else len(shape) for shape in call.values())


def _named(inputs: Sequence[str], outputs: Sequence[str], calls: Sequence[Call]) -> Shapes:
    """An output's axis is an input's if the two agree in every call. Inputs are not tied to one another."""
    known: dict[Extents, str] = {}
    shapes = Shapes({}, {}, _ranks(calls[0]))
    for name in (*inputs, *outputs):
        given = [shape for call in calls if (shape := call[name]) is not None]
        dims = []
        for axis, extents in enumerate(zip(*given, strict=True)):
            own = f"{name}_dim{axis}"
            if name in inputs:
                known.setdefault(extents, own)
            elif extents not in known:
                shapes.sizes[own] = (name, axis)
            dims.append(own if name in inputs else known.setdefault(extents, own))
        shapes.keys[name] = {"shape": dims}
    return shapes
