"""The parts of the model's headers that few units use, and that the others therefore do not parse."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from opreg.files.cpp.lexer import Source

_HEADERS = Path(__file__).resolve().parent / "include"
_UNREAD = ("-include", "-imacros")  # they bring in a file that is none of the sources
_STD_IN_EVERY_UNIT = "min|max|is_same|is_same_v|conditional|conditional_t|enable_if|enable_if_t"
_WITH_A_SCALAR = ("Adds", "Muls", "Maxs", "Mins", "LeakyRelu", "ShiftLeft", "ShiftRight")
_VECTOR_INTRINSICS = (
    "(?:add|sub|madd|l)?relu|(?:add|mul|max|min)s?|c[gp]?(?:add|max|min)|r?sqrt|sh[lr]"
    "|abs|and|axpy|brcb|copy|div|exp|gather|ln|madd|mla|not|or|rec|sel|sub"
)


class _Signs(NamedTuple):
    """What a unit that uses a part must hold, with spaces between the choices. A match in a comment costs only time."""

    pieces: str  # of names
    patterns: str  # each starts with plain letters, as it is then found much faster


# By the macro that leaves the part out.
_PARTS = {
    "OPREG_WITHOUT_LIBRARY": _Signs(
        """
        DeepNorm BatchNorm GroupNorm LayerNormGrad Normalize NLCFG_ Welford WFUPDATE_ WFFINALIZE_ SoftmaxGrad
        SoftMaxGrad SoftMaxParams AdjustSoftMaxRes AntiQuant DropOut SelectWithBytesMask ReduceXorSum
        GetSelectM PadTiling GetPadM UnPad ConfusionTranspose GetTranspose
        """,
        r"Soft[mM]axFlash(?!V2) TransData(?!To5HD) Pad(?<!\wPad)(?:\b|Params[^\w<(])",
    ),
    "OPREG_WITHOUT_STD": _Signs(
        "MakeShape MakeStride MakeCoord Crd2Idx is_layout",
        rf"Std\b(?!::(?:{_STD_IN_EVERY_UNIT})\b) AscendC::(?:Layout|Shape|Stride|Coord)\b"
        r" Shape(?<!\wShape)< Stride(?<!\wStride)< Coord(?<!\wCoord)< Layout(?<!\wLayout)<",
    ),
    "OPREG_WITHOUT_EXTRAS": _Signs(
        """
        GroupBarrier PipeMode CastDeq VdeqInfo VDEQ_ BilinearInterpolation SpmBuffer BufHandle EXTERN_IMPL_BUFPOOL
        PrintTimeStamp asc_dump asc_time asc_prof_ asc_mark_stamp TRACE_ST SaturationFlag CtrlSpr EngineType
        GetICachePreloadStatus convert_from_bytes
        """,
        r"SetDeqScale\([^;]*, m(?<![\w:.>]m)(?:in|ax)\s?\(",
    ),
    "OPREG_WITHOUT_INTERNALS": _Signs(
        """
        NotifyEvent DataCopyEnhancedParams Nz2NdParamsFull SoftMaxFlashV2TilingFunc OOMCheckAddrRange __bf16
        icache_preload sflbits sbitset bcnt0 bcnt1 sff0 sff1 PAD_NONE PAD_MODE HALF_FACTOR TrueType FalseType
        LoadDataImpl MmadImpl SetFixPipeConfigImpl LastAxisShapeND ReduceLastND BroadCastLastND NotNumUnion
        SizeOfBits ConstCeil InitDump L2CacheAlter SetSysWorkSpacePtr ENABLE_FEATURE_FOR_COMPILE ENABLE_DETERMINISTIC
        ASCEND_IS_AICORE ASCENDC_SHAPE ONE_CORE_DUMP_SIZE DEBUG_CODE ASCENDC_DEBUG_ ASCENDC_REPORT_NOT_SUPPORT
        ASCENDC_CHECK_VALUE_RANGE IMPL_MODE_IS impl_mode::
        """,
        r"WaitEvent(?<!\wWaitEvent)\b FixpipeParams\b QuantParams(?<!\wQuantParams)\b BlockMode(?<!\wBlockMode)\b"
        r" DeqScale(?<!\wDeqScale)\b pad_t(?<!\wpad_t)\b clz(?<!\wclz)\b PRELOAD\s?\( UB_ADDR(?<!\wUB_ADDR)\b"
        r" SYNC_AI(?<!\wSYNC_AI)(?:[CV]_FLAG|C_AIV_FLAG|V_ONLY_ALL)\b "
        + " ".join(rf"{name}<[^,>]*,(?!\s*(?:true|false)\b)" for name in _WITH_A_SCALAR),
    ),
    "OPREG_WITHOUT_INTRINSICS": _Signs(
        """
        2UBImpl UB2GMImpl copy_gm_to_ubuf copy_ubuf_to_ set_mov_pad_val set_cmpmask get_rsvd_cnt vector_dup vconv_
        vcmp vreducev2 Order_t
        """,
        rf"v(?<!\wv)(?:{_VECTOR_INTRINSICS})\s?\(",
    ),
    "OPREG_WITHOUT_ASCEND950": _Signs(
        """
        NdDma MultiCopy LoopModePara DataCopyMVType PaddingMode CtrlSpr Mutex NumericLimits GetUBSizeInBytes
        GetRuntimeUBSize
        """,
        "",
    ),
    "OPREG_WITHOUT_REGISTERS": _Signs(
        """
        __simd_ __VEC_SCOPE__ asc_vf_call VF_CALL MicroAPI GetVecLen VECTOR_REG_WIDTH SpecialPurposeReg complex32
        complex64 int4x2_t ExpConfig LnConfig DivConfig SqrtConfig RsqrtConfig ReciprocalConfig
        ExpAlgo LnAlgo LogAlgo Log2Algo Log10Algo DivAlgo SqrtAlgo RsqrtAlgo ReciprocalAlgo
        """,
        r"Reg(?<!\wReg)\b DEFAULT_(?:EXP|LN|DIV|R?SQRT|RECIPROCAL)_CONFIG Complex(?<!\wComplex)\b",
    ),
}


def unused_parts(sources: Sequence[Source], options: Sequence[str]) -> tuple[str, ...]:
    """The macros that leave out each part which none of a unit's sources and options names."""
    if any(option.startswith(_UNREAD) for option in options) or any(map(_includes_by_macro, sources)):
        return ()
    text = "\n".join([*(source.text for source in sources), *options])
    unused = tuple(macro for macro, signs in _PARTS.items() if not _shows(text, signs))
    # With -I, the model's own headers may be among the sources.
    own = [source.text for source in sources if not Path(source.name).resolve().is_relative_to(_HEADERS)]
    return unused if _needs_a_constant("\n".join([*own, *options])) else (*unused, "OPREG_WITHOUT_CONSTANTS")


@cache
def _constants() -> frozenset[str]:
    return frozenset(re.findall(r"(\w+) = ", (_HEADERS / "parts/constants.h").read_text(encoding="utf-8")))


def _needs_a_constant(text: str) -> bool:
    """Kernels often have their own constant of such a name, which the part's would make ambiguous."""
    named = _constants().intersection(re.findall(r"\b[A-Z]\w+", text))
    return any(f"AscendC::{name}" in text or not _declares(text, name) for name in named)


def _declares(text: str, name: str) -> bool:
    return bool(re.search(rf"\b{name}\s*(?:=(?!=)|\{{)|(?:define\s+|-D\s*){name}\b", text))


def _includes_by_macro(source: Source) -> bool:
    return any(part.directive == "include" and part not in source.includes for part in source.parts)


def _shows(text: str, signs: _Signs) -> bool:
    if any(piece in text for piece in signs.pieces.split()):
        return True
    return any(re.search(pattern, text) for pattern in signs.patterns.split())
