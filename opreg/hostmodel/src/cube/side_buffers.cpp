#include "side_buffers.h"

#include <string.h>

namespace opreg::host {
namespace {

constexpr int64_t kMostSideBytes = 16 << 10;

struct SideBuffers {
    uint8_t bytes[2][kMostSideBytes];  // of L0A, then of L0B
    bool written[2][kMostSideBytes];
};

// Where the operand's part starts, if `bytes` fit from there.
int64_t PlaceOf(Core& core, const Ref& operand, int64_t bytes)
{
    const bool scales = core.soc().arch == kArch950;
    const int64_t ratio = scales ? 16 : 4, start = int64_t(operand.address) / ratio;
    const int64_t whole = CapacityOf(core.soc(), operand.memory) / ratio;
    const int64_t capacity = whole < kMostSideBytes ? whole : kMostSideBytes;
    if (start + bytes > capacity) {
        core.Fault(Rule::Capacity,
                   "the %s of %s address %lu start at byte %ld of their buffer and take %ld; it holds %ld",
                   scales ? "scales" : "indices", NameOf(operand.memory), operand.address, start, bytes, capacity);
    }
    return start;
}

}  // namespace

void LoadSide(Core& core, const Ref& operand, const Span& to, const Ref& src, const Span& from)
{
    if (to.bytes == 0 || to.count == 0) {
        return;
    }
    const int64_t start = PlaceOf(core, operand, to.offset + to.stride * (to.count - 1) + to.bytes) + to.offset;
    const uint8_t* source = core.Read(PIPE_MTE1, src, from);
    const bool tainted = core.TaintOf(src, from) != 0;
    SideBuffers& buffers = core.Extension<SideBuffers>();
    const int side = operand.memory == Memory::L0B;
    for (int64_t row = 0; !core.dry && row < to.count; ++row) {
        const int64_t at = start + row * to.stride;
        memcpy(buffers.bytes[side] + at, source + row * from.stride, to.bytes);
        for (int64_t byte = 0; byte < to.bytes; ++byte) {
            buffers.written[side][at + byte] =
                !tainted || core.TaintOf(src, {from.offset + row * from.stride + byte, 1}) == 0;
        }
    }
    core.CountBytes(Memory::L1, operand.memory, to.bytes * to.count);
    core.CountWork(PIPE_MTE1, to.count * CeilDiv(to.bytes, kBlockBytes));
}

SideBytes ReadSide(Core& core, const Ref& operand, int64_t bytes)
{
    const int64_t start = PlaceOf(core, operand, bytes);
    const SideBuffers& buffers = core.Extension<SideBuffers>();
    const int side = operand.memory == Memory::L0B;
    return {buffers.bytes[side] + start, buffers.written[side] + start};
}

void LoadScaledTile(const Call& call, const Ref& dst, const Ref& src, const Ref& scales,
                    const AscendC::LoadData2DParamsV2& tile, const AscendC::LoadData2DMxParams& p)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIC)) {
        return;
    }
    core.RequireType(src.type, {DType::E2M1, DType::E1M2, DType::E4M3, DType::E5M2});
    core.RequireType(dst.type, {src.type});
    core.RequireLocal(scales, Memory::L1, "srcMx");
    LoadTile(call, dst, src, tile);
    const int64_t first = int64_t{p.xStartPosition} * p.srcStride + p.yStartPosition, bytes = p.yStep * kBlockBytes;
    LoadSide(core, dst, {0, bytes, p.xStep, p.dstStride * kBlockBytes}, scales,
             {first * kBlockBytes, bytes, p.xStep, p.srcStride * kBlockBytes});
}

void LoadSparse(const Call& call, const Ref& dst, const Ref& src, const Ref& indices, int64_t first, int64_t fractals)
{
    Core& core = Enter(call);
    if (!BeginLoad(core, dst, src)) {
        return;
    }
    if (core.soc().arch == kArch950) {
        core.Fault(Rule::Unsupported, "%s has no sparse products", core.soc().name);
    }
    core.RequireLocal(dst, Memory::L0B, "dst", kFractalBytes);
    core.RequireLocal(indices, Memory::L1, "idx");
    MoveFractals(core, {dst, 0, 1, 0}, {src, first, 1, 0}, fractals, 1, false);
    const int64_t bytes = fractals * kIndexFractalBytes;
    LoadSide(core, dst, {0, bytes}, indices, {first * kIndexFractalBytes, bytes});
}

}  // namespace opreg::host
