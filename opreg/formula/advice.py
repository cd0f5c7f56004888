"""Warnings about formulas that are valid, but are unlikely to mean what their author thinks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from opreg.errors import Location, Problem, UserError
from opreg.expressions import Expression
from opreg.formula.extents import ZERO, Extent
from opreg.formula.functions import FUNCTIONS
from opreg.formula.parse import Formula
from opreg.formula.tensors import POSITIONS
from opreg.formula.types import Use, assign_types
from opreg.hardware import DType
from opreg.model import Operator

_EXACT_IN_FLOAT32 = 2**24


def formula_warnings(operator: Operator) -> Iterator[Problem]:
    """None for an operator that has no formula, or whose formula is only a part of a kind."""
    formula = getattr(operator.parsed, "formula", operator.parsed)
    if not isinstance(formula, Formula) or operator.kind:
        return
    for place, bounds, length in formula.tensors.bounds:
        yield from _minus_zero(operator, place, bounds, length)
    for variant in operator.variants:
        yield from _rounded_integers(operator, formula, variant.dtypes)


def _minus_zero(
    operator: Operator, place: Location, bounds: Sequence[Extent | None], width: Extent
) -> Iterator[Problem]:
    """A bound with a minus sign counts from the end even when it is 0, where NumPy's is then the start."""
    results = (("empty", "the whole row"), ("not cut at its end", "an empty row"))
    for bound, (ours, numpys) in zip(bounds, results, strict=True):
        if not bound or bound.constant or not bound.terms or not bound.never_above(ZERO):
            continue
        terms = {term for term, _ in bound.terms}
        row_is_empty_too = not width.constant and terms.issuperset(term for term, _ in width.terms)
        if not row_is_empty_too and _may_be_zero(operator, bound):
            count = bound * -1
            yield Problem(
                f"where {count} is 0 this slice is {ours}, but NumPy gives {numpys}",
                place,
                f"write the bound as {width + bound}, or add `require: [{count} >= 1]`",
                warning=True,
            )


def _may_be_zero(operator: Operator, extent: Extent) -> bool:
    zeros = dict.fromkeys(extent.expression.names, 0)
    if any(attr.name in zeros and attr.values and 0 not in attr.values for attr in operator.attrs):
        return False
    own = [each for each in operator.require if set(each.names) <= set(zeros) and not each.tensors]
    try:
        return not extent.expression.evaluate(zeros) and all(each.evaluate(zeros) for each in own)
    except UserError:
        return False


def _rounded_integers(operator: Operator, formula: Formula, dtypes: Mapping[str, DType]) -> Iterator[Problem]:
    """An integer that goes through float32 on its way to an integer output keeps only 24 bits."""
    large = {tensor.name for tensor in operator.inputs if _is_large(dtypes[tensor.name])}
    large -= {tensor.name for tensor in operator.inputs if tensor.domain and _is_small(tensor.domain)}
    outputs = [name for name in formula.syntax.outputs if _is_large(dtypes[name])]
    if not large or not outputs:
        return
    typing = assign_types(formula, dtypes)
    rounded: dict[Use, str] = {}  # the input whose digits a use has lost
    for (node, type_), operands in typing.operands.items():
        if node.op == "input" and type_ == "float" and node.value in large:
            rounded[node, type_] = node.value
        elif (
            node.op not in POSITIONS
            and not (node.op == "cast" and node.value.kind == "float")
            and not _is_condition(typing.ops[node])
        ):
            for operand in operands:
                if operand in rounded:
                    rounded.setdefault((node, type_), rounded[operand])
    for name in outputs:
        if source := rounded.get(typing.outputs[name]):
            yield Problem(
                f"{name} is computed in float32, which rounds {source} above 2^24",
                formula.syntax.places[formula.syntax.outputs[name]],
                f"// and % divide integers exactly; if the rounding is meant, write cast({source}, float32)",
                warning=True,
            )


def _is_condition(op: str) -> bool:
    return op in FUNCTIONS and FUNCTIONS[op].kind.gives_condition


def _is_large(dtype: DType) -> bool:
    return dtype.kind != "float" and dtype.bits >= 32


def _is_small(domain: tuple[Expression, Expression]) -> bool:
    return all(
        not end.names and not end.tensors and abs(end.evaluate({})) <= _EXACT_IN_FLOAT32 for end in domain
    )
