// The tiling structures that host code fills and kernels read.
#pragma once

#include "../parts/cube/tiling.h"
#include "../parts/gather/topk_types.h"
#include "../parts/math/tiling_structs.h"

#ifndef OPREG_WITHOUT_LIBRARY
#include "../parts/library/tiling_structs.h"
#endif
