// Quantisation to int8, and dequantisation from int32.
#include "parts/math/quantization.h"

#include <algorithm>

#include "workbench.h"

namespace opreg::host {

// Every step is in half, as on the device, so a result that is nearly half way may round either way.
void Quantize(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp, const MathOperand& scale, int64_t scaleCount,
              const MathOperand& offset, int64_t offsetCount, int64_t count)
{
    Workbench bench(Enter(call));
    if (!bench.core.Runs(AscendC::AIV)) {
        return;
    }
    bench.core.RequireType(src.type, {DType::F16, DType::F32});
    bench.core.RequireRange("scaleCount", scaleCount, 1, UINT32_MAX);
    bench.core.RequireRange("offsetCount", offsetCount, 1, UINT32_MAX);
    Values<double> x = bench.Load(src, "src", Flat(count));
    const Values<double> scales = bench.Load(scale, "scale", Flat(scaleCount));
    const Values<double> offsets = bench.Load(offset, "offset", Flat(offsetCount));
    bench.Narrow(x.numbers, count, DType::F16);
    bench.Narrow(scales.numbers, scales.mask == 0 ? 1 : scaleCount, DType::F16);
    bench.Narrow(offsets.numbers, offsets.mask == 0 ? 1 : offsetCount, DType::F16);
    for (int64_t i = 0; i < count; ++i) {
        x.Set(i, x[i] * scales[i % scaleCount], Either(x.TaintAt(i), scales.TaintAt(i % scaleCount)));
    }
    bench.Narrow(x.numbers, count, DType::F16);
    for (int64_t i = 0; i < count; ++i) {
        x.Set(i, x[i] + offsets[i % offsetCount], Either(x.TaintAt(i), offsets.TaintAt(i % offsetCount)));
    }
    bench.Narrow(x.numbers, count, DType::F16);
    bench.Store(dst, "dst", Flat(count), x);
    bench.RequireApart(true);
    TmpSize space = QuantTmp(count);
    space.least = std::min<int64_t>(space.least, RoundUp(2 * count, kBlockBytes));
    bench.UseTmp(tmp, space);
}

void Dequantize(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp, const MathOperand& scale, int64_t rows,
                int64_t columns, int64_t used)
{
    Workbench bench(Enter(call));
    Core& core = bench.core;
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireType(dst.type, {DType::F16, DType::BF16, DType::F32});
    core.RequireType(scale.tensor.type, {DType::U64, DType::BF16, DType::F32});
    core.RequireRange("calCount", used, 1, columns);
    bench.RequireAlignedRows("n", columns, src.type);
    Values<double> x = bench.Load(src, "src", {rows, used, columns});
    // A uint64 scale holds a float in its low half.
    MathOperand factor = scale;
    const bool wide = scale.tensor.type == DType::U64;
    factor.tensor.type = wide ? DType::F32 : scale.tensor.type;
    const Values<double> scales = bench.Load(factor, "deqScale", {used, 1, wide ? 2 : 1});
    bench.Narrow(x.numbers, rows * used, DType::F32);
    for (int64_t i = 0; i < rows * used; ++i) {
        x.Set(i, static_cast<float>(x[i] * scales[i % used]), Either(x.TaintAt(i), scales.TaintAt(i % used)));
    }
    const int64_t size = SizeOf(dst.type);
    bench.Store(dst, "dst", {rows, used, RoundUp(columns * size, kBlockBytes) / size}, x);
    bench.RequireApart(true);
    bench.UseTmp(tmp, DequantTmp(rows, used));
}

}  // namespace opreg::host
