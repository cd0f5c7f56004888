"""The constant tiling of one variant. include/opreg/attention/tiling.h says what each size means to the kernels."""

from __future__ import annotations

from typing import NamedTuple

from opreg.model import Operator, Variant

from .signatures import head_sizes, signature_of

KEYS = 256
# Two buffers of 128 x 128 sums fill the L0C of Atlas A2, and two of 128 x 256 bytes its L0A or L0B.
BASE = 128
_BASE_K_BYTES = 256
_SLAB = 16
LEAST_SLAB = 8  # the numbers of its rows fill one block
# A decoding step has only the query heads of one key head to offer, and a fractal has 16 rows.
_DECODING_ROWS = 16


class Tiles(NamedTuple):
    """A step takes `rows` queries and `keys` keys, and a vector core `slab` of those rows at once."""

    d: int
    rows: int
    keys: int
    slab: int
    base: int
    base_k: int


def tiles_of(operator: Operator, variant: Variant) -> Tiles:
    d = head_sizes(operator.document)[variant.profile.name]
    # A vector core keeps the totals of half the rows in 32 KiB.
    rows = _DECODING_ROWS if signature_of(operator).paged else 128 if d <= 128 else 64
    return Tiles(d, rows, KEYS, min(_SLAB, rows // 2), BASE, _BASE_K_BYTES // variant.dtype.size)
