// What all the kinds' kernels share: buffers, copies, and short forms of vector calls.
#ifndef OPREG_KINDS_DEVICE_H
#define OPREG_KINDS_DEVICE_H

#include "kernel_operator.h"
#include "opreg/device_math.h"
#include "opreg/kinds/config.h"

namespace opreg::kinds {

using namespace AscendC;

constexpr float INFINITE = __builtin_inff();
// Compare works on whole repeats of 256 bytes, and gives a bit per lane.
constexpr int64_t REPEAT = 64;
// The built-in patterns of GatherMask.
constexpr uint8_t EVEN = 1;
constexpr uint8_t ODD = 2;

using device::AlignUp;
using device::CeilDiv;
using device::Max;
using device::Min;

// The consecutive items that fall to this core.
struct CoreRange {
    __aicore__ inline explicit CoreRange(int64_t items)
        : begin(items * GetBlockIdx() / GetBlockNum()), end(items * (GetBlockIdx() + 1) / GetBlockNum())
    {
    }

    int64_t begin;
    int64_t end;
};

template <typename E>
__aicore__ inline GlobalTensor<E> Global(GM_ADDR address)
{
    GlobalTensor<E> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ E*>(address));
    return tensor;
}

// Sizes are multiples of 256 bytes, which keeps every buffer on the grid that Sort32 and Compare need.
template <typename E>
__aicore__ inline LocalTensor<E> Reserve(TPipe& pipe, int64_t count)
{
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, AlignUp(count * sizeof(E), 256));
    return buffer.Get<E>();
}

template <typename To, typename E>
__aicore__ inline LocalTensor<To> As(const LocalTensor<E>& tensor)
{
    return tensor.template ReinterpretCast<To>();
}

template <typename E>
__aicore__ inline void Load(const LocalTensor<E>& to, const GlobalTensor<E>& from, int64_t count)
{
    const DataCopyExtParams block{1, static_cast<uint32_t>(count * sizeof(E)), 0, 0, 0};
    DataCopyPad(to, from, block, DataCopyPadExtParams<E>{});
}

template <typename E>
__aicore__ inline void Store(const GlobalTensor<E>& to, const LocalTensor<E>& from, int64_t count)
{
    DataCopyPad(to, from, DataCopyExtParams{1, static_cast<uint32_t>(count * sizeof(E)), 0, 0, 0});
}

// Rows of `length` elements. Unless they are dense on both sides, `localPitch` is on the 32-byte grid.
struct Rows {
    int64_t count;
    int64_t length;
    int64_t globalPitch;
    int64_t localPitch;

    __aicore__ inline bool Dense() const { return count == 1 || (length == globalPitch && length == localPitch); }
    __aicore__ inline int64_t GlobalGap(int64_t size) const { return (globalPitch - length) * size; }
    __aicore__ inline uint32_t LocalGap(int64_t size) const { return (localPitch - length) * size / 32; }
};

template <typename E>
__aicore__ inline void Load(const LocalTensor<E>& to, const GlobalTensor<E>& from, const Rows& rows)
{
    if (rows.Dense()) {
        Load(to, from, rows.count * rows.length);
    } else if (rows.GlobalGap(sizeof(E)) <= UINT32_MAX) {
        const DataCopyExtParams blocks{static_cast<uint16_t>(rows.count),
                                       static_cast<uint32_t>(rows.length * sizeof(E)),
                                       static_cast<uint32_t>(rows.GlobalGap(sizeof(E))), rows.LocalGap(sizeof(E)), 0};
        DataCopyPad(to, from, blocks, DataCopyPadExtParams<E>{});
    } else {
        for (int64_t row = 0; row < rows.count; ++row) {
            Load(to[row * rows.localPitch], from[row * rows.globalPitch], rows.length);
        }
    }
}

template <typename E>
__aicore__ inline void Store(const GlobalTensor<E>& to, const LocalTensor<E>& from, const Rows& rows)
{
    if (rows.Dense()) {
        Store(to, from, rows.count * rows.length);
    } else if (rows.GlobalGap(sizeof(E)) <= UINT32_MAX) {
        const DataCopyExtParams blocks{static_cast<uint16_t>(rows.count),
                                       static_cast<uint32_t>(rows.length * sizeof(E)), rows.LocalGap(sizeof(E)),
                                       static_cast<uint32_t>(rows.GlobalGap(sizeof(E))), 0};
        DataCopyPad(to, from, blocks);
    } else {
        for (int64_t row = 0; row < rows.count; ++row) {
            Store(to[row * rows.globalPitch], from[row * rows.localPitch], rows.length);
        }
    }
}

using InQueue = TQue<TPosition::VECIN, 1>;
using OutQueue = TQue<TPosition::VECOUT, 1>;

// Loads a count or Rows for the vector unit. The caller frees the tensor.
template <typename E, typename Extent>
__aicore__ inline LocalTensor<E> CopyIn(InQueue& queue, const GlobalTensor<E>& from, const Extent& extent)
{
    const LocalTensor<E> tile = queue.AllocTensor<E>();
    Load(tile, from, extent);
    queue.EnQue(tile);
    return queue.DeQue<E>();
}

// Stores a tensor of the queue once it has been written, and frees it.
template <typename Queue, typename E, typename Extent>
__aicore__ inline void CopyOut(Queue& queue, const GlobalTensor<E>& to, const LocalTensor<E>& tile,
                               const Extent& extent)
{
    queue.EnQue(tile);
    LocalTensor<E> ready = queue.template DeQue<E>();
    Store(to, ready, extent);
    queue.FreeTensor(ready);
}

// Between a 16-bit float and float32, or a copy that keeps every bit of a 32-bit type.
template <typename To, typename From>
__aicore__ inline void Convert(const LocalTensor<To>& to, const LocalTensor<From>& from, int64_t count)
{
    if constexpr (sizeof(To) == sizeof(From)) {
        Adds(As<int32_t>(to), As<int32_t>(from), 0, count);
    } else {
        Cast(to, from, sizeof(To) > sizeof(From) ? RoundMode::CAST_NONE : RoundMode::CAST_RINT, count);
    }
}

// to[i] = the element that lies `base + offsets[i]` bytes into `from`.
template <typename E>
__aicore__ inline void GatherAt(const LocalTensor<E>& to, const LocalTensor<E>& from,
                                const LocalTensor<int32_t>& offsets, int64_t count, int64_t base = 0)
{
    Gather(to, from, As<uint32_t>(offsets), static_cast<uint32_t>(base), static_cast<uint32_t>(count));
}

// Packs those of `count` lanes that a pattern or a mask selects, and gives their number.
template <typename E, typename Pattern>
__aicore__ inline int64_t Compact(const LocalTensor<E>& to, const LocalTensor<E>& from, const Pattern& pattern,
                                  int64_t count)
{
    uint64_t kept = 0;
    GatherMask(to, from, pattern, true, static_cast<uint32_t>(count), GatherMaskParams{1, 1, 8, 8}, kept);
    return kept;
}

// to = mask ? yes : no, for 32-bit lanes of any type: Select moves bits, but takes only floats.
template <typename E>
__aicore__ inline void SelectBits(const LocalTensor<E>& to, const LocalTensor<uint8_t>& mask, const LocalTensor<E>& yes,
                                  const LocalTensor<E>& no, int64_t count)
{
    Select(As<float>(to), mask, As<float>(yes), As<float>(no), SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
}

// lanes = mask ? lanes : value
__aicore__ inline void FillUnless(const LocalTensor<float>& lanes, const LocalTensor<uint8_t>& mask, float value,
                                  int64_t count)
{
    Select(lanes, mask, lanes, value, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
}

// Clamps each lane to [0, last].
__aicore__ inline void ClampIndices(const LocalTensor<int32_t>& to, const LocalTensor<int32_t>& from, int64_t last,
                                    int64_t count)
{
    Maxs(to, from, 0, count);
    Mins(to, to, static_cast<int32_t>(last), count);
}

struct Axis {
    int64_t extent;
    int64_t stride;
};

// Reads each lane's number as coordinates on the axes, innermost first, and gives their sum weighted by the strides.
// The vector unit divides only floats; (lane + 0.5) / period rounds down exactly for lanes below 2^22.
template <int N>
__aicore__ inline void Tabulate(const LocalTensor<int32_t>& table, const LocalTensor<int32_t>& scratch, int64_t count,
                                const Axis (&axes)[N])
{
    const LocalTensor<float> quotient = As<float>(scratch);
    CreateVecIndex(table, 0, count);
    Muls(table, table, static_cast<int32_t>(axes[0].stride), count);
    int64_t period = axes[0].extent;
    for (int i = 1; i < N && period < count; period *= axes[i++].extent) {
        CreateVecIndex(quotient, 0.5f, count);
        Muls(quotient, quotient, 1.0f / static_cast<float>(static_cast<int32_t>(period)), count);
        Cast(scratch, quotient, RoundMode::CAST_FLOOR, count);
        Muls(scratch, scratch, static_cast<int32_t>(axes[i].stride - axes[i - 1].extent * axes[i - 1].stride), count);
        Add(table, table, scratch, count);
    }
}

}  // namespace opreg::kinds

#endif
