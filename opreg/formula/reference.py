"""A formula's meaning in NumPy. It reads the formula as written, so it shares no rewrite with the kernels."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opreg.formula import arrays, product_values
from opreg.formula.extents import LAST_AXIS, LEADING, Extent
from opreg.formula.functions import FUNCTIONS, REDUCTIONS
from opreg.formula.graph import Node
from opreg.formula.parse import formula_of
from opreg.formula.products import factor_type
from opreg.formula.rounding import Evaluated, error_scale, strayed
from opreg.formula.tensors import updated_input
from opreg.formula.types import Use, assign_types
from opreg.hardware import DEFAULT_SOCS, DType
from opreg.model import Operator
from opreg.values.arrays import store
from opreg.values.shapes import bind

Array = NDArray[Any]

SIGNS = (0, 1, -1)

_MOVES = ("reshape", "broadcast", "permute", "slice", "concat")


def evaluate(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Sequence[Array | None], attrs: Mapping[str, Any]
) -> tuple[Array, ...]:
    """The outputs, as float64 or as integers. They are not yet rounded or saturated to their own types."""
    return tuple(value for value, _ in _Call(operator, dtypes, inputs, attrs).run(with_scales=False))


def magnitudes(
    operator: Operator, dtypes: Mapping[str, DType], inputs: Sequence[Array | None], attrs: Mapping[str, Any]
) -> tuple[Array, ...]:
    """For each output element, a first-order bound on the error of float32 arithmetic, in units of 2**-24.

    It is finite, and 0 where the arithmetic is exact. The last rounding, to the output's type, is not in it.
    """
    return tuple(scale for _, scale in _Call(operator, dtypes, inputs, attrs).run(with_scales=True))


def evaluate_strayed(
    sign: int,
    operator: Operator,
    dtypes: Mapping[str, DType],
    inputs: Sequence[Array | None],
    attrs: Mapping[str, Any],
) -> tuple[Array, ...]:
    """As `evaluate`, but where rounding decides among NaN and the infinities, it takes one of the choices.

    An infinity times a factor that is within its error of 0 may be any of the three. Here each such factor has
    `sign`, which is one of SIGNS. An operation whose exact result is finite keeps it.
    """
    call = _Call(operator, dtypes, inputs, attrs)
    return tuple(value for value, _ in call.run(with_scales=True, sign=sign))


class _Call:
    def __init__(
        self,
        operator: Operator,
        dtypes: Mapping[str, DType],
        inputs: Sequence[Array | None],
        attrs: Mapping[str, Any],
    ) -> None:
        formula = formula_of(operator)
        self.operator, self.dtypes = operator, dtypes
        self.tensors = formula.tensors
        self.typing = assign_types(formula, dtypes)
        self.inputs = {tensor.name: array for tensor, array in zip(operator.inputs, inputs, strict=True)}
        shapes = {name: None if array is None else np.shape(array) for name, array in self.inputs.items()}
        self.binding = bind(_unconditional(operator), shapes, attrs, DEFAULT_SOCS[0])
        self.free = formula.layout.free
        first = self.binding.shapes[operator.outputs[0].name] or (1,)
        self.leading = first[:-1] if self.free else self.leading_axes()
        self.names = {str(LAST_AXIS): first[-1], str(LEADING): math.prod(self.leading), **self.binding.values}

    def leading_axes(self) -> tuple[int, ...]:
        shapes = [(tensor.shape, self.binding.shapes[tensor.name]) for tensor in self.operator.inputs]
        return np.broadcast_shapes(
            *(own[: len(own) - len(shape.dims)] for shape, own in shapes if shape and shape.batch and own)
        )

    def size(self, extent: Extent) -> int:
        return int(extent.expression.evaluate(self.names))

    def shape(self, node: Node) -> tuple[int, ...]:
        return tuple(map(self.size, self.tensors.shapes[node]))

    def run(self, with_scales: bool, sign: int | None = None) -> Iterator[tuple[Array, Array]]:
        values: dict[Use, Array] = {}
        scales: dict[Use, Array] = {}
        last_use = {operand: use for use, operands in self.typing.operands.items() for operand in operands}
        for use, operands in self.typing.operands.items():
            node, type_ = use
            with np.errstate(all="ignore"):
                args = self.widen(node, [values[each] for each in operands])
                value = np.atleast_1d(self.apply(node, args))
                if value.dtype.kind != "U":
                    value = value.astype(np.float64 if type_ == "float" else type_, copy=False)
                values[use], scales[use] = value, np.zeros(1)
                if with_scales and value.dtype.kind != "U":
                    errors = self.widen(node, [scales[each] for each in operands])
                    scales[use] = np.atleast_1d(self.scale(node, value, args, errors))
                    if sign is not None and value.dtype.kind == "f":
                        values[use] = self.stray(node, value, args, errors, sign)
            for each in set(operands) - set(self.typing.outputs.values()):
                if last_use[each] == use:
                    del values[each], scales[each]
        for tensor in self.operator.outputs:
            use, shape = self.typing.outputs[tensor.name], self.binding.shapes[tensor.name] or ()
            value, scale = (self.whole(use[0], each[use]).reshape(shape).copy() for each in (values, scales))
            yield value, scale

    def stray(self, node: Node, value: Array, args: list[Array], errors: list[Array], sign: int) -> Array:
        if np.isfinite(value).all():
            return value
        other = self.apply(node, [strayed(*each, sign) for each in zip(args, errors, strict=True)])
        return np.where(np.isfinite(value) | np.isfinite(other), value, other)

    def whole(self, node: Node, array: Array) -> Array:
        """A value in its own shape. Between elementwise operations it is left to broadcast."""
        shape = self.shape(node)
        return np.broadcast_to(array, shape or (1,)).reshape(shape)

    def widen(self, node: Node, operands: list[Array]) -> list[Array]:
        if node.op == "cast" or (node.op in FUNCTIONS and node.op not in REDUCTIONS):
            return operands
        return list(map(self.whole, node.args, operands))

    def input(self, node: Node) -> Any:
        array = self.inputs[node.value]
        if array is None:
            return next(tensor.default for tensor in self.operator.inputs if tensor.name == node.value)
        shape = self.shape(node)
        if self.tensors.shapes[node][:1] != (LEADING,):
            return array
        return np.broadcast_to(array, (*self.leading, *shape[1:]) or (1,)).reshape(shape)

    def apply(self, node: Node, args: Sequence[Array]) -> Any:
        match node.op:
            case "const":
                return node.value
            case "name":
                return self.names[node.value]
            case "input":
                return self.input(node)
            case "cast":
                return store(args[0], node.value)
            case "arange":
                return np.arange(self.size(node.value))
            case "places":
                return np.arange(1, math.prod(self.shape(node)) + 1).reshape(self.shape(node))
            case "take":
                return arrays.take(args[0], args[1:])
            case "update":
                result = arrays.update(*args, adds=node.value)
                return store(result, self.dtypes[name]) if (name := updated_input(node)) else result
            case "matmul":
                return product_values.multiply(args, factor_type(node, self.dtypes))
            case op if op in REDUCTIONS or op in arrays.OPERATIONS:
                return self.along_axes(node, args)
            case op if op in _MOVES:
                return self.move(node, args)
        return FUNCTIONS[self.typing.ops[node]].numpy(np, *args)

    def along_axes(self, node: Node, args: Sequence[Array]) -> Any:
        match node.op:
            case "cumsum":
                return np.cumsum(args[0], -1)
            case "sorted" | "order":
                order = arrays.order(args[0], descending=node.value[1])[..., : self.size(node.value[0])]
                return order if node.op == "order" else np.take_along_axis(args[0], order, -1)
            case "argmax" | "argmin":
                return getattr(np, node.op)(args[0], node.value[0], keepdims=True)
        return FUNCTIONS[node.op].numpy(np, arrays.as_rows(args[0], node.value)).reshape(self.shape(node))

    def move(self, node: Node, args: Sequence[Array]) -> Array:
        shape = self.shape(node)
        match node.op:
            case "reshape":
                return args[0].reshape(shape)
            case "broadcast":
                return np.broadcast_to(args[0], shape)
            case "permute":
                return args[0].transpose(node.value)
            case "slice":
                firsts = [slice(self.size(each.start), None, each.step) for each in node.value]
                return args[0][tuple(firsts)][tuple(map(slice, shape))]
        axis = node.value
        parts = [np.broadcast_to(x, (*shape[:axis], x.shape[axis], *shape[axis + 1 :])) for x in args]
        return np.concatenate(parts, axis)

    def scale(self, node: Node, value: Array, args: list[Array], errors: list[Array]) -> Array:
        op = self.typing.ops[node]
        if op in _MOVES:
            return self.move(node, errors)
        if op == "matmul":
            return product_values.error_scale(args, errors, factor_type(node, self.dtypes))
        if op in REDUCTIONS:
            row, error = (arrays.as_rows(each[0], node.value) for each in (args, errors))
            done = Evaluated(value.reshape(-1, 1), [row], [error], lambda moved: moved[0])
            return np.broadcast_to(error_scale(op, done), done.value.shape).reshape(value.shape)
        done = Evaluated(value, args, errors, lambda moved: np.asarray(self.apply(node, moved)))
        return arrays.error_scale(node, done) if op in arrays.OPERATIONS else error_scale(op, done)


def _unconditional(operator: Operator) -> Operator:
    """`require` may speak of the SoC, which a reference does not know. The caller has checked it."""
    return replace(operator, require=())
