// Tiles of rows: finding them, copying them, and spreading a value along them.
//
// Row r of a tile starts at element r * pitch of every buffer, whatever its type. The elements between a
// row's end and the next row are computed on like the others, but never reduced or stored.
#ifndef OPREG_FORMULA_ROWS_H
#define OPREG_FORMULA_ROWS_H

#include "opreg/formula/row_tiling.h"
#include "opreg/formula/views.h"

namespace opreg::formula {

struct Tile {
    int64_t axes;
    int64_t index[MAX_AXES];  // of its first row
    int64_t column;
    uint32_t rows;
    uint32_t pitch;

    // How many of the first `width` columns lie in this tile.
    __aicore__ inline uint32_t Columns(int64_t width) const
    {
        return width <= column ? 0 : static_cast<uint32_t>(Least<int64_t>(width - column, pitch));
    }

    // The part of a long row of `width` columns that starts at `start`.
    __aicore__ inline Tile Part(int64_t start, int64_t width) const
    {
        Tile part = *this;
        part.column = start;
        part.pitch = RoundUp(part.Columns(width), BLOCK_LENGTH);
        return part;
    }

    // Where the window's part of this tile starts in its tensor.
    __aicore__ inline int64_t Offset(const Window& window) const
    {
        int64_t offset = window.start + (window.columns == formula::Columns::RANGE ? column : 0);
        for (int64_t axis = 0; axis < axes; ++axis) {
            offset += index[axis] * window.strides[axis];
        }
        return offset;
    }
};

// This core's tiles are numbered from FirstTile(tiling, core) up to FirstTile(tiling, core + 1).
__aicore__ inline int64_t FirstTile(const RowTiling& tiling, int64_t core)
{
    return core * tiling.tailTiles + Least(core, tiling.formerNum);
}

// Tiles run down a strip of columns before they move right, so a core seldom needs other shared inputs.
__aicore__ inline Tile FindTile(const RowTiling& tiling, int64_t number)
{
    Tile tile;
    tile.axes = tiling.axes;
    tile.pitch = static_cast<uint32_t>(tiling.pitch);
    tile.column = number / tiling.stripTiles * tiling.pitch;
    tile.index[0] = number % tiling.rowTiles * tiling.tileRows;
    tile.rows = static_cast<uint32_t>(Least(tiling.tileRows, tiling.extents[0] - tile.index[0]));
    int64_t outer = number % tiling.stripTiles / tiling.rowTiles;
    for (int64_t axis = 1; axis < tiling.axes; ++axis) {
        tile.index[axis] = outer % tiling.extents[axis];
        outer /= tiling.extents[axis];
    }
    return tile;
}

// The gap in global memory is in bytes, and that in UB is in blocks.
template <typename T>
__aicore__ inline AscendC::DataCopyExtParams RowCopy(uint32_t rows, uint32_t columns, int64_t stride,
                                                     uint32_t pitch, bool inward)
{
    const uint32_t bytes = columns * sizeof(T);
    const uint32_t globalGap = rows > 1 ? static_cast<uint32_t>((stride - columns) * sizeof(T)) : 0;
    const uint32_t localGap = rows > 1 ? static_cast<uint32_t>(pitch * sizeof(T) - bytes) / BLOCK_BYTES : 0;
    return {static_cast<uint16_t>(rows), bytes, inward ? globalGap : localGap, inward ? localGap : globalGap, 0};
}

// A row that repeats is loaded once, and values that spread are loaded side by side: see Broadcast.
template <Padding PADDING = Padding::ANY, typename T>
__aicore__ inline void Load(const AscendC::LocalTensor<T>& target, const AscendC::GlobalTensor<T>& source,
                            const Window& window, const Tile& tile)
{
    const uint32_t rows = window.strides[0] == 0 ? 1 : tile.rows;
    const uint32_t columns = window.columns == Columns::RANGE ? tile.Columns(window.width) : 1;
    if (columns > 0) {
        const auto params = window.columns == Columns::SPREAD
                                ? RowCopy<T>(1, rows, 0, 0, true)
                                : RowCopy<T>(rows, columns, window.strides[0], tile.pitch, true);
        AscendC::DataCopyPad(target, source[tile.Offset(window)], params, PadParams<PADDING, T>(params.blockLen));
    }
}

template <typename T>
__aicore__ inline void Store(const AscendC::GlobalTensor<T>& target, const AscendC::LocalTensor<T>& source,
                             const Window& window, const Tile& tile)
{
    const uint32_t columns = tile.Columns(window.width);
    if (columns > 0) {
        const auto params = RowCopy<T>(tile.rows, columns, window.strides[0], tile.pitch, false);
        AscendC::DataCopyPad(target[tile.Offset(window)], source, params);
    }
}

// For a tensor that has one value for each row.
template <typename T>
__aicore__ inline void StoreRowValues(const AscendC::GlobalTensor<T>& target, const AscendC::LocalTensor<T>& source,
                                      const Window& window, const Tile& tile)
{
    if (tile.Columns(window.width) > 0) {
        AscendC::DataCopyPad(target[tile.Offset(window)], source, RowCopy<T>(1, tile.rows, 0, 0, false));
    }
}

// Loads this core's part of a long row, if the tiling has room to keep it.
template <Padding PADDING = Padding::ANY, typename T>
__aicore__ inline void LoadKept(Buffer& kept, const AscendC::GlobalTensor<T>& source, const Window& window,
                                const Tile& row)
{
    if (window.kept != NOT_KEPT && window.width > row.column) {
        const int64_t columns = Least(window.keptLength, window.width - row.column);
        const auto params = RowCopy<T>(1, static_cast<uint32_t>(columns), 0, 0, true);
        AscendC::DataCopyPad(View<T>(kept.Get<uint8_t>(), static_cast<uint32_t>(window.kept)),
                             source[row.Offset(window)], params, PadParams<PADDING, T>(params.blockLen));
    }
}

// A tile of a long row: where it is kept, or else loaded into `target`.
template <Padding PADDING = Padding::ANY, typename T>
__aicore__ inline AscendC::LocalTensor<T> Fetch(const AscendC::LocalTensor<T>& target, Buffer& kept,
                                                const AscendC::GlobalTensor<T>& source, const Window& window,
                                                const Tile& tile)
{
    if (window.kept != NOT_KEPT) {
        const int64_t column = tile.column % window.keptLength;
        return View<T>(kept.Get<uint8_t>(), static_cast<uint32_t>(window.kept + column * sizeof(T)));
    }
    if (window.width > 0) {
        Load<PADDING>(target, source, window, tile);
    }
    return target;
}

// Fills each of the first `rows` rows with its own one of `values`, which may lie in `target`.
template <typename T>
__aicore__ inline void SpreadRows(const AscendC::LocalTensor<T>& target, const AscendC::LocalTensor<T>& values,
                                  Buffer& buffer, uint32_t rows, uint32_t pitch)
{
    if constexpr (sizeof(T) == 8) {
        for (uint32_t row = rows; row-- > 0;) {
            const T value = values.GetValue(row);
            for (uint32_t column = 0; column < pitch; ++column) {
                target.SetValue(row * pitch + column, value);
            }
        }
    } else {
        const AscendC::LocalTensor<T> blocks = buffer.Get<T>();
        AscendC::Brcb(blocks, values, static_cast<uint8_t>((rows + BLOCK_LENGTH - 1) / BLOCK_LENGTH), {1, 8});
        // A repeat reads one block eight times. Repeats run down the rows or along them, whichever is longer.
        if (rows * REPEAT_LENGTH >= pitch) {
            const AscendC::CopyRepeatParams down{1, 0, static_cast<uint16_t>(pitch / BLOCK_LENGTH), 1};
            for (uint32_t column = 0; column < pitch; column += REPEAT_LENGTH) {
                const uint64_t lanes = Least(pitch - column, REPEAT_LENGTH);
                AscendC::Copy(target[column], blocks, lanes, static_cast<uint8_t>(rows), down);
            }
            return;
        }
        const AscendC::CopyRepeatParams along{1, 0, 8, 0};
        for (uint32_t row = 0; row < rows; ++row) {
            for (uint32_t column = 0; column < pitch;) {
                const uint32_t lanes = Least(pitch - column, REPEAT_LENGTH);
                const uint32_t repeats = Least((pitch - column) / lanes, MAX_REPEATS);
                AscendC::Copy(target[row * pitch + column], blocks[row * BLOCK_LENGTH], uint64_t{lanes},
                              static_cast<uint8_t>(repeats), along);
                column += repeats * lanes;
            }
        }
    }
}

template <typename T>
__aicore__ inline void Spread(const AscendC::LocalTensor<T>& target, const AscendC::LocalTensor<T>& values,
                              Buffer& blocks, const Tile& tile)
{
    SpreadRows(target, values, blocks, tile.rows, tile.pitch);
}

// Copies the first row over the others, if the window has the same row throughout the tile.
template <typename T>
__aicore__ inline void RepeatRow(const AscendC::LocalTensor<T>& values, const Window& window, const Tile& tile)
{
    for (uint32_t done = 1; window.strides[0] == 0 && done < tile.rows; done *= 2) {
        AscendC::DataCopy(values[done * tile.pitch], values, Least(done, tile.rows - done) * tile.pitch);
    }
}

// Fills the tile from what Load brought of an input that may broadcast along either axis.
template <typename T>
__aicore__ inline void Broadcast(const AscendC::LocalTensor<T>& values, const Window& window, Buffer& blocks,
                                 const Tile& tile)
{
    if (window.columns == Columns::SPREAD) {
        SpreadRows(values, values, blocks, window.strides[0] == 0 ? 1 : tile.rows, tile.pitch);
    }
    RepeatRow(values, window, tile);
}

}  // namespace opreg::formula

#endif
