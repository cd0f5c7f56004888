// Reduces each row of a tile to one value.
#ifndef OPREG_FORMULA_REDUCE_H
#define OPREG_FORMULA_REDUCE_H

#include "opreg/formula/rows.h"

namespace opreg::formula {

template <typename T>
constexpr T HIGHEST = static_cast<T>(sizeof(T) == 8 ? INT64_MAX : INT32_MAX);

// Each has its value for an empty row, and its operation on scalars, on tensors, across each block, and across
// one repeat.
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

    template <bool SETS_MASK, typename Tensor>
    static __aicore__ inline void Blocks(const Tensor& to, const Tensor& from, int32_t lanes, int32_t repeats,
                                         int32_t toStride, int32_t fromStride)
    {
        AscendC::BlockReduceSum<float, SETS_MASK>(to, from, repeats, lanes, toStride, 1, fromStride);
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

    template <bool SETS_MASK, typename Tensor>
    static __aicore__ inline void Blocks(const Tensor& to, const Tensor& from, int32_t lanes, int32_t repeats,
                                         int32_t toStride, int32_t fromStride)
    {
        AscendC::BlockReduceMax<float, SETS_MASK>(to, from, repeats, lanes, toStride, 1, fromStride);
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

    template <bool SETS_MASK, typename Tensor>
    static __aicore__ inline void Blocks(const Tensor& to, const Tensor& from, int32_t lanes, int32_t repeats,
                                         int32_t toStride, int32_t fromStride)
    {
        AscendC::BlockReduceMin<float, SETS_MASK>(to, from, repeats, lanes, toStride, 1, fromStride);
    }

    template <typename Tensor>
    static __aicore__ inline void Repeats(const Tensor& to, const Tensor& from, int32_t lanes, int32_t rows,
                                          int32_t stride)
    {
        AscendC::WholeReduceMin(to, from, lanes, rows, 1, 1, stride, AscendC::ReduceOrder::ORDER_ONLY_VALUE);
    }
};

// Lays the second half of each row over the first until at most `goal` columns remain, and returns how many
// do.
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

// Makes one value of each eight, in every row. A row's results start where the row does.
template <typename Operation>
__aicore__ inline void ReduceBlocks(const AscendC::LocalTensor<float>& to, const AscendC::LocalTensor<float>& from,
                                    uint32_t rows, uint32_t columns, uint32_t pitch)
{
    if (RunsDown(rows, columns, pitch)) {
        const int32_t stride = pitch / BLOCK_LENGTH;
        for (uint32_t column = 0; column < columns; column += REPEAT_LENGTH) {
            const uint32_t lanes = Least(columns - column, REPEAT_LENGTH);
            Operation::template Blocks<true>(to[column / BLOCK_LENGTH], from[column], lanes, rows, stride, stride);
        }
        return;
    }
    const CounterMode<float> counter(columns);
    for (uint32_t start = 0; start < rows * pitch; start += pitch) {
        Operation::template Blocks<false>(to[start], from[start], AscendC::MASK_PLACEHOLDER, 1, 1, REPEAT_BLOCKS);
    }
}

// `partials` is a tile to work in, and may be `values`. The hardware adds a block as a tree, so a sum is pairwise.
template <typename Operation>
__aicore__ inline void Reduce(const AscendC::LocalTensor<float>& results, const AscendC::LocalTensor<float>& values,
                              uint32_t columns, const AscendC::LocalTensor<float>& partials, const Tile& tile)
{
    if (columns == 0) {
        AscendC::Duplicate(results, float{Operation::EMPTY}, tile.rows);
        return;
    }
    AscendC::LocalTensor<float> source = values;
    uint32_t pitch = tile.pitch;
    while (columns > REPEAT_LENGTH) {
        if (columns == pitch && pitch % REPEAT_LENGTH == 0) {
            // Rows of whole repeats, with no gap between them, are one run.
            ReduceBlocks<Operation>(partials, source, 1, tile.rows * pitch, tile.rows * pitch);
            pitch /= BLOCK_LENGTH;
        } else {
            ReduceBlocks<Operation>(partials, source, tile.rows, columns, pitch);
        }
        source = partials;
        columns = (columns + BLOCK_LENGTH - 1) / BLOCK_LENGTH;
        // Down the rows, two repeats take one call to fold, but two to reduce.
        if (columns <= 2 * REPEAT_LENGTH && RunsDown(tile.rows, columns, pitch)) {
            Tile rest = tile;
            rest.pitch = pitch;
            columns = Fold<Operation>(partials, columns, REPEAT_LENGTH, rest);
        }
    }
    Operation::Repeats(results, source, columns, tile.rows, pitch / BLOCK_LENGTH);
}

// Atlas A2 reduces no integers across a repeat, so the scalar unit finishes each row. This overwrites `values`.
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
