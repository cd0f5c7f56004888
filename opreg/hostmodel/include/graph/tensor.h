// The graph compiler's shapes, which the tiling functions of the high-level interfaces take too.
#pragma once

#include "graph/types.h"

namespace ge {

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}

    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }
    std::vector<int64_t> GetDims() const { return dims_; }

    graphStatus SetDim(size_t axis, int64_t extent)
    {
        if (axis >= dims_.size()) {
            return GRAPH_FAILED;
        }
        dims_[axis] = extent;
        return GRAPH_SUCCESS;
    }

    int64_t GetShapeSize() const
    {
        int64_t size = dims_.empty() ? 0 : 1;
        for (int64_t extent : dims_) {
            size *= extent;
        }
        return size;
    }

private:
    std::vector<int64_t> dims_;
};

class TensorDesc {
public:
    TensorDesc() = default;
    explicit TensorDesc(Shape shape, Format format = FORMAT_ND, DataType type = DT_FLOAT)
        : shape_(shape), format_(format), type_(type)
    {
    }

    Shape GetShape() const { return shape_; }
    Shape GetOriginShape() const { return {}; }
    Format GetFormat() const { return format_; }
    Format GetOriginFormat() const { return FORMAT_ND; }
    DataType GetDataType() const { return type_; }

private:
    Shape shape_;
    Format format_ = FORMAT_ND;
    DataType type_ = DT_FLOAT;
};

}  // namespace ge
