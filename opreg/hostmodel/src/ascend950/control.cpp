// The register CTRL, and the locks that order a core's pipes.
#include "parts/ascend950/control.h"

#include <algorithm>

#include "device_rules.h"
#include "state.h"

namespace opreg::host {
namespace {

constexpr int kAtomicTypeAt = 6, kAtomicOperationAt = 9;
constexpr uint64_t kAtomicType = ControlBits<6, 8>(), kAtomicOperation = ControlBits<9, 10>();
constexpr uint64_t kNotModelled = ControlBits<45, 45>() | ControlBits<53, 53>();
// By their codes. The type 0 turns atomic mode off.
constexpr DType kAtomicTypes[] = {DType::Other, DType::F32, DType::F16, DType::I16, DType::I32, DType::I8, DType::BF16};
constexpr Atomic kAtomicOperations[] = {Atomic::Add, Atomic::Max, Atomic::Min};

constexpr int kMutexIds = 32, kKernelMutexIds = 28;

struct Mutexes {
    struct {
        Clock released;
        bool held, wasUsed;
        pipe_t pipe;  // of the last Lock
    } each[kMutexIds];
    uint32_t takenIds;
};

template <typename T, size_t count>
uint64_t CodeOf(const T (&table)[count], T value)
{
    return std::find(table, table + count, value) - table;
}

// Other calls set some of its fields too.
uint64_t ControlOf(const Registers& registers)
{
    uint64_t control = registers.control & ~(kAtomicType | kFloatsOverflow | kIntegersWrap);
    if (registers.atomic != Atomic::None) {
        control = (control & ~kAtomicOperation) | CodeOf(kAtomicTypes, registers.atomicType) << kAtomicTypeAt |
                  CodeOf(kAtomicOperations, registers.atomic) << kAtomicOperationAt;
    }
    return control | (registers.saturatesFloats ? 0 : kFloatsOverflow) | (registers.saturatesCasts ? 0 : kIntegersWrap);
}

}  // namespace

uint64_t ReadControl(const Call& call)
{
    return ControlOf(Enter(call).registers);
}

void WriteControl(const Call& call, uint64_t changed, uint64_t value)
{
    Core& core = Enter(call);
    Registers& registers = core.registers;
    const uint64_t control = (ControlOf(registers) & ~changed) | (value & changed);
    if ((control & kNotModelled) != 0) {
        core.Fault(Rule::Unsupported, "the host model has no effect for bit %d of CTRL", __builtin_ctzll(changed));
    }
    const uint64_t type = (control & kAtomicType) >> kAtomicTypeAt;
    const uint64_t operation = (control & kAtomicOperation) >> kAtomicOperationAt;
    core.RequireRange("the atomic type", type, 0, std::size(kAtomicTypes) - 1);
    core.RequireRange("the atomic operation", operation, 0, std::size(kAtomicOperations) - 1);
    if ((changed & kAtomicType) != 0) {
        core.state->conduct.atomicSetBy = core.state->call;
    }
    registers.atomic = type == 0 ? Atomic::None : kAtomicOperations[operation];
    registers.atomicType = type == 0 ? registers.atomicType : kAtomicTypes[type];
    registers.saturatesFloats = (control & kFloatsOverflow) == 0;
    registers.saturatesCasts = (control & kIntegersWrap) == 0;
    registers.control = (registers.control & ~changed) | (value & changed);
}

void ResetControl(const Call& call, uint64_t changed)
{
    WriteControl(call, changed, kDefaultControl);
}

void LockMutex(const Call& call, pipe_t pipe, int id)
{
    Core& core = Enter(call);
    core.RequireRange("the id", id, 0, kMutexIds - 1);
    core.RequireRange("the pipe", pipe, 0, kPipes - 1);
    if (!core.state->HasPipe(pipe)) {
        return;
    }
    auto& mutex = core.Extension<Mutexes>().each[id];
    if (mutex.held) {
        Report(core, rules::kMutexPairs, "%s still holds mutex %d; unlock it first", NameOf(mutex.pipe), id);
    }
    // A pipe does not wait for itself.
    if (mutex.wasUsed && mutex.pipe != pipe) {
        core.state->Acquire(pipe, mutex.released);
    }
    mutex.held = true;
    mutex.pipe = pipe;
}

void UnlockMutex(const Call& call, pipe_t pipe, int id)
{
    Core& core = Enter(call);
    core.RequireRange("the id", id, 0, kMutexIds - 1);
    core.RequireRange("the pipe", pipe, 0, kPipes - 1);
    if (!core.state->HasPipe(pipe)) {
        return;
    }
    auto& mutex = core.Extension<Mutexes>().each[id];
    if (!mutex.held || mutex.pipe != pipe) {
        Report(core, rules::kMutexPairs, "%s does not hold mutex %d; lock it on the same pipe first", NameOf(pipe), id);
    }
    mutex = {core.state->Release(pipe), false, true, pipe};
}

int TakeMutexId(const Call& call)
{
    Core& core = Enter(call);
    uint32_t& taken = core.Extension<Mutexes>().takenIds;
    const int id = __builtin_ctz(~taken);
    if (id >= kKernelMutexIds) {
        core.Fault(Rule::Capacity, "all %d ids are taken; call ReleaseMutexID first", kKernelMutexIds);
    }
    taken |= 1u << id;
    return id;
}

void ReturnMutexId(const Call& call, int id)
{
    Core& core = Enter(call);
    core.RequireRange("the id", id, 0, kKernelMutexIds - 1);
    core.Extension<Mutexes>().takenIds &= ~(1u << id);
}

}  // namespace opreg::host
