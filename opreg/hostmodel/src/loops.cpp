// How often each core went round the kernel's loops, as its accesses to global memory show. The checks grow their cases
// by it.
#include <algorithm>
#include <tuple>

#include "launched.h"

namespace opreg::host {
namespace {

// A line of the kernel, the allocation that it touched, and whether it wrote.
using Place = std::tuple<const char*, int32_t, uint64_t, bool>;

struct Visits {
    std::vector<uint64_t> byCore;
    int64_t largest = 0;  // bytes
};

struct Loops {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    std::map<Place, Visits> places;
    bool hasKey = false;
    uint64_t key = 0;
};

Loops& loops = *new Loops;

}  // namespace

void AddLoops(const Launched& launch)
{
    Lock lock(loops.lock);
    for (const CoreRecord& core : launch.cores) {
        for (const GlobalUse& use : core.uses) {
            if (use.access == Access::Poll) {
                continue;
            }
            const uint64_t address = launch.allocations[use.allocation].address;
            Visits& visits =
                loops.places[{use.call.site.file, use.call.site.line, address, use.access != Access::Read}];
            visits.byCore.resize(std::max(visits.byCore.size(), launch.resident));
            // Blocks beyond the chip's cores take turns on them.
            uint64_t& count = visits.byCore[core.index % launch.resident];
            if (use.pipe == PIPE_S) {
                count += use.bytes;  // one record stands for a whole scalar loop
            } else {
                ++count;
                visits.largest = std::max(visits.largest, use.bytes * use.count);
            }
        }
    }
}

void ResetLoops()
{
    Lock lock(loops.lock);
    loops.places.clear();
    loops.hasKey = false;
}

void NoteTilingKey(uint64_t key)
{
    Lock lock(loops.lock);
    loops.hasKey = true;
    loops.key = key;
}

}  // namespace opreg::host

extern "C" OPREG_API const char* opregHostLoops()
{
    using namespace opreg::host;
    thread_local std::string json;
    Lock lock(loops.lock);
    json = Format(R"({"tiling_key": %s, "places": [)", loops.hasKey ? Format("%lu", loops.key).c_str() : "null");
    const char* comma = "";
    for (const auto& [place, visits] : loops.places) {
        const auto& [file, line, address, writes] = place;
        json += Format(R"(%s{"site": "%p:%d:%c", "address": %lu, "largest": %ld, "visits": [)", comma,
                       static_cast<const void*>(file), line, writes ? 'w' : 'r', address, visits.largest);
        for (size_t core = 0; core < visits.byCore.size(); ++core) {
            json += Format(core == 0 ? "%lu" : ", %lu", visits.byCore[core]);
        }
        json += "]}";
        comma = ", ";
    }
    json += "]}";
    return json.c_str();
}
