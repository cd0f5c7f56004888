// The host's bfloat16 of CANN's operator libraries, after opbase's header of this name.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>

namespace Ops::Base {

using complex64 = std::complex<float>;
using complex128 = std::complex<double>;

struct bfloat16 {
    struct from_bits_t {};
    static constexpr uint16_t NAN_VALUE = 0x7fc0;

    constexpr bfloat16() = default;
    constexpr bfloat16(uint16_t bits, from_bits_t) : value(bits) {}

    template <typename T>
    bfloat16(const T& number) : bfloat16(round_to_bfloat16(static_cast<float>(number)))
    {
    }

    template <typename T>
    bfloat16(const std::complex<T>& number) : bfloat16(number.real())
    {
    }

    static constexpr from_bits_t from_bits() { return {}; }
    static constexpr bfloat16 epsilon() { return {0x3c00, from_bits()}; }
    static constexpr bfloat16 highest() { return {0x7f7f, from_bits()}; }
    static constexpr bfloat16 lowest() { return {0xff7f, from_bits()}; }
    static constexpr bfloat16 min_positive_normal() { return {0x0080, from_bits()}; }

    // To the nearest, and a tie to even.
    static bfloat16 round_to_bfloat16(float number)
    {
        uint32_t bits;
        memcpy(&bits, &number, sizeof(bits));
        const uint32_t dropped = bits & 0xffff;
        const uint16_t kept = static_cast<uint16_t>(bits >> 16);
        const bool up = dropped > 0x8000 || (dropped == 0x8000 && kept % 2 == 1);
        return {std::isnan(number) ? NAN_VALUE : static_cast<uint16_t>(kept + up), from_bits()};
    }

    operator float() const
    {
        const uint32_t bits = uint32_t{value} << 16;
        float number;
        memcpy(&number, &bits, sizeof(number));
        return number;
    }

    // As in CANN, a value below float's epsilon is false.
    operator bool() const { return std::fabs(operator float()) >= std::numeric_limits<float>::epsilon(); }

    template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
    operator T() const
    {
        return static_cast<T>(operator float());
    }

    operator complex64() const { return operator float(); }
    operator complex128() const { return operator float(); }
    bool IsZero() const { return operator float() == 0; }

    uint16_t value = 0;
};

inline bfloat16 operator+(bfloat16 a, bfloat16 b)
{
    return float(a) + float(b);
}
inline bfloat16 operator+(bfloat16 a, int b)
{
    return float(a) + float(b);
}
inline bfloat16 operator+(int a, bfloat16 b)
{
    return float(a) + float(b);
}
inline bfloat16 operator-(bfloat16 a, bfloat16 b)
{
    return float(a) - float(b);
}
inline bfloat16 operator*(bfloat16 a, bfloat16 b)
{
    return float(a) * float(b);
}
inline bfloat16 operator/(bfloat16 a, bfloat16 b)
{
    return float(a) / float(b);
}
inline bfloat16 operator-(bfloat16 a)
{
    return -float(a);
}
inline bfloat16& operator+=(bfloat16& a, bfloat16 b)
{
    return a = a + b;
}
inline bfloat16& operator-=(bfloat16& a, bfloat16 b)
{
    return a = a - b;
}
inline bfloat16& operator*=(bfloat16& a, bfloat16 b)
{
    return a = a * b;
}
inline bfloat16& operator/=(bfloat16& a, bfloat16 b)
{
    return a = a / b;
}
inline bool operator<=(bfloat16 a, bfloat16 b)
{
    return float(a) <= float(b);
}
inline bool operator>=(bfloat16 a, bfloat16 b)
{
    return float(a) >= float(b);
}

template <typename T>
bool operator<(T a, bfloat16 b)
{
    return float(a) < float(b);
}

template <typename T>
bool operator>(T a, bfloat16 b)
{
    return float(a) > float(b);
}

// These compare the bits, so the two zeros differ.
inline bool operator==(bfloat16 a, bfloat16 b)
{
    return a.value == b.value;
}
inline bool operator!=(bfloat16 a, bfloat16 b)
{
    return a.value != b.value;
}

inline std::ostream& operator<<(std::ostream& stream, bfloat16 number)
{
    return stream << float(number);
}

}  // namespace Ops::Base

namespace std {

using Ops::Base::bfloat16;

inline bool isinf(const bfloat16& number)
{
    return isinf(float(number));
}
inline bool isnan(const bfloat16& number)
{
    return isnan(float(number));
}
inline bool isfinite(const bfloat16& number)
{
    return isfinite(float(number));
}
inline bfloat16 abs(const bfloat16& number)
{
    return abs(float(number));
}

// Only the values are given, so a use of another member does not compile.
template <>
struct numeric_limits<bfloat16> {
    static constexpr bool is_specialized = true;
    static constexpr bfloat16 min() { return bfloat16::min_positive_normal(); }
    static constexpr bfloat16 max() { return bfloat16::highest(); }
    static constexpr bfloat16 lowest() { return bfloat16::lowest(); }
    static constexpr bfloat16 epsilon() { return bfloat16::epsilon(); }
    static constexpr bfloat16 infinity() { return {0x7f80, bfloat16::from_bits()}; }
    static constexpr bfloat16 quiet_NaN() { return {bfloat16::NAN_VALUE, bfloat16::from_bits()}; }
};

}  // namespace std
