// The method of each elementwise function. Each has the steps, the constants and the working type of asc-devkit's
// impl/adv_api/detail, for Atlas A2, so it loses the digits that a device loses.
#pragma once

#include "tiles.h"

namespace opreg::host::tiles {

// A call's arguments beside its first source.
struct Arguments {
    Tile second;   // of a function of two operands
    float scalar;  // beta, or the number of terms
    bool widened;  // the sources had 16 bits
    bool highPerformance;
};

using Function = Tile(const Tile& x, const Arguments& rest);

// element_methods.cpp
Function Tanh, Sinh, Cosh, Atanh, Acosh, Asinh, Erf, Erfc, Log, Log2, Log10, TaylorExp, Power, Fmod;
Function Sigmoid, Silu, Swish, Gelu, FasterGelu, FasterGeluV2, SwiGLU, GeGLU;

// trigonometry.cpp
Function Sin, Cos, Tan, Asin, Acos, Atan;

// -1, 0 or 1, but less than 1 in size for the tiniest numbers.
Tile SoftSign(const Tile& x);

}  // namespace opreg::host::tiles
