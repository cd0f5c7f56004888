// Replays a launch's events with all cores side by side. Times are in cycles.
#pragma once

#include "global_memory.h"
#include "trace.h"

namespace opreg::host::timing {

// What one pipe of one core did in a launch.
struct PipeUse {
    struct Line {
        double busy = 0, lost = 0, waited = 0;
    };

    double busy = 0;          // with its instructions' latency and their waits for memory, as a profiler counts it
    double alone = 0;         // the least in which it could do its work
    double lost = 0;          // the part of `alone` that bank conflicts or short copies took
    double peak = 0;          // its instructions alone, without latency or conflicts
    double crowded = 0;       // the part of `alone` that it waited for other cores at the same addresses
    std::vector<Line> lines;  // by place
};

struct CoreUse {
    bool cube;
    PipeUse pipes[kPipes];
};

struct Replayed {
    double overhead = 0;                    // before the first instruction
    double cycles = 0;                      // from there to the last
    double hbm = 0, writeBack = 0, l2 = 0;  // as GlobalMemory::Served has them
    std::vector<CoreUse> cores;
};

// The launch starts at `start`. `trace` may be null.
Replayed Replay(const RecordedLaunch& launch, double start, const Costs& costs, Spool& spool, GlobalMemory& memory,
                Trace* trace);

}  // namespace opreg::host::timing
