"""The partial derivatives of an elementwise formula, as further outputs of that formula."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

from opreg.document import Document
from opreg.formula.functions import FUNCTIONS
from opreg.formula.graph import Graph, Node, ordered
from opreg.formula.layout import infer_layout
from opreg.formula.parse import Formula
from opreg.formula.rules import follow
from opreg.model import Tensor


def with_slopes(formula: Formula, output: str, names: Mapping[str, str]) -> Formula:
    """For each input in `names`, it gains an output of that new name: the derivative of `output` by the input.

    The formula's layout must be flat.
    """
    syntax, root = formula.syntax, formula.syntax.outputs[output]
    outputs, assignments = dict(syntax.outputs), dict(syntax.assignments)
    chain = _Chain()
    for source, name in names.items():
        assignments[name] = chain.graph.origin = f"{name} = the derivative of {output} by {source}"
        outputs[name] = chain.slope(root, source)
    places = dict.fromkeys(ordered(outputs.values()), syntax.places[root]) | dict(syntax.places)
    syntax = replace(syntax, outputs=outputs, places=places, assignments=assignments)
    signature = replace(formula.signature, outputs=tuple(map(Tensor, outputs)))
    return Formula(signature, syntax, *infer_layout(Document("", {}), signature, syntax))


class _Chain:
    def __init__(self) -> None:
        self.graph = Graph()
        self.zero, self.one = (self.graph.node("const", value=each) for each in (0.0, 1.0))

    def apply(self, op: str, *operands: Node | float) -> Node:
        return self.graph.node(op, *map(self.node, operands))

    def node(self, operand: Node | float) -> Node:
        return operand if isinstance(operand, Node) else self.graph.node("const", value=operand)

    def slope(self, root: Node, source: str) -> Node:
        slopes: dict[Node, Node] = {}
        for node in ordered([root]):
            is_source = node.op == "input" and node.value == source
            slopes[node] = self.one if is_source else self.through(node, [slopes[arg] for arg in node.args])
        return slopes[root]

    def through(self, node: Node, slopes: list[Node]) -> Node:
        """A node's slope, from those of its operands."""
        if all(slope is self.zero for slope in slopes):
            return self.zero
        if node.op == "cast":
            return slopes[0] if node.value.kind == "float" else self.zero
        if node.op == "where":
            # A product with 0 would let in a NaN from the side that is not chosen.
            return self.apply("where", node.args[0], *slopes[1:])
        function = FUNCTIONS[node.op]
        values = {**dict(zip(function.parameters, node.args, strict=True)), "y": node}
        terms = []
        for rule, slope in zip(function.derivative, slopes, strict=True):
            if slope is not self.zero and (factor := follow(rule, values, self.apply)) != 0:
                terms.append(self.times(factor, slope))
        return reduce(lambda a, b: self.apply("add", a, b), terms) if terms else self.zero

    def times(self, factor: Node | float, slope: Node) -> Node:
        return slope if factor == 1 else self.apply("mul", factor, slope)
