/* Multiplies four numbers by 3 with the operator `scale`, and prints them. */
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "scale.h"

static void Check(aclError status, const char* step)
{
    if (status != ACL_SUCCESS) {
        fprintf(stderr, "%s returned %d\n", step, status);
        exit(1);
    }
}

int main(void)
{
    float values[] = {1, 2, 3, 4};
    const int64_t shape[] = {4};
    aclrtStream stream = NULL;
    void* x = NULL;
    void* y = NULL;
    Check(aclInit(NULL), "aclInit");
    Check(aclrtSetDevice(0), "aclrtSetDevice");
    Check(aclrtCreateStream(&stream), "aclrtCreateStream");
    Check(aclrtMalloc(&x, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
    Check(aclrtMalloc(&y, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
    Check(aclrtMemcpy(x, sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE), "aclrtMemcpy");

    /* scale.h lists the tensors and the attrs. An operator with a workspace needs `allocate` too. */
    const OpregTensor tensors[] = {{x, shape, "float32", 1}, {y, shape, "float32", 1}};
    const OpregAttr factor = {.real = 3};
    OpregCall call = {.tensors = tensors, .attrs = &factor, .stream = stream};
    if (opreg_scale(&call) != OPREG_OK) {
        fprintf(stderr, "%s\n", call.message);
        return 1;
    }

    Check(aclrtSynchronizeStream(stream), "aclrtSynchronizeStream");
    Check(aclrtMemcpy(values, sizeof values, y, sizeof values, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
    Check(aclrtFree(x), "aclrtFree");
    Check(aclrtFree(y), "aclrtFree");
    Check(aclrtDestroyStream(stream), "aclrtDestroyStream");
    Check(aclrtResetDevice(0), "aclrtResetDevice");
    Check(aclFinalize(), "aclFinalize");
    return 0;
}
