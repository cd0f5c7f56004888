// Calls on two operands of which one repeats. It is read with a stride of 0, and so is never copied across a tile.
#ifndef OPREG_FORMULA_STRIDED_H
#define OPREG_FORMULA_STRIDED_H

#include "opreg/formula/views.h"

namespace opreg::formula {

enum class Op { ADD, SUB, MUL, DIV, MAX, MIN, FUSED_MUL_ADD };

// How a call reads an operand of 32-bit elements.
template <typename T>
struct Walk {
    AscendC::LocalTensor<T> values;
    bool sameRows;     // every row reads what the first does
    bool sameColumns;  // a row is one block, in which its value stands eight times

    __aicore__ inline uint8_t BlockStride() const { return sameColumns ? 0 : 1; }

    // In blocks.
    __aicore__ inline uint32_t RowStride(uint32_t pitch) const
    {
        if (sameRows) {
            return 0;
        }
        return sameColumns ? 1 : pitch / BLOCK_LENGTH;
    }

    __aicore__ inline AscendC::LocalTensor<T> At(uint32_t row, uint32_t column, uint32_t pitch) const
    {
        return values[row * RowStride(pitch) * BLOCK_LENGTH + column * BlockStride()];
    }
};

template <typename T>
__aicore__ inline Walk<T> WalkOf(const AscendC::LocalTensor<T>& tile)
{
    return {tile, false, false};
}

template <typename T>
__aicore__ inline Walk<T> WalkOf(const Walk<T>& walk)
{
    return walk;
}

template <typename T>
__aicore__ inline Walk<T> Constant(const AscendC::LocalTensor<T>& block)
{
    return {block, true, true};
}

// One value for each row.
template <typename T>
__aicore__ inline Walk<T> EachRow(const AscendC::LocalTensor<T>& values, Buffer& buffer, uint32_t rows)
{
    const AscendC::LocalTensor<T> blocks = buffer.Get<T>();
    AscendC::Brcb(blocks, values, static_cast<uint8_t>((rows + BLOCK_LENGTH - 1) / BLOCK_LENGTH), {1, 8});
    return {blocks, false, true};
}

// What a load brought of an input, which is one row if its window has the same row throughout the tile.
template <typename T, typename Window>
__aicore__ inline Walk<T> Line(const AscendC::LocalTensor<T>& values, const Window& window)
{
    return {values, window.strides[0] == 0, false};
}

template <typename Window, typename Tile>
__aicore__ inline uint32_t LineLength(const Window& window, const Tile& tile)
{
    return window.strides[0] == 0 ? tile.pitch : tile.rows * tile.pitch;
}

template <Op OP, bool SETS_MASK, typename T>
__aicore__ inline void Repeat(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& a,
                              const AscendC::LocalTensor<T>& b, uint64_t lanes, uint8_t repeats,
                              const AscendC::BinaryRepeatParams& params)
{
    if constexpr (OP == Op::ADD) {
        AscendC::Add<T, SETS_MASK>(dst, a, b, lanes, repeats, params);
    } else if constexpr (OP == Op::SUB) {
        AscendC::Sub<T, SETS_MASK>(dst, a, b, lanes, repeats, params);
    } else if constexpr (OP == Op::MUL) {
        AscendC::Mul<T, SETS_MASK>(dst, a, b, lanes, repeats, params);
    } else if constexpr (OP == Op::DIV) {
        AscendC::Div<T, SETS_MASK>(dst, a, b, lanes, repeats, params);
    } else if constexpr (OP == Op::MAX) {
        AscendC::Max<T, SETS_MASK>(dst, a, b, lanes, repeats, params);
    } else if constexpr (OP == Op::MIN) {
        AscendC::Min<T, SETS_MASK>(dst, a, b, lanes, repeats, params);
    } else {
        AscendC::FusedMulAdd<T, SETS_MASK>(dst, a, b, lanes, repeats, params);
    }
}

// Each operand is a tile or a Walk. Repeats run down the rows or along them, whichever takes fewer calls.
template <Op OP, typename T, typename First, typename Second>
__aicore__ inline void Apply(const AscendC::LocalTensor<T>& dst, const First& first, const Second& second,
                             uint32_t rows, uint32_t pitch)
{
    const Walk<T> a = WalkOf(first);
    const Walk<T> b = WalkOf(second);
    if (a.sameRows == a.sameColumns && b.sameRows == b.sameColumns) {
        pitch *= rows;
        rows = 1;
    }
    AscendC::BinaryRepeatParams params{1, a.BlockStride(), b.BlockStride(), 0, 0, 0};
    if (RunsDown(rows, pitch, pitch)) {
        params.dstRepStride = static_cast<uint8_t>(pitch / BLOCK_LENGTH);
        params.src0RepStride = static_cast<uint8_t>(a.RowStride(pitch));
        params.src1RepStride = static_cast<uint8_t>(b.RowStride(pitch));
        for (uint32_t column = 0; column < pitch; column += REPEAT_LENGTH) {
            Repeat<OP, true>(dst[column], a.At(0, column, pitch), b.At(0, column, pitch),
                             Least(pitch - column, REPEAT_LENGTH), static_cast<uint8_t>(rows), params);
        }
        return;
    }
    params.dstRepStride = REPEAT_BLOCKS;
    params.src0RepStride = static_cast<uint8_t>(REPEAT_BLOCKS * a.BlockStride());
    params.src1RepStride = static_cast<uint8_t>(REPEAT_BLOCKS * b.BlockStride());
    const CounterMode<T> counter(pitch);
    for (uint32_t row = 0; row < rows; ++row) {
        Repeat<OP, false>(dst[row * pitch], a.At(row, 0, pitch), b.At(row, 0, pitch), AscendC::MASK_PLACEHOLDER, 1,
                          params);
    }
}

}  // namespace opreg::formula

#endif
