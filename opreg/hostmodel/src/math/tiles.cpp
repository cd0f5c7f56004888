#include "tiles.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace opreg::host::tiles {

namespace {

void Round(float* numbers, int64_t count, DType type, RoundMode mode = RoundMode::CAST_RINT)
{
    if (type != DType::F32) {
        std::vector<uint16_t> narrow(count);
        Convert(narrow.data(), type, numbers, DType::F32, count, mode);
        Convert(numbers, DType::F32, narrow.data(), type, count);
    }
}

template <typename Test>
Flags Tested(const Tile& a, Test test)
{
    Flags flags{a.meter, std::vector<bool>(a.Size())};
    std::transform(a.numbers.begin(), a.numbers.end(), flags.set.begin(), test);
    a.meter->Add(1, a.Repeats());
    return flags;
}

template <typename Logic>
Flags Joined(Flags a, const Flags& b, Logic logic)
{
    std::transform(a.set.begin(), a.set.end(), b.set.begin(), a.set.begin(), logic);
    a.meter->Add(1, CeilDiv(a.set.size(), 8 * kRepeatBytes));
    return a;
}

}  // namespace

Tile TileOf(Meter& meter, DType type, const Values<double>& values, int64_t count)
{
    Tile tile{&meter, type, std::vector<float>(count)};
    for (int64_t i = 0; i < count; ++i) {
        tile.numbers[i] = static_cast<float>(values[i]);
    }
    return tile;
}

void CopyOut(const Tile& tile, const Values<double>& values)
{
    std::copy(tile.numbers.begin(), tile.numbers.end(), values.numbers);
    std::copy(tile.taints.begin(), tile.taints.end(), values.taints);
}

Tile Scalar(const Tile& like, float value)
{
    Round(&value, 1, like.type);
    return {like.meter, like.type, std::vector<float>(like.Size(), value)};
}

Tile Issue(Op op, const Tile& a, const Tile& b)
{
    Tile result{a.meter, a.type, std::vector<float>(a.Size()), a.taints};
    for (size_t i = 0; i < b.taints.size(); ++i) {
        result.Stain(i, b.taints[i]);
    }
    ComputeFloats(op, result.numbers.data(), a.numbers.data(), b.numbers.data(), a.Size());
    Round(result.numbers.data(), a.Size(), a.type);
    a.meter->Add(1, a.Repeats());
    return result;
}

Tile Duplicate(const Tile& like, float value)
{
    like.meter->Add(1, like.Repeats());
    return Scalar(like, value);
}

Tile Cast(const Tile& a, DType type, RoundMode mode)
{
    Tile result{a.meter, type, a.numbers, a.taints};
    if (type != a.type) {
        Round(result.numbers.data(), a.Size(), type, mode);
        a.meter->Add(1, std::max(a.Repeats(), result.Repeats()));
    }
    return result;
}

Tile ToIntegral(const Tile& a, RoundMode mode)
{
    Tile result = a;
    for (float& number : result.numbers) {
        number = RoundToIntegral(number, mode);
    }
    a.meter->Add(1, a.Repeats());
    return result;
}

Flags Compare(const Tile& a, AscendC::CMPMODE mode, float b)
{
    using Mode = AscendC::CMPMODE;
    return Tested(a, [=](float number) {
        switch (mode) {
            case Mode::LT:
                return number < b;
            case Mode::GT:
                return number > b;
            case Mode::LE:
                return number <= b;
            case Mode::GE:
                return number >= b;
            case Mode::EQ:
                return number == b;
            default:
                return number != b;
        }
    });
}

Flags SignBits(const Tile& a)
{
    a.meter->Add(1, a.Repeats());  // the shift that brings the bit down
    return Tested(a, [](float number) { return std::signbit(number); });
}

Flags operator&(const Flags& a, const Flags& b)
{
    return Joined(a, b, std::logical_and<bool>());
}

Flags operator|(const Flags& a, const Flags& b)
{
    return Joined(a, b, std::logical_or<bool>());
}

Tile Select(const Flags& flags, const Tile& where, float elsewhere)
{
    Tile result = where;
    for (int64_t i = 0; i < result.Size(); ++i) {
        result.numbers[i] = flags.set[i] ? where.numbers[i] : elsewhere;
    }
    where.meter->Add(2, where.Repeats());  // SetCmpMask gives it the scalar
    return result;
}

Tile Polynomial(Tile sum, const Tile& x, std::initializer_list<float> coefficients)
{
    for (const float coefficient : coefficients) {
        sum = sum * x + coefficient;
    }
    return sum;
}

Tile operator+(const Tile& a, const Tile& b)
{
    return Issue(Op::Add, a, b);
}
Tile operator-(const Tile& a, const Tile& b)
{
    return Issue(Op::Sub, a, b);
}
Tile operator*(const Tile& a, const Tile& b)
{
    return Issue(Op::Mul, a, b);
}
Tile operator/(const Tile& a, const Tile& b)
{
    return Issue(Op::Div, a, b);
}
Tile operator+(const Tile& a, float b)
{
    return a + Scalar(a, b);
}
Tile operator*(const Tile& a, float b)
{
    return a * Scalar(a, b);
}
Tile Min(const Tile& a, const Tile& b)
{
    return Issue(Op::Min, a, b);
}
Tile Min(const Tile& a, float b)
{
    return Min(a, Scalar(a, b));
}
Tile Clip(const Tile& a, float most)
{
    return Issue(Op::Max, Min(a, most), Scalar(a, -most));
}
Tile Abs(const Tile& a)
{
    return Issue(Op::Abs, a, a);
}
Tile Exp(const Tile& a)
{
    return Issue(Op::Exp, a, a);
}
Tile Ln(const Tile& a)
{
    return Issue(Op::Ln, a, a);
}
Tile Sqrt(const Tile& a)
{
    return Issue(Op::Sqrt, a, a);
}

}  // namespace opreg::host::tiles
