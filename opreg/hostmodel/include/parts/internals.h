// The older and the internal interfaces that CANN's own operators call. Only some units parse them: see
// optional_parts.py.
#pragma once

#include "internals/copies.h"
#include "internals/helpers.h"
#include "internals/macros.h"
#include "internals/names.h"
#include "internals/scalars.h"
#include "internals/softmax_tiling.h"
#include "internals/sync.h"
#if __NPU_ARCH__ == 2201
#include "internals/fixpipe.h"
#endif
