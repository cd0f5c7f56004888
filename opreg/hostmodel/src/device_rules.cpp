// Verdicts on the device's rules, and the rules that concern a kernel as a whole.
#include "device_rules.h"

#include <stdarg.h>
#include <stdio.h>

#include "launched.h"

namespace opreg::host {

void Report(Core& core, const DeviceRule& rule, const char* format, ...)
{
    if (rule.verdict == Verdict::Warning && HasWarned(*core.state->record, core.state->call.site, rule.name)) {
        return;
    }
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (rule.verdict == Verdict::Warning) {
        core.Warn(rule.name, "%s", text);
    } else {
        core.Breach(rule.name, "%s", text);
    }
}

void RequireWithin(Core& core, const DeviceRule& rule, const char* parameter, int64_t value, int64_t least,
                   int64_t most)
{
    if (value < least || value > most) {
        Report(core, rule, "%s is %ld; it must be from %ld to %ld", parameter, value, least, most);
    }
}

// The host's frames are not the device's, so only twice the limit is certain to be too much.
void CheckStack(Core& core, uintptr_t frame)
{
    Conduct& conduct = core.state->conduct;
    const uint64_t used = conduct.stackTop - frame;
    const bool certain = used > 2 * kDeviceStackBytes;
    conduct.stackFloor = certain ? 0 : conduct.stackTop - 2 * kDeviceStackBytes;
    Report(core, certain ? rules::kStack : rules::kNearStack,
           "is called with %lu bytes on the host's stack, and a core's holds %lu; keep large arrays in a LocalTensor",
           used, kDeviceStackBytes);
}

void InitCoreState(Core& core)
{
    Registers& registers = core.registers;
    registers.atomic = Atomic::None;
    registers.maskCounts = false;
    registers.mask[0] = registers.mask[1] = ~0ull;
    if (core.soc().arch == kArch950) {
        registers.deqScale = 1;
        registers.control = kDefaultControl | (registers.control & kFloatsOverflow);
        registers.saturatesCasts = true;
        registers.loopsIn = registers.loopsOut = {};
    }
    core.state->conduct.initialised = true;
}

void CheckStateLeft(Core& core)
{
    CoreState& state = *core.state;
    const Conduct& conduct = state.conduct;
    const LaunchRequest& request = state.launch->request;
    if (state.pipe == nullptr && conduct.placedTensor.name != nullptr) {
        if (conduct.drainedAt != state.record->counts.instructions) {
            Report(core, rules::kNoLastBarrier,
                   "is the last call of a kernel with no TPipe, which may end while its pipes work; "
                   "end it with PipeBarrier<PIPE_ALL>");
        }
        if (!conduct.initialised) {
            state.call = conduct.placedTensor;
            Report(core, rules::kNoInitSocState,
                   "is in a kernel with no TPipe, which starts with the mask and the atomic mode "
                   "that the last kernel left; call InitSocState first");
        }
    }
    if (core.registers.atomic != Atomic::None) {
        state.call = conduct.atomicSetBy;
        Report(core, rules::kAtomicLeftOn,
               "leaves atomic mode on for the next kernel; call DisableDmaAtomic after the copy");
    }
    if (core.registers.maskCounts) {
        state.call = conduct.counterSetBy;
        Report(core, rules::kCounterLeftOn,
               "leaves counter mode on for the next kernel; call SetMaskNorm after its last use");
    }
    for (const CopyLoops* loops : {&core.registers.loopsIn, &core.registers.loopsOut}) {
        if (loops->IsOn()) {
            state.call = loops->setBy;
            Report(core, rules::kLoopsLeftOn,
                   "leaves loop mode on for the next kernel; call ResetLoopModePara after the copy");
        }
    }
    CheckEventsLeft(core);
    if (request.shape.cubes != 0 && request.shape.vectors != 0 && state.record->index == 0 &&
        request.blocks > core.soc().cubeCores) {
        state.call = {"the kernel", request.site};
        Report(core, rules::kMixedBlocks,
               "is mixed and has %u blocks; %s has %u cube cores, so launch at most that many", request.blocks,
               core.soc().name, core.soc().cubeCores);
    }
}

}  // namespace opreg::host
