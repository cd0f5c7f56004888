"""The interpreter under the name `tilelang`."""

from __future__ import annotations

import contextlib
import enum
import functools
import importlib
import inspect
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

from opreg.errors import suggest

from ..dialect import PASS_KEYS, platform
from .faults import KernelError, MissingError
from .kernels import JITKernel
from .language import PRIMITIVES
from .machine import Machine
from .numbers import numpy_type
from .tile import INSTRUCTIONS

_OTHER_PASS_KEYS = {
    "TIR_MERGE_STATIC_SMEM": "tir.merge_static_smem",
    "TIR_DISABLE_VECTORIZE": "tir.disable_vectorize",
    "TL_DISABLE_SAFE_MEMORY_ACCESS": "tl.disable_safe_memory_legalize",
}


def module(name: str, label: str = "", /, **members: Any) -> ModuleType:
    """A module that names what it lacks."""

    def missing(member: str) -> None:
        if member.startswith("__"):
            raise AttributeError(member)
        raise MissingError(f"the interpreter has no {label or name}.{member}", suggest(member, members))

    made = ModuleType(name)
    vars(made).update(members, __getattr__=missing, __path__=[])
    return made


class DataType(str):
    @property
    def bits(self) -> int:
        return int(8 * numpy_type(self).itemsize)


def _nothing(*_: Any, **__: Any) -> None:
    """The interpreter has no cache to clear, and no layouts to choose."""


def _do_bench(function: Callable[[], Any], *_: Any, **__: Any) -> float:
    """A time on the host says nothing about a device, so none is given."""
    return math.nan


def _jit(machine: Machine, func: Any = None, **options: Any) -> Any:
    if func is None:
        return functools.partial(_jit, machine, **options)

    @functools.wraps(func)
    def build(*arguments: Any, **keywords: Any) -> JITKernel:
        return JITKernel(machine, func(*arguments, **keywords), **options)

    return build


def _autotune(func: Any = None, *, configs: Any, **options: Any) -> Any:
    """Runs every configuration against `ref_prog`. With no times to compare, it keeps the first."""
    if func is None:
        return functools.partial(_autotune, configs=configs, **options)

    @functools.wraps(func)
    def tune(*arguments: Any, **keywords: Any) -> JITKernel:
        listed = configs(arguments, tuple(sorted(keywords.items()))) if callable(configs) else configs
        if not listed:
            raise KernelError("there is no configuration to tune", "get_configs must leave at least one")
        if set(listed[0]) & set(inspect.signature(func).bind_partial(*arguments, **keywords).arguments):
            listed = [{}]
        kernels: list[JITKernel] = [func(*arguments, **keywords, **config) for config in listed]
        for kernel in kernels:
            _try(kernel, options)
        kernels[0].tuner_result = {"config": listed[0], "latency": math.nan, "ref_latency": math.nan}
        return kernels[0]

    return tune


def _try(kernel: JITKernel, options: Mapping[str, Any]) -> None:
    if not options.get("supply_prog"):
        return
    torch = importlib.import_module("torch")
    described = [
        SimpleNamespace(
            shape=getattr(each, "shape", ()),
            dtype=getattr(torch, str(numpy_type(getattr(each, "dtype", each)))),
        )
        for each in kernel.inputs.values()
    ]
    inputs = options["supply_prog"](described)
    result = kernel(*inputs)
    if options.get("ref_prog") and not options.get("skip_check"):
        tolerance = {key: options.get(key, 1e-2) for key in ("rtol", "atol")}
        torch.testing.assert_close(result, options["ref_prog"](*inputs), **tolerance)


@contextlib.contextmanager
def installed(machine: Machine) -> Iterator[None]:
    """Make `import tilelang` give the interpreter, for a while."""
    kernel = functools.partial(JITKernel, machine)
    target = module("tilelang.utils.target", determine_platform=lambda *_: platform(machine.soc))
    parts = {
        "language": module(
            "tilelang.language", "T", tile=module("tile", "T.tile", **INSTRUCTIONS), **PRIMITIVES
        ),
        "cache": module("tilelang.cache", clear_cache=_nothing),
        "math": module("tilelang.math", next_power_of_2=lambda x: 1 << (x - 1).bit_length()),
        "profiler": module("tilelang.profiler", do_bench=_do_bench),
        "intrinsics": module("tilelang.intrinsics", make_zn_layout=_nothing, make_nz_layout=_nothing),
        "utils": module("tilelang.utils", target=target),
    }
    top = module(
        "tilelang",
        jit=functools.partial(_jit, machine),
        compile=kernel,
        JITKernel=JITKernel,
        autotune=_autotune,
        PassConfigKey=enum.Enum("PassConfigKey", {**PASS_KEYS, **_OTHER_PASS_KEYS}, type=str),
        DataType=DataType,
        cdiv=PRIMITIVES["ceildiv"],
        disable_cache=_nothing,
        enable_cache=_nothing,
        **parts,
    )
    ours = {each.__name__: each for each in (top, target, *parts.values())}
    real = {name: sys.modules[name] for name in ours if name in sys.modules}
    sys.modules.update(ours)
    try:
        yield
    finally:
        for name in ours:
            del sys.modules[name]
        sys.modules.update(real)
