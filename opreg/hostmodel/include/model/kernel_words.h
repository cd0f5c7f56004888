// The driver preprocesses a unit with this header, to see which of the words about kernels survive its conditions.
#pragma once

#include "prelude.h"

#undef __global__
#undef __vector__
#undef __cube__
#undef __mix__
#undef KERNEL_TASK_TYPE_DEFAULT
#define __global__ __global__
#define __vector__ __vector__
#define __cube__ __cube__
#define __mix__ __mix__
#define KERNEL_TASK_TYPE_DEFAULT KERNEL_TASK_TYPE_DEFAULT

// For the headers that come later.
#define OPREG_KERNEL_WORDS
