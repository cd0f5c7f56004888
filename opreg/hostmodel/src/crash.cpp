#include "crash.h"

#include <stdio.h>

#include "launched.h"

namespace opreg::host {
namespace {

// A kernel that has overflowed its stack leaves the handler no room there.
constexpr size_t kHandlerStackBytes = 128 << 10;

struct Crash {
    int number;
    const char* name;
    Rule rule;
    const char* cause;
    struct sigaction previous;
};

// Not SIGABRT: the C library raises it with its own locks held.
Crash crashes[] = {
    {SIGSEGV, "SIGSEGV", Rule::Bounds, "a bad raw pointer or too deep a stack", {}},
    {SIGBUS, "SIGBUS", Rule::Bounds, "a bad raw pointer", {}},
    {SIGFPE, "SIGFPE", Rule::Usage, "an integer division by zero", {}},
    {SIGILL, "SIGILL", Rule::Usage, "a trap or a missing return", {}},
    {SIGTRAP, "SIGTRAP", Rule::Usage, "a trap or a missing return", {}},
};
pthread_mutex_t guardLock = PTHREAD_MUTEX_INITIALIZER;
size_t guards = 0;

const Crash& CrashOf(int number)
{
    const Crash* crash = crashes;
    while (crash->number != number) {
        ++crash;
    }
    return *crash;
}

void OnSignal(int number, siginfo_t* info, void*)
{
    const bool sent = info->si_code <= 0;
    if (runningCore != nullptr && !sent) {
        CoreState& state = *runningCore->state;
        state.crashSignal = number;
        state.crashAddress = reinterpret_cast<uintptr_t>(info->si_addr);
        longjmp(state.exit, kCrashed);
    }
    // A faulting instruction runs again on return, and then meets the handler that the process had.
    sigaction(number, &CrashOf(number).previous, nullptr);
    if (sent || number == SIGTRAP) {
        raise(number);
    }
}

}  // namespace

CrashGuard::CrashGuard(CoreState& state)
{
    state.handlerStack.resize(kHandlerStackBytes);
    stack_t stack{};
    stack.ss_sp = state.handlerStack.data();
    stack.ss_size = state.handlerStack.size();
    sigaltstack(&stack, &previousStack_);

    struct sigaction action {};
    action.sa_sigaction = OnSignal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;  // longjmp would leave a deferred signal blocked
    Lock lock(guardLock);
    if (guards++ == 0) {
        for (Crash& crash : crashes) {
            sigaction(crash.number, &action, &crash.previous);
        }
    }
}

CrashGuard::~CrashGuard()
{
    sigaltstack(&previousStack_, nullptr);
    Lock lock(guardLock);
    if (--guards == 0) {
        for (const Crash& crash : crashes) {
            sigaction(crash.number, &crash.previous, nullptr);
        }
    }
}

void ReportCrash(Core& core)
{
    CoreState& state = *core.state;
    const Crash& crash = CrashOf(state.crashSignal);
    char address[40] = "";
    if (crash.rule == Rule::Bounds) {
        snprintf(address, sizeof address, " at address %#lx", state.crashAddress);
    }
    state.call.name = "the kernel";
    core.Fault(crash.rule, "crashed with %s%s, after this line and before it next called an interface; look for %s",
               crash.name, address, crash.cause);
}

}  // namespace opreg::host
