// A library's launch, from a header, as CATLASS has it.
#pragma once

#include "bench.h"

template <void (*report)(GM_ADDR, int32_t)>
__global__ __aicore__ void Paired(GM_ADDR y)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
    report(y, __LINE__);
}

template <void (*report)(GM_ADDR, int32_t)>
void LaunchFromHeader(void* y)
{
    Paired<report><<<2, nullptr, nullptr>>>(y);
}
