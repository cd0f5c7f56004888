// The tilings of the softmax and normalisation interfaces, as host code makes them.
#pragma once

#include "host_sizes.h"
#include "register/tilingdata_base.h"
#include "tiling_structs.h"

namespace optiling {

#define OPREG_HOST_WORD(name) TILING_DATA_FIELD_DEF(uint32_t, name)
#define OPREG_HOST_REAL(name) TILING_DATA_FIELD_DEF(float, name)
#define OPREG_HOST_TILING(name, FIELDS)                                  \
    BEGIN_TILING_DATA_DEF(name) FIELDS(OPREG_HOST_WORD, OPREG_HOST_REAL) \
    using KernelStruct = AscendC::tiling::name;                          \
    END_TILING_DATA_DEF
OPREG_MATH_TILINGS(OPREG_HOST_TILING)

}  // namespace optiling

namespace opreg::host {

// A tiling function fills the kernel's struct or the host's class, whose bytes are the same.
template <typename Result, typename Fields>
void Deliver(Result& result, const Fields& fields)
{
    if constexpr (std::is_base_of_v<optiling::TilingDef, Result>) {
        typename Result::KernelStruct same;
        Deliver(same, fields);
        result.CopyFields(&same);
    } else {
        static_assert(sizeof(Result) == sizeof(Fields), "this is the tiling of another interface");
        memcpy(static_cast<void*>(&result), &fields, sizeof(fields));
    }
}

inline TmpSize SoftmaxTmpOf(const ge::Shape& shape, uint32_t typeSize) { return SoftmaxTmp(RowsOf(shape), ColumnsOf(shape), typeSize); }

// SoftmaxFlashV2 keeps no copy of a row of float32.
inline TmpSize FlashTmpOf(const ge::Shape& shape, uint32_t typeSize)
{
    return SoftmaxTmp(RowsOf(shape), typeSize == sizeof(float) ? 0 : ColumnsOf(shape), typeSize);
}

// `fitting` rows fit the temporary space at once.
template <typename Tiling>
void SplitSoftmax(const ge::Shape& shape, uint32_t typeSize, uint32_t fitting, Tiling& result)
{
    Deliver(result, SoftmaxTilingOf(RowsOf(shape), ColumnsOf(shape), 32 / typeSize, fitting));
}

}  // namespace opreg::host

namespace AscendC {

#define OPREG_SOFTMAX_SIZES(name, SizeOf)                                                               \
    template <typename... Options>                                                                      \
    uint32_t Get##name##MinTmpSize(const ge::Shape& shape, uint32_t typeSize, Options...)               \
    {                                                                                                   \
        return opreg::host::SizeOf(shape, typeSize).least;                                              \
    }                                                                                                   \
    template <typename... Options>                                                                      \
    uint32_t Get##name##MaxTmpSize(const ge::Shape& shape, uint32_t typeSize, Options...)               \
    {                                                                                                   \
        return opreg::host::SizeOf(shape, typeSize).most;                                               \
    }
OPREG_SOFTMAX_SIZES(SoftMax, SoftmaxTmpOf)
OPREG_SOFTMAX_SIZES(LogSoftMax, SoftmaxTmpOf)
OPREG_SOFTMAX_SIZES(SoftMaxFlashV2, FlashTmpOf)
#undef OPREG_SOFTMAX_SIZES

template <typename Tiling>
void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t typeSize, uint32_t tmpBytes, Tiling& result)
{
    opreg::host::SplitSoftmax(shape, typeSize, tmpBytes / opreg::host::SoftmaxTmpOf(shape, typeSize).least, result);
}

template <typename Tiling>
void LogSoftMaxTilingFunc(const ge::Shape& shape, uint32_t typeSize, uint32_t tmpBytes, Tiling& result)
{
    SoftMaxTilingFunc(shape, typeSize, tmpBytes, result);
}

template <typename Tiling>
void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t typeSize, uint32_t sumSize, uint32_t tmpBytes, Tiling& result,
                              bool, bool = false, bool = false)
{
    const uint32_t row = (typeSize == sizeof(float) ? opreg::host::FlashTmpOf : opreg::host::SoftmaxTmpOf)(shape, sumSize).least;
    opreg::host::SplitSoftmax(shape, sumSize, tmpBytes / row, result);
}

template <typename Tiling>
bool IsBasicBlockInSoftMax(const Tiling& given, uint32_t = 2)
{
    tiling::SoftMaxTiling fields;
    opreg::host::Deliver(fields, given);
    return fields.splitM != 0 && fields.splitM % 8 == 0 && fields.splitK % 64 == 0 && fields.splitK < 2048 && fields.tailM == 0;
}

// The model normalises all rows at once, so the next tilings hold the shape, and leave the split into parts at zero.

inline bool GetRmsNormMaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, OPREG_SIZES, bool = false)
{
    return OPREG_GIVE(RmsNormTmp(opreg::host::RowsOf(shape), opreg::host::ColumnsOf(shape), typeSize));
}

template <typename Tiling>
bool GetRmsNormTilingInfo(const ge::Shape& shape, const ge::Shape& original, uint32_t tmpBytes, uint32_t typeSize, Tiling& result,
                          bool = false)
{
    const uint32_t batches = shape.GetDim(0), rows = shape.GetDim(1), padded = shape.GetDim(2), columns = original.GetDim(2);
    opreg::host::Deliver(result, tiling::RmsNormTiling{batches, rows, padded, columns, 1.0f / columns});
    return tmpBytes >= opreg::host::RmsNormTmp(1, padded, typeSize).least;
}

inline void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, bool reuse, OPREG_SIZES)
{
    OPREG_GIVE(LayerNormTmp(shape.GetDim(0) * shape.GetDim(1), shape.GetDim(2), typeSize, reuse));
}

inline void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t typeSize, bool reuse, bool, bool, OPREG_SIZES)
{
    OPREG_GIVE(LayerNormTmp(shape.GetDim(0), shape.GetDim(1), typeSize, reuse));
}

// The shape is [B, S, padded H, H].
template <typename Tiling>
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, Tiling& result)
{
    const uint32_t batches = shape.GetDim(0), rows = shape.GetDim(1), padded = shape.GetDim(2);
    const uint32_t columns = shape.GetDimNum() > 3 ? shape.GetDim(3) : padded;
    tiling::LayerNormTiling fields{batches, rows, padded, columns, batches * rows * padded, batches * rows};
    fields.lastDimValueBack = 1.0f / columns;
    opreg::host::Deliver(result, fields);
}

// The older spelling, which asc-devkit's layernorm_tiling.h keeps.
template <typename Tiling>
void GetLayerNormNDTillingInfo(const ge::Shape& shape, uint32_t tmpBytes, uint32_t typeSize, bool reuse, Tiling& result)
{
    GetLayerNormNDTilingInfo(shape, tmpBytes, typeSize, reuse, result);
}

template <typename Tiling>
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, bool, Tiling& result)
{
    tiling::LayerNormSeparateTiling fields{static_cast<uint32_t>(shape.GetDim(0)), static_cast<uint32_t>(shape.GetDim(1))};
    fields.rValueBack = 1.0f / fields.rLength;
    opreg::host::Deliver(result, fields);
}

}  // namespace AscendC
