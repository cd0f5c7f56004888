// The high-level interfaces that compute on the vector unit.
#pragma once

#include "kernel_type.h"
#include "math/elementwise.h"
#include "math/normalization.h"
#include "math/quantization.h"
#include "math/rows.h"
#include "math/undocumented.h"
