#include "row_methods.h"

#include <algorithm>

#include "tile_rows.h"

namespace opreg::host::tiles {

namespace {

constexpr int64_t kMostRepeats = 255;

// A row's maximum or sum. `blocks` is how many blocks of float32 it is spread over.
Tile SoftmaxStatistic(Op op, const Tile& x, const Grid& grid, int64_t blocks)
{
    constexpr int64_t kLongRow = kLanes * kBlock;
    const auto [rows, columns, stride] = grid;
    const int64_t repeats = columns / kLanes, allRows = CeilDiv(rows, kMostRepeats);
    int64_t instructions = allRows;
    if (columns >= kLongRow) {
        instructions = repeats > kBlock ? 2 * rows : rows;
    } else if (repeats >= 2) {
        instructions = 1 + (rows > repeats ? repeats - 2 : rows);
    }
    if (repeats > 0) {
        const int64_t tail = stride > kMostRepeats * kBlock ? rows : allRows;
        instructions += (columns % kLanes != 0 ? tail : 0) + (rows == 1 ? blocks : 2);
    }
    const int64_t spreading = rows > 1 || columns <= kLanes ? blocks + 1 : 0;
    x.meter->Add(instructions + spreading, (repeats > 0 ? rows : 0) + spreading * CeilDiv(rows, kBlock));
    return Rows(rows, stride).Reduced(x, columns, [op](Row row) {
        if (int64_t(row.size()) >= kLongRow) {
            const Row head = Trees(op, Row(row.begin(), row.begin() + kLongRow), kBlock);
            row.erase(row.begin(), std::copy_backward(head.begin(), head.end(), row.begin() + kLongRow));
        }
        return ByLanes(op, row);
    });
}

Tile RmsNorm(const Soc& soc, const NormCall& call, const Tile& x, const Tile& gamma, float epsilon)
{
    const Rows rows(call.rows, call.stride);
    const Tile sums = rows.Reduced(x * x, call.columns, [&](Row row) {
        while (row.size() > 1) {
            row = Trees(Op::Add, row, kLanes);
            x.meter->Add(1, 0);
        }
        return row[0];
    });
    const Tile mean = sums * (1.0f / call.columns) + epsilon;
    const Tile scale = soc.arch == kArch950 ? Duplicate(mean, 1) / Sqrt(mean) : Exp(Ln(mean) * -0.5f);
    const int64_t weighings = call.stride / kLanes >= call.rows ? call.rows : CeilDiv(call.stride, kLanes);
    return rows.ByColumn(Op::Mul, rows.ByRow(Op::Mul, x, scale, call.rows), gamma, weighings);
}

// Each element is divided by the length before it is added.
Tile LayerMean(const Soc& soc, const NormCall& call, const Tile& x)
{
    const int64_t additions = (call.stride >= 2 * kLanes) + (call.stride > kLanes && call.stride % kLanes != 0);
    x.meter->Add(additions * call.rows + 2 * CeilDiv(call.rows, kMostRepeats), call.rows);
    return Rows(call.rows, call.stride).Reduced(x * (1.0f / call.columns), SummedColumns(soc, call), [](Row row) {
        return ByLanes(Op::Add, row);
    });
}

// The rows with mean 0 and variance 1.
Tile Standardized(const Soc& soc, const NormCall& call, const Tile& x, float epsilon, const NormRows& out)
{
    const Rows rows(call.rows, call.stride);
    const Tile mean = LayerMean(soc, call, x), centred = rows.ByRow(Op::Sub, x, mean, 1);
    const Tile variance = LayerMean(soc, call, centred * centred);
    const Tile scale = Duplicate(variance, 1) / Sqrt(variance + epsilon);
    const DType type = call.separate ? DType::F32 : call.src.type;
    CopyOut(Cast(mean, type), out.means);
    CopyOut(Cast(call.reciprocal ? scale : variance, type), out.spreads);

    // The remaining passes spread the statistics over their rows, and copy or widen the source again.
    if (call.separate) {
        const int64_t masking = call.columns < call.stride ? call.rows + 2 : 0;
        const int64_t copies = call.src.type == DType::F32 ? 4 : 2;
        x.meter->Add(3 * call.rows + copies + masking, (3 + copies + (masking != 0)) * x.Repeats());
    } else {
        x.meter->Add(2 * (2 * call.rows + 1), 5 * x.Repeats());
    }
    return rows.ByRow(Op::Mul, centred, scale, 1);
}

}  // namespace

int64_t SummedColumns(const Soc& soc, const NormCall& call)
{
    // CANN asks for zeros in the padding, and each still adds the square of the mean to the variance.
    return call.centred && !call.separate && soc.arch != kArch950 ? call.stride : call.columns;
}

Meter Softmax(const Soc& soc, const SoftmaxCall& call, const Grid& grid, const Values<double>& inSum,
              const Values<double>& inMax, const SoftmaxRows& out)
{
    constexpr int64_t kWideRow = 192;  // from which an instruction takes a row, and not a block of every row
    const bool given = call.form == SoftmaxCall::FromGiven, update = call.Updates();
    const MathOperand& stated = given ? call.inSum : call.sum;
    const DType type = call.src.type, statistics = stated.kind == MathOperand::None ? type : stated.tensor.type;
    const RoundMode mode = soc.arch == kArch950 ? RoundMode::CAST_RINT : RoundMode::CAST_ROUND;
    const int64_t blocks = sizeof(float) / SizeOf(statistics);
    const int64_t passes = grid.stride < kWideRow ? grid.stride / kBlock : grid.rows;
    const Rows rows(grid.rows, grid.stride);

    Meter meter;
    const auto earlier = [&](const Values<double>& values) {
        return Cast(TileOf(meter, statistics, values, grid.rows), DType::F32);
    };
    const Tile x = Cast(TileOf(meter, type, out.data, grid.rows * grid.stride), DType::F32);
    Tile max = given ? earlier(inMax) : SoftmaxStatistic(Op::Max, x, grid, blocks), factor{};
    if (update) {
        const Tile before = earlier(inMax);
        if (call.ownMax.kind != MathOperand::None) {
            CopyOut(Cast(max, statistics, mode), out.ownMaxima);
        }
        max = Issue(Op::Max, before, max);
        factor = Exp(before - max);
        // Statistics of float32 are copied once, and beside data of 16 bits the factors are spread.
        meter.Add(statistics == DType::F32 ? (type == DType::F32 ? 1 : 2) : 0, 0);
    }
    Tile y = Exp(rows.ByRow(Op::Sub, x, max, passes));
    Tile sum = given ? earlier(inSum) : SoftmaxStatistic(Op::Add, y, grid, blocks);
    if (update) {
        const Tile carried = factor * earlier(inSum);
        sum = carried + sum;
        CopyOut(Cast(call.form == SoftmaxCall::WholeUpdate ? carried / sum : factor, type, mode), out.factors);
    }
    if (call.form < SoftmaxCall::Flash) {
        y = rows.ByRow(Op::Div, y, sum, passes);
    }
    // CANN's LogSoftMax is documented, and implemented, with the logarithm to base 10.
    if (call.form == SoftmaxCall::Logarithm) {
        y = Ln(y) * 0.4342944819f;
        meter.Add(2 * (passes - 1), 0);
    }
    CopyOut(Cast(y, type, mode), out.data);
    if (call.sum.kind != MathOperand::None) {
        CopyOut(Cast(sum, statistics, mode), out.sums);
        CopyOut(Cast(max, statistics, mode), out.maxima);
    }
    return meter;
}

Meter Normalize(const Soc& soc, const NormCall& call, const Values<double>& gamma, const Values<double>& beta,
                float epsilon, const NormRows& out)
{
    Meter meter;
    const auto weights = [&](const MathOperand& operand, const Values<double>& values) {
        return Cast(TileOf(meter, operand.tensor.type, values, call.columns), DType::F32);
    };
    const Rows rows(call.rows, call.stride);
    Tile x = Cast(TileOf(meter, call.src.type, out.data, call.rows * call.stride), DType::F32);
    if (call.centred) {
        x = Standardized(soc, call, x, epsilon, out);
        if (call.gamma.kind != MathOperand::None) {
            x = rows.ByColumn(Op::Mul, x, weights(call.gamma, gamma), call.rows);
        }
        if (call.beta.kind != MathOperand::None) {
            x = rows.ByColumn(Op::Add, x, weights(call.beta, beta), call.rows);
        }
    } else {
        x = RmsNorm(soc, call, x, weights(call.gamma, gamma), epsilon);
    }
    CopyOut(Cast(x, call.src.type), out.data);
    return meter;
}

}  // namespace opreg::host::tiles
