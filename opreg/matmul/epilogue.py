"""The formula beside `kind: matmul`, which the vector cores apply to the `product`: its tensors and types."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors
from opreg.expressions import Expression
from opreg.formula.extents import ONE, Extent
from opreg.formula.parse import Formula, parse_formula
from opreg.formula.signature import read_signature
from opreg.hardware import DType, sums_type
from opreg.model import Defaults, Shape, Tensor
from opreg.registry.fixed import changed_tensors

PRODUCT = "product"

_ROW = Shape(False, (Expression.parse("n"),))
_WHOLE = Shape(False, (Expression.parse("m"), Expression.parse("n")))


def _operands(kind: str | None) -> tuple[str, ...]:
    return ("a", "b", "group_list") if kind == "grouped_matmul" else ("a", "b")


def is_per_group(tensor: Tensor, kind: str | None) -> bool:
    """Whether it has a row for each group, of which the epilogue sees that of its own rows."""
    dims = tensor.shape.dims if tensor.shape and not tensor.shape.batch else ()
    return kind == "grouped_matmul" and len(dims) == 2 and dims[0].text == "groups"


def epilogue_inputs(inputs: Iterable[Tensor], kind: str | None) -> tuple[Tensor, ...]:
    """What the epilogue reads: the product, in place of its operands, and the operator's other inputs."""
    seen = {PRODUCT: Tensor(PRODUCT, _WHOLE)}
    for tensor in inputs:
        if tensor.shape and is_per_group(tensor, kind):
            seen[tensor.name] = replace(tensor, shape=Shape(False, tensor.shape.dims[1:]))
        elif tensor.name not in _operands(kind):
            seen[tensor.name] = tensor
    return tuple(seen.values())


def with_epilogue(base: Defaults, text: str, document: Document) -> Defaults:
    """A product's `signature`, with the tensors of this epilogue, and the formula as `parsed`. Raises UserError."""
    operands = base.keys["inputs"]
    factors = {name: operands[name] for name in _operands(document.data["kind"])}
    raise_errors(changed_tensors(document, {"inputs": factors}, transposable=("a", "b")))
    epilogue = _parse(text, document, bias="bias" in operands)
    implied = epilogue.implied_keys()
    others = {name: operands.get(name, keys) for name, keys in implied["inputs"].items() if name != PRODUCT}
    keys = {**base.keys, "inputs": factors | others, "outputs": implied["outputs"]}
    return replace(base, keys=keys, parsed=epilogue)


def _parse(text: str, document: Document, *, bias: bool) -> Formula:
    """Reads an epilogue with the tensors and attrs that the file declares. Raises UserError."""
    if not re.search(rf"\b{PRODUCT}\b", text):
        remedy = f"that is its name for a @ b, as in `c = relu({PRODUCT})`"
        raise UserError(f"the epilogue does not read `{PRODUCT}`", document.locate("formula"), remedy)
    declared = read_signature(document)
    inputs = {tensor.name: tensor for tensor in declared.inputs}
    if bias:
        inputs["bias"] = _shaped(inputs.get("bias", Tensor("bias")), _ROW)
    outputs = tuple(_shaped(tensor, _WHOLE) for tensor in declared.outputs or [Tensor("c")])
    signature = replace(
        declared, inputs=epilogue_inputs(inputs.values(), document.data["kind"]), outputs=outputs
    )
    formula = parse_formula(text, signature, document)
    raise_errors(_problems(formula, document))
    return formula


def _shaped(tensor: Tensor, default: Shape) -> Tensor:
    return replace(tensor, shape=tensor.shape or default)


def _problems(formula: Formula, document: Document) -> Iterator[Problem]:
    """What a formula may do, but an epilogue may not."""
    for node in formula.beyond_elements():
        remedy = "it sees one block of the product at a time"
        yield document.problem(("formula",), f"an epilogue cannot use {node.op}", remedy)
    whole = (Extent.term("m"), Extent.term("n"))
    broadcasts = {tensor.name for tensor in formula.signature.inputs if tensor.broadcast}
    for name, axes in formula.layout.shapes.items():
        side = "outputs" if name in formula.syntax.outputs else "inputs"
        pairs = list(zip(axes.dims[::-1], whole[::-1], strict=False)) if axes else []
        fits = axes and not axes.batch and len(axes.dims) <= 2 and all(a in (b, ONE) for a, b in pairs)
        if not fits or name in broadcasts or (side == "outputs" and name in formula.syntax.inputs):
            remedy = "an input is [m, n], [n], [m, 1] or [1], and an output is a new [m, n]"
            yield document.problem((side, name), f"an epilogue cannot take {name} in this form", remedy)
    if "c" not in formula.syntax.outputs:
        yield document.problem(("formula",), "the epilogue does not assign c", f"write `c = {PRODUCT} ...`")


def epilogue_dtypes(dtypes: Mapping[str, DType]) -> dict[str, DType]:
    """A variant's types, with that of the cube's sums in place of a's and b's."""
    sums = sums_type(dtypes["a"])
    return {PRODUCT: sums, **{name: each for name, each in dtypes.items() if name not in ("a", "b")}}
