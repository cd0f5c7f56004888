// Which types each elementwise instruction takes and gives, from its page in asc-devkit's reference.
#include "arithmetic.h"

namespace opreg::host {
namespace {

using namespace support;
using support::Of;

// The types that an instruction gives, where they differ from those it takes.
Types ResultsOf(Op op, DType from)
{
    const bool fused = op == Op::AddRelu || op == Op::SubRelu;
    if (from == DType::F16) {
        return op == Op::MulAddDst ? kF32 : op == Op::Mul ? kBytes : fused ? kI8 : 0;
    }
    return (fused && from == DType::F32) || op == Op::AddDeqRelu ? kF16 : fused && from == DType::I16 ? kI8 : 0;
}

using Modes = uint32_t;
constexpr Modes Of(RoundMode mode) { return 1u << static_cast<int>(mode); }
constexpr Modes kNone = Of(RoundMode::CAST_NONE), kOdd = Of(RoundMode::CAST_ODD), kRounding = kOdd - 1 - kNone;

struct Conversion {
    Types from, to;
    Modes modes;
    bool only950 = false;
};

constexpr Conversion kConversions[] = {
    {kI4 | kBytes, kF16, kNone},
    {kI16, kF16, kRounding | kNone},
    {kI16 | kF16 | kBF16, kF32, kNone},
    {kF16, kI4 | kBytes, kRounding | kNone},
    {kF16, kI16 | kI32, kRounding},
    {kBF16, kI32, kRounding},
    {kI32, kI16 | kI64, kNone},
    {kI32, kF16 | kF32, kRounding | kNone},
    {kF32, kI16 | kI32 | kI64 | kBF16 | kF32, kRounding},
    {kF32, kF16, kRounding | kNone | kOdd},
    {kI64, kI32, kNone},
    {kI64, kF32, kRounding},
    {kF16, kBF16, kRounding, true},
    {kBF16, kF16, kRounding, true},
    {kF32, kFp8, Of(RoundMode::CAST_RINT), true},
    {kFp8, kF32, kNone, true},
    {kI4, kI16 | kBF16, kNone, true},
    {kI8, kI16 | kI32, kNone, true},
    {kU8, kU16 | kU32, kNone, true},
    {kI16, kI4 | kU8 | kI32 | kU32, kNone, true},
    {kU16, kU8 | kU32, kNone, true},
    {kI32 | kU32, kU8 | kI16 | kU16, kNone, true},
};

void RequireConversion(Core& core, DType to, DType from, RoundMode mode)
{
    static const char* const kNames[] = {"CAST_NONE", "CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_ROUND", "CAST_TRUNC", "CAST_ODD"};
    Modes modes = 0;
    for (const Conversion& each : kConversions) {
        if ((each.from & Of(from)) && (each.to & Of(to)) && (!each.only950 || core.soc().arch == kArch950)) {
            modes |= each.modes;
        }
    }
    if (modes == 0) {
        core.Fault(Rule::Unsupported, "cannot convert %s to %s on %s", NameOf(from), NameOf(to), core.soc().name);
    }
    core.RequireRange("roundMode", static_cast<int>(mode), 0, 6);
    if (!(modes & Of(mode))) {
        core.Fault(Rule::Unsupported, "cannot convert %s to %s with %s on %s; it can with %s", NameOf(from), NameOf(to),
                   kNames[static_cast<int>(mode)], core.soc().name, kNames[__builtin_ctz(modes)]);
    }
}

}  // namespace

void RequireSupport(Core& core, Op op, const Operand& dst, const Operand& a, const Operand& b, RoundMode mode)
{
    const DType to = dst.ref.type, from = a.ref.type;
    if (op == Op::Cast) {
        return RequireConversion(core, to, from, mode);
    }
    const Support support = SupportOf(op, b.kind == Operand::Scalar);
    const Types types = core.soc().arch == kArch950 ? support.a950 : support.a2;
    if (!(types & Of(from))) {
        char names[256] = "";
        for (Types rest = types; rest != 0; rest &= rest - 1) {
            __builtin_strcat(__builtin_strcat(names, rest == types ? "" : ", "), NameOf(DType(__builtin_ctz(rest))));
        }
        core.Fault(Rule::Unsupported, "does not take %s on %s; it takes %s", NameOf(from), core.soc().name, names);
    }
    if (to != from && !(ResultsOf(op, from) & Of(to))) {
        core.Fault(Rule::Unsupported, "cannot give %s from %s on %s", NameOf(to), NameOf(from), core.soc().name);
    }
}

}  // namespace opreg::host
