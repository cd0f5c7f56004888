"""The grammar of `shape`, `domain`, `args`, `blocks`, `when` and `require`, in Python and in C++.

Both sides divide alike: `//` rounds down, `x // 0` is 0 and `x % 0` is x, so `n % 0 == 0` refuses a call
instead of ending it.
"""

from __future__ import annotations

import ast
import json
import math
import operator
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .errors import Location, UserError, suggest

MAX_LENGTH = 1000
MAX_NODES = 300

_GRAMMAR = "an expression may use + - * // %, comparisons, and, or, not, min, max, ceil_div and numel(tensor)"
_CONSTANTS = {"true": True, "false": False, "inf": math.inf}


def _floor_div(a: Any, b: Any) -> Any:
    return a // b if b else 0


# Each entry: the meaning in Python, and the spelling in C++ (an operator, or a function of opreg/operator.h).
_OPERATIONS: dict[type | str, tuple[Callable[..., Any], str]] = {
    ast.Add: (operator.add, "+"),
    ast.Sub: (operator.sub, "-"),
    ast.Mult: (operator.mul, "*"),
    ast.FloorDiv: (_floor_div, "opreg::FloorDiv"),
    ast.Mod: (lambda a, b: a % b if b else a, "opreg::Mod"),
    ast.Eq: (operator.eq, "=="),
    ast.NotEq: (operator.ne, "!="),
    ast.Lt: (operator.lt, "<"),
    ast.LtE: (operator.le, "<="),
    ast.Gt: (operator.gt, ">"),
    ast.GtE: (operator.ge, ">="),
    ast.And: (lambda *terms: all(terms), "&&"),
    ast.Or: (lambda *terms: any(terms), "||"),
    ast.Not: (operator.not_, "!"),
    ast.USub: (operator.neg, "-"),
    ast.UAdd: (operator.pos, "+"),
    "min": (min, "opreg::Min"),
    "max": (max, "opreg::Max"),
    "ceil_div": (lambda a, b: -_floor_div(-a, b), "opreg::CeilDiv"),
}


@dataclass(frozen=True)
class _Node:
    """An operation on its operands, or a leaf: "constant", "name" or "numel", with its value."""

    kind: type | str
    operands: tuple[_Node, ...] = ()
    value: Any = None

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        if self.operands:
            return _OPERATIONS[self.kind][0](*[each.evaluate(values) for each in self.operands])
        if self.kind == "constant":
            return self.value
        return values[self.value if self.kind == "name" else f"numel({self.value})"]

    def leaves(self, kind: str) -> list[Any]:
        return [self.value] if self.kind == kind else [v for o in self.operands for v in o.leaves(kind)]


@dataclass(frozen=True)
class Expression:
    """A parsed expression. Its text is never evaluated as Python. `source` is the text or number that was parsed."""

    text: str
    _root: _Node = field(repr=False)
    source: str | float = field(repr=False, compare=False)

    @classmethod
    def parse(cls, source: str | float, location: Location | None = None) -> Expression:
        """Raises UserError, at `location`, for anything outside the grammar."""
        if not isinstance(source, str):
            return cls(str(source), _Node("constant", value=source), source)
        text = " ".join(source.split())
        try:
            return cls(text, _convert(_syntax_tree(text)), text)
        except _GrammarError as error:
            raise UserError(f'{error.args[0]} in "{text[:80]}"', location, error.args[1]) from None

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The dimensions, attrs and built-in values that it reads."""
        return tuple(dict.fromkeys(self._root.leaves("name")))

    @cached_property
    def tensors(self) -> tuple[str, ...]:
        """The tensors whose `numel` it reads."""
        return tuple(dict.fromkeys(self._root.leaves("numel")))

    @property
    def is_name(self) -> bool:
        return self._root.kind == "name"

    def is_linear_in(self, name: str) -> bool:
        """Whether it is `a * name + b`, so that it can be solved for the name."""
        return _degree(self._root, name) == 1

    def divisor_of(self, name: str) -> int | None:
        """The positive number d, if it is `name // d`."""
        if self._root.kind is not ast.FloorDiv:
            return None
        left, right = self._root.operands
        is_quotient = (left.kind, left.value, right.kind) == ("name", name, "constant")
        return right.value if is_quotient and type(right.value) is int and right.value > 0 else None

    def compares_text_only(self, texts: Collection[str]) -> bool:
        """Whether its strings, and the names in `texts`, meet only each other, in `==` and `!=`."""

        def is_text(node: _Node) -> bool:
            return (
                node.value in texts
                if node.kind == "name"
                else node.kind == "constant" and type(node.value) is str
            )

        def visit(node: _Node) -> bool:
            kinds = set(map(is_text, node.operands))
            legal = True not in kinds or (kinds == {True} and node.kind in (ast.Eq, ast.NotEq))
            return legal and all(map(visit, node.operands))

        return visit(self._root)

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """Its value. The element count of a tensor x is `values["numel(x)"]`."""
        return self._root.evaluate(values)

    def to_cpp(self, spell: Callable[[str], str]) -> str:
        """The same value in C++. `spell` gives the C++ for a dimension, an attr or an `opreg::Tensor`."""

        def visit(node: _Node, nested: bool = True) -> str:
            if node.kind == "constant":
                return _cpp_literal(node.value)
            if not node.operands:
                return spell(node.value) + (".Numel()" if node.kind == "numel" else "")
            symbol = _OPERATIONS[node.kind][1]
            if symbol.startswith("opreg::"):
                return f"{symbol}({', '.join(visit(each, False) for each in node.operands)})"
            parts = [visit(each) for each in node.operands]
            text = symbol + parts[0] if len(parts) == 1 else f" {symbol} ".join(parts)
            return f"({text})" if nested else text

        return visit(self._root, False)

    def __str__(self) -> str:
        return self.text


class _GrammarError(Exception):
    """Holds what is wrong, and the remedy."""


def _syntax_tree(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise _GrammarError(f"more than {MAX_LENGTH} characters", "split the condition")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        if wide := next((each for each in text if "\uff01" <= each <= "\uff5e"), None):
            raise _GrammarError(f'full-width "{wide}"', f'type "{chr(ord(wide) - 0xFEE0)}"') from None
        if text.count("(") != text.count(")"):
            remedy = (
                'inside [...] or {...}, YAML splits at every comma: quote the whole, as "ceil_div(v, 32)"'
            )
            raise _GrammarError("unbalanced parentheses", remedy) from None
        raise _GrammarError("invalid syntax", _GRAMMAR) from None
    if isinstance(tree, ast.Tuple):
        items = ", ".join(map(ast.unparse, tree.elts))
        raise _GrammarError("a list without brackets", f"where the key takes a list, write [{items}]")
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_NODES:
        raise _GrammarError(f"more than {MAX_NODES} terms", "split the condition")
    return tree


def _convert(tree: ast.expr) -> _Node:
    match tree:
        case ast.Constant(value=int() as value) if abs(value) >= 2**63:
            raise _GrammarError("a number beyond 64 bits", "sizes are 64-bit integers")
        case ast.Constant(value=int() | float() | str() as constant):
            return _Node("constant", value=constant)
        case ast.Name(id=name):
            return (
                _Node("constant", value=_CONSTANTS[name]) if name in _CONSTANTS else _Node("name", value=name)
            )
        case ast.Call(func=ast.Name(id="numel"), args=[ast.Name(id=name)], keywords=[]):
            return _Node("numel", value=name)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return _call(name, arguments)
        case ast.BinOp(op=ast.Div()):
            raise _GrammarError('"/"', 'use "//" to round down, or ceil_div(a, b) to round up')
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATIONS:
            return _Node(type(op), (_convert(left), _convert(right)))
        case ast.UnaryOp(op=unary, operand=operand) if type(unary) in _OPERATIONS:
            return _Node(type(unary), (_convert(operand),))
        case ast.BoolOp(op=logic, values=terms):
            return _Node(type(logic), tuple(map(_convert, terms)))
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(o) in _OPERATIONS for o in ops):
            sides = [_convert(side) for side in (left, *rest)]
            links = tuple(_Node(type(o), (sides[i], sides[i + 1])) for i, o in enumerate(ops))
            return links[0] if len(links) == 1 else _Node(ast.And, links)
    raise _GrammarError(f'"{ast.unparse(tree)[:40]}" is not allowed', _GRAMMAR)


def _call(name: str, arguments: list[ast.expr]) -> _Node:
    if name == "numel":
        raise _GrammarError("numel takes one tensor", "write numel(x)")
    if name not in _OPERATIONS:
        raise _GrammarError(f'unknown function "{name}"', suggest(name, ("min", "max", "ceil_div", "numel")))
    if len(arguments) < 2 or (name == "ceil_div" and len(arguments) > 2):
        raise _GrammarError(f"{name} takes two arguments", f"write {name}(a, b)")
    return _Node(name, tuple(map(_convert, arguments)))


def _degree(node: _Node, name: str) -> float:
    degrees = [_degree(each, name) for each in node.operands]
    if not degrees:
        return int(node.kind == "name" and node.value == name)
    if node.kind is ast.Mult:
        return sum(degrees)
    if node.kind in (ast.Add, ast.Sub, ast.USub, ast.UAdd):
        return max(degrees)
    return math.inf if any(degrees) else 0


def _cpp_literal(value: Any) -> str:
    if isinstance(value, str):
        return f"opreg::Text{{{cpp_string(value)}}}"
    if isinstance(value, float) and math.isinf(value):
        return "__builtin_inf()" if value > 0 else "(-__builtin_inf())"
    # Literals must not multiply in 32 bits.
    return f"{value}L" if type(value) is int else json.dumps(value)


def cpp_string(text: str) -> str:
    """A C++ string literal that holds exactly this text, as UTF-8."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode(errors="replace")) + '"'
