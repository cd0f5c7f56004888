// Tensors as values, from which the high-level interfaces are composed. Each operation is one vector instruction.
#pragma once

#include <initializer_list>
#include <vector>

#include "arithmetic.h"
#include "model/select.h"
#include "workbench.h"

namespace opreg::host::tiles {

// The instructions of one call.
struct Meter {
    int64_t instructions = 0;
    int64_t repeats = 0;

    void Add(int64_t moreInstructions, int64_t moreRepeats)
    {
        instructions += moreInstructions;
        repeats += moreRepeats;
    }
};

// A fault leaves by longjmp, so let no tile outlive the next load or store of the workbench.
struct Tile {
    Meter* meter;
    DType type;  // that its instructions round to
    std::vector<float> numbers;
    std::vector<Taint> taints = {};  // empty while there is none, and always in a tile that TileOf gave

    void Stain(int64_t index, Taint taint)
    {
        if (taint != 0) {
            taints.resize(numbers.size());
            taints[index] = taint;
        }
    }

    int64_t Size() const { return numbers.size(); }
    int64_t Repeats() const { return CeilDiv(Size() * SizeOf(type), kRepeatBytes); }
};

// One bit for each element, as Compare gives it.
struct Flags {
    Meter* meter;
    std::vector<bool> set;
};

// These are no instructions.
Tile TileOf(Meter& meter, DType type, const Values<double>& values, int64_t count);
void CopyOut(const Tile& tile, const Values<double>& values);
Tile Scalar(const Tile& like, float value);

// `count` elements, each from the index that `source` gives, or 0 where that is negative.
template <typename Source>
Tile Picked(const Tile& from, int64_t count, Source source)
{
    Tile result{from.meter, from.type, std::vector<float>(count)};
    for (int64_t i = 0; i < count; ++i) {
        if (const int64_t index = source(i); index >= 0) {
            result.numbers[i] = from.numbers[index];
            result.Stain(i, from.taints.empty() ? 0 : from.taints[index]);
        }
    }
    return result;
}

Tile Issue(Op op, const Tile& a, const Tile& b);
Tile Duplicate(const Tile& like, float value);
// A cast to the type that a tile has is no instruction.
Tile Cast(const Tile& a, DType type, RoundMode mode = RoundMode::CAST_RINT);
Tile ToIntegral(const Tile& a, RoundMode mode);

Flags Compare(const Tile& a, AscendC::CMPMODE mode, float b);
Flags SignBits(const Tile& a);
Flags operator&(const Flags& a, const Flags& b);
Flags operator|(const Flags& a, const Flags& b);
Tile Select(const Flags& flags, const Tile& where, float elsewhere);

// Horner's rule, going on from `sum`.
Tile Polynomial(Tile sum, const Tile& x, std::initializer_list<float> coefficients);

Tile operator+(const Tile& a, const Tile& b);
Tile operator-(const Tile& a, const Tile& b);
Tile operator*(const Tile& a, const Tile& b);
Tile operator/(const Tile& a, const Tile& b);
Tile operator+(const Tile& a, float b);
Tile operator*(const Tile& a, float b);
Tile Min(const Tile& a, const Tile& b);
Tile Min(const Tile& a, float b);
Tile Clip(const Tile& a, float most);
Tile Abs(const Tile& a);
Tile Exp(const Tile& a);
Tile Ln(const Tile& a);
Tile Sqrt(const Tile& a);

}  // namespace opreg::host::tiles
