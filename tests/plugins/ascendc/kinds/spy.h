// Runs a unit on tensors of one element, and prints each of its kernels with the buffers that it asks for.
#ifndef SPY_H
#define SPY_H

#include <stdio.h>

#include "acl/acl.h"
#include "kernel_operator.h"
#include "opreg/operator.h"

namespace AscendC {

struct SpyPipe : TPipe {
    __aicore__ explicit SpyPipe(const char* kernel = __builtin_FUNCTION()) { printf("kernel %s\n", kernel); }

    template <typename Queue>
    __aicore__ void InitBuffer(Queue& queue, uint8_t count, uint32_t bytes)
    {
        printf("buffer %d %u\n", count, bytes);
        TPipe::InitBuffer(queue, count, bytes);
    }

    template <typename Buffer>
    __aicore__ void InitBuffer(Buffer& buffer, uint32_t bytes)
    {
        printf("buffer 1 %u\n", bytes);
        TPipe::InitBuffer(buffer, bytes);
    }
};

}  // namespace AscendC

#define TPipe SpyPipe

namespace spy {

constexpr int64_t ONES[] = {1, 1, 1};
constexpr int64_t ZERO[] = {0};

inline void* Allocate(void*, uint64_t bytes)
{
    void* memory = nullptr;
    aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(memory, bytes, 0, bytes);
    return memory;
}

inline opreg::Tensor Tensor(int32_t rank)
{
    return {{Allocate(nullptr, sizeof(int64_t)), ONES, "", rank}};
}

template <typename Args>
void RunVariants(const opreg::Variant<Args>* variant, Args args)
{
    OpregCall call{};
    call.allocate = Allocate;
    args.context = {&call};
    args.cores = 1;
    for (; variant != nullptr; variant = variant->next) {
        printf("variant %s\n", variant->name);
        if (variant->check(args) != OPREG_OK || variant->launch(args) != OPREG_OK ||
            aclrtSynchronizeStream(nullptr) != ACL_SUCCESS) {
            printf("failed %s\n", call.message);
        }
    }
}

}  // namespace spy

#endif
