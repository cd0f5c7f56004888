"""The formula beside `kind: matmul`, which the vector cores apply to the `product`: its tensors and types."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from opreg.backend import ONE, REDUCTIONS, Extent, Formula, ordered, parse_formula, read_signature
from opreg.document import Document
from opreg.errors import Problem, UserError, raise_errors
from opreg.expressions import Expression
from opreg.hardware import DTYPES, DType
from opreg.model import Shape, Tensor

PRODUCT = "product"

_ROW = Shape(False, (Expression.parse("n"),))
_WHOLE = Shape(False, (Expression.parse("m"), Expression.parse("n")))


def epilogue_inputs(inputs: Iterable[Tensor]) -> tuple[Tensor, ...]:
    """What the epilogue reads: the product, in place of a and b, and the operator's other inputs."""
    others = {tensor.name: tensor for tensor in inputs if tensor.name not in ("a", "b")}
    return tuple({PRODUCT: Tensor(PRODUCT, _WHOLE), **others}.values())


def parse_epilogue(text: str, document: Document, *, bias: bool) -> Formula:
    """Reads an epilogue with the tensors and attrs that the file declares. Raises UserError."""
    if not re.search(rf"\b{PRODUCT}\b", text):
        remedy = f"that is its name for a @ b, as in `c = relu({PRODUCT})`"
        raise UserError(f"the epilogue does not read `{PRODUCT}`", document.locate("formula"), remedy)
    declared = read_signature(document)
    inputs = {tensor.name: tensor for tensor in declared.inputs}
    if bias:
        inputs["bias"] = _shaped(inputs.get("bias", Tensor("bias")), _ROW)
    outputs = tuple(_shaped(tensor, _WHOLE) for tensor in declared.outputs or [Tensor("c")])
    signature = replace(declared, inputs=epilogue_inputs(inputs.values()), outputs=outputs)
    formula = parse_formula(text, signature, document)
    raise_errors(_problems(formula, document))
    return formula


def _shaped(tensor: Tensor, default: Shape) -> Tensor:
    return replace(tensor, shape=tensor.shape or default)


def _problems(formula: Formula, document: Document) -> Iterator[Problem]:
    """What a formula may do, but an epilogue may not."""
    for node in ordered(formula.syntax.outputs.values()):
        if node.op in (*REDUCTIONS, "slice", "concat"):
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


def epilogue_tensors(epilogue: Formula, operands: Mapping[str, Any]) -> dict[str, Any]:
    """The `inputs` and `outputs` of a product of `operands` that has this epilogue."""
    implied = epilogue.implied_keys()
    inputs = {name: keys for name, keys in implied["inputs"].items() if name != PRODUCT}
    keys = {**inputs, **operands}
    return {"inputs": {name: keys[name] for name in ("a", "b", *inputs)}, "outputs": implied["outputs"]}


def accumulator(dtypes: Mapping[str, DType]) -> DType:
    return DTYPES["float32" if dtypes["a"].kind == "float" else "int32"]


def epilogue_dtypes(dtypes: Mapping[str, DType]) -> dict[str, DType]:
    return {
        PRODUCT: accumulator(dtypes),
        **{name: each for name, each in dtypes.items() if name not in ("a", "b")},
    }
