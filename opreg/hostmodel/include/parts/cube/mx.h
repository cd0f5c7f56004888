// What only the 950's cube has: MX products, in which 32 terms share a scale, and its own loads and copies.
#pragma once

#include "mmad.h"

namespace AscendC {

struct LoadData2DMxParams {
    LoadData2DMxParams() {}
    LoadData2DMxParams(uint16_t xStart, uint16_t yStart, uint8_t x, uint8_t y, uint16_t inSrcStride,
                       uint16_t inDstStride)
        : xStartPosition(xStart),
          yStartPosition(yStart),
          xStep(x),
          yStep(y),
          srcStride(inSrcStride),
          dstStride(inDstStride)
    {
    }

    uint16_t xStartPosition = 0, yStartPosition = 0;
    uint8_t xStep = 0, yStep = 0;
    uint16_t srcStride = 0, dstStride = 0;
};

struct LoadData2dTransposeParamsV2 : LoadData2dTransposeParams {
    LoadData2dTransposeParamsV2() {}
    LoadData2dTransposeParamsV2(uint16_t start, uint8_t repeats, uint16_t stride, uint16_t gap, uint16_t fracGap,
                                uint16_t inSrcFracGap, uint8_t mode = 0)
        : LoadData2dTransposeParams(start, repeats, stride, gap, fracGap, mode), srcFracGap(inSrcFracGap)
    {
    }

    uint16_t srcFracGap = 0;
};

}  // namespace AscendC

namespace opreg::host {

OPREG_API void LoadScaledTile(const Call& call, const Ref& dst, const Ref& src, const Ref& scales,
                              const AscendC::LoadData2DParamsV2& tile, const AscendC::LoadData2DMxParams& params);
// As LoadSquares, but the source is counted in fractals, and those of a square need not touch.
OPREG_API void LoadSpreadSquares(const Call& call, const Ref& dst, const Ref& src,
                                 const AscendC::LoadData2dTransposeParamsV2& params);
OPREG_API void CopyL1ToUb(const Call& call, const Ref& dst, const Ref& src, const Bursts& bursts, int64_t subBlock);

}  // namespace opreg::host

#if __NPU_ARCH__ == 3510
namespace AscendC {

using LoadDataRepeatParamWithStride = LoadDataRepeatParam;

template <typename T, typename U = T>
inline void LoadData(const LocalTensor<U>& dst, const LocalTensor<T>& src, const LocalTensor<fp8_e8m0_t>& srcMx,
                     const LoadData2DParamsV2& loadDataParams, const LoadData2DMxParams& loadMxDataParams, OPREG_SITE)
{
    opreg::host::LoadScaledTile({"LoadData", site}, RefOf(dst), RefOf(src), RefOf(srcMx), loadDataParams,
                                loadMxDataParams);
}

template <typename T>
inline void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                  const LoadData2dTransposeParamsV2& params, OPREG_SITE)
{
    opreg::host::LoadSpreadSquares({"LoadDataWithTranspose", site}, RefOf(dst), RefOf(src), params);
}

inline void SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride& repeatParams, OPREG_SITE)
{
    opreg::host::SetPatchRepeats({"SetLoadDataRepeatWithStride", site}, repeatParams);
}

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
inline void LoadDataWithStride(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<T>& p,
                               OPREG_SITE)
{
    constexpr IsResetLoad3dConfig resets = config;  // clang 14 crashes on the address of a caller's static one
    opreg::host::LoadImage({"LoadDataWithStride", site}, RefOf(dst), RefOf(src), p, resets, true);
}

template <typename T, typename U, typename S>
inline void MmadMx(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
                   const MmadParams& p, OPREG_SITE)
{
    opreg::host::MultiplyAsAsked({"MmadMx", site}, RefOf(dst), RefOf(fm), RefOf(filter), nullptr, p,
                                 opreg::host::Product::Kind::Mx, !p.disableGemv);
}

template <typename T, typename U, typename S, typename V>
inline void MmadMx(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter,
                   const LocalTensor<V>& bias, const MmadParams& p, OPREG_SITE)
{
    const opreg::host::Ref table = RefOf(bias);
    opreg::host::MultiplyAsAsked({"MmadMx", site}, RefOf(dst), RefOf(fm), RefOf(filter), &table, p,
                                 opreg::host::Product::Kind::Mx, !p.disableGemv);
}

template <typename T, uint8_t subBlockId = 0>
inline void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& p, OPREG_SITE)
{
    static_assert(subBlockId < 2, "a block has two vector cores at most");
    opreg::host::CopyL1ToUb({"DataCopyL1ToUB", site}, RefOf(dst), RefOf(src),
                            {p.blockCount, p.blockLen * 32, p.srcStride * 32, p.dstStride * 32}, subBlockId);
}

template <typename T, uint8_t subBlockId = 0>
inline void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, OPREG_SITE)
{
    static_assert(subBlockId < 2, "a block has two vector cores at most");
    opreg::host::CopyL1ToUb({"DataCopyL1ToUB", site}, RefOf(dst), RefOf(src),
                            {1, int64_t(opreg::host::BytesOf<T>(count)), 0, 0}, subBlockId);
}

}  // namespace AscendC
#endif
