"""What a kernel's variables hold: a buffer, or a subscript of one, which names a region or an element."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from .buffers import CUBE_MEMORIES, GM, UB, VAR, Buffer, Place, Points, Span, merge
from .cores import CUBE, VECTOR, current
from .faults import KernelError
from .numbers import is_integer
from .scalars import Lazy, value


class Handle(Buffer):
    """A buffer as the kernel sees it."""

    def __getitem__(self, key: Any) -> Ref:
        return Ref(self, key)

    def __setitem__(self, key: Any, operand: Any) -> None:
        core = current()
        if self.memory == VAR or core.runs(VECTOR if self.memory == UB else core.scalar_side()):
            values = np.asarray(value(operand)).astype(self.type)
            core.write(Ref(self, key).place(), "v" if core.parallel else "s", values)


class Ref(Lazy):
    __slots__ = ("buffer", "key")

    def __init__(self, buffer: Handle, key: Any) -> None:
        self.buffer, self.key = buffer, key if type(key) is tuple else (key,)
        if len(self.key) != len(buffer.shape):
            raise KernelError(f"{buffer!r} takes {len(buffer.shape)} indices, not {len(self.key)}")

    @property
    def is_point(self) -> bool:
        return not any(type(index) is slice for index in self.key)

    def place(self) -> Place:
        if not self.is_point:
            raise KernelError(f"a slice of {self.buffer.name} is used as a number", "use T.copy or T.tile")
        offset = sum(map(operator.mul, map(value, self.key), self.buffer.strides))
        if isinstance(offset, np.ndarray):
            return Points(self.buffer, offset)
        return Span(self.buffer, operator.index(offset), 1)

    def get(self) -> Any:
        core, buffer = current(), self.buffer
        if buffer.memory in CUBE_MEMORIES and core.side == CUBE:
            raise KernelError(f"{buffer.name} is in {buffer.memory}, which has no scalar access")
        if buffer.memory not in (GM, VAR) and core.side != VECTOR:
            return 1  # it can only feed a statement that this core skips
        place = self.place()
        values, taint = core.read(place, "v" if core.parallel else "s")
        if taint and isinstance(place, Span):
            if is_integer(buffer.type) and core.side:
                raise core.unwritten(taint.origin, f"a scalar is loaded from {buffer.name}")
            taint = taint._replace(mask=np.True_)
        core.loose = merge(core.loose, taint)
        if isinstance(place, Points):
            return values
        return values.item() if is_integer(buffer.type) else values[0]


class Region(NamedTuple):
    """A box in a buffer. A point has no extents of its own."""

    buffer: Buffer
    starts: list[int]
    extents: list[int]
    is_point: bool

    @property
    def offset(self) -> int:
        return int(sum(map(operator.mul, self.starts, self.buffer.strides)))


def buffer_of(operand: Any) -> Buffer:
    if type(operand) is Ref:
        return operand.buffer
    if not isinstance(operand, Buffer):
        raise KernelError(f"a buffer is needed here, not {type(operand).__name__}")
    return operand


def region(operand: Any) -> Region:
    buffer = buffer_of(operand)
    if buffer is operand:
        return Region(buffer, [0] * len(buffer.shape), list(buffer.shape), False)
    starts, extents, is_point = [], [], True
    for index, size in zip(operand.key, buffer.shape, strict=True):
        if type(index) is slice:
            if index.step not in (None, 1):
                raise KernelError("a slice cannot have a step")
            start = 0 if index.start is None else operator.index(index.start)
            starts.append(start)
            extents.append((size if index.stop is None else operator.index(index.stop)) - start)
            is_point = False
        else:
            starts.append(operator.index(index))
            extents.append(1)
    return Region(buffer, starts, extents, is_point)


def flat(operand: Any, count: int | None = None) -> Span:
    """An operand as vector instructions see it: a start and a count, whatever its shape."""
    if isinstance(operand, Buffer):
        span = Span(operand, 0, operand.size if count is None else count)
    else:
        box = region(operand)
        span = Span(box.buffer, box.offset, math.prod(box.extents) if count is None else count)
        wide = [axis for axis, extent in enumerate(box.extents) if extent > 1]
        if wide and box.extents[wide[0] + 1 :] != list(box.buffer.shape[wide[0] + 1 :]):
            remedy = "T.tile takes a slice as a start and a flat count: slice whole rows, or copy the columns"
            current().doubt(
                f"a column slice of {box.buffer.name} names other elements than it seems to", remedy
            )
    if span.buffer.memory != UB:
        raise KernelError(f"{span.buffer.name} is in {span.buffer.memory}; vector instructions work on UB")
    current().aligned(span)
    return span
