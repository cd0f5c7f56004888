// Every loop here is free of branches, so that the compiler vectorises it.
#include "arithmetic.h"

#include <string.h>

namespace opreg::host {
namespace {

#define OPREG_INLINE inline __attribute__((always_inline))

// ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
constexpr float kLn2High = 0x1.62e4p-1f;
constexpr float kLn2Low = 0x1.7f7d1cp-20f;

OPREG_INLINE float PowerOfTwo(int32_t exponent) { return BitCast<float>(uint32_t(exponent + 127) << 23); }

// Within 1 ULP: Taylor's series around the nearest multiple of ln 2.
OPREG_INLINE float Exp(float value)
{
    constexpr float kRounder = 0x1.8p23f;
    const float x = value > 89.0f ? 89.0f : value < -104.0f ? -104.0f : value;
    const float shifted = x * 1.44269504f + kRounder;
    const float k = shifted - kRounder;
    const float high = x - k * kLn2High, low = k * kLn2Low, r = high - low;
    const float tail = 1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)))));
    const int32_t exponent = BitCast<int32_t>(shifted) - BitCast<int32_t>(kRounder);
    // Two factors, since the result's exponent may be out of a normal number's range.
    return (1.0f + (high + (r * r * tail - low))) * PowerOfTwo(exponent >> 1) * PowerOfTwo(exponent - (exponent >> 1));
}

// Within 1 ULP: ln(1 + f) is 2 atanh(f / (2 + f)), with 1 + f between the roots of 1/2 and 2.
OPREG_INLINE float Ln(float x)
{
    constexpr uint32_t kRootOfHalf = 0x3f3504f3;
    const bool subnormal = x < 0x1p-126f;
    const uint32_t bits = BitCast<uint32_t>(x * (subnormal ? 0x1p23f : 1.0f)) - kRootOfHalf;
    const float k = float((int32_t(bits) >> 23) - (subnormal ? 23 : 0));
    const float f = BitCast<float>((bits & 0x7fffff) + kRootOfHalf) - 1.0f;
    const float s = f / (2.0f + f), z = s * s, halfSquare = 0.5f * f * f;
    const float series = z * (2.0f / 3 + z * (2.0f / 5 + z * (2.0f / 7 + z * (2.0f / 9))));
    const float result = s * (halfSquare + series) + k * kLn2Low - halfSquare + f + k * kLn2High;
    const float special = x == 0 ? -__builtin_inff() : x < 0 ? __builtin_nanf("") : x;
    return (x > 0) & (x < __builtin_inff()) ? result : special;
}

// NaN wins, as on the device.
OPREG_INLINE float Max(float a, float b) { return (a > b) | (a != a) ? a : b; }
OPREG_INLINE float Min(float a, float b) { return (a < b) | (a != a) ? a : b; }

OPREG_INLINE float GreaterZero(float a, float b) { return BitCast<float>(BitCast<uint32_t>(a) & BitCast<uint32_t>(b)); }
OPREG_INLINE float LesserZero(float a, float b) { return BitCast<float>(BitCast<uint32_t>(a) | BitCast<uint32_t>(b)); }

void FlushSubnormals(float* dst, const float* values, DType type, int64_t count)
{
    const float least = type == DType::F16 ? 0x1p-14f : 0x1p-126f;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
        dst[i] = __builtin_fabsf(values[i]) < least ? __builtin_copysignf(0, values[i]) : values[i];
    }
}

}  // namespace

#define OPREG_CASE(name, value)                \
    case Op::name:                             \
        _Pragma("omp simd")                    \
        for (int64_t i = 0; i < count; ++i) {  \
            dst[i] = value;                    \
        }                                      \
        return;

OPREG_WIDE void ComputeFloats(Op op, float* dst, const float* a, const float* b, int64_t count)
{
    switch (op) {
        OPREG_CASE(Add, a[i] + b[i])
        OPREG_CASE(Sub, a[i] - b[i])
        OPREG_CASE(Mul, a[i] * b[i])
        OPREG_CASE(Div, a[i] / b[i])
        OPREG_CASE(Max, Max(a[i], b[i]))
        OPREG_CASE(Min, Min(a[i], b[i]))
        OPREG_CASE(Exp, Exp(a[i]))
        OPREG_CASE(Ln, Ln(a[i]))
        OPREG_CASE(Abs, __builtin_fabsf(a[i]))
        OPREG_CASE(Reciprocal, 1.0f / a[i])
        OPREG_CASE(Sqrt, __builtin_sqrtf(a[i]))
        OPREG_CASE(Rsqrt, 1.0f / __builtin_sqrtf(a[i]))
        OPREG_CASE(Relu, Max(a[i], 0.0f))
        OPREG_CASE(LeakyRelu, Max(a[i], 0.0f) + Min(a[i], 0.0f) * b[i])
        OPREG_CASE(AddRelu, Max(a[i] + b[i], 0.0f))
        OPREG_CASE(SubRelu, Max(a[i] - b[i], 0.0f))
        OPREG_CASE(MulAddDst, a[i] * b[i] + dst[i])
        OPREG_CASE(FusedMulAdd, a[i] * dst[i] + b[i])
        OPREG_CASE(MulAddRelu, Max(a[i] * dst[i] + b[i], 0.0f))
        default: return;
    }
}

void ComputeFloatsOn950(Op op, DType type, bool keepsSubnormals, float* dst, const float* a, const float* b, int64_t count)
{
    switch (op) {
        OPREG_CASE(Max, a[i] == b[i] ? GreaterZero(a[i], b[i]) : Max(a[i], b[i]))
        OPREG_CASE(Min, a[i] == b[i] ? LesserZero(a[i], b[i]) : Min(a[i], b[i]))
        OPREG_CASE(MulAddDst, __builtin_fmaf(a[i], b[i], dst[i]))
        OPREG_CASE(FusedMulAdd, __builtin_fmaf(a[i], dst[i], b[i]))
        OPREG_CASE(MulAddRelu, Max(__builtin_fmaf(a[i], dst[i], b[i]), 0.0f))
        default: break;
    }
    const bool divides = op == Op::Div || op == Op::Reciprocal || op == Op::Sqrt || op == Op::Rsqrt || op == Op::Exp || op == Op::Ln;
    if (!divides || keepsSubnormals) {
        return ComputeFloats(op, dst, a, b, count);
    }
    float x[kMostOn950], y[kMostOn950];
    FlushSubnormals(x, a, type, count);
    FlushSubnormals(y, op == Op::Div ? b : a, type, count);
    ComputeFloats(op, dst, x, y, count);
    FlushSubnormals(dst, dst, type, count);
}

void Saturate(uint8_t* elements, DType type, int64_t count)
{
    const uint16_t infinity = type == DType::F16 ? 0x7c00 : 0x7f80;
    for (uint8_t* at = elements; at != elements + count * sizeof infinity; at += sizeof infinity) {
        uint16_t bits;
        memcpy(&bits, at, sizeof bits);
        if ((bits & INT16_MAX) >= infinity) {
            bits = (bits & INT16_MAX) == infinity ? bits - 1 : 0;
            memcpy(at, &bits, sizeof bits);
        }
    }
}

void ComputeIntegers(Op op, DType type, int64_t* dst, const int64_t* a, const int64_t* b, int64_t count)
{
    const uint64_t* x = reinterpret_cast<const uint64_t*>(a);
    const uint64_t* y = reinterpret_cast<const uint64_t*>(b);
    const bool wide = type == DType::U64;
    switch (op) {
        OPREG_CASE(Add, x[i] + y[i])
        OPREG_CASE(Sub, x[i] - y[i])
        OPREG_CASE(Mul, x[i] * y[i])
        OPREG_CASE(Div, b[i] == 0 ? -1 : wide ? x[i] / y[i] : b[i] == -1 ? -x[i] : a[i] / b[i])
        OPREG_CASE(Max, (wide ? x[i] > y[i] : a[i] > b[i]) ? a[i] : b[i])
        OPREG_CASE(Min, (wide ? x[i] < y[i] : a[i] < b[i]) ? a[i] : b[i])
        OPREG_CASE(And, a[i] & b[i])
        OPREG_CASE(Or, a[i] | b[i])
        OPREG_CASE(Not, ~a[i])
        OPREG_CASE(ShiftLeft, y[i] > 63 ? 0 : x[i] << y[i])
        OPREG_CASE(ShiftRight, wide ? (y[i] > 63 ? 0 : x[i] >> y[i]) : a[i] >> (y[i] > 63 ? 63 : y[i]))
        OPREG_CASE(ShiftRightRounded, y[i] == 0 ? a[i] : (a[i] >> y[i]) + (a[i] >> (y[i] - 1) & 1))
        OPREG_CASE(Abs, a[i] < 0 ? -x[i] : x[i])
        OPREG_CASE(Relu, a[i] < 0 ? 0 : a[i])
        OPREG_CASE(AddRelu, int64_t(x[i] + y[i]) < 0 ? 0 : x[i] + y[i])
        OPREG_CASE(SubRelu, a[i] < b[i] ? 0 : x[i] - y[i])
        OPREG_CASE(MulAddDst, x[i] * y[i] + dst[i])
        OPREG_CASE(FusedMulAdd, x[i] * dst[i] + y[i])
        OPREG_CASE(MulAddRelu, int64_t(x[i] * dst[i] + y[i]) < 0 ? 0 : x[i] * dst[i] + y[i])
        default: return;
    }
}

}  // namespace opreg::host
