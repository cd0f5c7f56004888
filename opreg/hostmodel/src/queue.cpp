// TPipe's allocator, and the events that queues set and wait for.
#include "model/queue.h"

#include <string.h>

#include "state.h"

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

void Signal(CoreState& state, QueueBuffer& buffer, pipe_t from, pipe_t to)
{
    buffer.released = state.Release(from);
    buffer.waiter = to;
}

void Await(CoreState& state, QueueBuffer& buffer)
{
    if (buffer.waiter != PIPE_ALL) {
        state.Acquire(buffer.waiter, buffer.released);
        buffer.waiter = PIPE_ALL;
    }
}

void AwaitFreed(CoreState& state, QueueState& queue)
{
    for (QueueBuffer& buffer : queue.buffers) {
        if (buffer.state == State::Free) {
            Await(state, buffer);
        }
    }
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
    return address;
}

}  // namespace

void OpenPipe(AscendC::TPipe* pipe)
{
    if (runningCore != nullptr) {
        runningCore->state->pipe = pipe;
        memset(runningCore->state->reserved, 0, sizeof runningCore->state->reserved);
    }
}

void ClosePipe(AscendC::TPipe* pipe)
{
    if (runningCore != nullptr && runningCore->state->pipe == pipe) {
        runningCore->state->Drain();
    }
}

AscendC::TPipe* CurrentPipe() { return runningCore != nullptr ? runningCore->state->pipe : nullptr; }

void ResetBuffers(const Call& call, Pool* pool)
{
    CoreState& state = *Enter(call).state;
    for (QueueState* queue : state.queues) {
        const TBuffAddr& first = queue->buffers[0].address;
        if (pool == nullptr || (first.bufferAddr >= pool->begin && first.bufferAddr < pool->end)) {
            AwaitFreed(state, *queue);
        }
    }
    if (pool != nullptr) {
        pool->next = pool->begin;
    } else {
        memset(state.reserved, 0, sizeof state.reserved);
        memset(state.takenIds, 0, sizeof state.takenIds);
    }
}

TBuffAddr Reserve(const Call& call, Pool* pool, TPosition position, uint64_t bytes)
{
    return Take(Enter(call), pool, position, 1, bytes);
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
    TBuffAddr address = Take(core, pool, GetPhyType(queue.to) == Memory::GM ? queue.from : queue.to, buffers, bytes);
    queue.state = core.state->queues.emplace_back(new QueueState);
    queue.state->buffers.resize(buffers);
    for (QueueBuffer& buffer : queue.state->buffers) {
        address.bufferHandle = reinterpret_cast<TBufHandle>(&buffer);
        buffer.address = address;
        address.bufferAddr += address.dataLen;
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
            Await(*core.state, buffer);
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
    Signal(*core.state, buffer, ends.consumer, ends.producer);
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
    Signal(*core.state, buffer, ends.producer, ends.consumer);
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
            Await(*core.state, buffer);
            return buffer.address;
        }
    }
    core.Fault(Rule::Deadlock, "would wait for ever: the queue is empty; call EnQue first");
}

void AwaitFreedBuffers(const Call& call, const Queue& queue)
{
    Core& core = Enter(call);
    AwaitFreed(*core.state, StateOf(core, queue));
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
    core.state->takenIds[static_cast<int>(event)] &= ~(1 << id);
}

}  // namespace opreg::host
