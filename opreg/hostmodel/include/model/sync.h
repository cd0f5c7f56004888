// Events and barriers within a core, and flags between cores.
#pragma once

#include "tensor.h"

namespace opreg::host {

constexpr uint8_t EventCode(pipe_t from, pipe_t to) { return static_cast<uint8_t>(from * 8 + to); }

}  // namespace opreg::host

namespace AscendC {

#define OPREG_EVENT(from, to) from##_##to = opreg::host::EventCode(PIPE_##from, PIPE_##to)
enum class HardEvent : uint8_t {
    OPREG_EVENT(MTE2, MTE1), OPREG_EVENT(MTE1, MTE2), OPREG_EVENT(MTE1, M), OPREG_EVENT(M, MTE1),
    OPREG_EVENT(MTE2, V), OPREG_EVENT(V, MTE2), OPREG_EVENT(MTE3, V), OPREG_EVENT(V, MTE3),
    OPREG_EVENT(M, V), OPREG_EVENT(V, M), OPREG_EVENT(V, V), OPREG_EVENT(MTE3, MTE1), OPREG_EVENT(MTE1, MTE3),
    OPREG_EVENT(MTE1, V), OPREG_EVENT(MTE2, M), OPREG_EVENT(M, MTE2), OPREG_EVENT(V, MTE1),
    OPREG_EVENT(M, FIX), OPREG_EVENT(FIX, M), OPREG_EVENT(MTE3, MTE2), OPREG_EVENT(MTE2, MTE3),
    OPREG_EVENT(S, V), OPREG_EVENT(V, S), OPREG_EVENT(S, MTE2), OPREG_EVENT(MTE2, S),
    OPREG_EVENT(S, MTE3), OPREG_EVENT(MTE3, S), OPREG_EVENT(MTE2, FIX), OPREG_EVENT(FIX, MTE2),
    OPREG_EVENT(FIX, S), OPREG_EVENT(M, S), OPREG_EVENT(FIX, MTE3), OPREG_EVENT(MTE1, FIX),
    OPREG_EVENT(FIX, MTE1), OPREG_EVENT(FIX, FIX),
    MAX = 64,
};
#undef OPREG_EVENT

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

}  // namespace AscendC

namespace opreg::host {

using AscendC::HardEvent;

OPREG_API void SetEvent(const Call& call, HardEvent event, int32_t id);
OPREG_API void WaitEvent(const Call& call, HardEvent event, int32_t id);
OPREG_API void Barrier(const Call& call, pipe_t pipe);
OPREG_API void SetCrossCoreFlag(const Call& call, uint32_t mode, pipe_t pipe, uint32_t flag);
OPREG_API void WaitCrossCoreFlag(const Call& call, uint32_t flag);
// `cores` is how many take part, from the first; 0 means all.
OPREG_API void SyncCores(const Call& call, bool vectorOnly, int32_t cores);
OPREG_API void SyncByFlags(const Call& call, bool vectorOnly);
OPREG_API void SyncByWorkspace(const Call& call, const Ref& global, const Ref& local, int32_t cores);
OPREG_API void CheckBlockEventWorkspaces(const Call& call, const Ref& global, const Ref& local, bool vectorOnly, int32_t block,
                                         int32_t id);
OPREG_API void SetBlockEvent(const Call& call, int32_t block, int32_t id);
OPREG_API void WaitBlockEvent(const Call& call, int32_t block, int32_t id);

}  // namespace opreg::host

inline void set_flag(pipe_t from, pipe_t to, int32_t id, OPREG_SITE)
{
    opreg::host::SetEvent({"set_flag", site}, AscendC::HardEvent(opreg::host::EventCode(from, to)), id);
}

inline void wait_flag(pipe_t from, pipe_t to, int32_t id, OPREG_SITE)
{
    opreg::host::WaitEvent({"wait_flag", site}, AscendC::HardEvent(opreg::host::EventCode(from, to)), id);
}

inline void pipe_barrier(pipe_t pipe, OPREG_SITE) { opreg::host::Barrier({"pipe_barrier", site}, pipe); }

namespace AscendC {

template <HardEvent event>
inline void SetFlag(int32_t eventID, OPREG_SITE) { opreg::host::SetEvent({"SetFlag", site}, event, eventID); }

template <HardEvent event>
inline void WaitFlag(int32_t eventID, OPREG_SITE) { opreg::host::WaitEvent({"WaitFlag", site}, event, eventID); }

template <pipe_t pipe>
inline void PipeBarrier(OPREG_SITE)
{
#if __NPU_ARCH__ == 3510
    static_assert(pipe != PIPE_S, "there is no PipeBarrier<PIPE_S>: the scalar pipe is always in order");
#endif
    opreg::host::Barrier({"PipeBarrier", site}, pipe);
}

template <MemDsbT kind>
inline void DataSyncBarrier(OPREG_SITE) { opreg::host::Barrier({"DataSyncBarrier", site}, PIPE_ALL); }

// It holds back only the compiler, and orders no pipe.
inline void Barrier() {}

template <pipe_t src, pipe_t dst>
class TQueSync {
public:
    void SetFlag(TEventID id, OPREG_SITE) { set_flag(src, dst, id, site); }
    void WaitFlag(TEventID id, OPREG_SITE) { wait_flag(src, dst, id, site); }
};

// The model keeps cross-core flags itself, so it needs no address for them.
inline void SetSyncBaseAddr(uint64_t) {}

template <uint8_t modeId, pipe_t pipe>
inline void CrossCoreSetFlag(uint16_t flagId, OPREG_SITE)
{
    opreg::host::SetCrossCoreFlag({"CrossCoreSetFlag", site}, modeId, pipe, flagId);
}

template <uint8_t modeId = 0, pipe_t pipe = PIPE_S>
inline void CrossCoreWaitFlag(uint16_t flagId, OPREG_SITE)
{
    opreg::host::WaitCrossCoreFlag({"CrossCoreWaitFlag", site}, flagId);
}

template <bool isAIVOnly = true>
inline void SyncAll(OPREG_SITE) { opreg::host::SyncByFlags({"SyncAll", site}, isAIVOnly); }

template <bool isAIVOnly = true>
inline void SyncAll(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace, int32_t usedCores = 0, OPREG_SITE)
{
    opreg::host::SyncByWorkspace({"SyncAll", site}, RefOf(gmWorkspace), RefOf(ubWorkspace), usedCores);
}

template <bool isAIVOnly = true>
inline void IBSet(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace, int32_t blockIdx, int32_t eventID, OPREG_SITE)
{
    opreg::host::CheckBlockEventWorkspaces({"IBSet", site}, RefOf(gmWorkspace), RefOf(ubWorkspace), isAIVOnly, blockIdx, eventID);
    opreg::host::SetBlockEvent({"IBSet", site}, blockIdx, eventID);
}

template <bool isAIVOnly = true>
inline void IBWait(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&, int32_t blockIdx, int32_t eventID, OPREG_SITE)
{
    opreg::host::WaitBlockEvent({"IBWait", site}, blockIdx, eventID);
}

}  // namespace AscendC
