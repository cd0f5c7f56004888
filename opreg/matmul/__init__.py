"""What every backend's `kind: matmul` shares: c[m, n] = a[m, k] @ b[k, n] + bias[n].

This module, `budget` and `profiles` are for planning. Only the checks import `reference` and `cases`.
"""

from __future__ import annotations

from typing import Any

from opreg.document import Document
from opreg.model import Defaults
from opreg.plan import Harness

__all__ = ["HARNESS", "signature"]

# The cases read two of a variant's facts: `tile`, the M, N and K whose edges they straddle, and `limits`, the
# expressions that it needs beyond its profile's `when`, such as "k <= 2048".
HARNESS = Harness(reference="opreg.matmul.reference:product", cases="opreg.matmul.cases:cases")


def signature(
    document: Document, *, transpose_a: bool = False, transpose_b: bool = False, bias: bool = False
) -> Defaults:
    """The tensors of a matrix product. A transposed operand is stored as a[k, m] or b[n, k].

    Unless the file says otherwise, c has the type of a and the bias is float32; for int8 both are int32.
    """
    inputs: dict[str, dict[str, Any]] = {
        "a": {"shape": ["k", "m"] if transpose_a else ["m", "k"]},
        "b": {"shape": ["n", "k"] if transpose_b else ["k", "n"]},
    }
    if bias:
        inputs["bias"] = {"shape": ["n"], "dtype": "float32"}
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
