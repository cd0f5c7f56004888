// GroupBarrier, by which one group of vector cores waits for another.
#pragma once

#include "model/system.h"

namespace opreg::host {

// One core's view of a barrier.
struct GroupState {
    Ref workspace;
    uint32_t arrivers, waiters;
    uint32_t arrivals = 0;
};

OPREG_API void OpenGroupBarrier(const Call& call, const GroupState& group);
OPREG_API void ArriveAtGroup(const Call& call, GroupState& group, uint32_t index);
OPREG_API void WaitForGroup(const Call& call, const GroupState& group, uint32_t index);

constexpr uint64_t kGroupBytesPerCore = 512;

}  // namespace opreg::host

namespace AscendC {

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };

template <PipeMode pipeMode>
class GroupBarrier {
    static_assert(pipeMode == PipeMode::MTE3_MODE, "GroupBarrier takes only MTE3_MODE");

public:
    GroupBarrier(GM_ADDR workspace, uint32_t arriveSize, uint32_t waitSize, OPREG_SITE)
        : group_{opreg::host::RefAt(workspace), arriveSize, waitSize}
    {
        opreg::host::OpenGroupBarrier({"GroupBarrier", site}, group_);
    }

    void Arrive(uint32_t arriveIndex, OPREG_SITE) { opreg::host::ArriveAtGroup({"Arrive", site}, group_, arriveIndex); }
    void Wait(uint32_t waitIndex, OPREG_SITE) { opreg::host::WaitForGroup({"Wait", site}, group_, waitIndex); }
    uint64_t GetWorkspaceLen() const
    {
        return Std::max(group_.arrivers, group_.waiters) * opreg::host::kGroupBytesPerCore;
    }

private:
    opreg::host::GroupState group_;
};

}  // namespace AscendC
