// The stand-in for apace's fragment tensors, which join matrices along their rows, and for the product that takes them.
#pragma once

#include "apace_standin/block_mmad.h"

namespace Apace::Basic {

constexpr uint32_t MAX_FRAGMENT_COUNT = 32;

template <uint32_t dims>
struct FragmentParam {
    uint64_t assembledShape[dims];
    uint64_t fragmentSize, realFragmentSize;
    uint32_t assembleAxis, fragmentCnt;
};

template <class Layout, class Element>
struct FragmentTensor {
    FragmentTensor Slice(AscendC::Te::Pair at, AscendC::Te::Pair size) const
    {
        return {param, addresses, row + at.extents[0], column + at.extents[1], size};
    }

    // As Tensor's.
    template <class Visit>
    void ForEachPiece(Visit visit) const
    {
        using namespace AscendC::Te;
        const int64_t height = param.fragmentSize;
        for (int64_t done = 0; done < shape.extents[0];) {
            const int64_t within = (row + done) % height;
            const int64_t rows = AscendC::Std::min(height - within, shape.extents[0] - done);
            const Pointer<Element> start{reinterpret_cast<Element*>(addresses[(row + done) / height])};
            const auto fragment = MakeTensor(start, Layout{}(height, param.assembledShape[1]));
            visit(fragment.Slice(MakeCoord(within, column), MakeShape(rows, shape.extents[1])), done);
            done += rows;
        }
    }

    FragmentParam<2> param;
    GM_ADDR const* addresses;
    int64_t row, column;
    AscendC::Te::Pair shape;
};

template <uint32_t dims, uint32_t most, class Layout, class Element>
FragmentTensor<Layout, Element> MakeFragmentTensor(const FragmentParam<dims>& param, GM_ADDR const* addresses,
                                                   OPREG_SITE)
{
    using opreg::host::Rule;
    const opreg::host::Call call{"MakeFragmentTensor", site};
    if (param.assembleAxis != 0 || param.realFragmentSize != param.fragmentSize) {
        opreg::host::Fail(call, Rule::Unsupported, "the stand-in joins only whole fragments, along their rows");
    }
    if (param.fragmentCnt > most || param.assembledShape[0] != param.fragmentSize * param.fragmentCnt) {
        opreg::host::Fail(call, Rule::Usage, "takes at most %u fragments, which must make up the whole shape", most);
    }
    if (param.fragmentSize % 16 != 0) {
        opreg::host::Fail(call, Rule::Alignment, "a fragment of %lu rows ends inside a fractal", param.fragmentSize);
    }
    return {param, addresses, 0, 0, AscendC::Te::MakeShape(param.assembledShape[0], param.assembledShape[1])};
}

}  // namespace Apace::Basic

namespace Blaze::Gemm::Block {

template <uint64_t fullLoad, bool atomicAdd, class... Operands>
class QmmMxBlockMmadFragment : BlockMmad<MatmulWithScaleMx<fullLoad, atomicAdd>, Operands...> {
    using Plain = BlockMmad<MatmulWithScaleMx<fullLoad, atomicAdd>, Operands...>;

public:
    using BlockShape = typename Plain::Shape;
    using Plain::Init;
    using typename Plain::L1Params;

    // apace reads none of the arguments that have no name here.
    template <class A, class B, class ScaleA, class ScaleB, class Bias, class C>
    void operator()(const A& a, const B& b, const ScaleA& scaleA, const ScaleB& scaleB, const Bias& bias, GM_ADDR*,
                    uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, int64_t, const BlockShape& block, int64_t,
                    int64_t, uint64_t term, const C& c, OPREG_SITE)
    {
        Plain::operator()(a, b, scaleA, scaleB, bias, c, block, term, site);
    }
};

}  // namespace Blaze::Gemm::Block
