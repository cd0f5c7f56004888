// A product of many matrices, whose sides may broadcast, and may be picked by an index.
#ifndef OPREG_PRODUCT_BATCHES_H
#define OPREG_PRODUCT_BATCHES_H

#include "opreg/formula/loops.h"
#include "opreg/product/blocks.h"

namespace opreg::product {

// The windows of a batch: on the two sides, and on the indices that pick their matrices.
enum Side : int32_t { A, B, INDEX_OF_A, INDEX_OF_B, SIDES };

struct Batch : formula::RowTiling {
    formula::Window windows[SIDES];
};

// Finds the loops over the matrices, as formula::FindLoops does. Where all matrices along the innermost have the same
// b, and their rows of a lie end to end, they become one taller matrix. False if there are too many loops.
inline bool FindBatch(Batch& batch, Tiling& tiling, const Limits& limits, const formula::Route (&routes)[SIDES],
                      std::initializer_list<int64_t> extents, const formula::Leading* leading = nullptr)
{
    if (!formula::FindLoops(batch, batch.windows, routes, extents, false, leading)) {
        return false;
    }
    tiling.resultRows = formula::RowCount(batch) * tiling.m;
    const formula::Window(&windows)[SIDES] = batch.windows;
    const bool alike =
        windows[B].strides[0] == 0 && windows[INDEX_OF_A].strides[0] == 0 && windows[INDEX_OF_B].strides[0] == 0;
    const bool endToEnd = !limits.transposeA && windows[A].strides[0] == tiling.m * tiling.pitchA;
    if (alike && endToEnd && tiling.m * batch.extents[0] <= INT32_MAX) {
        tiling.m *= batch.extents[0];
        batch.extents[0] = 1;
    }
    return true;
}

// Where a window starts for one matrix.
__aicore__ inline int64_t Start(const Batch& batch, Side side, int64_t matrix)
{
    int64_t start = batch.windows[side].start;
    for (int64_t axis = 0; axis < batch.axes; ++axis) {
        start += matrix % batch.extents[axis] * batch.windows[side].strides[axis];
        matrix /= batch.extents[axis];
    }
    return start;
}

// The walk over one matrix after another.
class Batches {
public:
    __aicore__ inline Batches(const Tiling& tiling, const Batch& batch)
        : tiling_(tiling), batch_(batch), blocks_(BlockCount(tiling, tiling.m))
    {
    }

    __aicore__ inline bool Find(int64_t number, Block& block) const
    {
        const int64_t matrix = number / blocks_;
        block = BlockOf(tiling_, number % blocks_, 0, tiling_.m);
        block.matrix = matrix;
        block.a = Start(batch_, A, matrix);
        block.b = Start(batch_, B, matrix);
        block.c = matrix * tiling_.m * tiling_.n;
        return matrix * tiling_.m < tiling_.resultRows;
    }

private:
    const Tiling& tiling_;
    const Batch& batch_;
    int64_t blocks_;
};

// How an index picks among the matrices of a side.
struct Pick {
    int64_t limit;
    int64_t stride;
};

// A walk in which an index moves each matrix of one side. Out of range, it picks the matrix of zeros.
template <Side SIDE, typename Index, typename Walk>
class Picking {
public:
    __aicore__ inline Picking(const Walk& walk, const Batch& batch, GM_ADDR indices, const Pick& pick)
        : walk_(walk), batch_(batch), indices_(Global<Index>(indices)), pick_(pick)
    {
    }

    __aicore__ inline bool Find(int64_t number, Block& block) const
    {
        if (!walk_.Find(number, block)) {
            return false;
        }
        const int64_t index = indices_.GetValue(Start(batch_, SIDE == A ? INDEX_OF_A : INDEX_OF_B, block.matrix));
        int64_t& start = SIDE == A ? block.a : block.b;
        start = index >= 0 && index < pick_.limit ? start + index * pick_.stride : ZEROS;
        return true;
    }

private:
    const Walk& walk_;
    const Batch& batch_;
    AscendC::GlobalTensor<Index> indices_;
    Pick pick_;
};

// Enough zeros to stand for a matrix of the sides that are picked. Null if they cannot be had.
inline uint8_t* AllocateZeros(const Context& context, const Tiling& tiling, const Limits& limits, bool ofA, bool ofB)
{
    const int64_t spanA = ofA ? tiling.pitchA * (limits.transposeA ? tiling.k : tiling.m) : 0;
    const int64_t spanB = ofB ? tiling.pitchB * (limits.transposeB ? tiling.n : tiling.k) : 0;
    const uint64_t bytes = Max(spanA, spanB, 1) * limits.elementBytes;
    uint8_t* zeros = context.Workspace(bytes);
    const bool cleared = zeros != nullptr && aclrtMemsetAsync(zeros, bytes, 0, bytes, context.Stream()) == ACL_SUCCESS;
    return cleared ? zeros : nullptr;
}

}  // namespace opreg::product

#endif
