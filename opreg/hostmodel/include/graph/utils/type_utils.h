// The names and sizes of element types and formats.
#pragma once

#include "graph/types.h"

namespace ge {

class TypeUtils {
public:
    static std::string DataTypeToSerialString(DataType type)
    {
        switch (type) {
#define OPREG_DATA_TYPE(name, number, bytes) case number: return number == 27 ? "DT_BFLOAT16" : "DT_" #name;
            OPREG_GE_DATA_TYPES(OPREG_DATA_TYPE)
#undef OPREG_DATA_TYPE
        }
        return "UNDEFINED";
    }

    static std::string FormatToSerialString(Format format)
    {
        switch (format) {
#define OPREG_FORMAT(name, number) case number: return #name;
            OPREG_GE_FORMATS(OPREG_FORMAT)
#undef OPREG_FORMAT
        }
        return "RESERVED";
    }

    static AscendString DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
    static AscendString FormatToAscendString(Format format) { return FormatToSerialString(format).c_str(); }

    static bool GetDataTypeLength(DataType type, uint32_t& length)
    {
        const int size = GetSizeByDataType(type);
        length = size > 0 ? size : length;
        return size > 0;
    }
};

}  // namespace ge
