// The arithmetic of the elementwise instructions, on packed elements.
#pragma once

#include "core.h"
#include "model/vector.h"

namespace opreg::host {

// `dst` may be `a` or `b`, and is itself an operand of the operations that accumulate.
void ComputeFloats(Op op, float* dst, const float* a, const float* b, int64_t count);
// The same on a 950, where a call on tensors is a loop around a register instruction. Its multiply-adds round once, +0
// is greater than -0, and its divider flushes what `type` holds only as a subnormal. `count` is at most kMostOn950.
constexpr int64_t kMostOn950 = 512;
void ComputeFloatsOn950(Op op, DType type, bool keepsSubnormals, float* dst, const float* a, const float* b, int64_t count);
// An infinity becomes the largest number of its sign, and NaN becomes 0. For half and bfloat16_t.
void Saturate(uint8_t* elements, DType type, int64_t count);
void ComputeIntegers(Op op, DType type, int64_t* dst, const int64_t* a, const int64_t* b, int64_t count);

// Keeps each value's low bits, as integer arithmetic wraps.
void StoreWrapped(void* dst, DType type, const int64_t* values, int64_t count);
float RoundToIntegral(float value, RoundMode mode);

// Faults unless the SoC has the operation for these types.
void RequireSupport(Core& core, Op op, const Operand& dst, const Operand& a, const Operand& b, RoundMode mode);

}  // namespace opreg::host
