// Copies a corner of one tensor into a corner of another, for an index that is smaller than its tensors.
#ifndef OPREG_KINDS_CORNER_H
#define OPREG_KINDS_CORNER_H

#include "opreg/kinds/device.h"
#include "opreg/kinds/host.h"

namespace opreg::kinds {

constexpr int64_t CORNER_TILE = 4 * TILE;
constexpr int32_t CORNER_AXES = 4;

struct CornerAxis {
    int64_t extent;
    int64_t fromStride;
    int64_t toStride;
};

struct CornerTiling {
    int64_t run;  // elements that are consecutive in both tensors
    int64_t tileRun;
    int64_t tileRows;  // along the first of the axes
    int64_t tiles;
    CornerAxis axes[CORNER_AXES];  // innermost first
};

template <typename Config>
__global__ __vector__ void CornerKernel(GM_ADDR from, GM_ADDR to, CornerTiling t)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    using T = typename Config::T;
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 2, CORNER_TILE * sizeof(T));
    const int64_t across = CeilDiv(t.run, t.tileRun);
    const int64_t down = CeilDiv(t.axes[0].extent, t.tileRows);
    const CoreRange range(t.tiles);
    for (int64_t tile = range.begin; tile < range.end; ++tile) {
        const int64_t column = tile % across * t.tileRun;
        const int64_t row = tile / across % down * t.tileRows;
        int64_t source = row * t.axes[0].fromStride + column;
        int64_t target = row * t.axes[0].toStride + column;
        for (int64_t i = 1, rest = tile / (across * down); i < CORNER_AXES; rest /= t.axes[i++].extent) {
            source += rest % t.axes[i].extent * t.axes[i].fromStride;
            target += rest % t.axes[i].extent * t.axes[i].toStride;
        }
        const int64_t rows = Min(t.tileRows, t.axes[0].extent - row);
        const int64_t length = Min(t.tileRun, t.run - column);
        const LocalTensor<T> block = queue.AllocTensor<T>();
        Load(block, Global<T>(from)[source], Rows{rows, length, t.axes[0].fromStride, t.tileRun});
        CopyOut(queue, Global<T>(to)[target], block, Rows{rows, length, t.axes[0].toStride, t.tileRun});
    }
}

// The elements below `corner` on every axis, in tensors of two shapes, with the axes merged that can be.
template <typename Config>
struct Corner {
    Corner(const Extents& corner, const Extents& from, const Extents& to)
    {
        for (int32_t axis = corner.rank - 1; axis >= 0; --axis) {
            const CornerAxis next{corner.at[axis], from.After(axis), to.After(axis)};
            CornerAxis& last = axes[rank];
            if (next.extent == 1) {
                continue;
            }
            if (next.fromStride == last.extent * last.fromStride && next.toStride == last.extent * last.toStride) {
                last.extent *= next.extent;
            } else {
                axes[++rank] = next;
            }
        }
    }

    void Copy(Job& job, uint8_t* from, uint8_t* to) const { Copy(job, from, to, rank); }

    void Copy(Job& job, uint8_t* from, uint8_t* to, int32_t top) const
    {
        if (top > CORNER_AXES) {
            for (int64_t i = 0; i < axes[top].extent && job.Ok(); ++i) {
                Copy(job, from + i * axes[top].fromStride * Config::SIZE, to + i * axes[top].toStride * Config::SIZE,
                     top - 1);
            }
            return;
        }
        CornerTiling t{};
        t.run = axes[0].extent;
        t.tileRun = opreg::Min(CORNER_TILE, opreg::CeilDiv(t.run, 16) * 16);
        t.tileRows = CORNER_TILE / t.tileRun;
        t.tiles = opreg::CeilDiv(t.run, t.tileRun);
        for (int32_t i = 0; i < CORNER_AXES; ++i) {
            t.axes[i] = i < top ? axes[i + 1] : CornerAxis{1, 0, 0};
            t.tiles *= opreg::CeilDiv(t.axes[i].extent, i == 0 ? t.tileRows : 1);
        }
        if (job.Ok()) {
            CornerKernel<Config><<<job.Blocks(t.tiles), nullptr, job.Stream()>>>(from, to, t);
        }
    }

    int32_t rank = 0;  // the axes beyond the first, which is the consecutive run
    CornerAxis axes[65] = {{1, 1, 1}};
};

// A corner of a tensor as a dense tensor: the same memory if the corner is its beginning.
template <typename Config>
uint8_t* Cropped(Job& job, const opreg::Tensor& tensor, const Extents& extents)
{
    const Corner<Config> corner(extents, Extents(tensor), extents);
    if (corner.rank == 0) {
        return tensor.Data();
    }
    uint8_t* dense = job.Workspace(extents.Numel() * Config::SIZE);
    corner.Copy(job, tensor.Data(), dense);
    return dense;
}

// PyTorch lets index be shorter than a tensor on any axis, and longer on the axis `free`.
template <typename Args>
int32_t CheckCovers(const Args& args, const char* name, const opreg::Tensor& tensor, int32_t free)
{
    const Extents index(args.index);
    const Extents other(tensor);
    if (index.rank != other.rank) {
        return args.context.Refuse("index has %d axes, but %s has %d", index.rank, name, other.rank);
    }
    for (int32_t axis = 0; axis < index.rank; ++axis) {
        if (axis != free && index.at[axis] > other.at[axis]) {
            return args.context.Refuse("index is longer than %s on axis %d: %ld against %ld", name, axis,
                                       index.at[axis], other.at[axis]);
        }
    }
    return OPREG_OK;
}

}  // namespace opreg::kinds

#endif
