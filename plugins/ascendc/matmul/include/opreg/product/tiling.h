// Cuts a matrix product into blocks, and deals them to the cube cores. This is host code.
#ifndef OPREG_PRODUCT_TILING_H
#define OPREG_PRODUCT_TILING_H

#include "opreg/operator.h"

namespace opreg::product {

constexpr int64_t FRACTAL = 16;   // rows and columns of the cube's smallest block
constexpr int64_t SUM_BYTES = 4;  // the cube sums in float32 or int32
constexpr int64_t SLOTS = 2;      // a cube core fills one block of sums while its vector cores empty the other

// c[m, n] = a[m, k] @ b[k, n]. Sizes are in elements.
struct Tiling {
    int64_t m;
    int64_t n;
    int64_t k;
    int64_t pitchA;  // from one row of a to the next, as it is stored
    int64_t pitchB;
    int64_t resultRows;  // of all the matrices of c together
    int64_t blockM;
    int64_t blockN;
    int64_t blockK;
    int64_t parts;  // into which K is cut. With any number but 1, the vector cores add them up.
    int64_t cores;
};

// What the choice of a block needs to know of a kernel.
struct Limits {
    int64_t blockM;  // the largest block
    int64_t blockN;
    int64_t blockK;
    int64_t elementBytes;
    bool transposeA;
    bool transposeB;
    bool splits;        // whether it can add up parts of K
    int64_t parts = 0;  // into which K must be cut, or 0 to leave that open
};

// For operands whose rows lie end to end.
inline Tiling Describe(int64_t m, int64_t n, int64_t k, const Limits& limits)
{
    return {m, n, k, limits.transposeA ? m : k, limits.transposeB ? k : n, m, 0, 0, 0, 0, 0};
}

namespace choice {

constexpr int64_t K_ALIGNMENT = 64;
constexpr int64_t LEAST_PART = 256;
constexpr int64_t BUSY_PERCENT = 80;
constexpr int64_t ENOUGH_WAVES = 8;  // with so many blocks for each core, the largest block is best
// Costs are estimates, in bytes that one core could have loaded meanwhile.
constexpr int64_t LEAST_ROW_BYTES = 128;
constexpr int64_t BLOCK_COST = 8 * 1024;
constexpr int64_t BARRIER_COST = 128 * 1024;

inline int64_t Tasks(const Tiling& tiling, int64_t matrices, int64_t rows)
{
    return matrices * CeilDiv(rows, tiling.blockM) * CeilDiv(tiling.n, tiling.blockN) * Max(tiling.parts, 1);
}

inline void CutK(Tiling& tiling, int64_t parts, const Limits& limits)
{
    tiling.blockK = Min(limits.blockK, AlignUp(CeilDiv(tiling.k, parts), K_ALIGNMENT));
    tiling.parts = CeilDiv(tiling.k, tiling.blockK);
}

// Loading a block's operands takes at least as long as multiplying them, so the busiest core's loads decide.
inline double Cost(const Tiling& tiling, const Limits& limits, int64_t tasks, int64_t rows, int64_t cores)
{
    const int64_t height = Min(tiling.blockM, rows);
    const int64_t width = Min(tiling.blockN, tiling.n);
    const int64_t stepA = Max(height * limits.elementBytes, limits.transposeA ? LEAST_ROW_BYTES : 0);
    const int64_t stepB = Max(width * limits.elementBytes, limits.transposeB ? 0 : LEAST_ROW_BYTES);
    const int64_t loads = (stepA + stepB) * Min(tiling.blockK, tiling.k);
    const bool split = tiling.parts > 1;
    const int64_t sums = split ? 2 * height * width * SUM_BYTES : 0;  // stored, and loaded again
    return static_cast<double>(CeilDiv(tasks, cores)) * (loads + sums + BLOCK_COST) + (split ? BARRIER_COST : 0);
}

// The cheapest of the tilings that it is shown. One that keeps most cores busy beats any that does not.
class Best {
public:
    Best(const Limits& limits, int64_t matrices, int64_t rows, int64_t cores)
        : limits_(limits), matrices_(matrices), rows_(rows), cores_(cores)
    {
    }

    void Consider(const Tiling& tiling)
    {
        const int64_t tasks = Tasks(tiling, matrices_, rows_);
        const bool busy = Min(tasks, cores_) * 100 >= cores_ * BUSY_PERCENT;
        const double cost = Cost(tiling, limits_, tasks, rows_, cores_);
        if (!found_ || (busy == busy_ ? cost < cost_ : busy)) {
            tiling_ = tiling;
            found_ = true;
            busy_ = busy;
            cost_ = cost;
        }
    }

    const Tiling& Get() const { return tiling_; }

private:
    const Limits& limits_;
    int64_t matrices_;
    int64_t rows_;
    int64_t cores_;
    Tiling tiling_{};
    bool found_ = false;
    bool busy_ = false;
    double cost_ = 0;
};

inline int64_t Smaller(int64_t side)
{
    return (side - 1) / FRACTAL * FRACTAL;
}

}  // namespace choice

// Takes the largest block, for `matrices` matrices of about `rows` rows each. The result must not be empty.
inline void FixBlock(Tiling& tiling, const Limits& limits, int64_t matrices, int64_t rows, int64_t cores)
{
    tiling.blockM = Min(limits.blockM, AlignUp(tiling.m, FRACTAL));
    tiling.blockN = Min(limits.blockN, AlignUp(tiling.n, FRACTAL));
    choice::CutK(tiling, Max(limits.parts, 1), limits);
    tiling.cores = Min(cores, choice::Tasks(tiling, matrices, rows));
}

// The same, but a small result is cut into smaller blocks, and along K too, so that the cores have work.
inline void ChooseBlock(Tiling& tiling, const Limits& limits, int64_t matrices, int64_t rows, int64_t cores)
{
    FixBlock(tiling, limits, matrices, rows, cores);
    if (choice::Tasks(tiling, matrices, rows) >= choice::ENOUGH_WAVES * cores) {
        return;
    }
    choice::Best best(limits, matrices, rows, cores);
    Tiling trial = tiling;
    for (; trial.blockM > 0; trial.blockM = choice::Smaller(Min(trial.blockM, rows))) {
        for (trial.blockN = tiling.blockN; trial.blockN > 0; trial.blockN = choice::Smaller(trial.blockN)) {
            choice::CutK(trial, Max(limits.parts, 1), limits);
            best.Consider(trial);
            const int64_t parts = Min(cores / choice::Tasks(trial, matrices, rows), tiling.k / choice::LEAST_PART);
            if (limits.splits && limits.parts == 0 && parts > 1) {
                choice::CutK(trial, parts * trial.parts, limits);
                best.Consider(trial);
            }
        }
    }
    tiling = best.Get();
    tiling.cores = Min(cores, choice::Tasks(tiling, matrices, rows));
}

// The workspace through which the cube cores hand their sums to the vector cores.
inline uint64_t SumsBytes(const Tiling& tiling)
{
    if (tiling.parts == 1) {
        return tiling.cores * SLOTS * tiling.blockM * tiling.blockN * SUM_BYTES;
    }
    return Max(tiling.parts, 1) * tiling.resultRows * tiling.n * SUM_BYTES;
}

}  // namespace opreg::product

#endif
