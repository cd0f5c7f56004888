// Global memory: bounds per allocation, unwritten data that reaches it, and a record of every access.
#include <string.h>

#include <algorithm>

#include "launched.h"
#include "model/system.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

constexpr uint32_t kPollsBeforeYield = 64;

// The allocation that holds the address or ends at it, or -1.
int64_t AllocationAt(const Launched& launch, uint64_t address)
{
    const auto& all = launch.allocations;
    const auto next = std::upper_bound(all.begin(), all.end(), address,
                                       [](uint64_t value, const Allocation& a) { return value < a.address; });
    return next != all.begin() && address <= next[-1].address + next[-1].bytes ? next - all.begin() - 1 : -1;
}

// The allocation in whose margin the address lies, or -1.
int64_t AllocationNear(const Launched& launch, uint64_t address)
{
    const auto& all = launch.allocations;
    const auto near = std::find_if(all.begin(), all.end(), [&](const Allocation& a) {
        return address - (a.address - a.margin) < a.bytes + 2 * a.margin;
    });
    return near != all.end() ? near - all.begin() : -1;
}

uint32_t AllocationOf(Core& core, const Ref& tensor, uint64_t first)
{
    int64_t index = AllocationAt(*core.state->launch, tensor.limit);
    index = index >= 0 || tensor.limit == 0 ? index : AllocationAt(*core.state->launch, first);
    index = index >= 0 ? index : AllocationNear(*core.state->launch, tensor.limit);
    // A static array that the host passes is the host's own, which a device cannot reach.
    const Launched& launch = *core.state->launch;
    if (index < 0 || (launch.allocations[index].inImage && IsArgument(launch.request, tensor.limit))) {
        if (tensor.limit == AscendC::RESERVED_WORKSPACE) {
            core.Fault(Rule::Bounds, "uses the workspace, and the launch has none");
        }
        core.Fault(Rule::Bounds, tensor.limit == 0 ? "uses a GlobalTensor whose buffer is null or was never set"
                                                   : "uses a global address that lies in no aclrtMalloc allocation");
    }
    return uint32_t(index);
}

// A scalar loop would otherwise leave a record per element.
bool Extend(GlobalUse& last, const GlobalUse& use)
{
    if (last.pipe != PIPE_S || last.cached != use.cached || last.access != use.access || last.stamp != use.stamp || last.remote != use.remote ||
        last.call.site.line != use.call.site.line || use.address < last.address || use.address > last.address + last.bytes) {
        return false;
    }
    if (use.access == Access::Write && memcmp(&last.seen, &use.seen, sizeof use.seen) != 0) {
        return false;
    }
    last.bytes = std::max<int64_t>(last.bytes, use.address + use.bytes - last.address);
    return true;
}

void Record(CoreRecord& record, GlobalUse& use, uint64_t& order)
{
    std::vector<GlobalUse>& uses = record.uses;
    if (use.access == Access::Poll && !uses.empty() && uses.back().access == Access::Poll && uses.back().address == use.address) {
        return;
    }
    // Its place among flushes and copies decides what the data cache holds, so it joins no record from before one.
    const size_t sinceFlush = uses.size() - (record.flushes.empty() ? 0 : record.flushes.back().usesBefore);
    for (size_t back = 1; use.pipe == PIPE_S && use.access != Access::Poll && back <= 4 && back <= sinceFlush; ++back) {
        GlobalUse& last = uses[uses.size() - back];
        if (Extend(last, use)) {
            return;
        }
        if (!last.cached && last.allocation == use.allocation) {
            break;
        }
    }
    use.order = use.access == Access::Poll ? 0 : 2 * __atomic_fetch_add(&order, 1, __ATOMIC_SEQ_CST) + 1;
    uses.push_back(use);
}

}  // namespace

uint8_t* TouchGlobal(Core& core, pipe_t pipe, const Ref& tensor, const Span& span, Access access)
{
    CoreState& state = *core.state;
    CoreRecord& record = *state.record;
    const uint64_t first = tensor.address + span.offset;
    const uint32_t index = AllocationOf(core, tensor, first);
    Allocation& allocation = record.traffic[index];
    const bool reads = access == Access::Read || access == Access::Poll;
    const int64_t reach = span.stride * (span.count - 1);
    const int64_t begin = int64_t(first - allocation.address) + std::min<int64_t>(reach, 0);
    const int64_t end = int64_t(first - allocation.address) + std::max<int64_t>(reach, 0) + span.bytes;
    if (begin < 0 || end > int64_t(allocation.bytes)) {
        const bool inMargin = begin >= -int64_t(allocation.margin) && end <= int64_t(allocation.bytes + allocation.margin);
        core.BreachIf(inMargin, Rule::Bounds, "%s bytes %ld to %ld of a global buffer of %lu bytes",
                      reads ? "reads" : "writes", begin, end, allocation.bytes);
    }
    if (!reads && allocation.constant) {
        core.Fault(Rule::Bounds, "writes to a constant of the kernel's source");
    }
    (reads ? allocation.read : allocation.written) += span.bytes * span.count;
    // How often a core polls depends on the host's threads.
    if (pipe == PIPE_S && access != Access::Poll) {
        (reads ? record.counts.scalarRead : record.counts.scalarWritten) += span.bytes * span.count;
    }

    const bool dense = span.stride == span.bytes;
    const bool cached = pipe == PIPE_S && access != Access::Atomic && !state.conduct.bypassesCache;
    GlobalUse use{0, first, dense ? span.bytes * span.count : span.bytes, dense ? 1 : span.count, span.stride, index,
                  record.index, state.instruction, state.now[pipe], uint32_t(record.remotes.size() - 1), state.seen[pipe],
                  uint8_t(pipe), access, cached, state.call};
    if (core.dry) {
        record.uses.assign(1, use);  // it seeks no races, so that its memory does not grow
        __atomic_fetch_add(&state.launch->order, access != Access::Poll, __ATOMIC_SEQ_CST);
    } else {
        Record(record, use, state.launch->order);
    }
    if (core.timeline != nullptr && access == Access::Poll) {
        core.timeline->Note(timing::Doubt::Polls);
    } else if (core.timeline != nullptr) {
        const bool bypassesL2 = tensor.uncached & uint8_t(reads ? AscendC::CacheRwMode::READ : AscendC::CacheRwMode::WRITE);
        core.timeline->AddGlobal(pipe, {int64_t(first - allocation.address), span.bytes, span.count, span.stride, index,
                                        !reads, bypassesL2});
    }

    state.polls = first == state.polledAddress ? state.polls + 1 : 0;
    state.polledAddress = first;
    state.flushed = state.conduct.bypassesCache = false;
    if (state.polls % kPollsBeforeYield == kPollsBeforeYield - 1) {
        YieldCore(core, access);
    }
    return reinterpret_cast<uint8_t*>(first);
}

const uint8_t* PeekGlobal(Core& core, const Ref& tensor, const Span& span)
{
    const uint64_t first = tensor.address + span.offset;
    const Allocation& allocation = core.state->launch->allocations[AllocationOf(core, tensor, first)];
    const bool inside = first >= allocation.address && first + span.bytes <= allocation.address + allocation.bytes;
    return inside ? reinterpret_cast<const uint8_t*>(first) : nullptr;
}

void NoteFill(Core& core, Bits filler)
{
    GlobalUse& write = core.state->record->uses.back();
    write.fills = true;
    write.filler = filler;
}

void PollGlobal(Core& core, const Ref& tensor, int64_t offset, void* value, uint32_t bytes)
{
    memcpy(value, TouchGlobal(core, PIPE_S, tensor, {offset, bytes}, Access::Poll), bytes);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    // Numbered after the read, so that it follows the write that it saw.
    core.state->record->uses.back().order = 2 * __atomic_load_n(&core.state->launch->order, __ATOMIC_SEQ_CST);
}

Taint GlobalTaintOf(Core& core, const Ref& tensor, const Span& span)
{
    Launched& launch = *core.state->launch;
    if (!__atomic_load_n(&launch.anyTaint, __ATOMIC_ACQUIRE)) {
        return 0;
    }
    Lock lock(launch.taintLock);
    for (int64_t row = 0; row < span.count; ++row) {
        const uint64_t begin = tensor.address + span.offset + row * span.stride;
        const auto next = launch.taints.lower_bound(begin + span.bytes);
        if (next != launch.taints.begin() && std::prev(next)->second.end > begin) {
            launch.isWorkspace[std::prev(next)->second.allocation] = true;
            return NewTaint(*core.state, std::prev(next)->second.origin);
        }
    }
    return 0;
}

void SetGlobalTaint(Core& core, const Ref& tensor, const Span& span, Taint taint)
{
    CoreState& state = *core.state;
    Launched& launch = *state.launch;
    if (taint == 0 && !__atomic_load_n(&launch.anyTaint, __ATOMIC_ACQUIRE)) {
        return;
    }
    const uint32_t allocation = AllocationOf(core, tensor, tensor.address + span.offset);
    Lock lock(launch.taintLock);
    __atomic_store_n(&launch.anyTaint, true, __ATOMIC_RELEASE);
    if (AllocationAt(launch, reinterpret_cast<uint64_t>(core.registers.workspace)) == allocation) {
        launch.isWorkspace[allocation] = true;
    }
    for (int64_t row = 0; row < span.count; ++row) {
        const uint64_t begin = tensor.address + span.offset + row * span.stride, end = begin + span.bytes;
        const auto last = SplitAt(launch.taints, end);
        launch.taints.erase(SplitAt(launch.taints, begin), last);
        if (taint != 0) {
            launch.taints.emplace(begin, GlobalTaint{end, allocation, state.record->index, state.call, state.taintOrigins[taint - 1]});
        }
    }
}

std::string FindUnwrittenOutput(Launched& launch)
{
    for (const auto& [begin, taint] : launch.taints) {
        const Allocation& allocation = launch.allocations[taint.allocation];
        const bool inMargin = begin >= allocation.address + allocation.bytes || taint.end <= allocation.address;
        if (!launch.isWorkspace[taint.allocation] && !inMargin) {
            const std::string fault = BreachText(launch, taint.core, taint.copy, Rule::Unwritten,
                             Format("fills bytes %ld to %lu of a global buffer of %lu bytes from %s",
                                    begin - allocation.address, taint.end - allocation.address, allocation.bytes,
                                    Describe(taint.origin).c_str()));
            if (!fault.empty()) {
                return fault;
            }
        }
    }
    return "";
}

void CombineAtomically(Atomic operation, DType type, uint8_t* dst, const uint8_t* src, int64_t bytes)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    constexpr int64_t kChunk = 256;
    const int64_t size = SizeOf(type);
    Lock lock(mutex);
    for (int64_t done = 0; done < bytes / size; done += kChunk) {
        const int64_t count = std::min(kChunk, bytes / size - done);
        const auto combine = [&](auto* held, auto* given, DType wide) {
            Convert(held, wide, dst + done * size, type, count);
            Convert(given, wide, src + done * size, type, count);
            for (int64_t i = 0; i < count; ++i) {
                held[i] = operation == Atomic::Add   ? held[i] + given[i]
                          : operation == Atomic::Max ? std::max(held[i], given[i])
                                                     : std::min(held[i], given[i]);
            }
        };
        if (IsFloat(type)) {
            float held[kChunk], given[kChunk];
            combine(held, given, DType::F32);
            Convert(dst + done * size, type, held, DType::F32, count);
        } else {
            int64_t held[kChunk], given[kChunk];
            combine(held, given, DType::I64);
            for (int64_t i = 0; i < count; ++i) {
                memcpy(dst + (done + i) * size, &held[i], size);
            }
        }
    }
}

}  // namespace opreg::host
