"""The element types that kernels compute with."""

from __future__ import annotations

from typing import NamedTuple

from opreg.backend import cast_route
from opreg.errors import UnsupportedError
from opreg.hardware import ARCHITECTURES, DTYPES, DType, Soc

_BY_CTYPE = {dtype.cpp: dtype for dtype in DTYPES.values()}


def storage_type(dtype: DType) -> str:
    """The C++ type in which a tensor is copied and cast."""
    return "uint8_t" if dtype.kind == "bool" else dtype.cpp


class Cast(NamedTuple):
    """A step to `ctype`, on the scalar unit if it is `serial`."""

    ctype: str
    mode: str
    serial: bool


def route(source: str, target: str) -> list[Cast]:
    """The steps from one C++ type to another."""
    return [
        Cast(step.dtype.cpp, f"AscendC::RoundMode::CAST_{'RINT' if step.rounds else 'NONE'}", step.serial)
        for step in cast_route(_BY_CTYPE[source], _BY_CTYPE[target])
    ]


def require_support(dtype: DType, soc: Soc) -> None:
    """Raises UnsupportedError if the vector unit cannot convert this type."""
    if dtype.name == "bfloat16" and not soc.bfloat16:
        raise UnsupportedError(f"{soc.name} has no bfloat16")
    if dtype.name in ("e8m0", "uint64"):
        raise UnsupportedError(f"Ascend C cannot cast {dtype.name}, so a formula cannot compute with it")
    if dtype.name not in soc.architecture.dtypes:
        others = " or ".join(each.name for each in ARCHITECTURES.values() if dtype.name in each.dtypes)
        raise UnsupportedError(f"{soc.name} has no {dtype.name}: it needs an {others}")
