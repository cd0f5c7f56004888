#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

#define MODE_ADD 3
#define MODE_MULTIPLY 20

namespace keys {

ASCENDC_TPL_ARGS_DECL(Templated,
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_INT16, C_DT_INT32, ASCENDC_TPL_INPUT(0)),
    ASCENDC_TPL_UINT_DECL(mode, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 2, 4, MODE_MULTIPLY, 21),
    ASCENDC_TPL_BOOL_DECL(negate, 0, 1),
);

ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_MIX_AIV_1_0),
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_INT16, C_DT_INT32),
        ASCENDC_TPL_UINT_SEL(mode, ASCENDC_TPL_UI_RANGE, 1, MODE_ADD, MODE_ADD),
        ASCENDC_TPL_BOOL_SEL(negate, 0, 1),
    ),
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_INT16, C_DT_INT32),
        ASCENDC_TPL_UINT_SEL(mode, ASCENDC_TPL_UI_LIST, MODE_MULTIPLY),
        ASCENDC_TPL_BOOL_SEL(negate, 0, 1),
    ),
);

}  // namespace keys

struct TemplatedData {
    int64_t count;
    int32_t step;
};
