// One call of an interface that is composed of tiles: its loads, then its steps, then its stores.
#pragma once

#include "math/row_operands.h"
#include "math/tile_rows.h"
#include "parts/library/sizes.h"

namespace opreg::host {

// An operand as it was loaded, or a result that is yet to be stored. Unlike a tile, it may outlive a fault.
struct Held {
    Values<double> values;
    DType type;
    int64_t count;
};

class Steps : public Workbench {
public:
    explicit Steps(const Call& call) : Workbench(Enter(call)) { countsPasses = false; }

    // Whether this core carries out the call. `data` must then be of a floating type that the SoC has for it.
    bool Begin(const Ref& data, bool bfloat16On950 = false)
    {
        if (!core.Runs(AscendC::AIV)) {
            return false;
        }
        if (bfloat16On950 && core.soc().arch == kArch950) {
            core.RequireType(data.type, {DType::F16, DType::BF16, DType::F32});
        } else {
            core.RequireType(data.type, {DType::F16, DType::F32});
        }
        return true;
    }

    void RequireRows(const Grid& grid, DType type)
    {
        core.RequireRange("the number of rows", grid.rows, 1, UINT32_MAX);
        core.RequireRange("the length of a row", grid.columns, 1, grid.stride);
        RequireAlignedRows("a padded row", grid.stride, type);
    }

    Held Take(const Ref& tensor, const char* name, int64_t count)
    {
        return {Load(tensor, name, Flat(count)), tensor.type, count};
    }

    // A scalar stands for `count` elements, and so does an absent operand, as 0.
    Held Take(const MathOperand& operand, const char* name, int64_t count)
    {
        const DType type = operand.kind == MathOperand::None ? DType::F32 : operand.tensor.type;
        return {Load(operand, name, Flat(count)), type, count};
    }

    Held Room(const Ref& tensor, int64_t count) { return {Blank(count), tensor.type, count}; }

    // No tile may outlive the next call that can fault, so keep them within a block.
    tiles::Tile Exactly(const Held& held, DType type)
    {
        tiles::Tile tile = tiles::TileOf(meter_, type, held.values, held.count);
        for (int64_t i = 0; i < held.count; ++i) {
            tile.Stain(i, held.values.TaintAt(i));
        }
        return tile;
    }

    tiles::Tile Widened(const Held& held)
    {
        return tiles::Cast(Exactly(held, IsFloat(held.type) ? held.type : DType::F32), DType::F32);
    }

    static void Keep(const tiles::Tile& tile, const Held& room, RoundMode mode = RoundMode::CAST_RINT)
    {
        tiles::CopyOut(tiles::Cast(tile, room.type, mode), room.values);
    }

    void Put(const Ref& tensor, const char* name, const Held& held)
    {
        Store(tensor, name, Flat(held.count), held.values);
    }

    // isReuseSource lets a call leave anything in a source of float32. Call it before the stores.
    void Reuse(bool reuse, const Ref& source, int64_t count)
    {
        if (reuse && source.type == DType::F32 && core.soc().arch != kArch950) {
            Spoil(source, count);
        }
    }

    void End(bool inPlaceAllowed, const Tmp& tmp, TmpSize size)
    {
        Count(meter_.instructions, meter_.repeats);
        RequireApart(inPlaceAllowed);
        UseTmp(tmp, size);
    }

private:
    tiles::Meter meter_;
};

}  // namespace opreg::host
