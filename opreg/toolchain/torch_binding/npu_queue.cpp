// The only unit that uses torch's and torch_npu's unstable C++ interfaces.
#include "npu_queue.h"

#include <c10/core/DeviceGuard.h>
#include <torch/csrc/inductor/aoti_torch/utils.h>

#include "torch_npu/csrc/core/npu/NPUFormat.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"
#include "torch_npu/csrc/framework/OpCommand.h"

namespace opreg::binding {
namespace {

void OnDevice(int32_t device, const std::function<void()>& work)
{
    const c10::DeviceGuard guard(c10::Device(c10::DeviceType::PrivateUse1, static_cast<c10::DeviceIndex>(device)));
    work();
}

bool IsPlain(AtenTensorHandle tensor)
{
    const int64_t format =
        at_npu::native::get_npu_format(*torch::aot_inductor::tensor_handle_to_tensor_pointer(tensor));
    return format == ACL_FORMAT_ND || format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NCDHW;
}

void* Stream(bool drain)
{
    return c10_npu::getCurrentNPUStream().stream(drain);
}

void Enqueue(const char* name, std::function<int()> task)
{
    at_npu::native::OpCommand::RunOpApi(name, std::move(task));
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const NpuQueue* opreg_npu_queue()
{
    static const NpuQueue queue{OnDevice, IsPlain, Stream, Enqueue};
    return &queue;
}

}  // namespace opreg::binding
