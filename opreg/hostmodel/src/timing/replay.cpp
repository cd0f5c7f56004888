// Each core goes through its events in program order, and gives way when its next copy would start after another's.
#include "replay.h"

#include <algorithm>
#include <queue>

namespace opreg::host::timing {
namespace {

// A signal that is older than this many has long since come.
constexpr uint32_t kMarksKept = 256;
constexpr size_t kPublishedKept = 1024;

struct Pipe {
    double free = 0;       // when it can start its next instruction
    double done = 0;       // when all so far have ended
    double lastStart = 0;  // of its last instruction
    double leastEnd = 0;   // of its next
    PipeUse* use = nullptr;
    Track* track = nullptr;

    double Idle() const { return std::max(free, done); }
};

// A core of the chip, which runs one block's core after another.
struct Unit {
    struct Mark {
        uint32_t stamp;
        double time;
    };

    Pipe pipes[kPipes];
    Mark marks[kPipes][kMarksKept];
    std::vector<GlobalMemory::Habit> habits;
    Reader reader;
    uint32_t core = 0;  // of the launch
    bool running = false;
    bool holdsEvent = false;  // that it could not yet carry out
    Event event;
    Transfer transfer;

    // Of a cube core.
    struct {
        double freed[2] = {};
        uint32_t turn = 0;
    } rings[int(Ring::Count)];
    const Unit* client = nullptr;  // the vector core that it is serving
    Unit* nextClient = nullptr;
};

class Chip {
public:
    Chip(const RecordedLaunch& launch, const Costs& costs, Spool& spool, GlobalMemory& memory)
        : launch_(launch), costs_(costs), spool_(spool), memory_(memory), width_(launch.cubes + launch.vectors)
    {
    }

    Replayed Run(double start, Trace* trace)
    {
        const uint32_t room = launch_.cubes != 0 ? launch_.chipCubes : launch_.chipVectors;
        const uint32_t resident = std::min(launch_.blocks, room);
        units_.resize(resident * width_);
        result_.cores.resize(units_.size());
        const size_t started = launch_.cubes == 0 || UsesVectorCores() ? units_.size() : resident;
        result_.overhead = (costs_.launch + costs_.launch_per_core * started) * costs_.megahertz;
        start_ = end_ = start + result_.overhead;
        bases_.resize(launch_.allocations.size());
        for (uint32_t index = 0; index < units_.size(); ++index) {
            const uint32_t block = index / width_, place = index % width_;
            const bool cube = result_.cores[index].cube = place < launch_.cubes;
            const uint32_t number = cube ? block : block * launch_.vectors + place - launch_.cubes;
            for (int pipe = 0; pipe < kPipes; ++pipe) {
                units_[index].pipes[pipe].use = &result_.cores[index].pipes[pipe];
                units_[index].pipes[pipe].track = trace != nullptr ? &trace->TrackOf(cube, number, pipe) : nullptr;
            }
            units_[index].habits.resize(2 * bases_.size());
        }
        for (uint32_t block = 0; block < resident; ++block) {
            StartBlock(&units_[block * width_], start_);
        }
        while (!ready_.empty() || !waiting_.empty()) {
            if (ready_.empty()) {
                // Its sender is a block that took another turn here than on the host.
                Unit& unit = *waiting_.begin()->second;
                waiting_.erase(waiting_.begin());
                unit.holdsEvent = false;
                Wake(unit);
            }
            Unit& unit = *ready_.top().second;
            ready_.pop();
            Advance(unit);
        }
        result_.cycles = end_ - start_;
        return std::move(result_);
    }

private:
    using Turn = std::pair<double, Unit*>;

    // The toolkit starts no vector cores for a kernel that has no instruction for them.
    bool UsesVectorCores() const
    {
        Event event;
        Transfer transfer;
        for (size_t core = 0; core < launch_.cores.size(); ++core) {
            Reader reader(spool_, launch_.cores[core]);
            while (core % width_ >= launch_.cubes && reader.Next(event, transfer)) {
                if (event.pipe != PIPE_S && (event.kind == Event::Work || event.kind == Event::Copy)) {
                    return true;
                }
            }
        }
        return false;
    }

    void Wake(Unit& unit) { ready_.push({unit.pipes[PIPE_S].free, &unit}); }
    Unit* BlockOf(Unit& unit) { return &units_[(&unit - units_.data()) / width_ * width_]; }

    void StartBlock(Unit* block, double time)
    {
        for (Unit* unit = block; unit != block + width_; ++unit) {
            unit->core = nextCore_++;
            unit->reader = Reader(spool_, launch_.cores[unit->core]);
            unit->running = true;
            for (int pipe = 0; pipe < kPipes; ++pipe) {
                unit->pipes[pipe].free = unit->pipes[pipe].done = time;
                std::fill_n(unit->marks[pipe], kMarksKept, Unit::Mark{});
            }
            Wake(*unit);
        }
    }

    void EndCore(Unit& unit)
    {
        unit.running = false;
        Unit* block = BlockOf(unit);
        Dismiss(*block, unit);
        if (std::any_of(block, block + width_, [](const Unit& each) { return each.running; })) {
            return;
        }
        double end = 0;
        for (const Unit* each = block; each != block + width_; ++each) {
            for (const Pipe& pipe : each->pipes) {
                end = std::max(end, pipe.Idle());
            }
        }
        end_ = std::max(end_, end);
        if (nextCore_ < launch_.cores.size()) {
            StartBlock(block, end + costs_.launch_per_core * costs_.megahertz);
        }
    }

    // A cube core serves one vector core's request at a time.
    bool Engage(Unit& cube, Unit& client)
    {
        if (cube.client == nullptr) {
            cube.client = &client;
            // The request goes through global memory.
            const double arrival = client.pipes[PIPE_S].free + costs_.write_latency + costs_.hit_latency;
            cube.pipes[PIPE_S].free = std::max(cube.pipes[PIPE_S].free, arrival);
        } else if (cube.client != &client) {
            cube.nextClient = &client;
        }
        return cube.client == &client;
    }

    void Dismiss(Unit& cube, const Unit& client)
    {
        if (cube.client == &client) {
            cube.client = nullptr;
            if (cube.nextClient != nullptr) {
                Wake(*cube.nextClient);
                cube.nextClient = nullptr;
            }
        }
    }

    Pipe& PipeOf(Unit& unit, Unit& block, int pipe) const
    {
        const bool onlyCube = pipe == PIPE_M || pipe == PIPE_MTE1 || pipe == PIPE_FIX;
        const bool served = unit.event.served && (pipe == PIPE_S || pipe == PIPE_MTE2);
        return (launch_.cubes != 0 && (onlyCube || served) ? block : unit).pipes[pipe];
    }

    void Advance(Unit& unit)
    {
        Unit& block = *BlockOf(unit);
        while (unit.holdsEvent || unit.reader.Next(unit.event, unit.transfer)) {
            unit.holdsEvent = true;
            if (!unit.event.served) {
                Dismiss(block, unit);
            } else if (!Engage(block, unit)) {
                return;
            }
            if (!CarryOut(unit, block)) {
                return;
            }
            unit.holdsEvent = false;
        }
        EndCore(unit);
    }

    // False if the core must wait, or give way.
    bool CarryOut(Unit& unit, Unit& block)
    {
        Event& event = unit.event;
        Pipe &scalar = PipeOf(unit, block, PIPE_S), &pipe = PipeOf(unit, block, event.pipe);
        scalar.free += event.issue;
        scalar.use->busy += event.issue;
        scalar.use->alone += event.issue;
        event.issue = 0;
        const double start = std::max(pipe.free, scalar.free), idle = std::max(pipe.done, start);
        switch (event.kind) {
            case Event::Work:
            case Event::Chained: {
                const bool chained = event.kind == Event::Chained;
                const double begin = chained ? idle : start, latency = LatencyOf(event.pipe);
                pipe.use->alone += event.cycles + (event.pipe == PIPE_V && begin >= pipe.done ? latency : 0);
                pipe.use->peak += event.cycles - event.lost;
                Occupy(pipe, event.place, begin, begin + event.cycles, latency, event.lost);
                break;
            }
            case Event::Copy:
                if (!ready_.empty() && ready_.top().first < start) {
                    ready_.push({start, &unit});
                    return false;
                }
                Copy(unit, pipe, start, launch_.cubes != 0 && &pipe == &block.pipes[event.pipe]);
                break;
            case Event::Mark:
                unit.marks[event.pipe][event.stamp % kMarksKept] = {event.stamp, idle};
                break;
            case Event::Wait:
                if (const Unit::Mark& mark = unit.marks[event.other][event.stamp % kMarksKept];
                    mark.stamp == event.stamp) {
                    pipe.free = std::max(pipe.free, mark.time + (event.other == event.pipe ? 0 : costs_.signal));
                }
                break;
            case Event::Publish:
                Publish(unit.core, event.stamp, idle);
                break;
            case Event::Receive:
                return Receive(unit, scalar);
            case Event::Pass:
                pipe.free = std::max(pipe.free, PipeOf(unit, block, event.other).done + costs_.signal);
                break;
            case Event::Trail: {
                const Pipe& earlier = PipeOf(unit, block, event.other);
                pipe.free = std::max(pipe.free, earlier.lastStart);
                pipe.leastEnd = earlier.free;
                break;
            }
            case Event::Claim: {
                auto& ring = block.rings[event.other];
                ring.turn = event.stamp > 1 ? 1 - ring.turn : 0;
                pipe.free = std::max(pipe.free, ring.freed[ring.turn] + costs_.signal);
                break;
            }
            case Event::Free:
                block.rings[event.other].freed[block.rings[event.other].turn] = pipe.done;
                break;
        }
        return true;
    }

    double LatencyOf(int pipe) const
    {
        switch (pipe) {
            case PIPE_S:
                return 0;
            case PIPE_V:
                return costs_.vector_latency;
            case PIPE_M:
                return costs_.cube_latency;
            default:
                return costs_.load_latency;
        }
    }

    void Occupy(Pipe& pipe, uint32_t place, double start, double end, double latency, double lost)
    {
        PipeUse& use = *pipe.use;
        if (use.lines.size() <= place) {
            use.lines.resize(place + 1);
        }
        pipe.lastStart = start;
        pipe.free = std::max(end, pipe.leastEnd);
        const double from = std::max(start, pipe.done), to = std::max(pipe.free + latency, pipe.done);
        use.lines[place].waited += from - pipe.done;
        use.lines[place].busy += to - from;
        use.lines[place].lost += lost;
        use.busy += to - from;
        use.lost += lost;
        pipe.done = to;
        if (pipe.track != nullptr) {
            pipe.track->Add(from, to, place);
        }
    }

    GlobalMemory::Port PortOf(int pipe, const Transfer& transfer, bool onCube) const
    {
        if (transfer.writes) {
            const double rate = pipe == PIPE_FIX ? costs_.fixpipe_rate : costs_.write_rate;
            return {rate, rate};
        }
        if (onCube && !transfer.toNz) {
            return {costs_.l1_read_rate, costs_.l1_read_rate};
        }
        return {onCube ? costs_.nz_read_rate : costs_.ub_read_rate, costs_.miss_rate};
    }

    void Copy(Unit& unit, Pipe& pipe, double start, bool onCube)
    {
        const Transfer& transfer = unit.transfer;
        uint64_t& base = bases_[transfer.allocation];
        if (base == 0) {
            base = memory_.BaseOf(launch_.allocations[transfer.allocation]);
        }
        const GlobalMemory::Served served =
            memory_.Serve(start, base, transfer, PortOf(unit.event.pipe, transfer, onCube),
                          unit.habits[2 * transfer.allocation + transfer.writes]);
        pipe.use->alone += served.alone + served.crowded;
        pipe.use->crowded += served.crowded;
        result_.hbm += served.hbm;
        result_.writeBack += served.writeBack;
        result_.l2 += served.l2;
        Occupy(pipe, unit.event.place, start, served.end, served.latency, served.lost);
    }

    void Publish(uint32_t core, uint32_t stamp, double time)
    {
        std::map<uint32_t, double>& times = published_[core];
        times[stamp] = time;
        if (times.size() > kPublishedKept) {
            times.erase(times.begin());
        }
        const auto [first, last] = waiting_.equal_range(core);
        std::for_each(first, last, [&](const auto& waiter) { Wake(*waiter.second); });
        waiting_.erase(first, last);
    }

    bool Receive(Unit& unit, Pipe& scalar)
    {
        const std::map<uint32_t, double>& times = published_[unit.event.core];
        const auto found = times.lower_bound(unit.event.stamp);
        if (found == times.end()) {
            waiting_.emplace(unit.event.core, &unit);
            return false;
        }
        if (found->first == unit.event.stamp) {
            scalar.free = std::max(scalar.free, found->second + costs_.cross_core_signal);
        }
        return true;
    }

    const RecordedLaunch& launch_;
    const Costs& costs_;
    Spool& spool_;
    GlobalMemory& memory_;
    const uint32_t width_;  // the cores of a block
    std::vector<Unit> units_;
    std::vector<uint64_t> bases_;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready_;
    std::map<uint32_t, std::map<uint32_t, double>> published_;  // by core and stamp
    std::multimap<uint32_t, Unit*> waiting_;                    // by the core that each waits for
    uint32_t nextCore_ = 0;
    double start_ = 0, end_ = 0;
    Replayed result_;
};

}  // namespace

Replayed Replay(const RecordedLaunch& launch, double start, const Costs& costs, Spool& spool, GlobalMemory& memory,
                Trace* trace)
{
    return Chip(launch, costs, spool, memory).Run(start, trace);
}

}  // namespace opreg::host::timing
