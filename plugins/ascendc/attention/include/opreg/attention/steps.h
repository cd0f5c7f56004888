// The steps of one block. Its cube core and both its vector cores walk the same sequence, each for itself.
#ifndef OPREG_ATTENTION_STEPS_H
#define OPREG_ATTENTION_STEPS_H

#include "opreg/kinds/device.h"
#include "opreg/attention/tiling.h"

namespace opreg::kinds::attention {

// Consecutive steps use different halves of the block's scratch and different flags, so that the cube can work on
// one while the vector cores work on the other.
constexpr int64_t SLOTS = 2;
// The first of each pair of cross-core flags, named for what is ready.
constexpr uint16_t SCORES_FLAG = 0;
constexpr uint16_t WEIGHTS_FLAG = 2;
constexpr uint16_t PRODUCTS_FLAG = 4;
// The mode of a flag between a cube core and its two vector cores.
constexpr uint8_t WITHIN_BLOCK = 2;

// Keys that lie evenly spaced in memory. `offset` is the first one's, in elements.
struct Run {
    int64_t offset;
    int64_t keys;
};

// Enough for a whole step in blocks of 16 keys. Smaller blocks that lie apart make shorter steps.
constexpr int64_t MOST_RUNS = 16;

// A tile's rows against at most KEYS adjacent keys. A task without keys has one step, with none.
struct Step {
    int64_t batch = 0;
    int64_t kvHead = 0;
    int64_t head = 0;     // of the first row
    int64_t query = 0;    // the first row's index in its head
    int64_t queries = 0;  // rows of each head
    int64_t row = 0;      // the first, among all those of `query`
    int64_t rows = 0;
    int64_t split = 0;
    int64_t length = 0;  // of the whole sequence of keys
    int64_t key = 0;
    int64_t keys = 0;
    int64_t runCount = 0;
    Run runs[MOST_RUNS] = {};  // where those keys lie: in one run, unless they are paged
    uint16_t slot = 0;
    bool first = false;  // of its task
    bool last = true;

    __aicore__ inline int64_t HeadOf(int64_t index) const { return head + index / queries; }
    __aicore__ inline int64_t QueryOf(int64_t index) const { return query + index % queries; }
};

template <typename Config>
class Walk {
public:
    // Only a paged call has a table and lengths.
    __aicore__ inline Walk(const Tiling& tiling, int64_t block, GM_ADDR table = nullptr, GM_ADDR lengths = nullptr)
        : tiling_(tiling), block_(block)
    {
        if constexpr (Config::PAGED) {
            table_ = Global<int32_t>(table);
            lengths_ = Global<int32_t>(lengths);
        }
    }

    // Turns the last step into the next, if there is one. Start with a Step as it is constructed.
    __aicore__ inline bool Next(Step& step)
    {
        step.first = step.last;
        if (step.first && !StartTask(step)) {
            return false;
        }
        step.slot = (step.slot + 1) % SLOTS;
        step.key = next_;
        const int64_t end = Min(next_ + Config::KEYS, end_);
        if constexpr (Config::PAGED) {
            TakeBlocks(step, end);
        } else {
            const int64_t sequence = step.batch * tiling_.kvHeads + step.kvHead;
            step.runs[0] = {(sequence * tiling_.kvLen + next_) * Config::D, end - next_};
            step.runCount = 1;
            next_ = end;
        }
        step.keys = next_ - step.key;
        SkipMissing(step);
        step.last = next_ == end_;
        return true;
    }

    // The elements from one key, or value, to the next.
    __aicore__ inline int64_t Pitch() const { return Config::PAGED ? tiling_.kvHeads * Config::D : Config::D; }

private:
    __aicore__ inline bool StartTask(Step& step)
    {
        // Every other round is dealt backwards, so a core that had a long task gets a short one.
        const int64_t blocks = GetBlockNum();
        const int64_t task = round_ * blocks + (round_ % 2 == 0 ? block_ : blocks - 1 - block_);
        ++round_;
        if (task >= tiling_.tiles * tiling_.splits) {
            return false;
        }
        PlaceTile(step, task / tiling_.splits);
        step.split = task % tiling_.splits;
        step.length = tiling_.kvLen;
        if constexpr (Config::PAGED) {
            step.length = Min(Max(lengths_.GetValue(step.batch), 0), tiling_.kvLen);
        }
        // No row of the tile sees further than its last query does.
        const int64_t later = Config::CAUSAL ? tiling_.qLen - step.query - step.queries : 0;
        const int64_t seen = Max(step.length - later, 0);
        const int64_t steps = CeilDiv(seen, Config::KEYS);
        end_ = Min(steps * (step.split + 1) / tiling_.splits * Config::KEYS, seen);
        next_ = Min(steps * step.split / tiling_.splits * Config::KEYS, end_);
        SkipMissing(step);
        return true;
    }

    // Within a sequence the last queries come first, since causal tiles grow along a head. Tiles that run at the same
    // time are then of one size, and find their keys in L2.
    __aicore__ inline void PlaceTile(Step& step, int64_t tile) const
    {
        const int64_t alongQueries = CeilDiv(tiling_.qLen, tiling_.tileQueries);
        const int64_t alongGroup = CeilDiv(tiling_.group, tiling_.tileHeads);
        const int64_t alongHeads = alongGroup * tiling_.kvHeads;
        const int64_t member = tile % alongGroup * tiling_.tileHeads;
        step.batch = tile / alongHeads / alongQueries;
        step.kvHead = tile % alongHeads / alongGroup;
        step.head = step.kvHead * tiling_.group + member;
        step.query = (alongQueries - 1 - tile / alongHeads % alongQueries) * tiling_.tileQueries;
        step.queries = Min(tiling_.tileQueries, tiling_.qLen - step.query);
        step.row = (step.batch * tiling_.kvHeads * tiling_.group + step.head) * tiling_.qLen + step.query;
        step.rows = Min(tiling_.tileHeads, tiling_.group - member) * step.queries;
    }

    // Takes keys up to `end`, or to the first that is missing. Blocks that are neighbours in the cache form one run.
    __aicore__ inline void TakeBlocks(Step& step, int64_t end)
    {
        const int64_t size = tiling_.blockSize;
        step.runCount = 0;
        for (int64_t entry = next_ / Max(size, 1); next_ < end; ++entry) {
            const int64_t block = BlockOf(step, entry);
            if (!InCache(block)) {
                return;
            }
            const int64_t offset = (block * size + next_ - entry * size) * Pitch() + step.kvHead * Config::D;
            const int64_t keys = Min((entry + 1) * size, end) - next_;
            Run& last = step.runs[Max(step.runCount - 1, 0)];
            if (step.runCount > 0 && last.offset + last.keys * Pitch() == offset) {
                last.keys += keys;
            } else if (step.runCount < MOST_RUNS) {
                step.runs[step.runCount++] = {offset, keys};
            } else {
                return;
            }
            next_ += keys;
        }
    }

    // A key is missing if the table's entry for it is no block of the cache. No step holds such a key, and no address
    // is formed from such an entry.
    __aicore__ inline void SkipMissing([[maybe_unused]] const Step& step)
    {
        if constexpr (Config::PAGED) {
            while (next_ < end_ && !InCache(BlockOf(step, next_ / tiling_.blockSize))) {
                next_ = Min((next_ / tiling_.blockSize + 1) * tiling_.blockSize, end_);
            }
        }
    }

    __aicore__ inline int64_t BlockOf(const Step& step, int64_t entry) const
    {
        return table_.GetValue(step.batch * tiling_.maxBlocks + entry);
    }

    __aicore__ inline bool InCache(int64_t block) const { return block >= 0 && block < tiling_.blocks; }

    const Tiling& tiling_;
    GlobalTensor<int32_t> table_;
    GlobalTensor<int32_t> lengths_;
    int64_t block_;
    int64_t round_ = 0;
    int64_t next_ = 0;
    int64_t end_ = 0;
};

// The rows of a step that fall to this vector core.
struct OwnRows {
    __aicore__ inline explicit OwnRows(const Step& step)
        : begin(GetSubBlockIdx() * CeilDiv(step.rows, 2)), end(Min(begin + CeilDiv(step.rows, 2), step.rows))
    {
    }

    int64_t begin;
    int64_t end;
};

// A vector core's answer to the cube's scores.
__aicore__ inline void AnnounceWeights(const Step& step)
{
    const OwnRows own(step);
    if (own.begin == own.end) {
        // On a 950 a wait holds up only its own pipe, and without rows nothing else puts this flag behind it.
        PipeBarrier<PIPE_ALL>();
    }
    CrossCoreSetFlag<WITHIN_BLOCK, PIPE_MTE3>(WEIGHTS_FLAG + step.slot);
}

}  // namespace opreg::kinds::attention

#endif
