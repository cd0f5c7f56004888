#include "recorder.h"

#include <string.h>

#include <algorithm>

namespace opreg::host::timing {
namespace {

constexpr size_t kChunkBytes = 32 << 10;
constexpr int64_t kRepeatBlocks = kRepeatBytes / kBlockBytes;

// Cycles for a repeat of the vector pipe, or for a fractal product of the cube.
double CyclesOf(const Costs& costs, Effort effort)
{
    switch (effort) {
        case Effort::Plain:
            return 1;
        case Effort::Divide32:
            return costs.divide32;
        case Effort::Divide16:
            return costs.divide16;
        case Effort::MultiplyAdd:
            return costs.multiply_add;
        case Effort::Reduce:
            return costs.reduce;
        case Effort::Gather32:
            return costs.gather32;
        case Effort::Gather16:
            return costs.gather16;
        case Effort::GatherBlocks:
            return costs.gather_blocks;
        case Effort::GatherMask:
            return costs.gather_mask;
        case Effort::Sort:
            return costs.sort;
        case Effort::FloatProduct:
            return costs.float_product;
    }
    return 1;
}

// Makes `whole` cover `next` too, if that lies beside it or below it.
bool Join(Transfer& whole, const Transfer& next)
{
    if (next.allocation != whole.allocation || next.writes != whole.writes) {
        return false;
    }
    if (next.rows == whole.rows && next.stride == whole.stride && next.offset == whole.offset + whole.bytes) {
        whole.bytes += next.bytes;
        return true;
    }
    if (next.bytes == whole.bytes && next.stride == whole.stride &&
        next.offset == whole.offset + whole.rows * whole.stride) {
        whole.rows += next.rows;
        return true;
    }
    return false;
}

}  // namespace

uint32_t Recorder::CurrentPlace()
{
    const Call& call = state_.call;
    auto& known = places_[uint32_t(call.site.line) % kRemembered];
    if (known.name != call.name || known.file != call.site.file || known.line != call.site.line) {
        known = {call.name, call.site.file, call.site.line, spool_.PlaceOf(call)};
    }
    return known.place;
}

void Recorder::Begin(pipe_t pipe)
{
    // A whole scalar loop is one event.
    if (pipe == open_.pipe && (open_.instruction == state_.instruction || pipe == PIPE_S || joinsCopies)) {
        return;
    }
    Close();
    open_.pipe = pipe;
    open_.instruction = state_.instruction;
    open_.place = CurrentPlace();
    open_.served = state_.actingAs != state_.record->type;
    open_.chained = open_.hasTransfer = false;
    open_.target = Memory::MAX;
    open_.cycles = open_.lost = open_.repeats = open_.walkCount = 0;
    issue_ += pipe == PIPE_S ? 0 : costs.issue;
}

double Recorder::ConflictCycles()
{
    uint64_t key = open_.repeats;
    uint64_t words[kMostWalks * sizeof(Walk) / 8];
    memcpy(words, open_.walks, open_.walkCount * sizeof(Walk));
    for (size_t index = 0; index < open_.walkCount * sizeof(Walk) / 8; ++index) {
        key = (key ^ key >> 29 ^ words[index]) * 0x9e3779b97f4a7c15;
    }
    auto& known = conflicts_[key >> 56];
    if (known.key != key) {
        known = {key, BankCycles(costs, open_.walks, open_.walkCount, open_.repeats)};
    }
    return known.cycles * open_.repeats;
}

void Recorder::Close()
{
    if (open_.pipe == PIPE_ALL) {
        return;
    }
    Event event{
        open_.chained ? Event::Chained : Event::Work, uint8_t(open_.pipe), 0, open_.served, open_.place, 0, {}, {}};
    double cycles = open_.cycles;
    if (open_.pipe == PIPE_V) {
        cycles = std::max(cycles, costs.least_vector);
        event.lost = open_.walkCount > 0 ? std::max(ConflictCycles() - cycles, 0.0) : open_.lost;
    } else if (open_.pipe != PIPE_M && open_.pipe != PIPE_S) {
        const Memory target = open_.target;
        cycles /= target == Memory::L0A ? costs.l0a_rate : target == Memory::L0B ? costs.l0b_rate : costs.local_rate;
    }
    event.cycles = cycles + event.lost;
    event.kind = open_.hasTransfer ? Event::Copy : event.kind;
    open_.pipe = PIPE_ALL;
    Write(event, open_.hasTransfer ? &open_.transfer : nullptr);
}

void Recorder::AddWork(pipe_t pipe, int64_t work, Effort effort)
{
    // How often a core polls depends on the host's threads.
    if (pipe == PIPE_S && state_.flushed) {
        return;
    }
    Begin(pipe);
    if (pipe == PIPE_S) {
        open_.cycles += work * costs.scalar_access;
    } else if (pipe == PIPE_V) {
        open_.cycles += CeilDiv(work, kRepeatBlocks) * CyclesOf(costs, effort);
    } else if (pipe == PIPE_M) {
        open_.cycles += work * CyclesOf(costs, effort);
    } else {
        open_.cycles += work * kBlockBytes;  // Close knows the route, and divides by its rate
    }
}

void Recorder::AddGlobal(pipe_t pipe, const Transfer& transfer)
{
    Begin(pipe);
    if (pipe == PIPE_S) {
        const uint64_t line = (uint64_t{transfer.allocation} + 1) << 40 | transfer.offset / kCacheLineBytes;
        const auto [begin, end] = std::pair{std::begin(scalarLines_), std::end(scalarLines_)};
        const auto found = std::find(begin, end - 1, line);
        open_.cycles += *found == line ? 0 : costs.hit_latency;
        std::copy_backward(begin, found, found + 1);
        *begin = line;
        return;
    }
    if (open_.hasTransfer && Join(open_.transfer, transfer)) {
        return;
    }
    if (open_.hasTransfer) {
        Close();
        Begin(pipe);
    }
    open_.transfer = transfer;
    open_.hasTransfer = true;
}

void Recorder::AddLocal(pipe_t pipe, const Ref& tensor, const Span& span, bool writes)
{
    if (pipe != PIPE_V) {
        if (writes && pipe == PIPE_MTE1) {
            Begin(pipe);
            open_.target = tensor.memory;
        }
        return;
    }
    Begin(pipe);
    const int64_t first = tensor.address + span.offset, reach = span.stride * (span.count - 1);
    const Extent extent{uint32_t(first + std::min<int64_t>(reach, 0)),
                        uint32_t(first + std::max<int64_t>(reach, 0) + span.bytes), state_.instruction, writes};
    const auto earlier = [&](const Extent& other) { return other.instruction != extent.instruction; };
    const bool depends = std::any_of(extents_, extents_ + extentCount_, [&](const Extent& other) {
        return earlier(other) && (writes || other.writes) && other.begin < extent.end && extent.begin < other.end;
    });
    if (depends) {
        open_.chained = true;
        extentCount_ = std::remove_if(extents_, extents_ + extentCount_, earlier) - extents_;
    }
    if (extentCount_ == kMostExtents) {
        std::copy(extents_ + 1, extents_ + extentCount_--, extents_);
    }
    extents_[extentCount_++] = extent;
}

void Recorder::AddWalk(const Walk& walk, int64_t repeats)
{
    Begin(PIPE_V);
    if (open_.walkCount < kMostWalks) {
        open_.walks[open_.walkCount++] = walk;
        open_.repeats = repeats;
    }
}

void Recorder::AddSteps(int64_t steps)
{
    Begin(PIPE_V);
    open_.cycles += std::max<int64_t>(steps - 1, 0) * costs.vector_latency;
    issue_ += std::max<int64_t>(steps - 1, 0) * costs.issue;
}

void Recorder::AddVectorCycles(double cycles, double lost)
{
    Begin(PIPE_V);
    open_.cycles += cycles - lost;
    open_.lost += lost;
}

void Recorder::Wait(pipe_t pipe, const Clock& clock)
{
    Close();
    issue_ += 2 * costs.event_issue;  // for the set too
    for (int other = 0; other < kPipes; ++other) {
        if (clock.pipe[other] > state_.seen[pipe].pipe[other]) {
            Put(Event::Wait, pipe, other, clock.pipe[other]);
        }
    }
}

void Recorder::Receive(const RemoteClock& message, const RemoteClock& known)
{
    for (uint32_t core = 0; core < message.size(); ++core) {
        const uint32_t stamp = message[core].pipe[PIPE_S];
        if (stamp != 0 && (core >= known.size() || stamp != known[core].pipe[PIPE_S])) {
            Put(Event::Receive, PIPE_S, 0, stamp, core);
        }
    }
}

void Recorder::Put(Event::Kind kind, pipe_t pipe, uint8_t other, uint32_t stamp, uint32_t core)
{
    Close();
    Event event{kind, uint8_t(pipe), other, state_.actingAs != state_.record->type, 0, 0, {}, {}};
    event.stamp = stamp;
    event.core = core;
    Write(event);
}

void Recorder::Write(Event event, const Transfer* transfer)
{
    event.issue = issue_;
    issue_ = 0;
    const auto append = [&](const auto& item) {
        const uint8_t* first = reinterpret_cast<const uint8_t*>(&item);
        bytes_.insert(bytes_.end(), first, first + sizeof item);
    };
    append(event);
    if (transfer != nullptr) {
        append(*transfer);
    }
    if (bytes_.size() >= kChunkBytes) {
        Flush();
    }
}

void Recorder::Flush()
{
    const Chunk chunk = spool_.Append(bytes_);
    hasFailed = chunk.bytes < bytes_.size();
    if (chunk.bytes != 0) {
        chunks_.push_back(chunk);
    }
    bytes_.clear();
}

void Recorder::Finish()
{
    Put(Event::Mark, PIPE_S);
    Flush();
}

}  // namespace opreg::host::timing
