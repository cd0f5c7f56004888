// The high-level functions that are computed by the device's own sequence of vector instructions.
#pragma once

#include <cmath>

#include "parts/math/elementwise.h"
#include "workbench.h"

namespace opreg::host {

// The documents of some interfaces give no result for an argument beyond 65,504, so the model gives NaN.
inline double Within(double x, double result)
{
    return std::isfinite(x) && std::fabs(x) > 65504 ? NAN : result;
}

// Whether the model knows the method of this call, on this SoC.
bool HasMethod(const Core& core, const MathCall& math);

// Computes such a call, and counts its instructions.
void RunMethod(Workbench& bench, const MathCall& math);

}  // namespace opreg::host
