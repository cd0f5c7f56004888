"""What every backend's `kind: matmul` shares: c[m, n] = a[m, k] @ b[k, n] + bias[n].

In `kind: grouped_matmul` the rows of a come in groups, and each has a matrix of b and a row of the bias.

This module, `budget`, `epilogue` and `profiles` are for planning. Only the checks import the reference and the cases.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from opreg.document import Document
from opreg.model import Defaults, Operator
from opreg.plan import Harness

__all__ = ["HARNESS", "matmul_harness", "signature"]

# The cases read three of a variant's facts: `tile`, the M, N and K whose edges they straddle; `limits`, the
# expressions that it needs beyond its profile's `when`, such as "k <= 2048"; and `shapes`, more sizes to try.
HARNESS = Harness(reference="opreg.matmul.reference:product", cases="opreg.matmul.cases:cases")


def matmul_harness(operator: Operator) -> Harness:
    """`HARNESS`, adapted to the operator's groups and to its epilogue."""
    harness = HARNESS
    if operator.kind == "grouped_matmul":
        module = "opreg.matmul.grouped_cases"
        harness = replace(harness, cases=f"{module}:cases", options={"data": f"{module}:make_data"})
    if operator.formula is not None:
        harness = replace(harness, reference="opreg.matmul.reference:fused")
    return harness


def signature(
    document: Document,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    bias: bool = False,
    grouped: bool = False,
) -> Defaults:
    """The tensors of a matrix product. A transposed operand is stored as a[k, m] or b[n, k].

    With `grouped`, they are those of `kind: grouped_matmul`.
    Unless the file says otherwise, c has the type of a and the bias is float32; for int8 both are int32.
    """
    groups = ["groups"] if grouped else []
    inputs: dict[str, dict[str, Any]] = {
        "a": {"shape": ["k", "m"] if transpose_a else ["m", "k"]},
        "b": {"shape": [*groups, "n", "k"] if transpose_b else [*groups, "k", "n"]},
    }
    if groups:
        inputs["group_list"] = {"shape": groups, "dtype": "int64", "domain": [0, "m"]}
    if bias:
        inputs["bias"] = {"shape": [*groups, "n"], "dtype": "float32"}
    sums = [
        name for side, name in (("inputs", "bias"), ("outputs", "c")) if not document.has(side, name, "dtype")
    ]
    keys = {
        "inputs": inputs,
        "outputs": {"c": {"shape": ["m", "n"]}},
        "dtypes": ["float16"],
        "dtype_defaults": {"int8": dict.fromkeys(sums, "int32")},
        "require": ["k >= 1"],
    }
    return Defaults(keys, cube=True)
