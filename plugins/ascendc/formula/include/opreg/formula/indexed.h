// Loads and stores of rows that do not lie at even distances: those that an index picks, or a reshape scatters.
//
// Such a row starts at its window's offset, plus that of each of its coordinates. A coordinate is Picked, Bounded or
// a Digit.
#ifndef OPREG_FORMULA_INDEXED_H
#define OPREG_FORMULA_INDEXED_H

#include "opreg/formula/rows.h"

namespace opreg::formula {

constexpr int64_t NOWHERE = INT64_MIN;  // the offset of a row whose index is out of range

// The values of an index tensor for the rows of a tile. The scalar unit reads each one once.
class Indices {
public:
    template <typename T>
    __aicore__ inline void Read(const AscendC::GlobalTensor<T>& source, const Window& window, int64_t limit,
                                const Tile& tile)
    {
        const int64_t first = tile.Offset(window);
        const uint32_t rows = window.strides[0] == 0 ? 1 : tile.rows;
        for (uint32_t row = first == first_ ? rows_ : 0; row < rows; ++row) {
            const int64_t value = source.GetValue(first + row * window.strides[0]);
            values_[row] = value >= 0 && value < limit ? static_cast<int32_t>(value) : -1;
        }
        first_ = first;
        rows_ = rows;
    }

    __aicore__ inline bool Vary() const { return rows_ > 1; }
    __aicore__ inline int64_t At(uint32_t row) const { return values_[Vary() ? row : 0]; }

private:
    int64_t first_ = NOWHERE;
    uint32_t rows_ = 0;
    int32_t values_[MAX_TILE_ROWS];
};

struct Picked {
    const Indices& indices;
    int64_t stride;

    __aicore__ inline bool Varies() const { return indices.Vary(); }
    __aicore__ inline int64_t Offset(const Tile&, uint32_t row) const
    {
        return indices.At(row) < 0 ? NOWHERE : indices.At(row) * stride;
    }
};

// An index that is an arange plus a number, which `values` counts.
struct Bounded {
    const Window& values;
    int64_t limit;
    int64_t stride;

    __aicore__ inline bool Varies() const { return values.strides[0] != 0; }
    __aicore__ inline int64_t Offset(const Tile& tile, uint32_t row) const
    {
        const int64_t value = tile.Offset(values) + row * values.strides[0];
        return value < 0 || value >= limit ? NOWHERE : value * stride;
    }
};

// The coordinate `position / divisor % extent`, where `positions` counts the elements of a reshaped value.
struct Digit {
    const Window& positions;
    int64_t divisor;
    int64_t extent;
    int64_t stride;

    __aicore__ inline bool Varies() const { return positions.strides[0] != 0; }
    __aicore__ inline int64_t Offset(const Tile& tile, uint32_t row) const
    {
        return (tile.Offset(positions) + row * positions.strides[0]) / divisor % extent * stride;
    }
};

// What its coordinates add to the offset of a row, or NOWHERE.
__aicore__ inline int64_t Shift(const Tile&, uint32_t)
{
    return 0;
}

template <typename First, typename... Rest>
__aicore__ inline int64_t Shift(const Tile& tile, uint32_t row, const First& first, const Rest&... rest)
{
    const int64_t own = first.Offset(tile, row);
    const int64_t others = Shift(tile, row, rest...);
    return own == NOWHERE || others == NOWHERE ? NOWHERE : own + others;
}

template <typename T>
__aicore__ inline void FillWithZeros(const AscendC::LocalTensor<T>& target, uint32_t count)
{
    const uint32_t bytes = RoundUp<uint32_t>(count * sizeof(T), BLOCK_BYTES);
    AscendC::Duplicate(target.template ReinterpretCast<int16_t>(), int16_t{0}, bytes / sizeof(int16_t));
}

// Copies a tile's first row over the others, whatever its type.
template <typename T>
__aicore__ inline void CopyFirstRow(const AscendC::LocalTensor<T>& values, const Tile& tile)
{
    const AscendC::LocalTensor<int16_t> words = values.template ReinterpretCast<int16_t>();
    const uint32_t pitch = tile.pitch * sizeof(T) / sizeof(int16_t);
    for (uint32_t done = 1; done < tile.rows; done *= 2) {
        AscendC::DataCopy(words[done * pitch], words, Least(done, tile.rows - done) * pitch);
    }
}

// Fills every row of the tile. A row that is out of range is zeros.
template <Padding PADDING = Padding::ANY, typename T, typename... Coordinates>
__aicore__ inline void LoadRows(const AscendC::LocalTensor<T>& target, const AscendC::GlobalTensor<T>& source,
                                const Window& window, const Tile& tile, const Coordinates&... coordinates)
{
    const uint32_t columns = window.columns == Columns::RANGE ? tile.Columns(window.width) : 1;
    if (columns == 0) {
        return;
    }
    const bool apart = (coordinates.Varies() || ...);
    const uint32_t together = apart || window.strides[0] == 0 ? 1 : tile.rows;
    const auto params = RowCopy<T>(together, columns, window.strides[0], tile.pitch, true);
    const int64_t first = tile.Offset(window);
    for (uint32_t row = 0; row < (apart ? tile.rows : 1); ++row) {
        const int64_t shift = Shift(tile, row, coordinates...);
        if (shift == NOWHERE) {
            FillWithZeros(target[row * tile.pitch], (together - 1) * tile.pitch + columns);
        } else {
            AscendC::DataCopyPad(target[row * tile.pitch], source[first + row * window.strides[0] + shift], params,
                                 PadParams<PADDING, T>(params.blockLen));
        }
    }
    if (!apart && together < tile.rows) {
        Synchronize<AscendC::HardEvent::MTE2_V>();
        CopyFirstRow(target, tile);
    }
}

// A row that is out of range is dropped.
template <typename T, typename... Coordinates>
__aicore__ inline void StoreRows(const AscendC::GlobalTensor<T>& target, const AscendC::LocalTensor<T>& source,
                                 const Window& window, const Tile& tile, const Coordinates&... coordinates)
{
    const uint32_t columns = tile.Columns(window.width);
    const uint32_t together = window.strides[0] == 0 || (coordinates.Varies() || ...) ? 1 : tile.rows;
    const auto params = RowCopy<T>(together, columns, window.strides[0], tile.pitch, false);
    const int64_t first = tile.Offset(window);
    for (uint32_t row = 0; columns > 0 && row < tile.rows; row += together) {
        const int64_t shift = Shift(tile, row, coordinates...);
        if (shift != NOWHERE) {
            AscendC::DataCopyPad(target[first + row * window.strides[0] + shift], source[row * tile.pitch], params);
        }
    }
}

// Several rows, of this core or of others, may go to one place. They arrive in any order.
template <typename T, typename... Coordinates>
__aicore__ inline void AddRows(const AscendC::GlobalTensor<T>& target, const AscendC::LocalTensor<T>& source,
                               const Window& window, const Tile& tile, const Coordinates&... coordinates)
{
    AscendC::SetAtomicAdd<T>();
    StoreRows(target, source, window, tile, coordinates...);
    AscendC::SetAtomicNone();
}

// An arange: each element is its own offset. As with Load, a row that repeats is made once.
__aicore__ inline void LoadCounter(const AscendC::LocalTensor<int32_t>& target, const Window& window, const Tile& tile,
                                   int64_t step)
{
    const uint32_t columns = window.columns == Columns::SINGLE ? 1 : tile.Columns(window.width);
    const int64_t first = tile.Offset(window) + (window.columns == Columns::SINGLE ? 0 : tile.column * step);
    for (uint32_t row = 0; columns > 0 && row < (window.strides[0] == 0 ? 1 : tile.rows); ++row) {
        const AscendC::LocalTensor<int32_t> line = target[row * tile.pitch];
        const int32_t start = static_cast<int32_t>(first + row * window.strides[0]);
        AscendC::CreateVecIndex(line, step == 1 ? start : 0, columns);
        if (step != 1) {
            AscendC::Muls(line, line, static_cast<int32_t>(step), columns);
            AscendC::Adds(line, line, start, columns);
        }
    }
}

}  // namespace opreg::formula

#endif
