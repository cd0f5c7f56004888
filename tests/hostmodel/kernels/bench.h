// What the test kernels share.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;

#define KERNEL(name, blocks)                                                                                        \
    __global__ __aicore__ void name(GM_ADDR xAddress, GM_ADDR yAddress, int64_t option);                            \
    extern "C" void run_##name(void* x, void* y, int64_t option) { name<<<blocks, nullptr, nullptr>>>(x, y, option); } \
    __global__ __aicore__ void name([[maybe_unused]] GM_ADDR xAddress, [[maybe_unused]] GM_ADDR yAddress,           \
                                    [[maybe_unused]] int64_t option)

template <typename T>
__aicore__ GlobalTensor<T> Global(GM_ADDR address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

// One of twelve separate tensors of 16 KiB in UB.
template <typename T>
__aicore__ LocalTensor<T> Local(uint32_t slot)
{
    return LocalTensor<T>(TPosition::VECCALC, slot * 16384, 16384 / sizeof(T));
}

template <typename T>
__aicore__ void Load(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count)
{
    PipeBarrier<PIPE_ALL>();
    DataCopy(dst, src, count);
    PipeBarrier<PIPE_ALL>();
}

template <typename T>
__aicore__ void Store(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count)
{
    PipeBarrier<PIPE_ALL>();
    DataCopy(dst, src, count);
    PipeBarrier<PIPE_ALL>();
}

template <HardEvent event>
__aicore__ void Order()
{
    SetFlag<event>(EVENT_ID0);
    WaitFlag<event>(EVENT_ID0);
}
