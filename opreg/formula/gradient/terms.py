"""Arithmetic on the terms of a gradient, which leaves out what a person would not write.

A term may have a smaller shape than the value that it belongs to, and then stands for its broadcast. So the gradient
of a sum costs nothing, and what is the same along a row is computed once for the row.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from opreg.formula.extents import LAST_AXIS, LEADING, ONE, Dims, Extent, counts_leading, product
from opreg.formula.functions import FUNCTIONS, REDUCTIONS
from opreg.formula.graph import Node
from opreg.formula.record import Kind
from opreg.formula.tensors import TensorGraph

# Of constants. A quotient or a logarithm says more than its value does.
_FOLDED = ("add", "sub", "mul", "neg", "lt", "le", "gt", "ge", "eq", "ne", "and", "or", "not")


def padded(shape: Dims, rank: int) -> Dims:
    return (ONE,) * (rank - len(shape)) + shape


def without_ones(shape: Dims) -> Dims:
    return tuple(dim for dim in shape if dim != ONE)


def constant(node: Node) -> Any:
    """The value of a number, with or without a minus sign, or else None."""
    if node.op == "neg" and node.args[0].op == "const":
        return -node.args[0].value
    return node.value if node.op == "const" else None


class Terms:
    """Adds nodes to `tensors`. With `by_rows`, it makes only those that a backend on rows takes.

    One operation is new: `extent` is the Extent in its `value`, as a number.
    """

    def __init__(self, tensors: TensorGraph, *, by_rows: bool) -> None:
        self.tensors, self.shapes, self.by_rows = tensors, tensors.shapes, by_rows
        self.zero, self.one = self.node(0), self.node(1)

    def node(self, operand: Node | float) -> Node:
        return operand if isinstance(operand, Node) else self.tensors.make("const", (), value=operand)

    def common(self, *nodes: Node) -> Dims:
        return _common(*(self.shapes[node] for node in nodes))

    def apply(self, op: str, *operands: Node | float) -> Node:
        """An elementwise function."""
        args = [self.node(each) for each in operands]
        numbers = [constant(arg) for arg in args]
        if op in _FOLDED and None not in numbers and (fold := FUNCTIONS[op].fold):
            return self.node(fold(*numbers))
        if op == "where" and numbers[0] is not None:
            return args[1] if numbers[0] else args[2]
        if op in ("mul", "div", "pow") and numbers[1] == 1:
            return args[0]
        if op == "mul" and numbers[0] == 1:
            return args[1]
        if op == "neg" and args[0].op == "neg":
            return args[0].args[0]
        return self.tensors.make(op, self.common(*args), *args)

    def plus(self, a: Node, b: Node) -> Node:
        if a.op == b.op == "where" and a.args[0] is b.args[0]:
            return self.apply("where", a.args[0], *map(self.plus, a.args[1:], b.args[1:]))
        if self.zero in (a, b):
            return b if a is self.zero else a
        op = "sub" if "neg" in (a.op, b.op) else "add"
        if op == "sub":
            a, b = (a, b.args[0]) if b.op == "neg" else (b, a.args[0])
        if a.op == b.op == "sum" and a.value == b.value and self.shapes[a.args[0]] == self.shapes[b.args[0]]:
            return self.tensors.reduce("sum", self.apply(op, a.args[0], b.args[0]), a.value)
        return self.apply(op, a, b)

    def times(self, term: Node, factor: Node) -> Node:
        """A condition selects. A product with 0 would let in a NaN from where the term does not count."""
        if self.zero in (term, factor):
            return self.zero
        if constant(factor) == -1:
            return self.apply("neg", term)
        if term.op == "where" and self.zero in term.args[1:]:
            return self.apply("where", term.args[0], *(self.times(each, factor) for each in term.args[1:]))
        if "neg" in (term.op, factor.op):
            inner = (term.args[0], factor) if term.op == "neg" else (term, factor.args[0])
            return self.apply("neg", self.times(*inner))
        if factor.op in FUNCTIONS and FUNCTIONS[factor.op].kind in (Kind.COMPARISON, Kind.TEST, Kind.LOGIC):
            return self.apply("where", factor, term, 0)
        if factor.op == "div":
            above, below = factor.args
            if len(without_ones(self.common(term, below))) < len(without_ones(self.shapes[above])):
                return self.apply("mul", self.apply("div", term, below), above)
            if above is self.one or above.op == "neg":
                return self.over(self.times(term, above), below)
        return self.apply("mul", term, factor)

    def over(self, term: Node, divisor: Node) -> Node:
        if term.op == "neg":
            return self.apply("neg", self.apply("div", term.args[0], divisor))
        return self.apply("div", term, divisor)

    def whole(self, term: Node, like: Node) -> Node:
        """The term in the full shape of a value."""
        shape, own = self.shapes[like], self.shapes[term]
        if without_ones(own) and len(without_ones(own)) == len(without_ones(shape)):
            return self.reshape(term, padded(own, len(shape)))
        if own != shape and (self.by_rows or not _can_be_written(shape)):
            # The choice is folded away, and leaves only the shape.
            return self.tensors.make("where", shape, self.node(True), term, like)
        return self.tensors.broadcast(term, shape)

    def reshape(self, x: Node, shape: Sequence[Extent]) -> Node:
        while x.op == "reshape":
            x = x.args[0]
        if x.op == "neg" and self.shapes[x] != tuple(shape):
            return self.apply("neg", self.reshape(x.args[0], shape))
        return self.tensors.reshape(x, shape)

    def permute(self, x: Node, order: Sequence[int]) -> Node:
        if x.op == "permute":
            return self.tensors.permute(x.args[0], [x.value[axis] for axis in order])
        if x.op == "matmul" and x.value and list(order) == [1, 0]:
            return self.over_rows(*x.args[::-1])
        return self.tensors.permute(x, order)

    def turned(self, x: Node) -> Node:
        rank = len(self.shapes[x])
        return self.permute(x, [*range(rank - 2), rank - 1, rank - 2])

    def matmul(self, a: Node, b: Node) -> Node:
        left, right = self.shapes[a], self.shapes[b]
        return self.tensors.make("matmul", (*_common(left[:-2], right[:-2]), left[-2], right[-1]), a, b)

    def over_rows(self, a: Node, b: Node) -> Node:
        """`a.T @ b`, summed over all the axes before their last."""
        return self.tensors.make("matmul", (self.shapes[a][-1], self.shapes[b][-1]), a, b, value=True)

    def length(self, like: Node, axes: Sequence[int]) -> Node:
        """The number of elements along these axes of a value."""
        dims = tuple(dim if axis in axes else ONE for axis, dim in enumerate(self.shapes[like]))
        if _is_a_number(extent := product(dims)):
            return (
                self.tensors.make("extent", (), value=extent) if extent.terms else self.node(extent.constant)
            )
        if self.by_rows or not _can_be_written(dims):
            return self.tensors.reduce("sum", self.whole(self.one, like), axes)
        return self.tensors.reduce("sum", self.tensors.broadcast(self.one, dims), axes)

    def along(self, like: Node, axes: Sequence[int], op: str, *operands: Node | float) -> Node:
        """Any function of a rule, whose reductions run along these axes of a value."""
        if op in REDUCTIONS:
            return self.tensors.reduce(op, self.whole(self.node(operands[0]), like), axes)
        return self.apply(op, *operands)

    def total(self, term: Node, like: Node, shape: Dims) -> Node:
        """A term of the value `like`, summed along the axes that an operand of this shape is broadcast along."""
        full = self.shapes[like]
        own, kept = padded(self.shapes[term], len(full)), padded(shape, len(full))
        axes = [axis for axis, dim in enumerate(full) if dim != ONE and kept[axis] == ONE]
        repeated = [axis for axis in axes if own[axis] == ONE]
        if not _is_a_number(product(full[axis] for axis in repeated)):
            term, repeated = self.whole(term, like), []
        summed = self._summed(term, [axis - len(full) for axis in axes if axis not in repeated], len(shape))
        return self.times(summed, self.length(like, repeated))

    def _summed(self, term: Node, axes: Sequence[int], rank: int) -> Node:
        """The axes count from the end. A factor that is the same along them is applied to the sum."""
        own = self.shapes[term]
        if term.op == "neg":
            return self.apply("neg", self._summed(term.args[0], axes, rank))
        if axes and term.op in ("mul", "div"):
            varying, fixed = term.args
            shape = self.shapes[fixed]
            if len(shape) <= rank and all(padded(shape, len(own))[axis] == ONE for axis in axes):
                return self.apply(term.op, self._summed(varying, axes, rank), fixed)
        total = self.tensors.reduce("sum", term, [axis + len(own) for axis in axes]) if axes else term
        return self.reshape(total, self.shapes[total][len(own) - rank :]) if len(own) > rank else total


def _common(*shapes: Dims) -> Dims:
    axes = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=ONE)
    return tuple(next((dim for dim in dims if dim != ONE), ONE) for dims in axes)[::-1]


def _can_be_written(shape: Dims) -> bool:
    """A formula has no name for the number of leading elements, nor for a last axis that no tensor declares."""
    named = shape[shape[:1] == (LEADING,) :]
    return LAST_AXIS not in named and not any(map(counts_leading, named))


def _is_a_number(extent: Extent) -> bool:
    """Whether a formula can read it as a value. Of the expressions of shapes, it knows only the arithmetic."""
    return _can_be_written((ONE, extent)) and not re.search(r"\w\(|[^\w\s()*+/%-]| if ", str(extent))
