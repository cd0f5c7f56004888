// The blocks of a product's result, which cube cores compute, and their tiles, which vector cores finish.
//
// A walk numbers the blocks. It is a class with `bool Find(int64_t number, Block& block)`, which is false past the last
// block. A core asks for its numbers in rising order.
#ifndef OPREG_PRODUCT_BLOCKS_H
#define OPREG_PRODUCT_BLOCKS_H

#include "kernel_operator.h"
#include "opreg/device_math.h"
#include "opreg/product/tiling.h"

namespace opreg::product {

template <typename T>
__aicore__ inline AscendC::GlobalTensor<T> Global(GM_ADDR address)
{
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

// As the start of a side's matrix, it stands for one of zeros.
constexpr int64_t ZEROS = INT64_MIN;

struct Block {
    int64_t matrix;  // the batch or group
    int64_t row;     // of its corner
    int64_t column;
    int64_t rows;
    int64_t columns;
    int64_t a;  // the element at which its matrix starts in each tensor
    int64_t b;
    int64_t c;
};

// Of the rows from `first` up to `end`, the block that lies `down` blocks down and `right` blocks to the right.
__aicore__ inline Block BlockAt(const Tiling& tiling, int64_t down, int64_t right, int64_t first, int64_t end)
{
    const int64_t row = first + down * tiling.blockM;
    const int64_t column = right * tiling.blockN;
    const int64_t rows = device::Min(tiling.blockM, end - row);
    return {0, row, column, rows, device::Min(tiling.blockN, tiling.n - column), 0, 0, 0};
}

// Block `number` of those rows. Cores that read the same addresses in step slow each other, so neighbours lie on a
// diagonal, within a band that has a row of blocks for each core.
__aicore__ inline Block BlockOf(const Tiling& tiling, int64_t number, int64_t first, int64_t end)
{
    const int64_t across = device::CeilDiv(tiling.n, tiling.blockN);
    const int64_t top = number / (across * tiling.cores) * tiling.cores;
    const int64_t below = device::CeilDiv(end - first, tiling.blockM) - top;
    const int64_t height = below > 0 ? device::Min(below, tiling.cores) : 1;  // a walk asks past its last block
    const int64_t inBand = number - top * across;
    return BlockAt(tiling, top + inBand % height, (inBand / height + inBand % height) % across, first, end);
}

__aicore__ inline int64_t BlockCount(const Tiling& tiling, int64_t rows)
{
    return device::CeilDiv(rows, tiling.blockM) * device::CeilDiv(tiling.n, tiling.blockN);
}

// The walk over one matrix.
class Matrix {
public:
    __aicore__ inline explicit Matrix(const Tiling& tiling) : tiling_(tiling), blocks_(BlockCount(tiling, tiling.m)) {}

    __aicore__ inline bool Find(int64_t number, Block& block) const
    {
        block = BlockOf(tiling_, number, 0, tiling_.m);
        return number < blocks_;
    }

private:
    const Tiling& tiling_;
    int64_t blocks_;
};

// A part of a block that fits UB, where its rows lie `pitch` elements apart.
struct Tile {
    int64_t matrix;
    int64_t row;
    int64_t column;
    uint32_t rows;
    uint32_t columns;
    uint32_t pitch;
};

// Cuts a block into tiles of at most `length` elements, and into `least` tiles if it has the rows.
class Tiles {
public:
    static constexpr int64_t ALIGNMENT = 32;   // elements that fill whole 32-byte blocks in every type
    static constexpr int64_t MOST_ROWS = 248;  // a call repeats at most 255 times, and Brcb takes 8 rows at a time

    __aicore__ inline Tiles(const Tiling& tiling, const Block& block, int64_t length, int64_t least) : block_(block)
    {
        pitch_ = device::Min(device::CeilDiv(block.columns, ALIGNMENT), length / ALIGNMENT) * ALIGNMENT;
        // A copy gives the gap between two rows in 32 bits, and an element has up to 8 bytes.
        const int64_t most = tiling.n > UINT32_MAX / 8 ? 1 : MOST_ROWS;
        rows_ = device::Min(device::Min(length / pitch_, most), device::CeilDiv(block.rows, least));
        down_ = device::CeilDiv(block.rows, rows_);
    }

    __aicore__ inline int64_t Count() const { return down_ * device::CeilDiv(block_.columns, pitch_); }

    __aicore__ inline Tile At(int64_t number) const
    {
        const int64_t row = number % down_ * rows_;
        const int64_t column = number / down_ * pitch_;
        return {block_.matrix,
                block_.row + row,
                block_.column + column,
                static_cast<uint32_t>(device::Min(rows_, block_.rows - row)),
                static_cast<uint32_t>(device::Min(pitch_, block_.columns - column)),
                static_cast<uint32_t>(pitch_)};
    }

private:
    const Block& block_;
    int64_t pitch_;
    int64_t rows_;
    int64_t down_;
};

}  // namespace opreg::product

#endif
