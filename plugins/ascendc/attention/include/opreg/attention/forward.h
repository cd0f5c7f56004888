// Attention in one pass over the keys, with an online softmax.
//
// For each step the cube makes the scores, the vector cores turn them into weights, the cube multiplies those by the
// values, and the vector cores add that to each row's total. Both sides make the first move of a step before the
// second move of the step before it, so neither waits for the other's answer. What they exchange passes through a
// scratch in global memory that holds two steps for each block.
#ifndef OPREG_ATTENTION_FORWARD_H
#define OPREG_ATTENTION_FORWARD_H

#include "opreg/attention/cube.h"
#include "opreg/attention/merge.h"
#include "opreg/attention/scores.h"

namespace opreg::kinds::attention {

template <typename Config>
using FormulaValues = typename Config::Formula::Values;

template <typename Config>
struct ForwardScratch {
    static constexpr int64_t SCORES = SLOTS * Config::ROWS * Config::KEYS;
    static constexpr int64_t PRODUCTS = SLOTS * Config::ROWS * Config::D;
    static constexpr int64_t FLOAT_BYTES = (SCORES + PRODUCTS) * sizeof(float);
    static constexpr int64_t BYTES = FLOAT_BYTES + SCORES * Config::SIZE;

    __aicore__ inline ForwardScratch(GM_ADDR memory, int64_t block)
        : scores(Global<float>(memory + block * BYTES)),
          products(scores[SCORES]),
          weights(Global<typename Config::T>(memory + block * BYTES + FLOAT_BYTES))
    {
    }

    GlobalTensor<float> scores;
    GlobalTensor<float> products;
    GlobalTensor<typename Config::T> weights;
};

template <typename Config>
class ForwardCube {
    using T = typename Config::T;

public:
    __aicore__ inline ForwardCube(TPipe& pipe, int64_t pitch, const ForwardScratch<Config>& scratch, GM_ADDR query,
                                  GM_ADDR key, GM_ADDR value)
        : scratch_(scratch), query_(Global<T>(query)), key_(Global<T>(key)), value_(Global<T>(value))
    {
        scores_.Init(pipe, pitch);
        products_.Init(pipe, pitch);
    }

    __aicore__ inline void Begin(const Step& step)
    {
        if (step.keys == 0) {
            return;
        }
        const GlobalTensor<float> scores = scratch_.scores[step.slot * Config::ROWS * Config::KEYS];
        for (int64_t index = 0, done = 0; index < step.runCount; ++index) {
            const Run& run = step.runs[index];
            scores_.Store(scores[done], query_[step.row * Config::D], key_[run.offset], step.rows, run.keys, Config::D);
            done += run.keys;
        }
        CrossCoreSetFlag<WITHIN_BLOCK, PIPE_FIX>(SCORES_FLAG + step.slot);
    }

    __aicore__ inline void Finish(const Step& step)
    {
        if (step.keys == 0) {
            return;
        }
        const GlobalTensor<T> weights = scratch_.weights[step.slot * Config::ROWS * Config::KEYS];
        const GlobalTensor<float> products = scratch_.products[step.slot * Config::ROWS * Config::D];
        CrossCoreWaitFlag<WITHIN_BLOCK, PIPE_MTE2>(WEIGHTS_FLAG + step.slot);
        for (int64_t index = 0, done = 0; index < step.runCount; ++index) {
            const Run& run = step.runs[index];
            if (done == 0) {
                products_.Store(products, weights, value_[run.offset], step.rows, Config::D, run.keys);
            } else {
                products_.AddTo(products, weights[done], value_[run.offset], step.rows, Config::D, run.keys);
            }
            done += run.keys;
        }
        CrossCoreSetFlag<WITHIN_BLOCK, PIPE_FIX>(PRODUCTS_FLAG + step.slot);
    }

private:
    const ForwardScratch<Config>& scratch_;
    GlobalTensor<T> query_;
    GlobalTensor<T> key_;
    GlobalTensor<T> value_;
    ScoreProduct<Config> scores_;
    RowProduct<Config> products_;
};

template <typename Config>
class ForwardVector {
    using T = typename Config::T;
    static constexpr int64_t OWN = Config::ROWS / 2;

public:
    // Without `out`, each task leaves its Partials instead.
    __aicore__ inline ForwardVector(TPipe& pipe, const Tiling& tiling, const FormulaValues<Config>& values,
                                    const ForwardScratch<Config>& scratch, GM_ADDR out, GM_ADDR partials)
        : tiling_(tiling), scratch_(scratch), out_(out), partials_(partials), scores_(pipe, tiling, values)
    {
        pipe.InitBuffer(inQueue_, 2, Config::SLAB * Config::KEYS * sizeof(float));
        pipe.InitBuffer(outQueue_, 2, Config::SLAB * Config::KEYS * sizeof(float));
        totals_ = Reserve<float>(pipe, OWN * Config::D);
        peaks_ = Reserve<float>(pipe, SLOTS * OWN);
        sums_ = Reserve<float>(pipe, SLOTS * OWN);
        decays_ = Reserve<float>(pipe, SLOTS * OWN);
        calls_.Init(pipe);
    }

    __aicore__ inline void Begin(const Step& step)
    {
        if (step.keys == 0) {
            Duplicate(peaks_[step.slot * OWN], LOWEST, OWN);
            Duplicate(sums_[step.slot * OWN], 0.0f, OWN);
            return;
        }
        const OwnRows own(step);
        CrossCoreWaitFlag<WITHIN_BLOCK, PIPE_MTE2>(SCORES_FLAG + step.slot);
        for (int64_t first = own.begin; first < own.end; first += Config::SLAB) {
            Weigh(Slab<Config>(step, own, first));
        }
        AnnounceWeights(step);
    }

    __aicore__ inline void Finish(const Step& step)
    {
        const OwnRows own(step);
        if (step.keys > 0) {
            CrossCoreWaitFlag<WITHIN_BLOCK, PIPE_MTE2>(PRODUCTS_FLAG + step.slot);
        }
        for (int64_t first = own.begin; first < own.end; first += Config::SLAB) {
            const Slab<Config> slab(step, own, first);
            Accumulate(slab);
            if (step.last) {
                Deliver(slab);
            }
        }
    }

private:
    // Makes the weights exp(score - peak), and brings each row's peak and sum up to date. Its decay is the factor by
    // which the new peak lowers the earlier weights.
    __aicore__ inline void Weigh(const Slab<Config>& slab)
    {
        const int64_t now = slab.step.slot * OWN + slab.own;
        const int64_t before = (1 - slab.step.slot) * OWN + slab.own;
        LocalTensor<float> x = CopyIn(inQueue_, scratch_.scores[slab.Offset()], slab.Layout());
        scores_.Make(x, slab);
        calls_.Peaks(peaks_[now], x, slab.rows, slab.width);
        if (!slab.step.first) {
            AscendC::Max(peaks_[now], peaks_[now], peaks_[before], slab.rows);
            Sub(decays_[now], peaks_[before], peaks_[now], slab.rows);
            Exp(decays_[now], decays_[now], slab.rows);
        }
        calls_.template Apply<Operation::SUB>(x, peaks_[now], slab.rows, slab.width);
        Exp(x, x, slab.Count());
        StoreAs(outQueue_, scratch_.weights[slab.Offset()], x, slab.Count(), slab.Layout());
        calls_.Sums(sums_[now], x, slab.rows, slab.width);
        inQueue_.FreeTensor(x);
        if (!slab.step.first) {
            MulAddDst(sums_[now], sums_[before], decays_[now], slab.rows);
        }
    }

    __aicore__ inline void Accumulate(const Slab<Config>& slab)
    {
        const Step& step = slab.step;
        const LocalTensor<float> totals = totals_[slab.own * Config::D];
        const int64_t count = slab.rows * Config::D;
        if (step.first) {
            Duplicate(totals, 0.0f, count);
        } else {
            calls_.template Apply<Operation::MUL>(totals, decays_[step.slot * OWN + slab.own], slab.rows, Config::D);
        }
        if (step.keys > 0) {
            const int64_t offset = (step.slot * Config::ROWS + slab.first) * Config::D;
            LocalTensor<float> products = CopyIn(inQueue_, scratch_.products[offset], count);
            Add(totals, totals, products, count);
            inQueue_.FreeTensor(products);
        }
    }

    __aicore__ inline void Deliver(const Slab<Config>& slab)
    {
        const LocalTensor<float> totals = totals_[slab.own * Config::D];
        const int64_t now = slab.step.slot * OWN + slab.own;
        const int64_t row = slab.step.row + slab.first;
        if (out_ != nullptr) {
            KeepFromZero(sums_[now], slab.rows);
            calls_.template Apply<Operation::DIV>(totals, sums_[now], slab.rows, Config::D);
            StoreAs(outQueue_, Global<T>(out_)[row * Config::D], totals, slab.rows * Config::D);
        } else {
            const Partials<Config> partials(tiling_, partials_);
            const int64_t place = slab.step.split * tiling_.rows + row;
            StoreAs(outQueue_, partials.totals[place * Config::D], totals, slab.rows * Config::D);
            StoreAs(outQueue_, partials.peaks[place], peaks_[now], slab.rows);
            StoreAs(outQueue_, partials.sums[place], sums_[now], slab.rows);
        }
    }

    const Tiling& tiling_;
    const ForwardScratch<Config>& scratch_;
    GM_ADDR out_;
    GM_ADDR partials_;
    Scores<Config, typename Config::Formula> scores_;
    RowCalls<Config::SLAB> calls_;
    InQueue inQueue_;
    OutQueue outQueue_;
    LocalTensor<float> totals_;
    LocalTensor<float> peaks_;
    LocalTensor<float> sums_;
    LocalTensor<float> decays_;
};

// Runs one core's side of every step, beginning each before it finishes the one before.
template <typename Config, typename Side>
__aicore__ inline void Overlap(Walk<Config>& walk, Side& side)
{
    Step step;
    bool more = walk.Next(step);
    if (more) {
        side.Begin(step);
    }
    while (more) {
        const Step begun = step;
        more = walk.Next(step);
        if (more) {
            side.Begin(step);
        }
        side.Finish(begun);
    }
}

template <typename Config>
__global__ __mix__(1, 2) void ForwardKernel(GM_ADDR query, GM_ADDR key, GM_ADDR value, GM_ADDR table, GM_ADDR lengths,
                                            GM_ADDR out, GM_ADDR partials, GM_ADDR memory, Tiling tiling,
                                            FormulaValues<Config> values)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    TPipe pipe;
    const int64_t block = GetBlockIdx() / GetTaskRation();
    const ForwardScratch<Config> scratch(memory, block);
    Walk<Config> walk(tiling, block, table, lengths);
    if ASCEND_IS_AIC {
        ForwardCube<Config> cube(pipe, walk.Pitch(), scratch, query, key, value);
        Overlap(walk, cube);
    } else {
        ForwardVector<Config> vector(pipe, tiling, values, scratch, out, partials);
        Overlap(walk, vector);
    }
}

// Gives `out` or else `partials`, whichever is not null.
template <typename Config>
void StartForward(const typename Config::Args& args, const Tiling& tiling, uint8_t* out, uint8_t* partials,
                  uint8_t* scratch)
{
    const uint32_t blocks = MixedBlocks<Config>(tiling);
    const FormulaValues<Config> values = Config::Formula::Bind(args);
    if constexpr (Config::PAGED) {
        ForwardKernel<Config><<<blocks, nullptr, args.context.Stream()>>>(
            args.query.Data(), args.key_cache.Data(), args.value_cache.Data(), args.block_table.Data(),
            args.seq_lens.Data(), out, partials, scratch, tiling, values);
    } else {
        uint8_t* const none = nullptr;
        ForwardKernel<Config><<<blocks, nullptr, args.context.Stream()>>>(
            args.query.Data(), args.key.Data(), args.value.Data(), none, none, out, partials, scratch, tiling, values);
    }
}

template <typename Config>
int32_t LaunchForward(const typename Config::Args& args)
{
    if (args.out.Numel() == 0) {
        return OPREG_OK;
    }
    const Tiling tiling = MakeTiling<Config>(args);
    Parts parts;
    const int64_t scratch = parts.Add(MixedBlocks<Config>(tiling) * ForwardScratch<Config>::BYTES);
    const int64_t partials = parts.Add(tiling.splits > 1 ? PartialBytes<Config>(tiling) : 0);
    uint8_t* const workspace = parts.Allocate(args.context);
    if (workspace == nullptr) {
        return OPREG_FAILED;
    }
    if (tiling.splits == 1) {
        StartForward<Config>(args, tiling, args.out.Data(), nullptr, workspace + scratch);
        return OPREG_OK;
    }
    StartForward<Config>(args, tiling, nullptr, workspace + partials, workspace + scratch);
    MergeKernel<Config><<<VectorBlocks<Config>(tiling.rows), nullptr, args.context.Stream()>>>(workspace + partials,
                                                                                               args.out.Data(), tiling);
    return OPREG_OK;
}

}  // namespace opreg::kinds::attention

#endif
