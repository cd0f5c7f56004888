// The stand-in's device side of apace: the barrier between ranks, and the all-to-all that puts.
#pragma once

#include "apace_standin/context.h"
#include "kernel_operator.h"

// The model has no data cache.
inline void dcci(void*, uint64_t, uint64_t) {}

struct CommTilingData {
    uint64_t splitAxisTileSize = 0, splitAxisTileCnt = 0, splitAxisTailSize = 0, splitAxisTailCnt = 0, nonSplitAxisSize = 0;
};

namespace Apace::AivComm {

constexpr uint8_t BARRIER_NONE = 0, BARRIER_DEVICE = 1, BARRIER_CORE = 2, BARRIER_BOTH = 3;

// `jobs` vector cores take part, and job j meets the ranks j, j + jobs and so on.
class TeamBarrier {
public:
    void Init(uint8_t*, CommUbmemContext* context, uint32_t jobs, uint32_t job, OPREG_SITE)
    {
        const int64_t cores = AscendC::GetBlockNum() * AscendC::GetTaskRatio();
        if (jobs > cores) {
            opreg::host::Fail({"TeamBarrier::Init", site}, opreg::host::Rule::Deadlock,
                              "has %u jobs, and the launch only %ld vector cores", jobs, cores);
        }
        context_ = context, jobs_ = jobs, job_ = job;
        if (TakesPart()) {
            Standin::Serve({"TeamBarrier::Init", site}, context->link, job, jobs);
        }
    }

    void CrossDevice(OPREG_SITE)
    {
        if (TakesPart()) {
            Standin::Meet({"CrossDevice", site}, context_->link, job_, jobs_);
        }
    }

    void CrossCore(OPREG_SITE)
    {
        if (TakesPart() && job_ != AscendC::GetBlockIdx()) {
            opreg::host::Fail({"CrossCore", site}, opreg::host::Rule::Unsupported, "the stand-in needs job j on core j");
        }
        if (TakesPart()) {
            opreg::host::SyncCores({"CrossCore", site}, true, jobs_);
        }
    }

private:
    bool TakesPart() const { return g_coreType == AscendC::AIV && job_ < jobs_; }

    CommUbmemContext* context_ = nullptr;
    uint32_t jobs_ = 0, job_ = 0;
};

enum class CommCollectiveOp { AllToAll, AllGather, ReduceScatter };
enum class CommMode { GET, PUT };

// The source holds a chunk for each rank, and each Commit sends the next tile of the chunks that this job serves.
template <CommCollectiveOp operation, CommMode mode, class Element, class Barrier>
class CollectiveComm {
    static_assert(operation == CommCollectiveOp::AllToAll && mode == CommMode::PUT, "the stand-in has only AllToAll with PUT");

public:
    template <uint8_t barriers = BARRIER_BOTH>
    void Init(CommUdmaContext* context, Barrier& barrier, const CommTilingData& tiling, GM_ADDR source, uint8_t*, uint32_t jobs,
              uint32_t job, uint64_t windowOffset = 0, OPREG_SITE)
    {
        const uint32_t share = (context->rankSize + jobs - 1) / jobs;
        context_ = context, barrier_ = barrier, tiling_ = &tiling, source_ = source, offset_ = windowOffset, tile_ = sent_ = 0;
        first_ = job * share, end_ = AscendC::Std::min(first_ + share, context->rankSize);
        Synchronize(barriers, site);
    }

    // The `core/` generation puts a tile of every rank at `slot`. `block/` keeps each rank's chunk whole.
    template <uint8_t = BARRIER_BOTH>
    void Commit(uint64_t slot = 0, OPREG_SITE)
    {
        const auto& [headRows, heads, tailRows, tails, width] = *tiling_;
        const uint64_t row = width * sizeof(Element), chunk = (headRows * heads + tailRows * tails) * row;
        const uint64_t bytes = tile_ >= heads + tails ? 0 : (tile_ < heads ? headRows : tailRows) * row;
        const uint64_t rank = context_->rankId;
        const uint64_t place = APACE_STANDIN_HAS_SLOTS ? slot + rank * AscendC::Std::max(headRows, tailRows) * row : rank * chunk + sent_;
        for (uint32_t peer = first_; peer < end_ && bytes != 0; ++peer) {
            if (peer != rank) {
                Standin::Put({"Commit", site}, context_->link, peer, offset_ + place, source_ + peer * chunk + sent_, bytes);
            }
        }
        ++tile_, sent_ += bytes;
    }

    template <uint8_t barriers = BARRIER_BOTH>
    void Wait(OPREG_SITE)
    {
        for (uint32_t peer = first_; peer < end_; ++peer) {
            Standin::Drain(context_->link, peer);
            Synchronize(barriers, site);
        }
    }

    template <uint8_t = BARRIER_BOTH>
    void Finalize() {}

private:
    void Synchronize(uint8_t barriers, opreg::host::Site site)
    {
        if (barriers & BARRIER_DEVICE) {
            barrier_.CrossDevice(site);
        }
        if (barriers & BARRIER_CORE) {
            barrier_.CrossCore(site);
        }
    }

    CommUdmaContext* context_ = nullptr;
    Barrier barrier_;
    const CommTilingData* tiling_ = nullptr;
    GM_ADDR source_ = nullptr;
    uint64_t offset_ = 0, tile_ = 0, sent_ = 0;
    uint32_t first_ = 0, end_ = 0;
};

}  // namespace Apace::AivComm
