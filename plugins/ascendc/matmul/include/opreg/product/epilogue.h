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

// `Body` has LENGTH, the most elements in a tile, and `Run(tile, sums, newColumns)`. Unless `newColumns`, the tile has
// the columns and the matrix of the one before it, and no more rows.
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
        body_.Run(tile, {block.c + tile.row * tiling_.n + tile.column, tiling_.n}, true);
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
                body_.Run(tile, {SlotStart(tiling_, core, slot) + within, tiling_.blockN}, tile.column != column);
                column = tile.column;
            }
            AscendC::CrossCoreSetFlag<WITHIN_BLOCK, PIPE_MTE2>(EMPTIED + slot);
        }
    }

    const Tiling& tiling_;
    Adder<Sum> adder_;
    GM_ADDR sums_;
    Body& body_;
};

// A tensor that a formula reads or writes beside the product, by its steps from row to row and from group to group.
inline formula::Window Beside(formula::Columns columns, int64_t rowStride, int64_t groupStride)
{
    return {0, 1, columns, formula::NOT_KEPT, {rowStride, groupStride}};
}

// Moves a window on the workspace, so that a tile finds its sums through it.
__aicore__ inline void FindSums(formula::Window& window, const Tile& tile, const Sums& sums)
{
    window.start = sums.start - tile.row * sums.pitch - tile.column;
    window.strides[0] = sums.pitch;
}

// Turns a product's tile into a formula's, and makes each window end where the tile does.
template <int32_t N>
__aicore__ inline formula::Tile Frame(formula::Window (&windows)[N], const Tile& tile)
{
    for (int32_t i = 0; i < N; ++i) {
        if (windows[i].columns == formula::Columns::RANGE) {
            windows[i].width = tile.column + tile.columns;
        }
    }
    return {2, {tile.row, tile.matrix}, tile.column, tile.rows, tile.pitch};
}

}  // namespace opreg::product

#endif
