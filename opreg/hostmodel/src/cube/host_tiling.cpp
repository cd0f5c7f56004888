// Finds a run-time tiling: first each core's share, then a base block, then the depths in L1.
#include "matmul/l1_plan.h"
#include "matmul/request.h"

namespace opreg::host::matmul {
namespace {

constexpr int64_t kSide = 16;
constexpr int64_t kMostStepK = 4;
constexpr int64_t kRecommended[] = {128, 256};  // baseM and baseN
constexpr int64_t kHalfOfL0 = 32 << 10;

int64_t Clamped(int64_t size, int64_t least, int64_t most) { return Most(most > 0 ? Least(size, most) : size, least); }

int64_t ShareOf(const Request& r, int axis, int64_t parts)
{
    if (r.single[axis] > 0) {
        return r.single[axis];
    }
    // CANN's samples count on these two: a small operand that the kernel holds is not split, and neither is a
    // recommended block under NBuffer33, or its columns in an MX product.
    if (r.local[axis] && r.Size(axis) * r.Size(2) * r.bytes[axis] <= kHalfOfL0 && r.mostSingle[axis] <= 0) {
        return r.Size(axis);
    }
    const int64_t side = r.threeByThree || (r.mx && axis == 1) ? kRecommended[axis] : kSide;
    // A fixed base is never larger than a core's share.
    const int64_t unit = Most(r.alignment[axis], 1) * (r.alignment[axis] % kSide == 0 && r.alignment[axis] > 0 ? 1 : side);
    const int64_t share = RoundUp(Most(DivUp(r.Size(axis), parts), r.base[axis]), unit);
    return Least(Clamped(share, r.leastSingle[axis], r.mostSingle[axis]), r.Size(axis));
}

// The least work for the busiest core; then a share that is one fixed base block wide, or else the least data
// for it to read. A tie splits M. Kernels in CANN's samples count on these choices.
void SplitAcrossCores(const Request& r, TCubeTiling& t)
{
    int64_t leastWork = INT64_MAX, leastData = INT64_MAX;
    t.singleCoreK = r.single[2] > 0 ? r.single[2] : r.Size(2);
    for (int64_t down = r.cores; down >= 1; --down) {
        const int64_t m = ShareOf(r, 0, down), n = ShareOf(r, 1, r.cores / down);
        const int64_t blocks = DivUp(r.Size(0), m) * DivUp(r.Size(1), n) * DivUp(r.Size(2), t.singleCoreK);
        const int64_t work = m * n * DivUp(blocks, r.cores);
        const int64_t data = n == r.base[1] ? 0 : m + n;
        if (work < leastWork || (work == leastWork && data < leastData)) {
            leastWork = work, leastData = data;
            t.singleCoreM = m, t.singleCoreN = n, t.usedCoreNum = Least(blocks, r.cores);
        }
    }
}

struct Blocks {
    Blocks(const Request& r, const int64_t (&base)[3])
    {
        for (const int x : {0, 1}) {
            const int64_t c0 = 32 / r.bytes[x];
            of[x] = RoundUp(base[x], r.transposed[x] == (x == 0) ? c0 : kSide) * RoundUp(base[2], c0) * r.bytes[x];
        }
        sides = r.mx ? (base[0] + base[1]) * base[2] / 32 : 0;
        of[2] = base[0] * base[1] * 4;
        rows = base[1] * (r.bias * r.bytes[3] + r.scales * 8);
    }

    int64_t of[3];  // the bytes of one base block of A, B and C
    int64_t rows;   // and of its biases and scales
    int64_t sides;  // of the MX scales of A and B. A sparse B and its indices take less than a dense one.
};

// Starts from CANN's recommended block, and halves what the caller left open until it fits.
bool ChooseBase(const Request& r, const TCubeTiling& t, int64_t (&base)[3])
{
    const int64_t single[] = {t.singleCoreM, t.singleCoreN, t.singleCoreK};
    const int64_t unit = r.bytes[0] == 1 ? 32 : kSide, units[] = {kSide, kSide, r.mx || r.sparse ? 64 : kSide};
    const int64_t least[] = {r.leastBase[0], r.leastBase[1], Most(r.leastBase[2], r.threeByThree ? DivUp(single[2], 3) : 0)};
    for (int axis = 0; axis < 3; ++axis) {
        // K is as long as two blocks of the wider operand allow in L0. Callbacks in CANN's samples count on that.
        const int64_t recommended =
            axis < 2 ? kRecommended[axis] : Most(kHalfOfL0 / r.bytes[0] / Most(base[0], base[1]) / unit * unit, 128 / r.bytes[0]);
        const int64_t open = Clamped(Least(recommended, RoundUp(single[axis], unit)), least[axis], r.mostBase[axis]);
        base[axis] = RoundUp(r.base[axis] > 0 ? r.base[axis] : open, units[axis]);
        if (r.base[axis] > 0 && base[axis] != r.base[axis]) {
            return false;
        }
    }
    for (;;) {
        const Blocks blocks(r, base);
        const bool sums = blocks.of[2] > r.soc.l0c || (r.bias && base[1] * 4 > r.soc.bias);
        if (!sums && blocks.of[0] <= r.soc.l0a && blocks.of[1] <= r.soc.l0b &&
            blocks.of[0] + blocks.of[1] + blocks.sides + blocks.rows <= r.soc.l1) {
            return true;
        }
        int longest = -1;
        for (int axis = 0; axis < (sums ? 2 : 3); ++axis) {
            const bool open = r.base[axis] <= 0 && base[axis] / 2 >= Most(units[axis], least[axis]);
            longest = open && (longest < 0 || base[axis] > base[longest]) ? axis : longest;
        }
        if (longest < 0) {
            return false;
        }
        base[longest] = RoundUp(base[longest] / 2, units[longest]);
    }
}

// A's blocks stay in L1, with all of K, while those of B pass through two buffers.
bool KeepThreeByThree(const Request& r, const Blocks& blocks, TCubeTiling& t)
{
    t.stepKa = t.stepKb = DivUp(t.singleCoreK, t.baseK);
    t.depthB1 = 2 * t.stepKb;
    const int64_t room = r.soc.l1 - blocks.rows - t.depthB1 * blocks.of[1];
    t.stepM = Least(Least(DivUp(t.singleCoreM, t.baseM), 3), room / (t.stepKa * blocks.of[0]));
    t.depthA1 = t.stepM * t.stepKa;
    t.iterateOrder = 1;
    return t.stepKa <= 3 && t.stepM >= 1;
}

}  // namespace

bool FindTiling(const Request& r, TCubeTiling& t)
{
    t = TCubeTiling();
    if (r.cores < 1 || r.Size(0) < 1 || r.Size(1) < 1 || r.Size(2) < 1) {
        return false;
    }
    const auto whole = [&](int axis) { return r.whole[axis] > 0 ? r.whole[axis] : r.Size(axis); };
    t.M = whole(0), t.N = whole(1), t.Ka = whole(2), t.Kb = r.kb > 0 ? r.kb : t.Ka;
    SplitAcrossCores(r, t);
    int64_t base[3];
    if (!ChooseBase(r, t, base)) {
        t = TCubeTiling();
        return false;
    }
    t.baseM = base[0], t.baseN = base[1], t.baseK = base[2];
    const Blocks blocks(r, base);
    const int64_t pairs = (r.soc.l1 - blocks.rows) / (blocks.of[0] + blocks.of[1] + blocks.sides), buffers = Least(pairs, 2);
    t.stepM = t.stepN = 1;
    t.iterateOrder = Most(r.order, 0);
    t.stepKa = t.stepKb = Least(Least(pairs / buffers, kMostStepK), DivUp(t.singleCoreK, t.baseK));
    t.depthA1 = t.depthB1 = t.stepKa * buffers;
    if (r.threeByThree && !KeepThreeByThree(r, blocks, t)) {
        t = TCubeTiling();
        return false;
    }
    t.mxTypePara = r.mx ? 0x01010101 : 0;
    t.dbL0A = 2 * blocks.of[0] <= r.soc.l0a ? 2 : 1;
    t.dbL0B = 2 * blocks.of[1] <= r.soc.l0b ? 2 : 1;
    t.dbL0C = 1;
    t.isBias = r.bias;
    t.transLength = base[0] * base[1] * r.bytes[2];
    t.shareL1Size = t.depthA1 * blocks.of[0] + t.depthB1 * (blocks.of[1] + blocks.sides) + blocks.rows;
    t.shareL0CSize = blocks.of[2];
    t.batchM = t.batchN = t.singleBatchM = t.singleBatchN = 1;
    const auto& [a, b, c] = r.layouts;
    t.ALayoutInfoB = a.b, t.ALayoutInfoS = a.s, t.ALayoutInfoN = a.n, t.ALayoutInfoG = a.g, t.ALayoutInfoD = a.d;
    t.BLayoutInfoB = b.b, t.BLayoutInfoS = b.s, t.BLayoutInfoN = b.n, t.BLayoutInfoG = b.g, t.BLayoutInfoD = b.d;
    t.CLayoutInfoB = c.b, t.CLayoutInfoS1 = c.s, t.CLayoutInfoN = c.n, t.CLayoutInfoG = c.g, t.CLayoutInfoS2 = c.d;
    t.BatchNum = r.batches;
    return true;
}

}  // namespace opreg::host::matmul
