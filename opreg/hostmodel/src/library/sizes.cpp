// The temporary space of these interfaces on Atlas A2, by the rules of asc-devkit's impl/adv_api/tiling.
#include "parts/library/sizes.h"

#include <algorithm>

#include "core.h"

namespace opreg::host {
namespace {

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kLanes = kRepeatBytes / kFloat;
constexpr int64_t kFractal = 16;

TmpSize Between(int64_t least, int64_t most)
{
    return {static_cast<uint32_t>(least), static_cast<uint32_t>(std::max(least, most))};
}

// One row at a time, or all at once.
TmpSize FloatsPerRow(int64_t rows, int64_t floats)
{
    return Between(floats * kFloat, rows * floats * kFloat);
}

}  // namespace

TmpSize BatchNormTmp(int64_t batches, int64_t features, uint32_t typeSize, bool basicBlock)
{
    const int64_t moments = 2 * RoundUp(features * kFloat, kBlockBytes);
    const int64_t fewest = basicBlock ? kLanes : kBlockBytes / typeSize;
    return Between(3 * batches * fewest * kFloat + moments, 3 * batches * features * kFloat + moments);
}

TmpSize NormalizeTmp(int64_t rows, int64_t stride, uint32_t weightSize)
{
    const int64_t row = stride * kFloat;
    const int64_t least = std::max(RoundUp(rows * kFloat, kBlockBytes), (weightSize == kFloat ? 2 : 4) * row);
    return Between(least, 2 * (1 + RoundUp(rows, 8)) * row);
}

TmpSize LayerNormGradTmp(int64_t rows, int64_t stride, uint32_t typeSize, bool reuse)
{
    const int64_t copies = typeSize != kFloat ? 9 : (reuse ? 4 : 6);
    const int64_t row = copies * stride * typeSize;
    return Between(std::min(rows, stride) * row, std::max(rows, stride) * row);
}

TmpSize LayerNormGradBetaTmp(int64_t rows, int64_t stride, uint32_t typeSize)
{
    return FloatsPerRow(rows, (typeSize == kFloat ? 2 : 4) * stride);
}

TmpSize WelfordUpdateTmp(int64_t count, uint32_t typeSize, bool reuse)
{
    const int64_t copies = typeSize != kFloat ? 3 : (reuse ? 1 : 2);
    return FloatsPerRow(CeilDiv(count, kLanes), copies * kLanes);
}

TmpSize WelfordFinalizeTmp(int64_t count)
{
    return Between(4 * kRepeatBytes, 2 * (kLanes + count) * kFloat);
}

TmpSize SoftmaxGradTmp(int64_t rows, int64_t columns, uint32_t typeSize, bool front)
{
    const int64_t block = kBlockBytes / typeSize;
    if (typeSize != kFloat) {
        return FloatsPerRow(rows, 2 * block + 3 * columns + kLanes);
    }
    return FloatsPerRow(rows, (front ? 1 : 2) * block + columns + kLanes);
}

TmpSize SoftmaxFlashTmp(int64_t rows, int64_t columns, uint32_t typeSize, bool update)
{
    return update ? FloatsPerRow(rows, 4 * kBlockBytes / typeSize + 2 * columns) : SoftmaxTmp(rows, columns, typeSize);
}

TmpSize SoftmaxFlashV3Tmp(int64_t rows, int64_t columns)
{
    return FloatsPerRow(rows, 5 * kBlockBytes / kFloat + 2 * columns + kLanes);
}

TmpSize PadTmp(int64_t count)
{
    return Between(2 * kFractal * kBlockBytes, 2 * RoundUp(count, kFractal) * kBlockBytes);
}

TmpSize TransposeTmp(uint32_t scenario, int64_t sequence, uint32_t typeSize)
{
    const int64_t fractal = kFractal * kFractal * typeSize;
    if (scenario == 1 || scenario == 2) {
        return Between(fractal, CeilDiv(sequence, kFractal) * fractal);
    }
    return Between(scenario >= 3 && scenario <= 6 ? 2 * fractal : 0, 0);
}

TmpSize TransDataTmp(const AscendC::TransDataConfig& config, const Volume& volume)
{
    using AscendC::DataFormat;
    constexpr int64_t kSize = 2;
    const int64_t channel = volume.d * RoundUp(volume.hw, kFractal) * kSize;
    const int64_t images = RoundUp(volume.n, kFractal), image = RoundUp(volume.c, kFractal) * channel;
    if (config.dstFormat == DataFormat::NDC1HWC0) {
        return Between(channel + image, 0);
    }
    if (config.srcFormat == DataFormat::NDC1HWC0) {
        return Between(image + 2 * kRepeatBytes, 0);
    }
    if (config.dstFormat == DataFormat::FRACTAL_Z_3D) {
        return Between(std::max(volume.c * channel, volume.d * volume.hw * images * kSize) + images * image, 0);
    }
    const bool whole = volume.n % kFractal == 0 && volume.c % kFractal == 0;
    return Between((whole ? 1 : 2) * images * image, 0);
}

TmpSize AntiQuantTmp(int64_t count, int64_t rows, int64_t scales, bool transposed, bool toHalf)
{
    if (toHalf) {
        return {};
    }
    if (scales == 1) {
        return Between(4 * kRepeatBytes, count * kFloat);
    }
    return Between((transposed ? 80 * scales : 2 * scales + kLanes * rows) * kFloat, 0);
}

TmpSize DropOutTmp(int64_t count)
{
    return Between(2 * kRepeatBytes, 2 * count * kFloat);
}

TmpSize SelectTmp(int64_t count, uint32_t copiedMask)
{
    constexpr int64_t kPart = 4096;
    const auto bytes = [&](int64_t atOnce) {
        const int64_t compared = std::max(4 * kRepeatBytes, 2 * RoundUp(atOnce, kBlockBytes) + 2 * kRepeatBytes);
        return compared + RoundUp(count * copiedMask, kBlockBytes);
    };
    return Between(bytes(std::min(count, kPart)), bytes(count));
}

TmpSize XorSumTmp(int64_t count, bool reuse)
{
    return Between((reuse ? 2 : 3) * std::max(2 * count, kRepeatBytes), 0);
}

}  // namespace opreg::host
