// The register CTRL, and the locks that order a core's pipes.
#pragma once

#include "model/prelude.h"

namespace opreg::host {

OPREG_API uint64_t ReadControl(const Call& call);
OPREG_API void WriteControl(const Call& call, uint64_t changed, uint64_t value);
OPREG_API void ResetControl(const Call& call, uint64_t changed);

OPREG_API void LockMutex(const Call& call, pipe_t pipe, int id);
OPREG_API void UnlockMutex(const Call& call, pipe_t pipe, int id);
OPREG_API int TakeMutexId(const Call& call);
OPREG_API void ReturnMutexId(const Call& call, int id);

template <int first, int last>
constexpr uint64_t ControlBits()
{
    static_assert(0 <= first && first <= last && last < 64, "CTRL has the bits 0 to 63");
    return ~uint64_t{0} >> (63 - last + first) << first;
}

template <int first, int last>
constexpr uint64_t SettableControlBits()
{
    static_assert((first >= 6 && last <= 10) || (first == last && (first == 45 || first == 48 || first == 50 ||
                                                                   first == 53 || first == 59 || first == 60)),
                  "a kernel may set the bits 6 to 10 of CTRL, or one of 45, 48, 50, 53, 59 and 60");
    return ControlBits<first, last>();
}

}  // namespace opreg::host

namespace AscendC {

template <int8_t startBit, int8_t endBit>
inline void SetCtrlSpr(int64_t value, OPREG_SITE)
{
    opreg::host::WriteControl({"SetCtrlSpr", site}, opreg::host::SettableControlBits<startBit, endBit>(),
                              static_cast<uint64_t>(value) << startBit);
}

template <int8_t startBit, int8_t endBit>
inline void ResetCtrlSpr(OPREG_SITE)
{
    opreg::host::ResetControl({"ResetCtrlSpr", site}, opreg::host::SettableControlBits<startBit, endBit>());
}

template <int8_t startBit, int8_t endBit>
inline int64_t GetCtrlSpr(OPREG_SITE)
{
    return (opreg::host::ReadControl({"GetCtrlSpr", site}) & opreg::host::ControlBits<startBit, endBit>()) >> startBit;
}

using MutexID = uint8_t;

class Mutex {
public:
    template <pipe_t pipe>
    static void Lock(MutexID id, OPREG_SITE)
    {
        opreg::host::LockMutex({"Mutex::Lock", site}, pipe, id);
    }

    template <pipe_t pipe>
    static void Unlock(MutexID id, OPREG_SITE)
    {
        opreg::host::UnlockMutex({"Mutex::Unlock", site}, pipe, id);
    }
};

inline MutexID AllocMutexID(OPREG_SITE)
{
    return opreg::host::TakeMutexId({"AllocMutexID", site});
}

inline void ReleaseMutexID(MutexID id, OPREG_SITE)
{
    opreg::host::ReturnMutexId({"ReleaseMutexID", site}, id);
}

}  // namespace AscendC
