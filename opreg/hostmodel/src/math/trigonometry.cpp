#include "element_methods.h"

namespace opreg::host::tiles {

namespace {

constexpr float kPerPi = 0.318309873f;
constexpr float kHalfPi = 1.57079637f;
constexpr float kHalfPiExcess = 4.37113900e-8f;  // of kHalfPi over the true value
// Pi in parts of so few bits that their products with a count of half turns are exact.
constexpr float kPi[] = {3.140625f, 9.670257568359375e-4f, 6.277114152908325e-7f, 1.2164491636212915e-10f};

// The sine of `x` plus a whole number of half turns, for an x within a quarter turn of 0.
Tile ReducedSine(const Tile& x, const Tile& halfTurns)
{
    const Tile sign = ToIntegral(halfTurns * 0.5f, RoundMode::CAST_FLOOR) * 4 + halfTurns * -2 + 1;
    const Tile square = x * x;
    return Polynomial(square * 2.604926501e-6f + -1.980894471e-4f, square, {8.333049340e-3f, -0.1666665792f, 1}) * x *
           sign;
}

// Eight terms of the series of asin(x) / x, in x^2. `start` is that square again.
Tile ArcsineSeries(const Tile& start, const Tile& square)
{
    return Polynomial(start * (143.0f / 10240) + 231.0f / 13312, square,
                      {63.0f / 2816, 35.0f / 1152, 5.0f / 112, 3.0f / 40, 1.0f / 6, 1});
}

Tile SmallArcsine(const Tile& x)
{
    return ArcsineSeries(x * x, x * x) * x;
}

// 1 where a size is below the square root of a half, else 0.
Tile IsSmall(const Tile& size)
{
    constexpr float kBorder = 0.70710678f;
    size.meter->Add(1, size.Repeats());  // the floor is an integer, and is cast back
    return ToIntegral(Min(size, kBorder) + -kBorder, RoundMode::CAST_FLOOR) * -1;
}

// Of 16 bits, it keeps the series for small arguments in that type. The result is float32.
Tile HalfArcsine(const Tile& x)
{
    const Tile wide = Cast(x, DType::F32), rest = wide * wide * -1 + 1;
    const Tile large = ArcsineSeries(rest * 1, rest) * Sqrt(rest) * -1 + kHalfPi;
    const Tile size = Abs(x), small = IsSmall(size);
    const Tile sum = Cast(SmallArcsine(size) * small, DType::F32) + large * Cast(small * -1 + 1, DType::F32);
    return sum * Cast(SoftSign(x), DType::F32);
}

// That many terms, beyond the first, of the series of atan(x).
Tile ArctangentSeries(const Tile& x, int terms)
{
    const auto coefficient = [](int k) { return (k % 2 == 0 ? 1.0f : -1.0f) / (2 * k + 1); };
    const Tile square = x * x;
    Tile sum = x * x * coefficient(terms) + coefficient(terms - 1);
    for (int k = terms - 2; k >= 0; --k) {
        sum = sum * square + coefficient(k);
    }
    return sum * x;
}

// The size of the tangent of atan(x) - pi/8.
Tile TurnedBack(const Tile& x)
{
    constexpr float kTangent = 0.41421356237f;
    return Abs((x + -kTangent) / (x * kTangent + 1));
}

}  // namespace

Tile Sin(const Tile& x, const Arguments&)
{
    const Tile halfTurns = ToIntegral(x * kPerPi, RoundMode::CAST_ROUND);
    Tile rest = x;
    for (const float part : kPi) {
        rest = rest - halfTurns * part;
    }
    return ReducedSine(rest, halfTurns);
}

Tile Cos(const Tile& x, const Arguments&)
{
    const Tile halfTurns = ToIntegral(x * kPerPi + 0.5f, RoundMode::CAST_RINT);
    Tile rest = x - halfTurns * kPi[0] - halfTurns * kPi[1] + kHalfPi;
    for (const float part : {kPi[2], kPi[3], -1.0290623200529979e-13f}) {
        rest = rest - halfTurns * part;
    }
    return Clip(ReducedSine(rest + -kHalfPiExcess, halfTurns), 1);
}

// A quotient of polynomials. The distances to the two poles are reduced on their own, so that they keep their digits.
Tile Tan(const Tile& source, const Arguments& arguments)
{
    const Tile x = arguments.widened ? source : source + 0;
    const Tile halfTurns = ToIntegral(x * kPerPi, RoundMode::CAST_RINT);
    Tile rest = x - halfTurns * kPi[0] - halfTurns * kPi[1];
    Tile above = rest + kHalfPi, below = rest + -kHalfPi;
    const auto reduce = [&](float part) {
        const Tile amount = halfTurns * part;
        rest = rest - amount;
        above = above - amount;
        below = below - amount;
    };
    reduce(kPi[2]);
    above = above + -kHalfPiExcess;
    below = below + kHalfPiExcess;
    reduce(kPi[3]);
    reduce(-1.0291767438275201e-13f);
    const Tile square = rest * rest;
    return ((square * 0.0698520831552f + -6.87115736516f) * square + 61.2036257281f) * rest /
           ((square + -24.8048928861f) * above * below);
}

// The series in x for a small argument, and else that in sqrt(1 - x^2).
Tile Asin(const Tile& x, const Arguments&)
{
    if (x.type != DType::F32) {
        return HalfArcsine(x);
    }
    const Tile large = SmallArcsine(Sqrt(x * x * -1 + 1)) * -1 + kHalfPi;
    const Tile square = x * x, size = Sqrt(square), small = IsSmall(size);
    return (ArcsineSeries(square * 1, square) * size * small + large * (small * -1 + 1)) * SoftSign(x);
}

Tile Acos(const Tile& x, const Arguments& arguments)
{
    const Tile angle = Asin(x, arguments);
    if (x.type != DType::F32) {
        x.meter->Add(1, angle.Repeats());  // Asin's result is narrowed too, and not used
    }
    return (angle + -kHalfPi) * -1;
}

// The least of the series around 0, pi/8, pi/4 and 3 pi/8.
Tile Atan(const Tile& source, const Arguments&)
{
    constexpr float kEighth = 0.39269908170f, kQuarter = 0.78539816340f;
    const Tile x = Clip(source, 10000), size = Abs(x), far = Abs((size + -1) / (size + 1));
    Tile angle = Min(ArctangentSeries(size, 4), ArctangentSeries(TurnedBack(size), 4) + kEighth);
    angle = Min(angle, ArctangentSeries(far, 4) + kQuarter);
    angle = Min(angle, ArctangentSeries(TurnedBack(far), 6) + kEighth + kQuarter);
    return angle * SoftSign(x);
}

}  // namespace opreg::host::tiles
