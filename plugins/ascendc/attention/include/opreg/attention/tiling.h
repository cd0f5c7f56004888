// How a call of attention is cut into tasks. This is host code, but for the struct that the kernels take.
//
// A unit defines a struct, which the templates take as `Config`:
//
//   T, SIZE         the type of the data, and its size for host code, which may not use bfloat16_t
//   Args            the operator's arguments
//   Formula         what changes the scores after scaling: see scores.h
//   Slopes          for the gradient, the same with its derivatives: see backward.h
//   PAGED, CAUSAL   whether the keys lie in a cache of blocks, and whether a query sees only those up to its own
//   D               the head size
//   ROWS, KEYS      the most queries of a task, and the most keys of one of its steps
//   SLAB            the rows that a vector core works on at once
//   BASE, BASE_K    the most rows or columns, and the most terms, of one Mmad
//   CORES           the cube cores of the SoC
#ifndef OPREG_ATTENTION_TILING_H
#define OPREG_ATTENTION_TILING_H

#include <math.h>
#include <stdint.h>

#include "opreg/operator.h"

namespace opreg::kinds::attention {

// A tile is some queries of one head, or all the queries of several heads that share a key head. Either way its rows
// are adjacent in `query`. A task is one tile against one split of the keys.
struct Tiling {
    int64_t batch;
    int64_t kvHeads;
    int64_t group;
    int64_t qLen;
    int64_t kvLen;
    int64_t tileHeads;
    int64_t tileQueries;
    int64_t tiles;
    int64_t splits;
    int64_t rows;
    int64_t blocks;
    int64_t blockSize;
    int64_t maxBlocks;
    float scale;
};

// The splits with which the busiest core takes the fewest steps. Starting a task costs about one step, and so does the
// merge. There are none once every core has a tile, which bounds the workspace.
inline int64_t ChooseSplits(int64_t tiles, int64_t steps, int64_t cores)
{
    const auto cost = [&](int64_t splits) {
        return opreg::CeilDiv(tiles * splits, cores) * (opreg::CeilDiv(steps, splits) + 1) + (splits > 1 ? 1 : 0);
    };
    int64_t best = 1;
    for (int64_t splits = 2; tiles < cores && splits <= cores; ++splits) {
        best = cost(splits) < cost(best) ? splits : best;
    }
    return best;
}

template <typename Config>
Tiling MakeTiling(const typename Config::Args& args)
{
    Tiling tiling{};
    if constexpr (Config::PAGED) {
        tiling.qLen = 1;
        tiling.kvLen = args.max_blocks * args.block_size;
        tiling.blocks = args.blocks;
        tiling.blockSize = args.block_size;
        tiling.maxBlocks = args.max_blocks;
    } else {
        tiling.qLen = args.q_len;
        tiling.kvLen = args.kv_len;
    }
    tiling.batch = args.batch;
    tiling.kvHeads = args.kv_heads;
    tiling.group = args.heads / args.kv_heads;
    tiling.rows = args.batch * args.heads * tiling.qLen;
    tiling.tileQueries = opreg::Max(opreg::Min(tiling.qLen, Config::ROWS), 1);
    tiling.tileHeads = opreg::Min(tiling.group, Config::ROWS / tiling.tileQueries);
    tiling.tiles = args.batch * args.kv_heads * opreg::CeilDiv(tiling.group, tiling.tileHeads) *
                   opreg::CeilDiv(tiling.qLen, tiling.tileQueries);
    tiling.splits = ChooseSplits(tiling.tiles, opreg::CeilDiv(tiling.kvLen, Config::KEYS), Config::CORES);
    tiling.scale = static_cast<float>(args.scale != 0 ? args.scale : 1 / sqrt(static_cast<double>(Config::D)));
    return tiling;
}

template <typename Config>
uint32_t MixedBlocks(const Tiling& tiling)
{
    return opreg::Min(tiling.tiles * tiling.splits, Config::CORES);
}

template <typename Config>
uint32_t VectorBlocks(int64_t items)
{
    return opreg::Min(items, 2 * Config::CORES);
}

// Cuts one workspace into parts that start on cache lines.
class Parts {
public:
    // Gives the new part's offset.
    int64_t Add(int64_t bytes)
    {
        const int64_t offset = bytes_;
        bytes_ += opreg::CeilDiv(bytes, LINE) * LINE;
        return offset;
    }

    // Null, with the reason in the call's message, if the memory cannot be had.
    uint8_t* Allocate(const opreg::Context& context) const
    {
        uint8_t* memory = context.Workspace(bytes_);
        if (memory == nullptr) {
            context.Refuse("no device memory for a workspace of %ld bytes", bytes_);
        }
        return memory;
    }

private:
    static constexpr int64_t LINE = 512;
    int64_t bytes_ = 0;
};

// The operator's own conditions cover the rest. This one holds even for a variant that is forced.
template <typename Config>
int32_t Check(const typename Config::Args& args)
{
    if (args.d != Config::D) {
        return args.context.Refuse("the head size is %ld, and this variant takes %ld", args.d, Config::D);
    }
    return OPREG_OK;
}

}  // namespace opreg::kinds::attention

#endif
