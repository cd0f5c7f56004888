// IterateBatch: one product after another, at the places that the batches' layouts give.
#include "fractals.h"
#include "matmul/engine.h"

namespace opreg::host::matmul {
namespace {

// The axes of an operand or of the result. S counts a matrix's rows, and D its columns.
struct Layout {
    LayoutMode mode;
    int64_t b, n, g, d;

    // Whether the rows of several matrices lie side by side.
    bool Interleaved() const { return mode == LayoutMode::BSNGD || mode == LayoutMode::SBNGD; }

    int64_t Pitch(int64_t width) const
    {
        return !Interleaved() ? width : n * g * d * (mode == LayoutMode::SBNGD ? b : 1);
    }

    int64_t Stride(int64_t height, int64_t width) const { return Interleaved() ? width : height * width; }
};

Layout LayoutOf(const Spec& spec, const TCubeTiling& t, Role role)
{
    const Layout layouts[] = {{spec.layouts[kA], t.ALayoutInfoB, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD},
                              {spec.layouts[kB], t.BLayoutInfoB, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD},
                              {spec.layouts[kC], t.CLayoutInfoB, t.CLayoutInfoN, t.CLayoutInfoG, t.CLayoutInfoS2}};
    return layouts[role];
}

Ref Moved(Ref tensor, int64_t elements)
{
    tensor.address += BytesIn(tensor.type, elements);
    return tensor;
}

}  // namespace

void Engine::CheckBatch(const Call& call, const Batch& batch) const
{
    Core& core = Enter(call);
    const Layout a = LayoutOf(spec_, tiling_, kA), b = LayoutOf(spec_, tiling_, kB), c = LayoutOf(spec_, tiling_, kC);
    if (!spec_.folded.cfg.doNorm || a.mode == LayoutMode::NONE || a.mode != b.mode) {
        core.Fault(Rule::Usage, "needs the Norm template, and one LayoutMode other than NONE for both A and B");
    }
    if (hasScale_ || spec_.types[kA] == DType::I4) {
        core.Fault(Rule::Unsupported, "takes no scales, and no int4b_t");
    }
    const int64_t most = Most(batch.counts[kA], batch.counts[kB]);
    core.RequireRange("each count of batches", Least(batch.counts[kA], batch.counts[kB]), 1, INT32_MAX);
    if (most % batch.counts[kA] != 0 || most % batch.counts[kB] != 0) {
        core.Fault(Rule::Usage, "A has %ld batches and B has %ld; one must be a multiple of the other",
                   batch.counts[kA], batch.counts[kB]);
    }
    for (const Role role : {kA, kB, kC}) {
        const Matrix& matrix = spec_.matrices[role];
        if (matrix.home != Home::GM || matrix.format != CubeFormat::ND || batch.sequential || batch.partialSum) {
            core.Fault(
                Rule::Unsupported,
                "the host model has batches only as ND in global memory, without enSequentialWrite and enPartialSum");
        }
    }
    if (a.mode != LayoutMode::NORMAL) {
        if (a.b != b.b || a.n != b.n || c.b != a.b || c.n != a.n || c.g != Most(a.g, b.g)) {
            core.Fault(Rule::Unsupported, "the host model broadcasts batches only along G, and reduces none");
        }
        if (a.g * batch.counts[kB] != b.g * batch.counts[kA]) {
            core.Fault(Rule::Usage,
                       "A has %ld batches of G = %ld, and B has %ld of G = %ld; the two ratios must be equal",
                       batch.counts[kA], a.g, batch.counts[kB], b.g);
        }
        if (a.mode == LayoutMode::BSNGD && batch.counts[kA] > a.n * a.g) {
            core.Fault(Rule::Usage, "A has %ld batches, and in BSNGD one call takes N x G = %ld at most",
                       batch.counts[kA], a.n * a.g);
        }
    }
    if (a.mode != LayoutMode::NORMAL || spec_.folded.cfg.batchMode == BatchMode::BATCH_LESS_THAN_L1) {
        int64_t bytes = 0;
        for (const Role role : {kA, kB}) {
            const bool turned = operands_[role].transposed == (role == kA);
            const int64_t c0 = C0Of(spec_.types[role]);
            const int64_t size =
                RoundUp(single_[role], turned ? c0 : kFractalRows) * RoundUp(single_[2], turned ? kFractalRows : c0);
            bytes += batch.counts[role] * BytesIn(spec_.types[role], size);
        }
        if (bytes > core.soc().l1) {
            core.Fault(Rule::Capacity, "the batches of A and B take %ld bytes together; L1 holds %u", bytes,
                       core.soc().l1);
        }
    }
}

void Engine::IterateBatch(const Call& call, const Ref& c, const Batch& batch)
{
    Require(call);
    CheckBatch(call, batch);
    const int64_t whole[] = {orgM_, orgN_, orgKa_, orgKb_, orgKc_};
    const Ref first[] = {operands_[kA].tensor, operands_[kB].tensor}, firstBias = bias_;
    int64_t pitches[2], strides[2];
    for (const Role role : {kA, kB}) {
        const bool turned = operands_[role].transposed == (role == kA);
        const int64_t height = single_[turned ? 2 : role], width = single_[turned ? role : 2];
        const Layout layout = LayoutOf(spec_, tiling_, role);
        pitches[role] = layout.Pitch(width);
        strides[role] = batch.strides[role] != 0 ? batch.strides[role] : layout.Stride(height, width);
    }
    const Layout result = LayoutOf(spec_, tiling_, kC);
    orgM_ = orgKa_ = pitches[kA];
    orgN_ = orgKb_ = pitches[kB];
    orgKc_ = result.Pitch(orgKc_);
    const int64_t count = Most(batch.counts[kA], batch.counts[kB]);
    for (int64_t index = 0; index < count; ++index) {
        for (const Role role : {kA, kB}) {
            operands_[role].tensor = Moved(first[role], index / (count / batch.counts[role]) * strides[role]);
            operands_[role].group = -1;
        }
        if (hasBias_ && spec_.folded.cfg.isBiasBatch) {
            bias_ = Moved(firstBias, index * single_[1]);
        }
        IterateAll(call, Moved(c, index * result.Stride(single_[0], single_[1])), batch.atomic, false);
    }
    orgM_ = whole[0], orgN_ = whole[1], orgKa_ = whole[2], orgKb_ = whole[3], orgKc_ = whole[4];
    for (const Role role : {kA, kB}) {
        operands_[role].tensor = first[role];
        operands_[role].group = -1;
    }
    bias_ = firstBias;
}

}  // namespace opreg::host::matmul
