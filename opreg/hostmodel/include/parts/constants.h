// Constants that come with kernel_operator.h, though the manual leaves them out. optional_parts.py reads their names
// here, and only a unit that uses one without declaring it parses them.
#pragma once

#include <cstdint>

namespace AscendC {

// The chip, from asc-devkit's kernel_utils_constants.h, as are the groups down to the next source.
#if __NPU_ARCH__ == 3510
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = 248 << 10;
constexpr uint16_t AIV_CORE_NUM = 72;
#else
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = 184 << 10;
constexpr uint16_t AIV_CORE_NUM = 50;
#endif
constexpr uint32_t CACHE_LINE_SIZE = 64, SINGLE_MSG_SIZE = 64;

// Elements, blocks, repeats and fractals.
constexpr uint8_t B8_BYTE_SIZE = 1, B64_BYTE_SIZE = 8;
constexpr int32_t ONE_BYTE_BIT_SIZE = 8, MIN_BLOCK_LEN = 1, MIN_REPEAT_TIMES = 0;
constexpr uint32_t INT4_BIT_NUM = 4, INT4_TWO = 2, ONE_BLK_HALF_NUM = 16;
constexpr uint32_t HALF_REPEAT_SIZE = 128, ONE_REPEAT_HALF_SIZE = 128, MAX_REPEAT_HALF_SIZE = 255 * 128;
constexpr uint32_t FLOAT_REPEAT_SIZE = 64, ONE_REPEAT_FLOAT_SIZE = 64, MAX_REPEAT_FLOAT_SIZE = 255 * 64;
constexpr int32_t CUBE_MAX_SIZE = 256, BYTE_PER_FRACTAL = 512;

// Masks.
constexpr int32_t FULL_MASK_LEN = 128, HALF_MASK_LEN = 64;
constexpr uint16_t MAX_HALF_MASK_LEN = 64, MASK_ARRAY_SIZE = 4;
constexpr uint64_t CONST_MASK_VALUE = uint64_t{1} << 63;

// Single instructions.
constexpr bool DEFAULT_REPEAT_STRIDE_MODE = false, STRIDE_SIZE_MODE = false;
constexpr int32_t DEFAULT_REDUCE_DST_REP_STRIDE = 1, VREDUCE_PER_REP_OUTPUT = 2, VA_REG_ARRAY_LEN = 8;
constexpr uint32_t BRCB_MAX_REPEAT_SIZE = 255 * 8, PAIR_REDUCE_REPEAT_STRIDE_LEN = 128, PAIR_REDUCE_SUM_MERGES = 2;
constexpr uint32_t REDUCEV2_MODE_ONE = 1, REDUCEV2_MODE_TWO = 2, REDUCEV2_MODE_THREE = 3, REDUCEV2_MODE_SEVEN = 7;
constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1, DROPOUT_MODE_BYTE_ALIGN = 2;
constexpr uint32_t DROPOUT_MODE_BIT_ALIGN = 3, DROPOUT_MODE_BIT_MISALIGN = 4;
constexpr int32_t DEQ_SHIFT_LEFT_17_BIT = 1 << 17;
constexpr float DEQ_SHIFT_RIGHT_17_BIT = 1.0f / (1 << 17);
constexpr int32_t CTRL_46_BIT = 46, CTRL_47_BIT = 47, CTRL_48_BIT = 48, CTRL_53_BIT = 53;

// Plain numbers.
constexpr int32_t DOUBLE_FACTOR = 2;
constexpr uint32_t POWER_TWO = 2, POWER_THREE = 3, TWO_OF_STACK_BUFFER = 2, THREE_OF_STACK_BUFFER = 3;
constexpr uint16_t VALUE_512 = 512, UINT12_MAX = 0xfff, UINT15_MAX = 0x7fff;
constexpr uint32_t F32_NAN = 0x7fc00000;

// kernel_type_conversion_utils.h
constexpr uint32_t BF16_TO_FP32_MAN_LEN = 16, FP32_EXP_PART_MASK = 0xff << 23, FP32_MAN_PART_MASK = (1 << 23) - 1;

// softmax_common_utils.h
constexpr uint32_t FLOAT_NUM_PER_BLK = 8, HALF_NUM_PER_BLK = 16, HALF_REPEAT_STRIDE = 4, SCALAR_STACK_DEPTH = 8;
constexpr uint8_t SOFTMAX_BASIC_TILE_NUM = 8, SOFTMAX_COMPUTE_DIM = 2;
constexpr uint32_t SOFTMAX_SHAPE_NZ_BASIC_COUNT = 16;

// tanh_common_impl.h
constexpr float FP32_MAX_V2 = 8.8f, FP32_MIN_V2 = -8.8f, DOUBLE_X = 2.0f;

}  // namespace AscendC

#if __NPU_ARCH__ == 2201
// sys_constants.h
constexpr uint64_t ASC_UB_SIZE = (192 << 10) - 256, ASC_L1_SIZE = (512 << 10) - 256, ASC_BT_SIZE = 1 << 10;
constexpr uint64_t ASC_L0A_SIZE = 64 << 10, ASC_L0B_SIZE = 64 << 10, ASC_L0C_SIZE = 128 << 10;
#endif

// topk_common_utils.h has these in an unnamed namespace, outside AscendC.
namespace {
constexpr uint32_t TWO = 2, THREE = 3, FOUR = 4, FIVE = 5, SIX = 6, SEVEN = 7, EIGHT = 8, NINE = 9;
constexpr uint32_t TWELVE = 12, SIXTEEN = 16, THIRTY_TWO = 32, FORTYEIGHT = 48;
constexpr uint16_t MIN_SORT32_SIZE = 32;
constexpr uint32_t MRGSORT_VALID_QUEUE = 4, MRGSORT_VALID_TWO = 2;
}  // namespace
