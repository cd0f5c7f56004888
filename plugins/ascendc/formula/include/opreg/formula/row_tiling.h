// Cuts tensors that broadcast against each other into tiles of rows, and splits those across cores. This is
// host code.
#ifndef OPREG_FORMULA_ROW_TILING_H
#define OPREG_FORMULA_ROW_TILING_H

#include "opreg/operator.h"

namespace opreg::formula {

using opreg::AlignUp;

constexpr int32_t MAX_AXES = 8;
constexpr int64_t MAX_TILE_ROWS = 248;  // a call repeats at most 255 times, and Brcb takes 8 rows at a time
constexpr int64_t NOT_KEPT = -1;
constexpr int64_t KEPT_MARGIN = 64;  // a call on the last part of a long row may run to the end of a repeat
constexpr int64_t SHORTEST_PART = 8192;  // of a row that cores share; below it, their meeting costs more than it saves
constexpr int64_t PART_ALIGNMENT = 256;

enum class Columns : int64_t {
    RANGE,   // `width` columns, of which each tile takes its own
    SINGLE,  // one column, which every tile of the row needs
    SPREAD,  // one column, which stands for all of them
    SPACED,  // `width` columns that are not neighbours, which the load itself steps through
};

// What the host knows of a load or a store.
struct Operand {
    Tensor tensor;
    int32_t columnAxes = 1;  // the trailing axes that lie along a row
    int64_t start = 0;
    int64_t width = 0;
    Columns columns = Columns::RANGE;
};

// The same columns of every row of a tensor. All are in elements, but for `kept`.
struct Window {
    int64_t start;
    int64_t width;
    Columns columns;
    int64_t kept;               // the byte at which a long row stays in UB, or NOT_KEPT
    int64_t strides[MAX_AXES];  // innermost first; 0 along an axis that broadcasts
    int64_t keptLength = 0;     // the columns that stay: those of one core's part of the row
};

struct RowTiling {
    int64_t axes;
    int64_t extents[MAX_AXES];  // innermost first; a tile's rows lie along that axis
    int64_t tileRows;
    int64_t pitch;       // elements from one row of a tile to the next
    int64_t rowTiles;    // tiles along the innermost axis
    int64_t stripTiles;  // tiles in one strip of `pitch` columns
    int64_t formerNum;   // cores that take one tile more than the others
    int64_t tailTiles;
    int64_t blocks;
};

// Whether an input has nothing to broadcast.
inline bool Fills(const Tensor& input, const Tensor& output)
{
    return !input.Present() || input.Numel() == output.Numel();
}

inline int64_t RowLength(const Tensor& tensor, int32_t columnAxes)
{
    int64_t length = 1;
    for (int32_t axis = 1; axis <= columnAxes; ++axis) {
        length *= tensor.Dim(-axis);
    }
    return length;
}

// For tensors that name no axis, each operand is a whole row, or one value that spreads along it. With
// `merge`, a row runs over as many trailing axes as keep that true. The last operand is an output.
template <int32_t N>
void TakeWholeRows(Operand (&operands)[N], bool merge)
{
    const Tensor& output = operands[N - 1].tensor;
    int32_t axes = 1;
    for (bool alike = merge; alike && axes < output.rank; axes += alike) {
        for (const Operand& operand : operands) {
            const int64_t length = RowLength(operand.tensor, axes + 1);
            alike = alike && (length == 1 || length == RowLength(output, axes + 1));
        }
    }
    for (Operand& operand : operands) {
        operand.columnAxes = axes;
        operand.width = RowLength(operand.tensor, axes);
        operand.columns = operand.width == RowLength(output, axes) ? Columns::RANGE : Columns::SPREAD;
    }
}

// Finds each window's strides, merging the axes that all of them walk alike. The last operand is an output.
// False if more than MAX_AXES axes remain.
template <int32_t N>
bool FindRows(RowTiling& tiling, Window (&windows)[N], const Operand (&operands)[N])
{
    int64_t strides[N];
    for (int32_t i = 0; i < N; ++i) {
        const Operand& operand = operands[i];
        windows[i] = {operand.start, operand.tensor.Present() ? operand.width : 0, operand.columns, NOT_KEPT, {}};
        strides[i] = RowLength(operand.tensor, operand.columnAxes);
    }
    const Operand& output = operands[N - 1];
    int64_t& axes = tiling.axes = 0;
    tiling.extents[0] = 1;
    for (int32_t back = 1; back <= output.tensor.rank - output.columnAxes; ++back) {
        const int64_t extent = output.tensor.Dim(-output.columnAxes - back);
        if (extent == 1) {
            continue;
        }
        int64_t steps[N];
        bool merges = axes > 0;
        for (int32_t i = 0; i < N; ++i) {
            const int64_t own = operands[i].tensor.Dim(-operands[i].columnAxes - back);
            steps[i] = own == 1 ? 0 : strides[i];
            strides[i] *= own;
            merges = merges && steps[i] == windows[i].strides[axes - 1] * tiling.extents[axes - 1];
        }
        if (merges) {
            tiling.extents[axes - 1] *= extent;
            continue;
        }
        if (axes == MAX_AXES) {
            return false;
        }
        for (int32_t i = 0; i < N; ++i) {
            windows[i].strides[axes] = steps[i];
        }
        tiling.extents[axes++] = extent;
    }
    axes = Max(axes, 1);
    return true;
}

inline int64_t RowCount(const RowTiling& tiling)
{
    int64_t rows = 1;
    for (int64_t axis = 0; axis < tiling.axes; ++axis) {
        rows *= tiling.extents[axis];
    }
    return rows;
}

template <int32_t N>
int64_t Widest(const Window (&windows)[N])
{
    int64_t widest = 1;
    for (const Window& window : windows) {
        widest = Max(widest, window.width);
    }
    return widest;
}

inline void ShareTiles(RowTiling& tiling, int64_t strips, int64_t cores)
{
    tiling.rowTiles = CeilDiv(tiling.extents[0], tiling.tileRows);
    tiling.stripTiles = RowCount(tiling) / tiling.extents[0] * tiling.rowTiles;
    const int64_t tiles = tiling.stripTiles * strips;
    tiling.blocks = Min(cores, tiles);
    tiling.formerNum = tiles % tiling.blocks;
    tiling.tailTiles = tiles / tiling.blocks;
}

// The most columns for a tile that need not hold whole rows. An input that repeats from row to row is loaded
// once a tile, so then a tile is rather tall than wide, down to `lineLength` columns.
template <int32_t N>
int64_t StripLength(const RowTiling& tiling, const Window (&windows)[N], int64_t tileLength, int64_t lineLength,
                    int64_t mostRows = MAX_TILE_ROWS)
{
    for (const Window& window : windows) {
        if (window.strides[0] == 0 && window.width > lineLength) {
            const int64_t tall = tileLength / Min(tiling.extents[0], mostRows) / lineLength * lineLength;
            return Min(tileLength, Max(tall, lineLength));
        }
    }
    return tileLength;
}

// The most rows that one copy can take of every window. It gives the gap between two rows in 32 bits, which is never
// negative, and an element has up to 8 bytes.
template <int32_t N>
int64_t TallestTile(const Window (&windows)[N])
{
    for (const Window& window : windows) {
        const int64_t stride = window.strides[0];
        const bool overlaps =
            window.columns != Columns::SPACED && window.width > 0 && stride != 0 && stride < window.width;
        if (overlaps || stride > UINT32_MAX / 8) {
            return 1;
        }
    }
    return MAX_TILE_ROWS;
}

// Fills tiles with rows, or with strips of `stripLength` columns of them. There must be a row.
// A tile takes `coreLength` elements, if it can, even where that leaves cores idle.
template <int32_t N>
void TileRows(RowTiling& tiling, const Window (&windows)[N], int64_t stripLength, int64_t tileLength,
              int64_t alignment, int64_t cores, int64_t coreLength, int64_t mostRows = MAX_TILE_ROWS)
{
    constexpr int64_t SHORTEST_ROW = 64;  // a shorter one takes as long to copy and to reduce
    const int64_t widest = Widest(windows);
    tiling.pitch = AlignUp(CeilDiv(widest, CeilDiv(widest, stripLength)), alignment);
    const int64_t strips = CeilDiv(widest, tiling.pitch);
    const int64_t share =
        Max(CeilDiv(RowCount(tiling) * strips, cores), CeilDiv(coreLength, Max(tiling.pitch, SHORTEST_ROW)));
    const int64_t rows = Min(TallestTile(windows), mostRows, Max(1, tileLength / tiling.pitch), share);
    tiling.tileRows = CeilDiv(tiling.extents[0], CeilDiv(tiling.extents[0], rows));
    ShareTiles(tiling, strips, cores);
}

// How many cores share a long row: those that no row of their own would keep busy, or as many as can keep all of it in
// UB. One core keeps `keptLength` columns, or 0 if nothing is read twice.
template <int32_t N>
int64_t CoresForRow(const RowTiling& tiling, const Window (&windows)[N], int64_t keptLength, int64_t cores)
{
    const int64_t widest = Widest(windows);
    int64_t parts = Min(cores / RowCount(tiling), CeilDiv(widest, SHORTEST_PART));
    // A part that took all the room would leave only the shortest tiles.
    const int64_t needed = CeilDiv(widest, keptLength * 2 / 3);
    if (widest + KEPT_MARGIN > keptLength && needed > 1 && needed <= cores) {
        parts = Max(parts, cores / (cores / needed));
    }
    return Max(1, parts);
}

// The workspace through which teams exchange totals. A caller who gives none gets one core to a team.
inline uint8_t* ExchangeSlots(const Context& context, int64_t& parts, int64_t cores, int64_t slotBytes)
{
    uint8_t* slots = parts > 1 ? context.Workspace(2 * cores * slotBytes) : nullptr;
    parts = slots == nullptr ? 1 : parts;
    return slots;
}

template <int32_t N>
void SplitRow(const Window (&windows)[N], int64_t& parts, int64_t& partLength)
{
    partLength = AlignUp(CeilDiv(Widest(windows), parts), PART_ALIGNMENT);
    parts = CeilDiv(Widest(windows), partLength);
}

// Reserves UB for one core's part of a window's row, if `used` bytes of `spare` leave room.
inline void Keep(Window& window, int64_t elementBytes, int64_t partLength, int64_t spare, int64_t& used)
{
    const int64_t bytes = AlignUp(Min(window.width, partLength) + KEPT_MARGIN, 32) * elementBytes;
    if (window.columns == Columns::RANGE && window.width > 0 && used + bytes <= spare) {
        window.kept = used;
        window.keptLength = partLength;
        used += bytes;
    }
}

// Gives each team whole rows, to walk `pitch` columns at a time. There must be a row.
inline void TileLongRows(RowTiling& tiling, int64_t pitch, int64_t teams)
{
    tiling.tileRows = 1;
    tiling.pitch = pitch;
    ShareTiles(tiling, 1, teams);
}

}  // namespace opreg::formula

#endif
