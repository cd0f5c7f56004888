// The temporary space of each high-level interface on Atlas A2, by the rules of asc-devkit's impl/adv_api/tiling.
#include <algorithm>

#include "core.h"
#include "parts/math/functions.h"

namespace opreg::host {

namespace {

constexpr int64_t kFloat = sizeof(float);

TmpSize Between(int64_t least, int64_t most) { return {static_cast<uint32_t>(least), static_cast<uint32_t>(std::max(least, most))}; }
TmpSize Exactly(int64_t bytes) { return Between(bytes, bytes); }
int64_t Blocks(int64_t bytes) { return RoundUp(bytes, kBlockBytes); }

// The length that a binary reduction folds to first: the largest power of two below `count`.
int64_t Folded(int64_t count)
{
    int64_t half = 1;
    while (half * 2 < count) {
        half *= 2;
    }
    return half;
}

}  // namespace

uint32_t TmpFactor(MathFunction function, uint32_t typeSize, bool reuse)
{
#define OPREG_FUNCTION(name, narrow, wide, reused) {narrow, wide, reused},
    constexpr uint8_t kFactors[][3] = {OPREG_MATH_FUNCTIONS(OPREG_FUNCTION)};
#undef OPREG_FUNCTION
    return kFactors[static_cast<int>(function)][typeSize != kFloat ? 0 : reuse ? 2 : 1];
}

TmpSize ElementwiseTmp(MathFunction function, int64_t count, uint32_t typeSize, bool reuse)
{
    const int64_t factor = TmpFactor(function, typeSize, reuse);
    switch (function) {
        case MathFunction::ClampMin: case MathFunction::ClampMax:
            return Between(kRepeatBytes / typeSize, count);
        // These hold float32 temporaries, one repeat of each at least.
        case MathFunction::Exp: case MathFunction::Log2:
        case MathFunction::Gelu: case MathFunction::FasterGelu: case MathFunction::FasterGeluV2:
            return Between(factor * typeSize / kFloat * kRepeatBytes, factor * count * typeSize);
        default:
            return Between(factor * kRepeatBytes, factor * count * typeSize);
    }
}

TmpSize PowerTmp(int64_t count, uint32_t typeSize, bool isInteger, bool withScalar)
{
    const bool narrow = !isInteger && typeSize != kFloat;
    const int64_t factor = narrow ? 14 : (isInteger ? 6 : 4) + withScalar;
    const int64_t extra = isInteger ? 0 : kRepeatBytes;
    return Between(factor * (narrow ? kRepeatBytes / 2 : kRepeatBytes) + extra, factor * count * typeSize + extra);
}

TmpSize CumSumTmp(int64_t rows, int64_t columns, uint32_t typeSize, bool alongRows)
{
    if (!alongRows) {
        return Exactly(typeSize == kFloat ? 0 : rows * columns * kFloat);
    }
    const int64_t rowBytes = columns * typeSize * (typeSize == kFloat ? 2 : 3);
    return Between(16 * rowBytes, RoundUp(rows, 16) * rowBytes);
}

TmpSize RowSumTmp(int64_t columns, uint32_t typeSize) { return Exactly(Blocks(CeilDiv(columns * typeSize, kRepeatBytes) * typeSize)); }

TmpSize RowMeanTmp(int64_t columns, uint32_t typeSize, uint32_t sumSize)
{
    const int64_t widened = sumSize > typeSize ? Blocks(columns * typeSize) / typeSize * kFloat : 0;
    return Exactly(Blocks(CeilDiv(columns * sumSize, kRepeatBytes)) + widened);
}

TmpSize ReduceTmp(RowReduction kind, int64_t rows, int64_t columns, uint32_t typeSize, bool alongRows, bool reuse)
{
    const int64_t rowBytes = columns * typeSize;
    if (alongRows && typeSize == 1 && (kind == RowReduction::Any || kind == RowReduction::All)) {
        return Exactly(Blocks(rowBytes) * 2 + rows * kBlockBytes);
    }
    if (reuse || !alongRows) {
        return Exactly(reuse ? 0 : Folded(rows) * Blocks(rowBytes));
    }
    if (kind == RowReduction::Sum || kind == RowReduction::Mean) {
        return Exactly(rowBytes <= kRepeatBytes ? 0 : rows * Folded(columns) * kFloat);
    }
    if (kind == RowReduction::Prod) {
        return Exactly(Blocks(Folded(columns) * typeSize));
    }
    return Exactly(rowBytes <= kBlockBytes ? 0 : rows * (rowBytes < kRepeatBytes ? kBlockBytes : kRepeatBytes));
}

TmpSize BroadcastTmp(int64_t srcCount, int64_t rows, int64_t columns, uint32_t typeSize, bool alongRows)
{
    // Bytes are broadcast as half.
    const int64_t size = std::max<int64_t>(typeSize, 2);
    const int64_t widened = typeSize == 1 ? Blocks(srcCount * size) + Blocks(rows * columns * size) : 0;
    if (srcCount == 1 || srcCount == rows * columns || !alongRows) {
        return Exactly(widened + (typeSize == 1 || (!alongRows && srcCount != rows * columns) ? kBlockBytes : 0));
    }
    const int64_t padded = columns * size % kBlockBytes == 0 ? 0 : Blocks(columns * size);
    return Between(widened + kBlockBytes / size * (kBlockBytes + padded), widened + RoundUp(rows, 8) * kBlockBytes + rows * padded);
}

TmpSize SoftmaxTmp(int64_t rows, int64_t columns, uint32_t typeSize)
{
    const int64_t row = (kBlockBytes / typeSize + columns + 64) * kFloat;
    return Between(row, rows * row);
}

TmpSize RmsNormTmp(int64_t rows, int64_t columns, uint32_t typeSize)
{
    const int64_t row = columns * kFloat * (typeSize == kFloat ? 1 : 2);
    return Between(row + kBlockBytes, rows * row + Blocks(rows * typeSize) / typeSize * kFloat);
}

TmpSize LayerNormTmp(int64_t rows, int64_t columns, uint32_t typeSize, bool reuse)
{
    const int64_t copies = reuse && typeSize == kFloat ? 2 : 3;
    const int64_t statistics = 2 * Blocks(rows * kFloat);
    return Between(copies * Blocks(columns * kFloat) + statistics, copies * Blocks(rows * columns * kFloat) + statistics);
}

TmpSize QuantTmp(int64_t count) { return Between(2 * kRepeatBytes, Blocks(2 * count)); }

TmpSize DequantTmp(int64_t rows, int64_t columns)
{
    const int64_t scales = 64 + columns + 8;
    return Between((scales + columns) * kFloat, (scales + rows * columns) * kFloat);
}

}  // namespace opreg::host
