// The elementwise functions of the high-level library, and the temporary space that the interfaces need.
#pragma once

#include "model/abi.h"

// X(name, temporary bytes for each byte of a 16-bit input, of a 32-bit one, and of a 32-bit one that may be reused).
// The figures are those of asc-devkit's impl/adv_api/tiling, for Atlas A2.
#define OPREG_MATH_FUNCTIONS(X)                                                                                       \
    X(Acos, 6, 2, 2) X(Acosh, 2, 1, 1) X(Asin, 6, 2, 2) X(Asinh, 3, 3, 3) X(Atan, 12, 5, 5) X(Atanh, 4, 1, 1)         \
    X(Cos, 8, 3, 2) X(Cosh, 6, 2, 2) X(Sin, 8, 3, 2) X(Sinh, 4, 1, 1) X(Tan, 10, 4, 4) X(Tanh, 4, 1, 1)               \
    X(Ceil, 2, 1, 1) X(Floor, 2, 0, 0) X(Round, 1, 0, 0) X(Trunc, 2, 1, 1) X(Frac, 4, 0, 0) X(Fmod, 8, 1, 1)          \
    X(Erf, 8, 3, 3) X(Erfc, 16, 7, 7) X(Digamma, 16, 7, 6) X(Lgamma, 26, 8, 7) X(Exp, 8, 3, 2) X(Power, 14, 4, 4)     \
    X(Log, 0, 0, 0) X(Log2, 2, 0, 0) X(Log10, 0, 0, 0) X(Sign, 3, 3, 3) X(Xor, 1, 1, 1) X(Axpy, 4, 0, 0)              \
    X(ClampMin, 0, 0, 0) X(ClampMax, 0, 0, 0) X(Sigmoid, 1, 1, 1) X(Silu, 0, 0, 0) X(Swish, 0, 0, 0)                  \
    X(Gelu, 6, 3, 3) X(FasterGelu, 6, 3, 3) X(FasterGeluV2, 6, 3, 3) X(SwiGLU, 6, 0, 0) X(GeGLU, 4, 0, 0)             \
    X(ReGlu, 6, 1, 1) X(Clamp, 0, 0, 0) X(Fma, 0, 0, 0) X(Hypot, 0, 0, 0) X(Rint, 0, 0, 0) X(Where, 0, 0, 0)          \
    X(IsFinite, 0, 0, 0) X(IsInf, 0, 0, 0) X(IsNan, 0, 0, 0) X(BitwiseAnd, 0, 0, 0) X(BitwiseOr, 0, 0, 0)             \
    X(BitwiseXor, 0, 0, 0) X(BitwiseNot, 0, 0, 0) X(LogicalAnd, 0, 0, 0) X(LogicalOr, 0, 0, 0)                        \
    X(LogicalXor, 0, 0, 0) X(LogicalNot, 0, 0, 0)

namespace opreg::host {

#define OPREG_FUNCTION(name, narrow, wide, reused) name,
enum class MathFunction : uint8_t { OPREG_MATH_FUNCTIONS(OPREG_FUNCTION) };
#undef OPREG_FUNCTION

// With `least` bytes an interface works, a part at a time; more than `most` are of no use to it.
struct TmpSize {
    uint32_t least;
    uint32_t most;
};

enum class RowReduction : uint8_t { Sum, Mean, Max, Min, Prod, Any, All };

OPREG_API uint32_t TmpFactor(MathFunction function, uint32_t typeSize, bool reuse);
OPREG_API TmpSize ElementwiseTmp(MathFunction function, int64_t count, uint32_t typeSize, bool reuse);
OPREG_API TmpSize PowerTmp(int64_t count, uint32_t typeSize, bool isInteger, bool withScalar);
OPREG_API TmpSize CumSumTmp(int64_t rows, int64_t columns, uint32_t typeSize, bool alongRows);
OPREG_API TmpSize RowSumTmp(int64_t columns, uint32_t typeSize);
OPREG_API TmpSize RowMeanTmp(int64_t columns, uint32_t typeSize, uint32_t sumSize);
OPREG_API TmpSize ReduceTmp(RowReduction kind, int64_t rows, int64_t columns, uint32_t typeSize, bool alongRows, bool reuse);
OPREG_API TmpSize BroadcastTmp(int64_t srcCount, int64_t rows, int64_t columns, uint32_t typeSize, bool alongRows);
OPREG_API TmpSize SoftmaxTmp(int64_t rows, int64_t columns, uint32_t typeSize);
OPREG_API TmpSize RmsNormTmp(int64_t rows, int64_t columns, uint32_t typeSize);
OPREG_API TmpSize LayerNormTmp(int64_t rows, int64_t columns, uint32_t typeSize, bool reuse);
OPREG_API TmpSize QuantTmp(int64_t count);
OPREG_API TmpSize DequantTmp(int64_t rows, int64_t columns);

}  // namespace opreg::host
