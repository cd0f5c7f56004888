"""Arrays that a kernel does not see as one row-major block: tensor lists, and the NZ format."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Array

# A fractal of the cube unit has 16 rows of 32 bytes.
_FRACTAL_ROWS, _FRACTAL_ROW_BYTES = 16, 32


def split_members(flat: Array, shapes: Sequence[Sequence[int]]) -> list[Array]:
    """The members of a list, as views of the array that holds them one after another."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]


def join_members(members: Sequence[Array]) -> Array:
    return np.concatenate([np.asarray(member).reshape(-1) for member in members])


def to_nz(array: Array) -> Array:
    """[..., m, n] as [..., ceil(n / c0), ceil(m / 16), 16, c0], padded with zeros. c0 elements fill 32 bytes."""
    *leading, rows, columns = array.shape
    width = _FRACTAL_ROW_BYTES // array.itemsize
    down, across = -(-rows // _FRACTAL_ROWS), -(-columns // width)
    padded = np.zeros((*leading, down * _FRACTAL_ROWS, across * width), array.dtype)
    padded[..., :rows, :columns] = array
    fractals = padded.reshape(*leading, down, _FRACTAL_ROWS, across, width)
    return np.ascontiguousarray(np.moveaxis(fractals, -2, -4))


def from_nz(stored: Array, shape: Sequence[int]) -> Array:
    """The reverse of `to_nz`."""
    *leading, across, down, height, width = stored.shape
    padded = np.moveaxis(stored, -4, -2).reshape(*leading, down * height, across * width)
    return padded[..., : shape[-2], : shape[-1]]
