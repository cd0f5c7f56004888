// The first fields of the template key of an atvoss reduction, as in opbase's header of this name.
#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

#define BIT_WIDTH 8
#define OPREG_REDUCE_FIELD(name) ASCENDC_TPL_UINT_DECL(name, BIT_WIDTH, ASCENDC_TPL_UI_RANGE, 1, 0, 100)
#define REDUCE_TPL_KEY_DECL()                                                                                        \
    ASCENDC_TPL_BOOL_DECL(IsContiguous, 1), ASCENDC_TPL_BOOL_DECL(BatchInvariant, 0), OPREG_REDUCE_FIELD(PatternID), \
        OPREG_REDUCE_FIELD(LoopARCount), OPREG_REDUCE_FIELD(LoopInnerARCount)
