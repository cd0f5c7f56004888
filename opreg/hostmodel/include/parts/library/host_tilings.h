// The sizes and tilings of these interfaces, as host code asks for them.
// The model takes all rows at once, so a tiling holds the shape where CANN's does, and leaves the split into parts at
// zero.
#pragma once

#include "../math/host_tilings.h"
#include "sizes.h"
#include "tiling_structs.h"

namespace optiling {
OPREG_LIBRARY_TILINGS(OPREG_HOST_TILING)
}

namespace opreg::host {

inline uint32_t Dim(const ge::Shape& shape, size_t axis)
{
    return static_cast<uint32_t>(shape.GetDim(axis));
}

inline uint32_t Padded(uint32_t count, uint32_t typeSize)
{
    return (count * typeSize + 31) / 32 * 32 / typeSize;
}

inline bool IsBasicBlock(int64_t rows, int64_t columns)
{
    return rows % 8 == 0 && columns % 64 == 0;
}

inline TmpSize SelectTmpOf(const ge::Shape& src0, const ge::Shape& src1, const ge::Shape& mask, uint32_t maskSize,
                           bool reuseMask)
{
    const ge::Shape& src = src0.GetDimNum() == 0 || src0.GetShapeSize() == 1 ? src1 : src0;
    return SelectTmp(src.GetShapeSize(), !reuseMask && ColumnsOf(mask) != ColumnsOf(src) ? maskSize : 0);
}

}  // namespace opreg::host

namespace AscendC {

// Declares Get...MinTmpSize, Get...MaxTmpSize and Get...MaxMinTmpSize. `size` sees the parameters.
#define OPREG_THREE_SIZES(name, size, ...)             \
    inline uint32_t Get##name##MinTmpSize(__VA_ARGS__) \
    {                                                  \
        using namespace opreg::host;                   \
        return size.least;                             \
    }                                                  \
    inline uint32_t Get##name##MaxTmpSize(__VA_ARGS__) \
    {                                                  \
        using namespace opreg::host;                   \
        return size.most;                              \
    }                                                  \
    OPREG_BOTH_SIZES(name, size, __VA_ARGS__)
#define OPREG_BOTH_SIZES(name, size, ...)                          \
    inline void Get##name##MaxMinTmpSize(__VA_ARGS__, OPREG_SIZES) \
    {                                                              \
        using namespace opreg::host;                               \
        Give(size, maxValue, minValue);                            \
    }
#define OPREG_SHAPE const ge::Shape &shape, uint32_t typeSize

// clang-format off
OPREG_BOTH_SIZES(GroupNorm,
                 LayerNormTmp(Dim(shape, 0) * groups, Dim(shape, 1) / groups * Padded(Dim(shape, 2) * Dim(shape, 3), typeSize), typeSize, reuse),
                 OPREG_SHAPE, bool reuse, uint32_t groups)
OPREG_BOTH_SIZES(Normalize, NormalizeTmp(Dim(shape, 0), Padded(Dim(shape, 1), typeSize), weightSize),
                 const ge::Shape& shape, uint32_t weightSize, uint32_t typeSize, bool, bool, bool)
OPREG_BOTH_SIZES(LayerNormGrad, LayerNormGradTmp(Dim(shape, 0) * Dim(shape, 1), Dim(shape, 2), typeSize, reuse),
                 OPREG_SHAPE, bool reuse)
OPREG_BOTH_SIZES(LayerNormGradBeta, LayerNormGradBetaTmp(Dim(shape, 0) * Dim(shape, 1), Dim(shape, 2), typeSize), OPREG_SHAPE, bool)
OPREG_BOTH_SIZES(WelfordUpdate, WelfordUpdateTmp(shape.GetShapeSize(), typeSize, reuse), OPREG_SHAPE, uint32_t, bool reuse, bool)
OPREG_BOTH_SIZES(WelfordFinalize, WelfordFinalizeTmp(Dim(shape, 0)), const ge::Shape& shape, uint32_t, bool)
OPREG_BOTH_SIZES(Pad, PadTmp(shape.GetShapeSize()), const ge::Shape& shape, uint32_t)
OPREG_BOTH_SIZES(UnPad, TmpSize{}, OPREG_PLATFORM, const ge::Shape&, uint32_t)
OPREG_BOTH_SIZES(Transpose, TransposeTmp(scenario, shape.GetDimNum() > 2 ? Dim(shape, 2) : 0, typeSize), OPREG_SHAPE, uint32_t scenario)
OPREG_BOTH_SIZES(ReduceXorSum, XorSumTmp(shape.GetShapeSize(), reuse), const ge::Shape& shape, uint32_t, bool reuse)
OPREG_THREE_SIZES(SoftMaxGrad, SoftmaxGradTmp(RowsOf(shape), ColumnsOf(shape), typeSize, front), OPREG_SHAPE, bool front, bool)
OPREG_THREE_SIZES(SoftMaxFlash, SoftmaxFlashTmp(RowsOf(shape), ColumnsOf(shape), typeSize, update), OPREG_SHAPE, bool update, bool)
OPREG_THREE_SIZES(DropOut, DropOutTmp(shape.GetShapeSize()), const ge::Shape& shape, uint32_t, bool)
OPREG_THREE_SIZES(AscendAntiQuant,
                  AntiQuantTmp(shape.GetShapeSize(), Dim(shape, 0), scales.GetShapeSize(), transposed, to == ge::DT_FLOAT16),
                  const ge::Shape& shape, const ge::Shape& scales, bool transposed, ge::DataType, ge::DataType to)
#define OPREG_SELECT_SIZES(name)                                                                                       \
    OPREG_THREE_SIZES(name, SelectTmpOf(src0, src1, mask, maskSize, reuseMask), const ge::Shape& src0,                 \
                      const ge::Shape& src1, uint32_t, const ge::Shape& mask, uint32_t maskSize, bool reuseMask)
OPREG_SELECT_SIZES(Select)
OPREG_SELECT_SIZES(SelectWithBytesMask)
// clang-format on

inline void GetConfusionTransposeMaxMinTmpSize(OPREG_SHAPE, uint32_t scenario, OPREG_SIZES)
{
    GetTransposeMaxMinTmpSize(shape, typeSize, scenario, maxValue, minValue);
}

inline void GetAscendAntiQuantTmpBufferFactorSize(const ge::Shape& shape, const ge::Shape& scales, bool transposed,
                                                  ge::DataType from, ge::DataType to, uint32_t& liveNodes,
                                                  uint32_t& extraBytes)
{
    const bool perTensor = scales.GetShapeSize() == 1;
    liveNodes = perTensor && to != ge::DT_FLOAT16;
    extraBytes = perTensor ? 0 : GetAscendAntiQuantMinTmpSize(shape, scales, transposed, from, to);
}

inline void GetSoftMaxFlashV3MaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t, OPREG_SIZES, bool, bool = false)
{
    OPREG_GIVE(SoftmaxFlashV3Tmp(opreg::host::RowsOf(shape), opreg::host::ColumnsOf(shape)));
}

inline bool GetTransDataMaxMinTmpSize(OPREG_PLATFORM, const ge::Shape& src, const ge::Shape& dst, ge::DataType,
                                      const TransDataConfig& config, OPREG_SIZES)
{
    const bool fromPlain = config.srcFormat == DataFormat::NCDHW;
    const ge::Shape& plain = fromPlain ? src : dst;
    if (fromPlain == (config.dstFormat == DataFormat::NCDHW) || plain.GetDimNum() != 5) {
        return false;
    }
    return OPREG_GIVE(
        TransDataTmp(config, {plain.GetDim(0), plain.GetDim(1), plain.GetDim(2), plain.GetDim(3) * plain.GetDim(4)}));
}

inline bool GetDeepNormMaxMinTmpSize(OPREG_SHAPE, bool reuse, bool basicBlock, OPREG_SIZES)
{
    const int64_t rows = opreg::host::RowsOf(shape), columns = opreg::host::ColumnsOf(shape);
    return (!basicBlock || opreg::host::IsBasicBlock(rows, columns)) &&
           OPREG_GIVE(LayerNormTmp(rows, columns, typeSize, reuse));
}

template <typename Tiling>
bool GetDeepNormTilingInfo(const ge::Shape& shape, const ge::Shape& original, uint32_t tmpBytes, uint32_t typeSize,
                           bool reuse, bool basicBlock, Tiling& result)
{
    const int64_t stride = shape.GetDim(2), columns = original.GetDim(2);
    GetLayerNormNDTilingInfo(ge::Shape({shape.GetDim(0), shape.GetDim(1), stride, columns}), tmpBytes, typeSize, reuse,
                             result);
    uint32_t most = 0, least = 0;
    return GetDeepNormMaxMinTmpSize(shape, typeSize, reuse, basicBlock, most, least) && tmpBytes >= least &&
           stride * typeSize % 32 == 0 && stride <= 2040 && columns > 0 && columns <= stride &&
           (!basicBlock || columns == stride);
}

inline bool GetBatchNormMaxMinTmpSize(const ge::Shape& shape, const ge::Shape& original, uint32_t typeSize, bool,
                                      OPREG_SIZES, bool basicBlock = false)
{
    const int64_t batches = original.GetDim(0), features = shape.GetDim(1) * shape.GetDim(2);
    return (!basicBlock || opreg::host::IsBasicBlock(batches, features)) &&
           OPREG_GIVE(BatchNormTmp(batches, features, typeSize, basicBlock));
}

template <typename Tiling>
bool GetBatchNormNDTilingInfo(const ge::Shape& shape, const ge::Shape& original, uint32_t tmpBytes, uint32_t typeSize,
                              bool reuse, Tiling& result, bool basicBlock = false)
{
    using opreg::host::Dim;
    tiling::BatchNormTiling fields{Dim(original, 0), Dim(shape, 1) * Dim(shape, 2)};
    fields.firstDimValueBack = 1.0f / fields.originalBLength;
    opreg::host::Deliver(result, fields);
    uint32_t most = 0, least = 0;
    return GetBatchNormMaxMinTmpSize(shape, original, typeSize, reuse, most, least, basicBlock) && tmpBytes >= least &&
           fields.meanVarSize * typeSize % 32 == 0;
}

template <typename Tiling>
void GetGroupNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t typeSize, bool, uint32_t groups,
                              Tiling& result)
{
    using opreg::host::Dim;
    const uint32_t n = Dim(shape, 0), c = Dim(shape, 1), hw = Dim(shape, 2) * Dim(shape, 3), d = c / groups;
    const uint32_t padded = opreg::host::Padded(hw, typeSize);
    tiling::GroupNormTiling fields{n, c, hw, groups, d, padded, d * padded, n * c * padded, n * groups};
    fields.factor = 1.0f / (d * hw);
    opreg::host::Deliver(result, fields);
}

// For these two the shape is [B, S, padded H, H].
template <typename Tiling>
void GetLayerNormGradNDTilingInfo(const ge::Shape& shape, uint32_t tmpBytes, uint32_t, bool, Tiling& result)
{
    using opreg::host::Dim;
    opreg::host::Deliver(
        result, tiling::LayerNormGradTiling{tmpBytes, Dim(shape, 0), Dim(shape, 1), Dim(shape, 2), Dim(shape, 3)});
}

template <typename Tiling>
void GetLayerNormGradBetaNDTilingInfo(const ge::Shape& shape, uint32_t tmpBytes, uint32_t, bool, Tiling& result)
{
    using opreg::host::Dim;
    tiling::LayerNormGradBetaTiling fields{tmpBytes / 4, Dim(shape, 0), Dim(shape, 1), Dim(shape, 2), Dim(shape, 3)};
    fields.bsLength = fields.bLength * fields.sLength;
    fields.bshLength = fields.bsLength * fields.hLength;
    opreg::host::Deliver(result, fields);
}

template <typename Tiling>
void SoftMaxGradTilingFunc(OPREG_SHAPE, uint32_t tmpBytes, Tiling& result, bool front = false)
{
    opreg::host::SplitSoftmax(shape, typeSize, tmpBytes / GetSoftMaxGradMinTmpSize(shape, typeSize, front, false),
                              result);
}

template <typename Tiling>
void SoftMaxFlashTilingFunc(OPREG_SHAPE, uint32_t tmpBytes, Tiling& result, bool update = false)
{
    opreg::host::SplitSoftmax(shape, typeSize, tmpBytes / GetSoftMaxFlashMinTmpSize(shape, typeSize, update, false),
                              result);
}

template <typename Tiling>
void SoftMaxFlashV3TilingFunc(const ge::Shape& shape, uint32_t, uint32_t sumSize, uint32_t tmpBytes, Tiling& result,
                              bool, bool = false)
{
    using namespace opreg::host;
    SplitSoftmax(shape, sumSize, tmpBytes / SoftmaxFlashV3Tmp(1, ColumnsOf(shape)).least, result);
}

template <typename Tiling>
void PadTilingFunc(const ge::Shape& shape, const ge::Shape& original, uint32_t, uint32_t, Tiling& result)
{
    using opreg::host::Dim;
    opreg::host::Deliver(result, tiling::PadTiling{Dim(shape, 0), Dim(shape, 1), Dim(original, 1)});
}

template <typename Tiling>
void UnPadTilingFunc(const ge::Shape& shape, uint32_t, uint32_t, Tiling& result)
{
    using opreg::host::Dim;
    opreg::host::Deliver(result, tiling::UnPadTiling{Dim(shape, 0), Dim(shape, 1)});
}

// The shape is [B, N, S, H / N], or for scenario 7 [height, width].
template <typename Tiling>
void GetTransposeTilingInfo(const ge::Shape& shape, uint32_t, uint32_t typeSize, uint32_t scenario, Tiling& result)
{
    using opreg::host::Dim;
    tiling::ConfusionTransposeTiling fields{32 / typeSize, Dim(shape, 0), Dim(shape, 1)};
    if (scenario == 1 || scenario == 2) {
        fields.param3 = (Dim(shape, 3) + 15) / 16 * 16;
        fields.param4 = (Dim(shape, 2) + 15) / 16 * 16;
    } else if (scenario >= 3 && scenario <= 6) {
        fields.param3 = Dim(shape, 3);
        (scenario == 3 ? fields.param7 : fields.param6) = (Dim(shape, 2) + 15) / 16;
    }
    opreg::host::Deliver(result, fields);
}

template <typename Tiling>
void GetConfusionTransposeTilingInfo(const ge::Shape& shape, uint32_t tmpBytes, uint32_t typeSize, uint32_t scenario,
                                     Tiling& result)
{
    GetTransposeTilingInfo(shape, tmpBytes, typeSize, scenario, result);
}

template <typename Tiling>
void GetConfusionTransposeOnlyTilingInfo(const ge::Shape& shape, uint32_t tmpBytes, uint32_t typeSize, Tiling& result)
{
    GetTransposeTilingInfo(shape, tmpBytes, typeSize, 7, result);
}

#undef OPREG_SELECT_SIZES
#undef OPREG_SHAPE
#undef OPREG_BOTH_SIZES
#undef OPREG_THREE_SIZES

}  // namespace AscendC
