"""Rewrites a program in the operations that a target's table has."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from opreg.formula.expand import Expander
from opreg.formula.graph import Level, Node, Type
from opreg.formula.lower import Program
from opreg.formula.tile.guards import is_branch
from opreg.formula.tile.ir import Target, computed_in
from opreg.hardware import DType


def legalise(program: Program, target: Target, load: Callable[[Node], Node] = lambda node: node) -> Program:
    """The same values, by operations that have instructions. `load` gives what stands for each load.

    A scalar that the target cannot compute outside its vector unit becomes a value of each row.
    """
    return _Legaliser(target).run(program, load)


def _is_reciprocal(node: Node) -> bool:
    return node.op == "div" and node.args[0].op == "const" and node.args[0].value == 1


def _is_softmax_total(node: Node) -> bool:
    """Such a sum lies between 1 and its row's length. The reciprocal of another value may overflow or lose digits."""
    match node:
        case Node("sum", (Node("exp", (Node("sub", (x, Node("amax", (same,)))),)),)):
            return x is same
    return False


class _Legaliser(Expander):
    def __init__(self, target: Target) -> None:
        super().__init__(self._has)
        self._target = target

    def _has(self, node: Node) -> bool:
        if node.level == Level.SCALAR:
            return self._target.on_scalars(node)
        if node.op == "sub" and node.args[0].level == Level.SCALAR:
            return False  # a product and a sum need no tile to hold the scalar
        dtype, levels = computed_in(node.args[-1].type), [arg.level for arg in node.args]
        return is_branch(node) or bool(self._target.first(node.op, dtype, levels, node.level))

    def make(self, op: str, *args: Node) -> Node:
        if op == "mul":
            for factor, other in (args, args[::-1]):
                if factor.level == Level.ELEMENT and _is_reciprocal(factor):
                    return self.apply("div", other, factor.args[1])
        if op == "div" and args[0].level == Level.ELEMENT and _is_softmax_total(args[1]):
            return self.apply("mul", args[0], self.apply("div", self.const(1, "float"), args[1]))
        return super().make(op, *args)

    def rebuild(self, node: Node, args: Sequence[Node]) -> Node:
        return self.const(node.value, node.type) if node.op == "const" else super().rebuild(node, args)

    def const(self, value: Any, type_: Type) -> Node:
        node = super().const(value, type_)
        if self._has(node):
            return node
        assert math.isnan(value), "a target has a name for every other constant"
        return self.graph.node("mul", self.const(math.inf, "float"), self.const(0, "float"), level=Level.ROW)

    def conversion(self, op: str, operand: Node, type_: Type, dtype: DType | None = None) -> Node:
        node = super().conversion(op, operand, type_, dtype)
        return self.for_each_row(node) if node.level == Level.SCALAR and not self._has(node) else node
