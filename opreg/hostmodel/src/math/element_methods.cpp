#include "element_methods.h"

#include <cmath>

namespace opreg::host::tiles {

namespace {

constexpr float kLn2 = 0.69314718f;

Tile Divide(const Arguments& rest, const Tile& a, const Tile& b)
{
    return rest.highPerformance ? a * Issue(Op::Reciprocal, b, b) : a / b;
}

}  // namespace

Tile SoftSign(const Tile& x)
{
    const float lift = x.type == DType::F32 ? 0x1p62f : 0x1p15f;
    const Tile lifted = x * lift;
    return lifted / (Abs(lifted) + 1 / lift);
}

Tile Tanh(const Tile& x, const Arguments&)
{
    const Tile power = Exp(Clip(x, 8.8f) * 2);
    return (power + -1) / (power + 1);
}

Tile Sinh(const Tile& x, const Arguments&)
{
    return Exp(x + -kLn2) - Exp(x * -1 + -kLn2);
}

Tile Cosh(const Tile& x, const Arguments&)
{
    const Tile rising = Exp(x + -kLn2);
    return rising + Duplicate(x, 0.25f) / rising;
}

Tile Atanh(const Tile& x, const Arguments&)
{
    return Ln((x + 1) / (x * -1 + 1)) * 0.5f;
}

// The quotient turns an infinity into NaN.
Tile Acosh(const Tile& x, const Arguments&)
{
    const Tile sum = x + Sqrt(x * x + -1);
    return Ln(sum * (sum / sum));
}

// A quotient of two polynomials.
Tile Erf(const Tile& source, const Arguments&)
{
    const Tile x = Clip(source, 3.92f), square = x * x;
    const Tile above = Polynomial(square * 0.053443748819f + 7.5517016694f, square,
                                  {101.62808918f, 1393.8061484f, 5063.7915060f, 29639.384698f});
    const Tile below =
        Polynomial(square + 31.212858877f, square, {398.56963806f, 3023.1248150f, 13243.365831f, 26267.224157f});
    return x * above / below;
}

Tile Log(const Tile& x, const Arguments&)
{
    return Ln(x);
}
Tile Log2(const Tile& x, const Arguments&)
{
    return Ln(x) * 1.44269504089f;
}
Tile Log10(const Tile& x, const Arguments&)
{
    return Ln(x) * 0.43429448190f;
}
Tile Sigmoid(const Tile& x, const Arguments&)
{
    return Duplicate(x, 1) / (Exp(x * -1) + 1);
}
Tile Silu(const Tile& x, const Arguments&)
{
    return x / (Exp(x * -1) + 1);
}
Tile Swish(const Tile& x, const Arguments& rest)
{
    return x / (Exp(x * -rest.scalar) + 1);
}
Tile FasterGelu(const Tile& x, const Arguments& rest)
{
    return Divide(rest, x, Exp(x * -1.702f) + 1);
}

// No exponent is positive, so nothing overflows.
Tile Gelu(const Tile& x, const Arguments& rest)
{
    const Tile y = (x + x * (x * x) * 0.044715f) * 1.59576912161f;
    return Divide(rest, x, Exp(Abs(y) * -1) + 1) * Exp(Min(y, 0));
}

Tile FasterGeluV2(const Tile& x, const Arguments& rest)
{
    const Tile clipped = Min(Abs(x * 0.7071f), 1.769f) + -1.769f, shifted = x + 1e-12f;
    const Tile sign = Divide(rest, shifted, Abs(shifted));
    return x * ((clipped * clipped * -0.1444f + 0.5f) * sign + 0.5f);
}

Tile SwiGLU(const Tile& x, const Arguments& rest)
{
    return x * Swish(rest.second, rest);
}

Tile GeGLU(const Tile& x, const Arguments& rest)
{
    const Tile& gate = rest.second;
    return x * (gate / (Exp((gate * gate + 22.363860002236f) * gate * -0.0713548162726f) + 1));
}

Tile Asinh(const Tile& x, const Arguments& rest)
{
    if (rest.widened) {
        x.meter->Add(1, x.Repeats());  // the source is widened again for its sign
    }
    const Tile size = Abs(x);
    return Ln(Sqrt(size * size + 1) + size) * SoftSign(x);
}

// exp(-x^2) times a quotient of two polynomials, reflected for a negative x.
Tile Erfc(const Tile& source, const Arguments&)
{
    const Tile x = Clip(source, 10), size = Abs(x) + 0x1p-62f, sign = x / size, z = Min(size, 10);
    const Tile above = Polynomial(
        z * 0.1735313680e-7f + -0.9856738394e-6f, z,
        {0.2517003236e-4f, -0.3848015171e-3f, 0.5681528564f, 5.245623129f, 21.07740710f, 42.12761755f, 43.80524149f});
    const Tile below = Polynomial(z + 9.349684299f, z, {37.56930664f, 80.58268949f, 91.55653738f, 43.80524152f});
    return Exp(z * z * -1) * (above / below) * sign + (sign * -1 + 1);
}

// e to the whole part, times that many terms of the fraction's series. Adding 0 is how the device copies a tensor.
Tile TaylorExp(const Tile& source, const Arguments& rest)
{
    if (rest.scalar == 0) {
        return Exp(source);
    }
    const Tile x = rest.widened ? source : source + 0;
    const Tile whole = ToIntegral(x, RoundMode::CAST_FLOOR), fraction = x - whole;
    Tile term = fraction + 0, sum = fraction + 0 + 1;
    for (float k = 2; k <= rest.scalar; ++k) {
        term = fraction * term * (1 / k);
        sum = sum + term;
    }
    return sum * Exp(whole);
}

// exp(y ln|x|), whose error grows with that exponent. Then come C's rules for a negative x, and for 0, 1 and infinity.
Tile Power(const Tile& x, const Arguments& rest)
{
    using Mode = AscendC::CMPMODE;
    constexpr RoundMode kNearest = RoundMode::CAST_RINT;
    const Tile& y = rest.second;
    const Tile size = Exp(y * Ln(Abs(x)));

    const Tile whole = ToIntegral(Abs(y), kNearest);
    const Tile odd = whole - ToIntegral(whole * 0.5f, RoundMode::CAST_FLOOR) * 2;
    const Tile sizeOfY = Abs(y);
    const Flags integral = Compare(Abs(sizeOfY - ToIntegral(sizeOfY, kNearest)), Mode::LT, 1e-8f);
    const Tile power = Select(integral & SignBits(x), ToIntegral(odd * -2 + 1, kNearest), 1) * size;

    const Tile exponent = Abs(y);
    const Flags notOne = Compare(exponent, Mode::NE, 0) & Compare(x, Mode::NE, 1) &
                         (Compare(x, Mode::NE, -1) | Compare(exponent, Mode::NE, INFINITY));
    const Flags real =
        integral | Compare(Abs(y), Mode::EQ, INFINITY) | Compare(x, Mode::GE, 0) | Compare(x, Mode::EQ, -INFINITY);
    return Select(real, Select(notOne, power, 1), NAN);
}

// The quotient is rounded, so the result is wrong by a whole divisor where that crosses an integer.
Tile Fmod(const Tile& x, const Arguments& rest)
{
    return x - ToIntegral(x / rest.second, RoundMode::CAST_TRUNC) * rest.second;
}

}  // namespace opreg::host::tiles
