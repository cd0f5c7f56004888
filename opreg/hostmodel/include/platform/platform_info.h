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

    // In bytes a cycle. Like the intrinsics below, these are from the files in runtime's src/platform/platform_config.
    // The 950's parts differ in their rate to global memory, and this is that of an Ascend950PR_9599.
    void GetLocalMemBw(LocalMemType type, uint64_t& rate) const
    {
        rate = type == LocalMemType::L2 ? ByArch(114, 110, 100) : type == LocalMemType::HBM ? ByArch(17, 32, 31) : 0;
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
            {"SoCInfo/cube_vector_combine", ByArch("", "split", "split")},
            {"AICoreintrinsicDtypeMap/Intrinsic_fix_pipe_l0c2out", ByArch("", "f32,s32,f16", "f32,s32,f16")},
            {"AICoreintrinsicDtypeMap/Intrinsic_fix_pipe_l0c2ub", ByArch("", "", "f32,s32,f16")},
            {"AICoreintrinsicDtypeMap/Intrinsic_data_move_l12bt",
             ByArch("", "u8,s8,f16,u16,s16,f32,s32,u32", "u8,s8,f16,bf16,u16,s16,f32,s32,u32")},
            {"AICoreintrinsicDtypeMap/Intrinsic_data_move_out2l1_nd2nz",
             ByArch("", "u8,s8,f16,bf16,u16,s16,f32,s32,u32", "hif8,f8,u8,s8,f16,bf16,u16,s16,f32,s32,u32")},
            {"AICoreintrinsicDtypeMap/Intrinsic_mmad",
             ByArch("s32u8u8,s32s8s8,s32u8s8,f16f16f16,f32f16f16,s32u8u2,f16f16u2,s32s4s4,u8,s8,f162f16,f162f32,f16u2,u8s8,b8u2,s4,u32u8u8",
                    "u32u8u8,s32s8s8,s32u8s8,f16f16f16,f32f16f16,f16f16u2,u8,s8,f162f16,f162f32,f16u2,u8s8,h322f32,f32f32f32,f322f32",
                    "s8,f162f32,s4,bf162f32,f322f32,h322f32,s32s8s8,f16f16f16,f32f16f16,s32u8u2,f16f16u2,s32s4s4,e4m3e4m3,e4m3e5m2,e5m2e4m3,e5m2e5m2")},
        };
        const auto found = values.find(label + "/" + key);
        const bool has = found != values.end() && !found->second.empty();
        value = has ? found->second : value;
        return has;
    }

    bool GetPlatformResWithLock(const std::string& label, const std::string& key, std::string& value) const
    {
        return GetPlatformRes(label, key, value);
    }

private:
    template <typename T>
    T ByArch(T on310P, T onA2, T on950) const { return soc_.arch == 2002 ? on310P : soc_.arch == 3510 ? on950 : onA2; }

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
