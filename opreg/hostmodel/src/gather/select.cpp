// Gather, Gatherb, GatherMask and Scatter.
#include "parts/gather/select.h"

#include <string.h>

#include <algorithm>

#include "device_rules.h"
#include "dry_run.h"
#include "shuffle.h"

namespace opreg::host {
namespace {

using D = DType;

// Consecutive active lanes: where they lie in the dense operand, in bytes, and which offset the first one takes.
struct Stretch {
    int64_t at;
    int64_t offset;
    int64_t count;
};

// The active lanes of a Gather or a Scatter, with their addresses in the other operand.
struct Addressed {
    Stretch* stretches;
    int64_t stretchCount = 0;
    uint32_t* addresses = nullptr;
    int64_t count = 0;
    Span reach{0, 0};  // of the addresses, within their tensor
};

struct Packed {
    uint64_t count;
};

void RequireElementType(Core& core, DType type)
{
    if (core.soc().arch == kArch950) {
        core.RequireType(type, {D::I8, D::U8, D::I16, D::U16, D::F16, D::BF16, D::I32, D::U32, D::F32, D::I64, D::U64});
    } else {
        core.RequireType(type, {D::I16, D::U16, D::F16, D::BF16, D::I32, D::U32, D::F32});
    }
}

Addressed ActiveLanes(Core& core, const OffsetLanes& lanes, int64_t size)
{
    const int64_t perRepeat = kRepeatBytes / size;
    if (lanes.repeats < 0) {
        if (core.soc().arch != kArch950) {
            // The count becomes a number of repeats in 8 bits, and a tail.
            core.RequireRange("count", lanes.count, 0, 256 * perRepeat - 1);
        }
        Addressed active{ScratchArray<Stretch>(core, 1), 1, nullptr, int64_t(lanes.count)};
        active.stretches[0] = {0, 0, active.count};
        return active;
    }
    if (size == 1) {
        core.Fault(Rule::Unsupported, "takes 8-bit types only in the form with a count");
    }
    if (lanes.bits == nullptr) {
        core.RequireRange("mask", lanes.count, 0, perRepeat);
    }
    Addressed active{ScratchArray<Stretch>(core, lanes.repeats * perRepeat)};
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        bool extends = false;
        for (int64_t lane = 0; lane < perRepeat; ++lane) {
            const bool on = lanes.bits ? lanes.bits[lane / 64] >> lane % 64 & 1 : lane < int64_t(lanes.count);
            if (on && !extends) {
                active.stretches[active.stretchCount++] = {repeat * lanes.repeatStride * kBlockBytes + lane * size,
                                                           repeat * perRepeat + lane, 0};
            }
            if (on) {
                ++active.stretches[active.stretchCount - 1].count;
                ++active.count;
            }
            extends = on;
        }
    }
    return active;
}

void ReportOffset(Core& core, const Ref& tensor, uint32_t offset, int64_t lane, int64_t size)
{
    if (offset % size != 0) {
        core.Fault(Rule::Alignment, "offset %ld comes to %u bytes, which is not a multiple of %ld", lane, offset, size);
    }
    core.BreachIf(tensor.address + offset + size <= core.soc().ub, Rule::Bounds,
                  "offset %ld comes to %u bytes, in a tensor of %lu bytes", lane, offset, tensor.limit);
}

// Turns offsets into addresses in `tensor`, and gives the greatest and the least, and all of their bits together.
OPREG_WIDE void Resolve(uint32_t* addresses, const uint32_t* offsets, int64_t count, uint32_t base, uint32_t origin,
                        uint32_t (&summary)[3])
{
    uint32_t least = summary[0], most = summary[1], bits = summary[2];
    for (int64_t i = 0; i < count; ++i) {
        const uint32_t offset = base + offsets[i];
        least = offset < least ? offset : least;
        most = offset > most ? offset : most;
        bits |= offset;
        addresses[i] = origin + offset;
    }
    summary[0] = least;
    summary[1] = most;
    summary[2] = bits;
}

void Address(Core& core, Addressed& active, const Ref& tensor, const Ref& offsets, uint32_t base, int64_t size)
{
    core.RequireLocal(offsets, Memory::UB, "the offset tensor");
    uint32_t summary[3] = {UINT32_MAX, 0, 0};
    for (int64_t i = 0; i < active.stretchCount; ++i) {
        const Span span{active.stretches[i].offset * 4, active.stretches[i].count * 4};
        core.Read(PIPE_V, offsets, span);
        core.RequireWritten(offsets, span, "an offset");
    }
    if (core.dry) {
        core.Read(PIPE_V, tensor, {0, active.count > 0 ? size : 0});  // it cannot know the rest
        return;
    }
    active.addresses = ScratchArray<uint32_t>(core, active.count);
    const uint32_t* given = reinterpret_cast<const uint32_t*>(core.Data(offsets));
    for (int64_t i = 0, done = 0; i < active.stretchCount; done += active.stretches[i++].count) {
        const Stretch& stretch = active.stretches[i];
        Resolve(active.addresses + done, given + stretch.offset, stretch.count, base, tensor.address, summary);
        if (summary[2] % size == 0 && summary[1] + size <= int64_t(tensor.limit)) {
            continue;
        }
        for (int64_t lane = stretch.offset; lane < stretch.offset + stretch.count; ++lane) {
            const uint32_t offset = base + given[lane];
            if (offset % size != 0 || offset + size > int64_t(tensor.limit)) {
                ReportOffset(core, tensor, offset, lane, size);
            }
        }
    }
    if (active.count > 0) {
        active.reach = {summary[0], summary[1] - summary[0] + size};
    }
    // Ascend 950 widens each offset to the size of its element, and no further.
    if (core.soc().arch == kArch950 && size < 4 && summary[1] - base >= (size << 16) && active.count > 0) {
        core.Fault(Rule::Usage, "an offset is %u; for %ld-bit types it must be below %ld", summary[1] - base, 8 * size, size << 16);
    }
}

void RequireApart(Core& core, const Addressed& active, const Ref& src, const Ref& dst, int64_t at, int64_t bytes)
{
    const bool near = Overlap(src.address + active.reach.offset, active.reach.bytes, dst.address + at, bytes);
    for (int64_t i = 0; near && i < active.count; ++i) {
        if (Overlap(active.addresses[i], 1, dst.address + at, bytes)) {
            core.Breach(Rule::Usage, "dst overlaps the source element at UB address %u", active.addresses[i]);
        }
    }
}

// A repeat has its elements before it writes, but a later repeat finds what this one left.
void CheckInPlace(Core& core, const Addressed& active, const Ref& src, const Ref& dst, int64_t size)
{
    const int64_t begin = src.address + active.reach.offset, perRepeat = kRepeatBytes / size;
    const auto isNear = [&](const Stretch& each) { return Overlap(begin, active.reach.bytes, dst.address + each.at, each.count * size); };
    if (std::none_of(active.stretches, active.stretches + active.stretchCount, isNear)) {
        return;
    }
    const auto forLanes = [&](auto visit) {
        for (int64_t i = 0, done = 0; i < active.stretchCount; ++i) {
            const Stretch& stretch = active.stretches[i];
            for (int64_t lane = 0; lane < stretch.count; ++lane) {
                visit((stretch.offset + lane) / perRepeat, active.addresses[done++], dst.address + stretch.at + lane * size);
            }
        }
    };
    int32_t* firstWrite = ScratchArray<int32_t>(core, active.reach.bytes / size);  // the repeat, by source element
    std::fill_n(firstWrite, active.reach.bytes / size, INT32_MAX);
    forLanes([&](int32_t repeat, int64_t, int64_t to) {
        if (Overlap(begin, active.reach.bytes, to, size)) {
            firstWrite[(to - begin) / size] = std::min(firstWrite[(to - begin) / size], repeat);
        }
    });
    int64_t shared = -1;
    forLanes([&](int32_t repeat, int64_t from, int64_t) {
        if (firstWrite[(from - begin) / size] < repeat) {
            core.Breach(Rule::Usage, "dst overlaps the source element at UB address %ld, which a later repeat reads", from);
        }
        shared = firstWrite[(from - begin) / size] != INT32_MAX ? from : shared;
    });
    if (shared >= 0) {
        Report(core, rules::kGatherOverlap, "dst overlaps the source element at UB address %ld; gather into another tensor", shared);
    }
}

// Whether each of a repeat's first 8 lanes is kept, for the built-in patterns 1 to 7.
constexpr uint8_t kPatterns[] = {0, 0x55, 0xaa, 0x11, 0x22, 0x44, 0x88, 0xff};

}  // namespace

void GatherLanes(const Call& call, const Ref& dst, const Ref& src, const Ref& offsets, uint32_t base, const OffsetLanes& lanes)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    RequireElementType(core, dst.type);
    core.RequireLocal(dst, Memory::UB, "dst");
    core.RequireLocal(src, Memory::UB, "src");
    const int64_t size = SizeOf(dst.type);
    Addressed active = ActiveLanes(core, lanes, size);
    Address(core, active, src, offsets, base, size);
    core.CountWork(PIPE_V, CeilDiv(active.count * size, kBlockBytes), size <= 2 ? Effort::Gather16 : Effort::Gather32);
    if (core.dry) {
        for (int64_t i = 0; i < active.stretchCount; ++i) {
            core.Write(PIPE_V, dst, {active.stretches[i].at, active.stretches[i].count * size});
        }
        return;
    }
    const Shuffle picked(core, active.addresses, active.count, size, ReadVector(core, src, active.reach) != 0);
    CheckInPlace(core, active, src, dst, size);
    for (int64_t i = 0, done = 0; i < active.stretchCount; done += active.stretches[i++].count) {
        const Stretch& stretch = active.stretches[i];
        picked.Put(dst, stretch.at, done, stretch.count);
    }
}

void ScatterLanes(const Call& call, const Ref& dst, const Ref& src, const Ref& offsets, uint32_t base, const OffsetLanes& lanes)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    if (core.soc().arch == kArchA2) {
        core.Fault(Rule::Unsupported, "does not exist on %s; use Gather with the inverse offsets", core.soc().name);
    }
    RequireElementType(core, dst.type);
    core.RequireLocal(dst, Memory::UB, "dst");
    core.RequireLocal(src, Memory::UB, "src");
    const int64_t size = SizeOf(dst.type);
    Addressed active = ActiveLanes(core, lanes, size);
    Address(core, active, dst, offsets, base, size);
    core.CountWork(PIPE_V, CeilDiv(active.count * size, kBlockBytes), size <= 2 ? Effort::Gather16 : Effort::Gather32);
    if (core.dry) {
        for (int64_t i = 0; i < active.stretchCount; ++i) {
            core.Read(PIPE_V, src, {active.stretches[i].at, active.stretches[i].count * size});
        }
        return;
    }
    uint32_t* sources = ScratchArray<uint32_t>(core, active.count);
    bool tainted = false;
    for (int64_t i = 0, done = 0; i < active.stretchCount; ++i) {
        const Stretch& stretch = active.stretches[i];
        tainted |= ReadVector(core, src, {stretch.at, stretch.count * size}) != 0;
        for (int64_t lane = 0; lane < stretch.count; ++lane) {
            sources[done++] = src.address + stretch.at + lane * size;
        }
    }
    const Shuffle values(core, sources, active.count, size, tainted);
    uint8_t* taken = core.Scratch(active.reach.bytes);
    memset(taken, 0, active.reach.bytes);
    for (int64_t i = 0; i < active.count; ++i) {
        const int64_t offset = active.addresses[i] - dst.address;
        if (taken[offset - active.reach.offset]++ != 0) {
            core.Breach(Rule::Usage, "two lanes have the offset %ld, and which one lands there is undefined", offset - base);
        }
        values.Put(dst, offset, i, 1);
    }
}

void GatherBlocks(const Call& call, const Ref& dst, const Ref& src, const Ref& offsets, uint8_t repeats,
                  const AscendC::GatherRepeatParams& params)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    if (core.soc().arch == kArch950) {
        RequireElementType(core, dst.type);
    } else {
        core.RequireType(dst.type, {D::U16, D::U32});
    }
    core.RequireLocal(dst, Memory::UB, "dst");
    core.RequireLocal(src, Memory::UB, "src");
    Addressed active = ActiveLanes(core, {8u * repeats}, 4);
    Address(core, active, src, offsets, 0, kBlockBytes);
    core.CountWork(PIPE_V, active.count, Effort::GatherBlocks);
    const int64_t blockStride = params.dstBlkStride == 0 ? 1 : params.dstBlkStride;
    if (core.dry) {
        for (int64_t repeat = 0; repeat < repeats; ++repeat) {
            core.Write(PIPE_V, dst, {repeat * params.dstRepStride * kBlockBytes, kBlockBytes, 8, blockStride * kBlockBytes});
        }
        return;
    }
    uint32_t* bytes = ScratchArray<uint32_t>(core, active.count * kBlockBytes);
    for (int64_t i = 0; i < active.count * kBlockBytes; ++i) {
        bytes[i] = active.addresses[i / kBlockBytes] + i % kBlockBytes;
    }
    const Shuffle picked(core, bytes, active.count * kBlockBytes, 1, ReadVector(core, src, active.reach) != 0);
    for (int64_t i = 0; i < active.count; ++i) {
        const int64_t at = (i / 8 * params.dstRepStride + i % 8 * blockStride) * kBlockBytes;
        RequireApart(core, active, src, dst, at, kBlockBytes);
        picked.Put(dst, at, i * kBlockBytes, kBlockBytes);
    }
}

uint64_t PackLanes(const Call& call, const Ref& dst, const Ref& src, const Ref* bits, uint8_t pattern, bool counted,
                   uint32_t count, const AscendC::GatherMaskParams& params)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return 0;
    }
    const int64_t size = SizeOf(dst.type);
    if (core.soc().arch != kArch950 || (dst.type != D::I8 && dst.type != D::U8)) {
        core.RequireType(dst.type, {D::I16, D::U16, D::F16, D::BF16, D::I32, D::U32, D::F32});
    }
    core.RequireLocal(dst, Memory::UB, "dst");
    core.RequireLocal(src, Memory::UB, "src0");
    if (bits != nullptr) {
        core.RequireLocal(*bits, Memory::UB, "src1Pattern");
        core.RequireType(bits->type, {size == 1 ? D::U8 : size == 2 ? D::U16 : D::U32});
    } else {
        core.RequireRange("src1Pattern", pattern, 1, 7);
    }
    if (counted) {
        core.RequireRange("mask", count, 1, core.soc().ub / size);
    }
    const int64_t lanes = counted ? count : kRepeatBytes / size;
    const int64_t perBlock = kBlockBytes / size;
    const int64_t blockStride = params.src0BlockStride * kBlockBytes;
    // Under a waiver, the results may run on past dst.
    const int64_t room = std::max<int64_t>(int64_t{core.soc().ub} - int64_t(dst.address), 0);
    uint32_t* addresses = ScratchArray<uint32_t>(core, room / size + lanes);
    int64_t kept = 0;
    // From the first unwritten bit of the pattern on, any of the remaining lanes might have been kept.
    int64_t certain = 0;
    int64_t possible = 0;
    Taint doubt = 0;
    bool tainted = false;
    for (int64_t repeat = 0; repeat < params.repeatTimes && kept * size <= room; ++repeat) {
        const int64_t from = repeat * params.src0RepeatStride * kBlockBytes;
        const int64_t whole = lanes / perBlock;
        tainted |= ReadVector(core, src, {from, kBlockBytes, whole, blockStride}) != 0;
        tainted |= ReadVector(core, src, {from + whole * blockStride, lanes % perBlock * size}) != 0;
        const int64_t bitsAt = repeat * params.src1RepeatStride * kBlockBytes;
        const uint8_t* given = bits ? core.Read(PIPE_V, *bits, {bitsAt, CeilDiv(lanes, 8)}) : nullptr;
        // Taint is kept by the byte, so a last byte that also covers padding says nothing.
        const bool doubtful = bits && doubt == 0 && core.TaintOf(*bits, {bitsAt, lanes / 8}) != 0;
        for (int64_t lane = 0; !(core.dry && bits) && lane < lanes; lane += 8) {
            if (doubtful && doubt == 0 && (doubt = core.TaintOf(*bits, {bitsAt + lane / 8, 1})) != 0) {
                certain = kept;
                possible = kept + (params.repeatTimes - repeat) * lanes - lane;
            }
            uint32_t chosen = (given ? given[lane / 8] : kPatterns[pattern]) & (lanes - lane < 8 ? (1 << (lanes - lane)) - 1 : 0xff);
            const uint32_t first = src.address + from + lane * size / kBlockBytes * blockStride + lane * size % kBlockBytes;
            for (; chosen != 0; chosen &= chosen - 1) {
                addresses[kept++] = first + __builtin_ctz(chosen) * size;
            }
        }
    }
    Shuffle(core, addresses, kept, size, tainted).Put(dst, 0, 0, kept);
    core.SetTaint(dst, {certain * size, std::min<int64_t>(possible * size, dst.limit) - certain * size}, doubt);
    core.CountWork(PIPE_V, params.repeatTimes * CeilDiv(lanes, perBlock), Effort::GatherMask);
    if (core.dry && bits) {
        NoteDataRead(core, DType::F32);  // many callers never use the count
    }
    core.registers.maskCounts = false;
    return core.Extension<Packed>().count = kept;
}

uint64_t PackedCount(const Call& call) { return Enter(call).Extension<Packed>().count; }

}  // namespace opreg::host
