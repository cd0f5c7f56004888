"""Builds typed nodes, folding constants and dropping operations that change nothing."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from opreg.formula.extents import Extent
from opreg.formula.graph import COMPARISONS, LOGIC, Graph, Level, Node, Type

MAX_MULTIPLIED_POWER = 64

_COMMUTATIVE = frozenset({"add", "mul", "max", "min", "eq", "ne", "and", "or"})
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}

# What raises here, such as ln(0), is left for the backend's IEEE arithmetic.
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", *COMPARISONS)},
    **{
        name: getattr(math, name)
        for name in ("exp", "sqrt", "tanh", "erf", "sin", "cos", "floor", "ceil", "pow")
    },
    "div": operator.truediv,
    "ln": math.log,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "relu": lambda x: max(x, 0),
    "round": round,
    "max": lambda a, b: b if b != b else max(a, b),
    "min": lambda a, b: b if b != b else min(a, b),
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "not": operator.not_,
    "to_float": float,
}


class Builder:
    """Makes the nodes of one variant, whose integers have `bits` bits.

    With `exact_division` a quotient is never turned into a product that could round differently.
    """

    def __init__(self, bits: int, exact_division: bool) -> None:
        self.graph = Graph()
        self.bits = bits
        self.exact_division = exact_division
        self._pairs: dict[tuple[str, frozenset[Node]], Node] = {}

    def const(self, value: Any, type_: Type) -> Node:
        if type_ == "int":
            half = 2 ** (self.bits - 1)
            value = (int(value) + half) % (2 * half) - half
        elif type_ != "str":
            value = float(value) if type_ == "float" else bool(value)
        return self.graph.node("const", value=value, type_=type_)

    def extent(self, extent: Extent, type_: Type) -> Node:
        if not extent.terms:
            return self.const(extent.constant, type_)
        return self.graph.node("extent", value=extent, type_=type_)

    def convert(self, node: Node, type_: Type) -> Node:
        """A number as a condition, a condition as 0 or 1, or an integer as a float."""
        if node.type == type_:
            return node
        if type_ == "bool":
            return self.apply("ne", node, self.const(0, node.type))
        if node.type == "bool":
            return self.apply("where", node, self.const(1, type_), self.const(0, type_))
        return self.apply("to_float", node)

    def apply(self, op: str, *args: Node, value: Any = None) -> Node:
        """An elementwise operation. Where its operands may swap, one that changes less often comes last."""
        type_: Type = "bool" if op in COMPARISONS | LOGIC else args[-1].type
        type_ = "float" if op == "to_float" else "int" if op == "to_int" else type_
        # math.pow would round an integer power.
        if op in _ON_CONSTANTS and (op, type_) != ("pow", "int") and all(arg.op == "const" for arg in args):
            try:
                result = _ON_CONSTANTS[op](*(arg.value for arg in args))
            except (ArithmeticError, ValueError):
                pass
            else:
                keeps_sign = op in ("round", "floor", "ceil") and type_ == "float"
                return self.const(math.copysign(result, args[0].value) if keeps_sign else result, type_)
        if (op in _COMMUTATIVE or op in _MIRRORED) and _rank(args[0]) < _rank(args[1]):
            op, args = _MIRRORED.get(op, op), args[::-1]
        if simpler := self._simplify(op, *args):
            return simpler
        node = self.graph.node(op, *args, value=value, type_=type_, level=max(arg.level for arg in args))
        return self._pairs.setdefault((op, frozenset(args)), node) if op in _COMMUTATIVE else node

    def _simplify(self, op: str, first: Node, *rest: Node) -> Node | None:
        constant = rest[0].value if rest and rest[0].op == "const" else None
        match op:
            case "where" if first.op == "const" or rest[0] is rest[1]:
                return rest[0] if first.value else rest[1]
            case "neg" | "not" if first.op == op:
                return first.args[0]
            case "round" | "floor" | "ceil" if first.type == "int":
                return first
            case "and" | "or" if constant is not None:
                return first if constant == (op == "and") else rest[0]
            case "mul" if constant == 1:
                return first
            case "add" if constant == 0 and (first.type == "int" or math.copysign(1, constant) < 0):
                return first
            case "sub" if rest[0].level == Level.SCALAR < first.level:
                return self.apply("add", first, self.apply("neg", rest[0]))
            case "div" if constant and 1e-30 < abs(constant) < 1e30:
                exact = abs(math.frexp(constant)[0]) == 0.5
                if exact or (first.level == Level.ELEMENT and not self.exact_division):
                    return self.apply("mul", first, self.const(1 / constant, "float"))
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


def _rank(node: Node) -> int:
    return -1 if node.op == "const" else node.level
