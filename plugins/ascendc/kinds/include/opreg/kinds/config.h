// What a unit tells the kinds' templates, and the sizes that are the same in every unit.
//
// A unit defines a struct, which the templates take as `Config`:
//
//   T      the type of the data
//   Args   the operator's arguments
//   KIND   its Kind
//   SIZE   sizeof(T) for host code, which may not use bfloat16_t
//   CORES  the vector cores of the SoC
//   CHECKS_INDICES  in the kinds that take indices: whether one out of range is an error, or is skipped
//
// Every kernel takes Config, even one that reads nothing from it. Each unit's struct is a type of its own, so no two
// units of a library define the same kernel.
#ifndef OPREG_KINDS_CONFIG_H
#define OPREG_KINDS_CONFIG_H

#include <stdint.h>

namespace opreg::kinds {

enum class Kind { GATHER, INDEX_SELECT, SCATTER_ADD, SORT, TOPK, AVG_POOL2D, MAX_POOL2D };

// limits.py has the same values, with their reasons. A test compares the two.
constexpr int64_t TILE = 2048;               // the lanes of one vector call
constexpr int64_t WINDOW_BYTES = 44 * 1024;  // of the input that gather holds in one buffer
constexpr int64_t PATCH = 4096;              // input elements that a pooling tile reads at once
constexpr int64_t MAX_SORTED = 1 << 30;      // elements that are sorted together
constexpr int64_t MAX_POOLED = 1 << 29;      // a pooled height or width, and each attr

}  // namespace opreg::kinds

#endif
