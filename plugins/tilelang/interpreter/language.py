"""`tilelang.language`: the structure of a kernel, and the table of every primitive."""

# Parameters keep TileLang's names, as kernels may pass them by keyword.
# ruff: noqa: A002

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import copies, cube, scalars, sync, tile
from .buffers import L0A, L0B, L0C, L1, UB, VAR, Buffer
from .cores import CUBE, SURVEY, VECTOR, current
from .faults import KernelError, here
from .launch import Grid
from .links import settle, tracked
from .operands import Handle, Ref
from .parse import translate
from .scalars import value


class Tensor(NamedTuple):
    """The annotation of a parameter in global memory."""

    shape: Any
    dtype: Any = "float32"


class PrimFunc:
    """A parsed kernel. `parameters` holds a Tensor or a scalar type for each name."""

    def __init__(self, function: Any, scope: dict[str, Any]) -> None:
        self.site = here()
        self.parameters = inspect.get_annotations(function, locals=scope, eval_str=True)
        self.parameters.pop("return", None)
        for name in inspect.signature(function).parameters:
            if not isinstance(self.parameters.get(name), Tensor | scalars.ScalarType):
                raise KernelError(
                    f"the parameter {name} has no type", "annotate it with T.Tensor(shape, dtype)"
                )
        self.run, self.has_cube = translate(function, HELPERS)


def _prim_func(function: Any) -> PrimFunc:
    return PrimFunc(function, dict(sys._getframe(1).f_locals))


def _macro(function: Any = None, *, hygienic: bool = True) -> Any:
    if function is None:
        return _macro
    translated = functools.cache(lambda: translate(function, HELPERS)[0])

    def expand(*arguments: Any, **keywords: Any) -> Any:
        core = current()
        outer, core.macros = core.macros, (*core.macros, here().offset)
        try:
            return translated()(*arguments, **keywords)
        finally:
            core.macros = outer

    return expand


def _kernel(*blocks: Any, threads: Any = None, is_npu: bool = False, pipeline: bool = False) -> Grid:
    if not is_npu or len(blocks) != 1:
        raise KernelError("this is not TileLang-Ascend's launch", "write T.Kernel(blocks, is_npu=True)")
    if int(blocks[0]) < 1:
        remedy = "no core would run, and the outputs would stay unwritten: round up, with T.ceildiv"
        raise KernelError(f"zero-block launch: the grid has {int(blocks[0])} blocks", remedy)
    return Grid(int(blocks[0]), threads[0] if isinstance(threads, list | tuple) else threads)


@contextlib.contextmanager
def _scope(name: str) -> Iterator[bool]:
    if name not in (CUBE, VECTOR):
        raise KernelError(
            f'unknown scope "{name}"', 'write "C" for the cube core, or "V" for the vector cores'
        )
    core = current()
    outer, core.scope = core.scope, name
    try:
        yield core.side in (name, SURVEY)
    finally:
        core.scope = outer


def _let(bound: Any, name: str) -> Any:
    """An assignment names a new buffer, and loads an element there and then."""
    if isinstance(bound, Buffer) and bound.name == "a buffer":
        bound.name = name
    return bound.get() if isinstance(bound, Ref) and bound.is_point else bound


def _choose(condition: Any, chosen: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    if isinstance(condition := value(condition), np.ndarray):
        return scalars.if_then_else(condition, chosen(), otherwise())
    return value(chosen() if condition else otherwise())


def _serial(start: Any, stop: Any = None, *_: Any, **__: Any) -> range:
    """Also `T.Pipelined`, whose overlap must not change the result."""
    return range(start) if stop is None else range(start, stop)


def _grid(*extents: Any) -> Iterable[Any]:
    return range(extents[0]) if len(extents) == 1 else itertools.product(*map(range, extents))


def _parallel(extents: tuple[int, ...], whole: bool) -> Iterator[Any]:
    core = current()
    if core.side != VECTOR or min(extents) < 1:
        return
    if not core.parallel:  # no barrier can stand inside, so the whole loop is one statement
        core.pipes.begin_statement()
    outer, core.parallel = core.parallel, core.parallel + len(extents)
    try:
        if not whole:
            yield from _grid(*extents)
            return
        axes = np.indices((*extents, *[1] * outer), sparse=True)[: len(extents)]
        yield axes[0] if len(axes) == 1 else axes
    finally:
        core.parallel = outer


def _together(*extents: Any) -> list[Any]:
    """A scalar loop whose passes are independent."""
    sizes = [int(each) for each in extents]
    axes = (
        np.indices((*sizes, *[1] * current().parallel), sparse=True)[: len(sizes)] if min(sizes) > 0 else ()
    )
    return list(axes) if len(axes) < 2 else [axes]


def _persistent(domain: list[Any], wave_size: Any, index: Any, group_size: int = 8) -> Iterator[Any]:
    """The tiles of one core, walked in groups of columns."""
    *leading, last = map(int, domain)
    group, total = min(group_size, last), math.prod(leading) * last
    for number in range(int(index), total, int(wave_size)):
        rest, column = divmod(number, group)
        band, rest = divmod(rest, math.prod(leading))
        yield (*map(int, np.unravel_index(rest, leading)), band * group + column) if leading else number


def _swizzle(
    cid: Any,
    m: int,
    n: int,
    k: int,
    block_m: int,
    block_n: int,
    off: int = 1,
    dir: int = 0,
    in_loop: bool = False,
) -> int:
    """CATLASS's order of tiles: bands of `off` rows (or columns), walked to and fro."""
    rows, cols = m // block_m, n // block_n
    if int(cid) >= rows * cols:
        return int(cid)
    across, along = (cols, rows) if dir else (rows, cols)
    band, inside = divmod(int(cid), off * along)
    step, lane = divmod(inside, min(off, across - band * off))
    a, b = band * off + lane, along - step - 1 if band % 2 else step
    return b * cols + a if dir else a * cols + b


def _allocator(memory: str) -> Callable[..., Buffer]:
    return lambda shape, dtype: Handle(shape, dtype, memory)


def _alloc_var(dtype: str, *given: Any, scope: str = "local.var", init: Any = None) -> Buffer:
    variable = Handle(1, dtype, VAR)
    variable[0] = next((each for each in (*given, init) if each is not None and not isinstance(each, str)), 0)
    return variable


def _annotate_address(addresses: dict[Buffer, Any]) -> None:
    for buffer, address in addresses.items():
        buffer.address = int(address)


def _is_printing() -> bool:
    core = current()
    return core.side == (core.scope or VECTOR)


def _printf(text: str, *arguments: Any) -> None:
    if _is_printing():
        shown = tuple((each.address or 0) if isinstance(each, Buffer) else value(each) for each in arguments)
        print(text.replace("%p", "0x%x") % shown, end="")


def _dump_tensor(tensor: Buffer, desc: int, dump_size: int, shape_info: tuple[int, ...] = ()) -> None:
    if _is_printing() and tensor.data is not None:
        print(f"DumpTensor: desc={desc}, {tensor!r}\n{tensor.data[:dump_size]}")


def _hint(*_: Any, **__: Any) -> None:
    """Advice to the compiler, which changes no result."""


HELPERS = {"let": _let, "choose": _choose, "loop": tracked, "parallel": _parallel, "together": _together}

PRIMITIVES: dict[str, Any] = {
    **scalars.FUNCTIONS,
    **tile.REDUCTIONS,
    "Tensor": Tensor,
    "Buffer": Tensor,
    "prim_func": _prim_func,
    "macro": _macro,
    "Kernel": _kernel,
    "Scope": _scope,
    **dict.fromkeys(("serial", "unroll", "Pipelined"), _serial),
    "grid": _grid,
    "Parallel": lambda *extents, coalesced_width=None: tuple(map(int, extents)),
    "Persistent": _persistent,
    "use_swizzle": _swizzle,
    "alloc_ub": _allocator(UB),
    **{f"alloc_{memory}": _allocator(memory) for memory in (L1, L0A, L0B, L0C)},
    "alloc_shared": lambda shape, dtype: settle(Handle(shape, dtype, UB), fragment=False),
    "alloc_fragment": lambda shape, dtype: settle(Handle(shape, dtype, L0C), fragment=True),
    "alloc_var": _alloc_var,
    "annotate_address": _annotate_address,
    **dict.fromkeys(("annotate_layout", "func_attr"), _hint),
    "printf": _printf,
    "dump_tensor": _dump_tensor,
    "gemm_v0": cube.gemm_v0,
    "mma": cube.mma,
    **{
        name: getattr(copies, name)
        for name in ("copy", "reinterpretcast", "shmem_put_nbi", "shmem_ub_put_nbi")
    },
    **{name: getattr(sync, name) for name in ("barrier_all", "pipe_barrier", "sync_all")},
    **{name: getattr(sync, name) for name in ("set_flag", "wait_flag", "set_cross_flag", "wait_cross_flag")},
}
