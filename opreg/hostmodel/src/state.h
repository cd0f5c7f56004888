// The state behind a Core, which only the model's own bookkeeping sees.
#pragma once

#include <setjmp.h>

#include <vector>

#include "core.h"

namespace AscendC {
class TPipe;
}

namespace opreg::host {

// Each pipe counts up whenever something can wait for it. A clock holds, per pipe, the last count known to be complete.
struct Clock {
    uint32_t pipe[kPipes] = {};

    void Join(const Clock& other)
    {
        for (int p = 0; p < kPipes; ++p) {
            pipe[p] = other.pipe[p] > pipe[p] ? other.pipe[p] : pipe[p];
        }
    }
};

// The latest reads, or the latest writes, of one pipe in one local memory: sorted and disjoint.
struct UseList {
    struct Use {
        uint32_t begin, end;
        uint32_t stamp;
        uint32_t instruction;
        Call call;
    };

    const Use* FindAfter(uint32_t begin, uint32_t end, uint32_t stamp, uint32_t ignoredInstruction) const;
    void Assign(const Use& use);

    std::vector<Use> uses;
    uint32_t newest = 0;
    size_t next = 0;  // a guess at where the next access goes
};

struct LocalMemory {
    void Reset(uint32_t size);
    // The first byte of the range that is in the given state, or `end`.
    uint32_t Find(uint32_t begin, uint32_t end, bool isUnwritten) const;
    void Mark(uint32_t begin, uint32_t end, bool isUnwritten);

    bool ready = false;
    std::vector<uint64_t> storage;
    uint8_t* data = nullptr;
    std::vector<uint64_t> unwritten;  // a bit per byte
    std::vector<Taint> taints;        // per 32-byte block; 0 until an instruction has carried the bytes here
    std::vector<uint32_t> exposedEnds;  // per block, or empty: see registers/pointers.h
    UseList reads[kPipes];
    UseList writes[kPipes];
};

// A poll is a scalar read straight after the cache was invalidated: a core that looks for another's signal.
enum class Access : uint8_t { Read, Write, Atomic, Poll };

struct Allocation {
    uint64_t address;
    uint64_t bytes;
    uint64_t read;
    uint64_t written;
    uint64_t margin;  // the bytes on either side in which a waived overrun can land
    bool held = false;  // a dry run has its data
    bool inImage = false;  // see image.cpp
    bool constant = false;
};

// One access to global memory, kept until the launch ends and races are sought.
struct GlobalUse {
    uint64_t order;
    uint64_t address;
    int64_t bytes, count, stride;
    uint32_t allocation;
    uint32_t core;
    uint32_t instruction;
    uint32_t stamp;
    uint32_t remote;  // which of the core's views of the other cores held
    Clock seen;
    uint8_t pipe;
    Access access;
    bool cached;  // it goes through the scalar unit's data cache
    Call call;
    bool fills = false;  // a write of `filler` all over
    Bits filler = 0;
};

constexpr uint64_t kCacheLineBytes = 64;

// A DataCacheCleanAndInvalid of global memory.
struct Flush {
    static constexpr uint64_t kEveryLine = ~0ull;

    uint64_t order;
    uint64_t line;
    size_t usesBefore;
    uint32_t stamp;
};

// The latest CrossCoreSetFlag of one flag.
struct FlagSet {
    uint32_t flag;
    Call call;
};

// What a core copied to the L1 or UB of another in its block, on its way there.
struct SharedRow {
    uint32_t core;
    pipe_t pipe;
    uint32_t stamp;
    Clock known;  // what the sender knew the receiver to have finished
    Call call;
    uint32_t address;
    bool unwritten;
    std::vector<uint8_t> bytes;
};

// The clocks of every core in the launch; empty while nothing is known.
using RemoteClock = std::vector<Clock>;

struct Counts {
    uint64_t bytes[kMemories][kMemories] = {};
    uint64_t scalarRead = 0, scalarWritten = 0;  // bytes of global memory
    uint64_t work[kPipes] = {};
    uint64_t instructions = 0;  // those that gave work to a pipe other than the scalar one
};

struct Warning {
    Site site;
    Rule rule;
    std::vector<char> text;
};

// What the launch keeps of each core.
struct CoreRecord {
    uint32_t index;
    int32_t type;
    uint32_t block;
    uint32_t subBlock;
    uint32_t number;  // among the cores of its type
    Counts counts;
    std::vector<Allocation> traffic;
    std::vector<GlobalUse> uses;
    std::vector<Flush> flushes;
    std::vector<FlagSet> flagSets;
    std::vector<SharedRow> sharedRows;  // on their way here; the launch's lock guards them
    std::vector<RemoteClock> remotes{1};
    std::vector<char> printed;
    std::vector<char> fault;
    std::vector<Warning> warnings;
};

struct QueueBuffer {
    enum class State : uint8_t { Free, Held, Queued };

    AscendC::TBuffAddr address;
    State state = State::Free;
    AscendC::TTagType tag = -1;
    pipe_t waiter = PIPE_ALL;  // the pipe that must acquire `released` before the buffer's next use
    Clock released;
    int8_t eventId = -1;  // the id that carries the signal in place of `released`, if the device takes one
    uint8_t event = 0;
};

struct QueueState {
    std::vector<QueueBuffer> buffers;
    std::vector<QueueBuffer*> queued;
    QueueBuffer* lastQueued = nullptr;
    size_t cursor = 0;
};

struct EventFlag {
    // A flag is one bit: a second set holds up its pipe until the first has been waited for.
    int32_t pending;
    Clock released[2];
    Call setBy{"SetFlag", Site()};
};

constexpr uint64_t kDeviceStackBytes = 32 << 10;

// What a core has done so far that the device's rules ask about.
struct Conduct {
    static constexpr int kFlagIds = 32;

    struct FlagWait {
        uint32_t stamp;   // of the scalar pipe
        uint32_t remote;  // the core's view of the others, just before
    };

    uintptr_t stackTop = 0;
    uintptr_t stackFloor = 0;  // a frame below it is reported

    bool pipeOpen = false;
    uint32_t buffers = 0;
    uint32_t mostBuffers = UINT32_MAX;
    uint8_t queueIds[64] = {};  // by event: those of the taken ids that queues and the TPipe hold

    bool clearedMessages = false;  // of the Matmul interface, in the system workspace
    bool initialised = false;
    bool hasDeqScale = false;
    bool bypassesCache = false;  // in the next access to global memory
    uint64_t drainedAt = 0;      // the count of instructions at the last barrier of all pipes
    Call placedTensor{nullptr, Site()};
    Call atomicSetBy{"the kernel", Site()};
    Call counterSetBy{"the kernel", Site()};

    uint32_t barrierFlags = 0;  // a bit for each cross-core flag that SyncAll takes
    uint32_t matmuls = 0;
    uint32_t sharedBuffers = 0;  // of the TSCM queues that UB fills
    uint8_t ownSets[kFlagIds] = {};  // that come back to this core, and that it has not waited for
    std::vector<FlagWait> flagWaits[kFlagIds];
};

// Where undefined data comes from: the call that first read it, or the one that left its temporary data there.
struct TaintOrigin : Call {
    TaintOrigin(const Call& call, bool inOverwrote = false) : Call(call), overwrote(inOverwrote) {}
    bool overwrote;
};

// Unwritten data that GetValue gave to the kernel, where the model cannot follow it. It is a fault at the next call,
// unless that is a SetValue on the same line, as in `y.SetValue(i, x.GetValue(i) / n)`, which then stores it as unwritten.
struct HeldValue {
    Taint taint = 0;
    uint32_t reads = 0;
    Call call{"GetValue", Site()};
};

struct Launched;
struct PipeSpace;

struct CoreState {
    static constexpr int kEvents = 64;
    static constexpr int kEventIds = 8;

    // Everything issued to the pipe so far, for another pipe to wait on.
    Clock Release(pipe_t pipe);
    void Acquire(pipe_t pipe, const Clock& clock);
    void Drain();
    bool HasPipe(pipe_t each) const
    {
        return actingAs == AscendC::AIC ? each != PIPE_V : each != PIPE_M && each != PIPE_MTE1 && each != PIPE_FIX;
    }
    LocalMemory& Local(Memory memory);

    Launched* launch;
    CoreRecord* record;
    const Soc* soc;
    timing::Recorder* timeline;
    int32_t actingAs;
    bool autoSync;
    jmp_buf exit;
    void (*atEnd)(void*);
    void* atEndArgument;
    int crashSignal;
    uint64_t crashAddress;
    std::vector<char> handlerStack;

    Call call{"the kernel", Site()};
    int32_t scopes;
    uint32_t instruction;
    uint32_t countedInstruction;

    uint32_t now[kPipes];
    Clock seen[kPipes];
    EventFlag flags[kEvents][kEventIds];
    int32_t heldUpSets;
    Call lastHeldUp{"SetFlag", Site()};
    uint8_t takenIds[kEvents];
    Conduct conduct;

    LocalMemory memories[kMemories];
    std::vector<TaintOrigin> taintOrigins;
    HeldValue held;
    uint64_t polledAddress;
    uint32_t polls;
    bool flushed;
    uint64_t idleSince;
    uint32_t idleYields;

    AscendC::TPipe* pipe;
    PipeSpace* space;  // null once its TPipe is closed; `reserved` and `conduct.buffers` follow it
    uint32_t reserved[kMemories];
    std::vector<QueueState*> queues;

    std::vector<std::vector<uint64_t>> scratch;
    size_t scratchUsed;
    std::vector<std::pair<const void*, std::vector<uint64_t>>> extensions;
};

// Null on a thread that is not running a kernel.
extern __thread Core* runningCore;
// Remembers `origin` as the place where unwritten data was first read.
Taint NewTaint(CoreState& state, const TaintOrigin& origin);

// core.cpp. Faults if the kernel has a HeldValue.
void RequireNoHeldValue(Core& core);

// Faults if a pipe is held up at a SetFlag, since waiting for every pipe would then never end.
void RequireNoHeldUpSet(Core& core);

// sync.cpp. The flag is null where the event joins pipes that this core lacks.
EventFlag* FlagOf(Core& core, uint8_t event, int32_t id);
void RaiseEvent(Core& core, EventFlag& flag, uint8_t event, int32_t id);
void LowerEvent(Core& core, EventFlag& flag, uint8_t event, int32_t id);
void CheckEventsLeft(Core& core);
// The vector cores of a block wait until each has finished what it gave to the pipe.
void MeetInBlock(Core& core, pipe_t pipe);

// copy.cpp. Whether this vector core has the cube core that serves its Matmul copy for it, from global memory to L1.
bool AsksCube(const Core& core);

// reserve.cpp. The instruction fills the first bytes of the reserve, so what the kernel had there is lost.
constexpr uint32_t kReserveBytes = 8 * 1024;
void WorkInReserve(Core& core, int64_t bytes, Bits value, int64_t valueBytes);

// queue.cpp
void AwaitAllFreed(Core& core);

// device_rules.cpp
void CheckStack(Core& core, uintptr_t frame);
void InitCoreState(Core& core);
void CheckStateLeft(Core& core);

// shared_local.cpp
void ShareL1(Core& core, const Ref& dst, const Span& rows);
void RequireSubBlock(Core& core, int64_t subBlock);
void ShareUb(Core& core, int64_t subBlock, pipe_t pipe, const Ref& dst, const Span& rows);
void ReceiveShared(Core& core);

// global.cpp
// Bytes that the model reads for a check of its own, which count as no access. Null if they lie outside the allocation.
const uint8_t* PeekGlobal(Core& core, const Ref& tensor, const Span& span);
uint8_t* TouchGlobal(Core& core, pipe_t pipe, const Ref& tensor, const Span& span, Access access);
// Says that the write which was last recorded repeats these eight bytes.
void NoteFill(Core& core, Bits filler);
void PollGlobal(Core& core, const Ref& tensor, int64_t offset, void* value, uint32_t bytes);
Taint GlobalTaintOf(Core& core, const Ref& tensor, const Span& span);
void SetGlobalTaint(Core& core, const Ref& tensor, const Span& span, Taint taint);
void CombineAtomically(Atomic operation, DType type, uint8_t* dst, const uint8_t* src, int64_t bytes);

// Called when a core keeps reading one address, so that the core it waits for gets to run.
void YieldCore(Core& core, Access access);

}  // namespace opreg::host
