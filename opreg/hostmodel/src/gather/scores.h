// The order of the sorting unit.
#pragma once

#include <string.h>

#include "shuffle.h"

namespace opreg::host {

constexpr int64_t kRecordBytes = 8;
constexpr int64_t kSortLanes = 32;

// An integer that is greater for a score that sorts earlier. NaN of either sign comes first, and the two zeros tie.
inline int32_t RankOf(const uint8_t* score, int64_t size, bool largestFirst = true)
{
    uint32_t bits;
    if (size == 4) {
        memcpy(&bits, score, 4);
    } else {
        uint16_t half;
        memcpy(&half, score, 2);
        bits = uint32_t{half} << 16;
    }
    const int32_t magnitude = bits & 0x7fffffff;
    if (magnitude > (size == 4 ? 0x7f800000 : 0x7c000000)) {
        return INT32_MAX;
    }
    return (bits >> 31 == 0) == largestFirst ? magnitude : -magnitude;
}

void RequireScores(Core& core, const Ref& scores, const char* operand);

// Fills `order` with the positions of `count` scores, in their stable order. `keys` is space for `count` of them.
void OrderScores(uint32_t* order, uint64_t* keys, const uint8_t* scores, int64_t size, int64_t count, bool largestFirst);

}  // namespace opreg::host
