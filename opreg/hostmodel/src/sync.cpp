// Events, barriers and cross-core flags, as vector clocks.
#include <stdio.h>
#include <string.h>

#include "device_rules.h"
#include "launched.h"
#include "model/sync.h"
#include "parts/extras/group_barrier.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

using AscendC::AIC;
using AscendC::AIV;

constexpr uint32_t kFlags = 16;
constexpr uint32_t kMostFlagCount = 15;
constexpr uint32_t kVectorBarrierFlags = 1 << 14, kMixedBarrierFlags = 0b111 << 11;
constexpr int32_t kFirstReservedEventId = 6;
constexpr uint32_t kBlockMeeting = 1u << 31;  // no SyncAll has this id

// A channel carries clocks in order. An outbox holds a core's signals until its partners have sent theirs.
enum class Channel : uint64_t { FlagInbox, FlagOutbox, BarrierInbox, BarrierOutbox, BlockEvent, GroupArrived, GroupReleased };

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
    if (state.timeline != nullptr) {
        state.timeline->Publish(pipe, clock[state.record->index].pipe[PIPE_S]);
    }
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

pipe_t Source(uint8_t event) { return pipe_t(event / 8); }
pipe_t Target(uint8_t event) { return pipe_t(event % 8); }

void NoteFlagSet(Core& core, uint32_t mode, pipe_t pipe, uint32_t flag)
{
    CoreState& state = *core.state;
    if (mode <= 2 && pipe == PIPE_S) {
        Report(core, rules::kFlagPipe, "does not take PIPE_S in mode %u; name the pipe whose work the flag follows", mode);
    }
    // In modes 0 and 1 a core is among its own receivers.
    if (mode <= 1 && ++state.conduct.ownSets[flag] > kMostFlagCount) {
        state.conduct.ownSets[flag] = 0;
        Report(core, rules::kFlagOverflow, "sets cross-core flag %u a 16th time with no wait between, and it counts to 15", flag);
    }
    if (mode > 2) {
        flag += Conduct::kFlagIds;  // mode 4 has flags of its own
    }
    for (FlagSet& set : state.record->flagSets) {
        if (set.flag == flag) {
            set.call = state.call;
            return;
        }
    }
    state.record->flagSets.push_back({flag, state.call});
}

// The set that a wait has just taken fits the counter only if it came after the wait that is 15 earlier.
void CheckFlagCount(Core& core, uint32_t flag)
{
    Conduct& conduct = core.state->conduct;
    const CoreRecord& self = *core.state->record;
    if (conduct.ownSets[flag] > 0) {
        --conduct.ownSets[flag];
    }
    const std::vector<Conduct::FlagWait>& waits = conduct.flagWaits[flag];
    if (waits.size() <= kMostFlagCount) {
        return;
    }
    const Conduct::FlagWait& earlier = waits[waits.size() - 1 - kMostFlagCount];
    const RemoteClock &set = self.remotes.back(), &known = self.remotes[earlier.remote];
    if (set[self.index].pipe[PIPE_S] >= earlier.stamp) {
        return;
    }
    bool certain = !known.empty();
    for (size_t other = 0; certain && other < set.size(); ++other) {
        certain = other == self.index || set[other].pipe[PIPE_S] <= known[other].pipe[PIPE_S];
    }
    Report(core, certain ? rules::kFlagOverflow : rules::kFlagMayOverflow,
           "cross-core flag %u %s set 16 times before it is waited for, and it counts to 15; have its sender wait for a "
           "flag in return, at least every 15 sets", flag, certain ? "is" : "may be");
}

// The model signals without the workspaces, so it only checks that the device could.
void CheckWorkspaces(Core& core, const Ref& global, int64_t slot, int64_t slots, const Ref& local, int64_t localSlots)
{
    if (local.limit < uint64_t(localSlots * kBlockBytes)) {
        Report(core, rules::kBarrierWorkspace, "ubWorkspace holds %lu bytes, and this call needs %ld", local.limit, localSlots * kBlockBytes);
    }
    const uint8_t* data = slot >= 0 ? PeekGlobal(core, global, {0, slots * kBlockBytes}) : nullptr;
    if (data == nullptr) {
        return Report(core, rules::kBarrierWorkspace, "gmWorkspace does not hold the %ld bytes that this call needs", slots * kBlockBytes);
    }
    int32_t count;
    memcpy(&count, data + slot * kBlockBytes, sizeof count);
    if (count != 0) {
        Report(core, rules::kBarrierWorkspace, "gmWorkspace holds %d at byte %ld, where the cores count from 0; clear it first", count, slot * kBlockBytes);
    }
}

// A member's channel. The workspace tells one GroupBarrier from another.
uint64_t GroupKey(Channel kind, const GroupState& group, uint32_t index)
{
    return Key(kind, index, uint32_t(group.workspace.address / kGroupBytesPerCore));
}

// On a device MTE3 adds to a counter for each member, and so turns the atomic mode off.
void SignalGroup(Core& core, Channel kind, const GroupState& group, uint32_t members)
{
    core.registers.atomic = Atomic::None;
    const RemoteClock clock = Publish(*core.state, PIPE_MTE3);
    Lock lock(core.state->launch->lock);
    for (uint32_t index = 0; index < members; ++index) {
        Deliver(*core.state->launch, GroupKey(kind, group, index), clock);
    }
}

}  // namespace

EventFlag* FlagOf(Core& core, uint8_t event, int32_t id)
{
    core.RequireRange("the event", event, 0, CoreState::kEvents - 1);
    core.RequireRange("the event id", id, 0, CoreState::kEventIds - 1);
    for (const pipe_t pipe : {Source(event), Target(event)}) {
        core.RequireRange("the pipe", pipe, 0, kPipes - 1);
        if (!core.state->HasPipe(pipe)) {
            return nullptr;
        }
    }
    return &core.state->flags[event][id];
}

Clock CoreState::Release(pipe_t from)
{
    Clock clock = seen[from];
    clock.pipe[from] = now[from]++;
    if (timeline != nullptr) {
        timeline->Mark(from, clock.pipe[from]);
    }
    return clock;
}

void CoreState::Acquire(pipe_t by, const Clock& clock)
{
    if (timeline != nullptr) {
        timeline->Wait(by, clock);
    }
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
        all.pipe[each] = Release(pipe_t(each)).pipe[each];
    }
    Acquire(PIPE_S, all);
    conduct.drainedAt = record->counts.instructions;
}

void Core::Order(pipe_t earlier, pipe_t later) { state->Acquire(later, state->Release(earlier)); }

void Core::OrderFreely(pipe_t earlier, pipe_t later)
{
    state->timeline = nullptr;
    Order(earlier, later);
    state->timeline = timeline;
}

void RaiseEvent(Core& core, EventFlag& flag, uint8_t event, int32_t id)
{
    if (flag.pending == 2) {
        core.Fault(Rule::Deadlock, "sets %s_%s event %d a third time with no WaitFlag between", NameOf(Source(event)),
                   NameOf(Target(event)), id);
    }
    if (flag.pending == 1) {
        ++core.state->heldUpSets;
        core.state->lastHeldUp = core.state->call;
    }
    flag.released[flag.pending++] = core.state->Release(Source(event));
    flag.setBy = core.state->call;
}

void SetEvent(const Call& call, HardEvent hardEvent, int32_t id)
{
    Core& core = Enter(call);
    const uint8_t event = static_cast<uint8_t>(hardEvent);
    EventFlag* flag = FlagOf(core, event, id);
    if (flag == nullptr) {
        return;
    }
    if (core.state->conduct.queueIds[event] >> id & 1) {
        Report(core, rules::kEventClash, "sets %s_%s event %d, which a queue or the TPipe holds, so that a wait may take the wrong "
               "signal; get the id from FetchEventID", NameOf(Source(event)), NameOf(Target(event)), id);
    } else if (flag->pending == 1) {
        Report(core, rules::kSetTwice, "sets %s_%s event %d again with no WaitFlag between, which is undefined; use another id",
               NameOf(Source(event)), NameOf(Target(event)), id);
    }
    if (id >= kFirstReservedEventId && core.state->pipe == nullptr) {
        Report(core, rules::kReservedEventId, "takes event id %d, which the toolkit keeps for itself; use 0 to 5", id);
    }
    RaiseEvent(core, *flag, event, id);
}

void CheckEventsLeft(Core& core)
{
    CoreState& state = *core.state;
    AwaitAllFreed(core);
    for (uint8_t event = 0; event < CoreState::kEvents; ++event) {
        for (int32_t id = 0; id < CoreState::kEventIds; ++id) {
            if (state.flags[event][id].pending != 0) {
                state.call = state.flags[event][id].setBy;
                Report(core, rules::kEventLeftSet, "leaves %s_%s event %d set for the next kernel; give each SetFlag its WaitFlag, and "
                       "each EnQue its DeQue", NameOf(Source(event)), NameOf(Target(event)), id);
            }
        }
    }
    for (const FlagSet& set : state.record->flagSets) {
        const bool ofBarrier = set.flag < kFlags && (state.conduct.barrierFlags >> set.flag & 1);
        if (ofBarrier || set.flag < 2 * state.conduct.matmuls) {
            state.call = set.call;
            Report(core, rules::kFlagClash, "sets cross-core flag %u, which this kernel's %s takes too; use another", set.flag,
                   ofBarrier ? "SyncAll" : "Matmul");
        }
    }
}

void RequireNoHeldUpSet(Core& core)
{
    if (core.state->heldUpSets != 0) {
        core.state->call = core.state->lastHeldUp;
        core.Fault(Rule::Deadlock, "sets an event that is still set, which holds up its pipe; a PipeBarrier<PIPE_ALL> or the "
                                   "kernel's end then comes before the WaitFlag that would free it");
    }
}

void LowerEvent(Core& core, EventFlag& flag, uint8_t event, int32_t id)
{
    if (flag.pending == 0) {
        core.Fault(Rule::Deadlock, "waits for %s_%s event %d, which no SetFlag has set", NameOf(Source(event)),
                   NameOf(Target(event)), id);
    }
    core.state->Acquire(Target(event), flag.released[0]);
    flag.released[0] = flag.released[1];
    core.state->heldUpSets -= --flag.pending;
}

void WaitEvent(const Call& call, HardEvent event, int32_t id)
{
    Core& core = Enter(call);
    if (EventFlag* flag = FlagOf(core, static_cast<uint8_t>(event), id)) {
        LowerEvent(core, *flag, static_cast<uint8_t>(event), id);
    }
}

void Barrier(const Call& call, pipe_t pipe)
{
    Core& core = Enter(call);
    if (pipe == PIPE_S) {
        Report(core, rules::kScalarBarrier, "does not take PIPE_S, which is always in order; remove it");
    }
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
    NoteFlagSet(core, mode, pipe, flag);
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
    CoreState& state = *core.state;
    state.conduct.flagWaits[flag].push_back({state.now[PIPE_S], uint32_t(state.record->remotes.size() - 1)});
    Receive(core, Key(Channel::FlagInbox, state.record->index, flag), what);
    CheckFlagCount(core, flag);
    ReceiveShared(core);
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
        ReceiveShared(core);
    }
}

void SyncByFlags(const Call& call, bool vectorOnly)
{
    Core& core = Enter(call);
    if (!vectorOnly && core.state->launch->request.shape.cubes == 0) {
        Report(core, rules::kBarrierWithoutCube, "waits for cube cores, and this kernel has none; call SyncAll<true>");
    }
    core.state->conduct.barrierFlags |= vectorOnly ? kVectorBarrierFlags : kMixedBarrierFlags;
    SyncCores(call, vectorOnly, 0);
}

void SyncByWorkspace(const Call& call, const Ref& global, const Ref& local, int32_t cores)
{
    Core& core = Enter(call);
    const CoreRecord& self = *core.state->record;
    const LaunchRequest& request = core.state->launch->request;
    const int64_t all = int64_t{request.blocks} * request.shape.vectors;
    if (self.type == AIV) {
        RequireWithin(core, rules::kBarrierWorkspace, "usedCores", cores, 0, all);
        const int64_t slots = cores > 0 ? cores : request.blocks;
        if (self.number < slots) {
            CheckWorkspaces(core, global, self.number, slots, local, slots);
        }
    }
    SyncCores(call, true, cores);
}

void CheckBlockEventWorkspaces(const Call& call, const Ref& global, const Ref& local, bool vectorOnly, int32_t block, int32_t id)
{
    Core& core = Enter(call);
    if (core.state->record->type == AIV) {
        const int64_t slot = int64_t{core.state->launch->request.blocks} * (vectorOnly ? 1 : 2) * id + block;
        CheckWorkspaces(core, global, slot, slot + 1, local, 1);
    }
}

void MeetInBlock(Core& core, pipe_t pipe)
{
    const CoreRecord& self = *core.state->record;
    const CoreSet members{AIV, self.block};
    Signal(*core.state, pipe, members, Channel::BarrierOutbox, kBlockMeeting, members, Channel::BarrierInbox, kBlockMeeting);
    Receive(core, Key(Channel::BarrierInbox, self.index, kBlockMeeting), "the block's other vector core to call the shared Matmul");
}

void CheckFlagsLeft(Launched& launch)
{
    uint32_t left = 0;
    for (const auto& [key, messages] : launch.channels) {
        const Channel kind = Channel(key >> 56);
        if (!messages.empty() && (kind == Channel::FlagInbox || kind == Channel::FlagOutbox)) {
            left |= 1u << key % kFlags;
        }
    }
    for (CoreRecord& core : launch.cores) {
        for (const FlagSet& set : core.flagSets) {
            if (left >> set.flag % kFlags & 1) {
                AddWarning(core, set.call, rules::kFlagLeftSet.name,
                           Format("sets cross-core flag %u, which is left set for the next kernel; give each set its "
                                  "CrossCoreWaitFlag on every core that it reaches", set.flag % Conduct::kFlagIds));
            }
        }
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

void OpenGroupBarrier(const Call& call, const GroupState& group)
{
    constexpr uint32_t kOwnUb = 1600;  // at the end of UB
    Core& core = Enter(call);
    if (core.state->record->type != AIV) {
        return;
    }
    core.RequireRange("arriveSize", group.arrivers, 1, core.soc().vectorCores);
    core.RequireRange("waitSize", group.waiters, 1, core.soc().vectorCores);
    if (group.workspace.address % kGroupBytesPerCore != 0) {
        core.Breach(Rule::Alignment, "the workspace must start on a multiple of 512 bytes");
    }
    if (core.soc().arch == kArchA2 && core.state->reserved[static_cast<int>(Memory::UB)] > core.soc().ub - kOwnUb) {
        core.Breach(Rule::Capacity, "overwrites the last %u bytes of UB, which the TPipe has handed out", kOwnUb);
    }
    const int64_t slots = std::max(group.arrivers, group.waiters) * kGroupBytesPerCore / kBlockBytes;
    CheckWorkspaces(core, group.workspace, 0, slots, {}, 0);
}

// A core arrives again only once every waiter has passed.
void ArriveAtGroup(const Call& call, GroupState& group, uint32_t index)
{
    Core& core = Enter(call);
    if (core.state->record->type != AIV) {
        return;
    }
    core.RequireRange("arriveIndex", index, 0, group.arrivers - 1);
    for (uint32_t waiter = 0; group.arrivals > 0 && waiter < group.waiters; ++waiter) {
        Receive(core, GroupKey(Channel::GroupReleased, group, index), "the GroupBarrier's waiters to pass its last round");
    }
    ++group.arrivals;
    SignalGroup(core, Channel::GroupArrived, group, group.waiters);
}

void WaitForGroup(const Call& call, const GroupState& group, uint32_t index)
{
    Core& core = Enter(call);
    if (core.state->record->type != AIV) {
        return;
    }
    core.RequireRange("waitIndex", index, 0, group.waiters - 1);
    for (uint32_t arriver = 0; arriver < group.arrivers; ++arriver) {
        Receive(core, GroupKey(Channel::GroupArrived, group, index), "an Arrive at the GroupBarrier");
    }
    SignalGroup(core, Channel::GroupReleased, group, group.arrivers);
}

}  // namespace opreg::host
