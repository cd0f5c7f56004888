"""The shapes of a call's outputs for torch's tracers, whose extents and integer attrs may be symbols."""

from __future__ import annotations

import contextlib
import math
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..model import Variant
from ..values.attrs import attr_value
from ..values.shapes import given_values, leading_groups, solving_order
from .calling import has_ranks, plan_call
from .manifest import Manifest

Shapes = Mapping[str, tuple[Any, ...]]


def traced_shapes(
    manifest: Manifest, variants: Sequence[Variant], shapes: Shapes, attrs: Mapping[str, Any]
) -> Shapes:
    """Raises UserError. With symbols it omits the checks that would tie a graph to one size: the call makes them."""
    operator = manifest.operator
    needs_numbers = has_ranks(operator) or operator.infers_shapes
    if any(map(_is_symbolic, (*shapes.values(), *attrs.values()))) and not needs_numbers:
        values = {
            attr.name: attrs[attr.name]
            if _is_symbolic(attrs[attr.name])
            else attr_value(attr, attrs[attr.name])
            for attr in operator.attrs
        }
        if not operator.shape_rule:
            return _declared_shapes(manifest, shapes, values)
        # A rule that refuses the call, or that needs real integers, is asked again below.
        with contextlib.suppress(Exception):
            by_rule = pkgutil.resolve_name(operator.shape_rule)(operator, shapes, values)
            return {**_declared_shapes(manifest, shapes, values), **by_rule}
    call = plan_call(
        manifest,
        variants,
        {name: _concrete(shape) for name, shape in shapes.items()},
        {name: _concrete(value) for name, value in attrs.items()},
        lambda _: None,
    )
    ranks = (call.ranks,) * has_ranks(operator)
    return {tensor.name: ranks + (call.binding.shapes[tensor.name] or ()) for tensor in operator.outputs}


def _is_symbolic(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_symbolic, value))
    return isinstance(value, torch.SymInt)


def _concrete(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_concrete, value))
    return int(value) if isinstance(value, torch.SymInt) else value


def _declared_shapes(manifest: Manifest, shapes: Shapes, attrs: Mapping[str, Any]) -> Shapes:
    operator = manifest.operator
    values = given_values(operator, attrs, manifest.soc) | dict.fromkeys(operator.dimensions, 0)
    values |= {f"numel({t.name})": math.prod(shapes.get(t.name, (0,))) for t in operator.inputs}
    for source in solving_order(operator):
        if source.tensor.name in shapes and source.packed:
            values[source.dimension] = shapes[source.tensor.name][source.axis] * source.packed
        elif source.tensor.name in shapes:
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
