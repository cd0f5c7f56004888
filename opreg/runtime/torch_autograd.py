"""Makes `backward` through an operator raise. It raises when it runs and not when it is traced, so a model whose
weights want gradients can compile."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch


def define_refusal() -> None:
    """Define the operator that stands for a missing gradient, unless another copy of this module has."""

    def refuse(gradient: Any, name: str, shape: Any, dtype: Any) -> Any:
        raise RuntimeError(f"{name} has no gradient; wrap it in a torch.autograd.Function")

    if not hasattr(torch.ops.opreg, "_no_gradient"):
        text = "(Tensor gradient, str name, SymInt[] shape, ScalarType dtype) -> Tensor"
        definition = torch.library.custom_op("opreg::_no_gradient", refuse, mutates_args=(), schema=text)
        definition.register_fake(lambda gradient, name, shape, dtype: gradient.new_empty(shape, dtype=dtype))


def remember(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.inputs = [(each.shape, each.dtype) if isinstance(each, torch.Tensor) else None for each in inputs]


def backward(name: str, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
    return tuple(
        torch.ops.opreg._no_gradient(gradients[0], name, *each) if needed else None
        for each, needed in zip(ctx.inputs, ctx.needs_input_grad, strict=False)
    )


class _Written(torch.autograd.Function):  # type: ignore[misc]
    """Records that an operator has written a tensor, from these sources."""

    @staticmethod
    def forward(ctx: Any, tensor: Any, name: str, *sources: Any) -> Any:
        ctx.operator = name
        remember(ctx, (tensor, name, *sources), tensor)
        ctx.mark_dirty(tensor)
        return tensor

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        return backward(ctx.operator, ctx, gradient)


def mutating_kernel(op: Any, name: str, mutated: Mapping[int, str]) -> Callable[..., Any]:
    """The autograd kernel of an operator that writes the arguments at these places.

    torch's own leaves their history as it was, and so gives the gradient of the values from before the call.
    """

    def kernel(*args: Any) -> Any:
        sources = [each for each in args if isinstance(each, torch.Tensor) and each.requires_grad]
        written = {key: args[at] for at, key in mutated.items() if at < len(args) and args[at] is not None}
        tracked = bool(sources) and torch.is_grad_enabled()
        for key, tensor in written.items():
            base = tensor if tensor._base is None else tensor._base
            if tracked and base.is_leaf and base.requires_grad:
                raise RuntimeError(
                    f"{name} has no gradient, and writes {key}, a leaf that needs one; call it under torch.no_grad()"
                )
        with torch._C._AutoDispatchBelowAutograd():
            made = op(*args)
        if tracked:
            for tensor in (*written.values(), *(made if isinstance(made, tuple) else [made])):
                if tensor is not None and tensor.is_floating_point():
                    _Written.apply(tensor, name, *(each for each in sources if each is not tensor))
        return made

    return kernel
