"""A registry file's formula, and the keys that it implies."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from opreg.document import Document, KeyPath
from opreg.errors import Location, Problem, UserError, raise_errors
from opreg.formula.functions import FUNCTIONS, REDUCTIONS
from opreg.formula.graph import Node, ordered
from opreg.formula.layout import Layout, first_beyond_rows, infer_layout
from opreg.formula.signature import Signature, read_signature
from opreg.formula.syntax import Syntax, read_syntax
from opreg.formula.tensors import POSITIONS, TensorGraph
from opreg.model import Attr, Defaults, Operator

MAX_ROUNDS = 16


@dataclass(frozen=True, eq=False)
class Formula:
    """A valid formula as it was written, before any type is chosen."""

    signature: Signature
    syntax: Syntax
    layout: Layout
    tensors: TensorGraph

    @cached_property
    def by_rows(self) -> bool:
        """Whether it only ever works along the last axis, so that one kernel on rows computes it."""
        return first_beyond_rows(self.syntax) is None

    @property
    def first_with_axes(self) -> Node:
        """The first node of its syntax that keeps it from being `by_rows`."""
        node = first_beyond_rows(self.syntax)
        assert node, "a formula on rows has none"
        return node

    def beyond_elements(self) -> list[Node]:
        """The nodes of its syntax that are not elementwise."""
        allowed = {*FUNCTIONS, "const", "name", "input", "cast"}.difference(REDUCTIONS)
        return [node for node in ordered(self.syntax.outputs.values()) if node.op not in allowed]

    def require_rows(self) -> None:
        """Raises UserError, at the first form that a backend on rows cannot take."""
        if node := first_beyond_rows(self.syntax):
            raise UserError(
                "this backend takes only forms that are elementwise, or that slice or reduce the last axis (not prod)",
                self.syntax.places[node],
                "use `backend: ascendc`, which takes every form",
            )

    def implied_keys(self) -> dict[str, Any]:
        """Its tensors, their shapes and its conditions, as a user would write them."""
        tensors = {name: {"shape": axes.key} if axes else {} for name, axes in self.layout.shapes.items()}
        keys: dict[str, Any] = {
            "inputs": {name: dict(tensors[name]) for name in self.syntax.inputs},
            "outputs": {name: dict(tensors[name]) for name in self.syntax.outputs},
        }
        if self.layout.require:
            keys["require"] = list(self.layout.require)
        return keys


def parse_formula(text: str, signature: Signature, document: Document) -> Formula:
    """Reads a formula's text. Raises UserError with every mistake: `document` only gives their places."""
    syntax = read_syntax(text, signature, document)
    _limit_rounds(syntax)
    raise_errors(
        Problem(
            f'the optional input "{tensor.name}" has no default',
            document.locate("inputs", tensor.name, key=True),
            "give the value that the formula reads in its absence, such as `default: 0`",
        )
        for tensor in signature.inputs
        if tensor.optional and tensor.default is None
    )
    return Formula(signature, syntax, *infer_layout(document, signature, syntax))


def _limit_rounds(syntax: Syntax) -> None:
    """Each round walks a long row again, and repeats the elementwise work of the rounds before it."""
    rounds: dict[Node, int] = {}
    for node in ordered(syntax.outputs.values()):
        rounds[node] = max((rounds[arg] for arg in node.args), default=0) + (node.op in REDUCTIONS)
        if rounds[node] > MAX_ROUNDS:
            message = f"more than {MAX_ROUNDS} reductions each wait for the one before"
            raise UserError(message, syntax.places[node], "split the operator")


def formula_defaults(document: Document) -> Defaults:
    """The tensors, shapes and conditions that the file's formula implies, and the formula itself as `parsed`.

    Raises UserError.
    """
    formula = parse_formula(document.data["formula"], read_signature(document), document)
    keys = formula.implied_keys()
    typed = {name for entry in document.data.get("dtypes", ()) if isinstance(entry, dict) for name in entry}
    for name, node in formula.tensors.outputs.items():
        while node.op in ("reshape", "permute"):
            node = node.args[0]
        if node.op in POSITIONS and name not in (*typed, *formula.syntax.inputs):
            keys["outputs"][name]["dtype"] = "int64"
    places: dict[KeyPath, Location] = {(key,): document.locate("formula") for key in keys}
    for side in ("inputs", "outputs"):
        places |= {(side, name): place for name, place in formula.syntax.names.items() if name in keys[side]}

    def backward(operator: Operator) -> dict[str, Any]:
        from opreg.formula.gradient import gradient_keys

        return gradient_keys(formula, operator)

    return Defaults(keys, places=places, parsed=formula, backward=backward)


def formula_of(operator: Operator) -> Formula:
    """The formula that computes an operator's outputs from its inputs.

    While planning it is `operator.parsed`, or that object's `formula` if the backend keeps more there. An operator
    that was read from a manifest has neither, and its formula is parsed on first use.
    """
    kept = getattr(operator.parsed, "formula", operator.parsed)
    if isinstance(kept, Formula):
        return kept
    assert operator.formula is not None, f"{operator.name} has no formula"
    # Only what a formula reads of the tensors and attrs, since the rest cannot be hashed.
    signature = Signature(
        tuple(replace(tensor, tolerance=None) for tensor in operator.inputs),
        tuple(replace(tensor, tolerance=None) for tensor in operator.outputs),
        tuple(Attr(attr.name, attr.type) for attr in operator.attrs),
        operator.document.data.get("check_indices", False),
    )
    return _parse_once(operator.formula, signature, operator.document.file)


@lru_cache(maxsize=64)
def _parse_once(text: str, signature: Signature, file: str) -> Formula:
    return parse_formula(text, signature, Document(file, {}))
