// The tiling data of atvoss's element-wise kernels, with the fields of opbase's header of this name.
#pragma once

#include <cstdint>

namespace Ops::Base {

struct EleBaseTilingData {
    int64_t dim0;
    int32_t coreNum, ubFormer;
    int64_t blockFormer, blockNum;
    int64_t ubLoopOfFormerBlock, ubLoopOfTailBlock, ubTailOfFormerBlock, ubTailOfTailBlock;
    int64_t elemNum;
    uint64_t scheMode;
};
using EleBaseTilingDataV2 = EleBaseTilingData;

struct EleBaseTilingData16B {
    int64_t dim0;
    int32_t coreNum, ubFormer;
};

}  // namespace Ops::Base
