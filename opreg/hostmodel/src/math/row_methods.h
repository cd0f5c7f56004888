// Softmax and the normalisations, by the general path of asc-devkit's impl/adv_api/detail for Atlas A2, in float32.
// The counts are those of a call whose temporary space takes all rows at once.
#pragma once

#include "parts/math/normalization.h"
#include "tiles.h"

namespace opreg::host::tiles {

// `data` holds the source, and gets the result. The others get a number for each row.
struct SoftmaxRows {
    Values<double> data, sums, maxima, factors, ownMaxima;
};

struct NormRows {
    Values<double> data, means, spreads;
};

Meter Softmax(const Soc& soc, const SoftmaxCall& call, const Grid& grid, const Values<double>& inSum,
              const Values<double>& inMax, const SoftmaxRows& out);

Meter Normalize(const Soc& soc, const NormCall& call, const Values<double>& gamma, const Values<double>& beta,
                float epsilon, const NormRows& out);

// How many elements of a row its statistics depend on.
int64_t SummedColumns(const Soc& soc, const NormCall& call);

}  // namespace opreg::host::tiles
