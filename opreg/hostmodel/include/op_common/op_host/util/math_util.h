// The integer helpers of CANN's operator libraries, with their results for a divisor of zero.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace Ops::Base {

template <typename T>
T FloorDiv(T value, T divisor) { return divisor == 0 ? value : value / divisor; }

template <typename T>
T CeilDiv(T value, T divisor)
{
    return divisor == 0 ? value : value / divisor + (value % divisor != 0 && (value < 0) == (divisor < 0));
}

template <typename T>
T FloorAlign(T value, T step) { return FloorDiv(value, step) * step; }

template <typename T>
T CeilAlign(T value, T step)
{
    T aligned;
    return __builtin_mul_overflow(CeilDiv(value, step), step, &aligned) ? std::numeric_limits<T>::max() : aligned;
}

template <typename T>
bool IsFloatEqual(T a, T b) { return a == b || std::fabs(a - b) <= std::numeric_limits<T>::epsilon(); }

// The largest power of two that is at most the value, and 1 for 0.
inline uint64_t LastPow2(uint64_t value) { return uint64_t{1} << (63 - __builtin_clzll(value | 1)); }

}  // namespace Ops::Base
