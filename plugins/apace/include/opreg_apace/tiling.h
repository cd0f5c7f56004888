// How a fused call is cut into tiles. The host fills these in, and the kernel takes them by value.
#pragma once

#include <stdint.h>

namespace opreg::apace {

// The channels keep their own state at the start of the window, so data starts here.
constexpr uint64_t WINDOW_PREFIX = 4096;
constexpr uint64_t SLOT_ALIGN = 512;
// A slot's number is also its cross-core flag, and SyncAll takes the flags from 11 on.
constexpr uint32_t MAX_SLOTS = 11;

#pragma pack(push, 8)

// The rows that two ranks exchange go tile by tile, through a ring of slots in the receiver's window.
// A slot holds a segment of data from each rank, and then a segment of scales from each.
struct alignas(8) Pipeline {
    uint64_t rows;
    uint64_t headRows;    // of every tile but the last, which has what is left
    uint64_t rowBytes;
    uint64_t scaleBytes;  // per row; 0 if no scales travel
    uint64_t slotBytes;
    uint32_t tiles;
    uint32_t slots;
};

// What BlockMmad needs. B is [n, slices * k], and one product takes one slice.
struct alignas(8) MatmulTiling {
    uint64_t n;
    uint64_t k;
    uint64_t scaleK;  // the scales of k terms
    uint32_t slices;
    uint32_t baseM;
    uint32_t baseN;
    uint32_t baseK;
    uint32_t kL1;
    uint32_t scaleKL1;
    uint32_t l1Buffers;
    uint32_t l0cBuffers;
};

#pragma pack(pop)

// A kernel's tensors. `bias` may be null. Without scales, both point at a workspace of ones.
struct Tensors {
    GM_ADDR a;
    GM_ADDR b;
    GM_ADDR scaleA;
    GM_ADDR scaleB;
    GM_ADDR bias;
    GM_ADDR c;
    GM_ADDR workspace;
};

}  // namespace opreg::apace
