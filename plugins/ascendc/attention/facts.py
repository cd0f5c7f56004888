"""What `opreg explain` and the design document say about a variant.

A test compares the tiling struct and the workspace here with the headers.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from opreg.hardware import DType, Soc

from .signatures import Signature
from .tiles import Tiles

_FLOAT = 4
_SLOTS = 2
_GRID = 256

TILING_FIELDS = (
    ("int64_t", "batch", "sequences"),
    ("int64_t", "kvHeads", "key heads"),
    ("int64_t", "group", "query heads for each key head"),
    ("int64_t", "qLen", "queries of each head"),
    ("int64_t", "kvLen", "keys of each sequence, or the most that a block table can name"),
    ("int64_t", "tileHeads", "heads in a tile"),
    ("int64_t", "tileQueries", "queries of each of those heads"),
    ("int64_t", "tiles", "tiles in the call"),
    ("int64_t", "splits", "tasks that share a tile's keys"),
    ("int64_t", "rows", "batch x heads x qLen"),
    ("int64_t", "blocks", "blocks in a paged cache"),
    ("int64_t", "blockSize", "keys in each of those"),
    ("int64_t", "maxBlocks", "entries in each row of the block table"),
    ("float", "scale", "the factor on each product of a query and a key"),
)


class Buffer(NamedTuple):
    name: str
    purpose: str
    copies: int
    bytes: int
    memory: str = "UB"


def describe(
    signature: Signature, tiles: Tiles, dtype: DType, soc: Soc, formula: Iterable[Buffer]
) -> dict[str, Any]:
    """The facts of one variant. The buffers are those of the kernel that does the main work."""
    vector = [*vector_buffers(signature.backward, tiles, dtype), *formula]
    scores = tiles.slab * tiles.keys
    rounded = "weights and the gradients of the scores" if signature.backward else "weights"
    casts = f"sums and the softmax are float32; {rounded} are rounded to {dtype.name} for the cube"
    calls = "IterateAll CrossCoreSetFlag CrossCoreWaitFlag DataCopyPad Muls Brcb Sub Exp Mul Div Cast"
    return {
        "kernel": "BackwardKernel" if signature.backward else "ForwardKernel",
        "calls": calls.split() + ([] if signature.backward else ["WholeReduceMax", "WholeReduceSum", "Add"]),
        "cores": soc.cube_cores,
        "tile": [tiles.rows, tiles.keys, tiles.d],
        "tile_length": scores,
        "buffers": [
            {"name": name, "purpose": purpose, "count": copies, "bytes": size, "memory": memory}
            for name, purpose, copies, size, memory in (*vector, *_cube_buffers(signature, tiles, dtype))
        ],
        "buffer_coefficient": round(sum(each.copies * each.bytes for each in vector) / scores, 2),
        "tiling_fields": [{"name": n, "type": t, "meaning": m} for t, n, m in TILING_FIELDS],
        "workspace_bytes": _workspace(signature, tiles, dtype),
        "casts": "none" if dtype.size == _FLOAT else casts,
    }


def vector_buffers(backward: bool, tiles: Tiles, dtype: DType) -> list[Buffer]:
    own, slab = tiles.rows // 2, tiles.slab * tiles.keys
    if backward:
        buffers = [
            Buffer("in", "a slab of scores, or of the weights' gradients", 3, slab * _FLOAT),
            Buffer("out", "a slab of weights, or of the scores' gradients", 2, slab * dtype.size),
            Buffer("peaks, sums, means", "each row's statistics", 3, reserved(own * _FLOAT)),
        ]
    else:
        buffers = [
            Buffer("in", "a slab of scores, or of products with the values", 2, slab * _FLOAT),
            Buffer("out", "a slab of weights, or of results", 2, slab * _FLOAT),
            Buffer("totals", "each row's weighted values so far", 1, reserved(own * tiles.d * _FLOAT)),
            Buffer(
                "peaks, sums, decays", "each row's softmax, for two steps", 3, reserved(_SLOTS * own * _FLOAT)
            ),
        ]
    return [
        *buffers,
        Buffer("blocks", "a number for each row, eight times", 1, reserved(tiles.slab * 8 * _FLOAT)),
        Buffer("folded", "each row, reduced to one repeat", 1, reserved(tiles.slab * 64 * _FLOAT)),
    ]


def reserved(size: int) -> int:
    """The bytes that `Reserve` takes when it is asked for so many."""
    return -(-size // _GRID) * _GRID


def _cube_buffers(signature: Signature, tiles: Tiles, dtype: DType) -> list[Buffer]:
    """The Matmuls take turns, so each memory holds what the largest needs there."""
    products = [(tiles.rows, tiles.keys, tiles.d), (tiles.rows, tiles.d, tiles.keys)]
    if signature.backward:
        products.append((tiles.keys, tiles.d, tiles.rows))
    needs = []
    for m, n, k in products:
        base_m, base_n, base_k = min(m, tiles.base), min(n, tiles.base), min(k, tiles.base_k)
        lines = sum(2 * base if whole > base else base for whole, base in ((m, base_m), (n, base_n)))
        terms = base_k * dtype.size
        needs.append(
            (lines * terms * -(-k // base_k), base_m * terms, base_n * terms, base_m * base_n * _FLOAT)
        )
    l1, l0a, l0b, l0c = map(max, zip(*needs, strict=True))
    return [
        Buffer("A1, B1", "blocks of both operands, with all their terms", 1, l1, "L1"),
        Buffer("A2", "the left operand of one Mmad", 2, l0a, "L0A"),
        Buffer("B2", "its right operand", 2, l0b, "L0B"),
        Buffer("CO1", "its sums", 2, l0c, "L0C"),
    ]


def _workspace(signature: Signature, tiles: Tiles, dtype: DType) -> str:
    scores = tiles.keys * (_FLOAT + dtype.size)
    partial = f"{(tiles.d + 2) * _FLOAT:,} for each query and split"
    if signature.backward:
        scratch = _SLOTS * tiles.rows * 2 * scores
        return (
            f"{scratch:,} a cube core, 12 for each query, and 4 for each element of the outputs or {partial}"
        )
    scratch = _SLOTS * tiles.rows * (scores + tiles.d * _FLOAT)
    return f"{scratch:,} a cube core, and {partial} where keys are split"
