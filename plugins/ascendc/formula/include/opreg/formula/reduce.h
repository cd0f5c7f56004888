// Reduces each row of a tile to one value.
#ifndef OPREG_FORMULA_REDUCE_H
#define OPREG_FORMULA_REDUCE_H

#include "opreg/formula/rows.h"

namespace opreg::formula {

template <typename T>
constexpr T HIGHEST = static_cast<T>(sizeof(T) == 8 ? INT64_MAX : INT32_MAX);

// Each has its value for an empty row, and its operation on scalars, on tensors, and across one repeat.
struct Sum {
    static constexpr float EMPTY = 0.0f;
    template <typename T>
    static constexpr T EMPTY_INTEGER = 0;

    template <typename T>
    static __aicore__ inline T Scalars(T a, T b)
    {
        return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
    }

    template <typename Tensor, typename... Extent>
    static __aicore__ inline void Tensors(const Tensor& a, const Tensor& b, const Extent&... extent)
    {
        AscendC::Add(a, a, b, extent...);
    }

    template <typename Tensor>
    static __aicore__ inline void Repeats(const Tensor& to, const Tensor& from, int32_t lanes, int32_t rows,
                                          int32_t stride)
    {
        AscendC::WholeReduceSum(to, from, lanes, rows, 1, 1, stride);
    }
};

struct Greatest {
    static constexpr float EMPTY = -__builtin_inff();
    template <typename T>
    static constexpr T EMPTY_INTEGER = -HIGHEST<T> - 1;

    template <typename T>
    static __aicore__ inline T Scalars(T a, T b)
    {
        return a < b ? b : a;
    }

    template <typename Tensor, typename... Extent>
    static __aicore__ inline void Tensors(const Tensor& a, const Tensor& b, const Extent&... extent)
    {
        AscendC::Max(a, a, b, extent...);
    }

    template <typename Tensor>
    static __aicore__ inline void Repeats(const Tensor& to, const Tensor& from, int32_t lanes, int32_t rows,
                                          int32_t stride)
    {
        AscendC::WholeReduceMax(to, from, lanes, rows, 1, 1, stride, AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    }
};

struct Smallest {
    static constexpr float EMPTY = __builtin_inff();
    template <typename T>
    static constexpr T EMPTY_INTEGER = HIGHEST<T>;

    template <typename T>
    static __aicore__ inline T Scalars(T a, T b)
    {
        return a < b ? a : b;
    }

    template <typename Tensor, typename... Extent>
    static __aicore__ inline void Tensors(const Tensor& a, const Tensor& b, const Extent&... extent)
    {
        AscendC::Min(a, a, b, extent...);
    }

    template <typename Tensor>
    static __aicore__ inline void Repeats(const Tensor& to, const Tensor& from, int32_t lanes, int32_t rows,
                                          int32_t stride)
    {
        AscendC::WholeReduceMin(to, from, lanes, rows, 1, 1, stride, AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    }
};

// Lays the second half of each row over the first until at most `goal` columns remain, and returns how many
// do. A sum is thus pairwise: its error grows with the logarithm of the row's length.
template <typename Operation, typename T>
__aicore__ inline uint32_t Fold(const AscendC::LocalTensor<T>& values, uint32_t columns, uint32_t goal,
                                const Tile& tile)
{
    const uint32_t stride = tile.pitch / BLOCK_LENGTH;
    while (columns > goal) {
        const uint32_t kept = (columns + 2 * goal - 1) / (2 * goal) * goal;
        const uint32_t moved = columns - kept;
        if (stride <= MAX_REPEATS && moved < tile.rows * REPEAT_LENGTH) {
            const uint8_t step = static_cast<uint8_t>(stride);
            const AscendC::BinaryRepeatParams down{1, 1, 1, step, step, step};
            for (uint32_t column = 0; column < moved; column += REPEAT_LENGTH) {
                const uint64_t lanes = Least(moved - column, REPEAT_LENGTH);
                Operation::Tensors(values[column], values[kept + column], lanes, static_cast<uint8_t>(tile.rows), down);
            }
        } else {
            for (uint32_t start = 0; start < tile.rows * tile.pitch; start += tile.pitch) {
                Operation::Tensors(values[start], values[start + kept], static_cast<int32_t>(moved));
            }
        }
        columns = kept;
    }
    return columns;
}

// These overwrite `values`, if there is more than one column.
template <typename Operation>
__aicore__ inline void Reduce(const AscendC::LocalTensor<float>& results, const AscendC::LocalTensor<float>& values,
                              uint32_t columns, const Tile& tile)
{
    if (columns == 0) {
        AscendC::Duplicate(results, float{Operation::EMPTY}, tile.rows);
        return;
    }
    const uint32_t left = Fold<Operation>(values, columns, REPEAT_LENGTH, tile);
    Operation::Repeats(results, values, left, tile.rows, tile.pitch / BLOCK_LENGTH);
}

// Atlas A2 reduces no integers across a repeat, so the scalar unit finishes each row.
template <typename Operation, typename T>
__aicore__ inline void ReduceIntegers(const AscendC::LocalTensor<T>& results, const AscendC::LocalTensor<T>& values,
                                      uint32_t columns, const Tile& tile)
{
    if constexpr (sizeof(T) == 4) {
        columns = Fold<Operation>(values, columns, BLOCK_LENGTH, tile);
    }
    for (uint32_t row = 0; row < tile.rows; ++row) {
        T result = Operation::template EMPTY_INTEGER<T>;
        for (uint32_t column = 0; column < columns; ++column) {
            result = Operation::Scalars(result, values.GetValue(row * tile.pitch + column));
        }
        results.SetValue(row, result);
    }
}

}  // namespace opreg::formula

#endif
