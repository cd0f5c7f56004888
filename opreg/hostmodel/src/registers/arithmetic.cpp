// The register instructions that compute each lane from the same lane of their operands.
#include "../arithmetic.h"

#include <math.h>

#include "instruction.h"
#include "parts/registers/tensor_modes.h"

namespace opreg::host::reg {
namespace {

constexpr int kMostFloats = kVectorBytes;  // the parts of 128 complex32

// The operation on tensors that gives the same numbers, or Op::Copy if there is none.
Op TensorOpOf(Opcode op)
{
    switch (op) {
        case Opcode::Add:
        case Opcode::Adds:
            return Op::Add;
        case Opcode::Sub:
            return Op::Sub;
        case Opcode::Mul:
        case Opcode::Muls:
            return Op::Mul;
        case Opcode::Div:
            return Op::Div;
        case Opcode::Max:
        case Opcode::Maxs:
            return Op::Max;
        case Opcode::Min:
        case Opcode::Mins:
            return Op::Min;
        case Opcode::ShiftLeft:
        case Opcode::ShiftLefts:
            return Op::ShiftLeft;
        case Opcode::ShiftRight:
        case Opcode::ShiftRights:
            return Op::ShiftRight;
        case Opcode::MulAddDst:
        case Opcode::Axpy:
            return Op::MulAddDst;
        case Opcode::MulDstAdd:
            return Op::FusedMulAdd;
        case Opcode::Abs:
            return Op::Abs;
        case Opcode::Relu:
            return Op::Relu;
        case Opcode::Exp:
            return Op::Exp;
        case Opcode::Sqrt:
            return Op::Sqrt;
        case Opcode::Ln:
        case Opcode::Log:
        case Opcode::Log2:
        case Opcode::Log10:
            return Op::Ln;
        default:
            return Op::Copy;
    }
}

bool ReadsDst(Opcode op)
{
    return op == Opcode::MulAddDst || op == Opcode::MulDstAdd || op == Opcode::Axpy;
}

bool IsBitwise(Opcode op)
{
    return op == Opcode::And || op == Opcode::Or || op == Opcode::Xor || op == Opcode::Not;
}

// Those that have no operation on tensors.
float ComputeFloat(Opcode op, RoundMode rounding, float a, float b)
{
    switch (op) {
        case Opcode::AbsSub:
            return fabsf(a - b);
        case Opcode::Neg:
            return -a;
        case Opcode::Truncate:
            return RoundToIntegral(a, rounding);
        default:  // Prelu and LeakyRelu
            return a > 0 ? a : a * b;
    }
}

void ComputeReals(Opcode op, Options options, DType type, Values& result, const Values& a, const Values& b)
{
    float x[kMostFloats], y[kMostFloats], z[kMostFloats];
    const int count = a.count;
    Convert(x, DType::F32, a.bytes, type, count);
    Convert(y, DType::F32, b.bytes, type, count);
    if (ReadsDst(op)) {
        Convert(z, DType::F32, result.bytes, type, count);
    }
    if (const Op same = TensorOpOf(op); same != Op::Copy) {
        ComputeFloatsOn950(same, type, options.keepsSubnormals, z, x, y, count);
    } else {
        for (int i = 0; i < count; ++i) {
            z[i] = ComputeFloat(op, options.rounding, x[i], y[i]);
        }
    }
    for (int i = 0; (op == Opcode::Log2 || op == Opcode::Log10) && i < count; ++i) {
        z[i] *= float(op == Opcode::Log2 ? M_LOG2E : M_LOG10E);
    }
    Convert(result.bytes, type, z, DType::F32, count);
}

void ComputeComplex(Opcode op, Values& result, const Values& a, const Values& b)
{
    const DType part = a.size == 4 ? DType::F16 : DType::F32;
    float x[kMostFloats], y[kMostFloats], z[kMostFloats];
    Convert(x, DType::F32, a.bytes, part, 2 * a.count);
    Convert(y, DType::F32, b.bytes, part, 2 * a.count);
    const Op same = TensorOpOf(op);
    if (same == Op::Add || same == Op::Sub) {
        ComputeFloats(same, z, x, y, 2 * a.count);
    }
    for (int i = 0; i < 2 * a.count; i += 2) {
        const double p = x[i], q = x[i + 1], r = y[i], s = y[i + 1];
        if (same == Op::Mul) {
            z[i] = p * r - q * s;
            z[i + 1] = p * s + q * r;
        } else if (same == Op::Div) {
            z[i] = (p * r + q * s) / (r * r + s * s);
            z[i + 1] = (q * r - p * s) / (r * r + s * s);
        } else if (op == Opcode::Modulus) {
            z[i / 2] = sqrt(p * p + q * q);
        }
    }
    Convert(result.bytes, part, z, DType::F32, op == Opcode::Modulus ? a.count : 2 * a.count);
}

void ComputeWhole(Opcode op, DType type, Values& result, const Values& a, const Values& b)
{
    int64_t x[kVectorBytes], y[kVectorBytes], z[kVectorBytes];
    const int count = a.count;
    Convert(x, DType::I64, a.bytes, type, count);
    Convert(y, DType::I64, b.bytes, type, count);
    Convert(z, DType::I64, result.bytes, type, count);
    if (op == Opcode::Neg) {
        ComputeIntegers(Op::Sub, type, z, y, x, count);
    } else if (op == Opcode::AbsSub) {
        ComputeIntegers(Op::Sub, type, x, x, y, count);
        ComputeIntegers(Op::Abs, type, z, x, y, count);
    } else {
        ComputeIntegers(TensorOpOf(op), type, z, x, y, count);
    }
    StoreWrapped(result.bytes, type, z, count);
}

// It keeps bytes apart, and a zero hides what it is and-ed with.
void ComputeBits(Opcode op, Values& result, const Values& a, const Values& b)
{
    for (int i = 0; i < a.size * a.count; ++i) {
        const uint8_t x = a.bytes[i], y = b.bytes[i];
        const bool hidden = op == Opcode::And && ((x | a.unwritten[i]) == 0 || (y | b.unwritten[i]) == 0);
        result.bytes[i] = op == Opcode::And ? x & y : op == Opcode::Or ? x | y : op == Opcode::Xor ? x ^ y : ~x;
        result.unwritten[i] = !hidden && (a.unwritten[i] | b.unwritten[i]) != 0;
    }
    result.tainted = a.tainted || b.tainted;
}

template <typename T>
bool Holds(AscendC::CMPMODE mode, T x, T y)
{
    switch (mode) {
        case AscendC::CMPMODE::LT:
            return x < y;
        case AscendC::CMPMODE::GT:
            return x > y;
        case AscendC::CMPMODE::LE:
            return x <= y;
        case AscendC::CMPMODE::GE:
            return x >= y;
        case AscendC::CMPMODE::EQ:
            return x == y;
        default:
            return x != y;
    }
}

// `T` holds the type `common`.
template <typename T>
void CompareAs(DType common, AscendC::CMPMODE mode, DType type, Values& truths, const Values& a, const Values& b)
{
    T x[kVectorBytes], y[kVectorBytes];
    Convert(x, common, a.bytes, type, a.count);
    Convert(y, common, b.bytes, type, a.count);
    for (int i = 0; i < a.count; ++i) {
        truths.bytes[i] = Holds(mode, x[i], y[i]);
    }
}

}  // namespace

void Compute(const Call& call, Opcode op, Options options, const Operand& dst, const Operand& a, const Operand& b,
             const MaskReg* mask)
{
    Instruction instruction(call, op, a);
    if (dst.registers == 1 && a.registers == 1 && !IsBitwise(op) && !options.merges &&
        instruction.PassesOver(*dst.vectors, {a.vectors, b.vectors, ReadsDst(op) ? dst.vectors : nullptr}, mask)) {
        return;
    }
    const Selection on = instruction.Select(mask, LanesOf(a));
    if (op == Opcode::Move) {
        Values values = instruction.Read(a, on);
        return instruction.Write(dst, values, on, options.merges);
    }
    if (op == Opcode::Duplicate) {
        const Values source = instruction.Read(a, 1, on.count);
        Values values(dst);
        Fill(values.bytes, values.size * values.count, source.Get(0), values.size);
        for (int lane = 0; source.IsUnwritten(0) && lane < values.count; ++lane) {
            values.Spoil(lane);
        }
        return instruction.Write(dst, values, on, options.merges);
    }
    // An absent operand reads as zeros.
    const Values x = instruction.Read(a, on),
                 y = instruction.Read({b.vectors, b.scalar, a.type, a.size, a.registers}, on);
    Values result = ReadsDst(op) ? instruction.Read(dst, on) : Values(dst);
    if (IsBitwise(op)) {
        ComputeBits(op, result, x, y);
        return instruction.Write(dst, result, on, options.merges);
    }
    if (a.type == DType::Other) {
        ComputeComplex(op, result, x, y);
    } else if (!IsFloat(a.type)) {
        ComputeWhole(op, a.type, result, x, y);
    } else if (!instruction.Skips(x)) {
        ComputeReals(op, options, a.type, result, x, y);
        if (a.type == DType::F16 && instruction.core.registers.saturatesFloats) {
            Saturate(result.bytes, a.type, result.count);
        }
    }
    result.Inherit(x);
    result.Inherit(y);
    instruction.Write(dst, result, on, options.merges);
}

void ComputeCarry(const Call& call, Opcode op, MaskReg& carry, const Operand& dst, const Operand& a, const Operand& b,
                  const MaskReg* carryIn, const MaskReg& mask)
{
    Instruction instruction(call, op, a);
    const Selection on = instruction.Select(&mask, LanesOf(a)), carried = instruction.Select(carryIn, on.count);
    const Values x = instruction.Read(a, on), y = instruction.Read(b, on);
    Values sums(dst), carries(1, on.count);
    for (int lane = 0; lane < on.count; ++lane) {
        // A difference is the sum with the complement, whose carry says that nothing was borrowed.
        const bool extra = carryIn != nullptr ? carried.lanes[lane] == Selection::On : op == Opcode::SubC;
        const uint64_t sum = x.Get(lane) + uint32_t(op == Opcode::SubC ? ~y.Get(lane) : y.Get(lane)) + extra;
        sums.Set(lane, sum);
        carries.Set(lane, sum >> 32);
        if (x.IsUnwritten(lane) || y.IsUnwritten(lane) || carried.lanes[lane] == Selection::Unknown) {
            sums.Spoil(lane);
            carries.Spoil(lane);
        }
    }
    instruction.Write(dst, sums, on);
    instruction.WriteMask(carry, carries, on);
}

void MultiplyLong(const Call& call, const Operand& low, const Operand& high, const Operand& a, const Operand& b,
                  const MaskReg& mask)
{
    Instruction instruction(call, Opcode::Mull, a);
    const Selection on = instruction.Select(&mask, LanesOf(a));
    const Values x = instruction.Read(a, on), y = instruction.Read(b, on);
    for (const Operand* dst : {&low, &high}) {
        Values words(*dst);
        for (int lane = 0; lane < on.count; ++lane) {
            const Bits p = x.Get(lane), q = y.Get(lane);
            const Bits product = a.type == DType::I32 ? Bits(int64_t{int32_t(p)} * int32_t(q)) : p * q;
            words.Set(lane, dst == &low ? product : product >> 32);
        }
        words.Inherit(x);
        words.Inherit(y);
        instruction.Write(*dst, words, on);
    }
}

void CompareLanes(const Call& call, AscendC::CMPMODE mode, MaskReg& dst, const Operand& a, const Operand& b,
                  const MaskReg& mask)
{
    Instruction instruction(call, Opcode::Compare, a);
    const Selection on = instruction.Select(&mask, LanesOf(a));
    const Values x = instruction.Read(a, on), y = instruction.Read(b, on);
    Values truths(1, on.count);
    if (IsFloat(a.type)) {
        CompareAs<float>(DType::F32, mode, a.type, truths, x, y);
    } else if (a.type == DType::U64) {
        CompareAs<uint64_t>(DType::U64, mode, a.type, truths, x, y);
    } else {
        CompareAs<int64_t>(DType::I64, mode, a.type, truths, x, y);
    }
    truths.Inherit(x);
    truths.Inherit(y);
    instruction.WriteMask(dst, truths, on);
}

void Number(const Call& call, const Operand& dst, const Operand& least, bool falling)
{
    Instruction instruction(call, Opcode::Arange, dst);
    Values steps(dst), result(dst);
    int64_t counts[kVectorBytes];
    for (int lane = 0; lane < steps.count; ++lane) {
        counts[lane] = falling ? steps.count - 1 - lane : lane;
    }
    if (IsFloat(dst.type)) {
        Convert(steps.bytes, dst.type, counts, DType::I64, steps.count);
        ComputeReals(Opcode::Add, {}, dst.type, result, steps, instruction.Read(least));
    } else {
        StoreWrapped(steps.bytes, dst.type, counts, steps.count);
        ComputeWhole(Opcode::Add, dst.type, result, steps, instruction.Read(least));
    }
    instruction.Write(dst, result);
}

void ComputeTensors(const Call& call, Op op, Options options, const Lanes& lanes, const host::Operand& dst,
                    const host::Operand& a, const host::Operand& b)
{
    if (runningCore != nullptr) {
        runningCore->registers.keepsSubnormals = options.keepsSubnormals;
    }
    Elementwise(call, op, lanes, dst, a, b);
    runningCore->registers.keepsSubnormals = false;
}

}  // namespace opreg::host::reg
