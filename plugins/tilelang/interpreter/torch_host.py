"""Lets a script's host side run on CPU torch: the device "npu" becomes the CPU."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch

from opreg.hardware import Soc

from .package import module

_PRODUCTS = {"matmul", "__matmul__", "mm", "bmm", "einsum"}


def _is_npu(argument: Any) -> bool:
    return isinstance(argument, str) and argument.partition(":")[0] == "npu"


class _OnCpu(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        args = ["cpu" if _is_npu(each) else each for each in args]
        kwargs = {key: "cpu" if _is_npu(each) else each for key, each in (kwargs or {}).items()}
        types = {each.dtype for each in args if isinstance(each, torch.Tensor)}
        if getattr(func, "__name__", "") in _PRODUCTS and types in ({torch.float16}, {torch.bfloat16}):
            # The cube accumulates in float32, which is also far quicker on most CPUs.
            wide = [each.float() if isinstance(each, torch.Tensor) else each for each in args]
            return func(*wide, **kwargs).to(*types)
        return func(*args, **kwargs)


def _swiglu(x: Any, dim: int = -1) -> Any:
    gate, up = x.float().chunk(2, dim)
    return (torch.nn.functional.silu(gate) * up).to(x.dtype)


def _gradient(function: Callable[[Any], Any], grad: Any, x: Any) -> Any:
    with torch.enable_grad():
        leaf = x.detach().float().requires_grad_()
        y = function(leaf)
        # A kernel gets only an address, and one upstream example passes more gradient than there is output.
        return torch.autograd.grad(y, leaf, grad.float().flatten()[: y.numel()].view_as(y))[0].to(x.dtype)


# The operators of torch_npu that upstream's examples use as references, and that have a plain definition.
_OPERATORS = {
    "npu_swiglu": _swiglu,
    "npu_swiglu_backward": lambda grad, x, dim=-1: _gradient(lambda leaf: _swiglu(leaf, dim), grad, x),
    "npu_gelu_backward": lambda grad, x, approximate="none": _gradient(
        lambda leaf: torch.nn.functional.gelu(leaf, approximate=approximate), grad, x
    ),
}


@functools.cache
def install(soc: Soc) -> None:
    properties = SimpleNamespace(
        name=soc.name, cube_core_num=soc.cube_cores, vector_core_num=soc.vector_cores
    )
    torch.npu = module(
        "torch.npu",
        **dict.fromkeys(("synchronize", "set_device", "empty_cache", "manual_seed"), lambda *_, **__: None),
        is_available=lambda: True,
        current_device=lambda: 0,
        device_count=lambda: 1,
        get_device_name=lambda *_: soc.name,
        get_device_properties=lambda *_: properties,
    )
    torch.Tensor.npu = torch.nn.Module.npu = lambda self, *_, **__: self
    set_default_device = torch.set_default_device
    torch.set_default_device = lambda device: None if _is_npu(str(device)) else set_default_device(device)
    torch.ops.npu = module("torch.ops.npu", **_OPERATORS)
    sys.modules["torch_npu"] = module("torch_npu", npu=torch.npu, **_OPERATORS)
    _OnCpu().__enter__()
