// The saturation flags, and other controls of a core.
#pragma once

#include "model/system.h"

namespace AscendC {

enum class EngineType : int32_t { AIC = AscendC::AIC, AIV = AscendC::AIV };

template <SaturationMode mode>
inline void SetSaturationFlag(bool enableSat, OPREG_SITE)
{
    opreg::host::Saturates({"SetSaturationFlag", site}, mode) = enableSat;
}

template <SaturationMode mode>
inline bool GetSaturationFlag(OPREG_SITE)
{
    return opreg::host::Saturates({"GetSaturationFlag", site}, mode);
}

#if __NPU_ARCH__ == 2201
// A set bit turns the saturation of floats off.
template <int8_t startBit, int8_t endBit>
inline void SetCtrlSpr(int64_t value, OPREG_SITE)
{
    static_assert(startBit == 48 && endBit == 48, "A2 and A3 let a kernel set only bit 48 of CTRL");
    opreg::host::Saturates({"SetCtrlSpr", site}, SaturationMode::FLOAT) = (value & 1) == 0;
}

template <int8_t startBit, int8_t endBit>
inline int64_t GetCtrlSpr(OPREG_SITE)
{
    static_assert(startBit == 48 && endBit == 48, "the host model has only bit 48 of CTRL on A2 and A3");
    return !opreg::host::Saturates({"GetCtrlSpr", site}, SaturationMode::FLOAT);
}
#endif

// Nothing is preloaded, so nothing is pending.
inline int64_t GetICachePreloadStatus()
{
    return 0;
}

#ifdef OPREG_CORE_TYPE
template <EngineType engine, auto function, typename... Args>
inline void Async([[maybe_unused]] Args... args)
{
    if constexpr (g_coreType == static_cast<int32_t>(engine)) {
        function(args...);
    }
}
#endif

}  // namespace AscendC
