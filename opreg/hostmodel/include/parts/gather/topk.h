// TopK, by merge sort.
#pragma once

#include "../../model/queue.h"
#include "topk_types.h"

namespace AscendC {

struct TopKInfo {
    int32_t outter = 1;
    int32_t inner;
    int32_t n;
};

}  // namespace AscendC

namespace opreg::host {

struct TopKCall {
    Ref values, indices, source, sourceIndices, finished, spare;
    int32_t k;
    AscendC::TopKInfo shape;
    AscendC::TopKMode mode;
    bool hasIndices, hasFinished, largest;
};

OPREG_API void SelectTop(const Call& call, const TopKCall& operands, const TopkTiling& tiling);

}  // namespace opreg::host

namespace AscendC {

template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
          TopKMode topkMode = TopKMode::TOPK_NORMAL>
inline void TopK(const LocalTensor<T>& dstValue, const LocalTensor<int32_t>& dstIndex, const LocalTensor<T>& src,
                 const LocalTensor<int32_t>& srcIndex, const LocalTensor<bool>& finish, const LocalTensor<uint8_t>& tmp,
                 int32_t k, const TopkTiling& tiling, const TopKInfo& info, bool isLargest = true, OPREG_SITE)
{
    opreg::host::SelectTop({"TopK", site},
                           {RefOf(dstValue), RefOf(dstIndex), RefOf(src), RefOf(srcIndex), RefOf(finish), RefOf(tmp), k, info,
                            topkMode, isInitIndex, isHasfinish, isLargest},
                           tiling);
}

template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
          TopKMode topkMode = TopKMode::TOPK_NORMAL>
inline void TopK(const LocalTensor<T>& dstValue, const LocalTensor<int32_t>& dstIndex, const LocalTensor<T>& src,
                 const LocalTensor<int32_t>& srcIndex, const LocalTensor<bool>& finish, int32_t k, const TopkTiling& tiling,
                 const TopKInfo& info, bool isLargest = true, OPREG_SITE)
{
    LocalTensor<uint8_t> tmp;
    PopStackBuffer<uint8_t, TPosition::LCM>(tmp, site);
    TopK<T, isInitIndex, isHasfinish, isReuseSrc, topkMode>(dstValue, dstIndex, src, srcIndex, finish, tmp, k, tiling, info,
                                                            isLargest, site);
}

}  // namespace AscendC
