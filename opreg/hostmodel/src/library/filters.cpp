// DropOut, Select by a mask of bytes, AscendAntiQuant and ReduceXorSum.
#include "parts/library/filters.h"

#include "steps.h"

namespace opreg::host {
namespace {

using tiles::Picked;
using tiles::Tile;

enum DropOutMode : uint32_t { kByShape, kPaddedBytes, kBytes, kBits, kPaddedBits };

DropOutMode ModeOf(const MaskedRows& shape)
{
    if (shape.srcLastAxis <= shape.maskLastAxis) {
        return shape.srcLastAxis == shape.maskLastAxis ? kBytes : kPaddedBytes;
    }
    return shape.srcLastAxis == uint64_t{8} * shape.maskLastAxis ? kBits : kPaddedBits;
}

// The elements of a tensor whose bytes each hold `perByte` of them, the lowest bits first.
Held Unpacked(Steps& steps, const Values<double>& bytes, int64_t count, int perByte, bool withSign)
{
    const int bits = 8 / perByte, range = 1 << bits;
    Held held{steps.Blank(count), DType::F32, count};
    for (int64_t i = 0; i < count; ++i) {
        const int value = static_cast<int>(bytes[i / perByte]) >> (i % perByte * bits) & (range - 1);
        held.values.Set(i, withSign && value >= range / 2 ? value - range : value, bytes.TaintAt(i / perByte));
    }
    return held;
}

Values<int64_t> LoadBits(Workbench& bench, MathOperand operand, int64_t count)
{
    operand.tensor = AsBits(operand.tensor);
    return bench.Load<int64_t>(operand, "src", Flat(count));
}

}  // namespace

void DropMasked(const Call& call, const Ref& dst, const Ref& src, const Ref& mask, const Tmp& tmp, float keepProb,
                const MaskedRows& shape, uint32_t mode)
{
    Steps steps(call);
    if (!steps.Begin(src, true)) {
        return;
    }
    Core& core = steps.core;
    core.RequireRange("dropOutMode", mode, kByShape, kPaddedBits);
    core.RequireRange("maskLastAxis", shape.maskLastAxis, 1, UINT32_MAX);
    if (!(keepProb > 0 && keepProb < 1)) {
        core.Breach(Rule::Usage, "keepProb is %g, and must lie between 0 and 1", keepProb);
    }
    mode = mode == kByShape ? ModeOf(shape) : mode;
    const int perByte = mode >= kBits ? 8 : 1;
    const int64_t count = int64_t{shape.firstAxis} * shape.srcLastAxis;
    Grid bytes = Flat(CeilDiv(count, perByte));
    if (mode == kPaddedBytes || mode == kPaddedBits) {
        bytes = {shape.firstAxis, shape.srcLastAxis / perByte, shape.maskLastAxis};
        steps.RequireAlignedRows("maskLastAxis", bytes.stride, DType::U8);
        if (shape.srcLastAxis % (2 * perByte) != 0 || bytes.columns > bytes.stride) {
            core.Fault(Rule::Usage,
                       "srcLastAxis is %u, which must take an even number of the %u bytes in a row of the mask",
                       shape.srcLastAxis, shape.maskLastAxis);
        }
    }
    const Held x = steps.Take(src, "src", count), y = steps.Room(dst, count);
    const Held kept = Unpacked(steps, steps.Load(mask, "mask", bytes), count, perByte, false);
    {
        // A byte multiplies, so that a dropped infinity gives NaN. A bit selects.
        const Tile given = steps.Exactly(x, src.type), factors = steps.Exactly(kept, src.type);
        const auto selected = [&](int64_t index) { return kept.values[index] != 0 ? index : -1; };
        steps.Keep(factors * (perByte == 1 ? given : Picked(given, count, selected)) * (1 / keepProb), y);
    }
    // The padding is squeezed out of the mask where it lies.
    if (bytes.rows > 1 && bytes.columns != bytes.stride && core.soc().arch == kArchA2) {
        steps.Spoil(mask, bytes.rows * bytes.columns);
    }
    steps.Put(dst, "dst", y);
    steps.End(true, tmp, DropOutTmp(count));
}

void SelectByBytes(const Call& call, const Ref& dst, const MathOperand& whereZero, const MathOperand& elsewhere,
                   const Ref& mask, const Tmp& tmp, const MaskedRows& shape, bool reuseMask)
{
    Workbench bench(Enter(call));
    Core& core = bench.core;
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireType(dst.type, {DType::F16, DType::F32});
    core.RequireType(mask.type, {DType::Bool, DType::I8, DType::U8, DType::I16, DType::U16, DType::I32, DType::U32});
    const Grid grid{shape.firstAxis, shape.srcLastAxis, shape.maskLastAxis};
    core.RequireRange("srcLastAxis", grid.columns, 1, grid.stride);
    bench.RequireAlignedRows("srcLastAxis", grid.columns, dst.type);
    bench.RequireAlignedRows("maskLastAxis", grid.stride, mask.type);
    if (grid.stride % 16 != 0) {
        core.Breach(Rule::Alignment, "maskLastAxis is %ld, which is not a multiple of 16", grid.stride);
    }
    const int64_t count = grid.rows * grid.columns;
    const Values<int64_t> first = LoadBits(bench, whereZero, count), second = LoadBits(bench, elsewhere, count);
    Values<int64_t> chosen = bench.Load<int64_t>(AsBits(mask), "mask", grid);
    for (int64_t i = 0; i < count; ++i) {
        const Values<int64_t>& source = chosen[i] == 0 ? first : second;
        chosen.Set(i, source[i], Either(chosen.TaintAt(i), source.TaintAt(i)));
    }
    const bool compacts = grid.columns != grid.stride;
    if (compacts && reuseMask && grid.rows > 1 && core.soc().arch == kArchA2) {
        bench.Spoil(mask, count);
    }
    bench.Store(AsBits(dst), "dst", Flat(count), chosen);
    bench.RequireApart(true);
    bench.UseTmp(tmp, SelectTmp(count, compacts && !reuseMask ? SizeOf(mask.type) : 0));
}

// Half rounds at each step, and bfloat16 once, from float32.
void ExpandWeights(const Call& call, const Ref& dst, const Ref& src, const ChannelFactor& offset,
                   const ChannelFactor& scale, const Tmp& tmp, int64_t count, int64_t k, bool transposed)
{
    Steps steps(call);
    Core& core = steps.core;
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireType(src.type, {DType::I8, DType::I4});
    core.RequireType(dst.type, {DType::F16, DType::BF16});
    const int perByte = src.type == DType::I4 ? 2 : 1;
    const bool perChannel = scale.operand.kind == MathOperand::Tensor;
    steps.RequireAlignedRows("src", count / perByte, DType::U8);
    if (perChannel && (k == 0 || count % k != 0)) {
        core.Fault(Rule::Usage, "k is %ld, which does not divide the %ld elements of src", k, count);
    }
    if (perChannel && transposed) {
        steps.RequireAlignedRows("a row of k", k / perByte, DType::U8);
    }
    const int64_t channels = perChannel ? count / k : 1;
    const auto take = [&](const ChannelFactor& factor, const char* name) {
        if (factor.groups == 0 || k % factor.groups != 0) {
            core.Fault(Rule::Usage, "%s has %ld groups, which do not divide k, %ld", name, factor.groups, k);
        }
        return steps.Take(factor.operand, name, channels * factor.groups);
    };
    const Held offsets = take(offset, "offset"), scales = take(scale, "scale");
    const Held x = Unpacked(steps, steps.Load(AsBits(src), "src", Flat(count / perByte)), count, perByte, true);
    const Held y = steps.Room(dst, count);
    {
        const DType type = dst.type == DType::F16 ? DType::F16 : DType::F32;
        const auto spread = [&](const Held& factors, int64_t groups) {
            return Picked(steps.Exactly(factors, type), count, [&](int64_t index) -> int64_t {
                if (!perChannel) {
                    return 0;
                }
                return transposed ? index / (k / groups)
                                  : index / channels / (k / groups) * channels + index % channels;
            });
        };
        Tile weights = Cast(steps.Exactly(x, DType::F32), DType::F16);
        weights = Cast(weights, type);
        if (offset.operand.kind != MathOperand::None) {
            weights = weights + spread(offsets, offset.groups);
        }
        steps.Keep(weights * spread(scales, scale.groups), y);
    }
    steps.Put(dst, "dst", y);
    steps.End(false, tmp, AntiQuantTmp(count, k, scales.count, transposed, dst.type == DType::F16));
}

void SumOfXor(const Call& call, const Ref& dst, const Ref& a, const Ref& b, const Tmp& tmp, int64_t count, bool reuse)
{
    Workbench bench(Enter(call));
    if (!bench.core.Runs(AscendC::AIV)) {
        return;
    }
    bench.core.RequireType(dst.type, {DType::I16});
    const Values<int64_t> left = bench.Load<int64_t>(a, "src0", Flat(count)),
                          right = bench.Load<int64_t>(b, "src1", Flat(count));
    Values<int64_t> total = bench.Blank<int64_t>(1);
    int64_t sum = 0;
    Taint taint = 0;
    for (int64_t i = 0; i < count; ++i) {
        sum += left[i] ^ right[i];
        taint = Either(taint, Either(left.TaintAt(i), right.TaintAt(i)));
    }
    total.Set(0, std::clamp<int64_t>(sum, INT16_MIN, INT16_MAX), taint);
    if (reuse && bench.core.soc().arch == kArchA2) {
        bench.Spoil(a, count);
        bench.Spoil(b, count);
    }
    bench.Store(dst, "dst", Flat(1), total);
    bench.core.PadBlock(dst, 0);
    bench.RequireApart(false);
    bench.UseTmp(tmp, XorSumTmp(count, reuse));
}

}  // namespace opreg::host
