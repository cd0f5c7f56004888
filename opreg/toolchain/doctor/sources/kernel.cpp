// The smallest unit of the kind that opreg generates. The macros select what else a probe tries.
#include "kernel_operator.h"

#if defined(__NPU_ARCH__) || defined(__CCE_AICORE__)
#include "device_only.h"
#endif

#ifndef PROBE_NAME
#define PROBE_NAME first
#endif
#ifndef PROBE_CORE
#define PROBE_CORE __vector__
#endif
#define PROBE_JOIN_(a, b) a##b
#define PROBE_JOIN(a, b) PROBE_JOIN_(a, b)

#ifdef PROBE_TEMPLATE
template <typename T>
__global__ PROBE_CORE void SharedKernel(GM_ADDR out)
{
    *reinterpret_cast<__gm__ T*>(out) = 1;
}
#define PROBE_KERNEL SharedKernel<int32_t>
#elif defined(PROBE_DECLARE)
__global__ PROBE_CORE void kernel_first(GM_ADDR out);
#define PROBE_KERNEL kernel_first
#else
#define PROBE_KERNEL PROBE_JOIN(kernel_, PROBE_NAME)
__global__ PROBE_CORE void PROBE_KERNEL(GM_ADDR out)
{
    *reinterpret_cast<__gm__ int32_t*>(out) = 1;
}
#endif

extern "C" void PROBE_JOIN(launch_, PROBE_NAME)(uint8_t* out, void* stream)
{
    PROBE_KERNEL<<<1, nullptr, stream>>>(out);
}
