/* The C interface of every operator library: int32_t opreg_NAME(OpregCall* call). */
#ifndef OPREG_CALL_H
#define OPREG_CALL_H

#include <stdint.h>

enum {
    OPREG_OK = 0,
    OPREG_REFUSED = 1, /* the call breaks a rule of the operator, and nothing was launched */
    OPREG_FAILED = 2   /* the runtime reported an error */
};

/* A contiguous, row-major tensor in device memory. One with `format: nz` gives its row-major shape all the same.
 * For a tensor list, `data` is the host's array of its members' OpregTensor, and its shape is their number. */
typedef struct OpregTensor {
    void* data;
    const int64_t* shape;
    const char* dtype; /* its name in the registry, such as "float16" */
    int32_t rank;      /* -1 for an absent optional input */
} OpregTensor;

/* An int or a bool is in `integer`, a float in `real`. `items` holds a str (ending in NUL), or `count` ints
 * (int64_t) or floats (double). */
typedef struct OpregAttr {
    int64_t integer;
    double real;
    const void* items;
    int64_t count;
} OpregAttr;

typedef struct OpregCall {
    const OpregTensor* tensors; /* the inputs, then the outputs that are not inputs too */
    const OpregAttr* attrs;     /* every attr, in the order declared */
    void* stream;               /* an aclrtStream; the call waits for it only to check indices or to tile by values */
    /* Gives device memory for a workspace, or NULL. The caller frees it once the stream has finished, or, if a
     * graph captured the call, once that graph is destroyed. */
    void* (*allocate)(void* allocator, uint64_t bytes);
    void* allocator;
    void* communicator; /* for a multi-rank operator */
    int32_t ranks;      /* 0 stands for 1 */
    int32_t choose_only; /* check the call and choose a variant, but read no data and launch nothing */
    const char* variant; /* the variant to force, whatever its profile's `when`, or NULL to choose */
    const char* chosen;  /* out: the variant that took the call */
    char message[1024]; /* out: why the status is not OPREG_OK; with OPREG_OK, a warning or nothing */
} OpregCall;

#endif
