// Gather, Gatherb, GatherMask and Scatter.
#pragma once

#include "../../model/tensor.h"

namespace AscendC {

struct GatherRepeatParams {
    GatherRepeatParams() {}
    GatherRepeatParams(uint8_t blockStride, uint8_t repeatStride) : dstRepStride(repeatStride), dstBlkStride(blockStride) {}

    uint32_t blockNumber = 8;
    uint16_t dstRepStride = 8;
    uint8_t dstBlkStride = 1;
    uint8_t src0BlkStride = 1;
    uint8_t src1BlkStride = 1;
    uint8_t src0RepStride = 8;
    uint8_t src1RepStride = 8;
    bool repeatStrideMode = false;
    bool strideSizeMode = false;
};

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

struct GatherMaskParams {
    GatherMaskParams() {}
    GatherMaskParams(uint8_t blockStride, uint16_t repeats, uint16_t sourceStride, uint8_t patternStride)
        : src0BlockStride(blockStride), repeatTimes(repeats), src0RepeatStride(sourceStride), src1RepeatStride(patternStride) {}

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0;
    uint16_t src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

}  // namespace AscendC

namespace opreg::host {

// The lanes of a Gather's destination or a Scatter's source: the first `count`, or else repeats under a mask.
struct OffsetLanes {
    uint64_t count;                  // under repeats, the leading lanes of each
    int32_t repeats = -1;            // negative for the first `count`
    uint32_t repeatStride = 0;       // in blocks
    const uint64_t* bits = nullptr;  // a mask of single lanes, in place of `count`
};

OPREG_API void GatherLanes(const Call& call, const Ref& dst, const Ref& src, const Ref& offsets, uint32_t base,
                           const OffsetLanes& lanes);
OPREG_API void ScatterLanes(const Call& call, const Ref& dst, const Ref& src, const Ref& offsets, uint32_t base,
                            const OffsetLanes& lanes);
OPREG_API void GatherBlocks(const Call& call, const Ref& dst, const Ref& src, const Ref& offsets, uint8_t repeats,
                            const AscendC::GatherRepeatParams& params);
// `bits` is null for a built-in pattern. Returns the number of elements kept.
OPREG_API uint64_t PackLanes(const Call& call, const Ref& dst, const Ref& src, const Ref* bits, uint8_t pattern, bool counted,
                             uint32_t count, const AscendC::GatherMaskParams& params);
// What the last PackLanes gave.
OPREG_API uint64_t PackedCount(const Call& call);

}  // namespace opreg::host

namespace AscendC {

template <typename T>
inline void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& srcOffset,
                   uint32_t srcBaseAddr, uint32_t count, OPREG_SITE)
{
    opreg::host::GatherLanes({"Gather", site}, RefOf(dst), RefOf(src), RefOf(srcOffset), srcBaseAddr, {count});
}

template <typename T>
inline void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& srcOffset,
                   uint32_t srcBaseAddr, uint64_t mask, uint8_t repeatTime, uint16_t dstRepStride, OPREG_SITE)
{
    opreg::host::GatherLanes({"Gather", site}, RefOf(dst), RefOf(src), RefOf(srcOffset), srcBaseAddr,
                             {mask, repeatTime, dstRepStride});
}

template <typename T>
inline void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& srcOffset,
                   uint32_t srcBaseAddr, const uint64_t mask[], uint8_t repeatTime, uint16_t dstRepStride, OPREG_SITE)
{
    opreg::host::GatherLanes({"Gather", site}, RefOf(dst), RefOf(src), RefOf(srcOffset), srcBaseAddr,
                             {0, repeatTime, dstRepStride, mask});
}

template <typename T>
inline void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& dstOffset,
                    uint32_t dstBaseAddr, uint32_t count, OPREG_SITE)
{
    opreg::host::ScatterLanes({"Scatter", site}, RefOf(dst), RefOf(src), RefOf(dstOffset), dstBaseAddr, {count});
}

template <typename T>
inline void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& dstOffset,
                    uint32_t dstBaseAddr, uint64_t mask, uint8_t repeatTime, uint8_t srcRepStride, OPREG_SITE)
{
    opreg::host::ScatterLanes({"Scatter", site}, RefOf(dst), RefOf(src), RefOf(dstOffset), dstBaseAddr,
                              {mask, repeatTime, srcRepStride});
}

template <typename T>
inline void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& dstOffset,
                    uint32_t dstBaseAddr, const uint64_t mask[], uint8_t repeatTime, uint8_t srcRepStride, OPREG_SITE)
{
    opreg::host::ScatterLanes({"Scatter", site}, RefOf(dst), RefOf(src), RefOf(dstOffset), dstBaseAddr,
                              {0, repeatTime, srcRepStride, mask});
}

template <typename T>
inline void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offset,
                    uint8_t repeatTime, const GatherRepeatParams& repeatParams, OPREG_SITE)
{
    opreg::host::GatherBlocks({"Gatherb", site}, RefOf(dst), RefOf(src), RefOf(offset), repeatTime, repeatParams);
}

template <typename T, typename U, GatherMaskMode mode = defaultGatherMaskMode>
inline void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<U>& src1Pattern,
                       bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt, OPREG_SITE)
{
    const opreg::host::Ref bits = RefOf(src1Pattern);
    rsvdCnt = opreg::host::PackLanes({"GatherMask", site}, RefOf(dst), RefOf(src0), &bits, 0, reduceMode, mask, params);
}

template <typename T, GatherMaskMode mode = defaultGatherMaskMode>
inline void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, uint8_t src1Pattern, bool reduceMode,
                       uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt, OPREG_SITE)
{
    rsvdCnt = opreg::host::PackLanes({"GatherMask", site}, RefOf(dst), RefOf(src0), nullptr, src1Pattern, reduceMode, mask, params);
}

}  // namespace AscendC
