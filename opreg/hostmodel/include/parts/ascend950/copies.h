// Copies between global memory and UB in several dimensions: NDDMA, loop mode, and DataCopyPad's compact form.
#pragma once

#include "model/copy.h"

namespace AscendC {

enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

// The strides are in bytes.
struct LoopModeParams {
    LoopModeParams() {}
    LoopModeParams(uint32_t size1, uint32_t size2, uint64_t src1, uint64_t dst1, uint64_t src2, uint64_t dst2)
        : loop1Size(size1),
          loop2Size(size2),
          loop1SrcStride(src1),
          loop1DstStride(dst1),
          loop2SrcStride(src2),
          loop2DstStride(dst2)
    {
    }

    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;

    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad;
    uint16_t loopRpSize = unsetPad;
    bool ascOptimize = false;
};

// In elements, and with the innermost dimension first.
template <uint8_t dim>
struct MultiCopyLoopInfo {
    static_assert(dim >= 1 && dim <= 5, "an NDDMA copy has 1 to 5 dimensions");

    uint64_t loopSrcStride[dim] = {};
    uint32_t loopDstStride[dim] = {};
    uint32_t loopSize[dim] = {};
    uint8_t loopLpSize[dim] = {};
    uint8_t loopRpSize[dim] = {};
};

template <typename T, uint8_t dim>
struct MultiCopyParams {
    MultiCopyLoopInfo<dim> loopInfo;
    T constantValue;
};

using MultiCopyConfig = NdDmaConfig;
template <uint8_t dim>
using NdDmaLoopInfo = MultiCopyLoopInfo<dim>;
template <typename T, uint8_t dim>
using NdDmaParams = MultiCopyParams<T, dim>;
inline constexpr NdDmaConfig kDefaultNdDmaConfig, kDefaultMultiCopyConfig;

}  // namespace AscendC

namespace opreg::host {

struct Dimension {
    int64_t srcStride, dstStride, size, before, after;
};

struct Dimensions {
    int count;
    int elementBytes;
    bool padsWithNearest;
    Bits padding;
    Dimension each[5];
};

OPREG_API void CopyDimensions(const Call& call, const Ref& dst, const Ref& src, const Dimensions& dimensions);
OPREG_API void SetCopyLoops(const Call& call, const AscendC::LoopModeParams& params, AscendC::DataCopyMVType route);

}  // namespace opreg::host

namespace AscendC {

template <typename T, uint8_t dim, const NdDmaConfig& config = kDefaultNdDmaConfig>
inline void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const MultiCopyParams<T, dim>& params,
                     OPREG_SITE)
{
    constexpr uint16_t kUnset = NdDmaConfig::unsetPad, kBefore = config.loopLpSize, kAfter = config.loopRpSize;
    static_assert((kBefore == kUnset || kBefore <= UINT8_MAX) && (kAfter == kUnset || kAfter <= UINT8_MAX),
                  "the padding of an NdDmaConfig is at most 255 elements");
    static_assert(sizeof(T) < 8 || !config.isNearestValueMode, "a 64-bit type is padded only with 0");
    const MultiCopyLoopInfo<dim>& loops = params.loopInfo;
    opreg::host::Dimensions all{
        dim, sizeof(T), config.isNearestValueMode, opreg::host::BitsOf(params.constantValue), {}};
    for (int i = 0; i < dim; ++i) {
        all.each[i] = {static_cast<int64_t>(loops.loopSrcStride[i]), loops.loopDstStride[i], loops.loopSize[i],
                       kBefore == kUnset ? loops.loopLpSize[i] : kBefore,
                       kAfter == kUnset ? loops.loopRpSize[i] : kAfter};
    }
    opreg::host::CopyDimensions({"DataCopy", site}, RefOf(dst), RefOf(src), all);
}

// The model keeps no NDDMA cache.
inline void NdDmaDci() {}

inline void SetLoopModePara(const LoopModeParams& loopParams, DataCopyMVType type, OPREG_SITE)
{
    opreg::host::SetCopyLoops({"SetLoopModePara", site}, loopParams, type);
}

inline void ResetLoopModePara(DataCopyMVType type, OPREG_SITE)
{
    opreg::host::SetCopyLoops({"ResetLoopModePara", site}, {1, 1, 0, 0, 0, 0}, type);
}

// In compact mode the rows lie end to end in UB, whatever their gap and their padding say.
#define OPREG_DATA_COPY_PAD(Params, PadParams)                                                                       \
    template <typename T, PaddingMode mode>                                                                          \
    inline void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params,             \
                            const PadParams& pad, OPREG_SITE)                                                        \
    {                                                                                                                \
        if constexpr (mode == PaddingMode::Normal) {                                                                 \
            DataCopyPad(dst, src, params, pad, site);                                                                \
        } else {                                                                                                     \
            opreg::host::CopyPadded({"DataCopyPad", site}, RefOf(dst), RefOf(src),                                   \
                                    {params.blockCount, params.blockLen, params.srcStride, 0},                       \
                                    {pad.isPad, 0, 0, opreg::host::BitsOf(pad.paddingValue), true});                 \
        }                                                                                                            \
    }                                                                                                                \
    template <typename T, PaddingMode mode>                                                                          \
    inline void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& params, OPREG_SITE) \
    {                                                                                                                \
        if constexpr (mode == PaddingMode::Normal) {                                                                 \
            DataCopyPad(dst, src, params, site);                                                                     \
        } else {                                                                                                     \
            opreg::host::CopyPadded({"DataCopyPad", site}, RefOf(dst), RefOf(src),                                   \
                                    {params.blockCount, params.blockLen, 0, params.dstStride},                       \
                                    {false, 0, 0, 0, true});                                                         \
        }                                                                                                            \
    }
OPREG_DATA_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)
OPREG_DATA_COPY_PAD(DataCopyParams, DataCopyPadParams)
#undef OPREG_DATA_COPY_PAD

}  // namespace AscendC
