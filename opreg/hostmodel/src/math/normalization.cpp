// Softmax and the normalisations.
#include "parts/math/normalization.h"

#include "parts/library/sizes.h"
#include "row_methods.h"
#include "row_operands.h"

namespace opreg::host {

namespace {

Taint TaintIn(const Values<double>& values, int64_t first, int64_t count)
{
    Taint taint = 0;
    for (int64_t i = first; i < first + count; ++i) {
        taint = Either(taint, values.TaintAt(i));
    }
    return taint;
}

TmpSize TmpOf(const SoftmaxCall& softmax)
{
    const int64_t rows = softmax.shape.srcM, stride = softmax.shape.srcK;
    if (softmax.form == SoftmaxCall::FromGiven) {
        return {};
    }
    // SoftmaxFlashV2 keeps no copy of a row of float32.
    const bool copiesRows = softmax.form < SoftmaxCall::Flash || softmax.src.type != DType::F32;
    return SoftmaxFlashTmp(rows, copiesRows ? stride : 0, sizeof(float), softmax.form == SoftmaxCall::WholeUpdate);
}

}  // namespace

void Softmax(const Call& call, const SoftmaxCall& softmax)
{
    Workbench bench(Enter(call));
    bench.countsPasses = false;
    Core& core = bench.core;
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireType(softmax.src.type, {DType::F16, DType::F32});
    const int64_t rows = softmax.shape.srcM, stride = softmax.shape.srcK;
    const int64_t columns = softmax.config.oriSrcK != 0 ? softmax.config.oriSrcK : softmax.shape.oriSrcK;
    core.RequireRange("oriSrcK", columns, 1, stride);
    bench.RequireAlignedRows("srcK", stride, softmax.src.type);
    const bool packed = softmax.config.mode == AscendC::SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC;
    const bool given = softmax.form == SoftmaxCall::FromGiven, update = softmax.Updates();
    if (softmax.fractal && packed) {
        core.Breach(Rule::Usage, "the format NZ takes no SOFTMAX_OUTPUT_WITHOUT_BRC");
    }
    if (softmax.ownMax.kind != MathOperand::None && !packed) {
        core.Breach(Rule::Usage, "with outReduceMax it does nothing, unless config.mode is SOFTMAX_OUTPUT_WITHOUT_BRC");
    }
    const Grid grid{rows, stride, stride};
    Values<double> x = LoadRows(bench, softmax.src, "src", grid, softmax.fractal);
    const Values<double> inSum = LoadStatistic(bench, given || update ? softmax.inSum : MathOperand(), "inSum", rows, packed);
    const Values<double> inMax = LoadStatistic(bench, given || update ? softmax.inMax : MathOperand(), "inMax", rows, packed);
    const tiles::SoftmaxRows out{x, bench.Blank(rows), bench.Blank(rows), bench.Blank(rows), bench.Blank(rows)};
    const tiles::Meter meter = tiles::Softmax(core.soc(), softmax, {rows, columns, stride}, inSum, inMax, out);
    for (int64_t row = 0, first = 0; row < rows; ++row, first += stride) {
        const Taint taint = Either(Either(inSum.TaintAt(row), inMax.TaintAt(row)), TaintIn(x, first, given ? 0 : columns));
        for (int64_t i = first; i < first + stride; ++i) {
            x.taints[i] = Either(taint, x.taints[i]);
        }
        out.sums.taints[row] = out.maxima.taints[row] = out.factors.taints[row] = out.ownMaxima.taints[row] = taint;
    }
    bench.Count(meter.instructions, meter.repeats);
    StoreRows(bench, softmax.dst, "dst", grid, softmax.fractal, x);
    StoreStatistic(bench, softmax.sum, "sum", out.sums, rows, packed);
    StoreStatistic(bench, softmax.max, "max", out.maxima, rows, packed);
    StoreStatistic(bench, update ? softmax.expMax : MathOperand(), "expMax", out.factors, rows, packed);
    StoreStatistic(bench, update ? softmax.ownMax : MathOperand(), "outReduceMax", out.ownMaxima, rows, packed);
    bench.RequireApart(true);
    bench.UseTmp(softmax.tmp, TmpOf(softmax));
}

void Normalize(const Call& call, const NormCall& norm)
{
    Workbench bench(Enter(call));
    bench.countsPasses = false;
    Core& core = bench.core;
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.soc().arch == kArch950 && norm.centred ? core.RequireType(norm.src.type, {DType::F16, DType::BF16, DType::F32})
                                            : core.RequireType(norm.src.type, {DType::F16, DType::F32});
    core.RequireRange("the length of a row", norm.columns, 1, norm.stride);
    bench.RequireAlignedRows("a padded row", norm.stride, norm.src.type);
    const Grid grid{norm.rows, norm.stride, norm.stride};
    Values<double> x = bench.Load(norm.src, "src", grid);
    const Values<double> gamma = bench.Load(norm.gamma, "gamma", Flat(norm.columns));
    const Values<double> beta = bench.Load(norm.beta, "beta", Flat(norm.columns));
    const float epsilon = static_cast<float>(bench.Load(norm.epsilon, "epsilon", {})[0]);
    const tiles::NormRows out{x, bench.Blank(norm.rows), bench.Blank(norm.rows)};
    const tiles::Meter meter = tiles::Normalize(core.soc(), norm, gamma, beta, epsilon, out);
    for (int64_t row = 0, first = 0; row < norm.rows; ++row, first += norm.stride) {
        const Taint taint = TaintIn(x, first, tiles::SummedColumns(core.soc(), norm));
        for (int64_t column = 0; column < norm.columns; ++column) {
            x.taints[first + column] = Either(taint, Either(gamma.TaintAt(column), beta.TaintAt(column)));
        }
        out.means.taints[row] = out.spreads.taints[row] = taint;
    }
    bench.Count(meter.instructions, meter.repeats);
    bench.Store(norm.dst, "dst", grid, x);
    StoreStatistic(bench, norm.mean, "the mean", out.means, norm.rows, true);
    StoreStatistic(bench, norm.spread, "the variance", out.spreads, norm.rows, true);
    bench.RequireApart(true);
    const uint32_t size = SizeOf(norm.src.type);
    bench.UseTmp(norm.tmp, norm.centred ? LayerNormTmp(norm.rows, norm.columns, size, norm.reuse) : RmsNormTmp(norm.rows, norm.stride, size));
}

}  // namespace opreg::host
