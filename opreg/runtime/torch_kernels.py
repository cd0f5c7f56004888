"""The Python kernels of one torch operator: for real tensors, for tracing, for autocast and for autograd."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import inspect
import json
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Protocol

import torch

from ..hardware import DType
from ..model import GRADIENT, Attr, Tensor
from ..values.arrays import Array, numpy_dtype
from . import torch_names
from .acl import Acl
from .calling import check_names, matching_variants, plan_call, python_errors
from .exclusive import exclusive_call
from .launcher import Call, library_refusal
from .library import Library
from .manifest import Manifest
from .overlap import refuse_overlap
from .resolved import operator_to_json
from .results import DTYPE, check_out_shapes, fresh_outputs, result_keywords, typed_output
from .torch_autocast import autocast_types
from .torch_native import Native, NativeKernel
from .torch_npu import NpuLauncher, tensor_footprint
from .torch_schema import out_schema, schema
from .torch_shapes import traced_shapes
from .torch_types import torch_dtype, type_name


class Registrable(Protocol):
    """What a torch operator needs of the Python function that it stands for."""

    manifest: Manifest
    parameters: Sequence[Tensor | Attr]
    build_for: Callable[[str, str], Manifest]
    backward: Any  # another such function, or None

    def note_evidence(self, evidence: str) -> None: ...

    def split(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]: ...

    def run(
        self,
        manifest: Manifest,
        inputs: Mapping[str, Array],
        attrs: Mapping[str, Any],
        types: Mapping[str, str],
        shapes: Mapping[str, Sequence[int]],
    ) -> dict[str, Array]: ...


class Kernels:
    """The kernels of one torch operator. With `into`, its last arguments receive the results."""

    def __init__(
        self, owner: Registrable, native: Native | None, ran_last: ctypes.c_bool, *, into: bool
    ) -> None:
        self.owner = owner
        self.operator = operator = owner.manifest.operator
        self.fresh = fresh_outputs(operator)
        self.out: Sequence[str] = self.fresh if into else []
        self.typed = typed_output(operator) if DTYPE in result_keywords(operator) and not into else None
        self.schema = (out_schema if into else schema)(operator, owner.parameters)
        self.defaults = {p.name: p.default if isinstance(p, Attr) else None for p in owner.parameters}
        self.names: Sequence[str] = [*self.defaults, *self.out, *([DTYPE] if self.typed else [])]
        written = {*operator.in_place, *self.out}
        self.mutated: Mapping[int, str] = {at: name for at, name in enumerate(self.names) if name in written}
        self.npu = NpuLauncher(owner.build_for)
        self.kernel = NativeKernel(native, self, ran_last) if native else None
        self.torch_op: Any = None
        self.traced = False
        self.gradient = self._gradient if owner.backward and not into else None

    def __setattr__(self, name: str, value: Any) -> None:
        """Wheels of every version set `torch_op` when they give the binding another name, or take its name away."""
        super().__setattr__(name, value)
        if name == "torch_op":
            self.invoke: Any = getattr(value, "_op", value)  # without the frame that only passes the call on
            if self.kernel:
                self.kernel.answer(value)

    @property
    def function(self) -> Kernels:
        """Where an older wheel sets `torch_op`: see torch_names."""
        return self

    @cached_property
    def digest(self) -> str:
        """Of all that a compiled graph assumes about the operator."""
        manifest = self.owner.manifest
        facts = [operator_to_json(self.operator), manifest.soc.name, sorted(manifest.facts)]
        if self.owner.backward:
            facts.append(self._backward.digest)
        if self.operator.shape_rule:
            with contextlib.suppress(OSError):
                facts.append(
                    inspect.getsource(pkgutil.resolve_name(self.operator.shape_rule.partition(":")[0]))
                )
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]

    @property
    def _backward(self) -> Kernels:
        binding: Kernels = self.owner.backward._torch._plain
        return binding

    def retire(self) -> None:
        """Answer under a private name from now on."""
        torch_names.claim_private(self.torch_op.namespace, self.operator.name, self)

    def check(self, args: Sequence[Any]) -> tuple[dict[str, Any], ...]:
        """As `_arguments`, for tensors that have memory."""
        inputs, attrs, out, wanted = self._arguments(args)
        if self.mutated:
            refuse_overlap(
                self.operator, {name: tensor_footprint(t) for name, t in (inputs | out).items()}, out
            )
        return inputs, attrs, out, wanted

    def plan(self, args: Sequence[Any]) -> tuple[Call, Library, Acl]:
        """For the native kernel. It refuses what `run` does, in the same order."""
        inputs, attrs, out, wanted = self.check(args)
        device = next(iter((inputs | out).values())).device
        types = {name: each.dtype for name, each in inputs.items()} | wanted
        with exclusive_call():
            manifest, library, acl = self._host_build if device.type == "cpu" else self.npu.load(device)
            variants = matching_variants(manifest, {name: type_name(dtype) for name, dtype in types.items()})
            shapes = {name: each.shape for name, each in inputs.items()}
            call = plan_call(manifest, variants, shapes, attrs, partial(library_refusal, library))
            needed = {name: call.binding.shapes[name] or () for name in out}
            check_out_shapes({name: each.shape for name, each in out.items()}, needed)
        return call, library, acl

    @cached_property
    def _host_build(self) -> tuple[Manifest, Library, Acl]:
        manifest = self.owner.build_for("host", "")
        return manifest, Library(manifest), Acl(manifest)

    def run(self, *args: Any) -> Any:
        inputs, attrs, out, wanted = self.check(args)
        tensors = inputs | out
        device = next(iter(tensors.values())).device if tensors else torch.device("cpu")
        types = {name: type_name(dtype) for name, dtype in wanted.items()}
        if device.type == "cpu":
            outputs = self._on_host(inputs, attrs, types, out)
        elif device.type == "npu":
            with python_errors():
                outputs = self.npu.run(device, inputs, attrs, types, out)
            self.owner.note_evidence("npu")
        else:
            raise ValueError(f"{self.operator.name} runs on cpu and npu tensors, not on {device}")
        for name in outputs.keys() & tensors.keys():
            if outputs[name] is not tensors[name]:
                tensors[name].copy_(outputs[name])
        return self._results(outputs)

    def meta(self, *args: Any) -> Any:
        self._key_caches()
        inputs, attrs, out, wanted = self._arguments(args)
        manifest = self.owner.manifest
        types = {name: each.dtype for name, each in inputs.items()} | wanted
        with python_errors():
            variants = matching_variants(manifest, {name: type_name(dtype) for name, dtype in types.items()})
            found = traced_shapes(
                manifest, variants, {name: tuple(t.shape) for name, t in inputs.items()}, attrs
            )
            check_out_shapes({name: each.shape for name, each in out.items()}, found)
        like = next(iter(inputs.values()), torch.empty(0))
        types = {name: torch_dtype(variants[0].dtypes[name]) for name in self.fresh}
        return self._results({name: like.new_empty(found[name], dtype=types[name]) for name in self.fresh})

    def autocast(self, device_type: str, *args: Any) -> list[Any]:
        inputs, _, _, wanted = self._arguments(args)
        casts = autocast_types(self.owner.manifest, inputs, wanted, torch.get_autocast_dtype(device_type))
        return [
            each.to(casts[name]) if name in casts else each
            for name, each in zip(self.names, args, strict=False)
        ]

    def _gradient(self, args: Sequence[Any], gradients: Sequence[Any]) -> list[Any]:
        """See torch_autograd.Gradient. Autograd sums the gradient of an input that was broadcast."""
        operator, backward = self.operator, self.owner.backward
        inputs, attrs, _, _ = self._arguments(args)
        written = [name for name in self.mutated.values() if name in inputs]
        incoming = dict(zip([*self.fresh, *written], gradients, strict=True))
        given = {}
        for name in (tensor.name for tensor in operator.floats(operator.outputs) if tensor.name in incoming):
            # The gradient of what is updated in place is updated in place too, and autograd may share it.
            given[GRADIENT + name] = incoming[name].clone() if name in written else incoming[name]
        made = backward(**given, **inputs, **attrs)
        names = [tensor.name for tensor in operator.floats(operator.inputs)]
        found = dict(zip(names, made if len(names) > 1 else [made], strict=True))
        return [found.get(name) for name in self.names[: len(args)]]

    def _key_caches(self) -> None:
        """torch's caches on disk know an operator by its name alone. A graph is traced before they are asked."""
        self.traced = True
        config = getattr(torch.compiler, "config", None)
        if config and hasattr(config, "cache_key_tag"):
            own = f"{self.torch_op}="
            # A cached graph of the gradient calls that operator by the name which it had then.
            digest = f"{self.digest},{self._backward.torch_op}" if self.gradient else self.digest
            others = [word for word in config.cache_key_tag.split() if not word.startswith(own)]
            config.cache_key_tag = " ".join(sorted([*others, own + digest]))

    def _arguments(self, args: Sequence[Any]) -> tuple[dict[str, Any], ...]:
        """The inputs that are present, the attrs, the tensors for results, and the types asked of results."""
        # The dispatcher leaves out trailing arguments that have their default value.
        given: dict[str, Any] = self.defaults | dict(zip(self.names, args, strict=False))
        inputs, attrs = self.owner.split(given)
        out = {name: given[name] for name in self.out}
        wanted = {name: tensor.dtype for name, tensor in out.items()}
        if self.typed and given.get(DTYPE) is not None:
            wanted[self.typed] = given[DTYPE]
        with python_errors():
            check_names(self.operator, inputs)
        placed = inputs | {f"the out of {name}": tensor for name, tensor in out.items()}
        if len({tensor.device for tensor in placed.values()}) > 1:
            places = ", ".join(f"{name} is on {tensor.device}" for name, tensor in placed.items())
            raise ValueError(f"{self.operator.name} needs its tensors on one device, but {places}")
        return inputs, attrs, out, wanted

    def _on_host(
        self,
        inputs: Mapping[str, Any],
        attrs: Mapping[str, Any],
        types: Mapping[str, str],
        out: Mapping[str, Any],
    ) -> dict[str, Any]:
        manifest = self.owner.build_for("host", "")
        with python_errors():
            variant, *_ = matching_variants(
                manifest, {**{n: type_name(t.dtype) for n, t in inputs.items()}, **types}
            )
        arrays = {name: as_array(tensor, variant.dtypes[name]) for name, tensor in inputs.items()}
        shapes = {name: tensor.shape for name, tensor in out.items()}
        outputs = {}
        for name, array in self.owner.run(manifest, arrays, attrs, types, shapes).items():
            outputs[name] = torch.empty(array.shape, dtype=torch_dtype(variant.dtypes[name]), device="cpu")
            as_array(outputs[name], variant.dtypes[name])[...] = array
        return outputs

    def _results(self, outputs: Mapping[str, Any]) -> Any:
        results = tuple(outputs[name] for name in self.fresh if name not in self.out)
        return results[0] if len(results) == 1 else results or None


def as_array(tensor: Any, dtype: DType) -> Array:
    """The same memory. It goes through an integer type, as torch gives NumPy no bfloat16 or float8."""
    integers = tensor.detach().resolve_neg().view(getattr(torch, f"int{8 * dtype.size}"))
    array: Array = integers.numpy().view(numpy_dtype(dtype))
    return array
