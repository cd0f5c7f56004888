// CANN's numbers for element types and formats, as a kernel sees them.
#pragma once

#include "graph/c_types.h"

#ifndef DT_FLOAT
namespace AscendC {

#define OPREG_DATA_TYPE(name, number, bytes) DT_##name = number,
enum DataType { OPREG_GE_DATA_TYPES(OPREG_DATA_TYPE) };
#undef OPREG_DATA_TYPE

#define OPREG_FORMAT(name, number) FORMAT_##name = number,
enum Format { OPREG_GE_FORMATS(OPREG_FORMAT) };
#undef OPREG_FORMAT

}  // namespace AscendC
#endif
