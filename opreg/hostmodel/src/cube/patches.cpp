// The 3D form of LoadData. Convolutions use it, and so do products of float32, which no other load can turn.
#include <string.h>

#include "fractals.h"

namespace opreg::host {
namespace {

// The matrix whose rows are the patches of an image in the C1HWC0 layout.
class PatchMatrix {
public:
    PatchMatrix(Core& core, const Ref& src, const Patches& patches)
        : core_(core), src_(src), p_(patches), image_(core.Extension<CubeState>().images[patches.right])
    {
        const auto places = [](int64_t size, int64_t filter, int64_t dilation, int64_t stride) {
            return (size - dilation * (filter - 1) - 1) / stride + 1;
        };
        across_ = places(image_.width + image_.pads[0] + image_.pads[1], p_.filterW, p_.dilationW, p_.strideW);
        rows_ = across_ * places(image_.height + image_.pads[2] + image_.pads[3], p_.filterH, p_.dilationH, p_.strideH);
        units_ = p_.channels / C0Of(src.type) * p_.filterH * p_.filterW;
    }

    // Copies one C0 unit of one row of the window, and returns its taint.
    Taint Read(uint8_t* dst, int64_t row, int64_t unit) const
    {
        const bool inWindow = row < p_.m && unit * C0Of(src_.type) < p_.k;
        row += p_.mStart;
        unit += p_.kStart / C0Of(src_.type);
        if (!inWindow || row >= rows_ || unit >= units_) {
            memset(dst, 0, kBlockBytes);
            return core_.FreshTaint();
        }
        const int64_t y = row / across_ * p_.strideH - image_.pads[2] + unit / p_.filterW % p_.filterH * p_.dilationH;
        const int64_t x = row % across_ * p_.strideW - image_.pads[0] + unit % p_.filterW * p_.dilationW;
        if (y < 0 || y >= image_.height || x < 0 || x >= image_.width) {
            Fill(dst, kBlockBytes, core_.Extension<CubeState>().imagePadding, SizeOf(src_.type));
            return 0;
        }
        const int64_t plane = unit / (p_.filterW * p_.filterH);
        const Span span{((plane * image_.height + y) * image_.width + x) * kBlockBytes, kBlockBytes};
        memcpy(dst, core_.Read(PIPE_MTE1, src_, span), kBlockBytes);
        return core_.TaintOf(src_, span);
    }

private:
    Core& core_;
    const Ref& src_;
    const Patches& p_;
    const CubeState::Image& image_;
    int64_t across_, rows_, units_;
};

void LoadPatchRows(Core& core, const Ref& dst, const PatchMatrix& matrix, int64_t rows, int64_t units)
{
    const Fractals to = OperandLayout(core, dst, rows, units);
    for (int64_t index = 0; index < rows * units; ++index) {
        const int64_t i = index / units, j = index % units;
        uint8_t* fractal = core.Write(PIPE_MTE1, dst, {to.Offset(i, j), kFractalBytes});
        for (int64_t row = 0; row < kFractalRows; ++row) {
            if (const Taint taint = matrix.Read(fractal + row * kBlockBytes, i * kFractalRows + row, j)) {
                core.SetTaint(dst, {to.Offset(i, j) + row * kBlockBytes, kBlockBytes}, taint);
            }
        }
    }
    CountLoad(core, dst, rows * units);
}

void LoadPatchColumns(Core& core, const Ref& dst, const PatchMatrix& matrix, int64_t rows, int64_t units)
{
    const Fractals to = OperandLayout(core, dst, rows, units);
    const int64_t c0 = C0Of(dst.type), pieces = kFractalRows / c0;
    for (int64_t index = 0; index < rows * units; ++index) {
        const int64_t i = index / units, j = index % units;
        Strip strip;
        for (int64_t unit = 0; unit < kFractalRows; ++unit) {
            const int64_t row = unit / pieces, piece = unit % pieces;
            strip.Mark(row, piece, matrix.Read(strip.bytes + unit * kBlockBytes, j * c0 + row, i * pieces + piece));
        }
        StoreTurned(core, dst, to.Offset(i, j), strip);
    }
    CountLoad(core, dst, rows * units);
}

}  // namespace

void LoadPatches(const Call& call, const Ref& dst, const Ref& src, const Patches& p)
{
    Core& core = Enter(call);
    if (!BeginLoad(core, dst, src) || p.channels == 0 || p.k == 0 || p.m == 0) {
        return;
    }
    const int64_t c0 = C0Of(src.type);
    const bool transpose = p.transpose || dst.memory == Memory::L0B;
    if (core.soc().arch == kArch950 || p.channels % c0 != 0 || BitsIn(src.type) < (transpose ? 16 : 8)) {
        core.Fault(Rule::Unsupported, "the host model loads patches on A2 and A3 only, with channelSize a multiple of %ld, "
                                      "and turns only 16-bit and 32-bit types", c0);
    }
    core.RequireRange("the feature map's width", core.Extension<CubeState>().images[p.right].width, 1, 32767);
    core.RequireRange("each stride and filter size", p.strideW && p.strideH && p.filterW && p.filterH, 1, 255);
    const PatchMatrix matrix(core, src, p);
    if (transpose) {
        // L0A takes K in whole squares, which is why Mmad has kDirectionAlign.
        const int64_t units = CeilDiv(dst.memory == Memory::L0A ? RoundUp(p.m, kFractalRows) : p.m, c0);
        LoadPatchColumns(core, dst, matrix, CeilDiv(p.k, kFractalRows), units);
    } else {
        LoadPatchRows(core, dst, matrix, CeilDiv(p.m, kFractalRows), CeilDiv(p.k, c0));
    }
}

void SetImage(const Call& call, bool right, uint16_t height, uint16_t width, const uint8_t pads[4])
{
    Enter(call).Extension<CubeState>().images[right] = {height, width, {pads[0], pads[1], pads[2], pads[3]}};
}

void SetImagePadding(const Call& call, Bits value) { Enter(call).Extension<CubeState>().imagePadding = value; }

}  // namespace opreg::host
