// The tiling data of atvoss's reductions, with the fields of opbase's header of this name.
#pragma once

#include <cstdint>

namespace Ops::Base {

namespace ReduceOpTmpl {
constexpr int32_t MAX_DIM = 9;
}

struct ReduceOpTilingData {
    uint64_t factorACntPerCore, factorATotalCnt, ubFactorA;
    uint64_t factorRCntPerCore, factorRTotalCnt, ubFactorR;
    uint64_t groupR, outSize, basicBlock, resultBlock;
    int32_t coreNum, realCoreNum, useNddma;
    float meanVar;
    uint64_t shape[ReduceOpTmpl::MAX_DIM] = {};
    int64_t stride[ReduceOpTmpl::MAX_DIM] = {};
    int64_t dstStride[ReduceOpTmpl::MAX_DIM] = {};
    uint64_t sliceNum[ReduceOpTmpl::MAX_DIM] = {};
    uint64_t sliceShape[ReduceOpTmpl::MAX_DIM] = {};
    uint64_t sliceStride[ReduceOpTmpl::MAX_DIM] = {};
};

}  // namespace Ops::Base
