"""An operator in torch: `torch.ops.NAMESPACE.NAME`, and a private form of it that writes into `out=`."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import is_grad_enabled
from torch._C import _any_requires_grad, _AutoDispatchBelowAutograd
from torch.compiler import is_dynamo_compiling

from ..model import Attr
from . import torch_names
from .results import OUT, fresh_outputs, result_keywords
from .signature import SHARED_NAMESPACE, signature
from .torch_kernels import Kernels, Registrable
from .torch_native import open_native

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


class TorchFunction:
    """The torch side of a function. torch.compile traces `call`, so that holds only plain Python.

    The operator of a wheel never displaces another, and also answers under `opreg` if that name is free.
    """

    def __init__(
        self, owner: Registrable, namespace: str, native_files: Sequence[Path], *, shipped: bool
    ) -> None:
        operator = owner.manifest.operator
        self.tensor_type = torch.Tensor
        name = operator.name
        self._is_list = [isinstance(p, Attr) and p.type == "ints" for p in owner.parameters]
        self._count = len(fresh_outputs(operator))
        native = open_native(owner.manifest, native_files)
        self.native_ran_last = ran = ctypes.c_bool(False)
        self._plain = Kernels(owner, native, ran, into=False)
        self._into = Kernels(owner, native, ran, into=True)
        self._bindings = [self._plain, self._into]
        # A call that has written nothing can be tried again, so it may go to torch before its arguments are bound.
        self._most_unbound = 0 if operator.in_place else len(owner.parameters)
        self._schema = torch._C.parse_schema(f"{namespace}::{name}{self._plain.schema}")
        self._own_keywords = frozenset(result_keywords(operator))
        self._takes_shape = signature(operator).takes_normalized_shape
        displaced = None if shipped else torch_names.holder(namespace, name)
        if displaced or torch_names.is_free(namespace, name):
            if displaced:
                _displace(displaced, self._plain)
            torch_names.claim(namespace, name, self._plain)
        else:
            message = f"torch.ops.{namespace}.{name} is taken, so this {name} is only a function"
            warnings.warn(f"{message}; choose another namespace=", stacklevel=2)
            torch_names.claim_private(namespace, name, self._plain)
        if OUT in result_keywords(operator):
            torch_names.claim_private(namespace, f"{name}_out", self._into)
        if shipped and torch_names.is_free(SHARED_NAMESPACE, name):
            self._bindings.append(Kernels(owner, native, ran, into=False))
            torch_names.claim(SHARED_NAMESPACE, name, self._bindings[-1])

    @property
    def is_native(self) -> bool:
        return bool(self._plain.kernel and self._plain.kernel.is_registered)

    def native_evidence(self) -> str | None:
        runtimes = (each.kernel.acl for each in self._bindings if each.kernel)
        return next((acl.evidence() for acl in runtimes if acl), None)

    def call_unbound(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The result of a plain call, or None for one that must be bound first. That also explains a mistake."""
        if (
            is_dynamo_compiling()
            or not 0 < len(args) <= self._most_unbound
            or type(args[0]) not in _PLAIN_TYPES
        ):
            return None
        if kwargs and not self._own_keywords.isdisjoint(kwargs):
            return None
        if self._takes_shape and len(args) > 1 and type(args[1]) not in _PLAIN_TYPES:
            return None
        try:
            # As _dispatch, whose frame would add a twentieth to the call.
            if is_grad_enabled() and _any_requires_grad(*args, **kwargs):
                return self._plain.invoke(*args, **kwargs)
            with _AutoDispatchBelowAutograd():
                return self._plain.invoke(*args, **kwargs)
        except (TypeError, ValueError):
            return None
        except RuntimeError:
            if _fits(self._schema, args, kwargs):
                raise  # not torch's refusal of the arguments, but a failure, which may not come a second time
            return None

    def call(self, args: list[Any], out: Sequence[Any], dtype: Any) -> list[Any]:
        """The outputs that are not updated in place."""
        if dtype is not None and not isinstance(dtype, torch.dtype):
            raise TypeError(f"with torch tensors, dtype must be a torch.dtype, not {dtype!r}")
        # torch takes one number for a list, but not one symbol.
        args = [
            [each] if is_list and isinstance(each, (int, torch.SymInt)) else each
            for is_list, each in zip(self._is_list, args, strict=True)
        ]
        if out:
            _dispatch(self._into.torch_op, [*args, *out])
            return list(out)
        made = _dispatch(self._plain.torch_op, args if dtype is None else [*args, dtype])
        if self._count == 1:
            return [made]
        return list(made or ())


def _fits(parsed: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    try:
        return bool(torch._C._check_schema_allow_fake_script_object(parsed, *args, **kwargs))
    except RuntimeError:
        return False


def _dispatch(op: Any, args: Sequence[Any]) -> Any:
    """A call that needs no gradient goes past the autograd kernel, which is Python and takes longer than the rest."""
    if is_dynamo_compiling() or (is_grad_enabled() and _any_requires_grad(*args)):
        return op(*args)
    with _AutoDispatchBelowAutograd():
        return op(*args)


def _displace(old: Any, new: Kernels) -> None:
    """Let the function that held a name keep its own build, and drop the graphs that were compiled for that."""
    if hasattr(old, "retire"):
        old.retire()
        stale = old.traced and old.digest != new.digest
    else:  # of a wheel from before there were namespaces
        old.function.torch_op = old.run
        stale = True
    if stale:
        torch.compiler.reset()
