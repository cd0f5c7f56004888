// Softmax and the normalisations, over the last axis of ND data. src/math/row_methods.cpp has their steps.
#pragma once

#include "operand.h"
#include "tiling_structs.h"

namespace AscendC {

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
    constexpr SoftmaxConfig(bool check, uint32_t rows = 0, uint32_t columns = 0, SoftmaxMode inMode = {})
        : isCheckTiling(check), oriSrcM(rows), oriSrcK(columns), mode(inMode) {}

    bool isCheckTiling;
    uint32_t oriSrcM;
    uint32_t oriSrcK;
    SoftmaxMode mode;
};

inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG = {true};

struct SoftMaxShapeInfo { uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0; };

struct LayerNormConfig {
    bool isNoBeta = false;
    bool isNoGamma = false;
    bool isOnlyOutput = false;
    bool isOutputRstd = true;
};

inline constexpr LayerNormConfig LNCFG_NORM;

struct LayerNormPara { uint32_t aLength, rLength, rLengthWithPadding; };

}  // namespace AscendC

namespace opreg::host {

// A row's sum or maximum fills a block of 32 bytes, unless the mode says otherwise. Any of them may be absent.
struct SoftmaxCall {
    enum Form : uint8_t { Whole, WholeUpdate, Logarithm, FromGiven, Flash, FlashUpdate };

    Form form;
    Ref dst;
    Ref src;
    Tmp tmp;
    AscendC::SoftMaxShapeInfo shape;
    AscendC::SoftmaxConfig config;
    bool fractal;
    MathOperand sum = {}, max = {}, inSum = {}, inMax = {}, expMax = {};
    MathOperand ownMax = {};  // of these rows alone, before inMax is taken in

    bool Updates() const { return form == WholeUpdate || form == FlashUpdate; }
};

// Without `centred` it is RmsNorm. `spread` takes the variance, or with `reciprocal` 1 / sqrt(variance + epsilon).
struct NormCall {
    Ref dst;
    Ref src;
    Tmp tmp;
    int64_t rows, columns, stride;
    MathOperand epsilon, gamma, beta = {};
    bool centred = false;
    bool reuse = false;
    bool reciprocal = false;
    MathOperand mean = {}, spread = {};
    bool separate = false;  // the form of LayerNorm that takes a LayerNormPara
};

OPREG_API void Softmax(const Call& call, const SoftmaxCall& softmax);
OPREG_API void Normalize(const Call& call, const NormCall& norm);

// The shape is the argument's, else that of the tensor's ShapeInfo, else the tiling's.
template <typename T, typename Tiling>
AscendC::SoftMaxShapeInfo SoftmaxShape(const AscendC::SoftMaxShapeInfo& given, const AscendC::LocalTensor<T>& src, const Tiling& tiling)
{
    const AscendC::ShapeInfo info = src.GetShapeInfo();
    if (given.srcM != 0 || info.shapeDim == 0 || info.shape[info.shapeDim - 1] == 0) {
        return given.srcM != 0 ? given : AscendC::SoftMaxShapeInfo{tiling.srcM, tiling.srcK, tiling.srcM, tiling.srcK};
    }
    const uint32_t columns = info.shape[info.shapeDim - 1];
    const uint32_t rows = static_cast<uint32_t>(GetShapeSize(info) / columns);
    return {rows, columns, rows, info.originalShapeDim == 0 ? columns : info.originalShape[info.originalShapeDim - 1]};
}

}  // namespace opreg::host

namespace AscendC {

#define OPREG_SOFTMAX_FLAGS bool isReuseSource = false, bool isBasicBlock = false
#define OPREG_SOFTMAX_TAIL bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG

// The last arguments are the sums and maxima of its SoftmaxCall.
#define OPREG_SOFTMAX(head, name, parameters, form, fractal, ...)                                                    \
    OPREG_WITH_AND_WITHOUT_TMP(head, name, parameters, (const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}, ), \
                               (opreg::host::Softmax(call, {form, RefOf(dst), RefOf(src), tmp,                       \
                                                            opreg::host::SoftmaxShape(shape, src, tiling), config, fractal, __VA_ARGS__})))

// The data is of type T, and the sums and maxima are of type T too or, beside half, of float.
#define OPREG_SOFTMAX_FAMILY(Data, Stat)                                                                              \
    OPREG_SOFTMAX((typename T, OPREG_SOFTMAX_FLAGS, OPREG_SOFTMAX_TAIL), SoftMax,                                     \
                  (OPREG_LOCAL(Data, dst), OPREG_LOCAL(Stat, sum), OPREG_LOCAL(Stat, max), OPREG_LOCAL(Data, src)),   \
                  opreg::host::SoftmaxCall::Whole, isDataFormatNZ, sum, max)                                          \
    OPREG_SOFTMAX((typename T, OPREG_SOFTMAX_FLAGS, OPREG_SOFTMAX_TAIL), SimpleSoftMax,                               \
                  (OPREG_LOCAL(Data, dst), OPREG_LOCAL(Stat, sum), OPREG_LOCAL(Stat, max), OPREG_LOCAL(Data, src)),   \
                  opreg::host::SoftmaxCall::FromGiven, isDataFormatNZ, {}, {}, sum, max)                              \
    OPREG_SOFTMAX((typename T, bool isUpdate = false, OPREG_SOFTMAX_FLAGS, OPREG_SOFTMAX_TAIL), SoftmaxFlashV2,       \
                  (OPREG_LOCAL(Data, dst), OPREG_LOCAL(Stat, sum), OPREG_LOCAL(Stat, max), OPREG_LOCAL(Data, src),    \
                   OPREG_LOCAL(Data, expMax), OPREG_LOCAL(Stat, inSum), OPREG_LOCAL(Stat, inMax)),                    \
                  isUpdate ? opreg::host::SoftmaxCall::FlashUpdate : opreg::host::SoftmaxCall::Flash, isDataFormatNZ, \
                  sum, max, inSum, inMax, expMax)

OPREG_SOFTMAX_FAMILY(T, T)
OPREG_SOFTMAX_FAMILY(half, float)
OPREG_SOFTMAX((typename T, bool isUpdate = false, OPREG_SOFTMAX_FLAGS, OPREG_SOFTMAX_TAIL), SoftmaxFlashV2,
              (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, ownMax), OPREG_LOCAL(T, sum), OPREG_LOCAL(T, max), OPREG_LOCAL(T, src),
               OPREG_LOCAL(T, expMax), OPREG_LOCAL(T, inSum), OPREG_LOCAL(T, inMax)),
              isUpdate ? opreg::host::SoftmaxCall::FlashUpdate : opreg::host::SoftmaxCall::Flash, isDataFormatNZ, sum, max,
              inSum, inMax, expMax, ownMax)
OPREG_SOFTMAX((typename T, OPREG_SOFTMAX_FLAGS, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG), SoftMax,
              (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src)), opreg::host::SoftmaxCall::Whole, false, {})

template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
inline void LogSoftMax(OPREG_LOCAL(T, dst), OPREG_LOCAL(T, sum), OPREG_LOCAL(T, max), OPREG_LOCAL(T, src), OPREG_SHARED_TMP,
                       const LogSoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}, OPREG_SITE)
{
    opreg::host::Softmax({"LogSoftMax", site}, {opreg::host::SoftmaxCall::Logarithm, RefOf(dst), RefOf(src), tmp,
                                                opreg::host::SoftmaxShape(shape, src, tiling), SOFTMAX_DEFAULT_CFG,
                                                isDataFormatNZ, sum, max});
}

OPREG_WITH_AND_WITHOUT_TMP((typename T, bool isBasicBlock = false), RmsNorm,
                           (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, src), OPREG_LOCAL(T, gamma)),
                           (const T epsilon, const RmsNormTiling& tiling, ),
                           (opreg::host::Normalize(call, {RefOf(dst), RefOf(src), tmp, tiling.bLength * tiling.sLength,
                                                          tiling.originalHLength, tiling.hLength, epsilon, gamma})))

OPREG_WITH_AND_WITHOUT_TMP((typename T, bool isReuseSource = false), LayerNorm,
                           (OPREG_LOCAL(T, dst), OPREG_LOCAL(T, mean), OPREG_LOCAL(T, variance), OPREG_LOCAL(T, src),
                            OPREG_LOCAL(T, gamma), OPREG_LOCAL(T, beta)),
                           (const T epsilon, const LayerNormTiling& tiling, ),
                           (opreg::host::Normalize(call, {RefOf(dst), RefOf(src), tmp, tiling.bLength * tiling.sLength,
                                                          tiling.originalHLength, tiling.hLength, epsilon, gamma, beta, true,
                                                          isReuseSource, false, mean, variance})))

OPREG_WITH_AND_WITHOUT_TMP((typename U, typename T, bool isReuseSource = false, const LayerNormConfig& config = LNCFG_NORM),
                           LayerNorm,
                           (OPREG_LOCAL(T, dst), OPREG_LOCAL(float, mean), OPREG_LOCAL(float, spread), OPREG_LOCAL(T, src),
                            OPREG_LOCAL(U, gamma), OPREG_LOCAL(U, beta), const float epsilon),
                           (const LayerNormPara& sizes, const LayerNormSeparateTiling&, ),
                           (using opreg::host::MathOperand;
                            opreg::host::Normalize(call, {RefOf(dst), RefOf(src), tmp, sizes.aLength, sizes.rLength,
                                                          sizes.rLengthWithPadding, epsilon,
                                                          config.isNoGamma ? MathOperand() : MathOperand(gamma),
                                                          config.isNoBeta ? MathOperand() : MathOperand(beta), true, true,
                                                          config.isOutputRstd,
                                                          config.isOnlyOutput ? MathOperand() : MathOperand(mean),
                                                          config.isOnlyOutput ? MathOperand() : MathOperand(spread), true})))

#undef OPREG_SOFTMAX_FAMILY
#undef OPREG_SOFTMAX
#undef OPREG_SOFTMAX_TAIL
#undef OPREG_SOFTMAX_FLAGS

}  // namespace AscendC
