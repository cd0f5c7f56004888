// The integer helpers of CANN's operator libraries, for kernels.
#pragma once

namespace Ops::Base {

template <typename T>
__aicore__ inline T FloorDiv(T value, T divisor) { return value / divisor; }

template <typename T>
__aicore__ inline T CeilDiv(T value, T divisor) { return static_cast<T>((static_cast<uint64_t>(value) + divisor - 1) / divisor); }

template <typename T>
__aicore__ inline T FloorAlign(T value, T step) { return FloorDiv(value, step) * step; }

template <typename T>
__aicore__ inline T CeilAlign(T value, T step) { return CeilDiv(value, step) * step; }

}  // namespace Ops::Base
