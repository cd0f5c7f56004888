// The contexts of an operator's inference functions. Only the one for shapes is ever run.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
public:
    const Shape* GetInputShape(size_t index) const { return index < inputs_.size() ? &inputs_[index].GetOriginShape() : nullptr; }
    Shape* GetOutputShape(size_t index) { return index < outputs_.size() ? &outputs_[index].MutableOriginShape() : nullptr; }
    OPREG_IR_INPUT_GETTERS(Shape)
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    ge::DataType GetInputDataType(size_t index) const { return TypeOf(GetInputDesc(index)); }
    ge::DataType GetOutputDataType(size_t index) const { return TypeOf(GetOutputDesc(index)); }
    OPREG_IR_INPUT_GETTERS(DataType)

    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type)
    {
        if (index >= outputs_.size()) {
            return ge::GRAPH_FAILED;
        }
        outputs_[index].SetDataType(type);
        return ge::GRAPH_SUCCESS;
    }

private:
    static ge::DataType TypeOf(const CompileTimeTensorDesc* tensor) { return tensor ? tensor->GetDataType() : ge::DT_UNDEFINED; }
};

using TensorRange = Range<Tensor>;

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    const Range<Shape>* GetInputShapeRange(size_t index) const { return At(inputRanges_, index); }
    const TensorRange* GetInputTensorRange(size_t index) const { return At(tensorRanges_, index); }
    Range<Shape>* GetOutputShapeRange(size_t index) { return At(outputRanges_, index); }
    OPREG_IR_INPUT_GETTERS(ShapeRange)
    OPREG_IR_INPUT_GETTERS(TensorRange)

private:
    std::vector<Range<Shape>> inputRanges_;
    std::vector<TensorRange> tensorRanges_;
    std::vector<Range<Shape>> outputRanges_;
};

}  // namespace gert
