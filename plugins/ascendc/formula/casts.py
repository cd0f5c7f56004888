"""The routes between element types.

They use only pairs that Cast has on every architecture with the type (`Architecture.casts`), and the scalar
unit for the unsigned types that Atlas A2 cannot cast.
"""

from __future__ import annotations

from opreg.errors import UnsupportedError
from opreg.hardware import ARCHITECTURES, DType, Soc

SCALAR_ONLY = frozenset({"uint16_t", "uint32_t"})

_FLOATS = ("fp8_e4m3fn_t", "fp8_e5m2_t", "half", "bfloat16_t", "float")

# The type to pass through, where no one call converts a pair.
_THROUGH = {
    **{(byte, wide): "half" for byte in ("int8_t", "uint8_t") for wide in ("float", "int32_t")},
    # By way of int16, so that a float rounds once. Every value that then fits 8 bits is exact as a half.
    **{(wide, byte): "int16_t" for byte in ("int8_t", "uint8_t") for wide in ("float", "int32_t")},
    **{("int16_t", byte): "half" for byte in ("int8_t", "uint8_t")},
    **{(narrow, "int64_t"): "int32_t" for narrow in ("int8_t", "uint8_t", "int16_t")},
    **{("int64_t", narrow): "int32_t" for narrow in ("int8_t", "uint8_t", "int16_t")},
    ("int16_t", "int32_t"): "float",
    ("uint16_t", "float"): "int32_t",
    ("uint32_t", "float"): "int64_t",
}


def storage_type(dtype: DType) -> str:
    """The C++ type in which a tensor is copied and cast."""
    return "uint8_t" if dtype.kind == "bool" else dtype.cpp


def route(source: str, target: str) -> list[str]:
    """The types that a value takes after `source`, on its way to `target`."""
    if through := _THROUGH.get((source, target)):
        return route(source, through) + route(through, target)
    return [] if source == target else [target]


def round_mode(source: str, target: str) -> str:
    """To nearest, ties to even, wherever the pair can round."""
    if target == "float":
        rounds = source in ("int32_t", "int64_t")
    else:
        rounds = source in _FLOATS or (source, target) == ("int16_t", "half")
    return f"AscendC::RoundMode::CAST_{'RINT' if rounds else 'NONE'}"


def require_support(dtype: DType, soc: Soc) -> None:
    """Raises UnsupportedError if the vector unit cannot convert this type."""
    if dtype.name == "bfloat16" and not soc.bfloat16:
        raise UnsupportedError(f"{soc.name} has no bfloat16")
    if dtype.name in ("e8m0", "uint64"):
        raise UnsupportedError(f"Ascend C cannot cast {dtype.name}, so a formula cannot compute with it")
    if dtype.name not in soc.architecture.dtypes:
        others = " or ".join(each.name for each in ARCHITECTURES.values() if dtype.name in each.dtypes)
        raise UnsupportedError(f"{soc.name} has no {dtype.name}: it needs an {others}")
