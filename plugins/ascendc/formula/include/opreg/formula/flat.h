// Tiling and copies for kernels whose tensors all have one shape.
#ifndef OPREG_FORMULA_FLAT_H
#define OPREG_FORMULA_FLAT_H

#include "opreg/formula/flat_tiling.h"
#include "opreg/formula/views.h"

namespace opreg::formula {

// The elements that this core takes.
struct Share {
    int64_t start;
    int64_t end;
};

__aicore__ inline Share CoreShare(const FlatTiling& tiling)
{
    const int64_t core = AscendC::GetBlockIdx();
    const int64_t formers = Least(core, tiling.formerNum);
    const int64_t start = formers * tiling.formerLength + (core - formers) * tiling.tailLength;
    const int64_t length = core < tiling.formerNum ? tiling.formerLength : tiling.tailLength;
    return {start, Least(start + length, tiling.totalLength)};
}

// DataCopyPad moves exactly the bytes asked for, where DataCopy would round them down to a block.
template <Padding PADDING = Padding::ANY, typename T>
__aicore__ inline void Load(const AscendC::LocalTensor<T>& target, const AscendC::GlobalTensor<T>& source,
                            uint32_t count)
{
    const AscendC::DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    AscendC::DataCopyPad(target, source, params, PadParams<PADDING, T>(params.blockLen));
}

template <typename T>
__aicore__ inline void Store(const AscendC::GlobalTensor<T>& target, const AscendC::LocalTensor<T>& source,
                             uint32_t count)
{
    const AscendC::DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    AscendC::DataCopyPad(target, source, params);
}

}  // namespace opreg::formula

#endif
