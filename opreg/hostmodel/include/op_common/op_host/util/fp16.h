// The host's float16 of CANN's operator libraries, after opbase's src/op_common/op_host/util/fp16.cpp.
// It makes no infinity or NaN: a larger value becomes 65504, and the top exponent reads as any other.
// It differs from CANN's in the sign of -0 / x, and in giving 0 for -inf as a uint8_t or uint16_t.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "opbase_export.h"

namespace Ops::Base {

struct tagFp16 {
    tagFp16() = default;

    // Only here does a uint16_t give the bits. An assignment takes it as a number.
    tagFp16(const uint16_t& bits) : val(bits) {}

    template <typename T>
    tagFp16(const T& number) : val(Encode(static_cast<double>(number)))
    {
    }

    template <typename T>
    tagFp16& operator=(const T& number)
    {
        val = Encode(static_cast<double>(number));
        return *this;
    }

    double toDouble() const
    {
        const int exponent = (val & EXPONENT) / ONE;
        const double size = std::ldexp(val % ONE + (exponent == 0 ? 0 : ONE), LEAST_STEP + std::max(exponent - 1, 0));
        return (val & SIGN) != 0 ? -size : size;
    }

    float toFloat() const { return static_cast<float>(toDouble()); }
    int8_t toInt8() const { return Rounded<int8_t>(); }
    uint8_t toUInt8() const { return Rounded<uint8_t>(); }
    int16_t toInt16() const { return Rounded<int16_t>(); }
    uint16_t toUInt16() const { return Rounded<uint16_t>(); }
    int32_t toInt32() const { return Rounded<int32_t>(); }
    uint32_t toUInt32() const { return Rounded<uint32_t>(); }

    operator double() const { return toDouble(); }
    operator float() const { return toFloat(); }
    operator int8_t() const { return toInt8(); }
    operator uint8_t() const { return toUInt8(); }
    operator int16_t() const { return toInt16(); }
    operator uint16_t() const { return toUInt16(); }
    operator int32_t() const { return toInt32(); }
    operator uint32_t() const { return toUInt32(); }

    // 1 or -1 for the bits of an infinity, and else 0.
    int IsInf() const { return (val == EXPONENT) - (val == (SIGN | EXPONENT)); }

    tagFp16 operator+(tagFp16 other) const { return toDouble() + other.toDouble(); }
    tagFp16 operator-(tagFp16 other) const { return toDouble() - other.toDouble(); }
    tagFp16 operator*(tagFp16 other) const { return toDouble() * other.toDouble(); }
    tagFp16 operator/(tagFp16 other) const { return toDouble() / other.toDouble(); }
    tagFp16 operator+=(tagFp16 other) { return *this = *this + other; }
    tagFp16 operator-=(tagFp16 other) { return *this = *this - other; }
    tagFp16 operator*=(tagFp16 other) { return *this = *this * other; }
    tagFp16 operator/=(tagFp16 other) { return *this = *this / other; }
    bool operator==(const tagFp16& other) const { return toDouble() == other.toDouble(); }
    bool operator!=(const tagFp16& other) const { return toDouble() != other.toDouble(); }
    bool operator<(const tagFp16& other) const { return toDouble() < other.toDouble(); }
    bool operator<=(const tagFp16& other) const { return toDouble() <= other.toDouble(); }
    bool operator>(const tagFp16& other) const { return toDouble() > other.toDouble(); }
    bool operator>=(const tagFp16& other) const { return toDouble() >= other.toDouble(); }

    uint16_t val = 0;

private:
    static constexpr int SIGN = 0x8000;
    static constexpr int EXPONENT = 0x7c00;
    static constexpr int ONE = 0x400;  // the lowest bit of the exponent
    static constexpr int FRACTION_BITS = 10;
    static constexpr int LEAST_STEP = -24;  // the subnormals are 2 to this power apart
    static constexpr double LARGEST = 65504;

    // To the nearest, and a tie to even.
    static uint16_t Encode(double number)
    {
        const double size = std::fmin(std::fabs(number), LARGEST);
        const int step = size == 0 ? LEAST_STEP : std::max(std::ilogb(size) - FRACTION_BITS, LEAST_STEP);
        const int steps = static_cast<int>(std::nearbyint(std::ldexp(size, -step)));
        return static_cast<uint16_t>((std::signbit(number) ? SIGN : 0) + (step - LEAST_STEP) * ONE + steps);
    }

    // The top exponent gives the end of the integer's range.
    template <typename Integer>
    Integer Rounded() const
    {
        using Limits = std::numeric_limits<Integer>;
        const double number = (val & EXPONENT) == EXPONENT ? toDouble() * HUGE_VAL : std::nearbyint(toDouble());
        return static_cast<Integer>(std::clamp<double>(number, Limits::min(), Limits::max()));
    }
};

using fp16_t = tagFp16;

}  // namespace Ops::Base
