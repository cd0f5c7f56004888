// Softmax's gradients, its first and third flash forms, and AdjustSoftMaxRes.
#pragma once

#include "../math/normalization.h"

namespace AscendC {

struct SoftMaxParams {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
    uint32_t loopCnt = 1;
    uint32_t splitMeanCnt = 8;
    float alpha = 0.9375;
};

}  // namespace AscendC

namespace opreg::host {

// What SoftmaxFlashV3 carries from one part of the rows to the next.
struct RunningRows {
    Ref mean, sum, max;
};

// With `front`, dst takes only each row's sum of grad * src.
OPREG_API void SoftmaxGradient(const Call& call, const Ref& dst, const Ref& grad, const Ref& src, const Tmp& tmp,
                               const AscendC::SoftMaxShapeInfo& shape, bool front, bool fractal);
OPREG_API void ShiftedSoftmax(const Call& call, const Ref& dst, const RunningRows& after, const Ref& src,
                              const Ref& expMax, const RunningRows& before, const Tmp& tmp,
                              const AscendC::SoftMaxParams& params, bool update);
// Fills the rows whose maximum has the bits `from`, and says whether there were any.
OPREG_API bool FillRowsByMax(const Call& call, const Ref& rows, const Ref& max, uint32_t from, Bits to,
                             const AscendC::SoftMaxShapeInfo& shape, bool fractal, bool packed);

}  // namespace opreg::host

namespace AscendC {

// clang-format off
#define OPREG_SOFTMAX_GRAD(flag, name, after, front)                                                                   \
    OPREG_WITH_AND_WITHOUT_TMP(                                                                                        \
        (typename T, bool flag = false, bool isDataFormatNZ = false), name,                                            \
        (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, grad), OPREG_LOCAL(T, src)), after,                                       \
        (opreg::host::SoftmaxGradient(call, RefOf(dst), RefOf(grad), RefOf(src), tmp,                                  \
                                      opreg::host::SoftmaxShape(shape, src, tiling), front, isDataFormatNZ)))
OPREG_SOFTMAX_GRAD(isReuseSource, SoftmaxGrad,
                   (const SoftMaxTiling& tiling, bool isFront = false, const SoftMaxShapeInfo& shape = {}, ), isFront)
OPREG_SOFTMAX_GRAD(isBasicBlock, SoftmaxGradFront,
                   (const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}, ), true)

#define OPREG_SOFTMAX_FLASH(Data, Stat)                                                                                \
    OPREG_WITH_AND_WITHOUT_TMP(                                                                                        \
        (typename T, bool isReuseSource = false, bool isBasicBlock = false), SoftmaxFlash,                             \
        (OPREG_LOCAL(Data, dst), OPREG_LOCAL(Stat, sum), OPREG_LOCAL(Stat, max), OPREG_LOCAL(Data, src),               \
         OPREG_LOCAL(Data, expMax), OPREG_LOCAL(Stat, inSum), OPREG_LOCAL(Stat, inMax)),                               \
        (const SoftMaxTiling& tiling, bool isUpdate = false, const SoftMaxShapeInfo& shape = {}, ),                    \
        (using opreg::host::SoftmaxCall;                                                                               \
         opreg::host::Softmax(call, {isUpdate ? SoftmaxCall::WholeUpdate : SoftmaxCall::Whole, RefOf(dst), RefOf(src), \
                                     tmp, opreg::host::SoftmaxShape(shape, src, tiling), SOFTMAX_DEFAULT_CFG, false,   \
                                     sum, max, inSum, inMax, expMax})))
OPREG_SOFTMAX_FLASH(T, T)
OPREG_SOFTMAX_FLASH(half, float)

OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, typename U, bool isUpdate = false, bool isReuseSource = false, bool isBasicBlock = false,
     bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG), SoftmaxFlashV3,
    (OPREG_LOCAL(T, dst), OPREG_LOCAL(U, mean), OPREG_LOCAL(U, sum), OPREG_LOCAL(U, max), OPREG_LOCAL(T, src),
     OPREG_LOCAL(T, expMax), OPREG_LOCAL(U, inMean), OPREG_LOCAL(U, inSum), OPREG_LOCAL(U, inMax)),
    (const SoftMaxTiling&, const SoftMaxParams& params, ),
    (opreg::host::ShiftedSoftmax(call, RefOf(dst), {RefOf(mean), RefOf(sum), RefOf(max)}, RefOf(src), RefOf(expMax),
                                 {RefOf(inMean), RefOf(inSum), RefOf(inMax)}, tmp, params, isUpdate)))
// clang-format on

#undef OPREG_SOFTMAX_FLASH
#undef OPREG_SOFTMAX_GRAD

template <typename T1, typename T2, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
inline bool AdjustSoftMaxRes(OPREG_LOCAL(T1, softMaxRes), OPREG_LOCAL(T2, max), const uint32_t from, const T1 to,
                             const SoftMaxShapeInfo& shape, OPREG_SITE)
{
    return opreg::host::FillRowsByMax({"AdjustSoftMaxRes", site}, RefOf(softMaxRes), RefOf(max), from,
                                      opreg::host::BitsOf(to), shape, isDataFormatNZ, stepSizeMode != 0);
}

}  // namespace AscendC
