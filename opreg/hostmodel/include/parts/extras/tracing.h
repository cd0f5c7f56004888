// Dumps by address, time stamps, and the marks of a profile.
#pragma once

#include "model/debug.h"
#include "model/system.h"

namespace opreg::host {

// The tensor that starts at an address in `memory`. Memory::MAX stands for whichever holds it.
OPREG_API Ref TensorAt(const Call& call, uint64_t address, DType type, Memory memory);

}  // namespace opreg::host

// The element's type comes from the pointer, whatever its address space.
#define OPREG_DUMP(name, memory)                                                                               \
    template <typename = void, typename T>                                                                     \
    inline void name(T* input, uint32_t desc, uint32_t count, OPREG_SITE)                                      \
    {                                                                                                          \
        using namespace opreg::host;                                                                           \
        const Call call{#name, site};                                                                          \
        const uint64_t address = reinterpret_cast<uintptr_t>(input);                                           \
        Dump(call, TensorAt(call, address, kTypeOf<std::remove_cv_t<T>>, Memory::memory), desc, count, count); \
    }
OPREG_DUMP(asc_dump, MAX)
OPREG_DUMP(asc_dump_gm, GM)
OPREG_DUMP(asc_dump_ubuf, UB)
OPREG_DUMP(asc_dump_l1buf, L1)
OPREG_DUMP(asc_dump_cbuf, L0C)
#undef OPREG_DUMP

// The stamp is GetSystemCycle's count of work, which is no time.
inline void asc_time_stamp([[maybe_unused]] uint32_t id, [[maybe_unused]] OPREG_SITE)
{
#ifdef ASCENDC_TIME_STAMP_ON
    AscendC::printf("descId is %u, rsv is 0, timeStamp is %ld, pcPtr is 0, entry is 0.\n", id,
                    AscendC::GetSystemCycle(site));
#endif
}

namespace AscendC {

inline void PrintTimeStamp(uint32_t descId, OPREG_SITE)
{
    asc_time_stamp(descId, site);
}

}  // namespace AscendC

// These mark a profile, and the model makes none.
inline void asc_prof_start() {}
inline void asc_prof_stop() {}
template <pipe_t pipe = PIPE_S>
inline void asc_mark_stamp(uint16_t)
{
}
template <pipe_t pipe = PIPE_S, uint16_t index>
inline void asc_mark_stamp()
{
}
#define TRACE_START(...)
#define TRACE_STOP(...)
