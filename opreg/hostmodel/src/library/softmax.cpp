// Softmax's gradients, SoftmaxFlashV3 and AdjustSoftMaxRes, by their documented steps.
#include "parts/library/softmax.h"

#include "steps.h"

namespace opreg::host {
namespace {

using tiles::kBlock;
using tiles::kLanes;
using tiles::Picked;
using tiles::Rows;
using tiles::Tile;

constexpr int64_t kParts = 8;  // the only splitMeanCnt

RoundMode NarrowingOn(const Soc& soc)
{
    return soc.arch == kArch950 ? RoundMode::CAST_RINT : RoundMode::CAST_ROUND;
}

// The means of each row's eight parts. A part has one of the first eight repeats, and a block of each later one.
Tile PartMeans(const Tile& x, int64_t rows, int64_t columns)
{
    const int64_t length = columns / kParts;
    const Tile parts = Picked(x, x.Size(), [&](int64_t index) {
        const int64_t part = index % columns / length, place = index % length;
        const int64_t later = (kParts + (place - kLanes) / kBlock) * kLanes + part * kBlock + place % kBlock;
        return index / columns * columns + (place < kLanes ? part * kLanes + place : later);
    });
    return Rows(rows * kParts, length).Sums(parts, length) * (1.0f / length);
}

}  // namespace

void SoftmaxGradient(const Call& call, const Ref& dst, const Ref& grad, const Ref& src, const Tmp& tmp,
                     const AscendC::SoftMaxShapeInfo& shape, bool front, bool fractal)
{
    Steps steps(call);
    if (!steps.Begin(src)) {
        return;
    }
    const Grid grid{shape.srcM, shape.oriSrcK, shape.srcK};
    steps.RequireRows(grid, src.type);
    const int64_t count = grid.rows * grid.stride;
    const Held above{LoadRows(steps, grad, "grad", grid, fractal), grad.type, count};
    const Held result{LoadRows(steps, src, "src", grid, fractal), src.type, count};
    const Held out = steps.Room(dst, front ? grid.rows : count);
    {
        const Rows rows(grid.rows, grid.stride);
        const Tile dy = steps.Widened(above), y = steps.Widened(result);
        const Tile sums = rows.Sums(dy * y, grid.columns);
        steps.Keep(front ? sums : rows.ByRow(Op::Sub, dy, sums) * y, out, NarrowingOn(steps.core.soc()));
    }
    if (front) {
        StoreStatistic(steps, TensorOperand(dst), "dst", out.values, grid.rows, false);
    } else {
        StoreRows(steps, dst, "dst", grid, fractal, out.values);
    }
    steps.End(true, tmp, SoftmaxGradTmp(grid.rows, grid.stride, SizeOf(src.type), front));
}

void ShiftedSoftmax(const Call& call, const Ref& dst, const RunningRows& after, const Ref& src, const Ref& expMax,
                    const RunningRows& before, const Tmp& tmp, const AscendC::SoftMaxParams& params, bool update)
{
    Steps steps(call);
    if (!steps.Begin(src)) {
        return;
    }
    Core& core = steps.core;
    const int64_t height = params.srcM, width = params.srcK;
    core.RequireType(src.type, {DType::F16});
    core.RequireType(after.sum.type, {DType::F32});
    core.RequireRange("splitMeanCnt", params.splitMeanCnt, kParts, kParts);
    core.RequireRange("loopCnt", params.loopCnt, update, UINT32_MAX);
    if (height == 0 || height % 8 != 0 || width % kLanes != 0 || width < kParts * kLanes) {
        core.Fault(Rule::Usage,
                   "needs a multiple of 8 rows, each a multiple of 64 and at least 512, and these are %ld of %ld",
                   height, width);
    }
    if (params.oriSrcM != height || params.oriSrcK != width) {
        core.Breach(Rule::Usage, "takes no padding, so oriSrcM and oriSrcK must be srcM and srcK");
    }
    const auto earlier = [&](const Ref& tensor, const char* name) {
        return Held{LoadStatistic(steps, update ? TensorOperand(tensor) : MathOperand(), name, height, false),
                    DType::F32, height};
    };
    const Held x = steps.Take(src, "src", height * width);
    const Held inMean = earlier(before.mean, "inMean"), inSum = earlier(before.sum, "inExpSum"),
               inMax = earlier(before.max, "inMax");
    const Held result = steps.Room(dst, x.count), factors = steps.Room(expMax, height);
    const Held means = steps.Room(after.mean, height), sums = steps.Room(after.sum, height),
               maxima = steps.Room(after.max, height);
    {
        const Rows rows(height, width), parts(height, kParts);
        const float gain = params.alpha / (1 - params.alpha);
        const Tile given = steps.Widened(x);
        const Tile partMeans = PartMeans(given, height, width);
        const Tile ownMean = parts.Sums(partMeans, kParts) * (1.0f / kParts);
        const Tile shifts = parts.ByRow(Op::Sub, partMeans, ownMean) * gain;
        const Tile shifted = Rows(height * kParts, width / kParts).ByRow(Op::Add, given, shifts, 3 * height);
        const Tile mean =
            update ? (steps.Widened(inMean) * (params.loopCnt - 1.0f) + ownMean) * (1.0f / params.loopCnt) : ownMean;
        const Tile ownShift = (ownMean - mean) * gain;
        Tile max = rows.Reduced(shifted, width, [](tiles::Row row) {
            return tiles::ByLanes(Op::Max, std::move(row));
        }) + ownShift;
        Tile carried = Scalar(max, 0);
        if (update) {
            const Tile earlierShift = (steps.Widened(inMean) - mean) * gain;
            max = Issue(Op::Max, max, steps.Widened(inMax) + earlierShift);
            const Tile factor = Exp(steps.Widened(inMax) - max + earlierShift);
            carried = factor * steps.Widened(inSum);
            steps.Keep(factor, factors, NarrowingOn(core.soc()));
        }
        const Tile y = Exp(rows.ByRow(Op::Sub, shifted, max - ownShift));
        steps.Keep(y, result, NarrowingOn(core.soc()));
        steps.Keep(carried + rows.Sums(y, width), sums);
        steps.Keep(mean, means);
        steps.Keep(max, maxima);
    }
    steps.Put(dst, "dst", result);
    StoreStatistic(steps, TensorOperand(after.mean), "mean", means.values, height, false);
    StoreStatistic(steps, TensorOperand(after.sum), "expSum", sums.values, height, false);
    StoreStatistic(steps, TensorOperand(after.max), "max", maxima.values, height, false);
    StoreStatistic(steps, update ? TensorOperand(expMax) : MathOperand(), "expMax", factors.values, height, false);
    steps.End(true, tmp, SoftmaxFlashV3Tmp(height, width));
}

bool FillRowsByMax(const Call& call, const Ref& rows, const Ref& max, uint32_t from, Bits to,
                   const AscendC::SoftMaxShapeInfo& shape, bool fractal, bool packed)
{
    Steps steps(call);
    if (!steps.Begin(rows) || !steps.Begin(max)) {
        return false;
    }
    steps.countsPasses = true;
    const Grid grid{shape.srcM, shape.srcK, shape.srcK};
    steps.RequireRows(grid, rows.type);
    if (fractal && packed) {
        steps.core.Breach(Rule::Usage, "the format NZ takes only a stepSizeMode of 0");
    }
    const Values<int64_t> maxima =
        steps.Load<int64_t>(AsBits(max), "max", {grid.rows, 1, StatisticGrid(TensorOperand(max), 1, packed).stride});
    const int64_t wanted = max.type == DType::F16 ? from & UINT16_MAX : from;
    const int64_t size = SizeOf(rows.type), run = (fractal ? 16 : grid.stride) * size;
    bool found = false;
    for (int64_t row = 0; row < grid.rows; ++row) {
        if (maxima[row] == wanted) {
            found = true;
            const Span span{row * run, run, grid.stride * size / run, grid.rows * run};
            steps.core.RequireLocal(rows, Memory::UB, "softMaxRes");
            uint8_t* first = steps.core.Write(PIPE_V, rows, span);
            for (int64_t strip = 0; strip < span.count; ++strip) {
                Fill(first + strip * span.stride, run, to, size);
            }
        }
    }
    return found;
}

}  // namespace opreg::host
