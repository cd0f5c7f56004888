// The interfaces that combine a tensor with a mask or with scales: DropOut, Select, AscendAntiQuant and ReduceXorSum.
#pragma once

#include "../math/operand.h"

namespace opreg::host {

struct MaskedRows {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};

}  // namespace opreg::host

namespace AscendC {

struct DropOutShapeInfo : opreg::host::MaskedRows {};
struct SelectWithBytesMaskShapeInfo : opreg::host::MaskedRows {};

struct AntiQuantShapeInfo {
    uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0;
};

}  // namespace AscendC

namespace opreg::host {

// A scale or an offset. A tensor has one for each channel in each of `groups` parts of K.
struct ChannelFactor {
    MathOperand operand;
    int64_t groups = 1;
};

template <typename T>
ChannelFactor FactorOf(const T& scalar, uint32_t, bool)
{
    return {scalar};
}

// The number of groups is the argument's, else that of the tensor's ShapeInfo, else 1.
template <typename T>
ChannelFactor FactorOf(const AscendC::LocalTensor<T>& tensor, uint32_t groups, bool transposed)
{
    const AscendC::ShapeInfo info = tensor.GetShapeInfo();
    return {tensor, groups != 0 ? groups : info.shapeDim == 2 ? info.shape[transposed] : 1};
}

OPREG_API void DropMasked(const Call& call, const Ref& dst, const Ref& src, const Ref& mask, const Tmp& tmp,
                          float keepProb, const MaskedRows& shape, uint32_t mode);
OPREG_API void SelectByBytes(const Call& call, const Ref& dst, const MathOperand& whereZero,
                             const MathOperand& elsewhere, const Ref& mask, const Tmp& tmp, const MaskedRows& shape,
                             bool reuseMask);
OPREG_API void ExpandWeights(const Call& call, const Ref& dst, const Ref& src, const ChannelFactor& offset,
                             const ChannelFactor& scale, const Tmp& tmp, int64_t count, int64_t k, bool transposed);
OPREG_API void SumOfXor(const Call& call, const Ref& dst, const Ref& a, const Ref& b, const Tmp& tmp, int64_t count,
                        bool reuse);

}  // namespace opreg::host

namespace AscendC {

// clang-format off
OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0), DropOut,
    (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src), OPREG_LOCAL(uint8_t, mask)), (const float keepProb, const DropOutShapeInfo& info, ),
    (opreg::host::DropMasked(call, RefOf(dst), RefOf(src), RefOf(mask), tmp, keepProb, info, dropOutMode)))

#define OPREG_SELECT(name, First, Second)                                                                              \
    template <typename T, typename U, bool isReuseMask = true>                                                         \
    inline void name(OPREG_LOCAL(T, dst), const First& src0, const Second& src1, OPREG_LOCAL(U, mask),                 \
                     OPREG_SHARED_TMP, const SelectWithBytesMaskShapeInfo& info, OPREG_SITE)                           \
    {                                                                                                                  \
        opreg::host::SelectByBytes({#name, site}, RefOf(dst), src0, src1, RefOf(mask), tmp, info, isReuseMask);        \
    }
OPREG_SELECT(Select, LocalTensor<T>, T)
OPREG_SELECT(Select, T, LocalTensor<T>)
OPREG_SELECT(SelectWithBytesMask, LocalTensor<T>, T)
OPREG_SELECT(SelectWithBytesMask, T, LocalTensor<T>)
#undef OPREG_SELECT

#define OPREG_FACTOR(name) opreg::host::FactorOf(name, isTranspose ? shape.name##Width : shape.name##Height, isTranspose)
#define OPREG_ANTI_QUANT(offsets, ...)                                                                                 \
    OPREG_WITH_AND_WITHOUT_TMP(                                                                                        \
        (typename In, typename Out, bool isTranspose), AscendAntiQuant,                                                \
        (OPREG_LOCAL(Out, dst), OPREG_LOCAL(In, src), __VA_ARGS__),                                                    \
        (const uint32_t k, const AntiQuantShapeInfo& shape = {}, ),                                                    \
        (opreg::host::ExpandWeights(call, RefOf(dst), RefOf(src), offsets, OPREG_FACTOR(scale), tmp, src.GetSize(), k, \
                                    isTranspose)))
OPREG_ANTI_QUANT(OPREG_FACTOR(offset), OPREG_LOCAL(Out, offset), OPREG_LOCAL(Out, scale))
OPREG_ANTI_QUANT(OPREG_FACTOR(offset), const Out offset, const Out scale)
OPREG_ANTI_QUANT({}, OPREG_LOCAL(Out, scale))
OPREG_ANTI_QUANT({}, const Out scale)
#undef OPREG_ANTI_QUANT
#undef OPREG_FACTOR

OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, bool isReuseSource = false), ReduceXorSum,
    (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src0), OPREG_LOCAL(T, src1)), (const uint32_t count, ),
    (opreg::host::SumOfXor(call, RefOf(dst), RefOf(src0), RefOf(src1), tmp, count, isReuseSource)))
// clang-format on

}  // namespace AscendC
