#pragma once

#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(ShiftTilingData)
TILING_DATA_FIELD_DEF(uint32_t, cols);
TILING_DATA_FIELD_DEF(uint64_t, rows);
TILING_DATA_FIELD_DEF_ARR(float, 2, scales);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(Shift, ShiftTilingData)

}  // namespace optiling
