// The functions that bisheng gives a kernel without a header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace opreg::host::builtins {

#if __has_builtin(__builtin_bit_cast)
// A constant, such as a tiling, from its bytes.
template <typename T>
constexpr T convert_from_bytes(const uint8_t* bytes)
{
    struct {
        uint8_t bytes[sizeof(T)];
    } copy = {};
    for (size_t i = 0; i < sizeof(T); ++i) {
        copy.bytes[i] = bytes[i];
    }
    return __builtin_bit_cast(T, copy);
}
#endif

// The second type and the empty pack make these yield to std::min, and to a kernel's own template. The parentheses keep
// a kernel's macro out.
template <typename T, typename U, typename... None>
using SameNumber = std::enable_if_t<std::is_arithmetic_v<T> && std::is_same_v<T, U> && sizeof...(None) == 0, T>;

template <typename T, typename U, typename... None>
constexpr SameNumber<T, U, None...>(min)(T a, U b, None...)
{
    return b < a ? b : a;
}

template <typename T, typename U, typename... None>
constexpr SameNumber<T, U, None...>(max)(T a, U b, None...)
{
    return a < b ? b : a;
}

}  // namespace opreg::host::builtins

using namespace opreg::host::builtins;
