// Transpose and TransDataTo5HD.
#pragma once

#include "../../model/tensor.h"

namespace AscendC {

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE,
    TRANSPOSE_NZ2ND_0213,
    TRANSPOSE_NZ2NZ_0213,
    TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITHOUT_N,
    TRANSPOSE_NZ2NZ_012_WITHOUT_N,
    TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM,
    TRANSPOSE_GRAD_ND_UB_GM,
    TRANSPOSE_ND2ND_B16,
    TRANSPOSE_NCHW2NHWC,
    TRANSPOSE_NHWC2NCHW,
};

struct TransposeParamsExt {
    constexpr TransposeParamsExt() = default;
    constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

    uint16_t nSize = 0;
    uint16_t cSize = 0;
    uint16_t hSize = 0;
    uint16_t wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

struct TransDataTo5HDParams {
    constexpr TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, uint8_t repeats, uint16_t dstStride, uint16_t srcStride)
        : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dstStride), srcRepStride(srcStride) {}

    bool dstHighHalf = false;
    bool srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0;
    uint16_t srcRepStride = 0;
};

}  // namespace AscendC

namespace opreg::host {

OPREG_API void TransposeImages(const Call& call, const Ref& dst, const Ref& src, const Ref& spare,
                               const AscendC::TransposeParamsExt& params);
// The 16 blocks on each side are tensors, addresses, or addresses that lie in UB.
OPREG_API void TransposeBlocks(const Call& call, const Ref* dst, const Ref* src, const AscendC::TransDataTo5HDParams& params);
OPREG_API void TransposeBlocks(const Call& call, DType type, const uint64_t* dst, const uint64_t* src,
                               const AscendC::TransDataTo5HDParams& params);
OPREG_API void TransposeBlocks(const Call& call, DType type, const Ref& dst, const Ref& src,
                               const AscendC::TransDataTo5HDParams& params);

}  // namespace opreg::host

namespace AscendC {

template <typename T>
inline void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& sharedTmpBuffer,
                      const TransposeParamsExt& transposeParams, OPREG_SITE)
{
    opreg::host::TransposeImages({"Transpose", site}, RefOf(dst), RefOf(src), RefOf(sharedTmpBuffer), transposeParams);
}

template <typename T>
inline void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, OPREG_SITE)
{
    Transpose(dst, src, LocalTensor<uint8_t>(), {1, 1, 16, 16, TransposeType::TRANSPOSE_ND2ND_B16}, site);
}

template <typename T>
inline void TransDataTo5HD(const LocalTensor<T> (&dstList)[NCHW_CONV_ADDR_LIST_SIZE],
                           const LocalTensor<T> (&srcList)[NCHW_CONV_ADDR_LIST_SIZE], const TransDataTo5HDParams& params,
                           OPREG_SITE)
{
    opreg::host::Ref dst[NCHW_CONV_ADDR_LIST_SIZE];
    opreg::host::Ref src[NCHW_CONV_ADDR_LIST_SIZE];
    for (int32_t i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
        dst[i] = RefOf(dstList[i]);
        src[i] = RefOf(srcList[i]);
    }
    opreg::host::TransposeBlocks({"TransDataTo5HD", site}, dst, src, params);
}

template <typename T>
inline void TransDataTo5HD(uint64_t dstList[NCHW_CONV_ADDR_LIST_SIZE], uint64_t srcList[NCHW_CONV_ADDR_LIST_SIZE],
                           const TransDataTo5HDParams& params, OPREG_SITE)
{
    opreg::host::TransposeBlocks({"TransDataTo5HD", site}, opreg::host::kTypeOf<T>, dstList, srcList, params);
}

// CANN does not document this form, which takes pointers into UB.
template <typename T>
inline void TransDataTo5HDImpl(__ubuf__ T* dstList[NCHW_CONV_ADDR_LIST_SIZE], __ubuf__ T* srcList[NCHW_CONV_ADDR_LIST_SIZE],
                               const TransDataTo5HDParams& params, OPREG_SITE)
{
    uint64_t dst[NCHW_CONV_ADDR_LIST_SIZE];
    uint64_t src[NCHW_CONV_ADDR_LIST_SIZE];
    for (int32_t i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
        dst[i] = reinterpret_cast<uint64_t>(dstList[i]);
        src[i] = reinterpret_cast<uint64_t>(srcList[i]);
    }
    TransDataTo5HD<T>(dst, src, params, site);
}

template <typename T>
inline void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                           const TransDataTo5HDParams& params, OPREG_SITE)
{
    opreg::host::TransposeBlocks({"TransDataTo5HD", site}, opreg::host::kTypeOf<T>, RefOf(dst), RefOf(src), params);
}

}  // namespace AscendC
