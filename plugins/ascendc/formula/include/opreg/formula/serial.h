// Namesakes of vector calls, on the scalar unit, for what the vector unit of Atlas A2 lacks: arithmetic on
// int64, and casts of uint16 and uint32. They are exact, and slow.
#ifndef OPREG_FORMULA_SERIAL_H
#define OPREG_FORMULA_SERIAL_H

#include "opreg/formula/views.h"

namespace opreg::formula::serial {

using Integers = AscendC::LocalTensor<int64_t>;
using Mask = AscendC::LocalTensor<uint8_t>;

// These calls read the padding of a tile too. A kernel that uses them clears its buffers and pads its loads
// with zeros, so that the scalar unit never reads what was not written.
__aicore__ inline void Clear(const AscendC::LocalTensor<uint8_t>& buffer, uint32_t bytes)
{
    AscendC::Duplicate(buffer.ReinterpretCast<int16_t>(), int16_t{0}, bytes / sizeof(int16_t));
    Synchronize<AscendC::HardEvent::V_MTE2>();
}

enum class Operation { ADD, SUB, MUL, MAX, MIN };

__aicore__ inline int64_t At(const Integers& values, uint32_t index) { return values.GetValue(index); }
__aicore__ inline int64_t At(int64_t value, uint32_t) { return value; }

// Unsigned arithmetic wraps around, as the vector unit's does.
template <Operation OPERATION, typename Second>
__aicore__ inline void Apply(const Integers& results, const Integers& first, const Second& second, uint32_t count)
{
    for (uint32_t i = 0; i < count; ++i) {
        const int64_t a = At(first, i);
        const int64_t b = At(second, i);
        if constexpr (OPERATION == Operation::MAX || OPERATION == Operation::MIN) {
            results.SetValue(i, (a < b) == (OPERATION == Operation::MIN) ? a : b);
        } else if constexpr (OPERATION == Operation::MUL) {
            results.SetValue(i, static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b)));
        } else {
            const uint64_t term = OPERATION == Operation::ADD ? b : -static_cast<uint64_t>(b);
            results.SetValue(i, static_cast<int64_t>(a + term));
        }
    }
}

__aicore__ inline void Add(const Integers& y, const Integers& a, const Integers& b, uint32_t count)
{
    Apply<Operation::ADD>(y, a, b, count);
}

__aicore__ inline void Sub(const Integers& y, const Integers& a, const Integers& b, uint32_t count)
{
    Apply<Operation::SUB>(y, a, b, count);
}

__aicore__ inline void Mul(const Integers& y, const Integers& a, const Integers& b, uint32_t count)
{
    Apply<Operation::MUL>(y, a, b, count);
}

__aicore__ inline void Max(const Integers& y, const Integers& a, const Integers& b, uint32_t count)
{
    Apply<Operation::MAX>(y, a, b, count);
}

__aicore__ inline void Min(const Integers& y, const Integers& a, const Integers& b, uint32_t count)
{
    Apply<Operation::MIN>(y, a, b, count);
}

__aicore__ inline void Adds(const Integers& y, const Integers& a, int64_t b, uint32_t count)
{
    Apply<Operation::ADD>(y, a, b, count);
}

__aicore__ inline void Muls(const Integers& y, const Integers& a, int64_t b, uint32_t count)
{
    Apply<Operation::MUL>(y, a, b, count);
}

__aicore__ inline void Maxs(const Integers& y, const Integers& a, int64_t b, uint32_t count)
{
    Apply<Operation::MAX>(y, a, b, count);
}

__aicore__ inline void Mins(const Integers& y, const Integers& a, int64_t b, uint32_t count)
{
    Apply<Operation::MIN>(y, a, b, count);
}

__aicore__ inline void Duplicate(const Integers& results, int64_t value, uint32_t count)
{
    for (uint32_t i = 0; i < count; ++i) {
        results.SetValue(i, value);
    }
}

// Integers are only ever compared for equality, and `count` is a multiple of 8.
template <typename Second>
__aicore__ inline void Compare(const Mask& mask, const Integers& first, const Second& second, AscendC::CMPMODE,
                               uint32_t count)
{
    for (uint32_t byte = 0; byte < count / 8; ++byte) {
        uint8_t bits = 0;
        for (uint32_t bit = 0; bit < 8; ++bit) {
            bits |= (At(first, 8 * byte + bit) == At(second, 8 * byte + bit)) << bit;
        }
        mask.SetValue(byte, bits);
    }
}

__aicore__ inline void CompareScalar(const Mask& mask, const Integers& first, int64_t second, AscendC::CMPMODE mode,
                                     uint32_t count)
{
    Compare(mask, first, second, mode, count);
}

__aicore__ inline void Select(const Integers& results, const Mask& mask, const Integers& first,
                              const Integers& second, AscendC::SELMODE, uint32_t count)
{
    for (uint32_t i = 0; i < count; ++i) {
        results.SetValue(i, At(((mask.GetValue(i / 8) >> (i % 8)) & 1) != 0 ? first : second, i));
    }
}

// Between integer types, for values that both can hold.
template <typename To, typename From>
__aicore__ inline void Cast(const AscendC::LocalTensor<To>& results, const AscendC::LocalTensor<From>& values,
                            AscendC::RoundMode, uint32_t count)
{
    for (uint32_t i = 0; i < count; ++i) {
        results.SetValue(i, static_cast<To>(values.GetValue(i)));
    }
}

}  // namespace opreg::formula::serial

#endif
