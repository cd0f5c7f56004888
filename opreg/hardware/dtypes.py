"""The element types of tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..errors import suggest


class DType(NamedTuple):
    """An element type. `cpp` is its Ascend C name and `numpy` its name in NumPy or ml_dtypes."""

    name: str
    bits: int  # of one element in memory
    kind: Literal["float", "int", "uint", "bool"]
    cpp: str
    numpy: str
    aliases: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """The bytes of one element. Raises ValueError for a type that packs several into a byte."""
        if self.bits % 8:
            raise ValueError(
                f"an element of {self.name} is {self.bits} bits, which is no whole number of bytes"
            )
        return self.bits // 8

    def nbytes(self, count: int) -> int:
        """The bytes that hold `count` packed elements."""
        return (count * self.bits + 7) // 8


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("float16", 16, "float", "half", "float16", ("fp16", "f16", "half")),
        DType("bfloat16", 16, "float", "bfloat16_t", "bfloat16", ("bf16",)),
        DType("float32", 32, "float", "float", "float32", ("fp32", "f32", "float")),
        DType("e4m3", 8, "float", "fp8_e4m3fn_t", "float8_e4m3fn", ("fp8_e4m3", "fp8_e4m3fn", "float8_e4m3")),
        DType("e5m2", 8, "float", "fp8_e5m2_t", "float8_e5m2", ("fp8_e5m2",)),
        DType("e8m0", 8, "float", "fp8_e8m0_t", "float8_e8m0fnu", ("fp8_e8m0", "float8_e8m0")),
        DType("int8", 8, "int", "int8_t", "int8"),
        DType("int16", 16, "int", "int16_t", "int16"),
        DType("int32", 32, "int", "int32_t", "int32", ("int",)),
        DType("int64", 64, "int", "int64_t", "int64", ("long",)),
        DType("uint8", 8, "uint", "uint8_t", "uint8"),
        DType("uint16", 16, "uint", "uint16_t", "uint16"),
        DType("uint32", 32, "uint", "uint32_t", "uint32"),
        DType("uint64", 64, "uint", "uint64_t", "uint64"),
        DType("bool", 8, "bool", "bool", "bool"),
    )
}

_BY_SPELLING = {s: d for d in DTYPES.values() for s in (d.name, d.cpp, d.numpy, *d.aliases)}


def find_dtype(spelling: str) -> DType | None:
    """The type that a usual spelling names, in any letter case."""
    return _BY_SPELLING.get(spelling.strip().lower())


def suggest_dtype(spelling: str, others: Iterable[str] = ()) -> str:
    """The remedy for a spelling that names no type, nor one of the `others` that may stand in its place."""
    if spelling.strip().lower() in ("float64", "fp64", "f64", "double"):
        return "the widest float is float32"
    return suggest(spelling, [*DTYPES, *others])
