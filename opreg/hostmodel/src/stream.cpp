#include "stream.h"

#include <string.h>

#include "device_rules.h"
#include "state.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

uint64_t LowBits(int64_t count) { return count >= 64 ? ~0ull : count <= 0 ? 0 : (1ull << count) - 1; }

// Most pieces are one block, which the compiler copies without a call.
void CopyPiece(uint8_t* dst, const uint8_t* src, int64_t bytes)
{
    bytes == kBlockBytes ? memcpy(dst, src, kBlockBytes) : memcpy(dst, src, bytes);
}

void LoadMask(Registers& registers, const Lanes& lanes)
{
    const bool literal = lanes.kind == Lanes::Bitwise || registers.maskCounts;
    registers.mask[0] = literal ? lanes.low : LowBits(lanes.low);
    registers.mask[1] = literal ? lanes.high : LowBits(int64_t(lanes.low) - 64);
}

}  // namespace

Operand::Operand(const AscendC::TBuffAddr& address, DType type, int32_t inBlockStride, int32_t inRepeatStride)
    : ref(DescribeLocal(address, type)), kind(Tensor), blockStride(inBlockStride), repeatStride(inRepeatStride) {}

void SetMask(const Call& call, const Lanes& lanes) { LoadMask(Enter(call).registers, lanes); }

void SetMaskMode(const Call& call, bool counts)
{
    Core& core = Enter(call);
    core.registers.maskCounts = counts;
    core.state->conduct.counterSetBy = core.state->call;
}

Plan::Plan(Core& core, const Lanes& lanes, int widestBits)
    : width(widestBits <= 16 ? 128 : kRepeatBytes * 8 / widestBits), repeats(lanes.repeats), packed(lanes.kind == Lanes::Count)
{
    Registers& registers = core.registers;
    if (packed) {
        core.RequireRange("count", int64_t(lanes.low), 0, INT32_MAX);
        // The form with a count runs in counter mode, and leaves the mask at its default.
        registers.maskCounts = false;
        registers.mask[0] = registers.mask[1] = ~0ull;
        total = lanes.low;
    } else if (lanes.kind != Lanes::Register) {
        if (lanes.kind == Lanes::Leading && !registers.maskCounts) {
            core.RequireRange("mask", int64_t(lanes.low), 0, 128);
            if (int64_t(lanes.low) > width) {
                Report(core, rules::kMaskRange, "mask is %lu, and a repeat of this type has %d elements; the rest are left out", lanes.low, width);
            }
        }
        LoadMask(registers, lanes);
    }
    if (registers.maskCounts) {
        total = uint32_t(registers.mask[0]);
    }
    if (total >= 0) {
        repeats = CeilDiv(total, width);
        return;
    }
    core.RequireRange("repeatTime", repeats, 0, INT32_MAX);
    const unsigned __int128 mask = (unsigned __int128)registers.mask[1] << 64 | registers.mask[0];
    if ((mask & (mask + 1)) == 0) {
        const int32_t count = __builtin_popcountll(registers.mask[0]) + __builtin_popcountll(registers.mask[1]);
        runs[0] = {0, count < width ? count : width};
        runCount = count != 0;
    }
    for (int32_t lane = 0; (mask & (mask + 1)) != 0 && lane < width; ++lane) {
        if (mask >> lane & 1) {
            if (lane == 0 || !(mask >> (lane - 1) & 1)) {
                runs[runCount++] = {lane, 0};
            }
            ++runs[runCount - 1].count;
        }
    }
    if (runCount == 0) {
        repeats = 0;
    } else if (runs[0].first == 0 && runCount == 1 && (runs[0].count == width || repeats == 1)) {
        total = repeats * runs[0].count;
    }
}

Stream::Stream(Core& core, const Plan& plan, const Operand& operand, const char* name)
    : ref(operand.ref), kind(operand.kind), bits(BitsIn(ref.type)), core_(core), plan_(plan),
      blockBytes_(operand.blockStride * kBlockBytes),
      repeatBytes_(plan.packed ? plan.width * bits / 8 : operand.repeatStride * kBlockBytes)
{
    if (kind == Operand::Tensor) {
        core.RequireLocal(ref, Memory::UB, name);
        data = core.Data(ref);
        contiguous = plan.total >= 0 && blockBytes_ == kBlockBytes && (plan.repeats <= 1 || repeatBytes_ == plan.width * bits / 8);
    }
}

// Visits each unbroken piece of a repeat: its offset in the tensor, its offset in a packed repeat, and its length.
template <typename F>
void Stream::ForPieces(int64_t repeat, F visit) const
{
    plan_.ForRuns(repeat, [&](int32_t first, int32_t count) {
        const int64_t end = CeilDiv((first + count) * bits, 8);
        for (int64_t byte = first * bits / 8; byte < end;) {
            const int64_t blockEnd = byte / kBlockBytes * kBlockBytes + kBlockBytes;
            const int64_t stop = blockBytes_ == kBlockBytes || blockEnd > end ? end : blockEnd;
            visit(repeat * repeatBytes_ + byte / kBlockBytes * blockBytes_ + byte % kBlockBytes, byte, stop - byte);
            byte = stop;
        }
    });
}

template <typename F>
void Stream::ForSpans(F visit) const
{
    if (contiguous) {
        return visit(Span{0, CeilDiv(plan_.total * bits, 8)});
    }
    const int64_t whole = plan_.total >= 0 ? plan_.total / plan_.width : plan_.repeats;
    int64_t lastOffset = -1, lastBytes = 0;
    if (whole > 0) {
        ForPieces(0, [&](int64_t offset, int64_t, int64_t bytes) {
            if (offset != lastOffset || bytes > lastBytes) {
                visit(Span{lastOffset = offset, lastBytes = bytes, whole, repeatBytes_});
            }
        });
    }
    if (whole < plan_.repeats) {
        ForPieces(whole, [&](int64_t offset, int64_t, int64_t bytes) { visit(Span{offset, bytes}); });
    }
}

void Stream::Time(bool writes) const
{
    if (core_.timeline != nullptr && plan_.repeats > 0) {
        const int64_t lanes = plan_.total >= 0 ? plan_.total : plan_.runs[plan_.runCount - 1].first + plan_.runs[plan_.runCount - 1].count;
        const int16_t blocks = CeilDiv((lanes < plan_.width ? lanes : plan_.width) * bits, 8 * kBlockBytes);
        core_.timeline->AddWalk({int32_t(ref.address / kBlockBytes), int32_t(blockBytes_ / kBlockBytes),
                                 int32_t(repeatBytes_ / kBlockBytes), blocks, writes}, plan_.repeats);
    }
}

void Stream::Read()
{
    if (kind == Operand::Tensor) {
        ForSpans([&](const Span& span) {
            core_.Read(PIPE_V, ref, span);
            tainted = tainted || core_.TaintOf(ref, span) != 0;
        });
        Time(false);
    }
}

void Stream::RequireInBounds() const
{
    if (kind == Operand::Tensor) {
        ForSpans([&](const Span& span) { core_.TaintOf(ref, span); });
    }
}

void Stream::Write(bool keepTaint)
{
    ForSpans([&](const Span& span) { keepTaint ? core_.Accumulate(PIPE_V, ref, span) : core_.Write(PIPE_V, ref, span); });
    Time(true);
}

void Stream::Gather(int64_t repeat, uint8_t* buffer) const
{
    if (kind == Operand::Tensor) {
        ForPieces(repeat, [&](int64_t offset, int64_t packed, int64_t bytes) { CopyPiece(buffer + packed, data + offset, bytes); });
    }
}

const uint8_t* Stream::Fetch(int64_t repeat, uint8_t* buffer) const
{
    if (kind == Operand::Tensor && blockBytes_ == kBlockBytes && (repeat + 1) * plan_.width <= plan_.total) {
        return data + repeat * repeatBytes_;
    }
    Gather(repeat, buffer);
    return buffer;
}

void Stream::Scatter(int64_t repeat, const uint8_t* buffer) const
{
    ForPieces(repeat, [&](int64_t offset, int64_t packed, int64_t bytes) { CopyPiece(data + offset, buffer + packed, bytes); });
}

Taint Stream::TaintAt(int64_t repeat, int32_t lane) const
{
    return tainted ? core_.TaintOf(ref, {Offset(repeat, lane), CeilDiv(bits, 8)}) : 0;
}

void Stream::SetTaintAt(int64_t repeat, int32_t lane, Taint taint) const
{
    core_.SetTaint(ref, {Offset(repeat, lane), CeilDiv(bits, 8)}, taint);
}

bool Stream::Disturbs(const Stream& source) const
{
    const bool inPlace = data == source.data && bits == source.bits;
    return source.kind == Operand::Tensor && !inPlace && data < source.data + CeilDiv(plan_.total * source.bits, 8) &&
           source.data < data + CeilDiv(plan_.total * bits, 8);
}

}  // namespace opreg::host
