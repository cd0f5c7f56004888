"""Follows the rules in functions' records: derivatives, errors and expansions.

A rule is assignments and then one expression, in the formula language. It may also have:

    NAME = 0.5, NAME = 1, 2      constants, whose names generated code keeps; NAME[0] is one of several
    polynomial(x, NAME)          by Horner's scheme, with the lowest power's coefficient first
    for digit in 1, 2:           statements to repeat
"""

from __future__ import annotations

import ast
import math
import textwrap
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any

from opreg.formula.functions import OPERATORS
from opreg.hardware import DTYPES

_BUILT_IN = {"inf": math.inf, "pi": math.pi, **DTYPES}


def follow(
    rule: str,
    values: Mapping[str, Any],
    apply: Callable[..., Any],
    constant: Callable[[float, str], Any] = lambda number, _: number,
) -> Any:
    """The value of a rule. `apply` gets a function's name and its operands, among which may be plain numbers.

    `constant` makes the operand for a named constant, from its value and its name.
    """
    *statements, last = _parsed(rule)
    assert isinstance(last, ast.Expr), rule
    run = _Run({**_BUILT_IN, **values}, apply, constant)
    for statement in statements:
        run.execute(statement)
    return run.value(last.value)


@cache
def _parsed(rule: str) -> list[ast.stmt]:
    return ast.parse(textwrap.dedent(rule)).body


class _Run:
    def __init__(
        self, names: dict[str, Any], apply: Callable[..., Any], constant: Callable[[float, str], Any]
    ) -> None:
        self.names, self.apply, self.constant = names, apply, constant

    def execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Tuple(elts=items)):
                self.names[name] = [
                    self.constant(self.value(each), f"{name}_{n}") for n, each in enumerate(items)
                ]
            case ast.Assign(targets=[ast.Name(id=name)], value=tree):
                value = self.value(tree)
                self.names[name] = self.constant(value, name) if name.isupper() else value
            case ast.For(target=ast.Name(id=name), iter=ast.Tuple(elts=items), body=body):
                for item in items:
                    self.names[name] = self.value(item)
                    for each in body:
                        self.execute(each)
            case _:
                raise ValueError(f"a rule cannot hold {ast.unparse(statement)}")

    def value(self, tree: ast.expr) -> Any:
        match tree:
            case ast.Constant(value=number):
                return number
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return -number
            case ast.Name(id=name):
                return self.names[name]
            case ast.Subscript(value=several, slice=index):
                return self.value(several)[self.value(index)]
            case ast.UnaryOp(op=unary, operand=operand):
                return self.apply(OPERATORS[type(unary)], self.value(operand))
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ):
                return self.apply(OPERATORS[type(op)], self.value(left), self.value(right))
            case ast.BoolOp(op=logic, values=terms):
                return reduce(lambda a, b: self.apply(OPERATORS[type(logic)], a, b), map(self.value, terms))
            case ast.Call(func=ast.Name(id="polynomial"), args=[variable, coefficients]):
                x = self.value(variable)
                highest_first = self.value(coefficients)[::-1]
                return reduce(
                    lambda total, each: self.apply("add", self.apply("mul", total, x), each), highest_first
                )
            case ast.Call(func=ast.Name(id=name), args=args):
                return self.apply(name, *map(self.value, args))
        raise ValueError(f"a rule cannot hold {ast.unparse(tree)}")
