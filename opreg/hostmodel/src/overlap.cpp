// Overlap between a vector instruction's dst and its sources.
#include <string.h>

#include "device_rules.h"
#include "stream.h"

namespace opreg::host {
namespace {

constexpr int kBlocks = kRepeatBytes / kBlockBytes;

// The blocks that one repeat of an operand covers, in the order of its lanes.
struct Footprint {
    Footprint(const Plan& plan, const Stream& stream, int64_t repeat)
    {
        const int32_t lanes = kBlockBytes * 8 / stream.bits;
        plan.ForRuns(repeat, [&](int32_t first, int32_t count) {
            const int64_t begin = first * stream.bits / 8, end = CeilDiv((first + count) * stream.bits, 8);
            for (int32_t place = begin / kBlockBytes; place * kBlockBytes < end; ++place) {
                const int64_t from = begin - place * kBlockBytes, to = end - place * kBlockBytes;
                bytes[place] |= (from > 0 ? ~0u << from : ~0u) & (to < kBlockBytes ? ~(~0u << to) : ~0u);
                address[place] = stream.ref.address + stream.Offset(repeat, place * lanes);
            }
        });
    }

    int64_t address[kBlocks] = {};
    uint32_t bytes[kBlocks] = {};  // a bit for each
};

// From the operand's address to the end of the last element that the first `repeats` may cover.
int64_t Extent(const Plan& plan, const Stream& stream, int64_t repeats)
{
    if (stream.contiguous && repeats == plan.repeats) {
        return CeilDiv(plan.total * stream.bits, 8);
    }
    int32_t last = 0;
    plan.ForRuns(0, [&](int32_t first, int32_t count) { last = first + count - 1; });
    return stream.Offset(repeats - 1, last) + CeilDiv(stream.bits, 8);
}

int64_t RepeatStride(const Stream& stream)
{
    return stream.Offset(1, 0);
}
int64_t BlockStride(const Stream& stream)
{
    return stream.Offset(0, kBlockBytes * 8 / stream.bits);
}

// Each element is read and then written once, by the same lane.
bool IsInPlace(const Plan& plan, const Stream& dst, const Stream& src)
{
    if (dst.ref.address != src.ref.address || dst.bits != src.bits || BlockStride(dst) != BlockStride(src)) {
        return false;
    }
    return plan.repeats == 1 || (RepeatStride(dst) == RepeatStride(src) && RepeatStride(dst) >= Extent(plan, dst, 1));
}

// The rule that one repeat breaks, if any.
const DeviceRule* JudgeRepeat(const Footprint& written, const Footprint& read, bool broadcasts)
{
    const DeviceRule* broken = nullptr;
    for (int to = 0; to < kBlocks; ++to) {
        for (int from = 0; from < kBlocks; ++from) {
            if (to == from || written.address[to] != read.address[from] ||
                (written.bytes[to] & read.bytes[from]) == 0) {
                continue;
            }
            if (to < from && !broadcasts) {
                return &rules::kOverlapAhead;
            }
            broken = &rules::kPartialOverlap;
        }
    }
    return broken;
}

}  // namespace

bool MayOverlap(const Plan& plan, const Stream& one, const Stream& other)
{
    return other.kind == Operand::Tensor && plan.repeats > 0 &&
           one.ref.address < other.ref.address + Extent(plan, other, plan.repeats) &&
           other.ref.address < one.ref.address + Extent(plan, one, plan.repeats);
}

// Operands of two widths cannot overlap wholly, and kernels cast in place, so only their repeats' order is judged.
void CheckOverlap(Core& core, const Plan& plan, const Stream& dst, const Stream& src, const char* name,
                  Accumulation accumulation)
{
    if (src.kind != Operand::Tensor || IsInPlace(plan, dst, src) || !MayOverlap(plan, dst, src)) {
        return;
    }
    if (RepeatStride(dst) != 0 && RepeatStride(src) != 0) {
        accumulation = Accumulation::Never;
    }
    // For each block of dst, the bytes that earlier repeats wrote.
    const int64_t blocks = CeilDiv(Extent(plan, dst, plan.repeats), kBlockBytes);
    uint32_t* earlier = reinterpret_cast<uint32_t*>(core.Scratch(blocks * sizeof(uint32_t)));
    memset(earlier, 0, blocks * sizeof(uint32_t));
    const auto blockAt = [&](int64_t address) { return (address - int64_t(dst.ref.address)) / kBlockBytes; };

    const DeviceRule* partial = nullptr;
    bool accumulates = false;
    for (int64_t repeat = 0; repeat < plan.repeats; ++repeat) {
        const Footprint written(plan, dst, repeat), read(plan, src, repeat);
        for (int place = 0; place < kBlocks; ++place) {
            const int64_t block = blockAt(read.address[place]);
            if (block < 0 || block >= blocks || (earlier[block] & read.bytes[place]) == 0) {
                continue;
            }
            if (accumulation == Accumulation::Never) {
                return Report(core, rules::kOverlapAcrossRepeats,
                              "repeat %ld reads UB address %ld of %s, which an earlier repeat writes; "
                              "give dst a tensor of its own",
                              repeat, read.address[place], name);
            }
            accumulates = true;
        }
        if (dst.bits == src.bits && partial != &rules::kOverlapAhead) {
            const DeviceRule* broken = JudgeRepeat(written, read, BlockStride(src) == 0);
            partial = broken != nullptr ? broken : partial;
        }
        for (int place = 0; place < kBlocks; ++place) {
            if (written.bytes[place] != 0) {
                earlier[blockAt(written.address[place])] |= written.bytes[place];
            }
        }
    }
    if (partial != nullptr) {
        Report(core, *partial,
               "dst at UB address %lu overlaps a part of %s, at %lu, within a repeat; make them the same, or keep them "
               "apart",
               dst.ref.address, name, src.ref.address);
    }
    if (accumulates && accumulation == Accumulation::Undocumented) {
        Report(core, rules::kOtherAccumulation,
               "accumulates through %s, which is documented only for src1 of half, float or int32_t", name);
    }
}

void CheckSpreadOverlap(Core& core, const Operand& dst, const Ref& src, int32_t repeats)
{
    const int64_t each = kBlocks * SizeOf(src.type);  // of src, in a repeat
    const DeviceRule* broken = nullptr;
    for (int64_t repeat = 0; repeat < repeats && broken != &rules::kOverlapAcrossRepeats; ++repeat) {
        for (int64_t block = 0; block < kBlocks && broken != &rules::kOverlapAcrossRepeats; ++block) {
            const int64_t at = int64_t(dst.ref.address - src.address) +
                               (repeat * dst.repeatStride + block * dst.blockStride) * kBlockBytes;
            if (at >= 0 && at < repeats * each) {
                const bool readLater = repeat + 1 < repeats && at + kBlockBytes > (repeat + 1) * each;
                broken = readLater ? &rules::kOverlapAcrossRepeats : &rules::kBrcbOverlap;
            }
        }
    }
    if (broken != nullptr) {
        Report(core, *broken, "dst overlaps src, at UB address %lu; give dst a tensor of its own", src.address);
    }
}

void CheckLaterRepeats(Core& core, const Plan& plan, const Stream& src, int64_t repeat, int64_t begin, int64_t end)
{
    const int64_t stride = RepeatStride(src), start = src.ref.address;
    if (repeat + 1 >= plan.repeats || end <= start + (repeat + 1) * stride ||
        begin >= start + Extent(plan, src, plan.repeats)) {
        return;
    }
    for (int64_t later = repeat + 1; later < plan.repeats && start + later * stride < end; ++later) {
        const Footprint read(plan, src, later);
        for (int place = 0; place < kBlocks; ++place) {
            if (read.bytes[place] != 0 && read.address[place] + __builtin_ctz(read.bytes[place]) < end &&
                begin < read.address[place] + kBlockBytes - __builtin_clz(read.bytes[place])) {
                return Report(core, rules::kOverlapAcrossRepeats,
                              "repeat %ld reads UB address %ld of src, which an earlier repeat writes; "
                              "give dst a tensor of its own",
                              later, read.address[place]);
            }
        }
    }
}

}  // namespace opreg::host
