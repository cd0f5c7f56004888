// Ascend C's platform queries.
#pragma once

// op_host sources count on CANN's header to bring this in. It is slow to parse, so a unit with kernels goes without.
#ifndef __NPU_ARCH__
#include <mutex>
#endif

#include "platform/platform_info.h"

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_55, ASCEND910_95 = ASCEND950, AS31XM1,
    ASCEND031, ASCEND035, ASCEND310, ASCEND610, ASCEND610Lite, ASCEND910_93, BS9SX1A, BS9SX2A, HI3796CV300CS,
    HI3796CV300ES, MC61AM21A, MC62, SD3403, KIRINX90, KIRIN9030, MC32DM11A, ASCEND350, RESERVED_VERSION = 99999,
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos* platform) : platform_(platform) {}

    uint32_t GetCoreNum() const { return platform_->GetCoreNum(); }
    uint32_t GetCoreNumAic() const { return platform_->Soc().cubeCores; }
    uint32_t GetCoreNumVector() const { return 0; }  // only an Ascend310P has such cores
    uint32_t GetCoreNumAiv() const { return platform_->Soc().vectorCores; }
    NpuArch GetCurNpuArch() const { return static_cast<NpuArch>(platform_->Soc().arch); }
    uint32_t GetLibApiWorkSpaceSize() const { return (GetCurNpuArch() == NpuArch::DAV_2002 ? 2 : 16) << 20; }
    uint32_t GetResCubeGroupWorkSpaceSize() const { return 1 << 20; }
    uint32_t GetResGroupBarrierWorkSpaceSize() const { return 1 << 20; }
    uint32_t GetVecRegLen() const { return 256; }
    void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192 << static_cast<int>(size); }

    // A3 parts answer ASCEND910B, as they do in CANN.
    SocVersion GetSocVersion() const
    {
        const NpuArch arch = GetCurNpuArch();
        return arch == NpuArch::DAV_3510 ? SocVersion::ASCEND950 : arch == NpuArch::DAV_2002 ? SocVersion::ASCEND310P : SocVersion::ASCEND910B;
    }

    void GetCoreMemSize(const CoreMemType& type, uint64_t& size) const
    {
        if (type >= CoreMemType::FB) {
            size = type == CoreMemType::FB ? platform_->Soc().fixbuf : type == CoreMemType::BT ? platform_->Soc().bias : 0;
            return;
        }
        platform_->GetLocalMemSize(static_cast<fe::LocalMemType>(type), size);
        // On A2 and A3, CANN keeps the last 256 bytes of UB and of L1 for the messages between cores.
        const bool kept = (type == CoreMemType::UB || type == CoreMemType::L1) && GetCurNpuArch() == NpuArch::DAV_2201;
        size -= (kept ? 256 : 0) + (type == CoreMemType::UB ? reserved_ : 0);
    }

    void GetCoreMemBw(const CoreMemType& type, uint64_t& rate) const
    {
        platform_->GetLocalMemBw(static_cast<fe::LocalMemType>(type), rate);
    }

    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) const
    {
        if (cubeCores == 0 || cubeCores > vectorCores) {
            return slices;
        }
        const uint32_t ratio = vectorCores / cubeCores;
        const uint32_t blocks = (slices + ratio - 1) / ratio;
        return ratio == 2 && blocks > cubeCores ? 0 : blocks;
    }

    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) const
    {
        return CalcTschNumBlocks(slices, cubeCores, vectorCores);
    }

private:
    fe::PlatFormInfos* platform_;
    uint32_t reserved_ = 0;
};

class PlatformAscendCManager {
public:
    // Whatever SoC is named, the answers are those of the one that is being modelled.
    __attribute__((visibility("hidden"))) static PlatformAscendC* GetInstance(const char* = nullptr)
    {
        static fe::PlatFormInfos platform;
        static PlatformAscendC instance(&platform);
        return &instance;
    }
};

}  // namespace platform_ascendc
