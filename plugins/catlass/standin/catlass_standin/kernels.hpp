// The stand-in's kernels, and the adapter that launches them.
#pragma once

#include "blocks.hpp"

namespace Catlass::Standin {

// Calls visit(block, its actual shape, how many came before) for each block of this core.
template <class Scheduler, class Tile, class Visit>
void ForEachBlock(GemmCoord const& shape, Visit visit)
{
    Scheduler scheduler(shape, MatrixCoord{Tile::M, Tile::N});
    const uint32_t cores = AscendC::GetBlockNum();
    const uint32_t core = AscendC::GetBlockIdx() / (g_coreType == AscendC::AIV ? AscendC::GetSubBlockNum() : 1);
    for (uint32_t task = core; task < scheduler.GetCoreLoops(); task += cores) {
        const GemmCoord block = scheduler.GetBlockCoord(task);
        visit(block, scheduler.GetActualBlockShape(block), task);
    }
}

template <class Element>
AscendC::GlobalTensor<Element> At(GM_ADDR address, int64_t offset)
{
    AscendC::GlobalTensor<Element> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ Element*>(address));
    return tensor[offset];
}

// Where the operands are, and the product of one block of them.
template <class Mmad>
struct Operands {
    GM_ADDR ptrA;
    typename Mmad::LayoutA layoutA;
    GM_ADDR ptrB;
    typename Mmad::LayoutB layoutB;
    GM_ADDR ptrBias = nullptr;

    void Multiply(Mmad& mmad, GemmCoord block, GemmCoord actual, GM_ADDR c, layout::RowMajor layoutC, int64_t offset) const
    {
        using Tile = typename Mmad::L1TileShape;
        mmad(At<typename Mmad::ElementA>(ptrA, layoutA.GetOffset({block.m() * Tile::M, 0})), layoutA,
             At<typename Mmad::ElementB>(ptrB, layoutB.GetOffset({0, block.n() * Tile::N})), layoutB,
             At<typename Mmad::ElementC>(c, offset), layoutC, actual);
    }
};

}  // namespace Catlass::Standin

namespace Catlass::Gemm::Kernel {

template <class BlockMmad, class BlockEpilogue, class BlockScheduler>
struct BasicMatmulTla {
    struct Arguments {
        GemmCoord problemShape;
        GM_ADDR ptrA;
        typename BlockMmad::LayoutA layoutA;
        GM_ADDR ptrB;
        typename BlockMmad::LayoutB layoutB;
        GM_ADDR ptrC;
        layout::RowMajor layoutC;
    };
    using Params = Arguments;

    template <class Any>
    static bool CanImplement(Any const&) { return true; }
    template <class Any>
    static size_t GetWorkspaceSize(Any const&) { return 0; }
    static Params ToUnderlyingArguments(Arguments const& args, uint8_t*) { return args; }

    void operator()(Params const& p)
    {
        if ASCEND_IS_AIC {
            using Tile = typename BlockMmad::L1TileShape;
            Arch::Resource<typename BlockMmad::ArchTag> resource;
            BlockMmad mmad(resource);
            const Standin::Operands<BlockMmad> operands{p.ptrA, p.layoutA, p.ptrB, p.layoutB};
            Standin::ForEachBlock<BlockScheduler, Tile>(p.problemShape, [&](GemmCoord block, GemmCoord actual, uint32_t) {
                const int64_t offset = p.layoutC.GetOffset({block.m() * Tile::M, block.n() * Tile::N});
                operands.Multiply(mmad, block, actual, p.ptrC, p.layoutC, offset);
            });
        }
    }
};

template <class... Components>
struct BasicMatmul : BasicMatmulTla<Components...> {
    struct Arguments {
        GemmCoord problemShape;
        GM_ADDR ptrA;
        GM_ADDR ptrB;
        GM_ADDR ptrC;
    };

    static typename BasicMatmul::Params ToUnderlyingArguments(Arguments const& args, uint8_t*)
    {
        const auto [m, n, k] = args.problemShape.sizes;
        return {args.problemShape, args.ptrA, {m, k}, args.ptrB, {k, n}, args.ptrC, {m, n}};
    }
};

// The cube core leaves each block of sums in one of its STAGES slots of the workspace, for its vector cores.
template <class BlockMmad, class BlockEpilogue, class BlockScheduler, uint32_t STAGES>
struct QuantMatmulFullLoadATla {
    using Tile = typename BlockMmad::L1TileShape;

    struct Arguments {
        GemmCoord problemShape;
        uint32_t aicCoreNum;
        Standin::Operands<BlockMmad> mmadArgs;
        typename BlockEpilogue::Params epiArgs;
    };
    struct Params : Arguments {
        GM_ADDR ptrWorkspace;
    };

    template <class Any>
    static bool CanImplement(Any const&) { return true; }
    template <class Any>
    static size_t GetWorkspaceSize(Any const& args) { return sizeof(int32_t) * Tile::M * Tile::N * STAGES * args.aicCoreNum; }
    static Params ToUnderlyingArguments(Arguments const& args, uint8_t* workspace) { return {args, workspace}; }

    void operator()(Params const& p)
    {
        constexpr uint16_t FILLED = 0, EMPTIED = 1;
        constexpr layout::RowMajor SLOT{Tile::M, Tile::N};
        const auto slot = [](uint32_t task) { return int64_t{Tile::M} * Tile::N * (task % (STAGES * AscendC::GetBlockNum())); };
        Arch::Resource<typename BlockMmad::ArchTag> resource;
        if ASCEND_IS_AIC {
            BlockMmad mmad(resource);
            uint32_t filled = 0;
            Standin::ForEachBlock<BlockScheduler, Tile>(p.problemShape, [&](GemmCoord block, GemmCoord actual, uint32_t task) {
                if (filled == STAGES) {
                    AscendC::CrossCoreWaitFlag(EMPTIED);
                } else {
                    ++filled;
                }
                p.mmadArgs.Multiply(mmad, block, actual, p.ptrWorkspace, SLOT, slot(task));
                AscendC::CrossCoreSetFlag<2, PIPE_FIX>(FILLED);
            });
            for (; filled > 0; --filled) {
                AscendC::CrossCoreWaitFlag(EMPTIED);
            }
        } else {
            BlockEpilogue epilogue(resource);
            epilogue.UpdateParams(p.epiArgs);
            Standin::ForEachBlock<BlockScheduler, Tile>(p.problemShape, [&](GemmCoord block, GemmCoord actual, uint32_t task) {
                AscendC::CrossCoreWaitFlag(FILLED);
                epilogue({Tile::M, Tile::N, Tile::K}, block, actual, Standin::At<int32_t>(p.ptrWorkspace, slot(task)), SLOT);
                AscendC::CrossCoreSetFlag<2, PIPE_MTE3>(EMPTIED);
            });
        }
    }
};

template <class BlockMmad, class BlockEpilogue, class BlockScheduler, uint32_t STAGES>
struct QuantMatmulMultiStageWorkspace : QuantMatmulFullLoadATla<BlockMmad, BlockEpilogue, BlockScheduler, STAGES> {
    struct Arguments {
        GemmCoord problemShape;
        uint32_t aicCoreNum;
        uint8_t *ptrA, *ptrB, *ptrScale, *ptrPerTokenScale, *ptrD;
    };

    using Nested = typename QuantMatmulFullLoadATla<BlockMmad, BlockEpilogue, BlockScheduler, STAGES>::Params;
    struct Params : Nested {
        Params() = default;
        Params(GemmCoord shape, GM_ADDR a, typename BlockMmad::LayoutA layoutA, GM_ADDR b,
               typename BlockMmad::LayoutB layoutB, GM_ADDR scale, layout::VectorLayout columns, GM_ADDR perTokenScale,
               layout::VectorLayout rows, GM_ADDR d, layout::RowMajor layoutD, GM_ADDR workspace)
            : Nested{{shape, 0, {a, layoutA, b, layoutB},
                      {scale, {1, columns.length}, perTokenScale, {1, rows.length}, d, layoutD}},
                     workspace}
        {
        }
    };

    static Params ToUnderlyingArguments(Arguments const& args, uint8_t* workspace)
    {
        const auto [m, n, k] = args.problemShape.sizes;
        return {args.problemShape, args.ptrA, {m, k}, args.ptrB, {k, n}, args.ptrScale, {n}, args.ptrPerTokenScale, {m},
                args.ptrD, {m, n}, workspace};
    }
};

}  // namespace Catlass::Gemm::Kernel

namespace Catlass::Gemm::Device {

template <class Kernel>
__global__ __aicore__ void Enter(typename Kernel::Params params)
{
    opreg::host::MarkStandIn();
    Kernel kernel;
    kernel(params);
}

template <class Kernel>
class DeviceGemm {
public:
    using Arguments = typename Kernel::Arguments;

    static Status CanImplement(Arguments const& args) { return Kernel::CanImplement(args) ? Status::kSuccess : Status::kInvalid; }
    static size_t GetWorkspaceSize(Arguments const& args) { return Kernel::GetWorkspaceSize(args); }

    Status Initialize(Arguments const& args, uint8_t* workspace = nullptr)
    {
        params_ = Kernel::ToUnderlyingArguments(args, workspace);
        return Status::kSuccess;
    }

    Status operator()(aclrtStream stream, uint32_t blocks, uint64_t /* sync address */ = 0)
    {
        Enter<Kernel><<<blocks, nullptr, stream>>>(params_);
        return Status::kSuccess;
    }

private:
    typename Kernel::Params params_;
};

}  // namespace Catlass::Gemm::Device
