// What host code has asked of a Matmul's run-time tiling.
#pragma once

#include "../model/abi.h"
#include "../parts/cube/tiling.h"

namespace opreg::host::matmul {

struct BatchAxes {
    int32_t b, s, n, g, d;
};

// Each triple is M, N, K, where a size below 1 was not given. Types are in the order A, B, C, bias.
struct Request {
    Soc soc{};
    int64_t bytes[4] = {4, 4, 4, 4};
    bool transposed[4] = {};
    bool local[4] = {};  // in UB or L1, where the kernel puts it
    bool bias = false, scales = false, mx = false, sparse = false;
    bool threeByThree = false;  // NBuffer33: all of K in three blocks at most
    int32_t order = -1;
    int64_t cores = 1, kb = 0;
    int64_t whole[3] = {}, shape[3] = {}, alignment[3] = {};
    int64_t single[3] = {}, leastSingle[3] = {}, mostSingle[3] = {};
    int64_t base[3] = {}, leastBase[3] = {}, mostBase[3] = {};
    BatchAxes layouts[3] = {};
    int32_t batches = 0;

    int64_t Size(int axis) const { return shape[axis] > 0 ? shape[axis] : whole[axis]; }
};

OPREG_API bool FindTiling(const Request& request, TCubeTiling& tiling);

}  // namespace opreg::host::matmul
