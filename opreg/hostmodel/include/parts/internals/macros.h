// Macros of asc-devkit's kernel_utils_macros.h, kernel_macros.h and kernel_log.h.
#pragma once

#include <cstdint>
#include <initializer_list>

// They mark the kernel for CANN's operator compiler, and add no code.
#define ENABLE_FEATURE_FOR_COMPILE(feature, value)
#define ENABLE_DETERMINISTIC()

#define UB_ADDR __ubuf__ uint8_t*
#define ASCEND_IS_AICORE constexpr(false)  // it is true only where one core is both cube and vector

// The first two arguments of a ShapeInfo. The sizes last to the end of the statement.
#define ASCENDC_SHAPE(rank, ...) rank, std::initializer_list<uint32_t>{__VA_ARGS__}.begin()

#ifndef ONE_CORE_DUMP_SIZE
#define ONE_CORE_DUMP_SIZE (1 << 20)
#endif

// Only CANN's debugging builds keep these.
#define DEBUG_CODE(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define ASCENDC_DEBUG_WARNING(...)
#define ASCENDC_REPORT_NOT_SUPPORT(...)
#define ASCENDC_CHECK_VALUE_RANGE(...)

// As in `if IMPL_MODE_IS(KEEP_FP16)`. A mode is on where the build defines its name with a trailing underscore.
#define IMPL_MODE_IS(mode) constexpr(impl_mode::mode == 1)

namespace impl_mode {
#ifdef SUPPORT_OUT_OF_BOUND_INDEX_
constexpr uint64_t SUPPORT_OUT_OF_BOUND_INDEX = 1;
#else
constexpr uint64_t SUPPORT_OUT_OF_BOUND_INDEX = 0;
#endif
#ifdef ENABLE_FLOAT32_EXECUTION_
constexpr uint64_t ENABLE_FLOAT32_EXECUTION = 1;
#else
constexpr uint64_t ENABLE_FLOAT32_EXECUTION = 0;
#endif
#ifdef ENABLE_HI_FLOAT32_EXECUTION_
constexpr uint64_t ENABLE_HI_FLOAT32_EXECUTION = 1;
#else
constexpr uint64_t ENABLE_HI_FLOAT32_EXECUTION = 0;
#endif
#ifdef KEEP_FP16_
constexpr uint64_t KEEP_FP16 = 1;
#else
constexpr uint64_t KEEP_FP16 = 0;
#endif
}  // namespace impl_mode
