// What all formula kernels share: typed tensors over parts of a buffer, padding, events and mask counts.
#ifndef OPREG_FORMULA_VIEWS_H
#define OPREG_FORMULA_VIEWS_H

#include "kernel_operator.h"

namespace opreg::formula {

using InQueue = AscendC::TQue<AscendC::TPosition::VECIN, 1>;
using OutQueue = AscendC::TQue<AscendC::TPosition::VECOUT, 1>;
using Buffer = AscendC::TBuf<AscendC::TPosition::VECCALC>;

constexpr uint8_t DOUBLE_BUFFER = 2;
constexpr uint32_t BLOCK_BYTES = 32;
constexpr uint32_t REPEAT_LENGTH = 64;  // the 32-bit elements in one repeat of a vector call
constexpr uint32_t BLOCK_LENGTH = 8;    // and in a block
constexpr uint8_t REPEAT_BLOCKS = 8;
constexpr uint32_t MAX_REPEATS = 255;  // also the longest stride between repeats, in blocks

template <typename T>
__aicore__ inline T Least(T a, T b)
{
    return a < b ? a : b;
}

template <typename T>
__aicore__ inline T RoundUp(T value, T unit)
{
    return (value + unit - 1) / unit * unit;
}

// While it lives, a call that sets no mask of its own takes `count` elements, in as many repeats as that needs.
template <typename T>
struct CounterMode {
    __aicore__ inline explicit CounterMode(uint32_t count)
    {
        AscendC::SetMaskCount();
        AscendC::SetVectorMask<T, AscendC::MaskMode::COUNTER>(0, count);
    }

    __aicore__ inline ~CounterMode()
    {
        AscendC::SetMaskNorm();
        AscendC::ResetMask();
    }
};

// Whether `columns` of each row take fewer calls if repeats run down the rows, rather than along them.
__aicore__ inline bool RunsDown(uint32_t rows, uint32_t columns, uint32_t pitch)
{
    return rows > 1 && pitch <= MAX_REPEATS * BLOCK_LENGTH && columns <= (rows - 1) * REPEAT_LENGTH;
}

// Offsets and sizes are in bytes.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> View(const AscendC::LocalTensor<uint8_t>& bytes, uint32_t offset)
{
    return bytes[offset].template ReinterpretCast<T>();
}

template <typename T>
__aicore__ inline AscendC::LocalTensor<T> View(Buffer& buffer, uint32_t offset, uint32_t size)
{
    return buffer.GetWithOffset<T>(size / sizeof(T), offset);
}

// What a load leaves between the end of its data and the end of the last block.
enum class Padding { ANY, ZEROS };

template <Padding PADDING, typename T>
__aicore__ inline AscendC::DataCopyPadExtParams<T> PadParams(uint32_t bytes)
{
    AscendC::DataCopyPadExtParams<T> params;
    if constexpr (PADDING == Padding::ZEROS) {
        params.isPad = true;
        params.rightPadding = static_cast<uint8_t>((RoundUp(bytes, BLOCK_BYTES) - bytes) / sizeof(T));
    }
    return params;
}

// Makes one pipe wait for all that another has been given so far.
template <AscendC::HardEvent EVENT>
__aicore__ inline void Synchronize()
{
    const event_t id = static_cast<event_t>(GetTPipePtr()->FetchEventID(EVENT));
    AscendC::SetFlag<EVENT>(id);
    AscendC::WaitFlag<EVENT>(id);
}

// Compare takes whole repeats only. The bits beyond `count` are never used.
__aicore__ inline uint32_t WholeRepeats(uint32_t count)
{
    return RoundUp(count, REPEAT_LENGTH);
}

// And, Or and Not take a mask as 16-bit words.
__aicore__ inline uint32_t MaskWords(uint32_t count)
{
    return WholeRepeats(count) / 16;
}

// The same for 32-bit integers.
__aicore__ inline uint32_t HalfWords(uint32_t count)
{
    return 2 * count;
}

}  // namespace opreg::formula

#endif
