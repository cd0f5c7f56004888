// The cube cores' side of a product: one Matmul object multiplies block after block.
#ifndef OPREG_PRODUCT_CUBE_H
#define OPREG_PRODUCT_CUBE_H

#include "opreg/product/blocks.h"

namespace opreg::product {

// Cross-core flags, one for each slot of sums. Matmul's own are 0 and 1, and those of SyncAll start at 11.
constexpr uint16_t FILLED = 4;
constexpr uint16_t EMPTIED = FILLED + SLOTS;
constexpr uint8_t WITHIN_BLOCK = 2;  // the mode that joins a cube core and its two vector cores

__aicore__ inline int64_t SlotStart(const Tiling& tiling, int64_t core, int64_t slot)
{
    return (core * SLOTS + slot) * tiling.blockM * tiling.blockN;
}

// `Config` has the MatmulTypes A, B and Bias, HAS_BIAS, and the usual block: BLOCK_M, BLOCK_N and BLOCK_K.
// `Object` stores elements of type `Result`, and must have been registered.
template <typename Config, typename Object, typename Result>
class Multiplier {
    using A = typename Config::A;
    using B = typename Config::B;
    using Bias = typename Config::Bias;

public:
    // `bias` may be null. It has a row for each matrix.
    __aicore__ inline Multiplier(Object& matmul, const Tiling& tiling, GM_ADDR a, GM_ADDR b, GM_ADDR bias = nullptr)
        : matmul_(matmul),
          tiling_(tiling),
          a_(Global<typename A::T>(a)),
          b_(Global<typename B::T>(b)),
          bias_(Global<typename Bias::T>(bias)),
          hasBias_(bias != nullptr)
    {
    }

    // For a walk that may give ZEROS.
    __aicore__ inline void SetZeros(GM_ADDR zeros) { zeros_ = Global<typename A::T>(zeros); }

    // Keeps a side out of L2.
    __aicore__ inline void StreamA() { a_.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE); }

    __aicore__ inline void StreamB() { b_.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE); }

    // Straight into c. K must be in one part.
    template <typename Walk>
    __aicore__ inline void Store(Walk& walk, GM_ADDR c)
    {
        SetPitches(tiling_.n);
        Block block;
        for (int64_t number = AscendC::GetBlockIdx(); walk.Find(number, block); number += tiling_.cores) {
            Multiply(block, 0, Global<Result>(c)[Corner(block)]);
        }
    }

    // The same for ibshare, where vector cores call the Matmul. The two of a cube core take neighbouring blocks,
    // which have the same part of the shared operand.
    __aicore__ inline void StoreInPairs(GM_ADDR c)
    {
        SetPitches(tiling_.n);
        const int64_t down = device::CeilDiv(tiling_.m, tiling_.blockM);
        const int64_t across = device::CeilDiv(tiling_.n, tiling_.blockN);
        const int64_t sharers = B::ibShare ? down : across;
        const int64_t pairs = device::CeilDiv(sharers, 2);
        const int64_t count = pairs * (B::ibShare ? across : down);
        for (int64_t pair = AscendC::GetBlockIdx() / 2; pair < count; pair += tiling_.cores) {
            const int64_t own = pair % pairs * 2 + AscendC::GetSubBlockIdx();
            if (own < sharers) {
                const int64_t shared = pair / pairs;
                const Block block =
                    BlockAt(tiling_, B::ibShare ? own : shared, B::ibShare ? shared : own, 0, tiling_.m);
                Multiply(block, 0, Global<Result>(c)[Corner(block)]);
            }
        }
    }

    // Into the workspace, for the vector cores: see vector.h.
    template <typename Walk>
    __aicore__ inline void HandOver(Walk& walk, GM_ADDR sums)
    {
        if (tiling_.parts == 1) {
            FillSlots(walk, Global<Result>(sums));
        } else {
            StoreParts(walk, Global<Result>(sums));
        }
    }

private:
    template <typename Walk>
    __aicore__ inline void FillSlots(Walk& walk, const AscendC::GlobalTensor<Result>& sums)
    {
        SetPitches(tiling_.blockN);
        const int64_t core = AscendC::GetBlockIdx();
        Block block;
        int64_t turn = 0;
        for (; walk.Find(core + turn * tiling_.cores, block); ++turn) {
            const int64_t slot = turn % SLOTS;
            if (turn >= SLOTS) {
                AscendC::CrossCoreWaitFlag(EMPTIED + slot);
            }
            Multiply(block, 0, sums[SlotStart(tiling_, core, slot)]);
            AscendC::CrossCoreSetFlag<WITHIN_BLOCK, PIPE_FIX>(FILLED + slot);
        }
        // A flag that nothing waited for would still be set in the next kernel.
        for (int64_t slot = 0; slot < device::Min(turn, SLOTS); ++slot) {
            AscendC::CrossCoreWaitFlag(EMPTIED + slot);
        }
    }

    // Each part of K gets a whole result of its own. Atomic adds would need less room, but their order varies.
    template <typename Walk>
    __aicore__ inline void StoreParts(Walk& walk, const AscendC::GlobalTensor<Result>& sums)
    {
        const int64_t parts = tiling_.parts;
        if (parts > 0) {
            SetPitches(tiling_.n);
            Block block;
            for (int64_t task = AscendC::GetBlockIdx(); walk.Find(task / parts, block); task += tiling_.cores) {
                Multiply(block, task % parts, sums[task % parts * tiling_.resultRows * tiling_.n + Corner(block)]);
            }
        }
        AscendC::CrossCoreSetFlag<WITHIN_BLOCK, PIPE_FIX>(FILLED);
    }

    // Only after registration, which resets the row lengths to those of the Matmul's tiling.
    __aicore__ inline void SetPitches(int64_t pitchC)
    {
        const Tiling& t = tiling_;
        matmul_.SetOrgShape(A::isTrans ? t.pitchA : t.m, B::isTrans ? t.n : t.pitchB, A::isTrans ? t.k : t.pitchA,
                            B::isTrans ? t.pitchB : t.k, pitchC);
    }

    __aicore__ inline int64_t Corner(const Block& block) const
    {
        return block.c + block.row * tiling_.n + block.column;
    }

    __aicore__ inline void Multiply(const Block& block, int64_t part, const AscendC::GlobalTensor<Result>& target)
    {
        const int64_t first = part * tiling_.blockK;
        const int64_t depth = device::Min(tiling_.blockK, tiling_.k - first);
        // Where the sizes are constants, Matmul's loops fold.
        if (block.rows == Config::BLOCK_M && block.columns == Config::BLOCK_N && depth == Config::BLOCK_K) {
            Run(block, first, Config::BLOCK_M, Config::BLOCK_N, Config::BLOCK_K, target);
        } else {
            Run(block, first, block.rows, block.columns, depth, target);
        }
    }

    __aicore__ inline void Run(const Block& block, int64_t first, int32_t rows, int32_t columns, int32_t depth,
                               const AscendC::GlobalTensor<Result>& target)
    {
        const int64_t inA = A::isTrans ? first * tiling_.pitchA + block.row : block.row * tiling_.pitchA + first;
        const int64_t inB = B::isTrans ? block.column * tiling_.pitchB + first : first * tiling_.pitchB + block.column;
        matmul_.SetSingleShape(rows, columns, depth);
        matmul_.SetTensorA(block.a == ZEROS ? zeros_[inA] : a_[block.a + inA], A::isTrans);
        matmul_.SetTensorB(block.b == ZEROS ? zeros_[inB] : b_[block.b + inB], B::isTrans);
        if constexpr (Config::HAS_BIAS) {
            if (hasBias_ && first == 0) {
                matmul_.SetBias(bias_[block.matrix * tiling_.n + block.column]);
            } else {
                matmul_.DisableBias();
            }
        }
        matmul_.IterateAll(target);
        matmul_.End();
    }

    Object& matmul_;
    const Tiling& tiling_;
    AscendC::GlobalTensor<typename A::T> a_;
    AscendC::GlobalTensor<typename B::T> b_;
    AscendC::GlobalTensor<typename Bias::T> bias_;
    AscendC::GlobalTensor<typename A::T> zeros_;
    bool hasBias_;
};

}  // namespace opreg::product

#endif
