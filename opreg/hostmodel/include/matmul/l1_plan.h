// How a Matmul shares L1 between A and B. The choices equal those of CANN 9.1's constant tiling, oddities
// included, since a kernel that folds them must get the same buffers here as on the device.
#pragma once

#include <initializer_list>

#include "config.h"

namespace opreg::host::matmul {

constexpr int64_t DivUp(int64_t a, int64_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return DivUp(a, b) * b; }
constexpr int64_t Least(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t Most(int64_t a, int64_t b) { return a < b ? b : a; }

// The largest divisor of `whole` up to `limit`. A limit below 1 comes back as it is.
constexpr int64_t Divisor(int64_t whole, int64_t limit)
{
    int64_t divisor = Least(whole, limit);
    while (divisor > 0 && whole % divisor != 0) {
        --divisor;
    }
    return divisor;
}

enum class Home { GM, UB, L1, L0C };

// What a MatmulType says, as a value.
struct Matrix {
    Home home = Home::GM;
    CubeFormat format = CubeFormat::ND;
    int64_t bytes = 2;  // of an element
    bool transposed = false;
};

// One operand's share of L1: `buffers` groups, each of `step` x `stepK` base blocks.
struct Share {
    int64_t step = 1, stepK = 1, buffers = 1;
    int64_t spare = 0;  // C0 units that the last K block leaves unused
    constexpr int64_t Depth() const { return step * stepK * buffers; }
};

struct L1Plan {
    Share of[2];  // A's, then B's
};

class L1Planner {
public:
    static constexpr int A = 0, B = 1;

    constexpr L1Planner(const MatmulConfig& config, Matrix a, Matrix b, Matrix bias, int64_t l1Bytes)
        : config_(config), matrix_{a, b}, bias_(bias), l1_(l1Bytes), single_{config.singleCoreM, config.singleCoreN},
          base_{config.basicM, config.basicN}, c0_(32 / a.bytes), k_(DivUp(config.singleCoreK, c0_)),
          k0_(DivUp(config.basicK, c0_)), blocksK_(DivUp(k_, k0_))
    {
    }

    // Both operands resident, else A, else B, else both streamed: the first that fits.
    constexpr L1Plan Plan() const
    {
        const bool inL1[] = {matrix_[A].home == Home::L1, matrix_[B].home == Home::L1};
        if (inL1[A] && inL1[B]) {
            return {{{1, blocksK_, 1}, {1, blocksK_, 1}}};
        }
        L1Plan plan{{Whole(A), Whole(B)}};
        if (Fits(plan) || (!inL1[B] && Resident(A, plan)) || (!inL1[A] && Resident(B, plan))) {
            return plan;
        }
        return inL1[A] || inL1[B] ? L1Plan{{{0, 0, 0}, {0, 0, 0}}} : Streamed();
    }

    // With one 16 x 16 block of C, only K is left to split. False if that rule does not apply.
    constexpr bool PlanSingleBlock(int64_t& stepKa, int64_t& stepKb, int64_t& depthB) const
    {
        const int64_t k = config_.singleCoreK, room = l1_ - (config_.enableSetBias ? 128 : 0);
        if (single_[A] > 16 || single_[B] > 16 ||
            (room - 2 * Block(B)) / Block(A) * base_[A] * BaseK(A) < single_[A] * k) {
            return false;
        }
        stepKa = BlocksWithin(A);
        stepKb = (room - stepKa * Block(A)) / Block(B) / 2;
        if (2 * stepKb * Block(B) > k * single_[B]) {
            stepKb = BlocksWithin(B) / 2;
        }
        while (stepKb > 1 && stepKa % stepKb != 0 && stepKb % stepKa != 0) {
            --stepKb;
        }
        depthB = Most(1, 2 * stepKb);
        stepKb = Most(1, stepKb);
        return true;
    }

    // 1 if the blocks of C are visited row by row, so that A stays in L1; 0 if column by column.
    constexpr int32_t Order(const L1Plan& plan) const
    {
        if (!HoldsK(plan.of[A]) || !HoldsK(plan.of[B])) {
            return HoldsK(plan.of[A]);
        }
        return single_[A] + single_[B] * DivUp(single_[A], plan.of[A].step * base_[A]) <
               single_[B] + single_[A] * DivUp(single_[B], plan.of[B].step * base_[B]);
    }

    constexpr int64_t BiasBytes(const L1Plan& plan) const
    {
        const Share& b = plan.of[B];
        const int64_t bytes = bias_.bytes == 2 ? 1 : bias_.bytes;  // CANN counts a half or a bfloat16 as one byte
        return bias_.home == Home::L1 ? 0 : b.step * base_[B] * BiasCopies() * b.buffers * bytes;
    }

    constexpr int64_t ScaleBytes(const L1Plan& plan) const
    {
        return config_.enableQuantVector ? plan.of[B].step * base_[B] * 8 : 0;
    }

private:
    constexpr int64_t BiasCopies() const { return !config_.enableSetBias ? 0 : bias_.bytes == 4 ? 2 : 1; }
    constexpr int64_t Reserve(const L1Plan& plan) const { return BiasBytes(plan) + ScaleBytes(plan); }
    constexpr int64_t Rows16(int x) const { return DivUp(single_[x], 16); }
    constexpr int64_t Base16(int x) const { return DivUp(base_[x], 16); }
    constexpr int64_t Blocks(int x) const { return DivUp(single_[x], base_[x]); }
    constexpr Share Whole(int x) const { return {DivUp(Rows16(x), Base16(x)), blocksK_, 1}; }
    constexpr int64_t Units(const Share& share) const { return share.stepK * k0_ - share.spare; }
    constexpr bool HoldsK(const Share& share) const { return Units(share) >= k_; }

    // CANN divides without sign, so where not even one block fits it finds room for all.
    static constexpr int64_t Count(int64_t room, int64_t each)
    {
        return static_cast<int32_t>(static_cast<uint32_t>(room) / static_cast<uint32_t>(each));
    }

    // A float32 operand whose rows run along K is padded to 16 of them: two C0 units.
    constexpr int64_t UnitsK(int x) const { return matrix_[x].bytes == 4 && matrix_[x].transposed == (x == A) ? 2 : 1; }
    constexpr int64_t BaseK(int x) const { return RoundUp(config_.basicK, UnitsK(x) * 32 / matrix_[x].bytes); }
    constexpr int64_t Block(int x) const { return base_[x] * BaseK(x) * matrix_[x].bytes; }

    constexpr int64_t BlocksWithin(int x) const
    {
        return Most(single_[x], base_[x]) * Most(config_.singleCoreK, BaseK(x)) / base_[x] / BaseK(x);
    }

    constexpr int64_t Bytes(int x, const L1Plan& plan) const
    {
        if (matrix_[x].home == Home::GM) {
            return plan.of[x].Depth() * Block(x);
        }
        return matrix_[x].home == Home::UB ? single_[x] * config_.singleCoreK * matrix_[x].bytes : 0;
    }

    constexpr bool Fits(const L1Plan& plan) const { return Bytes(A, plan) + Bytes(B, plan) + Reserve(plan) <= l1_; }

    // Beyond the K step that keeps MTE1 busy, a longer one gains nothing.
    constexpr int64_t UsefulStepK(int x) const
    {
        const int64_t loads = (Base16(B) == 1 ? 1 : k0_) + (k0_ == 1 ? 1 : Base16(A));
        return Most(DivUp(DivUp(32, Base16(x)), k0_), 32 / loads);
    }

    constexpr int64_t StepKWithin(int x, const Share& share, int64_t room) const
    {
        const int64_t unit = DivUp(config_.basicK, 32 / matrix_[x].bytes);
        return Least(Count(room, share.buffers * share.step * Block(x)) * unit, k_) / k0_;
    }

    constexpr int64_t StepWithin(int x, const Share& share, int64_t room) const
    {
        const int64_t units = RoundUp(Units(share), UnitsK(x)) * share.buffers + (x == B ? BiasCopies() : 0);
        return Least(Count(room, units * base_[x] * 32), Whole(x).step);
    }

    // An outer product works on two base blocks at once.
    constexpr int64_t LeastStep(int x) const
    {
        const bool outer = config_.scheduleType == ScheduleType::OUTER_PRODUCT &&
                           (config_.doNorm || config_.doMultiDataLoad);
        return outer && config_.iterateOrder == (x == A ? IterateOrder::ORDER_N : IterateOrder::ORDER_M) ? 2 : 1;
    }

    constexpr bool Resident(int kept, L1Plan& plan) const
    {
        const int x = 1 - kept;
        Share& share = plan.of[x];
        plan.of[kept] = Whole(kept);
        share = {LeastStep(x), 1, 1};
        if (!Fits(plan)) {
            return false;
        }
        share.buffers = 2;
        share.buffers = Fits(plan) ? 2 : 1;
        const int64_t rows = Most(plan.of[kept].step * base_[kept], Rows16(kept) * 16);
        const int64_t room = l1_ - (matrix_[kept].home == Home::L1 ? 0 : rows * blocksK_ * Block(kept) / base_[kept]);
        share.stepK = Divisor(blocksK_, Least(StepKWithin(x, share, room - Reserve(plan)), UsefulStepK(x)));
        if (share.stepK * k0_ == k_) {
            share.step = Divisor(Blocks(x), StepWithin(x, share, room - (x == A ? BiasBytes(plan) : 0)));
            share.buffers = share.step * base_[x] == single_[x] ? 1 : share.buffers;
        }
        return share.step != 0 && share.stepK != 0;
    }

    constexpr void DoubleBuffer(L1Plan& plan) const
    {
        plan.of[A].buffers = plan.of[B].buffers = 2;
        plan.of[B].buffers = Fits(plan) ? 2 : 1;
        plan.of[A].buffers = Fits(plan) ? 2 : 1;
    }

    constexpr L1Plan Streamed() const
    {
        L1Plan plan{{{LeastStep(A), 1, 2}, {LeastStep(B), DivUp(2, k0_), 2}}};
        DoubleBuffer(plan);
        plan.of[B].stepK = blocksK_;
        const bool again = Rows16(A) != Base16(A) && config_.singleCoreK > config_.basicK && !Fits(plan);
        plan.of[B].stepK = 1;
        if (again) {
            DoubleBuffer(plan);
        }
        if (matrix_[A].transposed && !matrix_[B].transposed) {
            SplitKEvenly(plan);
        } else {
            const bool bLeads = matrix_[B].transposed && (matrix_[A].transposed || base_[A] <= base_[B]);
            SplitKWithLeader(bLeads ? B : A, plan);
        }
        const int x = Units(plan.of[A]) > Units(plan.of[B]) ? A : B;
        Nest(plan.of[x], Units(plan.of[1 - x]));
        if (HoldsK(plan.of[A]) && HoldsK(plan.of[B])) {
            const L1Plan mFirst = Widen(A, plan), nFirst = Widen(B, plan);
            return Traffic(B, nFirst) > Traffic(A, mFirst) ? mFirst : nFirst;
        }
        for (Share& share : plan.of) {
            share.step = HoldsK(share) ? share.step : 1;
        }
        return plan;
    }

    // The longer K step must hold a whole number of the shorter.
    constexpr void Nest(Share& longer, int64_t shorter) const
    {
        if (shorter <= 0 || Units(longer) % shorter == 0) {
            return;
        }
        int64_t units = Units(longer) / shorter * shorter;
        while (units != shorter && k_ % units != 0) {
            units -= shorter;
        }
        longer.stepK = DivUp(units, k0_);
        longer.spare = longer.stepK * k0_ - units;
    }

    constexpr void SplitKWithLeader(int leader, L1Plan& plan) const
    {
        const int x = 1 - leader;
        Share &first = plan.of[leader], &second = plan.of[x];
        const int64_t room = l1_ - Reserve(plan), unit = first.step * first.buffers * base_[leader] * 32;
        first.stepK = Divisor(blocksK_, Most(1, Least(Count(room - Bytes(x, plan), unit), k_) / k0_));
        const int64_t cost = second.step * second.buffers * base_[x] * config_.basicK * k0_ * matrix_[x].bytes;
        const int64_t steps = Least(Count(room - first.stepK * k0_ * unit, cost), k_) / k0_;
        second.stepK = Divisor(blocksK_, Most(1, Least(steps, UsefulStepK(x))));
    }

    constexpr void SplitKEvenly(L1Plan& plan) const
    {
        Share &a = plan.of[A], &b = plan.of[B];
        const int64_t room = l1_ - Reserve(plan);
        b.stepK = blocksK_;
        if (Fits(plan)) {
            b.spare = blocksK_ * k0_ - k_;
            a.stepK = Divisor(blocksK_, Most(1, Least(StepKWithin(A, a, room - Bytes(B, plan)), Whole(A).step)));
            return;
        }
        const int64_t rows[] = {base_[A] * a.buffers, base_[B] * b.buffers};
        int64_t units = Least(room / (32 * (rows[A] + rows[B])) / k0_ * k0_, k_);
        const int64_t padded = a.step * rows[A] * RoundUp(units, UnitsK(A)) + b.step * rows[B] * RoundUp(units, UnitsK(B));
        units -= matrix_[A].bytes == 4 && padded * 4 > room;
        a.stepK = b.stepK = Divisor(blocksK_, Least(units / k0_, Most(UsefulStepK(A), UsefulStepK(B))));
    }

    // With all of K in L1, spend what is left on more blocks of `first`, then of the other.
    constexpr L1Plan Widen(int first, L1Plan plan) const
    {
        const int64_t room = l1_ - Reserve(plan);
        for (const int x : {first, 1 - first}) {
            const int64_t most = Most(1, Least(StepWithin(x, plan.of[x], room - Bytes(1 - x, plan)), Blocks(x)));
            plan.of[x].step = Divisor(Blocks(x == first ? x : A), most);
        }
        plan.of[B].step = Divisor(Blocks(A), plan.of[B].step);  // CANN divides N's step into M's count
        return plan;
    }

    constexpr int64_t Traffic(int kept, const L1Plan& plan) const
    {
        return Rows16(kept) + Rows16(1 - kept) * DivUp(Rows16(kept), plan.of[kept].step * Base16(kept));
    }

    MatmulConfig config_;
    Matrix matrix_[2], bias_;
    int64_t l1_, single_[2], base_[2];
    int64_t c0_, k_, k0_, blocksK_;  // k_ and k0_ count C0 units of 32 bytes
};

constexpr MatmulApiStaticTiling Fold(const MatmulConfig& config, Matrix a, Matrix b, Matrix c, Matrix bias, int64_t l1Bytes)
{
    constexpr int64_t HALF_OF_L0 = 32 * 1024;
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    const int64_t m = config.basicM, n = config.basicN, k = config.basicK;
    if (m == 0 || n == 0 || k == 0) {
        return tiling;
    }
    tiling.baseM = m, tiling.baseN = n, tiling.baseK = k;
    tiling.dbL0A = m * k * a.bytes <= HALF_OF_L0 ? 2 : 1;
    tiling.dbL0B = n * k * b.bytes <= HALF_OF_L0 ? 2 : 1;
    tiling.isBias = config.enableSetBias;
    if (config.singleCoreM == 0 || config.singleCoreN == 0 || config.singleCoreK == 0) {
        return tiling;
    }
    tiling.M = tiling.singleCoreM = config.singleCoreM;
    tiling.N = tiling.singleCoreN = config.singleCoreN;
    tiling.Ka = tiling.Kb = tiling.singleCoreK = config.singleCoreK;

    const L1Planner planner(config, a, b, bias, l1Bytes);
    const L1Plan plan = planner.Plan();
    tiling.stepM = plan.of[0].step, tiling.stepKa = plan.of[0].stepK, tiling.depthA1 = plan.of[0].Depth();
    tiling.stepN = plan.of[1].step, tiling.stepKb = plan.of[1].stepK, tiling.depthB1 = plan.of[1].Depth();
    if (int64_t stepKa = 0, stepKb = 0, depthB = 0; planner.PlanSingleBlock(stepKa, stepKb, depthB)) {
        tiling.stepKa = tiling.depthA1 = stepKa, tiling.stepKb = stepKb, tiling.depthB1 = depthB;
    }
    tiling.iterateOrder = planner.Order(plan);
    tiling.dbL0C = 1;

    int64_t staging = Most(planner.BiasBytes(plan), c.format == CubeFormat::ND || c.home == Home::GM ? m * n * c.bytes : 0);
    if (a.home == Home::UB && a.format == CubeFormat::ND) {
        staging = Most(staging, a.bytes * tiling.M * tiling.Ka);
    }
    if (b.home == Home::UB && b.format == CubeFormat::ND) {
        staging = Most(staging, a.bytes * tiling.N * tiling.Kb);
    }
    tiling.transLength = staging;
    tiling.shareMode = tiling.shareUbSize = 0;
    tiling.shareL0CSize = m * n * 4;
    tiling.shareL1Size = (a.home == Home::L1 ? 0 : tiling.depthA1 * m * k * a.bytes) +
                         (b.home == Home::L1 ? 0 : tiling.depthB1 * n * k * a.bytes) +
                         (config.enableSetBias && bias.home != Home::L1 ? n * bias.bytes : 0) + planner.ScaleBytes(plan);
    return tiling;
}

}  // namespace opreg::host::matmul
