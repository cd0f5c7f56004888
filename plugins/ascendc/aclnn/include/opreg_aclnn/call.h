// One call of an ACLNN operator: its arguments in the types that its header asks for, and its two phases.
#ifndef OPREG_ACLNN_CALL_H
#define OPREG_ACLNN_CALL_H

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"
#include "opreg/operator.h"

#pragma GCC visibility push(hidden)

namespace opreg {

inline aclDataType AclType(const char* name)
{
    // By number, since the headers of older releases lack the names of the 8-bit floats.
    static const std::map<std::string, int> types = {
        {"float32", 0}, {"float16", 1}, {"int8", 2},  {"int32", 3},     {"uint8", 4}, {"int16", 6}, {"uint16", 7}, {"uint32", 8},
        {"int64", 9},   {"uint64", 10}, {"bool", 12}, {"bfloat16", 27}, {"e5m2", 35}, {"e4m3", 36}, {"e8m0", 37},
    };
    const auto found = types.find(name == nullptr ? "" : name);
    return static_cast<aclDataType>(found == types.end() ? -1 : found->second);
}

class AclnnCall {
    // A number, as a plain one or as an aclScalar.
    template <typename V>
    struct Scalar {
        template <typename T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>, int> = 0>
        operator T() const { return static_cast<T>(value); }

        operator aclScalar*() const
        {
            V copy = value;
            const aclDataType type = std::is_same_v<V, bool> ? ACL_BOOL : std::is_integral_v<V> ? ACL_INT64 : ACL_DOUBLE;
            return call.Own(aclCreateScalar(&copy, type), aclDestroyScalar);
        }

        AclnnCall& call;
        V value;
    };

    // Numbers, as whichever kind of array.
    template <typename V>
    struct Array {
        operator aclIntArray*() const { return Make<int64_t>(aclCreateIntArray, aclDestroyIntArray); }
        operator aclFloatArray*() const { return Make<float>(aclCreateFloatArray, aclDestroyFloatArray); }
        operator aclBoolArray*() const { return Make<bool>(aclCreateBoolArray, aclDestroyBoolArray); }

        template <typename Item, typename Create, typename Destroy>
        auto Make(Create create, Destroy destroy) const
        {
            const auto converted = std::make_unique<Item[]>(items.size());
            std::copy(items.begin(), items.end(), converted.get());
            return call.Own(create(converted.get(), items.size()), destroy);
        }

        AclnnCall& call;
        std::vector<V> items;
    };

public:
    explicit AclnnCall(Context context) : context_(context) {}
    AclnnCall(const AclnnCall&) = delete;

    // Once the second phase has queued its work, CANN no longer needs the descriptors.
    ~AclnnCall()
    {
        for (const auto& release : releases_) {
            release();
        }
    }

    aclTensor* Tensor(const opreg::Tensor& tensor) { return Own(Describe(tensor), aclDestroyTensor); }

    // The list owns its tensors.
    aclTensorList* Tensors(std::initializer_list<opreg::Tensor> tensors)
    {
        std::vector<aclTensor*> items;
        for (const opreg::Tensor& tensor : tensors) {
            if (tensor.Present()) {
                items.push_back(Describe(tensor));
            }
        }
        return Own(aclCreateTensorList(items.data(), items.size()), aclDestroyTensorList);
    }

    template <typename V>
    Scalar<V> Value(V value) { return {*this, value}; }

    template <typename V>
    Array<V> Value(List<V> list) { return {*this, {list.begin(), list.end()}}; }

    // Some operators declare their text without const, though none writes to it.
    char* Value(Text text) { return const_cast<char*>(text.value); }

    template <typename... V, typename Common = std::common_type_t<int64_t, V...>>
    Array<Common> Numbers(V... values) { return {*this, std::vector<Common>{static_cast<Common>(values)...}}; }

    // `status` is that of the first phase, which checks the arguments.
    template <typename Run>
    int32_t Finish(const char* name, aclnnStatus status, Run run)
    {
        if (status != 0) {
            const char* reason = aclGetRecentErrMsg();
            return context_.Refuse("%s refuses the call with code %d: %s", name, status, reason ? reason : "it gives no reason");
        }
        void* workspace = workspaceBytes == 0 ? nullptr : context_.Workspace(workspaceBytes);
        if (workspace == nullptr && workspaceBytes != 0) {
            context_.Refuse("cannot allocate the %lu bytes of workspace of %s", static_cast<unsigned long>(workspaceBytes), name);
            return OPREG_FAILED;
        }
        status = run(workspace, workspaceBytes, executor, context_.Stream());
        return status == 0 ? OPREG_OK : context_.Fail(name, status);
    }

    uint64_t workspaceBytes = 0;
    aclOpExecutor* executor = nullptr;

private:
    static aclTensor* Describe(const opreg::Tensor& tensor)
    {
        if (!tensor.Present()) {
            return nullptr;
        }
        std::vector<int64_t> strides(tensor.rank, 1);
        for (int32_t axis = tensor.rank - 2; axis >= 0; --axis) {
            strides[axis] = strides[axis + 1] * tensor.Dim(axis + 1);
        }
        return aclCreateTensor(tensor.shape, tensor.rank, AclType(tensor.dtype), strides.data(), 0, ACL_FORMAT_ND, tensor.shape,
                               tensor.rank, tensor.data);
    }

    template <typename T, typename Destroy>
    T* Own(T* descriptor, Destroy destroy)
    {
        if (descriptor != nullptr) {
            releases_.emplace_back([=] { destroy(descriptor); });
        }
        return descriptor;
    }

    Context context_;
    std::vector<std::function<void()>> releases_;
};

}  // namespace opreg

#pragma GCC visibility pop

#endif
