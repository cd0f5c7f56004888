// The tiling of SoftmaxFlashV2, as a kernel makes it. The sizes are those of asc-devkit's SoftMaxFlashV2TilingFuncImpl.
#pragma once

#include "parts/math/normalization.h"

namespace AscendC {

// The model takes all rows at once, so `isBasicBlock` does not change the split into parts.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shapeInfo, uint32_t dataTypeSize1,
                                                 uint32_t dataTypeSize2, uint32_t localWorkSpaceSize,
                                                 bool /* isUpdate */ = false, bool /* isBasicBlock */ = false,
                                                 bool isDataFormatNZ = false, bool isFlashOutputBrc = false)
{
    const uint32_t rows = shapeInfo.srcM, columns = shapeInfo.srcK, block = 32 / dataTypeSize2;
    const bool ofHalves = dataTypeSize1 == 2;
    const uint32_t floatsPerRow = isDataFormatNZ ? 48 + columns : ofHalves ? 2 * block + columns + 64 : block + 64;
    const uint32_t step = isFlashOutputBrc && ofHalves ? 16 : 8;
    return opreg::host::SoftmaxTilingOf(rows, columns, block, localWorkSpaceSize / 4 / floatsPerRow, step);
}

}  // namespace AscendC
