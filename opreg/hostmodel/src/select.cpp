// Comparisons into bits, and selection by bits.
#include "model/select.h"

#include <string.h>

#include "state.h"
#include "stream.h"

namespace opreg::host {
namespace {

using AscendC::CMPMODE;
using AscendC::SELMODE;

constexpr int kMostLanes = 128;
constexpr int64_t kSelectStagedElements = 32;

// Flags are a byte per lane.
template <typename T>
inline __attribute__((always_inline)) void CompareValues(CMPMODE mode, uint8_t* flags, const T* a, const T* b, int count)
{
    const bool less = mode == CMPMODE::LT || mode == CMPMODE::LE, greater = mode == CMPMODE::GT || mode == CMPMODE::GE;
    const bool equal = mode == CMPMODE::EQ || mode == CMPMODE::LE || mode == CMPMODE::GE, unequal = mode == CMPMODE::NE;
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        flags[i] = (less & (a[i] < b[i])) | (greater & (a[i] > b[i])) | (equal & (a[i] == b[i])) | (unequal & (a[i] != b[i]));
    }
}

OPREG_WIDE void CompareFloats(CMPMODE mode, uint8_t* flags, const float* a, const float* b, int count)
{
    CompareValues(mode, flags, a, b, count);
}

void CompareRepeat(CMPMODE mode, uint8_t* bits, DType type, const uint8_t* a, const uint8_t* b, int count)
{
    uint8_t flags[kMostLanes];
    if (type == DType::F32) {
        CompareFloats(mode, flags, reinterpret_cast<const float*>(a), reinterpret_cast<const float*>(b), count);
    } else if (IsFloat(type)) {
        float x[kMostLanes], y[kMostLanes];
        Convert(x, DType::F32, a, type, count);
        Convert(y, DType::F32, b, type, count);
        CompareFloats(mode, flags, x, y, count);
    } else if (type == DType::U64) {
        CompareValues(mode, flags, reinterpret_cast<const uint64_t*>(a), reinterpret_cast<const uint64_t*>(b), count);
    } else {
        int64_t x[kMostLanes], y[kMostLanes];
        Convert(x, DType::I64, a, type, count);
        Convert(y, DType::I64, b, type, count);
        CompareValues(mode, flags, x, y, count);
    }
    for (int byte = 0; byte < count / 8; ++byte) {
        uint64_t eight;
        memcpy(&eight, flags + byte * 8, 8);
        bits[byte] = uint8_t(eight * 0x0102040810204080ull >> 56);
    }
}

template <typename T>
inline __attribute__((always_inline)) void ChooseAs(uint8_t* dst, const uint8_t* bits, const uint8_t* a, const uint8_t* b, int count)
{
    for (int first = 0; first < count; first += 32) {
        uint32_t word;
        memcpy(&word, bits + first / 8, 4);
#pragma omp simd
        for (int i = 0; i < 32; ++i) {
            const T x = reinterpret_cast<const T*>(a)[first + i], y = reinterpret_cast<const T*>(b)[first + i];
            reinterpret_cast<T*>(dst)[first + i] = word >> i & 1 ? x : y;
        }
    }
}

OPREG_WIDE void Choose(int64_t size, uint8_t* dst, const uint8_t* bits, const uint8_t* a, const uint8_t* b, int count)
{
    switch (size) {
        case 1: return ChooseAs<uint8_t>(dst, bits, a, b, count);
        case 2: return ChooseAs<uint16_t>(dst, bits, a, b, count);
        case 4: return ChooseAs<uint32_t>(dst, bits, a, b, count);
        default: return ChooseAs<uint64_t>(dst, bits, a, b, count);
    }
}

// The bytes that hold a bit for each lane up to the last one covered.
int64_t BitBytes(const Plan& plan)
{
    if (plan.total >= 0 || plan.repeats == 0) {
        return CeilDiv(plan.total > 0 ? plan.total : 0, 8);
    }
    const Plan::Run& last = plan.runs[plan.runCount - 1];
    return CeilDiv((plan.repeats - 1) * plan.width + last.first + last.count, 8);
}

// Taint is kept by the byte, so a byte of bits has it only if all eight comparisons do: the rest may be padding.
Taint TaintOfByte(const Plan& plan, const Stream& a, const Stream& b, int64_t repeat, int32_t byte)
{
    Taint taint = 0;
    bool anyClean = false;
    plan.ForRuns(repeat, [&](int32_t first, int32_t count) {
        for (int32_t lane = byte * 8; lane < byte * 8 + 8; ++lane) {
            if (lane >= first && lane < first + count) {
                taint = a.TaintAt(repeat, lane);
                taint = taint != 0 ? taint : b.TaintAt(repeat, lane);
                anyClean = anyClean || taint == 0;
            }
        }
    });
    return anyClean ? 0 : taint;
}

}  // namespace

void CompareLanes(const Call& call, CMPMODE mode, const Lanes& lanes, const Operand& dst, const Operand& aGiven,
                  const Operand& bGiven)
{
    Core& core = Enter(call);
    Operand aOperand = aGiven, bOperand = bGiven;
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    const DType type = aOperand.ref.type;
    Plan plan(core, lanes, BitsIn(type));
    if (core.soc().arch != kArch950) {
        core.RequireType(type, {DType::F16, DType::F32, DType::I32});
        if (type == DType::I32 && mode != CMPMODE::EQ) {
            core.Fault(Rule::Unsupported, "compares int32_t only with CMPMODE::EQ on %s", core.soc().name);
        }
        if (plan.packed && plan.total % plan.width != 0) {
            core.Fault(Rule::Alignment, "compares %ld bytes, which is not a multiple of 256", plan.total * SizeOf(type));
        }
        // Here a comparison into a tensor ignores the mask, even in counter mode. Only the lanes that it names must lie in the sources.
        if (dst.kind == Operand::Tensor) {
            if (!plan.packed && plan.repeats > 0 && plan.total < lanes.repeats * plan.width) {
                Stream(core, plan, aOperand, "src0").RequireInBounds();
                Stream(core, plan, bOperand, "src1").RequireInBounds();
                aOperand.ref.limit = core.soc().ub - aOperand.ref.address;
                bOperand.ref.limit = core.soc().ub - bOperand.ref.address;
            }
            plan.repeats = plan.packed ? plan.repeats : lanes.repeats;
            plan.total = plan.repeats * plan.width;
        }
    }
    Stream a(core, plan, aOperand, "src0"), b(core, plan, bOperand, "src1");
    a.Read();
    b.Read();
    uint8_t* target = reinterpret_cast<uint8_t*>(core.registers.compareMask);
    int64_t bytes = plan.width / 8;
    if (dst.kind == Operand::Tensor) {
        core.RequireLocal(dst.ref, Memory::UB, "dst");
        bytes = BitBytes(plan);
        target = core.Accumulate(PIPE_V, dst.ref, {0, bytes});
    }
    alignas(64) uint8_t left[kRepeatBytes] = {}, right[kRepeatBytes] = {}, bits[kMostLanes / 8];
    if (b.kind == Operand::Scalar) {
        Fill(right, kRepeatBytes, b.ref.address, SizeOf(type));
    }
    const bool tainted = (a.tainted || b.tainted) && dst.kind == Operand::Tensor;
    for (int64_t repeat = 0, done = 0; !core.dry && done < bytes; ++repeat, done += plan.width / 8) {
        const int64_t count = bytes - done < plan.width / 8 ? bytes - done : plan.width / 8;
        CompareRepeat(mode, bits, type, a.Fetch(repeat, left), b.Fetch(repeat, right), plan.width);
        memcpy(target + done, bits, count);
        for (int32_t byte = 0; tainted && byte < count; ++byte) {
            core.SetTaint(dst.ref, {done + byte, 1}, TaintOfByte(plan, a, b, repeat, byte));
        }
    }
    if (!tainted && dst.kind == Operand::Tensor) {
        core.SetTaint(dst.ref, {0, bytes}, 0);
    }
    core.CountWork(PIPE_V, plan.repeats * 8);
}

void SelectLanes(const Call& call, SELMODE mode, const Lanes& lanes, const Operand& dstOperand, const Operand& bitsOperand,
                 const Operand& aOperand, const Operand& bOperand)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    const DType type = dstOperand.ref.type;
    const bool reusesBits = mode == SELMODE::VSEL_CMPMASK_SPR;
    if ((mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) == (bOperand.kind == Operand::Tensor)) {
        core.Fault(Rule::Usage, "takes a scalar src1 with VSEL_TENSOR_SCALAR_MODE, and a tensor with the other modes");
    }
    if (core.soc().arch != kArch950) {
        core.RequireType(type, {DType::F16, DType::F32});
        // The scalar, or the address of the bits, reaches the compare register through UB.
        if (!reusesBits && bitsOperand.kind == Operand::Tensor && bOperand.kind != Operand::Absent) {
            const bool scalar = bOperand.kind == Operand::Scalar;
            const int64_t size = scalar ? SizeOf(type) : sizeof(uint32_t);
            WorkInReserve(core, kSelectStagedElements * size, (scalar ? bOperand : bitsOperand).ref.address, size);
        }
    }
    const Plan plan(core, lanes, BitsIn(type));
    Stream dst(core, plan, dstOperand, "dst"), a(core, plan, aOperand, "src0"), b(core, plan, bOperand, "src1");
    a.Read();
    b.Read();

    const bool inRegister = bitsOperand.kind == Operand::Absent && reusesBits;
    const int64_t bytes = reusesBits && plan.repeats > 1 ? plan.width / 8 : BitBytes(plan);
    const uint8_t* source = reinterpret_cast<const uint8_t*>(core.registers.compareMask);
    Ref bitsRef = bitsOperand.ref;
    if (!inRegister) {
        bitsRef = bitsOperand.kind == Operand::Tensor ? bitsRef : core.LocalAt(core.registers.compareMask[0], DType::U8);
        core.RequireLocal(bitsRef, Memory::UB, "selMask");
        source = core.Read(PIPE_V, bitsRef, {0, bytes});
    }
    const bool bitsTainted = !inRegister && core.TaintOf(bitsRef, {0, bytes}) != 0;
    const bool tainted = a.tainted || b.tainted || bitsTainted;
    dst.Write(tainted);
    CheckOverlap(core, plan, dst, a, "src0");
    CheckOverlap(core, plan, dst, b, "src1");

    alignas(64) uint8_t left[kRepeatBytes] = {}, right[kRepeatBytes] = {}, result[kRepeatBytes], bits[kMostLanes / 8] = {};
    if (b.kind != Operand::Tensor) {
        Fill(right, kRepeatBytes, b.kind == Operand::Scalar ? b.ref.address : core.registers.compareMask[0], SizeOf(type));
    }
    for (int64_t repeat = 0; !core.dry && repeat < plan.repeats; ++repeat) {
        const int64_t first = reusesBits ? 0 : repeat * plan.width / 8;
        memcpy(bits, source + first, bytes - first < plan.width / 8 ? bytes - first : plan.width / 8);
        Choose(SizeOf(type), result, bits, a.Fetch(repeat, left), b.Fetch(repeat, right), plan.width);
        dst.Scatter(repeat, result);
        if (tainted) {
            plan.ForLanes(repeat, [&](int32_t lane) {
                const Taint taint = bitsTainted ? core.TaintOf(bitsRef, {first + lane / 8, 1}) : 0;
                dst.SetTaintAt(repeat, lane, taint != 0 ? taint : (bits[lane / 8] >> lane % 8 & 1 ? a : b).TaintAt(repeat, lane));
            });
        }
    }
    core.CountWork(PIPE_V, plan.repeats * 8);
}

void MoveCompareMask(const Call& call, const Ref& tensor, bool toRegister)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    constexpr int64_t kBytes = sizeof core.registers.compareMask;
    core.RequireLocal(tensor, Memory::UB, "the tensor", kBytes);
    if (toRegister) {
        memcpy(core.registers.compareMask, core.Read(PIPE_V, tensor, {0, kBytes}), kBytes);
    } else {
        memcpy(core.Write(PIPE_V, tensor, {0, kBytes}), core.registers.compareMask, kBytes);
    }
    core.CountWork(PIPE_V, 1);
}

}  // namespace opreg::host
