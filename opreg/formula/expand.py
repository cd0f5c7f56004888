"""Rewrites a program in the operations that a backend has, by the expansions in the functions' records."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from opreg.formula.fold import Builder
from opreg.formula.functions import OPERATIONS
from opreg.formula.graph import BITS, Level, Node, Type
from opreg.formula.lower import Program
from opreg.formula.rules import follow
from opreg.hardware import DTYPES, DType


def expand(
    program: Program, has: Callable[[Node], bool], load: Callable[[Node], Node] = lambda node: node
) -> Program:
    """The same values, by elementwise operations for which `has` holds. `load` gives what stands for each load.

    Conversions and reductions stay. Raises NotImplementedError for an operation that the backend lacks, and that
    has no expansion.
    """
    return Expander(has).run(program, load)


def _only_rounded(program: Program) -> dict[Node, str]:
    """The nodes that every use first converts to one and the same type, and its name."""
    uses: defaultdict[Node, set[str]] = defaultdict(set)
    for node in program.nodes:
        for arg in node.args:
            uses[arg].add(node.value.name if node.op == "narrow" else "")
    for window, value, _ in program.stores:
        uses[value].add("" if window.adds else program.dtypes[window.tensor].name)
    return {node: names.pop() for node, names in uses.items() if len(names) == 1}


class _Named(NamedTuple):
    """A rule's constant, before its use gives it a type."""

    number: float
    name: str


class Expander(Builder):
    """Whatever it makes, by a simplification or for a rule, is expanded in turn."""

    def __init__(self, has: Callable[[Node], bool]) -> None:
        super().__init__(exact_division=True)
        self.has = has
        self._negated: dict[Node, Node] = {}  # for the expansion of each `not`, its operand
        self._came_from: dict[Node, str] = {}  # the type that a float was loaded from or rounded to
        self._goes_to = ""  # the same for the result of the node in hand

    def run(self, program: Program, load: Callable[[Node], Node]) -> Program:
        new: dict[Node, Node] = {}
        rounded = _only_rounded(program)
        for node in program.nodes:
            self.graph.origin, self._goes_to = node.origin, rounded.get(node, "")
            new[node] = (
                load(node) if node.op == "load" else self.rebuild(node, [new[arg] for arg in node.args])
            )
            if node.op == "narrow":
                self._came_from[new[node]] = node.value.name
            elif node.op == "load" and new[node].op == "load":
                self._came_from[new[node]] = program.dtypes[node.value.tensor].name
            if node in program.names:
                self.names[new[node]] = program.names[node]
        stores = tuple(store._replace(value=new[store.value]) for store in program.stores)
        return replace(program, stores=stores, names=self.names)

    def make(self, op: str, *args: Node) -> Node:
        if op == "not" and args[0] in self._negated:
            return self._negated[args[0]]
        if op == "where" and args[0] in self._negated:
            return self.apply(op, self._negated[args[0]], args[2], args[1])
        node = super().make(op, *args)
        if self.has(node):
            return node
        operation, type_ = OPERATIONS[op], args[-1].type
        rule = operation.integer_expansion if type_ in BITS else operation.expansion
        rule = operation.short_expansions.get(self._came_from.get(args[0], ""), rule)
        rule = operation.rounded_expansions.get(self._goes_to, rule)
        if not rule:
            if node.level == Level.SCALAR and self.has(self.for_each_row(node)):
                return self.for_each_row(node)
            raise NotImplementedError(f"the backend has no {op} for {type_}, and its record has no expansion")
        self._goes_to = ""  # the rule's own steps need every digit
        values = dict(zip(operation.parameters, node.args, strict=True))
        result: Node = follow(
            rule,
            {**values, "BITS": BITS.get(type_), "INTEGER": DTYPES.get(type_)},
            lambda name, *operands: self._step(type_, name, *operands),
            _Named,
        )
        if op == "not":
            self._negated[result] = args[0]
        return result

    def for_each_row(self, scalar: Node) -> Node:
        """The same value, computed by the vector unit."""
        return self.graph.node(
            scalar.op, *scalar.args, value=scalar.value, type_=scalar.type, level=Level.ROW
        )

    def _step(self, type_: Type, op: str, *operands: Any) -> Node:
        """A number takes the type of the other operands, or else that of the operation, unless it has a point."""
        if op == "cast":
            return self._cast(*operands)
        if any(isinstance(each, float) for each in operands):
            type_ = "float"
        type_ = next(
            (each.type for each in operands if isinstance(each, Node) and each.type != "bool"), type_
        )
        return self.apply(op, *(self._operand(each, type_) for each in operands))

    def _operand(self, operand: Node | _Named | float, type_: Type) -> Node:
        if isinstance(operand, Node):
            return operand
        if not isinstance(operand, _Named):
            return self.const(operand, type_)
        node = self.const(operand.number, type_)
        # Other operations share the node of a common number, and its name would mislead there.
        if abs(operand.number) not in (0.5, 1):
            self.names.setdefault(node, operand.name)
        return node

    def _cast(self, operand: Node, dtype: DType) -> Node:
        if dtype.kind != "float":
            return self.conversion("to_int", operand, "int64" if dtype.bits == 64 else "int32", dtype)
        return self.narrow(self.convert(operand, "float"), dtype)
