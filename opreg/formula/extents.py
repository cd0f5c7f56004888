"""Lengths and offsets along an axis, as sums of multiples of dimensions, so that they can be compared."""

from __future__ import annotations

import ast
from collections import Counter
from dataclasses import dataclass

from opreg.expressions import Expression


@dataclass(frozen=True)
class Extent:
    """`constant` plus a multiple of each term: a name or an opaque expression, never negative."""

    constant: int = 0
    terms: tuple[tuple[str, int], ...] = ()

    @classmethod
    def term(cls, text: str) -> Extent:
        return cls(0, ((text, 1),))

    @classmethod
    def of(cls, expression: Expression) -> Extent:
        return _linear(ast.parse(expression.text, mode="eval").body)

    @property
    def expression(self) -> Expression:
        """The same value in the registry's grammar, which can be evaluated or spelt in C++."""
        return Expression.parse(str(self))

    def __add__(self, other: Extent) -> Extent:
        factors = Counter(dict(self.terms))
        factors.update(dict(other.terms))
        return Extent(self.constant + other.constant, tuple(sorted((t, f) for t, f in factors.items() if f)))

    def __sub__(self, other: Extent) -> Extent:
        return self + other * -1

    def __mul__(self, factor: int) -> Extent:
        return Extent(self.constant * factor, tuple((t, f * factor) for t, f in self.terms if factor))

    def never_above(self, other: Extent) -> bool:
        """Whether `self <= other` in every call. False also where that cannot be shown."""
        difference = other - self
        return difference.constant >= 0 and all(factor > 0 for _, factor in difference.terms)

    def max(self, other: Extent) -> Extent:
        if self.never_above(other):
            return other
        return self if other.never_above(self) else Extent.term(f"max({self}, {other})")

    def min(self, other: Extent) -> Extent:
        if self.never_above(other):
            return self
        return other if other.never_above(self) else Extent.term(f"min({self}, {other})")

    def __str__(self) -> str:
        parts = [(f, term if abs(f) == 1 else f"{abs(f)}*{term}") for term, f in self.terms]
        if self.constant or not parts:
            parts.append((self.constant, str(abs(self.constant))))
        parts.sort(key=lambda part: part[0] < 0)
        text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in parts)
        return text[3:] if parts[0][0] >= 0 else f"-{text[3:]}"

    __repr__ = __str__


ZERO = Extent(0)
ONE = Extent(1)
# The length of the last axis, where no tensor has a declared shape. A backend reads it from an output.
LAST_AXIS = Extent.term("last_axis")


def _linear(tree: ast.expr) -> Extent:
    match tree:
        case ast.Constant(value=int() as value):
            return Extent(int(value))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _linear(operand) * -1
        case ast.BinOp(left=left, op=op, right=right):
            a, b = _linear(left), _linear(right)
            if isinstance(op, ast.Add | ast.Sub):
                return a + b if isinstance(op, ast.Add) else a - b
            if isinstance(op, ast.Mult) and not (a.terms and b.terms):
                return b * a.constant if b.terms else a * b.constant
            if isinstance(op, ast.FloorDiv) and b.constant and not b.terms:
                divisor = b.constant
                if all(factor % divisor == 0 for _, factor in a.terms):
                    return Extent(a.constant // divisor, tuple((t, f // divisor) for t, f in a.terms))
    text = ast.unparse(tree)
    return Extent.term(text if isinstance(tree, ast.Name | ast.Call) else f"({text})")
