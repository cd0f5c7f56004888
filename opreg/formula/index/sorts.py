"""Takes a sort out of a formula that needs only a total of it, or the value at which its running sum passes a limit.

A sort moves a long row through memory several times. What stands in its place reads the row once, and adds one node:

    crossing    (x, limit): the greatest t for which `sum(where(x >= t, x, 0))` is above `limit`,
                or 0 if no positive t is
"""

from __future__ import annotations

from itertools import zip_longest
from typing import Any

from opreg.formula.extents import ONE, Dims
from opreg.formula.functions import REDUCTIONS
from opreg.formula.graph import Node
from opreg.formula.rules import follow
from opreg.formula.tensors import TensorGraph, rewritten
from opreg.hardware import DTYPES

# With ranked = sort(x, descending=True), this is amin(where(cumsum(ranked) - ranked <= limit, ranked, other)).
# The sums before each element rise while it is positive, and then fall. So those within the limit are a first run,
# which ends at the crossing, and perhaps a last one. The sum before an infinite element is NaN.
_LEAST_KEPT = """
    lowest = amin(where(x == -inf, inf, x))
    total = sum(where(x == -inf, 0, x))
    end_of_first_run = where(limit >= 0 and abs(total) < inf, crossing(x, limit), other)
    least = where(total - lowest <= limit, lowest, end_of_first_run)
    keeps_all = abs(sum(x)) < inf and (lowest == inf or sum(relu(x)) - relu(lowest) <= limit)
    where(keeps_all, lowest, min(least, other))
"""
# To be below a limit is to be within the float32 before it.
_JUST_BELOW = "where(limit == 0, -1e-37, min(limit, 3.4028234e38) * where(limit > 0, 0.99999994, 1.0000001))"


def without_sorts(source: TensorGraph) -> TensorGraph:
    """The same values with fewer sorts, or else the graph as it is."""
    if not _sorts(source):
        return source
    result = rewritten(source, _unsorted)
    return result if _sorts(result) < _sorts(source) else source


def _sorts(tensors: TensorGraph) -> int:
    return len({(node.args, node.value) for node in tensors.nodes if node.op in ("sorted", "order")})


def _unsorted(tensors: TensorGraph, node: Node, args: list[Node]) -> Node | None:
    if node.op not in REDUCTIONS or node.value != (len(tensors.shapes[args[0]]) - 1,):
        return None
    if x := _sorted_whole(tensors, args[0]):
        return tensors.reduce(node.op, x, node.value)
    return _least_kept(tensors, args[0]) if node.op == "amin" else None


def _sorted_whole(tensors: TensorGraph, node: Node) -> Node | None:
    """What a node sorts, in float32, if it keeps every element."""
    shape = tensors.shapes[node]
    if node.op != "sorted" or shape != tensors.shapes[node.args[0]]:
        return None
    return tensors.make("cast", shape, node.args[0], value=DTYPES["float32"])


def _least_kept(tensors: TensorGraph, choice: Node) -> Node | None:
    if choice.op != "where" or choice.args[0].op not in ("le", "lt", "ge", "gt"):
        return None
    test, ranked, other = choice.args
    before, limit = test.args if test.op in ("le", "lt") else test.args[::-1]
    match before:
        case Node("sub", (Node("cumsum", (summed,)), own)) if summed is ranked and own is ranked:
            x = _sorted_whole(tensors, ranked)
        case _:
            return None
    shape = tensors.shapes[ranked]
    varies = any(tensors.shapes[each][-1:] not in ((), (ONE,)) for each in (limit, other))
    if not x or not ranked.value[1] or varies or shape[-1] == ONE or shape != tensors.shapes[choice]:
        return None
    if test.op in ("lt", "gt"):
        limit = _follow(tensors, _JUST_BELOW, shape, limit=limit)
    return _follow(tensors, _LEAST_KEPT, shape, x=x, limit=limit, other=other)


def _follow(tensors: TensorGraph, rule: str, shape: Dims, **values: Node) -> Node:
    """A rule on rows of this shape, and on single values of each."""
    column = (*shape[:-1], ONE)

    def apply(op: str, *operands: Any) -> Node:
        args = [
            each if isinstance(each, Node) else tensors.make("const", (), value=float(each))
            for each in operands
        ]
        if op in REDUCTIONS or op == "crossing":
            return tensors.make(op, column, *args, value=(len(shape) - 1,))
        # Equal nodes are one node, so each must have its own shape, and not that of this use.
        axes = zip_longest(*(tensors.shapes[arg][::-1] for arg in args), fillvalue=ONE)
        broadcast = [next((dim for dim in dims if dim != ONE), ONE) for dims in axes]
        return tensors.make(op, broadcast[::-1], *args)

    result: Node = follow(rule, values, apply)
    return result
