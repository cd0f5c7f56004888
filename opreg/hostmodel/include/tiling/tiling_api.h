// The host's side of the high-level interfaces.
#pragma once

#include "parts/math/host_sizes.h"
#include "parts/math/host_tilings.h"

#if __has_include("tiling/matmul_tiling.h")
#include "tiling/matmul_tiling.h"
#endif
