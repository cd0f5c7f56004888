/* Calls the operator `shift` as a C program of the release does. It prints the line of a check that fails. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opreg/call.h"

#define CHECK(condition)                          \
    if (!(condition)) {                           \
        printf("%d: %s\n", __LINE__, #condition); \
        exit(1);                                  \
    }

enum { TO_DEVICE = 1, TO_HOST = 2 };

static int (*acl_malloc)(void**, size_t, int);
static int (*acl_memcpy)(void*, size_t, const void*, size_t, int);

static void* Allocate(void* allocator, uint64_t bytes)
{
    void* memory = NULL;
    (void)allocator;
    return acl_malloc(&memory, bytes, 0) == 0 ? memory : NULL;
}

static void* Upload(const float* values, size_t bytes)
{
    void* memory = Allocate(NULL, bytes);
    CHECK(memory != NULL && acl_memcpy(memory, bytes, values, bytes, TO_DEVICE) == 0);
    return memory;
}

static void* Find(void* library, const char* name)
{
    void* function = dlsym(library, name);
    CHECK(function != NULL);
    return function;
}

int main(int count, char** words)
{
    CHECK(count == 2 && OPREG_OK == 0 && OPREG_REFUSED == 1 && OPREG_FAILED == 2);
    void* library = dlopen(words[1], RTLD_NOW);
    CHECK(library != NULL);
    int32_t (*shift)(OpregCall*) = Find(library, "opreg_shift");
    int (*init)(const char*) = Find(library, "aclInit");
    int (*set_device)(int32_t) = Find(library, "aclrtSetDevice");
    int (*create_stream)(void**) = Find(library, "aclrtCreateStream");
    int (*synchronize)(void*) = Find(library, "aclrtSynchronizeStream");
    acl_malloc = Find(library, "aclrtMalloc");
    acl_memcpy = Find(library, "aclrtMemcpy");
    void* stream = NULL;
    CHECK(init(NULL) == 0 && set_device(0) == 0 && create_stream(&stream) == 0);

    const float x[] = {1, 2, 3, 4};
    const float bias[] = {10, 20};
    float y[4] = {0};
    int64_t shape[] = {2, 2};
    OpregTensor tensors[] = {
        {Upload(x, sizeof x), shape, "float32", 2},
        {.data = Upload(bias, sizeof bias), .shape = shape + 1, .dtype = "float32", .rank = 1},
        {Upload(y, sizeof y), shape, "float32", 2},
    };
    const OpregAttr attrs[] = {{0, 2.0, NULL, 0}, {.integer = 3, .real = 0, .items = NULL, .count = 0}};
    OpregCall call = {.tensors = tensors, .attrs = attrs, .stream = stream, .allocate = Allocate, .allocator = NULL};
    call.communicator = NULL;
    call.ranks = 0;

    call.choose_only = 1;
    CHECK(shift(&call) == OPREG_OK && strcmp(call.chosen, "shift_float32_short") == 0);
    CHECK(synchronize(stream) == 0 && acl_memcpy(y, sizeof y, tensors[2].data, sizeof y, TO_HOST) == 0 && y[3] == 0);

    call.choose_only = 0;
    CHECK(shift(&call) == OPREG_OK && synchronize(stream) == 0);
    CHECK(acl_memcpy(y, sizeof y, tensors[2].data, sizeof y, TO_HOST) == 0);
    CHECK(y[0] == 32 && y[1] == 64 && y[2] == 36 && y[3] == 68);

    tensors[1] = (OpregTensor){NULL, NULL, "float32", -1};
    call.variant = "shift_float32_long";
    CHECK(shift(&call) == OPREG_OK && strcmp(call.chosen, call.variant) == 0 && synchronize(stream) == 0);
    CHECK(acl_memcpy(y, sizeof y, tensors[2].data, sizeof y, TO_HOST) == 0);
    CHECK(y[0] == 2 && y[1] == 4 && y[2] == 6 && y[3] == 8);

    shape[1] = 65;
    call.variant = NULL;
    call.message[0] = '\0';
    CHECK(shift(&call) == OPREG_REFUSED && strlen(call.message) > 0);
    return 0;
}
