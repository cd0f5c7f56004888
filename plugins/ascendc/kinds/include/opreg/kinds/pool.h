// avg_pool2d and max_pool2d.
#ifndef OPREG_KINDS_POOL_H
#define OPREG_KINDS_POOL_H

#include "opreg/kinds/device.h"
#include "opreg/kinds/host.h"
#include "opreg/kinds/pool_tiling.h"

namespace opreg::kinds::pool {

// The lanes [begin, end) of a patch that lie on the input. Lane 0 is at `origin`, which may be in the padding.
struct Overlap {
    __aicore__ inline Overlap(const Side& side, int64_t output, int64_t tap, bool wide)
        : origin(output * side.stride - side.padding + tap * side.dilation),
          begin(CeilDiv(Max(0, -origin), side.step)),
          end(Min(wide ? Min(side.patch, side.kernel - tap) : side.patch,
                  CeilDiv(Max(0, side.input - origin), side.step)))
    {
    }

    int64_t origin;
    int64_t begin;
    int64_t end;
};

// Loads patches as float32, with a neutral value for padding.
template <typename T>
class PatchReader {
    static constexpr int64_t SIZE = sizeof(T);

public:
    __aicore__ inline PatchReader(TPipe& pipe, GM_ADDR input, const Tiling& tiling)
        : lanes(AlignUp(tiling.tilePlanes * tiling.h.patch * tiling.w.patch, REPEAT)),
          t_(tiling),
          input_(Global<T>(input))
    {
        pipe.InitBuffer(queue_, 2, PATCH * SIZE);
        patch = Reserve<float>(pipe, PATCH);
        if constexpr (SIZE == 2) {
            narrow_ = Reserve<T>(pipe, PATCH);
        }
        bases_ = Reserve<int32_t>(pipe, PATCH);
        offsets_ = Reserve<int32_t>(pipe, PATCH);
        rows_ = Reserve<float>(pipe, PATCH);
        columns_ = Reserve<float>(pipe, PATCH);
        inside_ = Reserve<uint8_t>(pipe, PATCH / 8);
        term_ = Reserve<uint8_t>(pipe, PATCH / 8);
        // Rows count on through the spare lanes of the last repeat, which a single plane's reduction must not see.
        Tabulate(bases_, offsets_, lanes, {{t_.w.patch, 0}, {t_.tilePlanes > 1 ? t_.h.patch : lanes, 1}, {1, 0}});
        Cast(rows_, bases_, RoundMode::CAST_NONE, lanes);
        Tabulate(bases_, offsets_, lanes, {{t_.w.patch, 1}, {1, 0}});
        Cast(columns_, bases_, RoundMode::CAST_NONE, lanes);
        Tabulate(bases_, offsets_, lanes,
                 {{t_.w.patch, t_.w.step * SIZE},
                  {t_.h.patch, t_.pitch * SIZE},
                  {t_.tilePlanes, t_.h.input * t_.w.input * SIZE}});
    }

    __aicore__ inline void Read(int64_t plane, int64_t planes, const Overlap& h, const Overlap& w, float neutral)
    {
        const bool wholePlanes = t_.tilePlanes > 1;
        const int64_t top = wholePlanes ? 0 : h.origin + h.begin * t_.h.step;
        const int64_t left = t_.wholeRows ? 0 : w.origin + w.begin * t_.w.step;
        const Rows block{wholePlanes ? planes * t_.h.input : h.end - h.begin,
                         t_.wholeRows ? t_.w.input : (w.end - w.begin - 1) * t_.w.step + 1, t_.w.input * t_.h.step,
                         t_.pitch};
        LocalTensor<T> loaded = CopyIn(queue_, input_[(plane * t_.h.input + top) * t_.w.input + left], block);
        Place(h, w, (h.origin - top) / t_.h.step * t_.pitch + w.origin - left,
              (block.count - 1) * t_.pitch + block.length);
        if constexpr (SIZE == 2) {
            GatherAt(As<uint16_t>(narrow_), As<uint16_t>(loaded), offsets_, lanes);
            Convert(patch, narrow_, lanes);
        } else {
            GatherAt(patch, loaded, offsets_, lanes);
        }
        queue_.FreeTensor(loaded);
        FillUnless(patch, inside_, neutral, lanes);
    }

    LocalTensor<float> patch;
    const int64_t lanes;

private:
    // Neighbouring tiles mostly meet the input's edges alike, and then share the offsets and the mask.
    __aicore__ inline void Place(const Overlap& h, const Overlap& w, int64_t shift, int64_t loaded)
    {
        const int64_t placement[] = {h.begin, h.end, w.begin, w.end, shift, loaded};
        bool same = true;
        for (int32_t i = 0; i < 6; ++i) {
            same = same && placement_[i] == placement[i];
            placement_[i] = placement[i];
        }
        if (same) {
            return;
        }
        CompareScalar(inside_, rows_, static_cast<float>(static_cast<int32_t>(h.begin)), CMPMODE::GE, lanes);
        Restrict(rows_, CMPMODE::LT, h.end);
        Restrict(columns_, CMPMODE::GE, w.begin);
        Restrict(columns_, CMPMODE::LT, w.end);
        // Padding, and the planes that a last tile lacks, read some element that was loaded.
        Adds(offsets_, bases_, static_cast<int32_t>(shift * SIZE), lanes);
        Mins(offsets_, offsets_, static_cast<int32_t>((loaded - 1) * SIZE), lanes);
        FillUnless(As<float>(offsets_), inside_, 0.0f, lanes);
    }

    __aicore__ inline void Restrict(const LocalTensor<float>& coordinates, CMPMODE mode, int32_t bound)
    {
        CompareScalar(term_, coordinates, static_cast<float>(bound), mode, lanes);
        And(As<uint16_t>(inside_), As<uint16_t>(inside_), As<uint16_t>(term_), lanes / 16);
    }

    const Tiling t_;
    GlobalTensor<T> input_;
    InQueue queue_;
    LocalTensor<T> narrow_;       // the patch before its cast, for a 16-bit T
    LocalTensor<int32_t> bases_;  // the offsets if lane 0 were the first element loaded
    LocalTensor<int32_t> offsets_;
    LocalTensor<float> rows_;
    LocalTensor<float> columns_;
    LocalTensor<uint8_t> inside_;
    LocalTensor<uint8_t> term_;
    int64_t placement_[6] = {-1};
};

// Folds the taps of each window into their mean with AVERAGE, or else into their maximum.
template <typename T, bool AVERAGE>
class Pooler {
public:
    __aicore__ inline Pooler(TPipe& pipe, GM_ADDR input, const Tiling& tiling)
        : t_(tiling), lanes_(tiling.tilePlanes * tiling.h.tile * tiling.w.tile), reader_(pipe, input, tiling)
    {
        pipe.InitBuffer(out_, 2, TILE * sizeof(T));
        totals_ = Reserve<float>(pipe, TILE);
        tap_ = Reserve<float>(pipe, TILE);
        corners_ = Reserve<int32_t>(pipe, TILE);
        const LocalTensor<int32_t> scratch = As<int32_t>(tap_);
        Tabulate(corners_, scratch, lanes_,
                 {{t_.w.tile, t_.w.stride * 4},
                  {t_.h.tile, t_.h.stride * t_.w.patch * 4},
                  {t_.tilePlanes, t_.h.patch * t_.w.patch * 4}});
        if constexpr (AVERAGE) {
            divisors_ = Reserve<float>(pipe, TILE);
            tops_ = Reserve<int32_t>(pipe, TILE);
            lefts_ = Reserve<int32_t>(pipe, TILE);
            if (t_.divisor != 0) {
                Duplicate(divisors_, static_cast<float>(t_.divisor), lanes_);
            } else {
                Tabulate(tops_, scratch, lanes_, {{t_.w.tile, 0}, {t_.h.tile, t_.h.stride}, {1, 0}});
                Tabulate(lefts_, scratch, lanes_, {{t_.w.tile, t_.w.stride}, {1, 0}});
            }
        }
    }

    __aicore__ inline void Run(const GlobalTensor<T>& out)
    {
        const float neutral = AVERAGE ? 0.0f : -INFINITE;
        // A core takes the same block of one plane after another, as those meet the edges alike.
        const int64_t groups = CeilDiv(t_.planes, t_.tilePlanes);
        const int64_t down = CeilDiv(t_.h.output, t_.h.tile);
        const CoreRange range(groups * down * CeilDiv(t_.w.output, t_.w.tile));
        for (int64_t tile = range.begin; tile < range.end; ++tile) {
            const int64_t plane = tile % groups * t_.tilePlanes;
            const int64_t planes = Min(t_.tilePlanes, t_.planes - plane);
            const int64_t y = tile / groups % down * t_.h.tile;
            const int64_t x = tile / (groups * down) * t_.w.tile;
            Duplicate(totals_, neutral, lanes_);
            for (int64_t i = FirstTap(t_.h, y); i < EndTap(t_.h, y); i += t_.h.taps) {
                for (int64_t j = FirstTap(t_.w, x); j < EndTap(t_.w, x); j += t_.w.taps) {
                    const Overlap h(t_.h, y, i, t_.wide);
                    const Overlap w(t_.w, x, j, t_.wide);
                    if (h.begin < h.end && w.begin < w.end) {
                        reader_.Read(plane, planes, h, w, neutral);
                        Fold(Min(t_.h.taps, t_.h.kernel - i), Min(t_.w.taps, t_.w.kernel - j));
                    }
                }
            }
            if constexpr (AVERAGE) {
                if (t_.divisor == 0 && (tile == range.begin || plane == 0)) {
                    CountTaps(divisors_, tops_, t_.h, y);
                    CountTaps(tap_, lefts_, t_.w, x);
                    Mul(divisors_, divisors_, tap_, lanes_);
                }
                Div(totals_, totals_, divisors_, lanes_);
            }
            const LocalTensor<T> result = out_.AllocTensor<T>();
            Convert(result, totals_, lanes_);
            const Rows block{planes * Min(t_.h.tile, t_.h.output - y), Min(t_.w.tile, t_.w.output - x), t_.w.output,
                             t_.w.tile};
            CopyOut(out_, out[(plane * t_.h.output + y) * t_.w.output + x], result, block);
        }
    }

private:
    // Outside these taps, every output of the tile that starts at `output` sees only padding.
    __aicore__ inline static int64_t FirstTap(const Side& side, int64_t output)
    {
        return Max(0, side.padding - (output + side.tile - 1) * side.stride) / side.dilation;
    }

    __aicore__ inline static int64_t EndTap(const Side& side, int64_t output)
    {
        return Min(side.kernel, CeilDiv(side.input + side.padding - output * side.stride, side.dilation));
    }

    __aicore__ inline void FoldTap(int64_t count)
    {
        if constexpr (AVERAGE) {
            Add(totals_, totals_, tap_, count);
        } else {
            AscendC::Max(totals_, totals_, tap_, count);
        }
    }

    __aicore__ inline void Fold(int64_t rows, int64_t columns)
    {
        if (t_.wide) {
            if constexpr (AVERAGE) {
                ReduceSum(tap_, reader_.patch, tap_, reader_.lanes);
            } else {
                ReduceMax(tap_, reader_.patch, tap_, reader_.lanes);
            }
            FoldTap(1);
            return;
        }
        for (int64_t i = 0; i < rows; ++i) {
            for (int64_t j = 0; j < columns; ++j) {
                GatherAt(tap_, reader_.patch, corners_, lanes_,
                         (i * t_.h.dilation * t_.w.patch + j * t_.w.dilation) * 4);
                FoldTap(lanes_);
            }
        }
    }

    // A window that ceil_mode lets run past the padding counts only as far as the padding goes.
    __aicore__ inline void CountTaps(const LocalTensor<float>& counts, const LocalTensor<int32_t>& starts,
                                     const Side& side, int64_t output)
    {
        const LocalTensor<int32_t> begins = As<int32_t>(reader_.patch);
        const LocalTensor<int32_t> ends = As<int32_t>(counts);
        const int32_t margin = t_.countPadding ? side.padding : 0;
        Adds(begins, starts, static_cast<int32_t>(output * side.stride - side.padding), lanes_);
        Adds(ends, begins, static_cast<int32_t>(side.kernel), lanes_);
        Maxs(begins, begins, -margin, lanes_);
        Mins(ends, ends, static_cast<int32_t>(side.input + margin), lanes_);
        Sub(ends, ends, begins, lanes_);
        Cast(counts, ends, RoundMode::CAST_NONE, lanes_);
    }

    const Tiling t_;
    const int64_t lanes_;
    PatchReader<T> reader_;
    OutQueue out_;
    LocalTensor<float> totals_;
    LocalTensor<float> tap_;
    LocalTensor<int32_t> corners_;  // where each output's window starts in the patch, in bytes
    // Only with AVERAGE.
    LocalTensor<float> divisors_;
    LocalTensor<int32_t> tops_;
    LocalTensor<int32_t> lefts_;
};

template <typename Config>
__global__ __vector__ void PoolKernel(GM_ADDR input, GM_ADDR out, Tiling tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    using T = typename Config::T;
    TPipe pipe;
    Pooler<T, Config::KIND == Kind::AVG_POOL2D> pooler(pipe, input, tiling);
    pooler.Run(Global<T>(out));
}

// An attr of one value, or of one for each side.
template <typename Args>
bool ReadPair(const Args& args, const char* name, opreg::List<int64_t> list, int64_t minimum, int64_t& h, int64_t& w)
{
    if (list.count == 1 || list.count == 2) {
        h = list[0];
        w = list[list.count - 1];
        if (opreg::Min(h, w) >= minimum && opreg::Max(h, w) <= MAX_POOLED) {
            return true;
        }
    }
    args.context.Refuse("%s must be one or two integers from %ld to %ld", name, minimum, MAX_POOLED);
    return false;
}

template <typename Args>
bool Measure(const Args& args, const char* name, int64_t input, Side& side)
{
    if (input < 1 || input > MAX_POOLED) {
        args.context.Refuse("the input's %s is %ld, but must be from 1 to %ld", name, input, MAX_POOLED);
        return false;
    }
    if (side.padding > side.kernel / 2) {
        args.context.Refuse("padding is %ld, but may be half of kernel_size at most: %ld", side.padding,
                            side.kernel / 2);
        return false;
    }
    side.input = input;
    side.taps = side.kernel;
    side.step = 1;
    const int64_t slack = input + 2 * side.padding - Reach(side, 1);
    side.output = (args.ceil_mode ? opreg::CeilDiv(slack, side.stride) : opreg::FloorDiv(slack, side.stride)) + 1;
    if (args.ceil_mode && (side.output - 1) * side.stride >= input + side.padding) {
        --side.output;  // the last window must start before the trailing padding
    }
    if (side.output < 1) {
        args.context.Refuse("a window spans %ld, but the padded %s is %ld", Reach(side, 1), name,
                            input + 2 * side.padding);
    }
    return side.output >= 1;
}

// Reads the call into `t`. False if it is refused.
template <typename Config>
bool Describe(const typename Config::Args& args, Tiling& t)
{
    if ((args.input.rank != 3 && args.input.rank != 4) || args.input.Dim(-3) == 0) {
        args.context.Refuse("input must be [C, H, W] or [N, C, H, W], with at least one channel");
        return false;
    }
    t.planes = args.input.Dim(-4) * args.input.Dim(-3);
    t.tilePlanes = 1;
    if (!ReadPair(args, "kernel_size", args.kernel_size, 1, t.h.kernel, t.w.kernel) ||
        !ReadPair(args, "stride", args.stride.count == 0 ? args.kernel_size : args.stride, 1, t.h.stride, t.w.stride) ||
        !ReadPair(args, "padding", args.padding, 0, t.h.padding, t.w.padding)) {
        return false;
    }
    if constexpr (Config::KIND == Kind::AVG_POOL2D) {
        t.h.dilation = t.w.dilation = 1;
        t.divisor = args.divisor_override;
        t.countPadding = args.count_include_pad;
    } else if (!ReadPair(args, "dilation", args.dilation, 1, t.h.dilation, t.w.dilation)) {
        return false;
    }
    return Measure(args, "height", args.input.Dim(-2), t.h) && Measure(args, "width", args.input.Dim(-1), t.w);
}

template <typename Config>
int32_t Check(const typename Config::Args& args)
{
    Tiling t{};
    if (!Describe<Config>(args, t)) {
        return OPREG_REFUSED;
    }
    const Extents input(args.input);
    return CheckOutput(args.context, "out", args.out,
                       input.With(input.rank - 2, t.h.output).With(input.rank - 1, t.w.output));
}

template <typename Config>
int32_t Launch(const typename Config::Args& args)
{
    Tiling t{};
    Describe<Config>(args, t);
    if (t.planes > 0) {
        const Job job{args.context, args.cores};
        t = ChooseTiling(t, args.cores);
        PoolKernel<Config><<<job.Blocks(Tiles(t)), nullptr, job.Stream()>>>(args.input.Data(), args.out.Data(), t);
    }
    return OPREG_OK;
}

}  // namespace opreg::kinds::pool

#endif
