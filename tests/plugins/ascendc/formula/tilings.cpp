// Checks the host's tilings on seeded random sizes, and on sizes that no test could allocate.
#include <assert.h>

#include <random>

#include "opreg/formula/flat_tiling.h"
#include "opreg/formula/row_tiling.h"

using namespace opreg::formula;

static int checked = 0;

static void CheckFlat(int64_t total, int64_t cores, int64_t line)
{
    const FlatTiling tiling = TileFlat(total, cores, line, 4096, 1);
    const int64_t covered = tiling.formerNum * tiling.formerLength + tiling.tailNum * tiling.tailLength;
    assert(tiling.totalLength == total && covered >= total && covered < total + line);
    assert(tiling.formerNum + tiling.tailNum == opreg::Min(cores, opreg::CeilDiv(total, line)));
    assert(tiling.tailLength > 0 && tiling.tailLength % line == 0);
    assert(tiling.formerLength == tiling.tailLength + line);
    const FlatTiling few = TileFlat(total, cores, line, 4096, 5000);
    assert(few.formerNum + few.tailNum == opreg::Min(cores, opreg::CeilDiv(total, 4096)));
    ++checked;
}

static opreg::Tensor Shaped(const int64_t* shape) { return {{nullptr, shape, "float32", 3}}; }

// x[outer, inner, columns] + b[outer, 1, columns]
static void CheckRows(int64_t outer, int64_t inner, int64_t columns, int64_t cores)
{
    constexpr int64_t TILE = 4096;
    const int64_t full[] = {outer, inner, columns};
    const int64_t thin[] = {outer, 1, columns};
    const Operand operands[] = {{Shaped(thin), 1, 0, columns}, {Shaped(full), 1, 0, columns}};
    RowTiling tiling{};
    Window windows[2];
    assert(FindRows(tiling, windows, operands) && RowCount(tiling) == outer * inner);
    int64_t last[2] = {columns, columns};
    for (int64_t axis = 0; axis < tiling.axes; ++axis) {
        last[0] += (tiling.extents[axis] - 1) * windows[0].strides[axis];
        last[1] += (tiling.extents[axis] - 1) * windows[1].strides[axis];
    }
    assert(last[0] == outer * columns && last[1] == outer * inner * columns);

    const int64_t stripLength = StripLength(tiling, windows, TILE, 128), coreLength = cores % 2 == 0 ? 1 : 5000;
    TileRows(tiling, windows, stripLength, TILE, 8, cores, coreLength);
    const bool shortens = tiling.tailTiles >= 8 && tiling.pitch <= 3000 && outer % 2 == 0;
    if (shortens) {
        TileRows(tiling, windows, stripLength, 3000, 8, cores, coreLength);
    }
    assert(tiling.pitch % 8 == 0 && tiling.tileRows * tiling.pitch <= (shortens ? 3000 : TILE) &&
           tiling.tileRows <= 248);
    assert(tiling.tileRows == 1 || columns * 4 <= UINT32_MAX);
    assert(opreg::CeilDiv(tiling.extents[0], tiling.tileRows) == tiling.rowTiles);
    const int64_t tiles = tiling.blocks * tiling.tailTiles + tiling.formerNum;
    assert(tiles == tiling.stripTiles * opreg::CeilDiv(columns, tiling.pitch));
    assert(tiling.blocks == opreg::Min(cores, tiles) && tiling.formerNum < tiling.blocks);
    ++checked;
}

int main()
{
    std::mt19937_64 random(1);
    const auto upTo = [&](int bits) { return static_cast<int64_t>(1 + random() % (1ULL << random() % (bits + 1))); };
    for (int i = 0; i < 2000; ++i) {
        CheckFlat(upTo(40), upTo(7), int64_t{128} << random() % 3);
        CheckRows(upTo(12), upTo(12), upTo(20), upTo(7));
    }
    CheckFlat((int64_t{1} << 31) + 8, 40, 128);
    CheckRows(4, 16384, 32768, 40);
    CheckRows(1, 3, (int64_t{1} << 31) + 8, 40);
    printf("%d tilings\n", checked);
}
