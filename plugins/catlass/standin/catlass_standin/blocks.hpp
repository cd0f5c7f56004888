// The stand-in's block level: schedulers, the product of one block, and the per-token epilogue.
#pragma once

#include "types.hpp"

namespace Catlass::Gemm::Block {

// Blocks come in bands of OFFSET rows (direction 0) or columns, and every other band runs backwards.
template <uint32_t OFFSET = 1, uint32_t DIRECTION = 0>
struct GemmIdentityBlockSwizzle {
    GemmCoord problemShape;
    MatrixCoord tileMN, loopsMN;

    GemmIdentityBlockSwizzle(GemmCoord const& shape, MatrixCoord const& tile)
        : problemShape(shape), tileMN(tile),
          loopsMN{Standin::Blocks(shape.m(), tile.row()), Standin::Blocks(shape.n(), tile.column())} {}

    uint32_t GetCoreLoops() const { return loopsMN.row() * loopsMN.column(); }

    GemmCoord GetBlockCoord(uint32_t task) const
    {
        const uint32_t length = loopsMN.sizes[1 - DIRECTION];
        const uint32_t band = task / (OFFSET * length), place = task % (OFFSET * length);
        const uint32_t width = Standin::Least(OFFSET, loopsMN.sizes[DIRECTION] - band * OFFSET);
        GemmCoord block{};
        block.sizes[DIRECTION] = band * OFFSET + place % width;
        block.sizes[1 - DIRECTION] = band % 2 ? length - 1 - place / width : place / width;
        return block;
    }

    GemmCoord GetActualBlockShape(GemmCoord block) const
    {
        return {Standin::Least(tileMN.row(), problemShape.m() - block.m() * tileMN.row()),
                Standin::Least(tileMN.column(), problemShape.n() - block.n() * tileMN.column()), problemShape.k()};
    }
};

// Each core gets a run of neighbouring blocks, so that it can keep A in L1.
template <uint32_t OFFSET = 1, uint32_t DIRECTION = 0>
struct GemmIdentityBlockSwizzleL1FullLoad : GemmIdentityBlockSwizzle<OFFSET, DIRECTION> {
    using Plain = GemmIdentityBlockSwizzle<OFFSET, DIRECTION>;
    using Plain::Plain;

    GemmCoord GetBlockCoord(uint32_t task) const
    {
        const uint32_t cores = AscendC::GetBlockNum(), core = task % cores, total = this->GetCoreLoops();
        return Plain::GetBlockCoord(core * (total / cores) + Standin::Least(core, total % cores) + task / cores);
    }
};

template <class Policy, class L1Shape, class L0Shape, class AType, class BType, class CType>
class BlockMmad {
public:
    using DispatchPolicy = Policy;
    using ArchTag = std::conditional_t<CATLASS_ARCH == 3510, Arch::Ascend950, Arch::AtlasA2>;
    using L1TileShape = L1Shape;
    using ElementA = typename AType::Element;
    using LayoutA = typename AType::Layout;
    using ElementB = typename BType::Element;
    using LayoutB = typename BType::Layout;
    using ElementC = typename CType::Element;
    using LayoutC = typename CType::Layout;
    using ElementAccumulator = std::conditional_t<sizeof(ElementA) == 1, int32_t, float>;

    explicit BlockMmad(Arch::Resource<ArchTag>&) {}

    void operator()(AscendC::GlobalTensor<ElementA> const& a, LayoutA const& layoutA,
                    AscendC::GlobalTensor<ElementB> const& b, LayoutB const& layoutB,
                    AscendC::GlobalTensor<ElementC> const& c, LayoutC const& layoutC, GemmCoord const& shape)
    {
        using namespace Standin;
        using AscendC::TPosition;
        const uint32_t m = Padded(shape.m(), 16), n = Padded(shape.n(), 16);
        // With a full load, A has the lower half of L1 whatever k is.
        const uint32_t sizeA = Policy::FULL_LOAD ? opreg::host::UnitSoc().l1 / 2 / sizeof(ElementA) : m * Padded(L1_K, C0);
        const auto l1A = Buffer<ElementA, TPosition::A1>(0, sizeA);
        const auto l1B = Buffer<ElementB, TPosition::B1>(sizeA * sizeof(ElementA), n * Padded(L1_K, C0));
        const auto l0A = Buffer<ElementA, TPosition::A2>(0, m * L0_K);
        const auto l0B = Buffer<ElementB, TPosition::B2>(0, n * L0_K);
        const auto l0C = Buffer<ElementAccumulator, TPosition::CO1>(0, m * n);
        if (Policy::FULL_LOAD && resident_ != a.GetPhyAddr()) {
            ToL1(l1A, a, shape.m(), shape.k(), layoutA.stride(0), layoutA.stride(1));
            resident_ = a.GetPhyAddr();
        }
        AscendC::SetHF32Mode(Policy::HF32);
        for (uint32_t k1 = 0; k1 < shape.k(); k1 += L1_K) {
            const uint32_t length = Least(L1_K, shape.k() - k1);
            if (!Policy::FULL_LOAD) {
                ToL1(l1A, a[k1 * layoutA.stride(1)], shape.m(), length, layoutA.stride(0), layoutA.stride(1));
            }
            ToL1(l1B, b[k1 * layoutB.stride(0)], shape.n(), length, layoutB.stride(1), layoutB.stride(0));
            for (uint32_t k0 = 0; k0 < length; k0 += L0_K) {
                const uint32_t k = Least(L0_K, length - k0);
                AscendC::PipeBarrier<PIPE_ALL>();
                ToL0(l0A, l1A[(k0 + (Policy::FULL_LOAD ? k1 : 0)) * m], m, k, CATLASS_ARCH == 2201);
                ToL0(l0B, l1B[k0 * n], n, k, false);
                AscendC::PipeBarrier<PIPE_ALL>();
                AscendC::Mmad(l0C, l0A, l0B, AscendC::MmadParams(m, n, k, 0, false, k1 + k0 == 0));
            }
        }
        AscendC::PipeBarrier<PIPE_ALL>();
        AscendC::FixpipeParamsV220 store(shape.n(), shape.m(), m, layoutC.stride(0), false);
        store.quantPre = std::is_same_v<ElementC, half> ? F322F16 : std::is_same_v<ElementC, bfloat16_t> ? F322BF16 : NoQuant;
        AscendC::Fixpipe(c, l0C, store);
    }

private:
    static constexpr uint32_t C0 = 32 / sizeof(ElementA);
    static constexpr uint32_t L1_K = L1Shape::K, L0_K = Standin::Padded(L0Shape::K, C0);

    // Either operand lands in L1 with K along its fractals' rows, so no load has to transpose.
    template <class Element>
    static void ToL1(AscendC::LocalTensor<Element> const& l1, AscendC::GlobalTensor<Element> const& gm, uint32_t rows,
                     uint32_t k, int64_t rowStride, int64_t kStride, OPREG_SITE)
    {
        opreg::host::CopyToNz({"DataCopy", site}, RefOf(l1), RefOf(gm),
                              {1, rows, k, 0, rowStride, kStride, Standin::Padded(rows, 16), 1, 0});
    }

    // Atlas A2 holds the fractals of L0A row by row. All else is column by column, as in L1.
    template <class Element>
    static void ToL0(AscendC::LocalTensor<Element> const& l0, AscendC::LocalTensor<Element> const& l1, uint32_t rows,
                     uint32_t k, bool byRow)
    {
        const uint32_t columns = Standin::Blocks(k, C0);
        for (uint32_t column = 0; column < columns; ++column) {
            const AscendC::LoadData2DParams load(0, rows / 16, 1, 0, byRow ? columns - 1 : 0, false, 0);
            AscendC::LoadData(l0[column * C0 * (byRow ? 16 : rows)], l1[column * C0 * rows], load);
        }
    }

    const void* resident_ = nullptr;
};

template <class Policy, class L1Shape, class L0Shape, class A, class B, class C, class Bias, class Copy>
using BlockMmadTla = BlockMmad<Policy, L1Shape, L0Shape, typename Copy::AType, typename Copy::BType, typename Copy::CType>;

}  // namespace Catlass::Gemm::Block

namespace Catlass::Epilogue::Block {

template <class Policy, class CType, class ScaleType, class PerTokenScaleType, class DType, class RowMul, class... Rest>
class BlockEpilogue {
public:
    using ElementScale = typename Policy::template ElementOf<ScaleType>;
    using ElementD = typename Policy::template ElementOf<DType>;

    struct Params {
        GM_ADDR ptrScale;
        layout::RowMajor layoutScale;
        GM_ADDR ptrPerTokenScale;
        layout::RowMajor layoutPerTokenScale;
        GM_ADDR ptrD;
        layout::RowMajor layoutD;
    };

    template <class Resource>
    explicit BlockEpilogue(Resource&) {}

    void UpdateParams(Params const& params) { params_ = params; }

    // The two vector cores of a block take its tiles in turn.
    void operator()(GemmCoord const& blockShape, GemmCoord const& block, GemmCoord const& actual,
                    AscendC::GlobalTensor<int32_t> const& c, layout::RowMajor const& layoutC)
    {
        const uint32_t across = Standin::Blocks(actual.n(), COLUMNS), tiles = Standin::Blocks(actual.m(), ROWS) * across;
        for (uint32_t tile = AscendC::GetSubBlockIdx(); tile < tiles; tile += AscendC::GetSubBlockNum()) {
            const MatrixCoord at{tile / across * ROWS, tile % across * COLUMNS};
            Scale(c[layoutC.GetOffset(at)], layoutC.stride(0),
                  {block.m() * blockShape.m() + at.row(), block.n() * blockShape.n() + at.column()},
                  Standin::Least(ROWS, actual.m() - at.row()), Standin::Least(COLUMNS, actual.n() - at.column()));
        }
    }

private:
    static constexpr uint32_t ROWS = RowMul::TileShape::ROW, COLUMNS = RowMul::TileShape::COLUMN;

    template <class Element>
    static AscendC::GlobalTensor<Element> Global(GM_ADDR address)
    {
        AscendC::GlobalTensor<Element> tensor;
        tensor.SetGlobalBuffer(reinterpret_cast<__gm__ Element*>(address));
        return tensor;
    }

    // Area `index` of UB, which has room for `count` floats.
    template <class Element>
    static AscendC::LocalTensor<Element> Area(uint32_t index, uint32_t count = COLUMNS)
    {
        return Standin::Buffer<Element, AscendC::TPosition::VECCALC>(index * (ROWS + COLUMNS) * 4, count);
    }

    static AscendC::LocalTensor<float> LoadScales(uint32_t area, GM_ADDR scales, uint32_t first, uint32_t count)
    {
        const auto stored = Area<ElementScale>(area, ROWS + COLUMNS);
        AscendC::DataCopyPad(stored, Global<ElementScale>(scales)[first],
                             AscendC::DataCopyExtParams(1, count * sizeof(ElementScale), 0, 0, 0), {});
        AscendC::PipeBarrier<PIPE_ALL>();
        if constexpr (std::is_same_v<ElementScale, float>) {
            return stored;
        } else {
            AscendC::Cast(Area<float>(area + 1, count), stored, AscendC::RoundMode::CAST_NONE, count);
            return Area<float>(area + 1, count);
        }
    }

    void Scale(AscendC::GlobalTensor<int32_t> const& c, int64_t strideC, MatrixCoord at, uint32_t rows, uint32_t columns)
    {
        AscendC::PipeBarrier<PIPE_ALL>();
        const uint32_t pitch = Standin::Padded(columns, 16);
        const auto sums = Area<int32_t>(4, 2 * ROWS * COLUMNS);
        const auto values = sums.template ReinterpretCast<float>();
        const auto d = values[ROWS * COLUMNS].template ReinterpretCast<ElementD>();
        AscendC::DataCopyPad(sums, c, AscendC::DataCopyExtParams(rows, columns * 4, (strideC - columns) * 4, (pitch - columns) / 8, 0), {});
        const auto scale = LoadScales(0, params_.ptrScale, at.column(), columns);
        const auto perToken = LoadScales(2, params_.ptrPerTokenScale, at.row(), rows);
        for (uint32_t row = 0; row < rows; ++row) {
            const auto line = values[row * pitch];
            AscendC::Cast(line, sums[row * pitch], AscendC::RoundMode::CAST_RINT, columns);
            AscendC::Mul(line, line, scale, columns);
            if constexpr (std::is_same_v<ElementD, float>) {
                AscendC::Muls(d[row * pitch], line, perToken.GetValue(row), columns);
            } else {
                AscendC::Muls(line, line, perToken.GetValue(row), columns);
                AscendC::Cast(d[row * pitch], line, AscendC::RoundMode::CAST_RINT, columns);
            }
        }
        AscendC::PipeBarrier<PIPE_ALL>();
        constexpr uint32_t SIZE = sizeof(ElementD);
        const AscendC::DataCopyExtParams store(rows, columns * SIZE, (pitch - columns) * SIZE / 32,
                                               (params_.layoutD.stride(0) - columns) * SIZE, 0);
        AscendC::DataCopyPad(Global<ElementD>(params_.ptrD)[params_.layoutD.GetOffset(at)], d, store);
    }

    Params params_;
};

}  // namespace Catlass::Epilogue::Block
