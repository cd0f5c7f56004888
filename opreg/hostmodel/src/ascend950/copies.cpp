// NDDMA copies, and the setting of loop mode, which copy.cpp obeys.
#include "parts/ascend950/copies.h"

#include <algorithm>

#include "device_rules.h"
#include "state.h"

namespace opreg::host {
namespace {

constexpr int64_t Below(int bits)
{
    return (int64_t{1} << bits) - 1;
}

int64_t Padded(const Dimension& dimension)
{
    return dimension.before + dimension.size + dimension.after;
}

void CheckDimensions(Core& core, const Dimensions& all)
{
    const Dimension *first = all.each, *last = first + all.count;
    const bool rises = std::is_sorted(first, last, [](auto& a, auto& b) { return a.dstStride < b.dstStride; });
    int64_t extent = 1;
    for (const Dimension* each = first; each != last; ++each) {
        core.RequireRange("loopSrcStride", each->srcStride, 0, Below(40));
        core.RequireRange("loopDstStride", each->dstStride, 0, Below(20));
        core.RequireRange("loopSize", each->size, 0, Below(20));
        if (rises && Padded(*each) > 1 && each->dstStride < extent) {
            Report(core, rules::kNestedLoops,
                   "loopDstStride[%td] is %ld, and the dimensions inside it span %ld elements", each - first,
                   each->dstStride, extent);
        }
        extent += (Padded(*each) - 1) * each->dstStride;
        if (all.elementBytes == 8 && all.padding != 0 && Padded(*each) != each->size) {
            Report(core, rules::kWidePadding, "pads a 64-bit type with a value other than 0");
        }
    }
}

struct Copier {
    Core& core;
    const Ref &dst, &src;
    const Dimensions& all;

    // `count` elements of the innermost dimension. Offsets are in elements.
    void Run(int64_t to, int64_t from, int64_t srcStride, int64_t count, bool isConstant) const
    {
        const int64_t size = all.elementBytes, dstStride = all.each[0].dstStride;
        const bool joined = dstStride == 1 && (isConstant || srcStride == 1);
        const auto span = [&](int64_t offset, int64_t stride) {
            return joined ? Span{offset * size, count * size} : Span{offset * size, size, count, stride * size};
        };
        if (count == 0) {
            return;
        }
        const Span rows = span(to, dstStride);
        if (!isConstant) {
            return core.Move(PIPE_MTE2, dst, rows, src, span(from, srcStride));
        }
        uint8_t* data = core.Write(PIPE_MTE2, dst, rows);
        for (int64_t row = 0; row < rows.count; ++row) {
            Fill(data + row * rows.stride, rows.bytes, all.padding, size);
        }
    }

    void Walk(int level, int64_t to, int64_t from, bool isConstant) const
    {
        const auto& [srcStride, dstStride, size, before, after] = all.each[level];
        const bool padsWithConstant = isConstant || !all.padsWithNearest;
        if (level == 0) {
            Run(to, from, 0, before, padsWithConstant);
            Run(to + before * dstStride, from, srcStride, size, isConstant);
            Run(to + (before + size) * dstStride, from + (size - 1) * srcStride, 0, after, padsWithConstant);
            return;
        }
        for (int64_t index = -before; index < size + after; ++index) {
            const int64_t nearest = std::clamp<int64_t>(index, 0, size - 1);
            Walk(level - 1, to + (before + index) * dstStride, from + nearest * srcStride,
                 index == nearest ? isConstant : padsWithConstant);
        }
    }
};

}  // namespace

void CopyDimensions(const Call& call, const Ref& dst, const Ref& src, const Dimensions& all)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireLocal(dst, Memory::UB, "dst", all.elementBytes);
    if (std::any_of(all.each, all.each + all.count, [](const Dimension& each) { return each.size == 0; })) {
        return;
    }
    CheckDimensions(core, all);
    Copier{core, dst, src, all}.Walk(all.count - 1, 0, 0, false);
}

void SetCopyLoops(const Call& call, const AscendC::LoopModeParams& params, AscendC::DataCopyMVType route)
{
    Core& core = Enter(call);
    const bool inward = route == AscendC::DataCopyMVType::OUT_TO_UB;
    CopyLoops& loops = inward ? core.registers.loopsIn : core.registers.loopsOut;
    loops.inner = {params.loop1Size, int64_t(params.loop1SrcStride), int64_t(params.loop1DstStride)};
    loops.outer = {params.loop2Size, int64_t(params.loop2SrcStride), int64_t(params.loop2DstStride)};
    loops.setBy = core.state->call;
    for (const CopyLoops::Loop& loop : {loops.inner, loops.outer}) {
        const int64_t local = inward ? loop.dstStride : loop.srcStride;
        core.RequireRange("a loop's size", loop.count, 0, Below(21));
        core.RequireRange("a loop's stride in UB", local, 0, Below(21));
        core.RequireRange("a loop's stride in global memory", inward ? loop.srcStride : loop.dstStride, 0, Below(40));
        if (loop.count > 1 && local % kBlockBytes != 0) {
            core.Breach(Rule::Alignment, "a loop's stride in UB is %ld bytes, which is not a multiple of 32", local);
        }
    }
}

}  // namespace opreg::host
