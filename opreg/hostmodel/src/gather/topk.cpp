#include "parts/gather/topk.h"

#include "scores.h"

namespace opreg::host {
namespace {

void RequireShape(Core& core, const TopKCall& given, const TopkTiling& tiling)
{
    const bool small = given.mode == AscendC::TopKMode::TOPK_NSMALL;
    core.RequireRange("inner", given.shape.inner, kSortLanes, small ? kSortLanes : 4096);
    if (given.shape.inner % kSortLanes != 0) {
        core.Fault(Rule::Alignment, "inner is %d, which is not a multiple of 32", given.shape.inner);
    }
    core.RequireRange("outter", given.shape.outter, 1, core.soc().ub);
    core.RequireRange("n", given.shape.n, 1, given.shape.inner);
    core.RequireRange("k", given.k, 1, given.shape.n);
    if (small && given.hasFinished) {
        core.Fault(Rule::Unsupported, "TOPK_NSMALL does not take isHasfinish");
    }
    if (!small && tiling.kAlignFourBytes != RoundUp(given.k, 8)) {
        core.Fault(Rule::Usage, "the tiling was not made for k = %d; get it from TopKTilingFunc", given.k);
    }
}

}  // namespace

void SelectTop(const Call& call, const TopKCall& given, const TopkTiling& tiling)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    RequireScores(core, given.source, "srcLocal");
    core.RequireLocal(given.values, Memory::UB, "dstValueLocal");
    core.RequireLocal(given.indices, Memory::UB, "dstIndexLocal");
    RequireShape(core, given, tiling);
    const auto [rows, inner, n] = given.shape;
    const bool small = given.mode == AscendC::TopKMode::TOPK_NSMALL;
    const int64_t size = SizeOf(given.source.type);
    // Rows of the results are dense in the small mode, and otherwise start on blocks.
    const int64_t valuePitch = RoundUp(given.k * size, small ? 1 : kBlockBytes);
    const int64_t indexPitch = RoundUp(given.k * 4, small ? 1 : kBlockBytes);
    if (Overlap(given.values.address, rows * valuePitch, given.source.address, rows * inner * size)) {
        core.Fault(Rule::Usage, "dstValueLocal overlaps srcLocal");
    }
    Clobber(core, given.spare, TopKSpareBytes(core.soc().arch, given.mode, rows, inner, given.hasIndices, given.largest), "tmpLocal");

    uint32_t* order = ScratchArray<uint32_t>(core, inner);
    uint64_t* keys = ScratchArray<uint64_t>(core, inner);
    // The padding from n to inner is sorted too, so the caller must fill it with values that lose.
    for (int64_t row = 0; row < rows; ++row) {
        const Span scoreSpan{row * inner * size, inner * size};
        const Span indexSpan{small ? row * inner * 4 : 0, given.hasIndices ? inner * 4 : 0};
        const Taint taint = ReadVector(core, given.source, scoreSpan);
        const Taint indexTaint = ReadVector(core, given.sourceIndices, indexSpan);
        const uint8_t* scores = core.Data(given.source) + scoreSpan.offset;
        const bool finished = given.hasFinished && *core.Read(PIPE_S, given.finished, {row, 1}) != 0;
        core.RequireWritten(given.finished, {row, given.hasFinished}, "finishLocal");
        OrderScores(order, keys, scores, size, core.dry ? 0 : inner, given.largest);
        const Span valueRow{row * valuePitch, given.k * size};
        const Span indexRow{row * indexPitch, given.k * 4};
        uint8_t* values = core.Write(PIPE_V, given.values, {valueRow.offset, valuePitch});
        uint8_t* indices = core.Write(PIPE_V, given.indices, {indexRow.offset, indexPitch});
        for (int64_t i = 0; !core.dry && i < given.k; ++i) {
            const int32_t position = finished ? n : order[i];
            const bool lookedUp = given.hasIndices && !finished;
            memcpy(values + i * size, scores + order[i] * size, size);
            memcpy(indices + i * 4, lookedUp ? core.Data(given.sourceIndices) + indexSpan.offset + position * 4
                                             : reinterpret_cast<const uint8_t*>(&position), 4);
        }
        core.SetTaint(given.values, valueRow, taint);
        core.SetTaint(given.indices, indexRow, finished ? 0 : taint != 0 ? taint : indexTaint);
    }
    for (int64_t run = kSortLanes; run < 4 * inner; run *= 4) {
        core.CountWork(PIPE_V, rows * inner * kRecordBytes / kBlockBytes, Effort::Sort);
    }
}

}  // namespace opreg::host
