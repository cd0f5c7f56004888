// Splits a run of elements across cores. This is host code.
#ifndef OPREG_FORMULA_FLAT_TILING_H
#define OPREG_FORMULA_FLAT_TILING_H

#include "opreg/operator.h"

namespace opreg::formula {

struct FlatTiling {
    int64_t totalLength;
    int64_t formerNum;  // cores that take one cache line more than the others
    int64_t formerLength;
    int64_t tailNum;
    int64_t tailLength;  // the last core stops at totalLength
    int64_t tileLength;
};

// Every core starts on a cache line, of `lineLength` elements, so no two cores write to the same line.
// One more core starts only for each `coreLength` elements, or for each tile if that is less.
inline FlatTiling TileFlat(int64_t totalLength, int64_t cores, int64_t lineLength, int64_t tileLength,
                           int64_t coreLength)
{
    const int64_t lines = CeilDiv(totalLength, lineLength);
    const int64_t coreLines = Max(1, Min(coreLength, tileLength) / lineLength);
    const int64_t used = Max(1, Min(cores, CeilDiv(lines, coreLines)));
    const int64_t tailLength = lines / used * lineLength;
    return {totalLength, lines % used, tailLength + lineLength, used - lines % used, tailLength, tileLength};
}

}  // namespace opreg::formula

#endif
