"""What torch's autograd does with an operator: it calls the operator that `backward` names, or else raises.

It raises when it runs and not when it is traced, so a model whose weights want gradients can compile.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import torch


class Gradient(Protocol):
    """From a call's arguments, and the gradients of its results and then of the tensors that it wrote, those of
    its arguments."""

    def __call__(self, args: Sequence[Any], gradients: Sequence[Any]) -> list[Any]: ...


def define_refusal() -> None:
    """Define the operator that stands for a missing gradient, unless another copy of this module has."""

    def refuse(gradient: Any, name: str, shape: Any, dtype: Any) -> Any:
        remedy = "give its file a `backward`, build that too, and call it without out="
        raise RuntimeError(f"{name} has no gradient; {remedy}")

    if not hasattr(torch.ops.opreg, "_no_gradient"):
        text = "(Tensor gradient, str name, SymInt[] shape, ScalarType dtype) -> Tensor"
        definition = torch.library.custom_op("opreg::_no_gradient", refuse, mutates_args=(), schema=text)
        definition.register_fake(lambda gradient, name, shape, dtype: gradient.new_empty(shape, dtype=dtype))


def autograd_kernel(
    op: Any, name: str, mutated: Mapping[int, str], find_gradient: Callable[[], Gradient | None]
) -> Callable[..., Any]:
    """The kernel of an operator that writes the arguments at the places in `mutated`.

    torch's own would leave their history as it was, and so give the gradient of the values from before the call.
    """

    def kernel(*args: Any) -> Any:
        if not (torch.is_grad_enabled() and torch._C._any_requires_grad(*args)):
            return _untracked(op, args)
        written = [at for at in mutated if at < len(args) and args[at] is not None]
        for at in written:
            base = args[at] if args[at]._base is None else args[at]._base
            if base.is_leaf and base.requires_grad:
                raise RuntimeError(
                    f"{name} writes {mutated[at]}, a leaf that needs a gradient; call it under torch.no_grad()"
                )
        if gradient := find_gradient():
            return _with_gradient(op, gradient, written, args)
        made = _untracked(op, args)
        sources = [each for each in args if isinstance(each, torch.Tensor) and each.requires_grad]
        for tensor in (*(args[at] for at in written), *_listed(made)):
            if tensor.is_floating_point():
                _Refused.apply(tensor, name, *(each for each in sources if each is not tensor))
        return made

    return kernel


def _untracked(op: Any, args: Sequence[Any]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op(*args)


def _listed(made: Any) -> tuple[Any, ...]:
    if made is None:
        return ()
    return made if isinstance(made, tuple) else (made,)


def _with_gradient(op: Any, gradient: Gradient, written: Sequence[int], args: Sequence[Any]) -> Any:
    """The gradient needs the values from before the call, so the operator works on copies of what it writes."""
    before = [each.clone() if at in written else each for at, each in enumerate(args)]
    results = _Differentiated.apply(op, gradient, written, *before)
    count = len(results) - len(written)
    for at, after in zip(written, results[count:], strict=True):
        args[at].copy_(after)
    return results[0] if count == 1 else results[:count] or None


class _Differentiated(torch.autograd.Function):  # type: ignore[misc]
    """A call that changes no argument. It gives the results, then the new values of what the operator writes."""

    @staticmethod
    def forward(ctx: Any, op: Any, gradient: Gradient, written: Sequence[int], *args: Any) -> tuple[Any, ...]:
        ctx.gradient = gradient
        ctx.others = [None if isinstance(each, torch.Tensor) else each for each in args]
        ctx.save_for_backward(*(each if isinstance(each, torch.Tensor) else None for each in args))
        working = [each.clone() if at in written else each for at, each in enumerate(args)]
        return (*_listed(_untracked(op, working)), *(working[at] for at in written))

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        args = [
            other if tensor is None else tensor
            for tensor, other in zip(ctx.saved_tensors, ctx.others, strict=True)
        ]
        found = zip(ctx.gradient(args, gradients), ctx.needs_input_grad[3:], strict=True)
        return (None, None, None, *(each if needed else None for each, needed in found))


class _Refused(torch.autograd.Function):  # type: ignore[misc]
    """Records that an operator with no gradient has written a tensor, from these sources."""

    @staticmethod
    def forward(ctx: Any, tensor: Any, name: str, *sources: Any) -> Any:
        ctx.operator = name
        ctx.inputs = [(tensor.shape, tensor.dtype), None, *((each.shape, each.dtype) for each in sources)]
        ctx.mark_dirty(tensor)
        return tensor

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        return tuple(
            torch.ops.opreg._no_gradient(gradient, ctx.operator, *each) if needed else None
            for each, needed in zip(ctx.inputs, ctx.needs_input_grad, strict=True)
        )
