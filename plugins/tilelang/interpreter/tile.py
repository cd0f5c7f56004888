"""`T.tile`, and the reductions: the vector unit's instructions."""

# Parameters keep TileLang's names, as kernels may pass them by keyword.
# ruff: noqa: N803

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opreg.errors import suggest

from ..dialect import is_fully_supported
from .buffers import Buffer, Span, Taint, merge
from .copies import atomic_add, check_cast
from .cores import VECTOR, Core, current
from .faults import KernelError
from .numbers import Array, convert
from .operands import Ref, flat, region
from .scalars import value

FLOATS = ("float16", "float32")
NUMBERS = (*FLOATS, "int16", "int32")
BITS = ("int16", "uint16", "int32", "uint32")

INSTRUCTIONS: dict[str, Callable[..., None]] = {"atomic_add": atomic_add}
REDUCTIONS: dict[str, Callable[..., None]] = {}

_COMPARISONS = {
    "EQ": "equal",
    "NE": "not_equal",
    "GT": "greater",
    "GE": "greater_equal",
    "LT": "less",
    "LE": "less_equal",
}
_REPEAT = 256  # bytes that the unit takes at a time


def instruction(name: str, table: dict[str, Callable[..., None]] = INSTRUCTIONS) -> Callable[[Any], Any]:
    """Register a function of the core and the operands, to run on vector cores only."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(function)
        def run(*arguments: Any, **keywords: Any) -> None:
            core = current()
            if core.runs(VECTOR):
                function(core, *arguments, **keywords)

        table[name] = run
        return function

    return register


def _check_types(core: Core, name: str, allowed: tuple[str, ...], *spans: Span) -> None:
    dtype = spans[0].buffer.type
    for span in spans[1:]:
        if span.buffer.type != dtype:
            raise KernelError(f"{name} mixes {dtype} and {span.buffer.type}", "convert one with T.tile.cast")
    if spans[0].buffer.type_name not in allowed and is_fully_supported(core.launch.options.machine.soc):
        raise KernelError(f"this chip has no {name} for {dtype}", f"it takes {', '.join(allowed)}")


def _is_scalar(operand: Any) -> bool:
    return operand.is_point if isinstance(operand, Ref) else not isinstance(operand, Buffer)


def _scalar(core: Core, operand: Any, dtype: np.dtype[Any]) -> Any:
    if isinstance(operand, Ref):
        # The generated code drains the pipes, then reads the element by its first index alone.
        core.pipes.drain()
        if region(operand).offset != int(operand.key[0]):
            remedy = "only its first index is used: take it from a 1-D or [M, 1] buffer"
            raise KernelError(
                f"this element of {operand.buffer!r} is not the one that the device reads", remedy
            )
    return np.asarray(value(operand)).astype(dtype)


def _map(
    core: Core, name: str, allowed: tuple[str, ...], function: Any, dst: Any, *sources: Any, count: Any = None
) -> None:
    """Apply a function element by element. Scalars take the type of the tile."""
    target = flat(dst, None if count is None else int(count))
    operands, taint, spans = [], None, [target]
    scalars = [_scalar(core, each, target.buffer.type) if _is_scalar(each) else None for each in sources]
    for source, scalar in zip(sources, scalars, strict=True):
        if scalar is None:
            # The count comes from the destination: a longer source is not an error.
            spans.append(flat(source, target.count))
            values, own = core.read(spans[-1], "v")
            taint = merge(taint, own)
        operands.append(values if scalar is None else scalar)
    if count is None and not _is_scalar(sources[0]) and math.prod(region(sources[0]).extents) != target.count:
        raise KernelError(
            f"{name} needs tiles of one size", "T.tile does not broadcast: use T.tile.broadcast"
        )
    _check_types(core, name, allowed, *spans)
    if target.buffer.type_name == "float16":
        operands = [each.astype(np.float32) for each in operands]
    core.write(target, "v", function(*operands), taint)


def _unary(name: str, function: Callable[[Array], Any], allowed: tuple[str, ...] = FLOATS) -> None:
    instruction(name)(lambda core, dst, src0: _map(core, name, allowed, function, dst, src0))


def _binary(name: str, function: Callable[[Array, Any], Any], allowed: tuple[str, ...] = NUMBERS) -> None:
    instruction(name)(lambda core, dst, src0, src1: _map(core, name, allowed, function, dst, src0, src1))


for _name, _function in dict[str, Any](
    exp=np.exp,
    ln=np.log,
    abs=np.abs,
    sqrt=np.sqrt,
    sin=np.sin,
    cos=np.cos,
    rsqrt=lambda x: 1 / np.sqrt(x),
    reciprocal=lambda x: 1 / x,
    sigmoid=lambda x: 1 / (1 + np.exp(-x)),
    silu=lambda x: x / (1 + np.exp(-x)),
).items():
    _unary(_name, _function)
_unary("relu", lambda x: np.maximum(x, 0), (*FLOATS, "int32"))
_unary("bitwise_not", np.invert, BITS)
for _name, _function in dict[str, Any](
    add=np.add, sub=np.subtract, mul=np.multiply, max=np.maximum, min=np.minimum
).items():
    _binary(_name, _function)
for _name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
    _binary(_name, getattr(np, _name), BITS)
_binary("bitwise_lshift", np.left_shift, BITS)
_binary("bitwise_rshift", np.right_shift, BITS)
_binary("pow", np.power, (*FLOATS, "int32"))
_binary("leaky_relu", lambda x, slope: np.where(x >= 0, x, x * slope), FLOATS)
# Division by a scalar is compiled to a multiplication by its reciprocal.
_binary("div", lambda a, b: a / b if b.ndim else a * (1 / b), FLOATS)


@instruction("fill")
def _fill(core: Core, buffer: Any, value: Any) -> None:
    target = flat(buffer)
    _check_types(core, "fill", (*FLOATS, *BITS, "bfloat16"), target)
    core.write(
        target, "v", np.asarray(value.get() if hasattr(value, "get") else value).astype(target.buffer.type)
    )


@instruction("clear")
def _clear(core: Core, buffer: Any) -> None:
    _fill(core, buffer, 0)


@instruction("axpy")
def _axpy(core: Core, dst: Any, src0: Any, scalar_value: Any) -> None:
    _map(core, "axpy", FLOATS, lambda x, y, a: y + x * a, dst, src0, dst, value(scalar_value))


@instruction("mul_add_dst")
def _mul_add_dst(core: Core, dst: Any, src0: Any, src1: Any) -> None:
    _map(core, "mul_add_dst", FLOATS, lambda a, b, c: a * b + c, dst, src0, src1, dst)


@instruction("clamp")
def _clamp(core: Core, out: Any, buffer: Any, min_scalar: Any, max_scalar: Any, count: Any) -> None:
    _map(core, "clamp", FLOATS, np.clip, out, buffer, min_scalar, max_scalar, count=count)


@instruction("round")
def _round(core: Core, out: Any, buffer: Any, count: Any) -> None:
    _map(core, "round", FLOATS, np.rint, out, buffer, count=count)


@instruction("cast")
def _cast(core: Core, dst: Any, src: Any, mode: str, count: Any) -> None:
    source, target = flat(src, int(count)), flat(dst, int(count))
    check_cast(core, source.buffer, target.buffer)
    values, taint = core.read(source, "v")
    core.write(target, "v", convert(values, target.buffer.type, mode), taint)


def _bytes(operand: Any, bits: int) -> Span:
    """The elements of a mask that hold so many bits."""
    return flat(operand, -(-bits // (8 * region(operand).buffer.type.itemsize)))


def _pack(bits: Array, mask: Span) -> Array:
    packed = np.zeros(mask.count * mask.buffer.type.itemsize, np.uint8)
    packed[: -(-len(bits) // 8)] = np.packbits(bits, bitorder="little")
    return packed.view(f"u{mask.buffer.type.itemsize}")


@instruction("compare")
def _compare(core: Core, dst: Any, src0: Any, src1: Any, mode: str) -> None:
    if mode not in _COMPARISONS:
        raise KernelError(f'unknown comparison "{mode}"', suggest(mode, _COMPARISONS))
    left = flat(src0)
    _check_types(core, f"compare {mode}", (*FLOATS, "int32") if mode == "EQ" else FLOATS, left)
    if (size := left.count * left.buffer.type.itemsize) % _REPEAT:
        core.doubt(
            f"this compares {size} bytes", f"the device compares multiples of {_REPEAT}, and drops the rest"
        )
    scalar = _is_scalar(src1)
    b, own = (
        (_scalar(core, src1, left.buffer.type), None) if scalar else core.read(flat(src1, left.count), "v")
    )
    a, taint = core.read(left, "v")
    mask, taint = _bytes(dst, left.count), merge(taint, own)
    bits = _pack(getattr(np, _COMPARISONS[mode])(a, b), mask).view(mask.buffer.type)
    # An element of the mask that has any defined bit counts as defined; select still sees its operands' own.
    core.write(mask, "v", bits, taint and taint._replace(mask=_pack(~taint.mask, mask) == 0))


@instruction("select")
def _select(core: Core, dst: Any, selMask: Any, src0: Any, src1: Any, selMode: str) -> None:
    scalar = _is_scalar(src1)
    modes = ["VSEL_TENSOR_SCALAR_MODE"] if scalar else ["VSEL_TENSOR_TENSOR_MODE", "VSEL_CMPMASK_SPR"]
    if selMode not in modes:
        raise KernelError(f'"{selMode}" does not suit this last operand', f"use {modes[0]}")
    target = flat(dst)
    # In this mode every repeat takes the bits of the first.
    lanes = _REPEAT // target.buffer.type.itemsize if selMode == "VSEL_CMPMASK_SPR" else target.count
    lanes = min(lanes, target.count)
    first, mask = flat(src0, target.count), _bytes(selMask, lanes)
    _check_types(core, "select", FLOATS, target, first)
    b, of_b = (
        (_scalar(core, src1, target.buffer.type), None)
        if scalar
        else core.read(flat(src1, target.count), "v")
    )
    (a, of_a), (packed, of_mask) = core.read(first, "v"), core.read(mask, "v")
    bits = np.unpackbits(packed.view(np.uint8), count=lanes, bitorder="little").view(bool)
    bits = _repeated(bits, target.count)
    taint = merge(
        of_a and of_a._replace(mask=of_a.mask & bits), of_b and of_b._replace(mask=of_b.mask & ~bits)
    )
    if of_mask:
        unwritten = _repeated(of_mask.mask.repeat(8 * packed.itemsize)[:lanes], target.count)
        taint = merge(taint, Taint(unwritten, of_mask.origin))
    core.write(target, "v", np.where(bits, a, b), taint)


def _repeated(values: Array, count: int) -> Array:
    return values if len(values) == count else np.resize(values, count)


def _rearrange(core: Core, target: Span, source: Span, function: Callable[[Array], Array]) -> None:
    if target.buffer.type != source.buffer.type:
        raise KernelError(
            f"this mixes {target.buffer.type} and {source.buffer.type}", "convert with T.tile.cast"
        )
    values, taint = core.read(source, "v")
    core.write(
        target, "v", function(values).ravel(), taint and taint._replace(mask=function(taint.mask).ravel())
    )


@instruction("broadcast")
def _broadcast(core: Core, dst: Any, src: Any, axis: int | None = None) -> None:
    wanted, given = region(dst).extents[-2:], region(src).extents[-2:]
    if len(given) < len(wanted):
        given = [1, given[0]] if axis == 0 or (axis is None and wanted[1] == given[0]) else [given[0], 1]
    if len(given) != len(wanted) or any(g not in (1, w) for g, w in zip(given, wanted, strict=True)):
        raise KernelError(f"{given} does not broadcast to {wanted}")
    if math.prod(given) == 1 and min(wanted) > 1 and len(wanted) == 2:
        raise KernelError("a broadcast widens one axis, not two")
    spans = flat(dst, math.prod(wanted)), flat(src, math.prod(given))
    _rearrange(core, *spans, lambda values: np.broadcast_to(values.reshape(given), wanted))


@instruction("transpose")
def _transpose(core: Core, dst: Any, src: Any) -> None:
    if region(src).extents != [16, 16] or region(src).buffer.type.itemsize != 2:
        raise KernelError("the interpreter transposes only a 16 x 16 tile of a 16-bit type")
    _rearrange(core, flat(dst), flat(src), lambda values: values.reshape(16, 16).T)


@instruction("gather")
def _gather(core: Core, dst: Any, src: Any, src_offset: Any, src_base_addr: Any) -> None:
    count = min(flat(dst).count, flat(src_offset).count)
    offsets, taint = core.read(flat(src_offset, count), "v")
    if taint:
        raise core.unwritten(taint.origin, "it gives the offsets of a gather")
    indices = (offsets.view(np.uint32) + np.int64(int(src_base_addr))) // region(src).buffer.type.itemsize
    _rearrange(core, flat(dst, count), flat(src, int(indices.max()) + 1), lambda values: values[indices])


@instruction("gather_mask")
def _gather_mask(core: Core, dst: Any, src: Any, src1Pattern: Any) -> None:
    source = flat(src)
    if not isinstance(src1Pattern, str):
        raise KernelError("the interpreter has only the fixed patterns of gather_mask", 'such as "P0101"')
    kept = np.resize([digit == "1" for digit in reversed(src1Pattern[1:])], source.count)
    _rearrange(core, flat(dst, int(kept.sum())), source, lambda values: values[kept])


@instruction("arith_progression")
def _progression(core: Core, buffer: Any, first_value: Any, diff_value: Any, count: Any) -> None:
    target = flat(buffer, int(count))
    core.write(target, "v", value(first_value) + value(diff_value) * np.arange(target.count))


@instruction("createvecindex")
def _create_index(core: Core, dst: Any, firstValue: Any) -> None:
    _progression(core, dst, firstValue, 1, flat(dst).count)


@instruction("topk")
def _topk(core: Core, dst: Any, src: Any, K: Any, actual_num: Any) -> None:
    """Pairs of a value and its index, largest first."""
    values, taint = core.read(flat(src, int(actual_num)), "v")
    values = np.pad(values, (0, max(0, int(K) - len(values))), constant_values=-np.inf)
    order = np.argsort(-values, kind="stable")[: int(K)]
    pairs = np.stack([values[order], order], 1).ravel()
    core.write(flat(dst, len(pairs)), "v", pairs, taint and taint._replace(mask=np.True_))


@instruction("sort")
def _sort(core: Core, dst: Any, src: Any, actual_num: Any) -> None:
    _topk(core, dst, src, -(-int(actual_num) // 32) * 32, actual_num)


def _reduction(name: str, function: np.ufunc) -> None:
    @instruction(name, REDUCTIONS)
    def reduce(
        core: Core,
        buffer: Any,
        out: Any,
        dim: int = -1,
        *more: Any,
        clear: bool = True,
        real_shape: Any = None,
    ) -> None:
        for extra in more:
            clear, real_shape = (extra, real_shape) if isinstance(extra, bool) else (clear, extra)
        extents = region(buffer).extents
        axis = 1 if len(extents) == 1 else dim % 2
        rows, pitch = [1, *extents][-2:]
        source, cols = flat(buffer), pitch
        if real_shape:
            rows, cols = int(real_shape[0]) or rows, int(real_shape[1]) or cols
            pitch = pitch if core.launch.options.pto else cols
        _check_types(core, name, FLOATS, source, target := flat(out, (cols, rows)[axis]))
        if (
            name == "reduce_sum"
            and source.buffer.type_name == "float16"
            and clear
            and (cols > 128 or not axis)
        ):
            core.doubt("a float16 sum covers only rows of up to 128 elements", "reduce in float32")
        values, taint = core.read(Span(source.buffer, source.start, cols, rows, pitch), "v")
        result = function.reduce(values.astype(np.float32, copy=False), axis)
        taint = taint and taint._replace(mask=taint.mask.any(axis))
        if not clear:
            before, own = core.read(target, "v")
            result, taint = function(before, result), merge(taint, own)
        core.write(target, "v", result, taint)


_reduction("reduce_sum", np.add)
_reduction("reduce_max", np.maximum)
_reduction("reduce_min", np.minimum)
