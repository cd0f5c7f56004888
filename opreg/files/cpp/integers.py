"""Evaluates C++'s integer constant expressions, of which a part may be unknown."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_LITERAL = re.compile(r"(?:0x([0-9a-f]{1,99})|0b([01]{1,99})|(0[0-7]{0,99})|([1-9][0-9]{0,99}))(l*u?l*)")
_WRAP = 2**64
_MAX_DEPTH = 100
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols.split()}
_SPELLINGS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "true": "1", "false": "0"}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


class _Value(NamedTuple):
    """A number of 64 bits, as in an `#if`. It is None where it is not known."""

    number: int | None
    unsigned: bool = False


_UNKNOWN = _Value(None)


class _NoExpressionError(Exception):
    """The tokens are no expression over integers."""


def evaluate(texts: Sequence[str]) -> int | None:
    """The value of these tokens, or None. A name is unknown, and so is a call; but `0 && name` is 0."""
    symbols: list[str] = []
    for text in texts:
        if text == ">" and symbols[-1:] == [">"]:
            symbols[-1] = ">>"
        else:
            symbols.append(_SPELLINGS.get(text, text))
    parser = _Parser(symbols)
    try:
        value = parser.expression(0)
        parser.expect("")
    except _NoExpressionError:
        return None
    return value.number


class _Parser:
    def __init__(self, symbols: list[str]) -> None:
        self._rest = ["", *reversed(symbols)]

    def _take(self) -> str:
        if len(self._rest) == 1:
            raise _NoExpressionError
        return self._rest.pop()

    def expect(self, symbol: str) -> None:
        if self._rest.pop() != symbol:
            raise _NoExpressionError

    def expression(self, depth: int) -> _Value:
        condition = self._binary(1, depth)
        if self._rest[-1] != "?":
            return condition
        self._take()
        first = self.expression(depth + 1)
        self.expect(":")
        second = self.expression(depth + 1)
        if condition.number is None:
            return _UNKNOWN
        chosen = first if condition.number else second
        return _wrapped(chosen.number, unsigned=first.unsigned or second.unsigned)

    def _binary(self, level: int, depth: int) -> _Value:
        left = self._operand(depth)
        while _PRECEDENCE.get(self._rest[-1], 0) >= level:
            symbol = self._take()
            left = _apply(symbol, left, self._binary(_PRECEDENCE[symbol] + 1, depth + 1))
        return left

    def _operand(self, depth: int) -> _Value:
        if depth > _MAX_DEPTH:
            raise _NoExpressionError
        symbol = self._take()
        if symbol == "(":
            value = self.expression(depth + 1)
            self.expect(")")
            return value
        if symbol in ("+", "-"):
            return _apply(symbol, _Value(0), self._operand(depth + 1))
        if symbol == "~":
            return _apply("^", _Value(-1), self._operand(depth + 1))
        if symbol == "!":
            return _apply("==", _Value(0), self._operand(depth + 1))
        if not symbol.isidentifier():
            return _literal(symbol)
        opened = 0
        while opened or self._rest[-1] == "(":
            opened += {"(": 1, ")": -1}.get(self._take(), 0)
        return _UNKNOWN


def _literal(text: str) -> _Value:
    match = _LITERAL.fullmatch(text.replace("'", "").lower()) if text[0].isdigit() else None
    if not match:
        raise _NoExpressionError
    *spellings, suffix = match.groups()
    number = next(int(digits, base) for digits, base in zip(spellings, (16, 2, 8, 10), strict=True) if digits)
    return _Value(number, "u" in suffix or number >= _WRAP // 2) if number < _WRAP else _UNKNOWN


def _wrapped(number: int | None, *, unsigned: bool) -> _Value:
    if number is None:
        return _Value(None, unsigned)
    least = 0 if unsigned else -_WRAP // 2
    return _Value((number - least) % _WRAP + least, unsigned)


def _apply(symbol: str, left: _Value, right: _Value) -> _Value:
    if symbol in ("&&", "||"):
        decisive = symbol == "||"
        truths = [bool(each.number) for each in (left, right) if each.number is not None]
        if decisive in truths:
            return _Value(int(decisive))
        return _Value(int(not decisive)) if len(truths) == 2 else _UNKNOWN
    if symbol in ("<<", ">>"):
        if left.number is None or right.number is None or not 0 <= right.number < 64:
            return _Value(None, left.unsigned)
        shifted = left.number << right.number if symbol == "<<" else left.number >> right.number
        return _wrapped(shifted, unsigned=left.unsigned)
    unsigned = left.unsigned or right.unsigned
    a, b = (_wrapped(each.number, unsigned=unsigned).number for each in (left, right))
    if symbol in _COMPARISONS:
        return _UNKNOWN if a is None or b is None else _Value(int(_COMPARISONS[symbol](a, b)))
    if a is None or b is None or (b == 0 and symbol in ("/", "%")):
        return _Value(None, unsigned)
    if symbol in _ARITHMETIC:
        return _wrapped(_ARITHMETIC[symbol](a, b), unsigned=unsigned)
    quotient = a // b if (a < 0) == (b < 0) else -(-a // b)  # C++ rounds towards zero
    return _wrapped(quotient if symbol == "/" else a - quotient * b, unsigned=unsigned)
