// Small whole numbers in device memory, so that every product is exact and the host can check it with plain loops.
#pragma once

#include <stdio.h>
#include <string.h>

#include "acl/acl.h"
#include "kernel_operator.h"

inline int ValueAt(int seed, int row, int column) { return (seed * 5 + row * 7 + column * 3 + row * column) % 9 - 4; }

template <typename T>
struct Device {
    template <typename F>
    Device(int rows, int columns, F value) : count(rows * columns), host(new T[count])
    {
        for (int i = 0; i < count; ++i) {
            host[i] = T(value(i / columns, i % columns));
        }
        aclrtMalloc(reinterpret_cast<void**>(&data), count * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(data, count * sizeof(T), host, count * sizeof(T), ACL_MEMCPY_HOST_TO_DEVICE);
    }
    Device(int rows, int columns, int seed = 0) : Device(rows, columns, [=](int i, int j) { return ValueAt(seed, i, j); }) {}

    // The exit status: 0 if element (i, j) is `expected(i, j)` everywhere.
    template <typename F>
    int Check(int columns, F expected)
    {
        if (aclrtSynchronizeStream(nullptr) != ACL_SUCCESS) {
            printf("%s\n", aclGetRecentErrMsg());
            return 2;
        }
        aclrtMemcpy(host, count * sizeof(T), data, count * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST);
        int wrong = 0;
        for (int i = 0; i < count; ++i) {
            wrong += float(host[i]) != float(T(expected(i / columns, i % columns)));
        }
        printf("%d wrong\n", wrong);
        return wrong != 0;
    }

    int count;
    T* host;
    uint8_t* data;
};

// Element (i, j) of the product of the matrices of seeds 1 and 2.
inline int ProductAt(int i, int j, int k, bool turnA = false, bool turnB = false)
{
    int sum = 0;
    for (int t = 0; t < k; ++t) {
        sum += (turnA ? ValueAt(1, t, i) : ValueAt(1, i, t)) * (turnB ? ValueAt(2, j, t) : ValueAt(2, t, j));
    }
    return sum;
}

template <typename T>
__aicore__ inline AscendC::GlobalTensor<T> Global(GM_ADDR address)
{
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

// The index of `word` among the names, or -1.
template <int kCount>
int Find(const char* word, const char* const (&names)[kCount])
{
    int index = kCount - 1;
    while (index >= 0 && strcmp(names[index], word) != 0) {
        --index;
    }
    return index;
}
