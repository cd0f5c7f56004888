"""`T.copy`: one 2-D tile along one of the routes that the chip has."""

# Parameters keep TileLang's names, as kernels may pass them by keyword.
# ruff: noqa: N803

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..dialect import is_fully_supported
from .buffers import BLOCK, GM, L0A, L0B, L0C, L1, UB, Buffer, Span, Taint
from .cores import CUBE, SURVEY, VECTOR, Core, current
from .faults import KernelError, here
from .numbers import Array, convert
from .operands import Region, buffer_of, flat, region
from .scalars import value


def copy(
    src: Any, dst: Any, enable_relu: bool = False, transpose: bool = False, pad_value: Any = None
) -> None:
    core, source, target = current(), buffer_of(src), buffer_of(dst)
    if core.side == SURVEY:
        core.launch.links.note(core, source, target)
        return
    route = source.memory, target.memory
    if route not in _ROUTES:
        routes = ", ".join(f"{a} to {b}" for a, b in _ROUTES)
        raise KernelError(f"there is no copy from {route[0]} to {route[1]}", f"the routes are {routes}")
    side, move = _ROUTES[route]
    if not core.runs(side or core.side):
        return
    if source is src and target is dst and not transpose and source.shape != target.shape:
        raise KernelError(f"{source!r} and {target!r} differ in shape", "copy a slice of the larger one")
    if source.type != target.type and route not in _CONVERTING:
        remedy = "copy into a UB buffer of the same type, then use T.tile.cast"
        raise KernelError(f"a copy from {route[0]} cannot turn {source.dtype} into {target.dtype}", remedy)
    option = {GM: pad_value, L1: transpose, L0C: enable_relu}.get(source.memory)
    move(core, *_extents(region(src), region(dst)), option)


def atomic_add(dst: Any, src: Any) -> None:
    core, source, target = current(), buffer_of(src), buffer_of(dst)
    if core.side == SURVEY:
        core.launch.links.note(core, source, target)
    elif target.memory != GM or source.memory not in (UB, L0C):
        raise KernelError("atomic_add goes from UB or L0C to global memory")
    elif core.runs(VECTOR if source.memory == UB else CUBE):
        store = _ub_to_gm if source.memory == UB else _l0c_to_gm
        store(core, *_extents(region(src), region(dst)), False, atomic=True)


def shmem_put_nbi(dst: Any, src: Any, nelems: int, newPe: int) -> None:
    shmem_ub_put_nbi(src, dst, nelems, newPe)


def shmem_ub_put_nbi(ub: Any, dst: Any, nelems: int, newPe: int, strelem: int = 0) -> None:
    core = current()
    if core.runs(VECTOR):
        if int(newPe) != 0:
            raise KernelError(
                f"there is no device {int(newPe)}", "the interpreter models one device, number 0"
            )
        values, taint = core.read(Span(buffer_of(ub), 0, int(nelems)), "mte3")
        core.write(Span(buffer_of(dst), int(strelem), int(nelems)), "mte3", values, taint)


def _extents(source: Region, target: Region) -> tuple[Region, Region]:
    """A point takes its extents from the other operand, aligned to the last dimensions."""
    if source.is_point and target.is_point:
        raise KernelError(
            "a copy between two points has no extent", "make one operand a slice or a whole buffer"
        )

    def widen(point: Region, other: Region) -> Region:
        rank = len(point.starts)
        return Region(point.buffer, point.starts, ([1] * rank + other.extents)[-rank:], True)

    if source.is_point:
        return widen(source, target), target
    return source, widen(target, source) if target.is_point else target


def _clip(box: Region) -> tuple[int, int, int]:
    """The rows and columns of a tile that lie inside its tensor, and the distance between its rows."""
    shape, extents = box.buffer.shape, box.extents
    cols = max(0, min(extents[-1], shape[-1] - box.starts[-1]))
    if len(shape) == 1:
        return 1, cols, shape[0]
    tall = [axis for axis in range(len(shape) - 1) if extents[axis] != 1]
    if len(tall) > 1:
        raise KernelError(f"a copy moves one 2-D tile, not {extents}", "loop over the leading dimensions")
    axis = tall[0] if tall else len(shape) - 2
    return max(0, min(extents[axis], shape[axis] - box.starts[axis])), cols, box.buffer.strides[axis]


def _ub_tile(core: Core, box: Region, rows: int, cols: int) -> Span:
    width, size = box.extents[-1], box.buffer.type.itemsize
    pitch = box.buffer.shape[-1] if len(box.extents) > 1 else cols
    if rows > 1 and not core.launch.options.pto:
        # The engine starts each row on a block, and counts the gap to the next in whole blocks.
        stepped = (-(-cols * size // BLOCK) + max(0, width - cols) * size // BLOCK) * BLOCK
        if len(box.extents) > 1 and stepped != pitch * size:
            raise KernelError(
                f"the rows of {box.buffer!r} are {pitch * size} bytes apart, but this copy steps by {stepped}",
                f"copy whole rows of a UB tile, and make them a multiple of {BLOCK} bytes",
            )
        pitch = stepped // size
    span = Span(box.buffer, box.offset, cols, rows, pitch)
    if span.start:
        core.aligned(span)
    return span


def _count(core: Core, source: Buffer, target: Buffer, elements: int) -> None:
    size = (target if target.memory == GM else source).type.itemsize
    core.counts[f"{source.memory}>{target.memory}"] += elements * size


def _load(core: Core, box: Region, rows: int, cols: int, pitch: int) -> tuple[Array, Taint | None]:
    return core.read(Span(box.buffer, box.offset, cols, rows, pitch), "mte2")


def _gm_to_ub(core: Core, source: Region, target: Region, pad: Any) -> None:
    rows, cols, pitch = _clip(source)
    if core.launch.links.ends:
        core.launch.links.before_read(core, source.buffer)
    tile = math.prod(target.extents[-2:])
    if rows * cols < tile and target.buffer.type.itemsize in (2, 4):
        core.pipes.order("mte2", "v")
        core.pipes.order("mte3", "v")
        filler = np.asarray(0 if pad is None else value(pad)).astype(target.buffer.type)
        core.write(Span(target.buffer, target.offset, tile), "v", filler)
        core.pipes.order("v", "mte2")
    if rows and cols:
        core.write(_ub_tile(core, target, rows, cols), "mte2", *_load(core, source, rows, cols, pitch))
        _count(core, source.buffer, target.buffer, rows * cols)


def _ub_to_gm(core: Core, source: Region, target: Region, _: Any, *, atomic: bool = False) -> None:
    rows, cols, pitch = _clip(target)
    if rows and cols:
        values, taint = core.read(_ub_tile(core, source, rows, cols), "mte3")
        core.write(
            Span(target.buffer, target.offset, cols, rows, pitch), "mte3", values, taint, atomic=atomic
        )
        _count(core, source.buffer, target.buffer, rows * cols)
    if core.launch.links.ends:
        core.launch.links.after_write(core, source.buffer, "mte3")


def check_cast(core: Core, source: Buffer, target: Buffer) -> None:
    soc = core.launch.options.machine.soc
    targets = soc.architecture.casts.get(source.type_name, ())
    if is_fully_supported(soc) and target.type_name not in targets:
        choices = ", ".join(targets) or "nothing"
        remedy = f"{source.type_name} converts to {choices}"
        raise KernelError(f"this chip has no cast from {source.type_name} to {target.type_name}", remedy)


def _ub_to_ub(core: Core, source: Region, target: Region, _: Any) -> None:
    if all(box.extents[-1] == box.buffer.shape[-1] for box in (source, target)):
        count = math.prod(target.extents)
        spans = [Span(box.buffer, box.offset, count) for box in (source, target)]
    else:
        rows, cols = ([1, *source.extents])[-2:]
        spans = [Span(box.buffer, box.offset, cols, rows, box.buffer.shape[-1]) for box in (source, target)]
    for span in spans:
        core.aligned(span)
    values, taint = core.read(spans[0], "v")
    if source.buffer.type != target.buffer.type:
        check_cast(core, source.buffer, target.buffer)
        values = convert(values, target.buffer.type)
    elif spans[0].cols * values.itemsize % BLOCK and not core.launch.options.pto:
        remedy = f"a copy within UB moves whole blocks of {BLOCK} bytes, and drops the rest"
        core.doubt(f"this copies {spans[0].cols * values.itemsize} bytes", remedy)
    core.write(spans[1], "v", values, taint)


def matrix(box: Region, rows: int, cols: int) -> Span:
    """Part of a matrix in one of the cube's memories."""
    shape = [1, *box.buffer.shape][-2:]
    starts = [0, *box.starts][-2:]
    if starts[0] + rows > shape[0] or starts[1] + cols > shape[1]:
        remedy = f"this reaches {rows} x {cols} elements from {starts}"
        raise KernelError(f"buffer overflow in {box.buffer!r}", remedy)
    return Span(box.buffer, box.offset, cols, rows, shape[1])


def _cube_clip(box: Region, tile: Buffer) -> tuple[int, int, int]:
    """To the cube's copies, an extent of 0 means the whole tile."""
    rows, cols, pitch = _clip(box)
    return rows or tile.shape[-2], cols or tile.shape[-1], pitch


def _gm_to_l1(core: Core, source: Region, target: Region, _: Any) -> None:
    rows, cols, pitch = _cube_clip(source, target.buffer)
    if core.launch.links.ends:
        core.launch.links.before_read(core, source.buffer)
    if (rows, cols) != target.buffer.shape[-2:] and not target.offset:
        core.write(matrix(target, *target.buffer.shape[-2:]), "mte2", 0)
        core.pipes.order("mte2", "mte2")
    core.write(matrix(target, rows, cols), "mte2", *_load(core, source, rows, cols, pitch))
    _count(core, source.buffer, target.buffer, rows * cols)


def _l1_to_l0(core: Core, source: Region, target: Region, transpose: bool) -> None:
    rows, cols = target.buffer.shape[-2:]
    values, taint = core.read(matrix(source, *((cols, rows) if transpose else (rows, cols))), "mte1")
    if transpose:
        values, taint = values.T, taint and taint._replace(mask=taint.mask.T)
    core.write(matrix(target, rows, cols), "mte1", values, taint)
    _count(core, source.buffer, target.buffer, rows * cols)


def _fixed(values: Array, target: Buffer, relu: bool) -> Array:
    values = np.maximum(values, 0) if relu else values
    return values if values.dtype == target.type else convert(values, target.type)


def _l0c_to_gm(core: Core, source: Region, target: Region, relu: bool, *, atomic: bool = False) -> None:
    rows, cols, pitch = _cube_clip(target, source.buffer)
    values, taint = core.read(matrix(source, rows, cols), "fix")
    span = Span(target.buffer, target.offset, cols, rows, pitch)
    core.write(span, "fix", _fixed(values, target.buffer, relu), taint, atomic=atomic)
    _count(core, source.buffer, target.buffer, rows * cols)
    if core.launch.links.ends:
        core.launch.links.after_write(core, source.buffer, "fix")


def _l0c_to_ub(core: Core, source: Region, target: Region, relu: bool) -> None:
    """Through a hidden workspace, which a vector core reads just before it next uses the buffer."""
    flag = f"{source.buffer.name} to {target.buffer.name}"
    if core.side == CUBE:
        values, taint = core.read(Span(source.buffer, 0, source.buffer.size), "fix")
        core.launch.send(core, flag, "fix", here(), (values.copy(), taint))
        return
    rows, cols = [1, *target.extents][-2:]
    part = matrix(source, rows, cols)
    if core.launch.vectors == 2 and 2 * rows == source.extents[-2]:
        part = Span(part.buffer, part.start + core.vid * rows * part.pitch, cols, rows, part.pitch)

    def arrive() -> None:
        values, taint = core.launch.collect(
            core, flag, f"the copy from {flag}", "the cube must run it too"
        ).cargo
        taint = taint and taint._replace(mask=part.take(taint.mask))
        core.pipes.drain()
        core.write(matrix(target, rows, cols), "s", _fixed(part.take(values), target.buffer, relu), taint)
        core.pipes.order("s", "s")

    target.buffer.arrivals.append(arrive)


def _ub_to_l1(core: Core, source: Region, target: Region, _: Any) -> None:
    """Through a hidden workspace too."""
    rows, cols = [1, *source.extents][-2:]
    values, taint = core.read(matrix(source, rows, cols), "mte3")
    values = values.copy()
    if core.launch.vectors == 2 and 2 * rows == target.extents[-2]:
        target.starts[-2] += core.vid * rows

    def deliver(buffer: Buffer) -> None:
        current().write(matrix(target._replace(buffer=buffer), rows, cols), "s", values, taint)
        current().pipes.order("s", "s")

    core.launch.links.after_write(core, source.buffer, "mte3", deliver)


def reinterpretcast(dst: Buffer, src: Buffer, casttype: str) -> None:
    if current().runs(VECTOR):
        flat(src)
        dst.base, dst.data = src, None


_ROUTES: dict[tuple[str, str], tuple[str | None, Callable[..., None]]] = {
    (GM, UB): (VECTOR, _gm_to_ub),
    (UB, GM): (VECTOR, _ub_to_gm),
    (UB, UB): (VECTOR, _ub_to_ub),
    (GM, L1): (CUBE, _gm_to_l1),
    (L1, L0A): (CUBE, _l1_to_l0),
    (L1, L0B): (CUBE, _l1_to_l0),
    (L0C, GM): (CUBE, _l0c_to_gm),
    (L0C, UB): (None, _l0c_to_ub),
    (UB, L1): (VECTOR, _ub_to_l1),
}
_CONVERTING = {(UB, UB), (L0C, GM), (L0C, UB)}
