// The shape helpers of CANN's operator libraries.
#pragma once

#include "exe_graph/runtime/tensor.h"

namespace Ops::Base {

inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

inline bool IsUnknownShape(const gert::Shape& shape)
{
    return std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM) != 0;
}

inline void SetUnknownShape(int64_t rank, gert::Shape& shape)
{
    shape.SetDimNum(rank);
    std::fill_n(&shape[0], shape.GetDimNum(), ge::UNKNOWN_DIM);
}

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape)
{
    static const gert::Shape one = {1};
    return shape.IsScalar() ? one : shape;
}

template <typename Rank, typename Axis>
bool CheckAxisBounds(Rank rank, Axis axis)
{
    const int64_t count = rank;
    return count == 0 ? axis == 0 : -count <= static_cast<int64_t>(axis) && static_cast<int64_t>(axis) < count;
}

}  // namespace Ops::Base
