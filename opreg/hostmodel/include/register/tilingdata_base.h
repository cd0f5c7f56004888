// The macros that define tiling data. The layout is CANN's: each field at its natural alignment, and every
// struct, nested or not, on 8 bytes and padded to them.
#pragma once

#include "graph/types.h"

namespace optiling {

template <typename Data>
class TilingDataOf {
public:
    size_t GetDataSize() const { return sizeof(Data); }

    void SaveToBuffer(void* buffer, size_t capacity) const
    {
        memcpy_s(buffer, capacity, static_cast<const Data*>(this), sizeof(Data));
    }
};

}  // namespace optiling

#define BEGIN_TILING_DATA_DEF(name) class alignas(8) name : public ::optiling::TilingDataOf<name> {

#define TILING_DATA_FIELD_DEF(type, name)            \
public:                                              \
    void set_##name(type value) { name##_ = value; } \
    type get_##name() const { return name##_; }      \
    type name##_ = {};

#define TILING_DATA_FIELD_DEF_ARR(type, count, name)                                 \
public:                                                                              \
    void set_##name(const type* items) { memmove(name##_, items, sizeof(name##_)); } \
    type* get_##name() { return name##_; }                                           \
    type name##_[count] = {};

#define TILING_DATA_FIELD_DEF_STRUCT(type, name) \
public:                                          \
    alignas(8) type name = {};

#define END_TILING_DATA_DEF };

// opreg reads this from the text, to declare the kernel's side of the struct.
#define REGISTER_TILING_DATA_CLASS(type, name) static_assert(sizeof(name) > 0);
