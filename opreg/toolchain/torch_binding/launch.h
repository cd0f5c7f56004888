// Calls an operator's library: at once on the host model, and through torch_npu's task queue on an NPU.
#ifndef OPREG_TORCH_LAUNCH_H
#define OPREG_TORCH_LAUNCH_H

#include "python_error.h"

#include "arguments.h"
#include "npu_queue.h"

namespace opreg::binding {

constexpr uint64_t WORKSPACE_ALIGNMENT = 512;  // as aclrtMalloc and torch_npu's allocator give
constexpr int MALLOC_HUGE_FIRST = 0;

// All that a launch reads. It holds no tensor: torch's allocator reuses memory in the order of the queue.
struct Launch {
    const Description* description;
    std::shared_ptr<Plan> plan;
    std::vector<OpregTensor> tensors;
    std::vector<OpregAttr> attrs;
    std::vector<std::unique_ptr<Items>> items;

    template <typename Allocator>
    int32_t Call(OpregCall& call, void* stream, Allocator& allocator) const
    {
        call.tensors = tensors.data();
        call.attrs = attrs.data();
        call.stream = stream;
        call.allocate = [](void* self, uint64_t bytes) { return static_cast<Allocator*>(self)->Allocate(bytes); };
        call.allocator = &allocator;
        return plan->entry(&call);
    }
};

struct Outcome {
    int32_t status;
    std::string text;  // the cause, or else the warnings
};

// Null if there is no room.
inline TensorPtr NewTensor(const std::vector<int64_t>& shape, int32_t dtype, const Value& like)
{
    std::vector<int64_t> strides(shape.size(), 1);
    for (size_t axis = shape.size(); axis > 1; --axis) {
        strides[axis - 2] = strides[axis - 1] * std::max<int64_t>(shape[axis - 1], 1);
    }
    AtenTensorHandle made = nullptr;
    aoti_torch_empty_strided(static_cast<int64_t>(shape.size()), shape.data(), strides.data(), dtype, like.deviceType,
                             like.deviceIndex, &made);
    return TensorPtr(made);
}

inline uint8_t* DataOf(const TensorPtr& tensor)
{
    void* data = nullptr;
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_data_ptr(tensor.get(), &data));
    return static_cast<uint8_t*>(data);
}

inline int64_t Footprint(uint64_t bytes)
{
    return (std::max<uint64_t>(bytes, 1) + WORKSPACE_ALIGNMENT - 1) / WORKSPACE_ALIGNMENT * WORKSPACE_ALIGNMENT;
}

// Hands out memory that was set aside, and then ACL's own, which is freed only once the stream has finished.
class AclWorkspaces {
public:
    AclWorkspaces(const Runtime& runtime, void* stream, Range spare) : runtime_(runtime), stream_(stream), spare_(spare)
    {
    }
    AclWorkspaces(const AclWorkspaces&) = delete;

    ~AclWorkspaces()
    {
        if (!own_.empty()) {
            runtime_.synchronize(stream_);
        }
        for (void* address : own_) {
            runtime_.free(address);
        }
    }

    void* Allocate(uint64_t bytes)
    {
        const uint64_t offset = needed;
        needed += Footprint(bytes);
        if (needed <= spare_.bytes) {
            return spare_.start + offset;
        }
        void* address = nullptr;
        if (runtime_.malloc(&address, std::max<uint64_t>(bytes, 1), MALLOC_HUGE_FIRST) != 0) {
            return nullptr;
        }
        return own_.emplace_back(address);
    }

    uint64_t needed = 0;

private:
    const Runtime& runtime_;
    void* stream_;
    Range spare_;
    std::vector<void*> own_;
};

// Only for the calling thread. On the queue's, torch could hand out a block that a later task has yet to read.
struct TorchWorkspaces {
    void* Allocate(uint64_t bytes)
    {
        needed += Footprint(bytes);
        const TensorPtr& made = tensors.emplace_back(NewTensor({Footprint(bytes)}, aoti_torch_dtype_uint8(), like));
        // An exception must not cross the library's frames.
        try {
            queue.stream(true);  // torch fills new memory when it is asked to be deterministic
            return made ? DataOf(made) : nullptr;
        } catch (...) {
            error = std::current_exception();
            return nullptr;
        }
    }

    const NpuQueue& queue;
    const Value& like;
    std::vector<TensorPtr> tensors = {};
    int64_t needed = 0;
    std::exception_ptr error = nullptr;
};

inline Outcome RunOnHost(Launch& launch)
{
    // An empty tensor has no address, and the model takes a null one for a mistake.
    alignas(WORKSPACE_ALIGNMENT) static uint8_t nowhere[1];
    const Description& description = *launch.description;
    const Runtime& runtime = description.runtime;
    std::vector<Range> ranges;
    ranges.reserve(launch.tensors.size());
    for (size_t slot = 0; slot < launch.tensors.size(); ++slot) {
        const PlannedTensor& planned = launch.plan->tensors[slot];
        if (planned.rank < 0) {
            continue;
        }
        uint64_t bytes = aoti_torch_dtype_element_size(planned.dtype);
        for (const int64_t extent : planned.shape) {
            bytes *= extent;
        }
        void*& data = launch.tensors[slot].data;
        data = bytes > 0 ? data : nowhere;
        ranges.push_back({static_cast<uint8_t*>(data), bytes});
    }
    runtime.beginLoan(ranges.data(), ranges.size());
    const std::unique_ptr<const Runtime, void (*)(const Runtime*)> loan(&runtime, [](auto* r) { r->endLoan(); });
    AclWorkspaces workspaces(runtime, description.hostStream, {nullptr, 0});
    OpregCall call{};
    Outcome outcome{launch.Call(call, description.hostStream, workspaces), call.message};
    if (runtime.synchronize(description.hostStream) != 0 && outcome.status == OPREG_OK) {
        const char* fault = runtime.recentError();
        outcome = {OPREG_FAILED, fault != nullptr ? fault : "the kernel failed"};
    }
    if (const char* warnings = runtime.takeWarnings(); outcome.status == OPREG_OK && *warnings != 0) {
        outcome.text.append("\n").append(warnings);
    }
    return outcome;
}

// Launches from this thread, once the queue is empty. That shows how much workspace such a call needs.
inline Outcome RunAhead(const Launch& launch, const Value& like)
{
    const NpuQueue& queue = *launch.description->queue;
    TorchWorkspaces workspaces{queue, like};
    OpregCall call{};
    const int32_t status = launch.Call(call, queue.stream(true), workspaces);
    if (workspaces.error) {
        std::rethrow_exception(workspaces.error);
    }
    if (status == OPREG_OK) {
        launch.plan->workspaceBytes = workspaces.needed;
    }
    return {status, status == OPREG_OK ? "" : call.message};
}

inline Outcome RunQueued(Launch& launch, const Value& like)
{
    const Description& description = *launch.description;
    // A task that fails stops torch_npu's queue for good, so a call that the library refuses never gets there.
    OpregCall trial{};
    trial.choose_only = 1;
    AclWorkspaces unused(description.runtime, nullptr, {nullptr, 0});
    void* stream = description.queue->stream(false);
    if (const int32_t status = launch.Call(trial, stream, unused); status != OPREG_OK) {
        return {status, trial.message};
    }
    Range spare{nullptr, static_cast<uint64_t>(launch.plan->workspaceBytes)};
    TensorPtr workspace;
    if (spare.bytes > 0) {
        workspace = NewTensor({static_cast<int64_t>(spare.bytes)}, aoti_torch_dtype_uint8(), like);
        if (!workspace) {
            Report(description, Event::NO_MEMORY, "a workspace");
        }
        spare.start = DataOf(workspace);
    }
    description.queue->enqueue(description.name, [task = std::make_shared<Launch>(std::move(launch)), stream, spare] {
        AclWorkspaces workspaces(task->description->runtime, stream, spare);
        OpregCall call{};
        if (task->Call(call, stream, workspaces) != OPREG_OK) {
            throw std::runtime_error(call.message);
        }
        if (workspaces.needed > spare.bytes) {
            task->plan->workspaceBytes = workspaces.needed;
        }
        return 0;
    });
    return {OPREG_OK, ""};
}

// `like` is a tensor on the call's device. A launch that joins the queue is moved there.
inline Outcome Run(Launch& launch, const Value& like)
{
    if (launch.description->queue == nullptr) {
        return RunOnHost(launch);
    }
    if (launch.description->waits || launch.plan->workspaceBytes < 0) {
        return RunAhead(launch, like);
    }
    return RunQueued(launch, like);
}

}  // namespace opreg::binding

#endif
