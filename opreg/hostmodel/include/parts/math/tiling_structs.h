// The tilings of the softmax and normalisation interfaces, as a kernel sees them.
#pragma once

#include <stdint.h>

// In CANN's order, since the host writes these bytes and the kernel reads them. U is a uint32_t and F a float.
#define OPREG_SOFTMAX_FIELDS(U, F)                                                                                    \
    U(srcM) U(srcK) U(srcSize) U(outMaxM) U(outMaxK) U(outMaxSize) U(splitM) U(splitK) U(splitSize) U(reduceM)        \
    U(reduceK) U(reduceSize) U(rangeM) U(tailM) U(tailSplitSize) U(tailReduceSize)
#define OPREG_RMS_NORM_FIELDS(U, F)                                                                                   \
    U(bLength) U(sLength) U(hLength) U(originalHLength) F(reciprocalOfHLength) U(mainBshLength) U(mainBsLength)       \
    U(mainBsLengthAlign) U(loopRound) U(inputTailPos) U(tailBshLength) U(tailBsLength)
#define OPREG_LAYER_NORM_SPLIT_FIELDS(U)                                                                              \
    U(varianceTmpTensorPos) U(varianceTmpTensorSize) U(tmpBufSize) U(oneTmpSize) U(firstTmpStartPos)                  \
    U(secondTmpStartPos) U(thirdTmpStartPos) U(loopRound) U(inputRoundSize) U(inputTailSize) U(inputTailPos)          \
    U(meanVarRoundSize) U(meanVarTailSize) U(meanVarTailPos)
#define OPREG_LAYER_NORM_FIELDS(U, F)                                                                                 \
    U(bLength) U(sLength) U(hLength) U(originalHLength) U(inputXSize) U(meanVarSize) U(numberOfTmpBuf)                \
    U(meanTmpTensorPos) U(meanTmpTensorSize) OPREG_LAYER_NORM_SPLIT_FIELDS(U) U(bshCurLength) U(bsCurLength)          \
    F(lastDimValueBack)
#define OPREG_LAYER_NORM_SEPARATE_FIELDS(U, F)                                                                        \
    U(aLength) U(rLength) U(halfAddRepeatTimes) U(rHeadLength) F(k2Rec) F(k2RRec) U(inputXSize) U(meanVarSize)        \
    U(numberOfTmpBuf) OPREG_LAYER_NORM_SPLIT_FIELDS(U) U(arCurLength) U(aCurLength) F(rValueBack)

#define OPREG_MATH_TILINGS(X)                                                                                         \
    X(SoftMaxTiling, OPREG_SOFTMAX_FIELDS) X(LogSoftMaxTiling, OPREG_SOFTMAX_FIELDS)                                  \
    X(RmsNormTiling, OPREG_RMS_NORM_FIELDS) X(LayerNormTiling, OPREG_LAYER_NORM_FIELDS)                               \
    X(LayerNormSeparateTiling, OPREG_LAYER_NORM_SEPARATE_FIELDS)

#define OPREG_WORD(name) uint32_t name = 0;
#define OPREG_REAL(name) float name = 0;
#define OPREG_KERNEL_TILING(name, FIELDS) \
    namespace AscendC::tiling {         \
    struct alignas(8) name {            \
        FIELDS(OPREG_WORD, OPREG_REAL)  \
    };                                  \
    }                                   \
    using AscendC::tiling::name;
OPREG_MATH_TILINGS(OPREG_KERNEL_TILING)

namespace opreg::host {

// `fitting` rows fit the temporary space at once, and a part that is not the whole has a multiple of `step`.
constexpr SoftMaxTiling SoftmaxTilingOf(uint32_t rows, uint32_t columns, uint32_t block, uint32_t fitting, uint32_t step = 8)
{
    const uint32_t part = fitting >= rows ? rows : fitting > step ? fitting / step * step : fitting;
    const uint32_t parts = part == 0 ? 0 : rows / part, tail = part == 0 ? 0 : rows % part;
    return {rows, columns, rows * columns, rows, block, rows * block, part, columns, part * columns, part, block, part * block,
            parts, tail, tail * columns, tail * block};
}

}  // namespace opreg::host
