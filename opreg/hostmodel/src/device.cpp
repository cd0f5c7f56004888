// ACL, and the state that outlives a launch: allocations, faults that wait for a synchronise, and counts.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <utility>

#include "acl/acl.h"
#include "capture.h"
#include "dry_run.h"
#include "host_access.h"
#include "launched.h"
#include "model/remote.h"
#include "runtime/rt_ffts.h"
#include "timing/session.h"

namespace opreg::host {
namespace {

constexpr size_t kDeviceAlignment = 512;
// Device memory holds whatever was there before. This is no plausible result in any type.
constexpr int kFreshByte = 0xcd;
// While `bounds` is waived, each allocation has this much room on both sides, so that an overrun harms nothing here.
constexpr size_t kMarginBytes = 1 << 20;
// NaN in every float type, so that a result that depends on such bytes is wrong.
constexpr int kMarginByte = 0xff;

struct Device {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    std::map<uint64_t, uint64_t> sizes;
    std::map<uint64_t, uint64_t> margins;
    std::map<uint64_t, uint64_t> pinned;  // the sizes of what aclrtMallocHost gave
    std::map<void*, std::string> faults;  // by stream
    bool inProgram = false;
    bool hasUnreadFault = false;
    bool usedStandIn = false;
    std::string socName = "Ascend910B3";
    Soc soc{"Ascend910B3", 2201, 20, 40, 192 << 10, 512 << 10, 64 << 10, 64 << 10, 128 << 10, 1 << 10, 7 << 10};

    Counts counts;
    std::vector<uint64_t> coreWork;
    std::map<uint64_t, Allocation> traffic;
};

// Never destroyed, as a program's own destructors may still call ACL.
Device& TheDevice()
{
    static Device& device = *new Device;
    return device;
}

thread_local std::string recentError;
thread_local aclError lastError;
thread_local aclrtContext currentContext;

template <typename T>
aclError Give(const char* function, T* place, T value)
{
    if (place == nullptr) {
        return Refuse(ACL_ERROR_INVALID_PARAM, Format("%s: the result's pointer is null", function));
    }
    *place = value;
    return ACL_SUCCESS;
}

aclError CheckDevice(int32_t id)
{
    return id >= 0 ? ACL_SUCCESS : Refuse(ACL_ERROR_RT_INVALID_DEVICEID, Format("there is no device %d", id));
}

// Only an access that starts inside an allocation is judged: programs often pass the wrong kind for host memory.
aclError CheckRange(const char* function, const void* pointer, size_t count)
{
    Device& device = TheDevice();
    const uint64_t address = reinterpret_cast<uintptr_t>(pointer);
    if (pointer == nullptr) {
        return Refuse(ACL_ERROR_INVALID_PARAM, Format("%s: a pointer is null", function));
    }
    Lock lock(device.lock);
    const auto next = device.sizes.upper_bound(address);
    if (next != device.sizes.begin()) {
        const auto [start, size] = *std::prev(next);
        if (address - start <= size && count > size - (address - start)) {
            return Refuse(ACL_ERROR_RT_PARAM_INVALID, Format("%s: reaches bytes %lu to %lu of a device buffer of %lu bytes",
                                                             function, address - start, address - start + count, size));
        }
    }
    return ACL_SUCCESS;
}

aclError CheckTarget(const char* function, const void* pointer, size_t most, size_t count)
{
    if (count > most) {
        return Refuse(ACL_ERROR_RT_PARAM_INVALID, Format("%s: count is %zu, above the target's size of %zu", function, count, most));
    }
    return CheckRange(function, pointer, count);
}

bool Holds(const std::map<uint64_t, uint64_t>& sizes, const void* pointer)
{
    const uint64_t address = reinterpret_cast<uintptr_t>(pointer);
    const auto next = sizes.upper_bound(address);
    return next != sizes.begin() && address - std::prev(next)->first < std::prev(next)->second;
}

bool IsPageable(const void* pointer)
{
    Lock lock(TheDevice().lock);
    return !Holds(TheDevice().sizes, pointer) && !Holds(TheDevice().pinned, pointer);
}

aclError Copy(const char* function, void* dst, size_t destMax, const void* src, size_t count)
{
    if (count == 0) {
        return ACL_SUCCESS;
    }
    aclError status = CheckTarget(function, dst, destMax, count);
    status = status != ACL_SUCCESS ? status : CheckRange(function, src, count);
    if (status == ACL_SUCCESS && !IsHollow(count)) {
        const DeviceAccess target(dst), source(src);
        SetHeld(dst, true);
        memmove(dst, src, count);
    }
    return status;
}

aclError Fill(const char* function, void* devPtr, size_t maxCount, int32_t value, size_t count)
{
    const aclError status = CheckTarget(function, devPtr, maxCount, count);
    if (status == ACL_SUCCESS && !IsHollow(count)) {
        const DeviceAccess target(devPtr);
        SetHeld(devPtr, true);
        memset(devPtr, value, count);
    }
    return status;
}

aclError Synchronize(bool everyStream, void* stream)
{
    if (const aclError status = everyStream ? CheckDeviceWait("aclrtSynchronizeDevice")
                                            : CheckStreamWait("aclrtSynchronizeStream", stream)) {
        return status;
    }
    Device& device = TheDevice();
    Lock lock(device.lock);
    const auto fault = everyStream ? device.faults.begin() : device.faults.find(stream);
    if (fault == device.faults.end()) {
        return ACL_SUCCESS;
    }
    recentError = fault->second;
    device.faults.erase(fault);
    return lastError = ACL_ERROR_RT_AICORE_EXCEPTION;
}

aclError AllocateHollow(void** pointer, size_t size)
{
    const size_t margin = WaivesRule(Rule::Bounds) ? kMarginBytes : 0;
    void* block = size > SIZE_MAX / 2 ? nullptr : MapHollow(size + 2 * margin + kDeviceAlignment);
    if (block == nullptr) {
        return Refuse(ACL_ERROR_RT_MEMORY_ALLOCATION, Format("aclrtMalloc: the host has no addresses for %zu bytes", size));
    }
    *pointer = static_cast<uint8_t*>(block) + margin;
    Lock lock(TheDevice().lock);
    TheDevice().margins[reinterpret_cast<uintptr_t>(*pointer)] = margin;
    TheDevice().sizes[reinterpret_cast<uintptr_t>(*pointer)] = size;
    return ACL_SUCCESS;
}

void Append(std::string& list, const std::string& item) { list += list.empty() ? item : ", " + item; }

}  // namespace

aclError Refuse(aclError code, const std::string& why)
{
    recentError = why;
    if (TheDevice().inProgram) {
        fprintf(stderr, "%s\n", why.c_str());
    }
    return lastError = code;
}

void RefuseLaunch(const std::string& why)
{
    Refuse(ACL_ERROR_RT_PARAM_INVALID, why);
    Lock lock(TheDevice().lock);
    TheDevice().hasUnreadFault = true;
}

const Soc& LoadedSoc() { return TheDevice().soc; }

bool NoteLoadedSoc(const Soc& soc)
{
    Device& device = TheDevice();
    Lock lock(device.lock);
    device.soc = soc;
    device.soc.name = (device.socName = soc.name).c_str();
    return true;
}

void NoteError(const char* text) { recentError = text; }

void MarkStandIn() { __atomic_store_n(&TheDevice().usedStandIn, true, __ATOMIC_RELAXED); }

void AddAllocation(void* address, uint64_t bytes)
{
    Lock lock(TheDevice().lock);
    TheDevice().sizes[reinterpret_cast<uintptr_t>(address)] = bytes;
}

void RemoveAllocation(void* address)
{
    Lock lock(TheDevice().lock);
    TheDevice().sizes.erase(reinterpret_cast<uintptr_t>(address));
}

std::vector<Allocation> LiveAllocations()
{
    Device& device = TheDevice();
    Lock lock(device.lock);
    std::vector<Allocation> all;
    for (const auto& [address, size] : device.sizes) {
        const auto margin = device.margins.find(address);
        all.push_back({address, size, 0, 0, margin != device.margins.end() ? margin->second : 0});
    }
    return all;
}

bool InProgram() { return TheDevice().inProgram; }

bool StreamHasFault(void* stream)
{
    Lock lock(TheDevice().lock);
    return TheDevice().faults.count(stream) != 0;
}

void ReportFault(void* stream, const std::string& text)
{
    Device& device = TheDevice();
    Lock lock(device.lock);
    device.faults[stream] = text;
    device.hasUnreadFault = true;
    if (device.inProgram) {
        fprintf(stderr, "%s\n", text.c_str());
    }
}

void AddCounts(const Launched& launch)
{
    Device& device = TheDevice();
    Lock lock(device.lock);
    device.coreWork.resize(std::max(device.coreWork.size(), launch.cores.size()));
    const size_t cubes = size_t{launch.request.blocks} * launch.request.shape.cubes;
    for (const CoreRecord& core : launch.cores) {
        device.counts.instructions += core.counts.instructions;
        device.counts.scalarRead += core.counts.scalarRead;
        device.counts.scalarWritten += core.counts.scalarWritten;
        for (int pipe = 0; pipe < kPipes; ++pipe) {
            device.counts.work[pipe] += core.counts.work[pipe];
            device.coreWork[core.number + (core.type == AscendC::AIV ? cubes : 0)] += core.counts.work[pipe];
        }
        for (int route = 0; route < kMemories * kMemories; ++route) {
            device.counts.bytes[route / kMemories][route % kMemories] += core.counts.bytes[route / kMemories][route % kMemories];
        }
    }
    for (const Allocation& allocation : launch.allocations) {
        if (allocation.inImage) {
            continue;
        }
        device.traffic[allocation.address].read += allocation.read;
        device.traffic[allocation.address].written += allocation.written;
    }
}

}  // namespace opreg::host

using namespace opreg::host;

extern "C" {

OPREG_API const char* opregHostEvidence()
{
    return IsDryRun() ? "host-dry" : TheDevice().usedStandIn ? "host-standin" : "host";
}

OPREG_API void opregHostResetCounts()
{
    Device& device = TheDevice();
    Lock lock(device.lock);
    device.counts = {};
    device.coreWork.clear();
    device.traffic.clear();
    ResetLoops();
}

OPREG_API const char* opregHostCounts()
{
    thread_local std::string json;
    Device& device = TheDevice();
    Lock lock(device.lock);
    std::string bytes, pipes, cores, allocations;
    for (int route = 0; route < kMemories * kMemories; ++route) {
        if (const uint64_t count = device.counts.bytes[route / kMemories][route % kMemories]) {
            Append(bytes, Format(R"("%s->%s": %lu)", NameOf(Memory(route / kMemories)), NameOf(Memory(route % kMemories)), count));
        }
    }
    for (const auto& [route, count] : {std::pair{"GM->S", device.counts.scalarRead}, {"S->GM", device.counts.scalarWritten}}) {
        if (count != 0) {
            Append(bytes, Format(R"("%s": %lu)", route, count));
        }
    }
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        if (device.counts.work[pipe] != 0) {
            Append(pipes, Format(R"("%s": %lu)", NameOf(pipe_t(pipe)), device.counts.work[pipe]));
        }
    }
    for (const uint64_t work : device.coreWork) {
        Append(cores, Format("%lu", work));
    }
    for (const auto& [address, each] : device.traffic) {
        Append(allocations, Format(R"({"address": %lu, "read": %lu, "written": %lu})", address, each.read, each.written));
    }
    json = R"({"bytes": {)" + bytes + R"(}, "pipes": {)" + pipes + Format(R"(}, "scalar_accesses": %lu)", device.counts.work[PIPE_S]) +
           Format(R"(, "instructions": %lu, "cores": [)", device.counts.instructions) + cores + R"(], "allocations": [)" +
           allocations + "]}";
    return json.c_str();
}

// Many programs ignore ACL's statuses. So a program's faults are printed, and one that it never asked about fails it.
OPREG_API int opregHostRunMain(int (*main)(int, char**, char**), int argc, char** argv, char** environment)
{
    TheDevice().inProgram = true;
    WatchHostAccess();
    for (const std::string& mistake : {CurrentWaivers().mistake, StartDryRunFromEnvironment(), timing::StartFromEnvironment()}) {
        if (!mistake.empty()) {
            fprintf(stderr, "%s\n", mistake.c_str());
            return 2;
        }
    }
    const int status = main(argc, argv, environment);
    PrintUnusedWaivers();
    const bool written = timing::WriteEstimate();
    return status == 0 && (TheDevice().hasUnreadFault || !written) ? 1 : status;
}

aclError aclInit(const char*) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }

const char* aclGetRecentErrMsg()
{
    thread_local std::string taken;
    taken = std::move(recentError);
    recentError.clear();
    Lock lock(TheDevice().lock);
    TheDevice().hasUnreadFault &= taken.empty() || !TheDevice().faults.empty();
    return taken.empty() ? nullptr : taken.c_str();
}

aclError aclrtGetLastError(aclrtLastErrLevel) { return std::exchange(lastError, ACL_SUCCESS); }
aclError aclrtPeekAtLastError(aclrtLastErrLevel) { return lastError; }

float aclFloat16ToFloat(aclFloat16 value) { return BitCast<half>(value); }
aclFloat16 aclFloatToFloat16(float value) { return half(value).bits; }

aclError aclrtSetDevice(int32_t deviceId) { return CheckDevice(deviceId); }
aclError aclrtResetDevice(int32_t deviceId) { return CheckDevice(deviceId); }
aclError aclrtGetDevice(int32_t* deviceId) { return Give(__func__, deviceId, 0); }
aclError aclrtGetDeviceCount(uint32_t* count) { return Give(__func__, count, 1u); }
aclError aclrtGetRunMode(aclrtRunMode* runMode) { return Give(__func__, runMode, ACL_HOST); }
aclError aclrtSynchronizeDevice() { return Synchronize(true, nullptr); }
const char* aclrtGetSocName() { return LoadedSoc().name; }

// Cross-core flags need no memory here, so the address is only a token.
aclError aclrtGetHardwareSyncAddr(void** addr) { return Give<void*>(__func__, addr, &TheDevice()); }

rtError_t rtGetC2cCtrlAddr(uint64_t* addr, uint32_t* len)
{
    const aclError status = Give<uint64_t>(__func__, addr, reinterpret_cast<uintptr_t>(&TheDevice()));
    return status != ACL_SUCCESS ? status : Give(__func__, len, 0u);
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId)
{
    const aclError status = CheckDevice(deviceId);
    return status != ACL_SUCCESS ? status : Give(__func__, context, currentContext = &TheDevice());
}

aclError aclrtDestroyContext(aclrtContext) { return aclrtSetCurrentContext(nullptr); }
aclError aclrtSetCurrentContext(aclrtContext context) { return Give(__func__, &currentContext, context); }
aclError aclrtGetCurrentContext(aclrtContext* context) { return Give(__func__, context, currentContext); }

// A stream is only a name for its fault, and no name is used twice.
aclError aclrtCreateStream(aclrtStream* stream)
{
    static uintptr_t last = 0;
    return Give(__func__, stream, reinterpret_cast<void*>(__atomic_add_fetch(&last, 16, __ATOMIC_RELAXED)));
}

aclError aclrtDestroyStream(aclrtStream stream) { return Synchronize(false, stream); }
aclError aclrtSynchronizeStream(aclrtStream stream) { return Synchronize(false, stream); }
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t) { return Synchronize(false, stream); }
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) { return event != nullptr ? FollowEvent(stream, event) : aclrtSynchronizeEvent(event); }

aclError aclrtCreateEvent(aclrtEvent* event) { return Give<void*>(__func__, event, event != nullptr ? new timespec{} : nullptr); }
aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t) { return aclrtCreateEvent(event); }
aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t) { return aclrtCreateEvent(event); }

aclError aclrtDestroyEvent(aclrtEvent event)
{
    MarkEvent(event, nullptr);
    delete static_cast<timespec*>(event);
    return ACL_SUCCESS;
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
{
    MarkEvent(event, stream);
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return Give(__func__, static_cast<timespec*>(event), now);
}

aclError aclrtSynchronizeEvent(aclrtEvent event)
{
    return event != nullptr ? ACL_SUCCESS : Refuse(ACL_ERROR_INVALID_PARAM, "the event is null");
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent)
{
    const timespec *start = static_cast<timespec*>(startEvent), *end = static_cast<timespec*>(endEvent);
    if (start == nullptr || end == nullptr) {
        return aclrtSynchronizeEvent(nullptr);
    }
    return Give(__func__, ms, float((end->tv_sec - start->tv_sec) * 1e3 + (end->tv_nsec - start->tv_nsec) * 1e-6));
}

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy)
{
    if (devPtr == nullptr || size == 0) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclrtMalloc: the size is 0, or the result's pointer is null");
    }
    if (IsHollow(size)) {
        return AllocateHollow(devPtr, size);
    }
    // The gap keeps one allocation's end from being the next one's start.
    const size_t margin = WaivesRule(Rule::Bounds) ? kMarginBytes : 0;
    const size_t alignment = TheDevice().inProgram ? PageBytes() : kDeviceAlignment;
    const size_t blockBytes = (size + 2 * margin + kDeviceAlignment + alignment - 1) / alignment * alignment;
    if (size > SIZE_MAX / 2 || posix_memalign(devPtr, alignment, blockBytes) != 0) {
        return Refuse(ACL_ERROR_RT_MEMORY_ALLOCATION, Format("aclrtMalloc: the host has no room for %zu bytes", size));
    }
    if (margin != 0) {
        memset(*devPtr, TheDevice().inProgram ? 0 : kMarginByte, size + 2 * margin);
        *devPtr = static_cast<uint8_t*>(*devPtr) + margin;
        Lock lock(TheDevice().lock);
        TheDevice().margins[reinterpret_cast<uintptr_t>(*devPtr)] = margin;
    }
    // A short program finds zeros on a device, and many count on them.
    memset(*devPtr, TheDevice().inProgram ? 0 : kFreshByte, size);
    if (TheDevice().inProgram) {
        CloseToHost(static_cast<uint8_t*>(*devPtr) - margin, blockBytes);
    }
    AddAllocation(*devPtr, size);
    return ACL_SUCCESS;
}

aclError aclrtFree(void* devPtr)
{
    Lock lock(TheDevice().lock);
    if (TheDevice().sizes.erase(reinterpret_cast<uintptr_t>(devPtr)) == 0) {
        return Refuse(ACL_ERROR_RT_PARAM_INVALID, "aclrtFree: the pointer does not come from aclrtMalloc, or was freed before");
    }
    const auto margin = TheDevice().margins.extract(reinterpret_cast<uintptr_t>(devPtr));
    ReturnToHost(devPtr);
    SetHeld(devPtr, false);
    if (void* block = static_cast<uint8_t*>(devPtr) - (margin ? margin.mapped() : 0); !UnmapHollow(block)) {
        free(block);
    }
    return ACL_SUCCESS;
}

aclError aclrtMallocHost(void** hostPtr, size_t size)
{
    if (hostPtr == nullptr || size == 0) {
        return Refuse(ACL_ERROR_INVALID_PARAM, "aclrtMallocHost: the size is 0, or the result's pointer is null");
    }
    if (IsHollow(size) && (*hostPtr = MapHollow(size)) != nullptr) {
        return ACL_SUCCESS;
    }
    if (posix_memalign(hostPtr, 64, size) != 0) {
        return Refuse(ACL_ERROR_RT_MEMORY_ALLOCATION, Format("aclrtMallocHost: the host has no room for %zu bytes", size));
    }
    // The driver pins fresh pages, and programs count on their zeros.
    memset(*hostPtr, 0, size);
    Lock lock(TheDevice().lock);
    TheDevice().pinned[reinterpret_cast<uintptr_t>(*hostPtr)] = size;
    return ACL_SUCCESS;
}

aclError aclrtFreeHost(void* hostPtr)
{
    Lock lock(TheDevice().lock);
    TheDevice().pinned.erase(reinterpret_cast<uintptr_t>(hostPtr));
    if (!UnmapHollow(hostPtr)) {
        free(hostPtr);
    }
    return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind)
{
    const aclError status = CheckBlockingAccess(__func__);
    return status != ACL_SUCCESS ? status : Copy(__func__, dst, destMax, src, count);
}

// With pageable memory the runtime waits for the stream, and then copies at once.
aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind, aclrtStream stream)
{
    if (count != 0 && IsCapturing(stream) && (IsPageable(dst) || IsPageable(src))) {
        return Refuse(ACL_ERROR_RT_PARAM_INVALID, "aclrtMemcpyAsync: a graph cannot capture a copy of pageable memory");
    }
    return Enqueue(stream, [=](aclrtStream) { return Copy("aclrtMemcpyAsync", dst, destMax, src, count); });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count)
{
    const aclError status = CheckBlockingAccess(__func__);
    return status != ACL_SUCCESS ? status : Fill(__func__, devPtr, maxCount, value, count);
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream)
{
    return Enqueue(stream, [=](aclrtStream) { return Fill("aclrtMemsetAsync", devPtr, maxCount, value, count); });
}

}  // extern "C"
