#include "workbench.h"

#include <string.h>

#include <algorithm>

#include "state.h"
#include "timing/recorder.h"

namespace opreg::host {

namespace {

// 64-bit integers pass through int64_t bit for bit, whatever their sign.
template <typename Number>
DType WorkType(DType type)
{
    return std::is_floating_point_v<Number> ? DType::F64 : type == DType::U64 ? type : DType::I64;
}

}  // namespace

template <typename Number>
Values<Number> Workbench::Blank(int64_t count)
{
    const Values<Number> values{reinterpret_cast<Number*>(core.Scratch(count * sizeof(Number))),
                                reinterpret_cast<Taint*>(core.Scratch(count * sizeof(Taint)))};
    memset(values.numbers, 0, core.dry ? count * sizeof(Number) : 0);
    memset(values.taints, 0, count * sizeof(Taint));
    return values;
}

Span Workbench::Note(const Ref& tensor, const char* name, const Grid& grid, bool written)
{
    core.RequireLocal(tensor, Memory::UB, name);
    const int64_t size = SizeOf(tensor.type);
    if (grid.rows > 0 && grid.columns > 0) {
        const uint64_t bytes = ((grid.rows - 1) * grid.stride + grid.columns) * size;
        extents_[extentCount_++] = {name, tensor.address, tensor.address + bytes, written};
    }
    if (countsPasses) {
        core.CountWork(PIPE_V, grid.rows * CeilDiv(grid.columns * size, kBlockBytes));
        if (core.timeline != nullptr) {
            core.timeline->Note(timing::Doubt::Rough);
        }
    }
    return {0, grid.columns * size, grid.rows, grid.stride * size};
}

template <typename Number>
Values<Number> Workbench::Load(const Ref& tensor, const char* name, const Grid& grid)
{
    const Span span = Note(tensor, name, grid, false);
    const uint8_t* bytes = core.Read(PIPE_V, tensor, span);
    const Values<Number> values = Blank<Number>(grid.rows * grid.columns);
    const int64_t size = SizeOf(tensor.type);
    for (int64_t row = 0; !core.dry && row < grid.rows; ++row) {
        const int64_t first = row * grid.columns;
        Convert(values.numbers + first, WorkType<Number>(tensor.type), bytes + row * span.stride, tensor.type, grid.columns);
        const bool tainted = core.TaintOf(tensor, {row * span.stride, span.bytes}) != 0;
        for (int64_t column = 0; tainted && column < grid.columns; ++column) {
            values.taints[first + column] = core.TaintOf(tensor, {row * span.stride + column * size, size});
        }
    }
    return values;
}

template <typename Number>
Values<Number> Workbench::Load(const MathOperand& operand, const char* name, const Grid& grid)
{
    if (operand.kind == MathOperand::Tensor) {
        return Load<Number>(operand.tensor, name, grid);
    }
    Values<Number> one = Blank<Number>(1);
    one.numbers[0] = 0;
    if (operand.kind == MathOperand::FirstElement) {
        const Span span{0, SizeOf(operand.tensor.type)};
        Convert(one.numbers, WorkType<Number>(operand.tensor.type), core.Read(PIPE_V, operand.tensor, span), operand.tensor.type, 1);
        one.taints[0] = core.TaintOf(operand.tensor, span);
    } else if (operand.kind == MathOperand::Scalar) {
        Convert(one.numbers, WorkType<Number>(operand.tensor.type), &operand.bits, operand.tensor.type, 1);
    }
    one.mask = 0;
    return one;
}

template <typename Number>
void Workbench::Store(const Ref& tensor, const char* name, const Grid& grid, const Values<Number>& values)
{
    const Span span = Note(tensor, name, grid, true);
    uint8_t* bytes = core.Write(PIPE_V, tensor, span);
    const int64_t size = SizeOf(tensor.type);
    for (int64_t row = 0; !core.dry && row < grid.rows; ++row) {
        const int64_t first = row * grid.columns;
        uint8_t* to = bytes + row * span.stride;
        if constexpr (std::is_floating_point_v<Number>) {
            Convert(to, tensor.type, values.numbers + first, DType::F64, grid.columns);
        }
        for (int64_t column = 0; column < grid.columns; ++column) {
            if constexpr (std::is_integral_v<Number>) {
                memcpy(to + column * size, values.numbers + first + column, size);  // integers wrap
            }
            if (const Taint taint = values.taints[first + column]) {
                core.SetTaint(tensor, {row * span.stride + column * size, size}, taint);
            }
        }
    }
}

void Workbench::Narrow(double* numbers, int64_t count, DType type)
{
    uint64_t narrow[256];
    for (int64_t first = 0; first < count; first += 256) {
        const int64_t part = std::min<int64_t>(256, count - first);
        Convert(narrow, type, numbers + first, DType::F64, part);
        Convert(numbers + first, DType::F64, narrow, type, part);
    }
}

void Workbench::Spoil(const Ref& tensor, int64_t count)
{
    const Span span{0, count * SizeOf(tensor.type)};
    memset(core.Write(PIPE_V, tensor, span), 0xff, span.bytes);
    core.SetTaint(tensor, span, core.FreshTaint());
}

void Workbench::RequireApart(bool sameAllowed)
{
    for (const Extent* a = extents_; a != extents_ + extentCount_; ++a) {
        for (const Extent* b = extents_; b != a; ++b) {
            const bool overlap = a->written && !b->written && a->begin < b->end && b->begin < a->end;
            if (overlap && !(sameAllowed && a->begin == b->begin)) {
                core.Breach(Rule::Usage, "%s overlaps %s, which this interface does not allow", a->name, b->name);
            }
        }
    }
}

Ref Workbench::TmpSpace(const Tmp& tmp) const
{
    const uint32_t reserved = core.state->reserved[static_cast<int>(Memory::UB)];
    return tmp.shared ? tmp.tensor : Ref{reserved, core.soc().ub - reserved, Memory::UB, DType::U8};
}

void Workbench::UseTmp(const Tmp& tmp, TmpSize size)
{
    // The 950's versions work in registers.
    if (size.least == 0 || core.soc().arch == kArch950) {
        return;
    }
    Ref space = TmpSpace(tmp);
    if (tmp.shared) {
        core.RequireLocal(space, Memory::UB, "sharedTmpBuffer");
    }
    if (space.limit < size.least) {
        core.Breach(Rule::Capacity, "needs %u bytes of temporary space, but %s %lu", size.least,
                   tmp.shared ? "sharedTmpBuffer holds" : "without sharedTmpBuffer it takes the UB that no buffer has, which is",
                   static_cast<unsigned long>(space.limit));
    }
    const uint64_t used = std::min<uint64_t>(space.limit, tmp.shared ? size.most : size.least);
    for (const Extent* each = extents_; each != extents_ + extentCount_; ++each) {
        if (each->begin < space.address + used && space.address < each->end) {
            core.Breach(Rule::Usage, "%s overlaps %s", tmp.shared ? "sharedTmpBuffer" : "the stack buffer, which only avoids a TPipe's buffers,", each->name);
        }
    }
    space.type = DType::U8;
    Spoil(space, used);
}

void Workbench::RequireAlignedRows(const char* name, int64_t columns, DType type)
{
    if (columns * SizeOf(type) % kBlockBytes != 0) {
        core.Fault(Rule::Alignment, "%s is %ld elements of %s, which is not a multiple of 32 bytes", name, static_cast<long>(columns), NameOf(type));
    }
}

void Workbench::Count(int64_t instructions, int64_t repeats)
{
    Counts& counts = core.state->record->counts;
    const int64_t before = counts.instructions;
    core.CountWork(PIPE_V, repeats * (kRepeatBytes / kBlockBytes));
    counts.instructions = before + instructions;
    if (core.timeline != nullptr) {
        core.timeline->AddSteps(instructions);
    }
}

#define OPREG_INSTANTIATE(Number)                                                                \
    template Values<Number> Workbench::Blank<Number>(int64_t);                                   \
    template Values<Number> Workbench::Load<Number>(const Ref&, const char*, const Grid&);       \
    template Values<Number> Workbench::Load<Number>(const MathOperand&, const char*, const Grid&); \
    template void Workbench::Store(const Ref&, const char*, const Grid&, const Values<Number>&);
OPREG_INSTANTIATE(double)
OPREG_INSTANTIATE(int64_t)

}  // namespace opreg::host
