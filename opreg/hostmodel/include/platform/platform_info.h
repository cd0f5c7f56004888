// The description of the SoC that host code queries. It is always the one that is being modelled.
#pragma once

#include <map>
#include <string>

#include "model/abi.h"
#include "platform/platform_info_def.h"

enum class NpuArch : uint32_t {
    DAV_1001 = 1001, DAV_2002 = 2002, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3003 = 3003, DAV_3102 = 3102,
    DAV_3113 = 3113, DAV_3510 = 3510, DAV_5102 = 5102, DAV_RESV = 0xFFFF,
};

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    explicit PlatFormInfos(const opreg::host::Soc& soc = opreg::host::UnitSoc()) : soc_(soc), cores_(soc.vectorCores) {}

    const opreg::host::Soc& Soc() const { return soc_; }
    uint32_t GetCoreNum() const { return cores_; }
    uint32_t GetCoreNumByType(const std::string& type) const { return type == "VectorCore" ? soc_.vectorCores : soc_.cubeCores; }
    void SetCoreNumByCoreType(const std::string& type) { cores_ = GetCoreNumByType(type); }

    // The model has no L2 cache and no fixed size of global memory, so it gives those of an Ascend910B3.
    void GetLocalMemSize(LocalMemType type, uint64_t& size) const
    {
        const uint64_t sizes[] = {soc_.l0a, soc_.l0b, soc_.l0c, soc_.l1, 192ull << 20, soc_.ub, 64ull << 30, 0};
        size = sizes[static_cast<int>(type)];
    }

    bool GetPlatformRes(const std::string& label, const std::string& key, std::string& value) const
    {
        const std::string name = soc_.name;
        const char* family = soc_.arch == 3510 ? "Ascend950" : soc_.arch == 2002 ? "Ascend310P" : name.find("910_93") != name.npos ? "Ascend910_93" : "Ascend910B";
        const std::map<std::string, std::string> values = {
            {"version/SoC_version", name},
            {"version/Short_SoC_version", family},
            {"version/NpuArch", std::to_string(soc_.arch)},
            {"SoCInfo/ai_core_cnt", std::to_string(soc_.cubeCores)},
            {"SoCInfo/cube_core_cnt", std::to_string(soc_.cubeCores)},
            {"SoCInfo/vector_core_cnt", std::to_string(soc_.vectorCores)},
            {"AICoreSpec/ub_size", std::to_string(soc_.ub)},
            {"AICoreSpec/l1_size", std::to_string(soc_.l1)},
        };
        const auto found = values.find(label + "/" + key);
        value = found == values.end() ? value : found->second;
        return found != values.end();
    }

    bool GetPlatformResWithLock(const std::string& label, const std::string& key, std::string& value) const
    {
        return GetPlatformRes(label, key, value);
    }

private:
    opreg::host::Soc soc_;
    uint32_t cores_;
};

class PlatformInfoManager {
public:
    static PlatformInfoManager& Instance()
    {
        static PlatformInfoManager manager;
        return manager;
    }

    uint32_t InitRuntimePlatformInfos(const std::string& soc) { return soc == opreg::host::UnitSoc().name ? 0 : 1; }

    uint32_t GetRuntimePlatformInfosByDevice(uint32_t, PlatFormInfos& platform)
    {
        platform = PlatFormInfos();
        return 0;
    }

    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& optional)
    {
        const opreg::host::Soc& soc = opreg::host::UnitSoc();
        PlatFormInfos().GetPlatformRes("version", "Short_SoC_version", platform.str_info.short_soc_version);
        platform.soc_info = {static_cast<uint32_t>(soc.cubeCores), static_cast<uint32_t>(soc.vectorCores)};
        platform.ai_core_spec = {soc.l0a, soc.l0b, soc.l0c, soc.l1, soc.ub};
        optional.soc_version = soc.name;
        return 0;
    }
};

}  // namespace fe
