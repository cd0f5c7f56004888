// Vector functions, and what all their instructions share.
#include "instruction.h"

#include <algorithm>
#include <utility>

#include "dry_run.h"
#include "timing/recorder.h"

namespace opreg::host::reg {
namespace {

constexpr int64_t kRegisterBlocks = kVectorBytes / kBlockBytes;

bool IsInFunction()
{
    return runningCore != nullptr && runningCore->Extension<FunctionState>().depth > 0;
}

// The whole function is one instruction to the checks between pipes, so its parts do not Enter.
Core& CoreInFunction(const Call& call)
{
    if (!IsInFunction()) {
        Fail(call, Rule::Usage,
             "is called outside a vector function; put it in a __simd_vf__ function, or in __VEC_SCOPE__");
    }
    runningCore->state->call = call;
    return *runningCore;
}

bool IsClean(const Vector& vector)
{
    return (vector.unwritten[0] | vector.unwritten[1] | vector.unwritten[2] | vector.unwritten[3]) == 0;
}

bool IsSpoilt(const Vector* vector)
{
    return vector != nullptr &&
           (vector->unwritten[0] & vector->unwritten[1] & vector->unwritten[2] & vector->unwritten[3]) == ~0ull;
}

bool IsUnwritten(const Vector& vector, int byte)
{
    return (vector.unwritten[byte / 64] >> byte % 64 & 1) != 0;
}

int64_t CyclesOf(const Traits& traits, const Operand& typical)
{
    const int cycles = IsFloat(typical.type) ? traits.floatCycles : traits.integerCycles;
    return cycles == kBySixteen ? LanesOf(typical) / 16 : cycles * typical.registers;
}

void EndStretch(const Core& core, FunctionState& function)
{
    const auto take = [&](Unit unit) { return double(std::exchange(function.cycles[static_cast<int>(unit)], 0)); };
    function.time.EndStretch(core.timeline->costs,
                             {take(Unit::Paired), take(Unit::Single), take(Unit::Load), take(Unit::Store)});
}

}  // namespace

Values::Values(int inSize, int inCount) : size(inSize), count(inCount)
{
    memset(bytes, 0, size * count);
    memset(unwritten, 0, size * count);
}

Bits Values::Get(int lane) const
{
    Bits value = 0;
    CopyShort(&value, bytes + lane * size, size);
    return value;
}

void Values::Set(int lane, Bits value)
{
    CopyShort(bytes + lane * size, &value, size);
    if (tainted) {
        memset(unwritten + lane * size, 0, size);
    }
}

void Values::Spoil(int lane)
{
    memset(unwritten + lane * size, 1, size);
    tainted = true;
}

void Values::Inherit(const Values& source)
{
    if (!source.tainted) {
        return;
    }
    if (memchr(source.unwritten, 0, source.size * source.count) == nullptr) {
        memset(unwritten, 1, size * std::min(count, source.count));
        tainted = true;
        return;
    }
    for (int lane = 0; lane < std::min(count, source.count); ++lane) {
        if (source.IsUnwritten(lane)) {
            Spoil(lane);
        }
    }
}

void Values::CopyBytes(int to, const Values& source, int from, int length)
{
    CopyShort(bytes + to, source.bytes + from, length);
    if (tainted || source.tainted) {
        CopyShort(unwritten + to, source.unwritten + from, length);
        tainted = true;
    }
}

void Values::Resize(int newSize)
{
    count = count * size / newSize;
    size = newSize;
}

Instruction::Instruction(const Call& call, Opcode op, const Operand& typical)
    : core(CoreInFunction(call)), function(core.Extension<FunctionState>())
{
    if (function.instructions++ == 0 && core.timeline != nullptr) {
        core.state->call.name = "vector function";
        core.timeline->AddWork(PIPE_V, 0, Effort::Plain);
        core.state->call = call;
    }
    const Traits& traits = kTraits[static_cast<int>(op)];
    cycles_ = CyclesOf(traits, typical);
    function.cycles[static_cast<int>(traits.unit)] += cycles_;
    Counts& counts = core.state->record->counts;
    counts.instructions += 1;
    counts.work[PIPE_V] += traits.unit == Unit::Free ? 0 : kRegisterBlocks;
}

Taint Instruction::Origin()
{
    if (taint == 0 && !core.dry) {
        taint = core.FreshTaint();
    }
    return taint;
}

void Instruction::TimeBlocks(uint64_t address, uint16_t stride, bool writes)
{
    if (core.timeline != nullptr) {
        const timing::Walk walk{int32_t(address / kBlockBytes), stride, 0, kRegisterBlocks, writes};
        const double banks = timing::BankCycles(core.timeline->costs, &walk, 1, 1);
        function.time.AddConflict(writes, std::max(banks - cycles_, 0.0));
    }
}

bool Instruction::PassesOver(Vector& dst, std::initializer_list<const Vector*> sources, const MaskReg* mask)
{
    const auto awaitsCheck = [](const Vector* each) { return each != nullptr && each->load.checked < each->load.span; };
    const Vector* bits = mask != nullptr ? &mask->bits : nullptr;
    if (!core.dry || std::none_of(sources.begin(), sources.end(), IsSpoilt) ||
        std::any_of(sources.begin(), sources.end(), awaitsCheck) || awaitsCheck(bits)) {
        return false;
    }
    const auto follow = [&](const Vector* each) {
        if (each != nullptr) {
            newestLoad = std::max(newestLoad, each->newestLoad);
            ready_ = std::max(ready_, each->ready);
        }
    };
    std::for_each(sources.begin(), sources.end(), follow);
    follow(bits);
    memset(dst.unwritten, 0xff, sizeof dst.unwritten);
    NoteWritten(dst);
    return true;
}

Selection Instruction::Select(const MaskReg* mask, int count, int first)
{
    Selection on;
    on.count = on.end = count;
    on.all = true;
    if (mask == nullptr) {
        memset(on.lanes, Selection::On, count);
        return on;
    }
    Vector& bits = const_cast<Vector&>(mask->bits);
    const int stride = kVectorBytes / count;
    for (int lane = 0; lane < count; ++lane) {
        on.lanes[lane] = Selection::State(bits.bytes[lane * stride + first]);
        on.all &= on.lanes[lane] != Selection::Off;
    }
    for (int lane = 0; !IsClean(bits) && lane < count; ++lane) {
        if (IsUnwritten(bits, lane * stride + first)) {
            on.lanes[lane] = Selection::Unknown;
            on.all = false;
            NoteTaint(bits.taint);
        }
    }
    while (on.end > 0 && on.lanes[on.end - 1] == Selection::Off) {
        --on.end;
    }
    CheckLoad(core, bits.load, bits.load.span);
    newestLoad = std::max(newestLoad, bits.newestLoad);
    ready_ = std::max(ready_, bits.ready);
    return on;
}

void Instruction::ReadVector(Vector& vector, int used, int lanes, Values& values, int offset)
{
    PendingLoad& load = vector.load;
    if (load.checked < load.span) {
        CheckLoad(core, load, RoundUp(CeilDiv(load.span * used, lanes), load.granule));
    }
    newestLoad = std::max(newestLoad, vector.newestLoad);
    ready_ = std::max(ready_, vector.ready);
    memcpy(values.bytes + offset, vector.bytes, kVectorBytes);
    if (IsClean(vector)) {
        return;
    }
    values.tainted = true;
    NoteTaint(vector.taint);
    for (int byte = 0; byte < kVectorBytes; byte += 8) {
        // Each of eight bytes takes the eight bits, keeps its own, and moves that to its lowest.
        const uint64_t own =
            (vector.unwritten[byte / 64] >> byte % 64 & 0xff) * 0x0101010101010101 & 0x8040201008040201;
        const uint64_t flags = (own + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101;
        memcpy(values.unwritten + offset + byte, &flags, sizeof flags);
    }
}

Values Instruction::Read(const Operand& operand, int used, int lanes)
{
    Values values(operand);
    if (operand.vectors == nullptr) {
        Fill(values.bytes, values.size * values.count, operand.scalar, values.size);
    } else if (operand.registers == 1) {
        ReadVector(operand.vectors[0], used, lanes, values, 0);
    } else {
        Values halves(operand.size / 2, 2 * values.count);
        ReadVector(operand.vectors[0], used, lanes, halves, 0);
        ReadVector(operand.vectors[1], used, lanes, halves, kVectorBytes);
        for (int part = 0; part < halves.count; ++part) {
            values.CopyBytes(part * halves.size, halves, part % 2 * kVectorBytes + part / 2 * halves.size, halves.size);
        }
    }
    return values;
}

void Instruction::WriteVector(Vector& vector, const Values& values, int offset)
{
    memcpy(vector.bytes, values.bytes + offset, kVectorBytes);
    memset(vector.unwritten, 0, sizeof vector.unwritten);
    for (int byte = 0; values.tainted && byte < kVectorBytes; byte += 8) {
        // The product gathers the lowest bits of eight bytes in its highest.
        uint64_t flags;
        memcpy(&flags, values.unwritten + offset + byte, sizeof flags);
        vector.unwritten[byte / 64] |= (flags * 0x0102040810204080 >> 56) << byte % 64;
    }
    NoteWritten(vector);
}

void Instruction::NoteWritten(Vector& vector)
{
    vector.taint = IsClean(vector) ? 0 : Origin();
    vector.newestLoad = newestLoad;
    if (core.timeline != nullptr) {
        vector.ready = function.time.Finish(core.timeline->costs, ready_, cycles_);
    }
    vector.load.span = vector.load.inTensor = vector.load.checked = 0;
}

void Instruction::Write(const Operand& dst, const Values& values)
{
    if (dst.registers == 1) {
        return WriteVector(dst.vectors[0], values, 0);
    }
    Values halves(dst.size / 2, 2 * LanesOf(dst));
    for (int part = 0; part < halves.count; ++part) {
        halves.CopyBytes(part % 2 * kVectorBytes + part / 2 * halves.size, values, part * halves.size, halves.size);
    }
    WriteVector(dst.vectors[0], halves, 0);
    WriteVector(dst.vectors[1], halves, kVectorBytes);
}

void Instruction::Write(const Operand& dst, Values& values, const Selection& on, bool merges)
{
    if (!on.all) {
        const Values rest = merges ? Read(dst, 0) : Values(dst);
        for (int lane = 0; lane < on.count; ++lane) {
            if (on.lanes[lane] == Selection::Off) {
                values.CopyLane(lane, rest, lane);
            } else if (on.lanes[lane] == Selection::Unknown) {
                values.Spoil(lane);
            }
        }
    }
    Write(dst, values);
}

void Instruction::WriteMask(MaskReg& dst, const Values& truths, const Selection& on)
{
    Values bits(1, kVectorBytes);
    for (int lane = 0; lane < on.count; ++lane) {
        const int lowest = lane * (kVectorBytes / on.count);
        if (on.lanes[lane] != Selection::Off) {
            bits.CopyLane(lowest, truths, lane);
        }
        if (on.lanes[lane] == Selection::Unknown) {
            bits.Spoil(lowest);
        }
    }
    Write(BitsOfMask(dst), bits);
}

bool OpenFunction(const Call& call)
{
    if (IsInFunction()) {
        ++runningCore->Extension<FunctionState>().depth;
        return true;
    }
    if (runningCore != nullptr) {
        // Registers lie on the host's stack, so its depth says nothing more about the device's.
        runningCore->state->conduct.stackFloor = 0;
    }
    Core& core = Enter(call);
    if (!core.Runs(AscendC::AIV)) {
        return false;
    }
    FunctionState& function = core.Extension<FunctionState>();
    function.depth = 1;
    function.instructions = 0;
    function.time = {};
    function.lastSqueezed = -1;
    memset(function.cycles, 0, sizeof function.cycles);
    BeginAccesses(function);
    return true;
}

void CloseFunction()
{
    Core& core = *runningCore;
    FunctionState& function = core.Extension<FunctionState>();
    if (--function.depth > 0) {
        return;
    }
    EndAccesses(core);
    if (core.timeline != nullptr && function.instructions > 0) {
        EndStretch(core, function);
        core.timeline->AddVectorCycles(function.time.elapsed, function.time.lost);
    }
}

void OrderAccesses(const Call& call, AscendC::Reg::MemType earlier, AscendC::Reg::MemType later)
{
    using AscendC::Reg::MemType;
    Core& core = CoreInFunction(call);
    FunctionState& function = core.Extension<FunctionState>();
    const auto orders = [&](MemType first, MemType second) {
        return (earlier == first || earlier == MemType::VEC_ALL) && (later == second || later == MemType::VEC_ALL);
    };
    if (orders(MemType::VEC_STORE, MemType::VEC_LOAD)) {
        function.storeThenLoad = function.serial;
    }
    if (orders(MemType::VEC_STORE, MemType::VEC_STORE)) {
        function.storeThenStore = function.serial;
    }
    if (orders(MemType::VEC_LOAD, MemType::VEC_STORE)) {
        function.loadThenStore = function.serial;
    }
    if (core.timeline != nullptr) {
        EndStretch(core, function);
        function.time.elapsed += core.timeline->costs.vector_latency;
    }
}

void DumpLanes(const Call& call, const Operand& src, uint32_t description, uint32_t count)
{
    Instruction instruction(call, Opcode::Store, src);
    instruction.core.RequireRange("dump_size", count, 0, LanesOf(src));
    const Values values = instruction.Read(src, count, LanesOf(src));
    uint8_t unwritten[kVectorBytes];
    for (uint32_t lane = 0; lane < count; ++lane) {
        unwritten[lane] = values.IsUnwritten(lane);
    }
    PrintDump(src.type, "REG", description, count, count, values.bytes, unwritten);
}

int64_t SqueezedBytes(const Call& call)
{
    Core& core = Enter(call);
    const FunctionState& function = core.Extension<FunctionState>();
    if (function.squeezeIsUnknown && core.dry) {
        NoteDataRead(core, DType::I64);
    } else if (function.squeezeIsUnknown) {
        core.Breach(Rule::Unwritten,
                    "the count comes from a Squeeze whose mask depends on data that was never written");
    }
    return function.squeezedBytes;
}

void ClearSqueezedBytes(const Call& call)
{
    FunctionState& function = (IsInFunction() ? *runningCore : Enter(call)).Extension<FunctionState>();
    function.squeezedBytes = 0;
    function.squeezeIsUnknown = false;
}

}  // namespace opreg::host::reg
