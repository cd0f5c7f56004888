// opreg's stand-in for CATLASS on the host model: the names that generated units assemble.
// It is for tests and first steps. It keeps the tiles and the order of work, but does not overlap the pipes.
#pragma once

#include <type_traits>

#include "acl/acl.h"
#include "kernel_operator.h"

#define CATLASS_DEVICE inline __aicore__
#define CATLASS_HOST_DEVICE inline

namespace Catlass {

enum class Status { kSuccess, kInvalid };

namespace Standin {
constexpr uint32_t Blocks(uint32_t size, uint32_t block) { return (size + block - 1) / block; }
constexpr uint32_t Padded(uint32_t size, uint32_t block) { return Blocks(size, block) * block; }
constexpr uint32_t Least(uint32_t a, uint32_t b) { return a < b ? a : b; }

template <class Element, AscendC::TPosition POSITION>
AscendC::LocalTensor<Element> Buffer(uint32_t offset, uint32_t count) { return {POSITION, offset, count}; }
}  // namespace Standin

struct MatrixCoord {
    uint32_t sizes[2];
    uint32_t row() const { return sizes[0]; }
    uint32_t column() const { return sizes[1]; }
};

struct GemmCoord {
    uint32_t sizes[3];
    uint32_t m() const { return sizes[0]; }
    uint32_t n() const { return sizes[1]; }
    uint32_t k() const { return sizes[2]; }
};

template <uint32_t M_, uint32_t N_, uint32_t K_>
struct GemmShape {
    static constexpr uint32_t M = M_, N = N_, K = K_;
};

template <uint32_t ROW_, uint32_t COLUMN_>
struct MatrixShape {
    static constexpr uint32_t ROW = ROW_, COLUMN = COLUMN_;
};

namespace Arch {
struct AtlasA2 {};
struct Ascend950 {};
template <class ArchTag>
struct Resource {
    // As CATLASS's does, it lets a TPipe set up the core, and then takes over the memory and the events.
    CATLASS_DEVICE Resource() { AscendC::TPipe().Destroy(); }
};
}  // namespace Arch

namespace layout {
template <bool BY_COLUMN>
struct Dense {
    uint32_t rows, columns;
    int64_t stride(int axis) const { return axis == 0 ? (BY_COLUMN ? 1 : columns) : (BY_COLUMN ? rows : 1); }
    int64_t GetOffset(MatrixCoord at) const { return at.row() * stride(0) + at.column() * stride(1); }
};
using RowMajor = Dense<false>;
using ColumnMajor = Dense<true>;
struct VectorLayout {
    uint32_t length;
};
}  // namespace layout

namespace Gemm {
template <class Element_, class Layout_>
struct GemmType {
    using Element = Element_;
    using Layout = Layout_;
};

template <bool HF32_ = false, bool FULL_LOAD_ = false>
struct StandinPolicy {
    static constexpr bool ASYNC = false, HF32 = HF32_, FULL_LOAD = FULL_LOAD_;
};
template <bool UNIT_FLAG>
struct MmadAtlasA2Pingpong : StandinPolicy<> {};
template <auto... PARAMETERS>
struct MmadAtlasA2PreloadAsyncWithCallback : StandinPolicy<> {};
template <class ArchTag, bool UNIT_FLAG, bool HF32, auto... STAGES>
struct MmadPingpong : StandinPolicy<HF32> {};
template <class ArchTag, auto... PARAMETERS>
struct MmadFullLoadA : StandinPolicy<false, true> {};

namespace Tile {
template <class ArchTag, class A, class TagA, class B, class TagB, class C, class TagC, class Bias>
struct PackedTileCopyTla {
    using AType = GemmType<A, TagA>;
    using BType = GemmType<B, TagB>;
    using CType = GemmType<C, TagC>;
};
}  // namespace Tile
}  // namespace Gemm

namespace Epilogue {
template <uint32_t UB_STAGES>
struct EpilogueAtlasA2PerTokenDequant {
    template <class Type>
    using ElementOf = typename Type::Element;
};
template <uint32_t UB_STAGES>
struct EpilogueAtlasA2PerTokenDequantTla {
    template <class Element>
    using ElementOf = Element;
};

namespace Tile {
template <class ArchTag, class Compute, class Shape>
struct TileRowBroadcastMul {
    using TileShape = Shape;
};
template <class ArchTag, class Compute, uint32_t ROWS>
struct TileBroadcastOneBlk {};
template <class... Types>
struct TileOneBlkColumnBroadcastMul {};
template <class... Types>
struct TileCopy {};
struct EpilogueHorizontalTileSwizzle {};

template <class ArchTag, class Compute, class Shape>
using TileRowBroadcastMulTla = TileRowBroadcastMul<ArchTag, Compute, Shape>;
template <class ArchTag, class Compute, uint32_t ROWS>
using TileBroadcastOneBlkTla = TileBroadcastOneBlk<ArchTag, Compute, ROWS>;
template <class... Types>
using TileOneBlkColumnBroadcastMulTla = TileOneBlkColumnBroadcastMul<Types...>;
template <class... Types>
using TileCopyDequantTla = TileCopy<Types...>;
}  // namespace Tile
}  // namespace Epilogue
}  // namespace Catlass

namespace tla {
template <uint32_t VALUE>
using Int = std::integral_constant<uint32_t, VALUE>;
template <class M, class N, class K>
using Shape = Catlass::GemmShape<M::value, N::value, K::value>;
template <class Element, class Tag>
Tag MakeLayout(uint32_t rows, uint32_t columns) { return {rows, columns}; }
}  // namespace tla
