// The sizes and the tiling of Sort and TopK, as host code asks for them.
#pragma once

#include "graph/tensor.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
#include "topk_types.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(TopkTiling)
TILING_DATA_FIELD_DEF_ARR(int32_t, sizeof(AscendC::tiling::TopkTiling) / sizeof(int32_t), fields)
END_TILING_DATA_DEF

}  // namespace optiling

namespace AscendC {

enum class SortType { RADIX_SORT, MERGE_SORT };

struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
    bool hasSrcIndex = false;
    bool hasDstIndex = false;
};

inline uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) { return 0; }

inline uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t elemCount, uint32_t) { return 8 * elemCount; }

// For a radix sort this is CANN's size with both index tensors and no reuse, which is its largest.
inline void GetSortMaxMinTmpSize(const ge::Shape& shape, ge::DataType valueType, ge::DataType indexType, bool,
                                 const SortConfig& config, uint32_t& maxValue, uint32_t& minValue)
{
    const uint32_t count = shape.GetShapeSize();
    const uint32_t each = 7 + ge::GetSizeByDataType(valueType) + ge::GetSizeByDataType(indexType);
    maxValue = minValue = config.type == SortType::MERGE_SORT ? 8 * count : (count + 31) / 32 * 32 * each + 512;
}

inline bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC& platform, int32_t inner, int32_t outter, bool,
                                 bool isInitIndex, TopKMode mode, bool isLargest, uint32_t, uint32_t& maxValue,
                                 uint32_t& minValue)
{
    const uint32_t arch = static_cast<uint32_t>(platform.GetCurNpuArch());
    maxValue = minValue = opreg::host::TopKSpareBytes(arch, mode, outter, inner, isInitIndex, isLargest);
    return true;
}

inline bool TopKTilingFunc(const platform_ascendc::PlatformAscendC& platform, int32_t inner, int32_t outter, int32_t k,
                           uint32_t dataTypeSize, bool isInitIndex, TopKMode mode, bool isLargest, tiling::TopkTiling& tiling)
{
    if (dataTypeSize == 0) {
        return false;
    }
    uint32_t bytes = 0;
    GetTopKMaxMinTmpSize(platform, inner, outter, false, isInitIndex, mode, isLargest, dataTypeSize, bytes, bytes);
    tiling.tmpLocalSize = bytes / dataTypeSize;
    tiling.allDataSize = inner * outter;
    tiling.innerDataSize = inner * 8 / dataTypeSize;
    tiling.sortRepeat = inner / 32;
    tiling.kAlignFourBytes = (k + 7) / 8 * 8;
    tiling.kAlignTwoBytes = (k + 15) / 16 * 16;
    return true;
}

inline bool TopKTilingFunc(const platform_ascendc::PlatformAscendC& platform, int32_t inner, int32_t outter, int32_t k,
                           uint32_t dataTypeSize, bool isInitIndex, TopKMode mode, bool isLargest, optiling::TopkTiling& tiling)
{
    AscendC::tiling::TopkTiling fields;
    const bool found = TopKTilingFunc(platform, inner, outter, k, dataTypeSize, isInitIndex, mode, isLargest, fields);
    tiling.CopyFields(&fields);
    return found;
}

}  // namespace AscendC
