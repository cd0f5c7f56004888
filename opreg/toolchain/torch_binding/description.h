// What Python and the native kernel tell each other. opreg/runtime/torch_native.py mirrors these structs.
#ifndef OPREG_TORCH_DESCRIPTION_H
#define OPREG_TORCH_DESCRIPTION_H

#include <stddef.h>
#include <stdint.h>

#include <atomic>
#include <vector>

#include "opreg/call.h"

namespace opreg::binding {

struct NpuQueue;

enum class Kind : int32_t { TENSOR, OPTIONAL_TENSOR, INT, FLOAT, BOOL, STR, INTS, FLOATS, DTYPE };

// One argument of the torch operator.
struct Parameter {
    Kind kind;
    int32_t slot;  // its place among OpregCall's tensors or attrs, or -1 if the library does not see it
    bool read;
    bool written;
    bool keyed;  // an attr that can change the outputs' shapes or types
};

// That argument in one call. An attr, and the code of a `dtype=`, is in `attr`.
struct Value {
    bool present;
    int32_t dtype;
    int32_t deviceType;
    int32_t deviceIndex;
    int64_t rank;
    int64_t* shape;
    int64_t* strides;
    void* data;
    OpregAttr attr;
};

struct PlannedTensor {
    const char* dtypeName;
    int32_t dtype;
    int32_t rank;  // -1 for an absent input
    std::vector<int64_t> shape;
};

// What holds for all calls with the same devices, types, shapes and keyed attrs.
struct Plan {
    int32_t (*entry)(OpregCall*) = nullptr;
    std::vector<PlannedTensor> tensors;
    std::atomic<int64_t> workspaceBytes{-1};  // the most that such a call has needed; -1 before the first
};

// A Python exception, which Python keeps alive until this thread's next.
struct Raised {
    void* type;
    void* value;
    const char* text;
};

enum class Event : int32_t { WARNING, REFUSAL, FAILURE, NO_MEMORY };

// Functions of the ACL library that the operator is linked to. The last three are the host model's alone.
struct Runtime {
    int (*malloc)(void** address, size_t bytes, int policy);
    int (*free)(void* address);
    int (*synchronize)(void* stream);
    const char* (*recentError)();
    const char* (*takeWarnings)();
    void (*beginLoan)(const void* ranges, uint64_t count);
    void (*endLoan)();
};

// Both functions return false once they have filled in `raised`.
struct Description {
    const char* name;
    const Parameter* parameters;
    int32_t parameterCount;
    int32_t tensorCount;
    int32_t attrCount;
    int32_t firstResult;  // the tensors from this slot on are made and returned
    bool waits;           // for the stream, to report a bad index
    // Checks a call. Given a plan, it also fills that in, and `runtime`.
    bool (*examine)(const Value* values, Plan* plan, Raised* raised);
    bool (*report)(Event event, const char* text, Raised* raised);
    const NpuQueue* queue;  // null on the host model
    void* hostStream;
    Runtime runtime;
    bool* ranLast;  // set by each call
};

}  // namespace opreg::binding

#endif
