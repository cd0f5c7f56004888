// The normalisations beyond LayerNorm and RmsNorm, and LayerNorm's gradients.
#pragma once

#include "../math/normalization.h"
#include "../math/rows.h"
#include "tiling_structs.h"

namespace AscendC {

struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false;
    bool isNoGamma = false;
    bool isOnlyOutput = false;
};

inline constexpr NormalizeConfig NLCFG_NORM = {};
inline constexpr NormalizeConfig NLCFG_NOBETA = {ReducePattern::AR, -1, true, false};
inline constexpr NormalizeConfig NLCFG_NOGAMMA = {ReducePattern::AR, -1, false, true};
inline constexpr NormalizeConfig NLCFG_NOOPT = {ReducePattern::AR, -1, true, true};

struct NormalizePara {
    uint32_t aLength, rLength, rLengthWithPadding;
};

struct LayerNormGradShapeInfo {
    DataFormat dataFormat = DataFormat::ND;
};

struct WelfordUpdateConfig {
    constexpr WelfordUpdateConfig(bool inPlace = false) : isInplace(inPlace) {}

    bool isInplace;
};

struct WelfordFinalizeConfig {
    constexpr WelfordFinalizeConfig(bool correction = false) : isCorrection(correction) {}

    bool isCorrection;
};

inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;
inline constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG;

struct WelfordUpdateParam {
    uint32_t rnLength, abLength, abComputeLength;
    float nRec;
};

struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec, rRecWithCorrection;
};

}  // namespace AscendC

namespace opreg::host {

struct Moments {
    Ref mean, variance;
};

// What the normalisations share. `reuse` lets one overwrite its source.
struct NormOperands {
    Ref dst;
    Moments moments;
    Ref src;
    MathOperand gamma, beta;
    Tmp tmp;
    float epsilon;
    bool reuse = false;
    bool basicBlock = false;
};

OPREG_API void NormalizeResidual(const Call& call, const NormOperands& norm, const Ref& sublayer, float alpha,
                                 const Grid& grid);
OPREG_API void NormalizeBatch(const Call& call, const NormOperands& norm, const BatchNormTiling& tiling);
OPREG_API void NormalizeGroups(const Call& call, const NormOperands& norm, const GroupNormTiling& tiling);
// These two read the moments.
OPREG_API void NormalizeByMoments(const Call& call, const NormOperands& norm, const Ref& rstd, const Grid& grid,
                                  const AscendC::NormalizeConfig& config);
OPREG_API void InputGradient(const Call& call, const NormOperands& norm, const Ref& standardized, const Ref& dy,
                             const Grid& grid, AscendC::DataFormat format);
OPREG_API void WeightGradients(const Call& call, const Ref& dGamma, const Ref& dBeta, const Ref& standardized,
                               const Ref& dy, const Tmp& tmp, const Grid& grid, bool reuse);
OPREG_API void UpdateMoments(const Call& call, const Moments& after, const Moments& before, const Ref& src,
                             const Tmp& tmp, const AscendC::WelfordUpdateParam& sizes, bool reuse, bool keepsRest);
OPREG_API void MergeMoments(const Call& call, const Moments& whole, const Moments& parts, const MathOperand& counts,
                            const Tmp& tmp, const AscendC::WelfordFinalizePara& sizes, bool corrected);

template <typename Tiling>
Grid GridOf(const Tiling& tiling)
{
    return {int64_t{tiling.bLength} * tiling.sLength, tiling.originalHLength, tiling.hLength};
}

}  // namespace opreg::host

namespace AscendC {

// clang-format off
#define OPREG_NORM_OUTPUTS OPREG_LOCAL(T, dst), OPREG_LOCAL(T, mean), OPREG_LOCAL(T, variance)
#define OPREG_NORM_OPERANDS(gamma, beta) RefOf(dst), {RefOf(mean), RefOf(variance)}, RefOf(src), gamma, beta, tmp, epsilon

// CANN calls the third output rstd, and writes the variance to it.
OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, bool isReuseSrc = false, bool isBasicBlock = false), DeepNorm,
    (OPREG_NORM_OUTPUTS, OPREG_LOCAL(T, src), OPREG_LOCAL(T, gx), OPREG_LOCAL(T, beta), OPREG_LOCAL(T, gamma)),
    (const T alpha, const T epsilon, const DeepNormTiling& tiling, ),
    (opreg::host::NormalizeResidual(call, {OPREG_NORM_OPERANDS(gamma, beta), isReuseSrc, isBasicBlock}, RefOf(gx), alpha,
                                    opreg::host::GridOf(tiling))))

OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, bool isReuseSource = false, bool isBasicBlock = false), BatchNorm,
    (OPREG_NORM_OUTPUTS, OPREG_LOCAL(T, src), OPREG_LOCAL(T, gamma), OPREG_LOCAL(T, beta)),
    (const T epsilon, const BatchNormTiling& tiling, ),
    (opreg::host::NormalizeBatch(call, {OPREG_NORM_OPERANDS(gamma, beta), false, isBasicBlock}, tiling)))

OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, bool isReuseSource = false), GroupNorm,
    (OPREG_NORM_OUTPUTS, OPREG_LOCAL(T, src), OPREG_LOCAL(T, gamma), OPREG_LOCAL(T, beta)),
    (const T epsilon, const GroupNormTiling& tiling, ),
    (opreg::host::NormalizeGroups(call, {OPREG_NORM_OPERANDS(gamma, beta), isReuseSource}, tiling)))

OPREG_WITH_AND_WITHOUT_TMP(
    (typename U, typename T, bool isReuseSource = false, const NormalizeConfig& config = NLCFG_NORM), Normalize,
    (OPREG_LOCAL(T, dst), OPREG_LOCAL(float, rstd), OPREG_LOCAL(float, mean), OPREG_LOCAL(float, variance),
     OPREG_LOCAL(T, src), OPREG_LOCAL(U, gamma), OPREG_LOCAL(U, beta)),
    (const float epsilon, const NormalizePara& sizes, ),
    (opreg::host::NormalizeByMoments(call, {OPREG_NORM_OPERANDS(gamma, beta)}, RefOf(rstd),
                                     {sizes.aLength, sizes.rLength, sizes.rLengthWithPadding}, config)))

OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, bool isReuseSource = false), LayerNormGrad,
    (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, resForGamma), OPREG_LOCAL(T, dy), OPREG_LOCAL(T, src), OPREG_LOCAL(T, variance),
     OPREG_LOCAL(T, mean), OPREG_LOCAL(T, gamma)),
    (T epsilon, const LayerNormGradTiling& tiling, const LayerNormGradShapeInfo& shape = {}, ),
    (opreg::host::InputGradient(call, {OPREG_NORM_OPERANDS(gamma, {}), isReuseSource}, RefOf(resForGamma), RefOf(dy),
                                opreg::host::GridOf(tiling), shape.dataFormat)))

OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, bool isReuseSource = false), LayerNormGradBeta,
    (OPREG_LOCAL(T, dGamma), OPREG_LOCAL(T, dBeta), OPREG_LOCAL(T, resForGamma), OPREG_LOCAL(T, dy)),
    (const LayerNormGradBetaTiling& tiling, ),
    (opreg::host::WeightGradients(call, RefOf(dGamma), RefOf(dBeta), RefOf(resForGamma), RefOf(dy), tmp,
                                  opreg::host::GridOf(tiling), isReuseSource)))

#define OPREG_WELFORD_TENSORS(U) \
    OPREG_LOCAL(U, mean), OPREG_LOCAL(U, variance), OPREG_LOCAL(U, inMean), OPREG_LOCAL(U, inVariance)
#define OPREG_WELFORD_MOMENTS {RefOf(mean), RefOf(variance)}, {RefOf(inMean), RefOf(inVariance)}

OPREG_WITH_AND_WITHOUT_TMP(
    (typename T, typename U, bool isReuseSource = false, const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG),
    WelfordUpdate, (OPREG_WELFORD_TENSORS(U), OPREG_LOCAL(T, src)), (const WelfordUpdateParam& sizes, ),
    (opreg::host::UpdateMoments(call, OPREG_WELFORD_MOMENTS, RefOf(src), tmp, sizes, isReuseSource, config.isInplace)))

#define OPREG_WELFORD_FINALIZE(tensors, counts)                                                                       \
    OPREG_WITH_AND_WITHOUT_TMP(                                                                                       \
        (bool isReuseSource = false, const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG), WelfordFinalize,  \
        tensors, (const WelfordFinalizePara& sizes, ),                                                                \
        (opreg::host::MergeMoments(call, OPREG_WELFORD_MOMENTS, counts, tmp, sizes, config.isCorrection)))
OPREG_WELFORD_FINALIZE((OPREG_WELFORD_TENSORS(float)), {})
OPREG_WELFORD_FINALIZE((OPREG_WELFORD_TENSORS(float), OPREG_LOCAL(int32_t, counts)), counts)
// clang-format on

#undef OPREG_WELFORD_FINALIZE
#undef OPREG_WELFORD_MOMENTS
#undef OPREG_WELFORD_TENSORS
#undef OPREG_NORM_OPERANDS
#undef OPREG_NORM_OUTPUTS

}  // namespace AscendC
