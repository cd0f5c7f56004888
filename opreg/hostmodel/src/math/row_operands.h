// The operands of the interfaces that work on rows: the rows themselves, and tensors with a value for each.
#pragma once

#include "workbench.h"

namespace opreg::host {

// Where a tensor holds one value for each row: in a block of its own, or packed.
inline Grid StatisticGrid(const MathOperand& tensor, int64_t rows, bool packed)
{
    const int64_t width = packed ? 1 : kBlockBytes / SizeOf(tensor.tensor.type);
    return {rows, width, width};
}

inline void StoreStatistic(Workbench& bench, const MathOperand& tensor, const char* name, const Values<double>& values,
                           int64_t rows, bool packed)
{
    if (tensor.kind == MathOperand::None) {
        return;
    }
    const Grid grid = StatisticGrid(tensor, rows, packed);
    Values<double> repeated = bench.Blank(rows * grid.columns);
    for (int64_t i = 0; i < rows * grid.columns; ++i) {
        repeated.Set(i, values[i / grid.columns], values.TaintAt(i / grid.columns));
    }
    bench.Store(tensor.tensor, name, grid, repeated);
}

inline Values<double> LoadStatistic(Workbench& bench, const MathOperand& tensor, const char* name, int64_t rows,
                                    bool packed)
{
    return bench.Load(tensor, name,
                      {rows, 1, tensor.kind == MathOperand::None ? 0 : StatisticGrid(tensor, rows, packed).stride});
}

// Where an element of the rows lies in the format NZ, which has strips of 16 columns one after another.
inline int64_t FractalIndex(int64_t index, int64_t rows, int64_t stride)
{
    const int64_t row = index / stride, column = index % stride;
    return (column / 16 * rows + row) * 16 + column % 16;
}

// Whole rows with their padding, from the format ND or NZ.
inline Values<double> LoadRows(Workbench& bench, const Ref& tensor, const char* name, const Grid& grid, bool fractal)
{
    if (fractal && grid.stride % 16 != 0) {
        bench.core.Fault(Rule::Alignment, "srcK is %ld, and in the format NZ it is a multiple of 16", grid.stride);
    }
    const Values<double> stored = bench.Load(tensor, name, {grid.rows, grid.stride, grid.stride});
    if (!fractal) {
        return stored;
    }
    Values<double> rows = bench.Blank(grid.rows * grid.stride);
    for (int64_t i = 0; i < grid.rows * grid.stride; ++i) {
        const int64_t index = FractalIndex(i, grid.rows, grid.stride);
        rows.Set(i, stored[index], stored.TaintAt(index));
    }
    return rows;
}

inline void StoreRows(Workbench& bench, const Ref& tensor, const char* name, const Grid& grid, bool fractal,
                      const Values<double>& rows)
{
    Values<double> stored = fractal ? bench.Blank(grid.rows * grid.stride) : rows;
    for (int64_t i = 0; fractal && i < grid.rows * grid.stride; ++i) {
        stored.Set(FractalIndex(i, grid.rows, grid.stride), rows[i], rows.TaintAt(i));
    }
    bench.Store(tensor, name, {grid.rows, grid.stride, grid.stride}, stored);
}

}  // namespace opreg::host
