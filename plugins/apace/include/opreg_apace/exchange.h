// The vector cores' side of a fused kernel: tiles go into the other ranks' windows. Core r serves rank r.
#pragma once

#include "apace_headers.h"
#include "opreg_apace/context.h"
#include "opreg_apace/tiling.h"

namespace opreg::apace {

// The cross-core mode that joins a block's cube core and its vector core.
constexpr uint8_t PAIRED = 2;

// One tile of the pipeline, and its place in a window.
struct Tile {
    __aicore__ inline Tile(const Pipeline& pipeline, uint32_t ranks, uint32_t index)
        : firstRow(index * pipeline.headRows),
          rows(index + 1 < pipeline.tiles ? pipeline.headRows : pipeline.rows - firstRow),
          dataBytes(rows * pipeline.rowBytes), scaleBytes(rows * pipeline.scaleBytes), slot(index % pipeline.slots),
          dataOffset(slot * pipeline.slotBytes), scaleOffset(dataOffset + ranks * dataBytes),
          reusesSlot(index >= pipeline.slots), slotIsReused(index + pipeline.slots < pipeline.tiles)
    {
    }

    uint64_t firstRow;
    uint64_t rows;
    uint64_t dataBytes;   // of one rank's segment
    uint64_t scaleBytes;
    uint32_t slot;
    uint64_t dataOffset;  // of rank 0's segment, from the first slot
    uint64_t scaleOffset;
    bool reusesSlot;
    bool slotIsReused;
};

// The first slot of this rank's own window.
__aicore__ inline GM_ADDR Slots(__gm__ CommContext* context)
{
    return reinterpret_cast<GM_ADDR>(context->udmaCtx.commBufferAddrs[context->udmaCtx.rankId]) + WINDOW_PREFIX;
}

class Exchange {
public:
    // It keeps the start of UB for itself.
    static constexpr uint32_t UB_BYTES = 3 * Apace::AivComm::COMM_WORKSPACE_SIZE;

    __aicore__ inline explicit Exchange(__gm__ CommContext* context)
        : context_(context), ranks_(context->udmaCtx.rankSize), peer_(static_cast<uint32_t>(AscendC::GetBlockIdx()))
    {
        barrier_.Init(Scratch(2), &context->ubmemCtx, ranks_, peer_);
    }

    // Whether this core has a rank to serve. All cores call the functions below, and the others skip them.
    __aicore__ inline bool Serves() const { return peer_ < ranks_; }
    __aicore__ inline uint32_t Peer() const { return peer_; }

    // Waits until the peer's core has come here too.
    __aicore__ inline void Meet() { barrier_.CrossDevice(); }

    // Writes this rank's segments of the tile into the peer's window, and waits until they have landed.
    // The peer may read them after the next Meet. A rank sends nothing to itself.
    __aicore__ inline void Send(const Tile& tile, GM_ADDR data, GM_ADDR scales)
    {
        if (!Serves()) {
            return;
        }
        if (tile.scaleBytes != 0) {
            Commit(scales_, scaleTiling_, Scratch(1), scales, tile.scaleBytes, tile.scaleOffset);
        }
        Commit(data_, dataTiling_, Scratch(0), data, tile.dataBytes, tile.dataOffset);
        // Both go through one channel, so one wait covers them.
        data_.Wait<Apace::AivComm::BARRIER_NONE>();
    }

    // The channels' state must leave the data cache before the next launch.
    __aicore__ inline void Finish()
    {
        if (Serves()) {
            data_.Finalize<Apace::AivComm::BARRIER_NONE>();
        }
        dcci(reinterpret_cast<__gm__ void*>(context_->udmaCtx.commBufferAddrs),
             static_cast<uint64_t>(AscendC::CacheLine::ENTIRE_DATA_CACHE), static_cast<uint64_t>(AscendC::DcciDst::CACHELINE_OUT));
    }

private:
    using Put = Apace::AivComm::CollectiveComm<Apace::AivComm::CommCollectiveOp::AllToAll, Apace::AivComm::CommMode::PUT,
                                               uint8_t, Apace::AivComm::TeamBarrier>;

    __aicore__ inline static __ubuf__ uint8_t* Scratch(uint32_t index)
    {
        return AscendC::Te::MakeMemPtr<AscendC::Te::Location::UB, uint8_t>(index * Apace::AivComm::COMM_WORKSPACE_SIZE).Get();
    }

    // Each tile is a collective of its own: apace's revisions place a second tile differently, and the first alike.
    __aicore__ inline void Commit(Put& put, CommTilingData& tiling, __ubuf__ uint8_t* scratch, GM_ADDR source, uint64_t bytes,
                                  uint64_t offset)
    {
        tiling.splitAxisTileSize = 1;
        tiling.splitAxisTileCnt = 1;
        tiling.nonSplitAxisSize = bytes;
        // The collective reads the peer's segment at `peer * bytes` from the address that it is given.
        put.Init<Apace::AivComm::BARRIER_NONE>(&context_->udmaCtx, barrier_, tiling, source - peer_ * bytes, scratch, ranks_,
                                               peer_, WINDOW_PREFIX + offset);
        put.Commit();
    }

    __gm__ CommContext* context_;
    uint32_t ranks_;
    uint32_t peer_;
    Apace::AivComm::TeamBarrier barrier_;
    CommTilingData dataTiling_;
    CommTilingData scaleTiling_;
    Put data_;
    Put scales_;
};

}  // namespace opreg::apace
