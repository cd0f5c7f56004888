// The elementwise instructions and the types that each takes, from the "data types" section of its page in asc-devkit.
#pragma once

#include "abi.h"

namespace opreg::host {

enum class Op : uint8_t {
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
    And,
    Or,
    Not,
    ShiftLeft,
    ShiftRight,
    ShiftRightRounded,
    Exp,
    Ln,
    Abs,
    Reciprocal,
    Sqrt,
    Rsqrt,
    Relu,
    LeakyRelu,
    AddRelu,
    SubRelu,
    AddDeqRelu,
    MulAddDst,
    FusedMulAdd,
    MulAddRelu,
    Cast,
    Copy,
    Duplicate,
    Index,
};

namespace support {

using Types = uint32_t;
constexpr Types Of(DType type)
{
    return 1u << static_cast<int>(type);
}

constexpr Types kI4 = Of(DType::I4), kI8 = Of(DType::I8), kU8 = Of(DType::U8), kI16 = Of(DType::I16),
                kU16 = Of(DType::U16);
constexpr Types kI32 = Of(DType::I32), kU32 = Of(DType::U32), kI64 = Of(DType::I64), kU64 = Of(DType::U64);
constexpr Types kF16 = Of(DType::F16), kBF16 = Of(DType::BF16), kF32 = Of(DType::F32);
constexpr Types kFp8 = Of(DType::E4M3) | Of(DType::E5M2);
constexpr Types kFloats = kF16 | kF32, kBytes = kI8 | kU8, kLongs = kI64 | kU64, kWords = kI16 | kU16 | kI32 | kU32;
constexpr Types kIntegers = kBytes | kWords | kLongs, kNumbers = kIntegers | kFloats | kBF16;

struct Support {
    Types a2, a950;
};

constexpr Support SupportOf(Op op, bool scalar)
{
    constexpr Types kBasic = kFloats | kI16 | kI32;
    const Types unsignedWords = scalar ? kU16 | kU32 : 0;
    switch (op) {
        case Op::Add:
        case Op::Sub:
        case Op::Max:
        case Op::Min:
            return {kBasic, kNumbers & ~unsignedWords};
        case Op::Mul:
            return {kBasic, kNumbers & ~kBytes & ~unsignedWords};
        case Op::Div:
            return {kFloats, kFloats | kLongs | (scalar ? 0 : kWords)};
        case Op::And:
        case Op::Or:
        case Op::Not:
            return {kI16 | kU16, kIntegers};
        case Op::ShiftLeft:
        case Op::ShiftRight:
        case Op::ShiftRightRounded:
            return {kWords, kIntegers};
        case Op::Abs:
            return {kFloats, kBasic | kI8 | kI64};
        case Op::Relu:
            return {kFloats | kI32, kFloats | kI32 | kI64};
        case Op::AddRelu:
        case Op::SubRelu:
            return {kFloats | kI16, kFloats | kI16 | kLongs};
        case Op::AddDeqRelu:
            return {kI32, kI32};
        case Op::MulAddDst:
        case Op::FusedMulAdd:
            return {kFloats, kFloats | kBF16 | kLongs};
        case Op::MulAddRelu:
            return {kFloats, kFloats | kLongs};
        case Op::Copy:
        case Op::Duplicate:
            return {kWords | kFloats | kBF16, kNumbers | kFp8 | Of(DType::E8M0) | Of(DType::Bool)};
        case Op::Index:
            return {kBasic, kBasic | kI8 | kI64};
        default:
            return {kFloats, kFloats};
    }
}

// Whether a call compiles for A2. The toolkit asserts the type in every form with a scalar, and in the others only
// where they take a mask. Any other wrong type is a fault when the call runs.
constexpr bool CompilesForA2(Op op, DType type, bool scalar, bool masked)
{
    const bool unasserted =
        op == Op::Cast || op == Op::Copy || op == Op::Index || op == Op::ShiftRight || (op == Op::MulAddDst && scalar);
    return unasserted || !(scalar || masked) || (SupportOf(op, scalar).a2 & Of(type)) != 0;
}

}  // namespace support
}  // namespace opreg::host

#if __NPU_ARCH__ == 2201 && OPREG_CORE_TYPE == 2
#define OPREG_ASSERT_TYPE(Name, op, T, scalar, masked)                                                                 \
    static_assert(opreg::host::support::CompilesForA2(opreg::host::Op::op, opreg::host::kTypeOf<T>, scalar, masked),   \
                  #Name                                                                                                \
                  " does not take this type on A2 and A3, even in a branch that never runs; Cast it first, or use if " \
                  "constexpr");
#else
#define OPREG_ASSERT_TYPE(Name, op, T, scalar, masked)
#endif
