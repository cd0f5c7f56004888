// CastDequant and BilinearInterpolation.
#pragma once

#include "../gather/select.h"
#include "model/sync.h"
#include "model/vector.h"

namespace AscendC {

constexpr int32_t VDEQ_TENSOR_SIZE = 16;

struct VdeqInfo {
    VdeqInfo() {}
    VdeqInfo(const float scales[], const int16_t offsets[], const bool signModes[])
    {
        __builtin_memcpy(vdeqScale, scales, sizeof vdeqScale);
        __builtin_memcpy(vdeqOffset, offsets, sizeof vdeqOffset);
        __builtin_memcpy(vdeqSignMode, signModes, sizeof vdeqSignMode);
    }

    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

}  // namespace AscendC

namespace opreg::host {

OPREG_API void SetRequantScale(const Call& call, float scale, int16_t offset, bool isSigned);
OPREG_API void SetRequantScales(const Call& call, const Ref& table, const AscendC::VdeqInfo& info);
// From int16_t to bytes, which fill one half of each block of dst, or from int32_t to half.
OPREG_API void Requantize(const Call& call, const Lanes& lanes, const Operand& dst, const Operand& src, bool perLane,
                          bool secondHalf);

}  // namespace opreg::host

namespace AscendC {

inline void SetDeqScale(float scale, int16_t offset, bool signMode, OPREG_SITE)
{
    opreg::host::SetRequantScale({"SetDeqScale", site}, scale, offset, signMode);
}

template <typename T>
inline void SetDeqScale(const LocalTensor<T>& vdeq, const VdeqInfo& vdeqInfo, OPREG_SITE)
{
    opreg::host::SetRequantScales({"SetDeqScale", site}, RefOf(vdeq), vdeqInfo);
}

#define OPREG_CAST_DEQUANT(Name)                                                                                 \
    template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>                               \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count, OPREG_SITE)           \
    {                                                                                                            \
        opreg::host::Requantize({#Name, site}, opreg::host::FirstLanes(count), dst, src, isVecDeq, halfBlock);   \
    }                                                                                                            \
    template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true, bool halfBlock = true>        \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, OPREG_MASK_PARAMS(UnaryRepeatParams), \
                     OPREG_SITE)                                                                                 \
    {                                                                                                            \
        opreg::host::Requantize({#Name, site}, mask.Over(repeatTime, isSetMask), OPREG_UNARY_OPERANDS, isVecDeq, \
                                halfBlock);                                                                      \
    }
OPREG_CAST_DEQUANT(CastDequant)
OPREG_CAST_DEQUANT(CastDeq)
#undef OPREG_CAST_DEQUANT

// As on a device: gather the blocks, spread the weights, multiply, and add up each vertical repeat.
template <typename T>
inline void BilinearInterpolation(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                                  const LocalTensor<uint32_t>& src0Offset, const LocalTensor<T>& src1,
                                  opreg::host::Mask mask, uint8_t hRepeat, bool repeatMode, uint16_t dstBlkStride,
                                  uint16_t vROffset, uint8_t vRepeat, const LocalTensor<uint8_t>& sharedTmpBuffer,
                                  OPREG_SITE)
{
    static_assert(std::is_same_v<T, half>, "BilinearInterpolation takes only half");
    constexpr uint32_t kLanes = B16_DATA_NUM_PER_REPEAT;
    const uint32_t repeats = hRepeat * vRepeat;
    if (repeats == 0 || repeats > MAX_REPEAT_TIMES || vROffset < kLanes || vROffset % B16_DATA_NUM_PER_BLOCK != 0) {
        opreg::host::Fail(
            {"BilinearInterpolation", site}, opreg::host::Rule::Usage,
            "hRepeat x vRepeat is %u and vROffset %u; they must be 1 to 255, and a multiple of 16 from 128 on", repeats,
            vROffset);
    }
    const opreg::host::Scope scope("BilinearInterpolation", site);
    const LocalTensor<T> products = sharedTmpBuffer.ReinterpretCast<T>(), weights = products[repeats * kLanes];
    Gatherb(sharedTmpBuffer.ReinterpretCast<uint16_t>(), src0.template ReinterpretCast<uint16_t>(), src0Offset, repeats,
            {});
    Brcb(weights, src1, src1.GetSize() / DEFAULT_BLK_NUM, {});
    PipeBarrier<PIPE_V>();
    const uint8_t blockStride = repeatMode ? 1 : 0, repeatStride = repeatMode ? 8 : 1;
    Mul(products, products, weights, mask, repeats, {1, 1, blockStride, 8, 8, repeatStride});
    PipeBarrier<PIPE_V>();
    for (uint32_t vertical = 0; vertical < vRepeat; ++vertical) {
        const LocalTensor<T> sum = products[vertical * hRepeat * kLanes];
        if (hRepeat > 1) {
            Add(sum, sum[kLanes], sum, mask, hRepeat - 1, {1, 1, 1, 0, 8, 0});
            PipeBarrier<PIPE_V>();
        }
        Adds(dst[vertical * vROffset], sum, T(0), mask, 1, {dstBlkStride, 1, 8, 8});
    }
}

}  // namespace AscendC
