#include "banks.h"

#include <algorithm>

#include "core.h"

namespace opreg::host::timing {
namespace {

constexpr int64_t kSampledRepeats = 16;
constexpr int kMostBlocks = 64;

// The reads, or the writes, of one repeat.
struct Beat {
    uint64_t banks = 0;
    int cycles = 0;  // a group serves one block a cycle
};

Beat BeatOf(const Costs& costs, const Walk* walks, int count, int64_t repeat, bool writes)
{
    const uint64_t groups = costs.bank_groups, span = std::max<uint64_t>(costs.bank_span / kBlockBytes, 1);
    uint64_t blocks[kMostBlocks];
    int taken = 0, load[kMostBlocks] = {};
    Beat beat;
    for (const Walk* walk = walks; walk != walks + count; ++walk) {
        for (int64_t index = 0; walk->writes == writes && index < walk->blocks && taken < kMostBlocks; ++index) {
            const uint64_t block = walk->first + repeat * walk->repeatStride + index * walk->blockStride;
            if (std::find(blocks, blocks + taken, block) == blocks + taken) {
                blocks[taken++] = block;
                beat.cycles = std::max(beat.cycles, ++load[block % groups % kMostBlocks]);
                beat.banks |= 1ull << (block / span * groups + block % groups) % kMostBlocks;
            }
        }
    }
    return beat;
}

}  // namespace

double BankCycles(const Costs& costs, const Walk* walks, int count, int64_t repeats)
{
    // An odd step meets every phase of a pattern whose period is a power of two.
    const int64_t samples = std::min(repeats, kSampledRepeats);
    const int64_t step = (std::max<int64_t>(repeats / kSampledRepeats, 1) - 1) | 1;
    double total = 0;
    for (int64_t repeat = 0; repeat < samples * step; repeat += step) {
        const Beat reads = BeatOf(costs, walks, count, repeat, false);
        const Beat writes = BeatOf(costs, walks, count, repeat, true);
        // The hardware holds a write back by one repeat, if that keeps it clear of the reads.
        const bool clashes = (writes.banks & reads.banks) != 0 && repeats > 1 &&
                             (writes.banks & BeatOf(costs, walks, count, repeat + 1, false).banks) != 0;
        total += std::max<double>(std::max({reads.cycles, writes.cycles, 1}), clashes ? costs.read_write_conflict : 0);
    }
    return samples > 0 ? total / samples : 1;
}

}  // namespace opreg::host::timing
