"""A formula's meaning in NumPy. It reads the formula as written, so it shares no rewrite with the kernels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opreg.formula.functions import FUNCTIONS, REDUCTIONS
from opreg.formula.graph import Node
from opreg.formula.parse import formula_of
from opreg.formula.rounding import Evaluated, error_scale
from opreg.formula.types import Use, assign_types
from opreg.hardware import DEFAULT_SOCS, DType
from opreg.model import Operator
from opreg.values.arrays import store
from opreg.values.shapes import bind

Array = NDArray[Any]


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
    """What a store to `dtype` keeps: it rounds to nearest, and saturates if the type has no infinity."""
    return store(values, dtype)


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
            node, type_ = use
            with np.errstate(all="ignore"):
                args = self.widen(node, [values[each] for each in operands])
                value = np.atleast_1d(self.apply(node, args))
                if value.dtype.kind != "U":
                    value = value.astype(np.float64 if type_ == "float" else type_, copy=False)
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
        return FUNCTIONS[self.typing.ops[node]].numpy(np, *args)

    def scale(self, node: Node, value: Array, args: list[Array], errors: list[Array]) -> Array:
        if node.op in ("slice", "concat"):
            return np.asarray(self.apply(node, errors))
        done = Evaluated(value, args, errors, lambda moved: np.asarray(self.apply(node, moved)))
        return error_scale(self.typing.ops[node], done)

    def shaped(self, name: str, array: Array) -> Array:
        shape = self.binding.shapes[name] or ()
        padded = (*shape, 1) if name in self.layout.dropped or not shape else shape
        return np.broadcast_to(array, padded).reshape(shape).copy()


def _unconditional(operator: Operator) -> Operator:
    """`require` may speak of the SoC, which a reference does not know. The caller has checked it."""
    return replace(operator, require=())
