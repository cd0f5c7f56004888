// The arithmetic of the elementwise instructions, on packed elements.
#pragma once

#include "core.h"
#include "model/vector.h"

namespace opreg::host {

// `dst` may be `a` or `b`, and is itself an operand of the operations that accumulate.
void ComputeFloats(Op op, float* dst, const float* a, const float* b, int64_t count);
void ComputeIntegers(Op op, DType type, int64_t* dst, const int64_t* a, const int64_t* b, int64_t count);

// Keeps each value's low bits, as integer arithmetic wraps.
void StoreWrapped(void* dst, DType type, const int64_t* values, int64_t count);
float RoundToIntegral(float value, RoundMode mode);

// Faults unless the SoC has the operation for these types.
void RequireSupport(Core& core, Op op, const Operand& dst, const Operand& a, const Operand& b, RoundMode mode);

}  // namespace opreg::host
