// Compiler built-ins and constants that are outside the documented interfaces, but that public operators use.
#pragma once

#include "lanes.h"

inline void set_mask_count(OPREG_SITE) { AscendC::SetMaskCount(site); }
inline void set_mask_norm(OPREG_SITE) { AscendC::SetMaskNorm(site); }
inline void set_vector_mask(uint64_t high, uint64_t low, OPREG_SITE) { AscendC::SetVectorMask<uint8_t>(high, low, site); }

namespace opreg::host::builtins {

// The empty pack makes this yield to the C library's, and to a kernel's own template.
template <typename T, typename... None>
constexpr std::enable_if_t<std::is_signed_v<T> && sizeof...(None) == 0, T>(abs)(T value, None...)
{
    return value <= 0 ? T(0) - value : value;
}

}  // namespace opreg::host::builtins

using namespace opreg::host::builtins;

namespace AscendC {

constexpr uint8_t B16_BYTE_SIZE = 2;
constexpr uint8_t B32_BYTE_SIZE = 4;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1;
constexpr uint8_t DEFAULT_DATA_COPY_STRIDE = 0;
constexpr uint32_t BRCB_BROADCAST_NUMBER = 8;
constexpr uint32_t ONE_BLK_FLOAT_NUM = 8;
constexpr uint32_t F32_INF = 0x7f800000;
constexpr uint32_t F32_NEG_INF = 0xff800000;
constexpr uint32_t TMP_UB_SIZE = 8 * 1024;
#if __NPU_ARCH__ == 3510
constexpr uint32_t TMP_UB_OFFSET = 248 * 1024;
#else
constexpr uint32_t TMP_UB_OFFSET = 184 * 1024;
#endif

template <typename T, typename U = uint64_t>
inline U GetScalarBitcodeValue(T scalarValue) { return opreg::host::FromBits<U>(opreg::host::BitsOf(scalarValue)); }

}  // namespace AscendC
