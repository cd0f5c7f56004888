// Quantisation for a whole tensor or for each channel.
#pragma once

#include "operand.h"

namespace opreg::host {

// Element i takes the scale at i % scaleCount, and the offset at i % offsetCount.
OPREG_API void Quantize(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp, const MathOperand& scale,
                        int64_t scaleCount, const MathOperand& offset, int64_t offsetCount, int64_t count);
// Of each row's `columns` elements, the first `used` are converted. The rows of dst start on whole blocks.
OPREG_API void Dequantize(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp, const MathOperand& scale,
                          int64_t rows, int64_t columns, int64_t used);

}  // namespace opreg::host

namespace AscendC {

struct AscendQuantConfig {
    constexpr AscendQuantConfig(uint32_t inCount, uint32_t inOffsets, uint32_t inScales, uint32_t inWork)
        : calcCount(inCount), offsetCount(inOffsets), scaleCount(inScales), workLocalSize(inWork) {}

    uint32_t calcCount, offsetCount, scaleCount, workLocalSize;
};

inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG = {0, 0, 0, 0};

#define OPREG_QUANT(after, scales, offsets, count)                                                                    \
    OPREG_WITH_AND_WITHOUT_TMP((typename T, bool isReuseSource = false, const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG), \
                               AscendQuant, (OPREG_LOCAL(int8_t, dst), OPREG_LOCAL(T, src)), after,                   \
                               (opreg::host::Quantize(call, RefOf(dst), RefOf(src), tmp, scale,                       \
                                                      config.scaleCount != 0 ? config.scaleCount : scales, offset,    \
                                                      config.offsetCount != 0 ? config.offsetCount : offsets,         \
                                                      config.calcCount != 0 ? config.calcCount : count)))
OPREG_QUANT((const float scale, const float offset, const uint32_t count, ), 1, 1, count)
OPREG_QUANT((const float scale, const float offset, ), 1, 1, src.GetSize())
OPREG_QUANT((OPREG_LOCAL(T, scale), const T offset, const uint32_t scales, const uint32_t count, ), scales, 1, count)
OPREG_QUANT((OPREG_LOCAL(T, scale), const T offset, ), scale.GetSize(), 1, src.GetSize())
OPREG_QUANT((OPREG_LOCAL(T, scale), OPREG_LOCAL(T, offset), const uint32_t scales, const uint32_t offsets, const uint32_t count, ),
            scales, offsets, count)
OPREG_QUANT((OPREG_LOCAL(T, scale), OPREG_LOCAL(T, offset), ), scale.GetSize(), offset.GetSize(), src.GetSize())
#undef OPREG_QUANT

enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

struct DequantParams { uint32_t m, n, calCount; };

// A single row that is a multiple of calCount stands for several rows, in the default mode.
#define OPREG_DEQUANT(Scale, after, m, n, used)                                                                       \
    OPREG_WITH_AND_WITHOUT_TMP((typename dstT, typename scaleT, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW), \
                               AscendDequant, (OPREG_LOCAL(dstT, dst), OPREG_LOCAL(int32_t, src), const Scale& scale), after, \
                               (const bool folded = mode == DeQuantMode::DEQUANT_WITH_SINGLE_ROW && m == 1 && used != 0 && \
                                                    n % used == 0 && used * sizeof(dstT) % 32 == 0;                   \
                                opreg::host::Dequantize(call, RefOf(dst), RefOf(src), tmp, scale, folded ? n / used : m, \
                                                        folded ? used : n, used)))
OPREG_DEQUANT(LocalTensor<scaleT>, (DequantParams sizes, ), sizes.m, sizes.n, sizes.calCount)
OPREG_DEQUANT(scaleT, (DequantParams sizes, ), sizes.m, sizes.n, sizes.calCount)
OPREG_DEQUANT(LocalTensor<scaleT>, (const uint32_t count, ), src.GetSize() / (scale.GetSize() + !scale.GetSize()), scale.GetSize(), count)
OPREG_DEQUANT(LocalTensor<scaleT>, (), src.GetSize() / (scale.GetSize() + !scale.GetSize()), scale.GetSize(), scale.GetSize())
#undef OPREG_DEQUANT

}  // namespace AscendC
