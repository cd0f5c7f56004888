// The size of UB, and each type's extremes, as a value or as the fill of a tensor.
#pragma once

#include "model/vector.h"

namespace AscendC {

#ifdef OPREG_SOC
constexpr uint32_t GetUBSizeInBytes()
{
    return opreg::host::kSoc.ub;
}

// It is less only beside SIMT code.
inline uint32_t GetRuntimeUBSize()
{
    return GetUBSizeInBytes();
}
#endif

template <typename T>
class NumericLimits {
    static constexpr bool kIsFloat = !std::is_integral_v<T>;
    static_assert(kIsFloat ? std::is_same_v<T, float> || std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>
                           : sizeof(T) <= 4,
                  "NumericLimits takes half, bfloat16_t, float and the integers of up to 32 bits");

    using Raw = std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>>;
    static constexpr uint32_t kSign = std::is_unsigned_v<T> ? 0 : 1u << (8 * sizeof(T) - 1);
    static constexpr uint32_t kLeastNormal = 1u << (sizeof(T) == 4 ? 23 : std::is_same_v<T, half> ? 10 : 7);
    static constexpr uint32_t kInfinity = kSign - kLeastNormal;

public:
#define OPREG_LIMIT(Name, takesIntegers, bits)                               \
    static OPREG_BIT_CONSTEXPR T Name()                                      \
    {                                                                        \
        static_assert(takesIntegers || kIsFloat, "only a float has " #Name); \
        return opreg::host::BitCast<T>(static_cast<Raw>(bits));              \
    }                                                                        \
    static void Name(const LocalTensor<T>& dst, uint32_t count, OPREG_SITE)  \
    {                                                                        \
        Duplicate(dst, Name(), count, site);                                 \
    }
    OPREG_LIMIT(Max, true, kIsFloat ? kInfinity - 1 : kSign - 1)
    OPREG_LIMIT(Lowest, true, kIsFloat ? kSign + kInfinity - 1 : kSign)
    OPREG_LIMIT(Min, true, kIsFloat ? kLeastNormal : kSign)
    OPREG_LIMIT(Infinity, false, kInfinity)
    OPREG_LIMIT(NegativeInfinity, false, kSign + kInfinity)
    OPREG_LIMIT(QuietNaN, false, kInfinity + kLeastNormal / 2)
    OPREG_LIMIT(SignalingNaN, false, kInfinity + kLeastNormal / 4)
    OPREG_LIMIT(DeNormMin, false, 1)
#undef OPREG_LIMIT
};

}  // namespace AscendC
