"""The formula beside `kind: matmul`, which the vector cores apply to the `product`: its tensors and types."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from opreg.backend import ONE, REDUCTIONS, Extent, formula_defaults, ordered, parse_formula
from opreg.document import Document
from opreg.errors import raise_errors
from opreg.hardware import DTYPES, DType

PRODUCT = "product"


def epilogue(document: Document) -> Document | None:
    """The epilogue as an operator of its own, whose first input is the product."""
    data = document.data
    if "formula" not in data and not data.get("bias"):
        return None
    inputs = {name: keys for name, keys in data.get("inputs", {}).items() if name not in ("a", "b")}
    if data.get("bias"):
        inputs["bias"] = {"shape": ["n"], **inputs.get("bias", {})}
    outputs = {
        name: {"shape": ["m", "n"], **(keys or {})}
        for name, keys in (data.get("outputs") or {"c": {}}).items()
    }
    keys = {"formula": f"c = {PRODUCT} + bias", **data, "inputs": {PRODUCT: {"shape": ["m", "n"]}, **inputs}}
    return replace(document, data={**keys, "outputs": outputs})


def epilogue_tensors(own: Document, operands: Mapping[str, Any]) -> dict[str, Any]:
    """The `inputs` and `outputs` of a product of `operands` that has the epilogue `own`. Raises UserError."""
    if not re.search(rf"\b{PRODUCT}\b", own.data["formula"]):
        remedy = f"that is its name for a @ b, as in `c = relu({PRODUCT})`"
        raise_errors([own.problem(("formula",), f"the epilogue does not read `{PRODUCT}`", remedy)])
    formula = parse_formula(own)
    whole = (Extent.term("m"), Extent.term("n"))
    problems = [
        own.problem(
            ("formula",), f"an epilogue cannot use {node.op}", "it sees one block of the product at a time"
        )
        for node in ordered(formula.syntax.outputs.values())
        if node.op in (*REDUCTIONS, "slice", "concat")
    ]
    for name, axes in formula.layout.shapes.items():
        side = "outputs" if name in formula.syntax.outputs else "inputs"
        pairs = list(zip(axes.dims[::-1], whole[::-1], strict=False)) if axes else []
        fits = axes and not axes.batch and len(axes.dims) <= 2 and all(a in (b, ONE) for a, b in pairs)
        keys = own.data[side].get(name) or {}
        if not fits or keys.get("broadcast") or (side == "outputs" and name in formula.syntax.inputs):
            remedy = "an input is [m, n], [n], [m, 1] or [1], and an output is a new [m, n]"
            problems.append(own.problem((side, name), f"an epilogue cannot take {name} in this form", remedy))
    if "c" not in formula.syntax.outputs:
        problems.append(
            own.problem(("formula",), "the epilogue does not assign c", f"write `c = {PRODUCT} ...`")
        )
    raise_errors(problems)
    implied = formula_defaults(own).keys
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
