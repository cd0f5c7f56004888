// Reductions, scans and broadcasts along an axis.
#include <math.h>

#include <algorithm>

#include "workbench.h"

namespace opreg::host {

namespace {

using T = DType;

double Combine(RowReduction kind, double a, double b)
{
    switch (kind) {
        case RowReduction::Max: case RowReduction::Any: return isnan(a) || a > b ? a : b;
        case RowReduction::Min: case RowReduction::All: return isnan(a) || a < b ? a : b;
        case RowReduction::Prod: return a * b;
        default: return a + b;
    }
}

// Reduces each of `lines` runs of `length` numbers. Neighbours pair up as in the hardware, and round to `type`.
Values<double> Fold(Workbench& bench, RowReduction kind, const Values<double>& from, int64_t lines, int64_t length,
                    bool alongRows, DType type)
{
    Values<double> result = bench.Blank(lines);
    double* level = bench.Blank(length).numbers;
    for (int64_t line = 0; line < lines; ++line) {
        Taint taint = 0;
        for (int64_t i = 0; i < length; ++i) {
            const int64_t index = alongRows ? line * length + i : i * lines + line;
            level[i] = from[index];
            taint = Either(taint, from.TaintAt(index));
        }
        for (int64_t count = length; count > 1; count = CeilDiv(count, 2)) {
            for (int64_t i = 0; i < count; i += 2) {
                level[i / 2] = i + 1 < count ? Combine(kind, level[i], level[i + 1]) : level[i];
            }
            bench.Narrow(level, count / 2, type);
        }
        result.Set(line, kind == RowReduction::Mean ? level[0] / length : level[0], taint);
    }
    return result;
}

void RequireReducible(Core& core, RowReduction kind, DType type)
{
    const bool is950 = core.soc().arch == kArch950;
    if (kind == RowReduction::Any || kind == RowReduction::All) {
        core.RequireType(type, {T::U8, T::F32});
    } else if (kind == RowReduction::Max || kind == RowReduction::Min) {
        is950 ? core.RequireType(type, {T::I8, T::U8, T::I16, T::U16, T::I32, T::U32, T::F16, T::BF16, T::F32})
              : core.RequireType(type, {T::F16, T::F32});
    } else {
        is950 && kind == RowReduction::Sum ? core.RequireType(type, {T::I32, T::U32, T::F32}) : core.RequireType(type, {T::F32});
    }
}

}  // namespace

void ReduceAxis(const Call& call, RowReduction kind, const Ref& dst, const Ref& src, const Tmp& tmp, const uint32_t* shape,
                bool alongRows, bool padded, bool reuse)
{
    Workbench bench(Enter(call));
    if (!bench.core.Runs(AscendC::AIV)) {
        return;
    }
    RequireReducible(bench.core, kind, src.type);
    const int64_t rows = shape[0], columns = shape[1], size = SizeOf(src.type);
    bench.core.RequireRange("the reduced axis", alongRows ? columns : rows, 1, UINT32_MAX);
    if (!padded && bench.core.soc().arch != kArch950) {
        bench.RequireAlignedRows("without srcInnerPad, a row", columns, src.type);
    }
    const Grid grid{rows, columns, padded ? RoundUp(columns * size, kBlockBytes) / size : columns};
    const int64_t lines = alongRows ? rows : columns;
    const Values<double> from = bench.Load(src, "src", grid);
    const Values<double> result = Fold(bench, kind, from, lines, alongRows ? columns : rows, alongRows, src.type);
    if (reuse && bench.core.soc().arch != kArch950 && (!alongRows || columns * size > kRepeatBytes)) {
        bench.Spoil(src, columns);
    }
    bench.Store(dst, "dst", Flat(lines), result);
    bench.RequireApart(true);
    bench.UseTmp(tmp, ReduceTmp(kind, rows, columns, size, alongRows, reuse));
}

void SumRows(const Call& call, bool mean, const Ref& dst, const Ref& src, const Tmp& tmp, const Grid& grid, DType sums)
{
    Workbench bench(Enter(call));
    if (!bench.core.Runs(AscendC::AIV)) {
        return;
    }
    bench.core.RequireType(src.type, {T::F16, T::F32});
    bench.core.RequireRange("n", grid.columns, 1, grid.stride);
    bench.RequireAlignedRows("inner", grid.stride, src.type);
    const RowReduction kind = mean ? RowReduction::Mean : RowReduction::Sum;
    bench.Store(dst, "dst", Flat(grid.rows), Fold(bench, kind, bench.Load(src, "src", grid), grid.rows, grid.columns, true, sums));
    bench.RequireApart(true);
    // One repeat reduces a short row straight into dst.
    if (grid.columns * SizeOf(sums) > kRepeatBytes || sums != src.type) {
        bench.UseTmp(tmp, mean ? RowMeanTmp(grid.columns, SizeOf(src.type), SizeOf(sums)) : RowSumTmp(grid.columns, SizeOf(sums)));
    }
}

void CumulativeSum(const Call& call, const Ref& dst, const Ref* lastRow, const Ref& src, const Tmp& tmp, int64_t rows,
                   int64_t columns, bool alongRows)
{
    Workbench bench(Enter(call));
    if (!bench.core.Runs(AscendC::AIV)) {
        return;
    }
    bench.core.RequireType(src.type, {T::F16, T::F32});
    bench.core.RequireRange("outter", rows, 1, UINT32_MAX);
    bench.RequireAlignedRows("inner", columns, src.type);
    const Grid grid{rows, columns, columns};
    Values<double> sums = bench.Load(src, "src", grid);
    for (int64_t i = 0; i < rows * columns; ++i) {
        if (alongRows ? i % columns != 0 : i >= columns) {
            const int64_t before = i - (alongRows ? 1 : columns);
            sums.Set(i, static_cast<float>(sums[before] + sums[i]), Either(sums.TaintAt(before), sums.TaintAt(i)));
        }
    }
    bench.Store(dst, "dst", grid, sums);
    if (lastRow != nullptr) {
        const int64_t last = (rows - 1) * columns;
        bench.Store(*lastRow, "lastRow", Flat(columns), Values<double>{sums.numbers + last, sums.taints + last});
    }
    bench.UseTmp(tmp, CumSumTmp(rows, columns, SizeOf(src.type), alongRows));
}

void BroadcastAxis(const Call& call, const Ref& dst, const Ref& src, const Tmp& tmp, int32_t rank, int32_t axis,
                   const uint32_t* dstShape, const uint32_t* srcShape)
{
    Workbench bench(Enter(call));
    Core& core = bench.core;
    if (!core.Runs(AscendC::AIV)) {
        return;
    }
    const bool is950 = core.soc().arch == kArch950;
    if (!is950) {
        core.RequireType(src.type, {T::I8, T::U8, T::I16, T::U16, T::I32, T::U32, T::F16, T::BF16, T::F32});
    }
    core.RequireRange("dim", rank, 1, 2);
    core.RequireRange("axis", axis, 0, rank - 1);
    for (int32_t each = 0; each < rank; ++each) {
        if (srcShape[each] != dstShape[each] && (srcShape[each] != 1 || (each != axis && srcShape[axis] != 1))) {
            core.Fault(Rule::Usage, "cannot broadcast %u elements to %u on axis %d, with axis = %d", srcShape[each], dstShape[each], each, axis);
        }
    }
    const int64_t rows = rank == 2 ? dstShape[0] : 1, columns = dstShape[rank - 1];
    const int64_t srcRows = rank == 2 ? srcShape[0] : 1, srcColumns = srcShape[rank - 1];
    if (!is950 && srcRows != rows && srcColumns != 1) {
        bench.RequireAlignedRows("a row that is repeated", columns, src.type);
    }
    // broadcast_common_impl.h: the scalar unit fetches a single element.
    if (!is950 && srcRows * srcColumns == 1 && rows * columns != 1) {
        core.Order(PIPE_V, PIPE_S);
    }
    // The bits are copied as they are, whatever they stand for.
    const DType bits = SizeOf(src.type) == 1 ? T::U8 : SizeOf(src.type) == 2 ? T::U16 : SizeOf(src.type) == 4 ? T::U32 : T::U64;
    const Values<int64_t> from = bench.Load<int64_t>(Ref{src.address, src.limit, src.memory, bits}, "src", Flat(srcRows * srcColumns));
    const Ref to{dst.address, dst.limit, dst.memory, bits};
    core.TaintOf(to, {0, rows * columns * SizeOf(bits)});  // checks the bounds before so much is allocated
    Values<int64_t> result = bench.Blank<int64_t>(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i) {
        const int64_t index = i / columns % srcRows * srcColumns + i % columns % srcColumns;
        result.Set(i, from[index], from.TaintAt(index));
    }
    bench.Store(to, "dst", Flat(rows * columns), result);
    // broadcast_v220_impl.h: a repeated row is rewritten with its own bits, and a column goes through the temporary space
    // in as few rounds as fit.
    const TmpSize space = BroadcastTmp(srcRows * srcColumns, rows, columns, SizeOf(src.type), srcColumns != columns);
    const bool oneRound = !is950 && bench.TmpSpace(tmp).limit >= space.least * uint64_t(CeilDiv(rows * SizeOf(src.type), kBlockBytes));
    bench.RequireApart(srcRows * srcColumns == 1 || srcColumns == columns || oneRound);
    bench.UseTmp(tmp, space);
}

void Progression(const Call& call, const Ref& dst, const MathOperand& first, const MathOperand& step, int64_t count)
{
    Workbench bench(Enter(call));
    if (!bench.core.Runs(AscendC::AIV)) {
        return;
    }
    bench.core.RequireType(dst.type, {T::I16, T::I32, T::F16, T::F32});
    bench.core.RequireRange("count", count, 1, bench.core.soc().ub);
    // arithprogression_common_impl.h: the scalar unit writes up to one block, and anything longer grows by whole blocks.
    const int64_t perBlock = kBlockBytes / SizeOf(dst.type);
    const bool onA2 = bench.core.soc().arch == kArchA2;
    count = onA2 && count > perBlock ? RoundUp(count, perBlock) : count;
    const double start = bench.Load(first, "firstValue", {})[0], difference = bench.Load(step, "diffValue", {})[0];
    Values<double> result = bench.Blank(count);
    for (int64_t i = 0; i < count; ++i) {
        result.numbers[i] = start + i * difference;
    }
    bench.Store(dst, "dst", Flat(count), result);
    if (onA2 && count <= perBlock) {
        bench.core.Order(PIPE_V, PIPE_S);
    }
}

}  // namespace opreg::host
