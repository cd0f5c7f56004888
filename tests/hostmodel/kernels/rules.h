// What the kernels that break the device's rules share. A comment `// Rule: words` marks the line that is reported.
#pragma once

#include "bench.h"

constexpr TPosition kIn = TPosition::VECIN;
constexpr TPosition kCalc = TPosition::VECCALC;

// A TPipe, and three tensors of zeros.
struct Bench {
    __aicore__ Bench(GM_ADDR address, int64_t option) : gm(Global<float>(address)), broken(option != 0)
    {
        TBuf<> buffer;
        pipe.InitBuffer(buffer, 3 * 16384);
        a = buffer.Get<float>();
        b = a[4096];
        c = a[8192];
        Duplicate(a, 0.0f, 3 * 4096);
        PipeBarrier<PIPE_ALL>();
    }

    TPipe pipe;
    GlobalTensor<float> gm;
    LocalTensor<float> a, b, c;
    const bool broken;
};

#define CASE(name, blocks)                  \
    struct name##Case : Bench {             \
        using Bench::Bench;                 \
        __aicore__ inline void Run();       \
    };                                      \
    KERNEL(name, blocks)                    \
    {                                       \
        name##Case(yAddress, option).Run(); \
    }                                       \
    __aicore__ inline void name##Case::Run()

template <typename T, typename U>
__aicore__ inline LocalTensor<T> As(const LocalTensor<U>& tensor)
{
    return tensor.template ReinterpretCast<T>();
}

template <CacheLine lines = CacheLine::SINGLE_CACHE_LINE>
__aicore__ inline void Flush(const GlobalTensor<float>& tensor)
{
    DataCacheCleanAndInvalid<float, lines>(tensor);
}
