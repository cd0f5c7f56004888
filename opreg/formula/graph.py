"""Formulas as graphs in which equal subexpressions are one node."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

Type = Literal["float", "int", "bool", "str"]

COMPARISONS = frozenset({"lt", "le", "gt", "ge", "eq", "ne"})
LOGIC = frozenset({"and", "or", "not"})
REDUCTIONS = frozenset({"sum", "mean", "amax", "amin"})


class Level(IntEnum):
    """How often a value changes: once a call, once a row, or along the last axis."""

    SCALAR = 0
    ROW = 1
    ELEMENT = 2


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An operation on `args`. Nodes of one Graph are equal only if they are the same object.

    `type` and `level` mean something only once the formula is lowered; see `opreg.formula.lower`.
    """

    op: str
    args: tuple[Node, ...] = ()
    value: Any = None
    type: Type = "float"
    level: Level = Level.SCALAR

    def __repr__(self) -> str:
        return f"<{self.type} {self.op}{'' if self.value is None else f' {self.value}'}>"


class Graph:
    """Makes each distinct node once."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def node(
        self, op: str, *args: Node, value: Any = None, type_: Type = "float", level: Level = Level.SCALAR
    ) -> Node:
        # repr tells 0.0 from -0.0 and 1 from 1.0, and makes NaN equal to itself.
        key = (op, args, repr(value), type_, level)
        return self._nodes.setdefault(key, Node(op, args, value, type_, level))


def ordered(roots: Iterable[Node], stop: Callable[[Node], bool] = lambda node: False) -> list[Node]:
    """The roots and all they depend on, operands first and from left to right.

    A node for which `stop` holds is listed, but not its operands.
    """
    done: dict[Node, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready or stop(node):
            done[node] = None
        elif node not in done:
            stack += [(node, True), *((arg, False) for arg in reversed(node.args))]
    return list(done)
