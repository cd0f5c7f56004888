// gather and index_select. They differ in whether each element, or each row of a slab, has an index.
#ifndef OPREG_KINDS_GATHER_H
#define OPREG_KINDS_GATHER_H

#include "opreg/kinds/corner.h"
#include "opreg/kinds/indices.h"
#include "opreg/kinds/transpose.h"

namespace opreg::kinds::gather {

// Select takes only floats, but moves any bits.
template <int64_t SIZE>
struct FloatOfSize {
    using Type = float;
};

template <>
struct FloatOfSize<2> {
    using Type = half;
};

// Fetching from one address is reckoned to cost as much as streaming this many elements.
constexpr int64_t SPARSE = 1024;

struct Tiling {
    int64_t slabs;      // the product of the axes before dim
    int64_t length;     // the input's extent on dim
    int64_t picks;      // the output's extent on dim
    int64_t inner;      // the product of the axes after dim
    int64_t tileSlabs;  // slabs in a tile
    int64_t tilePicks;  // output positions along dim in a tile
};

// Brings the input to UB, and picks from it there. A slab beyond WINDOW streams past each tile of indices.
// With SELECT, a row of a slab has one index.
template <int64_t SIZE, bool SELECT, bool CHECKS>
class Gatherer {
    using Bits = typename FloatOfSize<SIZE>::Type;
    static constexpr int64_t WINDOW = WINDOW_BYTES / SIZE;  // elements of the input that UB holds at once

public:
    __aicore__ inline Gatherer(TPipe& pipe, GM_ADDR input, GM_ADDR index, GM_ADDR out, const Tiling& tiling)
        : indices(pipe, index, tiling.length), t_(tiling), input_(Global<Bits>(input)), out_(Global<Bits>(out))
    {
        pipe.InitBuffer(windows_, 2, WINDOW_BYTES);
        pipe.InitBuffer(results_, 2, TILE * SIZE);
        offsets_ = Reserve<int32_t>(pipe, TILE);
        bases_ = Reserve<int32_t>(pipe, TILE);
        inside_ = Reserve<uint8_t>(pipe, TILE / 8);
        const int64_t lanes = t_.tileSlabs * t_.tilePicks * t_.inner;
        Tabulate(bases_, offsets_, lanes,
                 {{t_.inner, SIZE}, {t_.tilePicks, 0}, {t_.tileSlabs, t_.length * t_.inner * SIZE}});
        if constexpr (SELECT) {
            spread_ = Reserve<int32_t>(pipe, TILE);
            Tabulate(spread_, offsets_, lanes, {{t_.inner, 0}, {t_.tilePicks, sizeof(int32_t)}, {t_.tileSlabs, 0}});
        }
        Duplicate(offsets_, 0, AlignUp(lanes, REPEAT));
    }

    __aicore__ inline void Run()
    {
        const int64_t slabSize = t_.length * t_.inner;
        const int64_t parts = CeilDiv(t_.picks, t_.tilePicks);
        const CoreRange range(CeilDiv(t_.slabs, t_.tileSlabs) * parts);
        LocalTensor<Bits> resident;
        for (int64_t tile = range.begin; tile < range.end; ++tile) {
            const int64_t slab = tile / parts * t_.tileSlabs;
            const int64_t pick = tile % parts * t_.tilePicks;
            const int64_t slabs = Min(t_.tileSlabs, t_.slabs - slab);
            const int64_t picks = Min(t_.tilePicks, t_.picks - pick);
            const int64_t first = (slab * t_.picks + pick) * t_.inner;
            const int64_t lanes = slabs * picks * t_.inner;
            if (slabSize <= WINDOW && (tile == range.begin || pick == 0)) {
                resident = CopyIn(windows_, input_[slab * slabSize], slabs * slabSize);
            }
            if constexpr (SELECT) {
                if (tile == range.begin || parts > 1) {
                    ReadIndices(pick, picks);
                    GatherAt(indices.low, offsets_, spread_, lanes);
                    Muls(offsets_, indices.low, static_cast<int32_t>(t_.inner * SIZE), lanes);
                    Add(offsets_, offsets_, bases_, lanes);
                }
            } else {
                ReadIndices(first, lanes);
                Muls(offsets_, offsets_, static_cast<int32_t>(t_.inner * SIZE), lanes);
                Add(offsets_, offsets_, bases_, lanes);
            }
            const LocalTensor<Bits> result = results_.AllocTensor<Bits>();
            if (slabSize > WINDOW) {
                Stream(result, input_[slab * slabSize], slabSize, lanes);
            } else {
                GatherAt(result, resident, CHECKS ? offsets_ : NotBelowZero(lanes), lanes);
                if (tile + 1 == range.end || pick + picks == t_.picks) {
                    windows_.FreeTensor(resident);
                }
            }
            if constexpr (!CHECKS) {
                Compare(inside_, NotBelowZero(lanes), offsets_, CMPMODE::EQ, AlignUp(lanes, REPEAT));
                Select(result, inside_, result, static_cast<Bits>(0.0f), SELMODE::VSEL_TENSOR_SCALAR_MODE, lanes);
            }
            CopyOut(results_, out_[first], result, lanes);
        }
    }

    IndexReader<CHECKS> indices;

private:
    // Without CHECKS, an index out of range becomes one so far below 0 that its lanes' offsets are negative.
    __aicore__ inline void ReadIndices(int64_t first, int64_t count)
    {
        indices.Read(offsets_, first, count);
        if constexpr (!CHECKS) {
            const int32_t below = t_.tileSlabs * t_.length;
            Adds(offsets_, offsets_, below, count);
            Mul(offsets_, offsets_, indices.high, count);
            Adds(offsets_, offsets_, -below, count);
        }
    }

    __aicore__ inline LocalTensor<int32_t> NotBelowZero(int64_t lanes)
    {
        Maxs(indices.low, offsets_, 0, AlignUp(lanes, REPEAT));
        return indices.low;
    }

    __aicore__ inline void Stream(const LocalTensor<Bits>& result, const GlobalTensor<Bits>& slab, int64_t size,
                                  int64_t lanes)
    {
        const int64_t repeats = AlignUp(lanes, REPEAT);
        const LocalTensor<Bits> picked = As<Bits>(indices.low);
        for (int64_t first = 0; first < size; first += WINDOW) {
            const int64_t count = Min(WINDOW, size - first);
            LocalTensor<Bits> window = CopyIn(windows_, slab[first], count);
            Adds(indices.low, offsets_, static_cast<int32_t>(-first * SIZE), repeats);
            ClampIndices(indices.high, indices.low, (count - 1) * SIZE, repeats);
            Compare(inside_, indices.low, indices.high, CMPMODE::EQ, repeats);
            GatherAt(first == 0 ? result : picked, window, indices.high, lanes);
            windows_.FreeTensor(window);
            if (first > 0) {
                Select(result, inside_, picked, result, SELMODE::VSEL_TENSOR_TENSOR_MODE, lanes);
            }
        }
    }

    const Tiling t_;
    GlobalTensor<Bits> input_;
    GlobalTensor<Bits> out_;
    InQueue windows_;
    OutQueue results_;
    LocalTensor<int32_t> offsets_;  // of each lane's element, in bytes
    LocalTensor<int32_t> bases_;    // the offsets if every index were 0
    LocalTensor<int32_t> spread_;   // with SELECT, where each lane's index is
    LocalTensor<uint8_t> inside_;
};

template <typename Config>
__global__ __vector__ void GatherKernel(GM_ADDR input, GM_ADDR index, GM_ADDR out, GM_ADDR statuses, Tiling tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    constexpr bool SELECT = Config::KIND == Kind::INDEX_SELECT;
    Gatherer<Config::SIZE, SELECT, Config::CHECKS_INDICES> gatherer(pipe, input, index, out, tiling);
    gatherer.Run();
    if constexpr (Config::CHECKS_INDICES) {
        WriteStatus(pipe, statuses, gatherer.indices.outOfRange);
    }
}

struct DirectTiling {
    int64_t runs;  // of the output, each with one index
    int64_t length;
    int64_t picks;
    int64_t inner;
    int64_t tileRun;  // on the 32-byte grid
    int64_t tileRuns;
};

template <HardEvent EVENT>
__aicore__ inline void Order(TPipe& pipe)
{
    const event_t id = static_cast<event_t>(pipe.FetchEventID(EVENT));
    SetFlag<EVENT>(id);
    WaitFlag<EVENT>(id);
}

// Copies each element of gather, or row of index_select, from its own address in global memory.
template <typename Config>
__global__ __vector__ void DirectKernel(GM_ADDR input, GM_ADDR index, GM_ADDR out, GM_ADDR statuses, DirectTiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    using Bits = typename FloatOfSize<Config::SIZE>::Type;
    constexpr bool SELECT = Config::KIND == Kind::INDEX_SELECT;
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 2, WINDOW_BYTES);
    const GlobalTensor<int64_t> indices = Global<int64_t>(index);
    const int64_t run = SELECT ? t.inner : 1;
    const int64_t across = CeilDiv(run, t.tileRun);
    const CoreRange range(CeilDiv(t.runs, t.tileRuns) * across);
    bool outOfRange = false;
    for (int64_t tile = range.begin; tile < range.end; ++tile) {
        const int64_t first = tile / across * t.tileRuns;
        const int64_t column = tile % across * t.tileRun;
        const Rows rows{Min(t.tileRuns, t.runs - first), Min(t.tileRun, run - column), run, t.tileRun};
        const LocalTensor<Bits> block = queue.AllocTensor<Bits>();
        bool zeroed = false;
        for (int64_t i = 0; i < rows.count; ++i) {
            const int64_t at = first + i;
            const int64_t row = indices.GetValue(SELECT ? at % t.picks : at);
            if (row < 0 || row >= t.length) {
                // The queue orders only the copies, and the buffer's last store may still be reading it.
                if (!zeroed) {
                    Order<HardEvent::MTE3_V>(pipe);
                }
                Duplicate(block[i * t.tileRun], static_cast<Bits>(0.0f), rows.length);
                outOfRange = zeroed = true;
                continue;
            }
            const int64_t slab = SELECT ? at / t.picks : at / (t.picks * t.inner);
            const int64_t source = (slab * t.length + row) * t.inner + (SELECT ? column : at % t.inner);
            Load(block[i * t.tileRun], Global<Bits>(input)[source], rows.length);
        }
        if (zeroed) {
            Order<HardEvent::V_MTE3>(pipe);
        }
        CopyOut(queue, Global<Bits>(out)[first * run + column], block, rows);
    }
    if constexpr (Config::CHECKS_INDICES) {
        WriteStatus(pipe, statuses, outOfRange);
    }
}

template <typename Config>
void LaunchDirect(IndexCheck<Config>& check, uint8_t* input, uint8_t* index, uint8_t* out, const Tiling& whole)
{
    constexpr int64_t WINDOW = WINDOW_BYTES / Config::SIZE;
    Job& job = check.job;
    const int64_t run = Config::KIND == Kind::INDEX_SELECT ? whole.inner : 1;
    DirectTiling t{whole.slabs * whole.picks * whole.inner / run, whole.length, whole.picks, whole.inner, 0, 0};
    t.tileRun = opreg::Min(WINDOW, opreg::CeilDiv(run, 16) * 16);
    t.tileRuns = opreg::Min(WINDOW / t.tileRun, opreg::CeilDiv(t.runs, job.cores));
    const uint32_t blocks = check.Blocks(opreg::CeilDiv(t.runs, t.tileRuns) * opreg::CeilDiv(run, t.tileRun));
    if (job.Ok()) {
        DirectKernel<Config><<<blocks, nullptr, job.Stream()>>>(input, index, out, check.memory, t);
    }
}

template <typename Config>
void LaunchGather(IndexCheck<Config>& check, uint8_t* input, uint8_t* index, uint8_t* out, Tiling t)
{
    constexpr int64_t WINDOW = WINDOW_BYTES / Config::SIZE;
    Job& job = check.job;
    t.tilePicks = opreg::Min(t.picks, TILE / t.inner);
    t.tileSlabs = opreg::Max(1, opreg::Min(t.slabs, TILE / (t.picks * t.inner), WINDOW / (t.length * t.inner)));
    const uint32_t blocks = check.Blocks(opreg::CeilDiv(t.slabs, t.tileSlabs) * opreg::CeilDiv(t.picks, t.tilePicks));
    if (job.Ok()) {
        GatherKernel<Config><<<blocks, nullptr, job.Stream()>>>(input, index, out, check.memory, t);
    }
}

template <typename Config>
int32_t Check(const typename Config::Args& args)
{
    const Extents input(args.input);
    if (!input.Has(args.dim)) {
        return RefuseDim(args);
    }
    const int32_t axis = input.Wrap(args.dim);
    Extents out(args.index);
    if constexpr (Config::KIND == Kind::INDEX_SELECT) {
        if (args.index.rank > 1) {
            return args.context.Refuse("index has %d axes, but may have one at most", args.index.rank);
        }
        if (args.input.rank == 0 && args.index.Numel() != 1) {
            return args.context.Refuse("index must hold one element when input is a scalar");
        }
        out = input.With(axis, args.index.Numel());
    } else if (out.Numel() > 0 && CheckCovers(args, "input", args.input, axis) != OPREG_OK) {
        return OPREG_REFUSED;
    }
    if (args.index.Numel() > 0 && input.at[axis] == 0) {
        return RefuseEmptyAxis(args, axis);
    }
    return CheckOutput(args.context, "out", args.out, out);
}

template <typename Config>
int32_t Launch(const typename Config::Args& args)
{
    constexpr bool SELECT = Config::KIND == Kind::INDEX_SELECT;
    constexpr int64_t WINDOW = WINDOW_BYTES / Config::SIZE;
    if (args.out.Numel() == 0) {
        return OPREG_OK;
    }
    const Extents out(args.out);
    const int32_t axis = out.Wrap(args.dim);
    const Tiling t{out.Before(axis), Extents(args.input).at[axis], out.at[axis], out.After(axis), 0, 0};
    Job job{args.context, args.cores};
    IndexCheck<Config> check(job, args.index);
    uint8_t* input = args.input.Data();
    if constexpr (!SELECT) {
        input = Cropped<Config>(job, args.input, out.With(axis, t.length));
    }
    uint8_t* index = args.index.Data();
    const bool fits = t.length * t.inner <= WINDOW && t.inner <= TILE;
    const int64_t streamed = SELECT ? t.length * t.inner : t.length;
    const bool sparse = !fits && streamed > SPARSE * opreg::Min(t.picks, TILE);
    // A row of 32 elements repays a copy of its own.
    if (sparse || (SELECT && t.inner >= 32)) {
        LaunchDirect(check, input, index, args.out.Data(), t);
    } else if (fits || t.inner == 1) {
        LaunchGather(check, input, index, args.out.Data(), t);
    } else {
        input = AxisLast<Config>(job, input, Config::SIZE, t.slabs, t.length, t.inner);
        if constexpr (!SELECT) {
            index = AxisLast<Config>(job, index, sizeof(int64_t), t.slabs, t.picks, t.inner);
        }
        uint8_t* picked = job.Workspace(out.Numel() * Config::SIZE);
        LaunchGather(check, input, index, picked, {t.slabs * t.inner, t.length, t.picks, 1, 0, 0});
        LaunchTranspose<Config>(job, picked, args.out.Data(), Config::SIZE, t.slabs, t.inner, t.picks);
    }
    return check.Await(axis, t.length);
}

}  // namespace opreg::kinds::gather

#endif
