// A call's arguments, taken off the stack of torch's stable interface.
#ifndef OPREG_TORCH_ARGUMENTS_H
#define OPREG_TORCH_ARGUMENTS_H

#include <torch/csrc/stable/library.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "description.h"

namespace opreg::binding {

struct DeleteTensor {
    void operator()(AtenTensorHandle tensor) const { aoti_torch_delete_tensor_object(tensor); }
};
using TensorPtr = std::unique_ptr<AtenTensorOpaque, DeleteTensor>;

struct Range {
    uint8_t* start;
    uint64_t bytes;

    bool Meets(const Range& other) const
    {
        return bytes > 0 && other.bytes > 0 && start < other.start + other.bytes && other.start < start + bytes;
    }
};

// The bytes from a tensor's first element to its last. torch has no negative strides.
inline Range RangeOf(const Value& tensor)
{
    int64_t elements = 1;
    for (int64_t axis = 0; axis < tensor.rank; ++axis) {
        if (tensor.shape[axis] == 0) {
            return {nullptr, 0};
        }
        elements += (tensor.shape[axis] - 1) * tensor.strides[axis];
    }
    return {static_cast<uint8_t*>(tensor.data), elements * aoti_torch_dtype_element_size(tensor.dtype)};
}

// The items of a list or of a text, which an OpregAttr only points to.
struct Items {
    std::vector<int64_t> ints;
    std::vector<double> floats;
    std::string text;
};

// It is moved but never copied, so the pointers in `values` stay good.
struct Arguments {
    Arguments(const Description& description, const StableIValue* stack)
        : values(description.parameterCount), tensors(description.parameterCount)
    {
        for (int32_t at = 0; at < description.parameterCount; ++at) {
            Take(description.parameters[at].kind, stack[at], at);
        }
    }

    std::vector<Value> values;
    std::vector<TensorPtr> tensors;  // null for an attr, and for an absent tensor
    std::vector<std::unique_ptr<Items>> items;

private:
    void Take(Kind kind, StableIValue given, int32_t at)
    {
        using torch::stable::detail::to;
        OpregAttr& attr = values[at].attr;
        values[at].present = true;
        switch (kind) {
            case Kind::TENSOR:
                return TakeTensor(to<AtenTensorHandle>(given), at);
            case Kind::OPTIONAL_TENSOR:
                return TakeTensor(to<std::optional<AtenTensorHandle>>(given).value_or(nullptr), at);
            case Kind::INT:
                attr.integer = to<int64_t>(given);
                return;
            case Kind::FLOAT:
                attr.real = to<double>(given);
                return;
            case Kind::BOOL:
                attr.integer = to<bool>(given);
                return;
            case Kind::STR:
                return Point(attr, NewItems().text = to<std::string>(given));
            case Kind::INTS:
                return Point(attr, NewItems().ints = to<std::vector<int64_t>>(given));
            case Kind::FLOATS:
                return Point(attr, NewItems().floats = to<std::vector<double>>(given));
            case Kind::DTYPE:
                attr.integer = to<std::optional<int32_t>>(given).value_or(-1);
                values[at].present = attr.integer >= 0;
                return;
        }
    }

    Items& NewItems() { return *items.emplace_back(std::make_unique<Items>()); }

    template <typename Sequence>
    static void Point(OpregAttr& attr, const Sequence& sequence)
    {
        attr.items = sequence.data();
        attr.count = static_cast<int64_t>(sequence.size());
    }

    void TakeTensor(AtenTensorHandle handle, int32_t at)
    {
        TensorPtr tensor(handle);
        Value& value = values[at];
        value.present = false;
        if (tensor) {  // Python's None becomes an undefined tensor where the schema has no `?`
            TORCH_ERROR_CODE_CHECK(aoti_torch_is_defined(handle, &value.present));
        }
        if (!value.present) {
            return;
        }
        TORCH_ERROR_CODE_CHECK(aoti_torch_get_dtype(handle, &value.dtype));
        TORCH_ERROR_CODE_CHECK(aoti_torch_get_device_type(handle, &value.deviceType));
        TORCH_ERROR_CODE_CHECK(aoti_torch_get_device_index(handle, &value.deviceIndex));
        TORCH_ERROR_CODE_CHECK(aoti_torch_get_dim(handle, &value.rank));
        TORCH_ERROR_CODE_CHECK(aoti_torch_get_sizes(handle, &value.shape));
        TORCH_ERROR_CODE_CHECK(aoti_torch_get_strides(handle, &value.strides));
        TORCH_ERROR_CODE_CHECK(aoti_torch_get_data_ptr(handle, &value.data));
        tensors[at] = std::move(tensor);
    }
};

// Equal for the calls that share a plan.
inline std::string KeyOf(const Description& description, const Arguments& arguments)
{
    std::string key;
    key.reserve(256);
    const auto add = [&key](const auto* first, int64_t count) {
        key.append(reinterpret_cast<const char*>(first), count * sizeof(*first));
    };
    for (int32_t at = 0; at < description.parameterCount; ++at) {
        const Parameter& parameter = description.parameters[at];
        const Value& value = arguments.values[at];
        add(&value.present, 1);
        if (arguments.tensors[at]) {
            const int64_t head[] = {value.dtype, value.deviceType, value.deviceIndex, value.rank};
            add(head, 4);
            add(value.shape, value.rank);
        } else if (parameter.keyed) {
            add(&value.attr.integer, 1);
            add(&value.attr.real, 1);
            add(&value.attr.count, 1);
            const int64_t itemBytes = parameter.kind == Kind::STR ? 1 : 8;
            add(static_cast<const char*>(value.attr.items), value.attr.count * itemBytes);
        }
    }
    return key;
}

}  // namespace opreg::binding

#endif
