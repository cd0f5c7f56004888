// What the kernel needs of torch_npu. It is a table, since npu_queue.cpp serves one release of that and the kernel any.
#ifndef OPREG_TORCH_NPU_QUEUE_H
#define OPREG_TORCH_NPU_QUEUE_H

#include <torch/csrc/inductor/aoti_torch/c/macros.h>

#include <functional>

namespace opreg::binding {

struct NpuQueue {
    // Calls `work` with this device as the thread's current one.
    void (*onDevice)(int32_t device, const std::function<void()>& work);
    // Whether the tensor's memory is what its strides say, rather than in a private format.
    bool (*isPlain)(AtenTensorHandle tensor);
    // The current aclrtStream. With `drain`, it first waits until the queue has launched all that it holds.
    void* (*stream)(bool drain);
    // Has the queue's thread call `task`, after what is already there.
    void (*enqueue)(const char* name, std::function<int()> task);
};

}  // namespace opreg::binding

#endif
