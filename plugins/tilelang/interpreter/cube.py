"""Matrix products."""

# Parameters keep TileLang's names, as kernels may pass them by keyword.
# ruff: noqa: N803

from __future__ import annotations

from typing import Any

import numpy as np

from ..dialect import staging_bytes
from .buffers import L0A, L0B, L0C, L1, Span, Taint, merge
from .copies import matrix
from .cores import CUBE, SURVEY, Core, current
from .faults import KernelError
from .numbers import is_integer
from .operands import buffer_of, region


def gemm_v0(
    A: Any, B: Any, C: Any, transpose_A: bool = False, transpose_B: bool = False, init: Any = False
) -> None:
    core = current()
    if not (spans := _operands(core, (A, B, C), (L1, L1, L0C))):
        return
    a, b, c = spans
    depth = a.rows if transpose_A else a.cols
    for memory, extent in ((L0A, c.rows), (L0B, c.cols)):
        need = staging_bytes(extent, depth, a.buffer.type.itemsize)
        if need > core.launch.capacity(memory):
            remedy = f"{extent} with K = {depth} takes {need:,} bytes of {core.launch.capacity(memory):,}"
            raise KernelError(f"buffer overflow: gemm_v0 does not fit {memory}", remedy)
    # The routine waits for its own operands, and makes later copies wait for it.
    for first, then in (("mte2", "mte1"), ("fix", "m"), ("m", "mte1"), ("mte1", "m")):
        core.pipes.order(first, then)
    _multiply(core, spans, "mte1", (transpose_A, transpose_B), init=bool(init))
    core.counts[f"{L1}>{L0A}"] += a.count * a.buffer.type.itemsize
    core.counts[f"{L1}>{L0B}"] += b.count * b.buffer.type.itemsize
    for first, then in (("m", "mte1"), ("mte1", "mte2"), ("m", "fix")):
        core.pipes.order(first, then)


def mma(A: Any, B: Any, C: Any, init: Any = False) -> None:
    if spans := _operands(current(), (A, B, C), (L0A, L0B, L0C)):
        _multiply(current(), spans, "m", (False, False), init=bool(init))


def _operands(core: Core, operands: tuple[Any, ...], memories: tuple[str, ...]) -> list[Span]:
    """Their matrices, or nothing if the product is not this core's to compute."""
    if core.side == SURVEY:
        for operand, memory in zip(operands, memories, strict=True):
            core.launch.links.place(buffer_of(operand), memory)
            core.launch.links.note(core, buffer_of(operand))
    if not core.launch.has_cube:
        raise KernelError(
            "the interpreter cannot see this kernel's accumulator", "allocate it in the kernel itself"
        )
    if not core.runs(CUBE):
        return []
    spans = []
    for box, memory in zip(map(region, operands), memories, strict=True):
        if box.buffer.memory != memory:
            raise KernelError(
                f"{box.buffer.name} is in {box.buffer.memory}, but this operand must be in {memory}"
            )
        if len(box.extents) < 2 or any(extent != 1 for extent in box.extents[:-2]):
            raise KernelError(f"an operand of a matrix product is one matrix, not {box.extents}")
        spans.append(matrix(box, *box.extents[-2:]))
    return spans


def _multiply(core: Core, spans: list[Span], pipe: str, transposed: tuple[bool, bool], *, init: bool) -> None:
    sides, taint = [], None
    for axis, (span, flip) in enumerate(zip(spans, transposed, strict=False)):
        values, own = core.read(span, pipe)
        sides.append(values.T if flip else values)
        if own:
            taint = merge(
                taint, Taint((own.mask.T if flip else own.mask).any(1 - axis, keepdims=True), own.origin)
            )
    (a, b), c = sides, spans[2]
    if a.shape[1] != b.shape[0] or (a.shape[0], b.shape[1]) != (c.rows, c.cols):
        raise KernelError(f"{list(a.shape)} times {list(b.shape)} does not give {[c.rows, c.cols]}")
    whole = is_integer(a.dtype)
    if a.dtype != b.dtype or c.buffer.type != (np.int32 if whole else np.float32):
        remedy = "the operands share a type, and accumulate in float32, or int8 in int32"
        raise KernelError(f"the cube cannot multiply {a.dtype} and {b.dtype} into {c.buffer.type}", remedy)
    wide = np.float64 if whole else np.float32
    product = (a.astype(wide) @ b.astype(wide)).astype(c.buffer.type, copy=False)
    if not init:
        before, own = core.read(c, "m")
        if own and own.origin.buffer == c.buffer.name:
            remedy = "give the first product init=True, such as init=(k == 0)"
            raise KernelError(f"the accumulator {c.buffer.name} is never initialised", remedy)
        product += before
        taint = merge(taint, own)
    core.write(c, "m", product, taint)
    core.counts["m"] += c.count * a.shape[1]
