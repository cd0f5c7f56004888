"""A formula's tensor graph, in operations that a formula can spell.

The compiler's own graph splits a subscript into steps, some of which move `...` from the front. Here these stay whole:

    index             (x, indices...), with the subscript's Items in `value`. A `slice` is of one axis, with step 1.
    take_along_axis   (x, indices), along the axis in `value`
    store             (x, new, indices...), with `value` = (Items, whether it adds)
    scatter_add       (x, new, indices), along the axis in `value`
    matmul            with `value`, the product `a.T @ b` of two matrices whose rows are all axes but the last

There is no `take`, `update` or `places`. Broadcasting is NumPy's: a column has become a `reshape`.
"""

from __future__ import annotations

from collections.abc import Sequence

from opreg.formula.extents import LAST_AXIS, LEADING, ONE
from opreg.formula.forms import Item, Mark, Span
from opreg.formula.graph import Node
from opreg.formula.parse import Formula
from opreg.formula.shapes import ShapeInference
from opreg.formula.tensors import TensorGraph

WHOLE_AXIS = Span(None, None)


def as_written(formula: Formula) -> TensorGraph:
    layout, syntax = formula.layout, formula.syntax
    signature = formula.signature.with_shapes(syntax.inputs, syntax.outputs, layout.shapes)
    shapes = {
        name: axes.shape if axes and not layout.free else (LEADING, LAST_AXIS)
        for name, axes in layout.shapes.items()
    }
    values = _Inference(signature, shapes, layout.dropped & set(syntax.inputs), by_rows=formula.by_rows)
    values.run(syntax)
    tensors = values.tensors
    for name in syntax.inputs:
        values.input(name)
    for name, node in syntax.outputs.items():
        value, shape = values.values[node], shapes[name]
        if name in layout.dropped if formula.by_rows else tensors.shapes[value] == (*shape, ONE):
            tensors.outputs[name] = tensors.reshape(tensors.broadcast(value, (*shape, ONE)), shape)
        else:
            tensors.outputs[name] = values.fit(value, shape, name)
    return tensors


class _Inference(ShapeInference):
    def resolve(self, node: Node, args: list[Node]) -> Node:
        value = super().resolve(node, args)
        if (
            node.op != "matmul"
            or not node.value
            or len(self.shapes[args[0]]) > 2
            or len(self.shapes[args[1]]) > 2
        ):
            return value
        product = value if value.op == "matmul" else value.args[0]
        turned = self.tensors.make("matmul", self.shapes[product], args[0], product.args[1], value=True)
        return self.tensors.reshape(turned, self.shapes[value])

    def subscript(self, x: Node, written: Sequence[Item], indices: Sequence[Node]) -> Node:
        view = super().subscript(x, written, indices)
        cuts = [item for item in written if item not in (Mark.REST, Mark.NEW, WHOLE_AXIS)]
        if indices or len(cuts) > 1 or any(isinstance(item, Span) and item.step != 1 for item in cuts):
            return self.tensors.make("index", self.shapes[view], x, *indices, value=tuple(written))
        return view

    def take_along(self, x: Node, index: Node, written: int) -> Node:
        shape = self.shapes[super().take_along(x, index, written)]
        return self.tensors.make("take_along_axis", shape, x, index, value=written % len(shape))

    def update(self, node: Node, x: Node, new: Node, *indices: Node) -> Node:
        shape = self.shapes[x]
        _, _, fitted = super().update(node, x, new, *indices).args
        value = node.value % len(shape) if node.op == "scatter_add" else node.value
        return self.tensors.make(node.op, shape, x, fitted, *indices, value=value)

    def are_unique(self, indices: Sequence[Node]) -> bool:
        """The formula has passed this test, which cannot see through the operations of this graph."""
        return True
