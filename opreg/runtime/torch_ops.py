"""Registers an operator as `torch.ops.opreg.NAME`, with a Meta function."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, Protocol

import torch

from ..hardware import DType
from ..model import Attr, Operator, Tensor
from ..values.arrays import Array, numpy_dtype
from ..values.attrs import complete_attrs
from ..values.shapes import given_values, leading_groups, solving_order
from .calling import check_names, has_ranks, matching_variants, plan_call, python_errors
from .manifest import Manifest
from .torch_npu import NpuLauncher

# A size in brackets lets a caller write one number for a list.
_SCHEMA_TYPES = {
    "int": "int",
    "float": "float",
    "bool": "bool",
    "str": "str",
    "ints": "int[1]",
    "floats": "float[]",
}


class Registrable(Protocol):
    """What a torch operator needs of the Python function that it stands for. It sets `evidence` and `torch_op`."""

    manifest: Manifest
    parameters: Sequence[Tensor | Attr]
    build_for: Callable[[str, str], Manifest]
    evidence: str | None
    torch_op: Any

    def split(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]: ...

    def run(
        self, manifest: Manifest, inputs: Mapping[str, Array], attrs: Mapping[str, Any]
    ) -> dict[str, Array]: ...


def register(function: Registrable) -> Any:
    """Make `torch.ops.opreg.NAME` call this function from now on, and set its `torch_op`. Returns torch.Tensor."""
    operator = function.manifest.operator
    binding = _Binding(function)
    text = schema(operator, function.parameters)
    # Kept in torch, since each wheel has its own copy of this module.
    slots = vars(torch.ops.opreg).setdefault("_slots", {})
    if slot := slots.get(operator.name):
        slot.binding.function.torch_op = slot.binding.run
    if not slot or slot.schema != text:
        slot = slots[operator.name] = SimpleNamespace(schema=text)
        _define(operator, slot)
    slot.binding = binding
    function.torch_op = getattr(torch.ops.opreg, operator.name).default
    return torch.Tensor


def _define(operator: Operator, slot: SimpleNamespace) -> None:
    definition = torch.library.custom_op(
        f"opreg::{operator.name}",
        lambda *args: slot.binding.run(*args),
        mutates_args=sorted(operator.in_place),
        schema=slot.schema,
    )
    definition.register_fake(lambda *args: slot.binding.meta(*args))
    if not operator.in_place:
        _define_no_gradient()
        definition.register_autograd(partial(_backward, operator.name), setup_context=_remember)
    # The namespace caches what it has looked up, which may be an earlier operator of that name.
    vars(torch.ops.opreg).pop(operator.name, None)


def schema(operator: Operator, parameters: Sequence[Tensor | Attr]) -> str:
    """An input that is updated in place is declared mutable, and is not among the results."""
    words: list[str] = []
    trailing = True  # a default may not come before an argument that has none
    for index, each in reversed(list(enumerate(parameters))):
        if isinstance(each, Tensor):
            kind = "Tensor" + f"(a{index}!)" * (each.name in operator.in_place) + "?" * each.optional
            default = "None" if each.optional else None
        else:
            kind, default = _SCHEMA_TYPES[each.type], _literal(each.default)
        trailing = trailing and default is not None
        words.insert(0, f"{kind} {each.name}" + f"={default}" * trailing)
    results = ["Tensor" for tensor in operator.outputs if tensor.name not in operator.in_place]
    return f"({', '.join(words)}) -> {results[0] if len(results) == 1 else '(' + ', '.join(results) + ')'}"


def _literal(value: Any) -> str | None:
    """None for what a schema cannot spell."""
    if isinstance(value, tuple):
        items = [_literal(each) for each in value]
        return None if None in items else f"[{', '.join(map(str, items))}]"
    if isinstance(value, str):
        return f'"{value}"' if re.fullmatch(r"[\w .,:+-]*", value, re.ASCII) else None
    return None if value is None or not math.isfinite(value) else repr(value)


class _Binding:
    def __init__(self, function: Registrable) -> None:
        self.function = function
        self.operator = function.manifest.operator
        self.fresh = [t.name for t in self.operator.outputs if t.name not in self.operator.in_place]
        self.npu = NpuLauncher(function.build_for)

    def run(self, *args: Any) -> Any:
        inputs, attrs = self._arguments(args)
        device = next(iter(inputs.values())).device if inputs else torch.device("cpu")
        if device.type == "cpu":
            outputs = self._on_host(inputs, attrs)
        elif device.type == "npu":
            with python_errors():
                outputs = self.npu.run(device, inputs, attrs)
            self.function.evidence = self.npu.evidence
        else:
            raise ValueError(f"{self.operator.name} runs on cpu and npu tensors, not on {device}")
        for name in outputs.keys() & inputs.keys():
            if outputs[name] is not inputs[name]:
                inputs[name].copy_(outputs[name])
        return self._results(outputs)

    def meta(self, *args: Any) -> Any:
        inputs, attrs = self._arguments(args)
        manifest = self.function.manifest
        shapes = {name: tuple(tensor.shape) for name, tensor in inputs.items()}
        with python_errors():
            variants = matching_variants(manifest, {name: dtype_name(each) for name, each in inputs.items()})
            symbolic = not all(isinstance(extent, int) for shape in shapes.values() for extent in shape)
            if symbolic and not self.operator.shape_rule and not has_ranks(self.operator):
                found = _symbolic_shapes(manifest, shapes, complete_attrs(self.operator, attrs))
            else:
                call = plan_call(manifest, variants, shapes, attrs, lambda _: None)
                ranks = (call.ranks,) * has_ranks(self.operator)
                found = {name: ranks + (call.binding.shapes[name] or ()) for name in self.fresh}
        like = next(iter(inputs.values()), torch.empty(0))
        types = {name: torch_dtype(variants[0].dtypes[name]) for name in self.fresh}
        return self._results({name: like.new_empty(found[name], dtype=types[name]) for name in self.fresh})

    def _arguments(self, args: Sequence[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        # The dispatcher leaves out trailing arguments that have their default value.
        given = {p.name: p.default if isinstance(p, Attr) else None for p in self.function.parameters}
        inputs, attrs = self.function.split(given | dict(zip(given, args, strict=False)))
        with python_errors():
            check_names(self.operator, inputs)
        if len({tensor.device for tensor in inputs.values()}) > 1:
            places = ", ".join(f"{name} is on {tensor.device}" for name, tensor in inputs.items())
            raise ValueError(f"{self.operator.name} needs its tensors on one device, but {places}")
        return inputs, attrs

    def _on_host(self, inputs: Mapping[str, Any], attrs: Mapping[str, Any]) -> dict[str, Any]:
        manifest = self.function.build_for("host", "")
        with python_errors():
            variant, *_ = matching_variants(
                manifest, {name: dtype_name(each) for name, each in inputs.items()}
            )
        arrays = {name: _as_array(tensor, variant.dtypes[name]) for name, tensor in inputs.items()}
        outputs = {}
        for name, array in self.function.run(manifest, arrays, attrs).items():
            outputs[name] = torch.empty(array.shape, dtype=torch_dtype(variant.dtypes[name]), device="cpu")
            _as_array(outputs[name], variant.dtypes[name])[...] = array
        return outputs

    def _results(self, outputs: Mapping[str, Any]) -> Any:
        results = tuple(outputs[name] for name in self.fresh)
        return results[0] if len(results) == 1 else results or None


def dtype_name(tensor: Any) -> str:
    """torch names its types as NumPy and ml_dtypes do."""
    return str(tensor.dtype).removeprefix("torch.")


def torch_dtype(dtype: DType) -> Any:
    return getattr(torch, dtype.numpy)


def _as_array(tensor: Any, dtype: DType) -> Array:
    """The same memory. It goes through an integer type, as torch gives NumPy no bfloat16 or float8."""
    integers = tensor.detach().resolve_neg().view(getattr(torch, f"int{8 * dtype.size}"))
    array: Array = integers.numpy().view(numpy_dtype(dtype))
    return array


def _symbolic_shapes(
    manifest: Manifest, shapes: Mapping[str, tuple[Any, ...]], attrs: Mapping[str, Any]
) -> dict[str, tuple[Any, ...]]:
    """The outputs' shapes, without the checks that would tie a compiled graph to one size. The call checks."""
    operator = manifest.operator
    values = given_values(operator, attrs, manifest.soc) | dict.fromkeys(operator.dimensions, 0)
    values |= {f"numel({t.name})": math.prod(shapes.get(t.name, (0,))) for t in operator.inputs}
    for source in solving_order(operator):
        if source.tensor.name in shapes:
            offset, at_one = (source.expression.evaluate({**values, source.dimension: x}) for x in (0, 1))
            values[source.dimension] = (shapes[source.tensor.name][source.axis] - offset) // (at_one - offset)
    named = {tensor.name: tensor.shape.dims if tensor.shape else () for tensor in operator.tensors}
    leading: dict[str, tuple[Any, ...]] = {}
    for group in leading_groups(operator):
        own = [shapes[t.name][: len(shapes[t.name]) - len(named[t.name])] for t in group if t.name in shapes]
        leading |= dict.fromkeys((tensor.name for tensor in group), tuple(torch.broadcast_shapes(*own)))
    return {
        tensor.name: (*leading.get(tensor.name, ()), *(dim.evaluate(values) for dim in named[tensor.name]))
        for tensor in operator.outputs
    }


def _remember(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
    ctx.inputs = [(each.shape, each.dtype) if isinstance(each, torch.Tensor) else None for each in inputs]


def _backward(name: str, ctx: Any, *gradients: Any) -> tuple[Any, ...]:
    """Fails when it runs and not when it is traced, so a model whose weights want gradients can compile."""
    return tuple(
        torch.ops.opreg._no_gradient(gradients[0], name, *each) if needed else None
        for each, needed in zip(ctx.inputs, ctx.needs_input_grad, strict=False)
    )


def _define_no_gradient() -> None:
    def refuse(gradient: Any, name: str, shape: Any, dtype: Any) -> Any:
        raise RuntimeError(f"torch.ops.opreg.{name} has no gradient; wrap it in a torch.autograd.Function")

    if not hasattr(torch.ops.opreg, "_no_gradient"):
        text = "(Tensor gradient, str name, SymInt[] shape, ScalarType dtype) -> Tensor"
        definition = torch.library.custom_op("opreg::_no_gradient", refuse, mutates_args=(), schema=text)
        definition.register_fake(lambda gradient, name, shape, dtype: gradient.new_empty(shape, dtype=dtype))
