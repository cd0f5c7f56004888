// Makes a kernel's crash a fault of its launch, so that the process that launched it lives on.
#pragma once

#include <signal.h>

#include "state.h"

namespace opreg::host {

// What setjmp gives for CoreState::exit after a crash.
constexpr int kCrashed = 2;

// While one lives, this thread's core leaves by longjmp if the processor stops it. The process's own handlers keep
// every other signal, and are back in place when the last one ends.
class CrashGuard {
public:
    explicit CrashGuard(CoreState& state);
    CrashGuard(const CrashGuard&) = delete;
    ~CrashGuard();

private:
    stack_t previousStack_;
};

[[noreturn]] void ReportCrash(Core& core);

}  // namespace opreg::host
