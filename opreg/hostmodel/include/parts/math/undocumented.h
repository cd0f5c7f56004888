// Names that kernel_operator.h brings in without documenting them, and that CANN's own operators use.
#pragma once

#include <cstdint>

#include "model/lanes.h"
#include "model/system.h"
#include "parts/gather/select.h"

using float16_t = half;
using float32_t = float;

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

namespace AscendC {

struct AscendCUtils {
    static int32_t GetC0Size() { return 32; }
    static int32_t GetC0Count(int32_t typeSize) { return GetC0Size() / typeSize; }
    static int32_t GetBitSize(int32_t bytes) { return bytes * 8; }
    static int64_t GetRsvdCnt(OPREG_SITE) { return opreg::host::PackedCount({"GetRsvdCnt", site}); }

    // 1 lets half and bfloat16_t overflow to infinity, and 0 saturates them.
    static void SetOverflow(uint64_t mode, OPREG_SITE) { opreg::host::Saturates({"SetOverflow", site}, SaturationMode::FLOAT) = mode != 1; }

    template <typename T, bool isSetMask = true>
    static void SetMask(int32_t length, OPREG_SITE)
    {
        if constexpr (isSetMask) {
            SetVectorMask<T>(length, site);
        }
    }

    template <typename T, bool isSetMask = true>
    static void SetMask(uint64_t high, uint64_t low, OPREG_SITE)
    {
        if constexpr (isSetMask) {
            SetVectorMask<T>(high, low, site);
        }
    }
};

}  // namespace AscendC
