// Replays a launch's accesses to global memory, in the order they ran, and finds two that nothing keeps in that order.
#include <string.h>

#include <algorithm>

#include "launched.h"

namespace opreg::host {
namespace {

// What must precede the next access to some bytes: their last write, and the reads or atomics since.
struct Segment {
    uint64_t end;
    std::vector<const GlobalUse*> uses;
};
using History = std::map<uint64_t, Segment>;

const char* Verb(const GlobalUse* use)
{
    return use->access == Access::Read ? "reads" : use->access == Access::Write ? "writes" : "updates atomically";
}

// Either order leaves the same bytes.
bool FillAlike(const GlobalUse& a, const GlobalUse& b) { return a.core != b.core && a.fills && b.fills && a.filler == b.filler; }

class Replay {
public:
    explicit Replay(Launched& launch) : launch_(launch), polled_(launch.cores.size()) {}

    std::string Add(const GlobalUse& use)
    {
        for (int64_t row = 0; row < use.count && fault_.empty(); ++row) {
            const uint64_t begin = use.address + row * use.stride;
            Visit(bytes_, use, begin, begin + use.bytes);
        }
        // SetValue goes through the core's data cache, which writes whole lines back.
        if (fault_.empty() && use.pipe == PIPE_S && use.access == Access::Write && strcmp(use.call.name, "SetValue") == 0) {
            Visit(lines_, use, use.address / kCacheLineBytes * kCacheLineBytes, RoundUp(use.address + use.bytes, kCacheLineBytes));
        }
        return fault_;
    }

private:
    void Visit(History& history, const GlobalUse& use, uint64_t begin, uint64_t end)
    {
        SplitAt(history, end);
        auto segment = SplitAt(history, begin);
        for (uint64_t at = begin; at < end; at = segment++->second.end) {
            if (segment == history.end() || segment->first > at) {
                segment = history.emplace_hint(segment, at, Segment{segment == history.end() ? end : std::min(end, segment->first), {}});
            }
            std::vector<const GlobalUse*>& uses = segment->second.uses;
            for (const GlobalUse* earlier : uses) {
                if (use.access == Access::Poll) {
                    Learn(use.core, *earlier);
                } else if (Conflicts(*earlier, use)) {
                    Report(earlier, &use, at, &history == &lines_);
                    if (!fault_.empty()) {
                        return;
                    }
                }
            }
            if (use.access != Access::Poll) {
                const auto superseded = [&](const GlobalUse* earlier) {
                    return (use.access == Access::Write && !FillAlike(*earlier, use)) ||
                           (earlier->core == use.core && earlier->pipe == use.pipe && earlier->access == use.access);
                };
                uses.erase(std::remove_if(uses.begin(), uses.end(), superseded), uses.end());
                uses.push_back(&use);
            }
        }
    }

    // A core that has seen a write comes after all that the write came after.
    void Learn(uint32_t core, const GlobalUse& write)
    {
        if (write.access == Access::Read || write.core == core) {
            return;
        }
        RemoteClock& known = polled_[core];
        known.resize(launch_.cores.size());
        const RemoteClock* const sources[] = {&launch_.cores[write.core].remotes[write.remote], &polled_[write.core]};
        for (const RemoteClock* source : sources) {
            for (size_t index = 0; index < source->size(); ++index) {
                known[index].Join((*source)[index]);
            }
        }
        Clock own = write.seen;
        own.pipe[write.pipe] = write.stamp;
        known[write.core].Join(own);
    }

    bool Conflicts(const GlobalUse& earlier, const GlobalUse& later) const
    {
        if (earlier.access == later.access && later.access != Access::Write) {
            return false;
        }
        if (earlier.core != later.core) {
            const auto misses = [&](const RemoteClock& known) {
                return known.empty() || known[earlier.core].pipe[earlier.pipe] < earlier.stamp;
            };
            return misses(launch_.cores[later.core].remotes[later.remote]) && misses(polled_[later.core]);
        }
        const bool scalar = earlier.pipe == PIPE_S || later.pipe == PIPE_S;
        return !scalar && earlier.instruction != later.instruction && later.seen.pipe[earlier.pipe] < earlier.stamp;
    }

    void Report(const GlobalUse* earlier, const GlobalUse* later, uint64_t address, bool sharesLine)
    {
        // Threads decide which core of a race comes first, and the message should not depend on that.
        if (earlier->core > later->core) {
            std::swap(earlier, later);
        }
        if (FillAlike(*earlier, *later)) {
            return AddWarning(launch_.cores[later->core], later->call, Rule::Race,
                              "fills global bytes that another core fills with the same value; give each core its own bytes");
        }
        const Allocation& allocation = launch_.allocations[later->allocation];
        const char *from = NameOf(pipe_t(earlier->pipe)), *to = NameOf(pipe_t(later->pipe));
        std::string detail = Format("%s %sbyte %ld of a global buffer of %lu bytes, which %s at %s:%d %s", Verb(later),
                                    sharesLine ? "the 64-byte cache line at " : "", address - allocation.address,
                                    allocation.bytes, earlier->call.name, earlier->call.site.file, earlier->call.site.line,
                                    Verb(earlier));
        if (earlier->core != later->core) {
            detail += Format(" on %s, with no barrier between them; %s", Describe(launch_.cores[earlier->core]).c_str(),
                             sharesLine ? "give each core lines of its own, or write with DataCopyPad"
                                        : "give each core its own bytes, use atomics, or put SyncAll or a cross-core flag between them");
        } else if (earlier->pipe == later->pipe) {
            detail += Format(" on the same pipe; put PipeBarrier<PIPE_%s> between them", from);
        } else {
            detail += Format(" on another pipe; put SetFlag and WaitFlag<HardEvent::%s_%s> between them", from, to);
        }
        fault_ = BreachText(launch_, later->core, later->call, earlier->core == later->core ? Rule::Hazard : Rule::Race, detail);
    }

    Launched& launch_;
    std::vector<RemoteClock> polled_;  // what each core has learnt by polling
    History bytes_, lines_;
    std::string fault_;
};

}  // namespace

std::string FindRace(Launched& launch)
{
    std::vector<const GlobalUse*> ordered;
    for (const CoreRecord& core : launch.cores) {
        for (const GlobalUse& use : core.uses) {
            if (launch.allocations[use.allocation].written != 0) {
                ordered.push_back(&use);
            }
        }
    }
    std::sort(ordered.begin(), ordered.end(), [](const GlobalUse* a, const GlobalUse* b) { return a->order < b->order; });
    Replay replay(launch);
    for (const GlobalUse* use : ordered) {
        if (std::string fault = replay.Add(*use); !fault.empty()) {
            return fault;
        }
    }
    return "";
}

}  // namespace opreg::host
