// IterateBatch: one product after another, at the places that the batches' layouts give.
#include "fractals.h"
#include "matmul/engine.h"

namespace opreg::host::matmul {
namespace {

// The axes of an operand or of the result. S counts a matrix's rows, and D its columns.
struct Layout {
    LayoutMode mode;
    int64_t b, s, n, g, d;

    // Whether the rows of several matrices lie side by side.
    bool Interleaved() const { return mode == LayoutMode::BSNGD || mode == LayoutMode::SBNGD; }

    int64_t Pitch(int64_t width) const
    {
        return !Interleaved() ? width : n * g * d * (mode == LayoutMode::SBNGD ? b : 1);
    }

    int64_t Stride(int64_t height, int64_t width) const { return Interleaved() ? width : height * width; }

    // Where the matrix of this number starts, if a row of one takes `width`.
    int64_t Start(int64_t number, int64_t width) const
    {
        const int64_t heads = n * g;
        if (mode == LayoutMode::BSNGD) {
            return (number / heads * s * heads + number % heads) * width;
        }
        return number * Stride(s, width);
    }
};

Layout LayoutOf(const Spec& spec, const TCubeTiling& t, Role role)
{
    const Layout layouts[] = {
        {spec.layouts[kA], t.ALayoutInfoB, t.ALayoutInfoS, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD},
        {spec.layouts[kB], t.BLayoutInfoB, t.BLayoutInfoS, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD},
        {spec.layouts[kC], t.CLayoutInfoB, t.CLayoutInfoS1, t.CLayoutInfoN, t.CLayoutInfoG, t.CLayoutInfoS2}};
    return layouts[role];
}

// How many products are summed into one matrix of C: all of G, where C has none.
int64_t Reduced(const Spec& spec, const TCubeTiling& t)
{
    return spec.layouts[kA] != LayoutMode::NORMAL && t.CLayoutInfoG == 1 ? Most(t.ALayoutInfoG, t.BLayoutInfoG) : 1;
}

int64_t ResultsOf(const Spec& spec, const TCubeTiling& t, const Batch& batch)
{
    return Most(batch.counts[kA], batch.counts[kB]) / Reduced(spec, t);
}

// The elements that a row of `n` takes in C.
int64_t WidthOfC(const Spec& spec, int64_t n)
{
    return spec.matrices[kC].format == CubeFormat::ND_ALIGN ? RoundUp(n, C0Of(spec.types[kC])) : n;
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
        const bool nz = matrix.format == CubeFormat::NZ;
        if (LayoutOf(spec_, tiling_, role).Interleaved() && (nz || (role == kC && batch.sequential))) {
            core.Fault(Rule::Usage, "BSNGD and SBNGD take only ND, and no enSequentialWrite");
        }
        const bool local = role != kC && matrix.home != Home::GM;
        if ((role == kC && nz) || (local && a.Interleaved()) || batch.partialSum) {
            core.Fault(Rule::Unsupported,
                       "the host model's batches have no NZ for C, no enPartialSum, and BSNGD and "
                       "SBNGD operands only in global memory");
        }
    }
    if (Reduced(spec_, tiling_) > 1 && spec_.matrices[kC].home != Home::GM) {
        core.Fault(Rule::Unsupported, "sums along G by atomic additions, so C must lie in global memory");
    }
    if (a.mode != LayoutMode::NORMAL) {
        if (a.b != b.b || a.n != b.n || c.b != a.b || c.n != a.n || (c.g != Most(a.g, b.g) && c.g != 1)) {
            core.Fault(Rule::Unsupported, "the host model broadcasts and reduces batches only along G");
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
        const bool nz = spec_.matrices[role].format == CubeFormat::NZ;
        const int64_t c0 = C0Of(spec_.types[role]);
        const int64_t held = nz || spec_.matrices[role].home == Home::UB ? RoundUp(width, c0) : width;
        // Of the whole shape, an NZ operand takes only its height.
        pitches[role] = nz ? height : layout.Pitch(width);
        strides[role] = batch.strides[role] != 0 ? batch.strides[role]
                                                 : layout.Stride(nz ? RoundUp(height, kFractalRows) : height, held);
    }
    Layout result = LayoutOf(spec_, tiling_, kC);
    result.d = WidthOfC(spec_, result.d);
    const int64_t reduced = Reduced(spec_, tiling_), strideC = result.Stride(single_[0], WidthOfC(spec_, single_[1]));
    const bool hasBias = hasBias_;
    orgM_ = orgKa_ = pitches[kA];
    orgN_ = orgKb_ = pitches[kB];
    orgKc_ = result.Pitch(orgKc_);
    const int64_t count = Most(batch.counts[kA], batch.counts[kB]);
    for (int64_t index = 0; index < count; ++index) {
        for (const Role role : {kA, kB}) {
            operands_[role].tensor = Advanced(first[role], index / (count / batch.counts[role]) * strides[role]);
            operands_[role].group = -1;
        }
        hasBias_ = hasBias && index % reduced == 0;
        if (hasBias_ && spec_.folded.cfg.isBiasBatch) {
            bias_ = Advanced(firstBias, index / reduced * single_[1]);
        }
        IterateAll(call, Advanced(c, index / reduced * strideC), reduced > 1 ? 1 : batch.atomic, batch.sequential);
    }
    orgM_ = whole[0], orgN_ = whole[1], orgKa_ = whole[2], orgKb_ = whole[3], orgKc_ = whole[4];
    for (const Role role : {kA, kB}) {
        operands_[role].tensor = first[role];
        operands_[role].group = -1;
    }
    bias_ = firstBias;
    hasBias_ = hasBias;
}

void Engine::IterateBatches(const Call& call, int64_t loops, const Batch& batch)
{
    Require(call, spec_.folded.cfg.isNBatch, "isNBatch");
    RefuseDualMaster(call);
    if (spec_.layouts[kA] == LayoutMode::NORMAL || spec_.layouts[kC] == LayoutMode::NORMAL) {
        Fail(call, Rule::Unsupported, "takes the layouts BSNGD, SBNGD and BNGS1S2, and not NORMAL");
    }
    CheckBatch(call, batch);
    const Ref first[] = {operands_[kA].tensor, operands_[kB].tensor}, firstBias = bias_, c = Workspace(call);
    const Layout result = LayoutOf(spec_, tiling_, kC);
    const int64_t results = ResultsOf(spec_, tiling_, batch);
    for (int64_t loop = 0; loop < loops; ++loop) {
        for (const Role role : {kA, kB}) {
            const Layout layout = LayoutOf(spec_, tiling_, role);
            operands_[role].tensor = Advanced(first[role], layout.Start(loop * batch.counts[role], layout.d));
        }
        bias_ = Advanced(firstBias, loop * results * result.d);
        IterateBatch(call, Advanced(c, result.Start(loop * results, WidthOfC(spec_, result.d))), batch);
    }
    operands_[kA].tensor = first[kA];
    operands_[kB].tensor = first[kB];
    bias_ = firstBias;
    taken_ = 0;
    batchesLeft_ = loops;
}

Ref Engine::TakeBatch(const Call& call, const Batch& batch, const Ref* local)
{
    Require(call, spec_.folded.cfg.isNBatch, "isNBatch");
    if (batchesLeft_-- <= 0) {
        Fail(call, Rule::Deadlock, "waits for a result that no IterateNBatch has left");
    }
    Await(call);
    const int64_t loop = taken_++;
    if (local == nullptr) {
        return Advanced(Workspace(call), loop * Most(batch.counts[kA], batch.counts[kB]) * single_[0] * single_[1]);
    }
    Layout result = LayoutOf(spec_, tiling_, kC);
    const int64_t results = ResultsOf(spec_, tiling_, batch), width = WidthOfC(spec_, single_[1]);
    result.d = WidthOfC(spec_, result.d);
    const Ref place = Advanced(Workspace(call), result.Start(loop * results, width));
    // The rows keep their gaps in UB.
    const int64_t bytes = BytesIn(place.type, results * width), gap = BytesIn(place.type, result.Pitch(width)) - bytes;
    CopyBlocks(call, *local, place,
               result.Interleaved() ? Bursts{single_[0], bytes, gap, gap} : Bursts{1, bytes * single_[0], 0, 0});
    return place;
}

void Engine::AwaitCopy(const Call& call) const
{
    Enter(call).Order(PIPE_MTE2, PIPE_V);
}

}  // namespace opreg::host::matmul
