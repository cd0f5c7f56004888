// What other devices do to this one, for a stand-in that joins the models of several processes.
#pragma once

#include "abi.h"

namespace opreg::host {

// Lets kernels use memory that aclrtMalloc did not give.
OPREG_API void AddAllocation(void* address, uint64_t bytes);
OPREG_API void RemoveAllocation(void* address);

// Reads global memory on behalf of the engine that sends it away.
OPREG_API void SendGlobal(const Call& call, void* outside, const void* address, uint64_t bytes);

// The core has met another device, which is from now on free to write here.
OPREG_API void NoteMeeting(const Call& call);

// That device's write. It may have begun at the core's last meeting, so it races with all that came since.
OPREG_API void ReceiveGlobal(const Call& call, void* address, const void* outside, uint64_t bytes);

// For a core that waits for something outside the launch: lets the others run, and leaves the kernel if one faulted.
OPREG_API void LetOthersRun(const Call& call);

// Calls the function once, when this core has finished the kernel without a fault. A second call replaces the first.
OPREG_API void AtCoreEnd(const Call& call, void (*function)(void*), void* argument);

}  // namespace opreg::host
