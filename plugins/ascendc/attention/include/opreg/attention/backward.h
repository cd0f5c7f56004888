// The gradients of attention. Nothing is kept from the forward call, so its softmax is computed again.
//
// With the weights P, and G for the gradient of the output:
//
//   grad_value = P^T G
//   dS = P * (G V^T - sum(G * out))    the gradient of the scores
//   grad_query = scale * dS K
//   grad_key = scale * dS^T Q
//
// The forward kernel gives each row's peak, sum and output. A second pass over the same steps makes P and dS, and the
// cube adds their three products to float32 totals in the workspace.
#ifndef OPREG_ATTENTION_BACKWARD_H
#define OPREG_ATTENTION_BACKWARD_H

#include "acl/acl.h"

#include "opreg/attention/forward.h"

namespace opreg::kinds::attention {

// The Slopes of an operator without a formula. They are a Formula that also leaves the derivatives of its result. One
// that CHANGES the scores has `Chain(grads, side, slab)`, which takes the result's gradient back through them: to the
// scores' in place, and to the totals of its further inputs' gradients.
struct NoSlopes : NoFormula {
    template <typename Args>
    static Values Bind(const Args&, const uint8_t* /* totals */)
    {
        return {};
    }

    // Calls `visitor.Visit<type>(tensor, factor)` for each further gradient, in the order of their totals.
    template <typename Args, typename Visitor>
    static void ForEachGradient(const Args&, Visitor&)
    {
    }

    __aicore__ inline NoSlopes(TPipe& pipe, const Values& values) : NoFormula(pipe, values) {}
};

template <typename Config>
using SlopeValues = typename Config::Slopes::Values;

// One float32 for each row. Its `mean` is that of G V^T under its weights, which is sum(G * out).
struct Statistics {
    static constexpr int64_t ROW_BYTES = 3 * sizeof(float);

    __aicore__ inline Statistics(const Tiling& tiling, GM_ADDR memory)
        : peaks(Global<float>(memory)), sums(peaks[tiling.rows]), means(sums[tiling.rows])
    {
    }

    GlobalTensor<float> peaks;
    GlobalTensor<float> sums;
    GlobalTensor<float> means;
};

template <typename Config>
__global__ __vector__ void StatisticsKernel(GM_ADDR partials, GM_ADDR gradOut, GM_ADDR memory, Tiling tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    using T = typename Config::T;
    constexpr int64_t ROWS = Merger<Config>::ROWS;
    TPipe pipe;
    Merger<Config> merger(pipe, tiling, partials);
    const LocalTensor<float> terms = Reserve<float>(pipe, ROWS * Config::D);
    const LocalTensor<float> means = Reserve<float>(pipe, ROWS);
    const Statistics statistics(tiling, memory);
    const CoreRange range(tiling.rows);
    for (int64_t row = range.begin; row < range.end; row += ROWS) {
        const int64_t count = Min(range.end - row, ROWS);
        merger.Merge(row, count);
        LocalTensor<T> grads = CopyIn(merger.in, Global<T>(gradOut)[row * Config::D], count * Config::D);
        Convert(terms, grads, count * Config::D);
        merger.in.FreeTensor(grads);
        Mul(terms, terms, merger.results, count * Config::D);
        merger.calls.Sums(means, terms, count, Config::D);
        StoreAs(merger.out, statistics.peaks[row], merger.peaks, count);
        StoreAs(merger.out, statistics.sums[row], merger.sums, count);
        StoreAs(merger.out, statistics.means[row], means, count);
    }
}

template <typename Config>
struct BackwardScratch {
    static constexpr int64_t COUNT = SLOTS * Config::ROWS * Config::KEYS;
    static constexpr int64_t FLOAT_BYTES = 2 * COUNT * sizeof(float);
    static constexpr int64_t BYTES = FLOAT_BYTES + 2 * COUNT * Config::SIZE;

    __aicore__ inline BackwardScratch(GM_ADDR memory, int64_t block)
        : scores(Global<float>(memory + block * BYTES)),
          gradWeights(scores[COUNT]),
          weights(Global<typename Config::T>(memory + block * BYTES + FLOAT_BYTES)),
          gradScores(weights[COUNT])
    {
    }

    GlobalTensor<float> scores;
    GlobalTensor<float> gradWeights;
    GlobalTensor<typename Config::T> weights;
    GlobalTensor<typename Config::T> gradScores;
};

template <typename Config>
class BackwardCube {
    using T = typename Config::T;

public:
    // `totals` holds the three gradients, one after another.
    __aicore__ inline BackwardCube(TPipe& pipe, const Tiling& tiling, const BackwardScratch<Config>& scratch,
                                   GM_ADDR gradOut, GM_ADDR query, GM_ADDR key, GM_ADDR value, GM_ADDR totals)
        : scratch_(scratch),
          gradOut_(Global<T>(gradOut)),
          query_(Global<T>(query)),
          key_(Global<T>(key)),
          value_(Global<T>(value)),
          gradQuery_(Global<float>(totals)),
          gradKey_(gradQuery_[tiling.rows * Config::D]),
          gradValue_(gradKey_[tiling.batch * tiling.kvHeads * tiling.kvLen * Config::D])
    {
        scores_.Init(pipe, Config::D);
        byRow_.Init(pipe, Config::D);
        byKey_.Init(pipe, Config::D);
    }

    __aicore__ inline void Begin(const Step& step)
    {
        if (step.keys == 0) {
            return;
        }
        const int64_t slot = step.slot * Config::ROWS * Config::KEYS;
        const int64_t row = step.row * Config::D;
        const int64_t key = step.runs[0].offset;
        scores_.Store(scratch_.scores[slot], query_[row], key_[key], step.rows, step.keys, Config::D);
        scores_.Store(scratch_.gradWeights[slot], gradOut_[row], value_[key], step.rows, step.keys, Config::D);
        CrossCoreSetFlag<WITHIN_BLOCK, PIPE_FIX>(SCORES_FLAG + step.slot);
    }

    __aicore__ inline void Finish(const Step& step)
    {
        if (step.keys == 0) {
            return;
        }
        const int64_t slot = step.slot * Config::ROWS * Config::KEYS;
        const int64_t row = step.row * Config::D;
        const int64_t key = step.runs[0].offset;
        CrossCoreWaitFlag<WITHIN_BLOCK, PIPE_MTE2>(WEIGHTS_FLAG + step.slot);
        byRow_.AddTo(gradQuery_[row], scratch_.gradScores[slot], key_[key], step.rows, Config::D, step.keys);
        byKey_.AddTo(gradKey_[key], scratch_.gradScores[slot], query_[row], step.keys, Config::D, step.rows);
        byKey_.AddTo(gradValue_[key], scratch_.weights[slot], gradOut_[row], step.keys, Config::D, step.rows);
    }

private:
    const BackwardScratch<Config>& scratch_;
    GlobalTensor<T> gradOut_;
    GlobalTensor<T> query_;
    GlobalTensor<T> key_;
    GlobalTensor<T> value_;
    GlobalTensor<float> gradQuery_;
    GlobalTensor<float> gradKey_;
    GlobalTensor<float> gradValue_;
    ScoreProduct<Config> scores_;
    RowProduct<Config> byRow_;
    KeyProduct<Config> byKey_;
};

template <typename Config>
class BackwardVector {
    static constexpr int64_t OWN = Config::ROWS / 2;

public:
    __aicore__ inline BackwardVector(TPipe& pipe, const Tiling& tiling, const SlopeValues<Config>& values,
                                     const BackwardScratch<Config>& scratch, GM_ADDR statistics)
        : scratch_(scratch), statistics_(tiling, statistics), scores_(pipe, tiling, values)
    {
        // A slab holds two buffers at once, and the third takes the next load.
        pipe.InitBuffer(inQueue_, 3, Config::SLAB * Config::KEYS * sizeof(float));
        pipe.InitBuffer(outQueue_, 2, Config::SLAB * Config::KEYS * Config::SIZE);
        peaks_ = Reserve<float>(pipe, OWN);
        sums_ = Reserve<float>(pipe, OWN);
        means_ = Reserve<float>(pipe, OWN);
        calls_.Init(pipe);
    }

    __aicore__ inline void Differentiate(const Step& step)
    {
        if (step.keys == 0) {
            return;
        }
        const OwnRows own(step);
        if (step.first && own.begin < own.end) {
            Keep(peaks_, statistics_.peaks[step.row + own.begin], own.end - own.begin);
            Keep(sums_, statistics_.sums[step.row + own.begin], own.end - own.begin);
            Keep(means_, statistics_.means[step.row + own.begin], own.end - own.begin);
        }
        CrossCoreWaitFlag<WITHIN_BLOCK, PIPE_MTE2>(SCORES_FLAG + step.slot);
        for (int64_t first = own.begin; first < own.end; first += Config::SLAB) {
            Weigh(Slab<Config>(step, own, first));
        }
        AnnounceWeights(step);
    }

    // For Chain. Where a key is masked its gradient is 0, but a slope may be anything.
    __aicore__ inline void Multiply(const LocalTensor<float>& to, const LocalTensor<float>& slopes,
                                    const LocalTensor<float>& grads, const Slab<Config>& slab) const
    {
        Mul(to, slopes, grads, slab.Count());
        scores_.Mask(to, 0.0f, slab);
    }

    __aicore__ inline RowCalls<Config::SLAB>& Calls() { return calls_; }

private:
    __aicore__ inline void Keep(const LocalTensor<float>& to, const GlobalTensor<float>& from, int64_t count)
    {
        LocalTensor<float> loaded = CopyIn(inQueue_, from, count);
        Convert(to, loaded, count);
        inQueue_.FreeTensor(loaded);
    }

    __aicore__ inline void Weigh(const Slab<Config>& slab)
    {
        LocalTensor<float> x = CopyIn(inQueue_, scratch_.scores[slab.Offset()], slab.Layout());
        LocalTensor<float> grads = CopyIn(inQueue_, scratch_.gradWeights[slab.Offset()], slab.Layout());
        scores_.Make(x, slab);
        calls_.template Apply<Operation::SUB>(x, peaks_[slab.own], slab.rows, slab.width);
        Exp(x, x, slab.Count());
        calls_.template Apply<Operation::DIV>(x, sums_[slab.own], slab.rows, slab.width);
        StoreAs(outQueue_, scratch_.weights[slab.Offset()], x, slab.Count(), slab.Layout());

        calls_.template Apply<Operation::SUB>(grads, means_[slab.own], slab.rows, slab.width);
        Mul(grads, grads, x, slab.Count());
        inQueue_.FreeTensor(x);
        if constexpr (Config::Slopes::CHANGES) {
            scores_.formula.Chain(grads, *this, slab);
        }
        StoreAs(outQueue_, scratch_.gradScores[slab.Offset()], grads, slab.Count(), slab.Layout());
        inQueue_.FreeTensor(grads);
    }

    const BackwardScratch<Config>& scratch_;
    Statistics statistics_;
    Scores<Config, typename Config::Slopes> scores_;
    RowCalls<Config::SLAB> calls_;
    InQueue inQueue_;
    OutQueue outQueue_;
    LocalTensor<float> peaks_;
    LocalTensor<float> sums_;
    LocalTensor<float> means_;
};

template <typename Config>
__global__ __mix__(1, 2) void BackwardKernel(GM_ADDR gradOut, GM_ADDR query, GM_ADDR key, GM_ADDR value,
                                             GM_ADDR statistics, GM_ADDR totals, GM_ADDR memory, Tiling tiling,
                                             SlopeValues<Config> values)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    TPipe pipe;
    const int64_t block = GetBlockIdx() / GetTaskRation();
    const BackwardScratch<Config> scratch(memory, block);
    Walk<Config> walk(tiling, block);
    if ASCEND_IS_AIC {
        BackwardCube<Config> cube(pipe, tiling, scratch, gradOut, query, key, value, totals);
        Overlap(walk, cube);
    } else {
        BackwardVector<Config> vector(pipe, tiling, values, scratch, statistics);
        for (Step step; walk.Next(step);) {
            vector.Differentiate(step);
        }
    }
}

// gradient = factor * totals, in the type E
template <typename Config, typename E>
__global__ __vector__ void RoundKernel(GM_ADDR totals, GM_ADDR gradient, int64_t count, float factor)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    InQueue in;
    OutQueue out;
    pipe.InitBuffer(in, 2, TILE * sizeof(float));
    pipe.InitBuffer(out, 2, TILE * sizeof(E));
    const CoreRange range(CeilDiv(count, TILE));
    for (int64_t first = range.begin * TILE; first < range.end * TILE; first += TILE) {
        const int64_t length = Min(count - first, TILE);
        LocalTensor<float> x = CopyIn(in, Global<float>(totals)[first], length);
        Muls(x, x, factor, length);
        StoreAs(out, Global<E>(gradient)[first], x, length);
        in.FreeTensor(x);
    }
}

struct CountTotals {
    template <typename E>
    void Visit(const opreg::Tensor& gradient, float)
    {
        bytes += gradient.Numel() * sizeof(float);
    }

    int64_t bytes = 0;
};

template <typename Config>
struct RoundTotals {
    template <typename E>
    void Visit(const opreg::Tensor& gradient, float factor)
    {
        const int64_t count = gradient.Numel();
        if (count > 0) {
            const uint32_t blocks = VectorBlocks<Config>(opreg::CeilDiv(count, TILE));
            RoundKernel<Config, E><<<blocks, nullptr, stream>>>(totals, gradient.Data(), count, factor);
        }
        totals += count * sizeof(float);
    }

    uint8_t* totals;
    void* stream;
};

template <typename Config>
int32_t LaunchBackward(const typename Config::Args& args)
{
    using T = typename Config::T;
    const opreg::Context& context = args.context;
    const Tiling tiling = MakeTiling<Config>(args);
    const uint32_t blocks = MixedBlocks<Config>(tiling);
    const int64_t ownBytes = (args.query.Numel() + 2 * args.key.Numel()) * sizeof(float);
    CountTotals all{ownBytes};
    Config::Slopes::ForEachGradient(args, all);
    if (all.bytes == 0) {
        return OPREG_OK;
    }

    // The two passes never run at once, and the partials are merged before the totals start.
    Parts parts;
    const int64_t scratchAt =
        parts.Add(blocks * opreg::Max(ForwardScratch<Config>::BYTES, BackwardScratch<Config>::BYTES));
    const int64_t totalsAt = parts.Add(opreg::Max(PartialBytes<Config>(tiling), all.bytes));
    const int64_t statisticsAt = parts.Add(tiling.rows * Statistics::ROW_BYTES);
    uint8_t* const workspace = parts.Allocate(context);
    if (workspace == nullptr) {
        return OPREG_FAILED;
    }
    uint8_t* const scratch = workspace + scratchAt;
    uint8_t* const totals = workspace + totalsAt;
    uint8_t* const statistics = workspace + statisticsAt;

    if (blocks > 0) {
        StartForward<Config>(args, tiling, nullptr, totals, scratch);
        StatisticsKernel<Config><<<VectorBlocks<Config>(tiling.rows), nullptr, context.Stream()>>>(
            totals, args.grad_out.Data(), statistics, tiling);
    }
    const aclError status = aclrtMemsetAsync(totals, all.bytes, 0, all.bytes, context.Stream());
    if (status != ACL_SUCCESS) {
        return context.Fail("aclrtMemsetAsync", status);
    }
    if (blocks > 0) {
        BackwardKernel<Config><<<blocks, nullptr, context.Stream()>>>(
            args.grad_out.Data(), args.query.Data(), args.key.Data(), args.value.Data(), statistics, totals, scratch,
            tiling, Config::Slopes::Bind(args, totals + ownBytes));
    }
    RoundTotals<Config> round{totals, context.Stream()};
    round.template Visit<T>(args.grad_query, tiling.scale);
    round.template Visit<T>(args.grad_key, tiling.scale);
    round.template Visit<T>(args.grad_value, 1.0f);
    Config::Slopes::ForEachGradient(args, round);
    return OPREG_OK;
}

}  // namespace opreg::kinds::attention

#endif
