"""Facts about tile-ai/tilelang-ascend at commit 95acbd7f, shared by the generator and the interpreter."""

from __future__ import annotations

from opreg.hardware import Soc

AUTO_SYNC = "TL_ASCEND_AUTO_SYNC"
AUTO_COMBINE = "TL_ASCEND_AUTO_CV_COMBINE"
AUTO_CROSS_SYNC = "TL_ASCEND_AUTO_CV_SYNC"
MEMORY_PLANNING = "TL_ASCEND_MEMORY_PLANNING"

# tilelang/transform/pass_config.py
PASS_KEYS = {
    AUTO_SYNC: "tl.ascend_auto_sync",
    AUTO_COMBINE: "tl.ascend_auto_cv_combine",
    AUTO_CROSS_SYNC: "tl.ascend_auto_cross_core_sync",
    MEMORY_PLANNING: "tl.ascend_memory_planning",
}

# The conversions of Ascend C's Cast on A2 and A3, to which T.tile.cast and a converting T.copy compile.
CASTS = {
    "float32": ("float32", "float16", "bfloat16", "int16", "int32", "int64"),
    "float16": ("float32", "int8", "uint8", "int16", "int32"),
    "bfloat16": ("float32", "int32"),
    "int8": ("float16",),
    "uint8": ("float16",),
    "int16": ("float16", "float32"),
    "int32": ("float16", "float32", "int16", "int64"),
    "int64": ("float32", "int32"),
}

_RESERVED = 256  # src/transform/ascend_memory_planning.cc
_K_STEP = 128  # src/tl_templates/ascend/common.h


def platform(soc: Soc) -> str:
    """TileLang's name for the chip's family."""
    return "A5" if soc.arch == 3510 else "A3" if soc.name.startswith("Ascend910_93") else "A2"


def capacities(soc: Soc, *, planned: bool = True) -> dict[str, int]:
    """The bytes that a kernel may allocate, by memory. The memory planner keeps a little back."""
    return {
        "UB": soc.ub_bytes - _RESERVED * planned,
        "L1": soc.l1_bytes - _RESERVED * planned,
        "L0A": soc.l0a_bytes,
        "L0B": soc.l0b_bytes,
        "L0C": soc.l0c_bytes,
    }


def staging_bytes(extent: int, depth: int, size: int) -> int:
    """What `gemm_v0` takes of L0A or L0B for an operand: it steps through K, alternating two slots."""
    return extent * min(depth, 2 * _K_STEP) * size
