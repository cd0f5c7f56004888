// Copies that keep the layout.
#include <string.h>

#include "device_rules.h"
#include "launched.h"
#include "parts/cube/mx.h"

namespace opreg::host {

// In cube/load.cpp: a copy from L1 to the bias table or the fixpipe buffer, whose blocks are larger.
void CopyToCubeTable(Core& core, const Ref& dst, const Ref& src, const Bursts& bursts);

namespace {

constexpr int64_t kMostBursts = 4095;
constexpr int64_t kMostPaddedBytes = 2097151;

struct Route {
    Memory from, to;
    pipe_t pipe;
    int32_t coreType;
};

constexpr Route kRoutes[] = {
    {Memory::GM, Memory::UB, PIPE_MTE2, AscendC::AIV}, {Memory::UB, Memory::GM, PIPE_MTE3, AscendC::AIV},
    {Memory::UB, Memory::UB, PIPE_V, AscendC::AIV},    {Memory::UB, Memory::L1, PIPE_MTE3, AscendC::AIV},
    {Memory::GM, Memory::L1, PIPE_MTE2, AscendC::AIC}, {Memory::L1, Memory::GM, PIPE_MTE3, AscendC::AIC},
};

const Route& RouteOf(Core& core, const Ref& dst, const Ref& src)
{
    if (dst.memory != Memory::GM) {
        core.RequireLocal(dst, dst.memory, "dst");
    }
    if (src.memory != Memory::GM) {
        core.RequireLocal(src, src.memory, "src");
    }
    for (const Route& route : kRoutes) {
        if (route.from == src.memory && route.to == dst.memory) {
            return route;
        }
    }
    core.Fault(Rule::Unsupported, "cannot copy from %s to %s", NameOf(src.memory), NameOf(dst.memory));
}

Ref Advanced(Ref tensor, int64_t bytes)
{
    tensor.address += bytes;
    if (tensor.memory != Memory::GM) {
        tensor.limit = tensor.limit > uint64_t(bytes) ? tensor.limit - bytes : 0;
    }
    return tensor;
}

// Copies once, or once for each round of loop mode.
template <typename Copy>
void InLoops(Core& core, const Ref& dst, const Ref& src, Copy copy)
{
    const bool inward = src.memory == Memory::GM && dst.memory == Memory::UB;
    const bool outward = src.memory == Memory::UB && dst.memory == Memory::GM;
    const CopyLoops& loops = inward ? core.registers.loopsIn : core.registers.loopsOut;
    if (!(inward || outward) || !loops.IsOn()) {
        return copy(dst, src);
    }
    for (int64_t outer = 0; outer < loops.outer.count; ++outer) {
        for (int64_t inner = 0; inner < loops.inner.count; ++inner) {
            copy(Advanced(dst, outer * loops.outer.dstStride + inner * loops.inner.dstStride),
                 Advanced(src, outer * loops.outer.srcStride + inner * loops.inner.srcStride));
        }
    }
}

void CompactIn(Core& core, const Ref& dst, const Ref& src, const Bursts& bursts, const Padding& padding)
{
    const int64_t data = bursts.count * bursts.bytes;
    const Span rest{data, RoundUp(data, kBlockBytes) - data};
    if (rest.bytes != 0) {
        Fill(core.Write(PIPE_MTE2, dst, rest), rest.bytes, padding.given ? padding.value : core.registers.padding, SizeOf(dst.type));
    }
    core.Move(PIPE_MTE2, dst, {0, bursts.bytes, bursts.count, bursts.bytes}, src,
              {0, bursts.bytes, bursts.count, bursts.bytes + bursts.srcGap});
}

void PadIn(Core& core, const Ref& dst, const Ref& src, const Bursts& bursts, const Padding& padding)
{
    core.RequireRange("leftPadding, in bytes,", padding.leftBytes, 0, kBlockBytes);
    core.RequireRange("rightPadding, in bytes,", padding.rightBytes, 0, kBlockBytes);
    if (padding.given && padding.value != 0 && padding.leftBytes + padding.rightBytes != 0 && SizeOf(dst.type) == 8) {
        Report(core, rules::kWidePadding, "pads a 64-bit type with a value other than 0; pad with 0, or copy it as a 32-bit type");
    }
    const int64_t data = padding.leftBytes + bursts.bytes;
    const int64_t whole = RoundUp(data + padding.rightBytes, kBlockBytes);
    const int64_t stride = whole + bursts.dstGap;
    uint8_t* rows = core.Write(PIPE_MTE2, dst, {0, whole != bursts.bytes ? whole : 0, bursts.count, stride});
    core.Move(PIPE_MTE2, dst, {padding.leftBytes, bursts.bytes, bursts.count, stride}, src,
              {0, bursts.bytes, bursts.count, bursts.bytes + bursts.srcGap});
    const int64_t size = SizeOf(dst.type);
    for (int64_t row = 0; whole != bursts.bytes && row < bursts.count; ++row) {
        Bits value = padding.given ? padding.value : core.registers.padding;
        // GMToUB非对齐数据搬运(DataCopyPad).md: with no padding asked for, a row's first element fills its last block.
        if (padding.leftBytes + padding.rightBytes == 0) {
            memcpy(&value, rows + row * stride, size);
            core.SetTaint(dst, {row * stride + data, whole - data}, core.TaintOf(dst, {row * stride, size}));
        }
        Fill(rows + row * stride, padding.leftBytes, value, size);
        Fill(rows + row * stride + data, whole - data, value, size);
    }
}

void CheckAddresses(Core& core, const Ref& dst, const Ref& src, const Bursts& bursts)
{
    const Ref& global = dst.memory == Memory::GM ? dst : src;
    const bool touchesUb = dst.memory == Memory::UB || src.memory == Memory::UB;
    if (global.memory == Memory::GM && touchesUb && global.address % SizeOf(global.type) != 0) {
        Report(core, rules::kGlobalAlignment, "the global address is %lu past a multiple of %ld, the size of %s; use DataCopyPad",
               global.address % SizeOf(global.type), SizeOf(global.type), NameOf(global.type));
    }
    const int64_t lead = int64_t(dst.address - src.address);
    if (dst.memory == src.memory && bursts.count == 1 && lead != 0 && lead < bursts.bytes && -lead < bursts.bytes) {
        Report(core, lead > 0 ? rules::kOverlapAhead : rules::kPartialOverlap,
               "dst at UB address %lu overlaps a part of src, at %lu; copy through another tensor", dst.address, src.address);
    }
}

// Gives the rows of dst that it wrote.
Span MoveBlocks(Core& core, pipe_t pipe, const Ref& dst, const Ref& src, const Bursts& bursts)
{
    core.RequireRange("blockCount", bursts.count, 0, kMostBursts);
    if (bursts.bytes % kBlockBytes != 0) {
        core.Breach(Rule::Alignment, "copies %ld bytes, which is not a multiple of 32, and the device would drop the last %ld; "
                                     "use DataCopyPad", bursts.bytes, bursts.bytes % kBlockBytes);
    }
    const int64_t bytes = bursts.bytes / kBlockBytes * kBlockBytes;
    CheckAddresses(core, dst, src, bursts);
    const Span to{0, bytes, bursts.count, bytes + bursts.dstGap};
    core.Move(pipe, dst, to, src, {0, bytes, bursts.count, bytes + bursts.srcGap});
    return to;
}

void RequireAtomicType(Core& core, DType type)
{
    core.RequireType(type, {DType::I8, DType::I16, DType::I32, DType::F16, DType::BF16, DType::F32});
}

}  // namespace

void Fill(void* dst, int64_t bytes, Bits value, int64_t valueBytes)
{
    for (int64_t width = valueBytes * 8; width < 64; width *= 2) {
        value = (value & ((1ull << width) - 1)) | value << width;
    }
    uint8_t* at = static_cast<uint8_t*>(dst);
    for (int64_t word = 0; word < bytes / 8; ++word) {
        memcpy(at + word * 8, &value, 8);
    }
    memcpy(at + bytes / 8 * 8, &value, bytes % 8);
}

bool AsksCube(const Core& core) { return core.state->conduct.matmuls != 0 && core.state->record->type == AscendC::AIV; }

void CopyL1ToUb(const Call& call, const Ref& dst, const Ref& src, const Bursts& bursts, int64_t subBlock)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIC)) {
        return;
    }
    core.RequireLocal(src, Memory::L1, "src");
    core.RequireLocal(dst, Memory::UB, "dst");
    RequireSubBlock(core, 1);
    ShareUb(core, subBlock, PIPE_MTE1, dst, MoveBlocks(core, PIPE_MTE1, dst, src, bursts));
}

void CopyBlocks(const Call& call, const Ref& dst, const Ref& src, const Bursts& bursts)
{
    Core& core = Enter(call);
    if (src.memory == Memory::L1 && dst.memory == Memory::UB && core.soc().arch == kArch950) {
        return CopyL1ToUb(call, dst, src, bursts, 0);
    }
    if (dst.memory == Memory::BIAS || dst.memory == Memory::FIXBUF) {
        return CopyToCubeTable(core, dst, src, bursts);
    }
    const Route& route = RouteOf(core, dst, src);
    const bool asked = src.memory == Memory::GM && dst.memory == Memory::L1 && AsksCube(core);
    if (!asked && !core.Runs(route.coreType)) {
        return;
    }
    if (src.memory == Memory::UB && dst.memory == Memory::L1) {
        return ShareL1(core, dst, MoveBlocks(core, route.pipe, dst, src, bursts));
    }
    InLoops(core, dst, src, [&](const Ref& to, const Ref& from) { MoveBlocks(core, route.pipe, to, from, bursts); });
}

void CopyPadded(const Call& call, const Ref& dst, const Ref& src, const Bursts& bursts, const Padding& padding)
{
    Core& core = Enter(call);
    const Route& route = RouteOf(core, dst, src);
    if (!core.Runs(route.coreType) || bursts.bytes == 0) {
        return;
    }
    core.RequireRange("blockCount", bursts.count, 0, kMostBursts);
    core.RequireRange("blockLen", bursts.bytes, 0, kMostPaddedBytes);
    if (bursts.count > 1 && (bursts.dstGap < 0 || bursts.srcGap < (src.memory == Memory::GM ? -bursts.bytes : 0))) {
        Report(core, rules::kPadGap, "the gaps are %ld bytes in src and %ld in dst; only a global src may step back, by blockLen at most",
               bursts.srcGap, bursts.dstGap);
    }
    if (bursts.bytes % SizeOf(dst.type) != 0) {
        Report(core, rules::kWholeElements, "blockLen is %ld bytes, which is no whole number of %s", bursts.bytes, NameOf(dst.type));
    }
    const int64_t srcStride = padding.compact ? bursts.bytes : RoundUp(bursts.bytes, kBlockBytes) + bursts.srcGap;
    InLoops(core, dst, src, [&](const Ref& to, const Ref& from) {
        if (src.memory == Memory::GM) {
            return (padding.compact ? CompactIn : PadIn)(core, to, from, bursts, padding);
        }
        core.Move(route.pipe, to, {0, bursts.bytes, bursts.count, bursts.bytes + bursts.dstGap}, from,
                  {0, bursts.bytes, bursts.count, srcStride});
    });
}

void SetPadding(const Call& call, Bits value) { Enter(call).registers.padding = value; }

void SetAtomic(const Call& call, Atomic operation, DType type)
{
    Core& core = Enter(call);
    RequireAtomicType(core, type);
    core.registers.atomic = operation;
    core.state->conduct.atomicSetBy = core.state->call;
    core.registers.atomicType = type;
}

void SetAtomicType(const Call& call, DType type)
{
    Core& core = Enter(call);
    RequireAtomicType(core, type);
    core.registers.atomicType = type;
}

void FillGlobal(const Call& call, const Ref& dst, uint64_t count, Bits value)
{
    Core& core = Enter(call);
    if (core.state->launch->request.shape.vectors == 0) {
        return Report(core, rules::kFillOnCube, "does nothing on a cube core, and this kernel has no other; clear the memory on the host");
    }
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    const int64_t bytes = count * SizeOf(dst.type);
    Fill(core.Write(PIPE_MTE3, dst, {0, bytes}), core.dry ? 0 : bytes, value, SizeOf(dst.type));
    if (bytes > 0) {
        Fill(&value, sizeof value, value, SizeOf(dst.type));
        NoteFill(core, value);
    }
    core.CountBytes(Memory::UB, Memory::GM, bytes);
    core.CountWork(PIPE_MTE3, CeilDiv(bytes, kBlockBytes));
    core.Order(PIPE_MTE3, PIPE_S);
}

}  // namespace opreg::host
