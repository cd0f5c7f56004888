// The vector instructions on pointers. Their parameters are in the order in which
// asc-devkit's dav_c220 and c_api/instr_impl/npu_arch_2201 pass them.
#pragma once

#include "model/reduce.h"
#include "model/select.h"
#include "parts/gather/select.h"
#include "pointers.h"

enum Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };

namespace opreg::host {

// `base` is the low half of an address in UB.
OPREG_API void GatherUnderMask(const Call& call, const Ref& dst, const Ref& offsets, uint32_t base, uint16_t dstRepeat,
                               uint8_t repeats);
OPREG_API void PackUnderMask(const Call& call, const Ref& dst, const Ref& src, const Ref* bits, uint8_t pattern,
                             const AscendC::GatherMaskParams& params);
// A comparison into a tensor takes whole repeats, whatever the mask and its mode.
OPREG_API void CompareRepeats(const Call& call, AscendC::CMPMODE mode, uint8_t repeats, const Operand& dst,
                              const Operand& a, const Operand& b);
// Selects by the bits whose address set_cmpmask has given.
OPREG_API void SelectByAddress(const Call& call, const Lanes& lanes, const Operand& dst, const Operand& a,
                               const Operand& b);

inline Lanes UnderMask(int64_t repeats)
{
    return {Lanes::Register, 0, 0, repeats};
}

}  // namespace opreg::host

namespace opreg::host::builtins {

#define OPREG_CALL     \
    Call               \
    {                  \
        __func__, site \
    }
#define OPREG_AT(name) Operand(InUb(OPREG_CALL, name), name##Block, name##Repeat)
#define OPREG_TWO_STRIDES uint8_t repeats, uint16_t dstBlock, uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat
#define OPREG_THREE_STRIDES                                                             \
    uint8_t repeats, [[maybe_unused]] uint8_t dstBlock, uint8_t aBlock, uint8_t bBlock, \
        [[maybe_unused]] uint8_t dstRepeat, uint8_t aRepeat, uint8_t bRepeat
#define OPREG_VALUE typename AscendC::LocalTensor<T>::PrimType value

#define OPREG_OF_ONE(name, op)                                                             \
    template <typename T>                                                                  \
    inline void name(T* dst, T* src, OPREG_TWO_STRIDES, OPREG_SITE)                        \
    {                                                                                      \
        Elementwise(OPREG_CALL, Op::op, UnderMask(repeats), OPREG_AT(dst), OPREG_AT(src)); \
    }
OPREG_OF_ONE(vabs, Abs)
OPREG_OF_ONE(vcopy, Copy)
OPREG_OF_ONE(vexp, Exp)
OPREG_OF_ONE(vln, Ln)
OPREG_OF_ONE(vnot, Not)
OPREG_OF_ONE(vrec, Reciprocal)
OPREG_OF_ONE(vrelu, Relu)
OPREG_OF_ONE(vrsqrt, Rsqrt)
OPREG_OF_ONE(vsqrt, Sqrt)

#define OPREG_OF_TWO(name, op)                                                                        \
    template <typename T, typename U>                                                                 \
    inline void name(T* dst, U* a, U* b, OPREG_THREE_STRIDES, OPREG_SITE)                             \
    {                                                                                                 \
        Elementwise(OPREG_CALL, Op::op, UnderMask(repeats), OPREG_AT(dst), OPREG_AT(a), OPREG_AT(b)); \
    }
OPREG_OF_TWO(vadd, Add)
OPREG_OF_TWO(vaddrelu, AddRelu)
OPREG_OF_TWO(vand, And)
OPREG_OF_TWO(vdiv, Div)
OPREG_OF_TWO(vmadd, FusedMulAdd)
OPREG_OF_TWO(vmaddrelu, MulAddRelu)
OPREG_OF_TWO(vmax, Max)
OPREG_OF_TWO(vmin, Min)
OPREG_OF_TWO(vmla, MulAddDst)
OPREG_OF_TWO(vmul, Mul)
OPREG_OF_TWO(vor, Or)
OPREG_OF_TWO(vsub, Sub)
OPREG_OF_TWO(vsubrelu, SubRelu)

#define OPREG_OF_SCALAR(name, op)                                                                                \
    template <typename U, typename T>                                                                            \
    inline void name(U* dst, T* src, OPREG_VALUE, OPREG_TWO_STRIDES, OPREG_SITE)                                 \
    {                                                                                                            \
        Elementwise(OPREG_CALL, Op::op, UnderMask(repeats), OPREG_AT(dst), OPREG_AT(src), ScalarOperand(value)); \
    }
OPREG_OF_SCALAR(vadds, Add)
OPREG_OF_SCALAR(vaxpy, MulAddDst)
OPREG_OF_SCALAR(vlrelu, LeakyRelu)
OPREG_OF_SCALAR(vmaxs, Max)
OPREG_OF_SCALAR(vmins, Min)
OPREG_OF_SCALAR(vmuls, Mul)
OPREG_OF_SCALAR(vshl, ShiftLeft)

template <typename T>
inline void vshr(T* dst, T* src, OPREG_VALUE, OPREG_TWO_STRIDES, bool rounds, OPREG_SITE)
{
    Elementwise(OPREG_CALL, rounds ? Op::ShiftRightRounded : Op::ShiftRight, UnderMask(repeats), OPREG_AT(dst),
                OPREG_AT(src), ScalarOperand(value));
}

template <typename T>
inline void vector_dup(T* dst, OPREG_VALUE, uint8_t repeats, uint16_t dstBlock, uint16_t, uint16_t dstRepeat, uint16_t,
                       OPREG_SITE)
{
    Elementwise(OPREG_CALL, Op::Duplicate, UnderMask(repeats), OPREG_AT(dst), ScalarOperand(value));
}

template <typename T>
inline void vbrcb(T* dst, T* src, uint16_t dstBlock, uint16_t dstRepeat, uint8_t repeats, OPREG_SITE)
{
    SpreadToBlocks(OPREG_CALL, OPREG_AT(dst), RefOf(InUb(OPREG_CALL, src)), repeats);
}

// The name says from which type to which, and its last letter how to round.
#define OPREG_CONVERSION(name, From, To, mode)                                                                    \
    inline void vconv_##name(To* dst, From* src, OPREG_TWO_STRIDES, OPREG_SITE)                                   \
    {                                                                                                             \
        Elementwise(OPREG_CALL, Op::Cast, UnderMask(repeats), OPREG_AT(dst), OPREG_AT(src), {}, RoundMode::mode); \
    }
#define OPREG_ROUNDINGS(name, From, To)             \
    OPREG_CONVERSION(name##r, From, To, CAST_RINT)  \
    OPREG_CONVERSION(name##a, From, To, CAST_ROUND) \
    OPREG_CONVERSION(name##f, From, To, CAST_FLOOR) \
    OPREG_CONVERSION(name##c, From, To, CAST_CEIL)  \
    OPREG_CONVERSION(name##z, From, To, CAST_TRUNC)
OPREG_CONVERSION(bf162f32, bfloat16_t, float, CAST_NONE)
OPREG_CONVERSION(f162f32, half, float, CAST_NONE)
OPREG_CONVERSION(f162s8, half, int8_t, CAST_NONE)
OPREG_CONVERSION(f162u8, half, uint8_t, CAST_NONE)
OPREG_CONVERSION(f322f16, float, half, CAST_NONE)
OPREG_CONVERSION(f322f16o, float, half, CAST_ODD)
OPREG_CONVERSION(s162f16, int16_t, half, CAST_NONE)
OPREG_CONVERSION(s162f32, int16_t, float, CAST_NONE)
OPREG_CONVERSION(s322f32, int32_t, float, CAST_NONE)
OPREG_CONVERSION(s322s16, int32_t, int16_t, CAST_NONE)
OPREG_CONVERSION(s322s64, int32_t, int64_t, CAST_NONE)
OPREG_CONVERSION(s642s32, int64_t, int32_t, CAST_NONE)
OPREG_CONVERSION(s82f16, int8_t, half, CAST_NONE)
OPREG_CONVERSION(u82f16, uint8_t, half, CAST_NONE)
OPREG_ROUNDINGS(bf162s32, bfloat16_t, int32_t)
OPREG_ROUNDINGS(f162s16, half, int16_t)
OPREG_ROUNDINGS(f162s32, half, int32_t)
OPREG_ROUNDINGS(f162s8, half, int8_t)
OPREG_ROUNDINGS(f162u8, half, uint8_t)
OPREG_ROUNDINGS(f322bf16, float, bfloat16_t)
OPREG_ROUNDINGS(f322f16, float, half)
OPREG_ROUNDINGS(f322f32, float, float)
OPREG_ROUNDINGS(f322s16, float, int16_t)
OPREG_ROUNDINGS(f322s32, float, int32_t)
OPREG_ROUNDINGS(f322s64, float, int64_t)
OPREG_ROUNDINGS(s162f16, int16_t, half)
OPREG_ROUNDINGS(s322f32, int32_t, float)
OPREG_ROUNDINGS(s642f32, int64_t, float)

// Into the compare register, into a tensor, and into a tensor with a scalar.
#define OPREG_COMPARISONS(name, mode)                                                                                 \
    template <typename T>                                                                                             \
    inline void vcmp_##name(T* a, T* b, OPREG_THREE_STRIDES, OPREG_SITE)                                              \
    {                                                                                                                 \
        CompareLanes(OPREG_CALL, AscendC::CMPMODE::mode, UnderMask(repeats), {}, OPREG_AT(a), OPREG_AT(b));           \
    }                                                                                                                 \
    template <typename U, typename T>                                                                                 \
    inline void vcmpv_##name(U* dst, T* a, T* b, OPREG_THREE_STRIDES, OPREG_SITE)                                     \
    {                                                                                                                 \
        CompareRepeats(OPREG_CALL, AscendC::CMPMODE::mode, repeats, InUb(OPREG_CALL, dst), OPREG_AT(a), OPREG_AT(b)); \
    }                                                                                                                 \
    template <typename U, typename T>                                                                                 \
    inline void vcmpvs_##name(U* dst, T* src, OPREG_VALUE, uint8_t repeats, uint16_t, uint16_t srcBlock, uint16_t,    \
                              uint16_t srcRepeat, OPREG_SITE)                                                         \
    {                                                                                                                 \
        CompareRepeats(OPREG_CALL, AscendC::CMPMODE::mode, repeats, InUb(OPREG_CALL, dst), OPREG_AT(src),             \
                       ScalarOperand(value));                                                                         \
    }
OPREG_COMPARISONS(eq, EQ)
OPREG_COMPARISONS(ge, GE)
OPREG_COMPARISONS(gt, GT)
OPREG_COMPARISONS(le, LE)
OPREG_COMPARISONS(lt, LT)
OPREG_COMPARISONS(ne, NE)

inline void set_cmpmask(const void* src, OPREG_SITE)
{
    MoveCompareMask(OPREG_CALL, RefOf(InUb(OPREG_CALL, static_cast<const uint8_t*>(src))), true);
}

// By the mode, the compare register holds the bits, the scalar while `b` holds the bits, or the address of the bits.
template <typename T, typename U>
inline void vsel(T* dst, T* a, U* b, OPREG_THREE_STRIDES, uint8_t selMode = 0, OPREG_SITE)
{
    const auto mode = static_cast<AscendC::SELMODE>(selMode);
    Operand bits, other(InUb(OPREG_CALL, reinterpret_cast<T*>(b)), bBlock, bRepeat);
    if (mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE) {
        bits = InUb(OPREG_CALL, reinterpret_cast<uint8_t*>(b));
        other = {};
    } else if (mode == AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE) {
        return SelectByAddress(OPREG_CALL, UnderMask(repeats), OPREG_AT(dst), OPREG_AT(a), other);
    }
    SelectLanes(OPREG_CALL, mode, UnderMask(repeats), OPREG_AT(dst), bits, OPREG_AT(a), other);
}

#define OPREG_REDUCTION_STRIDES uint8_t repeats, uint16_t dstRepeat, uint16_t srcBlock, uint16_t srcRepeat
#define OPREG_REDUCE(type, group, order)                                                  \
    ReduceGroups(OPREG_CALL, AscendC::ReduceType::type, Group::group, UnderMask(repeats), \
                 {InUb(OPREG_CALL, dst), 1, dstRepeat}, OPREG_AT(src), static_cast<AscendC::ReduceOrder>(order))
#define OPREG_OF_GROUPS(name, type, group)                                \
    template <typename T>                                                 \
    inline void name(T* dst, T* src, OPREG_REDUCTION_STRIDES, OPREG_SITE) \
    {                                                                     \
        OPREG_REDUCE(type, group, ONLY_VALUE);                            \
    }
OPREG_OF_GROUPS(vcgadd, SUM, Block)
OPREG_OF_GROUPS(vcgmax, MAX, Block)
OPREG_OF_GROUPS(vcgmin, MIN, Block)
OPREG_OF_GROUPS(vcpadd, SUM, Pair)

template <typename T>
inline void vcmax(T* dst, T* src, OPREG_REDUCTION_STRIDES, Order_t order, OPREG_SITE)
{
    OPREG_REDUCE(MAX, Repeat, order);
}

template <typename T>
inline void vcmin(T* dst, T* src, OPREG_REDUCTION_STRIDES, Order_t order, OPREG_SITE)
{
    OPREG_REDUCE(MIN, Repeat, order);
}

template <typename T>
inline void vcadd(T* dst, T* src, OPREG_REDUCTION_STRIDES, bool accumulates, OPREG_SITE)
{
    if (accumulates) {
        Fail(OPREG_CALL, Rule::Unsupported, "the host model cannot sum into the accumulator alone; use ReduceSum");
    }
    OPREG_REDUCE(SUM, Repeat, ONLY_VALUE);
}

template <typename T>
inline void vgather(T* dst, uint32_t* offsets, uint32_t base, uint16_t dstRepeat, uint8_t repeats, OPREG_SITE)
{
    GatherUnderMask(OPREG_CALL, RefOf(InUb(OPREG_CALL, dst)), RefOf(InUb(OPREG_CALL, offsets)), base, dstRepeat,
                    repeats);
}

// Pattern 0 is the one in `bits`.
template <typename T>
inline void vreducev2(T* dst, T* src, T* bits, uint16_t repeats, uint8_t srcBlock, uint8_t pattern, uint16_t srcRepeat,
                      uint8_t bitsRepeat, OPREG_SITE)
{
    const Ref given = pattern == 0 ? RefOf(InUb(OPREG_CALL, bits)) : Ref{};
    PackUnderMask(OPREG_CALL, RefOf(InUb(OPREG_CALL, dst)), RefOf(InUb(OPREG_CALL, src)),
                  pattern == 0 ? &given : nullptr, pattern, {srcBlock, repeats, srcRepeat, bitsRepeat});
}

inline int64_t get_rsvd_cnt(OPREG_SITE)
{
    return PackedCount(OPREG_CALL);
}

#undef OPREG_CALL
#undef OPREG_AT
#undef OPREG_TWO_STRIDES
#undef OPREG_THREE_STRIDES
#undef OPREG_VALUE
#undef OPREG_OF_ONE
#undef OPREG_OF_TWO
#undef OPREG_OF_SCALAR
#undef OPREG_CONVERSION
#undef OPREG_ROUNDINGS
#undef OPREG_COMPARISONS
#undef OPREG_REDUCTION_STRIDES
#undef OPREG_REDUCE
#undef OPREG_OF_GROUPS

}  // namespace opreg::host::builtins
