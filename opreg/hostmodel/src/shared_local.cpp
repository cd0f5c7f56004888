// On the 950 a vector core copies straight into the L1 of its block's cube core, and that core into the UB of either
// vector core. Here the sender writes to its own memory of that kind. The bytes then arrive with the first flag or
// barrier that follows the copy, so a core that does not wait finds them unwritten.
#include <string.h>

#include "launched.h"

namespace opreg::host {
namespace {

void Send(Core& core, CoreRecord& receiver, pipe_t pipe, const Ref& dst, const Span& rows)
{
    CoreState& state = *core.state;
    const RemoteClock& others = state.record->remotes.back();
    const Clock known = others.empty() ? Clock() : others[receiver.index];
    for (int64_t row = 0; row < rows.count; ++row) {
        const int64_t begin = rows.offset + row * rows.stride, end = begin + rows.bytes;
        const int64_t piece = core.TaintOf(dst, {begin, rows.bytes}) != 0 ? SizeOf(dst.type) : rows.bytes;
        for (int64_t at = begin, next = begin; at < end; at = next) {
            const bool unwritten = core.TaintOf(dst, {at, piece}) != 0;
            do {
                next += piece;
            } while (next < end && (core.TaintOf(dst, {next, piece}) != 0) == unwritten);
            const uint8_t* data = core.Data(dst);
            Lock lock(state.launch->lock);
            receiver.sharedRows.push_back({state.record->index,
                                           pipe,
                                           state.now[pipe],
                                           known,
                                           state.call,
                                           uint32_t(dst.address + at),
                                           unwritten,
                                           {data + at, data + next}});
        }
    }
}

// The sender must have known that the receiver was done with those bytes.
const UseList::Use* FindRace(const LocalMemory& memory, const SharedRow& row)
{
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        for (const UseList* list : {&memory.reads[pipe], &memory.writes[pipe]}) {
            const uint32_t end = row.address + uint32_t(row.bytes.size());
            if (const UseList::Use* use = list->FindAfter(row.address, end, row.known.pipe[pipe], 0)) {
                return use;
            }
        }
    }
    return nullptr;
}

// Stores the rows that have arrived. If one races with this core, it says with what.
bool StoreArrived(Core& core, const Ref& all, Call& copy, Call& use)
{
    CoreRecord& self = *core.state->record;
    std::vector<SharedRow> arrived, coming;
    {
        Lock lock(core.state->launch->lock);
        for (SharedRow& row : self.sharedRows) {
            const bool follows = self.remotes.back()[row.core].pipe[row.pipe] >= row.stamp;
            (follows ? arrived : coming).push_back(std::move(row));
        }
        self.sharedRows = std::move(coming);
    }
    bool races = false;
    for (const SharedRow& row : arrived) {
        LocalMemory& memory = core.state->Local(all.memory);
        if (const UseList::Use* found = races ? nullptr : FindRace(memory, row)) {
            races = true;
            copy = row.call;
            use = found->call;
        }
        memcpy(memory.data + row.address, row.bytes.data(), row.bytes.size());
        core.SetTaint(all, {row.address, int64_t(row.bytes.size())}, row.unwritten ? core.FreshTaint() : 0);
        if (core.dry && all.memory == Memory::UB) {
            memory.Mark(row.address, row.address + uint32_t(row.bytes.size()), true);
        }
    }
    return races;
}

}  // namespace

void ShareL1(Core& core, const Ref& dst, const Span& rows)
{
    CoreState& state = *core.state;
    Launched& launch = *state.launch;
    if (core.soc().arch == kArch950 && launch.request.shape.cubes != 0 && state.conduct.matmuls == 0) {
        Send(core, launch.cores[state.record->index - state.record->subBlock - 1], PIPE_MTE3, dst, rows);
    }
}

void RequireSubBlock(Core& core, int64_t subBlock)
{
    const int64_t vectors = core.state->launch->request.shape.vectors;
    if (core.soc().arch != kArch950) {
        core.Fault(Rule::Unsupported, "a cube core of %s cannot write to UB; go through global memory",
                   core.soc().name);
    }
    if (subBlock >= vectors) {
        core.Fault(Rule::Usage,
                   "writes to the UB of the block's vector core %ld, and it has %ld; declare the kernel "
                   "__mix__(1, 2)",
                   subBlock, vectors);
    }
}

void ShareUb(Core& core, int64_t subBlock, pipe_t pipe, const Ref& dst, const Span& rows)
{
    CoreState& state = *core.state;
    Send(core, state.launch->cores[state.record->index + 1 + subBlock], pipe, dst, rows);
    // The same addresses stand for the other vector core's too.
    state.Local(Memory::UB).writes[pipe].uses.clear();
}

void ReceiveShared(Core& core)
{
    if (core.soc().arch != kArch950) {
        return;
    }
    const Memory memory = core.state->record->type == AscendC::AIC ? Memory::L1 : Memory::UB;
    Call copy{nullptr, Site()}, use{nullptr, Site()};
    if (StoreArrived(core, {0, CapacityOf(core.soc(), memory), memory, DType::U8}, copy, use)) {
        core.Breach(
            Rule::Race,
            "%s at %s:%d has written to this core's %s, which %s at %s:%d may still have been using; have its core "
            "wait for a cross-core flag from this one first",
            copy.name, copy.site.file, copy.site.line, NameOf(memory), use.name, use.site.file, use.site.line);
    }
}

}  // namespace opreg::host
