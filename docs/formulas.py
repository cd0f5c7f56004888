"""Writes the table of functions in docs/formulas.md from their records: `python docs/formulas.py`."""

from __future__ import annotations

import ast
import re
from itertools import groupby
from pathlib import Path

from opreg.formula.functions import GROUPS, SHORTHANDS
from opreg.formula.record import Function, Kind

PAGE = Path(__file__).with_suffix(".md")
HEADER = "| Group | Forms | Of integers | Note |\n|---|---|---|---|\n"

_OF_INTEGERS = {
    **dict.fromkeys((Kind.FLOAT, Kind.TEST), "in float32"),
    **dict.fromkeys((Kind.NUMBER, Kind.COMPARISON, Kind.LOGIC, Kind.CHOICE), "exact"),
    Kind.POWER: "exact, for a constant exponent",
    Kind.INTEGER: "exact; takes no floats",
}


def _forms(function: Function) -> list[str]:
    calls = [f"{name}({', '.join(function.parameters)})" for name in function.spellings]
    if function.operator is None:
        return calls
    token, names = function.operator(), [ast.Name(name) for name in function.parameters]
    tree: ast.expr
    if isinstance(token, ast.unaryop):
        tree = ast.UnaryOp(token, names[0])
    elif isinstance(token, ast.cmpop):
        tree = ast.Compare(names[0], [token], [names[1]])
    elif isinstance(token, ast.boolop):
        tree = ast.BoolOp(token, [*names])
    else:
        assert isinstance(token, ast.operator)
        tree = ast.BinOp(names[0], token, names[1])
    return [ast.unparse(tree), *calls]


def _table() -> str:
    entries = [
        (title, _OF_INTEGERS[function.kind], function.note, _forms(function))
        for title, group in GROUPS.items()
        for function in group
    ]
    entries += [("Rows", "", each.note, [f"{each.name}(x)"]) for each in SHORTHANDS.values()]
    lines, last_title = [], ""
    for (title, integers, note), alike in groupby(entries, key=lambda entry: entry[:3]):
        forms = ", ".join(f"`{form}`" for entry in alike for form in entry[3]).replace("|", "\\|")
        lines.append(f"| {'' if title == last_title else title} | {forms} | {integers} | {note} |\n")
        last_title = title
    return HEADER + "".join(lines)


def formulas() -> str:
    """The page, with its table brought up to date."""
    return re.sub(rf"{re.escape(HEADER)}(\|.*\n)*", lambda _: _table(), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(formulas())
