// The min and max that bisheng gives a kernel without a header.
#pragma once

#include <type_traits>

// The second type and the empty pack make each yield to std::min, and to a kernel's own template. The parentheses keep
// a kernel's macro out.
namespace opreg::host::builtins {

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
