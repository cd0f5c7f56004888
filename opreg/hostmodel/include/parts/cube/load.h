// The way into the cube: global memory to L1 in the NZ layout, and L1 to L0A and L0B.
// A fractal is 512 bytes: 16 rows of one C0 unit, which is 32 bytes.
#pragma once

#include "../../model/copy.h"

namespace AscendC {

struct Nd2NzParams {
#if __NPU_ARCH__ == 3510
    using Length = uint32_t;
    using Stride = uint64_t;
#else
    using Length = uint16_t;
    using Stride = uint16_t;
#endif

    Nd2NzParams() {}
    Nd2NzParams(uint16_t count, uint16_t n, Length d, Stride srcMatrixStride, Stride srcD, uint16_t c0Stride,
                uint16_t nStride, Length dstMatrixStride)
        : ndNum(count), nValue(n), dValue(d), srcNdMatrixStride(srcMatrixStride), srcDValue(srcD),
          dstNzC0Stride(c0Stride), dstNzNStride(nStride), dstNzMatrixStride(dstMatrixStride) {}

    uint16_t ndNum = 0, nValue = 0;
    Length dValue = 0;
    Stride srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    Length dstNzMatrixStride = 0;
};

struct Dn2NzParams {
    Dn2NzParams() {}
    Dn2NzParams(uint16_t count, uint16_t n, uint32_t d, uint64_t srcMatrixStride, uint64_t srcD, uint16_t c0Stride,
                uint16_t nStride, uint32_t dstMatrixStride)
        : dnNum(count), nValue(n), dValue(d), srcDnMatrixStride(srcMatrixStride), srcDValue(srcD),
          dstNzC0Stride(c0Stride), dstNzNStride(nStride), dstNzMatrixStride(dstMatrixStride) {}

    uint16_t dnNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

struct LoadData2DParams {
    LoadData2DParams() {}
    LoadData2DParams(uint16_t start, uint8_t repeats, uint16_t stride, uint8_t inSid, uint16_t gap, bool transpose,
                     uint8_t mode)
        : startIndex(start), dstGap(gap), srcStride(stride), ifTranspose(transpose), repeatTimes(repeats), sid(inSid),
          addrMode(mode) {}

    uint16_t startIndex = 0, dstGap = 0, srcStride = 0;
    bool ifTranspose = false;
    uint8_t repeatTimes = 0, sid = 0, addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2DParamsV2 {
    LoadData2DParamsV2() {}
    LoadData2DParamsV2(uint32_t mStart, uint32_t kStart, uint16_t m, uint16_t k, int32_t inSrcStride,
                       uint16_t inDstStride, bool transpose, uint8_t inSid)
        : mStartPosition(mStart), kStartPosition(kStart), mStep(m), kStep(k), srcStride(inSrcStride),
          dstStride(inDstStride), ifTranspose(transpose), sid(inSid) {}

    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

struct LoadData2dTransposeParams {
    LoadData2dTransposeParams() {}
    LoadData2dTransposeParams(uint16_t start, uint8_t repeats, uint16_t stride, uint16_t gap, uint16_t fracGap,
                              uint8_t mode = 0)
        : startIndex(start), repeatTimes(repeats), srcStride(stride), dstGap(gap), dstFracGap(fracGap), addrMode(mode) {}

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;
};

template <typename T>
struct LoadData3DParamsV2 {
    LoadData3DParamsV2() {}
    LoadData3DParamsV2(const uint8_t pads[4], uint16_t height, uint16_t width, uint16_t channels, uint16_t k, uint16_t m,
                       uint16_t kStart, uint16_t mStart, uint8_t stepW, uint8_t stepH, uint8_t kernelW, uint8_t kernelH,
                       uint8_t dilationW, uint8_t dilationH, bool transpose, bool smallK, T pad, bool wide = false,
                       bool high = false, bool right = false)
        : padList{pads[0], pads[1], pads[2], pads[3]}, l1H(height), l1W(width), channelSize(channels), kExtension(k),
          mExtension(m), kStartPt(kStart), mStartPt(mStart), strideW(stepW), strideH(stepH), filterW(kernelW),
          filterH(kernelH), dilationFilterW(dilationW), dilationFilterH(dilationH), enTranspose(transpose),
          enSmallK(smallK), padValue(pad), filterSizeW(wide), filterSizeH(high), fMatrixCtrl(right) {}

    uint8_t padList[4] = {};  // left, right, top, bottom
    uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    T padValue{};
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};

struct LoadData3DParamsV2Pro {
    LoadData3DParamsV2Pro() {}
    LoadData3DParamsV2Pro(uint16_t channels, bool transpose, bool smallK, bool wide, bool high, bool right, uint64_t window,
                          uint64_t filter)
        : channelSize(channels), enTranspose(transpose), enSmallK(smallK), filterSizeW(wide), filterSizeH(high),
          fMatrixCtrl(right), extConfig(window), filterConfig(filter) {}

    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0;                  // from the low end, 16 bits each: k, m, then their starts
    uint64_t filterConfig = 0x010101010101;  // and 8 bits each: stride, size and dilation, W before H
};

struct IsResetLoad3dConfig {
    constexpr IsResetLoad3dConfig(bool fMatrix, bool padding) : isSetFMatrix(fMatrix), isSetPadding(padding) {}
    bool isSetFMatrix, isSetPadding;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

struct LoadDataRepeatParam {
    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0;
    uint16_t dstStride = 0;  // only the 950 obeys it
};

constexpr uint8_t PAD_SIZE = 4;

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

template <typename T>
struct InitConstValueParams {
    InitConstValueParams() {}
    InitConstValueParams(uint16_t repeats, T value) : repeatTimes(repeats), initValue(value) {}
    InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}

    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue{};
};

}  // namespace AscendC

namespace opreg::host {

// Source strides and dstMatrix count elements; the other two count C0 units.
struct ToNz {
    int64_t matrices, rows, columns;
    int64_t srcMatrix, srcRow, srcColumn;
    int64_t dstColumn, dstRow, dstMatrix;
};

// A window of the matrix whose rows are the patches of an image.
struct Patches {
    int64_t channels, k, m, kStart, mStart;
    int64_t strideW, strideH, filterW, filterH, dilationW, dilationH;
    bool transpose, right;
    bool strided;  // on a 950, it obeys the dstStride that was set
};

OPREG_API void CopyToNz(const Call& call, const Ref& dst, const Ref& src, const ToNz& layout);
// With `staging`, the rows first go to global memory as those bursts.
OPREG_API void CopyUbToNz(const Call& call, const Ref& dst, const Ref& src, const ToNz& layout, const Bursts* staging);
OPREG_API void LoadSparse(const Call& call, const Ref& dst, const Ref& src, const Ref& indices, int64_t first, int64_t fractals);
OPREG_API void LoadFractals(const Call& call, const Ref& dst, const Ref& src, const AscendC::LoadData2DParams& params);
OPREG_API void LoadTile(const Call& call, const Ref& dst, const Ref& src, const AscendC::LoadData2DParamsV2& params);
OPREG_API void LoadSquares(const Call& call, const Ref& dst, const Ref& src,
                           const AscendC::LoadData2dTransposeParams& params);
OPREG_API void LoadPatches(const Call& call, const Ref& dst, const Ref& src, const Patches& patches);
OPREG_API void SetImage(const Call& call, bool right, uint16_t height, uint16_t width, const uint8_t pads[4]);
OPREG_API void SetImagePadding(const Call& call, Bits value);
OPREG_API void FillCube(const Call& call, const Ref& dst, int64_t repeats, int64_t blocks, int64_t gap, Bits value);
OPREG_API void SetPatchRepeats(const Call& call, const AscendC::LoadDataRepeatParam& repeats);
OPREG_API void SetPatchBoundary(const Call& call, int64_t boundary);

static inline ToNz LayoutOf(const AscendC::Nd2NzParams& p)
{
    return {p.ndNum, p.nValue, p.dValue, int64_t(p.srcNdMatrixStride), int64_t(p.srcDValue), 1, p.dstNzC0Stride,
            p.dstNzNStride, p.dstNzMatrixStride};
}

template <typename T>
inline void LoadImage(const Call& call, const Ref& dst, const Ref& src, const AscendC::LoadData3DParamsV2<T>& p,
                      const AscendC::IsResetLoad3dConfig& config, bool strided)
{
    if (config.isSetFMatrix) {
        SetImage(call, false, p.l1H, p.l1W, p.padList);
    }
    if (config.isSetPadding) {
        SetImagePadding(call, BitsOf(p.padValue));
    }
    LoadPatches(call, dst, src,
                {p.channelSize, p.kExtension, p.mExtension, p.kStartPt, p.mStartPt, p.strideW, p.strideH,
                 p.filterW + 256 * p.filterSizeW, p.filterH + 256 * p.filterSizeH, p.dilationFilterW, p.dilationFilterH,
                 p.enTranspose, p.fMatrixCtrl, strided});
}

}  // namespace opreg::host

namespace AscendC {

template <typename T>
inline void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& p, OPREG_SITE)
{
    opreg::host::CopyToNz({"DataCopy", site}, RefOf(dst), RefOf(src), opreg::host::LayoutOf(p));
}

template <typename T>
inline void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Nd2NzParams& p, OPREG_SITE)
{
    opreg::host::CopyUbToNz({"DataCopy", site}, RefOf(dst), RefOf(src), opreg::host::LayoutOf(p), nullptr);
}

template <typename T>
inline void DataCopyPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& rows,
                        const Nd2NzParams& p, OPREG_SITE)
{
    const opreg::host::Bursts staging{rows.blockCount, rows.blockLen, rows.srcStride * int64_t{32}, rows.dstStride};
    opreg::host::CopyUbToNz({"DataCopyPad", site}, RefOf(dst), RefOf(src), opreg::host::LayoutOf(p), &staging);
}

#if __NPU_ARCH__ == 3510
template <typename T>
inline void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Dn2NzParams& p, OPREG_SITE)
{
    opreg::host::CopyToNz({"DataCopy", site}, RefOf(dst), RefOf(src),
                          {p.dnNum, p.nValue, p.dValue, int64_t(p.srcDnMatrixStride), 1, int64_t(p.srcDValue),
                           p.dstNzC0Stride, p.dstNzNStride, p.dstNzMatrixStride});
}
#endif

// A narrow bias becomes float32 on its way into the bias table.
template <typename T, typename U, typename = std::enable_if_t<!std::is_same_v<T, U>>>
inline void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& p, OPREG_SITE)
{
    opreg::host::CopyBlocks({"DataCopy", site}, RefOf(dst), RefOf(src),
                            {p.blockCount, p.blockLen * 32, p.srcStride * 32, p.dstStride * 32});
}

#define OPREG_LOAD_DATA(Name, Src, Params, Function)                                                 \
    template <typename T>                                                                            \
    inline void Name(const LocalTensor<T>& dst, const Src<T>& src, const Params& params, OPREG_SITE) \
    {                                                                                                \
        opreg::host::Function({#Name, site}, RefOf(dst), RefOf(src), params);                        \
    }
OPREG_LOAD_DATA(LoadData, LocalTensor, LoadData2DParams, LoadFractals)
OPREG_LOAD_DATA(LoadData, GlobalTensor, LoadData2DParams, LoadFractals)
OPREG_LOAD_DATA(LoadData, LocalTensor, LoadData2DParamsV2, LoadTile)
OPREG_LOAD_DATA(LoadData, GlobalTensor, LoadData2DParamsV2, LoadTile)
OPREG_LOAD_DATA(LoadDataWithTranspose, LocalTensor, LoadData2dTransposeParams, LoadSquares)
#undef OPREG_LOAD_DATA

inline void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[4], const FmatrixMode& mode, OPREG_SITE)
{
    opreg::host::SetImage({"SetFmatrix", site}, mode == FmatrixMode::FMATRIX_RIGHT, l1H, l1W, padList);
}

inline void Load3DSetFMatrixCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[4], OPREG_SITE)
{
    SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_LEFT, site);
}

template <typename T>
inline void SetLoadDataPaddingValue(T padValue, OPREG_SITE)
{
    opreg::host::SetImagePadding({"SetLoadDataPaddingValue", site}, opreg::host::BitsOf(padValue));
}

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
inline void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<T>& p, OPREG_SITE)
{
    constexpr IsResetLoad3dConfig resets = config;  // clang 14 crashes on the address of a caller's static one
    opreg::host::LoadImage({"LoadData", site}, RefOf(dst), RefOf(src), p, resets, false);
}

template <typename T>
inline void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2Pro& p, OPREG_SITE)
{
    const auto window = [&](int field) { return int64_t(p.extConfig >> 16 * field & 0xffff); };
    const auto filter = [&](int field) { return int64_t(p.filterConfig >> 8 * field & 0xff); };
    opreg::host::LoadPatches({"LoadData", site}, RefOf(dst), RefOf(src),
                             {p.channelSize, window(0), window(1), window(2), window(3), filter(0), filter(1),
                              filter(2) + 256 * p.filterSizeW, filter(3) + 256 * p.filterSizeH, filter(4), filter(5),
                              p.enTranspose, p.fMatrixCtrl, true});
}

inline void SetLoadDataRepeat(const LoadDataRepeatParam& repeatParams, OPREG_SITE)
{
    opreg::host::SetPatchRepeats({"SetLoadDataRepeat", site}, repeatParams);
}

inline void SetLoadDataBoundary(uint32_t boundaryValue, OPREG_SITE)
{
    opreg::host::SetPatchBoundary({"SetLoadDataBoundary", site}, boundaryValue);
}

template <typename T>
inline void Fill(const LocalTensor<T>& dst, const InitConstValueParams<PrimT<T>>& p, OPREG_SITE)
{
    opreg::host::FillCube({"Fill", site}, RefOf(dst), p.repeatTimes, p.blockNum, p.dstGap, opreg::host::BitsOf(p.initValue));
}

template <typename T>
inline void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<PrimT<T>>& params, OPREG_SITE)
{
    Fill(dst, params, site);
}

template <typename T = int8_t, typename U = uint8_t>
inline void LoadDataWithSparse(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& idx,
                               const LoadData2DParams& p, OPREG_SITE)
{
    static_assert(std::is_same_v<T, int8_t> && std::is_same_v<U, uint8_t>, "a sparse B is int8_t, and its indices uint8_t");
    opreg::host::LoadSparse({"LoadDataWithSparse", site}, RefOf(dst), RefOf(src), RefOf(idx), p.startIndex, p.repeatTimes);
}

}  // namespace AscendC
