// A mock of ACLNN's descriptors: each is the text of what it was made from.
#pragma once

#include <string>

#include "acl/acl.h"

using aclnnStatus = int32_t;
struct aclOpExecutor;
inline int g_alive = 0;

template <typename T>
std::string Listed(const T* items, uint64_t count)
{
    std::string text;
    for (uint64_t i = 0; i < count; ++i) {
        if constexpr (std::is_pointer_v<T>) {
            text += items[i]->text + ";";
            delete items[i];
            --g_alive;
        } else {
            text += std::to_string(items[i]) + ",";
        }
    }
    return text;
}

#define DESCRIPTOR(name, description, ...)                                                            \
    struct acl##name { std::string text; };                                                           \
    inline acl##name* aclCreate##name(__VA_ARGS__) { return ++g_alive, new acl##name{description}; }  \
    inline aclnnStatus aclDestroy##name(const acl##name* each) { return delete each, --g_alive, 0; }

DESCRIPTOR(Tensor, Listed(shape, rank) + "/" + Listed(strides, rank) + std::to_string(type), const int64_t* shape,
           uint64_t rank, aclDataType type, const int64_t* strides, int64_t, aclFormat, const int64_t*, uint64_t, void*)
DESCRIPTOR(Scalar, type == ACL_DOUBLE ? Listed(static_cast<double*>(value), 1) : "?", void* value, aclDataType type)
DESCRIPTOR(TensorList, Listed(items, count), const aclTensor* const* items, uint64_t count)
DESCRIPTOR(IntArray, Listed(items, count), const int64_t* items, uint64_t count)
DESCRIPTOR(FloatArray, Listed(items, count), const float* items, uint64_t count)
DESCRIPTOR(BoolArray, Listed(items, count), const bool* items, uint64_t count)
