"""`a @ b`: its shape, and the types in which the cube multiplies and sums.

In the tensor graph, `matmul` takes two values of at least two axes. The axes before those two broadcast.
"""

from __future__ import annotations

from collections.abc import Mapping

from opreg.formula.extents import LEADING, ONE, dims_text
from opreg.formula.forms import Mark
from opreg.formula.graph import Node
from opreg.formula.shapes import MisfitError, ShapeInference
from opreg.formula.tensors import VIEWS
from opreg.hardware import DTYPES, DType, sums_type


def infer_product(values: ShapeInference, written: Node, a: Node, b: Node) -> Node:
    """As NumPy's matmul. The syntax has `a.T @ b` as one node, whose `value` is True."""
    tensors, shapes = values.tensors, values.shapes
    if written.value:
        # `reshape(x, [-1, k])` makes one axis of `...`, which a product may then sum over.
        flat = (
            written.args[0].op == "reshape" and Mark.REST not in written.args[0].value and len(shapes[a]) == 2
        )
        a = tensors.permute(a, [1, 0]) if flat else values.permute(a, (Mark.REST, -1, -2))
    left, right = shapes[a], shapes[b]
    if any(shape in ((), (LEADING,)) for shape in (left, right)):
        message = (
            f"@ needs a last axis on each side, but has the shapes {dims_text(left)} and {dims_text(right)}"
        )
        raise MisfitError(message, "write * to multiply by a number")
    a = tensors.reshape(a, (ONE, *left)) if len(left) == 1 else a
    b = tensors.reshape(b, (*right, ONE)) if len(right) == 1 else b
    (m, k), (inner, n) = shapes[a][-2:], shapes[b][-2:]
    if not values.can_equal(k, inner):
        if n == k and inner != LEADING:
            remedy = "turn the right side, as in x @ weight.T"
        elif inner == LEADING:
            remedy = "declare the right side's `shape`, with a name for each of its last two axes"
        else:
            remedy = "give both the same name in the tensors' shapes"
        sizes = " and ".join(dims_text([each])[1:-1] for each in (k, inner))
        raise MisfitError(
            f"the inner sizes of {dims_text(left)} @ {dims_text(right)} differ: {sizes}", remedy
        )
    batch = values.common([shapes[a][:-2], shapes[b][:-2]])
    product = tensors.make("matmul", (*batch, m, n), a, b)
    return tensors.reshape(
        product, (*batch, *([m] if len(left) > 1 else []), *([n] if len(right) > 1 else []))
    )


def factor_type(product: Node, dtypes: Mapping[str, DType]) -> DType:
    """The type that both sides have when the cube multiplies them. Without any float tensor, floats are float32."""
    if all(_own_type(side, dtypes) == DTYPES["int8"] for side in product.args):
        return DTYPES["int8"]
    return next((dtype for dtype in dtypes.values() if dtype.kind == "float"), DTYPES["float32"])


def sum_type(product: Node, dtypes: Mapping[str, DType]) -> DType:
    return sums_type(factor_type(product, dtypes))


def _own_type(node: Node, dtypes: Mapping[str, DType]) -> DType | None:
    """That of a tensor or a cast, seen through any views."""
    while node.op in VIEWS:
        node = node.args[0]
    if node.op == "input":
        return dtypes[node.value]
    return node.value if node.op == "cast" else None
