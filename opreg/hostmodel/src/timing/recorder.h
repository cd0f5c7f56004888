// Turns what one core does into events. A core has a Recorder only while an estimate is asked for.
//
// An instruction needs no call of its own here: Core::Read, Write, CountWork and Order report all that it does.
#pragma once

#include "banks.h"
#include "recording.h"
#include "state.h"

namespace opreg::host::timing {

class Recorder {
public:
    Recorder(const Costs& inCosts, Spool& spool, const CoreState& state, std::vector<Chunk>& chunks)
        : costs(inCosts), spool_(spool), state_(state), chunks_(chunks)
    {
    }

    // Parts of the current instruction.
    void AddWork(pipe_t pipe, int64_t work, Effort effort);
    void AddGlobal(pipe_t pipe, const Transfer& transfer);
    // The transfer that it has just added goes from ND to NZ.
    void AddToNz() { open_.transfer.toNz = true; }
    void AddLocal(pipe_t pipe, const Ref& tensor, const Span& span, bool writes);
    void AddWalk(const Walk& walk, int64_t repeats);
    // It is a call of the vector library, whose work is this many instructions that each need the one before.
    void AddSteps(int64_t steps);
    // It is a vector function of this length, of which bank conflicts took `lost`.
    void AddVectorCycles(double cycles, double lost);

    void Note(Doubt doubt) { spool_.Note(doubt, CurrentPlace()); }

    // Cycles of the scalar pipe that are no instruction of another.
    void Spend(double cycles) { issue_ += cycles; }

    void Mark(pipe_t pipe, uint32_t stamp) { Put(Event::Mark, pipe, 0, stamp); }
    // Call it before the pipe's clock takes the other in.
    void Wait(pipe_t pipe, const Clock& clock);
    void Publish(pipe_t pipe, uint32_t stamp) { Put(Event::Publish, pipe, 0, stamp); }
    void Receive(const RemoteClock& message, const RemoteClock& known);

    // Orderings that bear on time alone. Event::Kind says what each means.
    void Pass(pipe_t earlier, pipe_t later) { Put(Event::Pass, later, earlier); }
    void Trail(pipe_t earlier, pipe_t later) { Put(Event::Trail, later, earlier); }
    void Claim(pipe_t pipe, Ring ring, int64_t buffers) { Put(Event::Claim, pipe, uint8_t(ring), buffers); }
    void Free(pipe_t pipe, Ring ring) { Put(Event::Free, pipe, uint8_t(ring)); }

    void Finish();

    const Costs& costs;
    bool hasFailed = false;    // the spool takes no more
    bool joinsCopies = false;  // the device makes one instruction of the copies that follow

private:
    static constexpr int kMostWalks = 4, kMostExtents = 16, kRemembered = 256, kScalarLines = 64;

    struct Extent {
        uint32_t begin, end;
        uint32_t instruction;
        bool writes;
    };

    // The instruction that is not yet an event.
    struct Open {
        pipe_t pipe = PIPE_ALL;
        uint32_t instruction = 0, place = 0;
        bool served = false, chained = false, hasTransfer = false;
        Memory target = Memory::MAX;
        double cycles = 0, lost = 0;
        int64_t repeats = 0;
        int walkCount = 0;
        Walk walks[kMostWalks];
        Transfer transfer;
    };

    void Begin(pipe_t pipe);
    void Close();
    void Put(Event::Kind kind, pipe_t pipe, uint8_t other = 0, uint32_t stamp = 0, uint32_t core = 0);
    void Write(Event event, const Transfer* transfer = nullptr);
    void Flush();
    uint32_t CurrentPlace();
    double ConflictCycles();

    Spool& spool_;
    const CoreState& state_;
    std::vector<Chunk>& chunks_;
    std::vector<uint8_t> bytes_;
    Open open_;
    double issue_ = 0;

    // What the vector instructions that may still be running touch.
    Extent extents_[kMostExtents];
    int extentCount_ = 0;

    // Loops repeat their lines and their operands.
    struct {
        const char *name, *file;
        int32_t line;
        uint32_t place;
    } places_[kRemembered] = {};
    struct {
        uint64_t key;
        double cycles;
    } conflicts_[kRemembered] = {};
    uint64_t scalarLines_[kScalarLines] = {};  // the latest in the scalar unit's data cache
};

}  // namespace opreg::host::timing
