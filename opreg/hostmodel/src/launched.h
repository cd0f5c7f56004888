// A launch in progress.
#pragma once

#include <pthread.h>

#include <deque>
#include <map>
#include <string>

#include "state.h"

namespace opreg::host {

// <mutex> and <thread> would double the time that each of these files takes to compile.
class Lock {
public:
    explicit Lock(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
    Lock(const Lock&) = delete;
    ~Lock() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t& mutex_;
};

// Unwritten data that a copy left in global memory, up to `end`.
struct GlobalTaint {
    uint64_t end;
    uint32_t allocation;
    uint32_t core;
    Call copy;
    TaintOrigin origin;
};

struct Waiter {
    Call call;
    uint64_t channel;
    const char* what;
    bool woken = false;
    pthread_cond_t wake = PTHREAD_COND_INITIALIZER;
};

// Accepts the breaches of one rule: anywhere, in one file, or on one line of it.
struct Waiver {
    std::string text;  // as it was given
    Rule rule;
    std::string file;  // empty for any
    int64_t line;      // 0 for any
};

struct Waivers {
    std::vector<Waiver> all;
    std::string mistake;  // what is wrong with OPREG_WAIVE
};

// Those that this thread gave opregHostWaive, or else those of OPREG_WAIVE.
const Waivers& CurrentWaivers();

namespace timing {
class Take;
}

struct Launched {
    LaunchRequest request;
    const Waivers& waivers = CurrentWaivers();
    std::vector<CoreRecord> cores;
    std::vector<Allocation> allocations;  // sorted by address
    timing::Take* take = nullptr;         // while an estimate is asked for
    uint64_t order = 0;                   // atomic

    bool anyTaint = false;  // atomic
    pthread_mutex_t taintLock = PTHREAD_MUTEX_INITIALIZER;
    std::map<uint64_t, GlobalTaint> taints;
    std::vector<char> isWorkspace;  // per allocation: it holds the system workspace, or the kernel read its own unwritten data again

    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;  // guards the rest
    std::vector<pthread_t> threads;
    size_t started = 0;
    size_t finished = 0;
    size_t resident = 0;  // how many cores the SoC runs at once
    size_t running = 0;   // threads that are not waiting for a flag
    size_t idle = 0;      // threads that have polled in vain since the access numbered idleSince
    uint64_t idleSince = 0;
    bool stopping = false;
    bool reshaped = false;
    BlockShape declared{};
    std::map<uint32_t, Waiter*> waiters;
    std::map<uint64_t, std::deque<RemoteClock>> channels;
};

// Makes `address` a boundary between the segments of a map from a segment's start to its end and contents.
template <typename Segments>
auto SplitAt(Segments& segments, uint64_t address)
{
    const auto next = segments.lower_bound(address);
    if (next == segments.begin() || std::prev(next)->second.end <= address) {
        return next;
    }
    const auto rest = segments.emplace_hint(next, address, std::prev(next)->second);
    std::prev(rest)->second.end = address;
    return rest;
}

std::string Format(const char* format, ...) __attribute__((format(printf, 1, 2)));
std::string Describe(const CoreRecord& core);
std::string Describe(const TaintOrigin& origin);
std::string FaultText(const CoreRecord& core, const Call& call, Rule rule, const std::string& detail);

// With the lock held: queues a message, and wakes the core that waits for it.
void Deliver(Launched& launch, uint64_t channel, const RemoteClock& clock);
// Blocks until the channel has a message, and orders the core after it.
void Receive(Core& core, uint64_t channel, const char* what);

// Each returns a fault's text, or nothing.
std::string FindRace(Launched& launch);
std::string FindUnwrittenOutput(Launched& launch);
std::string FindStaleData(Launched& launch);

// warnings.cpp. Once the cores have ended, AddWarning stands in for Core::Warn.
bool HasWarned(const CoreRecord& core, const Site& site, Rule rule);
void AddWarning(CoreRecord& core, const Call& call, Rule rule, const std::string& detail);
void ReportWarnings(const Launched& launch);

// waivers.cpp
bool WaivesRule(Rule rule);
// Whether a waiver covers the breach. If one does, it counts as used.
bool Waive(const Launched& launch, Rule rule, const Site& site);
// Core::Breach, once the cores have ended: gives the fault's text, or warns and gives nothing if it is waived.
std::string BreachText(Launched& launch, uint32_t core, const Call& call, Rule rule, const std::string& detail);
// The text of a fault that ends the launch. It says so if a waiver was meant for it.
std::string FinalFaultText(const Launched& launch, const CoreRecord& core, const Call& call, Rule rule, std::string detail);
void PrintUnusedWaivers();

// sync.cpp
void CheckFlagsLeft(Launched& launch);

// device.cpp
bool InProgram();
std::vector<Allocation> LiveAllocations();
bool StreamHasFault(void* stream);
void ReportFault(void* stream, const std::string& text);
void AddCounts(const Launched& launch);

// image.cpp
void AddImage(Launched& launch);
bool IsArgument(const LaunchRequest& request, uint64_t address);

// loops.cpp
void AddLoops(const Launched& launch);
void ResetLoops();

}  // namespace opreg::host
