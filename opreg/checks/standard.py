"""The common cases: sizes around every alignment, tile and core boundary, for an operator of any shape."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from opreg.checks.case import EXTRAS, Spec, open_axes, resolve
from opreg.checks.fitting import size_keys, thresholds
from opreg.checks.subject import Subject
from opreg.errors import UserError

# In bytes: a block of the unified buffer, one repeat of the vector unit, and a cache line of global memory.
_BLOCK, _REPEAT, _LINE = 32, 256, 512
_ASSUMED_TILE = 1024
_SMALL_EXTENTS = (5, 3, 7, 2, 6, 4)
_LONG_AXIS = 1031
_GENERATED_VOLUME = 2**20
_PRODUCT_VOLUME = 2**24
_PERF_VOLUME = 2**21


def common_cases(subject: Subject, purpose: str) -> Iterator[Spec]:
    """Proposals for "smoke", "standard", "seed", "generated" or "perf". They may yet need fitting to the variant."""
    sizes = _Sizes(subject)
    if purpose == "smoke":
        yield sizes.rows(5, 819)
    elif purpose == "seed":
        yield sizes.rows(3, 33)
    elif purpose == "perf":
        yield sizes.large()
    elif purpose == "generated":
        yield from sizes.drawn()
    else:
        # First, since a failure here says the most about a method, and only the first few are printed.
        for fill in ("range", "ends", "special"):
            yield {"name": fill, **sizes.rows(64, 131), EXTRAS: {"fill": fill}}
        yield from sizes.by_row() if sizes.outer else sizes.by_length()
        yield from sizes.along_each_axis()
        yield from sizes.at_conditions()
        yield from sizes.ranks_of_shape()
        yield from sizes.broadcasts()
        yield from sizes.exploring()


def _around(*edges: int) -> list[int]:
    return [edge + step for edge in edges for step in (-1, 0, 1) if edge + step > 0]


class _Sizes:
    """Sees an operator as rows of its `inner` extent. `outer` counts them; any other extent stays small."""

    def __init__(self, subject: Subject) -> None:
        operator = subject.operator
        self.subject = subject
        self.axes = open_axes(operator)
        self.size = subject.variant.dtype.size
        self.tile = int(subject.facts.get("tile_length") or _ASSUMED_TILE)
        self.cores = int(subject.facts.get("cores") or operator.cores(subject.soc))
        self.row_lengths = [int(length) for length in subject.facts.get("row_lengths") or ()]
        shaped = [tensor.shape.dims for tensor in operator.inputs if tensor.shape]
        dims = [n for each in shaped for dim in reversed(each) for n in dim.names if n in operator.dimensions]
        keys = list(dict.fromkeys(dims))
        if "n" in self.axes or "cols" in self.axes:
            by_row = (self.row_lengths or "n" not in self.axes) and "cols" in self.axes
            keys = [*(["cols", "rows"] if by_row else ["n"]), *keys]
        elif "rows" in self.axes:
            keys.append("rows")
        self.keys = [key for key in dict.fromkeys(keys) if key in size_keys(operator)]
        self.inner = self.keys[0] if self.keys else None
        self.outer = ("rows" if "rows" in self.keys[1:] else self.keys[1]) if self.keys[1:] else None
        self.others = [key for key in self.keys if key not in (self.inner, self.outer)]

    def rows(self, count: int, length: int) -> dict[str, Any]:
        if self.inner is None:
            return {}
        if self.outer is None:
            return {self.inner: count * length}
        small = {key: _SMALL_EXTENTS[index % len(_SMALL_EXTENTS)] for index, key in enumerate(self.others)}
        return {self.outer: count, **small, self.inner: length}

    def by_length(self) -> Iterator[Spec]:
        block, repeat, line = (unit // self.size for unit in (_BLOCK, _REPEAT, _LINE))
        wave = self.cores * self.tile
        edges = _around(block, repeat, line, self.cores * line, self.tile)
        # The last two give some cores a second tile, and all a third, so that each buffer is used again.
        for length in (0, 1, 2, *edges, 4099, wave + 1, 3 * wave - line - 3):
            yield self.rows(1, length)

    def by_row(self) -> Iterator[Spec]:
        block, repeat = _BLOCK // self.size, _REPEAT // self.size
        cores, tile = self.cores, self.tile
        yield from (self.rows(0, 8), self.rows(1, 1), self.rows(cores + 1, 1), self.rows(cores - 1, 7))
        for length in dict.fromkeys([*_around(block, 64, repeat), 4097, *_around(*self.row_lengths)]):
            yield self.rows(3 if length < 10_000 else 2, length)
        yield self.rows(cores, 2 * block)
        yield self.rows(2, 2 * max([tile, *self.row_lengths]) + 3)
        if not self.others:
            # More short rows than one instruction can repeat over, and then three tiles for every core.
            yield self.rows(cores * 256 + 3, 3)
            yield self.rows(cores * (2 * max(1, tile // 1000) + 1) + 1, 1000)
        if many := self.subject.facts.get("many_tiles"):
            count = cores * many * max(1, tile // 1000) + 1
            yield {**self.rows(count, 1000), **dict.fromkeys(self.others, 1)}
        for key in self.others:
            for extent in (1, block + 1, 2 * cores + 1):
                yield {**self.rows(3, 2 * block + 1), key: extent}

    def along_each_axis(self) -> Iterator[Spec]:
        """For kernels that may walk any axis: each one empty, and each one longer than a tile."""
        if not self.keys or not self.subject.facts.get("any_axis"):
            return
        for key in self.keys:
            yield {**self.rows(3, 9), key: 0}
            if key != self.inner:
                yield {**dict.fromkeys(self.keys, 2), self.keys[0]: 9, key: _LONG_AXIS}
        if self.subject.facts.get("tile"):
            # A product has several blocks, and a tail, on all its axes at once.
            side = min(round(_PRODUCT_VOLUME ** (1 / len(self.keys))), _LONG_AXIS)
            yield {key: side + 1 + 2 * index for index, key in enumerate(self.keys)}

    def at_conditions(self) -> Iterator[Spec]:
        """Either side of each number in any profile's `when`, since dispatch changes there."""
        subject = self.subject
        base = self.rows(3, 64)
        for when in dict.fromkeys(profile.when for profile in subject.operator.profiles if profile.when):
            with contextlib.suppress(UserError):
                values = resolve(subject.operator, subject.soc, base).binding.values
                keys = [key for key in self.keys if key in when.names or (when.tensors and not self.outer)]
                edges = _around(*(edge for edge in thresholds(when, values) if edge <= _GENERATED_VOLUME))
                yield from ({**base, key: edge} for key in keys for edge in edges)

    def ranks_of_shape(self) -> Iterator[Spec]:
        for shape in ([], [17], [3, 5, 7], [2, 0, 3], [2, 1, 3, 1, 2, 1, 3]) if "shape" in self.axes else ():
            yield {"shape": shape, **self._named()}

    def broadcasts(self) -> Iterator[Spec]:
        """Each input that broadcasts, with each choice of its axes set to 1 or left out."""
        operator = self.subject.operator
        tensors = [tensor for tensor in operator.inputs if tensor.broadcast]
        forms: list[list[int]] = [[], [1], [37], [5, 1], [3, 1, 37], [1, 5, 1], [3, 1, 1]]
        for tensor in tensors if "shape" in self.axes else ():
            with contextlib.suppress(UserError):
                base = {"shape": [3, 5, 37], **self._named()}
                shapes = resolve(operator, self.subject.soc, base).binding.shapes
                tails = {each.name: list(shapes[each.name] or ())[3:] for each in tensors}
                for form in forms:
                    yield {**base, "shapes": {tensor.name: form + tails[tensor.name]}}
                if tensor is tensors[0] and tensors[1:]:
                    both = {tensor.name: [3, 1, 37], tensors[1].name: [5, 1]}
                    yield {**base, "shapes": {name: form + tails[name] for name, form in both.items()}}
                if tensor is tensors[-1] and not tensor.shape:
                    for form in ([self.tile + 3], [3, 1]):
                        yield {**base, "shape": [3, self.tile + 3], "shapes": {tensor.name: form}}

    def exploring(self) -> Iterator[Spec]:
        """Data that the other cases leave out. A declared domain has all its magnitudes in `range`."""
        operator, dtypes = self.subject.operator, self.subject.variant.dtypes
        kinds = {dtypes[tensor.name].kind for tensor in operator.inputs if not tensor.domain}
        wanted = {
            "large_values": bool(kinds - {"bool"}),
            "tiny_values": "float" in kinds,
            "constant_rows": any(tensor.shape for tensor in operator.inputs) or bool(self.outer),
        }
        for fill in (fill for fill, applies in wanted.items() if applies):
            yield {"name": fill, **self.rows(32, 67), EXTRAS: {"fill": fill}}

    def large(self) -> Spec:
        if len(self.keys) > 2:
            return {key: 2 ** (21 // len(self.keys)) for key in self.keys}
        length = min([2048, *(length for length in self.row_lengths[-1:] if length >= 64)])
        return self.rows(_PERF_VOLUME // length, length)

    def drawn(self) -> Iterator[Spec]:
        """Extents that are uniform in their logarithm, so that extreme aspect ratios are common."""
        rng = self.subject.random()
        while True:
            room, spec = float(_GENERATED_VOLUME), {}
            for key in rng.sample(self.keys, len(self.keys)):
                spec[key] = max(1, int(2 ** rng.uniform(0, math.log2(max(room, 1)))))
                room /= spec[key]
            yield {key: spec[key] for key in reversed(self.keys)}

    def _named(self) -> dict[str, Any]:
        return {key: extent for key, extent in self.rows(3, 33).items() if key not in self.axes}
