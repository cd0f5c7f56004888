// The host's side of the high-level interfaces.
#pragma once

#include "parts/gather/host_sizes.h"
#include "parts/math/host_sizes.h"
#include "parts/math/host_tilings.h"
#include "tiling/matmul_tiling.h"

#ifndef OPREG_WITHOUT_LIBRARY
#include "parts/library/host_tilings.h"
#endif
