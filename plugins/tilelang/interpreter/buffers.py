"""Buffers, the ways of naming a part of one, and which of their bytes hold a value."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .faults import KernelError, Site, here
from .numbers import Array, numpy_type

GM, UB, L1, L0A, L0B, L0C, VAR = "GM", "UB", "L1", "L0A", "L0B", "L0C", "var"
CUBE_MEMORIES = (L1, L0A, L0B, L0C)
BLOCK = 32  # bytes; the unit of addresses and row gaps in UB

POISON = 0xFF  # what unwritten memory holds: NaN in every float type
UNWRITTEN, DERIVED = 1, 2  # a shadow byte: never written, or computed from a byte that never was


class Origin(NamedTuple):
    """A read of unwritten memory."""

    site: Site
    buffer: str


class Taint(NamedTuple):
    """The elements that hold no defined value. Padding may be computed on, as long as it is never stored."""

    mask: Any
    origin: Origin


def merge(first: Taint | None, second: Taint | None) -> Taint | None:
    return Taint(first.mask | second.mask, first.origin) if first and second else first or second


@functools.lru_cache(maxsize=1024)
def _geometry(shape: tuple[int, ...], dtype: str) -> tuple[np.dtype[Any], str, int, tuple[int, ...]]:
    """Every core allocates the same buffers."""
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return numpy_type(dtype), numpy_type(dtype).name, math.prod(shape), strides


class Buffer:
    """A tensor in global memory, or an allocation of one core. It gets its bytes when it is first used."""

    def __init__(self, shape: Any, dtype: Any, memory: str, name: str = "a buffer") -> None:
        self.shape = tuple(map(int, shape)) if isinstance(shape, list | tuple) else (int(shape),)
        self.memory, self.name, self.dtype = memory, name, str(dtype)
        self.type, self.type_name, self.size, self.strides = _geometry(self.shape, self.dtype)
        self.nbytes = self.size * self.type.itemsize
        self.site = here()
        self.movable = False  # its memory follows from its use
        self.workspace = False
        self.address: int | None = None
        self.base: Buffer | None = None  # the buffer whose bytes it reinterprets
        self.aliases = [self]
        self.data: Any = None
        self.shadow: Any = None
        self.dirty = False  # whether any shadow byte may be set
        self.origin: Origin | None = None
        self.lives: list[list[int]] = []  # the first and last tick of each value that it has held
        self.accesses: dict[
            str, Array
        ] = {}  # in global memory: each element's last "read", "write" and "add"
        self.first_reads: list[Any] = []  # those before its first write; most tensors never have one
        self.arrivals: list[Any] = []  # copies from L0C that the next use must wait for

    def attach(self, raw: Array | None = None, shadow: Array | None = None) -> None:
        """Give it bytes: these, or new ones. Bytes that come without a shadow are all defined."""
        if raw is None:
            raw, shadow = np.full(self.nbytes, POISON, np.uint8), np.full(self.nbytes, UNWRITTEN, np.uint8)
        self.data = raw[: self.nbytes].view(self.type)
        if shadow is not None:
            self.shadow, self.dirty = shadow[: self.nbytes].view(f"u{self.type.itemsize}"), True

    def taint(self, place: Place) -> Taint | None:
        shadow = place.take(self.shadow)
        if not shadow.any():
            return None
        derived = self.origin if self.origin and (shadow & DERIVED).any() else None
        return Taint(shadow != 0, derived or Origin(here(), self.name))

    def mark(self, place: Place, taint: Taint | None) -> None:
        """Note a write."""
        if taint:
            every_byte = self.shadow.dtype.type(
                int.from_bytes(bytes([DERIVED]) * self.type.itemsize, "little")
            )
            place.put(self.shadow, taint.mask * every_byte)
            for each in self.aliases:
                each.dirty, each.origin = True, taint.origin
        elif self.dirty:
            place.put(self.shadow, 0)
            if self.memory != GM and not self.shadow[-1]:
                self.dirty = bool(self.shadow.any())

    def __repr__(self) -> str:
        return f"{self.name} {list(self.shape)}"


class Span:
    """`rows` runs of `cols` elements, `pitch` apart."""

    __slots__ = ("buffer", "cols", "count", "end", "pitch", "rows", "start")

    def __init__(self, buffer: Buffer, start: int, cols: int, rows: int = 1, pitch: int = 0) -> None:
        self.buffer, self.start, self.cols, self.rows, self.pitch = buffer, start, cols, rows, pitch
        self.count = rows * cols
        self.end = start + (rows - 1) * pitch + cols
        if start < 0 or self.end > buffer.size or cols < 0:
            raise _overflow(buffer, start, self.end)

    def take(self, flat: Array) -> Array:
        """A view: 1-D if no pitch was given, else 2-D."""
        if not self.pitch:
            return flat[self.start : self.end]
        if self.rows == 1 or self.pitch == self.cols:
            return flat[self.start : self.end].reshape(self.rows, self.cols)
        if self.cols < self.pitch and (stop := self.start + self.rows * self.pitch) <= len(flat):
            return flat[self.start : stop].reshape(self.rows, self.pitch)[:, : self.cols]
        strides = (self.pitch * flat.itemsize, flat.itemsize)
        return np.lib.stride_tricks.as_strided(flat[self.start :], (self.rows, self.cols), strides)

    def put(self, flat: Array, values: Any) -> None:
        self.take(flat)[...] = values


class Points:
    """The elements that a statement in `T.Parallel` names."""

    __slots__ = ("buffer", "count", "end", "offsets", "start")

    def __init__(self, buffer: Buffer, offsets: Array) -> None:
        self.buffer, self.offsets, self.count = buffer, offsets, offsets.size
        self.start, self.end = int(offsets.min()), int(offsets.max()) + 1
        if self.start < 0 or self.end > buffer.size:
            raise _overflow(buffer, self.start, self.end)

    def take(self, flat: Array) -> Array:
        return flat.take(self.offsets)

    def put(self, flat: Array, values: Any) -> None:
        flat[self.offsets] = values


Place = Span | Points


def _overflow(buffer: Buffer, start: int, end: int) -> KernelError:
    remedy = f"this reaches elements {start:,} to {end - 1:,}; it has {buffer.size:,}, in {buffer.memory}"
    return KernelError(f"buffer overflow in {buffer!r}", remedy)


def overlap(first: Place, second: Place) -> bool:
    """Whether two places whose bounds overlap share an element."""
    if first.buffer is not second.buffer:
        return True
    marks = np.zeros(max(first.end, second.end), bool)
    first.put(marks, True)
    return bool(second.take(marks).any())
