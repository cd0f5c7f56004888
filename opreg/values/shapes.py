"""Solve an operator's dimensions from the shapes of a call's inputs, and give its outputs' shapes.

opreg/abi renders the same solving order as C++, so the library and Python accept the same calls.
"""

from __future__ import annotations

import math
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from ..errors import UserError
from ..expressions import Expression
from ..hardware import Soc
from ..model import NZ, Operator, Tensor

Extents = tuple[int, ...]
Members = Mapping[str, tuple[Extents, ...]]  # the shapes in each list that is present
NO_LISTS: Members = MappingProxyType({})


class Source(NamedTuple):
    """An axis of an input, counted from the end, whose extent is `expression` and so gives a dimension.

    For a packed axis, as `k // 2`, that is the extent times `packed`.
    """

    dimension: str
    tensor: Tensor
    axis: int
    expression: Expression

    @property
    def packed(self) -> int | None:
        return self.expression.divisor_of(self.dimension)


@dataclass(frozen=True)
class Binding:
    """A legal call: every tensor's shape (None for an absent input), and the values of expressions' names.

    A list counts as one flat array, which holds its `members` one after another.
    """

    shapes: Mapping[str, Extents | None]
    values: Mapping[str, Any]
    members: Members = field(default_factory=dict)


def solving_order(operator: Operator) -> list[Source]:
    """Where each dimension is read from. One that only optional inputs give has a source in each of them."""
    unknown = set(operator.dimensions)
    axes = [
        (tensor, axis - len(tensor.shape.dims), dim)
        for tensor in operator.inputs
        if tensor.shape
        for axis, dim in enumerate(tensor.shape.dims)
    ]
    axes.sort(key=lambda each: (each[0].optional, not each[2].is_name))
    order: list[Source] = []
    while ready := [
        Source(name, tensor, axis, dim)
        for tensor, axis, dim in axes
        for name in dim.names
        if unknown.intersection(dim.names) == {name} and (dim.is_linear_in(name) or dim.divisor_of(name))
    ]:
        # A quotient has lost the remainder, so any other source comes first.
        ready = [source for source in ready if not source.packed] or ready
        first = ready[0]
        order += [s for s in ready if s.dimension == first.dimension] if first.tensor.optional else [first]
        unknown.remove(first.dimension)
    return order


def leading_groups(operator: Operator) -> list[list[Tensor]]:
    """The sets of tensors that share their leading axes: those with `...`, and those with no shape at all."""
    batched = [tensor for tensor in operator.tensors if tensor.shape and tensor.shape.batch]
    is_open = operator.shape_rule or operator.infers_shapes
    free = [] if is_open else [tensor for tensor in operator.tensors if not tensor.shape]
    return [group for group in (batched, free) if group]


def given_values(operator: Operator, attrs: Mapping[str, Any], soc: Soc, ranks: int = 1) -> dict[str, Any]:
    """The values that come before any dimension: the SoC's, and the attrs with their defaults."""
    values = operator.built_in_values(soc, ranks)
    for attr in operator.attrs:
        values[attr.name] = attrs.get(attr.name, attr.default)
        if values[attr.name] is None:
            raise UserError(f'{operator.name} needs the attr "{attr.name}"', remedy="it has no default")
    return values


def bind(
    operator: Operator,
    shapes: Mapping[str, Sequence[int] | None],
    attrs: Mapping[str, Any],
    soc: Soc,
    ranks: int = 1,
    members: Members = NO_LISTS,
) -> Binding:
    """Check a call against the declared shapes and `require`. Raises UserError, naming tensor and values.

    `members` gives the input lists. Inferred outputs are scalars until the operator has been built.
    """
    values = given_values(operator, attrs, soc, ranks)
    known = _input_shapes(operator, {**shapes, **{name: (len(each),) for name, each in members.items()}})
    flat = {**known, **_flat_shapes(members)}
    values |= {f"numel({t.name})": _numel(flat.get(t.name)) for t in operator.inputs}
    values |= dict.fromkeys(operator.dimensions, 0)
    for source in solving_order(operator):
        if source.tensor.name in known and source.packed:
            values[source.dimension] = known[source.tensor.name][source.axis] * source.packed
        elif source.tensor.name in known:
            offset = source.expression.evaluate({**values, source.dimension: 0})
            slope = source.expression.evaluate({**values, source.dimension: 1}) - offset
            extent = known[source.tensor.name][source.axis]
            values[source.dimension] = max(0, (extent - offset) // slope) if slope else 0
    leading = {t.name: axes for group in leading_groups(operator) for t, axes in _leading(group, known)}
    for tensor in operator.inputs:
        if tensor.name in known:
            _verify(tensor, known[tensor.name], leading.get(tensor.name), values)
    result: dict[str, Extents | None] = {tensor.name: known.get(tensor.name) for tensor in operator.inputs}
    for tensor in operator.tensors[len(operator.inputs) :]:
        result[tensor.name] = (*leading.get(tensor.name, ()), *_trailing(tensor, values))
    if operator.shape_rule:
        rule = pkgutil.resolve_name(operator.shape_rule)
        by_rule = rule(operator, known, {attr.name: values[attr.name] for attr in operator.attrs})
        result |= {name: tuple(shape) for name, shape in by_rule.items()}
    if operator.lists or operator.infers_shapes:
        own = {attr.name: values[attr.name] for attr in operator.attrs}
        inferred, members = _open_outputs(operator, result, members, own)
        result |= inferred | _flat_shapes(members)
    values |= {f"numel({name})": _numel(shape) for name, shape in result.items()}
    for condition in operator.require:
        if not condition.evaluate(values):
            remedy = f"{_describe([condition], values)}\n{operator.reason_for(condition)}".strip()
            raise UserError(f"{operator.name} requires {condition}", remedy=remedy)
    _check_extents(operator, result, members)
    return Binding(result, values, dict(members))


def _check_extents(operator: Operator, shapes: Mapping[str, Extents | None], members: Members) -> None:
    for name, shape in shapes.items():
        if shape and min(shape) < 0:
            raise UserError(f"{name} would have shape {list(shape)}", remedy="no extent may be negative")
    for tensor in operator.tensors:
        shape = min(members.get(tensor.name, ()), key=len, default=shapes[tensor.name])
        if tensor.format != NZ or shape is None or len(shape) >= 2:
            continue
        if operator.inference or tensor not in operator.inferred_outputs:
            message = f"{tensor.name} has shape {list(shape)}"
            raise UserError(message, remedy="the format nz needs at least two axes")


def _flat_shapes(members: Members) -> dict[str, Extents]:
    return {name: (sum(map(math.prod, shapes)),) for name, shapes in members.items()}


def _open_outputs(
    operator: Operator, shapes: Mapping[str, Extents | None], members: Members, attrs: Mapping[str, Any]
) -> tuple[dict[str, Extents], Members]:
    """The shapes of the inferred outputs, and the members of every list. In `shapes`, a list has its count."""
    counts = {t.name: shape[0] for t in operator.lists if (shape := shapes[t.name]) is not None}
    for name, count in counts.items():
        if count < 1:
            raise UserError(f"the list {name} has no member", remedy="a list needs one at least")
    outputs = {name: count for name, count in counts.items() if name not in members}
    if operator.infers_shapes:
        blank = {**members, **{name: ((),) * count for name, count in outputs.items()}}
        if not operator.inference or not operator.inferred_outputs:
            return {}, blank
        inferred, lists = operator.inference(shapes, blank, attrs)
        return inferred, {**blank, **lists}
    first = operator.lists[0].name
    for name, count in outputs.items():
        if count != counts.get(first):
            message = f"{name} would have {count} members, and {first} has {counts.get(first, 0)}"
            raise UserError(message, remedy="an output list has the shapes of the first input list")
    return {}, {**members, **dict.fromkeys(outputs, members.get(first, ()))}


def _numel(shape: Extents | None) -> int:
    return 0 if shape is None else math.prod(shape)


def _input_shapes(operator: Operator, shapes: Mapping[str, Sequence[int] | None]) -> dict[str, Extents]:
    known = {}
    for tensor in operator.inputs:
        shape = shapes.get(tensor.name)
        if shape is None:
            if not tensor.optional:
                raise UserError(
                    f'{operator.name} needs the input "{tensor.name}"', remedy="it is not optional"
                )
            continue
        if tensor.shape:
            spare = len(shape) - len(tensor.shape.dims)
            if spare < 0 or (spare and not tensor.shape.batch):
                need = f"{'at least ' * tensor.shape.batch}{len(tensor.shape.dims)}"
                message = f"{tensor.name} has shape {list(shape)}, but must be {tensor.shape}"
                raise UserError(message, remedy=f"its number of axes must be {need}")
        known[tensor.name] = tuple(map(int, shape))
    return known


def _leading(group: Sequence[Tensor], known: Mapping[str, Extents]) -> list[tuple[Tensor, Extents]]:
    """Pair each tensor of a group with the leading axes that the group's inputs broadcast to."""
    common: Extents = ()
    first = ""
    for tensor in group:
        if tensor.name not in known:
            continue
        shape = known[tensor.name]
        own = shape[: len(shape) - len(tensor.shape.dims)] if tensor.shape else shape
        rank = max(len(common), len(own))
        pairs = list(zip(*((1,) * (rank - len(each)) + each for each in (common, own)), strict=True))
        if any(a != b and 1 not in (a, b) for a, b in pairs):
            rule = "broadcast" if any(each.broadcast for each in group) else "match"
            raise UserError(
                f"{tensor.name} has shape {list(shape)}, which does not {rule} with {first}",
                remedy=f"the axes {list(own)} stand against {list(common)}",
            )
        common = tuple(b if a == 1 else a for a, b in pairs)
        first = first or f"{tensor.name}'s {list(shape)}"
    return [(tensor, common) for tensor in group]


def _trailing(tensor: Tensor, values: Mapping[str, Any]) -> Extents:
    return tuple(int(dim.evaluate(values)) for dim in tensor.shape.dims) if tensor.shape else ()


def _verify(tensor: Tensor, shape: Extents, leading: Extents | None, values: Mapping[str, Any]) -> None:
    trailing = _trailing(tensor, values)
    own = shape[: len(shape) - len(trailing)]
    if tensor.is_list and shape != trailing:
        remedy = _describe(tensor.shape.dims if tensor.shape else (), values)
        raise UserError(f"{tensor.name} has {shape[0]} members, but must have {trailing[0]}", remedy=remedy)
    if tensor.shape and shape[len(own) :] != trailing:
        raise UserError(
            f"{tensor.name} has shape {list(shape)}, but must be {tensor.shape}",
            remedy=f"{_describe(tensor.shape.dims, values)}, so it must end in {list(trailing)}",
        )
    if leading is not None and own != leading and not tensor.broadcast:
        raise UserError(
            f"{tensor.name} has shape {list(shape)}, but must have {[*leading, *trailing]}",
            remedy="it does not broadcast: only an input with `broadcast: true` that is not updated in place does",
        )


def _describe(expressions: Iterable[Expression], values: Mapping[str, Any]) -> str:
    names = dict.fromkeys(n for e in expressions for n in (*e.names, *(f"numel({t})" for t in e.tensors)))
    return "here " + ", ".join(f"{name} = {values[name]!r}" for name in names) if names else "it is fixed"
