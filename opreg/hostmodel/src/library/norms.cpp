// DeepNorm, BatchNorm, GroupNorm, Normalize, LayerNorm's gradients and Welford's moments, by their documented steps.
#include "parts/library/norms.h"

#include "steps.h"

namespace opreg::host {
namespace {

using tiles::Picked;
using tiles::Rows;
using tiles::Tile;

Tile InverseDeviation(const Tile& variance, float epsilon)
{
    return Duplicate(variance, 1) / Sqrt(variance + epsilon);
}

// The rows with zeros after their first `columns` elements.
Tile WithoutPadding(const Tile& x, int64_t columns, int64_t stride)
{
    return Picked(x, x.Size(), [&](int64_t index) { return index % stride < columns ? index : -1; });
}

// The operands of a normalisation that computes its own moments, and room for its results.
struct Normalization {
    Normalization(Steps& inSteps, const NormOperands& inNorm, int64_t count, int64_t weights, int64_t moments)
        : steps(inSteps),
          norm(inNorm),
          x(steps.Take(norm.src, "src", count)),
          gamma(steps.Take(norm.gamma, "gamma", weights)),
          beta(steps.Take(norm.beta, "beta", weights)),
          y(steps.Room(norm.dst, count)),
          mean(steps.Room(norm.moments.mean, moments)),
          variance(steps.Room(norm.moments.variance, moments))
    {
    }

    void Store() const
    {
        steps.Reuse(norm.reuse, norm.src, x.count);
        steps.Put(norm.dst, "dst", y);
        steps.Put(norm.moments.mean, "the mean", mean);
        steps.Put(norm.moments.variance, "the variance", variance);
    }

    Steps& steps;
    const NormOperands& norm;
    const Held x, gamma, beta, y, mean, variance;
};

void RequireBasicBlock(Core& core, int64_t rows, int64_t columns)
{
    if (rows % 8 != 0 || columns % 64 != 0 || columns >= 2048) {
        core.Breach(
            Rule::Usage,
            "isBasicBlock needs a multiple of 8 rows, each a multiple of 64 and below 2048, and these are %ld of %ld",
            rows, columns);
    }
}

}  // namespace

void NormalizeResidual(const Call& call, const NormOperands& norm, const Ref& sublayer, float alpha, const Grid& grid)
{
    Steps steps(call);
    if (!steps.Begin(norm.src)) {
        return;
    }
    steps.RequireRows(grid, norm.src.type);
    steps.core.RequireRange("hLength", grid.stride, 1, 2040);
    if (norm.basicBlock) {
        RequireBasicBlock(steps.core, grid.rows, grid.columns);
    }
    const Held gx = steps.Take(sublayer, "gx", grid.rows * grid.stride);
    const Normalization held(steps, norm, gx.count, grid.columns, grid.rows);
    {
        const Rows rows(grid.rows, grid.stride);
        const float share = 1.0f / grid.columns;
        const Tile x = steps.Widened(gx) + steps.Widened(held.x) * alpha;
        const Tile mean = rows.Sums(x * share, grid.columns);
        const Tile centred = rows.ByRow(Op::Sub, x, mean, grid.rows);
        const Tile variance = rows.Sums(centred * centred * share, grid.columns);
        const Tile standard = rows.ByRow(Op::Mul, centred, InverseDeviation(variance, norm.epsilon), grid.rows);
        const Tile scaled = rows.ByColumn(Op::Mul, standard, steps.Widened(held.gamma), grid.rows);
        steps.Keep(rows.ByColumn(Op::Add, scaled, steps.Widened(held.beta), grid.rows), held.y);
        steps.Keep(mean, held.mean);
        steps.Keep(variance, held.variance);
    }
    held.Store();
    steps.End(norm.reuse, norm.tmp, LayerNormTmp(grid.rows, grid.stride, SizeOf(norm.src.type), norm.reuse));
}

// The moments are along the batch, and so are gamma and beta.
void NormalizeBatch(const Call& call, const NormOperands& norm, const BatchNormTiling& tiling)
{
    Steps steps(call);
    if (!steps.Begin(norm.src)) {
        return;
    }
    const int64_t batches = tiling.originalBLength, features = tiling.meanVarSize;
    steps.RequireRows({batches, features, features}, norm.src.type);
    if (norm.basicBlock) {
        RequireBasicBlock(steps.core, batches, features);
    }
    const Normalization held(steps, norm, batches * features, batches, features);
    {
        const Rows rows(batches, features);
        const float share = 1.0f / batches;
        const Tile x = steps.Widened(held.x);
        const Tile mean = rows.ColumnSums(x * share);
        const Tile centred = rows.ByColumn(Op::Sub, x, mean);
        const Tile variance = rows.ColumnSums(centred * centred * share);
        const Tile standard = rows.ByColumn(Op::Mul, centred, InverseDeviation(variance, norm.epsilon));
        const Tile scaled = rows.ByRow(Op::Mul, standard, steps.Widened(held.gamma));
        steps.Keep(rows.ByRow(Op::Add, scaled, steps.Widened(held.beta)), held.y);
        steps.Keep(mean, held.mean);
        steps.Keep(variance, held.variance);
    }
    held.Store();
    steps.End(true, norm.tmp, BatchNormTmp(batches, features, SizeOf(norm.src.type), norm.basicBlock));
}

// Each channel is padded to whole blocks. As on a device, the padding adds to the mean, so it must hold zeros.
void NormalizeGroups(const Call& call, const NormOperands& norm, const GroupNormTiling& tiling)
{
    Steps steps(call);
    if (!steps.Begin(norm.src)) {
        return;
    }
    const int64_t channels = int64_t{tiling.n} * tiling.c, groups = int64_t{tiling.n} * tiling.g;
    const int64_t stride = tiling.hwAlignSize, length = tiling.d * stride;
    steps.RequireRows({channels, tiling.hw, stride}, norm.src.type);
    if (uint64_t{tiling.g} * tiling.d != tiling.c) {
        steps.core.Fault(Rule::Usage, "%u groups do not divide %u channels", tiling.g, tiling.c);
    }
    const Normalization held(steps, norm, channels * stride, tiling.c, groups);
    {
        const Rows byGroup(groups, length), byChannel(channels, stride);
        const auto inEachImage = [&](const Held& weights) {
            return Picked(steps.Widened(weights), channels, [&](int64_t index) { return index % tiling.c; });
        };
        const float share = 1.0f / (int64_t{tiling.d} * tiling.hw);
        const Tile x = steps.Widened(held.x);
        const Tile mean = byGroup.Sums(x, length) * share;
        const Tile centred = WithoutPadding(byGroup.ByRow(Op::Sub, x, mean, channels), tiling.hw, stride);
        const Tile variance = byGroup.Sums(centred * centred, length) * share;
        const Tile standard = byGroup.ByRow(Op::Mul, centred, InverseDeviation(variance, norm.epsilon), groups);
        const Tile scaled = byChannel.ByRow(Op::Mul, standard, inEachImage(held.gamma), channels);
        const Tile y = byChannel.ByRow(Op::Add, scaled, inEachImage(held.beta), channels);
        steps.Keep(WithoutPadding(y, tiling.hw, stride), held.y);
        steps.Keep(mean, held.mean);
        steps.Keep(variance, held.variance);
    }
    held.Store();
    // For float32, dst is cleared before the source is read again.
    steps.End(norm.src.type != DType::F32, norm.tmp, LayerNormTmp(groups, length, SizeOf(norm.src.type), norm.reuse));
}

void NormalizeByMoments(const Call& call, const NormOperands& norm, const Ref& rstd, const Grid& grid,
                        const AscendC::NormalizeConfig& config)
{
    Steps steps(call);
    if (!steps.Begin(norm.src, true)) {
        return;
    }
    Core& core = steps.core;
    const DType weights = norm.gamma.tensor.type;
    steps.RequireRows(grid, norm.src.type);
    if (weights != norm.src.type && weights != DType::F32) {
        core.Fault(Rule::Unsupported, "gamma and beta are %s, and must be float or as precise as the source",
                   NameOf(weights));
    }
    if (config.reducePattern != AscendC::ReducePattern::AR || config.isOnlyOutput) {
        core.Fault(Rule::Unsupported, "config takes only the pattern AR, and no isOnlyOutput");
    }
    if (config.aLength != -1 && config.aLength != grid.rows) {
        core.Breach(Rule::Usage, "config.aLength is %d, and para.aLength %ld", config.aLength, grid.rows);
    }
    const Held x = steps.Take(norm.src, "src", grid.rows * grid.stride);
    const Held mean = steps.Take(norm.moments.mean, "the mean", grid.rows);
    const Held variance = steps.Take(norm.moments.variance, "the variance", grid.rows);
    const Held gamma = steps.Take(config.isNoGamma ? MathOperand() : norm.gamma, "gamma", grid.columns);
    const Held beta = steps.Take(config.isNoBeta ? MathOperand() : norm.beta, "beta", grid.columns);
    const Held result = steps.Room(norm.dst, x.count), scales = steps.Room(rstd, grid.rows);
    {
        const Rows rows(grid.rows, grid.stride);
        const Tile scale = InverseDeviation(steps.Widened(variance), norm.epsilon);
        Tile y = rows.ByRow(Op::Mul, rows.ByRow(Op::Sub, steps.Widened(x), steps.Widened(mean)), scale);
        if (!config.isNoGamma) {
            y = rows.ByColumn(Op::Mul, y, steps.Widened(gamma));
        }
        if (!config.isNoBeta) {
            y = rows.ByColumn(Op::Add, y, steps.Widened(beta));
        }
        steps.Keep(y, result);
        steps.Keep(scale, scales);
    }
    steps.Put(norm.dst, "dst", result);
    steps.Put(rstd, "rstd", scales);
    steps.End(false, norm.tmp, NormalizeTmp(grid.rows, grid.stride, SizeOf(weights)));
}

// As on a device, the sums take in the padding.
void InputGradient(const Call& call, const NormOperands& norm, const Ref& standardized, const Ref& dy, const Grid& grid,
                   AscendC::DataFormat format)
{
    Steps steps(call);
    if (!steps.Begin(norm.src)) {
        return;
    }
    steps.RequireRows(grid, norm.src.type);
    if (format != AscendC::DataFormat::ND) {
        steps.core.Fault(Rule::Unsupported, "takes only the format ND");
    }
    const Held x = steps.Take(norm.src, "inputX", grid.rows * grid.stride), above = steps.Take(dy, "inputDy", x.count);
    const Held mean = steps.Take(norm.moments.mean, "the mean", grid.rows);
    const Held variance = steps.Take(norm.moments.variance, "the variance", grid.rows);
    const Held gamma = steps.Take(norm.gamma, "gamma", grid.stride);
    const Held dx = steps.Room(norm.dst, x.count), standard = steps.Room(standardized, x.count);
    {
        const Rows rows(grid.rows, grid.stride);
        const float share = 1.0f / grid.columns;
        const Tile weighted = rows.ByColumn(Op::Mul, steps.Widened(above), steps.Widened(gamma), grid.rows);
        const Tile centred = rows.ByRow(Op::Sub, steps.Widened(x), steps.Widened(mean));
        const Tile scale = InverseDeviation(steps.Widened(variance), norm.epsilon);
        const Tile direct = rows.ByRow(Op::Mul, weighted, scale);
        const Tile dVariance =
            rows.Sums(rows.ByRow(Op::Mul, weighted * centred, scale * scale * scale) * -0.5f, grid.stride);
        const Tile dMean =
            rows.Sums(direct * -1.0f, grid.stride) + dVariance * share * rows.Sums(centred * -2.0f, grid.stride);
        const Tile throughVariance = rows.ByRow(Op::Mul, centred, dVariance * (2 * share));
        steps.Keep(rows.ByRow(Op::Add, direct + throughVariance, dMean * share), dx);
        steps.Keep(rows.ByRow(Op::Mul, centred, scale), standard);
    }
    steps.Reuse(norm.reuse, norm.src, x.count);
    steps.Put(norm.dst, "outputPdX", dx);
    steps.Put(standardized, "resForGamma", standard);
    steps.End(true, norm.tmp, LayerNormGradTmp(grid.rows, grid.stride, SizeOf(norm.src.type), norm.reuse));
}

void WeightGradients(const Call& call, const Ref& dGamma, const Ref& dBeta, const Ref& standardized, const Ref& dy,
                     const Tmp& tmp, const Grid& grid, bool reuse)
{
    Steps steps(call);
    if (!steps.Begin(dy)) {
        return;
    }
    steps.RequireRows(grid, dy.type);
    const Held above = steps.Take(dy, "inputDy", grid.rows * grid.stride);
    const Held standard = steps.Take(standardized, "resForGamma", above.count);
    const Held gamma = steps.Room(dGamma, grid.stride), beta = steps.Room(dBeta, grid.stride);
    {
        const Rows rows(grid.rows, grid.stride);
        const Tile gradient = steps.Widened(above);
        steps.Keep(rows.ColumnSums(gradient * steps.Widened(standard)), gamma);
        steps.Keep(rows.ColumnSums(gradient), beta);
    }
    steps.Reuse(reuse, dy, above.count);
    steps.Put(dGamma, "outputPdGamma", gamma);
    steps.Put(dBeta, "outputPdBeta", beta);
    steps.End(true, tmp, LayerNormGradBetaTmp(grid.rows, grid.stride, SizeOf(dy.type)));
}

void UpdateMoments(const Call& call, const Moments& after, const Moments& before, const Ref& src, const Tmp& tmp,
                   const AscendC::WelfordUpdateParam& sizes, bool reuse, bool keepsRest)
{
    Steps steps(call);
    if (!steps.Begin(src, true)) {
        return;
    }
    steps.core.RequireType(after.mean.type, {DType::F32});
    steps.core.RequireRange("rnLength", sizes.rnLength, 1, 1);
    steps.core.RequireRange("abComputeLength", sizes.abComputeLength, 1, sizes.abLength);
    steps.RequireAlignedRows("abLength", sizes.abLength, src.type);
    const int64_t count = sizes.abComputeLength, written = keepsRest ? sizes.abLength : count;
    const Held x = steps.Take(src, "inputX", count);
    const Held mean = steps.Take(before.mean, "inputMean", written),
               squares = steps.Take(before.variance, "inputVariance", written);
    {
        const auto computed = [&](const Held& held) { return steps.Widened({held.values, held.type, count}); };
        const Tile value = steps.Widened(x), earlier = computed(mean);
        const Tile distance = value - earlier;
        const Tile updated = earlier + distance * sizes.nRec;
        steps.Keep(computed(squares) + distance * (value - updated), squares);
        steps.Keep(updated, mean);
    }
    steps.Reuse(reuse, src, count);
    steps.Put(after.mean, "outputMean", mean);
    steps.Put(after.variance, "outputVariance", squares);
    steps.End(true, tmp, WelfordUpdateTmp(sizes.abLength, SizeOf(src.type), reuse));
}

// Each result fills the first element of a block, and zeros the rest.
void MergeMoments(const Call& call, const Moments& whole, const Moments& parts, const MathOperand& counts,
                  const Tmp& tmp, const AscendC::WelfordFinalizePara& sizes, bool corrected)
{
    Steps steps(call);
    if (!steps.Begin(parts.mean)) {
        return;
    }
    Core& core = steps.core;
    const int64_t length = sizes.abLength;
    const bool counted = counts.kind != MathOperand::None, even = !counted && sizes.tailCountLength == 0;
    steps.RequireRows({1, length, length}, DType::F32);
    if (!counted && int64_t{sizes.headCountLength} + sizes.tailCountLength != length) {
        core.Breach(Rule::Usage, "headCountLength %u + tailCountLength %u is not abLength, %ld", sizes.headCountLength,
                    sizes.tailCountLength, length);
    }
    if (!counted && !even && sizes.tailCount == 0 && core.soc().arch == kArchA2) {
        core.Breach(Rule::Usage, "tailCount is 0, so tailCountLength must be 0 too");
    }
    const Held means = steps.Take(parts.mean, "inputMean", length),
               squares = steps.Take(parts.variance, "inputVariance", length);
    const Held weights = counted ? steps.Take(counts, "counts", length) : steps.Room(parts.mean, length);
    for (int64_t i = 0; !counted && i < length; ++i) {
        const uint32_t uneven = i < sizes.headCountLength ? sizes.headCount : sizes.tailCount;
        weights.values.numbers[i] = even ? sizes.rnLength : uneven;
    }
    const Held mean = steps.Room(whole.mean, tiles::kBlock), variance = steps.Room(whole.variance, tiles::kBlock);
    {
        const Rows row(1, length);
        const auto inBlock = [](const Tile& one) {
            return Picked(one, tiles::kBlock, [](int64_t index) { return -index; });
        };
        const Tile each = steps.Widened(means), weight = steps.Widened(weights);
        const Tile total = row.Sums(even ? each * sizes.abRec : each * weight * sizes.rRec, length);
        const Tile distance = row.ByRow(Op::Sub, each, total);
        const float share = corrected ? sizes.rRecWithCorrection : sizes.rRec;
        steps.Keep(inBlock(row.Sums((steps.Widened(squares) + distance * distance * weight) * share, length)),
                   variance);
        steps.Keep(inBlock(total), mean);
    }
    steps.Put(whole.mean, "outputMean", mean);
    steps.Put(whole.variance, "outputVariance", variance);
    steps.End(false, tmp, WelfordFinalizeTmp(length));
}

}  // namespace opreg::host
