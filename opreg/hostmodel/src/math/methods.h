// The high-level functions that are computed by the device's own sequence of vector instructions.
#pragma once

#include "parts/math/elementwise.h"
#include "workbench.h"

namespace opreg::host {

// Whether the model knows the method of this call, on this SoC.
bool HasMethod(const Core& core, const MathCall& math);

// Computes such a call, and counts its instructions.
void RunMethod(Workbench& bench, const MathCall& math);

}  // namespace opreg::host
