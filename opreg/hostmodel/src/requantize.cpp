// CastDequant, and the forms of SetDeqScale that go with it.
#include <string.h>

#include <algorithm>

#include "parts/extras/vector.h"
#include "stream.h"

namespace opreg::host {
namespace {

constexpr int64_t kLanesInBlock = AscendC::VDEQ_TENSOR_SIZE;
constexpr int kOffsetAt = 37, kOffsetBits = 9, kSignAt = 46;

// What the register DEQSCALE holds for int16_t: one setting, or the place of one for each lane of a block.
struct Requantization {
    enum Form : uint8_t { Unset, One, PerLane };

    Form form;
    uint64_t setting;
    Ref table;
};

uint64_t SettingOf(float scale, int16_t offset, bool isSigned)
{
    return BitsOf(scale) | static_cast<uint64_t>(offset & ((1 << kOffsetBits) - 1)) << kOffsetAt |
           uint64_t{isSigned} << kSignAt;
}

// The hardware reads 10 bits of the scale's fraction.
uint8_t Requantized(int16_t value, uint64_t setting)
{
    const float scale = FromBits<float>(setting & 0xffffe000);
    const int64_t offset = static_cast<int64_t>(setting << (64 - kOffsetAt - kOffsetBits)) >> (64 - kOffsetBits);
    const double exact = double{scale} * value + offset;
    uint8_t byte;
    Convert(&byte, setting >> kSignAt & 1 ? DType::I8 : DType::U8, &exact, DType::F64, 1);
    return byte;
}

}  // namespace

void SetRequantScale(const Call& call, float scale, int16_t offset, bool isSigned)
{
    Enter(call).Extension<Requantization>() = {Requantization::One, SettingOf(scale, offset, isSigned), {}};
}

void SetRequantScales(const Call& call, const Ref& table, const AscendC::VdeqInfo& info)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireType(table.type, {DType::U64});
    core.RequireLocal(table, Memory::UB, "vdeq");
    uint8_t* bytes = core.Write(PIPE_S, table, {0, kLanesInBlock * sizeof(uint64_t)});
    for (int64_t lane = 0; lane < kLanesInBlock; ++lane) {
        const uint64_t setting = SettingOf(info.vdeqScale[lane], info.vdeqOffset[lane], info.vdeqSignMode[lane]);
        memcpy(bytes + lane * sizeof setting, &setting, sizeof setting);
    }
    core.Order(PIPE_S, PIPE_V);
    core.Extension<Requantization>() = {Requantization::PerLane, 0, table};
}

void Requantize(const Call& call, const Lanes& lanes, const Operand& dst, const Operand& src, bool perLane,
                bool secondHalf)
{
    if (src.ref.type == DType::I32 && dst.ref.type == DType::F16) {
        return Elementwise(call, Op::Cast, lanes, dst, src, {}, RoundMode::CAST_NONE);
    }
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireType(src.ref.type, {DType::I16});
    core.RequireType(dst.ref.type, {DType::I8, DType::U8});
    core.RequireLocal(dst.ref, Memory::UB, "dst");
    const Requantization& given = core.Extension<Requantization>();
    if (given.form != (perLane ? Requantization::PerLane : Requantization::One)) {
        core.Fault(Rule::Usage, "with isVecDeq %s, call SetDeqScale(%s) first", perLane ? "true" : "false",
                   perLane ? "vdeq, vdeqInfo" : "scale, offset, signMode");
    }
    uint64_t settings[kLanesInBlock];
    std::fill_n(settings, kLanesInBlock, given.setting);
    if (perLane) {
        memcpy(settings, core.Read(PIPE_V, given.table, {0, sizeof settings}), sizeof settings);
    }
    const Plan plan(core, lanes, BitsIn(DType::I16));
    Stream source(core, plan, src, "src");
    source.Read();
    for (int64_t repeat = 0; repeat < plan.repeats; ++repeat) {
        int16_t values[kRepeatBytes / sizeof(int16_t)] = {};
        Taint taints[kRepeatBytes / sizeof(int16_t)] = {};
        source.Gather(repeat, reinterpret_cast<uint8_t*>(values));
        plan.ForLanes(repeat, [&](int32_t lane) { taints[lane] = source.TaintAt(repeat, lane); });
        plan.ForLanes(repeat, [&](int32_t lane) {
            const uint64_t setting = settings[lane % kLanesInBlock];
            if (!core.dry && (setting >> kSignAt & 1) != (dst.ref.type == DType::I8)) {
                core.Breach(Rule::Usage, "dst is %s, and SetDeqScale's signMode says otherwise", NameOf(dst.ref.type));
            }
            const int64_t block = repeat * dst.repeatStride + lane / kLanesInBlock * dst.blockStride;
            const Span byte{block * kBlockBytes + secondHalf * kLanesInBlock + lane % kLanesInBlock, 1};
            *core.Write(PIPE_V, dst.ref, byte) = Requantized(values[lane], setting);
            if (taints[lane] != 0) {
                core.SetTaint(dst.ref, byte, taints[lane]);
            }
            core.PadBlock(dst.ref, byte.offset);
        });
    }
    core.CountWork(PIPE_V, plan.repeats * kRepeatBytes / kBlockBytes);
}

}  // namespace opreg::host
