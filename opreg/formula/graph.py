"""Formulas as graphs in which equal subexpressions are one node."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

Type = Literal["float", "int32", "int64", "bool", "str"]

BITS: dict[Type, int] = {"int32": 32, "int64": 64}


class Level(IntEnum):
    """How often a value changes: once a call, once a row, or along the last axis."""

    SCALAR = 0
    ROW = 1
    ELEMENT = 2


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An operation on `args`. Nodes of one Graph are equal only if they are the same object.

    `type` and `level` mean something only once the formula is lowered; see `opreg.formula.lower`.
    `origin` is the assignment that first needs it, as written.
    """

    op: str
    args: tuple[Node, ...] = ()
    value: Any = None
    type: Type = "float"
    level: Level = Level.SCALAR
    origin: str = ""

    @property
    def is_integer(self) -> bool:
        return self.type in BITS

    def __repr__(self) -> str:
        return f"<{self.type} {self.op}{'' if self.value is None else f' {self.value}'}>"


class Graph:
    """Makes each distinct node once. A new one takes the `origin` of the moment."""

    def __init__(self) -> None:
        self.origin = ""
        self._nodes: dict[tuple[object, ...], Node] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def node(
        self, op: str, *args: Node, value: Any = None, type_: Type = "float", level: Level = Level.SCALAR
    ) -> Node:
        # repr tells 0.0 from -0.0 and 1 from 1.0, and makes NaN equal to itself.
        key = (op, args, repr(value) if isinstance(value, int | float) else value, type(value), type_, level)
        if key not in self._nodes:
            self._nodes[key] = Node(op, args, value, type_, level, self.origin)
        return self._nodes[key]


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
