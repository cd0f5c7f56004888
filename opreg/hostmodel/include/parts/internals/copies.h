// DataCopy with DataCopyEnhancedParams, and from NZ to ND. Both follow asc-devkit's
// dav_c220/kernel_operator_data_copy_impl.h.
#pragma once

#include "model/copy.h"

enum pad_t { PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5, PAD_MODE6, PAD_MODE7, PAD_MODE8 };

namespace AscendC {

enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL,
    BLOCK_MODE_MATRIX,
    BLOCK_MODE_VECTOR,
    BLOCK_MODE_SMALL_CHANNEL,
    BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

struct DataCopyEnhancedParams {
    DataCopyEnhancedParams() {}
    DataCopyEnhancedParams(BlockMode block, DeqScale scale, uint64_t scaleValue, uint8_t storeMode, bool relu,
                           pad_t pad, uint64_t padding)
        : blockMode(block),
          deqScale(scale),
          deqValue(scaleValue),
          sidStoreMode(storeMode),
          isRelu(relu),
          padMode(pad),
          padValue(padding)
    {
    }

    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    uint64_t padValue = 0, deqTensorAddr = 0;
};

// The last parameters matter only to and from L0C. Of those routes A2 has only the one from L1, and the model none.
template <typename T, typename U, template <typename> class Dst, template <typename> class Src>
inline void DataCopy(const Dst<T>& dst, const Src<U>& src, const DataCopyParams& params, const DataCopyEnhancedParams&,
                     OPREG_SITE)
{
    if constexpr (std::is_same_v<T, U>) {
        DataCopy(dst, src, params, site);
    } else {
        opreg::host::Fail({"DataCopy", site}, opreg::host::Rule::Unsupported,
                          "cannot convert with DataCopyEnhancedParams; take sums out of L0C with Fixpipe");
    }
}

// In the source, the stride between matrices counts 256 elements, and that between columns 16.
struct Nz2NdParamsFull {
    Nz2NdParamsFull() {}
    Nz2NdParamsFull(uint16_t count, uint16_t rows, uint16_t columns, uint16_t srcMatrix, uint16_t srcColumn,
                    uint16_t dstRow, uint16_t dstMatrix)
        : ndNum(count),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrix),
          srcNStride(srcColumn),
          dstDStride(dstRow),
          dstNdMatrixStride(dstMatrix)
    {
    }

    uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
};

template <typename T>
inline void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& p, OPREG_SITE)
{
    if ((sizeof(T) != 2 && sizeof(T) != 4) || p.dValue % 16 != 0 || p.dstDStride < 16) {
        opreg::host::Fail({"DataCopy", site}, opreg::host::Rule::Usage,
                          "from NZ to ND takes types of 16 or 32 bits, and rows of a multiple of 16 elements");
    }
    const opreg::host::Scope scope("DataCopy", site);
    constexpr uint32_t kMostRows = 4095;
    for (uint32_t matrix = 0; matrix < p.ndNum; ++matrix) {
        for (uint32_t column = 0; column < p.dValue; column += 16) {
            for (uint32_t row = 0; row < p.nValue; row += kMostRows) {
                const uint16_t rows = p.nValue - row < kMostRows ? p.nValue - row : kMostRows;
                DataCopyPad(dst[matrix * p.dstNdMatrixStride + row * p.dstDStride + column],
                            src[matrix * p.srcNdMatrixStride * 256 + column * p.srcNStride + row * 16],
                            DataCopyExtParams(rows, 16 * sizeof(T), 0, (p.dstDStride - 16) * sizeof(T), 0));
            }
        }
    }
}

}  // namespace AscendC
