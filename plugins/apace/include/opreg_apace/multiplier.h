// The cube cores' side of a fused kernel: MX products, block by block, through Blaze's BlockMmad.
#pragma once

#include "apace_headers.h"
#include "opreg_apace/tiling.h"

namespace opreg::apace {

// Rows of A with their scales, and the slice of B's K that they multiply.
struct Term {
    GM_ADDR a;
    GM_ADDR scales;
    uint32_t slice;
};

// c[rows, n] is the sum of `terms` products, plus the bias if that is not null.
struct Sum {
    GM_ADDR c;
    uint64_t rows;
    uint32_t terms;
    GM_ADDR bias;
    uint64_t number;  // of the sum within the launch; it decides which cores take its blocks
};

// The source of a sum with one term.
struct OneTerm {
    __aicore__ inline Term TermOf(uint32_t) const { return term; }

    Term term;
};

using RowMajor = AscendC::Te::NDExtLayoutPtn;
using ColumnMajor = AscendC::Te::DNExtLayoutPtn;

// Scales come in pairs, and all else in units of 32 bytes.
template <class Element>
constexpr int C0_OF = Blaze::Gemm::IsFp4<Element>() ? 64 : 32 / sizeof(Element);

template <class Element, class Pattern, int C0 = C0_OF<Element>>
__aicore__ inline auto Matrix(GM_ADDR address, int64_t rows, int64_t columns)
{
    return AscendC::Te::MakeTensor(AscendC::Te::MakeMemPtr<AscendC::Te::Location::GM>(reinterpret_cast<__gm__ Element*>(address)),
                                   AscendC::Te::FrameLayoutFormat<Pattern, AscendC::Std::Int<C0>>{}(rows, columns));
}

__aicore__ inline auto BiasRow(GM_ADDR address, int64_t columns)
{
    return AscendC::Te::MakeTensor(AscendC::Te::MakeMemPtr<AscendC::Te::Location::GM>(reinterpret_cast<__gm__ float*>(address)),
                                   AscendC::Te::MakeFrameLayout<RowMajor>(1L, columns));
}

// This core's first block. Each sum starts on the core after the last one's end, so that small sums run side by side.
__aicore__ inline uint64_t FirstBlock(uint64_t number, uint64_t blocks)
{
    const uint64_t cores = AscendC::GetBlockNum();
    return (AscendC::GetBlockIdx() + cores - number * blocks % cores) % cores;
}

template <class AType, class BType, class CType>
class Multiplier {
public:
    __aicore__ inline Multiplier(const MatmulTiling& tiling, GM_ADDR b, GM_ADDR scaleB) : tiling_(tiling), b_(b), scaleB_(scaleB) {}

    // Computes this core's blocks. For each, it asks `source.TermOf(i)` just before it multiplies term i.
    template <class Source>
    __aicore__ inline void Run(const Sum& sum, Source& source) const
    {
        const uint64_t across = (tiling_.n + tiling_.baseN - 1) / tiling_.baseN;
        const uint64_t blocks = (sum.rows + tiling_.baseM - 1) / tiling_.baseM * across;
        const uint64_t cores = AscendC::GetBlockNum();
        const uint64_t first = FirstBlock(sum.number, blocks);
        if (first >= blocks) {
            return;
        }
        // Its destructor waits until L1 is free, so the next sum can lay L1 out anew.
        BlockMmad mmad;
        const typename BlockMmad::L1Params l1{tiling_.kL1, tiling_.scaleKL1, tiling_.l1Buffers};
        mmad.Init(Extents(sum.rows, tiling_.n, tiling_.k, 1), Extents(tiling_.baseM, tiling_.baseN, tiling_.baseK, 0), l1,
                  sum.bias != nullptr, tiling_.l0cBuffers > 1, sum.terms);
        for (uint64_t block = first; block < blocks; block += cores) {
            for (uint32_t term = 0; term < sum.terms; ++term) {
                Multiply(mmad, sum, source.TermOf(term), term, block / across * tiling_.baseM, block % across * tiling_.baseN);
            }
        }
    }

private:
    using BlockMmad = Blaze::Gemm::Block::BlockMmad<Blaze::Gemm::MatmulWithScaleMx<0, false>, AType, RowMajor, BType, ColumnMajor,
                                                    CType, RowMajor, float, RowMajor>;
    using Shape = AscendC::Te::Shape<int64_t, int64_t, int64_t, int64_t>;

    __aicore__ inline static Shape Extents(int64_t m, int64_t n, int64_t k, int64_t batch) { return Shape{m, n, k, batch}; }

    __aicore__ inline void Multiply(BlockMmad& mmad, const Sum& sum, const Term& term, uint32_t index, int64_t row,
                                    int64_t column) const
    {
        using AscendC::Te::MakeCoord;
        using AscendC::Te::MakeShape;
        const int64_t rows = sum.rows, columns = tiling_.n, k = tiling_.k, scaleK = tiling_.scaleK;
        const int64_t m = rows - row < tiling_.baseM ? rows - row : tiling_.baseM;
        const int64_t n = columns - column < tiling_.baseN ? columns - column : tiling_.baseN;
        auto a = Matrix<AType, RowMajor>(term.a, rows, k);
        auto b = Matrix<BType, ColumnMajor>(b_, tiling_.slices * k, columns);
        auto scaleA = Matrix<fp8_e8m0_t, AscendC::Te::ScaleANDLayoutPtn, 2>(term.scales, rows, scaleK);
        auto scaleB = Matrix<fp8_e8m0_t, AscendC::Te::ScaleBDNLayoutPtn, 2>(scaleB_, tiling_.slices * scaleK, columns);
        auto bias = BiasRow(sum.bias, columns);
        auto c = Matrix<CType, RowMajor>(sum.c, rows, columns);
        mmad(a.Slice(MakeCoord(row, 0L), MakeShape(m, k)), b.Slice(MakeCoord(term.slice * k, column), MakeShape(k, n)),
             scaleA.Slice(MakeCoord(row, 0L), MakeShape(m, scaleK)),
             scaleB.Slice(MakeCoord(term.slice * scaleK, column), MakeShape(scaleK, n)),
             bias.Slice(MakeCoord(0L, column), MakeShape(1L, n)), c.Slice(MakeCoord(row, column), MakeShape(m, n)),
             Extents(m, n, 0, 0), index);
    }

    const MatmulTiling& tiling_;
    GM_ADDR b_;
    GM_ADDR scaleB_;
};

}  // namespace opreg::apace
