"""A formula's meaning in NumPy. It reads the formula as written, so it shares no rewrite with the kernels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opreg.formula.graph import REDUCTIONS, Node
from opreg.formula.parse import formula_of
from opreg.formula.rounding import error_scale
from opreg.formula.types import Use, assign_types
from opreg.hardware import DEFAULT_SOCS, DType
from opreg.model import Operator
from opreg.values.arrays import numpy_dtype, store
from opreg.values.shapes import bind

Array = NDArray[Any]

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "neg": np.negative,
    "abs": np.abs,
    "max": np.maximum,
    "min": np.minimum,
    "exp": np.exp,
    "ln": np.log,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "where": np.where,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": lambda x: np.fromiter(map(math.erf, x.ravel().tolist()), float, x.size).reshape(x.shape),
    "round": lambda x: np.rint(x) if x.dtype.kind == "f" else x,
    "floor": lambda x: np.floor(x) if x.dtype.kind == "f" else x,
    "ceil": lambda x: np.ceil(x) if x.dtype.kind == "f" else x,
    "sum": lambda x: x.sum(-1, keepdims=True),
    "mean": lambda x: x.sum(-1, keepdims=True) / x.shape[-1],
    "amax": lambda x: x.max(
        -1, keepdims=True, initial=-np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
    ),
    "amin": lambda x: x.min(
        -1, keepdims=True, initial=np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).max
    ),
}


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


def convert(values: Array, dtype: DType) -> Array:
    """What a store to `dtype` keeps: floats round to nearest; integers also saturate, and NaN gives 0."""
    if dtype.kind != "float":
        return store(values, dtype)
    with np.errstate(all="ignore"):
        return values.astype(numpy_dtype(dtype))


class _Call:
    def __init__(
        self,
        operator: Operator,
        dtypes: Mapping[str, DType],
        inputs: Sequence[Array | None],
        attrs: Mapping[str, Any],
    ) -> None:
        formula = formula_of(operator)
        self.operator = operator
        self.layout = formula.layout
        self.typing = assign_types(formula, dtypes)
        self.inputs = {tensor.name: array for tensor, array in zip(operator.inputs, inputs, strict=True)}
        shapes = {name: None if array is None else np.shape(array) for name, array in self.inputs.items()}
        self.binding = bind(_unconditional(operator), shapes, attrs, DEFAULT_SOCS[0])
        first = self.binding.shapes[operator.outputs[0].name] or (1,)
        self.names = {"last_axis": first[-1], **self.binding.values}

    def run(self, with_scales: bool) -> Iterator[tuple[Array, Array]]:
        values: dict[Use, Array] = {}
        scales: dict[Use, Array] = {}
        last_use = {operand: use for use, operands in self.typing.operands.items() for operand in operands}
        for use, operands in self.typing.operands.items():
            node, integer = use
            with np.errstate(all="ignore"):
                args = self.widen(node, [values[each] for each in operands])
                value = np.atleast_1d(self.apply(node, args))
                if value.dtype.kind != "U":
                    value = value.astype(f"int{self.typing.bits}" if integer else np.float64, copy=False)
                values[use], scales[use] = value, np.zeros(1)
                if with_scales and value.dtype.kind != "U":
                    errors = self.widen(node, [scales[each] for each in operands])
                    scales[use] = self.scale(node, value, args, errors)
            for each in set(operands) - set(self.typing.outputs.values()):
                if last_use[each] == use:
                    del values[each], scales[each]
        for tensor in self.operator.outputs:
            use = self.typing.outputs[tensor.name]
            yield self.shaped(tensor.name, values[use]), self.shaped(tensor.name, scales[use])

    def widen(self, node: Node, arrays: list[Array]) -> list[Array]:
        """Give the operands of an operation along the last axis their whole lengths."""
        if node.op not in {*REDUCTIONS, "slice", "concat"}:
            return arrays
        rows = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        widths = [self.layout.widths[arg].expression.evaluate(self.names) for arg in node.args]
        return [np.broadcast_to(array, (*rows, width)) for array, width in zip(arrays, widths, strict=True)]

    def apply(self, node: Node, args: list[Array]) -> Any:
        match node.op:
            case "const":
                return node.value
            case "name":
                return self.names[node.value]
            case "input":
                array = self.inputs[node.value]
                if array is None:
                    return next(
                        tensor.default for tensor in self.operator.inputs if tensor.name == node.value
                    )
                return np.asarray(array)[..., None] if node.value in self.layout.dropped else array
            case "cast":
                return convert(args[0], node.value)
            case "concat":
                return np.concatenate(args, -1)
            case "slice":
                start = self.layout.starts[node].expression.evaluate(self.names)
                return args[0][..., start : start + self.layout.widths[node].expression.evaluate(self.names)]
        return _FUNCTIONS[node.op](*args)

    def scale(self, node: Node, value: Array, args: list[Array], errors: list[Array]) -> Array:
        if node.op in ("slice", "concat"):
            return np.asarray(self.apply(node, errors))
        return error_scale(node.op, value, args, errors, lambda moved: np.asarray(self.apply(node, moved)))

    def shaped(self, name: str, array: Array) -> Array:
        shape = self.binding.shapes[name] or ()
        padded = (*shape, 1) if name in self.layout.dropped or not shape else shape
        return np.broadcast_to(array, padded).reshape(shape).copy()


def _unconditional(operator: Operator) -> Operator:
    """`require` may speak of the SoC, which a reference does not know. The caller has checked it."""
    return replace(operator, require=())
