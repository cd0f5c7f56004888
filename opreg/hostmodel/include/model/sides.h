// The prelude under which clang parses a unit as CUDA, to tell device code from host code. See sides.py.
// The model's headers that follow serve both sides, until sides_end.h. A new keyword for device code belongs here too.
#pragma once

#ifdef __CUDA__
// These come first, so that what they declare is the host's alone.
#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#include <cstdint>
#include <type_traits>

#pragma clang force_cuda_host_device begin
#define Launch RunningLaunch
#define sqrt HostSqrt
#include "prelude.h"
#undef sqrt
#undef Launch

#undef OPREG_KFC_WORKSPACE
#define OPREG_KFC_WORKSPACE(...)

#undef __BLOCK_LOCAL__
#define __BLOCK_LOCAL__ __attribute__((device))

#ifdef OPREG_WITH_SIDES
#undef __aicore__
#undef __global__
#undef __host__
#undef __host_aicore__
#undef __simd_vf__
#undef __simd_callee__
#define __aicore__ __attribute__((device))
#define __global__ __attribute__((device))
#define __simd_vf__ __attribute__((device))
#define __simd_callee__ __attribute__((device))
#define __host__ __attribute__((host))
#define __host_aicore__ __attribute__((host, device))
#endif

#ifdef OPREG_WITH_SPACES
#undef __gm__
#define __gm__ __attribute__((address_space(1)))
#endif

namespace opreg::host {

// The host has plain pointers to global memory.
template <typename T>
const T& InGlobalMemory(const T& value);
template <typename T>
__gm__ T* InGlobalMemory(T* pointer);
AnyPointer InGlobalMemory(void* pointer);

// clang judges the calls of only those functions that an entry such as this one reaches.
template <typename Kernel, typename... Args>
__attribute__((global)) void Entry(const Kernel* kernel, const Args*... args)
{
    (*kernel)(InGlobalMemory(*args)...);
}

template <typename Kernel>
struct Launch {
    template <typename... Rest>
    Launch(Site, Kernel, Rest...);

    template <typename... Args>
    void operator()(Args...) const
    {
        static_cast<void>(&Entry<Kernel, Args...>);
    }
};

}  // namespace opreg::host
#endif
