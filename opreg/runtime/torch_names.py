"""Who answers under each name of `torch.ops`. Every wheel has its own copy of this module, so the record is in torch.

A namespace's `_slots` holds, by name, the `schema` and the `binding` that answers. Wheels of every version read and
replace those, and set `binding.function.torch_op` of the binding that they displace.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, Protocol

import torch

from . import torch_autograd

_DEVICES = {"CPU": "cpu", "PrivateUse1": "npu"}  # by the ends of their dispatch keys


class Binding(Protocol):
    """What answers a torch operator. `mutated` names the arguments that it writes, by place."""

    schema: str
    mutated: Mapping[int, str]
    torch_op: Any

    def run(self, *args: Any) -> Any: ...

    def meta(self, *args: Any) -> Any: ...

    def autocast(self, device_type: str, *args: Any) -> list[Any]: ...


def is_free(namespace: str, name: str) -> bool:
    return not hasattr(getattr(torch.ops, namespace), name)


def holder(namespace: str, name: str) -> Any:
    """The binding that answers under a name, if that is an operator of opreg's."""
    slot = _slots(namespace).get(name)
    return slot and slot.binding


def claim_private(namespace: str, name: str, binding: Binding) -> None:
    """Answer under a name that nothing else has, or will ask for."""
    names = (f"_{name}_{number}" for number in itertools.count(1))
    claim(namespace, next(each for each in names if is_free(namespace, each)), binding)


def claim(namespace: str, name: str, binding: Binding) -> None:
    """Make `torch.ops.NAMESPACE.NAME` call the binding from now on, and set its `torch_op`."""
    slots = _slots(namespace)
    slot = slots.get(name)
    if not slot or slot.schema != binding.schema or not hasattr(slot, "differentiates"):
        slot = slots[name] = SimpleNamespace(schema=binding.schema, autocasts=True, differentiates=True)
        _define(namespace, name, slot, binding.mutated)
    slot.binding = binding
    binding.torch_op = getattr(getattr(torch.ops, namespace), name).default


def _slots(namespace: str) -> dict[str, Any]:
    slots: dict[str, Any] = vars(getattr(torch.ops, namespace)).setdefault("_slots", {})
    return slots


def _define(namespace: str, name: str, slot: SimpleNamespace, mutated: Mapping[int, str]) -> None:
    definition = torch.library.custom_op(
        f"{namespace}::{name}",
        lambda *args: slot.binding.run(*args),
        mutates_args=sorted(mutated.values()),
        schema=slot.schema,
    )
    definition.register_fake(lambda *args: slot.binding.meta(*args))
    # The namespace caches what it has looked up, which may be an earlier operator of that name.
    vars(getattr(torch.ops, namespace)).pop(name, None)
    op = getattr(getattr(torch.ops, namespace), name).default
    shown = f"torch.ops.{namespace}.{name}"
    torch_autograd.define_refusal()
    # What is added to the definition's own library ends with it, when the name is defined again.
    library = definition._lib
    # The binding of an older wheel has no `gradient`.
    kernel = torch_autograd.autograd_kernel(
        op, shown, mutated, lambda: getattr(slot.binding, "gradient", None)
    )
    for key in (*_DEVICES, "Meta"):
        library.impl(name, kernel, f"Autograd{key}")
    for key in _DEVICES:
        library.impl(name, partial(_autocast, op, slot, key), f"Autocast{key}")


def _autocast(op: Any, slot: SimpleNamespace, key: str, *args: Any) -> Any:
    keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, f"Autocast{key}"))
    with torch._C._ExcludeDispatchKeyGuard(keys):
        if hasattr(slot.binding, "autocast"):  # that of an older wheel has none
            return op(*slot.binding.autocast(_DEVICES[key], *args))
        return op(*args)
