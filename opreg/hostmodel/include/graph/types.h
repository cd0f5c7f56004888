// The graph engine's element types, formats, statuses and string.
#pragma once

// Operators' host code counts on CANN's headers to bring these in.
#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/c_types.h"
#include "securec.h"

using UINT32 = uint32_t;

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
constexpr graphStatus GRAPH_PARAM_OUT_OF_RANGE = 50331644;
constexpr graphStatus GRAPH_NULL_PTR = 50331538;
constexpr Status SUCCESS = 0;
constexpr Status FAILED = 0xFFFFFFFF;
constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;
constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define OPREG_DATA_TYPE(name, number, bytes) DT_##name = number,
enum DataType { OPREG_GE_DATA_TYPES(OPREG_DATA_TYPE) };
#undef OPREG_DATA_TYPE

#define OPREG_FORMAT(name, number) FORMAT_##name = number,
enum Format { OPREG_GE_FORMATS(OPREG_FORMAT) };
#undef OPREG_FORMAT

inline int GetSizeByDataType(DataType type)
{
    switch (type) {
#define OPREG_DATA_TYPE(name, number, bytes) case number: return bytes;
        OPREG_GE_DATA_TYPES(OPREG_DATA_TYPE)
#undef OPREG_DATA_TYPE
    }
    return -1;
}

inline int64_t GetSizeInBytes(int64_t count, DataType type)
{
    const int size = GetSizeByDataType(type);
    if (count < 0 || size < 0) {
        return -1;
    }
    return size > kDataTypeSizeBitOffset ? (count * (size - kDataTypeSizeBitOffset) + 7) / 8 : count * size;
}

inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }

inline const char* GetFormatName(Format format)
{
    switch (format) {
#define OPREG_FORMAT(name, number) case number: return number < FORMAT_END ? #name : "UNKNOWN";
        OPREG_GE_FORMATS(OPREG_FORMAT)
#undef OPREG_FORMAT
    }
    return "UNKNOWN";
}

class AscendString {
public:
    AscendString() = default;
    AscendString(const char* text) : text_(text == nullptr ? "" : text) {}
    AscendString(const char* text, size_t length) : text_(text, length) {}

    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }

private:
    std::string text_;
};

class Operator;

}  // namespace ge
