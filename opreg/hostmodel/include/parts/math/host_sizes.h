// How much temporary space the high-level interfaces take, as host code asks for it.
#pragma once

#include "functions.h"
#include "graph/tensor.h"
#include "model/data_format.h"
#include "tiling/platform/platform_ascendc.h"

namespace opreg::host {

inline bool Give(TmpSize size, uint32_t& most, uint32_t& least)
{
    most = size.most;
    least = size.least;
    return true;
}

inline int64_t ColumnsOf(const ge::Shape& shape) { return shape.GetDim(shape.GetDimNum() - 1); }
inline int64_t RowsOf(const ge::Shape& shape) { return ColumnsOf(shape) == 0 ? 0 : shape.GetShapeSize() / ColumnsOf(shape); }

}  // namespace opreg::host

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

#define OPREG_SIZES uint32_t& maxValue, uint32_t& minValue
#define OPREG_GIVE(size) opreg::host::Give(opreg::host::size, maxValue, minValue)
#define OPREG_PLATFORM const platform_ascendc::PlatformAscendC&

// Each also takes the platform first, as the newer interfaces do, or the 950's choice of algorithm.
#define OPREG_ELEMENTWISE_SIZES(name, function)                                                                       \
    inline bool Get##name##MaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, bool reuse, OPREG_SIZES)          \
    {                                                                                                                 \
        return OPREG_GIVE(ElementwiseTmp(opreg::host::MathFunction::function, shape.GetShapeSize(), typeSize, reuse)); \
    }                                                                                                                 \
    inline void Get##name##TmpBufferFactorSize(uint32_t typeSize, uint32_t& liveNodes, uint32_t& extraBytes)          \
    {                                                                                                                 \
        liveNodes = opreg::host::TmpFactor(opreg::host::MathFunction::function, typeSize, false);                     \
        extraBytes = 0;                                                                                               \
    }                                                                                                                 \
    template <typename First>                                                                                         \
    void Get##name##MaxMinTmpSize(const First&, const ge::Shape& shape, uint32_t typeSize, bool reuse, OPREG_SIZES)   \
    {                                                                                                                 \
        Get##name##MaxMinTmpSize(shape, typeSize, reuse, maxValue, minValue);                                         \
    }                                                                                                                 \
    template <typename First>                                                                                         \
    void Get##name##TmpBufferFactorSize(const First&, uint32_t typeSize, uint32_t& liveNodes, uint32_t& extraBytes)   \
    {                                                                                                                 \
        Get##name##TmpBufferFactorSize(typeSize, liveNodes, extraBytes);                                              \
    }

#define OPREG_SAME_NAME(name) OPREG_ELEMENTWISE_SIZES(name, name)
OPREG_SAME_NAME(Acos) OPREG_SAME_NAME(Acosh) OPREG_SAME_NAME(Asin) OPREG_SAME_NAME(Asinh) OPREG_SAME_NAME(Atan)
OPREG_SAME_NAME(Atanh) OPREG_SAME_NAME(Cos) OPREG_SAME_NAME(Cosh) OPREG_SAME_NAME(Sin) OPREG_SAME_NAME(Sinh)
OPREG_SAME_NAME(Tan) OPREG_SAME_NAME(Tanh) OPREG_SAME_NAME(Ceil) OPREG_SAME_NAME(Floor) OPREG_SAME_NAME(Round)
OPREG_SAME_NAME(Trunc) OPREG_SAME_NAME(Frac) OPREG_SAME_NAME(Fmod) OPREG_SAME_NAME(Erf) OPREG_SAME_NAME(Erfc)
OPREG_SAME_NAME(Digamma) OPREG_SAME_NAME(Lgamma) OPREG_SAME_NAME(Exp) OPREG_SAME_NAME(Log) OPREG_SAME_NAME(Log2)
OPREG_SAME_NAME(Log10) OPREG_SAME_NAME(Sign) OPREG_SAME_NAME(Xor) OPREG_SAME_NAME(Axpy) OPREG_SAME_NAME(Sigmoid)
OPREG_SAME_NAME(GeGLU) OPREG_SAME_NAME(ReGlu) OPREG_SAME_NAME(SwiGLU) OPREG_SAME_NAME(Fma) OPREG_SAME_NAME(Hypot)
OPREG_SAME_NAME(Rint) OPREG_SAME_NAME(Where) OPREG_SAME_NAME(IsInf) OPREG_SAME_NAME(IsNan) OPREG_SAME_NAME(BitwiseAnd)
OPREG_SAME_NAME(BitwiseOr) OPREG_SAME_NAME(BitwiseXor) OPREG_SAME_NAME(BitwiseNot) OPREG_SAME_NAME(LogicalAnd)
OPREG_SAME_NAME(LogicalOr) OPREG_SAME_NAME(LogicalXor) OPREG_SAME_NAME(LogicalNot)
OPREG_ELEMENTWISE_SIZES(Clamp, ClampMin)
OPREG_ELEMENTWISE_SIZES(LogicalAnds, LogicalAnd)
OPREG_ELEMENTWISE_SIZES(LogicalOrs, LogicalOr)
#undef OPREG_SAME_NAME
#undef OPREG_ELEMENTWISE_SIZES

inline void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, OPREG_SIZES, bool reuse)
{
    GetSwiGLUMaxMinTmpSize(shape, typeSize, reuse, maxValue, minValue);
}

inline void GetSinCosMaxMinTmpSize(OPREG_PLATFORM, const ge::Shape& shape, uint32_t, bool, OPREG_SIZES)
{
    maxValue = minValue = (shape.GetShapeSize() + 31) / 32 * 32 * 2 * sizeof(float) + 32;
}

inline void GetSiluTmpSize(const ge::Shape&, uint32_t, bool, OPREG_SIZES) { maxValue = minValue = 0; }
inline void GetSwishTmpSize(const ge::Shape&, uint32_t, bool, OPREG_SIZES) { maxValue = minValue = 0; }
inline void GetArangeMaxMinTmpSize(OPREG_SIZES) { maxValue = minValue = 0; }
inline void GetArithProgressionMaxMinTmpSize(OPREG_SIZES) { maxValue = minValue = 0; }

inline void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, OPREG_SIZES)
{
    OPREG_GIVE(ElementwiseTmp(opreg::host::MathFunction::Gelu, shape.GetShapeSize(), typeSize, false));
}

inline uint32_t GetGeluMinTmpSize(const ge::Shape& shape, uint32_t typeSize)
{
    return opreg::host::ElementwiseTmp(opreg::host::MathFunction::Gelu, shape.GetShapeSize(), typeSize, false).least;
}

inline uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t typeSize)
{
    return opreg::host::ElementwiseTmp(opreg::host::MathFunction::Gelu, shape.GetShapeSize(), typeSize, false).most;
}

// A shape of [1] stands for a scalar.
inline void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool isInteger, uint32_t typeSize, bool, OPREG_SIZES)
{
    const auto [fewer, count] = std::minmax({base.GetShapeSize(), exponent.GetShapeSize()});
    OPREG_GIVE(PowerTmp(count, typeSize, isInteger, fewer == 1));
}

// These four give the numbers of their namesakes in asc-devkit's impl/adv_api/tiling, for an A2.
inline void GetPowerTmpBufferFactorSize(bool baseIsTensor, bool exponentIsTensor, bool isInteger, uint32_t typeSize,
                                        uint32_t& liveNodes, uint32_t& extra)
{
    const uint32_t forScalar = baseIsTensor && exponentIsTensor ? 0 : 1;
    liveNodes = isInteger ? 6 + forScalar : typeSize == sizeof(float) ? 4 + forScalar : 14;
    extra = isInteger ? 0 : 256;
}

inline void GetMeanTmpBufferFactorSize(uint32_t, uint32_t& liveNodes, uint32_t& extra)
{
    liveNodes = 1;
    extra = 0;
}

inline void GetAscendQuantTmpBufferFactorSize(uint32_t& liveNodes, uint32_t& extra)
{
    liveNodes = 2;
    extra = 0;
}

inline void GetAscendDequantTmpBufferFactorSize(const ge::Shape& shape, uint32_t& liveNodes, uint32_t& extra)
{
    constexpr uint32_t BLOCK_AND_REPEAT = 8 + 64;  // in floats
    const size_t rank = shape.GetDimNum();
    liveNodes = rank == 2 ? 1 : rank == 1 ? 2 : 0;
    extra = rank == 2 ? BLOCK_AND_REPEAT + shape.GetDim(1) : rank == 1 ? BLOCK_AND_REPEAT : 0;
}

inline void GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, bool isLastAxis, bool, OPREG_SIZES)
{
    OPREG_GIVE(CumSumTmp(shape.GetDim(0), shape.GetDim(1), typeSize, isLastAxis));
}

inline void GetSumMaxMinTmpSize(uint32_t n, uint32_t typeSize, bool, OPREG_SIZES) { OPREG_GIVE(RowSumTmp(n, typeSize)); }

inline void GetMeanMaxMinTmpSize(uint32_t n, uint32_t typeSize, uint32_t sumSize, bool, OPREG_SIZES)
{
    OPREG_GIVE(RowMeanTmp(n, typeSize, sumSize));
}

#define OPREG_REDUCE_SIZES(kind)                                                                                      \
    inline void GetReduce##kind##MaxMinTmpSize(const ge::Shape& shape, ge::DataType type, ReducePattern pattern, bool, \
                                               bool reuse, OPREG_SIZES)                                               \
    {                                                                                                                 \
        OPREG_GIVE(ReduceTmp(opreg::host::RowReduction::kind, shape.GetDim(0), shape.GetDim(1),                       \
                             ge::GetSizeByDataType(type), pattern == ReducePattern::AR, reuse));                      \
    }
OPREG_REDUCE_SIZES(Sum) OPREG_REDUCE_SIZES(Mean) OPREG_REDUCE_SIZES(Max) OPREG_REDUCE_SIZES(Min)
OPREG_REDUCE_SIZES(Prod) OPREG_REDUCE_SIZES(Any) OPREG_REDUCE_SIZES(All)
#undef OPREG_REDUCE_SIZES

inline void GetBroadCastMaxMinTmpSize(OPREG_PLATFORM, const ge::Shape& src, const ge::Shape& dst, uint32_t typeSize, bool, OPREG_SIZES)
{
    using opreg::host::ColumnsOf;
    OPREG_GIVE(BroadcastTmp(src.GetShapeSize(), opreg::host::RowsOf(dst), ColumnsOf(dst), typeSize, ColumnsOf(src) != ColumnsOf(dst)));
}

inline void GetAscendQuantMaxMinTmpSize(const ge::Shape& shape, uint32_t, OPREG_SIZES) { OPREG_GIVE(QuantTmp(shape.GetShapeSize())); }

inline void GetAscendDequantMaxMinTmpSize(const ge::Shape& shape, uint32_t, OPREG_SIZES)
{
    OPREG_GIVE(DequantTmp(opreg::host::RowsOf(shape), opreg::host::ColumnsOf(shape)));
}

}  // namespace AscendC
