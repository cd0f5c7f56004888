#include "host_access.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device_rules.h"
#include "launched.h"

namespace opreg::host {
namespace {

struct Block {
    size_t bytes;
    size_t users;
};
using Blocks = std::map<uintptr_t, Block>;

pthread_mutex_t blocksLock = PTHREAD_MUTEX_INITIALIZER;
Blocks& blocks = *new Blocks;
struct sigaction previousAction;

Blocks::iterator BlockAt(const void* pointer)
{
    const uintptr_t address = reinterpret_cast<uintptr_t>(pointer);
    const auto next = blocks.upper_bound(address);
    if (next == blocks.begin() || address - std::prev(next)->first >= std::prev(next)->second.bytes) {
        return blocks.end();
    }
    return std::prev(next);
}

void Protect(const Blocks::value_type& block, int access)
{
    mprotect(reinterpret_cast<void*>(block.first), block.second.bytes, access);
}

uintptr_t Open(Blocks::value_type& block)
{
    if (block.second.users++ == 0) {
        Protect(block, PROT_READ | PROT_WRITE);
    }
    return block.first;
}

void OnBadAccess(int number, siginfo_t* info, void*)
{
    Lock lock(blocksLock);
    if (info->si_code == SEGV_ACCERR && BlockAt(info->si_addr) != blocks.end()) {
        fflush(stdout);
        fprintf(stderr,
                "[%s] host code reads or writes device memory, at %p; copy it with aclrtMemcpy\n  a debugger shows the "
                "line\n",
                NameOf(rules::kHostAccess.name), info->si_addr);
        _exit(1);
    }
    // A faulting instruction runs again on return, and then meets the handler that the process had.
    sigaction(number, &previousAction, nullptr);
    if (info->si_code <= 0) {
        raise(number);
    }
}

}  // namespace

size_t PageBytes()
{
    return sysconf(_SC_PAGESIZE);
}

void WatchHostAccess()
{
    struct sigaction action {};
    action.sa_sigaction = OnBadAccess;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &previousAction);
}

void CloseToHost(void* block, size_t bytes)
{
    Lock lock(blocksLock);
    Protect(*blocks.emplace(reinterpret_cast<uintptr_t>(block), Block{bytes, 0}).first, PROT_NONE);
}

void ReturnToHost(void* block)
{
    Lock lock(blocksLock);
    if (const auto found = BlockAt(block); found != blocks.end()) {
        Open(*found);
        blocks.erase(found);
    }
}

DeviceAccess::DeviceAccess()
{
    Lock lock(blocksLock);
    for (auto& block : blocks) {
        opened_.push_back(Open(block));
    }
}

DeviceAccess::DeviceAccess(const void* pointer)
{
    Lock lock(blocksLock);
    if (const auto found = BlockAt(pointer); found != blocks.end()) {
        opened_.push_back(Open(*found));
    }
}

DeviceAccess::~DeviceAccess()
{
    Lock lock(blocksLock);
    for (const uintptr_t address : opened_) {
        const auto found = blocks.find(address);
        // The block may have been freed since, and another made in its place.
        if (found != blocks.end() && found->second.users > 0 && --found->second.users == 0) {
            Protect(*found, PROT_NONE);
        }
    }
}

}  // namespace opreg::host
