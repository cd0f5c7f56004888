// One MX product over runs of rows that lie apart, through apace's fragment tensors.
#pragma once

#include "apace_fragments.h"
#include "opreg_apace/multiplier.h"

namespace opreg::apace {

// Equally long runs of A's rows, each with its scales and the place of its product.
struct Fragments {
    // A run starts on a fractal in L1. apace can pad a shorter one, but then reads past its end.
    static constexpr uint64_t ROW_ALIGN = 16;
    static constexpr uint32_t MOST = Apace::Basic::MAX_FRAGMENT_COUNT;

    __aicore__ inline explicit Fragments(uint64_t rowsOfEach) : rows(rowsOfEach) {}

    __aicore__ inline void Add(const Term& term, GM_ADDR product)
    {
        a[count] = term.a;
        scales[count] = term.scales;
        c[count] = product;
        ++count;
    }

    uint64_t rows;
    uint32_t count = 0;
    GM_ADDR a[MOST];
    GM_ADDR scales[MOST];
    GM_ADDR c[MOST];
};

template <class AType, class BType, class CType>
class FragmentMultiplier {
public:
    __aicore__ inline FragmentMultiplier(const MatmulTiling& tiling, GM_ADDR b, GM_ADDR scaleB)
        : tiling_(tiling), b_(b), scaleB_(scaleB)
    {
    }

    // Computes this core's blocks, which may span several runs. `number` is as that of a Sum.
    __aicore__ inline void Run(Fragments& fragments, uint64_t number) const
    {
        using AscendC::Te::MakeCoord;
        using AscendC::Te::MakeShape;
        const int64_t rows = fragments.rows * fragments.count;
        const int64_t columns = tiling_.n, k = tiling_.k, scaleK = tiling_.scaleK;
        const int64_t baseM = tiling_.baseM, baseN = tiling_.baseN, baseK = tiling_.baseK;
        const uint64_t across = (columns + baseN - 1) / baseN;
        const uint64_t blocks = (rows + baseM - 1) / baseM * across;
        const uint64_t first = FirstBlock(number, blocks);
        if (first >= blocks) {
            return;
        }
        const auto a = Joined<AType, RowMajor>(fragments, fragments.a, k);
        const auto scaleA = Joined<fp8_e8m0_t, AscendC::Te::ScaleANDLayoutPtn, 2>(fragments, fragments.scales, scaleK);
        const auto c = Joined<CType, RowMajor>(fragments, fragments.c, columns);
        auto b = Matrix<BType, ColumnMajor>(b_, k, columns);
        auto scaleB = Matrix<fp8_e8m0_t, AscendC::Te::ScaleBDNLayoutPtn, 2>(scaleB_, scaleK, columns);
        auto noBias = BiasRow(nullptr, columns);

        BlockMmad mmad;
        const typename BlockMmad::L1Params l1{tiling_.kL1, tiling_.scaleKL1, tiling_.l1Buffers};
        mmad.Init(Shape{rows, columns, k, 1L}, Shape{baseM, baseN, baseK, 0L}, l1, false, tiling_.l0cBuffers > 1);
        for (uint64_t block = first; block < blocks; block += AscendC::GetBlockNum()) {
            const int64_t row = block / across * baseM, column = block % across * baseN;
            const int64_t m = rows - row < baseM ? rows - row : baseM;
            const int64_t n = columns - column < baseN ? columns - column : baseN;
            // apace places the product by the last argument alone. The numbers before it describe the same rows.
            mmad(a.Slice(MakeCoord(row, 0L), MakeShape(m, k)), b.Slice(MakeCoord(0L, column), MakeShape(k, n)),
                 scaleA.Slice(MakeCoord(row, 0L), MakeShape(m, scaleK)),
                 scaleB.Slice(MakeCoord(0L, column), MakeShape(scaleK, n)),
                 noBias.Slice(MakeCoord(0L, column), MakeShape(1L, n)), fragments.c, fragments.rows, fragments.rows, 1,
                 0, fragments.count, columns, Shape{m, n, 0L, 0L}, row, column, 0,
                 c.Slice(MakeCoord(row, column), MakeShape(m, n)));
        }
    }

private:
    using BlockMmad = Blaze::Gemm::Block::QmmMxBlockMmadFragment<0, false, AType, RowMajor, BType, ColumnMajor, CType,
                                                                 RowMajor, float, RowMajor>;
    using Shape = typename BlockMmad::BlockShape;

    template <class Element, class Pattern, int C0 = C0_OF<Element>>
    __aicore__ inline static auto Joined(const Fragments& fragments, GM_ADDR const* addresses, uint64_t columns)
    {
        Apace::Basic::FragmentParam<2> param{};
        param.assembleAxis = 0;
        param.assembledShape[0] = fragments.rows * fragments.count;
        param.assembledShape[1] = columns;
        param.fragmentSize = fragments.rows;
        param.realFragmentSize = fragments.rows;
        param.fragmentCnt = fragments.count;
        using Layout = AscendC::Te::FrameLayoutFormat<Pattern, AscendC::Std::Int<C0>>;
        return Apace::Basic::MakeFragmentTensor<2, Fragments::MOST, Layout, Element>(param, addresses);
    }

    const MatmulTiling& tiling_;
    GM_ADDR b_;
    GM_ADDR scaleB_;
};

}  // namespace opreg::apace
