// The language that bisheng adds to C++. The compile driver puts this ahead of every device source.
#pragma once

#include "launch.h"
#include "numbers.h"

#define __global__
#define __aicore__
#define __host__
#define __host_aicore__
#define __vector__
#define __cube__
#define __mix__(cubes, vectors)
#define __schedmode__(mode)
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __kfc_workspace__
#define __forceinline__ inline
#define __BLOCK_LOCAL__ thread_local
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __sync_alias__
#define __local_mem__
#define __simd_vf__
#define __simd_callee__
#define __no_simd_vf_fusion__

// parts/registers.h defines these anew.
#define __VEC_SCOPE__ _Pragma("GCC error \"only an Ascend 950 has the register API\"")
#define OPREG_VECTOR_FUNCTION

#define __simt_vf__ _Pragma("GCC error \"the host model has no SIMT interfaces\"")
#define __simt_callee__ __simt_vf__

#ifndef GM_ADDR
#define GM_ADDR __gm__ uint8_t*
#endif

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

// Variables rather than macros, since kernels also use these names for their own locals.
extern OPREG_API __thread int64_t block_idx __asm__("opregBlockIdx");
extern OPREG_API __thread int64_t block_num __asm__("opregBlockNum");

#ifdef OPREG_CORE_TYPE
constexpr int32_t g_coreType = OPREG_CORE_TYPE;
#endif

#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != AscendC::AIC)

enum KernelMetaType : uint8_t {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
};

namespace opreg::host {
constexpr BlockShape kTaskShapes[] = {{0, 1}, {1, 0}, {0, 1}, {1, 0}, {1, 1}, {1, 2}};
}

#define KERNEL_TASK_TYPE_DEFAULT(type) \
    ::opreg::host::DeclareKernel({"the kernel", ::opreg::host::Site()}, ::opreg::host::kTaskShapes[type], g_coreType)

// They tell CANN's operator compiler of the tiling data, and mean nothing to a direct launch.
#define REGISTER_TILING_DEFAULT(...)
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING

// The scalar square root needs no header. The float one is a template, so that it yields to <math.h>'s.
extern "C" double sqrt(double) noexcept;
template <typename T, std::enable_if_t<std::is_same_v<T, float>, int> = 0>
inline float sqrt(T value) { return __builtin_sqrtf(value); }

// See lookup.py.
#ifdef OPREG_TEMPLATE_DECLARATIONS
namespace opreg::host {
template <typename T>
struct Never {};
}
OPREG_TEMPLATE_DECLARATIONS
#endif
