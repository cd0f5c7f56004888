#include "dry_run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <algorithm>
#include <set>

#include "launched.h"
#include "timing/recorder.h"

namespace opreg::host {
namespace {

constexpr uint64_t kMostHeldBytes = 4 << 20;

struct DryRun {
    bool on = false;
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;  // guards the rest
    std::map<void*, uint64_t> hollow;
    std::set<uint64_t> held;
};

// Never destroyed, as a program's own destructors may still call ACL.
DryRun& TheDryRun()
{
    static DryRun& run = *new DryRun;
    return run;
}

const Allocation* AllocationAt(Core& core, uint64_t address)
{
    const std::vector<Allocation>& all = core.state->record->traffic;
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const Allocation& each) { return address - each.address < each.bytes; });
    return found != all.end() ? &*found : nullptr;
}

// Host code may read a status that the kernel leaves in a small buffer. What the dry run lacks arrives as zeros.
void StoreHeld(Core& core, const Ref& dst, const Span& to, const Ref& src, const Span& from)
{
    const Allocation* target = AllocationAt(core, dst.address + to.offset);
    if (target == nullptr || IsHollow(target->bytes) || core.registers.atomic != Atomic::None) {
        return;
    }
    const LocalMemory& ub = core.state->Local(Memory::UB);
    for (int64_t row = 0; row < to.count; ++row) {
        uint8_t* first = core.Data(dst) + to.offset + row * to.stride;
        const uint32_t begin = src.address + from.offset + row * from.stride, end = begin + to.bytes;
        const uint32_t held = ub.Find(begin, end, true) - begin;
        memcpy(first, ub.data + begin, held);
        memset(first + held, 0, to.bytes - held);
    }
}

}  // namespace

bool IsDryRun()
{
    return TheDryRun().on;
}

std::string StartDryRunFromEnvironment()
{
    const char* text = getenv("OPREG_DRY_RUN");
    const std::string value = text != nullptr ? text : "";
    if (value == "1") {
        TheDryRun().on = true;
        fputs("opreg: this is a dry run, so the kernels compute nothing\n", stderr);
    }
    return value == "1" || value == "0" || value.empty() ? "" : "OPREG_DRY_RUN must be 1 or 0";
}

bool IsHollow(uint64_t bytes)
{
    return IsDryRun() && bytes > kMostHeldBytes;
}

void* MapHollow(uint64_t bytes)
{
    void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address == MAP_FAILED) {
        return nullptr;
    }
    Lock lock(TheDryRun().lock);
    TheDryRun().hollow[address] = bytes;
    return address;
}

bool UnmapHollow(void* address)
{
    Lock lock(TheDryRun().lock);
    const auto found = TheDryRun().hollow.extract(address);
    return found && munmap(address, found.mapped()) == 0;
}

void SetHeld(const void* address, bool held)
{
    DryRun& run = TheDryRun();
    Lock lock(run.lock);
    if (!held) {
        run.held.erase(reinterpret_cast<uintptr_t>(address));
    } else if (run.on) {
        run.held.insert(reinterpret_cast<uintptr_t>(address));
    }
}

void FindHeld(Launched& launch)
{
    Lock lock(TheDryRun().lock);
    for (Allocation& allocation : launch.allocations) {
        allocation.held =
            allocation.constant || (TheDryRun().held.count(allocation.address) != 0 && !IsHollow(allocation.bytes));
    }
}

void ForgetWritten(const Launched& launch)
{
    for (const Allocation& allocation : launch.allocations) {
        if (allocation.written != 0) {
            SetHeld(reinterpret_cast<void*>(allocation.address), false);
        }
    }
}

bool Holds(Core& core, const Ref& tensor, const Span& span)
{
    const uint64_t first = tensor.address + span.offset;
    if (tensor.memory == Memory::UB) {
        const uint32_t end = first + (span.count - 1) * span.stride + span.bytes;
        return core.state->Local(Memory::UB).Find(first, end, true) == end;
    }
    const Allocation* allocation = tensor.memory == Memory::GM ? AllocationAt(core, first) : nullptr;
    return allocation != nullptr && allocation->held && allocation->written == 0;
}

void MoveHeld(Core& core, const Ref& dst, const Span& to, const Ref& src, const Span& from)
{
    if (dst.memory == Memory::GM && src.memory == Memory::UB) {
        return StoreHeld(core, dst, to, src, from);
    }
    if (dst.memory != Memory::UB || src.memory != Memory::GM || !Holds(core, src, from)) {
        return;
    }
    for (int64_t row = 0; row < to.count; ++row) {
        const int64_t at = to.offset + row * to.stride;
        memcpy(core.Data(dst) + at, core.Data(src) + from.offset + row * from.stride, to.bytes);
        core.state->Local(Memory::UB).Mark(dst.address + at, dst.address + at + to.bytes, false);
    }
}

void NoteDataRead(Core& core, DType type)
{
    core.Warn(Rule::Unwritten,
              "reads the kernel's data, and a dry run has none, so the value is made up; if it steers the kernel, "
              "what follows may differ from a real run");
    if (core.timeline != nullptr) {
        core.timeline->Note(IsFloat(type) ? timing::Doubt::ReadsNumber : timing::Doubt::ReadsInteger);
    }
}

}  // namespace opreg::host

extern "C" OPREG_API void opregHostDryRun(int on)
{
    opreg::host::TheDryRun().on = on != 0;
}
