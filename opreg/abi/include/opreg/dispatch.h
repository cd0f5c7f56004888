// Checks the shapes of a call and chooses its variant. Only an operator's dispatch unit includes this.
#ifndef OPREG_DISPATCH_H
#define OPREG_DISPATCH_H

#include "opreg/operator.h"

// A plugin's toolchain may have no ACL at all, and that of CANN's CPU run mode keeps no last error.
#if __has_include("acl/acl.h") && !defined(OPREG_CPU_RUN_MODE)
#include "acl/acl.h"
#define OPREG_HAS_LAST_ERROR
#endif

#pragma GCC visibility push(hidden)

namespace opreg {

constexpr int32_t MAX_RANK = 64;

struct ShapeText {
    char text[256];

    explicit ShapeText(const Tensor& tensor)
    {
        size_t used = snprintf(text, sizeof(text), "[");
        for (int32_t axis = 0; axis < tensor.rank && used < sizeof(text) - 32; ++axis) {
            used += snprintf(text + used, 32, axis == 0 ? "%ld" : ", %ld", static_cast<long>(tensor.shape[axis]));
        }
        snprintf(text + used, sizeof(text) - used, "]");
    }
};

inline bool HasRank(const Tensor& tensor, int32_t named, bool batch)
{
    for (int32_t axis = 0; axis < tensor.rank; ++axis) {
        if (tensor.shape[axis] < 0) {
            return false;
        }
    }
    return batch ? tensor.rank >= named && tensor.rank <= MAX_RANK : tensor.rank == named;
}

// Whether it has members, each with a shape and of the list's dtype.
inline bool HasMembers(const TensorList& list)
{
    bool valid = list.rank == 1 && list.Count() > 0 && list.data != nullptr;
    for (int64_t index = 0; valid && index < list.Count(); ++index) {
        const Tensor member = list.Member(index);
        valid = HasRank(member, 0, true) && strcmp(member.dtype, list.dtype) == 0;
    }
    return valid;
}

inline bool HaveSameShapes(const TensorList& first, const TensorList& second)
{
    bool same = first.Count() == second.Count();
    for (int64_t index = 0; same && index < first.Count(); ++index) {
        const Tensor one = first.Member(index);
        const Tensor other = second.Member(index);
        same = one.rank == other.rank;
        for (int32_t axis = 0; same && axis < one.rank; ++axis) {
            same = one.Dim(axis) == other.Dim(axis);
        }
    }
    return same;
}

// The value at which a linear expression, known at 0 and at 1, reaches `extent`.
inline int64_t Solve(int64_t extent, int64_t atZero, int64_t atOne)
{
    return Max(0, FloorDiv(extent - atZero, atOne - atZero));
}

// The leading axes that a group of tensors shares: those before each one's `named` dimensions.
class LeadingAxes {
public:
    bool Broadcast(const Tensor& tensor, int32_t named)
    {
        for (int32_t i = 0; i < tensor.rank - named; ++i) {
            const int64_t extent = tensor.Dim(-1 - named - i);
            if (i == rank_) {
                reversed_[rank_++] = extent;
            } else if (reversed_[i] == 1) {
                reversed_[i] = extent;
            } else if (extent != 1 && extent != reversed_[i]) {
                return false;
            }
        }
        return true;
    }

    bool Equal(const Tensor& tensor, int32_t named) const
    {
        bool equal = tensor.rank - named == rank_;
        for (int32_t i = 0; equal && i < rank_; ++i) {
            equal = tensor.Dim(-1 - named - i) == reversed_[i];
        }
        return equal;
    }

private:
    int32_t rank_ = 0;
    int64_t reversed_[MAX_RANK];
};

inline bool HasDtypes(const OpregTensor* tensor, const char* dtypes)
{
    for (const char* end; (end = strchr(dtypes, ' ')) != nullptr; dtypes = end + 1, ++tensor) {
        const size_t length = end - dtypes;
        if (tensor->rank >= 0 && (strncmp(tensor->dtype, dtypes, length) != 0 || tensor->dtype[length] != 0)) {
            return false;
        }
    }
    return true;
}

// This thread's last error, which asking clears, and its text.
#ifdef OPREG_HAS_LAST_ERROR
inline int32_t TakeLastError() { return aclrtGetLastError(ACL_RT_THREAD_LEVEL); }
inline const char* LastErrorText() { return aclGetRecentErrMsg(); }
#else
inline int32_t TakeLastError() { return 0; }
inline const char* LastErrorText() { return nullptr; }
#endif

// `<<<...>>>` returns nothing, so a launch that the runtime refuses shows only as the thread's last error.
// Errors from before the call, and those that the caller's allocator recovers from, are not a launch's.
class LaunchWatch {
public:
    explicit LaunchWatch(OpregCall& call) : call_(call), allocate_(call.allocate), allocator_(call.allocator)
    {
        TakeLastError();
        if (allocate_ != nullptr) {
            call.allocate = Allocate;
            call.allocator = this;
        }
    }

    LaunchWatch(const LaunchWatch&) = delete;

    ~LaunchWatch()
    {
        call_.allocate = allocate_;
        call_.allocator = allocator_;
    }

    // The call's status, given that of the variant's launch function.
    int32_t Conclude(int32_t status)
    {
        Collect();
        if (status != OPREG_OK || error_ == 0) {
            return status;
        }
        const char* why = LastErrorText();
        snprintf(call_.message, sizeof(call_.message), "the launch of %s failed with code %d%s%s", call_.chosen, error_,
                 why != nullptr ? ": " : "", why != nullptr ? why : "");
        return OPREG_FAILED;
    }

private:
    void Collect()
    {
        const int32_t last = TakeLastError();
        error_ = error_ != 0 ? error_ : last;
    }

    static void* Allocate(void* self, uint64_t bytes)
    {
        LaunchWatch& watch = *static_cast<LaunchWatch*>(self);
        watch.Collect();
        void* memory = watch.allocate_(watch.allocator_, bytes);
        TakeLastError();
        return memory;
    }

    OpregCall& call_;
    decltype(OpregCall::allocate) allocate_;
    void* allocator_;
    int32_t error_ = 0;
};

template <typename Args>
int32_t Dispatch(const Variant<Args>* variants, const Args& args)
{
    OpregCall& call = *args.context.call;
    const char* forced = call.variant;
    if (forced != nullptr) {
        args.context.Refuse("this library has no variant %s for these dtypes", forced);
    } else {
        args.context.Refuse("no variant in this library takes these dtypes");
    }
    for (const Variant<Args>* variant = variants; variant != nullptr; variant = variant->next) {
        if ((forced != nullptr && strcmp(forced, variant->name) != 0) || !HasDtypes(call.tensors, variant->dtypes)) {
            continue;
        }
        if (forced == nullptr && variant->when != nullptr && !variant->when(args)) {
            args.context.Refuse("no profile takes this shape: the `when` of %s does not hold", variant->name);
            continue;
        }
        call.message[0] = 0;  // what a check that accepts the call leaves here is a warning
        if (variant->check == nullptr || variant->check(args) == OPREG_OK) {
            call.chosen = variant->name;
            if (call.choose_only) {
                return OPREG_OK;
            }
            LaunchWatch watch(call);
            return watch.Conclude(variant->launch(args));
        }
        if (call.message[0] == 0) {
            args.context.Refuse("%s does not take this call", variant->name);
        }
    }
    return OPREG_REFUSED;
}

}  // namespace opreg

#pragma GCC visibility pop

#endif
