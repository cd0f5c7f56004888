// TPipe's allocator, and the events that queues set and wait for.
#include "model/queue.h"

#include <string.h>

#include "device_rules.h"
#include "parts/extras/buffers.h"
#include "state.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

using State = QueueBuffer::State;

struct Ends {
    pipe_t producer;
    pipe_t consumer;
};

// EnQue and DeQue order the consumer after the producer; FreeTensor and AllocTensor, the other way round.
Ends EndsOf(TPosition source, TPosition target)
{
    const Memory to = GetPhyType(target);
    switch (GetPhyType(source)) {
        case Memory::GM: return {PIPE_MTE2, to == Memory::UB ? PIPE_V : to == Memory::L1 ? PIPE_MTE1 : PIPE_M};
        case Memory::L1: return {PIPE_MTE1, to == Memory::UB ? PIPE_V : to == Memory::FIXBUF ? PIPE_FIX : PIPE_M};
        case Memory::L0C: return {PIPE_M, PIPE_FIX};
        default:
            return to == Memory::GM ? Ends{PIPE_V, PIPE_MTE3} : to == Memory::L1 ? Ends{PIPE_MTE3, PIPE_MTE1} : Ends{PIPE_MTE2, PIPE_MTE3};
    }
}

QueueState& StateOf(Core& core, const Queue& queue)
{
    if (queue.state == nullptr) {
        core.Fault(Rule::Usage, "uses a queue that InitBuffer was never called for");
    }
    if (core.timeline != nullptr) {
        core.timeline->Spend(core.timeline->costs.queue_call);
    }
    return *queue.state;
}

QueueBuffer& BufferOf(Core& core, const Queue& queue, TBufHandle handle)
{
    for (QueueBuffer& buffer : StateOf(core, queue).buffers) {
        if (buffer.address.bufferHandle == handle) {
            return buffer;
        }
    }
    core.Fault(Rule::Usage, "takes a tensor that does not come from this queue");
}

// The 950's vector core orders a queue's buffers with locks.
bool TakesEventIds(Core& core, uint8_t event) { return core.soc().arch == kArchA2 && FlagOf(core, event, 0) != nullptr; }

// -1 if none is left.
int8_t TakeEventId(Core& core, pipe_t from, pipe_t to)
{
    const uint8_t event = EventCode(from, to);
    uint8_t& taken = core.state->takenIds[event];
    if (taken == 0xff) {
        Report(core, rules::kQueueEventIds, "needs an id of the event %s_%s, and all %d are taken: each queued or freed buffer holds "
               "one; use fewer buffers at this position, or call FreeAllEvent on a queue that is done",
               NameOf(from), NameOf(to), CoreState::kEventIds);
        return -1;
    }
    const int id = __builtin_ctz(~unsigned{taken});
    taken |= 1 << id;
    core.state->conduct.queueIds[event] |= 1 << id;
    if (FlagOf(core, event, id)->pending != 0) {
        Report(core, rules::kEventClash, "takes %s_%s event %d, which a SetFlag has set; get that one's id from AllocEventID",
               NameOf(from), NameOf(to), id);
    }
    return int8_t(id);
}

// A queue of depth 0 took its ids for good in InitBuffer.
void Signal(Core& core, const Queue& queue, QueueBuffer& buffer, pipe_t from, pipe_t to)
{
    buffer.waiter = to;
    buffer.event = EventCode(from, to);
    buffer.eventId = queue.depth != 0 && TakesEventIds(core, buffer.event) ? TakeEventId(core, from, to) : -1;
    if (buffer.eventId < 0) {
        buffer.released = core.state->Release(from);
    } else {
        RaiseEvent(core, core.state->flags[buffer.event][buffer.eventId], buffer.event, buffer.eventId);
    }
}

void Await(Core& core, QueueBuffer& buffer)
{
    CoreState& state = *core.state;
    if (buffer.waiter == PIPE_ALL) {
        return;
    }
    if (buffer.eventId < 0) {
        state.Acquire(buffer.waiter, buffer.released);
    } else {
        LowerEvent(core, state.flags[buffer.event][buffer.eventId], buffer.event, buffer.eventId);
        state.takenIds[buffer.event] &= ~(1 << buffer.eventId);
        state.conduct.queueIds[buffer.event] &= ~(1 << buffer.eventId);
    }
    buffer.waiter = PIPE_ALL;
}

void AwaitFreed(Core& core, QueueState& queue)
{
    for (QueueBuffer& buffer : queue.buffers) {
        if (buffer.state == State::Free) {
            Await(core, buffer);
        }
    }
}

void CountBuffers(Core& core, Pool* pool, uint32_t count, uint64_t bytes)
{
    if (bytes == 0) {
        Report(core, rules::kEmptyBuffer, "asks for a buffer of 0 bytes, which fails an assertion in a debug build");
    }
    Conduct& conduct = core.state->conduct;
    if (pool == nullptr && (conduct.buffers += count) > conduct.mostBuffers) {
        Report(core, rules::kBufferCount, "brings the TPipe's buffers to %u, and it keeps track of %u; cut several from one TBuf",
               conduct.buffers, conduct.mostBuffers);
    }
    if (pool != nullptr && (pool->buffers += count) > pool->mostBuffers) {
        Report(core, rules::kPoolBufferCount, "brings the TBufPool's buffers to %u, and it keeps track of %u; raise its bufIDSize",
               pool->buffers, pool->mostBuffers);
    }
}

void KeepSpace(CoreState& state)
{
    if (state.space != nullptr) {
        memcpy(state.space->reserved, state.reserved, sizeof state.reserved);
        state.space->buffers = state.conduct.buffers;
    }
}

void EmptyPipe(Core& core)
{
    CoreState& state = *core.state;
    memset(state.reserved, 0, sizeof state.reserved);
    memset(state.takenIds, 0, sizeof state.takenIds);
    memset(state.conduct.queueIds, 0, sizeof state.conduct.queueIds);
    state.conduct.buffers = state.conduct.sharedBuffers = 0;
    KeepSpace(state);
    InitCoreState(core);
}

TBuffAddr Take(Core& core, Pool* pool, TPosition position, uint64_t count, uint64_t bytes)
{
    const Memory memory = GetPhyType(position);
    if (memory == Memory::GM || (pool != nullptr && GetPhyType(pool->position) != memory)) {
        core.Fault(Rule::Unsupported, "cannot take a buffer in %s from here", NameOf(memory));
    }
    const uint64_t each = RoundUp(bytes, kBlockBytes);
    uint32_t& next = pool != nullptr ? pool->next : core.state->reserved[static_cast<int>(memory)];
    const uint32_t begin = pool != nullptr ? pool->begin : 0;
    const uint32_t end = pool != nullptr ? pool->end : CapacityOf(core.soc(), memory);
    if (next + count * each > end) {
        core.Fault(Rule::Capacity, "%u bytes in use + %lu x %lu = %lu bytes; %s holds %u on %s", next - begin, count, each,
                   next - begin + count * each, pool != nullptr ? "the TBufPool" : NameOf(memory), end - begin, core.soc().name);
    }
    const TBuffAddr address{uint32_t(each), next, nullptr, static_cast<uint8_t>(position)};
    next += count * each;
    KeepSpace(*core.state);
    return address;
}

}  // namespace

void AwaitAllFreed(Core& core)
{
    for (QueueState* queue : core.state->queues) {
        AwaitFreed(core, *queue);
    }
}

void OpenPipe(const Call& call, AscendC::TPipe* pipe, PipeSpace& space, uint32_t mostBuffers)
{
    if (runningCore == nullptr) {
        return;
    }
    Core& core = Enter(call);
    CoreState& state = *core.state;
    if (state.conduct.pipeOpen && state.pipe != pipe) {
        Report(core, rules::kOnePipe, "starts while another TPipe lives, so both hand out the same memory and event ids; "
                                      "share that one, or call its Destroy first");
    }
    AwaitAllFreed(core);
    state.space = &space;
    EmptyPipe(core);
    state.pipe = pipe;
    state.conduct.pipeOpen = true;
    state.conduct.mostBuffers = mostBuffers;
    // On a cube core it keeps three ids set, for the Matmul's L0 buffers.
    if (state.record->type == AscendC::AIC && core.soc().arch == kArchA2) {
        const uint8_t event = EventCode(PIPE_M, PIPE_MTE1);
        state.takenIds[event] = state.conduct.queueIds[event] = 0b111;
    }
}

bool CopyPipe(const Call& call)
{
    if (runningCore == nullptr || !runningCore->state->conduct.pipeOpen) {
        return false;
    }
    Report(Enter(call), rules::kOnePipe, "copies another TPipe, so both hand out the same memory from here on; pass a pointer");
    return true;
}

void ChooseSpace(PipeSpace& space)
{
    if (runningCore != nullptr) {
        CoreState& state = *runningCore->state;
        state.space = &space;
        memcpy(state.reserved, space.reserved, sizeof state.reserved);
        state.conduct.buffers = space.buffers;
    }
}

void ClosePipe(AscendC::TPipe* pipe, const PipeSpace& space, bool drains)
{
    if (runningCore != nullptr && runningCore->state->space == &space) {
        runningCore->state->space = nullptr;
    }
    if (runningCore != nullptr && runningCore->state->pipe == pipe) {
        CoreState& state = *runningCore->state;
        AwaitAllFreed(*runningCore);
        memset(state.conduct.queueIds, 0, sizeof state.conduct.queueIds);
        state.conduct.pipeOpen = false;
        if (drains) {
            state.Drain();
        }
    }
}

AscendC::TPipe* CurrentPipe() { return runningCore != nullptr ? runningCore->state->pipe : nullptr; }

void ResetBuffers(const Call& call, Pool* pool)
{
    Core& core = Enter(call);
    for (QueueState* queue : core.state->queues) {
        const TBuffAddr& first = queue->buffers[0].address;
        if (pool == nullptr || (first.bufferAddr >= pool->begin && first.bufferAddr < pool->end)) {
            AwaitFreed(core, *queue);
        }
    }
    if (pool != nullptr) {
        pool->next = pool->begin;
        pool->buffers = 0;
    } else {
        EmptyPipe(core);
    }
}

TBuffAddr Reserve(const Call& call, Pool* pool, TPosition position, uint64_t bytes)
{
    return Take(Enter(call), pool, position, 1, bytes);
}

TBuffAddr InitPlainBuffer(const Call& call, Pool* pool, TPosition position, uint64_t bytes)
{
    Core& core = Enter(call);
    CountBuffers(core, pool, 1, bytes);
    return Take(core, pool, position, 1, bytes);
}

TBuffAddr Unreserved(const Call& call, TPosition position)
{
    Core& core = Enter(call);
    const Memory memory = GetPhyType(position);
    const uint32_t used = core.state->reserved[static_cast<int>(memory)];
    return {CapacityOf(core.soc(), memory) - used, used, nullptr, static_cast<uint8_t>(position)};
}

TBuffAddr PlaceLocal(const Call& call, TPosition position, uint64_t address, uint64_t bytes)
{
    Core& core = Enter(call);
    const Memory memory = GetPhyType(position);
    if (address + bytes > CapacityOf(core.soc(), memory)) {
        core.Fault(Rule::Capacity, "address %lu + %lu bytes = %lu; %s holds %u on %s", address, bytes, address + bytes,
                   NameOf(memory), CapacityOf(core.soc(), memory), core.soc().name);
    }
    if (core.state->conduct.placedTensor.name == nullptr) {
        core.state->conduct.placedTensor = core.state->call;
    }
    return {uint32_t(bytes), uint32_t(address), nullptr, static_cast<uint8_t>(position)};
}

TBuffAddr Slice(const Call& call, const TBuffAddr& buffer, uint64_t offset, uint64_t bytes)
{
    Core& core = Enter(call);
    if (offset + bytes > buffer.dataLen) {
        const uint64_t capacity = CapacityOf(core.soc(), DescribeLocal(buffer, DType::U8).memory);
        core.BreachIf(offset <= capacity && bytes <= capacity && buffer.bufferAddr + offset + bytes <= capacity,
                      Rule::Bounds, "asks for bytes %lu to %lu of a TBuf of %u bytes", offset, offset + bytes, buffer.dataLen);
    }
    if (offset % kBlockBytes != 0) {
        core.Breach(Rule::Alignment, "the offset is %lu bytes, which is not a multiple of 32", offset);
    }
    return {uint32_t(bytes), uint32_t(buffer.bufferAddr + offset), nullptr, buffer.logicPos};
}

void InitQueue(const Call& call, Pool* pool, Queue& queue, uint32_t buffers, uint64_t bytes)
{
    Core& core = Enter(call);
    core.RequireRange("the number of buffers", buffers, 1, 64);
    CountBuffers(core, pool, buffers, bytes);
    if (queue.to == TPosition::TSCM && GetPhyType(queue.from) == Memory::UB) {
        Conduct& conduct = core.state->conduct;
        conduct.sharedBuffers += buffers;
        core.RequireRange("the count of Matmul objects and of TSCM buffers that UB fills", conduct.matmuls + conduct.sharedBuffers, 0, 10);
    }
    TBuffAddr address = Take(core, pool, GetPhyType(queue.to) == Memory::GM ? queue.from : queue.to, buffers, bytes);
    StartQueue(call, queue, buffers);
    for (uint32_t index = 0; index < buffers; ++index) {
        PlaceQueueBuffer(call, queue, index, address);
        address.bufferAddr += address.dataLen;
    }
}

TBuffAddr PlaceInPool(const Call& call, const Pool& pool, uint32_t address, uint32_t bytes)
{
    Core& core = Enter(call);
    if (address < pool.begin || uint64_t{address} + bytes > pool.end) {
        core.Fault(Rule::Capacity, "bytes %u to %lu lie outside the pool, which InitBufPool gave %u to %u", address,
                   uint64_t{address} + bytes, pool.begin, pool.end);
    }
    return {bytes, address, nullptr, static_cast<uint8_t>(pool.position)};
}

void PlaceQueueBuffer(const Call& call, const Queue& queue, uint32_t index, const TBuffAddr& place)
{
    if (queue.state == nullptr || index >= queue.state->buffers.size()) {
        Enter(call).Fault(Rule::Usage, "InitStartBufHandle gave this queue no buffer %u", index);
    }
    QueueBuffer& buffer = queue.state->buffers[index];
    buffer.address = place;
    buffer.address.bufferHandle = reinterpret_cast<TBufHandle>(&buffer);
}

SpmBuffer& SpmOfCore(const Call& call) { return Enter(call).Extension<SpmBuffer>(); }

void StartQueue(const Call& call, Queue& queue, uint32_t buffers)
{
    Core& core = Enter(call);
    core.RequireRange("the number of buffers", buffers, 1, 64);
    queue.state = core.state->queues.emplace_back(new QueueState);
    queue.state->buffers.resize(buffers);
    const Ends ends = EndsOf(queue.from, queue.to);
    if (queue.depth == 0 && TakesEventIds(core, EventCode(ends.producer, ends.consumer))) {
        for (uint32_t index = 0; index < buffers; ++index) {
            TakeEventId(core, ends.producer, ends.consumer);
            TakeEventId(core, ends.consumer, ends.producer);
        }
    }
}

TBuffAddr AllocBuffer(const Call& call, const Queue& queue)
{
    Core& core = Enter(call);
    QueueState& state = StateOf(core, queue);
    for (size_t tried = 0; tried < state.buffers.size(); ++tried) {
        QueueBuffer& buffer = state.buffers[state.cursor++ % state.buffers.size()];
        if (buffer.state == State::Free) {
            buffer.state = State::Held;
            Await(core, buffer);
            return buffer.address;
        }
    }
    core.Fault(Rule::Deadlock, "would wait for ever: all %zu of the queue's buffers are in use; call FreeTensor first, "
                               "or give InitBuffer more", state.buffers.size());
}

void FreeBuffer(const Call& call, const Queue& queue, TBufHandle handle)
{
    Core& core = Enter(call);
    QueueBuffer& buffer = BufferOf(core, queue, handle);
    if (buffer.state != State::Held) {
        core.Fault(Rule::Usage, buffer.state == State::Free ? "frees a tensor that is already free"
                                                            : "frees a tensor that is still in the queue; call DeQue first");
    }
    const Ends ends = EndsOf(queue.from, queue.to);
    buffer.state = State::Free;
    Signal(core, queue, buffer, ends.consumer, ends.producer);
}

void Enqueue(const Call& call, const Queue& queue, TBufHandle handle, TPosition from, TPosition to)
{
    Core& core = Enter(call);
    QueueBuffer& buffer = BufferOf(core, queue, handle);
    if (buffer.state != State::Held) {
        core.Fault(Rule::Usage, buffer.state == State::Free ? "takes a tensor that was freed" : "takes a tensor that is already in the queue");
    }
    if (queue.depth != 0 && int32_t(queue.state->queued.size()) == queue.depth) {
        core.Fault(Rule::Deadlock, "the queue is full, at its depth of %d; call DeQue first, or declare it deeper", queue.depth);
    }
    const Ends ends = EndsOf(from, to);
    buffer.state = State::Queued;
    queue.state->queued.push_back(&buffer);
    queue.state->lastQueued = &buffer;
    Signal(core, queue, buffer, ends.producer, ends.consumer);
}

TBuffAddr Dequeue(const Call& call, const Queue& queue, TBufHandle handle)
{
    Core& core = Enter(call);
    std::vector<QueueBuffer*>& queued = StateOf(core, queue).queued;
    for (auto place = queued.begin(); place != queued.end(); ++place) {
        QueueBuffer& buffer = **place;
        if (handle == nullptr || buffer.address.bufferHandle == handle) {
            queued.erase(place);
            buffer.state = State::Held;
            Await(core, buffer);
            return buffer.address;
        }
    }
    // A deeper queue would also lose its place in its ring of buffers.
    const QueueBuffer* last = queue.state->lastQueued;
    if (queue.depth != 1 || last == nullptr) {
        core.Fault(rules::kEmptyQueue.name, "the queue is empty, and a device does not wait for it to fill; call EnQue first");
    }
    Report(core, rules::kEmptyQueue, "the queue is empty, so a device returns the last queued tensor again, and waits for "
           "nothing; call EnQue first");
    return last->address;
}

void AwaitFreedBuffers(const Call& call, const Queue& queue)
{
    Core& core = Enter(call);
    AwaitFreed(core, StateOf(core, queue));
}

QueueLevels Levels(const Call& call, const Queue& queue)
{
    const QueueState& state = StateOf(Enter(call), queue);
    QueueLevels levels{int32_t(state.queued.size()), 0};
    for (const QueueBuffer& buffer : state.buffers) {
        levels.idle += buffer.state == State::Free;
    }
    return levels;
}

AscendC::TTagType& UserTag(const Call& call, TBufHandle handle)
{
    if (handle == nullptr) {
        Enter(call).Fault(Rule::Unsupported, "the host model keeps tags only for the tensors of a queue");
    }
    return reinterpret_cast<QueueBuffer*>(handle)->tag;
}

AscendC::TEventID FindEventId(const Call& call, HardEvent event, bool take)
{
    Core& core = Enter(call);
    core.RequireRange("the event", static_cast<int>(event), 0, CoreState::kEvents - 1);
    uint8_t& taken = core.state->takenIds[static_cast<int>(event)];
    if (taken == 0xff) {
        core.Fault(Rule::Capacity, "all %d ids of this event are taken; call ReleaseEventID first", CoreState::kEventIds);
    }
    const int id = __builtin_ctz(~unsigned{taken});
    taken |= take << id;
    return AscendC::TEventID(id);
}

void ReleaseEventId(const Call& call, HardEvent event, int32_t id)
{
    Core& core = Enter(call);
    core.RequireRange("the event", static_cast<int>(event), 0, CoreState::kEvents - 1);
    core.RequireRange("the event id", id, 0, CoreState::kEventIds - 1);
    uint8_t& taken = core.state->takenIds[static_cast<int>(event)];
    const uint8_t allocated = taken & ~core.state->conduct.queueIds[static_cast<int>(event)];
    if (!(allocated >> id & 1)) {
        Report(core, rules::kStrayRelease, "releases id %d, which AllocEventID has not given; one from FetchEventID needs no release", id);
    }
    taken &= ~(1 << id);
}

}  // namespace opreg::host
