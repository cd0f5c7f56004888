"""Python literals in the cells of a CSV file. Nothing in them is run."""

from __future__ import annotations

import ast
import math
import re
import warnings
from typing import Any

from opreg.files.table import Row

MAX_CELL = 20_000


def literal(row: Row, column: str, default: Any = None) -> Any:
    """A cell's value, with lists for tuples. Without a default it must be filled. Raises ValueError."""
    if not (text := row.cells.get(column)):
        if default is None:
            raise ValueError(f"{column} is empty")
        return default
    if len(text) > MAX_CELL:
        raise ValueError(f"{column} is over {MAX_CELL:,} characters")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _value(ast.parse(re.sub("[‘’“”]", "'", text), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, OverflowError):
        raise ValueError(f"{column} is not a Python literal") from None


def flatten(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [each for item in value for each in flatten(item)]
    return [value]


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=None | bool() | int() | float() | str() as value):
            return value
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return list(map(_value, items))
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.Name(id=word):
            return {"inf": math.inf, "nan": math.nan, "true": True, "false": False}.get(word.lower(), word)
        case ast.Call(func=ast.Name(id="float"), args=[argument]):
            return float(_value(argument))
    raise ValueError(node)
