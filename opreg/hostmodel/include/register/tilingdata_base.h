// The macros that define tiling data. The layout is CANN's: each field at its natural alignment, and every
// struct, nested or not, on 8 bytes and padded to them.
#pragma once

#include "graph/types.h"

namespace optiling {

// As in metadef's class of this name, the object is not itself the tiling data: it holds the bytes elsewhere.
class TilingDef {
public:
    size_t GetDataSize() const { return bytes_.size(); }
    const char* GetTilingClassName() const { return className_; }

    // From here on the setters write there. What they wrote before is not carried over.
    void SetDataPtr(void* target)
    {
        target_ = static_cast<uint8_t*>(target);
        for (const Nested& nested : nested_) {
            Member(nested).SetDataPtr(target_ + nested.offset);
        }
    }

    // After SetDataPtr this does nothing.
    void SaveToBuffer(void* buffer, size_t capacity) const
    {
        if (target_ == nullptr && memcpy_s(buffer, capacity, bytes_.data(), bytes_.size()) == EOK) {
            for (const Nested& nested : nested_) {
                Member(nested).SaveToBuffer(static_cast<uint8_t*>(buffer) + nested.offset, capacity - nested.offset);
            }
        }
    }

    // For the model's own tiling functions, which fill the kernel's struct of the same layout.
    void CopyFields(const void* fields) { WriteField(0, fields, bytes_.size()); }

protected:
    // Each gives the offset of the field that it adds.
    size_t AddField(size_t alignment, size_t size)
    {
        const size_t offset = (bytes_.size() + alignment - 1) / alignment * alignment;
        bytes_.resize(offset + size);
        return offset;
    }

    size_t AddStruct(TilingDef& member)
    {
        nested_.push_back({reinterpret_cast<char*>(&member) - reinterpret_cast<char*>(this),
                           AddField(STRUCT_ALIGNMENT, member.GetDataSize())});
        return nested_.back().offset;
    }

    void EndFields(const char* className, void* target)
    {
        className_ = className;
        AddField(STRUCT_ALIGNMENT, 0);
        if (target != nullptr) {
            SetDataPtr(target);
        }
    }

    void WriteField(size_t offset, const void* value, size_t size)
    {
        memmove(&bytes_[offset], value, size);
        if (target_ != nullptr) {
            memmove(target_ + offset, value, size);
        }
    }

    const void* FieldAt(size_t offset) const { return bytes_.data() + offset; }
    void* ArrayAt(size_t offset) { return (target_ != nullptr ? target_ : bytes_.data()) + offset; }

private:
    static constexpr size_t STRUCT_ALIGNMENT = 8;

    struct Nested {
        ptrdiff_t distance;  // from this object to the member, which holds for a copy too
        size_t offset;
    };

    TilingDef& Member(const Nested& nested) const
    {
        return *reinterpret_cast<TilingDef*>(reinterpret_cast<intptr_t>(this) + nested.distance);
    }

    std::vector<uint8_t> bytes_;
    std::vector<Nested> nested_;
    uint8_t* target_ = nullptr;
    const char* className_ = nullptr;
};

}  // namespace optiling

#define BEGIN_TILING_DATA_DEF(name)                    \
    class name : public ::optiling::TilingDef {        \
    public:                                            \
        name() { EndFields(#name, nullptr); }          \
        explicit name(void* target) { EndFields(#name, target); }

#define TILING_DATA_FIELD_DEF(type, name)                                                      \
public:                                                                                        \
    void set_##name(type value) { WriteField(name##_offset_, &value, sizeof(type)); }          \
    type get_##name() const { return *static_cast<const type*>(FieldAt(name##_offset_)); }     \
    size_t name##_offset_ = AddField(sizeof(type), sizeof(type));

#define TILING_DATA_FIELD_DEF_ARR(type, count, name)                                                  \
public:                                                                                               \
    void set_##name(const type* items) { WriteField(name##_offset_, items, (count) * sizeof(type)); } \
    type* get_##name() { return static_cast<type*>(ArrayAt(name##_offset_)); }                        \
    size_t name##_offset_ = AddField(sizeof(type), (count) * sizeof(type));

#define TILING_DATA_FIELD_DEF_STRUCT(type, name) \
public:                                          \
    type name;                                   \
    size_t name##_offset_ = AddStruct(name);

#define END_TILING_DATA_DEF };

// opreg reads this from the text, to declare the kernel's side of the struct.
#define REGISTER_TILING_DATA_CLASS(type, name) static_assert(sizeof(name) > 0);
