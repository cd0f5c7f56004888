"""Finds softmaxes, variances and norms in a graph, whether the formula calls them by name or spells them out.

Their gradients have closed forms. Step by step they would cost further reductions, and pass through the ties of amax.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from opreg.formula.functions import FUNCTIONS, REDUCTIONS, SHORTHANDS
from opreg.formula.graph import Graph, Node
from opreg.formula.rules import follow


class ClosedForm(NamedTuple):
    """`steps` are rules by the names that they get, from `x` and a scalar `eps`, and the last one is the value.

    `gradient` is that of x. It reads the steps, the value's own gradient `g`, and the length `n` of the reduced axes.
    """

    steps: Mapping[str, str]
    gradient: str


_CENTRED = "x - mean(x)"
_CENTRED_TWICE = "x - mean(x) - mean(x - mean(x))"
_SCALE = "rsqrt(var(x) + eps)"
_OF_UNIT = "scale * (g - mean(g) - unit * mean(g * unit))"

CLOSED_FORMS = (
    ClosedForm({"shares": "softmax(x)"}, "shares * (g - sum(g * shares))"),
    ClosedForm({"log_shares": "log_softmax(x)"}, "g - softmax(x) * sum(g)"),
    ClosedForm({"log_total": "logsumexp(x)"}, "softmax(x) * g"),
    ClosedForm({"variance": "var(x)"}, f"({_CENTRED_TWICE}) * (2 * g / n)"),
    ClosedForm({"centred": _CENTRED_TWICE}, "g - mean(g)"),
    ClosedForm({"centred": _CENTRED}, "g - mean(g)"),
    ClosedForm({"scale": _SCALE, "unit": f"({_CENTRED_TWICE}) * scale"}, _OF_UNIT),
    ClosedForm({"scale": _SCALE, "unit": f"({_CENTRED}) * scale"}, _OF_UNIT),
    ClosedForm(
        {"scale": "rsqrt(mean(x * x) + eps)", "unit": "x * scale"}, "scale * (g - unit * mean(g * unit))"
    ),
)


class Match(NamedTuple):
    """The nodes that a pattern's names stand for, and the axes along which all its reductions run."""

    names: dict[str, Node]
    axes: tuple[int, ...]


def with_shorthands(apply: Callable[..., Node]) -> Callable[..., Node]:
    """A function for `follow` that also knows those such as softmax."""

    def step(op: str, *operands: Node | float) -> Node:
        if op not in SHORTHANDS:
            return apply(op, *operands)
        node: Node = follow(SHORTHANDS[op].rule, {"x": operands[0]}, apply)
        return node

    return step


def find(steps: Mapping[str, str], node: Node) -> Match | None:
    """How a node is the last of these steps, if it is."""
    names = _pattern(tuple(steps.items()))
    for found in _matches([(names[list(steps)[-1]], node)], {}):
        axes = {own.value for pattern, own in found.items() if pattern.op in REDUCTIONS}
        if len(axes) == 1:
            return Match({name: found[each] for name, each in names.items() if each in found}, axes.pop())
    return None


@cache
def _pattern(steps: tuple[tuple[str, str], ...]) -> dict[str, Node]:
    graph = Graph()

    def apply(op: str, *operands: Node | float) -> Node:
        args = [each if isinstance(each, Node) else graph.node("const", value=each) for each in operands]
        return graph.node(op, *args)

    names = {name: graph.node("any", value=name) for name in ("x", "eps")}
    for name, rule in steps:
        names[name] = follow(rule, names, with_shorthands(apply))
    return names


def _matches(pairs: list[tuple[Node, Node]], found: dict[Node, Node]) -> Iterator[dict[Node, Node]]:
    """Each way in which all of these nodes of a pattern can stand for those of a graph."""
    if not pairs:
        yield found
        return
    (pattern, node), *rest = pairs
    if pattern in found:
        if found[pattern] is node:
            yield from _matches(rest, found)
    elif pattern.op == "any":
        yield from _matches(rest, {**found, pattern: node})
    elif pattern.op == node.op and (node.op != "const" or pattern.value == node.value):
        commutes = node.op in FUNCTIONS and FUNCTIONS[node.op].commutes
        for args in dict.fromkeys([node.args, node.args[::-1] if commutes else node.args]):
            yield from _matches([*zip(pattern.args, args, strict=True), *rest], {**found, pattern: node})
