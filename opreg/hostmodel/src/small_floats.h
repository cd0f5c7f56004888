// hifloat8_t and the two 4-bit floats, which are converted through a table of their values.
#pragma once

#include "core.h"

namespace opreg::host {

inline bool IsTabled(DType type)
{
    return type == DType::HIF8 || type == DType::E2M1 || type == DType::E1M2;
}

void LoadTabled(float* dst, const void* src, DType type, int64_t count);
// A 4-bit float saturates, and has 0 for NaN. hifloat8_t overflows to infinity.
void StoreTabled(void* dst, DType type, const float* src, int64_t count, RoundMode mode);

}  // namespace opreg::host
