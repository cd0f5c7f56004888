// The tiling structures that host code fills and kernels read.
#pragma once

#include "../parts/cube/tiling.h"
#if __has_include("../parts/math/tiling_structs.h")
#include "../parts/math/tiling_structs.h"
#endif
