// What the host code of a TileLang variant works out from shapes. `plan`, in its script, does the same.
#ifndef OPREG_TILELANG_ROWS_H
#define OPREG_TILELANG_ROWS_H

#include "opreg/operator.h"

namespace opreg::tilelang {

// A lowered kernel, behind the function that lower.py appends to its source.
using Entry = int32_t(const OpregTensor* tensors, const OpregAttr* values, OpregCall* call);

inline OpregAttr Whole(int64_t value) { return {value, static_cast<double>(value), nullptr, 0}; }
inline OpregAttr Real(double value) { return {0, value, nullptr, 0}; }

// The product of all but the last `trailing` axes. An absent tensor has no rows.
inline int64_t Rows(const Tensor& tensor, int32_t trailing)
{
    int64_t count = tensor.Present() ? 1 : 0;
    for (int32_t axis = 0; axis < tensor.rank - trailing; ++axis) {
        count *= tensor.shape[axis];
    }
    return count;
}

// A step and a span for each run of axes that an input does not broadcast.
struct Runs {
    static constexpr int32_t kMost = 3;
    int64_t values[2 * kMost] = {1, 1, 1, 1, 1, 1};
    int32_t count = 0;
};

inline Runs FindRuns(const Tensor& input, int32_t inputTrailing, const Tensor& output, int32_t outputTrailing)
{
    Runs runs;
    int64_t step = 1;
    bool inside = false;
    for (int32_t back = 1; back <= output.rank - outputTrailing; ++back) {
        const int64_t extent = input.Dim(-back - inputTrailing);
        const int64_t common = output.Dim(-back - outputTrailing);
        if (common <= 1) {
            continue;
        }
        runs.count += extent > 1 && !inside ? 1 : 0;
        if (extent > 1 && runs.count <= Runs::kMost) {
            int64_t* run = runs.values + 2 * (runs.count - 1);
            run[0] = inside ? run[0] : step;
            run[1] *= extent;
        }
        step *= common;
        inside = extent > 1;
    }
    return runs;
}

}  // namespace opreg::tilelang

#endif
