// The register instructions that move lanes or combine them, and those that make masks.
#include <math.h>

#include <algorithm>

#include "device_rules.h"
#include "instruction.h"

namespace opreg::host::reg {
namespace {

using AscendC::ReduceType;

// The lanes of one reduction.
struct Group {
    const Values& values;
    const Selection& on;
    int first, count;

    bool IsKnown() const
    {
        for (int lane = first; lane < first + count; ++lane) {
            if (on.lanes[lane] == Selection::Unknown || (on.lanes[lane] == Selection::On && values.IsUnwritten(lane))) {
                return false;
            }
        }
        return true;
    }

    template <typename T>
    void Load(T* numbers, DType as, DType type, T otherwise) const
    {
        Convert(numbers, as, values.bytes + first * values.size, type, count);
        for (int i = 0; i < count; ++i) {
            numbers[i] = on.lanes[first + i] == Selection::On ? numbers[i] : otherwise;
        }
    }
};

// Floats are added in pairs, and each sum is rounded to their type.
Bits Sum(const Group& group, DType type)
{
    Bits sum = 0;
    if (!IsFloat(type)) {
        uint64_t numbers[kVectorBytes];
        group.Load(numbers, DType::I64, type, uint64_t{0});
        for (int i = 0; i < group.count; ++i) {
            sum += numbers[i];
        }
        return sum;
    }
    float numbers[kVectorBytes];
    group.Load(numbers, DType::F32, type, 0.0f);
    for (int count = group.count / 2; count > 0; count /= 2) {
        for (int i = 0; i < count; ++i) {
            const float both = numbers[2 * i] + numbers[2 * i + 1];
            numbers[i] = type == DType::F16 ? float(half(both)) : both;
        }
    }
    Convert(&sum, type, numbers, DType::F32, 1);
    return sum;
}

struct Extremum {
    Bits value;
    int index;
};

// The first of equals wins, and so does the first NaN.
Extremum FindExtremum(const Group& group, DType type, bool greatest)
{
    Extremum found{0, 0};
    if (IsFloat(type)) {
        float numbers[kVectorBytes];
        group.Load(numbers, DType::F32, type, greatest ? -INFINITY : INFINITY);
        for (int i = 1; i < group.count && !isnan(numbers[found.index]); ++i) {
            const float next = greatest ? numbers[i] : -numbers[i];
            const float best = greatest ? numbers[found.index] : -numbers[found.index];
            if (isnan(next) || next > best || (next == best && signbit(best) && !signbit(next))) {
                found.index = i;
            }
        }
        Convert(&found.value, type, numbers + found.index, DType::F32, 1);
        return found;
    }
    // With these bits flipped, the wanted value is the greatest unsigned one.
    const Bits all = ~Bits{0} >> (64 - BitsIn(type)), sign = (Of(type) & kSigned) != 0 ? all / 2 + 1 : 0;
    const Bits flip = greatest ? sign : sign ^ all;
    for (int i = 0; i < group.count; ++i) {
        const Bits next = group.values.Get(group.first + i) ^ flip;
        if (group.on.lanes[group.first + i] == Selection::On && next > found.value) {
            found = {next, i};
        }
    }
    return {found.value ^ flip, found.index};
}

}  // namespace

void ReduceLanes(const Call& call, Opcode op, ReduceType type, const Operand& dst, const Operand& src,
                 const MaskReg& mask)
{
    Instruction instruction(call, op, src);
    const bool widens = type == ReduceType::SUM && (src.type == DType::I16 || src.type == DType::U16);
    instruction.core.RequireType(dst.type, {!widens ? src.type : src.type == DType::I16 ? DType::I32 : DType::U32});
    const Selection on = instruction.Select(&mask, LanesOf(src));
    const Values values = instruction.Read(src, on);
    const int count = op == Opcode::Reduce ? on.count : op == Opcode::ReduceBlocks ? kBlockBytes / src.size : 2;
    const bool givesIndex = op == Opcode::Reduce && type != ReduceType::SUM && src.size < 8;
    Values result(dst);
    for (int lane = 0; lane < on.count / count; ++lane) {
        const Group group{values, on, lane * count, count};
        const Extremum found = type == ReduceType::SUM ? Extremum{Sum(group, src.type), 0}
                                                       : FindExtremum(group, src.type, type == ReduceType::MAX);
        result.Set(lane, found.value);
        if (givesIndex) {
            result.Set(1, found.index);
        }
        if (!group.IsKnown()) {
            result.Spoil(lane);
            result.Spoil(lane + givesIndex);
        }
    }
    instruction.Write(dst, result);
}

void CountValues(const Call& call, int least, bool accumulates, const Operand& dst, const Operand& src,
                 const MaskReg& mask)
{
    Instruction instruction(call, Opcode::Histograms, src);
    const Selection on = instruction.Select(&mask, LanesOf(src));
    const Values values = instruction.Read(src, on), before = instruction.Read(dst);
    int counts[UINT8_MAX + 1] = {};
    for (int lane = 0; lane < on.end; ++lane) {
        counts[values.bytes[lane]] += on.lanes[lane] == Selection::On;
    }
    for (int value = 1; accumulates && value <= UINT8_MAX; ++value) {
        counts[value] += counts[value - 1];
    }
    const bool known = Group{values, on, 0, on.count}.IsKnown();
    Values result(dst);
    for (int bin = 0; bin < result.count; ++bin) {
        result.Set(bin, before.Get(bin) + counts[least + bin]);
        if (!known || before.IsUnwritten(bin)) {
            result.Spoil(bin);
        }
    }
    instruction.Write(dst, result);
}

void SelectLanes(const Call& call, const Operand& dst, const Operand& a, const Operand& b, const MaskReg& mask)
{
    Instruction instruction(call, Opcode::Select, a);
    const Selection on = instruction.Select(&mask, LanesOf(a));
    int othersEnd = on.count;
    while (othersEnd > 0 && on.lanes[othersEnd - 1] == Selection::On) {
        --othersEnd;
    }
    Values result = instruction.Read(a, on);
    const Values others = instruction.Read(b, othersEnd, on.count);
    for (int lane = 0; lane < othersEnd; ++lane) {
        if (on.lanes[lane] == Selection::Off) {
            result.CopyLane(lane, others, lane);
        } else if (on.lanes[lane] == Selection::Unknown) {
            result.Spoil(lane);
        }
    }
    instruction.Write(dst, result);
}

void SqueezeLanes(const Call& call, bool counts, const Operand& dst, const Operand& src, const MaskReg& mask)
{
    Instruction instruction(call, Opcode::Squeeze, src);
    const Selection on = instruction.Select(&mask, LanesOf(src));
    const Values values = instruction.Read(src, on);
    Values result(dst);
    int lane = 0, taken = 0;
    for (; lane < on.end && on.lanes[lane] != Selection::Unknown; ++lane) {
        if (on.lanes[lane] == Selection::On) {
            result.CopyLane(taken++, values, lane);
        }
    }
    const bool known = lane == on.end;
    for (int rest = taken; !known && rest < on.count; ++rest) {
        result.Spoil(rest);
    }
    instruction.Write(dst, result);
    if (counts) {
        FunctionState& function = instruction.function;
        if (function.lastSqueezed >= 0) {
            Report(instruction.core, rules::kSqueezeThenStore,
                   "follows another Squeeze whose count is not yet used; put a StoreUnAlign between them");
        }
        function.lastSqueezed = taken * src.size;
        function.squeezedBytes += function.lastSqueezed;
        function.squeezeIsUnknown |= !known;
    }
}

void CountLanes(const Call& call, const Operand& dst, const MaskReg& mask)
{
    Instruction instruction(call, Opcode::Unsqueeze, dst);
    const Selection on = instruction.Select(&mask, LanesOf(dst));
    Values result(dst);
    for (int lane = 1; lane < on.count; ++lane) {
        result.Set(lane, result.Get(lane - 1) + (on.lanes[lane - 1] == Selection::On));
        if (result.IsUnwritten(lane - 1) || on.lanes[lane - 1] == Selection::Unknown) {
            result.Spoil(lane);
        }
    }
    instruction.Write(dst, result);
}

void Permute(const Call& call, const Operand& dst, const Operand& src, const Operand& index)
{
    Instruction instruction(call, Opcode::Permute, src);
    const Values indices = instruction.Read(index);
    int used = 0;
    for (int lane = 0; lane < indices.count; ++lane) {
        used = std::max<int>(used, indices.IsUnwritten(lane) ? 0 : indices.Get(lane) % indices.count + 1);
    }
    const Values values = instruction.Read(src, used, indices.count);
    Values result(dst);
    for (int lane = 0; lane < indices.count; ++lane) {
        result.CopyLane(lane, values, indices.Get(lane) % values.count);
    }
    result.Inherit(indices);
    instruction.Write(dst, result);
}

void Weave(const Call& call, Opcode op, const Operand& dst0, const Operand& dst1, const Operand& a, const Operand& b)
{
    Instruction instruction(call, op, a);
    if (dst0.vectors == dst1.vectors) {
        Report(instruction.core, rules::kSameResults, "gives both its results to one register; give it two");
    }
    const Values sources[] = {instruction.Read(a), instruction.Read(b)};
    Values results[] = {Values(dst0), Values(dst1)};
    const int count = LanesOf(a);
    for (int at = 0; at < 2 * count; ++at) {
        if (op == Opcode::Interleave) {
            results[at / count].CopyLane(at % count, sources[at % 2], at / 2);
        } else {
            results[at % 2].CopyLane(at / 2, sources[at / count], at % count);
        }
    }
    instruction.Write(dst1, results[1]);
    instruction.Write(dst0, results[0]);
}

void Repack(const Call& call, Opcode op, bool high, const Operand& dst, const Operand& src)
{
    Instruction instruction(call, op, src);
    const int count = std::min(LanesOf(dst), LanesOf(src));
    const int first = high ? std::max(LanesOf(dst), LanesOf(src)) - count : 0;
    const Values values = instruction.Read(src, op == Opcode::Pack ? count : first + count, LanesOf(src));
    Values result(dst);
    for (int lane = 0; lane < count; ++lane) {
        if (op == Opcode::Pack) {
            result.CopyBytes((first + lane) * dst.size, values, lane * src.size, dst.size);
            continue;
        }
        const Bits sign = (Of(src.type) & kSigned) != 0 ? Bits{1} << (8 * src.size - 1) : 0;
        result.Set(lane, (values.Get(first + lane) ^ sign) - sign);
        if (values.IsUnwritten(first + lane)) {
            result.Spoil(lane);
        }
    }
    instruction.Write(dst, result);
}

void MakeMask(const Call& call, MaskReg& dst, int lanes, uint32_t count, int step)
{
    Instruction instruction(call, Opcode::MakeMask, {});
    Values bits(1, kVectorBytes);
    const int stride = kVectorBytes / lanes, end = std::min<uint32_t>(count, lanes) * stride;
    for (int bit = 0; bit < end; bit += step * stride) {
        bits.bytes[bit] = 1;
    }
    instruction.Write(BitsOfMask(dst), bits);
}

void SpreadMask(const Call& call, MaskReg& dst, int lanes, const Operand* src, int part)
{
    Instruction instruction(call, src != nullptr ? Opcode::SpreadMask : Opcode::MakeMask, {});
    Values source =
        src != nullptr ? instruction.Read(*src, (part + 1) * lanes / 8, kVectorBytes) : Values(1, kVectorBytes);
    if (src == nullptr) {
        memcpy(source.bytes, instruction.core.registers.mask, sizeof instruction.core.registers.mask);
    }
    Values bits(1, kVectorBytes);
    for (int bit = 0; bit < kVectorBytes; ++bit) {
        const int from = part * lanes + bit * lanes / kVectorBytes;
        bits.CopyLane(bit, source, from / 8);
        bits.bytes[bit] = bits.bytes[bit] >> from % 8 & 1;
    }
    instruction.Write(BitsOfMask(dst), bits);
}

}  // namespace opreg::host::reg
