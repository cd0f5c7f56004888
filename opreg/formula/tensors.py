"""The tensor graph: a formula in a few array operations, in which every value has a shape.

The axes that `...` stands for are one axis here, of extent LEADING. Axes are counted from 0. Beside `const`, `name`,
`input`, `cast` and the elementwise functions, whose operands broadcast as in NumPy, there are:

    a reduction      along the axes in `value`, a tuple. They stay, with extent 1.
    argmax, argmin   the same, along one axis
    cumsum           along the last axis
    sorted, order    the values and the indices of a stable sort of the last axis, with `value` = (kept, descending)
    matmul           as in NumPy, of two values that have at least two axes
    concat           along the axis in `value`. The other axes broadcast.
    arange           the numbers below the Extent in `value`
    reshape, broadcast   to the shape in `value`
    permute          axis n of the result is axis `value[n]` of the operand
    slice            by a Range for each axis
    take             (x, indices...): `x[indices...]`, and 0 where an index is out of range
    update           (x, view, new): x, with `new` stored at the places that `view` picks, or with `value` added there
    places           what such a view starts from: the places of a tensor with the shape in `value`

The views, from `reshape` to `take`, are linear. So the transpose of any chain of them is an `update`
that adds into zeros, with the same chain over `places`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opreg.errors import Location
from opreg.formula.extents import ONE, ZERO, Dims, Extent, dims_text, product
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Graph, Node, ordered
from opreg.hardware import DTYPES, DType

VIEWS = frozenset({"reshape", "broadcast", "permute", "slice", "take"})
# The operations whose results are indices.
POSITIONS = frozenset({"argmax", "argmin", "order"})


class Range(NamedTuple):
    """The elements `start + step * n` of an axis, for n below `length`."""

    start: Extent
    step: int
    length: Extent


@dataclass(eq=False)
class TensorGraph:
    """`outputs` have the shapes of their tensors. `names` holds what the formula calls some of the values."""

    outputs: dict[str, Node] = field(default_factory=dict)
    shapes: dict[Node, Dims] = field(default_factory=dict)
    places: dict[Node, Location] = field(default_factory=dict)
    names: dict[Node, str] = field(default_factory=dict)
    # Each forward slice as it was written, with the length of its axis, for the warnings.
    bounds: list[tuple[Location, tuple[Extent | None, Extent | None], Extent]] = field(default_factory=list)
    graph: Graph = field(default_factory=Graph)
    place: Location | None = None  # of the nodes that are being made

    @property
    def nodes(self) -> list[Node]:
        """Every node, operands first."""
        return ordered(self.outputs.values())

    def make(self, op: str, shape: Sequence[Extent], *args: Node, value: Any = None) -> Node:
        node = self.graph.node(op, *args, value=value)
        self.shapes.setdefault(node, tuple(shape))
        if self.place:
            self.places.setdefault(node, self.place)
        return node

    def reshape(self, x: Node, shape: Sequence[Extent]) -> Node:
        return x if self.shapes[x] == tuple(shape) else self.make("reshape", shape, x, value=tuple(shape))

    def broadcast(self, x: Node, shape: Sequence[Extent]) -> Node:
        return x if self.shapes[x] == tuple(shape) else self.make("broadcast", shape, x, value=tuple(shape))

    def permute(self, x: Node, order: Sequence[int]) -> Node:
        if list(order) == sorted(order):
            return x
        return self.make("permute", [self.shapes[x][axis] for axis in order], x, value=tuple(order))

    def swap_with_last(self, x: Node, axis: int) -> Node:
        order = list(range(len(self.shapes[x])))
        order[axis], order[-1] = order[-1], order[axis]
        return self.permute(x, order)

    def slice(self, x: Node, ranges: Sequence[Range]) -> Node:
        if list(ranges) == [Range(ZERO, 1, dim) for dim in self.shapes[x]]:
            return x
        return self.make("slice", [each.length for each in ranges], x, value=tuple(ranges))

    def reduce(self, op: str, x: Node, axes: Sequence[int]) -> Node:
        shape = [ONE if axis in axes else dim for axis, dim in enumerate(self.shapes[x])]
        return self.make(op, shape, x, value=tuple(axes))

    def counting(self, shape: Dims, axis: int) -> Node:
        """Each element's index along one axis of this shape."""
        numbers = self.make("arange", [shape[axis]], value=shape[axis])
        return self.reshape(numbers, [shape[axis], *[ONE] * (len(shape) - axis - 1)])


def updated_input(node: Node) -> str | None:
    """The input that a chain of updates starts from. Its type is then theirs."""
    while node.op == "update":
        node = node.args[0]
    return node.value if node.op == "input" else None


def rewritten(
    source: TensorGraph, rule: Callable[[TensorGraph, Node, list[Node]], Node | None]
) -> TensorGraph:
    """A copy in which `rule` may replace each node. It gets the copy, the node and its operands there."""
    result = TensorGraph()
    new: dict[Node, Node] = {}
    for node in source.nodes:
        result.graph.origin, result.place = node.origin, source.places.get(node)
        args = [new[arg] for arg in node.args]
        new[node] = rule(result, node, args) or result.make(
            node.op, source.shapes[node], *args, value=node.value
        )
        if node in source.names:
            result.names.setdefault(new[node], source.names[node])
    result.outputs = {name: new[node] for name, node in source.outputs.items()}
    return result


def simplified(source: TensorGraph) -> TensorGraph:
    """The same values without argmax and argmin, and with each reduction along one axis."""
    if all(len(node.value) == 1 and node.op in REDUCTIONS for node in source.nodes if _reduces(node)):
        return source
    return rewritten(source, _simpler)


def _simpler(tensors: TensorGraph, node: Node, args: list[Node]) -> Node | None:
    if node.op in REDUCTIONS:
        return _axis_by_axis(tensors, node.op, args[0], node.value)
    if _reduces(node):
        return _first_extreme(tensors, "amax" if node.op == "argmax" else "amin", args[0], *node.value)
    return None


def _reduces(node: Node) -> bool:
    return node.op in REDUCTIONS or node.op in ("argmax", "argmin")


def _axis_by_axis(tensors: TensorGraph, op: str, x: Node, axes: Sequence[int]) -> Node:
    """Neighbouring axes are reduced as one, and the last ones first."""
    left = sorted(axes)
    while left:
        first = last = left.pop()
        while left and left[-1] == first - 1:
            first = left.pop()
        before, run, after = (
            tensors.shapes[x][part] for part in map(slice, (0, first, last + 1), (first, last + 1, None))
        )
        merged = tensors.reshape(x, [*before, product(run), *after])
        x = tensors.reshape(tensors.reduce(op, merged, [first]), [*before, *[ONE] * len(run), *after])
    return x


def _first_extreme(tensors: TensorGraph, extreme: str, x: Node, axis: int) -> Node:
    """The least index at which x is NaN or its extreme. Indices are floats here, as the vector unit reduces those."""
    shape = tensors.shapes[x]
    is_extreme = tensors.make("eq", shape, x, tensors.reduce(extreme, x, [axis]))
    found = tensors.make("or", shape, is_extreme, tensors.make("ne", shape, x, x))
    never = tensors.make("const", (), value=float("inf"))
    first = tensors.reduce(
        "amin", tensors.make("where", shape, found, tensors.counting(shape, axis), never), [axis]
    )
    return tensors.make("cast", tensors.shapes[first], first, value=DTYPES["int32"])


def tensor_text(tensors: TensorGraph) -> list[str]:
    """A line for each operation, such as `%2 [rows, 1] = sum(%1; 1)`."""
    spelt: dict[Node, str] = {}
    lines: list[str] = []
    for node in tensors.nodes:
        if node.op in ("input", "name", "const"):
            spelt[node] = repr(node.value) if node.op == "const" else node.value
            continue
        spelt[node] = f"%{len(lines) + 1}"
        parts = [", ".join(spelt[arg] for arg in node.args), _value_text(node.value)]
        line = (
            f"{spelt[node]} {dims_text(tensors.shapes[node])} = {node.op}({'; '.join(filter(None, parts))})"
        )
        lines.append(f"{line}  # {tensors.names[node]}" if node in tensors.names else line)
    return [*lines, *(f"{name} = {spelt[node]}" for name, node in tensors.outputs.items())]


def _value_text(value: Any) -> str:
    if isinstance(value, Range):
        return f"{_value_text(value.length)} from {value.start}" + (
            f" by {value.step}" if value.step != 1 else ""
        )
    if isinstance(value, DType):
        return value.name
    if isinstance(value, Extent):
        return dims_text([value])[1:-1]
    if isinstance(value, tuple):
        return ", ".join(map(_value_text, value))
    return "" if value is None else str(value)
