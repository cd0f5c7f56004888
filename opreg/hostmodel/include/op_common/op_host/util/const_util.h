// Reads an integer input whose values an operator's host code depends on.
#pragma once

#include "op_common/log/log.h"

namespace Ops::Base {

template <typename T>
bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& values)
{
    const bool isUnknown = tensor->GetData<T>() == nullptr && tensor->GetShapeSize() != 0;
    OP_CHECK_IF(isUnknown, OP_LOGE(tensor, "the input is not declared with ValueDepend"), return false);
    values.SetScalar();
    std::for_each(tensor->GetData<T>(), tensor->GetData<T>() + tensor->GetShapeSize(), [&](T value) { values.AppendDim(value); });
    return true;
}

template <typename Context>
bool GetConstIntToShape(const Context* context, int64_t index, gert::Shape& values)
{
    const gert::Tensor* tensor = context->GetInputTensor(index);
    switch (tensor == nullptr ? ge::DT_UNDEFINED : tensor->GetDataType()) {
        case ge::DT_INT32: return GetValueToShape<int32_t>(tensor, values);
        case ge::DT_UINT32: return GetValueToShape<uint32_t>(tensor, values);
        case ge::DT_INT64: return GetValueToShape<int64_t>(tensor, values);
        case ge::DT_UINT64: return GetValueToShape<uint64_t>(tensor, values);
        default: return false;
    }
}

template <typename Context, typename T>
bool GetConstInt(const Context* context, int64_t index, T& value)
{
    gert::Shape values;
    const bool found = GetConstIntToShape(context, index, values) && !values.IsScalar();
    value = found ? static_cast<T>(values[0]) : value;
    return found;
}

}  // namespace Ops::Base
