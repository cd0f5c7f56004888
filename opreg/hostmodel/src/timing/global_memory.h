// L2 and HBM, which all cores share. Times are in cycles of the core's clock.
#pragma once

#include "costs.h"
#include "recording.h"

namespace opreg::host::timing {

// A bandwidth. Time is cut into slots, so that a copy may be booked before one that was booked earlier.
class Bandwidth {
public:
    explicit Bandwidth(double bytesPerCycle) : rate_(bytesPerCycle), slots_(kSlots) {}

    // When the last of the bytes has passed, if they go as early as there is room.
    double Book(double start, double bytes);

private:
    static constexpr int64_t kSlots = 4096;
    static constexpr double kSlotCycles = 256;

    struct Slot {
        int64_t number = -1;
        double used = 0;  // cycles
    };

    double rate_;
    std::vector<Slot> slots_;
};

// Which lines L2 holds: the least recently used goes first. It follows only one line in 2^`sampling`.
class L2 {
public:
    static constexpr int64_t kLineBytes = 512;

    struct Outcome {
        int64_t probes = 0, misses = 0, writeBacks = 0;
    };

    L2(double bytes, int sampling);
    Outcome Touch(uint64_t address, const Transfer& transfer);

private:
    static constexpr int kWays = 32;

    void Probe(uint64_t hash, const Transfer& transfer, Outcome& outcome);

    int sampling_;
    uint64_t sets_;
    std::vector<uint64_t> ways_;  // a line's hash, with its last bit set if the line is dirty
};

class GlobalMemory {
public:
    // What a core remembers of its copies from one allocation. It stands in where a copy meets no sampled line.
    struct Habit {
        double misses = 1, writeBacks = 0;  // for each line, on average
        int64_t probes = 0;
        uint64_t address = 0;  // of the last
    };

    struct Served {
        double end, latency;
        double alone;               // the cycles that it would hold its pipe if no other core were copying
        double lost;                // those of them that longer, aligned rows would save
        double crowded;             // the cycles more that it waits for cores which ask for the same lines
        double hbm, writeBack, l2;  // the cycles that it takes of each whole bandwidth; `hbm` includes `writeBack`
    };

    GlobalMemory(const Costs& costs, int sampling);

    // Where an allocation lies. The host's own addresses would make each run's estimate differ.
    uint64_t BaseOf(uint64_t allocation) { return bases_.emplace(allocation, (bases_.size() + 1) << 40).first->second; }
    Served Serve(double start, uint64_t base, const Transfer& transfer, double rate, Habit& habit);

private:
    // The cores that asked for one address at about the same time.
    struct Crowd {
        uint64_t address = 0;
        double until = 0;
        int cores = 0;
    };

    Crowd& CrowdAt(uint64_t address);

    const Costs& costs_;
    double hbmRate_, l2Rate_;
    Bandwidth hbm_, l2_;
    L2 lines_;
    std::map<uint64_t, uint64_t> bases_;
    std::vector<Crowd> crowds_;
};

}  // namespace opreg::host::timing
