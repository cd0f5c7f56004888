// Reductions down the rows of a tile, and reductions that several cores share.
#ifndef OPREG_FORMULA_TEAMS_H
#define OPREG_FORMULA_TEAMS_H

#include "opreg/formula/reduce.h"

namespace opreg::formula {

// Leaves the reduction of each column in the first row. It is pairwise, as one along a row is.
template <typename Operation, typename T>
__aicore__ inline void FoldRows(const AscendC::LocalTensor<T>& values, uint32_t rows, uint32_t pitch)
{
    for (uint32_t kept = (rows + 1) / 2; rows > 1; rows = kept, kept = (rows + 1) / 2) {
        const uint32_t count = (rows - kept) * pitch;
        if constexpr (sizeof(T) == 8) {
            for (uint32_t i = 0; i < count; ++i) {
                values.SetValue(i, Operation::Scalars(values.GetValue(i), values.GetValue(kept * pitch + i)));
            }
        } else {
            Operation::Tensors(values, values[kept * pitch], static_cast<int32_t>(count));
        }
    }
}

// Neighbouring cores that each reduce a part, and then exchange their totals through the workspace. All cores of the
// kernel meet at every exchange, so a team with one task fewer than another waits as often instead.
class Team {
public:
    // The workspace has two slots of `slotBytes` for each core.
    __aicore__ inline void Init(GM_ADDR workspace, int64_t parts, uint32_t slotBytes)
    {
        workspace_ = workspace;
        parts_ = parts;
        slotBytes_ = slotBytes;
    }

    __aicore__ inline int64_t Number() const { return AscendC::GetBlockIdx() / parts_; }
    __aicore__ inline int64_t Part() const { return AscendC::GetBlockIdx() % parts_; }

    // Gives every core of the team the reduction of their `count` totals, with the same bits.
    template <typename Operation, typename T>
    __aicore__ inline void Combine(const AscendC::LocalTensor<T>& totals, uint32_t count, Buffer& buffer)
    {
        if (parts_ == 1) {
            return;
        }
        // The slots alternate, as a slower core may still be reading those of the last exchange.
        const int64_t first = (exchanges_++ % 2 * AscendC::GetBlockNum() + Number() * parts_) * slotBytes_;
        AscendC::GlobalTensor<T> slots;
        slots.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(workspace_ + first));
        const uint32_t slot = slotBytes_ / sizeof(T);
        Synchronize<AscendC::HardEvent::V_MTE3>();
        AscendC::DataCopyPad(slots[Part() * slot], totals, RowCopy<T>(1, count, 0, 0, false));
        AscendC::SyncAll();

        const AscendC::LocalTensor<T> all = buffer.Get<T>();
        const uint32_t pitch = RoundUp<uint32_t>(count, BLOCK_BYTES / sizeof(T));
        const auto params = RowCopy<T>(static_cast<uint32_t>(parts_), count, slot, pitch, true);
        AscendC::DataCopyPad(all, slots, params, PadParams<Padding::ZEROS, T>(params.blockLen));
        Synchronize<AscendC::HardEvent::MTE2_V>();
        FoldRows<Operation>(all, static_cast<uint32_t>(parts_), pitch);
        AscendC::DataCopy(totals, all, pitch);
    }

    // Ends a kernel in which each task takes `exchanges`.
    __aicore__ inline void Finish(const RowTiling& tiling, int32_t exchanges) const
    {
        const bool shorter = parts_ > 1 && tiling.formerNum > 0 && Number() >= tiling.formerNum;
        for (int32_t i = 0; shorter && i < exchanges; ++i) {
            AscendC::SyncAll();
        }
    }

private:
    GM_ADDR workspace_;
    int64_t parts_;
    uint32_t slotBytes_;
    int64_t exchanges_ = 0;
};

// The first tile of a strip of columns, in a reduction along the first axis. A row's strips follow one another, so
// that they share its indices.
__aicore__ inline Tile FindStrip(const RowTiling& tiling, int64_t number)
{
    Tile tile;
    tile.axes = tiling.axes;
    tile.pitch = static_cast<uint32_t>(tiling.pitch);
    tile.rows = static_cast<uint32_t>(tiling.tileRows);
    tile.column = number % tiling.stripTiles * tiling.pitch;
    tile.index[0] = 0;
    int64_t outer = number / tiling.stripTiles;
    for (int64_t axis = 1; axis < tiling.axes; ++axis) {
        tile.index[axis] = outer % tiling.extents[axis];
        outer /= tiling.extents[axis];
    }
    return tile;
}

}  // namespace opreg::formula

#endif
