"""Lengths and offsets along an axis, as sums of multiples of dimensions, so that they can be compared."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from opreg.expressions import Expression

# A product of two sums is multiplied out while it has no more terms than this.
_MAX_PRODUCT_TERMS = 8


@dataclass(frozen=True)
class Extent:
    """`constant` plus a multiple of each term: a name, a product or an opaque expression, never negative."""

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

    def times(self, other: Extent) -> Extent:
        """The product, in a form that does not depend on the order of its factors."""
        if not self.terms or not other.terms:
            return other * self.constant if other.terms else self * other.constant
        left, right = self._products(), other._products()
        if len(left) * len(right) > _MAX_PRODUCT_TERMS:
            return _monomial([f"({self})", f"({other})"])
        return sum((_monomial([*a, *b]) * (m * n) for a, m in left for b, n in right), ZERO)

    def exactly_over(self, divisor: Extent) -> Extent | None:
        """The quotient, if it can be shown to leave no remainder."""
        if self == divisor:
            return ONE
        if len(divisor._products()) != 1:
            return None
        ((below, number),) = divisor._products()
        quotient = ZERO
        for above, factor in self._products():
            if factor % number or Counter(below) - Counter(above):
                return None
            quotient += _monomial((Counter(above) - Counter(below)).elements()) * (factor // number)
        return quotient

    def over(self, divisor: Extent) -> Extent:
        """The quotient, rounded down."""
        return Extent.of(Expression.parse(f"({self}) // ({divisor})"))

    def _products(self) -> list[tuple[tuple[str, ...], int]]:
        products = [(_factors(term), factor) for term, factor in self.terms]
        return [*products, ((), self.constant)] if self.constant else products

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
# The axes that `...` stands for, as one axis. No dimension can have this name.
LEADING = Extent.term("_leading")

Dims = tuple[Extent, ...]


def product(extents: Iterable[Extent]) -> Extent:
    result = ONE
    for extent in extents:
        result = result.times(extent)
    return result


def counts_leading(extent: Extent) -> bool:
    """Whether it depends on the axes of `...`."""
    return any(str(LEADING) in Expression.parse(term).names for term, _ in extent.terms)


def dims_text(dims: Iterable[Extent]) -> str:
    """A shape, as a user would write it."""
    return f"[{', '.join('...' if dim == LEADING else str(dim) for dim in dims)}]"


def _monomial(factors: Iterable[str]) -> Extent:
    names = sorted(factors)
    if len(names) > 1:
        return Extent.term(f"({' * '.join(names)})")
    return Extent.term(names[0]) if names else ONE


@lru_cache(maxsize=1024)
def _factors(term: str) -> tuple[str, ...]:
    def split(tree: ast.expr) -> list[str]:
        if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Mult):
            return split(tree.left) + split(tree.right)
        return [_opaque(tree)]

    return (term,) if term.isidentifier() else tuple(split(ast.parse(term, mode="eval").body))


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
            is_positive = ZERO.never_above(a) and ZERO.never_above(b)
            if isinstance(op, ast.Mult) and (is_positive or not a.terms or not b.terms):
                return a.times(b)
            if isinstance(op, ast.FloorDiv) and b.constant and not b.terms:
                divisor = b.constant
                if all(factor % divisor == 0 for _, factor in a.terms):
                    return Extent(a.constant // divisor, tuple((t, f // divisor) for t, f in a.terms))
    return Extent.term(_opaque(tree))


def _opaque(tree: ast.expr) -> str:
    text = ast.unparse(tree)
    return text if isinstance(tree, ast.Name | ast.Call) else f"({text})"
