// The shape that the tiling functions of the high-level interfaces take.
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

}  // namespace ge
