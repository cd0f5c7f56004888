"""A compiled kernel: binds a call's arrays or torch tensors to its parameters, and launches it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opreg.errors import UserError, suggest

from ..dialect import AUTO_COMBINE, AUTO_CROSS_SYNC, AUTO_SYNC, MEMORY_PLANNING, PASS_KEYS
from .buffers import GM, POISON, UNWRITTEN
from .faults import KernelError, located
from .language import PrimFunc, Tensor
from .launch import Grid, Launch
from .machine import Machine, Options
from .numbers import Array, numpy_type
from .operands import Handle
from .scalars import Symbol


def _positions(indices: int | Sequence[int] | None, count: int, keyword: str) -> list[int]:
    listed = [indices] if isinstance(indices, int) else list(indices or ())
    if any(not -count <= index < count for index in listed):
        raise KernelError(f"{keyword}={listed} is outside the kernel's {count} parameters")
    return [index % count for index in listed]


def dimensions(tensor: Tensor) -> list[Any]:
    return list(tensor.shape) if isinstance(tensor.shape, list | tuple) else [tensor.shape]


def _is_torch(argument: Any) -> bool:
    return type(argument).__module__.startswith("torch")


def _as_array(name: str, argument: Any) -> Array:
    """The caller's own memory, so that the kernel may write to it."""
    if not _is_torch(argument):
        contiguous = isinstance(argument, np.ndarray) and argument.flags.c_contiguous
    else:
        contiguous = argument.is_contiguous()
    if not contiguous:
        raise KernelError(f"{name} must be a contiguous tensor")
    if not _is_torch(argument):
        return np.asarray(argument)
    if not argument.numel():
        return np.empty(argument.shape, numpy_type(str(argument.dtype).removeprefix("torch.")))
    raw = argument.detach().reshape(-1).view(sys.modules["torch"].uint8).numpy()
    return np.asarray(
        raw.view(numpy_type(str(argument.dtype).removeprefix("torch."))).reshape(argument.shape)
    )


def _as_tensor(array: Array) -> Any:
    torch = sys.modules["torch"]
    raw = torch.from_numpy(array.reshape(-1).view(np.uint8))
    return raw.view(getattr(torch, array.dtype.name)).reshape(array.shape)


class JITKernel:
    def __init__(
        self,
        machine: Machine,
        func: PrimFunc,
        out_idx: int | Sequence[int] | None = None,
        workspace_idx: int | Sequence[int] | None = None,
        target: str = "auto",
        pass_configs: Mapping[str, Any] | None = None,
        **_: Any,
    ) -> None:
        if not isinstance(func, PrimFunc):
            raise KernelError("this gives no kernel", "a function under tilelang.jit returns a T.prim_func")
        self.prim_func = func
        self.outputs = _positions(out_idx, len(func.parameters), "out_idx")
        self.workspaces = _positions(workspace_idx, len(func.parameters), "workspace_idx")
        chosen = {getattr(key, "value", key): on for key, on in (pass_configs or {}).items()}
        for key in chosen:
            if key.startswith("tl.ascend") and key not in PASS_KEYS.values():
                raise KernelError(f'unknown pass key "{key}"', suggest(key, PASS_KEYS.values()))
        switches = [
            bool(chosen.get(PASS_KEYS[key]))
            for key in (AUTO_SYNC, AUTO_COMBINE, AUTO_CROSS_SYNC, MEMORY_PLANNING)
        ]
        self.options = Options(machine, *switches, pto=target == "pto")  # type: ignore[misc]
        self.tuner_result: dict[str, Any] = {}

    @property
    def inputs(self) -> dict[str, Any]:
        """The parameters that a caller passes."""
        made = self.outputs + self.workspaces
        return {
            name: kind for at, (name, kind) in enumerate(self.prim_func.parameters.items()) if at not in made
        }

    def get_kernel_source(self) -> str:
        return "// Interpreted: no Ascend C was generated."

    def get_tuner_result(self) -> dict[str, Any]:
        return self.tuner_result

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.inputs):
            message = f"the kernel takes {len(self.inputs)} arguments, not {len(arguments)}"
            raise KernelError(message, f"out_idx and workspace_idx leave: {', '.join(self.inputs)}")
        results = self.run(dict(zip(self.inputs, arguments, strict=True)))
        tensors = [_as_tensor(each) for each in results] if self._wants_torch(arguments) else results
        return tensors[0] if len(tensors) == 1 else tensors

    @staticmethod
    def _wants_torch(arguments: Sequence[Any]) -> bool:
        return "torch" in sys.modules and not any(isinstance(each, np.ndarray) for each in arguments)

    def run(self, given: Mapping[str, Any]) -> list[Array]:
        """Launch with arguments by name, and return the outputs that it allocated for `out_idx`.

        `given` may hold the memory for such an output, and None for an input that must not be read.
        """
        parameters = self.prim_func.parameters
        arrays = {
            name: np.empty(0, numpy_type(kind.dtype)) if given[name] is None else _as_array(name, given[name])
            for name, kind in parameters.items()
            if isinstance(kind, Tensor) and name in given
        }
        symbols: dict[str, int] = {}
        for name, array in arrays.items():
            for dimension, extent in zip(dimensions(parameters[name]), array.shape, strict=False):
                if isinstance(dimension, Symbol) and dimension.name:
                    symbols.setdefault(dimension.name, extent)
        self.prim_func.run.__globals__["_tl_launch"] = self._launch
        try:
            with Symbol.binding(symbols):
                bound = [
                    self._buffer(at, name, kind, arrays.get(name))
                    if isinstance(kind, Tensor)
                    else kind(given[name])
                    for at, (name, kind) in enumerate(parameters.items())
                ]
                self.prim_func.run(*bound)
        except UserError:
            raise
        except Exception as error:
            raise located(error, self.prim_func.site.code.co_filename) from error
        return [
            each.data.reshape(each.shape)
            for each in (bound[at] for at in self.outputs)
            if each.name not in given
        ]

    def _launch(self, grid: Grid, body: Callable[[Any], None]) -> None:
        Launch(grid, body, self.options, cube=self.prim_func.has_cube).run()

    def _buffer(self, position: int, name: str, tensor: Tensor, array: Array | None) -> Handle:
        buffer = Handle(dimensions(tensor), tensor.dtype, GM, name)
        buffer.workspace = position in self.workspaces or "workspace" in name
        if array is None:
            buffer.attach(
                np.full(buffer.nbytes, POISON, np.uint8), np.full(buffer.nbytes, UNWRITTEN, np.uint8)
            )
            return buffer
        if array.dtype != buffer.type:
            raise KernelError(f"{name} is declared {buffer.dtype}, but the argument is {array.dtype}")
        # TileLang checks no shape, so only the number of elements matters.
        buffer.size, buffer.nbytes = array.size, array.nbytes
        state = UNWRITTEN if position in self.outputs else 0 if buffer.workspace else None
        shadow = None if state is None else np.full(array.nbytes, state, np.uint8)
        buffer.attach(array.reshape(-1).view(np.uint8), shadow)
        return buffer
