// AscendC::Std beyond what model/system.h has, and the layouts that are made of its tuples.
#pragma once

#include <tuple>
#include <utility>

#include "model/system.h"

namespace AscendC::Std {

using std::add_const, std::add_const_t, std::add_volatile, std::add_volatile_t, std::add_cv, std::add_cv_t;
using std::add_lvalue_reference, std::add_lvalue_reference_t, std::add_rvalue_reference, std::add_rvalue_reference_t;
using std::add_pointer, std::add_pointer_t, std::remove_pointer, std::remove_pointer_t, std::decay, std::decay_t;
using std::declval, std::forward, std::move, std::index_sequence, std::make_index_sequence;
using std::get, std::ignore, std::make_tuple, std::tie, std::tuple, std::tuple_element, std::tuple_size;
using std::is_array, std::is_array_v, std::is_const, std::is_const_v, std::is_reference, std::is_reference_v;
using std::is_class, std::is_class_v, std::is_function, std::is_function_v, std::is_union, std::is_union_v;
using std::is_lvalue_reference, std::is_lvalue_reference_v, std::is_rvalue_reference, std::is_rvalue_reference_v;
using std::remove_const, std::remove_const_t, std::remove_volatile, std::remove_volatile_t;
using std::remove_extent, std::remove_extent_t, std::tuple_size_v;

template <size_t value>
using Int = integral_constant<size_t, value>;

template <typename T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;

template <typename T, typename... Types>
struct is_one_of : bool_constant<SupportType<T, Types...>()> {
};
template <typename T, typename... Types>
inline constexpr bool is_one_of_v = is_one_of<T, Types...>::value;

// CANN counts half, but not bfloat16_t.
template <typename T>
struct is_floating_point : is_one_of<remove_cv_t<T>, float, double, long double, half> {
};
template <typename T>
inline constexpr bool is_floating_point_v = is_floating_point<T>::value;

template <typename T>
struct is_tuple : false_type {
};
template <typename... Types>
struct is_tuple<tuple<Types...>> : true_type {
};
template <typename T>
struct is_tuple<const T> : is_tuple<T> {
};
template <typename T>
inline constexpr bool is_tuple_v = is_tuple<T>::value;

template <typename T>
inline T abs(const T src)
{
    static_assert(is_one_of_v<T, int8_t, int16_t, int32_t, int64_t, float>, "Std::abs takes signed integers and float");
    return src <= 0 ? static_cast<T>(0 - src) : src;
}

template <typename T>
inline T sqrt(const T src)
{
    static_assert(is_one_of_v<T, float, int64_t>, "Std::sqrt takes float and int64_t");
    return static_cast<T>(__builtin_sqrtl(src));
}

template <typename T, typename U>
constexpr auto ceil_division(const T& a, const U& b)
{
    return (a + b - 1) / b;
}

template <typename T, typename U>
constexpr auto ceil_align(const T& a, const U& b)
{
    return ceil_division(a, b) * b;
}

}  // namespace AscendC::Std

namespace opreg::host {

// How many elements a shape holds, which may be nested.
template <typename Shape>
constexpr auto ElementsIn(const Shape& shape)
{
    if constexpr (AscendC::Std::is_tuple_v<Shape>) {
        return std::apply([](const auto&... parts) { return (1 * ... * ElementsIn(parts)); }, shape);
    } else {
        return shape;
    }
}

// The offset along the axes from `axis` on. A single number for several axes counts the first axis fastest.
template <size_t axis = 0, typename Coord, typename Shape, typename Stride>
constexpr auto OffsetIn(const Coord& coord, const Shape& shape, const Stride& stride)
{
    if constexpr (!AscendC::Std::is_tuple_v<Shape>) {
        return coord * stride;
    } else {
        const auto& length = std::get<axis>(shape);
        const auto& step = std::get<axis>(stride);
        constexpr bool kLast = axis + 1 == std::tuple_size_v<Shape>;
        if constexpr (AscendC::Std::is_tuple_v<Coord>) {
            static_assert(std::tuple_size_v<Coord> == std::tuple_size_v<Shape>,
                          "the coordinate and the shape differ in rank");
            if constexpr (kLast) {
                return OffsetIn(std::get<axis>(coord), length, step);
            } else {
                return OffsetIn(std::get<axis>(coord), length, step) + OffsetIn<axis + 1>(coord, shape, stride);
            }
        } else if constexpr (kLast) {
            return OffsetIn(coord, length, step);
        } else {
            const auto count = ElementsIn(length);
            return OffsetIn(coord % count, length, step) + OffsetIn<axis + 1>(coord / count, shape, stride);
        }
    }
}

}  // namespace opreg::host

namespace AscendC {

#define OPREG_TUPLE(Name)                                       \
    template <typename... Types>                                \
    using Name = Std::tuple<Types...>;                          \
    template <typename... Types>                                \
    constexpr Name<Types...> Make##Name(const Types&... values) \
    {                                                           \
        return Name<Types...>(values...);                       \
    }
OPREG_TUPLE(Shape)
OPREG_TUPLE(Stride)
OPREG_TUPLE(Coord)
#undef OPREG_TUPLE

template <typename ShapeType, typename StrideType>
struct Layout {
    constexpr Layout(const ShapeType& shape = {}, const StrideType& stride = {}) : shape_(shape), stride_(stride) {}

    constexpr Layout& layout() { return *this; }
    constexpr const Layout& layout() const { return *this; }
    constexpr ShapeType& GetShape() { return shape_; }
    constexpr const ShapeType& GetShape() const { return shape_; }
    constexpr StrideType& GetStride() { return stride_; }
    constexpr const StrideType& GetStride() const { return stride_; }

    template <typename CoordType>
    constexpr auto operator()(const CoordType& coord) const
    {
        return opreg::host::OffsetIn(coord, shape_, stride_);
    }

private:
    ShapeType shape_;
    StrideType stride_;
};

template <typename ShapeType, typename StrideType>
constexpr auto MakeLayout(const ShapeType& shape, const StrideType& stride)
{
    static_assert(Std::is_tuple_v<ShapeType> && Std::is_tuple_v<StrideType>, "a shape and a stride are Std::tuple");
    return Layout<ShapeType, StrideType>(shape, stride);
}

template <typename T>
struct is_layout : Std::false_type {
};
template <typename ShapeType, typename StrideType>
struct is_layout<Layout<ShapeType, StrideType>> : Std::true_type {
};
template <typename T>
inline constexpr bool is_layout_v = is_layout<T>::value;

template <typename CoordType, typename ShapeType, typename StrideType>
constexpr auto Crd2Idx(const CoordType& coord, const ShapeType& shape, const StrideType& stride)
{
    return opreg::host::OffsetIn(coord, shape, stride);
}

template <typename CoordType, typename ShapeType, typename StrideType>
constexpr auto Crd2Idx(const CoordType& coord, const Layout<ShapeType, StrideType>& layout)
{
    return layout(coord);
}

}  // namespace AscendC
