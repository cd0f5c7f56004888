// A mock operator that takes every kind of argument, and prints them.
#pragma once

#include "aclnn/acl_meta.h"

extern "C" const char* aclGetRecentErrMsg() { return "mock"; }
extern "C" aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }

inline aclnnStatus aclnnEverythingGetWorkspaceSize(const aclTensor* self, const aclTensor* absent, const aclTensorList* list,
    const aclScalar* alpha, double epsilon, const aclIntArray* axes, const aclFloatArray* weights, bool keep, char* mode,
    aclDataType type, aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor)
{
    printf("%s %d %s %s %g %s %s %d %s %d %s\n", self->text.c_str(), absent == nullptr, list->text.c_str(), alpha->text.c_str(),
           epsilon, axes->text.c_str(), weights->text.c_str(), keep, mode, type, out->text.c_str());
    *workspaceSize = 48;
    return 0;
}

inline aclnnStatus aclnnEverything(void* workspace, uint64_t bytes, aclOpExecutor*, aclrtStream)
{
    printf("run %d %lu\n", workspace != nullptr, bytes);
    return 0;
}

// Calls the operator through its C interface.
extern "C" int32_t opreg_wrapper(OpregCall*);

int main()
{
    const int64_t shape[] = {2, 3};
    const double weights[] = {0.5};
    const OpregTensor tensors[] = {{nullptr, shape, "bfloat16", 2}, {nullptr, nullptr, "", -1}, {nullptr, shape, "bfloat16", 2}};
    const OpregAttr attrs[] = {{0, 1.5}, {0, 0, weights, 1}, {0, 0, "tanh"}};
    OpregCall call{tensors, attrs, nullptr, [](void*, uint64_t) -> void* { return &g_alive; }};
    const int32_t status = opreg_wrapper(&call);
    printf("status %d, alive %d\n", status, g_alive);
}
