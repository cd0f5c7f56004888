// Says which of an operator's host functions was running, if the process crashes in one.
#ifndef OPREG_OP_HOST_CRASH_NOTE_H
#define OPREG_OP_HOST_CRASH_NOTE_H

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <vector>

#pragma GCC visibility push(hidden)

namespace opreg {

// While one lives, a crash of its thread prints it. The signal then goes to the handler that the process had.
class CrashNote {
public:
    // `unread` names the inputs whose values the function is not given.
    CrashNote(const char* function, const char* type, const std::vector<const char*>& unread)
        : function_(function), type_(type), unread_(unread)
    {
        static const Handlers handlers;
        current_ = this;
    }
    ~CrashNote() { current_ = nullptr; }
    CrashNote(const CrashNote&) = delete;
    CrashNote& operator=(const CrashNote&) = delete;

private:
    static constexpr int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    static constexpr unsigned long NEAR_NULL = 1UL << 20;

    // They are set once, so that a call costs no system call, and taken back when the library is unloaded.
    struct Handlers {
        Handlers()
        {
            struct sigaction action = {};
            action.sa_sigaction = OnSignal;
            action.sa_flags = SA_SIGINFO | SA_ONSTACK;
            for (int number : SIGNALS) {
                sigaction(number, &action, &previous_[number]);
            }
        }
        ~Handlers()
        {
            for (int number : SIGNALS) {
                struct sigaction action = {};
                if (sigaction(number, nullptr, &action) == 0 && action.sa_sigaction == OnSignal) {
                    sigaction(number, &previous_[number], nullptr);
                }
            }
        }
    };

    static void Write(const char* text)
    {
        [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text, strlen(text));
    }

    static void OnSignal(int number, siginfo_t* info, void*)
    {
        if (current_ != nullptr) {
            current_->Print(number == SIGSEGV && reinterpret_cast<unsigned long>(info->si_addr) < NEAR_NULL);
        }
        // A faulting instruction runs again on return. A signal that was sent must be sent again.
        sigaction(number, &previous_[number], nullptr);
        if (info->si_code <= 0) {
            raise(number);
        }
    }

    void Print(bool readNull) const
    {
        for (const char* text : {"the ", function_, " of ", type_, " crashed"}) {
            Write(text);
        }
        if (readNull && !unread_.empty()) {
            Write(" on a null pointer. GetData() is null for the input ");
            for (size_t index = 0; index < unread_.size(); ++index) {
                Write(index == 0 ? "" : ", ");
                Write(unread_[index]);
            }
            Write(": to read an input's values, give it ValueDepend in the OpDef, or InputsDataDependency");
        }
        Write("\n");
    }

    static inline thread_local const CrashNote* current_ = nullptr;
    static inline struct sigaction previous_[NSIG];

    const char* function_;
    const char* type_;
    const std::vector<const char*>& unread_;
};

}  // namespace opreg

#pragma GCC visibility pop

#endif
