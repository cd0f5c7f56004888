"""Rewrites a program in the operations that a backend has, by the expansions in the functions' records."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from opreg.formula.fold import Builder
from opreg.formula.functions import OPERATIONS
from opreg.formula.graph import BITS, Node, Type
from opreg.formula.lower import Program
from opreg.formula.rules import follow
from opreg.hardware import DType


def expand(
    program: Program, has: Callable[[Node], bool], load: Callable[[Node], Node] = lambda node: node
) -> Program:
    """The same values, by elementwise operations for which `has` holds. `load` gives what stands for each load.

    Conversions and reductions stay. Raises NotImplementedError for an operation that the backend lacks, and that
    has no expansion.
    """
    build = _Expander(has)
    new: dict[Node, Node] = {}
    for node in program.nodes:
        build.graph.origin = node.origin
        new[node] = load(node) if node.op == "load" else build.rebuild(node, [new[arg] for arg in node.args])
        if node in program.names:
            build.names[new[node]] = program.names[node]
    stores = tuple(store._replace(value=new[store.value]) for store in program.stores)
    return replace(program, stores=stores, names=build.names)


class _Named(NamedTuple):
    """A rule's constant, before its use gives it a type."""

    number: float
    name: str


class _Expander(Builder):
    """Whatever it makes, by a simplification or for a rule, is expanded in turn."""

    def __init__(self, has: Callable[[Node], bool]) -> None:
        super().__init__(exact_division=True)
        self._has = has

    def make(self, op: str, *args: Node) -> Node:
        node = super().make(op, *args)
        if self._has(node):
            return node
        operation, type_ = OPERATIONS[op], args[-1].type
        rule = operation.integer_expansion if type_ in BITS else operation.expansion
        if not rule:
            raise NotImplementedError(f"the backend has no {op} for {type_}, and its record has no expansion")
        values = {**dict(zip(operation.parameters, node.args, strict=True)), "BITS": BITS.get(type_)}
        result: Node = follow(
            rule, values, lambda name, *operands: self._step(type_, name, *operands), _Named
        )
        return result

    def _step(self, type_: Type, op: str, *operands: Any) -> Node:
        """A number takes the type of the other operands, or else that of the operation that is expanded."""
        if op == "cast":
            return self._cast(*operands)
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
            return self.conversion("to_int", operand, "int32", dtype)
        return self.narrow(self.convert(operand, "float"), dtype)
