"""The element types of tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..errors import suggest


class DType(NamedTuple):
    """An element type. `cpp` is its Ascend C name and `numpy` its name in NumPy or ml_dtypes."""

    name: str
    size: int
    kind: Literal["float", "int", "uint", "bool"]
    cpp: str
    numpy: str
    aliases: tuple[str, ...] = ()


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("float16", 2, "float", "half", "float16", ("fp16", "f16", "half")),
        DType("bfloat16", 2, "float", "bfloat16_t", "bfloat16", ("bf16",)),
        DType("float32", 4, "float", "float", "float32", ("fp32", "f32", "float")),
        DType("e4m3", 1, "float", "fp8_e4m3fn_t", "float8_e4m3fn", ("fp8_e4m3", "fp8_e4m3fn", "float8_e4m3")),
        DType("e5m2", 1, "float", "fp8_e5m2_t", "float8_e5m2", ("fp8_e5m2",)),
        DType("e8m0", 1, "float", "fp8_e8m0_t", "float8_e8m0fnu", ("fp8_e8m0", "float8_e8m0")),
        DType("int8", 1, "int", "int8_t", "int8"),
        DType("int16", 2, "int", "int16_t", "int16"),
        DType("int32", 4, "int", "int32_t", "int32", ("int",)),
        DType("int64", 8, "int", "int64_t", "int64", ("long",)),
        DType("uint8", 1, "uint", "uint8_t", "uint8"),
        DType("uint16", 2, "uint", "uint16_t", "uint16"),
        DType("uint32", 4, "uint", "uint32_t", "uint32"),
        DType("uint64", 8, "uint", "uint64_t", "uint64"),
        DType("bool", 1, "bool", "bool", "bool"),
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
