// Transpose and TransDataTo5HD.
#include "parts/gather/transpose.h"

#include "shuffle.h"

namespace opreg::host {
namespace {

using AscendC::TransDataTo5HDParams;
using AscendC::TransposeType;
using D = DType;

constexpr int64_t kSide = AscendC::NCHW_CONV_ADDR_LIST_SIZE;

void RequireMovable(Core& core, DType type)
{
    const bool newer = type == D::BF16 || type == D::E4M3 || type == D::E5M2 || type == D::E8M0;
    if (!newer || core.soc().arch != kArch950) {
        core.RequireType(type, {D::I8, D::U8, D::I16, D::U16, D::F16, D::I32, D::U32, D::F32});
    }
}

// [images, rows, columns] becomes [images, columns, rows].
void Swap(Core& core, const Ref& dst, const Ref& src, int64_t images, int64_t rows, int64_t columns)
{
    const int64_t size = SizeOf(src.type);
    const int64_t count = images * rows * columns;
    const bool tainted = ReadVector(core, src, {0, count * size}) != 0;
    uint32_t* addresses = ScratchArray<uint32_t>(core, count);
    for (int64_t image = 0, i = 0; image < images; ++image) {
        for (int64_t column = 0; column < columns; ++column) {
            for (int64_t row = 0; row < rows; ++row) {
                addresses[i++] = src.address + ((image * rows + row) * columns + column) * size;
            }
        }
    }
    Shuffle(core, addresses, count, size, tainted).Put(dst, 0, 0, count);
    core.CountWork(PIPE_V, CeilDiv(count * size, kBlockBytes));
}

// Element j of the 16 source blocks becomes a row of 16: half a block of 8-bit types, or two blocks of 32-bit types.
void SwapBlocks(Core& core, const Ref* dst, const Ref* src, const TransDataTo5HDParams& params)
{
    RequireMovable(core, src[0].type);
    for (int64_t i = 0; i < kSide; ++i) {
        core.RequireLocal(dst[i], Memory::UB, "a block of dstList");
        core.RequireLocal(src[i], Memory::UB, "a block of srcList");
    }
    const int64_t size = SizeOf(src[0].type);
    const int64_t perBlock = size == 4 ? 8 : kSide;
    const int64_t srcHalf = size == 1 && params.srcHighHalf ? kSide : 0;
    const int64_t dstHalf = size == 1 && params.dstHighHalf ? kSide : 0;
    for (int64_t repeat = 0; repeat < params.repeatTimes; ++repeat) {
        // A single repeat starts one stride in, as the hardware does.
        const int64_t strides = params.repeatTimes == 1 ? 1 : repeat;
        const int64_t from = strides * params.srcRepStride * kBlockBytes + srcHalf;
        uint32_t addresses[kSide * kSide];
        bool tainted = false;
        for (int64_t i = 0; i < kSide; ++i) {
            tainted |= ReadVector(core, src[i], {from, perBlock * size}) != 0;
            for (int64_t j = 0; j < perBlock; ++j) {
                addresses[j * kSide + i] = src[i].address + from + j * size;
            }
        }
        const Shuffle swapped(core, addresses, perBlock * kSide, size, tainted);
        for (int64_t i = 0; i < kSide; ++i) {
            swapped.Put(dst[i], strides * params.dstRepStride * kBlockBytes + dstHalf, i * perBlock, perBlock);
        }
    }
    core.CountWork(PIPE_V, params.repeatTimes * kSide);
}

void SwapAddressed(Core& core, DType type, const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& params)
{
    Ref to[kSide];
    Ref from[kSide];
    for (int64_t i = 0; i < kSide; ++i) {
        to[i] = core.LocalAt(dst[i], type);
        from[i] = core.LocalAt(src[i], type);
    }
    SwapBlocks(core, to, from, params);
}

const uint64_t* ReadAddresses(Core& core, const Ref& list, const char* operand)
{
    core.RequireLocal(list, Memory::UB, operand);
    const uint8_t* addresses = core.Read(PIPE_V, list, {0, kSide * 8});
    core.RequireWritten(list, {0, kSide * 8}, operand);
    return reinterpret_cast<const uint64_t*>(addresses);
}

}  // namespace

void TransposeImages(const Call& call, const Ref& dst, const Ref& src, const Ref& spare, const AscendC::TransposeParamsExt& params)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV) || params.transposeType == TransposeType::TRANSPOSE_TYPE_NONE) {
        return;
    }
    core.RequireLocal(dst, Memory::UB, "dst");
    core.RequireLocal(src, Memory::UB, "src");
    if (params.transposeType == TransposeType::TRANSPOSE_ND2ND_B16) {
        core.RequireType(src.type, {D::I16, D::U16, D::F16});
        core.RequireRange("hSize", params.hSize, kSide, kSide);
        core.RequireRange("wSize", params.wSize, kSide, kSide);
        return Swap(core, dst, src, 1, kSide, kSide);
    }
    const bool channelsLast = params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC;
    if (!channelsLast && params.transposeType != TransposeType::TRANSPOSE_NHWC2NCHW) {
        core.Fault(Rule::Unsupported, "takes only TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC and TRANSPOSE_NHWC2NCHW");
    }
    RequireMovable(core, src.type);
    const int64_t size = SizeOf(src.type);
    const int64_t channels = params.cSize;
    const int64_t pixels = int64_t{params.hSize} * params.wSize;
    const int64_t bytes = params.nSize * channels * pixels * size;
    if (Overlap(dst.address, bytes, src.address, bytes)) {
        core.Fault(Rule::Usage, "dst overlaps src");
    }
    // With one channel it is a plain copy.
    if (bytes > 0 && channels > 1) {
        core.RequireRange("cSize", channels, 0, 4095);
        core.RequireRange("hSize * wSize", pixels, 0, 4095);
        if (pixels * size % kBlockBytes != 0) {
            core.Fault(Rule::Alignment, "hSize * wSize comes to %ld bytes, which is not a multiple of 32", pixels * size);
        }
        const int64_t fractals = channelsLast ? channels + 2 : 2 * channels + 1;
        Clobber(core, spare, fractals * (size == 1 ? 2 : 1) * kSide * kBlockBytes, "sharedTmpBuffer");
    }
    Swap(core, dst, src, params.nSize, channelsLast ? channels : pixels, channelsLast ? pixels : channels);
}

void TransposeBlocks(const Call& call, const Ref* dst, const Ref* src, const TransDataTo5HDParams& params)
{
    Core& core = Enter(call);
    if (core.Runs(AscendC::AIV)) {
        SwapBlocks(core, dst, src, params);
    }
}

void TransposeBlocks(const Call& call, DType type, const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& params)
{
    Core& core = Enter(call);
    if (core.Runs(AscendC::AIV)) {
        SwapAddressed(core, type, dst, src, params);
    }
}

void TransposeBlocks(const Call& call, DType type, const Ref& dst, const Ref& src, const TransDataTo5HDParams& params)
{
    Core& core = Enter(call);
    if (core.Runs(AscendC::AIV)) {
        SwapAddressed(core, type, ReadAddresses(core, dst, "dst"), ReadAddresses(core, src, "src"), params);
    }
}

}  // namespace opreg::host
