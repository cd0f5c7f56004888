// The vector cores' side of a product: they take the sums that Multiplier::HandOver leaves in the workspace.
#ifndef OPREG_PRODUCT_VECTOR_H
#define OPREG_PRODUCT_VECTOR_H

#include "opreg/product/cube.h"

namespace opreg::product {

constexpr int64_t VECTORS_PER_CUBE = 2;

// A tile in global memory: its corner, and the elements from one row to the next.
template <typename T>
struct Place {
    AscendC::GlobalTensor<T> corner;
    int64_t pitch;
};

// Where a tile of a block lies in a tensor that has the shape of the result.
template <typename T>
__aicore__ inline Place<T> InResult(GM_ADDR tensor, const Tiling& tiling, const Block& block, const Tile& tile)
{
    return {Global<T>(tensor)[block.c + tile.row * tiling.n + tile.column], tiling.n};
}

// Adds up the parts of K, always in the same order.
template <typename Sum>
class Adder {
public:
    static constexpr int64_t LENGTH = 1024;  // it takes four times this many sums of UB

    __aicore__ inline Adder(AscendC::TPipe& pipe, const Tiling& tiling) : tiling_(tiling)
    {
        pipe.InitBuffer(inQueue_, 2, LENGTH * sizeof(Sum));
        pipe.InitBuffer(outQueue_, 1, LENGTH * sizeof(Sum));
        pipe.InitBuffer(total_, LENGTH * sizeof(Sum));
    }

    // `first` is the tile in the first part.
    template <typename T>
    __aicore__ inline void Run(const Place<T>& target, const Place<Sum>& first, const Tile& tile)
    {
        const uint32_t count = tile.rows * tile.pitch;
        auto out = outQueue_.template AllocTensor<T>();
        if constexpr (AscendC::IsSameType<T, Sum>::value) {
            Total(out, first, tile);
        } else {
            Total(total_.template Get<Sum>(), first, tile);
            AscendC::Cast(out, total_.template Get<Sum>(), AscendC::RoundMode::CAST_RINT, count);
        }
        outQueue_.EnQue(out);
        out = outQueue_.template DeQue<T>();
        AscendC::DataCopyPad(target.corner, out, Rows<T>(tile, target.pitch, false));
        outQueue_.FreeTensor(out);
    }

private:
    __aicore__ inline void Total(const AscendC::LocalTensor<Sum>& total, const Place<Sum>& first, const Tile& tile)
    {
        const uint32_t count = tile.rows * tile.pitch;
        AscendC::Duplicate(total, static_cast<Sum>(0), count);
        for (int64_t part = 0; part < tiling_.parts; ++part) {
            auto in = inQueue_.template AllocTensor<Sum>();
            AscendC::DataCopyPad(in, first.corner[part * tiling_.resultRows * tiling_.n],
                                 Rows<Sum>(tile, first.pitch, true), AscendC::DataCopyPadExtParams<Sum>());
            inQueue_.EnQue(in);
            in = inQueue_.template DeQue<Sum>();
            AscendC::Add(total, total, in, count);
            inQueue_.FreeTensor(in);
        }
    }

    // The gap in global memory is in bytes, and that in UB is in blocks. Tiles keeps the first within 32 bits.
    template <typename T>
    __aicore__ inline static AscendC::DataCopyExtParams Rows(const Tile& tile, int64_t pitch, bool inward)
    {
        const uint32_t bytes = tile.columns * sizeof(T);
        const uint32_t globalGap = tile.rows > 1 ? (pitch - tile.columns) * sizeof(T) : 0;
        const uint32_t localGap = (tile.pitch * sizeof(T) - bytes) / AscendC::GetDataBlockSizeInBytes();
        return {static_cast<uint16_t>(tile.rows), bytes, inward ? globalGap : localGap, inward ? localGap : globalGap,
                0};
    }

    const Tiling& tiling_;
    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> total_;
};

// Waits for every part of K, and then gives `finish.Run(block, tile)` this core's share of all the tiles.
template <typename Walk, typename Finish>
__aicore__ inline void FinishParts(const Tiling& tiling, Walk& walk, Finish& finish)
{
    AscendC::CrossCoreWaitFlag(FILLED);
    if (tiling.parts > 1) {
        AscendC::SyncAll();
    }
    const int64_t cores = VECTORS_PER_CUBE * tiling.cores;
    const int64_t least = tiling.parts > 0 ? VECTORS_PER_CUBE * tiling.parts : VECTORS_PER_CUBE;
    int64_t next = AscendC::GetBlockIdx();
    Block block;
    for (int64_t number = 0; walk.Find(number, block); ++number) {
        const Tiles tiles(tiling, block, Finish::LENGTH, least);
        for (; next < tiles.Count(); next += cores) {
            finish.Run(block, tiles.At(next));
        }
        next -= tiles.Count();
    }
}

// Stores the total of the parts as c.
template <typename Sum, typename Result>
class Rounding {
public:
    static constexpr int64_t LENGTH = Adder<Sum>::LENGTH;

    __aicore__ inline Rounding(AscendC::TPipe& pipe, const Tiling& tiling, GM_ADDR sums, GM_ADDR c)
        : tiling_(tiling), adder_(pipe, tiling), sums_(sums), c_(c)
    {
    }

    __aicore__ inline void Run(const Block& block, const Tile& tile)
    {
        adder_.Run(InResult<Result>(c_, tiling_, block, tile), InResult<Sum>(sums_, tiling_, block, tile), tile);
    }

private:
    const Tiling& tiling_;
    Adder<Sum> adder_;
    GM_ADDR sums_;
    GM_ADDR c_;
};

}  // namespace opreg::product

#endif
