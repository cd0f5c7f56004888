"""The values of attrs, as callers, case lists and command lines give them."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import UserError, suggest
from ..model import Attr, Operator

_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
_WANTED = {
    "int": "a whole number of at most 64 bits",
    "float": "a number",
    "bool": "true or false",
    "str": "text",
    "ints": "whole numbers, such as [2, 3]",
    "floats": "numbers, such as [0.5, 2]",
}


def complete_attrs(operator: Operator, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every attr, in its declared type, with the defaults filled in. Raises UserError."""
    known = {attr.name: attr for attr in operator.attrs}
    for name in given:
        if name not in known:
            raise UserError(f'{operator.name} has no attr "{name}"', remedy=suggest(name, known))
    for name, attr in known.items():
        if given.get(name) is None and attr.default is None:
            raise UserError(f'{operator.name} needs the attr "{name}"', remedy="it has no default")
    return {
        name: attr_value(attr, attr.default if given.get(name) is None else given[name])
        for name, attr in known.items()
    }


def attr_value(attr: Attr, raw: Any) -> Any:
    """A value, or the text of one, in the attr's type. Raises UserError."""
    try:
        if attr.type in ("ints", "floats"):
            return tuple(_scalar(attr.type[:-1], item) for item in split_items(raw))
        return _scalar(attr.type, raw)
    except (ValueError, TypeError, KeyError, OverflowError):
        message = f"the attr {attr.name} cannot be {str(raw)[:60]!r}"
        raise UserError(message, remedy=f"it takes {_WANTED[attr.type]}") from None


def split_items(raw: Any) -> list[Any]:
    """The items of a list, or of text such as `[2, 3]`, `(2, 3)` or `2x3`. A lone number is one item."""
    if isinstance(raw, str):
        return [word for word in re.split(r"[\s,;x×*]+", raw.strip().strip("[]()").lower()) if word]
    return list(raw) if isinstance(raw, Iterable) else [raw]


def whole_number(raw: Any) -> int:
    """An integer, also from `4096.0` or `1e3`, as a spreadsheet may write it. Raises ValueError."""
    if isinstance(raw, str):
        # `4.000` may be four thousand, and `096` the second half of a `4,096` that was split as a list.
        if re.fullmatch(r"[1-9]\d{0,2}\.000|0\d\d", raw.strip()):
            raise ValueError(raw)
        raw = int(raw) if re.fullmatch(r"\s*[+-]?\d+\s*", raw) else float(raw)
    number: bool = isinstance(raw, numbers.Real) and not isinstance(raw, bool)
    if not number or not -(2**63) <= raw < 2**63 or raw % 1:
        raise ValueError(raw)
    return int(raw)


def _scalar(kind: str, raw: Any) -> Any:
    if kind == "int":
        return whole_number(raw)
    if kind == "float":
        # A decimal comma, unless it could group thousands.
        comma = isinstance(raw, str) and not re.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*", raw)
        return float(raw.replace(",", ".") if comma else raw)
    if kind == "bool":
        return _TRUTH[str(raw).strip().lower()]
    if not isinstance(raw, str) or "\0" in raw:
        raise ValueError(raw)
    return raw
