// A core's faults, counters and scalar accesses.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <utility>

#include "device_rules.h"
#include "dry_run.h"
#include "launched.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

const char* const kRules[] = {"capacity", "bounds", "alignment",   "unwritten", "hazard",
                              "deadlock", "race",   "unsupported", "usage",     "overlap",
                              "cache",    "state"};

std::string FormatList(const char* format, va_list arguments)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    return text;
}

[[noreturn]] void Stop(Core& core, Rule rule, const char* format, va_list arguments)
{
    CoreState& state = *core.state;
    {
        const std::string text = FinalFaultText(*state.launch, *state.record, state.call, rule, FormatList(format, arguments));
        Lock lock(state.launch->lock);
        state.record->fault.assign(text.begin(), text.end());
        state.launch->stopping = true;
    }
    longjmp(state.exit, 1);
}

void WarnOnce(Core& core, Rule rule, const char* format, va_list arguments)
{
    CoreState& state = *core.state;
    if (!HasWarned(*state.record, state.call.site, rule)) {
        AddWarning(*state.record, state.call, rule, FormatList(format, arguments));
    }
}

void StopUnlessWaived(Core& core, Rule rule, const char* format, va_list arguments)
{
    CoreState& state = *core.state;
    if (!Waive(*state.launch, rule, state.call.site)) {
        Stop(core, rule, format, arguments);
    }
    if (!HasWarned(*state.record, state.call.site, rule)) {
        BreachText(*state.launch, state.record->index, state.call, rule, FormatList(format, arguments));
    }
}

// A fault in host code, which has no launch to leave.
struct OutsideKernel : std::exception {
    OutsideKernel(const Call& call, const std::string& detail)
        : text(Format("%s:%d: %s: %s", call.site.file, call.site.line, call.name, detail.c_str())) {}
    const char* what() const noexcept override { return text.c_str(); }
    std::string text;
};

// In a mixed kernel, the cube core has no UB, and its accesses there do nothing.
bool ReachesScalar(Core& core, const Ref& tensor)
{
    if (tensor.memory != Memory::GM && tensor.memory != Memory::UB && tensor.memory != Memory::MAX) {
        core.Fault(Rule::Unsupported, "the scalar unit cannot reach %s", NameOf(tensor.memory));
    }
    core.CountWork(PIPE_S, 1);
    return tensor.memory != Memory::UB || core.Runs(AscendC::AIV);
}

// Takes the core's HeldValue out of the sight of Enter, if this access belongs to the same statement.
HeldValue TakeHeldValue(const Call& call, const Ref& tensor)
{
    constexpr uint32_t kMostReads = 8;  // more are a loop
    if (runningCore == nullptr || runningCore->state->held.taint == 0) {
        return {};
    }
    HeldValue& held = runningCore->state->held;
    const bool sameLine = held.call.site.line == call.site.line && held.call.site.file == call.site.file;
    return sameLine && tensor.memory == Memory::UB && held.reads < kMostReads ? std::exchange(held, {}) : HeldValue{};
}

}  // namespace

__thread Core* runningCore = nullptr;

std::string Format(const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    std::string text = FormatList(format, arguments);
    va_end(arguments);
    return text;
}

std::string Describe(const CoreRecord& core)
{
    return Format("%s core %u", core.type == AscendC::AIC ? "cube" : "vector", core.number);
}

std::string Describe(const TaintOrigin& origin)
{
    return Format(origin.overwrote ? "the last 8 KiB of UB, which %s at %s:%d overwrote with its temporary data"
                                   : "local memory that was never written, first read by %s at %s:%d",
                  origin.name, origin.site.file, origin.site.line);
}

std::string FaultText(const CoreRecord& core, const Call& call, Rule rule, const std::string& detail)
{
    return Format("%s:%d: %s: [%s] %s: %s", call.site.file, call.site.line, Describe(core).c_str(),
                  NameOf(rule), call.name, detail.c_str());
}

const char* NameOf(Rule rule) { return kRules[static_cast<int>(rule)]; }
int RuleCount() { return std::size(kRules); }

const char* NameOf(DType type)
{
    static const char* const kNames[] = {"bool", "int4b_t", "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t",
                                         "uint32_t", "int64_t", "uint64_t", "half", "bfloat16_t", "float", "double",
                                         "fp8_e4m3fn_t", "fp8_e5m2_t", "hifloat8_t", "fp8_e8m0_t", "fp4x2_e2m1_t",
                                         "fp4x2_e1m2_t", "this type"};
    return kNames[static_cast<int>(type)];
}

int BitsIn(DType type)
{
    static const uint8_t kBits[] = {8, 4, 8, 8, 16, 16, 32, 32, 64, 64, 16, 16, 32, 64, 8, 8, 8, 8, 4, 4, 8};
    return kBits[static_cast<int>(type)];
}

const char* NameOf(Memory memory)
{
    static const char* const kNames[] = {"GM", "UB", "L1", "L0A", "L0B", "L0C", "BT", "FB", "no memory"};
    return kNames[static_cast<int>(memory)];
}

const char* NameOf(pipe_t pipe)
{
    static const char* const kNames[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"};
    return kNames[pipe];
}

uint32_t CapacityOf(const Soc& soc, Memory memory)
{
    const uint32_t sizes[] = {0, soc.ub, soc.l1, soc.l0a, soc.l0b, soc.l0c, soc.bias, soc.fixbuf, 0};
    return sizes[static_cast<int>(memory)];
}

void RequireNoHeldValue(Core& core)
{
    CoreState& state = *core.state;
    const HeldValue held = std::exchange(state.held, {});
    const Call last = std::exchange(state.call, held.call);
    core.RequireWritten(held.taint, "the value");
    state.call = last;
}

Core& Enter(const Call& call, const void* stack)
{
    if (runningCore == nullptr) {
        throw OutsideKernel(call, "is called outside a kernel");
    }
    CoreState& state = *runningCore->state;
    if (state.held.taint != 0) {
        RequireNoHeldValue(*runningCore);
    }
    if (state.scopes == 0) {
        state.call = call;
    }
    ++state.instruction;
    state.scratchUsed = 0;
    if (reinterpret_cast<uintptr_t>(stack) < state.conduct.stackFloor && state.scopes == 0) {
        CheckStack(*runningCore, reinterpret_cast<uintptr_t>(stack));
    }
    return *runningCore;
}

void OpenScope(const Call& call) { ++Enter(call).state->scopes; }
void CloseScope() { --runningCore->state->scopes; }

int32_t SwapCoreType(int32_t coreType)
{
    const int32_t previous = runningCore->state->actingAs;
    runningCore->state->actingAs = coreType;
    return previous;
}

void Fail(const Call& call, Rule rule, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (runningCore == nullptr) {
        throw OutsideKernel(call, FormatList(format, arguments));
    }
    Stop(Enter(call), rule, format, arguments);
}

void Core::Fault(Rule rule, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Stop(*this, rule, format, arguments);
}

void Breach(const Call& call, Rule rule, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    StopUnlessWaived(Enter(call), rule, format, arguments);
    va_end(arguments);
}

void Core::Breach(Rule rule, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    StopUnlessWaived(*this, rule, format, arguments);
    va_end(arguments);
}

void Core::BreachIf(bool canGoOn, Rule rule, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (canGoOn ? StopUnlessWaived : Stop)(*this, rule, format, arguments);
    va_end(arguments);
}

void Warn(const Call& call, Rule rule, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    WarnOnce(Enter(call), rule, format, arguments);
    va_end(arguments);
}

void Core::Warn(Rule rule, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    WarnOnce(*this, rule, format, arguments);
    va_end(arguments);
}

const Soc& Core::soc() const { return *state->soc; }

bool Core::Runs(int32_t coreType)
{
    const BlockShape shape = state->launch->request.shape;
    if (state->actingAs != coreType && (coreType == AscendC::AIC ? shape.cubes : shape.vectors) == 0) {
        const char* name = coreType == AscendC::AIC ? "cube" : "vector";
        Fault(Rule::Unsupported, "needs a %s core, and this kernel has none; declare it __%s__ or __mix__(1, 2)", name, name);
    }
    return state->actingAs == coreType;
}

void Core::RequireLocal(const Ref& tensor, Memory memory, const char* operand, int64_t alignment)
{
    if (tensor.memory == Memory::MAX) {
        Fault(Rule::Usage, "%s was never given a buffer", operand);
    }
    if (tensor.memory != memory) {
        Fault(Rule::Unsupported, "%s must lie in %s, not in %s", operand, NameOf(memory), NameOf(tensor.memory));
    }
    if (tensor.address % alignment != 0) {
        BreachIf(tensor.address % SizeOf(tensor.type) == 0, Rule::Alignment,
                 "%s starts at %s address %lu, which is not a multiple of %ld bytes", operand, NameOf(memory),
                 tensor.address, alignment);
    }
}

void Core::RequireType(DType type, std::initializer_list<DType> supported)
{
    char names[256] = "";
    for (const DType candidate : supported) {
        if (candidate == type) {
            return;
        }
    }
    for (const DType candidate : supported) {
        strcat(strcat(names, names[0] != 0 ? ", " : ""), NameOf(candidate));
    }
    Fault(Rule::Unsupported, "does not take %s on %s; it takes %s", NameOf(type), soc().name, names);
}

void Core::RequireRange(const char* parameter, int64_t value, int64_t least, int64_t most)
{
    if (value < least || value > most) {
        Fault(Rule::Usage, "%s is %ld; it must be from %ld to %ld", parameter, value, least, most);
    }
}

uint8_t* Core::Scratch(size_t bytes)
{
    if (state->scratchUsed == state->scratch.size()) {
        state->scratch.emplace_back();
    }
    std::vector<uint64_t>& words = state->scratch[state->scratchUsed++];
    if (words.size() * 8 < bytes + 64) {
        words.resize(bytes / 8 + 9);
    }
    return reinterpret_cast<uint8_t*>(RoundUp(reinterpret_cast<intptr_t>(words.data()), 64));
}

uint8_t* Core::ExtensionBytes(const void* key, size_t bytes)
{
    for (auto& [known, words] : state->extensions) {
        if (known == key) {
            return reinterpret_cast<uint8_t*>(words.data());
        }
    }
    return reinterpret_cast<uint8_t*>(state->extensions.emplace_back(key, bytes / 8 + 1).second.data());
}

void Core::CountBytes(Memory from, Memory to, int64_t bytes)
{
    state->record->counts.bytes[static_cast<int>(from)][static_cast<int>(to)] += bytes;
}

void Core::CountWork(pipe_t pipe, int64_t work, Effort effort)
{
    if (timeline != nullptr) {
        timeline->AddWork(pipe, work, effort);
        if (dry && timeline->hasFailed) {
            Fault(Rule::Unsupported, "ends the dry run, as its timeline cannot be kept; the estimate's `failure` says why");
        }
    }
    Counts& counts = state->record->counts;
    counts.work[pipe] += work;
    counts.instructions += pipe != PIPE_S && state->countedInstruction != state->instruction;
    state->countedInstruction = state->instruction;
}

Ref DescribeLocal(const AscendC::TBuffAddr& address, DType type)
{
    if (address.logicPos > static_cast<uint8_t>(AscendC::TPosition::MAX)) {
        return {0, 0, Memory::MAX, type};
    }
    // Buffers are whole blocks, so the rest of a tensor's last block is its own.
    const uint64_t end = address.dataLen == 0 ? address.bufferAddr : RoundUp(uint64_t{address.bufferAddr} + address.dataLen, kBlockBytes);
    const Memory memory = GetPhyType(AscendC::TPosition(address.logicPos));
    return {address.bufferAddr, end - address.bufferAddr, memory == Memory::GM ? Memory::MAX : memory, type};
}

void ReadScalar(const Call& call, const Ref& tensor, int64_t offset, void* value, uint32_t bytes)
{
    const HeldValue held = TakeHeldValue(call, tensor);
    Core& core = Enter(call);
    if (!ReachesScalar(core, tensor)) {
        memset(value, 0, bytes);
        return;
    }
    if (tensor.memory == Memory::GM && core.state->flushed) {
        PollGlobal(core, tensor, offset, value, bytes);
    } else {
        memcpy(value, core.Read(PIPE_S, tensor, {offset, bytes}), bytes);
        if (core.dry && !Holds(core, tensor, {offset, bytes})) {
            memset(value, 0, bytes);
            NoteDataRead(core, tensor.type);
        }
    }
    if (const Taint taint = held.taint != 0 ? held.taint : core.TaintOf(tensor, {offset, bytes})) {
        core.state->held = {taint, held.reads + 1, core.state->call};
    }
}

void WriteScalar(const Call& call, const Ref& tensor, int64_t offset, const void* value, uint32_t bytes)
{
    const HeldValue held = TakeHeldValue(call, tensor);
    Core& core = Enter(call);
    if (ReachesScalar(core, tensor)) {
        memcpy(core.Write(PIPE_S, tensor, {offset, bytes}), value, bytes);
    }
    if (held.taint != 0) {
        core.SetTaint(tensor, {offset, bytes}, held.taint);
        Report(core, rules::kStoredPadding, "follows a GetValue of unwritten data on this line, so its element counts as unwritten too; "
                                            "leave the padding out of the loop");
    }
}

void* ExposeScalar(const Call& call, const Ref& tensor, int64_t offset, uint32_t bytes)
{
    Core& core = Enter(call);
    ReachesScalar(core, tensor);
    if (core.dry && tensor.memory == Memory::GM && !Holds(core, tensor, {offset, bytes})) {
        NoteDataRead(core, tensor.type);
    }
    return tensor.memory == Memory::GM ? const_cast<uint8_t*>(core.Read(PIPE_S, tensor, {offset, bytes}))
                                       : core.Write(PIPE_S, tensor, {offset, bytes});
}

uint64_t ExposeLocal(const Ref& tensor)
{
    if (runningCore == nullptr || tensor.memory == Memory::MAX) {
        return 0;
    }
    const int64_t room = int64_t{CapacityOf(runningCore->soc(), tensor.memory)} - int64_t(tensor.address);
    runningCore->SetTaint(tensor, {0, room < int64_t(tensor.limit) ? room : int64_t(tensor.limit)}, 0);
    return reinterpret_cast<uintptr_t>(runningCore->Data(tensor));
}

// For gdb_commands.py: where a local tensor of this thread's core lies, or 0. It changes nothing.
extern "C" OPREG_API uintptr_t opregHostLocalData(int position, uint32_t offset)
{
    const Ref tensor = DescribeLocal({0, offset, nullptr, static_cast<uint8_t>(position)}, DType{});
    if (runningCore == nullptr || tensor.memory == Memory::MAX) {
        return 0;
    }
    return reinterpret_cast<uintptr_t>(runningCore->Data(tensor));
}

}  // namespace opreg::host
