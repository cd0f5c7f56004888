// What TopK shares with its tiling functions on the host.
#pragma once

#include <stdint.h>

namespace AscendC {

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };

namespace tiling {

// It has the size of CANN's struct, whose other fields serve only CANN's own method.
struct alignas(8) TopkTiling {
    int32_t tmpLocalSize = 0;
    int32_t allDataSize = 0;
    int32_t innerDataSize = 0;
    uint32_t sortRepeat = 0;
    int32_t mrgSortRepeat = 0;
    int32_t kAlignFourBytes = 0;
    int32_t kAlignTwoBytes = 0;
    int32_t unmodelled[21] = {};
};

}  // namespace tiling

}  // namespace AscendC

namespace opreg::host {

// The bytes of temporary space that CANN's TopK takes.
constexpr uint32_t TopKSpareBytes(uint32_t arch, AscendC::TopKMode mode, uint32_t outter, uint32_t inner, bool isInitIndex,
                                  bool isLargest)
{
    const uint32_t indexBytes = isInitIndex ? 0 : 4;
    if (mode == AscendC::TopKMode::TOPK_NORMAL) {
        return (16 + indexBytes) * inner;
    }
    return (8 + indexBytes + (arch == 2201 && !isLargest ? 4 : 0)) * outter * inner + (arch == 2201 ? 64 : 0);
}

}  // namespace opreg::host

using AscendC::tiling::TopkTiling;
