// The stock shape inference of CANN's operator libraries.
#pragma once

#include "op_common/log/log.h"
#include "op_common/op_host/util/const_util.h"
#include "op_common/op_host/util/shape_util.h"

namespace Ops::Base {

inline bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* result)
{
    const gert::Shape shorter = a->GetDimNum() < b->GetDimNum() ? *a : *b;
    gert::Shape longer = a->GetDimNum() < b->GetDimNum() ? *b : *a;
    for (size_t axis = 0; axis < shorter.GetDimNum(); ++axis) {
        int64_t& extent = longer[longer.GetDimNum() - shorter.GetDimNum() + axis];
        OP_CHECK_IF(extent != 1 && shorter[axis] != 1 && extent != shorter[axis],
                    OP_LOGE(a, "%s and %s do not broadcast", ToString(*a).c_str(), ToString(*b).c_str()), return false);
        extent = extent == 1 ? shorter[axis] : extent;
    }
    *result = longer;
    return true;
}

inline bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result)
{
    gert::Shape common;
    const bool fits = std::all_of(shapes.begin(), shapes.end(), [&](auto* shape) { return BroadcastShape(&common, shape, &common); });
    *result = common;
    return fits;
}

inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs)
{
    std::vector<const gert::Shape*> shapes;
    for (size_t index = 0; index < inputs; ++index) {
        shapes.push_back(context->GetInputShape(index));
        OP_CHECK_NULL_WITH_CONTEXT(context, shapes.back());
    }
    return BroadcastShape(shapes, context->GetOutputShape(0)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 2); }
inline ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 1); }

template <typename T>
ge::graphStatus ReduceDims(const gert::Shape* shape, const T* axes, int32_t count, bool keep, gert::Shape* result)
{
    const int64_t rank = shape->GetDimNum();
    OP_CHECK_IF(!std::all_of(axes, axes + count, [&](T axis) { return CheckAxisBounds(std::max<int64_t>(rank, 1), axis); }),
                OP_LOGE(shape, "an axis is outside the shape %s", ToString(*shape).c_str()), return ge::GRAPH_FAILED);
    gert::Shape reduced;
    for (int64_t axis = 0; axis < rank; ++axis) {
        const bool listed = std::any_of(axes, axes + count, [&](int64_t each) { return each == axis || each + rank == axis; });
        if (keep || !listed) {
            reduced.AppendDim(listed ? 1 : shape->GetDim(axis));
        }
    }
    *result = reduced;
    return ge::GRAPH_SUCCESS;
}

template <typename T>
ge::graphStatus ReduceDims(const gert::Shape* shape, const gert::Tensor* axes, int32_t count, bool keep, gert::Shape* result)
{
    return ReduceDims(shape, axes->GetData<T>(), count, keep, result);
}

template <typename T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result)
{
    return ReduceDims(shape, axes, count, true, result);
}

template <typename T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result)
{
    return ReduceDims(shape, axes, count, false, result);
}

// The second input lists the axes, and the first attr says whether they stay. With no axis, nothing is reduced.
inline ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context)
{
    gert::Shape axes;
    const bool* keep = context->GetAttrs()->GetAttrPointer<bool>(0);
    OP_CHECK_NULL_WITH_CONTEXT(context, keep);
    OP_CHECK_IF(!GetConstIntToShape(context, 1, axes), OP_LOGE(context, "input 1 gives no axes"), return ge::GRAPH_FAILED);
    std::vector<int64_t> listed;
    for (size_t index = 0; index < axes.GetDimNum(); ++index) {
        listed.push_back(axes[index]);
    }
    return ReduceDims(context->GetInputShape(0), listed.data(), static_cast<int32_t>(listed.size()), *keep, context->GetOutputShape(0));
}

}  // namespace Ops::Base
