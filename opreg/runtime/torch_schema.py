"""An operator's signature in torch's schema language."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

from ..model import Attr, Operator, Tensor
from .results import DTYPE, fresh_outputs, result_keywords

# A size in brackets lets a caller write one number for a list. A SymInt may differ between calls of one graph.
_TYPES = {
    "int": "SymInt",
    "float": "float",
    "bool": "bool",
    "str": "str",
    "ints": "int[1]",
    "floats": "float[]",
}


def schema(operator: Operator, parameters: Sequence[Tensor | Attr]) -> str:
    """An input that is updated in place is declared mutable, and is not among the results."""
    words = [f"ScalarType? {DTYPE}=None"] if DTYPE in result_keywords(operator) else []
    trailing = True  # a default may not come before an argument that has none
    for index, each in reversed(list(enumerate(parameters))):
        default = _default(each)
        trailing = trailing and default is not None
        words.insert(0, _argument(operator, each, index) + (f"={default}" if trailing else ""))
    results = ", ".join("Tensor" for _ in fresh_outputs(operator))
    return f"({', '.join(words)}) -> {results if results == 'Tensor' else f'({results})'}"


def out_schema(operator: Operator, parameters: Sequence[Tensor | Attr]) -> str:
    """The form that writes its results into further arguments."""
    words = [_argument(operator, each, index) for index, each in enumerate(parameters)]
    words += [f"Tensor(out{index}!) {name}" for index, name in enumerate(fresh_outputs(operator))]
    return f"({', '.join(words)}) -> ()"


def _argument(operator: Operator, each: Tensor | Attr, index: int) -> str:
    if isinstance(each, Attr):
        return f"{_TYPES[each.type]} {each.name}"
    kind = f"Tensor(a{index}!)" if each.name in operator.in_place else "Tensor"
    return f"{kind}? {each.name}" if each.optional else f"{kind} {each.name}"


def _default(each: Tensor | Attr) -> str | None:
    if isinstance(each, Attr):
        return _literal(each.default)
    return "None" if each.optional else None


def _literal(value: Any) -> str | None:
    """None for what a schema cannot spell."""
    if isinstance(value, tuple):
        items = [_literal(each) for each in value]
        return None if None in items else f"[{', '.join(map(str, items))}]"
    if isinstance(value, str):
        return f'"{value}"' if re.fullmatch(r"[\w .,:+-]*", value, re.ASCII) else None
    return None if value is None or not math.isfinite(value) else repr(value)
