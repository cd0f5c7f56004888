// What CANN's tiling headers declare besides their functions (asc-devkit's matmul_tiling_base.h and
// confusion_transpose_tiling.h).
#pragma once

#include <cstdint>

namespace matmul_tiling {

constexpr int32_t UINT8_BYTES = 1;
constexpr int32_t INT8_BYTES = 1;
constexpr int32_t FP16_BYTES = 2;
constexpr int32_t FP32_BYTES = 4;
constexpr int32_t C0_SIZE = 16;
constexpr int32_t C0_BYTE_SIZE = 32;
constexpr int32_t BITS_PER_BYTE = 8;

}  // namespace matmul_tiling

// A unit with kernels has its own of these names.
#ifndef __NPU_ARCH__

namespace matmul_tiling {
using half = double;  // so sizeof(half) is 8 in CANN's host code too
}

namespace AscendC {

constexpr uint32_t BLOCK_CUBE = 16;
constexpr uint32_t ONE_BLK_SIZE = 32;
constexpr int32_t CUBE_MAX_SIZE = 256;

}  // namespace AscendC

#endif
