// Conversions between the number types, in each of the hardware's rounding modes.
#include <string.h>

#include "arithmetic.h"
#include "small_floats.h"

namespace opreg::host {
namespace {

constexpr int64_t kChunk = 256;

OPREG_WIDE void HalvesToFloats(float* dst, const uint16_t* src, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
        const uint32_t size = uint32_t(src[i] & 0x7fff) << 13;
        // Subnormal operands are slow on most processors, so a subnormal half is found by subtraction.
        const uint32_t subnormal = BitCast<uint32_t>(BitCast<float>(size + (113u << 23)) - 0x1p-14f);
        const uint32_t bits = size >= 0x0f800000 ? size | 0x7f800000 : size < 0x00800000 ? subnormal : size + (112u << 23);
        dst[i] = BitCast<float>(bits | uint32_t(src[i] & 0x8000) << 16);
    }
}

OPREG_WIDE void FloatsToHalves(uint16_t* dst, const float* src, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
        const uint32_t raw = BitCast<uint32_t>(src[i]), size = raw & 0x7fffffff;
        // Adding one half leaves a subnormal half's bits at the end of the fraction, rounded by the processor.
        const uint32_t subnormal = BitCast<uint32_t>(BitCast<float>(size) + 0.5f) - 0x3f000000;
        const uint32_t normal = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
        const uint32_t finite = size < (113u << 23) ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
        dst[i] = uint16_t((size > 0x7f800000 ? 0x7e00 : finite) | (raw >> 16 & 0x8000));
    }
}

OPREG_WIDE void BrainFloatsToFloats(float* dst, const uint16_t* src, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
        dst[i] = BitCast<float>(uint32_t(src[i]) << 16);
    }
}

OPREG_WIDE void FloatsToBrainFloats(uint16_t* dst, const float* src, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
        const uint32_t raw = BitCast<uint32_t>(src[i]);
        dst[i] = uint16_t(((raw & 0x7fffffff) > 0x7f800000 ? raw | 0x00400000 : raw + 0x7fff + (raw >> 16 & 1)) >> 16);
    }
}

// Source and target may be unaligned, as global memory is.
template <typename From, typename To>
void Change(void* dst, const void* src, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        From value;
        memcpy(static_cast<void*>(&value), static_cast<const char*>(src) + i * sizeof value, sizeof value);
        const To changed = static_cast<To>(value);
        memcpy(static_cast<char*>(dst) + i * sizeof changed, &changed, sizeof changed);
    }
}

void LoadIntegers(int64_t* dst, const void* src, DType type, int64_t count)
{
    switch (type) {
        case DType::I4:
            for (int64_t i = 0; i < count; ++i) {
                dst[i] = Int4(static_cast<const uint8_t*>(src)[i / 2] >> (i % 2 * 4));
            }
            return;
        case DType::I8: return Change<int8_t, int64_t>(dst, src, count);
        case DType::I16: return Change<int16_t, int64_t>(dst, src, count);
        case DType::U16: return Change<uint16_t, int64_t>(dst, src, count);
        case DType::I32: return Change<int32_t, int64_t>(dst, src, count);
        case DType::U32: return Change<uint32_t, int64_t>(dst, src, count);
        case DType::I64: case DType::U64: return Change<int64_t, int64_t>(dst, src, count);
        default: return Change<uint8_t, int64_t>(dst, src, count);
    }
}

void LoadFloats(float* dst, const void* src, DType type, int64_t count)
{
    switch (type) {
        case DType::F16: return HalvesToFloats(dst, static_cast<const uint16_t*>(src), count);
        case DType::BF16: return BrainFloatsToFloats(dst, static_cast<const uint16_t*>(src), count);
        case DType::E4M3: return Change<fp8_e4m3fn_t, float>(dst, src, count);
        case DType::E5M2: return Change<fp8_e5m2_t, float>(dst, src, count);
        case DType::E8M0: return Change<fp8_e8m0_t, float>(dst, src, count);
        case DType::HIF8: case DType::E2M1: case DType::E1M2: return LoadTabled(dst, src, type, count);
        case DType::F64: return Change<double, float>(dst, src, count);
        default: memmove(dst, src, count * sizeof(float));
    }
}

// Rounds to nearest, ties to even.
void StoreFloats(void* dst, DType type, const float* src, int64_t count)
{
    switch (type) {
        case DType::F16: return FloatsToHalves(static_cast<uint16_t*>(dst), src, count);
        case DType::BF16: return FloatsToBrainFloats(static_cast<uint16_t*>(dst), src, count);
        case DType::E4M3: return Change<float, fp8_e4m3fn_t>(dst, src, count);
        case DType::E5M2: return Change<float, fp8_e5m2_t>(dst, src, count);
        case DType::F64: return Change<float, double>(dst, src, count);
        case DType::E8M0:
            for (int64_t i = 0; i < count; ++i) {
                static_cast<uint8_t*>(dst)[i] = uint8_t(BitCast<uint32_t>(src[i]) >> 23);
            }
            return;
        default: memmove(dst, src, count * sizeof(float));
    }
}

bool IsNearest(RoundMode mode) { return mode == RoundMode::CAST_NONE || mode == RoundMode::CAST_RINT; }

// A long double holds every 64-bit integer, on x86 and on Arm.
long double RoundExactly(long double value, RoundMode mode)
{
    const long double toZero = __builtin_truncl(value);
    switch (mode) {
        case RoundMode::CAST_FLOOR: return __builtin_floorl(value);
        case RoundMode::CAST_CEIL: return __builtin_ceill(value);
        case RoundMode::CAST_ROUND: return __builtin_roundl(value);
        case RoundMode::CAST_TRUNC: return toZero;
        case RoundMode::CAST_ODD: return toZero == value || __builtin_fmodl(toZero, 2) != 0 ? toZero : toZero + (value < 0 ? -1 : 1);
        default: return __builtin_rintl(value);
    }
}

// The value of a float type that the mode picks. Storing it rounds no further, unless it overflows.
float RoundToType(long double value, DType type, RoundMode mode)
{
    struct Format {
        int fraction, leastExponent;
        float largest;
    };
    const Format format = type == DType::F16    ? Format{10, -14, 65504.0f}
                          : type == DType::BF16 ? Format{7, -126, 0x1.fep127f}
                          : type == DType::E4M3 ? Format{3, -6, 448.0f}
                          : type == DType::E5M2 ? Format{2, -14, 57344.0f}
                                                : Format{23, -126, 0x1.fffffep127f};
    if (value == 0 || !__builtin_isfinite(value)) {
        return float(value);
    }
    const int exponent = __builtin_ilogbl(value);
    const int step = (exponent < format.leastExponent ? format.leastExponent : exponent) - format.fraction;
    const float rounded = float(__builtin_ldexpl(RoundExactly(__builtin_ldexpl(value, -step), mode), step));
    const bool inwards = mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ODD ||
                         mode == (value > 0 ? RoundMode::CAST_FLOOR : RoundMode::CAST_CEIL);
    return inwards && __builtin_fabsf(rounded) > format.largest ? __builtin_copysignf(format.largest, rounded) : rounded;
}

void StoreSaturated(void* dst, DType type, int64_t* values, int64_t count)
{
    const bool isSigned = type == DType::I4 || type == DType::I8 || type == DType::I16 || type == DType::I32;
    const int bits = type == DType::Bool ? 1 : BitsIn(type) - isSigned;
    if (bits < 64) {
        const int64_t most = (int64_t{1} << bits) - 1, least = isSigned ? -most - 1 : 0;
        for (int64_t i = 0; i < count; ++i) {
            values[i] = values[i] < least ? least : values[i] > most ? most : values[i];
        }
    }
    StoreWrapped(dst, type, values, count);
}

void ConvertChunk(void* dst, DType to, const void* src, DType from, int64_t count, RoundMode mode)
{
    float floats[kChunk];
    int64_t integers[kChunk];
    IsFloat(from) ? LoadFloats(floats, src, from, count) : LoadIntegers(integers, src, from, count);
    if (IsTabled(to)) {
        for (int64_t i = 0; !IsFloat(from) && i < count; ++i) {
            floats[i] = float(integers[i]);
        }
        return StoreTabled(dst, to, floats, count, mode);
    }
    if (IsFloat(from) && !IsFloat(to)) {
        for (int64_t i = 0; i < count; ++i) {
            const float value = RoundToIntegral(floats[i], mode);
            integers[i] = value != value ? 0 : value >= 0x1p63f ? INT64_MAX : value <= -0x1p63f ? INT64_MIN : int64_t(value);
        }
    } else if (IsFloat(to) && !IsFloat(from)) {
        for (int64_t i = 0; i < count; ++i) {
            const bool fits = uint64_t(integers[i]) + (1 << 24) <= 1 << 25 && (from != DType::U64 || integers[i] >= 0);
            const long double value = from == DType::U64 ? (long double)uint64_t(integers[i]) : integers[i];
            floats[i] = fits && (IsNearest(mode) || to == DType::F32) ? float(integers[i]) : RoundToType(value, to, mode);
        }
    } else if (IsFloat(to) && !IsNearest(mode)) {
        for (int64_t i = 0; i < count; ++i) {
            floats[i] = RoundToType(floats[i], to, mode);
        }
    }
    IsFloat(to) ? StoreFloats(dst, to, floats, count) : StoreSaturated(dst, to, integers, count);
}

}  // namespace

float RoundToIntegral(float value, RoundMode mode)
{
    switch (mode) {
        case RoundMode::CAST_FLOOR: return __builtin_floorf(value);
        case RoundMode::CAST_CEIL: return __builtin_ceilf(value);
        case RoundMode::CAST_ROUND: return __builtin_roundf(value);
        case RoundMode::CAST_TRUNC: return __builtin_truncf(value);
        default: return __builtin_rintf(value);
    }
}

void StoreWrapped(void* dst, DType type, const int64_t* values, int64_t count)
{
    switch (BitsIn(type)) {
        case 4:
            for (int64_t i = 0; i < count; i += 2) {
                static_cast<uint8_t*>(dst)[i / 2] = uint8_t((values[i] & 0xf) | (i + 1 < count ? values[i + 1] & 0xf : 0) << 4);
            }
            return;
        case 8: return Change<int64_t, uint8_t>(dst, values, count);
        case 16: return Change<int64_t, uint16_t>(dst, values, count);
        case 32: return Change<int64_t, uint32_t>(dst, values, count);
        default: return Change<int64_t, int64_t>(dst, values, count);
    }
}

void Convert(void* dst, DType to, const void* src, DType from, int64_t count, RoundMode mode)
{
    if (to == from) {
        memmove(dst, src, CeilDiv(count * BitsIn(to), 8));
    } else if (to == DType::F32 && IsFloat(from)) {
        LoadFloats(static_cast<float*>(dst), src, from, count);
    } else if (from == DType::F32 && IsFloat(to) && !IsTabled(to) && IsNearest(mode)) {
        StoreFloats(dst, to, static_cast<const float*>(src), count);
    } else if (to == DType::I64 && !IsFloat(from)) {
        LoadIntegers(static_cast<int64_t*>(dst), src, from, count);
    } else {
        for (int64_t done = 0; done < count; done += kChunk) {
            ConvertChunk(static_cast<char*>(dst) + done * BitsIn(to) / 8, to, static_cast<const char*>(src) + done * BitsIn(from) / 8,
                         from, count - done < kChunk ? count - done : kChunk, mode);
        }
    }
}

}  // namespace opreg::host
