// The platform queries of the aclnn layer, as in opbase's include/nnopbase/opdev/platform.h.
// CheckSupport is left out.
#pragma once

#include <string>

#include "graph/types.h"
#include "platform/platform_info.h"

namespace op {

enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND910_93,
    ASCEND910_95,
    ASCEND950 = ASCEND910_95,
    ASCEND910E,
    ASCEND310,
    ASCEND310P,
    ASCEND310B,
    ASCEND310C,
    ASCEND610LITE,
    KIRINX90,
    KIRIN9030,
    ASCEND350,
    RESERVED_VERSION = 99999,
};

inline ge::AscendString ToString(SocVersion version)
{
    static const char* const NAMES[] = {"Ascend910", "Ascend910B", "Ascend910_93", "Ascend950",  "Ascend910E",
                                        "Ascend310", "Ascend310P", "Ascend310B",   "Ascend310C", "Ascend610Lite",
                                        "KirinX90",  "Kirin9030",  "Ascend350"};
    return version <= SocVersion::ASCEND350 ? NAMES[static_cast<int>(version)] : "UnknownSocVersion";
}

class PlatformInfo {
public:
    // Unlike PlatformAscendC, this tells an A3 from an A2.
    SocVersion GetSocVersion() const
    {
        std::string family;
        platform_.GetPlatformRes("version", "Short_SoC_version", family);
        for (SocVersion each :
             {SocVersion::ASCEND910B, SocVersion::ASCEND910_93, SocVersion::ASCEND950, SocVersion::ASCEND310P}) {
            if (family == ToString(each).GetString()) {
                return each;
            }
        }
        return SocVersion::RESERVED_VERSION;
    }

    const std::string& GetSocLongVersion() const { return name_; }
    NpuArch GetCurNpuArch() const { return static_cast<NpuArch>(platform_.Soc().arch); }
    uint32_t GetCubeCoreNum() const { return platform_.Soc().cubeCores; }
    uint32_t GetVectorCoreNum() const { return platform_.Soc().vectorCores; }
    fe::PlatFormInfos* GetPlatformInfos() const { return &platform_; }
    bool Valid() const { return true; }

    // These are ubblock_size and ffts_mode, of the files in runtime's src/platform/platform_config.
    int64_t GetBlockSize() const { return 32; }
    bool GetFftsPlusMode() const { return GetCurNpuArch() == NpuArch::DAV_2201; }

private:
    mutable fe::PlatFormInfos platform_;
    std::string name_ = platform_.Soc().name;
};

// Hidden, as each library may be built for another SoC.
__attribute__((visibility("hidden"))) inline const PlatformInfo& GetCurrentPlatformInfo()
{
    static const PlatformInfo current;
    return current;
}

}  // namespace op
