// The host's side of kernels over views: their loops, their workspace, and the check of their indices.
#ifndef OPREG_FORMULA_LOOPS_H
#define OPREG_FORMULA_LOOPS_H

#include <initializer_list>

#include "acl/acl.h"
#include "opreg/formula/row_tiling.h"

namespace opreg::formula {

// An input whose shape is `...` and then `named` axes.
struct Batched {
    const Tensor* tensor = nullptr;
    int32_t named = 0;

    int64_t Dim(int32_t back) const { return tensor->Dim(-1 - named - back); }
};

// The axes that `...` stands for in one call.
struct Leading {
    Leading(std::initializer_list<Batched> inputs)
    {
        for (const Batched& input : inputs) {
            for (int32_t back = 0; back < input.tensor->rank - input.named; ++back) {
                if (back == rank) {
                    extents[rank++] = 1;
                }
                extents[back] = input.Dim(back) == 1 ? extents[back] : input.Dim(back);
            }
        }
        for (int32_t back = 0; back < rank; ++back) {
            count *= extents[back];
        }
    }

    int32_t rank = 0;
    int64_t extents[64];  // innermost first
    int64_t count = 1;
};

// How a load, a store or an index moves through its tensor, in elements.
struct Route {
    int64_t start;
    int64_t width;
    Columns columns;
    int64_t strides[MAX_AXES];  // for each loop, innermost first
    Batched broadcast = {};     // the input, if its leading axes may broadcast
};

// Adds an outer loop. It joins the one inside it if every window walks the two alike, and `mayMerge`.
template <int32_t N>
bool AddLoop(RowTiling& tiling, Window (&windows)[N], int64_t extent, const int64_t (&strides)[N], bool mayMerge)
{
    int64_t& axes = tiling.axes;
    if (extent == 1 && axes > 0) {
        return true;
    }
    bool merges = mayMerge && axes > 0;
    for (int32_t i = 0; merges && i < N; ++i) {
        merges = strides[i] == windows[i].strides[axes - 1] * tiling.extents[axes - 1];
    }
    if (merges) {
        tiling.extents[axes - 1] *= extent;
        return true;
    }
    // A tile's rows lie along the first loop, so one with a single step gives way.
    axes -= mayMerge && axes == 1 && tiling.extents[0] == 1;
    if (axes == MAX_AXES) {
        return false;
    }
    for (int32_t i = 0; i < N; ++i) {
        windows[i].strides[axes] = strides[i];
    }
    tiling.extents[axes++] = extent;
    return true;
}

// `extents` are those of the loops, innermost first. With `reducesFirst`, the first stays a loop of its own. With
// `leading`, the last stands for those axes. False if more than MAX_AXES loops remain.
template <int32_t N>
bool FindLoops(RowTiling& tiling, Window (&windows)[N], const Route (&routes)[N],
               std::initializer_list<int64_t> extents, bool reducesFirst, const Leading* leading = nullptr)
{
    int64_t strides[N];
    for (int32_t i = 0; i < N; ++i) {
        windows[i] = {routes[i].start, routes[i].width, routes[i].columns, NOT_KEPT, {}};
    }
    tiling.axes = 0;
    tiling.extents[0] = 1;
    const int32_t plain = static_cast<int32_t>(extents.size()) - (leading != nullptr);
    for (int32_t loop = 0; loop < plain; ++loop) {
        for (int32_t i = 0; i < N; ++i) {
            strides[i] = routes[i].strides[loop];
        }
        AddLoop(tiling, windows, extents.begin()[loop], strides, !reducesFirst || tiling.axes > 1);
    }
    int64_t passed[N];
    for (int32_t i = 0; leading != nullptr && i < N; ++i) {
        passed[i] = routes[i].strides[plain];
    }
    for (int32_t back = 0; leading != nullptr && back < leading->rank; ++back) {
        for (int32_t i = 0; i < N; ++i) {
            const int64_t own = routes[i].broadcast.tensor ? routes[i].broadcast.Dim(back) : leading->extents[back];
            strides[i] = own == 1 ? 0 : passed[i];
            passed[i] *= own;
        }
        if (!AddLoop(tiling, windows, leading->extents[back], strides, !reducesFirst || tiling.axes > 1)) {
            return false;
        }
    }
    tiling.axes = Max(tiling.axes, 1);
    return true;
}

// The rows that a kernel stores. A first loop that it reduces is not among them.
inline int64_t StoredRows(const RowTiling& tiling, bool reducesFirst)
{
    int64_t rows = 1;
    for (int64_t axis = reducesFirst; axis < tiling.axes; ++axis) {
        rows *= tiling.extents[axis];
    }
    return rows;
}

// The most columns of a tile whose elements are picked by index. Each strip of a row may read all of its source, so a
// row is split only to keep the cores busy.
template <int32_t N>
int64_t PickedStripLength(const RowTiling& tiling, const Window (&windows)[N], int64_t tileLength, int64_t cores)
{
    constexpr int64_t SHORTEST_STRIP = 256;
    const int64_t strips = Max(1, cores / RowCount(tiling));
    return Min(tileLength, Max(SHORTEST_STRIP, CeilDiv(Widest(windows), strips)));
}

// A team of cores takes one strip of columns at a time, and walks down all its rows.
struct AcrossTiling : RowTiling {
    int64_t parts;       // cores in a team
    int64_t taskStrips;  // strips that go to a team together
};

// Tiles for a reduction along the first loop. A team's totals must fit `exchangeLength` elements. There must be a
// column and a stored row.
template <int32_t N>
void TileAcross(AcrossTiling& tiling, const Window (&windows)[N], int64_t tileLength, int64_t lineLength,
                int64_t alignment, int64_t exchangeLength, int64_t cores, int64_t mostRows = MAX_TILE_ROWS)
{
    constexpr int64_t WANTED_ROWS = 32;
    const int64_t width = Widest(windows);
    const int64_t rows = Min(Max(tiling.extents[0], 1), mostRows);
    const int64_t longest =
        Min(tileLength, Max(lineLength, tileLength / Min(rows, WANTED_ROWS) / lineLength * lineLength));
    const int64_t stored = StoredRows(tiling, true);
    // Cores that cannot share a strip each get a narrower one.
    const int64_t each = exchangeLength > 0 ? width : Max(lineLength / 4, CeilDiv(width, CeilDiv(cores, stored)));
    tiling.pitch = Min(longest, AlignUp(Min(width, each), alignment));
    tiling.tileRows = Min(rows, TallestTile(windows), tileLength / tiling.pitch);
    tiling.rowTiles = CeilDiv(tiling.extents[0], tiling.tileRows);
    tiling.stripTiles = CeilDiv(width, tiling.pitch);
    // Where that leaves the cores about even, a row's strips stay together, and its indices are read only once.
    constexpr int64_t ENOUGH_ROWS_PER_CORE = 4;
    tiling.taskStrips = stored >= ENOUGH_ROWS_PER_CORE * cores ? tiling.stripTiles : 1;
    const int64_t tasks = stored * tiling.stripTiles / tiling.taskStrips;
    tiling.parts = Max(1, Min(cores / tasks, tiling.rowTiles / 2, exchangeLength / tiling.pitch));
    tiling.blocks = Min(cores / tiling.parts, tasks);
    tiling.formerNum = tasks % tiling.blocks;
    tiling.tailTiles = tasks / tiling.blocks;
}

// Takes a buffer of the workspace. False if the memory cannot be had.
inline bool Allocate(const Context& context, uint8_t*& buffer, int64_t elements, int64_t elementBytes)
{
    buffer = elements > 0 ? context.Workspace(static_cast<uint64_t>(elements) * elementBytes) : nullptr;
    return elements == 0 || buffer != nullptr;
}

// Waits for the stream, and gives the status of a call whose indices must be from 0 up to `limit`.
template <typename T>
int32_t CheckIndices(const Context& context, const char* name, const uint8_t* indices, int64_t count, int64_t limit)
{
    if (const aclError code = aclrtSynchronizeStream(context.Stream())) {
        return context.Fail("aclrtSynchronizeStream", code);
    }
    constexpr int64_t CHUNK = 4096;
    T values[CHUNK];
    for (int64_t first = 0; first < count; first += CHUNK) {
        const int64_t length = Min(CHUNK, count - first);
        if (const aclError code = aclrtMemcpy(values, sizeof(values), indices + first * sizeof(T), length * sizeof(T),
                                              ACL_MEMCPY_DEVICE_TO_HOST)) {
            return context.Fail("aclrtMemcpy", code);
        }
        for (int64_t i = 0; i < length; ++i) {
            if (values[i] < 0 || values[i] >= limit) {
                context.Refuse("index %ld is out of range for an axis of size %ld (element %ld of %s)",
                               static_cast<long>(values[i]), static_cast<long>(limit), static_cast<long>(first + i),
                               name);
                return OPREG_FAILED;
            }
        }
    }
    return OPREG_OK;
}

}  // namespace opreg::formula

#endif
