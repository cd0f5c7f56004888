// The tilings of these interfaces as a kernel sees them, and the other types that it shares with host code.
#pragma once

#include "../math/tiling_structs.h"

// In CANN's order. U is a uint32_t and F a float.
// clang-format off
#define OPREG_BATCH_NORM_FIELDS(U, F)                                                                                  \
    U(originalBLength) U(meanVarSize) U(meanTmpTensorPos) U(varianceTmpTensorPos) U(tmpBufSize) U(oneTmpSize)          \
    U(firstTmpStartPos) U(secondTmpStartPos) U(thirdTmpStartPos) U(loopRound) U(inputTailSize) U(inputTailPos)         \
    U(meanVarTailSize) U(meanVarTailPos) U(bshCurLength) U(shCurLength) F(firstDimValueBack) U(castHalfRepStride)      \
    U(shCurLengthBlockNum) U(castHalfOutRepStride)
// CANN's smallShape is a bool, which takes as much room here, at the end.
#define OPREG_GROUP_NORM_FIELDS(U, F)                                                                                  \
    U(n) U(c) U(hw) U(g) U(d) U(hwAlignSize) U(dhwAlignSize) U(inputXSize) U(meanVarSize) U(numberOfTmpBuf)            \
    U(meanTmpTensorPos) U(meanTmpTensorSize) OPREG_LAYER_NORM_SPLIT_FIELDS(U) U(bshCurLength) U(bsCurLength)           \
    F(factor) U(smallShape)
#define OPREG_LAYER_NORM_GRAD_FIELDS(U, F)                                                                             \
    U(stackBufferSize) U(bLength) U(sLength) U(hLength) U(originalHLength) U(oneCalSize) U(nohCalSize) U(loopNum)      \
    U(tailSize) U(nohTailSize) U(tmpTensorBSHPos) U(tmpTensorBSHSize) U(pdVarTensorPos) U(pdVarTensorSize)             \
    U(pdMeanTensorPos) U(pdMeanTensorSize) U(x1TensorPos) U(x1TensorSize) U(x2TensorPos) U(x2TensorSize)               \
    U(x3TensorPos) U(x3TensorSize) U(tmpTensorPos) U(tmpTensorSize) U(tmpTensor1Pos) U(tmpTensor1Size)                 \
    U(tmpTensor2Pos) U(tmpTensor2Size) U(lastDimValueBack) U(lastDimValueBackMulTwo)
#define OPREG_LAYER_NORM_GRAD_BETA_FIELDS(U, F)                                                                        \
    U(stackBufferSize) U(bLength) U(sLength) U(hLength) U(originalHLength) U(bshLength) U(bsLength) U(oneCalSize)      \
    U(numberOfTmpBuf) U(loopRound) U(inputTailSize) U(inputTailPos) U(bsTailSize) U(bshCurLength) U(bsCurLength)       \
    U(gammaTempTensorPos) U(betaTempTensorPos) U(inputDyTmpTensorPos) U(resForGammaTmpTensorPos) U(reserved)
#define OPREG_PAD_SPLIT_FIELDS(U)                                                                                      \
    U(tmpBuffer1BlockNum) U(tmpBuffer1RowNum) U(tmpBuffer2Offset) U(widthTiling) U(widthFractal) U(widthFractalTail)
#define OPREG_UNPAD_FIELDS(U, F) U(srcHeight) U(srcWidth) OPREG_PAD_SPLIT_FIELDS(U)
#define OPREG_PAD_FIELDS(U, F)                                                                                         \
    U(srcHeight) U(srcWidth) U(srcOriWidth) U(widthWithoutLastBlock) U(blocksPerRow) U(heightTiling) U(heightFractal)  \
    U(heightFractalTail) U(mainLoopOffset) U(tailBlockOffset) OPREG_PAD_SPLIT_FIELDS(U) U(widthFractalTailAlingned)    \
    U(brcbTiling) U(brcbFractal) U(brcbFractalTail) U(maxRepeatTimes) U(brcbTilingRepeatTimes)                         \
    U(brcbTilingRepeatTimesTail) U(brcbFractalTailRepeatTimes) U(brcbFractalTailRepeatTimesTail) U(reserved)
#define OPREG_TRANSPOSE_FIELDS(U, F)                                                                                   \
    U(param0) U(param1) U(param2) U(param3) U(param4) U(param5) U(param6) U(param7) U(param8) U(param9) U(param10)     \
    U(param11) U(param12) U(param13) U(param14) U(param15) U(param16) U(param17)

#define OPREG_LIBRARY_TILINGS(X)                                                                                       \
    X(DeepNormTiling, OPREG_LAYER_NORM_FIELDS) X(BatchNormTiling, OPREG_BATCH_NORM_FIELDS)                             \
    X(GroupNormTiling, OPREG_GROUP_NORM_FIELDS) X(LayerNormGradTiling, OPREG_LAYER_NORM_GRAD_FIELDS)                   \
    X(LayerNormGradBetaTiling, OPREG_LAYER_NORM_GRAD_BETA_FIELDS) X(PadTiling, OPREG_PAD_FIELDS)                       \
    X(UnPadTiling, OPREG_UNPAD_FIELDS) X(ConfusionTransposeTiling, OPREG_TRANSPOSE_FIELDS)
// clang-format on

OPREG_LIBRARY_TILINGS(OPREG_KERNEL_TILING)
