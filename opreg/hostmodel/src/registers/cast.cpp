// The register instructions that change the type. Where the widths differ, each wide element goes with one of the
// narrow ones in the same bytes of the other register, and the layout says which.
#include <math.h>

#include "../arithmetic.h"
#include "instruction.h"

namespace opreg::host::reg {
namespace {

using AscendC::Reg::CastTrait;
using AscendC::Reg::SatMode;

constexpr int kMostElements = kVectorBytes / 2;

bool IsSet(const Core& core, uint64_t bit)
{
    return (core.registers.control & bit) != 0;
}

bool Saturates(const Core& core, const CastTrait& trait, DType to, DType from)
{
    if ((NeedsOf(to, from) & kSaturation) == 0) {
        return !IsFloat(to);
    }
    if (!IsSet(core, kIgnoresTraits)) {
        return trait.satMode == SatMode::SAT;
    }
    if (!IsFloat(to)) {
        return core.registers.saturatesCasts;
    }
    // Floats overflow to infinity until the kernel says otherwise. Where it has said nothing, the trait may.
    return core.registers.saturatesFloats || (trait.satMode == SatMode::SAT && !IsSet(core, kFloatsOverflow));
}

float LargestOf(DType type)
{
    switch (type) {
        case DType::F16:
            return 65504;
        case DType::BF16:
            return 0x1.fep127f;
        case DType::E4M3:
            return 448;
        case DType::E5M2:
            return 57344;
        default:
            return 32768;  // hifloat8_t
    }
}

void ConvertElements(Core& core, const CastTrait& trait, void* dst, DType to, const void* src, DType from, int count)
{
    const RoundMode mode = trait.roundMode == RoundMode::UNKNOWN ? RoundMode::CAST_NONE : trait.roundMode;
    const bool saturates = Saturates(core, trait, to, from);
    float floats[kMostElements];
    int64_t integers[kMostElements];
    if (IsFloat(to) && saturates) {
        Convert(floats, DType::F32, src, from, count);
        const float largest = LargestOf(to);
        const bool keepsNan = (Of(to) & kFp8) != 0 && IsSet(core, kKeepsNan);
        for (int i = 0; i < count; ++i) {
            floats[i] = !isnan(floats[i]) ? fminf(fmaxf(floats[i], -largest), largest) : keepsNan ? floats[i] : 0;
        }
        Convert(dst, to, floats, DType::F32, count, mode);
    } else if (IsFloat(to) || saturates) {
        Convert(dst, to, src, from, count, mode);
    } else {
        Convert(integers, DType::I64, src, from, count, mode);
        if (IsFloat(from)) {
            // The infinities saturate even so.
            const int64_t most = to == DType::U8 ? UINT8_MAX : INT64_MAX >> (64 - BitsIn(to));
            Convert(floats, DType::F32, src, from, count);
            for (int i = 0; i < count; ++i) {
                integers[i] = !isinf(floats[i]) ? integers[i] : floats[i] > 0 ? most : to == DType::U8 ? 0 : -most - 1;
            }
        }
        StoreWrapped(dst, to, integers, count);
    }
}

// ExpSub and MulsCast, which compute in float32.
void ComputeFused(Opcode op, RoundMode mode, Values& result, DType to, const Values& a, const Values& b, DType from)
{
    float x[kMostElements], y[kMostElements];
    Convert(x, DType::F32, a.bytes, from, a.count);
    Convert(y, DType::F32, b.bytes, from, a.count);
    ComputeFloats(op == Opcode::ExpSub ? Op::Sub : Op::Mul, x, x, y, a.count);
    if (op == Opcode::ExpSub) {
        ComputeFloats(Op::Exp, x, x, y, a.count);
    }
    Convert(result.bytes, to, x, DType::F32, a.count, mode);
}

}  // namespace

void ConvertLanes(const Call& call, Opcode op, const CastTrait& trait, const Operand& dst, const Operand& a,
                  const Operand& b, const MaskReg& mask)
{
    Instruction instruction(call, op, IsFloat(dst.type) ? a : dst);
    Core& core = instruction.core;
    // Elements of 4 bits go in pairs.
    const int together = BitsIn(dst.type) == 4 || BitsIn(a.type) == 4 ? 2 : 1;
    const int toSize = together * BitsIn(dst.type) / 8, fromSize = together * BitsIn(a.type) / 8;
    const int toLanes = kVectorBytes * dst.registers / toSize, fromLanes = kVectorBytes * a.registers / fromSize;
    const int count = toLanes < fromLanes ? toLanes : fromLanes;
    const int toGroup = toLanes / count, fromGroup = fromLanes / count;
    const int layout = toGroup == fromGroup ? 0 : static_cast<int>(trait.layoutMode);
    core.RequireRange("the RegLayout", layout, 0, toGroup * fromGroup - 1);
    const int toPlace = layout % toGroup, fromPlace = layout % fromGroup;

    // The mask goes by the source's elements.
    const Selection on = instruction.Select(&mask, count, fromPlace * fromSize);
    const auto take = [&](const Operand& operand) {
        const Values all = instruction.Read(operand, on);
        Values taken(fromSize, count);
        for (int lane = 0; lane < count; ++lane) {
            taken.CopyLane(lane, all, lane * fromGroup + fromPlace);
        }
        return taken;
    };
    const Values x = take(a);
    Values converted(toSize, count);
    if (op != Opcode::Cast) {
        const Values y = take(b);
        ComputeFused(op, trait.roundMode, converted, dst.type, x, y, a.type);
        converted.Inherit(y);
    } else if (!instruction.Skips(x)) {
        ConvertElements(core, trait, converted.bytes, dst.type, x.bytes, a.type, count * together);
    }
    converted.Inherit(x);

    Values result(toSize, toLanes);
    for (int lane = 0; lane < count; ++lane) {
        result.CopyLane(lane * toGroup + toPlace, converted, lane);
    }
    const bool merges = trait.mrgMode == MaskMergeMode::MERGING;
    if (!merges) {
        result.Resize(toSize * toGroup);
    }
    instruction.Write(dst, result, merges ? instruction.Select(&mask, toLanes) : on, merges);
}

}  // namespace opreg::host::reg
