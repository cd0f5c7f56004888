"""Rewrites a program in the operations that a target's table has."""

from __future__ import annotations

from collections.abc import Callable

from opreg.formula.expand import expand
from opreg.formula.graph import Level, Node
from opreg.formula.lower import Program
from opreg.formula.tile.ir import Target, computed_in


def legalise(program: Program, target: Target, load: Callable[[Node], Node] = lambda node: node) -> Program:
    """The same values, by operations that have instructions. `load` gives what stands for each load."""

    def has(node: Node) -> bool:
        if node.level == Level.SCALAR:
            return target.on_scalars(node)
        if node.op == "sub" and node.args[0].level == Level.SCALAR:
            return False  # a product and a sum need no tile to hold the scalar
        return bool(target.ways(node.op, computed_in(node.args[-1].type)))

    return expand(program, has, load)
