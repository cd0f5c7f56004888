// A copy of the stock Impl of the release, as `impl:` takes one.
#pragma once

#include "opreg_apace/exchange.h"
#include "opreg_apace/multiplier.h"
#include "opreg_apace/reducer.h"
#include "reduce_scatter_tiling_data.h"

namespace ReduceScatterFusion {

using namespace opreg::apace;

// The cube cores compute one tile of every rank's rows at a time, into a workspace with the window's slots. The vector
// cores send each rank its segment, and add up the segments that arrive.
template <class AType, class BType, class CType>
class ReduceScatterImpl {
public:
    __aicore__ inline ReduceScatterImpl(__gm__ CommContext* context, const Tensors& tensors,
                                        const ReduceScatterTilingData& tiling)
        : context_(context),
          tensors_(tensors),
          tiling_(tiling),
          pipeline_(tiling.pipeline),
          rank_(context->udmaCtx.rankId),
          ranks_(context->udmaCtx.rankSize),
          multiplier_(tiling.matmul, tensors.b, tensors.scaleB)
    {
    }

    __aicore__ inline void Run()
    {
        if ASCEND_IS_AIV {
            Communicate();
        }
        if ASCEND_IS_AIC {
            Compute();
        }
    }

private:
    // The rows of this rank's A from `row` on.
    __aicore__ inline Term Local(uint64_t row, uint32_t slice) const
    {
        return {tensors_.a + row * tiling_.matmul.k, tensors_.scaleA + row * tiling_.matmul.scaleK, slice};
    }

    __aicore__ inline GM_ADDR Output(uint64_t row) const { return tensors_.c + row * tiling_.matmul.n * sizeof(CType); }

    __aicore__ inline GM_ADDR Partial(const Tile& tile, uint32_t owner) const
    {
        return tensors_.workspace + tile.dataOffset + owner * tile.dataBytes;
    }

    __aicore__ inline void Compute()
    {
        for (uint32_t index = 0; index < pipeline_.tiles; ++index) {
            const Tile tile(pipeline_, ranks_, index);
            if (tile.reusesSlot) {
                AscendC::CrossCoreWaitFlag(tile.slot);
            }
            for (uint32_t owner = 0; owner < ranks_; ++owner) {
                OneTerm rows{Local(owner * pipeline_.rows + tile.firstRow, 0)};
                const uint64_t number = static_cast<uint64_t>(index) * ranks_ + owner;
                // The bias counts once, so each rank adds it to its own rows alone.
                multiplier_.Run({Partial(tile, owner), tile.rows, 1, owner == rank_ ? tensors_.bias : nullptr, number},
                                rows);
            }
            AscendC::CrossCoreSetFlag<PAIRED, PIPE_FIX>(tile.slot);
        }
    }

    __aicore__ inline void Communicate()
    {
        Exchange exchange(context_);
        Reducer<CType> reducer;
        for (uint32_t index = 0; index < pipeline_.tiles; ++index) {
            const Tile tile(pipeline_, ranks_, index);
            AscendC::CrossCoreWaitFlag(tile.slot);
            AscendC::SyncAll<true>();
            // The peer must be done with the slot. At the last tile's meeting, it was done with all tiles before that.
            if (index == 0 || pipeline_.slots == 1) {
                exchange.Meet();
            }
            exchange.Send(tile, Partial(tile, exchange.Peer()), nullptr);
            exchange.Meet();
            AscendC::SyncAll<true>();
            reducer.Run(Output(tile.firstRow), Slots(context_) + tile.dataOffset, Partial(tile, rank_),
                        tile.rows * tiling_.matmul.n, rank_, ranks_);
            if (tile.slotIsReused) {
                AscendC::SyncAll<true>();
                AscendC::CrossCoreSetFlag<PAIRED, PIPE_MTE3>(tile.slot);
            }
        }
        exchange.Finish();
    }

    __gm__ CommContext* context_;
    Tensors tensors_;
    const ReduceScatterTilingData& tiling_;
    const Pipeline& pipeline_;
    uint32_t rank_;
    uint32_t ranks_;
    Multiplier<AType, BType, CType> multiplier_;
};

}  // namespace ReduceScatterFusion
