// Vector calls between a few rows of floats and one number for each of them. A repeat covers 64 columns of one row.
#ifndef OPREG_ATTENTION_ROWS_H
#define OPREG_ATTENTION_ROWS_H

#include "opreg/kinds/device.h"

namespace opreg::kinds::attention {

constexpr int64_t BLOCK_FLOATS = 8;
// Where a row's peak starts. With -inf, a row that has no key yet would compute -inf - -inf.
constexpr float LOWEST = -3.4028234664e38f;

enum class Operation { SUB, MUL, DIV };

// `count` adjacent rows, whose `width` is a multiple of 8. At most MOST of them.
template <int64_t MOST>
class RowCalls {
public:
    __aicore__ inline void Init(TPipe& pipe)
    {
        blocks_ = Reserve<float>(pipe, MOST * BLOCK_FLOATS);
        folded_ = Reserve<float>(pipe, MOST * REPEAT);
    }

    // A block for each row, filled with its number. It lasts until the next call.
    __aicore__ inline const LocalTensor<float>& InBlocks(const LocalTensor<float>& numbers, int64_t count)
    {
        Brcb(blocks_, numbers, CeilDiv(count, BLOCK_FLOATS), BrcbRepeatParams(1, BLOCK_FLOATS));
        return blocks_;
    }

    // x[row, column] = x[row, column] OPERATION numbers[row]
    template <Operation OPERATION>
    __aicore__ inline void Apply(const LocalTensor<float>& x, const LocalTensor<float>& numbers, int64_t count,
                                 int64_t width)
    {
        InBlocks(numbers, count);
        const uint8_t pitch = width / BLOCK_FLOATS;
        const BinaryRepeatParams strides(1, 1, 0, pitch, pitch, 1);
        for (int64_t column = 0; column < width; column += REPEAT) {
            const uint64_t lanes = Min(width - column, REPEAT);
            if constexpr (OPERATION == Operation::SUB) {
                Sub(x[column], x[column], blocks_, lanes, count, strides);
            } else if constexpr (OPERATION == Operation::MUL) {
                Mul(x[column], x[column], blocks_, lanes, count, strides);
            } else {
                Div(x[column], x[column], blocks_, lanes, count, strides);
            }
        }
    }

    // `width` is a multiple of 64.
    __aicore__ inline void Peaks(const LocalTensor<float>& peaks, const LocalTensor<float>& x, int64_t count,
                                 int64_t width)
    {
        Duplicate(folded_, LOWEST, count * REPEAT);
        for (int64_t column = 0; column < width; column += REPEAT) {
            AscendC::Max(folded_, folded_, x[column], uint64_t{REPEAT}, count, Folding(width));
        }
        WholeReduceMax(peaks, folded_, int32_t{REPEAT}, count, 1, 1, BLOCK_FLOATS, ReduceOrder::ORDER_ONLY_VALUE);
    }

    __aicore__ inline void Sums(const LocalTensor<float>& sums, const LocalTensor<float>& x, int64_t count,
                                int64_t width)
    {
        Duplicate(folded_, 0.0f, count * REPEAT);
        for (int64_t column = 0; column < width; column += REPEAT) {
            const uint64_t lanes = Min(width - column, REPEAT);
            Add(folded_, folded_, x[column], lanes, count, Folding(width));
        }
        WholeReduceSum(sums, folded_, int32_t{REPEAT}, count, 1, 1, BLOCK_FLOATS);
    }

private:
    __aicore__ static inline BinaryRepeatParams Folding(int64_t width)
    {
        return BinaryRepeatParams(1, 1, 1, BLOCK_FLOATS, BLOCK_FLOATS, width / BLOCK_FLOATS);
    }

    LocalTensor<float> blocks_;
    LocalTensor<float> folded_;
};

// row[from:width] = value. A vector call starts on a block, so a mask picks the lanes of the first repeat.
__aicore__ inline void FillFrom(const LocalTensor<float>& row, float value, int64_t from, int64_t width)
{
    if (from % REPEAT != 0) {
        uint64_t lanes[2] = {~uint64_t{0} << from % REPEAT, 0};
        Duplicate(row[from / REPEAT * REPEAT], value, lanes, 1, 1, BLOCK_FLOATS);
    }
    const int64_t whole = AlignUp(from, REPEAT);
    if (whole < width) {
        Duplicate(row[whole], value, width - whole);
    }
}

// Rounds floats to the type of `to`, and stores a count or Rows of them. `count` covers any padding between rows.
template <typename E, typename Extent>
__aicore__ inline void StoreAs(OutQueue& queue, const GlobalTensor<E>& to, const LocalTensor<float>& from,
                               int64_t count, const Extent& extent)
{
    const LocalTensor<E> tile = queue.AllocTensor<E>();
    Convert(tile, from, count);
    CopyOut(queue, to, tile, extent);
}

template <typename E>
__aicore__ inline void StoreAs(OutQueue& queue, const GlobalTensor<E>& to, const LocalTensor<float>& from,
                               int64_t count)
{
    StoreAs(queue, to, from, count, count);
}

}  // namespace opreg::kinds::attention

#endif
