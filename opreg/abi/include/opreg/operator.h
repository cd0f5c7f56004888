// What the host code of a variant works with: its arguments, and its registration.
#ifndef OPREG_OPERATOR_H
#define OPREG_OPERATOR_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "opreg/call.h"

// Nothing here is exported, so operators loaded into one process share none of it.
#pragma GCC visibility push(hidden)

namespace opreg {

struct Tensor : OpregTensor {
    bool Present() const { return rank >= 0; }
    uint8_t* Data() const { return Present() ? static_cast<uint8_t*>(data) : nullptr; }

    // A negative axis counts from the end. Axes before the first have extent 1, as in broadcasting.
    int64_t Dim(int32_t axis) const
    {
        const int32_t index = axis < 0 ? rank + axis : axis;
        return index < 0 ? 1 : shape[index];
    }

    int64_t Numel() const
    {
        int64_t count = Present() ? 1 : 0;
        for (int32_t axis = 0; axis < rank; ++axis) {
            count *= shape[axis];
        }
        return count;
    }
};

struct TensorList : Tensor {
    int64_t Count() const { return Present() ? shape[0] : 0; }
    Tensor Member(int64_t index) const { return {static_cast<const OpregTensor*>(data)[index]}; }

    int64_t Numel() const
    {
        int64_t count = 0;
        for (int64_t index = 0; index < Count(); ++index) {
            count += Member(index).Numel();
        }
        return count;
    }
};

struct Text {
    const char* value;
    bool operator==(Text other) const { return strcmp(value, other.value) == 0; }
    bool operator!=(Text other) const { return !(*this == other); }
};

template <typename T>
struct List {
    const T* items;
    int64_t count;
    const T& operator[](int64_t index) const { return items[index]; }
    const T* begin() const { return items; }
    const T* end() const { return items + count; }
};

// The caller's side of a call. Refuse and Fail return the status to pass on.
struct Context {
    OpregCall* call;

    void* Stream() const { return call->stream; }

    // Null if the memory cannot be had.
    uint8_t* Workspace(uint64_t bytes) const
    {
        return call->allocate ? static_cast<uint8_t*>(call->allocate(call->allocator, bytes)) : nullptr;
    }

    __attribute__((format(printf, 2, 3))) int32_t Refuse(const char* format, ...) const
    {
        va_list values;
        va_start(values, format);
        vsnprintf(call->message, sizeof(call->message), format, values);
        va_end(values);
        return OPREG_REFUSED;
    }

    // For a launch that goes on. The caller sees the last warning.
    __attribute__((format(printf, 2, 3))) void Warn(const char* format, ...) const
    {
        va_list values;
        va_start(values, format);
        vsnprintf(call->message, sizeof(call->message), format, values);
        va_end(values);
    }

    int32_t Fail(const char* what, int64_t code) const
    {
        snprintf(call->message, sizeof(call->message), "%s failed with code %ld", what, static_cast<long>(code));
        return OPREG_FAILED;
    }
};

// A variant adds itself to its operator's list when the library loads, so no other unit names it.
template <typename Args>
struct Variant {
    using Condition = bool (*)(const Args&);
    using Function = int32_t (*)(const Args&);

    Variant(Variant*& list, const char* name, const char* dtypes, int32_t order, Condition when, Function check,
            Function launch)
        : name(name), dtypes(dtypes), order(order), when(when), check(check), launch(launch)
    {
        Variant** link = &list;
        while (*link != nullptr && (*link)->order <= order) {
            link = &(*link)->next;
        }
        next = *link;
        *link = this;
    }

    const char* name;
    const char* dtypes;  // one name per tensor, each followed by a space
    int32_t order;
    Condition when;      // the profile's `when`, or null
    Function check;      // the variant's own limits, which hold even when it is forced, or null
    Function launch;
    Variant* next;
};

// The arithmetic of registry expressions: division rounds down, x // 0 is 0, and x % 0 is x.
template <typename A, typename B>
constexpr auto FloorDiv(A a, B b) -> decltype(a / b)
{
    if (b == 0) {
        return 0;
    }
    const decltype(a / b) toward_zero = static_cast<int64_t>(a / b);
    return toward_zero - (toward_zero * b != a && (a < 0) != (b < 0) ? 1 : 0);
}

template <typename A, typename B>
constexpr auto Mod(A a, B b) { return a - FloorDiv(a, b) * b; }

template <typename A, typename B>
constexpr auto CeilDiv(A a, B b) { return -FloorDiv(-a, b); }

constexpr int64_t AlignUp(int64_t value, int64_t alignment) { return CeilDiv(value, alignment) * alignment; }

template <typename A, typename... Rest>
constexpr auto Min(A a, Rest... rest)
{
    decltype((a + ... + rest)) least = a;
    ((least = rest < least ? rest : least), ...);
    return least;
}

template <typename A, typename... Rest>
constexpr auto Max(A a, Rest... rest) { return -Min(-a, -rest...); }

}  // namespace opreg

#pragma GCC visibility pop

#endif
