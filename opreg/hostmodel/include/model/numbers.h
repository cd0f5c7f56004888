// The number types that bisheng builds in.
#pragma once

#include <type_traits>

#include "abi.h"

#if defined(__has_builtin)
#if __has_builtin(__builtin_bit_cast)
#define OPREG_HAS_BIT_CAST
#endif
#endif

namespace opreg::host {

#ifdef OPREG_HAS_BIT_CAST
#define OPREG_BIT_CONSTEXPR constexpr
template <typename To, typename From>
constexpr To BitCast(const From& from) { return __builtin_bit_cast(To, from); }
#else
#define OPREG_BIT_CONSTEXPR inline
template <typename To, typename From>
inline To BitCast(const From& from)
{
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
#endif

// A binary float narrower than float32. Without kInfinity, the top exponent holds numbers and one NaN.
template <typename Storage, int kExponent, int kFraction, bool kInfinity = true>
struct SmallFloat {
    Storage bits;

    SmallFloat() = default;

    template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
    OPREG_BIT_CONSTEXPR SmallFloat(T value) : bits(Encode(static_cast<double>(value))) {}

    template <typename S, int E, int F, bool I>
    OPREG_BIT_CONSTEXPR explicit SmallFloat(SmallFloat<S, E, F, I> other) : bits(Encode(static_cast<float>(other))) {}

    OPREG_BIT_CONSTEXPR operator float() const
    {
        const uint32_t size = bits & (kSign - 1);
        const uint32_t sign = (bits & kSign) ? 0x80000000u : 0;
        if (size >= kOverflow) {
            return BitCast<float>(sign | (kInfinity && size == kOverflow ? 0x7f800000u : 0x7fc00000u));
        }
        return BitCast<float>(sign | size << (23 - kFraction)) * BitCast<float>(uint32_t{254 - kBias} << 23);
    }

    OPREG_BIT_CONSTEXPR SmallFloat operator-() const { return BitCast<SmallFloat>(Storage(bits ^ kSign)); }
    SmallFloat& operator+=(float other) { return *this = *this + other; }
    SmallFloat& operator-=(float other) { return *this = *this - other; }
    SmallFloat& operator*=(float other) { return *this = *this * other; }
    SmallFloat& operator/=(float other) { return *this = *this / other; }

private:
    static constexpr int kBias = (1 << (kExponent - 1)) - 1;
    static constexpr uint32_t kSign = 1u << (kExponent + kFraction);
    static constexpr uint32_t kOverflow = kInfinity ? kSign - (1u << kFraction) : kSign - 1;

    // Rounds to nearest, ties to even.
    static OPREG_BIT_CONSTEXPR Storage Encode(double value)
    {
        const uint64_t raw = BitCast<uint64_t>(value);
        const uint32_t sign = (raw >> 63) ? kSign : 0;
        if (value != value) {
            return Storage(sign | kOverflow | 1u << (kFraction - 1));
        }
        const int exponent = int(raw >> 52 & 0x7ff) - 1023 + kBias;
        const int shift = 52 - kFraction + (exponent < 1 ? 1 - exponent : 0);
        if (shift > 54) {
            return Storage(sign);
        }
        const uint64_t whole = (raw & ((1ull << 52) - 1)) | 1ull << 52;
        const uint64_t rounded = (whole + (1ull << (shift - 1)) - 1 + (whole >> shift & 1)) >> shift;
        const uint64_t size = rounded + (uint64_t(exponent < 1 ? 0 : exponent - 1) << kFraction);
        return Storage(sign | (size < kOverflow ? size : kOverflow));
    }
};

// A power of two, as the MX formats use for scales.
struct ScaleE8M0 {
    uint8_t bits;
    OPREG_BIT_CONSTEXPR operator float() const
    {
        return BitCast<float>(bits == 0xff ? 0x7fc00000u : bits == 0 ? 0x00400000u : uint32_t{bits} << 23);
    }
};

// Two of these share a byte in a tensor.
struct Int4 {
    int8_t bits;
    Int4() = default;
    constexpr Int4(int value) : bits(int8_t(value & 0xf)) {}
    constexpr operator int() const { return (bits ^ 8) - 8; }
};

// hifloat8_t, or two 4-bit floats with the first in the low half. Only instructions compute with them.
template <DType kType>
struct CodedByte {
    uint8_t bits;
};

}  // namespace opreg::host

using half = opreg::host::SmallFloat<uint16_t, 5, 10>;
using bfloat16_t = opreg::host::SmallFloat<uint16_t, 8, 7>;
using fp8_e4m3fn_t = opreg::host::SmallFloat<uint8_t, 4, 3, false>;
using fp8_e5m2_t = opreg::host::SmallFloat<uint8_t, 5, 2>;
using fp8_e8m0_t = opreg::host::ScaleE8M0;
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using int4b_t = opreg::host::Int4;
using hifloat8_t = opreg::host::CodedByte<opreg::host::DType::HIF8>;
using fp4x2_e2m1_t = opreg::host::CodedByte<opreg::host::DType::E2M1>;
using fp4x2_e1m2_t = opreg::host::CodedByte<opreg::host::DType::E1M2>;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;

namespace AscendC {
using ::fp4x2_e1m2_t;
using ::fp4x2_e2m1_t;
using ::fp8_e4m3fn_t;
using ::fp8_e5m2_t;
using ::fp8_e8m0_t;
using ::hifloat8_t;
using ::int4b_t;
}  // namespace AscendC

namespace opreg::host {

template <typename T> inline constexpr DType kTypeOf = DType::Other;
template <typename T> inline constexpr DType kTypeOf<const T> = kTypeOf<T>;
template <> inline constexpr DType kTypeOf<bool> = DType::Bool;
template <> inline constexpr DType kTypeOf<int4b_t> = DType::I4;
template <> inline constexpr DType kTypeOf<int8_t> = DType::I8;
template <> inline constexpr DType kTypeOf<uint8_t> = DType::U8;
template <> inline constexpr DType kTypeOf<int16_t> = DType::I16;
template <> inline constexpr DType kTypeOf<uint16_t> = DType::U16;
template <> inline constexpr DType kTypeOf<int32_t> = DType::I32;
template <> inline constexpr DType kTypeOf<uint32_t> = DType::U32;
template <> inline constexpr DType kTypeOf<long> = DType::I64;
template <> inline constexpr DType kTypeOf<long long> = DType::I64;
template <> inline constexpr DType kTypeOf<unsigned long> = DType::U64;
template <> inline constexpr DType kTypeOf<unsigned long long> = DType::U64;
template <> inline constexpr DType kTypeOf<half> = DType::F16;
template <> inline constexpr DType kTypeOf<bfloat16_t> = DType::BF16;
template <> inline constexpr DType kTypeOf<float> = DType::F32;
template <> inline constexpr DType kTypeOf<double> = DType::F64;
template <> inline constexpr DType kTypeOf<fp8_e4m3fn_t> = DType::E4M3;
template <> inline constexpr DType kTypeOf<fp8_e5m2_t> = DType::E5M2;
template <> inline constexpr DType kTypeOf<fp8_e8m0_t> = DType::E8M0;
template <DType kType> inline constexpr DType kTypeOf<CodedByte<kType>> = kType;

constexpr bool IsFp4(DType type) { return type == DType::E2M1 || type == DType::E1M2; }

// The bytes that `count` elements take.
template <typename T>
constexpr uint64_t BytesOf(uint64_t count) { return kTypeOf<T> == DType::I4 || IsFp4(kTypeOf<T>) ? count / 2 : count * sizeof(T); }

template <typename T>
inline Bits BitsOf(const T& value)
{
    static_assert(sizeof(T) <= sizeof(Bits));
    Bits bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

template <typename T>
inline T FromBits(Bits bits)
{
    T value;
    __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof(T));
    return value;
}

}  // namespace opreg::host
