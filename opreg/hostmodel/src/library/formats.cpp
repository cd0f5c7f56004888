// Pad, UnPad, the high-level Transpose and TransData. Each moves elements from one arrangement to another.
#include "parts/library/formats.h"

#include <algorithm>
#include <array>

#include "math/workbench.h"
#include "model/system.h"

namespace opreg::host {
namespace {

using AscendC::DataFormat;
using AscendC::TransposeType;

constexpr int64_t kSide = 16;  // of a fractal

using Axes = std::array<int64_t, 4>;

// Where an element lies, among how many.
struct Place {
    int64_t offset = 0, size = 1;
};

// From an index and a length for each axis, the outermost first.
Place Nested(std::initializer_list<std::pair<int64_t, int64_t>> axes)
{
    Place place;
    for (const auto& [index, length] : axes) {
        place = {place.offset * length + index, place.size * length};
    }
    return place;
}

// Splits an axis into strips of 16.
std::pair<int64_t, int64_t> Strip(int64_t index, int64_t length)
{
    return {index / kSide, CeilDiv(length, kSide)};
}
std::pair<int64_t, int64_t> InStrip(int64_t index)
{
    return {index % kSide, kSide};
}
std::pair<int64_t, int64_t> Padded(int64_t index, int64_t length)
{
    return {index, RoundUp(length, kSide)};
}

// An arrangement places the element `i` of a tensor with the lengths `n`.
using Arrangement = Place (*)(const Axes& i, const Axes& n);

// These have the axes B, N, S and H / N: batch, head, position and feature.
Place HeadsNz(const Axes& i, const Axes& n)
{
    return Nested({{i[0], n[0]}, {i[1], n[1]}, Strip(i[3], n[3]), {i[2], n[2]}, InStrip(i[3])});
}

Place HeadsNd(const Axes& i, const Axes& n)
{
    return Nested({{i[0], n[0]}, {i[1], n[1]}, {i[2], n[2]}, Padded(i[3], n[3])});
}

Place PositionsNz(const Axes& i, const Axes& n)
{
    return Nested({{i[0], n[0]}, {i[2], n[2]}, Strip(i[3], n[3]), {i[1], n[1]}, InStrip(i[3])});
}

Place PositionsNd(const Axes& i, const Axes& n)
{
    return Nested({{i[0], n[0]}, {i[2], n[2]}, {i[1], n[1]}, {i[3], n[3]}});
}

Place MergedNz(const Axes& i, const Axes& n)
{
    const int64_t feature = i[1] * n[3] + i[3];
    return Nested({{i[0], n[0]}, Strip(feature, n[1] * n[3]), {i[2], n[2]}, InStrip(feature)});
}

Place MergedNd(const Axes& i, const Axes& n)
{
    return Nested({{i[0], n[0]}, {i[2], n[2]}, Padded(i[1] * n[3] + i[3], n[1] * n[3])});
}

// These have the axes N, C, D and H * W.
Place Ncdhw(const Axes& i, const Axes& n)
{
    return HeadsNd(i, n);
}

Place Ndc1hwc0(const Axes& i, const Axes& n)
{
    return Nested({{i[0], n[0]}, {i[2], n[2]}, Strip(i[1], n[1]), {i[3], n[3]}, InStrip(i[1])});
}

Place FractalZ3d(const Axes& i, const Axes& n)
{
    return Nested({{i[2], n[2]}, Strip(i[1], n[1]), {i[3], n[3]}, Padded(i[0], n[0]), InStrip(i[1])});
}

// Copies each element bit for bit. What is left of dst gets `filler`.
template <typename From, typename To>
void Rearrange(Workbench& bench, const Ref& dst, const Ref& src, const Axes& lengths, From from, To to, Bits filler = 0)
{
    int64_t count = 1;
    for (const int64_t length : lengths) {
        bench.core.RequireRange("the length of an axis", length, 1, bench.core.soc().ub / count);
        count *= length;
    }
    const int64_t srcCount = from(Axes{}, lengths).size, dstCount = to(Axes{}, lengths).size;
    const Values<int64_t> given = bench.Load<int64_t>(AsBits(src), "src", Flat(srcCount));
    Values<int64_t> moved = bench.Blank<int64_t>(dstCount);
    std::fill_n(moved.numbers, dstCount, filler);
    const int64_t second = lengths[1], third = lengths[2], fourth = lengths[3];
    for (int64_t index = 0; !bench.core.dry && index < count; ++index) {
        const Axes at{index / (second * third * fourth), index / (third * fourth) % second, index / fourth % third,
                      index % fourth};
        const int64_t source = from(at, lengths).offset;
        moved.Set(to(at, lengths).offset, given[source], given.TaintAt(source));
    }
    bench.Store(AsBits(dst), "dst", Flat(dstCount), moved);
}

// Rows of `width` elements, of which the first `left` are skipped. The axes are the row and the column.
auto RowsOfWidth(int64_t width, int64_t left = 0)
{
    return [=](const Axes& i, const Axes& n) { return Nested({{i[0], n[0]}, {left + i[1], width}}); };
}

// Whether this core carries out the call.
bool Begin(Core& core, DType type)
{
    if (!core.Runs(AscendC::AIV)) {
        return false;
    }
    core.RequireType(type, {DType::I16, DType::U16, DType::F16, DType::I32, DType::U32, DType::F32});
    return true;
}

Arrangement ArrangementOf(Core& core, DataFormat format, const Lengths& shape, const Lengths& plain)
{
    const int64_t* each = plain.each;
    const int64_t n = each[0], c1 = CeilDiv(each[1], kSide), d = each[2], h = each[3], w = each[4];
    const auto require = [&](std::initializer_list<int64_t> lengths, const char* name) {
        if (!std::equal(lengths.begin(), lengths.end(), shape.each, shape.each + shape.rank)) {
            core.Fault(Rule::Usage, "the other layout is not the %s of NCDHW [%ld, %ld, %ld, %ld, %ld]", name, n,
                       each[1], d, h, w);
        }
    };
    if (format == DataFormat::NDC1HWC0) {
        require({n, d, c1, h, w, kSide}, "[N, D, C1, H, W, 16]");
        return Ndc1hwc0;
    }
    require({d, c1, h, w, CeilDiv(n, kSide), kSide, kSide}, "[D, C1, H, W, N1, 16, 16]");
    return FractalZ3d;
}

}  // namespace

void PadRows(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp, const AscendC::PadParams& params,
             const PadTiling& tiling)
{
    Workbench bench(Enter(call));
    Core& core = bench.core;
    if (!Begin(core, src.type)) {
        return;
    }
    const int64_t height = tiling.srcHeight, width = tiling.srcWidth, block = kBlockBytes / SizeOf(src.type);
    const int64_t padded = RoundUp(width, block);
    const Bits value = ConvertScalar(BitsOf(params.padValue), DType::I32, IsFloat(src.type) ? src.type : DType::I32,
                                     RoundMode::CAST_RINT);
    if (width != padded) {
        bench.RequireAlignedRows("the source", height * width, src.type);
        if (params.leftPad + width + params.rightPad != padded) {
            core.Fault(Rule::Usage,
                       "leftPad %u + the width %ld + rightPad %u must be %ld, the next multiple of 32 bytes",
                       params.leftPad, width, params.rightPad, padded);
        }
        Rearrange(bench, dst, src, {height, width, 1, 1}, RowsOfWidth(width), RowsOfWidth(padded, params.leftPad),
                  value);
        bench.RequireApart(false);
        return bench.UseTmp(tmp, PadTmp(height * width));
    }
    // Rows of whole blocks are copied, and then filled from their original width on.
    if (params.leftPad != 0) {
        core.Breach(Rule::Usage, "pads only on the right where a row is a multiple of 32 bytes, and leftPad is %u",
                    params.leftPad);
    }
    core.RequireRange("the original width", tiling.srcOriWidth, width - block, width - 1);
    core.RequireRange("rightPad", params.rightPad, 0, width - tiling.srcOriWidth);
    Values<int64_t> rows = bench.Load<int64_t>(AsBits(src), "src", Flat(height * width));
    for (int64_t row = 0; row < height; ++row) {
        for (int64_t column = 0; column < params.rightPad; ++column) {
            rows.Set(row * width + tiling.srcOriWidth + column, value, 0);
        }
    }
    bench.Store(AsBits(dst), "dst", Flat(height * width), rows);
    bench.RequireApart(true);
}

void UnPadRows(const Call& call, const Ref& dst, const Ref& src, const AscendC::UnPadParams& params,
               const UnPadTiling& tiling)
{
    Workbench bench(Enter(call));
    if (!Begin(bench.core, src.type)) {
        return;
    }
    bench.RequireAlignedRows("the width", tiling.srcWidth, src.type);
    bench.core.RequireRange("rightPad", params.rightPad, 1, kBlockBytes / SizeOf(src.type) - 1);
    const int64_t kept = int64_t{tiling.srcWidth} - params.rightPad;
    Rearrange(bench, dst, src, {tiling.srcHeight, kept, 1, 1}, RowsOfWidth(tiling.srcWidth), RowsOfWidth(kept));
    bench.core.PadBlock(dst, tiling.srcHeight * kept * SizeOf(src.type) - 1);
    bench.RequireApart(true);
}

void TransposeHeads(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp, TransposeType type,
                    const ConfusionTransposeTiling& tiling)
{
    // By scenario, from 1.
    constexpr Arrangement kRoutes[][2] = {{HeadsNz, PositionsNd}, {HeadsNz, PositionsNz}, {MergedNz, HeadsNz},
                                          {MergedNz, HeadsNd},    {HeadsNz, MergedNd},    {HeadsNz, MergedNz}};
    Workbench bench(Enter(call));
    Core& core = bench.core;
    if (!Begin(core, src.type)) {
        return;
    }
    const uint32_t scenario = static_cast<uint32_t>(type);
    core.RequireRange("transposeType", scenario, 1, 7);
    const int64_t strips = scenario == 3 ? tiling.param7 : tiling.param6;
    const int64_t positions = scenario <= 2 ? tiling.param4 : strips * kSide;
    if (type == TransposeType::TRANSPOSE_ND2ND_ONLY) {
        const int64_t height = tiling.param1, width = tiling.param2;
        if (height % kSide != 0 || width % kSide != 0) {
            core.Breach(Rule::Usage, "the height and the width must be multiples of 16, and are %ld and %ld", height,
                        width);
        }
        const auto byColumns = [](const Axes& i, const Axes& n) { return Nested({{i[1], n[1]}, {i[0], n[0]}}); };
        Rearrange(bench, dst, src, {height, width, 1, 1}, RowsOfWidth(width), byColumns);
    } else {
        const auto [from, to] = kRoutes[scenario - 1];
        Rearrange(bench, dst, src, {tiling.param1, tiling.param2, positions, tiling.param3}, from, to);
    }
    bench.RequireApart(false);
    bench.UseTmp(tmp, TransposeTmp(scenario, positions, SizeOf(src.type)));
}

void ChangeFormat(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp,
                  const AscendC::TransDataConfig& config, const Lengths& srcShape, const Lengths& dstShape)
{
    Workbench bench(Enter(call));
    Core& core = bench.core;
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    core.RequireType(src.type, {DType::I16, DType::U16, DType::F16, DType::BF16});
    const bool fromPlain = config.srcFormat == DataFormat::NCDHW;
    const DataFormat other = fromPlain ? config.dstFormat : config.srcFormat;
    if ((!fromPlain && config.dstFormat != DataFormat::NCDHW) ||
        (other != DataFormat::NDC1HWC0 && other != DataFormat::FRACTAL_Z_3D)) {
        core.Fault(Rule::Unsupported, "converts only between NCDHW and NDC1HWC0 or FRACTAL_Z_3D");
    }
    const Lengths& plain = fromPlain ? srcShape : dstShape;
    core.RequireRange("the rank of the NCDHW layout", plain.rank, 5, 5);
    const Arrangement tiled = ArrangementOf(core, other, fromPlain ? dstShape : srcShape, plain);
    const Volume volume{plain.each[0], plain.each[1], plain.each[2], plain.each[3] * plain.each[4]};
    Rearrange(bench, dst, src, {volume.n, volume.c, volume.d, volume.hw}, fromPlain ? Ncdhw : tiled,
              fromPlain ? tiled : Ncdhw);
    bench.RequireApart(false);
    bench.UseTmp(tmp, TransDataTmp(config, volume));
}

}  // namespace opreg::host
