// The core's identity, scalar atomics, and printing.
#include "model/system.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "device_rules.h"
#include "launched.h"
#include "model/debug.h"
#include "parts/extras/tracing.h"

namespace opreg::host {

Identity WhoAmI(const Call& call)
{
    const CoreState& state = *Enter(call).state;
    const CoreRecord& record = *state.record;
    return {record.number, record.subBlock, record.type == AscendC::AIV ? state.launch->request.shape.vectors : 1};
}

int64_t WorkSoFar(const Call& call)
{
    int64_t total = 0;
    for (const uint64_t work : Enter(call).state->record->counts.work) {
        total += work;
    }
    return total;
}

uint8_t*& SystemWorkspace(const Call& call) { return Enter(call).registers.workspace; }

uint8_t* UserWorkspace(const Call& call, uint8_t* given)
{
    Core& core = Enter(call);
    // An operator that asks for no workspace may still ask where it starts. Only using that address is a fault.
    const bool hasNone = given == nullptr || given == reinterpret_cast<uint8_t*>(AscendC::RESERVED_WORKSPACE);
    if (core.registers.workspace == nullptr && hasNone) {
        return reinterpret_cast<uint8_t*>(AscendC::RESERVED_WORKSPACE);
    }
    if (core.registers.workspace == nullptr) {
        Report(core, rules::kUserWorkspace, "ignores its argument on a device, and no system workspace is set; "
                                            "call SetSysWorkspaceForce(workspace) first");
        return given + AscendC::RESERVED_WORKSPACE;
    }
    return core.registers.workspace + AscendC::RESERVED_WORKSPACE;
}

// The model passes Matmul's messages by itself, so nothing is written.
void ClearSystemWorkspace(const Call& call, const uint8_t* workspace)
{
    Core& core = Enter(call);
    if (workspace == nullptr) {
        core.Fault(Rule::Bounds, "is given a null workspace");
    }
    core.state->conduct.clearedMessages = true;
}

// CANN 8.5 does all this only for a kernel that registers a Matmul in its own body. 9.x sets and skips for any.
void* EnterMarkedWorkspace(const Call& call, const void* workspace, bool registersMatmul)
{
    if (workspace == nullptr) {
        return nullptr;
    }
    Core& core = Enter(call);
    core.registers.workspace = static_cast<uint8_t*>(const_cast<void*>(workspace));
    core.state->conduct.clearedMessages = registersMatmul;
    return core.registers.workspace + AscendC::RESERVED_WORKSPACE;
}

void ResetRegisters(const Call& call) { InitCoreState(Enter(call)); }

bool& Saturates(const Call& call, AscendC::SaturationMode mode)
{
    Registers& registers = Enter(call).registers;
    return mode == AscendC::SaturationMode::FLOAT ? registers.saturatesFloats : registers.saturatesCasts;
}

Bits ConvertScalar(Bits value, DType from, DType to, RoundMode mode)
{
    Bits result = 0;
    Convert(&result, to, &value, from, 1, mode);
    return result;
}

Bits UpdateScalar(const Call& call, ScalarAtomic operation, const Ref& address, Bits value, Bits expected)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    Core& core = Enter(call);
    if (core.soc().arch != kArch950) {
        core.Fault(Rule::Unsupported, "does not exist on %s; use SetAtomicAdd with a copy", core.soc().name);
    }
    core.RequireType(address.type, {DType::I32, DType::U32, DType::I64, DType::U64, DType::F32});
    const int64_t size = SizeOf(address.type);
    uint8_t* target = TouchGlobal(core, PIPE_S, address, {0, size}, Access::Atomic);
    core.CountWork(PIPE_S, 1);
    Lock lock(mutex);
    Bits old = 0;
    memcpy(&old, target, size);
    if (operation == ScalarAtomic::Exchange || (operation == ScalarAtomic::CompareAndSwap && old == expected)) {
        memcpy(target, &value, size);
    } else if (operation != ScalarAtomic::CompareAndSwap) {
        const Atomic combine = operation == ScalarAtomic::Add ? Atomic::Add : operation == ScalarAtomic::Max ? Atomic::Max : Atomic::Min;
        CombineAtomically(combine, address.type, target, reinterpret_cast<const uint8_t*>(&value), size);
    }
    return old;
}

int Print(const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char* text = nullptr;
    const int length = runningCore != nullptr ? vasprintf(&text, format, arguments) : vprintf(format, arguments);
    va_end(arguments);
    if (runningCore != nullptr && length >= 0) {
        std::vector<char>& printed = runningCore->state->record->printed;
        printed.insert(printed.end(), text, text + length);
        free(text);
    }
    return length;
}

Ref TensorAt(const Call& call, uint64_t address, DType type, Memory memory)
{
    Core& core = Enter(call);
    Ref tensor{address, address, Memory::GM, type};
    for (int index = 1; index < kMemories; ++index) {
        const auto& local = core.state->memories[index];
        if (local.ready && address - reinterpret_cast<uintptr_t>(local.data) < CapacityOf(core.soc(), Memory(index))) {
            tensor = core.LocalAt(address, type);
        }
    }
    if (memory != Memory::MAX && memory != tensor.memory) {
        core.Fault(Rule::Usage, "takes an address in %s, and this one is in %s", NameOf(memory), NameOf(tensor.memory));
    }
    return tensor;
}

void Dump(const Call& call, const Ref& tensor, uint32_t description, uint32_t count, uint32_t rowLength)
{
    Core& core = Enter(call);
    const int64_t bits = BitsIn(tensor.type);
    core.state->Drain();
    core.state->conduct.bypassesCache = tensor.memory == Memory::GM && count != 0;
    const uint8_t* data = core.Read(PIPE_S, tensor, {0, CeilDiv(count * bits, 8)});
    uint8_t* unwritten = core.Scratch(count);
    for (uint32_t i = 0; i < count; ++i) {
        unwritten[i] = tensor.memory != Memory::GM && core.TaintOf(tensor, {i * bits / 8, SizeOf(tensor.type)}) != 0;
    }
    const char* position = tensor.memory == Memory::BIAS ? "BIAS" : tensor.memory == Memory::FIXBUF ? "FIXBUF" : NameOf(tensor.memory);
    PrintDump(tensor.type, position, description, count, rowLength, data, unwritten);
}

void PrintDump(DType type, const char* position, uint32_t description, uint32_t count, uint32_t rowLength,
               const uint8_t* data, const uint8_t* unwritten)
{
    const int64_t bits = BitsIn(type);
    // Scripts read this line, so it has a device's names: float16 for half, and uint64 for uint64_t.
    const char* name = type == DType::F16 ? "float16" : type == DType::F32 ? "float32" : NameOf(type);
    const char* suffix = strstr(name, "_t");
    Print("DumpTensor: desc=%u, data_type=%.*s, position=%s, dump_size=%u\n", description,
          int(suffix != nullptr ? suffix - name : strlen(name)), name, position, count);
    rowLength = rowLength != 0 ? rowLength : count;
    for (uint32_t i = 0; i < count; ++i) {
        Bits raw = 0;
        memcpy(&raw, data + i * bits / 8, SizeOf(type));
        raw >>= i * bits % 8;
        Print(i % rowLength == 0 ? "[" : ", ");
        if (unwritten[i] != 0) {
            Print("unwritten");
        } else if (IsFloat(type)) {
            Print("%g", FromBits<float>(ConvertScalar(raw, type, DType::F32, RoundMode::CAST_RINT)));
        } else {
            Print(type == DType::U64 ? "%lu" : "%ld", ConvertScalar(raw, type, DType::I64, RoundMode::CAST_RINT));
        }
        Print(i % rowLength == rowLength - 1 || i == count - 1 ? "]\n" : "");
    }
}

}  // namespace opreg::host
