// Joins the softmaxes that several cores have made of one row's keys.
#ifndef OPREG_ATTENTION_MERGE_H
#define OPREG_ATTENTION_MERGE_H

#include "opreg/attention/rows.h"
#include "opreg/attention/tiling.h"

namespace opreg::kinds::attention {

// What each split leaves for each row: its greatest score, the sum of exp(score - peak), and the values under those
// weights. All are float32, by split and then by row.
template <typename Config>
struct Partials {
    __aicore__ inline Partials(const Tiling& tiling, GM_ADDR memory)
        : totals(Global<float>(memory)),
          peaks(totals[tiling.splits * tiling.rows * Config::D]),
          sums(peaks[tiling.splits * tiling.rows])
    {
    }

    GlobalTensor<float> totals;
    GlobalTensor<float> peaks;
    GlobalTensor<float> sums;
};

template <typename Config>
int64_t PartialBytes(const Tiling& tiling)
{
    return tiling.splits * tiling.rows * (Config::D + 2) * sizeof(float);
}

// A row with a key has a weight of 1, at its peak. So this changes only the 0 / 0 of a row without any, to 0.
__aicore__ inline void KeepFromZero(const LocalTensor<float>& sums, int64_t count)
{
    Maxs(sums, sums, 1.0f, count);
}

template <typename Config>
class Merger {
public:
    static constexpr int64_t ROWS = 16;

    __aicore__ inline Merger(TPipe& pipe, const Tiling& tiling, GM_ADDR partials)
        : tiling_(tiling), partials_(tiling, partials)
    {
        pipe.InitBuffer(in, 2, ROWS * Config::D * sizeof(float));
        pipe.InitBuffer(out, 2, ROWS * Config::D * sizeof(float));
        results = Reserve<float>(pipe, ROWS * Config::D);
        peaks = Reserve<float>(pipe, ROWS);
        sums = Reserve<float>(pipe, ROWS);
        factors_ = Reserve<float>(pipe, ROWS);
        calls.Init(pipe);
    }

    // Leaves the rows' results, peaks and sums in the members of those names.
    __aicore__ inline void Merge(int64_t first, int64_t count)
    {
        Duplicate(peaks, LOWEST, count);
        Duplicate(sums, 0.0f, count);
        Duplicate(results, 0.0f, count * Config::D);
        for (int64_t split = 0; split < tiling_.splits; ++split) {
            LocalTensor<float> own = CopyIn(in, partials_.peaks[split * tiling_.rows + first], count);
            AscendC::Max(peaks, peaks, own, count);
            in.FreeTensor(own);
        }
        for (int64_t split = 0; split < tiling_.splits; ++split) {
            AddSplit(split * tiling_.rows + first, count);
        }
        KeepFromZero(sums, count);
        calls.template Apply<Operation::DIV>(results, sums, count, Config::D);
    }

    InQueue in;
    OutQueue out;
    RowCalls<ROWS> calls;
    LocalTensor<float> results;
    LocalTensor<float> peaks;
    LocalTensor<float> sums;

private:
    __aicore__ inline void AddSplit(int64_t row, int64_t count)
    {
        LocalTensor<float> own = CopyIn(in, partials_.peaks[row], count);
        Sub(factors_, own, peaks, count);
        in.FreeTensor(own);
        Exp(factors_, factors_, count);

        own = CopyIn(in, partials_.sums[row], count);
        MulAddDst(sums, own, factors_, count);
        in.FreeTensor(own);

        own = CopyIn(in, partials_.totals[row * Config::D], count * Config::D);
        calls.template Apply<Operation::MUL>(own, factors_, count, Config::D);
        Add(results, results, own, count * Config::D);
        in.FreeTensor(own);
    }

    const Tiling& tiling_;
    Partials<Config> partials_;
    LocalTensor<float> factors_;
};

template <typename Config>
__global__ __vector__ void MergeKernel(GM_ADDR partials, GM_ADDR out, Tiling tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe;
    Merger<Config> merger(pipe, tiling, partials);
    const auto target = Global<typename Config::T>(out);
    const CoreRange range(tiling.rows);
    for (int64_t row = range.begin; row < range.end; row += Merger<Config>::ROWS) {
        const int64_t count = Min(range.end - row, Merger<Config>::ROWS);
        merger.Merge(row, count);
        StoreAs(merger.out, target[row * Config::D], merger.results, count * Config::D);
    }
}

}  // namespace opreg::kinds::attention

#endif
