"""Finds where a value is needed only if some scalars say so. A `where` on a scalar then costs nothing."""

from __future__ import annotations

from collections.abc import Sequence

from opreg.formula.graph import Level, Node
from opreg.formula.tile.ir import Condition, Guard, Scalar


def find_guards(roots: Sequence[Node], nodes: Sequence[Node]) -> dict[Node, Guard]:
    """For each of `nodes`, which lead to the roots in order, the conditions that hold wherever it is read."""
    guards: dict[Node, Guard] = dict.fromkeys(roots, ())
    for node in reversed(nodes):
        for arg, guard in zip(node.args, operand_guards(node, guards[node]), strict=True):
            guards[arg] = tuple(each for each in guards.get(arg, guard) if each in guard)
    return guards


def operand_guards(node: Node, guard: Guard) -> list[Guard]:
    """The guard under which a node, itself under `guard`, reads each of its operands."""
    if is_branch(node):
        return [guard, *(within(guard, Condition(branch_test(node), holds)) for holds in (True, False))]
    return [guard] * len(node.args)


def is_branch(node: Node) -> bool:
    return node.op == "where" and node.args[0].level == Level.SCALAR


def branch_test(branch: Node) -> Scalar:
    test = branch.args[0]
    return test.value if test.op == "given" else test


def within(guard: Guard, condition: Condition) -> Guard:
    return guard if condition in guard else (*guard, condition)
