"""What `opreg explain` and the design document say about a variant.

A test runs each kernel on the host model, and compares the buffers here with what it gives InitBuffer.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from opreg.hardware import DType, Soc

from .limits import PATCH, TILE, WINDOW_BYTES
from .signatures import SIGNATURES
from .structs import STRUCTS

_WORDS = 4 * TILE
_BITS = TILE // 8


class _Buffer(NamedTuple):
    name: str
    purpose: str
    copies: int
    bytes: int


class _Design(NamedTuple):
    """The buffers are those of `kernel`, which does the main work."""

    kernel: str
    calls: str
    buffers: list[_Buffer]
    workspace: str | int


def describe(kind: str, dtype: DType, soc: Soc, *, checks: bool = True) -> dict[str, Any]:
    """The facts of one variant. `checks` is its `check_indices`."""
    family = SIGNATURES[kind].family
    design = _DESIGNS[family](kind, dtype.size)
    if not checks:
        design = design._replace(buffers=[each for each in design.buffers if each.name != "status"])
    fields = [field for struct in STRUCTS[family].values() for field in struct]
    widened = dtype.size == 2 and family != "gather"
    return {
        "kernel": design.kernel,
        "calls": design.calls.split(),
        "tile_length": TILE,
        "cores": soc.vector_cores,
        "buffers": [{"name": n, "purpose": p, "count": c, "bytes": b} for n, p, c, b in design.buffers],
        "buffer_coefficient": round(sum(each.copies * each.bytes for each in design.buffers) / TILE, 2),
        "tiling_fields": [{"name": n, "type": t, "meaning": m} for t, n, m in fields],
        "workspace_bytes": design.workspace,
        "casts": f"{dtype.name} -> float32 -> {dtype.name}" if widened else "none",
    }


def _gather(kind: str, size: int) -> _Design:
    buffers = [
        _Buffer("indices", "int64 indices", 2, 8 * TILE),
        _Buffer("low, high", "their two words, then offsets within a window", 2, _WORDS),
        _Buffer("windows", "the input", 2, WINDOW_BYTES),
        _Buffer("results", "the output", 2, size * TILE),
        _Buffer("offsets", "the byte offset of each lane's element", 1, _WORDS),
        _Buffer("bases", "the offsets if every index were 0", 1, _WORDS),
    ]
    if kind == "index_select":
        buffers.append(_Buffer("spread", "where each lane's index is", 1, _WORDS))
    buffers += [
        _Buffer("inside", "the lanes that a window serves", 1, _BITS),
        _Buffer("status", "whether an index was out of range", 1, 256),
    ]
    calls = "DataCopyPad GatherMask Maxs Mins Sub Or Cast Abs ReduceMax Muls Add Gather Compare Select"
    return _Design(
        "GatherKernel", calls, buffers, "32 a core, and a copy of each tensor that is cropped or transposed"
    )


def _scatter_add(kind: str, size: int) -> _Design:
    buffers = [
        _Buffer("records", "addends, sorted by target", 2, 8 * TILE),
        _Buffer("in", "the input", 2, size * TILE),
        _Buffer("out", "the output", 2, size * TILE),
        _Buffer("totals", "the input plus its addends so far", 1, _WORDS),
        _Buffer("targets", "the key of each output element", 1, _WORDS),
        _Buffer("keys, sums", "the records, unpacked", 2, _WORDS),
        _Buffer("steps, places, probes", "the scan and the binary search", 3, _WORDS),
        _Buffer("mask", "the result of a comparison", 1, _BITS),
    ]
    calls = "DataCopyPad GatherMask ReduceMax Sort32 MrgSort Gather Compare Add Select"
    workspace = "32 a core, 8 or 16 for each element of index, and a copy of each tensor that is cropped"
    return _Design("AccumulateKernel", calls, buffers, workspace)


def _sort(kind: str, size: int) -> _Design:
    buffers = [
        _Buffer("front, back", "records, before and after a merge", 2, 8 * TILE),
        _Buffer("in", "the input", 2, size * TILE),
        _Buffer("values", "the input as float32", 1, _WORDS),
        _Buffer("value queue", "the sorted values", 2, size * TILE),
        _Buffer("index queue", "their int64 indices", 2, 8 * TILE),
        _Buffer("keys, payloads", "the halves of the records", 2, _WORDS),
        _Buffer("sources, kept, row starts", "offsets that pad the rows, and undo it", 3, _WORDS),
        _Buffer("real, ordered", "the lanes that are not padding, and not NaN", 2, _BITS),
    ]
    calls = "DataCopyPad Gather Muls Adds Compare Select Sort32 MrgSort GatherMask Cast"
    workspace = f"16 for each element of a row beyond {TILE}, and a copy of each tensor that is transposed"
    return _Design("ShortRowsKernel", calls, buffers, workspace)


def _pool(kind: str, size: int) -> _Design:
    average = kind == "avg_pool2d"
    buffers = [_Buffer("in", "the input", 2, size * PATCH)]
    if size == 2:
        buffers.append(_Buffer("narrow", "the patch before its cast", 1, size * PATCH))
    buffers += [
        _Buffer("patch", "the padded input as float32", 1, 4 * PATCH),
        _Buffer("bases, offsets", "where each lane of the patch comes from", 2, 4 * PATCH),
        _Buffer("rows, columns", "each lane's place in the patch", 2, 4 * PATCH),
        _Buffer("inside, term", "the lanes that are not padding", 2, PATCH // 8),
        _Buffer("out", "the output", 2, size * TILE),
        _Buffer("totals, tap", "the result so far, and the next tap", 2, _WORDS),
        _Buffer("corners", "where each window starts in the patch", 1, _WORDS),
    ]
    if average:
        buffers.append(_Buffer("divisors, tops, lefts", "each window's count of taps", 3, _WORDS))
    fold = "Add ReduceSum Div" if average else "Max ReduceMax"
    return _Design("PoolKernel", f"DataCopyPad CompareScalar And Gather Select {fold}", buffers, 0)


_DESIGNS = {"gather": _gather, "scatter_add": _scatter_add, "sort": _sort, "pool": _pool}
