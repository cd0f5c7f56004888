// The scalar unit's data cache. Scalar accesses go straight to memory while a kernel runs. Once it has ended, its
// accesses and flushes are replayed over each core's cache, to find one that would have met an old value.
#include <algorithm>

#include "device_rules.h"
#include "launched.h"
#include "model/system.h"

namespace opreg::host {
namespace {

constexpr uint32_t kNever = UINT32_MAX;

// One line of global memory. Sets of its bytes are a bit each.
struct Line {
    struct Write {
        const GlobalUse* use;
        uint64_t bytes;      // those that no later write has replaced
        uint32_t flushedAt;  // the stamp of the flush that wrote it back, if it was cached
    };

    std::vector<Write> writes;
    std::vector<const GlobalUse*> loads;  // for each core that holds the line, the access that brought it in
};

// An access or a flush.
struct Event {
    uint64_t order;
    uint32_t core;
    const GlobalUse* use;
    const Flush* flush;
};

// Whether an access would meet an old value, and the write that it would miss.
struct Finding {
    const DeviceRule* rule = nullptr;
    const GlobalUse* write = nullptr;
};

uint64_t LineOf(uint64_t address)
{
    return address / kCacheLineBytes * kCacheLineBytes;
}
bool Writes(const GlobalUse& use)
{
    return use.access == Access::Write || use.access == Access::Atomic;
}

uint64_t BytesIn(uint64_t line, uint64_t begin, uint64_t end)
{
    const uint64_t first = std::max(begin, line) - line, last = std::min(end, line + kCacheLineBytes) - line - 1;
    return (~0ull << first) & (~0ull >> (kCacheLineBytes - 1 - last));
}

class Caches {
public:
    explicit Caches(const Launched& launch) : launch_(launch), held_(launch.cores.size()) {}

    // Only the lines that some core caches are followed.
    void Follow(const GlobalUse& use)
    {
        for (uint64_t line = LineOf(use.address); line < use.address + use.bytes; line += kCacheLineBytes) {
            lines_[line];
        }
    }

    void Apply(uint32_t core, const Flush& flush)
    {
        if (flush.line == Flush::kEveryLine) {
            for (Line* line : held_[core]) {
                Evict(*line, core, flush.stamp);
            }
            held_[core].clear();
        } else if (const auto line = lines_.find(flush.line); line != lines_.end()) {
            Evict(line->second, core, flush.stamp);
        }
    }

    Finding Apply(const GlobalUse& use)
    {
        Finding finding;
        for (int64_t row = 0; row < use.count; ++row) {
            const uint64_t begin = use.address + row * use.stride, end = begin + use.bytes;
            for (auto line = lines_.lower_bound(LineOf(begin)); line != lines_.end() && line->first < end; ++line) {
                const uint64_t bytes = BytesIn(line->first, begin, end);
                if (finding.rule == nullptr) {
                    finding = Judge(line->first, line->second, use, bytes);
                }
                Note(line->second, use, bytes);
            }
        }
        return finding;
    }

private:
    static const GlobalUse* LoadOf(const Line& line, uint32_t core)
    {
        for (const GlobalUse* load : line.loads) {
            if (load->core == core) {
                return load;
            }
        }
        return nullptr;
    }

    static void Evict(Line& line, uint32_t core, uint32_t stamp)
    {
        line.loads.erase(std::remove(line.loads.begin(), line.loads.end(), LoadOf(line, core)), line.loads.end());
        for (Line::Write& write : line.writes) {
            if (write.use->core == core && write.flushedAt == kNever) {
                write.flushedAt = stamp;
            }
        }
    }

    // The last count of another core's pipe that barriers and flags put before the access.
    uint32_t Known(const GlobalUse& use, const GlobalUse& other) const
    {
        const RemoteClock& known = launch_.cores[use.core].remotes[use.remote];
        return known.empty() ? 0 : known[other.core].pipe[other.pipe];
    }

    bool FlushesLater(const GlobalUse& write, uint64_t line) const
    {
        for (const Flush& flush : launch_.cores[write.core].flushes) {
            if (flush.order > write.order && (flush.line == line || flush.line == Flush::kEveryLine)) {
                return true;
            }
        }
        return false;
    }

    // Between cores only what orders them counts, so that the verdict does not depend on the host's threads.
    bool IsUnflushed(const Line::Write& write, const GlobalUse& use, uint64_t line) const
    {
        if (write.use->core == use.core) {
            return !use.cached && write.flushedAt == kNever;
        }
        if (use.access == Access::Poll) {
            return Known(use, *write.use) >= write.use->stamp && !FlushesLater(*write.use, line);
        }
        return Known(use, *write.use) >= write.use->stamp && Known(use, *write.use) < write.flushedAt;
    }

    bool Misses(const GlobalUse& load, const GlobalUse& write, const GlobalUse& use) const
    {
        if (write.core == use.core) {
            return !write.cached && write.order > load.order;
        }
        return Known(load, write) < write.stamp && Known(use, write) >= write.stamp;
    }

    Finding Judge(uint64_t address, const Line& line, const GlobalUse& use, uint64_t bytes) const
    {
        const GlobalUse* load = use.cached ? LoadOf(line, use.core) : nullptr;
        for (const Line::Write& write : line.writes) {
            // A line is written back whole, so a write concerns all of its bytes.
            if (!Writes(use) && (write.bytes & bytes) == 0) {
                continue;
            }
            if (write.use->cached && IsUnflushed(write, use, address)) {
                return {&rules::kUnflushedWrite, write.use};
            }
            if (load != nullptr && Misses(*load, *write.use, use)) {
                return {&rules::kStaleLine, write.use};
            }
        }
        return {};
    }

    void Note(Line& line, const GlobalUse& use, uint64_t bytes)
    {
        if (use.cached && LoadOf(line, use.core) == nullptr) {
            line.loads.push_back(&use);
            held_[use.core].push_back(&line);
        }
        if (Writes(use)) {
            for (Line::Write& write : line.writes) {
                write.bytes &= ~bytes;
            }
            const auto replaced = [](const Line::Write& write) { return write.bytes == 0; };
            line.writes.erase(std::remove_if(line.writes.begin(), line.writes.end(), replaced), line.writes.end());
            line.writes.push_back({&use, bytes, kNever});
        }
    }

    const Launched& launch_;
    std::map<uint64_t, Line> lines_;
    std::vector<std::vector<Line*>> held_;  // by core
};

std::string Explain(const Launched& launch, const GlobalUse& use, const Finding& finding)
{
    const GlobalUse& write = *finding.write;
    std::string writer = Format("%s at %s:%d", write.call.name, write.call.site.file, write.call.site.line);
    if (write.core != use.core) {
        writer += " on " + Describe(launch.cores[write.core]);
    }
    const char* verb = Writes(use) ? "writes to" : "reads";
    if (finding.rule == &rules::kUnflushedWrite) {
        return Format(
            "%s a 64-byte line that %s has changed only in the data cache; call DataCacheCleanAndInvalid after that "
            "write",
            verb, writer.c_str());
    }
    return Format(
        "%s a 64-byte line in the data cache, which is older than what %s wrote there; call DataCacheCleanAndInvalid "
        "first",
        verb, writer.c_str());
}

}  // namespace

void FlushCache(const Call& call, const Ref& tensor, bool everyLine, bool ofGlobalMemory)
{
    CoreState& state = *Enter(call).state;
    state.flushed = true;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!ofGlobalMemory || (!everyLine && tensor.memory != Memory::GM)) {
        return;
    }
    std::vector<Flush>& flushes = state.record->flushes;
    const Flush flush{2 * __atomic_load_n(&state.launch->order, __ATOMIC_SEQ_CST),
                      everyLine ? Flush::kEveryLine : LineOf(tensor.address), state.record->uses.size(),
                      state.now[PIPE_S]};
    // A polling loop would otherwise leave a record for each turn.
    if (!flushes.empty() && flushes.back().line == flush.line && flushes.back().usesBefore == flush.usesBefore &&
        flushes.back().stamp == flush.stamp) {
        flushes.pop_back();
    }
    flushes.push_back(flush);
}

void BypassCache(const Call& call)
{
    CoreState& state = *Enter(call).state;
    state.flushed = state.conduct.bypassesCache = true;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

std::string FindStaleData(Launched& launch)
{
    // Cached accesses alone cannot miss each other, unless a flag or a barrier orders two cores.
    std::vector<char> atRisk(launch.allocations.size());
    for (const CoreRecord& core : launch.cores) {
        for (const GlobalUse& use : core.uses) {
            if ((!use.cached || use.remote != 0) && launch.allocations[use.allocation].written != 0) {
                atRisk[use.allocation] = true;
            }
        }
    }
    Caches caches(launch);
    std::vector<char> followed(launch.allocations.size());
    for (const CoreRecord& core : launch.cores) {
        for (const GlobalUse& use : core.uses) {
            if (use.cached && atRisk[use.allocation]) {
                followed[use.allocation] = true;
                caches.Follow(use);
            }
        }
    }
    std::vector<Event> events;
    for (const CoreRecord& core : launch.cores) {
        auto flush = core.flushes.begin();
        for (size_t index = 0; index < core.uses.size(); ++index) {
            for (; flush != core.flushes.end() && flush->usesBefore <= index; ++flush) {
                events.push_back({flush->order, core.index, nullptr, &*flush});
            }
            if (followed[core.uses[index].allocation]) {
                events.push_back({core.uses[index].order, core.index, &core.uses[index], nullptr});
            }
        }
        for (; flush != core.flushes.end(); ++flush) {
            events.push_back({flush->order, core.index, nullptr, &*flush});
        }
    }
    // A flush or a poll takes no number of its own. Of those that share one, a core's keep their order.
    std::stable_sort(events.begin(), events.end(), [](const Event& a, const Event& b) { return a.order < b.order; });
    for (const Event& event : events) {
        if (event.flush != nullptr) {
            caches.Apply(event.core, *event.flush);
        } else if (const Finding finding = caches.Apply(*event.use); finding.rule != nullptr) {
            const std::string fault = BreachText(launch, event.core, event.use->call, finding.rule->name,
                                                 Explain(launch, *event.use, finding));
            if (!fault.empty()) {
                return fault;
            }
        }
    }
    return "";
}

}  // namespace opreg::host
