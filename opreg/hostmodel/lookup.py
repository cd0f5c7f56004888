"""Calls such as `ReduceSum<float>(tensor, ...)`, where only the arguments lead to the namespace AscendC.

bisheng takes them, as C++20 does. GCC's C++17 first needs to see some function template of that name.
"""

from __future__ import annotations

import string
from collections.abc import Sequence

from opreg.files.cpp.code import as_written
from opreg.files.cpp.lexer import Source

# Ascend C's function templates on tensors.
_NAMES = """
    Abs Acos Acosh Add AddDeqRelu AddRelu AddReluCast Adds And AscendDequant AscendQuant Asin Asinh Atan Atanh
    Axpy BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlockReduceMax BlockReduceMin BlockReduceSum Brcb BroadCast
    Broadcast Cast Ceil Clamp ClampMax ClampMin Compare CompareScalar Compares Concat Copy Cos Cosh
    CreateVecIndex CumSum DataCachePreload DataCopy DataCopyPad Digamma Div Duplicate Erf Erfc Exp Extract
    FasterGelu FasterGeluV2 Fill Fixpipe Floor Fma Fmod Frac FusedMulAdd FusedMulAddRelu Gather GatherMask
    Gatherb GeGLU Gelu GetCmpMask Hypot IBSet IBWait InitConstValue InitGlobalMemory InitOutput IsFinite IsInf
    IsNan LayerNorm LeakyRelu Lgamma Ln LoadData LoadDataWithTranspose Log Log10 Log2 LogSoftMax LogicalAnd
    LogicalAnds LogicalNot LogicalOr LogicalOrs LogicalXor Max Maxs Mean Min Mins Mmad MrgSort Mul MulAddDst
    MulAddRelu MulCast Muls Not Or PairReduceSum Power ReGlu Reciprocal ReduceDataBlock ReduceMax ReduceMin
    ReducePairElem ReduceRepeat ReduceSum Relu RepeatReduceSum Rint RmsNorm Round Rsqrt Scatter Select
    SetCmpMask SetFixPipeConfig ShiftLeft ShiftRight Sigmoid Sign Silu SimpleSoftMax Sin SinCos Sinh SoftMax
    SoftmaxFlashV2 Sort Sort32 Sqrt Sub SubRelu SubReluCast Sum SwiGLU Swish SyncAll Tan Tanh TopK
    TransDataTo5HD Transpose Trunc Where WholeReduceMax WholeReduceMin WholeReduceSum Xor
    AdjustSoftMaxRes AscendAntiQuant BatchNorm BilinearInterpolation CastDeq CastDequant DeepNorm DropOut
    GroupNorm LayerNormGrad LayerNormGradBeta Normalize Pad ReduceXorSum SelectWithBytesMask SoftmaxFlash
    SoftmaxFlashV3 SoftmaxGrad SoftmaxGradFront TransData UnPad WelfordFinalize WelfordUpdate
"""
_LETTERS = string.ascii_letters + string.digits
_BEFORE_A_MEMBER = ("::", ".", "->", "template")
_BEFORE_A_TYPE = ("class", "struct", "using", "enum")


def template_declarations(sources: Sequence[Source]) -> str:
    """One that no call can choose, for each such name that the sources use and give to no type of their own."""
    names = _NAMES.split()
    telling = [source for source in sources if _may_have_one(source.text, names)]
    used: set[str] = set()
    types: set[str] = set()
    for code in (code for source in telling for code in as_written(source)):
        used |= {code.at(at) for at in code.find(names, "<") if code.at(at - 1) not in _BEFORE_A_MEMBER}
    telling = [source for source in sources if source.mentions(tuple(used))]
    for code in (code for source in telling for code in as_written(source)):
        types |= {code.at(at + 1) for at in code.find(_BEFORE_A_TYPE, used)}
    return " ".join(
        f"template <typename T> void {name}(::opreg::host::Never<T>);" for name in sorted(used - types)
    )


def _may_have_one(text: str, names: Sequence[str]) -> bool:
    """A quick test, which spares most files their tokens."""
    wanted = tuple(names)
    ends = (piece[-40:].rstrip() for piece in text.split("<"))
    return any(end.endswith(wanted) and not end.rstrip(_LETTERS).endswith("::") for end in ends)
