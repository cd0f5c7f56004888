// Runs an elementwise instruction: straight through where its operands are contiguous, else a repeat at a time.
#include <string.h>

#include "arithmetic.h"
#include "device_rules.h"
#include "state.h"
#include "stream.h"

namespace opreg::host {
namespace {

constexpr int64_t kChunk = 512;
static_assert(kChunk <= kMostOn950);
constexpr int64_t kMostCopyRepeatStride = 4095;

bool ReadsDst(Op op) { return op == Op::MulAddDst || op == Op::FusedMulAdd || op == Op::MulAddRelu; }
bool IsBitwise(Op op) { return op == Op::And || op == Op::Or || op == Op::Not; }

Effort EffortOf(Op op, int bits, bool takesScalar)
{
    if (op == Op::Div || op == Op::Exp || op == Op::Ln || op == Op::Sqrt) {
        return bits <= 16 ? Effort::Divide16 : Effort::Divide32;
    }
    return op == Op::MulAddDst && !takesScalar ? Effort::MultiplyAdd : Effort::Plain;
}

// The arithmetic of one instruction, on up to kChunk packed elements. Narrow floats compute in float32, which rounds
// to the same result for every single operation.
class Kernel {
public:
    Kernel(Core& core, Op op, DType to, const Operand& a, const Operand& b, RoundMode mode, int64_t longest)
        : op_(op), to_(to), from_(a.ref.type), mode_(mode), scalar_(a.ref.address), deqScale_(core.registers.deqScale),
          scalarB_(b.kind == Operand::Scalar), unary_(b.kind == Operand::Absent),
          saturatesFloats_(core.registers.saturatesFloats), saturatesCasts_(core.registers.saturatesCasts),
          on950_(core.soc().arch == kArch950), keepsSubnormals_(core.registers.keepsSubnormals)
    {
        if (scalarB_ && IsFloat(from_)) {
            float value;
            Convert(&value, DType::F32, &b.ref.address, from_, 1);
            Fill(b_.floats, longest * sizeof(float), BitsOf(value), sizeof(float));
        } else if (scalarB_) {
            int64_t value;
            Convert(&value, DType::I64, &b.ref.address, from_, 1);
            Fill(b_.integers, longest * sizeof value, value, sizeof value);
        }
    }

    // `index` is the place of the first element in the whole instruction.
    void Apply(uint8_t* dst, const uint8_t* a, const uint8_t* b, int64_t count, int64_t index)
    {
        Compute(dst, a, b, count, index);
        if (saturatesFloats_ && (to_ == DType::F16 || to_ == DType::BF16) && op_ != Op::Duplicate && op_ != Op::Copy) {
            Saturate(dst, to_, count);
        }
    }

private:
    void Compute(uint8_t* dst, const uint8_t* a, const uint8_t* b, int64_t count, int64_t index)
    {
        switch (op_) {
            case Op::Duplicate: return Fill(dst, count * SizeOf(to_), scalar_, SizeOf(to_));
            case Op::Copy: return Convert(dst, to_, a, to_, count);
            case Op::Cast: return Cast(dst, a, count);
            case Op::Index: return Number(dst, count, index);
            case Op::AddDeqRelu: return Dequantise(dst, a, b, count);
            default: return IsFloat(from_) ? Floats(dst, a, b, count) : Integers(dst, a, b, count);
        }
    }

    union Buffer {
        alignas(64) float floats[kChunk];
        int64_t integers[kChunk];
    };

    const float* AsFloats(Buffer& buffer, const uint8_t* data, int64_t count) const
    {
        if (from_ == DType::F32) {
            return reinterpret_cast<const float*>(data);
        }
        Convert(buffer.floats, DType::F32, data, from_, count);
        return buffer.floats;
    }

    void Floats(uint8_t* dst, const uint8_t* a, const uint8_t* b, int64_t count)
    {
        float* result = to_ == DType::F32 ? reinterpret_cast<float*>(dst) : result_.floats;
        if (to_ != DType::F32 && ReadsDst(op_)) {
            Convert(result, DType::F32, dst, to_, count);
        }
        const float *x = AsFloats(a_, a, count), *y = scalarB_ || unary_ ? b_.floats : AsFloats(b_, b, count);
        if (on950_) {
            ComputeFloatsOn950(op_, from_, keepsSubnormals_, result, x, y, count);
        } else {
            ComputeFloats(op_, result, x, y, count);
        }
        if (to_ != DType::F32) {
            Convert(dst, to_, result, DType::F32, count);
        }
    }

    void Integers(uint8_t* dst, const uint8_t* a, const uint8_t* b, int64_t count)
    {
        Convert(a_.integers, DType::I64, a, from_, count);
        if (!scalarB_ && !unary_) {
            Convert(b_.integers, DType::I64, b, from_, count);
        }
        if (ReadsDst(op_)) {
            Convert(result_.integers, DType::I64, dst, to_, count);
        }
        ComputeIntegers(op_, from_, result_.integers, a_.integers, b_.integers, count);
        to_ == from_ ? StoreWrapped(dst, to_, result_.integers, count) : Convert(dst, to_, result_.integers, DType::I64, count);
    }

    void Cast(uint8_t* dst, const uint8_t* a, int64_t count)
    {
        const bool dequantises = from_ == DType::I32 && to_ == DType::F16;
        if (!saturatesCasts_ && !IsFloat(to_) && to_ != DType::I4) {
            Convert(result_.integers, DType::I64, a, from_, count, mode_);
            return StoreWrapped(dst, to_, result_.integers, count);
        }
        if (!dequantises && (to_ != from_ || !IsFloat(to_))) {
            return Convert(dst, to_, a, from_, count, mode_);
        }
        Convert(a_.floats, DType::F32, a, from_, count);
        for (int64_t i = 0; i < count; ++i) {
            a_.floats[i] = dequantises ? a_.floats[i] * deqScale_ : RoundToIntegral(a_.floats[i], mode_);
        }
        Convert(dst, to_, a_.floats, DType::F32, count);
    }

    void Dequantise(uint8_t* dst, const uint8_t* a, const uint8_t* b, int64_t count)
    {
        Convert(a_.integers, DType::I64, a, from_, count);
        Convert(b_.integers, DType::I64, b, from_, count);
        for (int64_t i = 0; i < count; ++i) {
            const float value = float(a_.integers[i] + b_.integers[i]) * deqScale_;
            result_.floats[i] = value > 0 ? value : 0;
        }
        Convert(dst, to_, result_.floats, DType::F32, count);
    }

    void Number(uint8_t* dst, int64_t count, int64_t index)
    {
        Convert(a_.floats, IsFloat(to_) ? DType::F32 : DType::I64, &scalar_, to_, 1);
        for (int64_t i = 0; i < count; ++i) {
            if (IsFloat(to_)) {
                result_.floats[i] = a_.floats[0] + float(index + i);
            } else {
                result_.integers[i] = a_.integers[0] + index + i;
            }
        }
        IsFloat(to_) ? Convert(dst, to_, result_.floats, DType::F32, count) : StoreWrapped(dst, to_, result_.integers, count);
    }

    const Op op_;
    const DType to_, from_;
    const RoundMode mode_;
    const Bits scalar_;
    const float deqScale_;
    const bool scalarB_, unary_, saturatesFloats_, saturatesCasts_, on950_, keepsSubnormals_;
    Buffer a_, b_, result_;
};

// Kernels clear integers as `x - x` or `x * 0`. Unwritten floats could give NaN.
bool AlwaysGivesZero(Op op, const Operand& a, const Operand& b)
{
    const bool isSame = b.kind == Operand::Tensor && a.ref.address == b.ref.address && a.blockStride == b.blockStride && a.repeatStride == b.repeatStride;
    const bool isZero = b.kind == Operand::Scalar && b.ref.address == 0;
    return !IsFloat(a.ref.type) && ((op == Op::Sub && isSame) || (op == Op::Mul && isZero));
}

// A bitwise operation keeps bytes apart, which matters where it combines the bits of two comparisons.
void CarryTaint(Core& core, const Plan& plan, int64_t repeat, Op op, const Stream& dst, const Stream& a, const Stream& b)
{
    const int64_t parts = IsBitwise(op) ? dst.bits / 8 : 1;
    Taint taints[kRepeatBytes * 2];
    plan.ForLanes(repeat, [&](int32_t lane) {
        for (int64_t part = 0; part < parts; ++part) {
            Taint& taint = taints[lane * parts + part] = 0;
            for (const Stream* source : {&a, &b, &dst}) {
                if (taint == 0 && source->tainted) {
                    taint = core.TaintOf(source->ref, {source->Offset(repeat, lane) + part, CeilDiv(source->bits, 8) / parts});
                }
            }
        }
    });
    plan.ForLanes(repeat, [&](int32_t lane) {
        for (int64_t part = 0; part < parts; ++part) {
            core.SetTaint(dst.ref, {dst.Offset(repeat, lane) + part, CeilDiv(dst.bits, 8) / parts}, taints[lane * parts + part]);
        }
    });
}

void CheckParameters(Core& core, Op op, const Plan& plan, const Operand& dst, const Operand& a, const Operand& b)
{
    const bool onA2 = core.soc().arch == kArchA2;
    const bool dequantises = op == Op::AddDeqRelu || (op == Op::Cast && a.ref.type == DType::I32 && dst.ref.type == DType::F16);
    if (onA2 && dequantises && !core.state->conduct.hasDeqScale) {
        Report(core, rules::kUnsetDeqScale, "scales by whatever the last kernel gave to SetDeqScale; call SetDeqScale(half(1)) first");
    }
    if (onA2 && (op == Op::ShiftLeft || op == Op::ShiftRight || op == Op::ShiftRightRounded) && b.kind == Operand::Scalar) {
        int64_t bits;
        Convert(&bits, DType::I64, &b.ref.address, b.ref.type, 1);
        RequireWithin(core, rules::kShiftRange, "the shift", bits, 0, BitsIn(a.ref.type));
    }
    if ((dst.ref.type == DType::I4 || a.ref.type == DType::I4) && plan.repeats > 0) {
        plan.ForRuns(plan.repeats - 1, [&](int32_t first, int32_t count) {
            if (first % 2 != 0 || count % 2 != 0) {
                Report(core, rules::kHalfBytes, "covers half a byte of int4b_t; make the count or the mask even");
            }
        });
    }
}

void CheckOperands(Core& core, Op op, const Plan& plan, const Stream& dst, const Stream& a, const Stream& b)
{
    if (op == Op::MulAddDst && b.kind == Operand::Scalar && dst.bits != a.bits && dst.contiguous && a.contiguous && MayOverlap(plan, dst, a)) {
        return Report(core, rules::kAxpyOverlap, "dst overlaps src, which is of another type; keep them apart");
    }
    if (b.kind != Operand::Tensor) {
        return CheckOverlap(core, plan, dst, a, "src");
    }
    const bool accumulates = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Max || op == Op::Min || op == Op::AddRelu || op == Op::SubRelu;
    const bool documented = a.ref.type == DType::F16 || a.ref.type == DType::F32 || a.ref.type == DType::I32;
    const Accumulation first = accumulates ? Accumulation::Undocumented : Accumulation::Never;
    CheckOverlap(core, plan, dst, a, "src0", first);
    CheckOverlap(core, plan, dst, b, "src1", accumulates && documented ? Accumulation::Allowed : first);
}

void Run(Core& core, Op op, const Lanes& lanes, const Operand& dstOperand, const Operand& aOperand, const Operand& bOperand,
         RoundMode mode)
{
    const int dstBits = BitsIn(dstOperand.ref.type), srcBits = BitsIn(aOperand.ref.type);
    const int widest = dstBits > srcBits ? dstBits : srcBits;
    const Plan plan(core, lanes, widest);
    CheckParameters(core, op, plan, dstOperand, aOperand, bOperand);
    if (op == Op::AddDeqRelu && core.soc().arch == kArchA2) {
        const int64_t sums = (plan.packed ? plan.total : plan.repeats * plan.width) * sizeof(int32_t);
        WorkInReserve(core, sums < kReserveBytes ? sums : kReserveBytes, 0, sizeof(int32_t));
    }
    Stream dst(core, plan, dstOperand, "dst");
    Stream a(core, plan, aOperand, bOperand.kind == Operand::Tensor ? "src0" : "src");
    Stream b(core, plan, bOperand, "src1");
    a.Read();
    b.Read();
    if (ReadsDst(op)) {
        dst.Read();
    }
    const bool tainted = (a.tainted || b.tainted || dst.tainted) && !AlwaysGivesZero(op, aOperand, bOperand);
    dst.Write(tainted);
    CheckOperands(core, op, plan, dst, a, b);
    core.CountWork(PIPE_V, plan.repeats * plan.width * widest / (8 * kBlockBytes), EffortOf(op, widest, b.kind == Operand::Scalar));
    if (core.dry) {
        return;
    }

    const bool straight = dst.contiguous && a.contiguous && b.contiguous && !dst.Disturbs(a) && !dst.Disturbs(b);
    Kernel kernel(core, op, dst.ref.type, aOperand, bOperand, mode, !straight ? plan.width : plan.total < kChunk ? plan.total : kChunk);
    for (int64_t done = 0; straight && done < plan.total; done += kChunk) {
        const auto at = [&](const Stream& stream) { return stream.data != nullptr ? stream.data + done * stream.bits / 8 : nullptr; };
        kernel.Apply(at(dst), at(a), at(b), plan.total - done < kChunk ? plan.total - done : kChunk, done);
    }
    // The hardware reads a whole repeat before it writes any of it.
    alignas(64) uint8_t buffers[3][kRepeatBytes] = {};
    for (int64_t repeat = 0; !straight && repeat < plan.repeats; ++repeat) {
        if (ReadsDst(op)) {
            dst.Gather(repeat, buffers[0]);
        }
        kernel.Apply(buffers[0], a.Fetch(repeat, buffers[1]), b.Fetch(repeat, buffers[2]), plan.width, repeat * plan.width);
        dst.Scatter(repeat, buffers[0]);
    }
    for (int64_t repeat = 0; tainted && repeat < plan.repeats; ++repeat) {
        CarryTaint(core, plan, repeat, op, dst, a, b);
    }
}

Operand AsHalfWords(Operand operand)
{
    operand.ref.type = DType::U16;
    return operand;
}

// One repeat of a Copy in counter mode, whose blocks all follow at the block stride, however many there are.
Operand RowOf(Operand operand, int64_t repeat)
{
    const uint64_t offset = repeat * operand.repeatStride * kBlockBytes;
    operand.ref.address += offset;
    operand.ref.limit = offset < operand.ref.limit ? operand.ref.limit - offset : 0;
    operand.repeatStride = operand.blockStride * (kRepeatBytes / kBlockBytes);
    return operand;
}

}  // namespace

void Elementwise(const Call& call, Op op, const Lanes& lanes, const Operand& dst, const Operand& a, const Operand& b, RoundMode mode)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    // dav_c220/kernel_operator_vec_binary_impl.h: these take tensors of other types, but count and compute in 16 bits.
    const bool mistyped = a.ref.type != DType::I16 && a.ref.type != DType::U16;
    if (core.soc().arch == kArchA2 && (op == Op::And || op == Op::Or) && mistyped && lanes.kind == Lanes::Count && b.kind == Operand::Tensor) {
        Report(core, rules::kBitwiseType, "counts 16-bit elements, though the tensors are of %s; ReinterpretCast them to uint16_t",
               NameOf(a.ref.type));
        return Run(core, op, lanes, AsHalfWords(dst), AsHalfWords(a), AsHalfWords(b), mode);
    }
    RequireSupport(core, op, dst, a, b, mode);
    const bool copiesRows = op == Op::Copy && lanes.kind != Lanes::Count;
    if (copiesRows) {
        RequireWithin(core, rules::kStrideRange, "dstRepeatSize", dst.repeatStride, 0, kMostCopyRepeatStride);
        RequireWithin(core, rules::kStrideRange, "srcRepeatSize", a.repeatStride, 0, kMostCopyRepeatStride);
    }
    if (!copiesRows || !core.registers.maskCounts) {
        return Run(core, op, lanes, dst, a, b, mode);
    }
    // For Copy alone, counter mode counts the elements of each repeat, and repeatTime still applies.
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        Run(core, op, lanes, RowOf(dst, repeat), RowOf(a, repeat), b, mode);
    }
}

void SpreadToBlocks(const Call& call, const Operand& dst, const Ref& src, int32_t repeats)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    RequireSupport(core, Op::Copy, dst, dst, {}, RoundMode::CAST_NONE);
    core.RequireLocal(dst.ref, Memory::UB, "dst");
    core.RequireLocal(src, Memory::UB, "src");
    RequireWithin(core, rules::kStrideRange, "dstBlkStride", dst.blockStride, 1, UINT16_MAX);
    const int64_t size = SizeOf(src.type);
    const uint8_t* values = core.Read(PIPE_V, src, {0, repeats * 8 * size});
    const bool tainted = core.TaintOf(src, {0, repeats * 8 * size}) != 0;
    CheckSpreadOverlap(core, dst, src, repeats);
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        Bits bits[8] = {};
        Taint taints[8] = {};
        for (int64_t block = 0; block < 8; ++block) {
            memcpy(&bits[block], values + (repeat * 8 + block) * size, size);
            taints[block] = tainted ? core.TaintOf(src, {(repeat * 8 + block) * size, size}) : 0;
        }
        const Span blocks{repeat * dst.repeatStride * kBlockBytes, kBlockBytes, 8, dst.blockStride * kBlockBytes};
        uint8_t* target = core.Write(PIPE_V, dst.ref, blocks);
        for (int64_t block = 0; block < 8; ++block) {
            Fill(target + block * blocks.stride, kBlockBytes, bits[block], size);
            if (taints[block] != 0) {
                core.SetTaint(dst.ref, {blocks.offset + block * blocks.stride, kBlockBytes}, taints[block]);
            }
        }
    }
    core.CountWork(PIPE_V, repeats * 8);
}

void SetDequantScale(const Call& call, float scale)
{
    Core& core = Enter(call);
    core.registers.deqScale = scale;
    core.state->conduct.hasDeqScale = true;
}

}  // namespace opreg::host
