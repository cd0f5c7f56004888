"""The types that the cube unit multiplies.

They are rows of the table of types in the guide to Matmul (Matmul使用说明.md) of asc-devkit at 0da921b9.
"""

from __future__ import annotations

from typing import NamedTuple

from .dtypes import DTYPES, DType


class CubeType(NamedTuple):
    """What follows from the type that a and b share. Every field holds the names of dtypes."""

    operand: str
    results: tuple[str, ...]  # what Fixpipe stores the sums as
    scaled_results: tuple[str, ...]  # and what else, given a scale
    biases: tuple[str, ...]

    @property
    def sums(self) -> str:
        """The accumulator in L0C."""
        return sums_type(DTYPES[self.operand]).name

    @property
    def usual_results(self) -> tuple[str, ...]:
        """The results that have the operands' type or the sums'."""
        return tuple(name for name in self.results if name in (self.operand, self.sums))


_FLOATS = ("float16", "bfloat16", "float32")

# Those of Atlas A2, which every later architecture has too.
CUBE_TYPES = {
    each.operand: each
    for each in (
        CubeType("float16", _FLOATS, ("int8",), ("float32", "float16")),
        CubeType("bfloat16", _FLOATS, ("int8",), ("float32",)),
        CubeType("float32", _FLOATS, ("int8",), ("float32", "float16")),
        CubeType("int8", ("int32",), ("float16", "int8"), ("int32",)),
    )
}


def sums_type(operand: DType) -> DType:
    """The type in which the cube sums the products of this one."""
    return DTYPES["float32" if operand.kind == "float" else "int32"]


WITH_ANY_FLOAT_BIAS = {
    name: each._replace(biases=_FLOATS) if name in _FLOATS else each for name, each in CUBE_TYPES.items()
}
