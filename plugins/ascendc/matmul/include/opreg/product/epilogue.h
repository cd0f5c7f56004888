// Runs an elementwise epilogue on the vector cores of a product's own kernel.
#ifndef OPREG_PRODUCT_EPILOGUE_H
#define OPREG_PRODUCT_EPILOGUE_H

#include "opreg/formula/rows.h"
#include "opreg/product/vector.h"

namespace opreg::product {

// Where a tile's sums lie in the workspace: their first element, and the elements from one row to the next.
struct Sums {
    int64_t start;
    int64_t pitch;
};

// Moves a window on the workspace, so that a tile finds its sums through it.
__aicore__ inline void FindSums(formula::Window& window, const formula::Tile& tile, const Sums& sums)
{
    window.strides[0] = sums.pitch;
    window.start += sums.start - tile.Offset(window);
}

// Makes each window that runs along the rows end at this column.
template <int32_t N>
__aicore__ inline void EndWindows(formula::Window (&windows)[N], int64_t end)
{
    for (int32_t i = 0; i < N; ++i) {
        windows[i].width = windows[i].columns == formula::Columns::SINGLE ? windows[i].width : end;
    }
}

// `Body` is a formula's kernel on rows, whose loops count the rows of all the result's matrices. It has:
//
//     LENGTH              the most elements in a tile
//     Loops()             its formula::RowTiling, with `windows` and `tileRows`
//     LoadShared(tile)    loads what is the same for all rows of a matrix, for tiles no taller than this one
//     Run(tile, sums)
template <typename Sum, typename Body>
class Epilogue {
public:
    static constexpr int64_t LENGTH = Body::LENGTH < Adder<Sum>::LENGTH ? Body::LENGTH : Adder<Sum>::LENGTH;

    __aicore__ inline Epilogue(AscendC::TPipe& pipe, const Tiling& tiling, GM_ADDR sums, Body& body)
        : tiling_(tiling), adder_(pipe, tiling), sums_(sums), body_(body)
    {
    }

    template <typename Walk>
    __aicore__ inline void Process(Walk& walk)
    {
        if (tiling_.parts == 1) {
            EmptySlots(walk);
        } else {
            FinishParts(tiling_, walk, *this);
        }
    }

    // For FinishParts. The total takes the place of the first part.
    __aicore__ inline void Run(const Block& block, const Tile& tile)
    {
        const Place<Sum> first = InResult<Sum>(sums_, tiling_, block, tile);
        adder_.Run(first, first, tile);
        formula::Synchronize<AscendC::HardEvent::MTE3_MTE2>();
        Finish(tile, {block.c + tile.row * tiling_.n + tile.column, tiling_.n}, true);
    }

private:
    // The two vector cores of a cube core take the tiles of its blocks in turn.
    template <typename Walk>
    __aicore__ inline void EmptySlots(Walk& walk)
    {
        const int64_t core = AscendC::GetBlockIdx() / VECTORS_PER_CUBE;
        Block block;
        for (int64_t turn = 0; walk.Find(core + turn * tiling_.cores, block); ++turn) {
            const int64_t slot = turn % SLOTS;
            AscendC::CrossCoreWaitFlag(FILLED + slot);
            const Tiles tiles(tiling_, block, Body::LENGTH, VECTORS_PER_CUBE);
            int64_t column = -1;
            for (int64_t number = AscendC::GetSubBlockIdx(); number < tiles.Count(); number += VECTORS_PER_CUBE) {
                const Tile tile = tiles.At(number);
                const int64_t within = (tile.row - block.row) * tiling_.blockN + tile.column - block.column;
                Finish(tile, {SlotStart(tiling_, core, slot) + within, tiling_.blockN}, tile.column != column);
                column = tile.column;
            }
            AscendC::CrossCoreSetFlag<WITHIN_BLOCK, PIPE_MTE2>(EMPTIED + slot);
        }
    }

    // Unless `newColumns`, the tile has the columns and the matrix of the one before it, and no more rows.
    __aicore__ inline void Finish(const Tile& part, const Sums& sums, bool newColumns)
    {
        auto& loops = body_.Loops();
        EndWindows(loops.windows, part.column + part.columns);
        formula::Tile tile{loops.axes, {}, part.column, part.rows, part.pitch};
        // The body's tiles lie along its first loop, which may end within this one.
        for (uint32_t done = 0; done < part.rows; done += tile.rows) {
            int64_t row = part.matrix * tiling_.m + part.row + done;
            for (int64_t axis = 0; axis < loops.axes; ++axis) {
                tile.index[axis] = row % loops.extents[axis];
                row /= loops.extents[axis];
            }
            if (newColumns && done == 0) {
                body_.LoadShared(tile);
            }
            const int64_t most = device::Min(loops.tileRows, loops.extents[0] - tile.index[0]);
            tile.rows = static_cast<uint32_t>(device::Min(part.rows - done, most));
            body_.Run(tile, {sums.start + done * sums.pitch, sums.pitch});
        }
    }

    const Tiling& tiling_;
    Adder<Sum> adder_;
    GM_ADDR sums_;
    Body& body_;
};

}  // namespace opreg::product

#endif
