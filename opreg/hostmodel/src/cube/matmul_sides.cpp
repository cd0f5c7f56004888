// A Matmul's MX scales and sparse indices. Those of a base block go through L1 with it, to the buffer beside L0.
// In both places, a block of scales has one row of fractals for every 16 rows, and one of indices follows B's fractals.
#include "matmul/engine.h"
#include "side_buffers.h"

namespace opreg::host::matmul {
namespace {

// The terms of a sparse product that one fractal of B stands for.
constexpr int64_t kTermsPerIndexFractal = 2 * kBlockBytes;
constexpr int64_t kIndexBytesPerRow = kIndexFractalBytes / kFractalRows;

}  // namespace

void Engine::SetSide(const Call& call, Role role, const Ref& tensor, bool transposed)
{
    Require(call);
    RefuseDualMaster(call);
    const Side& side = spec_.sides[role];
    RequireHome(call, tensor, side.matrix.home, side.kind == Product::Kind::Mx ? "the scales" : "the indices");
    if (side.kind == Product::Kind::Mx) {
        if (transposed && !side.matrix.transposed) {
            Fail(call, Rule::Usage,
                 "the transpose flag is true, but the MatmulTypeWithScale has SCALE_ISTRANS = false");
        }
        const bool nz = side.matrix.format == CubeFormat::NZ;
        if ((nz && transposed != (role == kB)) || (!nz && side.matrix.home == Home::L1)) {
            Fail(call, Rule::Unsupported,
                 "NZ scales must be transposed for B and not for A, and those in TSCM must be NZ");
        }
    }
    Operand& operand = operands_[role];
    operand.side = tensor;
    operand.hasSide = true;
    operand.sideTransposed = transposed;
    operand.group = -1;
    Restart();
}

int64_t Engine::SideBytes(Role role) const
{
    const Side& side = spec_.sides[role];
    if (side.kind == Product::Kind::Plain || side.matrix.home == Home::L1) {
        return 0;
    }
    return base_[role] * base_[2] / (side.kind == Product::Kind::Mx ? kTermsPerScale : 8);
}

void Engine::CopySide(const Call& call, Role role, int64_t index, int64_t indexK, int64_t address)
{
    Core& core = Enter(call);
    const Operand& operand = operands_[role];
    const Matrix& matrix = spec_.sides[role].matrix;
    const int64_t first = index * base_[role], rows = Extent(role, index);
    const bool inUb = matrix.home == Home::UB;
    const int64_t allRows = inUb ? single_[role] : role == kA ? orgM_ : orgN_;
    if (spec_.sides[role].kind == Product::Kind::Sparse) {
        const int64_t plane = RoundUp(allRows, kFractalRows) * kIndexBytesPerRow;
        const int64_t bytes = RoundUp(rows, kFractalRows) * kIndexBytesPerRow;
        const int64_t planes = DivUp(Extent(2, indexK), kTermsPerIndexFractal);
        const int64_t start = indexK * base_[2] / kTermsPerIndexFractal * plane + first * kIndexBytesPerRow;
        return core.Move(PIPE_MTE2, Local(core, Memory::L1, address, DType::U8), {0, bytes, planes, bytes},
                         operand.side, {start, bytes, planes, plane});
    }
    // The two scales of 64 terms move as one element.
    Ref src = operand.side;
    src.type = DType::U16;
    const Ref dst = Local(core, Memory::L1, address, src.type);
    const int64_t basePairs = base_[2] / kTermsPerScaleBlock, firstPair = indexK * basePairs;
    const int64_t pairs = DivUp(Extent(2, indexK), kTermsPerScaleBlock);
    const int64_t allPairs = DivUp(inUb ? single_[2] : role == kA ? orgKa_ : orgKb_, kTermsPerScaleBlock);
    if (matrix.format == CubeFormat::NZ) {
        CopyToNz(call, dst, Advanced(src, first * allPairs + firstPair * kFractalRows),
                 {DivUp(rows, kFractalRows), pairs, kFractalRows, allPairs * kFractalRows, kFractalRows, 1, 1, 1,
                  basePairs * kFractalRows});
    } else if (operand.sideTransposed == (role == kB)) {
        const int64_t pitch = inUb ? RoundUp(allPairs, kBlockBytes / 2) : allPairs;
        CopyToNz(call, dst, Advanced(src, first * pitch + firstPair), {1, pairs, rows, 0, 1, pitch, basePairs, 1, 0});
    } else {
        const int64_t pitch = inUb ? RoundUp(allRows, kBlockBytes) : allRows;
        CopyToNz(call, dst, Advanced(src, firstPair * pitch + first), {1, pairs, rows, 0, pitch, 1, basePairs, 1, 0});
    }
}

void Engine::LoadSideOf(Core& core, Role role, int64_t indexK, int64_t address, const Ref& l0) const
{
    const int64_t groups = DivUp(Extent(role, at_[role]), kFractalRows), k = Extent(2, indexK);
    const Ref staged = Local(core, Memory::L1, address, DType::U8);
    if (spec_.sides[role].kind == Product::Kind::Sparse) {
        const Span all{0, groups * DivUp(k, kTermsPerIndexFractal) * kIndexFractalBytes};
        return LoadSide(core, l0, all, staged, all);
    }
    const int64_t bytes = DivUp(k, kTermsPerScaleBlock) * kBlockBytes;
    const int64_t baseBytes = base_[2] / kTermsPerScaleBlock * kBlockBytes;
    const Span to{0, bytes, groups, bytes};
    if (spec_.sides[role].matrix.home != Home::L1) {
        return LoadSide(core, l0, to, staged, {0, bytes, groups, baseBytes});
    }
    const int64_t pitch = DivUp(single_[2], kTermsPerScaleBlock) * kBlockBytes;
    const int64_t start = at_[role] * base_[role] / kFractalRows * pitch + indexK * baseBytes;
    LoadSide(core, l0, to, operands_[role].side, {start, bytes, groups, pitch});
}

}  // namespace opreg::host::matmul
