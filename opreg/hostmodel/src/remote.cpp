// Accesses that other devices make, recorded as those of the core that meets them.
#include "model/remote.h"

#include <string.h>

#include "launched.h"
#include "model/system.h"

namespace opreg::host {
namespace {

// What the core knew at its last meeting. Before the first, it knows nothing.
struct Meeting {
    uint32_t remote;
    Clock seen;
};

}  // namespace

void SendGlobal(const Call& call, void* outside, const void* address, uint64_t bytes)
{
    Core& core = Enter(call);
    const Ref source = RefAt(static_cast<const uint8_t*>(address));
    memcpy(outside, core.Read(PIPE_MTE3, source, {0, int64_t(bytes)}), bytes);
    core.RequireWritten(source, {0, int64_t(bytes)}, "the data");
    core.CountBytes(Memory::GM, Memory::GM, bytes);
    core.CountWork(PIPE_MTE3, CeilDiv(bytes, kBlockBytes));
}

void NoteMeeting(const Call& call)
{
    Core& core = Enter(call);
    core.state->Drain();
    core.Extension<Meeting>() = {uint32_t(core.state->record->remotes.size() - 1), core.state->seen[PIPE_MTE3]};
}

void ReceiveGlobal(const Call& call, void* address, const void* outside, uint64_t bytes)
{
    Core& core = Enter(call);
    memcpy(core.Write(PIPE_MTE3, RefAt(static_cast<uint8_t*>(address)), {0, int64_t(bytes)}), outside, bytes);
    GlobalUse& write = core.state->record->uses.back();
    write.remote = core.Extension<Meeting>().remote;
    write.seen = core.Extension<Meeting>().seen;
}

void LetOthersRun(const Call& call) { YieldCore(Enter(call), Access::Read); }

void AtCoreEnd(const Call& call, void (*function)(void*), void* argument)
{
    CoreState& state = *Enter(call).state;
    state.atEnd = function;
    state.atEndArgument = argument;
}

}  // namespace opreg::host
