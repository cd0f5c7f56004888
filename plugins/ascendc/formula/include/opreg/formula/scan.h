// Running sums along the rows of a tile, and their products.
#ifndef OPREG_FORMULA_SCAN_H
#define OPREG_FORMULA_SCAN_H

#include "opreg/formula/reduce.h"

namespace opreg::formula {

// No call multiplies across a repeat, so ReduceIntegers takes this for floats too.
struct Product {
    template <typename T>
    static constexpr T EMPTY_INTEGER = 1;

    static __aicore__ inline float Scalars(float a, float b) { return a * b; }

    template <typename T>
    static __aicore__ inline T Scalars(T a, T b)
    {
        return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
    }

    template <typename Tensor, typename... Extent>
    static __aicore__ inline void Tensors(const Tensor& a, const Tensor& b, const Extent&... extent)
    {
        AscendC::Mul(a, a, b, extent...);
    }
};

// Moves every row `places` columns to the right, and fills it up with zeros.
__aicore__ inline void ShiftRows(const AscendC::LocalTensor<int32_t>& shifted,
                                 const AscendC::LocalTensor<int32_t>& values,
                                 const AscendC::LocalTensor<int32_t>& offsets, uint32_t places, const Tile& tile)
{
    const uint32_t count = tile.rows * tile.pitch;
    if (places < BLOCK_LENGTH) {
        // Only Gather reads from within a block.
        AscendC::CreateVecIndex(offsets, -static_cast<int32_t>(places), count);
        AscendC::Maxs(offsets, offsets, 0, count);
        AscendC::Muls(offsets, offsets, static_cast<int32_t>(sizeof(int32_t)), count);
        AscendC::Gather(shifted, values, offsets.ReinterpretCast<uint32_t>(), 0, count);
    } else {
        AscendC::DataCopy(shifted[places], values, count - places);
    }
    const uint32_t stride = tile.pitch / BLOCK_LENGTH;
    if (stride <= MAX_REPEATS && places <= tile.rows * REPEAT_LENGTH) {
        for (uint32_t column = 0; column < places; column += REPEAT_LENGTH) {
            const uint64_t lanes = Least(places, REPEAT_LENGTH);
            AscendC::Duplicate(shifted[column], 0, lanes, static_cast<uint8_t>(tile.rows), 1,
                               static_cast<uint8_t>(stride));
        }
    } else {
        for (uint32_t start = 0; start < count; start += tile.pitch) {
            AscendC::Duplicate(shifted[start], 0, places);
        }
    }
}

// In place. Each pass doubles the number of elements that a sum holds. `shifted` and `offsets` are tiles to work in.
template <typename T>
__aicore__ inline void CumulativeSum(const AscendC::LocalTensor<T>& values,
                                     const AscendC::LocalTensor<int32_t>& shifted,
                                     const AscendC::LocalTensor<int32_t>& offsets, uint32_t columns, const Tile& tile)
{
    if constexpr (sizeof(T) == 8) {
        for (uint32_t start = 0; start < tile.rows * tile.pitch; start += tile.pitch) {
            T total = 0;
            for (uint32_t i = start; i < start + columns; ++i) {
                total = Sum::Scalars(total, values.GetValue(i));
                values.SetValue(i, total);
            }
        }
    } else {
        for (uint32_t places = 1; places < columns; places *= 2) {
            ShiftRows(shifted, values.template ReinterpretCast<int32_t>(), offsets, places, tile);
            AscendC::Add(values, values, shifted.template ReinterpretCast<T>(), tile.rows * tile.pitch);
        }
    }
}

// For a part of a long row. `carry` holds the sum of the parts before it, and then takes this one in.
template <typename T>
__aicore__ inline void CumulativeSum(const AscendC::LocalTensor<T>& values,
                                     const AscendC::LocalTensor<int32_t>& shifted,
                                     const AscendC::LocalTensor<int32_t>& offsets, uint32_t columns,
                                     const AscendC::LocalTensor<T>& carry, const Tile& tile)
{
    if constexpr (sizeof(T) == 8) {
        values.SetValue(0, Sum::Scalars(values.GetValue(0), carry.GetValue(0)));
        CumulativeSum(values, shifted, offsets, columns, tile);
        carry.SetValue(0, values.GetValue(columns - 1));
    } else {
        const AscendC::LocalTensor<T> before = shifted.template ReinterpretCast<T>();
        const AscendC::LocalTensor<uint32_t> first = offsets.template ReinterpretCast<uint32_t>();
        CumulativeSum(values, shifted, offsets, columns, tile);
        AscendC::Duplicate(offsets, 0, columns);
        AscendC::Gather(before, carry, first, 0, columns);
        AscendC::Add(values, values, before, columns);
        AscendC::Gather(carry, values, first, (columns - 1) * sizeof(T), 1);
    }
}

}  // namespace opreg::formula

#endif
