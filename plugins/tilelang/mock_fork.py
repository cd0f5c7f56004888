"""A MOCK of the fork's lowering, used only under the layout fixture.

It gives lower.py the few objects that it asks TileLang for. The source that comes out has the fork's `call`,
which runs the script on the interpreter. That tests the steps, the host code and the order of the arguments.
It says nothing about what the fork makes of a kernel.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jinja2
import numpy as np

from opreg.expressions import cpp_string
from opreg.hardware import DEFAULT_SOCS

from .interpreter import package
from .interpreter.kernels import JITKernel, dimensions
from .interpreter.language import PrimFunc, Tensor
from .interpreter.machine import Machine
from .interpreter.numbers import numpy_type
from .interpreter.scalars import Symbol
from .lowering import lower, scripts

_TO_DEVICE, _TO_HOST = 1, 2


def _symbols(function: PrimFunc) -> list[str]:
    """In the order of the fork's `call`: as they first stand alone in a shape."""
    tensors = [kind for kind in function.parameters.values() if isinstance(kind, Tensor)]
    return list(
        dict.fromkeys(e.name for t in tensors for e in dimensions(t) if isinstance(e, Symbol) and e.name)
    )


class _Function:
    """A PrimFunc, as TVM shows one."""

    def __init__(self, function: PrimFunc) -> None:
        self.function, self.params = function, list(function.parameters)
        self.buffer_map = {
            name: SimpleNamespace(name=name, dtype=numpy_type(kind.dtype), shape=dimensions(kind))
            for name, kind in function.parameters.items()
            if isinstance(kind, Tensor)
        }

    def with_attr(self, *_: str) -> _Function:
        return self


def _source(request: str, shown: _Function, **_: str) -> SimpleNamespace:
    kinds = shown.function.parameters
    parameters = [
        ("uint8_t*", f"{n}_handle")
        if isinstance(k, Tensor)
        else ("float" if "float" in str(k) else f"{k}_t", n)
        for n, k in kinds.items()
    ]
    parameters += [("int64_t", name) for name in _symbols(shown.function)]
    opening = cpp_string(f"import {__package__}.mock_fork as mock; mock.call({request!r}")
    template = jinja2.Template(
        (Path(__file__).parent / "templates/mock.cpp.j2").read_text(), trim_blocks=True
    )
    return SimpleNamespace(kernel_source=template.render(parameters=parameters, opening=opening) + "\n")


@contextlib.contextmanager
def _fork(request: str) -> Iterator[Any]:
    with package.installed(Machine(DEFAULT_SOCS[0])):
        tilelang: Any = sys.modules["tilelang"]
        parse = tilelang.language.prim_func
        tilelang.language.prim_func = lambda function: _Function(parse(function))
        tilelang.engine = SimpleNamespace(lower=functools.partial(_source, request))
        passes = SimpleNamespace(PassContext=lambda opt_level, config: contextlib.nullcontext())
        tilelang.tvm = SimpleNamespace(transform=passes)
        yield tilelang


@functools.cache
def _kernel(request: str) -> JITKernel:
    with _fork(request) as tilelang:
        shown, options = lower.build(tilelang, json.loads(request), scripts)
    return JITKernel(Machine(DEFAULT_SOCS[0]), shown.function, **options)


def call(request: str, memcpy: int, *arguments: Any) -> None:
    """What the mock's `call` does. `memcpy` is the address of aclrtMemcpy."""
    size, pointer = ctypes.c_size_t, ctypes.c_void_p
    copy = ctypes.CFUNCTYPE(ctypes.c_int, pointer, size, pointer, size, ctypes.c_int)(memcpy)
    kernel = _kernel(request)
    kinds = kernel.prim_func.parameters
    values = dict(zip([*kinds, *_symbols(kernel.prim_func)], arguments, strict=True))
    given = {name: values[name] for name, kind in kinds.items() if not isinstance(kind, Tensor)}
    with Symbol.binding(values):
        shapes = {
            name: [int(e) for e in dimensions(kind)] for name, kind in kinds.items() if name not in given
        }
    arrays = {name: np.zeros(shape, numpy_type(kinds[name].dtype)) for name, shape in shapes.items()}
    for direction in (_TO_HOST, _TO_DEVICE):
        for name, array in arrays.items():
            ends = (
                (array.ctypes.data, values[name])
                if direction == _TO_HOST
                else (values[name], array.ctypes.data)
            )
            if math.prod(array.shape) and copy(ends[0], array.nbytes, ends[1], array.nbytes, direction):
                raise MemoryError(f"{name} has less memory than its shape {shapes[name]} takes")
        if direction == _TO_HOST:
            kernel.run(given | arrays)


if __name__ == "__main__":
    with _fork(json.dumps(json.loads(Path(sys.argv[1]).read_bytes()))):
        sys.exit(lower.main(sys.argv[1:], scripts))
