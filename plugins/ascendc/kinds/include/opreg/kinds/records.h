// Sorting of records, within a tile and across tiles, for sort, topk and scatter_add.
#ifndef OPREG_KINDS_RECORDS_H
#define OPREG_KINDS_RECORDS_H

#include "opreg/kinds/device.h"
#include "opreg/kinds/host.h"

namespace opreg::kinds {

// The sorting unit orders records of a float key and 32 bits of payload: largest key first, ties in their given order.
constexpr int64_t RECORD = 2;  // floats
constexpr int64_t WAYS = 4;    // lists that MrgSort merges at once
constexpr int64_t MERGE_TILE = TILE / 2;

// Sorts rows of records that fit in UB.
class TileSorter {
public:
    __aicore__ inline explicit TileSorter(TPipe& pipe)
        : front_(Reserve<float>(pipe, RECORD * TILE)), back_(Reserve<float>(pipe, RECORD * TILE))
    {
    }

    // `length` is a multiple of 32. The result lasts until the next call.
    __aicore__ inline LocalTensor<float> Sort(const LocalTensor<float>& keys, const LocalTensor<int32_t>& payloads,
                                              int64_t rows, int64_t length)
    {
        LocalTensor<float> from = front_;
        LocalTensor<float> to = back_;
        Sort32(from, keys, As<uint32_t>(payloads), rows * length / 32);
        for (int64_t run = 32; run < length; run *= WAYS) {
            if (length % (WAYS * run) == 0) {
                Merge(to, from, run, WAYS * run, rows * length / (WAYS * run));
            } else {
                for (int64_t row = 0; row < rows; ++row) {
                    for (int64_t first = 0; first < length; first += WAYS * run) {
                        const int64_t at = RECORD * (row * length + first);
                        Merge(to[at], from[at], run, Min(WAYS * run, length - first), 1);
                    }
                }
            }
            const LocalTensor<float> merged = to;
            to = from;
            from = merged;
        }
        return from;
    }

private:
    __aicore__ inline void Merge(const LocalTensor<float>& to, const LocalTensor<float>& from, int64_t run,
                                 int64_t count, int64_t repeats)
    {
        const int64_t ways = CeilDiv(count, run);
        if (ways == 1) {
            Convert(to, from, RECORD * count);
            return;
        }
        uint16_t lengths[WAYS];
        for (int64_t way = 0; way < WAYS; ++way) {
            lengths[way] = Max(0, Min(run, count - way * run));
        }
        const MrgSortSrcList<float> lists(from, from[RECORD * run], from[RECORD * run * Min(2, ways - 1)],
                                          from[RECORD * run * (ways - 1)]);
        MrgSort(to, lists, MrgSort4Info(lengths, false, (1 << ways) - 1, repeats));
    }

    LocalTensor<float> front_;
    LocalTensor<float> back_;
};

// How many of `count` sorted records have a key above `key`.
__aicore__ inline int64_t CountAbove(const GlobalTensor<float>& records, int64_t count, float key)
{
    int64_t low = 0;
    while (low < count) {
        const int64_t middle = (low + count) / 2;
        if (records.GetValue(RECORD * middle) > key) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

struct MergeTiling {
    int64_t rows;
    int64_t length;
    int64_t span;   // records from the start of one sorted run to the next
    int64_t keep;   // records of a run that matter
    int64_t parts;  // cores that share the merging of four runs
};

// Merges each four sorted runs of a row into one.
class RunMerger {
public:
    __aicore__ inline RunMerger(TPipe& pipe, const MergeTiling& tiling) : t_(tiling)
    {
        pipe.InitBuffer(in_, 1, WAYS * MERGE_TILE * RECORD * sizeof(float));
        pipe.InitBuffer(out_, 2, WAYS * MERGE_TILE * RECORD * sizeof(float));
    }

    // `count` records of the row lie at and after `from`.
    __aicore__ inline void Merge(const GlobalTensor<float>& from, const GlobalTensor<float>& to, int64_t count,
                                 int64_t part)
    {
        int64_t begins[WAYS];
        int64_t ends[WAYS];
        int64_t done = Cut(from, count, part, begins);
        const int64_t last = Min(t_.keep, Cut(from, count, part + 1, ends));
        while (done < last) {
            const LocalTensor<float> heads = in_.AllocTensor<float>();
            int64_t live[WAYS];
            uint16_t lengths[WAYS] = {};
            int64_t ways = 0;
            for (int64_t way = 0; way < WAYS; ++way) {
                if (begins[way] < ends[way]) {
                    lengths[ways] = Min(MERGE_TILE, ends[way] - begins[way]);
                    Load(heads[RECORD * MERGE_TILE * ways], from[RECORD * (way * t_.span + begins[way])],
                         RECORD * lengths[ways]);
                    live[ways++] = way;
                }
            }
            in_.EnQue(heads);
            LocalTensor<float> loaded = in_.DeQue<float>();
            const LocalTensor<float> merged = out_.AllocTensor<float>();
            uint32_t taken[WAYS] = {lengths[0]};
            if (ways == 1) {
                Convert(merged, loaded, RECORD * lengths[0]);
            } else {
                // It stops when a list runs out, since that list's next records may be due before the others'.
                const int64_t pitch = RECORD * MERGE_TILE;
                const MrgSortSrcList<float> lists(loaded, loaded[pitch], loaded[2 * pitch], loaded[3 * pitch]);
                MrgSort<float, true>(merged, lists, lengths, taken, (1 << ways) - 1, 1);
            }
            in_.FreeTensor(loaded);
            int64_t total = 0;
            for (int64_t i = 0; i < ways; ++i) {
                begins[live[i]] += taken[i];
                total += taken[i];
            }
            CopyOut(out_, to[RECORD * done], merged, RECORD * Min(total, last - done));
            done += total;
        }
    }

private:
    // Where a part begins in each run, and their sum. The first run is cut evenly, and the others at its keys.
    __aicore__ inline int64_t Cut(const GlobalTensor<float>& from, int64_t count, int64_t part,
                                  int64_t (&cuts)[WAYS]) const
    {
        int64_t sum = 0;
        for (int64_t way = 0; way < WAYS; ++way) {
            const int64_t length = Max(0, Min(Min(t_.span, t_.keep), count - way * t_.span));
            if (way == 0 || length == 0 || part == 0 || part == t_.parts) {
                cuts[way] = length * part / t_.parts;
            } else {
                cuts[way] = CountAbove(from[RECORD * way * t_.span], length, from.GetValue(RECORD * cuts[0]));
            }
            sum += cuts[way];
        }
        return sum;
    }

    const MergeTiling t_;
    InQueue in_;
    OutQueue out_;
};

template <typename Config>
__global__ __vector__ void MergeKernel(GM_ADDR from, GM_ADDR to, MergeTiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    RunMerger merger(pipe, t);
    const int64_t groups = CeilDiv(t.length, WAYS * t.span);
    const CoreRange range(t.rows * groups * t.parts);
    for (int64_t item = range.begin; item < range.end; ++item) {
        const int64_t first = item / t.parts % groups * WAYS * t.span;
        const int64_t at = RECORD * (item / (t.parts * groups) * t.length + first);
        merger.Merge(Global<float>(from)[at], Global<float>(to)[at], t.length - first, item % t.parts);
    }
}

// Merges the sorted runs of every row, and gives the memory in which each row starts with its first `keep` records.
template <typename Config>
uint8_t* MergeRuns(Job& job, uint8_t* runs, int64_t rows, int64_t length, int64_t span, int64_t keep)
{
    // A part begins with scalar searches, which this many records repay.
    constexpr int64_t MIN_PART = 8 * TILE;
    uint8_t* spare = span < length ? job.Workspace(rows * length * RECORD * sizeof(float)) : nullptr;
    for (; span < length && job.Ok(); span *= WAYS) {
        const int64_t groups = rows * opreg::CeilDiv(length, WAYS * span);
        const int64_t parts = opreg::Max(1, opreg::Min(job.cores / groups, opreg::Min(WAYS * span, keep) / MIN_PART));
        const MergeTiling tiling{rows, length, span, keep, parts};
        MergeKernel<Config><<<job.Blocks(groups * parts), nullptr, job.Stream()>>>(runs, spare, tiling);
        uint8_t* merged = spare;
        spare = runs;
        runs = merged;
    }
    return runs;
}

}  // namespace opreg::kinds

#endif
