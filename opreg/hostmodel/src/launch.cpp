// Runs a launch's cores on threads. A thread runs one core after another, and a core that waits keeps its thread.
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "capture.h"
#include "crash.h"
#include "dry_run.h"
#include "host_access.h"
#include "launched.h"
#include "timing/session.h"

__thread int64_t block_idx;
__thread int64_t block_num;

namespace opreg::host {
namespace {

constexpr size_t kStackBytes = 8 << 20;
constexpr uint32_t kYieldsInVain = 256;
constexpr uint32_t kMostBlocks = 65535;

// Local memories are slow to allocate, so launches pass them on.
pthread_mutex_t spareLock = PTHREAD_MUTEX_INITIALIZER;
std::vector<CoreState*>& spareStates = *new std::vector<CoreState*>;

CoreState* TakeState()
{
    Lock lock(spareLock);
    if (spareStates.empty()) {
        return new CoreState;
    }
    CoreState* state = spareStates.back();
    spareStates.pop_back();
    return state;
}

void Prepare(CoreState& state, Launched& launch, CoreRecord& record)
{
    state.launch = &launch;
    state.record = &record;
    state.soc = launch.request.soc;
    state.actingAs = record.type;
    state.autoSync = launch.request.autoSync;
    state.call = {"the kernel", launch.request.site};
    state.scopes = state.heldUpSets = state.instruction = state.polls = state.idleYields = state.polledAddress = 0;
    state.countedInstruction = 0;
    state.flushed = false;
    state.held = {};
    state.conduct = Conduct();
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        state.now[pipe] = 1;
        state.seen[pipe] = {};
    }
    for (auto& ids : state.flags) {
        for (EventFlag& flag : ids) {
            flag.pending = 0;
        }
    }
    memset(state.takenIds, 0, sizeof state.takenIds);
    memset(state.reserved, 0, sizeof state.reserved);
    for (LocalMemory& memory : state.memories) {
        memory.ready = false;
    }
    for (QueueState* queue : state.queues) {
        delete queue;
    }
    state.queues.clear();
    state.taintOrigins.clear();
    state.extensions.clear();
    state.pipe = nullptr;
    state.space = nullptr;
    state.atEnd = nullptr;
    record.traffic = launch.allocations;
}

void RunCore(CoreState& state, Launched& launch, CoreRecord& record)
{
    Prepare(state, launch, record);
    Core core;
    core.state = &state;
    const auto recorder = launch.take != nullptr ? launch.take->RecorderFor(state) : nullptr;
    core.timeline = state.timeline = recorder.get();
    core.dry = IsDryRun();
    runningCore = &core;
    block_idx = record.block;
    block_num = launch.request.blocks;
    const LaunchRequest& request = launch.request;
    state.conduct.stackTop = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    state.conduct.stackFloor = request.measuresStack ? state.conduct.stackTop - kDeviceStackBytes : 0;
    switch (setjmp(state.exit)) {
        case 0:
            (record.type == AscendC::AIC && request.cubeBody != nullptr ? request.cubeBody : request.body)(request.closure);
            RequireNoHeldValue(core);
            RequireNoHeldUpSet(core);
            if (state.atEnd != nullptr) {
                state.atEnd(state.atEndArgument);
            }
            CheckStateLeft(core);
            if (recorder != nullptr) {
                recorder->Finish();
            }
            break;
        case kCrashed:
            RequireNoHeldValue(core);
            ReportCrash(core);
    }
    runningCore = nullptr;
}

bool CanStartCore(const Launched& launch)
{
    return !launch.stopping && launch.started < launch.cores.size() && launch.started - launch.finished < launch.resident;
}

// With the lock held, once no thread runs: whoever still waits would wait for ever.
void ReleaseWaiters(Launched& launch)
{
    if (!launch.stopping && !launch.waiters.empty()) {
        const auto& [index, first] = *launch.waiters.begin();
        std::string detail = Format("waits for %s, which never comes: of %zu cores, %zu wait and %zu have ended", first->what,
                                    launch.cores.size(), launch.waiters.size(), launch.finished);
        if (launch.started < launch.cores.size()) {
            detail += Format(", and the rest cannot start, as %s runs %zu at once", launch.request.soc->name, launch.resident);
        }
        for (const auto& [other, waiter] : launch.waiters) {
            if (waiter->call.site.line != first->call.site.line) {
                detail += Format("; %s waits in %s at %s:%d", Describe(launch.cores[other]).c_str(), waiter->call.name,
                                 waiter->call.site.file, waiter->call.site.line);
                break;
            }
        }
        const std::string text = FinalFaultText(launch, launch.cores[index], first->call, Rule::Deadlock, detail);
        launch.cores[index].fault.assign(text.begin(), text.end());
        launch.stopping = true;
    }
    for (const auto& [index, waiter] : launch.waiters) {
        waiter->woken = true;
        ++launch.running;
        pthread_cond_signal(&waiter->wake);
    }
    launch.waiters.clear();
}

void RunCoresInTurn(Launched& launch, CoreState& state)
{
    const CrashGuard guard(state);
    pthread_mutex_lock(&launch.lock);
    while (CanStartCore(launch)) {
        CoreRecord& record = launch.cores[launch.started++];
        pthread_mutex_unlock(&launch.lock);
        RunCore(state, launch, record);
        pthread_mutex_lock(&launch.lock);
        ++launch.finished;
    }
    if (--launch.running == 0) {
        ReleaseWaiters(launch);
    }
    pthread_mutex_unlock(&launch.lock);
}

void* Work(void* argument)
{
    CoreState* state = TakeState();
    RunCoresInTurn(*static_cast<Launched*>(argument), *state);
    Lock lock(spareLock);
    spareStates.push_back(state);
    return nullptr;
}

// With the lock held.
void AddThread(Launched& launch)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, Work, &launch) == 0) {
        launch.threads.push_back(thread);
        ++launch.running;
    }
    pthread_attr_destroy(&attributes);
}

size_t HostThreads()
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void LayOutCores(Launched& launch)
{
    const LaunchRequest& request = launch.request;
    const uint32_t cubes = request.shape.cubes, vectors = request.shape.vectors;
    launch.cores.resize(size_t{request.blocks} * (cubes + vectors));
    for (uint32_t index = 0; index < launch.cores.size(); ++index) {
        CoreRecord& core = launch.cores[index];
        const uint32_t place = index % (cubes + vectors);
        core.index = index;
        core.block = index / (cubes + vectors);
        core.type = place < cubes ? AscendC::AIC : AscendC::AIV;
        core.subBlock = place < cubes ? 0 : place - cubes;
        core.number = place < cubes ? core.block : core.block * vectors + core.subBlock;
    }
    launch.resident = cubes != 0 ? request.soc->cubeCores * (cubes + vectors) : request.soc->vectorCores;
}

void RunCores(Launched& launch)
{
    LayOutCores(launch);
    launch.allocations = LiveAllocations();
    AddImage(launch);
    FindHeld(launch);
    launch.isWorkspace.resize(launch.allocations.size());
    {
        Lock lock(launch.lock);
        launch.running = 1;
        for (size_t count = std::min(HostThreads(), launch.cores.size()); count > 1; --count) {
            AddThread(launch);
        }
    }
    Work(&launch);
    for (size_t joined = 0;; ++joined) {
        pthread_t thread;
        {
            Lock lock(launch.lock);
            if (joined == launch.threads.size()) {
                return;
            }
            thread = launch.threads[joined];
        }
        pthread_join(thread, nullptr);
    }
}

// Cores start in order and run on after another's fault, so the first fault in that order is the same in every run.
std::string Conclude(Launched& launch)
{
    std::string fault;
    for (const CoreRecord& core : launch.cores) {
        if (!core.printed.empty()) {
            fwrite(core.printed.data(), 1, core.printed.size(), stdout);
            fflush(stdout);
        }
        for (size_t index = 0; index < core.traffic.size(); ++index) {
            launch.allocations[index].read += core.traffic[index].read;
            launch.allocations[index].written += core.traffic[index].written;
        }
        if (fault.empty()) {
            fault.assign(core.fault.begin(), core.fault.end());
        }
    }
    AddCounts(launch);
    AddLoops(launch);
    if (fault.empty()) {
        CheckFlagsLeft(launch);
    }
    if (fault.empty() && launch.take != nullptr) {
        launch.take->Keep(launch);
    }
    if (IsDryRun()) {
        ForgetWritten(launch);
        return fault;
    }
    fault = fault.empty() ? FindRace(launch) : fault;
    fault = fault.empty() ? FindStaleData(launch) : fault;
    return fault.empty() ? FindUnwrittenOutput(launch) : fault;
}

// With the lock held.
bool AllPollInVain(Launched& launch, CoreState& state)
{
    const uint64_t accesses = __atomic_load_n(&launch.order, __ATOMIC_RELAXED);
    state.idleYields = state.idleSince == accesses ? state.idleYields + 1 : 0;
    launch.idle = (launch.idleSince == accesses ? launch.idle : 0) + (state.idleYields == kYieldsInVain);
    state.idleSince = launch.idleSince = accesses;
    return launch.idle >= launch.running && !CanStartCore(launch);
}

bool TakeMessage(CoreState& state, uint64_t channel, const char* what)
{
    Launched& launch = *state.launch;
    CoreRecord& record = *state.record;
    Lock lock(launch.lock);
    std::deque<RemoteClock>& messages = launch.channels[channel];
    while (messages.empty()) {
        if (launch.stopping) {
            return false;
        }
        Waiter waiter{state.call, channel, what};
        launch.waiters[record.index] = &waiter;
        if (CanStartCore(launch)) {
            AddThread(launch);
        }
        if (--launch.running == 0) {
            ReleaseWaiters(launch);
        }
        while (!waiter.woken) {
            pthread_cond_wait(&waiter.wake, &launch.lock);
        }
    }
    RemoteClock known = std::move(messages.front());
    messages.pop_front();
    if (state.timeline != nullptr) {
        state.timeline->Receive(known, record.remotes.back());
    }
    for (size_t core = 0; core < record.remotes.back().size(); ++core) {
        known[core].Join(record.remotes.back()[core]);
    }
    // A core waits for a flag before it issues anything more, so every pipe learns of it.
    state.Acquire(PIPE_S, known[record.index]);
    record.remotes.push_back(std::move(known));
    return true;
}

}  // namespace

void Deliver(Launched& launch, uint64_t channel, const RemoteClock& clock)
{
    launch.channels[channel].push_back(clock);
    for (const auto& [index, waiter] : launch.waiters) {
        if (waiter->channel == channel) {
            waiter->woken = true;
            ++launch.running;
            pthread_cond_signal(&waiter->wake);
            launch.waiters.erase(uint32_t{index});
            return;
        }
    }
}

void Receive(Core& core, uint64_t channel, const char* what)
{
    if (!TakeMessage(*core.state, channel, what)) {
        longjmp(core.state->exit, 1);
    }
}

void YieldCore(Core& core, Access access)
{
    CoreState& state = *core.state;
    Launched& launch = *state.launch;
    pthread_mutex_lock(&launch.lock);
    const bool stopping = launch.stopping;
    const bool stuck = access == Access::Poll && AllPollInVain(launch, state);
    if (CanStartCore(launch)) {
        AddThread(launch);
    }
    pthread_mutex_unlock(&launch.lock);
    if (stopping) {
        longjmp(state.exit, 1);
    }
    if (stuck) {
        core.Fault(Rule::Deadlock, "keeps reading a global value that no running core will change");
    }
    sched_yield();
}

void DeclareKernel(const Call& call, BlockShape shape, int32_t compiledFor)
{
    Core& core = Enter(call);
    Launched& launch = *core.state->launch;
    if (shape.cubes > 1 || shape.vectors > 1 + shape.cubes || shape.cubes + shape.vectors == 0) {
        core.Fault(Rule::Unsupported, "is __mix__(%d, %d); a block is (1, 0), (0, 1), (1, 1) or (1, 2)", shape.cubes, shape.vectors);
    }
    if (shape.cubes != launch.request.shape.cubes || shape.vectors != launch.request.shape.vectors) {
        {
            Lock lock(launch.lock);
            launch.stopping = launch.reshaped = true;
            launch.declared = shape;
        }
        longjmp(core.state->exit, 1);
    }
    if (compiledFor != core.state->record->type) {
        core.Fault(Rule::Unsupported, "is launched from another unit; where a unit has code for both core types, "
                                      "the host model needs the <<<...>>> in that unit");
    }
}

void RunKernel(const LaunchRequest& request)
{
    const Site& site = request.site;
    if (request.blocks == 0 || request.blocks > kMostBlocks) {
        return RefuseLaunch(Format("%s:%d: [usage] the launch has %u blocks; it must have from 1 to %u", site.file,
                                   site.line, request.blocks, kMostBlocks));
    }
    if (IsCapturing(request.stream)) {
        return RecordLaunch(request);
    }
    if (StreamHasFault(request.stream)) {
        return;
    }
    if (!CurrentWaivers().mistake.empty()) {
        return ReportFault(request.stream, CurrentWaivers().mistake);
    }
    const DeviceAccess access;
    LaunchRequest attempt = request;
    for (int tries = 0; tries < 2; ++tries) {
        Launched launch{attempt};
        const auto take = timing::Take::Begin(attempt);
        launch.take = take.get();
        RunCores(launch);
        if (!launch.reshaped) {
            const std::string fault = Conclude(launch);
            ReportWarnings(launch);
            return fault.empty() ? void() : ReportFault(request.stream, fault);
        }
        attempt.shape = launch.declared;
    }
    ReportFault(request.stream, Format("%s:%d: [usage] the kernel declares two different core types", site.file, site.line));
}

}  // namespace opreg::host
