// An operator's attrs, and the flat vectors that hold lists.
#pragma once

#include "graph/types.h"

namespace gert {

// A header that its items follow in memory.
class ContinuousVector {
public:
    template <typename T>
    static std::unique_ptr<uint8_t[]> Create(size_t capacity)
    {
        auto bytes = std::make_unique<uint8_t[]>(sizeof(ContinuousVector) + capacity * sizeof(T));
        (new (bytes.get()) ContinuousVector)->capacity_ = capacity;
        return bytes;
    }

    size_t GetCapacity() const { return capacity_; }
    size_t GetSize() const { return size_; }
    const void* GetData() const { return this + 1; }
    void* MutableData() { return this + 1; }

    ge::graphStatus SetSize(size_t size)
    {
        size_ = size <= capacity_ ? size : size_;
        return size <= capacity_ ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
    }

private:
    size_t capacity_ = 0;
    size_t size_ = 0;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
public:
    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
    T* MutableData() { return static_cast<T*>(ContinuousVector::MutableData()); }
};

// As in CANN, an attr is untyped memory: an int is 8 bytes, a float 4, and a wrong type is not noticed.
class RuntimeAttrs {
public:
    size_t GetAttrNum() const { return values_.size(); }

    template <typename T>
    const T* GetAttrPointer(size_t index) const
    {
        return index < values_.size() ? reinterpret_cast<const T*>(values_[index].get()) : nullptr;
    }

    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    auto GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
    auto GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }

private:
    template <typename>
    friend class OpContextBuilderBase;

    void Append(const void* value, size_t bytes)
    {
        memcpy(values_.emplace_back(std::make_unique<uint8_t[]>(bytes + sizeof(int64_t))).get(), value, bytes);
    }

    template <typename T>
    void Append(const std::vector<T>& items)
    {
        auto* list = reinterpret_cast<ContinuousVector*>(values_.emplace_back(ContinuousVector::Create<T>(items.size())).get());
        list->SetSize(items.size());
        std::copy(items.begin(), items.end(), static_cast<T*>(list->MutableData()));
    }

    std::vector<std::unique_ptr<uint8_t[]>> values_;
};

}  // namespace gert
