// A tile as rows: reductions along them, and operations with a number for each row or column.
#pragma once

#include <algorithm>

#include "tiles.h"

namespace opreg::host::tiles {

constexpr int64_t kLanes = kRepeatBytes / sizeof(float);
constexpr int64_t kBlock = kBlockBytes / sizeof(float);

using Row = std::vector<float>;

// Each `size` neighbours become one, pair by pair, as in the reductions of a block or a repeat.
inline Row Trees(Op op, Row row, int64_t size)
{
    for (; size > 1; size /= 2) {
        Row left((row.size() + 1) / 2), right(row.size() / 2);
        for (size_t i = 0; i < row.size(); ++i) {
            (i % 2 == 0 ? left : right)[i / 2] = row[i];
        }
        ComputeFloats(op, left.data(), left.data(), right.data(), right.size());
        row = std::move(left);
    }
    return row;
}

// Each repeat is taken into the first in turn, and that is then reduced.
inline float ByLanes(Op op, Row row)
{
    const int64_t length = row.size();
    for (int64_t first = kLanes; first < length; first += kLanes) {
        ComputeFloats(op, row.data(), row.data(), row.data() + first, std::min(kLanes, length - first));
    }
    row.resize(std::min(kLanes, length));
    return Trees(op, row, kLanes)[0];
}

// A tile of rows, `stride` elements apart.
class Rows {
public:
    Rows(int64_t rows, int64_t stride) : rows_(rows), stride_(stride) {}

    // A number for each row, from its first `columns` elements. The caller counts the instructions.
    template <typename Reduce>
    Tile Reduced(const Tile& x, int64_t columns, Reduce reduce) const
    {
        Tile result{x.meter, x.type, Row(rows_)};
        for (int64_t row = 0; row < rows_; ++row) {
            const auto first = x.numbers.begin() + row * stride_;
            result.numbers[row] = reduce(Row(first, first + columns));
        }
        for (int64_t row = 0; row < rows_ && !x.taints.empty(); ++row) {
            for (int64_t column = 0; column < columns; ++column) {
                result.Stain(row, x.taints[row * stride_ + column]);
            }
        }
        x.meter->Add(0, rows_ * CeilDiv(columns, kLanes));
        return result;
    }

    Tile Sums(const Tile& x, int64_t columns) const
    {
        x.meter->Add(CeilDiv(columns, kLanes), 0);
        return Reduced(x, columns, [](Row row) { return ByLanes(Op::Add, std::move(row)); });
    }

    // The rows added up, one after another.
    Tile ColumnSums(const Tile& x) const
    {
        Tile sum = Picked(x, stride_, [](int64_t column) { return column; });
        for (int64_t row = 1; row < rows_; ++row) {
            sum = sum + Picked(x, stride_, [&](int64_t column) { return row * stride_ + column; });
        }
        return sum;
    }

    // Each row with its own number, in that many instructions.
    Tile ByRow(Op op, const Tile& x, const Tile& numbers, int64_t instructions = 1) const
    {
        Tile spread = x;
        for (int64_t row = 0; row < rows_; ++row) {
            std::fill_n(spread.numbers.begin() + row * stride_, stride_, numbers.numbers[row]);
        }
        for (int64_t i = 0; i < x.Size() && !numbers.taints.empty(); ++i) {
            spread.Stain(i, numbers.taints[i / stride_]);
        }
        x.meter->Add(instructions - 1, 0);
        return Issue(op, x, spread);
    }

    // Each row with the same weights, in that many instructions. Padding gets zeros.
    Tile ByColumn(Op op, const Tile& x, const Tile& weights, int64_t instructions = 1) const
    {
        Tile spread = Scalar(x, 0);
        for (int64_t row = 0; row < rows_; ++row) {
            std::copy(weights.numbers.begin(), weights.numbers.end(), spread.numbers.begin() + row * stride_);
            for (size_t column = 0; column < weights.taints.size(); ++column) {
                spread.Stain(row * stride_ + column, weights.taints[column]);
            }
        }
        x.meter->Add(instructions - 1, 0);
        return Issue(op, x, spread);
    }

private:
    int64_t rows_, stride_;
};

}  // namespace opreg::host::tiles
