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

# By the name of the architecture.
_PLATFORMS = {"AtlasA2": "A2", "Ascend950": "A5"}
_FULLY_SUPPORTED = ("AtlasA2",)

_RESERVED = 256  # src/transform/ascend_memory_planning.cc
_K_STEP = 128  # src/tl_templates/ascend/common.h


def platform(soc: Soc) -> str:
    """TileLang's name for the chip's family."""
    if soc.name.startswith("Ascend910_93"):
        return "A3"
    return _PLATFORMS.get(soc.architecture.name, "A2")


def is_fully_supported(soc: Soc) -> bool:
    """Whether kernels are linked for the chip, and the interpreter knows the types that each call takes on it."""
    return soc.architecture.name in _FULLY_SUPPORTED


def capacities(soc: Soc, *, planned: bool = True) -> dict[str, int]:
    """The bytes that a kernel may allocate, by memory. The memory planner keeps a little back."""
    return {
        "UB": soc.ub_bytes - _RESERVED * planned,
        "L1": soc.l1_bytes - _RESERVED * planned,
        "L0A": soc.l0a_bytes,
        "L0B": soc.l0b_bytes,
        "L0C": soc.l0c_bytes,
    }


def staged_depth(depth: int) -> int:
    """How much of K `gemm_v0` holds in L0A or L0B: it steps through K, alternating two slots."""
    return min(depth, 2 * _K_STEP)


def staging_bytes(extent: int, depth: int, size: int) -> int:
    """What `gemm_v0` takes of L0A or L0B for an operand."""
    return extent * staged_depth(depth) * size
