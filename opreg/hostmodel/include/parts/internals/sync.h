// The older names of the flags between a cube core and its vector cores, as in asc-devkit's
// kernel_operator_block_sync_intf_impl.h.
#pragma once

#include "model/sync.h"

namespace AscendC {

// The flags of SyncAll, from dav_c220/kernel_operator_sync_impl.h.
constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13, SYNC_AIV_ONLY_ALL = 14;

template <pipe_t pipe, uint8_t mode = 2>
inline void NotifyEvent(uint16_t flagId, OPREG_SITE)
{
    opreg::host::SetCrossCoreFlag({"NotifyEvent", site}, mode, pipe, flagId);
}

template <pipe_t pipe = PIPE_S, uint8_t mode = 0>
inline void WaitEvent(uint16_t flagId, OPREG_SITE)
{
    opreg::host::WaitCrossCoreFlag({"WaitEvent", site}, flagId);
}

}  // namespace AscendC
