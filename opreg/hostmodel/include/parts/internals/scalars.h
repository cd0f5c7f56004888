// Scalar built-ins of bisheng. asc-devkit's kernel_operator_scalar_intf_impl.h and its C API wrap each in a documented
// call.
#pragma once

#include "model/system.h"

// A macro, as newer host compilers have a type of this name.
#define __bf16 bfloat16_t

namespace opreg::host::builtins {

inline int64_t clz(uint64_t value)
{
    return AscendC::CountLeadingZero(value);
}
inline int64_t bcnt0(uint64_t value)
{
    return AscendC::GetBitCount<0>(value);
}
inline int64_t bcnt1(uint64_t value)
{
    return AscendC::GetBitCount<1>(value);
}
inline int64_t sff0(uint64_t value)
{
    return AscendC::GetSFFValue<0>(value);
}
inline int64_t sff1(uint64_t value)
{
    return AscendC::GetSFFValue<1>(value);
}
inline int64_t sflbits(int64_t value)
{
    return AscendC::CountBitsCntSameAsSignBit(value);
}
inline uint64_t sbitset0(uint64_t bits, int64_t index)
{
    return bits & ~(uint64_t{1} << index);
}
inline uint64_t sbitset1(uint64_t bits, int64_t index)
{
    return bits | uint64_t{1} << index;
}

// Preloading changes speed only.
inline void icache_preload(int64_t) {}

}  // namespace opreg::host::builtins

using namespace opreg::host::builtins;
