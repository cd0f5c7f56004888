"""Builds typed nodes, folding constants and dropping operations that change nothing."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from opreg.formula.extents import Extent
from opreg.formula.functions import OPERATIONS, REDUCTIONS
from opreg.formula.graph import BITS, Graph, Level, Node, Type
from opreg.hardware import DType

MAX_MULTIPLIED_POWER = 64

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


class Builder:
    """Makes the nodes of one variant. `names` holds what the formula, or a rule, calls some of them.

    With `exact_division` a quotient is never turned into a product that could round differently.
    """

    def __init__(self, exact_division: bool) -> None:
        self.graph = Graph()
        self.names: dict[Node, str] = {}
        self.exact_division = exact_division
        self._pairs: dict[tuple[str, frozenset[Node]], Node] = {}

    def const(self, value: Any, type_: Type) -> Node:
        if type_ in BITS:
            half = 2 ** (BITS[type_] - 1)
            value = (int(value) + half) % (2 * half) - half
        elif type_ != "str":
            value = float(value) if type_ == "float" else bool(value)
        return self.graph.node("const", value=value, type_=type_)

    def extent(self, extent: Extent, type_: Type) -> Node:
        if not extent.terms:
            return self.const(extent.constant, type_)
        return self.graph.node("extent", value=extent, type_=type_)

    def convert(self, node: Node, type_: Type) -> Node:
        """A number as a condition, a condition as 0 or 1, or an integer as a float or in another width."""
        if node.type == type_:
            return node
        if type_ == "bool":
            return self.apply("ne", node, self.const(0, node.type))
        if node.type == "bool":
            return self.apply("where", node, self.const(1, type_), self.const(0, type_))
        if node.op == "const":
            return self.const(node.value, type_)
        return self.conversion("from_int", node, type_)

    def narrow(self, node: Node, dtype: DType) -> Node:
        """A float, rounded to a float type."""
        return node if dtype.size >= 4 else self.conversion("narrow", node, "float", dtype)

    def conversion(self, op: str, operand: Node, type_: Type, dtype: DType | None = None) -> Node:
        return self.graph.node(op, operand, value=dtype, type_=type_, level=operand.level)

    def rebuild(self, node: Node, args: Sequence[Node]) -> Node:
        """The same operation on other operands."""
        if not args or node.op in REDUCTIONS or node.op in ("cumsum", "crossing", "across"):
            return self.graph.node(node.op, *args, value=node.value, type_=node.type, level=node.level)
        if node.op in OPERATIONS:
            return self.apply(node.op, *args)
        return self.conversion(node.op, args[0], node.type, node.value)

    def apply(self, op: str, *args: Node) -> Node:
        """An elementwise operation. Where its operands may swap, one that changes less often comes last."""
        operation = OPERATIONS[op]
        if operation.fold and all(arg.op == "const" for arg in args):
            # What raises here, such as ln(0), is left for the backend's arithmetic.
            with contextlib.suppress(ArithmeticError, ValueError):
                return self.const(operation.fold(*(arg.value for arg in args)), _result_type(op, args))
        if (operation.commutes or op in _MIRRORED) and _rank(args[0]) < _rank(args[1]):
            op, args = _MIRRORED.get(op, op), args[::-1]
        return self._simplify(op, *args) or self.make(op, *args)

    def make(self, op: str, *args: Node) -> Node:
        """The node of an operation that has no simpler form."""
        node = self.graph.node(op, *args, type_=_result_type(op, args), level=max(arg.level for arg in args))
        return self._pairs.setdefault((op, frozenset(args)), node) if OPERATIONS[op].commutes else node

    def _simplify(self, op: str, first: Node, *rest: Node) -> Node | None:
        constant = rest[0].value if rest and rest[0].op == "const" else None
        match op:
            case "where" if first.op == "const" or rest[0] is rest[1]:
                return rest[0] if first.value else rest[1]
            case "neg" | "not" if first.op == op:
                return first.args[0]
            case "round" | "floor" | "ceil" if first.is_integer:
                return first
            case "clamp" if first.op == "const":
                return self.apply("min", self.apply("max", first, rest[0]), rest[1])
            case "and" | "or" if constant is not None:
                return first if constant == (op == "and") else rest[0]
            case "mul" if constant == 1:
                return first
            case "add" if constant == 0 and (first.is_integer or math.copysign(1, constant) < 0):
                return first
            case "sub" if rest[0].level == Level.SCALAR < first.level:
                return self.apply("add", first, self.apply("neg", rest[0]))
            case "div" if constant and 1e-30 < abs(constant) < 1e30:
                exact = abs(math.frexp(constant)[0]) == 0.5
                if exact or (first.level == Level.ELEMENT and not self.exact_division):
                    return self.apply("mul", first, self.const(1 / constant, "float"))
            case "floordiv" if constant and constant > 0 and constant.bit_count() == 1:
                return self.apply("rshift", first, self.const(constant.bit_length() - 1, first.type))
            case "mod" if constant and constant > 0 and constant.bit_count() == 1:
                return self.apply("bitand", first, self.const(constant - 1, first.type))
            case "pow" if constant is not None:
                return self._power(first, constant)
        return None

    def _power(self, base: Node, exponent: float) -> Node | None:
        if abs(exponent) == 0.5:
            return self.apply("sqrt" if exponent > 0 else "rsqrt", base)
        if base.type == "float" and not (exponent % 1 == 0 and abs(exponent) <= MAX_MULTIPLIED_POWER):
            return None
        one = result = self.const(1, base.type)
        if exponent < 0:
            base = self.apply("div", one, base)
        for bit in f"{abs(int(exponent)):b}":
            result = self.apply("mul", result, result)
            result = self.apply("mul", result, base) if bit == "1" else result
        return result


def _result_type(op: str, args: Sequence[Node]) -> Type:
    return "bool" if OPERATIONS[op].kind.gives_condition else args[-1].type


def _rank(node: Node) -> int:
    return -1 if node.op == "const" else node.level
