// Fixpipe: sums leave L0C, scaled, rounded and laid out on the way.
#include <math.h>
#include <string.h>

#include "fractals.h"
#include "state.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

using AscendC::CO2Layout;

constexpr int64_t kSide = kFractalRows;
constexpr int64_t kRowBytes = kSide * 4;

enum class Scales { None, One, PerColumn };

struct Mode {
    const char* name;
    DType from, to;  // Other: the same as the sums'; I8 stands for U8 too
    Scales scales;
    bool only950;
};

#define OPREG_SCALED(name, from, to, only950) \
    {#name, DType::from, DType::to, Scales::One, only950}, {"V" #name, DType::from, DType::to, Scales::PerColumn, only950}
// In the order of QuantMode_t.
constexpr Mode kModes[] = {
    {"NoQuant", DType::Other, DType::Other, Scales::None, false},
    {"F322F16", DType::F32, DType::F16, Scales::None, false},
    {"F322BF16", DType::F32, DType::BF16, Scales::None, false},
    OPREG_SCALED(DEQF16, I32, F16, false),
    OPREG_SCALED(REQ8, I32, I8, false),
    OPREG_SCALED(QF322B8_PRE, F32, I8, false),
    OPREG_SCALED(QS322BF16_PRE, I32, BF16, true),
    OPREG_SCALED(QF322F16_PRE, F32, F16, true),
    OPREG_SCALED(QF322BF16_PRE, F32, BF16, true),
    OPREG_SCALED(QF322F32_PRE, F32, F32, true),
    OPREG_SCALED(QF322FP8_PRE, F32, E4M3, true),
    OPREG_SCALED(QF322HIF8_PRE, F32, HIF8, true),
};
#undef OPREG_SCALED

bool Converts(const Mode& mode, DType from, DType to)
{
    return mode.from == DType::Other ? from == to : from == mode.from && (to == DType::U8 ? DType::I8 : to) == mode.to;
}

const Mode& ModeOf(Core& core, const Ref& dst, const Ref& src, QuantMode_t quant)
{
    const Mode& mode = kModes[quant];
    const bool is950 = core.soc().arch == kArch950;
    if (Converts(mode, src.type, dst.type) && (is950 || !mode.only950)) {
        return mode;
    }
    for (const Mode& other : kModes) {
        if (Converts(other, src.type, dst.type) && (is950 || !other.only950)) {
            core.Fault(Rule::Usage, "quantPre %s does not store %s as %s on %s; %s does", mode.name, NameOf(src.type),
                       NameOf(dst.type), core.soc().name, other.name);
        }
    }
    core.Fault(Rule::Unsupported, "cannot store %s as %s on %s", NameOf(src.type), NameOf(dst.type), core.soc().name);
}

// The low word is a float32 cut to 10 bits of fraction. Bits 37 to 45 hold an offset for 8-bit results, and on
// A2 and A3 bit 36 asks for an int32 to be shifted into an int16 first.
float Scaled(const uint8_t* sum, DType from, DType to, uint64_t scale, bool mayShift)
{
    float value;
    memcpy(&value, sum, 4);
    if (from == DType::I32) {
        int32_t whole = BitCast<int32_t>(value);
        if (mayShift && (scale >> 36 & 1)) {
            whole >>= (scale >> 32 & 15) + 1;
            whole = whole < INT16_MIN ? INT16_MIN : whole > INT16_MAX ? INT16_MAX : whole;
        }
        value = float(whole);
    }
    value *= BitCast<float>(uint32_t(scale) & 0xffffe000u);
    if (IsFloat(to)) {
        return value;
    }
    const float offset = float(int32_t((scale >> 37 & 0x1ff) ^ 0x100) - 0x100);
    return fminf(fmaxf(nearbyintf(value), -256), 255) + offset;
}

void AwaitUnitFlags(Core& core, const Ref& src, const Span& columns, uint8_t mode)
{
    core.RequireRange("a unitFlag that is not 0", mode, 2, 3);
    core.OrderFreely(PIPE_M, PIPE_FIX);
    if (core.timeline != nullptr) {
        core.timeline->Trail(PIPE_M, PIPE_FIX);
    }
    bool* flags = core.Extension<CubeState>().unitFlags;
    for (int64_t column = 0; column < columns.count; ++column) {
        const int64_t begin = src.address + columns.offset + column * columns.stride;
        for (int64_t at = begin; at < begin + columns.bytes && at < core.soc().l0c; at += kSumsFractalBytes) {
            if (!flags[at / kSumsFractalBytes]) {
                core.Fault(Rule::Deadlock, "waits for the unit flag of L0C address %ld, which no Mmad with unitFlag 3 has set", at);
            }
            flags[at / kSumsFractalBytes] = mode != 3;
        }
    }
}

// One matrix, as rows of `width` elements of the destination's type.
uint8_t* ReadMatrix(Core& core, const Ref& dst, const Ref& src, int64_t offset, const Drain& d, const Mode& mode,
                    const uint64_t* scales, int64_t width)
{
    const Span columns{offset, d.m * kRowBytes, width / kSide, d.srcStride * kRowBytes};
    if (d.unitFlag != 0) {
        AwaitUnitFlags(core, src, columns, d.unitFlag);
    }
    const uint8_t* from = core.Read(PIPE_FIX, src, columns);
    uint8_t* sums = core.Scratch(d.m * width * 4);
    if (core.dry) {
        return sums;
    }
    for (int64_t row = 0; row < d.m; ++row) {
        for (int64_t j = 0; j < columns.count; ++j) {
            memcpy(sums + (row * columns.count + j) * kRowBytes, from + j * columns.stride + row * kRowBytes, kRowBytes);
        }
    }
    for (int64_t i = 0; d.relu && i < d.m * width; ++i) {
        int32_t* bits = reinterpret_cast<int32_t*>(sums) + i;  // both types are negative by their top bit
        *bits = *bits < 0 ? 0 : *bits;
    }
    for (int64_t i = 0; mode.scales != Scales::None && i < d.m * width; ++i) {
        const uint64_t scale = scales != nullptr && i % width < d.n ? scales[i % width] : d.scale;
        const float value = Scaled(sums + i * 4, src.type, dst.type, scale, core.soc().arch != kArch950);
        memcpy(sums + i * 4, &value, 4);
    }
    const DType held = mode.scales != Scales::None ? DType::F32 : src.type;
    if (held == dst.type) {
        return sums;
    }
    uint8_t* results = core.Scratch(d.m * width * SizeOf(dst.type));
    Convert(results, dst.type, sums, held, d.m * width, dst.type == DType::HIF8 ? RoundMode::CAST_ROUND : RoundMode::CAST_RINT);
    return results;
}

// Stores columns `first` to `first + count` of every row, packed into `to`, with the taint of their sums.
void StoreColumns(Core& core, const Ref& dst, const Span& to, const uint8_t* matrix, int64_t width, int64_t first,
                  int64_t count, bool turned, const Ref& src, int64_t offset, const Drain& d, uint8_t* packed)
{
    const int64_t size = SizeOf(dst.type);
    for (int64_t row = 0; !core.dry && row < d.m; ++row) {
        const uint8_t* from = matrix + (row * width + first) * size;
        for (int64_t column = 0; turned && column < count; ++column) {
            memcpy(packed + (column * d.m + row) * size, from + column * size, size);
        }
        if (!turned) {
            memcpy(packed + row * count * size, from, count * size);
        }
    }
    core.Store(PIPE_FIX, dst, to, packed);
    for (int64_t column = first, run = 0; column < first + count; column += run) {
        run = kSide - column % kSide < first + count - column ? kSide - column % kSide : first + count - column;
        const int64_t start = offset + column / kSide * d.srcStride * kRowBytes + column % kSide * 4;
        if (core.TaintOf(src, {start, run * 4, d.m, kRowBytes}) == 0) {
            continue;
        }
        for (int64_t i = 0; i < d.m * run; ++i) {
            const int64_t row = i / run, at = column - first + i % run;
            if (const Taint taint = core.TaintOf(src, {start + row * kRowBytes + i % run * 4, 4})) {
                core.SetTaint(dst, {to.offset + (turned ? at * to.stride + row * size : row * to.stride + at * size), size}, taint);
            }
        }
    }
    if (d.toUb) {
        ShareUb(core, d.subBlock, PIPE_FIX, dst, to);
    }
    core.CountBytes(Memory::L0C, dst.memory, d.m * count * size);
    core.CountWork(PIPE_FIX, d.m * CeilDiv(count * size, kBlockBytes));
}

const uint64_t* ReadScales(Core& core, const Drain& d, const Mode& mode)
{
    if (mode.scales != Scales::PerColumn) {
        return nullptr;
    }
    if (d.scales == nullptr) {
        core.Fault(Rule::Usage, "quantPre %s needs a tensor of scales, one for each column", mode.name);
    }
    core.RequireLocal(*d.scales, d.scales->memory == Memory::FIXBUF ? Memory::FIXBUF : Memory::L1, "the tensor of scales");
    const uint8_t* scales = core.Read(PIPE_FIX, *d.scales, {0, d.n * 8});
    core.RequireWritten(*d.scales, {0, d.n * 8}, "a scale");
    return reinterpret_cast<const uint64_t*>(scales);
}

void DrainToUb(Core& core, const Ref& dst, const Ref& src, const Drain& d)
{
    RequireSubBlock(core, d.halves != 0 ? 1 : d.subBlock);
    core.RequireLocal(dst, Memory::UB, "dst");
    core.RequireRange("dualDstCtl", d.halves, 0, 2);
    if (d.layout != CO2Layout::NZ) {
        const bool turned = d.layout == CO2Layout::COLUMN_MAJOR;
        if (const int64_t bytes = d.dstStride * SizeOf(dst.type); bytes % kBlockBytes != 0 && (turned ? d.n : d.m) > 1) {
            core.Breach(Rule::Alignment, "rows are %ld bytes apart in UB, which is not a multiple of 32", bytes);
        }
    }
    if (d.halves == 0) {
        return StoreSums(core, dst, src, d);
    }
    if (d.layout == CO2Layout::COLUMN_MAJOR || d.quant != NoQuant || d.relu) {
        core.Fault(Rule::Unsupported, "dualDstCtl takes no columns, quantPre or ReLU");
    }
    const bool byRows = d.halves == 1;
    if (byRows ? d.m % 2 != 0 : d.n % (2 * kSide) != 0) {
        core.Fault(Rule::Alignment, "%s is %ld; to be halved, it must be a multiple of %d", byRows ? "mSize" : "nSize",
                   byRows ? d.m : d.n, byRows ? 2 : 32);
    }
    // The halves may share fractals, so the flags are taken once, for the whole.
    for (int64_t index = 0; d.unitFlag != 0 && index < (d.layout == CO2Layout::NZ ? 1 : d.matrices); ++index) {
        const Span columns{index * d.srcMatrix * kRowBytes, d.m * kRowBytes, CeilDiv(d.n, kSide), d.srcStride * kRowBytes};
        AwaitUnitFlags(core, src, columns, d.unitFlag);
    }
    Drain half = d;
    half.unitFlag = 0;
    (byRows ? half.m : half.n) /= 2;
    for (half.subBlock = 0; half.subBlock < 2; ++half.subBlock) {
        const int64_t rows = byRows ? half.m : half.n / kSide * d.srcStride;
        StoreSums(core, dst, Advanced(src, half.subBlock * rows * kSide), half);
    }
}

}  // namespace

void StoreSums(Core& core, const Ref& dst, const Ref& src, const Drain& d)
{
    core.RequireLocal(src, Memory::L0C, "src", kRowBytes);
    core.RequireType(src.type, {DType::F32, DType::I32});
    core.RequireRange("nSize", d.n, 0, 4095);
    core.RequireRange("dstStride", d.dstStride, 1, UINT32_MAX);
    const Mode& mode = ModeOf(core, dst, src, d.quant);
    const uint64_t* scales = ReadScales(core, d, mode);
    const int64_t size = SizeOf(dst.type), width = RoundUp(d.n, kSide);
    uint8_t* packed = core.Scratch(d.m * width * size);
    for (int64_t index = 0; index < (d.layout == CO2Layout::NZ ? 1 : d.matrices); ++index) {
        const int64_t from = index * d.srcMatrix * kRowBytes, to = index * d.dstMatrix * size, stride = d.dstStride * size;
        const uint8_t* matrix = ReadMatrix(core, dst, src, from, d, mode, scales, width);
        if (d.layout != CO2Layout::NZ) {
            const bool turned = d.layout == CO2Layout::COLUMN_MAJOR;
            const Span rows{to, (turned ? d.m : d.n) * size, turned ? d.n : d.m, stride};
            if (rows.count > 1 && stride < rows.bytes) {
                core.Fault(Rule::Usage, "rows of %ld elements overlap, as they are %ld apart", rows.bytes / size, d.dstStride);
            }
            StoreColumns(core, dst, rows, matrix, width, 0, d.n, turned, src, from, d, packed);
            continue;
        }
        // Fractals of floats can be split to 8 columns, and those of bytes are merged to 32.
        const int64_t group = d.splitChannels ? 8 : size == 1 ? 32 : kSide, end = RoundUp(d.n, d.splitChannels ? 8 : kSide);
        for (int64_t first = 0; first < end; first += group) {
            const int64_t count = end - first < group ? end - first : group;
            const Span rows{first / group * stride, count * size, d.m, count * size};
            StoreColumns(core, dst, rows, matrix, width, first, count, false, src, from, d, packed);
        }
    }
}

void DrainSums(const Call& call, const Ref& dst, const Ref& src, const Drain& asked)
{
    Core& core = Enter(call);
    Drain drain = asked;
    if (!core.Runs(AscendC::AIC) || drain.m == 0 || drain.n == 0) {
        return;
    }
    if (const CubeState& cube = core.Extension<CubeState>(); drain.scales == nullptr && cube.hasScales) {
        drain.scales = &cube.scales;
    }
    if (drain.toUb && dst.memory != Memory::GM) {
        return DrainToUb(core, dst, src, drain);
    }
    drain.toUb = false;
    if (dst.memory != Memory::GM) {
        core.RequireLocal(dst, Memory::L1, "a local dst, unless the FixpipeConfig of a 950 has isToUB,");
    }
    if (drain.layout == CO2Layout::COLUMN_MAJOR && core.soc().arch != kArch950) {
        core.Fault(Rule::Unsupported, "%s cannot store columns", core.soc().name);
    }
    StoreSums(core, dst, src, drain);
}

void DrainAsSet(const Call& call, const Ref& dst, const Ref& src, Drain drain)
{
    Core& core = Enter(call);
    const CubeState& cube = core.Extension<CubeState>();
    if (drain.layout != CO2Layout::NZ && cube.matrices == 0 && core.Runs(AscendC::AIC)) {
        core.Fault(Rule::Usage, "stores no matrix with nz2ndEn until SetFixpipeNz2ndFlag has said how many");
    }
    drain.matrices = cube.matrices, drain.srcMatrix = cube.srcMatrix, drain.dstMatrix = cube.dstMatrix;
    drain.scale = cube.scale;
    drain.toUb = dst.memory == Memory::UB;
    DrainSums(call, dst, src, drain);
}

void SetDrainMatrices(const Call& call, int64_t matrices, int64_t srcMatrix, int64_t dstMatrix)
{
    CubeState& cube = Enter(call).Extension<CubeState>();
    cube.matrices = matrices, cube.srcMatrix = srcMatrix, cube.dstMatrix = dstMatrix;
}

void SetDrainScale(const Call& call, uint64_t scale) { Enter(call).Extension<CubeState>().scale = scale; }

void SetDrainScales(const Call& call, const Ref& scales, bool clearUnitFlags)
{
    CubeState& cube = Enter(call).Extension<CubeState>();
    cube.scales = scales;
    cube.hasScales = true;
    if (clearUnitFlags) {
        memset(cube.unitFlags, 0, sizeof cube.unitFlags);
    }
}

}  // namespace opreg::host
