"""The C interface of an operator's library, and the units that implement it for every backend."""

from __future__ import annotations

from pathlib import Path

from opreg.model import Operator
from opreg.plan import Unit
from opreg.values.shapes import leading_groups, solving_order

# Users' own builds name this folder in their -I, so it does not follow the Python code.
ABI_INCLUDE = Path(__file__).parents[2] / "abi" / "include"
TEMPLATES = Path(__file__).with_name("templates")

_ATTR_TYPES = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "opreg::Text",
    "ints": "opreg::List<int64_t>",
    "floats": "opreg::List<double>",
}


def interface_units(operator: Operator) -> tuple[Unit, Unit]:
    """The header that declares a call's arguments, and the unit that checks and dispatches it."""
    context = {
        "attr_types": _ATTR_TYPES,
        "sources": solving_order(operator),
        "groups": leading_groups(operator),
    }
    return (
        Unit(f"{operator.name}_args.h", TEMPLATES / "args.h.j2", context),
        Unit(f"{operator.name}.cpp", TEMPLATES / "dispatch.cpp.j2", context, "host"),
    )
