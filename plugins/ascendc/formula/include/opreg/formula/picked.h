// Loads of rows in which each element has an index of its own, as take_along_axis gives on the last axis.
//
// The source's rows are copied whole, between zeros, and Gather picks from them. An index out of range picks a zero.
// Rows that are too long for that, or of which few elements are wanted, are copied an element at a time.
#ifndef OPREG_FORMULA_PICKED_H
#define OPREG_FORMULA_PICKED_H

#include "opreg/formula/gathered.h"

namespace opreg::formula {

// The staging buffer holds a block of the source, then indices as they lie, their low words and their high words.
constexpr uint32_t PICKED_BYTES = 32 * 1024 + 2 * BLOCK_BYTES;
constexpr uint32_t PICKED_LANES = 1024;

template <typename T, typename Index>
class Picker {
public:
    // `indexRows` counts the first index of each row. An index is in range below `limit`.
    __aicore__ inline Picker(const AscendC::GlobalTensor<T>& source, const Window& window, const Tile& tile,
                             Buffer& staging, const AscendC::GlobalTensor<Index>& indices, const Window& indexRows,
                             int64_t limit)
        : source_(source),
          indices_(indices),
          tile_(tile),
          block_(View<T>(staging, 0, PICKED_BYTES)),
          words_(View<int32_t>(staging, PICKED_BYTES, 2 * LANE_BYTES)),
          offsets_(View<int32_t>(staging, PICKED_BYTES + 2 * LANE_BYTES, LANE_BYTES)),
          high_(View<int32_t>(staging, PICKED_BYTES + 3 * LANE_BYTES, LANE_BYTES)),
          limit_(limit),
          start_(tile.Offset(window)),
          stride_(window.strides[0]),
          firstIndex_(tile.Offset(indexRows) + (window.columns == Columns::SINGLE ? 0 : tile.column)),
          indexStride_(indexRows.strides[0]),
          columns_(window.columns == Columns::SINGLE ? 1 : tile.Columns(window.width)),
          lanes_(RoundUp(Least(columns_, PICKED_LANES), LANE_GRID))
    {
    }

    // Fills every row of the tile.
    __aicore__ inline void Load(const AscendC::LocalTensor<T>& target)
    {
        if (columns_ == 0) {
            return;
        }
        const int64_t bytes = limit_ * sizeof(T);
        if (bytes > 0 && bytes <= Least<int64_t>(PICKED_BYTES - 2 * BLOCK_BYTES, columns_ * LINE_BYTES)) {
            FromRows(target);
        } else {
            FromElements(target);
        }
    }

private:
    static constexpr uint32_t LANE_BYTES = PICKED_LANES * sizeof(int32_t);
    static constexpr uint32_t LANE_GRID = BLOCK_BYTES / sizeof(uint16_t);  // each Gather's result starts a block
    static constexpr int32_t MARGIN = BLOCK_BYTES / sizeof(T);             // the zeros before each row in the block
    static constexpr int64_t LINE_BYTES = 512;                             // what memory moves for a single element
    static constexpr uint32_t WORDS = sizeof(Index) / sizeof(int32_t);

    // How many rows, `stride` apart, one copy can bring to room for `most`.
    __aicore__ inline uint32_t Together(int64_t stride, int64_t length, uint32_t most) const
    {
        return stride == 0 ? tile_.rows : stride >= length && stride <= UINT32_MAX / 8 ? most : 1;
    }

    __aicore__ inline void FromRows(const AscendC::LocalTensor<T>& target)
    {
        const uint32_t pitch = MARGIN + RoundUp<uint32_t>(limit_ + 1, MARGIN);
        const uint32_t most = Least(Together(stride_, limit_, PICKED_BYTES / sizeof(T) / pitch),
                                    Together(indexStride_, columns_, PICKED_LANES / lanes_));
        FillWithZeros(block_, (stride_ == 0 ? 1 : Least(most, tile_.rows)) * pitch);
        for (uint32_t row = 0; row < tile_.rows; row += most) {
            const uint32_t rows = Least(most, tile_.rows - row);
            if (row == 0 || stride_ != 0) {
                const auto params = RowCopy<T>(stride_ == 0 ? 1 : rows, limit_, stride_, pitch, true);
                Synchronize<AscendC::HardEvent::V_MTE2>();
                AscendC::DataCopyPad(block_[MARGIN], source_[start_ + row * stride_], params,
                                     PadParams<Padding::ZEROS, T>(params.blockLen));
            }
            for (uint32_t column = 0; column < columns_; column += PICKED_LANES) {
                const uint32_t count = Least(PICKED_LANES, columns_ - column);
                if (row == 0 || indexStride_ != 0 || columns_ > PICKED_LANES) {
                    LoadOffsets(firstIndex_ + row * indexStride_ + column, indexStride_ == 0 ? 1 : rows, count);
                } else {
                    Synchronize<AscendC::HardEvent::MTE2_V>();
                }
                for (uint32_t each = 0; each < rows; ++each) {
                    Gather(target[(row + each) * tile_.pitch + column], indexStride_ == 0 ? 0 : each * lanes_,
                           stride_ == 0 ? 0 : each * pitch, count);
                }
            }
        }
    }

    // The byte of its row in the block that each index picks.
    __aicore__ inline void LoadOffsets(int64_t first, uint32_t rows, uint32_t count)
    {
        const uint32_t lanes = (rows - 1) * lanes_ + count;
        Synchronize<AscendC::HardEvent::V_MTE2>();
        AscendC::DataCopyPad(words_.template ReinterpretCast<Index>(), indices_[first],
                             RowCopy<Index>(rows, count, indexStride_, lanes_, true),
                             AscendC::DataCopyPadExtParams<Index>{});
        Synchronize<AscendC::HardEvent::MTE2_V>();
        if constexpr (WORDS == 2) {
            Narrow(lanes);
        }
        AscendC::Maxs(offsets_, WORDS == 2 ? offsets_ : words_, -1, lanes);
        AscendC::Mins(offsets_, offsets_, static_cast<int32_t>(limit_), lanes);
        AscendC::Adds(offsets_, offsets_, int32_t{MARGIN}, lanes);
        AscendC::Muls(offsets_, offsets_, static_cast<int32_t>(sizeof(T)), lanes);
    }

    // Leaves the low word of each int64, or a negative number if its high word is not 0.
    __aicore__ inline void Narrow(uint32_t lanes)
    {
        constexpr uint8_t EVEN = 1;  // the built-in patterns of GatherMask
        constexpr uint8_t ODD = 2;
        const AscendC::GatherMaskParams once{1, 1, REPEAT_BLOCKS, REPEAT_BLOCKS};
        uint64_t kept = 0;
        AscendC::GatherMask(offsets_, words_, EVEN, true, 2 * lanes, once, kept);
        AscendC::GatherMask(high_, words_, ODD, true, 2 * lanes, once, kept);
        AscendC::Maxs(high_, high_, -1, lanes);
        AscendC::Mins(high_, high_, 1, lanes);
        AscendC::Mul(high_, high_, high_, lanes);
        AscendC::Muls(high_, high_, int32_t{INT32_MIN}, lanes);
        AscendC::Adds(high_, high_, int32_t{INT32_MAX}, lanes);
        AscendC::Min(offsets_, offsets_, high_, lanes);
    }

    // Each element gets 32 bytes of the block.
    __aicore__ inline void FromElements(const AscendC::LocalTensor<T>& target)
    {
        const uint32_t most = PICKED_LANES / lanes_;
        AscendC::CreateVecIndex(offsets_, 0, lanes_);
        AscendC::Muls(offsets_, offsets_, static_cast<int32_t>(BLOCK_BYTES), lanes_);
        for (uint32_t row = 0; row < tile_.rows; row += most) {
            const uint32_t rows = Least(most, tile_.rows - row);
            for (uint32_t column = 0; column < columns_; column += PICKED_LANES) {
                const uint32_t count = Least(PICKED_LANES, columns_ - column);
                FillWithZeros(block_, rows * count * MARGIN);
                Synchronize<AscendC::HardEvent::V_MTE2>();
                for (uint32_t lane = 0; lane < rows * count; ++lane) {
                    CopyElement(lane, row + lane / count, column + lane % count);
                }
                Synchronize<AscendC::HardEvent::MTE2_V>();
                for (uint32_t each = 0; each < rows; ++each) {
                    Gather(target[(row + each) * tile_.pitch + column], 0, each * count * MARGIN, count);
                }
            }
        }
    }

    __aicore__ inline void CopyElement(uint32_t lane, uint32_t row, uint32_t column)
    {
        const int64_t index = indices_.GetValue(firstIndex_ + row * indexStride_ + column);
        if (index >= 0 && index < limit_) {
            AscendC::DataCopyPad(block_[lane * MARGIN], source_[start_ + row * stride_ + index],
                                 RowCopy<T>(1, 1, 0, 0, true), AscendC::DataCopyPadExtParams<T>{});
        }
    }

    // By the offsets from `lane` on, which count from element `first` of the block.
    __aicore__ inline void Gather(const AscendC::LocalTensor<T>& target, uint32_t lane, uint32_t first, uint32_t count)
    {
        AscendC::Gather(Words(target), Words(block_), offsets_[lane].template ReinterpretCast<uint32_t>(),
                        first * sizeof(T), count);
    }

    const AscendC::GlobalTensor<T>& source_;
    const AscendC::GlobalTensor<Index>& indices_;
    const Tile& tile_;
    const AscendC::LocalTensor<T> block_;
    const AscendC::LocalTensor<int32_t> words_;
    const AscendC::LocalTensor<int32_t> offsets_;
    const AscendC::LocalTensor<int32_t> high_;
    const int64_t limit_;
    const int64_t start_;
    const int64_t stride_;
    const int64_t firstIndex_;
    const int64_t indexStride_;
    const uint32_t columns_;
    const uint32_t lanes_;  // from one row's offsets to the next
};

template <typename T, typename Index>
__aicore__ inline void LoadPicked(const AscendC::LocalTensor<T>& target, const AscendC::GlobalTensor<T>& source,
                                  const Window& window, const Tile& tile, Buffer& staging,
                                  const AscendC::GlobalTensor<Index>& indices, const Window& indexRows, int64_t limit)
{
    Picker<T, Index>(source, window, tile, staging, indices, indexRows, limit).Load(target);
}

}  // namespace opreg::formula

#endif
