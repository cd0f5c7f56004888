// Joins the host models of several processes on one machine.
//
// The ranks share one file in memory, which has no name and so ends with them. A put goes into the receiver's inbox
// there, and reaches its window only when the two ranks next meet. So a kernel that reads too early never sees it, and
// the model's race check sees the write.
#include "apace_standin/hccl.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "acl/acl.h"
#include "model/remote.h"

namespace Apace::Standin {
namespace {

using opreg::host::Call;
using opreg::host::Fail;
using opreg::host::Rule;

constexpr uint32_t kMostRanks = 64;
constexpr uint32_t kMostPuts = 256;
constexpr uint32_t kMostTags = 64;

struct Root {
    pid_t process;
    int descriptor;
};

// One direction between two ranks. The counts only grow, and the sender writes all but `delivered`.
struct Channel {
    struct Write {
        uint64_t offset, bytes;
        uint32_t meeting;  // at which it arrives, or 0 while the sender has not waited for it
    };

    uint32_t contexts, barriers;  // that the sender's host has made, and has reached
    uint32_t meetings;
    uint32_t launches;  // that the core serving the receiver has finished
    uint32_t issued, drained, delivered;
    Write writes[kMostPuts];
};

struct Service {
    struct Link* link;
    uint32_t first, step;
};

struct Link {
    Channel& Between(uint32_t from, uint32_t to) const { return reinterpret_cast<Channel*>(shared)[from * ranks + to]; }
    uint8_t* InboxOf(uint32_t owner) const { return shared + sharedBytes - (ranks - owner) * windowBytes; }

    uint32_t rank, ranks;
    uint64_t windowBytes, sharedBytes;
    uint8_t* window;
    uint8_t* shared;
    bool launched;
    Service services[kMostRanks];
    struct {
        char* name;
        void* memory;
    } tags[kMostTags];
};

uint32_t Load(const uint32_t& count) { return __atomic_load_n(&count, __ATOMIC_ACQUIRE); }
void Increase(uint32_t& count) { __atomic_add_fetch(&count, 1, __ATOMIC_RELEASE); }
void Wake(uint32_t& count) { syscall(SYS_futex, &count, FUTEX_WAKE, INT32_MAX, nullptr, nullptr, 0); }

double Now()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

double Patience()
{
    const char* text = getenv("HCCL_EXEC_TIMEOUT");
    return text != nullptr && atof(text) > 0 ? atof(text) : 1836;
}

HcclResult Refuse(HcclResult code, const char* why)
{
    opreg::host::NoteError(why);
    return code;
}

void Await(const Call& call, Link& link, uint32_t peer)
{
    Channel &out = link.Between(link.rank, peer), &in = link.Between(peer, link.rank);
    const double start = Now();
    for (;;) {
        // Read first: a peer that has ended has also made all its meetings.
        const bool ended = Load(in.launches) > out.launches;
        const uint32_t seen = Load(in.meetings);
        if (seen >= out.meetings) {
            return;
        }
        if (ended) {
            Fail(call, Rule::Deadlock, "waits for rank %u, which has finished the kernel and skipped a barrier", peer);
        }
        if (Now() - start > Patience()) {
            Fail(call, Rule::Deadlock, "waits for rank %u, which has not reached the barrier in %g s", peer, Patience());
        }
        opreg::host::LetOthersRun(call);
        const timespec pause{0, 100'000'000};
        syscall(SYS_futex, &in.meetings, FUTEX_WAIT, seen, &pause, nullptr, 0);
    }
}

void Deliver(const Call& call, Link& link, uint32_t peer)
{
    Channel& in = link.Between(peer, link.rank);
    while (in.delivered < Load(in.drained)) {
        const Channel::Write write = in.writes[in.delivered % kMostPuts];
        if (write.meeting > link.Between(link.rank, peer).meetings) {
            return;
        }
        opreg::host::ReceiveGlobal({"another rank's put, up to this barrier", call.site}, link.window + write.offset,
                                   link.InboxOf(link.rank) + write.offset, write.bytes);
        Increase(in.delivered);
    }
}

void EndService(void* argument)
{
    const auto& [link, first, step] = *static_cast<Service*>(argument);
    for (uint32_t peer = first; peer < link->ranks; peer += step) {
        Increase(link->Between(link->rank, peer).launches);
        Wake(link->Between(link->rank, peer).meetings);
    }
}

}  // namespace

void* TaggedMemory(void* comm, const char* tag, uint64_t bytes, bool& fresh)
{
    Link& link = *static_cast<Link*>(comm);
    for (auto& [name, memory] : link.tags) {
        fresh = name == nullptr;
        if (fresh && link.launched) {
            opreg::host::NoteError("CreateDeviceContext: a second context zeroes the window, which a queued kernel may have yet to read");
            return nullptr;
        }
        if (fresh && aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS) {
            name = strdup(tag);
            for (uint32_t peer = 0; peer < link.ranks; ++peer) {
                Increase(link.Between(link.rank, peer).contexts);
            }
        }
        if (fresh || strcmp(name, tag) == 0) {
            return memory;
        }
    }
    return nullptr;
}

void Put(const Call& call, void* comm, uint32_t peer, uint64_t offset, const void* source, uint64_t bytes)
{
    Link& link = *static_cast<Link*>(comm);
    Channel& out = link.Between(link.rank, peer);
    if (offset > link.windowBytes || bytes > link.windowBytes - offset) {
        Fail(call, Rule::Bounds, "writes bytes %lu to %lu of rank %u's window of %lu bytes", offset, offset + bytes, peer,
             link.windowBytes);
    }
    if (out.issued - Load(out.delivered) == kMostPuts) {
        Fail(call, Rule::Unsupported, "the stand-in holds %u puts to one rank between barriers", kMostPuts);
    }
    opreg::host::SendGlobal(call, link.InboxOf(peer) + offset, source, bytes);
    out.writes[out.issued++ % kMostPuts] = {offset, bytes, 0};
}

void Drain(void* comm, uint32_t peer)
{
    Link& link = *static_cast<Link*>(comm);
    for (Channel& out = link.Between(link.rank, peer); out.drained < out.issued; Increase(out.drained)) {
        out.writes[out.drained % kMostPuts].meeting = out.meetings + 1;
    }
}

void Serve(const Call& call, void* comm, uint32_t first, uint32_t step)
{
    Link& link = *static_cast<Link*>(comm);
    for (uint32_t peer = first; peer < link.ranks; peer += step) {
        if (Load(link.Between(peer, link.rank).contexts) < link.Between(link.rank, peer).contexts) {
            Fail(call, Rule::Race, "runs before rank %u has opened its channels; the ranks need a barrier after CreateDeviceContext", peer);
        }
    }
    if (first < link.ranks) {
        __atomic_store_n(&link.launched, true, __ATOMIC_RELAXED);
        link.services[first] = {&link, first, step};
        opreg::host::AtCoreEnd(call, EndService, &link.services[first]);
    }
}

void Meet(const Call& call, void* comm, uint32_t first, uint32_t step)
{
    Link& link = *static_cast<Link*>(comm);
    for (uint32_t peer = first; peer < link.ranks; peer += step) {
        Increase(link.Between(link.rank, peer).meetings);
        Wake(link.Between(link.rank, peer).meetings);
        Await(call, link, peer);
        Deliver(call, link, peer);
    }
    opreg::host::NoteMeeting(call);
}

}  // namespace Apace::Standin

using namespace Apace::Standin;

HcclResult HcclGetRootInfo(HcclRootInfo* rootInfo)
{
    const Root root{getpid(), memfd_create("opreg-ranks", MFD_CLOEXEC)};
    *rootInfo = {};
    memcpy(rootInfo->internal, &root, sizeof root);
    return root.descriptor >= 0 ? HCCL_SUCCESS : Refuse(HCCL_E_MEMORY, "HcclGetRootInfo: memfd_create failed");
}

HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo* rootInfo, uint32_t rank, const HcclCommConfig* config,
                                      HcclComm* comm)
{
    opreg::host::MarkStandIn();
    if (rank >= nRanks || nRanks > kMostRanks || config->hcclBufferSize == 0) {
        return Refuse(HCCL_E_PARA, "HcclCommInitRootInfoConfig: the rank, the rank count or the buffer's size is out of range");
    }
    Root root;
    memcpy(&root, rootInfo->internal, sizeof root);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", root.process, root.descriptor);
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) {
        return Refuse(HCCL_E_INTERNAL, "HcclCommInitRootInfoConfig: rank 0 cannot be reached; on the host, all ranks share a machine");
    }
    Link link{rank, nRanks, uint64_t{config->hcclBufferSize} << 20};
    link.sharedBytes = sizeof(Channel) * nRanks * nRanks + link.windowBytes * nRanks;
    // Pages take memory only once they are written.
    void* shared = ftruncate(file, link.sharedBytes) != 0
                       ? MAP_FAILED
                       : mmap(nullptr, link.sharedBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
    void* window = mmap(nullptr, link.windowBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    close(file);
    if (shared == MAP_FAILED || window == MAP_FAILED) {
        return Refuse(HCCL_E_MEMORY, "HcclCommInitRootInfoConfig: the host has no room for the windows");
    }
    link.shared = static_cast<uint8_t*>(shared);
    link.window = static_cast<uint8_t*>(window);
    opreg::host::AddAllocation(window, link.windowBytes);
    *comm = new Link(link);
    return HCCL_SUCCESS;
}

HcclResult HcclCommDestroy(HcclComm comm)
{
    Link* link = static_cast<Link*>(comm);
    for (const auto& [name, memory] : link->tags) {
        if (name != nullptr) {
            free(name);
            aclrtFree(memory);
        }
    }
    opreg::host::RemoveAllocation(link->window);
    munmap(link->window, link->windowBytes);
    munmap(link->shared, link->sharedBytes);
    delete link;
    return HCCL_SUCCESS;
}

HcclResult HcclBarrier(HcclComm comm, void*)
{
    Link& link = *static_cast<Link*>(comm);
    for (uint32_t peer = 0; peer < link.ranks; ++peer) {
        Increase(link.Between(link.rank, peer).barriers);
        Wake(link.Between(link.rank, peer).barriers);
    }
    const double start = Now();
    for (uint32_t peer = 0; peer < link.ranks; ++peer) {
        uint32_t& reached = link.Between(peer, link.rank).barriers;
        for (uint32_t seen = Load(reached); seen < link.Between(link.rank, peer).barriers; seen = Load(reached)) {
            if (Now() - start > Patience()) {
                return Refuse(HCCL_E_TIMEOUT, "HcclBarrier: a rank has not reached it in time");
            }
            const timespec pause{0, 100'000'000};
            syscall(SYS_futex, &reached, FUTEX_WAIT, seen, &pause, nullptr, 0);
        }
    }
    return HCCL_SUCCESS;
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t* rank)
{
    *rank = static_cast<Link*>(comm)->rank;
    return HCCL_SUCCESS;
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t* rankSize)
{
    *rankSize = static_cast<Link*>(comm)->ranks;
    return HCCL_SUCCESS;
}

HcclResult HcclGetHcclBuffer(HcclComm comm, void** buffer, uint64_t* size)
{
    *buffer = static_cast<Link*>(comm)->window;
    *size = static_cast<Link*>(comm)->windowBytes;
    return HCCL_SUCCESS;
}
