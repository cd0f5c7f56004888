// A kernel's own `__gm__` variables, which a device loads into global memory with its code.
// A host compiler drops `__gm__`, so each segment of the kernel's program or library counts as one allocation.
#include <link.h>
#include <string.h>

#include <algorithm>

#include "launched.h"

namespace opreg::host {
namespace {

bool Contains(const Allocation& segment, uint64_t address)
{
    return address - segment.address < segment.bytes;
}

struct Search {
    uint64_t code;
    std::vector<Allocation> segments;
};

int TakeIfItHasTheCode(dl_phdr_info* image, size_t, void* argument)
{
    Search& search = *static_cast<Search*>(argument);
    bool found = false;
    for (int index = 0; index < image->dlpi_phnum; ++index) {
        const auto& header = image->dlpi_phdr[index];
        if (header.p_type == PT_LOAD) {
            Allocation segment{image->dlpi_addr + header.p_vaddr, header.p_memsz, 0, 0, 0};
            segment.inImage = true;
            segment.constant = (header.p_flags & PF_W) == 0;
            search.segments.push_back(segment);
            found = found || Contains(segment, search.code);
        }
    }
    if (!found) {
        search.segments.clear();
    }
    return found;
}

}  // namespace

void AddImage(Launched& launch)
{
    Search search{reinterpret_cast<uint64_t>(launch.request.body), {}};
    dl_iterate_phdr(TakeIfItHasTheCode, &search);
    std::vector<Allocation>& all = launch.allocations;
    for (const Allocation& segment : search.segments) {
        // Memory on loan may lie there, and keeps its own bounds.
        const bool lent = std::any_of(all.begin(), all.end(),
                                      [&](const Allocation& each) { return Contains(segment, each.address); });
        if (!lent) {
            const auto next = std::find_if(all.begin(), all.end(),
                                           [&](const Allocation& each) { return each.address > segment.address; });
            all.insert(next, segment);
        }
    }
}

bool IsArgument(const LaunchRequest& request, uint64_t address)
{
    for (size_t at = 0; at + sizeof address <= request.closureBytes; at += sizeof address) {
        if (memcmp(static_cast<const uint8_t*>(request.closure) + at, &address, sizeof address) == 0) {
            return true;
        }
    }
    return false;
}

}  // namespace opreg::host
