// L2 and HBM, which all cores share. Times are in cycles of the core's clock.
#pragma once

#include <algorithm>

#include "costs.h"
#include "recording.h"

namespace opreg::host::timing {

// A bandwidth. Time is cut into slots, so that a copy may be booked before one that was booked earlier.
class Bandwidth {
public:
    explicit Bandwidth(double bytesPerCycle) : rate_(bytesPerCycle), slots_(kSlots) {}

    // When the last of the bytes has passed, if they go as early as there is room.
    double Book(double start, double bytes);
    // The share of it that has been booked of late, which stays short of 1.
    double Load() const { return std::min(load_, kMostLoad); }

private:
    static constexpr int64_t kSlots = 4096;
    static constexpr double kSlotCycles = 256;
    static constexpr double kLoadCycles = 4096;  // in which the load forgets all but 1/e of a copy
    static constexpr double kMostLoad = 0.95;

    struct Slot {
        int64_t number = -1;
        double used = 0;  // cycles
    };

    double rate_;
    double load_ = 0, loadTime_ = 0;
    std::vector<Slot> slots_;
};

// Which lines L2 holds: the least recently used goes first. It follows only one line in 2^`sampling`.
class L2 {
public:
    static constexpr int64_t kLineBytes = 512;

    struct Outcome {
        int64_t probes = 0, misses = 0, writeBacks = 0;  // in sectors
        double arrival = 0;                              // of the last line that an earlier copy has asked HBM for
    };

    // A line is filled in sectors.
    L2(double bytes, double sectorBytes, int sampling);
    Outcome Touch(uint64_t address, const Transfer& transfer);
    // When what the last Touch missed will be there.
    void SetArrival(double time) { arrivals_[copies_ % kCopiesKept] = time; }
    int64_t SectorBytes() const { return int64_t{1} << sectorBits_; }

private:
    static constexpr int kWays = 32;
    static constexpr uint32_t kCopiesKept = 4096;  // the lines of older copies have long since come

    struct Way {
        uint64_t hash = 0;
        uint32_t copy = 0;              // the number of the last one that missed in it
        uint16_t valid = 0, dirty = 0;  // a bit for each sector
    };

    void Probe(uint64_t hash, uint16_t sectors, const Transfer& transfer, Outcome& outcome);

    int sampling_, sectorBits_;
    uint64_t sets_;
    std::vector<Way> ways_;
    uint32_t copies_ = 0;
    std::vector<double> arrivals_;
};

class GlobalMemory {
public:
    // The bytes that one core's way to or from global memory moves in a cycle.
    struct Port {
        double rate, missRate;
    };

    // What a core remembers of its copies from one allocation. It stands in where a copy meets no sampled line.
    struct Habit {
        double misses = 1, writeBacks = 0;  // for each sector, on average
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
    Served Serve(double start, uint64_t base, const Transfer& transfer, Port port, Habit& habit);

private:
    // The cores that asked for one address at about the same time.
    struct Crowd {
        uint64_t address = 0;
        double until = 0;
        int cores = 0;
    };

    Crowd& CrowdAt(uint64_t address);
    void AwaitData(Served& served, double sent, bool misses, double earlierArrival);

    const Costs& costs_;
    double hbmRate_, l2Rate_;
    Bandwidth hbm_, l2_;
    L2 lines_;
    std::map<uint64_t, uint64_t> bases_;
    std::vector<Crowd> crowds_;
};

}  // namespace opreg::host::timing
