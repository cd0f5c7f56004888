// What a tiling function reads, and where it leaves its results.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "model/abi.h"

namespace optiling {
class TilingDef;
}

namespace gert {

class TilingData {
public:
    size_t GetCapacity() const { return words_.size() * sizeof(uint64_t); }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    void* GetData() { return words_.data(); }
    const void* GetData() const { return words_.data(); }

    void* Expand(size_t bytes)
    {
        if (size_ + bytes > GetCapacity()) {
            return nullptr;
        }
        size_ += bytes;
        return static_cast<uint8_t*>(GetData()) + size_ - bytes;
    }

    template <typename T>
    ge::graphStatus Append(const T* items, size_t count)
    {
        void* end = Expand(count * sizeof(T));
        return end != nullptr && memcpy(end, items, count * sizeof(T)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
    }

    template <typename T>
    ge::graphStatus Append(const T& item) { return Append(&item, 1); }

    template <typename T>
    TilingData& operator<<(const T& item)
    {
        Append(item);
        return *this;
    }

private:
    friend class OpTilingContextBuilder;

    std::vector<uint64_t> words_;
    size_t size_ = 0;
};

class TilingParseContext : public ExtendedKernelContext {
public:
    const char* GetCompiledJson() const { return json_; }
    fe::PlatFormInfos* GetPlatformInfo() const { return static_cast<fe::PlatFormInfos*>(const_cast<void*>(platformInfo_)); }

    template <typename T>
    T* GetCompiledInfo() { return static_cast<T*>(const_cast<void*>(compileInfo_)); }

private:
    friend class OpTilingParseContextBuilder;

    const char* json_ = nullptr;
};

// Declares a result's setter and getter.
#define OPREG_TILING_RESULT(Type, member, Set, Get) \
    ge::graphStatus Set(Type value)                 \
    {                                               \
        member = value;                             \
        return ge::GRAPH_SUCCESS;                   \
    }                                               \
    Type Get() const { return member; }

class TilingContext : public ExtendedKernelContext {
public:
    const StorageShape* GetInputShape(size_t index) const { return index < inputs_.size() ? &inputs_[index].GetShape() : nullptr; }
    const StorageShape* GetOutputShape(size_t index) const { return index < outputs_.size() ? &outputs_[index].GetShape() : nullptr; }
    OPREG_IR_INPUT_GETTERS(Shape)

    // Every tensor is contiguous, and these are CANN's answers for such a one.
    bool InputIsView(size_t) const { return false; }
    bool OptionalInputIsView(size_t) const { return false; }
    bool RequiredInputIsView(size_t) const { return false; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    bool OutputIsView(size_t) const { return false; }
    const Stride* GetInputStride(size_t) const { return nullptr; }
    const Stride* GetOutputStride(size_t) const { return nullptr; }
    int64_t GetInputOffset(size_t) const { return -1; }
    int64_t GetOutputOffset(size_t) const { return -1; }
    OPREG_IR_INPUT_GETTERS(Stride)
    OPREG_IR_INPUT_GETTERS(Offset)

    fe::PlatFormInfos* GetPlatformInfo() const { return static_cast<fe::PlatFormInfos*>(const_cast<void*>(platformInfo_)); }
    const void* GetCompileInfo() const { return compileInfo_; }
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }

    template <typename T>
    const T* GetCompileInfo() const { return static_cast<const T*>(compileInfo_); }

    ge::graphStatus SetTilingKey(uint64_t key)
    {
        key_ = key;
        opreg::host::NoteTilingKey(key);
        return ge::GRAPH_SUCCESS;
    }
    uint64_t GetTilingKey() const { return key_; }
    OPREG_TILING_RESULT(uint32_t, blocks_, SetBlockDim, GetBlockDim)
    OPREG_TILING_RESULT(uint32_t, blocks_, SetSimdNumBlocks, GetSimdNumBlocks)
    OPREG_TILING_RESULT(uint32_t, scheduleMode_, SetScheduleMode, GetScheduleMode)
    OPREG_TILING_RESULT(uint32_t, localMemory_, SetLocalMemorySize, GetLocalMemorySize)
    OPREG_TILING_RESULT(uint32_t, localMemory_, SetDynUBufSize, GetDynUBufSize)
    OPREG_TILING_RESULT(bool, needAtomic_, SetNeedAtomic, NeedAtomic)
    OPREG_TILING_RESULT(int32_t, condition_, SetTilingCond, GetTilingCond)

    TilingData* GetRawTilingData() { return &data_; }

    template <typename T>
    T* GetTilingData()
    {
        if constexpr (std::is_base_of_v<optiling::TilingDef, T>) {
            throw std::logic_error("GetTilingData takes a plain struct. For a class of BEGIN_TILING_DATA_DEF, "
                                   "make an object and call its SaveToBuffer");
        }
        if (sizeof(T) > data_.GetCapacity()) {
            return nullptr;
        }
        data_.SetDataSize(sizeof(T));
        return static_cast<T*>(data_.GetData());
    }

    size_t GetWorkspaceNum() const { return workspaces_->GetSize(); }

    size_t* GetWorkspaceSizes(size_t count)
    {
        return workspaces_->SetSize(count) == ge::GRAPH_SUCCESS ? static_cast<size_t*>(workspaces_->MutableData()) : nullptr;
    }

private:
    friend class OpTilingContextBuilder;

    uint64_t key_ = 0;
    uint32_t blocks_ = 0;
    uint32_t scheduleMode_ = 0;
    uint32_t localMemory_ = 0;
    bool needAtomic_ = false;
    int32_t condition_ = 0;
    TilingData data_;
    ContinuousVector* workspaces_ = nullptr;
};

#undef OPREG_TILING_RESULT

}  // namespace gert
