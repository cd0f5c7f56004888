// The stand-in for the tensor API: views of matrices in global memory.
#pragma once

#include "kernel_operator.h"

namespace AscendC::Te {

namespace Location {
struct GM;
struct UB;
}  // namespace Location

struct NDExtLayoutPtn { static constexpr bool BY_ROW = true; };
struct DNExtLayoutPtn { static constexpr bool BY_ROW = false; };
struct ScaleANDLayoutPtn : NDExtLayoutPtn {};
struct ScaleBDNLayoutPtn : DNExtLayoutPtn {};

template <class... Extents>
struct Shape {
    int64_t extents[sizeof...(Extents)];
};

using Pair = Shape<int64_t, int64_t>;
inline Pair MakeShape(int64_t rows, int64_t columns) { return {rows, columns}; }
inline Pair MakeCoord(int64_t row, int64_t column) { return {row, column}; }

struct Frame {
    int64_t rows, columns, rowStride, columnStride;
};

template <class Pattern>
Frame MakeFrameLayout(int64_t rows, int64_t columns)
{
    return {rows, columns, Pattern::BY_ROW ? columns : 1, Pattern::BY_ROW ? 1 : rows};
}

template <class Pattern, class Unit>
struct FrameLayoutFormat {
    Frame operator()(int64_t rows, int64_t columns) const { return MakeFrameLayout<Pattern>(rows, columns); }
};

template <class Element>
struct Pointer {
    Element* Get() const { return address; }
    Element* address;
};

template <class Where, class Element>
Pointer<Element> MakeMemPtr(Element* address) { return {address}; }

// The stand-in's collectives need no UB, so this is only a number.
template <class Where, class Element>
Pointer<Element> MakeMemPtr(uint64_t offset) { return {reinterpret_cast<Element*>(offset)}; }

template <class Element>
struct Tensor {
    Tensor Slice(Pair at, Pair size) const
    {
        return {data[at.extents[0] * frame.rowStride + at.extents[1] * frame.columnStride],
                {size.extents[0], size.extents[1], frame.rowStride, frame.columnStride}};
    }

    // Calls `visit(piece, row)` for each run of rows that lies together in memory.
    template <class Visit>
    void ForEachPiece(Visit visit) const { visit(*this, 0); }

    GlobalTensor<Element> data;
    Frame frame;
};

template <class Element>
Tensor<Element> MakeTensor(Pointer<Element> pointer, Frame frame)
{
    Tensor<Element> tensor{{}, frame};
    tensor.data.SetGlobalBuffer(pointer.address);
    return tensor;
}

}  // namespace AscendC::Te
