// Local memories: bounds, ordering between pipes, and which bytes were written.
#include <string.h>

#include "dry_run.h"
#include "launched.h"
#include "registers/pointers.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

constexpr Taint kBlockPadding = 0xffff;

size_t FirstEndingAfter(const std::vector<UseList::Use>& uses, uint32_t address)
{
    size_t low = 0, high = uses.size();
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (uses[middle].end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// Rows that touch or overlap are one run.
Span Compact(Span span)
{
    if (span.stride < 0) {
        span.offset += span.stride * (span.count - 1);
        span.stride = -span.stride;
    }
    if (span.count > 1 && span.stride <= span.bytes) {
        return {span.offset, span.stride * (span.count - 1) + span.bytes};
    }
    return span;
}

template <typename F>
void ForRows(const Ref& tensor, const Span& span, F visit)
{
    const Span rows = Compact(span);
    for (int64_t row = 0; row < rows.count; ++row) {
        const uint32_t begin = tensor.address + rows.offset + row * rows.stride;
        visit(begin, uint32_t(begin + rows.bytes));
    }
}

bool IsEmpty(const Span& span) { return span.bytes <= 0 || span.count <= 0; }

void CheckBounds(Core& core, const Ref& tensor, const Span& span, const char* verb)
{
    if (tensor.memory == Memory::MAX) {
        core.Fault(Rule::Usage, "%s a LocalTensor that was never given a buffer", verb);
    }
    const Span rows = Compact(span);
    const int64_t end = rows.offset + rows.stride * (rows.count - 1) + rows.bytes;
    const uint32_t capacity = CapacityOf(core.soc(), tensor.memory);
    if (rows.offset < 0 || end > int64_t(tensor.limit)) {
        const bool inMemory = int64_t(tensor.address) + rows.offset >= 0 && int64_t(tensor.address) + end <= capacity;
        core.BreachIf(inMemory, Rule::Bounds, "%s bytes %ld to %ld of a tensor of %lu bytes, at %s address %lu", verb,
                      rows.offset, end, tensor.limit, NameOf(tensor.memory), tensor.address);
    }
    if (tensor.address + end > capacity) {
        core.Fault(Rule::Capacity, "%s %s up to address %lu; %s holds %u bytes on %s", verb, NameOf(tensor.memory),
                   tensor.address + end, NameOf(tensor.memory), capacity, core.soc().name);
    }
}

void ReportHazard(Core& core, Memory memory, pipe_t pipe, bool writes, pipe_t other, bool wrote,
                  const UseList::Use& use, uint32_t address)
{
    const char* format = "%s %s address %u on pipe %s, which %s at %s:%d may still be %s on pipe %s; %s%s%s%s%s";
    const bool same = pipe == other;
    core.Breach(Rule::Hazard, format, writes ? "writes" : "reads", NameOf(memory), address, NameOf(pipe), use.call.name,
               use.call.site.file, use.call.site.line, wrote ? "writing" : "reading", NameOf(other),
               same ? "put PipeBarrier<PIPE_" : "pass the tensor through a queue, or put SetFlag and WaitFlag<HardEvent::",
               NameOf(other), same ? "" : "_", same ? "" : NameOf(pipe), "> between them");
}

void CheckOrder(Core& core, pipe_t pipe, const Ref& tensor, const Span& span, bool writes, bool followsOwnPipe)
{
    CoreState& state = *core.state;
    const LocalMemory& memory = state.Local(tensor.memory);
    // The pipe itself comes last, as an event from another pipe usually mends both hazards.
    for (int step = 1; step <= kPipes; ++step) {
        const pipe_t other = pipe_t((pipe + step) % kPipes);
        if (other == pipe && followsOwnPipe) {
            continue;
        }
        for (const UseList* list : {&memory.writes[other], &memory.reads[other]}) {
            const bool wrote = list == &memory.writes[other];
            if (!(writes || wrote) || list->newest <= state.seen[pipe].pipe[other]) {
                continue;
            }
            ForRows(tensor, span, [&](uint32_t begin, uint32_t end) {
                const auto* use = list->FindAfter(begin, end, state.seen[pipe].pipe[other], state.instruction);
                if (use != nullptr && pipe == PIPE_S && state.autoSync) {
                    core.Order(other, PIPE_S);
                } else if (use != nullptr) {
                    ReportHazard(core, tensor.memory, pipe, writes, other, wrote, *use, begin > use->begin ? begin : use->begin);
                }
            });
        }
    }
}

uint8_t* TouchLocal(Core& core, pipe_t pipe, const Ref& tensor, const Span& span, bool writes, bool followsOwnPipe)
{
    CoreState& state = *core.state;
    CheckBounds(core, tensor, span, writes ? "writes" : "reads");
    // The compiler orders V after V, and the scalar pipe with every other.
    followsOwnPipe = followsOwnPipe || pipe == PIPE_S || (pipe == PIPE_V && state.autoSync);
    // A Matmul orders its own use of L0, and checking that again would be much of a dry run's time.
    const bool trusted = core.dry && state.scopes != 0 && (tensor.memory == Memory::L0A || tensor.memory == Memory::L0B || pipe == PIPE_M);
    if (!trusted) {
        // CANN's samples fill the fixpipe buffer and use it with no barrier between.
        CheckOrder(core, pipe, tensor, span, writes, followsOwnPipe || tensor.memory == Memory::FIXBUF);
    }
    LocalMemory& memory = state.Local(tensor.memory);
    if (!trusted && (pipe != PIPE_S || !state.autoSync)) {
        UseList& list = writes ? memory.writes[pipe] : memory.reads[pipe];
        ForRows(tensor, span, [&](uint32_t begin, uint32_t end) {
            list.Assign({begin, end, state.now[pipe], state.instruction, state.call});
        });
    }
    if (core.timeline != nullptr) {
        core.timeline->AddLocal(pipe, tensor, span, writes);
    }
    if (core.dry && writes && tensor.memory == Memory::UB) {
        ForRows(tensor, span, [&](uint32_t begin, uint32_t end) { memory.Mark(begin, end, pipe != PIPE_S); });
    }
    return memory.data + tensor.address + span.offset;
}

uint8_t* Touch(Core& core, pipe_t pipe, const Ref& tensor, const Span& span, Access access)
{
    if (IsEmpty(span)) {
        return core.Data(tensor);
    }
    return tensor.memory == Memory::GM ? TouchGlobal(core, pipe, tensor, span, access)
                                       : TouchLocal(core, pipe, tensor, span, access != Access::Read, false);
}

// Gives `dst` the taint of each run of bytes in one row of `src`.
void CarryTaint(Core& core, const Ref& dst, int64_t to, const Ref& src, int64_t from, int64_t bytes)
{
    if (src.memory == Memory::GM) {
        for (int64_t at = 0; at < bytes; ++at) {
            core.SetTaint(dst, {to + at, 1}, core.TaintOf(src, {from + at, 1}));
        }
        return;
    }
    const LocalMemory& memory = core.state->Local(src.memory);
    const uint32_t begin = src.address + from, end = begin + bytes;
    for (uint32_t at = begin; at < end;) {
        const uint32_t tainted = memory.Find(at, end, true);
        const bool padding = dst.memory == Memory::GM && memory.taints[tainted / kBlockBytes] == kBlockPadding;
        const uint32_t blockEnd = RoundUp(tainted + 1, kBlockBytes);
        const uint32_t clean = memory.Find(tainted, padding && blockEnd < end ? blockEnd : end, false);
        const Taint taint = padding ? 0 : core.TaintOf(src, {from + (tainted - begin), clean - tainted});
        core.SetTaint(dst, {to + (at - begin), tainted - at}, 0);
        core.SetTaint(dst, {to + (tainted - begin), clean - tainted}, taint);
        at = clean;
    }
}

void CopyRows(Core& core, pipe_t pipe, const Ref& dst, const Span& to, const uint8_t* source, int64_t sourceStride)
{
    const Atomic atomic = dst.memory == Memory::GM && pipe != PIPE_S ? core.registers.atomic : Atomic::None;
    uint8_t* target = Touch(core, pipe, dst, to, atomic == Atomic::None ? Access::Write : Access::Atomic);
    const bool storesOneRow = dst.memory == Memory::GM && pipe == PIPE_MTE3 && atomic == Atomic::None && to.count == 1;
    if (storesOneRow && !core.dry && to.bytes > 0 && source[0] == 0 && memcmp(source, source + 1, to.bytes - 1) == 0) {
        NoteFill(core, 0);
    }
    for (int64_t row = 0; !core.dry && row < to.count; ++row, target += to.stride, source += sourceStride) {
        if (atomic == Atomic::None) {
            memmove(target, source, to.bytes);
        } else {
            CombineAtomically(atomic, core.registers.atomicType, target, source, to.bytes);
        }
    }
}

bool Overwrites(const Core& core, const Ref& dst) { return dst.memory != Memory::GM || core.registers.atomic == Atomic::None; }

}  // namespace

const UseList::Use* UseList::FindAfter(uint32_t begin, uint32_t end, uint32_t stamp, uint32_t ignoredInstruction) const
{
    for (size_t i = FirstEndingAfter(uses, begin); i < uses.size() && uses[i].begin < end; ++i) {
        if (uses[i].stamp > stamp && uses[i].instruction != ignoredInstruction) {
            return &uses[i];
        }
    }
    return nullptr;
}

void UseList::Assign(const Use& use)
{
    newest = use.stamp;
    // Strided accesses come in rising order, and most repeat an earlier one exactly.
    size_t first = next < uses.size() && uses[next].begin == use.begin ? next : FirstEndingAfter(uses, use.begin);
    next = first + 1;
    if (first < uses.size() && uses[first].begin == use.begin && uses[first].end == use.end) {
        uses[first] = use;
        return;
    }
    if (first < uses.size() && uses[first].begin < use.begin) {
        Use rest = uses[first];
        uses[first++].end = use.begin;
        if (rest.end > use.end) {
            rest.begin = use.end;
            uses.insert(uses.begin() + first, rest);
        }
    }
    size_t last = first;
    while (last < uses.size() && uses[last].end <= use.end) {
        ++last;
    }
    if (last < uses.size() && uses[last].begin < use.end) {
        uses[last].begin = use.end;
    }
    if (first == last) {
        uses.insert(uses.begin() + first, use);
    } else {
        uses[first] = use;
        uses.erase(uses.begin() + first + 1, uses.begin() + last);
    }
}

void LocalMemory::Reset(uint32_t size)
{
    constexpr size_t kAlignment = 512;
    storage.resize((size + kAlignment) / 8 + 1);
    data = reinterpret_cast<uint8_t*>(RoundUp(reinterpret_cast<intptr_t>(storage.data()), kAlignment));
    unwritten.assign(size / 64 + 1, ~0ull);
    taints.assign(size / kBlockBytes + 1, 0);
    exposedEnds.clear();
    for (UseList* lists : {reads, writes}) {
        for (int pipe = 0; pipe < kPipes; ++pipe) {
            lists[pipe].uses.clear();
            lists[pipe].newest = 0;
        }
    }
    ready = true;
}

uint32_t LocalMemory::Find(uint32_t begin, uint32_t end, bool isUnwritten) const
{
    if (begin >= end) {
        return end;
    }
    const uint64_t flip = isUnwritten ? 0 : ~0ull;
    const uint64_t* words = unwritten.data();
    const uint32_t last = (end - 1) / 64;
    uint32_t word = begin / 64;
    uint64_t bits = (words[word] ^ flip) & ~0ull << begin % 64;
    while (bits == 0 && word + 4 <= last &&
           ((words[word + 1] ^ flip) | (words[word + 2] ^ flip) | (words[word + 3] ^ flip) | (words[word + 4] ^ flip)) == 0) {
        word += 4;
    }
    while (bits == 0 && word < last) {
        bits = words[++word] ^ flip;
    }
    const uint32_t found = bits == 0 ? end : word * 64 + __builtin_ctzll(bits);
    return found < end ? found : end;
}

void LocalMemory::Mark(uint32_t begin, uint32_t end, bool isUnwritten)
{
    const uint32_t first = begin / 64, last = (end - 1) / 64;
    const uint64_t head = ~0ull << begin % 64, tail = ~0ull >> (63 - (end - 1) % 64);
    const auto apply = [&](uint32_t word, uint64_t bits) {
        unwritten[word] = isUnwritten ? unwritten[word] | bits : unwritten[word] & ~bits;
    };
    if (first == last) {
        return apply(first, head & tail);
    }
    apply(first, head);
    memset(&unwritten[first + 1], isUnwritten ? 0xff : 0, (last - first - 1) * 8);
    apply(last, tail);
}

LocalMemory& CoreState::Local(Memory memory)
{
    LocalMemory& local = memories[static_cast<int>(memory)];
    if (!local.ready) {
        local.Reset(CapacityOf(*soc, memory));
    }
    return local;
}

const uint8_t* Core::Read(pipe_t pipe, const Ref& tensor, const Span& span)
{
    return Touch(*this, pipe, tensor, span, Access::Read);
}

uint8_t* Core::Write(pipe_t pipe, const Ref& tensor, const Span& span)
{
    uint8_t* data = Touch(*this, pipe, tensor, span, Access::Write);
    SetTaint(tensor, span, 0);
    return data;
}

uint8_t* Core::Accumulate(pipe_t pipe, const Ref& tensor, const Span& span)
{
    return IsEmpty(span) ? Data(tensor) : TouchLocal(*this, pipe, tensor, span, true, pipe != PIPE_V);
}

void Core::Store(pipe_t pipe, const Ref& dst, const Span& to, const void* data)
{
    CopyRows(*this, pipe, dst, to, static_cast<const uint8_t*>(data), to.bytes);
    if (Overwrites(*this, dst)) {
        SetTaint(dst, to, 0);
    }
}

void Core::Move(pipe_t pipe, const Ref& dst, const Span& to, const Ref& src, const Span& from)
{
    if (IsEmpty(to)) {
        return;
    }
    const uint8_t* source = Read(pipe, src, from);
    const bool tainted = TaintOf(src, from) != 0;
    CopyRows(*this, pipe, dst, to, source, from.stride);
    if (dry) {
        MoveHeld(*this, dst, to, src, from);
    }
    if (!tainted && Overwrites(*this, dst)) {
        SetTaint(dst, to, 0);
    }
    for (int64_t row = 0; tainted && row < to.count; ++row) {
        CarryTaint(*this, dst, to.offset + row * to.stride, src, from.offset + row * from.stride, to.bytes);
    }
    CountBytes(src.memory, dst.memory, to.bytes * to.count);
    CountWork(pipe, CeilDiv(to.bytes, kBlockBytes) * to.count);
}

Taint NewTaint(CoreState& state, const TaintOrigin& origin)
{
    std::vector<TaintOrigin>& origins = state.taintOrigins;
    for (size_t i = origins.size(); i > 0; --i) {
        const TaintOrigin& known = origins[i - 1];
        if (known.site.line == origin.site.line && known.site.file == origin.site.file && known.name == origin.name &&
            known.overwrote == origin.overwrote) {
            return Taint(i);
        }
    }
    origins.push_back(origin);
    return Taint(origins.size());
}

Taint Core::FreshTaint() { return NewTaint(*state, state->call); }

Taint Core::TaintOf(const Ref& tensor, const Span& span)
{
    if (IsEmpty(span) || dry) {
        return 0;
    }
    if (tensor.memory == Memory::GM) {
        return GlobalTaintOf(*this, tensor, span);
    }
    CheckBounds(*this, tensor, span, "reads");
    LocalMemory& memory = state->Local(tensor.memory);
    Taint taint = 0;
    ForRows(tensor, span, [&](uint32_t begin, uint32_t end) {
        if (!memory.exposedEnds.empty()) {
            reg::NotePlainWrites(memory, begin, end);
        }
        const uint32_t found = taint == 0 ? memory.Find(begin, end, true) : end;
        if (found < end) {
            taint = memory.taints[found / kBlockBytes];
            taint = taint != 0 && taint != kBlockPadding ? taint : FreshTaint();
        }
    });
    return taint;
}

void Core::SetTaint(const Ref& tensor, const Span& span, Taint taint)
{
    if (IsEmpty(span) || dry) {
        return;
    }
    if (tensor.memory == Memory::GM) {
        return SetGlobalTaint(*this, tensor, span, taint);
    }
    CheckBounds(*this, tensor, span, "writes");
    LocalMemory& memory = state->Local(tensor.memory);
    ForRows(tensor, span, [&](uint32_t begin, uint32_t end) {
        memory.Mark(begin, end, taint != 0);
        for (uint32_t block = begin / kBlockBytes; taint != 0 && block * kBlockBytes < end; ++block) {
            memory.taints[block] = taint;
        }
    });
}

void Core::PadBlock(const Ref& tensor, int64_t offset)
{
    Taint& taint = state->Local(tensor.memory).taints[(tensor.address + offset) / kBlockBytes];
    taint = taint == 0 ? kBlockPadding : taint;
}

void Core::RequireWritten(const Ref& tensor, const Span& span, const char* operand) { RequireWritten(TaintOf(tensor, span), operand); }

void Core::RequireWritten(Taint taint, const char* operand)
{
    if (taint != 0) {
        char origin[1024] = "";  // a fault would leak a string
        Describe(state->taintOrigins[taint - 1]).copy(origin, sizeof origin - 1);
        Breach(Rule::Unwritten, "%s comes from %s", operand, origin);
    }
}

uint8_t* Core::Data(const Ref& tensor)
{
    if (tensor.memory == Memory::GM || tensor.memory == Memory::MAX) {
        return reinterpret_cast<uint8_t*>(tensor.address);
    }
    return state->Local(tensor.memory).data + tensor.address;
}

Ref Core::LocalAt(uint64_t address, DType type)
{
    for (int index = 1; index < kMemories; ++index) {
        const uint64_t offset = address - reinterpret_cast<uintptr_t>(state->memories[index].data);
        const uint32_t capacity = CapacityOf(soc(), Memory(index));
        if (state->memories[index].ready && offset <= capacity) {
            return {offset, capacity - offset, Memory(index), type};
        }
    }
    Fault(Rule::Bounds, "the address %#lx lies in no local memory of this core", address);
}

}  // namespace opreg::host
