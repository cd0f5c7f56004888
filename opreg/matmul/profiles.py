"""Which shapes reach which profile, found by trying the values around every number in the conditions."""

from __future__ import annotations

import ast
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from opreg.expressions import Expression
from opreg.hardware import Soc
from opreg.model import Operator, Variant

MAX_DIMENSION = 2**31 - 1  # the size that probes give a dimension to see whether anything bounds it
MAX_PROBES = 20_000

Values = Mapping[str, Any]


class ProfileGate(NamedTuple):
    """What dispatch asks of a call before it runs a variant: the profile's `when`, and its own limits."""

    variant: Variant
    limits: tuple[Expression, ...] = ()

    @property
    def conditions(self) -> tuple[Expression, ...]:
        when = self.variant.profile.when
        return (when, *self.limits) if when else self.limits

    def takes(self, values: Values) -> bool:
        return holds(self.conditions, values)


def holds(conditions: Iterable[Expression], values: Values) -> bool:
    return all(condition.evaluate(values) for condition in conditions)


def choose_gate(gates: Sequence[ProfileGate], values: Values) -> ProfileGate | None:
    """The gate that a call passes first."""
    return next((gate for gate in gates if gate.takes(values)), None)


def competing_variants(operator: Operator, soc: Soc) -> list[list[Variant]]:
    """The variants for this SoC, in groups that share their types, each in the order of dispatch."""
    groups: dict[tuple[str, ...], list[Variant]] = {}
    for variant in sorted(operator.variants, key=lambda each: each.order):
        if variant.allows(soc):
            groups.setdefault(tuple(dtype.name for dtype in variant.dtypes.values()), []).append(variant)
    return list(groups.values())


def complete(operator: Operator, soc: Soc, given: Values, *, counts: bool = True) -> dict[str, Any]:
    """Every value that an expression can read, and `numel` only with `counts`.

    Dimensions that are not given, and leading axes, are 1.
    """
    values = operator.built_in_values(soc)
    values |= dict.fromkeys(operator.dimensions, 1)
    for attr in operator.attrs:
        values[attr.name] = next(each for each in (attr.default, *attr.values, 1) if each is not None)
    values |= given
    for tensor in operator.tensors if counts else ():
        dims = tensor.shape.dims if tensor.shape else ()
        values.setdefault(f"numel({tensor.name})", math.prod(dim.evaluate(values) for dim in dims))
    return values


class ShapeProbes:
    """Calls that meet `require`, the smaller first, placed on both sides of each number in the conditions.

    If `exact`, every condition only compares names with numbers and all combinations are tried, so whatever
    no probe meets, no call meets.
    """

    def __init__(self, operator: Operator, soc: Soc, conditions: Iterable[Expression]) -> None:
        conditions = (*conditions, *operator.require)
        axes = _candidates(operator, soc, conditions)
        points: Iterable[Sequence[Any]] = itertools.product(*axes.values())
        few = math.prod(map(len, axes.values())) <= MAX_PROBES
        if not few:
            draw = random.Random(0)
            points = ([draw.choice(axis) for axis in axes.values()] for _ in range(MAX_PROBES))
        self.exact = few and all(_is_plain(_tree(condition)) for condition in conditions)
        self._names = tuple(axes)
        whens = [profile.when for profile in operator.profiles if profile.when]
        counts = any(condition.tensors for condition in (*conditions, *whens))
        fixed = complete(operator, soc, {}, counts=False)
        calls = (fixed | dict(zip(axes, at, strict=True)) for at in points)
        if counts:
            calls = (complete(operator, soc, values) for values in calls)
        self._calls = [values for values in calls if holds(operator.require, values)]

    def __iter__(self) -> Iterator[Values]:
        return iter(self._calls)

    def describe(self, values: Values) -> str:
        return ", ".join(f"{name} = {values[name]!r}" for name in self._names) or "any shape"


def numbers(expression: Expression) -> list[int]:
    """The whole numbers in its text."""
    constants = [node.value for node in ast.walk(_tree(expression)) if isinstance(node, ast.Constant)]
    return [int(each) for each in constants if isinstance(each, int | float) and abs(each) < MAX_DIMENSION]


def _tree(expression: Expression) -> ast.expr:
    return ast.parse(expression.text, mode="eval").body


def _candidates(operator: Operator, soc: Soc, conditions: Sequence[Expression]) -> dict[str, list[Any]]:
    attrs = {attr.name: attr for attr in operator.attrs}
    found: dict[str, set[Any]] = {}
    for condition in conditions:
        edges = {number + offset for number in numbers(condition) for offset in (-1, 0, 1)}
        if not _is_plain(_tree(condition)):
            pairs = itertools.product([*numbers(condition)[:6], operator.cores(soc)], repeat=2)
            edges |= {a * b + offset for a, b in pairs for offset in (0, 1)}
        for name in (*condition.names, *(operator.dimensions if condition.tensors else ())):
            if name in operator.dimensions:
                found.setdefault(name, {1, 2, MAX_DIMENSION}).update(
                    edge for edge in edges if 0 < edge < MAX_DIMENSION
                )
            elif attr := attrs.get(name):
                own = {True, False} if attr.type == "bool" else {attr.default, *attr.values} - {None}
                if attr.type in ("int", "float"):
                    own |= edges
                elif attr.type == "str":
                    leaves = [node for node in ast.walk(_tree(condition)) if isinstance(node, ast.Constant)]
                    own |= {"", *(leaf.value for leaf in leaves if isinstance(leaf.value, str))}
                found.setdefault(name, set()).update(own)
    return {name: sorted(values) for name, values in found.items()}


def _is_plain(node: ast.expr) -> bool:
    """Whether it only compares single names with whole numbers."""
    match node:
        case ast.BoolOp(values=terms):
            return all(map(_is_plain, terms))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _is_plain(operand)
        case ast.Compare(left=left, comparators=rest):
            sides = [left, *rest]
            names = sum(isinstance(side, ast.Name) for side in sides)
            whole = sum(
                isinstance(side, ast.Constant) and not isinstance(side.value, float) for side in sides
            )
            return names <= 1 and names + whole == len(sides)
    return isinstance(node, ast.Name | ast.Constant)
