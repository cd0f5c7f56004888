// The elementwise vector instructions. Each has a form with a count and one with a mask, repeats and strides.
#pragma once

#include "lanes.h"
#include "support.h"

namespace opreg::host {

OPREG_API void Elementwise(const Call& call, Op op, const Lanes& lanes, const Operand& dst, const Operand& a,
                           const Operand& b = {}, RoundMode mode = RoundMode::CAST_NONE);
OPREG_API void SpreadToBlocks(const Call& call, const Operand& dst, const Ref& src, int32_t repeats);
OPREG_API void SetDequantScale(const Call& call, float scale);

}  // namespace opreg::host

namespace AscendC {

struct CopyRepeatParams {
    CopyRepeatParams() {}
    CopyRepeatParams(uint16_t dstStrideIn, uint16_t srcStrideIn, uint16_t dstRepeatSizeIn, uint16_t srcRepeatSizeIn)
        : dstStride(dstStrideIn), srcStride(srcStrideIn), dstRepeatSize(dstRepeatSizeIn), srcRepeatSize(srcRepeatSizeIn) {}

    uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
};

struct BrcbRepeatParams {
    BrcbRepeatParams() {}
    BrcbRepeatParams(uint16_t dstBlkStrideIn, uint16_t dstRepStrideIn) : dstRepStride(dstRepStrideIn), dstBlkStride(dstBlkStrideIn) {}

    uint16_t dstRepStride = 8, dstBlkStride = 1;
};

#define OPREG_BY_COUNT(Name, op) opreg::host::Elementwise({#Name, site}, opreg::host::Op::op, opreg::host::FirstLanes(count),
#define OPREG_BY_MASK(Name, op) opreg::host::Elementwise({#Name, site}, opreg::host::Op::op, mask.Over(repeatTime, isSetMask),
#define OPREG_MASK_PARAMS(Params) opreg::host::Mask mask, uint8_t repeatTime, const Params& params
#define OPREG_UNARY_OPERANDS {dst, params.dstBlkStride, params.dstRepStride}, {src, params.srcBlkStride, params.srcRepStride}

#define OPREG_UNARY(Name)                                                                                           \
    template <typename T>                                                                                           \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, OPREG_SITE)               \
    { OPREG_BY_COUNT(Name, Name) dst, src); }                                                                       \
    template <typename T, bool isSetMask = true>                                                                    \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, OPREG_MASK_PARAMS(UnaryRepeatParams), OPREG_SITE) \
    { OPREG_ASSERT_TYPE(Name, Name, T, false, true) OPREG_BY_MASK(Name, Name) OPREG_UNARY_OPERANDS); }

// `Source` is T, or U where the sources may have another type than dst.
#define OPREG_BINARY_OF(Name, op, Source, ...)                                                                      \
    template <__VA_ARGS__>                                                                                          \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0, const LocalTensor<Source>& src1,   \
                     int32_t count, OPREG_SITE)                                                                     \
    { OPREG_BY_COUNT(Name, op) dst, src0, src1); }                                                                  \
    template <__VA_ARGS__, bool isSetMask = true>                                                                   \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0, const LocalTensor<Source>& src1,   \
                     OPREG_MASK_PARAMS(BinaryRepeatParams), OPREG_SITE)                                             \
    {                                                                                                               \
        OPREG_ASSERT_TYPE(Name, op, Source, false, true)                                                            \
        OPREG_BY_MASK(Name, op) {dst, params.dstBlkStride, params.dstRepStride},                                    \
            {src0, params.src0BlkStride, params.src0RepStride}, {src1, params.src1BlkStride, params.src1RepStride}); \
    }
#define OPREG_BINARY(Name, op) OPREG_BINARY_OF(Name, op, T, typename T)
#define OPREG_MIXED_BINARY(Name, op) OPREG_BINARY_OF(Name, op, U, typename T, typename U)

// Only the 950 converts a scalar of another type.
#if __NPU_ARCH__ == 3510
#define OPREG_SCALAR(T) typename LocalTensor<T>::PrimType
#else
#define OPREG_SCALAR(T) T
#endif

#define OPREG_WITH_SCALAR_OF(Name, op, Source, ...)                                                                 \
    template <__VA_ARGS__, bool isSetMask = true>                                                                   \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, const OPREG_SCALAR(Source)& scalarValue, \
                     int32_t count, OPREG_SITE)                                                                     \
    { OPREG_ASSERT_TYPE(Name, op, Source, true, false)                                                              \
      OPREG_BY_COUNT(Name, op) dst, src, opreg::host::ScalarOperand(scalarValue)); }                                \
    template <__VA_ARGS__, bool isSetMask = true>                                                                   \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, const OPREG_SCALAR(Source)& scalarValue, \
                     OPREG_MASK_PARAMS(UnaryRepeatParams), OPREG_SITE)                                              \
    { OPREG_ASSERT_TYPE(Name, op, Source, true, true)                                                               \
      OPREG_BY_MASK(Name, op) OPREG_UNARY_OPERANDS, opreg::host::ScalarOperand(scalarValue)); }
#define OPREG_WITH_SCALAR(Name, op) OPREG_WITH_SCALAR_OF(Name, op, T, typename T)

OPREG_UNARY(Exp)
OPREG_UNARY(Ln)
OPREG_UNARY(Abs)
OPREG_UNARY(Reciprocal)
OPREG_UNARY(Sqrt)
OPREG_UNARY(Rsqrt)
OPREG_UNARY(Relu)
OPREG_UNARY(Not)

OPREG_BINARY(Add, Add)
OPREG_BINARY(Sub, Sub)
OPREG_BINARY(Mul, Mul)
OPREG_BINARY(Div, Div)
OPREG_BINARY(Max, Max)
OPREG_BINARY(Min, Min)
OPREG_BINARY(And, And)
OPREG_BINARY(Or, Or)
OPREG_BINARY(AddRelu, AddRelu)
OPREG_BINARY(SubRelu, SubRelu)
OPREG_BINARY(FusedMulAdd, FusedMulAdd)
OPREG_BINARY(MulAddRelu, MulAddRelu)
OPREG_BINARY(FusedMulAddRelu, MulAddRelu)
OPREG_MIXED_BINARY(MulAddDst, MulAddDst)
OPREG_MIXED_BINARY(MulCast, Mul)
OPREG_MIXED_BINARY(AddReluCast, AddRelu)
OPREG_MIXED_BINARY(SubReluCast, SubRelu)
OPREG_MIXED_BINARY(AddDeqRelu, AddDeqRelu)

OPREG_WITH_SCALAR(Adds, Add)
OPREG_WITH_SCALAR(Muls, Mul)
OPREG_WITH_SCALAR(Maxs, Max)
OPREG_WITH_SCALAR(Mins, Min)
OPREG_WITH_SCALAR(LeakyRelu, LeakyRelu)
OPREG_WITH_SCALAR(ShiftLeft, ShiftLeft)
OPREG_WITH_SCALAR(ShiftRight, ShiftRight)
OPREG_WITH_SCALAR_OF(Axpy, MulAddDst, U, typename T, typename U)

#if __NPU_ARCH__ == 3510
OPREG_WITH_SCALAR(Subs, Sub)
OPREG_WITH_SCALAR(Divs, Div)
OPREG_WITH_SCALAR(Ands, And)
OPREG_WITH_SCALAR(Ors, Or)
#endif

template <typename T, bool isSetMask = true>
inline void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalarValue,
                       OPREG_MASK_PARAMS(UnaryRepeatParams), bool roundEn, OPREG_SITE)
{
    opreg::host::Elementwise({"ShiftRight", site}, roundEn ? opreg::host::Op::ShiftRightRounded : opreg::host::Op::ShiftRight,
                             mask.Over(repeatTime, isSetMask), OPREG_UNARY_OPERANDS, opreg::host::ScalarOperand(scalarValue));
}

template <typename T, typename U>
inline void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode roundMode, uint32_t count, OPREG_SITE)
{ OPREG_BY_COUNT(Cast, Cast) dst, src, {}, roundMode); }

template <typename T, typename U, bool isSetMask = true>
inline void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode roundMode,
                 OPREG_MASK_PARAMS(UnaryRepeatParams), OPREG_SITE)
{ OPREG_BY_MASK(Cast, Cast) OPREG_UNARY_OPERANDS, {}, roundMode); }

inline void SetDeqScale(half scale, OPREG_SITE) { opreg::host::SetDequantScale({"SetDeqScale", site}, scale); }

template <typename T>
inline void Duplicate(const LocalTensor<T>& dst, const OPREG_SCALAR(T)& scalarValue, int32_t count, OPREG_SITE)
{ OPREG_ASSERT_TYPE(Duplicate, Duplicate, T, true, false)
  OPREG_BY_COUNT(Duplicate, Duplicate) dst, opreg::host::ScalarOperand(scalarValue)); }

template <typename T, bool isSetMask = true>
inline void Duplicate(const LocalTensor<T>& dst, const OPREG_SCALAR(T)& scalarValue, opreg::host::Mask mask,
                      uint8_t repeatTime, uint16_t dstBlockStride, uint8_t dstRepeatStride, OPREG_SITE)
{ OPREG_ASSERT_TYPE(Duplicate, Duplicate, T, true, true)
  OPREG_BY_MASK(Duplicate, Duplicate) {dst, dstBlockStride, dstRepeatStride}, opreg::host::ScalarOperand(scalarValue)); }

template <typename T>
inline void CreateVecIndex(LocalTensor<T> dst, const T& firstValue, uint32_t count, OPREG_SITE)
{ OPREG_BY_COUNT(CreateVecIndex, Index) dst, opreg::host::ScalarOperand(firstValue)); }

template <typename T, bool isSetMask = true>
inline void CreateVecIndex(LocalTensor<T> dst, const T& firstValue, opreg::host::Mask mask, uint8_t repeatTime,
                           uint16_t dstBlkStride, uint8_t dstRepStride, OPREG_SITE)
{ OPREG_BY_MASK(CreateVecIndex, Index) {dst, dstBlkStride, dstRepStride}, opreg::host::ScalarOperand(firstValue)); }

template <typename T, bool isSetMask = true>
inline void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, OPREG_MASK_PARAMS(CopyRepeatParams), OPREG_SITE)
{ OPREG_BY_MASK(Copy, Copy) {dst, params.dstStride, params.dstRepeatSize}, {src, params.srcStride, params.srcRepeatSize}); }

#if __NPU_ARCH__ == 3510
template <typename T, bool isSetMask = true>
inline void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, OPREG_SITE)
{ OPREG_BY_COUNT(Copy, Copy) dst, src); }
#endif

template <typename T>
inline void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeatTime, const BrcbRepeatParams& params, OPREG_SITE)
{
    opreg::host::SpreadToBlocks({"Brcb", site}, {dst, params.dstBlkStride, params.dstRepStride}, RefOf(src), repeatTime);
}

}  // namespace AscendC
