"""The reverse pass at work: for `backward: auto`, and for a kind that needs an elementwise formula's derivatives."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opreg.document import Document
from opreg.errors import UserError
from opreg.formula.gradient.reverse import carriers, dependents, gradients
from opreg.formula.gradient.terms import Terms
from opreg.formula.gradient.text import formula_text
from opreg.formula.gradient.written import as_written
from opreg.formula.graph import Node, ordered
from opreg.formula.layout import column_inputs, infer_layout
from opreg.formula.parse import Formula
from opreg.formula.tensors import TensorGraph
from opreg.model import GRADIENT, Operator, Tensor


def gradient_keys(formula: Formula, operator: Operator) -> dict[str, Any]:
    """The formula of the operator's gradient. Raises UserError if it has none."""
    inputs = [tensor.name for tensor in operator.floats(operator.inputs)]
    outputs = [tensor.name for tensor in operator.floats(operator.outputs)]
    layout, tensors = formula.layout, as_written(formula)
    roots = [tensors.outputs[name] for name in outputs]
    active = dependents(roots, inputs, set(formula.syntax.inputs) - set(inputs))
    if active.isdisjoint(roots):
        raise _no_gradient(operator, tensors, roots, inputs)

    given = {GRADIENT + name: name for name in outputs} | {name: name for name in formula.syntax.inputs}
    columns = (
        set() if layout.free else column_inputs({name: layout.shapes[own] for name, own in given.items()})
    )
    by_rows = (
        formula.by_rows
        and columns == {name for name, own in given.items() if own in layout.dropped}
        and all(layout.rows(name) == layout.rows(outputs[0]) for name in inputs)
    )
    seeds = [
        (root, tensors.make("input", tensors.shapes[root], value=GRADIENT + name))
        for name, root in zip(outputs, roots, strict=True)
    ]
    terms = Terms(tensors, by_rows=by_rows)
    found = gradients(terms, seeds, active)
    if by_rows and any(node.op == "store" for node in ordered(found.values())):
        terms = Terms(tensors, by_rows=False)
        found = gradients(terms, seeds, active)
    tensors.outputs = {}
    for name in inputs:
        value, like = found.get(name, terms.zero), tensors.graph.node("input", value=name)
        # Without a declared shape, an output has that of its value.
        tensors.outputs[GRADIENT + name] = terms.whole(value, like) if layout.free else value
    taken = {*given, *operator.dimensions, *(attr.name for attr in operator.attrs)}
    return {"formula": formula_text(tensors, taken, columns, by_rows=terms.by_rows)}


def _no_gradient(
    operator: Operator, tensors: TensorGraph, roots: Sequence[Node], inputs: Collection[str]
) -> UserError:
    """Placed at the first operation that a float input goes into, and no gradient comes out of."""
    active = dependents(roots, inputs)
    ends = [
        node
        for node in ordered(roots)
        if not active.isdisjoint(node.args) and (active.isdisjoint(carriers(node)) or node in roots)
    ]
    reason = "they reach its float outputs only through conditions, indices or integers, as here"
    return UserError(
        f"the float inputs of {operator.name} have no gradient: {reason if ends else 'no float output reads them'}",
        tensors.places[ends[0]] if ends else operator.document.locate("backward"),
        f"remove `backward`, or write the gradient that you want as an operator: `backward: {operator.name}_gradient`",
    )


def with_slopes(formula: Formula, output: str, names: Mapping[str, str]) -> Formula:
    """For each input in `names`, it gains an output of that new name: the derivative of `output` by the input.

    The formula's layout must be flat. Its syntax is then a graph of single numbers.
    """
    syntax, root = formula.syntax, formula.syntax.outputs[output]
    outputs, assignments = dict(syntax.outputs), dict(syntax.assignments)
    tensors = TensorGraph(shapes=dict.fromkeys(ordered([root]), ()))
    terms = Terms(tensors, by_rows=True)
    for source, name in names.items():
        assignments[name] = tensors.graph.origin = f"{name} = the derivative of {output} by {source}"
        outputs[name] = gradients(terms, [(root, terms.one)], dependents([root], [source])).get(
            source, terms.zero
        )
    places = dict.fromkeys(ordered(outputs.values()), syntax.places[root]) | dict(syntax.places)
    syntax = replace(syntax, outputs=outputs, places=places, assignments=assignments)
    signature = replace(formula.signature, outputs=tuple(map(Tensor, outputs)))
    return Formula(signature, syntax, *infer_layout(Document("", {}), signature, syntax))
