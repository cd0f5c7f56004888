// scatter_add.
//
// The vector unit can gather, but not scatter with repeated addresses. So the addends are sorted by their target,
// and then each element of the output searches for its own. No atomics are needed, and the result is repeatable.
#ifndef OPREG_KINDS_SCATTER_ADD_H
#define OPREG_KINDS_SCATTER_ADD_H

#include "opreg/kinds/corner.h"
#include "opreg/kinds/indices.h"
#include "opreg/kinds/records.h"

namespace opreg::kinds::scatter_add {

// The type in which addends are summed.
template <typename T>
struct SumOf {
    using Type = float;
};

template <>
struct SumOf<int32_t> {
    using Type = int32_t;
};

// A target's key has the bits of KEY_TOP - offset: a normal float, which sorts in the order of the offsets.
constexpr int32_t KEY_TOP = 0x60000000;
// An addend that is dropped sorts after every target's, and before the padding.
constexpr int32_t KEY_DROPPED = KEY_TOP - MAX_SORTED - 2 * TILE;

struct Tiling {
    int64_t slabs;       // the product of index's axes before dim
    int64_t length;      // the input's extent on dim
    int64_t picks;       // index's extent on dim
    int64_t inner;       // the product of index's axes after dim
    int64_t groupSlabs;  // slabs that are sorted together, as they fit one tile
    int64_t span;        // addends in a sorted run
    int64_t tileLength;  // output elements in a tile
};

// Sorts runs of addends by their offset in the group's output.
template <typename Config>
__global__ __vector__ void RunsKernel(GM_ADDR index, GM_ADDR src, GM_ADDR runs, GM_ADDR statuses, Tiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    using T = typename Config::T;
    using Sum = typename SumOf<T>::Type;
    TPipe pipe;
    TileSorter sorter(pipe);
    IndexReader<Config::CHECKS_INDICES> indices(pipe, index, t.length);
    InQueue in;
    OutQueue out;
    pipe.InitBuffer(in, 2, TILE * sizeof(T));
    pipe.InitBuffer(out, 2, TILE * RECORD * sizeof(float));
    const LocalTensor<int32_t> offsets = Reserve<int32_t>(pipe, TILE);
    const LocalTensor<int32_t> bases = Reserve<int32_t>(pipe, TILE);
    Tabulate(bases, offsets, t.span, {{t.inner, 1}, {t.picks, 0}, {t.groupSlabs, t.length * t.inner}});

    const int64_t slabSize = t.picks * t.inner;
    const int64_t parts = CeilDiv(t.groupSlabs * slabSize, t.span);
    const CoreRange range(CeilDiv(t.slabs, t.groupSlabs) * parts);
    for (int64_t tile = range.begin; tile < range.end; ++tile) {
        const int64_t slab = tile / parts * t.groupSlabs;
        const int64_t first = tile % parts * t.span;
        const int64_t count = Min(t.span, Min(t.groupSlabs, t.slabs - slab) * slabSize - first);
        const int64_t lanes = AlignUp(count, 32);
        const int64_t at = slab * slabSize + first;
        indices.Read(offsets, at, count);
        Muls(offsets, offsets, static_cast<int32_t>(t.inner), count);
        Add(offsets, offsets, bases, count);
        if (t.inner > t.span) {
            // The run starts at any column, and may pass the last one once.
            const int32_t column = first % t.inner;
            Adds(offsets, offsets, column, count);
            Adds(indices.low, bases, static_cast<int32_t>(column + 1 - t.inner), count);
            ClampIndices(indices.low, indices.low, 1, count);
            Muls(indices.low, indices.low, static_cast<int32_t>(t.inner), count);
            Sub(offsets, offsets, indices.low, count);
        }
        Muls(offsets, offsets, -1, count);
        Duplicate(indices.low, 0, lanes);
        Adds(indices.low, offsets, KEY_TOP, count);
        if constexpr (!Config::CHECKS_INDICES) {
            Mul(indices.low, indices.low, indices.high, count);
            Maxs(indices.low, indices.low, KEY_DROPPED, count);
        }

        LocalTensor<T> addends = CopyIn(in, Global<T>(src)[at], count);
        Duplicate(indices.high, 0, lanes);
        Convert(As<Sum>(indices.high), addends, count);
        in.FreeTensor(addends);
        const LocalTensor<float> run = out.AllocTensor<float>();
        Convert(run, sorter.Sort(As<float>(indices.low), indices.high, 1, lanes), RECORD * count);
        CopyOut(out, Global<float>(runs)[RECORD * at], run, RECORD * count);
    }
    if constexpr (Config::CHECKS_INDICES) {
        WriteStatus(pipe, statuses, indices.outOfRange);
    }
}

// Adds sorted addends to tiles of the input.
template <typename T>
class Accumulator {
    using Sum = typename SumOf<T>::Type;

public:
    __aicore__ inline Accumulator(TPipe& pipe, const Tiling& tiling) : t_(tiling)
    {
        pipe.InitBuffer(records_, 2, TILE * RECORD * sizeof(float));
        pipe.InitBuffer(in_, 2, TILE * sizeof(T));
        pipe.InitBuffer(out_, 2, TILE * sizeof(T));
        totals_ = Reserve<Sum>(pipe, TILE);
        targets_ = Reserve<int32_t>(pipe, TILE);
        keys_ = Reserve<float>(pipe, TILE);
        sums_ = Reserve<Sum>(pipe, TILE);
        steps_ = Reserve<int32_t>(pipe, TILE);
        places_ = Reserve<int32_t>(pipe, TILE);
        probes_ = Reserve<float>(pipe, TILE);
        mask_ = Reserve<uint8_t>(pipe, TILE / 8);
        CreateVecIndex(steps_, 0, TILE);
        Muls(steps_, steps_, 4, TILE);
        Duplicate(probes_, 0.0f, TILE);
    }

    __aicore__ inline void Run(const GlobalTensor<T>& input, const GlobalTensor<float>& sorted,
                               const GlobalTensor<T>& out)
    {
        const int64_t parts = CeilDiv(t_.groupSlabs * t_.length * t_.inner, t_.tileLength);
        const CoreRange range(CeilDiv(t_.slabs, t_.groupSlabs) * parts);
        int64_t end = 0;
        for (int64_t tile = range.begin; tile < range.end; ++tile) {
            const int64_t slab = tile / parts * t_.groupSlabs;
            const int64_t slabs = Min(t_.groupSlabs, t_.slabs - slab);
            const int64_t first = tile % parts * t_.tileLength;
            const int64_t count = Min(t_.tileLength, slabs * t_.length * t_.inner - first);
            const int64_t at = slab * t_.length * t_.inner + first;
            const GlobalTensor<float> records = sorted[RECORD * slab * t_.picks * t_.inner];
            const int64_t addends = slabs * t_.picks * t_.inner;
            // A tile's addends begin where the previous tile's ended.
            int64_t begin = 0;
            if (first > 0) {
                begin = tile > range.begin ? end : CountAbove(records, addends, KeyOf(first));
            }
            end = tile % parts == parts - 1 ? addends : CountAbove(records, addends, KeyOf(first + count));

            LocalTensor<T> start = CopyIn(in_, input[at], count);
            Convert(totals_, start, count);
            in_.FreeTensor(start);
            ShiftRight(targets_, steps_, 2, AlignUp(count, REPEAT));
            Muls(targets_, targets_, -1, AlignUp(count, REPEAT));
            Adds(targets_, targets_, static_cast<int32_t>(KEY_TOP - first), AlignUp(count, REPEAT));
            for (int64_t next = begin; next < end; next += TILE) {
                const int64_t found = Min(TILE, end - next);
                Unpack(records[RECORD * next], found);
                SumEqualKeys(found);
                Collect(found, count);
            }
            const LocalTensor<T> result = out_.AllocTensor<T>();
            Convert(result, totals_, count);
            CopyOut(out_, out[at], result, count);
        }
    }

private:
    __aicore__ inline static float KeyOf(int64_t offset)
    {
        return __builtin_bit_cast(float, static_cast<int32_t>(KEY_TOP - offset));
    }

    // The keys past `count` are 0, below any target's.
    __aicore__ inline void Unpack(const GlobalTensor<float>& from, int64_t count)
    {
        LocalTensor<float> records = CopyIn(records_, from, RECORD * count);
        Compact(As<float>(places_), records, EVEN, RECORD * count);
        Compact(sums_, As<Sum>(records), ODD, RECORD * count);
        records_.FreeTensor(records);
        Duplicate(keys_, 0.0f, TILE);
        Convert(keys_, places_, count);
    }

    // Leaves the sum of each stretch of equal keys in its first lane, doubling the reach at every step.
    __aicore__ inline void SumEqualKeys(int64_t count)
    {
        const LocalTensor<Sum> ahead = As<Sum>(probes_);
        for (int64_t reach = 1; reach < count; reach *= 2) {
            const int64_t lanes = count - reach;
            GatherAt(probes_, keys_, steps_, lanes, reach * 4);
            Compare(mask_, probes_, keys_, CMPMODE::EQ, AlignUp(lanes, REPEAT));
            if (Compact(places_, steps_, As<uint32_t>(mask_), lanes) == 0) {
                return;
            }
            GatherAt(ahead, sums_, steps_, lanes, reach * 4);
            Add(ahead, ahead, sums_, lanes);
            SelectBits(sums_, mask_, ahead, sums_, lanes);
        }
    }

    // A binary search in all lanes at once: each finds the first of `found` keys that is not above its target.
    __aicore__ inline void Collect(int64_t found, int64_t count)
    {
        const int64_t lanes = AlignUp(count, REPEAT);
        const LocalTensor<int32_t> further = As<int32_t>(probes_);
        int64_t step = 1;
        while (step < found) {
            step *= 2;
        }
        Duplicate(places_, 0, lanes);
        while ((step /= 2) > 0) {
            GatherAt(probes_, keys_, places_, lanes, (step - 1) * 4);
            Compare(mask_, probes_, As<float>(targets_), CMPMODE::GT, lanes);
            Adds(further, places_, static_cast<int32_t>(step * 4), lanes);
            SelectBits(places_, mask_, further, places_, lanes);
        }
        Mins(places_, places_, static_cast<int32_t>((found - 1) * 4), lanes);
        GatherAt(probes_, keys_, places_, lanes);
        Compare(mask_, probes_, As<float>(targets_), CMPMODE::EQ, lanes);
        const LocalTensor<Sum> added = As<Sum>(probes_);
        GatherAt(added, sums_, places_, count);
        Add(added, added, totals_, count);
        SelectBits(totals_, mask_, added, totals_, count);
    }

    const Tiling t_;
    InQueue records_;
    InQueue in_;
    OutQueue out_;
    LocalTensor<Sum> totals_;
    LocalTensor<int32_t> targets_;  // the key of each lane of totals_
    LocalTensor<float> keys_;
    LocalTensor<Sum> sums_;
    LocalTensor<int32_t> steps_;  // 0, 4, 8, ...
    LocalTensor<int32_t> places_;
    LocalTensor<float> probes_;
    LocalTensor<uint8_t> mask_;
};

template <typename Config>
__global__ __vector__ void AccumulateKernel(GM_ADDR input, GM_ADDR sorted, GM_ADDR out, Tiling tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    using T = typename Config::T;
    TPipe pipe;
    Accumulator<T> accumulator(pipe, tiling);
    accumulator.Run(Global<T>(input), Global<float>(sorted), Global<T>(out));
}

template <typename Config>
void LaunchScatter(IndexCheck<Config>& check, uint8_t* input, uint8_t* src, uint8_t* out, Tiling t)
{
    Job& job = check.job;
    t.groupSlabs = opreg::Max(1, opreg::Min(t.slabs, TILE / (opreg::Max(t.length, t.picks) * t.inner)));
    const int64_t groups = opreg::CeilDiv(t.slabs, t.groupSlabs);
    const int64_t addends = t.groupSlabs * t.picks * t.inner;
    const int64_t targets = t.groupSlabs * t.length * t.inner;
    t.span = opreg::Min(addends, t.inner > TILE ? TILE : TILE / t.inner * t.inner);
    // A tile expects TILE addends at most, so that few targets with many addends still spread over the cores.
    t.tileLength = opreg::Min(TILE, targets, opreg::CeilDiv(TILE * t.length, t.picks));

    uint8_t* runs = job.Workspace(t.slabs * t.picks * t.inner * RECORD * sizeof(float));
    if (job.Ok()) {
        const uint32_t blocks = check.Blocks(groups * opreg::CeilDiv(addends, t.span));
        RunsKernel<Config><<<blocks, nullptr, job.Stream()>>>(check.index.Data(), src, runs, check.memory, t);
    }
    uint8_t* sorted = MergeRuns<Config>(job, runs, groups, addends, t.span, addends);
    if (job.Ok()) {
        const uint32_t blocks = job.Blocks(groups * opreg::CeilDiv(targets, t.tileLength));
        AccumulateKernel<Config><<<blocks, nullptr, job.Stream()>>>(input, sorted, out, t);
    }
}

template <typename Config>
int32_t Check(const typename Config::Args& args)
{
    const Extents input(args.input);
    const Extents index(args.index);
    if (!input.Has(args.dim)) {
        return RefuseDim(args);
    }
    const int32_t axis = input.Wrap(args.dim);
    if (index.Numel() > 0) {
        if (CheckCovers(args, "input", args.input, axis) != OPREG_OK ||
            CheckCovers(args, "src", args.src, -1) != OPREG_OK) {
            return OPREG_REFUSED;
        }
        if (input.at[axis] == 0) {
            return RefuseEmptyAxis(args, axis);
        }
        const int64_t slab = opreg::Max(input.at[axis], index.at[axis]) * index.After(axis);
        if (slab > MAX_SORTED) {
            return args.context.Refuse("the axes from %d on have %ld elements, but the most is %ld", axis, slab,
                                       MAX_SORTED);
        }
    }
    return CheckOutput(args.context, "out", args.out, input);
}

template <typename Config>
int32_t Launch(const typename Config::Args& args)
{
    const Extents input(args.input);
    const Extents index(args.index);
    if (input.Numel() == 0) {
        return OPREG_OK;
    }
    Job job{args.context, args.cores};
    const Corner<Config> everything(input, input, input);
    if (index.Numel() == 0) {
        everything.Copy(job, args.input.Data(), args.out.Data());
        return job.status;
    }
    const int32_t axis = input.Wrap(args.dim);
    const Extents reached = index.With(axis, input.at[axis]);
    const Tiling t{index.Before(axis), input.at[axis], index.at[axis], index.After(axis), 0, 0, 0};
    IndexCheck<Config> check(job, args.index);
    uint8_t* src = Cropped<Config>(job, args.src, index);
    if (reached == input) {
        LaunchScatter(check, args.input.Data(), src, args.out.Data(), t);
    } else {
        uint8_t* sums = job.Workspace(reached.Numel() * Config::SIZE);
        LaunchScatter(check, Cropped<Config>(job, args.input, reached), src, sums, t);
        everything.Copy(job, args.input.Data(), args.out.Data());
        Corner<Config>(reached, reached, input).Copy(job, sums, args.out.Data());
    }
    return check.Await(axis, t.length);
}

}  // namespace opreg::kinds::scatter_add

#endif
