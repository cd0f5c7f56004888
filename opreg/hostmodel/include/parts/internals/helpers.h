// Small types and functions that come with kernel_operator.h, from asc-devkit's impl/.
#pragma once

#include "model/composed.h"
#include "model/system.h"

namespace AscendC {

// The shapes of softmax_common_utils.h.
struct LastAxisShapeND {
    uint32_t m, k;
};
struct ReduceLastND {
    uint32_t originalSrcM, originalSrcK, srcM, srcK, dstM, dstK;
};
struct BroadCastLastND {
    uint32_t dstM, dstK, srcM, srcK;
};

// A number and its bits, as in kernel_utils_mode.h.
union NotNumUnion {
    float f;
    uint32_t i;
};

// kernel_utils_constants.h
template <typename T>
struct SizeOfBits {
    static constexpr uint32_t value = std::is_same_v<T, int4b_t> ? 4 : 8 * sizeof(T);
};

// kernel_utils_ceil_oom_que.h
constexpr uint32_t ConstCeil(uint32_t value, uint32_t divisor)
{
    return (value + divisor - 1) / divisor;
}

// Both are empty in kernel_operator_dump_tensor_impl.h too.
inline void InitDump(bool, uint32_t) {}
inline void InitDump(bool, __gm__ uint8_t*, uint32_t) {}

// kernel_utils_macros.h. The mode of the L2 cache changes speed only.
template <typename T, CacheRwMode = CacheRwMode::RW>
inline __gm__ T* L2CacheAlter(__gm__ T* address, CacheMode)
{
    return address;
}

// kernel_operator_swap_mem_intf.h
inline void SetSysWorkSpacePtr(__gm__ uint8_t* workspace, OPREG_SITE)
{
    SetSysWorkspaceForce(workspace, site);
}

}  // namespace AscendC
