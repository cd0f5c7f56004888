// Conflicts in UB's banks, by the rules of the sample bank_conflict_ub in asc-devkit.
#pragma once

#include <stdint.h>

#include "costs.h"

namespace opreg::host::timing {

// How one operand of a vector instruction walks UB. All but `writes` are in 32-byte blocks.
struct Walk {
    int32_t first, blockStride, repeatStride;
    int16_t blocks;  // in each repeat
    int16_t writes;
};

// The mean cycles that the banks need for a repeat: 1 where nothing conflicts.
double BankCycles(const Costs& costs, const Walk* walks, int count, int64_t repeats);

}  // namespace opreg::host::timing
