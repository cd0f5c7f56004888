// The temporary space that these interfaces need on Atlas A2, for the kernel's checks and for host code.
#pragma once

#include "../math/functions.h"
#include "model/data_format.h"

namespace AscendC {

struct TransDataConfig {
    DataFormat srcFormat;
    DataFormat dstFormat;
};

}  // namespace AscendC

namespace opreg::host {

// The lengths of a tensor in the format NCDHW, with H and W as one.
struct Volume {
    int64_t n, c, d, hw;
};

OPREG_API TmpSize BatchNormTmp(int64_t batches, int64_t features, uint32_t typeSize, bool basicBlock);
OPREG_API TmpSize NormalizeTmp(int64_t rows, int64_t stride, uint32_t weightSize);
OPREG_API TmpSize LayerNormGradTmp(int64_t rows, int64_t stride, uint32_t typeSize, bool reuse);
OPREG_API TmpSize LayerNormGradBetaTmp(int64_t rows, int64_t stride, uint32_t typeSize);
OPREG_API TmpSize WelfordUpdateTmp(int64_t count, uint32_t typeSize, bool reuse);
OPREG_API TmpSize WelfordFinalizeTmp(int64_t count);
OPREG_API TmpSize SoftmaxGradTmp(int64_t rows, int64_t columns, uint32_t typeSize, bool front);
OPREG_API TmpSize SoftmaxFlashTmp(int64_t rows, int64_t columns, uint32_t typeSize, bool update);
OPREG_API TmpSize SoftmaxFlashV3Tmp(int64_t rows, int64_t columns);
OPREG_API TmpSize PadTmp(int64_t count);
// `scenario` is the number of a TransposeType.
OPREG_API TmpSize TransposeTmp(uint32_t scenario, int64_t sequence, uint32_t typeSize);
OPREG_API TmpSize TransDataTmp(const AscendC::TransDataConfig& config, const Volume& volume);
OPREG_API TmpSize AntiQuantTmp(int64_t count, int64_t rows, int64_t scales, bool transposed, bool toHalf);
OPREG_API TmpSize DropOutTmp(int64_t count);
// `copiedMask` is the size of a mask's element where the mask is compacted into the temporary space, else 0.
OPREG_API TmpSize SelectTmp(int64_t count, uint32_t copiedMask);
OPREG_API TmpSize XorSumTmp(int64_t count, bool reuse);

}  // namespace opreg::host
