// What all the kinds' host code shares: shapes, workspaces and refusals.
#ifndef OPREG_KINDS_HOST_H
#define OPREG_KINDS_HOST_H

#include "opreg/operator.h"
#include "opreg/kinds/config.h"

#pragma GCC visibility push(hidden)

namespace opreg::kinds {

// A tensor's shape. As in PyTorch, a scalar counts as one axis of one element.
struct Extents {
    explicit Extents(const opreg::Tensor& tensor) : rank(opreg::Max(1, tensor.rank))
    {
        for (int32_t axis = 0; axis < rank; ++axis) {
            at[axis] = tensor.rank == 0 ? 1 : tensor.shape[axis];
        }
    }

    bool Has(int64_t dim) const { return -rank <= dim && dim < rank; }
    int32_t Wrap(int64_t dim) const { return dim < 0 ? dim + rank : dim; }
    int64_t Before(int32_t axis) const { return Product(0, axis); }
    int64_t After(int32_t axis) const { return Product(axis + 1, rank); }
    int64_t Numel() const { return Product(0, rank); }

    int64_t Product(int32_t begin, int32_t end) const
    {
        int64_t product = 1;
        for (int32_t axis = begin; axis < end; ++axis) {
            product *= at[axis];
        }
        return product;
    }

    Extents With(int32_t axis, int64_t extent) const
    {
        Extents changed = *this;
        changed.at[axis] = extent;
        return changed;
    }

    bool operator==(const Extents& other) const
    {
        return rank == other.rank && memcmp(at, other.at, rank * sizeof(at[0])) == 0;
    }

    int32_t rank;
    int64_t at[64];
};

// The launches of one call. Once a workspace has been refused, nothing more is launched.
struct Job {
    opreg::Context context;
    int64_t cores;
    int32_t status = OPREG_OK;

    bool Ok() const { return status == OPREG_OK; }
    void* Stream() const { return context.Stream(); }
    uint32_t Blocks(int64_t items) const { return opreg::Min(items, cores); }

    uint8_t* Workspace(int64_t bytes)
    {
        uint8_t* memory = Ok() ? context.Workspace(bytes) : nullptr;
        if (Ok() && memory == nullptr) {
            context.Refuse("no device memory for a workspace of %ld bytes", bytes);
            status = OPREG_FAILED;
        }
        return memory;
    }
};

inline int32_t CheckOutput(const opreg::Context& context, const char* name, const opreg::Tensor& tensor,
                           const Extents& expected)
{
    if (Extents(tensor) == expected) {
        return OPREG_OK;
    }
    return context.Refuse("%s lacks the shape that the inputs and attrs give it", name);
}

template <typename Args>
int32_t RefuseDim(const Args& args)
{
    const int32_t rank = Extents(args.input).rank;
    return args.context.Refuse("dim is %ld, but must be from %d to %d", args.dim, -rank, rank - 1);
}

}  // namespace opreg::kinds

#pragma GCC visibility pop

#endif
