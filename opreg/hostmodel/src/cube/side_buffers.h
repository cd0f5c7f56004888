// The buffers beside L0A and L0B, which no tensor names: the 950's MX scales, and A2's indices of a sparse B.
// An operand's place in one follows from its address in L0, so the hazards of the operand stand for both.
#pragma once

#include "fractals.h"

namespace opreg::host {

constexpr int64_t kTermsPerScale = 32;
// A fractal of scales is one block: two for each of 16 rows.
constexpr int64_t kTermsPerScaleBlock = 2 * kTermsPerScale;
// A fractal of B has two bits of index for each element.
constexpr int64_t kIndexFractalBytes = kFractalBytes / 4;

struct SideBytes {
    const uint8_t* bytes;
    const bool* written;
};

// Copies from L1 to the side buffer of `operand`, where `to` counts from that operand's place.
void LoadSide(Core& core, const Ref& operand, const Span& to, const Ref& src, const Span& from);
SideBytes ReadSide(Core& core, const Ref& operand, int64_t bytes);

}  // namespace opreg::host
