// The 3D form of LoadData. Convolutions use it, and so do products of float32, which no other load can turn.
#include <string.h>

#include "fractals.h"

namespace opreg::host {
namespace {

// The matrix whose rows are the patches of an image in the C1HWC0 layout.
class PatchMatrix {
public:
    PatchMatrix(Core& core, const Ref& src, const Patches& patches)
        : core_(core), src_(src), p_(patches), cube_(core.Extension<CubeState>()), image_(cube_.images[patches.right]),
          repeats_(cube_.hasRepeats ? cube_.repeats : AscendC::LoadDataRepeatParam())
    {
        const auto places = [](int64_t size, int64_t filter, int64_t dilation, int64_t stride) {
            return (size - dilation * (filter - 1) - 1) / stride + 1;
        };
        across_ = places(image_.width + image_.pads[0] + image_.pads[1], p_.filterW, p_.dilationW, p_.strideW);
        rows_ = across_ * places(image_.height + image_.pads[2] + image_.pads[3], p_.filterH, p_.dilationH, p_.strideH);
        units_ = p_.channels / C0Of(src.type) * p_.filterH * p_.filterW;
    }

    // The window's size. The windows of all repeats make one matrix.
    int64_t Height() const { return p_.m + (repeats_.repeatMode == 0) * (repeats_.repeatTime - 1) * RoundUp(p_.m, kFractalRows); }
    int64_t Width() const { return p_.k + (repeats_.repeatMode == 1) * (repeats_.repeatTime - 1) * RoundUp(p_.k, C0Of(src_.type)); }

    Fractals Target(const Ref& dst, int64_t rows, int64_t units) const
    {
        if (core_.soc().arch != kArch950 || !p_.strided) {
            return OperandLayout(core_, dst, rows, units);
        }
        if (repeats_.dstStride == 0 && units > 1) {
            core_.Fault(Rule::Usage, "needs a dstStride on %s; call SetLoadDataRepeatWithStride first", core_.soc().name);
        }
        return {dst, 0, 1, repeats_.dstStride};
    }

    // Copies one C0 unit of one row of the window, and returns what of it is unwritten.
    Tainted Read(uint8_t* dst, int64_t row, int64_t unit) const
    {
        const int64_t c0 = C0Of(src_.type), height = RoundUp(p_.m, kFractalRows), width = CeilDiv(p_.k, c0);
        const bool inWindow = row < Height() && unit * c0 < Width() && row % height < p_.m;
        row = p_.mStart + row / height * repeats_.repeatStride * kFractalRows + row % height;
        unit = p_.kStart / c0 + unit / width * repeats_.repeatStride + unit % width;
        if (!inWindow || row >= rows_ || unit >= units_) {
            memset(dst, 0, kBlockBytes);
            return {~0U >> (32 - kBlockBytes / SizeOf(src_.type)), core_.FreshTaint()};
        }
        const int64_t y = row / across_ * p_.strideH - image_.pads[2] + unit / p_.filterW % p_.filterH * p_.dilationH;
        const int64_t x = row % across_ * p_.strideW - image_.pads[0] + unit % p_.filterW * p_.dilationW;
        if (y < 0 || y >= image_.height || x < 0 || x >= image_.width) {
            Fill(dst, kBlockBytes, cube_.imagePadding, SizeOf(src_.type));
            return {};
        }
        const int64_t plane = unit / (p_.filterW * p_.filterH);
        const int64_t offset = ((plane * image_.height + y) * image_.width + x) * kBlockBytes;
        const bool wraps = cube_.boundary != 0 && int64_t(src_.address) + offset >= cube_.boundary;
        const Ref tensor = wraps ? Ref{0, core_.soc().l1, Memory::L1, src_.type} : src_;
        const Span span{wraps ? (int64_t(src_.address) + offset) % cube_.boundary : offset, kBlockBytes};
        memcpy(dst, core_.Read(PIPE_MTE1, tensor, span), kBlockBytes);
        return FindTainted(core_, tensor, span.offset, kBlockBytes);
    }

private:
    Core& core_;
    const Ref& src_;
    const Patches& p_;
    const CubeState& cube_;
    const CubeState::Image& image_;
    const AscendC::LoadDataRepeatParam repeats_;
    int64_t across_, rows_, units_;
};

void LoadPatchRows(Core& core, const Ref& dst, const PatchMatrix& matrix, int64_t rows, int64_t units)
{
    const Fractals to = matrix.Target(dst, rows, units);
    for (int64_t index = 0; index < rows * units; ++index) {
        const int64_t i = index / units, j = index % units;
        uint8_t* fractal = core.Write(PIPE_MTE1, dst, {to.Offset(i, j), kFractalBytes});
        for (int64_t row = 0; row < kFractalRows; ++row) {
            const Tainted found = matrix.Read(fractal + row * kBlockBytes, i * kFractalRows + row, j);
            SetTainted(core, dst, to.Offset(i, j) + row * kBlockBytes, found);
        }
    }
    CountLoad(core, dst, rows * units);
}

void LoadPatchColumns(Core& core, const Ref& dst, const PatchMatrix& matrix, int64_t rows, int64_t units)
{
    const Fractals to = matrix.Target(dst, rows, units);
    const int64_t c0 = C0Of(dst.type), pieces = kFractalRows / c0;
    for (int64_t index = 0; index < rows * units; ++index) {
        const int64_t i = index / units, j = index % units;
        Strip strip;
        for (int64_t row = 0; pieces == 0 && row < c0; ++row) {
            uint8_t bytes[kBlockBytes];  // a unit of bytes is twice as wide as a strip
            const Tainted found = matrix.Read(bytes, j * c0 + row, i / 2);
            strip.Mark(row, 0, {found.elements >> i % 2 * kFractalRows, found.taint});
            memcpy(strip.bytes + row * kFractalRows, bytes + i % 2 * kFractalRows, kFractalRows);
        }
        for (int64_t unit = 0; pieces != 0 && unit < kFractalRows; ++unit) {
            const int64_t row = unit / pieces, piece = unit % pieces;
            strip.Mark(row, piece * c0, matrix.Read(strip.bytes + unit * kBlockBytes, j * c0 + row, i * pieces + piece));
        }
        StoreTurned(core, dst, to.Offset(i, j), strip);
    }
    CountLoad(core, dst, rows * units);
}

}  // namespace

void LoadPatches(const Call& call, const Ref& dst, const Ref& src, const Patches& p)
{
    Core& core = Enter(call);
    const CubeState& cube = core.Extension<CubeState>();
    const int64_t repeats = cube.hasRepeats ? cube.repeats.repeatTime : 1;
    if (!BeginLoad(core, dst, src) || p.channels == 0 || p.k == 0 || p.m == 0 || repeats == 0) {
        return;
    }
    const int64_t c0 = C0Of(src.type);
    const bool transpose = p.transpose || dst.memory == Memory::L0B, is950 = core.soc().arch == kArch950;
    if (p.channels % c0 != 0 || BitsIn(src.type) < (transpose && !is950 ? 16 : 8)) {
        core.Fault(Rule::Unsupported, "the host model loads patches with channelSize a multiple of %ld, and on A2 and A3 "
                                      "turns only 16-bit and 32-bit types", c0);
    }
    if (!is950 && !transpose && repeats > 1 && cube.repeats.repeatMode == 1 && p.m > kFractalRows) {
        core.Fault(Rule::Unsupported, "on A2 and A3, the host model repeats along K only 16 rows, unless it turns them");
    }
    if (cube.boundary != 0) {
        core.RequireRange("the address of src, under SetLoadDataBoundary,", src.address, 0, cube.boundary - 1);
    }
    core.RequireRange("the feature map's width", core.Extension<CubeState>().images[p.right].width, 1, 32767);
    core.RequireRange("each stride and filter size", p.strideW && p.strideH && p.filterW && p.filterH, 1, 255);
    const PatchMatrix matrix(core, src, p);
    const int64_t m = matrix.Height(), k = matrix.Width();
    if (transpose) {
        // L0A takes K in whole squares, which is why Mmad has kDirectionAlign.
        const int64_t units = CeilDiv(dst.memory == Memory::L0A ? RoundUp(m, kFractalRows) : m, c0);
        LoadPatchColumns(core, dst, matrix, CeilDiv(k, kFractalRows), units);
    } else {
        LoadPatchRows(core, dst, matrix, CeilDiv(m, kFractalRows), CeilDiv(k, c0));
    }
}

void SetImage(const Call& call, bool right, uint16_t height, uint16_t width, const uint8_t pads[4])
{
    Enter(call).Extension<CubeState>().images[right] = {height, width, {pads[0], pads[1], pads[2], pads[3]}};
}

void SetPatchRepeats(const Call& call, const AscendC::LoadDataRepeatParam& repeats)
{
    Core& core = Enter(call);
    core.RequireRange("repeatMode", repeats.repeatMode, 0, 1);
    CubeState& cube = core.Extension<CubeState>();
    cube.hasRepeats = true;
    cube.repeats = repeats;
}

void SetPatchBoundary(const Call& call, int64_t boundary)
{
    Core& core = Enter(call);
    if (boundary != 0) {
        if (core.soc().arch == kArch950) {
            core.Fault(Rule::Unsupported, "%s has no boundary in L1", core.soc().name);
        }
        core.RequireRange("a boundaryValue that is not 0", boundary, 1024, core.soc().l1);
    }
    core.Extension<CubeState>().boundary = boundary;
}

void SetImagePadding(const Call& call, Bits value) { Enter(call).Extension<CubeState>().imagePadding = value; }

}  // namespace opreg::host
