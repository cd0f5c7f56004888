// The host's side of the tiling. Every size is 64 bits wide.
#pragma once

#include <array>
#include <exception>
#include <map>
#include <mutex>

#include "opreg/operator.h"
#include "opreg_apace/tiling.h"

namespace opreg::apace {

// One put must be shorter than this.
constexpr uint64_t MAX_PUT_BYTES = 256ULL << 20;
// The rows of a tile if nobody asks for others, as in apace's own samples.
constexpr int64_t USUAL_HEAD_ROWS = 512;

// 0 leaves a choice to the tiling. A head size wins over a tile count.
struct Wishes {
    int64_t headRows;
    int64_t tiles;
    int64_t slots;
};

// `slots` is 0 if not even one tile fits the window.
inline Pipeline PlanPipeline(int64_t rows, int64_t rowBytes, int64_t scaleBytes, int64_t ranks, Wishes wishes,
                             uint64_t windowBytes)
{
    const int64_t room = windowBytes > WINDOW_PREFIX ? (windowBytes - WINDOW_PREFIX) / SLOT_ALIGN * SLOT_ALIGN : 0;
    const int64_t fitting = Min(room / ranks / (rowBytes + scaleBytes), static_cast<int64_t>(MAX_PUT_BYTES - 1) / rowBytes);
    // With two slots, a tile can travel while the last one is multiplied.
    int64_t head = Min(USUAL_HEAD_ROWS, Max(fitting / 2, 1));
    if (wishes.headRows > 0) {
        head = wishes.headRows;
    } else if (wishes.tiles > 0) {
        head = CeilDiv(rows, wishes.tiles);
    }
    head = Min(head, rows);

    Pipeline pipeline{};
    pipeline.rows = rows;
    pipeline.headRows = head;
    pipeline.rowBytes = rowBytes;
    pipeline.scaleBytes = scaleBytes;
    pipeline.tiles = CeilDiv(rows, head);
    if (head <= fitting) {
        const int64_t slotBytes = CeilDiv(ranks * head * (rowBytes + scaleBytes), int64_t{SLOT_ALIGN}) * int64_t{SLOT_ALIGN};
        const int64_t wanted = wishes.slots > 0 ? wishes.slots : int64_t{MAX_SLOTS};
        pipeline.slotBytes = slotBytes;
        pipeline.slots = Min(wanted, int64_t{MAX_SLOTS}, room / slotBytes, int64_t{pipeline.tiles});
    }
    return pipeline;
}

// `Engine` is apace's QuantMatmulTilingSwat, and `Result` its QuantMatmulTilingData. `rows` are those of one tile.
template <class Engine, class Result>
MatmulTiling PlanMatmul(int64_t rows, int64_t n, int64_t k, int64_t slices, bool hasBias, uint64_t l1Bytes)
{
    Engine engine;
    Result chosen;
    // Merged edge blocks would be larger than the base block, and Multiplier has none.
    engine.SetOptimizeEnable(false);
    engine.GetTilingData(rows, n, k, chosen);

    MatmulTiling tiling{};
    tiling.n = n;
    tiling.k = k;
    tiling.scaleK = CeilDiv(k, 64) * 2;
    tiling.slices = slices;
    tiling.baseM = chosen.baseM;
    tiling.baseN = chosen.baseN;
    tiling.baseK = chosen.baseK;
    tiling.kL1 = chosen.stepK * chosen.baseK;
    tiling.scaleKL1 = chosen.scaleKL1;
    tiling.l1Buffers = chosen.nBufferNum;
    tiling.l0cBuffers = chosen.dbL0c;
    // Only the newer engines can keep room in L1 for a bias, so it is made here.
    const uint64_t lines = tiling.baseM + tiling.baseN;
    while (hasBias && lines * (tiling.kL1 + tiling.scaleKL1 / 32) + tiling.baseN * sizeof(float) > l1Bytes / tiling.l1Buffers &&
           tiling.scaleKL1 > tiling.baseK) {
        tiling.kL1 -= tiling.scaleKL1 == tiling.kL1 ? tiling.baseK : 0;
        tiling.scaleKL1 = tiling.kL1;
    }
    return tiling;
}

// Keeps the tiling of each shape, since apace's engine searches, and its older revisions print as they do.
template <class Engine, class Result>
class MatmulPlans {
public:
    // As PlanMatmul. The engine throws at a shape that it cannot cut, and that must not reach a C caller.
    int32_t Find(const Context& call, int64_t rows, int64_t n, int64_t k, int64_t slices, bool hasBias, uint64_t l1Bytes,
                 MatmulTiling& tiling)
    {
        try {
            const std::lock_guard<std::mutex> lock(mutex_);
            const Key key{rows, n, k, slices, hasBias, static_cast<int64_t>(l1Bytes)};
            if (const auto found = kept_.find(key); found != kept_.end()) {
                tiling = found->second;
                return OPREG_OK;
            }
            tiling = PlanMatmul<Engine, Result>(rows, n, k, slices, hasBias, l1Bytes);
            if (kept_.size() == MOST_KEPT) {
                kept_.clear();
            }
            kept_.emplace(key, tiling);
            return OPREG_OK;
        } catch (const std::exception& error) {
            return call.Refuse("apace has no tiling for %ld x %ld x %ld (rows, n, k): %s", rows, n, k, error.what());
        }
    }

private:
    using Key = std::array<int64_t, 6>;
    static constexpr size_t MOST_KEPT = 4096;

    std::mutex mutex_;
    std::map<Key, MatmulTiling> kept_;
};

// A core for each block that can be computed at once, and never fewer than the ranks: each rank takes a vector core.
inline uint32_t PlanCores(const MatmulTiling& matmul, int64_t rows, int64_t products, int64_t ranks, int64_t cores)
{
    const int64_t blocks = CeilDiv(rows, int64_t{matmul.baseM}) * CeilDiv(static_cast<int64_t>(matmul.n), int64_t{matmul.baseN});
    return Max(ranks, Min(cores, Min(cores, blocks) * products));
}

}  // namespace opreg::apace
