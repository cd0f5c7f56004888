"""A registry file's formula, and the keys that it implies."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from opreg.document import Document, KeyPath
from opreg.errors import Location, Problem, UserError, raise_errors
from opreg.formula.graph import REDUCTIONS, Node, ordered
from opreg.formula.layout import Layout, infer_layout
from opreg.formula.signature import Signature, read_signature
from opreg.formula.syntax import Syntax, read_syntax
from opreg.model import Defaults

MAX_ROUNDS = 16


@dataclass(frozen=True)
class Formula:
    """A valid formula as it was written, before any type is chosen."""

    document: Document
    signature: Signature
    syntax: Syntax
    layout: Layout


def parse_formula(document: Document) -> Formula:
    """Raises UserError, with the place of every mistake."""
    signature = read_signature(document)
    syntax = read_syntax(document, signature)
    _limit_rounds(syntax)
    raise_errors(
        Problem(
            f'the optional input "{name}" has no default',
            document.locate("inputs", name, key=True),
            "give the value that the formula reads in its absence, such as `default: 0`",
        )
        for name, keys in (signature.inputs or {}).items()
        if keys.get("optional") and keys.get("default") is None
    )
    return Formula(document, signature, syntax, infer_layout(document, signature, syntax))


def _limit_rounds(syntax: Syntax) -> None:
    """Each round walks a long row again, and repeats the elementwise work of the rounds before it."""
    rounds: dict[Node, int] = {}
    for node in ordered(syntax.outputs.values()):
        rounds[node] = max((rounds[arg] for arg in node.args), default=0) + (node.op in REDUCTIONS)
        if rounds[node] > MAX_ROUNDS:
            message = f"more than {MAX_ROUNDS} reductions each wait for the one before"
            raise UserError(message, syntax.places[node], "split the operator")


def formula_defaults(document: Document) -> Defaults:
    """The tensors, shapes and conditions that the formula implies. Raises UserError."""
    formula = parse_formula(document)
    tensors = {name: {"shape": axes.key} if axes else {} for name, axes in formula.layout.shapes.items()}
    keys: dict[str, Any] = {
        "inputs": {name: dict(tensors[name]) for name in formula.syntax.inputs},
        "outputs": {name: dict(tensors[name]) for name in formula.syntax.outputs},
    }
    if formula.layout.require:
        keys["require"] = list(formula.layout.require)
    places: dict[KeyPath, Location] = {(key,): document.locate("formula") for key in keys}
    for side in ("inputs", "outputs"):
        places |= {(side, name): place for name, place in formula.syntax.names.items() if name in keys[side]}
    return Defaults(keys, places=places)
