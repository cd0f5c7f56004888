// Global memory: bounds per allocation, unwritten data that reaches it, and races.
#include <string.h>

#include <algorithm>

#include "launched.h"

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

uint32_t AllocationOf(Core& core, const Ref& tensor, uint64_t first)
{
    int64_t index = AllocationAt(*core.state->launch, tensor.limit);
    index = index >= 0 || tensor.limit == 0 ? index : AllocationAt(*core.state->launch, first);
    if (index < 0) {
        core.Fault(Rule::Bounds, tensor.limit == 0 ? "uses a GlobalTensor whose buffer is null or was never set"
                                                   : "uses a global address that lies in no aclrtMalloc allocation");
    }
    return uint32_t(index);
}

// A scalar loop would otherwise leave a record per element.
bool Extend(GlobalUse& last, const GlobalUse& use)
{
    if (last.pipe != PIPE_S || last.access != use.access || last.stamp != use.stamp || last.remote != use.remote ||
        last.call.site.line != use.call.site.line || use.address < last.address || use.address > last.address + last.bytes) {
        return false;
    }
    last.bytes = std::max<int64_t>(last.bytes, use.address + use.bytes - last.address);
    return true;
}

void Record(std::vector<GlobalUse>& uses, GlobalUse& use, uint64_t& order)
{
    for (size_t back = 1; use.pipe == PIPE_S && back <= 4 && back <= uses.size(); ++back) {
        if (Extend(uses[uses.size() - back], use)) {
            return;
        }
    }
    use.order = __atomic_fetch_add(&order, 1, __ATOMIC_RELAXED);
    uses.push_back(use);
}

// Makes `address` a boundary between the segments of a map from a segment's start to its end and contents.
template <typename Segments>
auto SplitAt(Segments& segments, uint64_t address)
{
    const auto next = segments.lower_bound(address);
    if (next == segments.begin() || std::prev(next)->second.end <= address) {
        return next;
    }
    const auto rest = segments.emplace_hint(next, address, std::prev(next)->second);
    std::prev(rest)->second.end = address;
    return rest;
}

// What must precede the next access to some bytes: their last write, and the reads or atomics since.
struct History {
    uint64_t end;
    std::vector<const GlobalUse*> uses;
};

bool Conflicts(const Launched& launch, const GlobalUse& earlier, const GlobalUse& later)
{
    if (earlier.access == later.access && later.access != Access::Write) {
        return false;
    }
    if (earlier.core != later.core) {
        const RemoteClock& remote = launch.cores[later.core].remotes[later.remote];
        return remote.empty() || remote[earlier.core].pipe[earlier.pipe] < earlier.stamp;
    }
    const bool scalar = earlier.pipe == PIPE_S || later.pipe == PIPE_S;
    return !scalar && earlier.instruction != later.instruction && later.seen.pipe[earlier.pipe] < earlier.stamp;
}

std::string DescribeConflict(const Launched& launch, const GlobalUse* earlier, const GlobalUse* later, uint64_t address)
{
    const auto verb = [](const GlobalUse* use) {
        return use->access == Access::Read ? "reads" : use->access == Access::Write ? "writes" : "updates atomically";
    };
    const bool sameCore = earlier->core == later->core;
    // Threads decide which core of a race comes first, and the message should not depend on that.
    if (earlier->core > later->core) {
        std::swap(earlier, later);
    }
    const Allocation& allocation = launch.allocations[later->allocation];
    const std::string both = Format("%s byte %lu of a global buffer of %lu bytes, which %s at %s:%d %s", verb(later),
                                    address - allocation.address, allocation.bytes, earlier->call.name,
                                    earlier->call.site.file, earlier->call.site.line, verb(earlier));
    const char* from = NameOf(pipe_t(earlier->pipe));
    const std::string remedy =
        !sameCore ? " on " + Describe(launch.cores[earlier->core]) + ", with no barrier between them; " +
                        "give each core its own bytes, use atomics, or put SyncAll or a cross-core flag between them"
        : earlier->pipe == later->pipe
            ? Format(" on the same pipe; put PipeBarrier<PIPE_%s> between them", from)
            : Format(" on another pipe; put SetFlag and WaitFlag<HardEvent::%s_%s> between them", from, NameOf(pipe_t(later->pipe)));
    return FaultText(launch.cores[later->core], later->call, sameCore ? Rule::Hazard : Rule::Race, both + remedy);
}

std::string Replay(const Launched& launch, std::map<uint64_t, History>& history, const GlobalUse& use, uint64_t begin)
{
    const uint64_t end = begin + use.bytes;
    SplitAt(history, end);
    auto segment = SplitAt(history, begin);
    for (uint64_t at = begin; at < end; at = segment++->second.end) {
        if (segment == history.end() || segment->first > at) {
            segment = history.emplace_hint(segment, at, History{segment == history.end() ? end : std::min(end, segment->first), {}});
        }
        std::vector<const GlobalUse*>& uses = segment->second.uses;
        for (const GlobalUse* earlier : uses) {
            if (Conflicts(launch, *earlier, use)) {
                return DescribeConflict(launch, earlier, &use, at);
            }
        }
        const auto superseded = [&](const GlobalUse* earlier) {
            return use.access == Access::Write ||
                   (earlier->core == use.core && earlier->pipe == use.pipe && earlier->access == use.access);
        };
        uses.erase(std::remove_if(uses.begin(), uses.end(), superseded), uses.end());
        uses.push_back(&use);
    }
    return "";
}

}  // namespace

uint8_t* TouchGlobal(Core& core, pipe_t pipe, const Ref& tensor, const Span& span, Access access)
{
    CoreState& state = *core.state;
    CoreRecord& record = *state.record;
    const uint64_t first = tensor.address + span.offset;
    const uint32_t index = AllocationOf(core, tensor, first);
    Allocation& allocation = record.traffic[index];
    const int64_t reach = span.stride * (span.count - 1);
    const int64_t begin = int64_t(first - allocation.address) + std::min<int64_t>(reach, 0);
    const int64_t end = int64_t(first - allocation.address) + std::max<int64_t>(reach, 0) + span.bytes;
    if (begin < 0 || end > int64_t(allocation.bytes)) {
        core.Fault(Rule::Bounds, "%s bytes %ld to %ld of a global buffer of %lu bytes",
                   access == Access::Read ? "reads" : "writes", begin, end, allocation.bytes);
    }
    (access == Access::Read ? allocation.read : allocation.written) += span.bytes * span.count;

    const bool dense = span.stride == span.bytes;
    GlobalUse use{0, first, dense ? span.bytes * span.count : span.bytes, dense ? 1 : span.count, span.stride, index,
                  record.index, state.instruction, state.now[pipe], uint32_t(record.remotes.size() - 1), state.seen[pipe],
                  uint8_t(pipe), access, state.call};
    Record(record.uses, use, state.launch->order);

    state.polls = first == state.polledAddress ? state.polls + 1 : 0;
    state.polledAddress = first;
    if (state.polls % kPollsBeforeYield == kPollsBeforeYield - 1) {
        YieldCore(core);
    }
    return reinterpret_cast<uint8_t*>(first);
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
            launch.readBack[std::prev(next)->second.allocation] = true;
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
    for (int64_t row = 0; row < span.count; ++row) {
        const uint64_t begin = tensor.address + span.offset + row * span.stride, end = begin + span.bytes;
        const auto last = SplitAt(launch.taints, end);
        launch.taints.erase(SplitAt(launch.taints, begin), last);
        if (taint != 0) {
            launch.taints.emplace(begin, GlobalTaint{end, allocation, state.record->index, state.call, state.taintOrigins[taint - 1]});
        }
    }
}

std::string FindUnwrittenOutput(const Launched& launch)
{
    for (const auto& [begin, taint] : launch.taints) {
        if (!launch.readBack[taint.allocation]) {
            const Allocation& allocation = launch.allocations[taint.allocation];
            return FaultText(launch.cores[taint.core], taint.copy, Rule::Unwritten,
                             Format("fills bytes %lu to %lu of a global buffer of %lu bytes from local memory that was never "
                                    "written, first read by %s at %s:%d",
                                    begin - allocation.address, taint.end - allocation.address, allocation.bytes,
                                    taint.origin.name, taint.origin.site.file, taint.origin.site.line));
        }
    }
    return "";
}

std::string FindRace(const Launched& launch)
{
    std::vector<const GlobalUse*> ordered(launch.order, nullptr);
    for (const CoreRecord& core : launch.cores) {
        for (const GlobalUse& use : core.uses) {
            ordered[use.order] = launch.allocations[use.allocation].written != 0 ? &use : nullptr;
        }
    }
    std::map<uint64_t, History> history;
    for (const GlobalUse* use : ordered) {
        for (int64_t row = 0; use != nullptr && row < use->count; ++row) {
            std::string fault = Replay(launch, history, *use, use->address + row * use->stride);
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
