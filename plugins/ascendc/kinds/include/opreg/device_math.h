// Arithmetic on sizes, for device code. Host code calls the functions of the same names in opreg/operator.h.
#ifndef OPREG_DEVICE_MATH_H
#define OPREG_DEVICE_MATH_H

#include "kernel_operator.h"

namespace opreg::device {

__aicore__ inline int64_t Min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

__aicore__ inline int64_t Max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

__aicore__ inline int64_t CeilDiv(int64_t count, int64_t each)
{
    return (count + each - 1) / each;
}

__aicore__ inline int64_t AlignUp(int64_t count, int64_t grid)
{
    return CeilDiv(count, grid) * grid;
}

}  // namespace opreg::device

#endif
