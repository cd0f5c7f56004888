// The platform queries of CANN's operator libraries.
#pragma once

#include "op_common/log/log.h"
#include "tiling/platform/platform_ascendc.h"

namespace opreg::host {

template <typename Context>
platform_ascendc::PlatformAscendC PlatformOf(const Context* context)
{
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
}

}  // namespace opreg::host

namespace Ops::Base {

template <typename Context>
uint32_t GetAivCoreNum(const Context* context) { return opreg::host::PlatformOf(context).GetCoreNumAiv(); }

template <typename Context>
uint32_t GetAicCoreNum(const Context* context) { return opreg::host::PlatformOf(context).GetCoreNumAic(); }

template <typename Context>
uint32_t GetWorkspaceSize(const Context* context) { return opreg::host::PlatformOf(context).GetLibApiWorkSpaceSize(); }

template <typename Context>
bool IsRegbaseSocVersion(const Context* context) { return opreg::host::PlatformOf(context).GetCurNpuArch() == NpuArch::DAV_3510; }

template <typename Context>
uint32_t GetUbSize(const Context* context)
{
    uint64_t bytes = 0;
    opreg::host::PlatformOf(context).GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
    return bytes;
}

inline uint32_t GetUbBlockSize(const void*) { return 32; }
inline uint32_t GetVRegSize(const void*) { return 256; }
inline uint32_t GetCacheLineSize(const void*) { return 256; }
inline uint32_t GetSectorCacheLineSize(const void*) { return 128; }
inline uint32_t GetNddmaDcacheSize(const void*) { return 8192; }
inline uint32_t GetSimtMaxThreadNum(const void*) { return 2048; }
inline uint32_t GetSimtMaxDCacheSize(const void*) { return 128 * 1024; }

}  // namespace Ops::Base
