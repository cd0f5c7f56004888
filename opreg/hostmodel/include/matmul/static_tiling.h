// MatmulType, and the tiling that is folded from it at compile time.
#pragma once

#include "../model/tensor.h"
#include "l1_plan.h"

namespace opreg::host::matmul {

constexpr Home HomeOf(AscendC::TPosition position)
{
    const Memory memory = AscendC::GetPhyType(position);
    return memory == Memory::GM ? Home::GM : memory == Memory::UB ? Home::UB : memory == Memory::L0C ? Home::L0C : Home::L1;
}

template <typename Type>
constexpr Matrix MatrixOf() { return {HomeOf(Type::pos), Type::format, sizeof(typename Type::T), Type::isTrans}; }

template <typename Type, typename = void>
inline constexpr bool kHasScales = false;
template <typename Type>
inline constexpr bool kHasScales<Type, std::void_t<decltype(Type::scalePosition)>> = true;
template <typename Type, typename = void>
inline constexpr bool kHasIndices = false;
template <typename Type>
inline constexpr bool kHasIndices<Type, std::void_t<decltype(Type::indexPosition)>> = true;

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

template <TPosition POSITION, TPosition INDEX_POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          LayoutMode LAYOUT = LayoutMode::NONE, bool IBSHARE = false>
struct SparseMatmulType : MatmulType<POSITION, FORMAT, TYPE, ISTRANS, LAYOUT, IBSHARE> {
    static constexpr TPosition indexPosition = INDEX_POSITION;
};

template <TPosition POSITION, TPosition SCALE_POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          TPosition SRCPOS = TPosition::GM, CubeFormat SCALE_FORMAT = FORMAT, bool SCALE_ISTRANS = ISTRANS,
          TPosition SCALE_SRCPOS = SRCPOS>
struct MatmulTypeWithScale : MatmulType<POSITION, FORMAT, TYPE, ISTRANS, LayoutMode::NONE, false, SRCPOS> {
    static constexpr TPosition scalePosition = SCALE_POSITION;
    static constexpr CubeFormat scaleFormat = SCALE_FORMAT;
    static constexpr bool isScaleTrans = SCALE_ISTRANS;
    static constexpr TPosition srcScalePos = SCALE_SRCPOS;
};

// The type in which L0C sums products of T.
template <typename T>
struct GetMmDstType {
    using Type = std::conditional_t<(opreg::host::kTypeOf<T> < opreg::host::DType::F16), int32_t, float>;
};

// Like CANN's, it checks nothing: a base that fits no chip gets a tiling too. Init refuses that.
template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& mmCFG, int32_t l1Size = 512 * 1024)
{
    using namespace opreg::host::matmul;
    // Scales take up to a byte of L1 for every 32.
    l1Size = kHasScales<A_TYPE> ? l1Size / 33 * 32 : l1Size;
    return Fold(mmCFG, MatrixOf<A_TYPE>(), MatrixOf<B_TYPE>(), MatrixOf<C_TYPE>(), MatrixOf<BIAS_TYPE>(), l1Size);
}

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

}  // namespace AscendC
