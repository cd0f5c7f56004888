// Copies into L1 that change the layout, and loads from L1 into L0A, L0B and the tables.
#include <string.h>

#include "fractals.h"
#include "state.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

constexpr int64_t kMostRows = 16384;

template <typename T>
inline void Turn(uint8_t* dst, const uint8_t* src)
{
    constexpr int kC0 = kBlockBytes / sizeof(T);
    T from[kC0][kFractalRows], to[kFractalRows][kC0];
    memcpy(from, src, kFractalBytes);
    for (int row = 0; row < kFractalRows; ++row) {
        for (int column = 0; column < kC0; ++column) {
            to[row][column] = from[column][row];
        }
    }
    memcpy(dst, to, kFractalBytes);
}

// Source rows C0 * j onwards and columns 16 * i onwards: two fractals of bytes or of floats, one of halves.
Strip ReadStrip(Core& core, const Fractals& src, int64_t i, int64_t j)
{
    const int64_t size = SizeOf(src.tensor.type), c0 = C0Of(src.tensor.type);
    const int64_t width = kFractalRows * size, piece = width < kBlockBytes ? width : kBlockBytes;
    const int64_t height = c0 < kFractalRows ? c0 : kFractalRows;
    Strip strip;
    for (int64_t top = 0; top < c0; top += height) {
        for (int64_t left = 0; left < width; left += piece) {
            const int64_t row = j * c0 + top, byte = i * width + left;
            const int64_t start = src.Offset(row / kFractalRows, byte / kBlockBytes) + row % kFractalRows * kBlockBytes;
            const Span rows{start, height * kBlockBytes};
            const uint8_t* from = core.Read(PIPE_MTE1, src.tensor, rows) + byte % kBlockBytes;
            const bool tainted = core.TaintOf(src.tensor, rows) != 0;
            for (int64_t r = 0; r < height; ++r) {
                uint8_t* to = strip.bytes + (top + r) * width + left;
                piece == kBlockBytes ? memcpy(to, from + r * kBlockBytes, 32) : memcpy(to, from + r * kBlockBytes, 16);
                if (tainted) {
                    const int64_t own = start + r * kBlockBytes + byte % kBlockBytes;
                    strip.Mark(top + r, left / size, FindTainted(core, src.tensor, own, piece));
                }
            }
        }
    }
    return strip;
}

// The same strip of a 4-bit type, 64 rows of 8 bytes, turned into one fractal of `dst`.
void TurnNibbles(Core& core, const Ref& dst, int64_t offset, const Fractals& src, int64_t i, int64_t j)
{
    constexpr int64_t kC0 = 2 * kBlockBytes, kWidth = kFractalRows / 2;
    uint8_t turned[kFractalBytes] = {};
    Taint taints[kBlockBytes] = {};
    for (int64_t term = 0; term < kC0; ++term) {
        const int64_t row = j * kC0 + term, byte = i * kWidth;
        const int64_t start = src.Offset(row / kFractalRows, byte / kBlockBytes) + row % kFractalRows * kBlockBytes;
        const Span own{start + byte % kBlockBytes, kWidth};
        const uint8_t* from = core.Read(PIPE_MTE1, src.tensor, own);
        for (int64_t column = 0; column < kFractalRows; ++column) {
            turned[column * kBlockBytes + term / 2] |= (from[column / 2] >> column % 2 * 4 & 0xf) << term % 2 * 4;
        }
        taints[term / 2] = taints[term / 2] != 0 ? taints[term / 2] : core.TaintOf(src.tensor, own);
    }
    memcpy(core.Write(PIPE_MTE1, dst, {offset, kFractalBytes}), turned, kFractalBytes);
    for (int64_t pair = 0; pair < kBlockBytes; ++pair) {
        if (taints[pair] != 0) {
            core.SetTaint(dst, {offset + pair, 1, kFractalRows, kBlockBytes}, taints[pair]);
        }
    }
}

// For a dry run: `rows` x `units` fractals in as few spans as cover them exactly.
void TouchFractals(Core& core, const Fractals& place, int64_t rows, int64_t units, bool writes)
{
    const bool byRows = place.across == 1 || units == 1;
    const bool whole = byRows || place.down == 1;
    for (int64_t j = 0; j < (whole ? 1 : units); ++j) {
        const Span span = !whole   ? Span{place.Offset(0, j), kFractalBytes, rows, place.down * kFractalBytes}
                          : byRows ? Span{place.Offset(0, 0), units * kFractalBytes, rows, place.down * kFractalBytes}
                                   : Span{place.Offset(0, 0), rows * kFractalBytes, units, place.across * kFractalBytes};
        writes ? core.Write(PIPE_MTE1, place.tensor, span) : core.Read(PIPE_MTE1, place.tensor, span);
    }
}

// A square is two fractals of bytes, one above the other, or two of floats, side by side. Of int4b_t it is four.
// The source's start and stride count `unit` fractals, and those of a square are `srcApart` apart.
void TurnSquares(Core& core, const Ref& dst, const Ref& src, const AscendC::LoadData2dTransposeParams& p, int64_t unit,
                 int64_t srcApart)
{
    const int64_t c0 = C0Of(src.type), rows = CeilDiv(c0, kFractalRows), units = CeilDiv(kFractalRows, c0);
    const int64_t stride = p.addrMode != 0 ? -p.srcStride : p.srcStride, apart = p.dstFracGap + 1;
    for (int64_t repeat = 0; repeat < p.repeatTimes; ++repeat) {
        MoveFractals(core, {dst, repeat * (p.dstGap + 1), apart, apart},
                     {src, (p.startIndex + repeat * stride) * unit, srcApart, srcApart}, rows, units, true);
    }
}

}  // namespace

bool BeginLoad(Core& core, const Ref& dst, const Ref& src)
{
    if (!core.Runs(AscendC::AIC)) {
        return false;
    }
    if (src.memory != Memory::GM) {
        core.RequireLocal(src, Memory::L1, "src");
        // Loads land in order: where a matrix ends in half a square, CATLASS and CANN's samples let the next
        // load overwrite the spare fractal, with no barrier.
        core.OrderFreely(PIPE_MTE1, PIPE_MTE1);
    }
    if (src.memory == Memory::GM && dst.memory == Memory::L1) {
        core.RequireLocal(dst, Memory::L1, "dst");
    } else {
        core.RequireLocal(dst, dst.memory == Memory::L0B ? Memory::L0B : Memory::L0A, "dst", kFractalBytes);
    }
    return true;
}

Tainted FindTainted(Core& core, const Ref& tensor, int64_t offset, int64_t bytes)
{
    const int64_t size = SizeOf(tensor.type);
    Tainted found{0, core.TaintOf(tensor, {offset, bytes})};
    for (int64_t element = 0; found.taint != 0 && element * size < bytes; ++element) {
        found.elements |= uint32_t{core.TaintOf(tensor, {offset + element * size, size}) != 0} << element;
    }
    return found;
}

void SetTainted(Core& core, const Ref& tensor, int64_t offset, Tainted found)
{
    const int64_t size = SizeOf(tensor.type), count = kBlockBytes / size;
    for (int64_t first = 0, end = 0; found.elements != 0 && first < count; first = end + 1) {
        for (end = first; end < count && (found.elements >> end & 1); ++end) {
        }
        core.SetTaint(tensor, {offset + first * size, (end - first) * size}, found.taint);
    }
}

void StoreTurned(Core& core, const Ref& dst, int64_t offset, const Strip& strip)
{
    const int64_t size = SizeOf(dst.type);
    uint8_t* to = core.Write(PIPE_MTE1, dst, {offset, kFractalBytes});
    (size == 1 ? Turn<uint8_t> : size == 2 ? Turn<uint16_t> : Turn<uint32_t>)(to, strip.bytes);
    for (int64_t row = 0; row < kFractalRows; ++row) {
        SetTainted(core, dst, offset + row * kBlockBytes, strip.columns[row]);
    }
}

void CountLoad(Core& core, const Ref& dst, int64_t fractals)
{
    core.CountBytes(Memory::L1, dst.memory, fractals * kFractalBytes);
    core.CountWork(PIPE_MTE1, fractals * kFractalRows);
}

Fractals OperandLayout(const Core& core, const Ref& tensor, int64_t rows, int64_t units)
{
    const bool zz = tensor.memory == Memory::L0A && core.soc().arch != kArch950;
    return zz ? Fractals{tensor, 0, units, 1} : Fractals{tensor, 0, 1, rows};
}

void MoveFractals(Core& core, const Fractals& dst, const Fractals& src, int64_t rows, int64_t units, bool transpose)
{
    if (core.dry && src.tensor.memory == Memory::L1) {
        const int64_t c0 = C0Of(src.tensor.type);
        TouchFractals(core, src, transpose ? CeilDiv(units * c0, kFractalRows) : rows,
                      transpose ? CeilDiv(rows * kFractalRows, c0) : units, false);
        TouchFractals(core, dst, rows, units, true);
        return CountLoad(core, dst.tensor, rows * units);
    }
    if (!transpose) {
        const pipe_t pipe = src.tensor.memory == Memory::GM ? PIPE_MTE2 : PIPE_MTE1;
        for (int64_t j = 0; j < units; ++j) {
            core.Move(pipe, dst.tensor, {dst.Offset(0, j), kFractalBytes, rows, dst.down * kFractalBytes}, src.tensor,
                      {src.Offset(0, j), kFractalBytes, rows, src.down * kFractalBytes});
        }
        return;
    }
    core.RequireLocal(src.tensor, Memory::L1, "the source of a transposing load");
    const bool turnsNibbles = dst.tensor.memory == Memory::L0B || IsFp4(src.tensor.type);
    core.RequireRange("the bits of a transposed element", BitsIn(src.tensor.type), turnsNibbles ? 4 : 8, 32);
    for (int64_t j = 0; j < units; ++j) {
        for (int64_t i = 0; i < rows; ++i) {
            if (BitsIn(src.tensor.type) == 4) {
                TurnNibbles(core, dst.tensor, dst.Offset(i, j), src, i, j);
            } else {
                StoreTurned(core, dst.tensor, dst.Offset(i, j), ReadStrip(core, src, i, j));
            }
        }
    }
    CountLoad(core, dst.tensor, rows * units);
}

void CopyToNz(const Call& call, const Ref& dst, const Ref& src, const ToNz& p)
{
    Core& core = Enter(call);
    if ((AsksCube(core) || core.Runs(AscendC::AIC)) && p.matrices != 0 && p.rows != 0 && p.columns != 0) {
        StoreAsNz(core, PIPE_MTE2, dst, src, p);
    }
}

void StoreAsNz(Core& core, pipe_t pipe, const Ref& dst, const Ref& src, const ToNz& p)
{
    core.RequireLocal(dst, Memory::L1, "dst");
    core.RequireRange("ndNum", p.matrices, 0, 4095);
    core.RequireRange("nValue", p.rows, 0, kMostRows);
    const int64_t size = SizeOf(dst.type), bytes = p.columns * size, units = CeilDiv(bytes, kBlockBytes);
    core.RequireRange("dstNzC0Stride", p.dstColumn, units > 1, kMostRows);
    core.RequireRange("dstNzNStride", p.dstRow, p.rows > 1, kMostRows);
    for (int64_t matrix = 0; matrix < p.matrices; ++matrix) {
        const int64_t start = matrix * p.srcMatrix * size;
        const Span source = p.srcColumn == 1 ? Span{start, bytes, p.rows, p.srcRow * size}
                                             : Span{start, p.rows * size, p.columns, p.srcColumn * size};
        const uint8_t* from = core.Read(pipe, src, source);
        if (core.timeline != nullptr && units > 1) {
            core.timeline->AddToNz();
        }
        const bool tainted = core.TaintOf(src, source) != 0;
        const bool atOnce = core.dry && p.dstRow == 1;
        if (atOnce) {
            core.Write(pipe, dst, {matrix * p.dstMatrix * size, p.rows * kBlockBytes, units, p.dstColumn * kBlockBytes});
        }
        for (int64_t unit = 0; !atOnce && unit < units; ++unit) {
            const Span target{matrix * p.dstMatrix * size + unit * p.dstColumn * kBlockBytes, kBlockBytes, p.rows,
                              p.dstRow * kBlockBytes};
            uint8_t* to = core.Write(pipe, dst, target);
            const int64_t held = unit + 1 < units ? kBlockBytes : bytes - unit * kBlockBytes;
            for (int64_t row = 0; !core.dry && row < p.rows; ++row, to += target.stride) {
                const int64_t first = row * p.srcRow * size + unit * kBlockBytes * p.srcColumn;
                if (held == kBlockBytes && p.srcColumn == 1) {
                    memcpy(to, from + first, kBlockBytes);
                } else {
                    memset(to, 0, kBlockBytes);
                    for (int64_t at = 0; at < held; at += size) {
                        memcpy(to + at, from + first + at * p.srcColumn, size);
                    }
                }
                if (tainted) {
                    const Taint taint = core.TaintOf(src, {start + first, size, held / size, p.srcColumn * size});
                    core.SetTaint(dst, {target.offset + row * target.stride, held}, taint);
                }
            }
        }
    }
    core.CountBytes(src.memory, Memory::L1, p.matrices * p.rows * bytes);
    core.CountWork(pipe, p.matrices * p.rows * units);
}

void FillBiasTable(Core& core, const Ref& dst, int64_t to, const Ref& src, int64_t from, int64_t count)
{
    const int64_t size = SizeOf(src.type);
    const uint8_t* biases = core.Read(PIPE_MTE1, src, {from, count * size});
    Convert(core.Write(PIPE_MTE1, dst, {to, count * 4}), dst.type, biases, src.type, count);
    const bool tainted = core.TaintOf(src, {from, count * size}) != 0;
    for (int64_t index = 0; tainted && index < count; ++index) {
        core.SetTaint(dst, {to + index * 4, 4}, core.TaintOf(src, {from + index * size, size}));
    }
    core.CountBytes(Memory::L1, Memory::BIAS, count * size);
    core.CountWork(PIPE_MTE1, CeilDiv(count * size, kBlockBytes));
}

// The bursts arrive in units of 32 bytes, and the tables' units are larger.
void CopyToCubeTable(Core& core, const Ref& dst, const Ref& src, const Bursts& bursts)
{
    if (!core.Runs(AscendC::AIC)) {
        return;
    }
    const bool bias = dst.memory == Memory::BIAS;
    const int64_t factor = (bias ? 2 : 4) / (core.soc().arch == kArch950 ? 2 : 1);
    const int64_t bytes = bursts.bytes * factor, gap = bursts.dstGap * factor;
    core.RequireLocal(src, Memory::L1, "src");
    core.RequireLocal(dst, dst.memory, "dst", bias ? 64 : 128);
    if (!bias) {
        return core.Move(PIPE_FIX, dst, {0, bytes, bursts.count, bytes + gap}, src, {0, bytes, bursts.count, bytes + bursts.srcGap});
    }
    core.RequireType(dst.type, {DType::F32, DType::I32});
    const int64_t count = bytes / SizeOf(src.type);
    for (int64_t burst = 0; burst < bursts.count; ++burst) {
        FillBiasTable(core, dst, burst * (count * 4 + gap), src, burst * (bytes + bursts.srcGap), count);
    }
}

void LoadFractals(const Call& call, const Ref& dst, const Ref& src, const AscendC::LoadData2DParams& p)
{
    Core& core = Enter(call);
    if (!BeginLoad(core, dst, src)) {
        return;
    }
    const int64_t stride = p.addrMode != 0 ? -p.srcStride : p.srcStride;
    if (!p.ifTranspose) {
        return MoveFractals(core, {dst, 0, p.dstGap + 1, 0}, {src, p.startIndex, stride, 0}, p.repeatTimes, 1, false);
    }
    if (SizeOf(src.type) != 2) {
        core.Fault(Rule::Unsupported, "ifTranspose turns only 16-bit types, not %s; use LoadDataWithTranspose", NameOf(src.type));
    }
    MoveFractals(core, {dst, 0, p.dstGap + 1, 0}, {src, p.startIndex, 0, stride}, p.repeatTimes, 1, true);
}

void LoadTile(const Call& call, const Ref& dst, const Ref& src, const AscendC::LoadData2DParamsV2& p)
{
    Core& core = Enter(call);
    if (!BeginLoad(core, dst, src)) {
        return;
    }
    if (core.soc().arch != kArch950) {
        core.Fault(Rule::Unsupported, "%s takes LoadData2DParams, not LoadData2DParamsV2", core.soc().name);
    }
    core.RequireRange("mStep", p.mStep, 0, 255);
    core.RequireRange("kStep", p.kStep, 0, 255);
    const Fractals to{dst, 0, 1, p.dstStride};
    const Fractals from{src, p.mStartPosition + int64_t{p.kStartPosition} * p.srcStride, 1, p.srcStride};
    const int64_t c0 = C0Of(src.type);
    if (!p.ifTranspose) {
        return MoveFractals(core, to, from, p.mStep, p.kStep, false);
    }
    if (p.mStep * kFractalRows % c0 != 0 || p.kStep * c0 % kFractalRows != 0) {
        core.Fault(Rule::Alignment, "turns %s in squares of several fractals, so %s must be %s", NameOf(src.type),
                   c0 > kFractalRows ? "mStep" : "kStep", BitsIn(src.type) == 4 ? "a multiple of 4" : "even");
    }
    MoveFractals(core, to, from, p.kStep * c0 / kFractalRows, p.mStep * kFractalRows / c0, true);
}

void LoadSquares(const Call& call, const Ref& dst, const Ref& src, const AscendC::LoadData2dTransposeParams& p)
{
    Core& core = Enter(call);
    if (BeginLoad(core, dst, src)) {
        const int64_t c0 = C0Of(src.type);
        TurnSquares(core, dst, src, p, CeilDiv(c0, kFractalRows) * CeilDiv(kFractalRows, c0), 1);
    }
}

void LoadSpreadSquares(const Call& call, const Ref& dst, const Ref& src, const AscendC::LoadData2dTransposeParamsV2& p)
{
    Core& core = Enter(call);
    if (BeginLoad(core, dst, src)) {
        core.RequireLocal(dst, Memory::L0B, "dst", kFractalBytes);
        TurnSquares(core, dst, src, p, 1, p.srcFracGap + 1);
    }
}

void FillCube(const Call& call, const Ref& dst, int64_t repeats, int64_t blocks, int64_t gap, Bits value)
{
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIC)) {
        return;
    }
    const bool inL0 = dst.memory == Memory::L0A || dst.memory == Memory::L0B;
    const int64_t unit = inL0 ? kFractalBytes : kBlockBytes;
    const pipe_t pipe = inL0 ? PIPE_MTE1 : PIPE_MTE2;
    core.RequireLocal(dst, inL0 ? dst.memory : Memory::L1, "dst", unit);
    const Span span{0, blocks * unit, repeats, (blocks + gap) * unit};
    uint8_t* to = core.Write(pipe, dst, span);
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        Fill(to + repeat * span.stride, span.bytes, value, SizeOf(dst.type));
    }
    core.CountWork(pipe, repeats * span.bytes / kBlockBytes);
}

}  // namespace opreg::host
