// Lets a kernel name an interface as a function pointer, as in `Apply<half, Exp>`. The interfaces themselves do not
// convert to one, since each has a last parameter for its caller's line. No call can deduce `Result`, so only a
// pointer's type chooses one of these. A fault in such a call is reported at this file.
#pragma once

#include "tensor.h"

// `preset` is the default of the interface's second template parameter.
#define OPREG_AS_POINTER(Name, preset)                                             \
    template <typename T, bool option = preset, typename Result, typename... Rest> \
    inline Result Name(const LocalTensor<T>& dst, Rest... rest)                    \
    {                                                                              \
        if constexpr (option == preset) {                                          \
            Name<T>(dst, rest...);                                                 \
        } else {                                                                   \
            Name<T, option>(dst, rest...);                                         \
        }                                                                          \
    }

// clang-format off
#define OPREG_BASIC_POINTERS(X)                                                                                \
    X(Exp) X(Ln) X(Abs) X(Reciprocal) X(Sqrt) X(Rsqrt) X(Relu) X(Not) X(Add) X(Sub) X(Mul) X(Div) X(Max) X(Min) \
    X(And) X(Or) X(AddRelu) X(SubRelu) X(FusedMulAdd) X(Adds) X(Muls) X(Maxs) X(Mins) X(LeakyRelu) X(ShiftLeft) \
    X(ShiftRight)
#define OPREG_MATH_POINTERS(X)                                                                                  \
    X(Acos) X(Acosh) X(Asin) X(Asinh) X(Atan) X(Atanh) X(Ceil) X(Cos) X(Cosh) X(Digamma) X(Erf) X(Erfc) X(Floor) \
    X(Fmod) X(Frac) X(Lgamma) X(Log) X(Log10) X(Log2) X(Power) X(Round) X(Sigmoid) X(Sign) X(Sin) X(Sinh) X(Tan) \
    X(Tanh) X(Trunc) X(Xor)
// clang-format on

#define OPREG_SETS_MASK(Name) OPREG_AS_POINTER(Name, true)
#define OPREG_KEEPS_SOURCE(Name) OPREG_AS_POINTER(Name, false)

namespace AscendC {

OPREG_BASIC_POINTERS(OPREG_SETS_MASK)
OPREG_MATH_POINTERS(OPREG_KEEPS_SOURCE)

}  // namespace AscendC

#undef OPREG_AS_POINTER
#undef OPREG_BASIC_POINTERS
#undef OPREG_MATH_POINTERS
#undef OPREG_SETS_MASK
#undef OPREG_KEEPS_SOURCE
