// Events, barriers and cross-core flags, as vector clocks.
#include <stdio.h>

#include "launched.h"
#include "model/sync.h"

namespace opreg::host {
namespace {

using AscendC::AIC;
using AscendC::AIV;

constexpr uint32_t kFlags = 16;

// A channel carries clocks in order. An outbox holds a core's signals until its partners have sent theirs.
enum class Channel : uint64_t { FlagInbox, FlagOutbox, BarrierInbox, BarrierOutbox, BlockEvent };

uint64_t Key(Channel kind, uint32_t core, uint32_t id) { return uint64_t(kind) << 56 | uint64_t(core) << 32 | id; }

struct CoreSet {
    int32_t type;  // MIX for both
    int64_t block = -1;
    int64_t subBlock = -1;
    int64_t count = 0;

    bool Has(const CoreRecord& core) const
    {
        return (type == AscendC::MIX || core.type == type) && (block < 0 || core.block == block) &&
               (subBlock < 0 || core.subBlock == subBlock) && (count == 0 || core.number < count);
    }
};

RemoteClock Publish(CoreState& state, pipe_t pipe)
{
    RemoteClock clock = state.record->remotes.back();
    clock.resize(state.launch->cores.size());
    clock[state.record->index].Join(state.Release(pipe));
    clock[state.record->index].Join(state.Release(PIPE_S));
    return clock;
}

// Once every sender has signalled, each receiver gets one message that follows them all.
void Signal(CoreState& state, pipe_t pipe, const CoreSet& senders, Channel outbox, uint32_t sent, const CoreSet& receivers,
            Channel inbox, uint32_t received)
{
    Launched& launch = *state.launch;
    RemoteClock clock = Publish(state, pipe);
    Lock lock(launch.lock);
    launch.channels[Key(outbox, state.record->index, sent)].push_back(clock);
    for (const CoreRecord& core : launch.cores) {
        if (senders.Has(core) && launch.channels[Key(outbox, core.index, sent)].empty()) {
            return;
        }
    }
    for (const CoreRecord& core : launch.cores) {
        if (senders.Has(core)) {
            std::deque<RemoteClock>& signals = launch.channels[Key(outbox, core.index, sent)];
            for (size_t index = 0; index < clock.size(); ++index) {
                clock[index].Join(signals.front()[index]);
            }
            signals.pop_front();
        }
    }
    for (const CoreRecord& core : launch.cores) {
        if (receivers.Has(core)) {
            Deliver(launch, Key(inbox, core.index, received), clock);
        }
    }
}

pipe_t Source(HardEvent event) { return pipe_t(static_cast<int>(event) / 8); }
pipe_t Target(HardEvent event) { return pipe_t(static_cast<int>(event) % 8); }

// Null where the event joins pipes that this core lacks.
EventFlag* FlagOf(Core& core, HardEvent event, int32_t id)
{
    core.RequireRange("the event", static_cast<int>(event), 0, CoreState::kEvents - 1);
    core.RequireRange("the event id", id, 0, CoreState::kEventIds - 1);
    for (const pipe_t pipe : {Source(event), Target(event)}) {
        core.RequireRange("the pipe", pipe, 0, kPipes - 1);
        if (core.state->actingAs == AIC ? pipe == PIPE_V : pipe == PIPE_M || pipe == PIPE_MTE1 || pipe == PIPE_FIX) {
            return nullptr;
        }
    }
    return &core.state->flags[static_cast<int>(event)][id];
}

}  // namespace

Clock CoreState::Release(pipe_t from)
{
    Clock clock = seen[from];
    clock.pipe[from] = now[from]++;
    return clock;
}

void CoreState::Acquire(pipe_t by, const Clock& clock)
{
    // The scalar pipe issues every instruction, so whatever it waits for, they all do.
    for (int other = 0; other < kPipes; ++other) {
        if (other == by || by == PIPE_S) {
            seen[other].Join(clock);
        }
    }
}

void CoreState::Drain()
{
    Clock all;
    for (int each = 0; each < kPipes; ++each) {
        all.pipe[each] = now[each]++;
    }
    Acquire(PIPE_S, all);
}

void Core::Order(pipe_t earlier, pipe_t later) { state->Acquire(later, state->Release(earlier)); }

void SetEvent(const Call& call, HardEvent event, int32_t id)
{
    Core& core = Enter(call);
    EventFlag* flag = FlagOf(core, event, id);
    if (flag == nullptr) {
        return;
    }
    if (flag->pending == 2) {
        core.Fault(Rule::Deadlock, "sets %s_%s event %d a third time with no WaitFlag between", NameOf(Source(event)),
                   NameOf(Target(event)), id);
    }
    if (flag->pending == 1) {
        ++core.state->heldUpSets;
        core.state->lastHeldUp = core.state->call;
    }
    flag->released[flag->pending++] = core.state->Release(Source(event));
}

void RequireNoHeldUpSet(Core& core)
{
    if (core.state->heldUpSets != 0) {
        core.state->call = core.state->lastHeldUp;
        core.Fault(Rule::Deadlock, "sets an event that is still set, which holds up its pipe; a PipeBarrier<PIPE_ALL> or the "
                                   "kernel's end then comes before the WaitFlag that would free it");
    }
}

void WaitEvent(const Call& call, HardEvent event, int32_t id)
{
    Core& core = Enter(call);
    EventFlag* flag = FlagOf(core, event, id);
    if (flag != nullptr && flag->pending == 0) {
        core.Fault(Rule::Deadlock, "waits for %s_%s event %d, which no SetFlag has set", NameOf(Source(event)),
                   NameOf(Target(event)), id);
    }
    if (flag != nullptr) {
        core.state->Acquire(Target(event), flag->released[0]);
        flag->released[0] = flag->released[1];
        core.state->heldUpSets -= --flag->pending;
    }
}

void Barrier(const Call& call, pipe_t pipe)
{
    Core& core = Enter(call);
    if (pipe != PIPE_ALL) {
        return core.Order(pipe, pipe);
    }
    RequireNoHeldUpSet(core);
    core.state->Drain();
}

void SetCrossCoreFlag(const Call& call, uint32_t mode, pipe_t pipe, uint32_t flag)
{
    Core& core = Enter(call);
    const CoreRecord& self = *core.state->record;
    const bool cube = self.type == AIC;
    if (mode > 2 && !(mode == 4 && core.soc().arch == kArch950)) {
        core.Fault(Rule::Unsupported, "has no mode %u on %s", mode, core.soc().name);
    }
    core.RequireRange("flagId", flag, 0, (mode == 4 && cube ? 2 : 1) * kFlags - 1);
    core.RequireRange("the pipe", pipe, 0, kPipes - 1);
    CoreSet senders{self.type}, receivers{self.type};
    uint32_t received = flag;
    if (mode == 1) {
        senders = receivers = {self.type, self.block};
    } else if (mode == 2) {
        senders = {self.type, self.block};
        receivers = {cube ? AIV : AIC, self.block};
    } else if (mode == 4) {
        // The cube core knows its second vector core's flags as 16 to 31.
        senders = {self.type, self.block, self.subBlock};
        receivers = {cube ? AIV : AIC, self.block, cube ? flag / kFlags : 0};
        received = cube ? flag % kFlags : flag + self.subBlock * kFlags;
    }
    Signal(*core.state, pipe, senders, Channel::FlagOutbox, mode << 8 | flag, receivers, Channel::FlagInbox, received);
}

void WaitCrossCoreFlag(const Call& call, uint32_t flag)
{
    Core& core = Enter(call);
    core.RequireRange("flagId", flag, 0, (core.soc().arch == kArch950 ? 2 : 1) * kFlags - 1);
    char what[32];
    snprintf(what, sizeof what, "cross-core flag %u", flag);
    Receive(core, Key(Channel::FlagInbox, core.state->record->index, flag), what);
}

void SyncCores(const Call& call, bool vectorOnly, int32_t cores)
{
    Core& core = Enter(call);
    const CoreSet members{vectorOnly ? AIV : AscendC::MIX, -1, -1, cores};
    core.state->Drain();
    if (members.Has(*core.state->record)) {
        const uint32_t id = uint32_t(cores) << 1 | vectorOnly;
        Signal(*core.state, PIPE_S, members, Channel::BarrierOutbox, id, members, Channel::BarrierInbox, id);
        Receive(core, Key(Channel::BarrierInbox, core.state->record->index, id), "every core to reach the barrier");
    }
}

void SetBlockEvent(const Call& call, int32_t block, int32_t id)
{
    Core& core = Enter(call);
    if (core.Runs(AIV)) {
        core.state->Drain();
        const RemoteClock clock = Publish(*core.state, PIPE_S);
        Lock lock(core.state->launch->lock);
        Deliver(*core.state->launch, Key(Channel::BlockEvent, block, id), clock);
    }
}

void WaitBlockEvent(const Call& call, int32_t block, int32_t id)
{
    Core& core = Enter(call);
    if (core.Runs(AIV)) {
        core.state->Drain();
        Receive(core, Key(Channel::BlockEvent, block, id), "an IBSet");
    }
}

}  // namespace opreg::host
