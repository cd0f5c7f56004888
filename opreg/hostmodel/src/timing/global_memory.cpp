#include "global_memory.h"

#include <math.h>

#include <algorithm>

namespace opreg::host::timing {
namespace {

constexpr int64_t kProbesRemembered = 64;
constexpr int kCrowdBits = 10;
constexpr int64_t kSampledRows = 16;
constexpr double kTurnBytes = 128;  // what L2 hands to one core in its turn

// One multiplication alone would leave the lines of some strides in a few sets.
uint64_t Hash(uint64_t number)
{
    constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
    number *= kGolden;
    return (number ^ number >> 32) * kGolden;
}

Transfer Compact(Transfer transfer)
{
    if (transfer.stride == transfer.bytes) {
        transfer.bytes *= transfer.rows;
        transfer.rows = 1;
    }
    return transfer;
}

// How many aligned pieces of `size` bytes a row reaches, on average.
double PiecesInRow(const Transfer& transfer, int64_t size)
{
    const int64_t rows = transfer.stride % size == 0 ? 1 : std::min(transfer.rows, kSampledRows);
    int64_t pieces = 0;
    for (int64_t row = 0; row < rows; ++row) {
        pieces += CeilDiv(uint64_t(transfer.offset + row * transfer.stride) % size + transfer.bytes, size);
    }
    return double(pieces) / rows;
}

}  // namespace

double Bandwidth::Book(double start, double bytes)
{
    double left = bytes / rate_, end = start;
    if (start > loadTime_) {
        load_ *= exp((loadTime_ - start) / kLoadCycles);
        loadTime_ = start;
    }
    load_ += left / kLoadCycles;
    for (int64_t number = start / kSlotCycles; left > 0; ++number) {
        Slot& slot = slots_[number % kSlots];
        if (slot.number != number) {
            slot = {number, 0};
        }
        const double taken = std::min(left, kSlotCycles - slot.used);
        slot.used += taken;
        left -= taken;
        end = number * kSlotCycles + slot.used;
    }
    return std::max(end, start + bytes / rate_);
}

L2::L2(double bytes, double sectorBytes, int sampling)
    : sampling_(sampling),
      sectorBits_(ilogb(std::clamp<double>(sectorBytes, kBlockBytes, kLineBytes))),
      sets_(std::max<uint64_t>(uint64_t(bytes / kLineBytes / kWays) >> sampling, 1)),
      ways_(sets_ * kWays),
      arrivals_(kCopiesKept)
{
}

void L2::Probe(uint64_t hash, uint16_t sectors, const Transfer& transfer, Outcome& outcome)
{
    Way* set = &ways_[((hash << sampling_ >> 32) * sets_ >> 32) * kWays];
    Way* way = std::find_if(set, set + kWays - 1, [&](const Way& each) { return each.hash == hash; });
    Way used = way->hash == hash ? *way : Way{hash};
    const uint16_t missing = sectors & ~used.valid;
    outcome.probes += __builtin_popcount(sectors);
    outcome.misses += __builtin_popcount(missing);
    if (missing != sectors && copies_ - used.copy < kCopiesKept) {
        outcome.arrival = std::max(outcome.arrival, arrivals_[used.copy % kCopiesKept]);
    }
    if (transfer.bypassesL2) {
        return;
    }
    outcome.writeBacks += way->hash == hash ? 0 : __builtin_popcount(way->dirty);
    used.copy = missing != 0 ? copies_ : used.copy;
    used.valid |= sectors;
    used.dirty |= transfer.writes ? sectors : 0;
    std::copy_backward(set, way, way + 1);
    *set = used;
}

L2::Outcome L2::Touch(uint64_t address, const Transfer& transfer)
{
    ++copies_;
    SetArrival(0);
    Outcome outcome;
    const uint64_t mostSampled = ~0ull >> sampling_;
    for (int64_t row = 0; row < transfer.rows; ++row, address += transfer.stride) {
        const uint64_t last = address + transfer.bytes - 1;
        for (uint64_t line = address / kLineBytes; line <= last / kLineBytes; ++line) {
            if (const uint64_t hash = Hash(line); hash <= mostSampled) {
                const uint64_t begin = line * kLineBytes;
                const int low = (std::max(address, begin) - begin) >> sectorBits_;
                const int high = std::min<uint64_t>(last - begin, kLineBytes - 1) >> sectorBits_;
                Probe(hash, (2 << high) - (1 << low), transfer, outcome);
            }
        }
    }
    return outcome;
}

GlobalMemory::GlobalMemory(const Costs& costs, int sampling)
    : costs_(costs),
      hbmRate_(costs.hbm_rate * 1e3 / costs.megahertz),
      l2Rate_(costs.l2_rate * 1e3 / costs.megahertz),
      hbm_(hbmRate_),
      l2_(l2Rate_),
      lines_(costs.l2_bytes, costs.sector_bytes, sampling),
      crowds_(1 << kCrowdBits)
{
}

GlobalMemory::Crowd& GlobalMemory::CrowdAt(uint64_t address)
{
    return crowds_[Hash(address) >> (64 - kCrowdBits)];
}

GlobalMemory::Served GlobalMemory::Serve(double start, uint64_t base, const Transfer& given, Port port, Habit& habit)
{
    const Transfer transfer = Compact(given);
    const uint64_t address = base + transfer.offset;
    double misses = habit.misses, writeBacks = habit.writeBacks;
    const L2::Outcome seen = lines_.Touch(address, transfer);
    if (seen.probes != 0) {
        misses = double(seen.misses) / seen.probes;
        writeBacks = double(seen.writeBacks) / seen.probes;
        habit.probes = std::min(habit.probes + seen.probes, std::max(kProbesRemembered, seen.probes));
        habit.misses += (misses - habit.misses) * seen.probes / habit.probes;
        habit.writeBacks += (writeBacks - habit.writeBacks) * seen.probes / habit.probes;
    }
    // A copy is a request for each line that it reaches. A write needs nothing from HBM.
    const double bytes = double(transfer.bytes) * transfer.rows;
    const double requests = PiecesInRow(transfer, L2::kLineBytes) * transfer.rows;
    const double missed = transfer.writes ? 0 : misses;
    const double hitCycles = bytes / port.rate, missCycles = bytes / std::min(port.rate, port.missRate);
    Served served;
    served.alone = std::max(costs_.copy_interval, (1 - missed) * std::max(hitCycles, requests * costs_.hit_request) +
                                                      missed * std::max(missCycles, requests * costs_.miss_request));
    served.lost = served.alone - (1 - missed) * hitCycles - missed * missCycles;

    // A row pays for the whole of each line that it reaches, unless it lies within one.
    const int64_t piece = costs_.straddle_bytes, sector = lines_.SectorBytes();
    const double straddling = PiecesInRow(transfer, piece) * piece / std::max(transfer.bytes, piece);
    const double lineBytes = PiecesInRow(transfer, sector) * transfer.rows * sector;
    double fetched = missed * lineBytes, stored = writeBacks * lineBytes;
    if (transfer.bypassesL2) {
        fetched = missed * bytes;
        stored = transfer.writes ? bytes : 0;
    }
    const double hbmBytes = fetched * straddling + stored * costs_.write_back;
    served.hbm = hbmBytes / hbmRate_;
    served.writeBack = transfer.bypassesL2 ? 0 : stored * costs_.write_back / hbmRate_;
    served.l2 = bytes * straddling / l2Rate_;

    // Cores that ask for one line are served in turn. Those that met at this core's last copy are taken to meet again.
    const Crowd& last = CrowdAt(habit.address);
    const double turns = std::max(requests, bytes / kTurnBytes);
    const double inTurn = last.address == habit.address ? last.cores * turns * costs_.shared_request : 0;
    const double cycles = std::max(served.alone, inTurn);
    served.crowded = cycles - served.alone;
    Crowd& crowd = CrowdAt(habit.address = address);
    if (crowd.address != address || start > crowd.until) {
        crowd = {address, start + cycles, 0};
    }
    crowd.cores += crowd.cores == 0 || start < crowd.until;

    served.end = std::max({start + cycles, hbm_.Book(start, hbmBytes), l2_.Book(start, bytes * straddling)});
    served.latency = costs_.write_latency;
    if (!transfer.writes) {
        AwaitData(served, start + cycles, missed > 0, seen.arrival);
    }
    return served;
}

// `sent` is when the read would have ended with the chip to itself. A line that another copy has asked for is no hit
// until it has come, at `earlierArrival`.
void GlobalMemory::AwaitData(Served& served, double sent, bool misses, double earlierArrival)
{
    // Misses queue well before HBM is full. That wait and the wait for its bandwidth are the same one.
    const double load = hbm_.Load(), queued = sent + costs_.queueing * load / (1 - load);
    const double ownArrival = misses ? std::max(served.end, queued) + costs_.miss_latency : 0;
    served.end = std::max(served.end, earlierArrival - costs_.miss_latency);
    const double arrival = std::max(misses ? ownArrival : served.end + costs_.hit_latency, earlierArrival);
    served.latency = arrival - served.end;
    lines_.SetArrival(arrival);
}

}  // namespace opreg::host::timing
