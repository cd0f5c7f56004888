// Finds, without a sort, the greatest value t of each row whose elements from t up add to more than a limit.
//
// Positive floats are ordered as their bits are. So t is found a bit at a time, from the highest, by one sum for each.
// Bits that spell a NaN are above no element, and so are never kept.
#ifndef OPREG_FORMULA_CROSSING_H
#define OPREG_FORMULA_CROSSING_H

#include "opreg/formula/reduce.h"

namespace opreg::formula {

constexpr int32_t HIGHEST_BIT = 1 << 30;

__aicore__ inline void SetBit(const AscendC::LocalTensor<float>& trials, const AscendC::LocalTensor<float>& found,
                              int32_t bit, const Tile& tile)
{
    AscendC::Adds(trials.ReinterpretCast<int32_t>(), found.ReinterpretCast<int32_t>(), bit, tile.rows);
}

// The sum of each row's values that are at least its trial. `work` and `mask` are tiles to work in.
__aicore__ inline void SumFrom(const AscendC::LocalTensor<float>& sums, const AscendC::LocalTensor<float>& values,
                               const AscendC::LocalTensor<float>& trials, uint32_t columns,
                               const AscendC::LocalTensor<float>& work, const AscendC::LocalTensor<uint8_t>& mask,
                               Buffer& blocks, const Tile& tile)
{
    const uint32_t count = tile.rows * tile.pitch;
    Spread(work, trials, blocks, tile);
    AscendC::Compare(mask, values, work, AscendC::CMPMODE::GE, WholeRepeats(count));
    AscendC::Select(work, mask, values, 0.0f, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    Reduce<Sum>(sums, work, columns, work, tile);
}

// For a tile of whole rows. `trials` and `sums` are a value for each row to work in.
__aicore__ inline void Crossing(const AscendC::LocalTensor<float>& found, const AscendC::LocalTensor<float>& values,
                                const AscendC::LocalTensor<float>& limits, uint32_t columns,
                                const AscendC::LocalTensor<float>& work, const AscendC::LocalTensor<uint8_t>& mask,
                                const AscendC::LocalTensor<float>& trials, const AscendC::LocalTensor<float>& sums,
                                Buffer& blocks, const Tile& tile)
{
    AscendC::Duplicate(found, 0.0f, tile.rows);
    for (int32_t bit = HIGHEST_BIT; bit > 0; bit /= 2) {
        SetBit(trials, found, bit, tile);
        SumFrom(sums, values, trials, columns, work, mask, blocks, tile);
        AscendC::Compare(mask, sums, limits, AscendC::CMPMODE::GT, WholeRepeats(tile.rows));
        AscendC::Select(found, mask, trials, found, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, tile.rows);
    }
}

}  // namespace opreg::formula

#endif
