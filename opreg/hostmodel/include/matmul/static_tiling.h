// MatmulType, and the tiling that is folded from it at compile time.
#pragma once

#include "../model/tensor.h"
#include "l1_plan.h"

namespace opreg::host::matmul {

template <typename Type>
constexpr Matrix MatrixOf()
{
    const Memory memory = AscendC::GetPhyType(Type::pos);
    const Home home = memory == Memory::GM ? Home::GM : memory == Memory::UB ? Home::UB : Home::L1;
    return {home, Type::format, sizeof(typename Type::T), Type::isTrans};
}

}  // namespace opreg::host::matmul

namespace AscendC {

template <TPosition POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          LayoutMode LAYOUT = LayoutMode::NONE, bool IBSHARE = false, TPosition SRCPOS = TPosition::GM>
struct MatmulType {
    using T = TYPE;
    static constexpr TPosition pos = POSITION;
    static constexpr CubeFormat format = FORMAT;
    static constexpr bool isTrans = ISTRANS;
    static constexpr LayoutMode layout = LAYOUT;
    static constexpr bool ibShare = IBSHARE;
    static constexpr TPosition srcPos = SRCPOS;
};

// Like CANN's, it checks nothing: a base that fits no chip gets a tiling too. Init refuses that.
template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& mmCFG, int32_t l1Size = 512 * 1024)
{
    using namespace opreg::host::matmul;
    return Fold(mmCFG, MatrixOf<A_TYPE>(), MatrixOf<B_TYPE>(), MatrixOf<C_TYPE>(), MatrixOf<BIAS_TYPE>(), l1Size);
}

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

}  // namespace AscendC
