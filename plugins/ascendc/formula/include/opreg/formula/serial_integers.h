// Operations on int64 that the vector unit of Atlas A2 lacks, on the scalar unit. They are exact, and slow.
// Either operand may be a tensor or a scalar.
#ifndef OPREG_FORMULA_SERIAL_INTEGERS_H
#define OPREG_FORMULA_SERIAL_INTEGERS_H

#include "opreg/formula/serial.h"

namespace opreg::formula::serial {

struct BitAnd {
    template <typename T>
    static __aicore__ inline T Of(T a, T b)
    {
        return a & b;
    }
};

struct BitOr {
    template <typename T>
    static __aicore__ inline T Of(T a, T b)
    {
        return a | b;
    }
};

// It rounds down. The divisor is neither 0 nor -1.
struct Quotient {
    template <typename T>
    static __aicore__ inline T Of(T a, T b)
    {
        const T truncated = a / b;
        return truncated * b != a && (a < 0) != (b < 0) ? truncated - 1 : truncated;
    }
};

// A shift is by less than the type's width.
struct ShiftUp {
    template <typename T>
    static __aicore__ inline T Of(T a, T places)
    {
        return static_cast<T>(static_cast<uint64_t>(a) << places);
    }
};

struct ShiftDown {
    template <typename T>
    static __aicore__ inline T Of(T a, T places)
    {
        return a >> places;
    }
};

template <typename Operation, typename T, typename First, typename Second>
__aicore__ inline void Each(const AscendC::LocalTensor<T>& results, const First& first, const Second& second,
                            uint32_t count)
{
    for (uint32_t i = 0; i < count; ++i) {
        results.SetValue(i, Operation::Of(static_cast<T>(At(first, i)), static_cast<T>(At(second, i))));
    }
}

}  // namespace opreg::formula::serial

#endif
